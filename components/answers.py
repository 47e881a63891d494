"""An answer, drawn the same way wherever it stands. A non-answer never looks like low risk."""

from components.markup import Html, div, span
from engine.chart.answers import Answer, State

CLOSE_CALLS = (
    "Close estimates can differ in their flag: each patient is scored by one of several models, "
    "one that never saw them, and each model chose its own threshold."
)
FLAGGED = f"The estimate reached its threshold, or there is a red flag. {CLOSE_CALLS}"
_SIGNS = {
    State.ABSTAINED: "?",
    State.NOT_APPLICABLE: "\N{EN DASH}",
    State.FAILED: "\N{MULTIPLICATION SIGN}",
    State.SUSPENDED: "\N{DOUBLE VERTICAL LINE}",
    State.NOT_RUN: "\N{HORIZONTAL ELLIPSIS}",
    State.STALE: "\N{CLOCKWISE OPEN CIRCLE ARROW}",
}


def headline(answer: Answer) -> Html:
    if answer.state is State.ESTIMATED:
        return span("cp-estimate", answer.headline)
    return span("cp-non-answer", f"{_SIGNS[answer.state]} {answer.headline}")


def flag(answer: Answer) -> Html | None:
    return span("cp-flag", "▲ Flagged", title=FLAGGED) if answer.flagged else None


def fault(answer: Answer, in_full: bool = False) -> Html | None:
    """It takes the scale's place, since a short bar would look healthy."""
    if not answer.fault:
        return None
    words = f"⚠ {answer.caution if in_full else answer.fault}"
    return div("cp-caution cp-two-lines", words, title=answer.caution)


def scale(answer: Answer, usual: float | None) -> Html | None:
    """The estimate as a bar out of 100, with a tick at the usual rate."""
    if answer.probability is None or usual is None:
        return None
    return div(
        "cp-scale",
        div(
            "cp-fill cp-high" if answer.flagged else "cp-fill",
            style=f"width:{answer.probability:.1%}",
        ),
        div("cp-tick", style=f"left:{usual:.1%}", title="The usual rate here"),
    )
