"""The temporal gate's error bound: the random sample that reviewers judge, and setting it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

from engine.chart.notes import Notebook, Quote
from engine.chart.patients import Chart
from engine.hashing import digest
from engine.records.tasks import TEMPORAL
from engine.review.people import Person, Right
from engine.review.releases import deciding
from engine.staleness import gate_key, graph_recipe
from engine.timeline.bound import VERDICTS, Answered, ErrorBound, Sample
from engine.timeline.edges import ORDER_TYPES, Claim, Judgement, Rivalry
from engine.timeline.gates.bounded import CONFIDENCE, WITHHELD
from engine.timeline.gates.held_out import text_key
from engine.timeline.gates.verdict import Relation
from engine.timeline.ordering import wording_of
from store import access, edges, versions
from store.access import Use
from store.errors import AlreadyDone, BadInput
from store.ledger import Batch
from store.tables import BatchKind, Bound, Edge, SpotCheck
from store.view import View
from store.workspace import Workspace

LOWEST_RATE, HIGHEST_RATE = 0.001, 0.5


@dataclass(frozen=True)
class Drawn:
    """One answer of the gate. The reviewer is shown the words, and not the answer."""

    chart: Chart
    edge_id: str
    diagnosis: str
    treatment: str
    quotes: list[Quote]
    answer: Relation
    confidence: float


def next_drawn(person: Person, view: View) -> Drawn | None:
    """Patients come in the order of their hashes, with one answer each, so nobody picks.

    Addiction care is left out for everyone, or the sample would depend on who is reviewing.
    """
    person.require(view.workspace, Right.REVIEW)
    view, learnt = replace(view, restricted=True), learnt_texts(view)
    if TEMPORAL in view.suspended:
        return None
    for subject in versions.subjects_to_check(view, gate_key(view), graph_recipe(view)):
        chart = Chart.find(view, subject)
        for drawn in _answers(chart) if chart else ():
            if drawn.quotes and text_key(drawn.quotes[0].text) not in learnt:
                return drawn
    return None


def give_verdict(
    person: Person, workspace: Workspace, edge_id: str, verdict: Relation | None
) -> None:
    """How the diagnosis stands to the treatment. None: the note does not say."""
    view = person.view(workspace)
    drawn, gate = next_drawn(person, view), gate_key(view)
    with Batch.alone(workspace, BatchKind.SPOT_CHECK) as batch:
        judged = {each.subject_id for each in versions.spot_checks(View.of(workspace), gate)}
        if drawn is None or drawn.edge_id != edge_id or drawn.chart.subject in judged:
            raise AlreadyDone("Another reviewer, or a run, got there first. Nothing was written.")
        row = {"subject_id": drawn.chart.subject, "gate": gate, "verdict": verdict}
        batch.add(SpotCheck, [vars(drawn) | row])
        seq = batch.seal({"task": TEMPORAL}, person.name)
    access.log(
        workspace, person.name, Use.CHANGE, "a spot check", edge_id, [drawn.chart.subject], seq
    )


def bound_by_verdicts(person: Person, workspace: Workspace, rate: float, reason: str) -> ErrorBound:
    view = person.view(workspace)
    checks = versions.spot_checks(view, gate_key(view))
    sample = [[Answered(each.confidence, each.verdict != each.answer)] for each in checks]
    return set_bound(person, view, sample, VERDICTS, rate, reason)


def set_bound(
    person: Person, view: View, sample: Sample, source: str, rate: float, reason: str
) -> ErrorBound:
    """A sample that certifies nothing is put on record too, and changes no threshold."""
    bound = ErrorBound.fit(sample, checked_rate(rate))
    row = {"gate": gate_key(view), "threshold": bound.threshold}
    deed = (
        "found no threshold"
        if bound.threshold is None
        else f"set the threshold to {bound.threshold:g}"
    )
    with deciding(person, view.workspace, TEMPORAL, reason) as (_, write):
        facts = asdict(bound) | {"source": source}
        write(Bound, row | {"facts": facts}, f"{deed} for an error rate of {rate:g}")
    return bound


def checked_rate(rate: float) -> float:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise BadInput(
            f"An error rate is from {LOWEST_RATE} to {HIGHEST_RATE}. Write 0.1 for 10 in 100."
        )
    return rate


def learnt_texts(view: View) -> set[str]:
    adapted = view.live_models.get(TEMPORAL)
    return set(adapted.facts["learnt"]) if adapted else set()


def _answers(chart: Chart) -> Iterator[Drawn]:
    """In a random order, with those that a bound withholds. A rival gate's are left out."""
    present = [edge for edge in edges.edges(chart.view, [chart.subject]) if edge.present]
    claims = [(edge, Claim.stored_in(edge).content) for edge in present]
    models = [edge.model for edge, said in claims if isinstance(said, Judgement | Rivalry)]
    own: list[tuple[Edge, Judgement]] = [
        (edge, said)
        for edge, said in claims
        if isinstance(said, Judgement) and edge.model == models[-1]
    ]
    for edge, said in sorted(own, key=lambda pair: digest(chart.subject, *wording_of(pair[1]))):
        answer = edge.type.lower() if edge.type in ORDER_TYPES else said.diagnostics.get(WITHHELD)
        if answer:
            mentions = (said.diagnosis, said.treatment)
            yield Drawn(
                chart,
                edge.edge_id,
                said.diagnosis.concept.name,
                said.treatment.concept.name,
                Notebook(chart).quotes(mentions),
                Relation(str(answer)),
                float(said.confidence or said.diagnostics.get(CONFIDENCE, 0)),
            )
