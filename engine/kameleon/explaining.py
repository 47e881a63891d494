"""Puts a case's explanation together. It holds pointers and terms, and no text of any note."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import polars as pl
from scipy import sparse
from scipy.special import expit

from engine.assessment import Evidence, Explanation
from engine.kameleon.attribution import PLACES, WEAKEST, Attributor
from engine.kameleon.context import LAST_RESULT, Contexts
from engine.kameleon.knowledge.retrieval import NOTHING
from engine.kameleon.m1.reading import KNOWLEDGE, SIMILAR, Said
from engine.kameleon.notes import Sentence, note_terms
from engine.kameleon.scoring import Scored
from engine.kameleon.terms import NOTE
from engine.kameleon.trail import Reasoning, Shap, SimilarCase, Trail
from engine.records.evidence import cite
from engine.records.features import Feature

MOST_REASONS, MOST_CITED, MOST_SHARED = 6, 3, 4
LABELS = {SIMILAR: "The outcomes of similar cases", KNOWLEDGE: "The knowledge that was retrieved"}
NOTE_LABEL = "Note"


def explanations(
    contexts: Contexts, groups: Sequence[Scored], attributors: Sequence[Attributor]
) -> dict[int, Explanation]:
    """Of every case in these groups that M1 did not fail on."""
    chosen, bars, said = [], dict[int, Shap](), dict[int, Said]()
    for group in groups:
        attributor, cases = attributors[group.fold], group.cases.tolist()
        strongest, others = attributor.waterfalls(attributor.attribute(group.inputs), group.cases)
        chosen.append(strongest)
        bars |= zip(cases, others, strict=True)
        reading = group.reading
        said |= {c: reading.said(row) for row, c in enumerate(cases) if row not in reading.failures}
    bars = _truly_unmeasured(bars, contexts)
    evidence, reasons = cite(contexts.record, pl.concat(chosen)), _reasons(contexts, said)

    found = {}
    for group in groups:
        m1, m2 = group.reader.m1, group.pipeline.m2
        similar, missing = group.consulted.similar, _missing(group, contexts)
        counts, outcomes = similar.found, similar.outcomes.sum(axis=1)
        for row, case in enumerate(group.cases.tolist()):
            if case not in said:
                continue
            terms = set(_columns(group.consulted.terms, row))
            trail = Trail(
                classifier=tuple(m2.verdict.weights),
                threshold=round(m2.classifier.threshold, 6),
                shap=bars[case],
                reasoning=Reasoning(
                    form=m1.kind,
                    model=getattr(m1, "model", ""),
                    probability=round(float(expit(group.reading.scores[row])), PLACES),
                    reasons=reasons[case],
                    text=said[case].text,
                    withheld=said[case].withheld,
                    exchange=said[case].exchange,
                ),
                neighbours=int(counts[row]),
                neighbours_with_outcome=int(outcomes[row]),
                similar=tuple(_similar(group, row, terms)),
                knowledge=_knowledge(group, row, terms),
            )
            weighed = [*evidence.get(case, ()), *_note_behind(bars[case], reasons[case])]
            found[case] = Explanation.model_construct(  # Its parts have been validated.
                evidence=tuple(sorted(weighed, key=lambda item: -abs(item.weight))),
                missing=missing[row],
                trail=trail.model_dump(mode="json"),
            )
    return found


def _truly_unmeasured(bars: dict[int, Shap], contexts: Contexts) -> dict[int, Shap]:
    """A result that the model could not use, such as one in words, was still measured."""
    events = contexts.record.events.select("case", "concept")
    pairs = [(case, concept) for case, shap in bars.items() for concept in shap.unmeasured]
    found = events.join(pl.DataFrame(pairs, events.schema, orient="row"), events.columns, "semi")
    for case, concept in found.unique().sort(pl.all()).iter_rows():
        gaps = dict(bars[case].unmeasured)
        rest = round(bars[case].rest + gaps.pop(concept), PLACES)
        bars[case] = bars[case].model_copy(update={"unmeasured": gaps, "rest": rest})
    return bars


def _reasons(contexts: Contexts, said: dict[int, Said]) -> dict[int, tuple[Evidence, ...]]:
    """M1's reasons as evidence. The words of one sentence make one reason."""
    found: dict[int, list[Evidence]] = {case: [] for case in said}
    coded = []
    for case, own in said.items():
        weights: dict[str | Sentence, float] = defaultdict(float)
        for basis, weight in own.reasons:
            weights[_sentence_with(basis, contexts.notes[0].get(case, ()))] += weight
        for basis in sorted(weights, key=lambda each: -abs(weights[each]))[:MOST_REASONS]:
            weight = round(weights[basis], PLACES)
            if isinstance(basis, Sentence):
                found[case].append(Evidence(label=NOTE_LABEL, weight=weight, cites=(basis.cite,)))
            elif basis in LABELS:
                found[case].append(Evidence(label=LABELS[basis], weight=weight, cites=()))
            else:
                coded.append((case, basis, weight))
    schema = {"case": pl.UInt32, "term": pl.String, "weight": pl.Float64}
    wanted = pl.DataFrame(coded, schema, orient="row").join(
        contexts.coded_terms, ["case", "term"], maintain_order="left"
    )
    cited = cite(contexts.record, wanted.select("case", "feature", "value", "weight"))
    for case, items in cited.items():
        found[case] += (
            item.model_copy(update={"cites": item.cites[:MOST_CITED]}) for item in items
        )
    return {
        case: tuple(sorted((e for e in items if e.weight), key=lambda item: -abs(item.weight)))
        for case, items in found.items()
    }


def _sentence_with(basis: str | Sentence, summary: Sequence[Sentence]) -> str | Sentence:
    if isinstance(basis, Sentence) or not basis.startswith(f"{NOTE}|"):
        return basis
    words = Feature.parse(basis).key
    return next(sentence for sentence in summary if words in note_terms(sentence.text))


def _note_behind(shap: Shap, reasons: Sequence[Evidence]) -> Iterator[Evidence]:
    """For the brief: where a sentence is M1's strongest reason, it speaks for M1's share."""
    weight = round((shap.m1 or 0) + (shap.reasoning or 0), PLACES)
    strongest = next((each for each in reasons if each.weight * weight > 0), None)
    if strongest and strongest.label == NOTE_LABEL and abs(weight) >= WEAKEST:
        yield strongest.model_copy(update={"weight": weight})


def _similar(group: Scored, row: int, terms: set[int]) -> Iterator[SimilarCase]:
    library = group.reader.library
    for other, had in group.consulted.similar.nearest(row):
        theirs = _columns(library.hub.terms, other)
        findings: dict[str, str] = {}
        for _, key, term in sorted(
            library.findings[t] for t in terms.intersection(theirs) if t in library.findings
        ):
            findings.setdefault(key, term)
        yield SimilarCase(
            had_outcome=had,
            age="".join(library.ages[term] for term in theirs if term in library.ages),
            shared=tuple(findings.values())[:MOST_SHARED],
            shared_count=len(findings),
        )


def _knowledge(group: Scored, row: int, terms: set[int]) -> dict[int, tuple[str, ...]]:
    shelf = group.reader.library.shelf
    touched = {entity for term in terms for entity in shelf.entities[term]}
    return {
        number: tuple(sorted(touched & group.around.graph.communities[number].entities))
        for number in group.consulted.communities[row].tolist()
        if number != NOTHING
    }


def _missing(group: Scored, contexts: Contexts) -> list[tuple[str, ...]]:
    wanted = {LAST_RESULT + concept: concept for concept in group.pipeline.key_measurements}
    theirs = contexts.last_results.filter(pl.col("case").is_in(group.cases.tolist()))
    found = theirs.filter(pl.col("feature").is_in(list(wanted)))
    has = set(found.select("case", "feature").iter_rows())
    return [
        tuple(concept for feature, concept in wanted.items() if (case, feature) not in has)
        for case in group.cases.tolist()
    ]


def _columns(matrix: sparse.csr_array, row: int) -> list[int]:
    return list(matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]].tolist())
