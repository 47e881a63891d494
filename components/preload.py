"""Has the browser load the chart and table libraries while the first page is being read."""

from functools import cache
from pathlib import Path

import streamlit as st

# Streamlit fetches each on its first use, which held up a tab's first chart for a second.
LIBRARIES = ("PlotlyChart", "DataFrame")


def preload_libraries() -> None:
    st.html(_script(), unsafe_allow_javascript=True)


@cache
def _script() -> str:
    folder = Path(st.__file__).parent / "static" / "static" / "js"
    files = (file.name for name in LIBRARIES for file in folder.glob(f"{name}.*.js"))
    loads = "".join(f"import('/static/js/{file}');" for file in files)
    return f"<script>setTimeout(() => {{ {loads} }}, 1000)</script>"
