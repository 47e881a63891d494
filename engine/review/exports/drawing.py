"""Lays a plot out in the coordinates of an SVG, so that an export needs no script."""

import math
from dataclasses import dataclass

from engine.chart.blocks import Line, Plot

LEFT, TOP, BOTTOM = 46, 8, 218
MOST_TICKS = 5


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float  # Pixels.
    end: float

    def place(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low or 1)
        return round(self.start + share * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Round numbers out of 100.

        >>> Axis(-0.02, 0.11, 0, 130).ticks
        [(20.0, '0'), (70.0, '5'), (120.0, '10')]
        """
        rough = (self.high - self.low or 1) / MOST_TICKS
        size = 10 ** math.floor(math.log10(rough))
        step = next(size * each for each in (1, 2, 5, 10) if size * each >= rough)
        steps = range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)
        return [(self.place(n * step), f"{100 * n * step:.3g}") for n in steps]


@dataclass(frozen=True)
class Drawing:
    plot: Plot
    x: Axis
    y: Axis

    @classmethod
    def of(cls, plot: Plot, right: float) -> "Drawing":
        points = [point for line in plot.lines for point in line.points]
        tops = [y for _, y in points] + [high for line in plot.lines for _, high in line.limits]
        widest = len(plot.periods) - 1 if plot.periods else max(x for x, _ in points)
        low, high = plot.y_range or (0, max(tops))
        return cls(plot, Axis(0, widest, LEFT, right), Axis(low, high, BOTTOM, TOP))

    @property
    def x_ticks(self) -> list[tuple[float, str]]:
        return [(self.x.place(n), name) for n, name in enumerate(self.plot.periods)] or self.x.ticks

    def curve(self, line: Line) -> str:
        return " ".join(f"{self.x.place(x)},{self.y.place(y)}" for x, y in line.points)

    def band(self, line: Line) -> str:
        ends = list(zip(line.points, line.limits, strict=True))
        outline = [(x, low) for (x, _), (low, _) in ends] + [
            (x, high) for (x, _), (_, high) in ends[::-1]
        ]
        return self.curve(Line(line.name, line.role, outline))
