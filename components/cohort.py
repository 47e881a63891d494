"""The cohort view's figures: scores by outcome, the beeswarm and the map."""

from html import escape
from textwrap import shorten
from typing import Any

import numpy as np
import streamlit as st

from components.colours import ALERT, INK, QUIET
from components.risk import READERS
from engine.kameleon.trail import Overview

GROUPS = {
    False: ("Without the outcome", INK, "circle"),
    True: ("With the outcome", ALERT, "diamond"),
}
VALUES = (
    ("Low, or no", INK, "triangle-down"),
    ("Middling", QUIET, "circle"),
    ("High, or yes", ALERT, "triangle-up"),
    ("No value", QUIET, "circle-open"),
)
SWARM_CASES = 150  # Each dot is an element of the page, and thousands take seconds to draw.
LEGEND = {"orientation": "h", "y": 1, "yanchor": "bottom", "x": 0}
LONGEST_LABEL = 44
SWARM_BINS, SWARM_WIDTH = 60, 0.38


def draw_scores(drawn: Overview) -> None:
    scores, outcomes = 100 * np.array(drawn.probabilities), np.array(drawn.outcomes)
    traces = [
        {
            "type": "histogram",
            "name": f"{name} ({(outcomes == had).sum():,})",
            "x": scores[outcomes == had].tolist(),
            "histnorm": "percent",
            "xbins": {"start": 0, "size": 2},
            "opacity": 0.6,
            "marker": {"color": colour, "pattern": {"shape": "/" if had else ""}},
            "hovertemplate": "%{x} in 100: %{y:.0f}% of this group<extra></extra>",
        }
        for had, (name, colour, _) in GROUPS.items()
    ]
    cut = {"x0": 100 * drawn.threshold, "x1": 100 * drawn.threshold, "y0": 0, "y1": 1}
    layout = {
        "barmode": "overlay",
        "xaxis": {"title": {"text": "Estimate, in 100"}},
        "yaxis": {"title": {"text": "Share of the group"}, "ticksuffix": "%"},
        "shapes": [
            cut
            | {"type": "line", "yref": "paper", "line": {"dash": "dash", "color": QUIET}}
            | {"name": "Flagged from here", "showlegend": True}
        ],
    }
    _draw(traces, layout, 250, "The estimates of cases with and without the outcome.")


def draw_map(drawn: Overview) -> None:
    places, outcomes = np.array(drawn.map), np.array(drawn.outcomes[: len(drawn.map)])
    traces = [
        _dots(places[outcomes == had, 0], places[outcomes == had, 1], name)
        | {"marker": {"color": colour, "symbol": symbol, "size": 6, "opacity": 0.75}}
        for had, (name, colour, symbol) in GROUPS.items()
    ]
    hidden = {"visible": False}
    _draw(traces, {"xaxis": hidden, "yaxis": hidden}, 300, "Cases that are alike lie together.")


def draw_beeswarm(drawn: Overview) -> None:
    swarms = [np.array(swarm.shap[:SWARM_CASES]) for swarm in drawn.swarms]
    shap = np.concatenate(swarms)
    rows = np.concatenate([row + _spread(each, np.ptp(shap)) for row, each in enumerate(swarms)])
    ranks = np.array([rank for swarm in drawn.swarms for rank in swarm.ranks[:SWARM_CASES]], float)
    thirds = np.nan_to_num(np.minimum(ranks * 3 // 1, 2), nan=3)
    traces = [
        _dots(shap[thirds == third], rows[thirds == third], name)
        | {"marker": {"color": colour, "symbol": symbol, "size": 6}}
        for third, (name, colour, symbol) in enumerate(VALUES)
    ]
    labels = [READERS.get(swarm.label, swarm.label) for swarm in drawn.swarms]
    layout = {
        "showlegend": True,
        "xaxis": {"title": {"text": "← lowers   SHAP, in log-odds   raises →"}, "zeroline": True},
        "yaxis": {
            "tickvals": list(range(len(labels))),
            "ticktext": [escape(shorten(label, LONGEST_LABEL), False) for label in labels],
            "autorange": "reversed",
            "zeroline": False,
        },
    }
    _draw(traces, layout, 450, "For each finding, how far it moved each case's estimate.")


def _spread(shap: Any, width: float) -> Any:
    """Dots with nearly one value fan out to both sides of their row."""
    bins = np.round(shap / max(width, 1e-6) * SWARM_BINS)
    order = np.argsort(bins, kind="stable")
    places = np.empty(len(bins))
    places[order] = np.arange(len(bins)) - np.searchsorted(bins[order], bins[order])
    return np.ceil(places / 2) * (-1) ** places * 2 * SWARM_WIDTH / (places.max() + 2)


def _dots(x: Any, y: Any, name: str) -> dict[str, Any]:
    points = {"x": x.round(3).tolist(), "y": y.round(3).tolist()}
    return points | {"type": "scatter", "mode": "markers", "name": name, "hoverinfo": "skip"}


def _draw(traces: list[dict[str, Any]], layout: dict[str, Any], height: int, alt: str) -> None:
    frame = {"legend": LEGEND, "margin": {"l": 10, "r": 10, "t": 30, "b": 10}, "height": height}
    figure = {"data": traces, "layout": frame | layout}
    st.plotly_chart(figure, height=height, config={"displayModeBar": False}, alt=alt)
