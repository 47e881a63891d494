"""The timeline's figure: stays as bars, a lane for each kind of event, and trends below."""

from collections.abc import Sequence
from html import escape
from typing import Any

import polars as pl
import streamlit as st
from plotly.graph_objects import Figure

from components.colours import ACCENT, ALERT, BAND, INK, QUIET
from engine.chart.timeline import LANES, Timeline, Trend
from engine.chart.wording import counted
from engine.records.codes import Setting
from store.tables import Clock

STAYS = "Stays and visits"
BARS: dict[str, tuple[str, int]] = {
    Setting.OUTPATIENT: (QUIET, 7),
    Setting.INPATIENT: (INK, 16),
    Setting.EMERGENCY: (ACCENT, 11),
    Setting.INTENSIVE_CARE: (ALERT, 7),
}
LANE_PIXELS, TREND_PIXELS, GAP_PIXELS, MARGIN_PIXELS = 23, 58, 26, 75
LABEL_PIXELS = 15
DAY_FORMAT, DAY_MILLISECONDS = "%-d %b %Y", 86_400_000
Part = dict[str, Any]


def draw_timeline(timeline: Timeline, trends: Sequence[Trend], key: str) -> list[int]:
    """Draws it, and gives the ids of the events in a mark that was clicked."""
    present = set(timeline.marks["lane"])
    lanes = [STAYS] * (not timeline.visits.is_empty()) + [n for n in LANES.values() if n in present]
    lanes_height = max(len(lanes), 2) * LANE_PIXELS
    height = lanes_height + len(trends) * (TREND_PIXELS + GAP_PIXELS)
    above = LABEL_PIXELS * max(timeline.moments.height, 1)
    layout: Part = {
        "height": above + height + MARGIN_PIXELS,
        "margin": {"l": 110, "r": 20, "t": above, "b": 10},
        "legend": {"orientation": "h", "y": 0, "yref": "container", "x": 0, "itemclick": False},
        "hovermode": "closest",
        "xaxis": {
            "title": {"text": timeline.axis_title},
            "anchor": f"y{len(trends) + 1}" if trends else "y",
            "showgrid": True,
            **_ticks(timeline),
        },
        "yaxis": {
            "domain": [1 - lanes_height / height, 1],
            "type": "category",
            "categoryarray": lanes,
            "range": [len(lanes) - 0.5, -0.5],
            "dtick": 1,
            "fixedrange": True,
        },
        "shapes": [],
        "annotations": [],
    }
    traces = [_marks(timeline.marks), *_bars(timeline.visits)]
    for index, trend in enumerate(trends):
        top = 1 - (lanes_height + GAP_PIXELS + index * (TREND_PIXELS + GAP_PIXELS)) / height
        traces.append(_trend(trend, index + 2, layout, [max(top - TREND_PIXELS / height, 0), top]))
    _moments(timeline.moments, layout)
    state = st.plotly_chart(
        # Checking each point's colour and symbol would take longer than all the rest of the page.
        Figure({"data": traces, "layout": layout}, _validate=False),
        height=layout["height"],
        key=key,
        on_select="rerun",
        selection_mode="points",
        config={"displayModeBar": False},
        alt="The patient's events and results over time. The table below lists them.",
    )
    ids: list[int] = []
    first_trend = len(traces) - len(trends)
    for point in state["selection"]["points"]:
        trace, index = point["curve_number"], point["point_index"]
        if trace == 0:
            ids += timeline.marks["ids"][index].to_list()
        elif trace >= first_trend:
            ids.append(trends[trace - first_trend].points["event_id"][index])
    return ids


def _ticks(timeline: Timeline) -> Part:
    """No finer than the source: half a visit, or an hour of a bare date, would be made up."""
    if timeline.chart.clock is Clock.ORDERED:
        return {"dtick": 1}
    if not timeline.has_only_dates:
        return {}
    first, last = timeline.events["x"][0], timeline.events["x"][-1]
    return {"hoverformat": DAY_FORMAT} | (
        {"dtick": DAY_MILLISECONDS, "tickformat": DAY_FORMAT} if (last - first).days < 10 else {}
    )


def _text(words: str) -> str:
    """Plotly reads tags in its labels."""
    return escape(words, quote=False)


def _marks(marks: pl.DataFrame) -> Part:
    tips = [
        "<br>".join([f"<b>{counted(count, 'record')}</b>", *(_text(name[:70]) for name in names)])
        for count, names in marks.select("count", "names").rows()
    ]
    sizes = (6 + marks["count"].log() * 1.6).clip(upper_bound=15)
    return {
        "x": marks["x"].to_list(),
        "y": marks["lane"].to_list(),
        "mode": "markers",
        "marker": {"size": sizes.to_list(), "color": INK, "opacity": 0.75, "line": {"width": 0}},
        "hovertext": tips,
        "hoverinfo": "text+x",
        "showlegend": False,
    }


def _bars(visits: pl.DataFrame) -> list[Part]:
    traces = []
    for setting, (colour, width) in BARS.items():
        rows = visits.filter(setting=setting).to_dicts()
        ends = ["no end on record" if row["is_open"] else row["disposition"] for row in rows]
        if rows:
            traces.append(
                {
                    "name": rows[0]["name"],
                    "x": [x for row in rows for x in (row["from"], row["to"], None)],
                    "y": [STAYS, STAYS, None] * len(rows),
                    # The end marks keep a short visit visible on a long axis.
                    "mode": "lines+markers",
                    "line": {"color": colour, "width": width},
                    "marker": {
                        "symbol": "line-ns",
                        "size": width * 0.72,
                        "line": {"width": 2, "color": colour},
                    },
                    "hovertext": [tip for end in ends for tip in ("", _text(end or ""), "")],
                    "hoverinfo": "name+x+text",
                }
            )
    return traces


def _trend(trend: Trend, number: int, layout: Part, domain: list[float]) -> Part:
    axis, sides = f"y{number}", trend.points["side"]
    layout[f"yaxis{number}"] = {
        "domain": domain,
        "fixedrange": True,
        "nticks": 3,
        "zeroline": False,
    }
    title = f"<b>{_text(trend.name)}</b> {_text(trend.unit)}"
    if trend.low is not None and trend.high is not None:
        title += f" · shaded: usual range {trend.low:.4g} to {trend.high:.4g}"
        band = {"x0": 0, "x1": 1, "y0": trend.low, "y1": trend.high, "xref": "paper", "yref": axis}
        layout["shapes"].append(
            band | {"type": "rect", "fillcolor": BAND, "line": {"width": 0}, "layer": "below"}
        )
    if trend.points.height < trend.count:
        title += f" · the highs and lows of {trend.count:,} values"
    place = {
        "x": 0,
        "y": domain[1],
        "xref": "paper",
        "yref": "paper",
        "xanchor": "left",
        "yanchor": "bottom",
    }
    layout["annotations"].append(place | {"text": title, "showarrow": False})
    return {
        "x": trend.points["x"].to_list(),
        "y": trend.points["value"].to_list(),
        "yaxis": axis,
        "mode": "lines+markers",
        "line": {"color": QUIET, "width": 1},
        "marker": {
            "size": 7,
            "color": [ALERT if side else INK for side in sides],
            "symbol": [("circle", "triangle-up", "triangle-down")[side] for side in sides],
        },
        "hoverinfo": "x+y",
        "showlegend": False,
    }


def _moments(moments: pl.DataFrame, layout: Part) -> None:
    """Labels step upward and to the left of their lines, so that close ones do not collide."""
    for step, (label, x) in enumerate(moments.rows()):
        line = {"color": QUIET, "width": 1.5, "dash": "dash"}
        layout["shapes"].append(
            {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": line}
        )
        layout["annotations"].append(
            {
                "text": f"{_text(label)} ▾",
                "x": x,
                "y": 1,
                "yref": "paper",
                "xanchor": "right",
                "yanchor": "bottom",
                "xshift": 6,
                "yshift": LABEL_PIXELS * step - 3,
                "showarrow": False,
            }
        )
