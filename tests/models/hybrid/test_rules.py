from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

from recsys.models.hybrid.rules import mine_rules
from recsys.models.hybrid.settings import HybridSettings


def mined(held, **settings):
    return mine_rules(sparse.csr_array(held.astype(np.float32)), HybridSettings(**settings), seed=0)


def listed(rules):
    return {(tuple(rules.cause_of(at)), rules.effects[at]): at for at in range(len(rules))}


@pytest.fixture(scope="module")
def held():
    """Product 1 follows 0, 4 follows 2 and 3 together, 5 shuns 0, 7 is rare, and everyone has 8."""
    rng = np.random.default_rng(0)
    held = rng.random((2000, 9)) < [0.3, 0.1, 0.4, 0.4, 0.05, 0.3, 0.3, 0.001, 1]
    held[:, 1] |= held[:, 0] & (rng.random(2000) < 0.7)
    held[:, 4] |= held[:, 2] & held[:, 3]
    held[:, 5] &= ~held[:, 0]
    return held[:, [7, 0, 1, 2, 3, 4, 5, 6, 8]]  # the rare one first, so that numbering errors show


def test_rules_equal_a_plain_count(held):
    def confidence(cause, effect):
        return held[held[:, list(cause)].all(axis=1), effect].mean()

    expected = {}
    for cause in [*combinations(range(9), 1), *combinations(range(9), 2)]:
        for effect in set(range(9)) - set(cause):
            if (support := held[:, [*cause, effect]].all(axis=1).mean()) < 0.02:
                continue
            here, base = confidence(cause, effect), held[:, effect].mean()
            adds = len(cause) == 1 or all(here > 1.1 * confidence([part], effect) for part in cause)
            if adds and here >= 0.2 and here > base:
                expected[cause, effect] = (support, here, here / base)
    rules, _ = mined(held, support=0.02, confidence=0.2, significance=1)
    assert listed(rules).keys() == expected.keys()
    for key, at in listed(rules).items():
        assert (rules.support[at], rules.confidence[at], rules.lift[at]) == pytest.approx(expected[key], rel=1e-5)


def test_planted_rules_are_found(held):
    rules, negative = mined(held)
    assert {((1,), 2), ((3, 4), 5)} <= listed(rules).keys()
    assert {((1,), 6), ((6,), 1)} <= listed(negative).keys() <= {((1,), 6), ((6,), 1), ((2,), 6), ((6,), 2)}
    assert negative.support[listed(negative)[(1,), 6]] == pytest.approx(held[:, 1].mean())


def test_independent_products_give_no_rules():
    held = np.random.default_rng(1).random((3000, 20)) < 0.3
    assert [len(rules) for rules in mined(held)] == [0, 0]
    assert len(mined(held, significance=1)[0]) > 100


def test_the_count_and_length_of_rules_are_capped(held):
    assert len(mined(held, most_rules=3)[0]) == 3
    assert {len(cause) for cause, _ in listed(mined(held, rule_length=2)[0])} == {1}


def test_a_dense_block_of_products_does_not_explode():
    rng = np.random.default_rng(0)
    held = rng.random((300, 150)) < rng.choice([0.1, 0.9], (300, 1))
    assert 0 < len(mined(held, support=1e-6, confidence=0, most_rules=500)[0]) <= 500


def test_the_strongest_rule_equals_a_loop(held):
    rules, _ = mined(held, significance=1)
    expected = np.zeros((100, 9))
    for (cause, effect), at in listed(rules).items():
        fires = held[:100, list(cause)].all(axis=1)
        expected[:, effect] = np.maximum(expected[:, effect], fires * rules.confidence[at])
    found = rules.strongest(sparse.csr_array(held[:100].astype(np.float32))).toarray()
    np.testing.assert_allclose(np.insert(rules.confidence, 0, 0)[found], expected)


def test_rules_read_as_sentences():
    held = np.repeat([[1, 1, 0], [1, 0, 0], [0, 0, 1]], [30, 10, 60], axis=0)
    (rules, negative), names = mined(held), np.array(["Motor", "Home", "Pet"], object)
    assert (
        rules.sentence(listed(rules)[(0,), 1], names)
        == "Customers with Motor are 2.5 times as likely to hold Home: 75% do, against 30% overall."
    )
    assert (
        negative.sentence(listed(negative)[(0,), 2], names)
        == "Customers with Motor seldom hold Pet: 0% do, against 60% overall."
    )
