"""Draws a report's words, tables and plots."""

from collections.abc import Iterable
from html import escape
from typing import Any

import streamlit as st

from components.colours import ACCENT, ALERT, INK, QUIET
from components.markup import Html, div, show, span, table, tag, with_commands
from engine.chart.blocks import Block, Line, Plot, Role, Section, Table, Text, Tone

STYLES = {
    Role.MAIN: (INK, "solid"),
    Role.RIVAL: (ALERT, "dash"),
    Role.THIRD: (ACCENT, "dot"),
    Role.GUIDE: (QUIET, "dot"),
}
BORDERS = {"solid": "solid", "dash": "dashed", "dot": "dotted"}
BAND = "rgba(53,146,160,0.18)"
MOST_MARKED = 14  # Points. A longer line is drawn without marks.
HEIGHT = 230


def draw_sections(sections: Iterable[Section]) -> None:
    for section in sections:
        show(tag("h2", "cp-section", section.title))
        draw_blocks(section.blocks)


def draw_blocks(blocks: Iterable[Block]) -> None:
    for block in blocks:
        if isinstance(block, Text):
            sign = "⚠ " if block.tone is Tone.WARNING else None
            show(div(f"cp-{block.tone}", sign, with_commands(block.words)))
        elif isinstance(block, Table):
            show(div("cp-figures", table(block.headings, block.rows)))
        else:
            for column, plot in zip(st.columns(len(block.plots)), block.plots, strict=True):
                with column:
                    _draw_plot(plot)


def _draw_plot(plot: Plot) -> None:
    across: dict[str, Any] = {"title": {"text": f"{plot.x_title}, in 100"}, "rangemode": "tozero"}
    if plot.periods:
        names = [escape(name).replace(" to ", " to<br>") for name in plot.periods]
        across = {"tickvals": list(range(len(names))), "ticktext": names, "zeroline": False}
    up: dict[str, Any] = {"title": {"text": plot.y_title}, "rangemode": "tozero"}
    if plot.y_range:
        up["range"] = [100 * end for end in plot.y_range]
    layout = {
        "xaxis": across,
        "yaxis": up,
        "showlegend": False,
        "margin": {"l": 10, "r": 10, "t": 5, "b": 10},
        "height": HEIGHT,
    }
    traces = [trace for line in plot.lines for trace in _traces(line, 1 if plot.periods else 100)]
    show(div("cp-heading", plot.title), div("cp-legend", *map(_key, plot.lines)))
    st.plotly_chart(
        {"data": traces, "layout": layout},
        height=HEIGHT,
        config={"displayModeBar": False},
        alt=f"{plot.title}: {', '.join(line.name for line in plot.lines)}.",
    )


def _key(line: Line) -> Html:
    """Plotly's own legend would take half of a narrow plot."""
    colour, dash = STYLES[line.role]
    return span("", span("", style=f"border-top: 2px {BORDERS[dash]} {colour}"), line.name)


def _traces(line: Line, x_scale: int) -> list[dict[str, Any]]:
    colour, dash = STYLES[line.role]
    across = [x_scale * x for x, _ in line.points]
    band = {
        "x": across + across[::-1],
        "y": [100 * low for low, _ in line.limits] + [100 * high for _, high in line.limits][::-1],
        "mode": "none",
        "fill": "toself",
        "fillcolor": BAND,
        "hoverinfo": "skip",
    }
    is_marked = len(across) <= MOST_MARKED and line.role is not Role.GUIDE
    curve = {
        "x": across,
        "y": [100 * y for _, y in line.points],
        "name": escape(line.name),
        "mode": "lines+markers" if is_marked else "lines",
        "line": {"color": colour, "dash": dash, "width": 2},
        "hovertemplate": "%{x}: %{y:.1f}" if x_scale == 1 else "%{x:.1f}: %{y:.1f}",
    }
    return [band, curve] if line.limits else [curve]
