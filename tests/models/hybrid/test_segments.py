import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from recsys.models.hybrid.model import Hybrid
from recsys.models.ranking import recommend

GROUP = np.arange(600) % 3


@pytest.fixture(scope="module")
def planted(shop):
    """Three groups that differ in age, job and what they buy. One age in ten is blank."""
    rng = np.random.default_rng(0)
    age = np.where(rng.random(600) < 0.1, np.nan, rng.normal(np.array([22, 45, 72])[GROUP], 3).round())
    job = np.array(["student", "employed", "retired"])[
        np.where(rng.random(600) < 0.9, GROUP, rng.integers(3, size=600))
    ]
    data = shop(["XYZ"[group] for group in GROUP], age=age, job=job)
    return data, Hybrid().fit(data)


def test_bic_finds_the_planted_segments(planted):
    data, model = planted
    segments = model.state.segments
    assert len(segments) == min(segments.bic, key=lambda point: point[1])[0] == 3
    assert adjusted_rand_score(GROUP, segments.posterior(data.profile).argmax(axis=1)) > 0.95
    assert "Age around 72, job retired" in [segments.title(at) for at in range(3)]


def test_the_posterior_is_bayes_rule(planted):
    segments = planted[1].state.segments
    (age,), (job,) = segments.measures, segments.categories.fields
    by_age = stats.norm.pdf((33 - age.mean) / age.spread, segments.means[:, 0], segments.variances[:, 0] ** 0.5)
    by_job = segments.frequencies[0][:, job.values.index("student") + 1]
    expected = segments.shares * np.array([by_age * by_job, by_age, by_job, np.ones(3)])
    profile = pd.DataFrame({"age": [33, 33, np.nan, np.nan], "job": ["student", "astronaut", "student", None]})
    np.testing.assert_allclose(segments.posterior(profile), expected / expected.sum(axis=1, keepdims=True), atol=1e-9)


@pytest.mark.parametrize(("profile", "product"), [({"age": 21.0}, "X"), ({"job": "retired"}, "Z")])
def test_a_prospect_gets_their_segments_best_seller(planted, profile, product):
    data, model = planted
    first = recommend(model, data.prospect(profile)).iloc[0]
    assert (first.product_id, first.route) == (product, "segment")
    assert first.reason.startswith("They best fit the segment")


def test_one_blob_is_one_segment_and_says_so(shop):
    data = shop(["A", "B"] * 150, age=np.random.default_rng(0).normal(40, 5, 300))
    model = Hybrid().fit(data)
    assert "do not fall into distinct segments" in model.notes()[0]
    assert set(recommend(model, data.prospect({"age": 30.0})).route) == {"best sellers"}
