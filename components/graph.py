"""A network drawn by pyvis, on a template that fetches nothing and keeps labels as text."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from components.colours import INK, QUIET

LABEL_WIDTH = 15
OPTIONS = {
    "layout": {"randomSeed": 1},
    "nodes": {"borderWidth": 0},
    "edges": {"smooth": {"type": "dynamic"}, "arrows": {"to": {"scaleFactor": 0.6}}},
    "physics": {
        "solver": "forceAtlas2Based",
        "forceAtlas2Based": {
            "gravitationalConstant": -130,
            "springLength": 110,
            "centralGravity": 0.04,
        },
        "stabilization": {"iterations": 250},
    },
    "interaction": {"hover": True, "zoomSpeed": 0.4},
}


@dataclass(frozen=True)
class Node:
    id: str
    label: str
    tip: str = ""
    colour: str = INK
    shape: str = "dot"  # Or square, triangle, diamond or star: colour is never the only signal.
    size: int = 11


@dataclass(frozen=True)
class Link:
    start: str
    end: str
    label: str = ""
    colour: str = QUIET
    dashed: bool = False
    arrow: bool = True


def draw_graph(nodes: Sequence[Node], links: Sequence[Link], height: int, alt: str) -> None:
    from pyvis.network import Network  # It loads IPython, which takes a second.

    network = Network()
    for node in nodes:
        label = (
            textwrap.fill(
                node.label, LABEL_WIDTH, max_lines=4, placeholder="…", break_long_words=False
            )
            or " "
        )
        style = {"color": node.colour, "shape": node.shape, "size": node.size}
        network.add_node(node.id, label, title=node.tip or node.label, **style)
    network.directed = True  # Or a second link between two nodes would be dropped.
    for link in links:
        style = {"color": link.colour, "dashes": link.dashed, "arrows": "to" if link.arrow else ""}
        network.add_edge(link.start, link.end, label=link.label, **style)
    drawn = _template().render(
        nodes=network.nodes, edges=network.edges, options=json.dumps(OPTIONS)
    )
    st.iframe(drawn, height=height, alt=alt)


@cache
def _template() -> Any:
    from pyvis.network import Network

    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    return Network().templateEnv.from_string(source)
