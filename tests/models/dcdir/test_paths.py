"""The fast path choice and path encoder against the paper's formulas, written out plainly."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys.data.graph import FEATURE, NEED, PRODUCT, Graph
from recsys.models.dcdir.paths import PathTable, position_weights
from recsys.models.dcdir.target_encoders import PathEncoder
from recsys.models.dcdir.transd import TransD, embed_graph
from recsys.models.torch_loop import seeded
from recsys.progress import silent

PRODUCTS = 6
TYPES = np.array([PRODUCT] * PRODUCTS + [FEATURE] * 4 + [NEED] * 3)
META_PATHS = [(PRODUCT, FEATURE, NEED, FEATURE, PRODUCT), (PRODUCT, NEED, FEATURE, NEED, PRODUCT)]


def random_case(seed, density):
    """A graph with links in either direction, entity vectors, and padded histories of 0 to 4 products."""
    rng = np.random.default_rng(seed)
    heads, tails = np.nonzero(rng.random((len(TYPES), len(TYPES))) < density)
    graph = Graph(list(map(str, range(len(TYPES)))), TYPES, ["link"], np.column_stack([heads, heads * 0, tails]))
    histories = np.array([np.where(np.arange(4) < size, rng.permutation(PRODUCTS)[:4], -1) for size in range(5)])
    return graph, rng.normal(size=(len(TYPES), 5)), histories


def every_path(graph, start, end):
    links = {(a, b) for head, _, tail in graph.triples.tolist() for a, b in ((head, tail), (tail, head))}
    found = []
    for kinds in META_PATHS:
        paths = [(start,)]
        for kind in kinds[1:]:
            paths = [(*path, b) for path in paths for a, b in links if a == path[-1] and graph.types[b] == kind]
        found += [path for path in paths if path[-1] == end != start]
    return found


def equation_1(graph, vectors, history, candidate, dated):
    """Every path from the history to the candidate, with its score."""
    history, unit = history[history >= 0].tolist(), vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    recency = np.exp([dated * (place + 1) / len(history) for place in range(len(history))])
    return {
        path: recency[place] / recency.sum() + sum(unit[entity] @ unit[candidate] for entity in path[:-1])
        for place, start in enumerate(history)
        for path in every_path(graph, start, candidate)
    }


def chosen_paths(table, histories, dated):
    """A list of paths for each history and each product."""
    chosen, pairs = table.choose(histories, np.tile(np.arange(PRODUCTS), (len(histories), 1)), dated)
    paths = table.entities(chosen)
    return [list(map(tuple, paths[pairs == pair].tolist())) for pair in range(len(histories) * PRODUCTS)]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.1, 0.25, 0.5]), st.sampled_from([1, 3, 20]), st.booleans())
def test_the_chosen_paths_are_the_top_k_of_all_by_equation_1(seed, density, count, dated):
    graph, vectors, histories = random_case(seed, density)
    for pair, paths in enumerate(chosen_paths(PathTable.build(graph, vectors, count), histories, dated)):
        scores = equation_1(graph, vectors, histories[pair // PRODUCTS], pair % PRODUCTS, dated)
        assert len(set(paths)) == len(paths)
        # Scores are compared, since a path and its mirror in the middle tie.
        assert [scores[path] for path in paths] == pytest.approx(sorted(scores.values())[::-1][:count], abs=1e-5)


def test_a_random_choice_takes_as_many_real_paths_but_others():
    graph, vectors, histories = random_case(0, 0.4)
    top = chosen_paths(PathTable.build(graph, vectors, 3), histories, False)
    drawn = chosen_paths(PathTable.build(graph, vectors, 3, np.random.default_rng(0)), histories, False)
    assert list(map(len, drawn)) == list(map(len, top))
    assert sum(set(ours) != set(theirs) for ours, theirs in zip(drawn, top, strict=True)) > len(top) / 2
    for pair, paths in enumerate(drawn):
        assert set(paths) <= set(equation_1(graph, vectors, histories[pair // PRODUCTS], pair % PRODUCTS, False))


def test_later_purchases_weigh_more_only_where_order_is_known():
    histories = np.array([[7, 3, -1]])
    assert position_weights(histories, True)[0] == pytest.approx([0.37754, 0.62246, 0], abs=1e-5)
    assert position_weights(histories, False)[0] == pytest.approx([0.5, 0.5, 0])


@pytest.mark.parametrize(("seed", "density"), [(0, 0.0), (1, 0.12), (2, 0.25), (3, 0.5)])
def test_the_encoder_equals_one_gru_call_a_path_in_values_and_gradients(seed, density):
    graph, vectors, histories = random_case(seed, density)
    with seeded(seed):
        encoder = PathEncoder(PathTable.build(graph, vectors, 4), vectors, by_position=True)
        direction = torch.randn(len(histories) * PRODUCTS, vectors.shape[1])

    def pooled(paths):
        states = [encoder.gru(encoder.entities[list(path)])[1][0] for path in paths]
        return torch.stack(states).max(0).values if states else encoder.no_path

    def gradients(values):
        return torch.autograd.grad((values * direction).sum(), [*encoder.parameters()], materialize_grads=True)

    fast = encoder(histories, np.tile(np.arange(PRODUCTS), (len(histories), 1))).flatten(0, 1)
    plain = torch.stack([pooled(paths) for paths in chosen_paths(encoder.table, histories, True)])
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(gradients(fast), gradients(plain), atol=1e-4, rtol=1e-4)


def test_transd_distance_equals_the_matrix_form():
    with seeded(0):
        model = TransD(entities=2, relations=1, size=3)
    head, tail = (
        (torch.outer(model.relation_projections[0], model.entity_projections[at]) + torch.eye(3)) @ model.entities[at]
        for at in range(2)
    )
    distance = model.distance(torch.tensor([0]), torch.tensor([0]), torch.tensor([1]))[0]
    torch.testing.assert_close(distance, (head + model.relations[0] - tail).square().sum())


def test_transd_puts_products_with_the_same_features_together_inside_the_unit_ball():
    triples = np.array([(product, 0, 6 + 2 * (product // 3) + extra) for product in range(6) for extra in range(2)])
    with seeded(0) as rng:
        vectors = embed_graph(Graph([""] * len(TYPES), TYPES, ["has"], triples), 8, rng, silent)
    distances = np.linalg.norm(vectors[:6, None] - vectors[:6], axis=2)
    assert max(distances[:3, :3].max(), distances[3:, 3:].max()) < distances[:3, 3:].min()
    assert np.linalg.norm(vectors, axis=1).max() <= 1 + 1e-6
