"""A list of events. Each opens its source."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from components.sources import open_source
from engine.chart.events import Entry
from engine.chart.patients import Chart

COLUMNS = {
    "when": "When",
    "name": "What",
    "result": "Result",
    "usual_range": "Usual range",
    "remark": "Remark",
}


@st.fragment
def draw_events(chart: Chart, entries: Sequence[Entry]) -> None:
    cells = {title: [getattr(each, name) for each in entries] for name, title in COLUMNS.items()}
    st.dataframe(
        pd.DataFrame({title: column for title, column in cells.items() if any(column)}).assign(
            Source="Open"
        ),
        hide_index=True,
        column_config={"Source": st.column_config.ButtonColumn(type="tertiary", key="event")},
        alt="The events of this period, each with a button that opens its source",
    )
    if (click := st.session_state.get("event")) and click.row < len(entries):
        open_source(chart, entries[click.row].name, [entries[click.row]])
