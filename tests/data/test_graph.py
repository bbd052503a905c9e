import numpy as np
import pandas as pd
import pytest

from recsys.data.graph import FEATURE, LINK_COLUMNS, NEED, PRODUCT, build_graph, links_from_catalogue

NO_LINKS = pd.DataFrame(columns=LINK_COLUMNS)
PRODUCTS = pd.DataFrame(
    {
        "product_id": ["1", "2", "3", "4"],
        "name": ["Car", "Bike", "Dog", "Odd"],
        "category": [None, None, "Pet", None],
        "features": ["theft; glass", "theft", None, None],
        "needs": ["drive", "ride", None, None],
    }
)


def triples(graph):
    return {(graph.labels[head], graph.relations[link], graph.labels[tail]) for head, link, tail in graph.triples}


def test_links_from_a_catalogue():
    assert triples(build_graph(PRODUCTS, NO_LINKS)) == {
        *[("Car", "has", "theft"), ("Car", "has", "glass"), ("Bike", "has", "theft"), ("Dog", "has", "Pet")],
        *[("Car", "meets", "drive"), ("Bike", "meets", "ride"), ("Dog", "meets", "Pet")],
        *[("theft", "serves", "drive"), ("glass", "serves", "drive"), ("theft", "serves", "ride")],
        ("Pet", "serves", "Pet"),
    }


def test_uploaded_links_replace_those_of_the_catalogue():
    links = pd.DataFrame([["1", "product", "offers", "1", "feature"], ["9", "product", "offers", "1", "feature"]])
    assert triples(build_graph(PRODUCTS, links.set_axis(LINK_COLUMNS, axis=1))) == {("Car", "offers", "1")}


def test_written_out_links_give_the_same_graph(demo):
    written = links_from_catalogue(demo.products)
    assert triples(build_graph(demo.products, written)) == triples(build_graph(demo.products, NO_LINKS))


def test_around_goes_outwards():
    graph = build_graph(PRODUCTS, NO_LINKS)
    assert [graph.labels[at] for at in graph.around(1, hops=1, most=9)] == ["Bike", "theft", "ride"]
    assert {graph.labels[at] for at in graph.around(1, hops=2, most=9)[3:]} == {"Car", "drive"}


@pytest.mark.parametrize("seed", range(8))
def test_unreached_equals_walking_every_path(seed):
    rng = np.random.default_rng(seed)
    ends = [("product", "feature"), ("product", "need"), ("need", "feature")] * 3
    links = [[str(rng.integers(1, 5)), head, "r", str(rng.integers(1, 4)), tail] for head, tail in ends]
    graph = build_graph(PRODUCTS, pd.DataFrame(links, columns=LINK_COLUMNS))
    edges = {(a, b) for head, _, tail in graph.triples for a, b in [(head, tail), (tail, head)]}

    def walk(start, types):
        reached = {start}
        for kind in types:
            reached = {b for a, b in edges if a in reached and graph.types[b] == kind}
        return reached - {start}

    shapes = [(FEATURE, NEED, FEATURE, PRODUCT), (NEED, FEATURE, NEED, PRODUCT)]
    assert graph.unreached().tolist() == [p for p in range(4) if not any(walk(p, shape) for shape in shapes)]
