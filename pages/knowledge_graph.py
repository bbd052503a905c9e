"""Knowledge graph: how products connect through features and needs, and the paths behind an offer."""

import numpy as np

from recsys.data.graph import ENTITY_TYPES
from recsys.ui import shell, text, widgets
from recsys.ui.sections import graph_views
from recsys.workspace.snapshot import Snapshot


def show(snapshot: Snapshot) -> None:
    graph = graph_views.graph_of(snapshot)
    if not len(graph.triples):
        sentence = (
            "The graph links products by their features and needs. Add those, or a category, to the products table."
        )
        shell.missing(sentence, shell.DATA, "Import a products table")
        return
    counts = np.bincount(graph.types, minlength=len(ENTITY_TYPES)).tolist()
    products, features, needs = map(text.count, counts, ENTITY_TYPES, strict=True)
    text.lead(f"{features} and {needs} connect your {products}. An offer is explained by the paths between them.")
    widgets.tabs(
        "graph-tab",
        {
            "Explore": lambda: graph_views.explore(graph),
            "Paths behind an offer": lambda: graph_views.paths(snapshot),
            "Map": lambda: graph_views.embedding_map(snapshot),
            "Coverage": lambda: graph_views.coverage(snapshot, graph),
        },
    )


shell.run(shell.GRAPH, show)
