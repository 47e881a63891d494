"""HTML in which text stays text: whatever is not itself `Html` is escaped."""

import re
from html import escape, unescape
from typing import NoReturn

import streamlit as st


class Html(str):
    """Markup that this module built."""


def tag(name: str, classes: str, *children: str | None, **attributes: str) -> Html:
    named = "".join(
        f' {key}="{escape(value)}"'
        for key, value in {"class": classes, **attributes}.items()
        if value
    )
    return Html(f"<{name}{named}>{join(*children)}</{name}>")


def join(*parts: str | None) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(part) for part in parts if part))


def div(classes: str, *children: str | None, **attributes: str) -> Html:
    return tag("div", classes, *children, **attributes)


def span(classes: str, *children: str | None, **attributes: str) -> Html:
    return tag("span", classes, *children, **attributes)


def scrolling(classes: str, *children: str | None) -> Html:
    """A box that may scroll, which a keyboard has to be able to reach."""
    return div(classes, *children, tabindex="0")


def theme_mark() -> Html:
    """For a dialog or a popover, which Streamlit puts outside the element that has the theme."""
    return span(f"cp-{st.context.theme.type}-theme")


def plain(text: str) -> str:
    """The words of some markup, for a tooltip."""
    return unescape(re.sub(r"<[^>]*>", " ", text)).strip() if isinstance(text, Html) else text


def with_commands(message: str) -> Html:
    """Sets what stands between backticks as code."""
    parts = message.split("`")
    return join(*(tag("code", "", part) if index % 2 else part for index, part in enumerate(parts)))


def table(headings: list[str], rows: list[list[str]]) -> Html:
    """Columns that are empty throughout are left out."""
    kept = [index for index in range(len(headings)) if any(row[index] for row in rows)]
    titles = (headings[index] for index in kept)
    head = tag("tr", "", *(tag("th", "", t, scope="col") if t else tag("td", "") for t in titles))
    body = (tag("tr", "", *(tag("td", "", row[index]) for index in kept)) for row in rows)
    return tag("table", "cp-table", tag("thead", "", head), tag("tbody", "", *body))


def show(*parts: str | None) -> None:
    st.html(div("", *parts))


def notice(title: str, message: str) -> None:
    """Says why there is nothing to show, and what would fill the page."""
    show(div("cp-notice", tag("strong", "", title), div("", with_commands(message))))


def stop(title: str, message: str) -> NoReturn:
    notice(title, message)
    st.stop()
