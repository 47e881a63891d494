"""Small controls that several pages share: a row that opens something, a pager, a day."""

from collections.abc import Callable
from datetime import date
from typing import Literal

import streamlit as st

from components.markup import Html, div, plain, show, span

_SIGN_STYLES = {"▲": "cp-sign cp-raising", "▼": "cp-sign cp-lowering"}


def row(
    key: str,
    text: str,
    opens: Callable[[], object] | None,
    detail: str = "",
    sign: str = "",
    button: str = "Source",
    width: Literal["stretch", "content"] = "stretch",
) -> None:
    parts = (
        signed(sign) if sign else None,
        span("cp-claim-text", text, title=plain(text)),
        span("cp-muted", detail),
    )
    opening_row(key, div("cp-claim", *parts), opens, button, width)


def opening_row(
    key: str,
    content: Html,
    opens: Callable[[], object] | None,
    button: str = "Source",
    width: Literal["stretch", "content"] = "stretch",
) -> None:
    with st.container(
        key=f"claim-{key}", horizontal=True, vertical_alignment="center", wrap=False, width=width
    ):
        show(content)
        if opens:
            _draw_button(button, f"source-{key}", opens)


@st.fragment
def _draw_button(label: str, key: str, opens: Callable[[], object]) -> None:
    """A click runs this alone, and so opens what was on screen, without a wait."""
    if st.button(label, key=key, type="tertiary"):
        opens()


def signed(sign: str) -> Html:
    return span(_SIGN_STYLES.get(sign, "cp-sign"), sign)


def one_page(count: int, size: int, key: str) -> slice:
    """Draws a pager where a list needs one, and gives the part to show."""
    page = st.pagination(-(-count // size), key=key) if count > size else 1
    return slice((page - 1) * size, page * size)


def ask_day(label: str, default: date | None, key: str) -> date | None:
    """Any day that a record can hold, shifted dates included."""
    earliest, latest = date(1700, 1, 1), date(2999, 12, 31)
    return st.date_input(label, default, earliest, latest, key, format="YYYY-MM-DD", width=200)
