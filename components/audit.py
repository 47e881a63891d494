"""Entries of the audit log. One about a record, a sentence or a claim opens it."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from components.markup import div, show
from components.sources import open_matter
from engine.review.audit import AuditLine
from engine.review.targets import dereference, require_matter
from store.errors import BadInput
from store.view import View


@st.fragment
def draw_log(view: View, lines: Sequence[AuditLine]) -> None:
    cells: dict[str, list[str | None]] = {
        "When": [line.when for line in lines],
        "Person": [line.person for line in lines],
        "Kind": [line.use.capitalize() for line in lines],
        "What": [line.what for line in lines],
        "Detail": [line.detail_in_words for line in lines],
        "Item": ["Open" if line.item else None for line in lines],
        "Patients": [line.patients for line in lines],
    }
    st.dataframe(
        pd.DataFrame({title: column for title, column in cells.items() if any(column)}),
        hide_index=True,
        height=540,
        placeholder="",
        column_config={
            "What": st.column_config.TextColumn(width=220),
            "Detail": st.column_config.TextColumn(width=270),
            "Item": st.column_config.ButtonColumn(type="tertiary", key="logged-item", width=55),
        },
        alt="Entries of the audit log",
    )
    click = st.session_state.get("logged-item")
    if click and click.row < len(lines) and lines[click.row].item:
        try:
            chart, target = dereference(view, lines[click.row].detail)
            open_matter(chart, require_matter(chart, target))
        except BadInput:
            show(div("cp-caution", "It is no longer in the record, or you may not see it."))
