"""The knowledge graph: a neighbourhood, the paths behind an offer, the embeddings, and what it misses."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd
import streamlit as st

from recsys.data.graph import ENTITY_TYPES, PRODUCT, Graph, build_graph
from recsys.data.item_text import overlap
from recsys.ui import charts, text, widgets, work
from recsys.ui.colours import ACCENT, GREY, series_colour
from recsys.ui.graph_view import Edge, Node, show_graph
from recsys.ui.sections import customer_choice, reasons
from recsys.ui.sections.customer_offers import Case
from recsys.ui.sections.customer_questions import product_asked
from recsys.workspace.disk import remembered
from recsys.workspace.snapshot import Snapshot

_SHAPES = ("dot", "diamond", "triangle")
_KEY = "Products are blue dots, features orange diamonds, and needs green triangles."
_MOST_NODES, _MOST_EDGES, _MOST_OPTIONS, _MOST_PATHS, _MOST_POINTS = 150, 600, 3000, 6, 3000


@remembered(2)
def graph_of(snapshot: Snapshot) -> Graph:
    return build_graph(snapshot.imported.products, snapshot.imported.graph)


def _nodes(graph: Graph, entities: Iterable[int], centre: int) -> dict[int, Node]:
    return {
        entity: Node(
            graph.labels[entity],
            series_colour(kind := graph.types[entity]),
            _SHAPES[kind],
            24 if entity == centre else 12,
        )
        for entity in entities
    }


def explore(graph: Graph) -> None:
    order = np.argsort(-graph.neighbours.sum(axis=1) * np.where(graph.types == PRODUCT, 1, 1e-6), kind="stable")
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        if len(order) > _MOST_OPTIONS and (wanted := st.text_input("Search", type="search").casefold()):
            order = np.array([entity for entity in order if wanted in graph.labels[entity].casefold()], int)
        centre = st.selectbox(
            "Start from",
            order[:_MOST_OPTIONS].tolist(),
            format_func=lambda entity: f"{graph.labels[entity]} ({ENTITY_TYPES[graph.types[entity]]})",
        )
        hops = st.slider("Links to follow", 1, 6, 2, width=190)
        most = st.slider("Most to draw", 10, _MOST_NODES, 40, 10, width=190)
    if centre is None:
        return
    entities = graph.around(centre, hops, most)
    links = graph.triples[np.isin(graph.triples[:, [0, 2]], entities).all(axis=1)]
    links = links[np.argsort((links[:, [0, 2]] != centre).all(axis=1), kind="stable")][:_MOST_EDGES]
    edges = [
        Edge(head, tail, f"{graph.labels[head]} {graph.relations[relation]} {graph.labels[tail]}")
        for head, relation, tail in links
    ]
    text.small(f"{_KEY} Drag to move, and scroll to zoom.")
    show_graph(_nodes(graph, entities, centre), edges)


def paths(snapshot: Snapshot) -> None:
    if not (stored := work.trained(snapshot, "dcdir", "Paths are what DCDIR bases an offer on.")):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if (customer := customer_choice.search(snapshot)) is None:
            return
        product = product_asked(Case(snapshot, stored.model, customer, True), "Offer", "path-product")
    if product is None:
        return
    found = stored.model.explain(snapshot.for_models(customer), product)
    drawn = [reason for reason in found if reason.path][:_MOST_PATHS]
    picture, words = st.columns(2, gap="medium")
    with words:
        reasons.show(found)
    with picture:
        if not drawn:
            text.body("No path of the graph leads from this customer to this product.")
            return
        shares: Counter[tuple[int, int]] = Counter()
        for reason in drawn:
            shares.update(dict.fromkeys(pairwise(reason.path), abs(reason.weight or 0)))
        largest, counted = max(shares.values()) or 1, drawn[0].in_score
        edges = [
            Edge(
                *link, width=1 + 5 * share / largest, colour=ACCENT if counted else GREY, arrow=True, dashed=not counted
            )
            for link, share in shares.items()
        ]
        graph = stored.model.state.knowledge.graph
        show_graph(_nodes(graph, {entity for link in shares for entity in link}, drawn[0].path[-1]), edges, 420)
        text.small(f"{_KEY} {'Thicker links carry more of the score.' if counted else 'These paths are context only.'}")


def embedding_map(snapshot: Snapshot) -> None:
    if not (stored := work.trained(snapshot, "dcdir", "The map shows where DCDIR places each part of the graph.")):
        return
    known = stored.model.state.knowledge
    text.small("Near points play a similar part in the graph. Point at one to see its name.")
    titles = [f"{kind.capitalize()}s" for kind in ENTITY_TYPES]
    figure = charts.point_map(
        known.entities[:_MOST_POINTS], known.types[:_MOST_POINTS], titles, known.labels[:_MOST_POINTS], 11
    )
    charts.show(figure.update_layout(height=480))


def coverage(snapshot: Snapshot, graph: Graph) -> None:
    data, unreached = snapshot.imported, graph.unreached()
    text.tiles(
        {
            "Links": f"{len(graph.triples):,}",
            "Products that no path reaches": f"{len(unreached):,}",
            "Customers in both businesses": f"{overlap(data):,}",
            "Known only from the other business": f"{(data.has_source & ~data.has_history).sum():,}",
        }
    )
    source = "your uploaded graph" if len(data.graph) else "the features, needs and categories of your products"
    text.small(f"The links come from {source}.")
    if len(unreached):
        text.body("These products share no feature or need with another. Give them one, and paths can explain them.")
        widgets.table(pd.DataFrame({"Product": data.product_names[unreached]}), "unreached-products")
