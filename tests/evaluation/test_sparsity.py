from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from recsys.data.demo import generate
from recsys.data.importing import load
from recsys.evaluation.metrics import tidy
from recsys.evaluation.protocols import CROSS_DOMAIN_METHODS, cells_of, combined, evaluate
from recsys.evaluation.sparsity import (
    LAST_DOUBLING,
    SHARES,
    by_share,
    cold_split,
    gain_over_others,
    loss_with_least,
    more_data_verdict,
    thinned,
)
from recsys.progress import silent


def test_cold_customers_keep_only_the_other_business_and_their_truth_is_the_first_purchase(demo):
    split = cold_split(demo, 0)
    assert len(split.rows) == len(split.hidden) == round(0.3 * (demo.has_history & demo.has_source).sum())
    assert split.test.has_source.all()
    assert split.test.purchases.empty and split.test.impressions.empty
    firsts = demo.purchases.sort_values("date").drop_duplicates("customer").set_index("customer")["product"]
    assert firsts[split.hidden.customer].tolist() == split.hidden["product"].tolist()


@pytest.mark.parametrize("cross_domain", [True, False])
def test_shares_are_nested(demo, cross_domain):
    pool = demo.has_history & (demo.has_source | (not cross_domain))
    kept = [thinned(demo, cross_domain, share, 0).has_history for share in SHARES]
    assert [(part & pool).sum() for part in kept] == [round(share * pool.sum()) for share in SHARES]
    assert all((smaller <= larger).all() for smaller, larger in pairwise(kept))
    np.testing.assert_array_equal(kept[0][~pool], demo.has_history[~pool])


def test_no_cell_sees_a_test_customers_purchases(demo, seen):
    for cell in cells_of("sparsity", demo, ["ease"], repeats=2).values():
        cell(demo, silent)
    cold = set(cold_split(demo, 0).test.customers.customer_id)
    assert len(seen) >= 24
    assert not any(cold & set(data.customers.customer_id[data.has_history]) for data in seen)


def test_with_one_business_more_customers_help_to_learn_many_pairs():
    rows = [(f"C{customer}", f"P{customer % 150 * 2 + part}") for customer in range(600) for part in range(2)]
    table = evaluate("sparsity", load(purchases=pd.DataFrame(rows, columns=["customer_id", "product_id"])), ["ease"])
    wide = by_share(table, "ndcg@10")
    assert (wide.index.tolist(), wide.columns.tolist()) == (
        ["random", "popular", "ease"],
        ["10%", "20%", "50%", "100%"],
    )
    assert wide.loc["ease"].is_monotonic_increasing
    assert more_data_verdict(table).startswith("More data should help")


@pytest.mark.parametrize(
    ("gain", "opening"),
    [((0.04, 0.01, 0.07), "More data should"), ((0.04, -0.01, 0.09), "It is too close"), ((0, -0.01, 0.01), "More of")],
)
def test_the_verdict_on_more_data_follows_the_paired_interval(gain, opening):
    rows = [("50%", "ndcg", 0.4), ("100%", "ndcg", 0.4 + gain[0]), (LAST_DOUBLING, "ndcg", *gain)]
    assert more_data_verdict(tidy(("ease", *row) for row in rows)).startswith(opening)
    assert more_data_verdict(tidy(("popular", *row) for row in rows)) is None


def test_the_margins_of_table_2_match_the_papers():
    wide = pd.DataFrame({"10%": [0.36278, 0.39394], "100%": [0.40925, 0.41016]}, ["dcdir-v2", "dcdir"])
    assert loss_with_least(wide)["dcdir"] == pytest.approx(-0.0395, abs=1e-4)
    assert gain_over_others(wide, "dcdir").tolist() == pytest.approx([0.0859, 0.0022], abs=1e-4)


def test_seeds_are_averaged_and_empty_cells_skipped():
    cells = [tidy([("ease", "10%", "ndcg", 0.2, 0.1, 0.3)]), tidy([]), tidy([("ease", "10%", "ndcg", 0.4, 0.3, 0.5)])]
    assert combined(cells)[["value", "low", "high"]].to_numpy() == pytest.approx(np.array([[0.3, 0.2, 0.4]]))


@pytest.mark.slow
def test_both_dcdir_tables_fill():
    data = load(**generate(600))
    sparsity, paths = (
        combined([cell(data, silent) for cell in cells_of(protocol, data, repeats=1).values()])
        for protocol in ("sparsity", "paths")
    )
    wide = by_share(sparsity, "ndcg")
    assert set(wide.index) == {"random", "popular", *CROSS_DOMAIN_METHODS}
    assert wide.shape == (9, 4) and wide.notna().all(axis=None)
    assert wide.loc["dcdir", "100%"] > wide.loc["random", "100%"]
    ndcg = paths[paths.metric == "ndcg"].set_index("group").value
    assert ndcg.index.tolist() == ["10 paths, top", "20 paths, top", "30 paths, top", "20 paths, random"]
    assert ndcg["20 paths, top"] == wide.loc["dcdir", "10%"]
