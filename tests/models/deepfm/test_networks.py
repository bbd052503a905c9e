"""The fast forms against plain ones."""

from itertools import combinations

import numpy as np
import pytest
import torch
from scipy import special

from recsys.models.deepfm.baselines import _held
from recsys.models.deepfm.basket_inputs import Batcher
from recsys.models.deepfm.basket_model import BasketModel, _product_codes
from recsys.models.deepfm.basket_network import BasketNetwork
from recsys.models.deepfm.basket_scoring import HOLDING
from recsys.models.deepfm.click_network import ClickNetwork
from recsys.models.deepfm.click_scoring import TYPICAL, ClickScorer
from recsys.models.deepfm.layers import Layers
from recsys.models.deepfm.rivals import ConditionalVae
from recsys.models.deepfm.settings import DeepFMSettings
from recsys.models.histories import current
from recsys.models.torch_loop import floats, integers, perceptron, restored, seeded, weights_of
from recsys.progress import silent

SIZES = [3, 5, 2, 4]
SHARES = [np.random.default_rng(size).dirichlet(np.ones(size)).astype(np.float32) for size in SIZES]
CODES = np.random.default_rng(0).integers(SIZES, size=(2100, 4))
variants = pytest.mark.parametrize("changes", [{}, {"layers": 0}, {"pairs": False, "layers": 3}], ids=str)


def scrambled(build):
    with seeded(0):
        network = build()
        for tensor in network.state_dict().values():
            if tensor.is_floating_point():
                tensor.normal_(std=0.5)
    return network.eval().requires_grad_(False)


def click_pair(vector_size=0, **changes):
    settings = DeepFMSettings(**changes)
    network = scrambled(lambda: ClickNetwork(SIZES, settings, vector_size))
    return network, ClickScorer(weights_of(network), SHARES, settings.pairs)


@pytest.mark.parametrize("fields", [1, 2, 7])
def test_the_pairwise_term_and_its_gradient_equal_a_double_loop(fields):
    network = ClickNetwork([2] * fields, DeepFMSettings(embedding=6, layers=0))
    rows = floats(np.random.default_rng(0).normal(size=(5, fields, 7))).requires_grad_()
    found, expected = network(rows.flatten(1)), rows[..., -1].sum(1)
    for i in range(fields):
        for j in range(i + 1, fields):
            expected = expected + (rows[:, i, :-1] * rows[:, j, :-1]).sum(1)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(each @ torch.arange(5.0), rows) for each in (found, expected)))


def test_a_factorisation_machine_equals_its_formula():
    network, scorer = click_pair(layers=0)
    rows = network.table.numpy()[CODES[0] + network.offsets.numpy()]
    expected = float(network.bias) + rows[:, -1].sum() + sum(a[:-1] @ b[:-1] for a, b in combinations(rows, 2))
    assert scorer.logits(CODES[:1])[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("depth", [1, 8])
def test_folded_layers_equal_torchs(depth):
    network = scrambled(lambda: torch.nn.ModuleDict({"deep": perceptron(5, 16, depth, 3, dropout=0.1)}))
    network["deep"][1].weight[0] = 0
    inputs = np.random.default_rng(0).normal(size=(50, 5)).astype(np.float32)
    np.testing.assert_allclose(Layers(weights_of(network), "deep")(inputs), network["deep"](floats(inputs)), atol=1e-4)


@variants
@pytest.mark.parametrize("vector_size", [0, 3])
def test_click_scores_equal_the_networks(changes, vector_size):
    network, scorer = click_pair(vector_size, **changes)
    vectors = np.random.default_rng(0).normal(size=(len(CODES), 3)).astype(np.float32) if vector_size else None
    np.testing.assert_allclose(scorer.logits(CODES, vectors), network.logits(CODES, vectors), atol=1e-4)


@variants
@pytest.mark.parametrize(("customers", "products"), [(2100, 3), (3, 2100)])
def test_all_pairs_equal_each_pair(changes, customers, products):
    network, scorer = click_pair(**changes)
    left, right = CODES[:customers, :2], CODES[:products, 2:]
    each = network.logits(np.hstack([left.repeat(products, axis=0), np.tile(right, (customers, 1))]))
    np.testing.assert_allclose(scorer.all_pairs(left, right).ravel(), each, atol=1e-4)


def test_without_the_deep_part_an_effect_is_the_gap_to_the_mean_over_values():
    (network, scorer), row = click_pair(layers=0), np.array([[1, 2, 1, 3]])
    others = np.tile(row, (5, 1))
    others[:, 1] = range(5)
    expected = network.logits(row)[0] - SHARES[1] @ network.logits(others)
    assert scorer.effects(row, 4)[0, 1] == pytest.approx(expected, abs=1e-4)


def test_a_pair_term_is_what_two_values_add_only_together():
    _, scorer = click_pair(layers=0)
    both, first, second, neither = scorer.logits(np.array([[a, b, 1, 1] for b in (2, TYPICAL) for a in (1, TYPICAL)]))
    assert scorer.pair_terms(np.array([1, 2, 1, 1]))[0, 1] == pytest.approx(both - first - second + neither, abs=1e-4)


@variants
def test_basket_scores_and_causes_equal_the_networks(demo, changes):
    settings, data = (
        DeepFMSettings(steps=20, objects="ids", **changes),
        demo.take(np.flatnonzero(demo.has_history)[:30]),
    )
    model = BasketModel.fit(demo, settings, 0, silent)
    codes = _product_codes(demo, settings, 0)
    network = restored(lambda: BasketNetwork(model.profile, codes, settings, 1), model.weights)
    embeddings, linear = network.candidates(torch.arange(demo.n_products))
    batch = Batcher(data, model.profile, model.dated)(current(data))

    def logits():
        return (network.taste(network.fields(batch)) @ embeddings.T + linear).numpy() + model.trend

    before = logits()
    np.testing.assert_allclose(model.scorer.logits(data), before, atol=1e-4)

    open_logits = np.where(data.owned.toarray()[0], -np.inf, before[0])
    batch.strengths[0] = 0
    change = (before - logits())[0]
    for product in np.argsort(-open_logits)[:2]:
        causes = model.scorer.causes(data, np.array([0]), np.array([product]))
        (effect,) = causes.effects[(causes.fields == HOLDING) & (causes.values == batch.products[0])]
        others = special.softmax(np.where(np.arange(len(change)) == product, -np.inf, open_logits))
        assert effect == pytest.approx(change[product] - others @ change, abs=1e-4)


def test_cvae_scores_equal_the_networks(demo, fitted):
    state, data = fitted("cvae").state, demo.between(0, 30)
    network = restored(lambda: ConditionalVae(demo.n_products, state.profile.sizes), state.weights)
    expected, _ = network(floats(_held(data).toarray()), integers(state.profile.encode(data.profile)))
    np.testing.assert_allclose(fitted("cvae").score(data).values, expected, atol=1e-4)
