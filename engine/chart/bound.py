"""The temporal gate's error bound in words, for the Models page and the command line alike."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from engine.chart import wording
from engine.chart.blocks import Block, Line, Plot, Plots, Role, Table, Text
from engine.staleness import gate_key
from engine.timeline.bound import DOUBT, VERDICTS, ErrorBound, fewest_documents
from store import versions
from store.tables import Bound
from store.view import View

USUAL_RATE = 0.1
HEADINGS = ["Least confidence", "Answers kept", "Wrong in the sample", "Wrong at most"]
_SURE = f"{1 - DOUBT:.0%} confidence"


@dataclass(frozen=True)
class BoundNote:
    """Of the live gate. What was measured on another says nothing about this one."""

    latest: ErrorBound | None
    sentences: list[str]
    verdicts: str

    @classmethod
    def of(cls, view: View) -> "BoundNote":
        rows = versions.bounds(view, gate_key(view))
        in_force = next((row for row in rows if row.threshold is not None), None)
        sentences = [_sentence(view, row) for row in rows[:1] if row is not in_force]
        if in_force is None:
            sentences += ["No error rate is guaranteed: the gate abstains by its own thresholds."]
        elif any(_bound(row).refutes(_bound(in_force)) for row in rows[: rows.index(in_force)]):
            sentences += [
                "No error rate is guaranteed: the earlier threshold stays, but a later sample has "
                f"more than {_share(_bound(in_force).error_rate)} wrong at it."
            ]
        else:
            sentences += [_sentence(view, in_force)]
        latest = _bound(rows[0]) if rows else None
        rate = latest.error_rate if latest else USUAL_RATE
        judged = wording.counted(len(versions.spot_checks(view, gate_key(view))), "answer")
        verdicts = (
            f"Reviewers have judged {judged} of this gate. A bound of {_share(rate)} needs at "
            f"least {fewest_documents(rate):,}, and more for each that is wrong."
        )
        return cls(latest, sentences, verdicts)

    @property
    def blocks(self) -> list[Block]:
        said: list[Block] = [Text(sentence) for sentence in self.sentences]
        if not (self.latest and self.latest.curve):
            return said
        rate = self.latest.error_rate
        lines = [
            Line("In the sample", Role.MAIN, [(p.coverage, p.risk) for p in self.latest.curve]),
            Line("At most", Role.THIRD, [(p.coverage, p.at_most or 1) for p in self.latest.steps]),
            Line("Chosen rate", Role.GUIDE, [(0, rate), (1, rate)]),
        ]
        plot = Plot("Risk and coverage", "Answers kept", "Wrong, in 100", lines)
        return [*said, Plots([plot]), Table(HEADINGS, self.steps)]

    @property
    def steps(self) -> list[list[str]]:
        return [
            [
                f"{step.threshold:g}" if step.threshold else "The gate's own",
                f"{step.coverage:.0%}",
                f"{step.risk:.1%}",
                f"{step.at_most:.1%}",
            ]
            for step in (self.latest.steps if self.latest else ())
        ]


def _bound(row: Bound) -> ErrorBound:
    return TypeAdapter(ErrorBound).validate_python(row.facts)


def _share(rate: float) -> str:
    return f"{100 * rate:g} in 100"


def _sentence(view: View, row: Bound) -> str:
    bound, day = _bound(row), wording.recorded(view.seal_of(row.batch_id).recorded_at)
    rate = _share(bound.error_rate)
    unit = "patient" if row.facts["source"] == VERDICTS else "document"
    sample = f"{wording.counted(bound.documents, unit)} with {row.facts['source']} ({day})"
    if bound.threshold is None and bound.needed:
        return (
            f"The sample is too small to guarantee {rate}: there are {sample}, "
            f"and it takes {bound.needed:,} or more."
        )
    if bound.threshold is None:
        return (
            f"No threshold keeps the gate to {rate}, on {sample}. "
            "Adapt the gate, or choose a higher rate."
        )
    kept = next(step.coverage for step in bound.steps if step.threshold == bound.threshold)
    rule = (
        f"Answers with confidence under {bound.threshold:g} are withheld, which keeps {kept:.0%}."
        if bound.threshold
        else "No answer has to be withheld for that."
    )
    promise = (
        "Draw a patient at random, and one of the gate's answers about them. "
        f"Of such answers that are kept, at most {rate} are wrong, with {_SURE}."
        if row.facts["source"] == VERDICTS
        else f"At most {rate} of a document's answers are wrong on average, with {_SURE}."
    )
    return f"{promise} {rule} From {sample}."
