"""A report as words, tables and plots, which the page, the terminal and the export all draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from engine.evaluation.stored import Estimate

TOO_FEW = "too few"


class Tone(StrEnum):
    PLAIN = "plain"
    POINT = "point"  # Of a list.
    MUTED = "muted"
    WARNING = "warning"


class Role(StrEnum):
    MAIN = "main"
    RIVAL = "rival"
    THIRD = "third"
    GUIDE = "guide"


@dataclass(frozen=True)
class Text:
    words: str
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Line:
    name: str
    role: Role
    points: Sequence[tuple[float, float]]
    limits: Sequence[tuple[float, float]] = ()  # Each point's interval.


@dataclass(frozen=True)
class Plot:
    """Both axes are shares, drawn out of 100, unless `periods` names the places 0, 1, 2 along x."""

    title: str
    x_title: str
    y_title: str
    lines: list[Line]
    periods: Sequence[str] = ()
    y_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Plots:
    """Side by side."""

    plots: list[Plot]


Block = Text | Table | Plots


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]


def decimal(estimate: Estimate | None, places: int = 2) -> str:
    """
    >>> decimal(Estimate(0.7312, 0.7, 0.76)), decimal(None)
    ('0.73 (0.70\N{EN DASH}0.76)', 'too few')
    """
    if estimate is None:
        return TOO_FEW
    value, low, high = (f"{each:.{places}f}" for each in estimate)
    return f"{value} ({low}\N{EN DASH}{high})"


def of_hundred(estimate: Estimate | None) -> str:
    """Small shares keep a decimal, so that a rare outcome is not shown as none."""
    if estimate is None:
        return "none"
    return decimal(Estimate(*(100 * each for each in estimate)), int(estimate.value < 0.095))


def hundredths(share: float) -> str:
    """
    >>> hundredths(0.144), hundredths(0.035), hundredths(0.05)
    ('14', '3.5', '5')
    """
    return f"{100 * share:.{int(share < 0.0995)}f}".removesuffix(".0")
