import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn import metrics as reference

from recsys.evaluation.metrics import Bootstrap, list_metrics
from recsys.models.ranking import top_of


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.integers(2, 30), st.integers(1, 30))
def test_metrics_agree_with_scikit_learn(seed, products, top):
    rng, top = np.random.default_rng(seed), min(top, products)
    scores, truth = rng.random((20, products)), rng.random((20, products)) < rng.random() / 2
    truth[np.arange(20), rng.integers(products, size=20)] = True
    listed = stats.rankdata(-scores, axis=1) <= top
    ours = list_metrics(top_of(scores.copy(), products)[0], sparse.csr_array(truth), top)
    precision, recall, f2, _ = reference.precision_recall_fscore_support(truth, listed, beta=2, average="samples")
    assert {name: values.mean() for name, values in ours.items()} == pytest.approx(
        {
            "hit": (truth & listed).any(axis=1).mean(),
            "precision": precision,
            "recall": recall,
            "f2": f2,
            "ndcg": reference.ndcg_score(truth, scores, k=top),
        }
    )


def test_a_short_list_earns_nothing_by_being_short():
    found = list_metrics(np.array([[1, -1, -1], [1, 0, 3]]), sparse.csr_array([[0, 1, 1, 0]] * 2), 3)
    assert all(short == full for short, full in found.values())
    assert found["precision"][0] == pytest.approx(1 / 3)
    assert found["ndcg"][0] == pytest.approx(1 / (1 + 1 / np.log2(3)))


def test_the_bootstrap_interval_matches_the_normal_one():
    values = np.random.default_rng(0).random(900)
    mean, low, high = Bootstrap(900).interval(values)
    assert mean == values.mean()
    assert (mean - low, high - mean) == pytest.approx([1.96 * values.std() / 30] * 2, rel=0.12)
