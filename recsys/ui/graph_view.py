"""A pyvis network in a template of our own, which loads nothing from outside and shows labels as plain text."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

import streamlit as st

from recsys.ui.colours import GREY


@dataclass(frozen=True)
class Node:
    label: str
    colour: str
    shape: str = "dot"
    size: float = 13


@dataclass(frozen=True)
class Edge:
    start: int
    end: int
    title: str = ""
    width: float = 1
    colour: str = GREY
    arrow: bool = False
    dashed: bool = False


@cache
def _library() -> str:
    return (files("pyvis") / "templates/lib/vis-9.1.2/vis-network.min.js").read_text("utf-8")


def graph_html(nodes: Mapping[int, Node], edges: Sequence[Edge]) -> str:
    from pyvis.network import Network

    network = Network(directed=True)
    for number, node in nodes.items():
        label = "\n".join(textwrap.wrap(node.label, 18, max_lines=3, placeholder="…"))
        network.add_node(int(number), label or " ", node.shape, node.colour, title=node.label, size=float(node.size))
    for edge in edges:
        look = {"width": float(edge.width), "color": {"color": edge.colour, "opacity": 0.6}, "dashes": edge.dashed}
        network.add_edge(int(edge.start), int(edge.end), title=edge.title, arrows="to" if edge.arrow else "", **look)
    network.set_template(str(Path(__file__).with_suffix(".html").as_posix()))
    network.templateEnv.globals["library"] = _library()
    return str(network.generate_html())


def show_graph(nodes: Mapping[int, Node], edges: Sequence[Edge], height: int = 480) -> None:
    with st.container(border=True):
        st.iframe(graph_html(nodes, edges), height=height)
