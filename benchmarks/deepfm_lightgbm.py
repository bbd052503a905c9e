"""Training time and NDCG@10 on Zimnat: `deepfm` against LightGBM trained to name a left-out product."""

import argparse
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from timing import best_of

from recsys.data.dataset import Dataset
from recsys.data.importing import load
from recsys.data.splits import by_products
from recsys.models.deepfm.model import DeepFM
from recsys.models.quality import validation_score

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="holds zimnat.csv")
parser.add_argument("--customers", type=int, default=29_132)
options = parser.parse_args()
split = by_products(load(holdings=options.folder / "zimnat.csv").sample(options.customers), seed=0, cold_share=0)


def features(data: Dataset, rows: np.ndarray, held: np.ndarray) -> pd.DataFrame:
    columns = {f"holds {product}": flags for product, flags in enumerate(held.T)} | {"count": held.sum(axis=1)}
    for name, values in data.profile.take(rows).reset_index(drop=True).items():
        if values.dtype.kind == "M":
            year, month = values.dt.year, values.dt.month
            columns |= {f"{name} year": year, f"{name} month": month, name: year + month / 12}
        else:
            columns[name] = values if values.dtype.kind == "f" else values.astype("category")
    return pd.DataFrame(columns)


def boosted() -> lightgbm.Booster:
    """One row for each product of each customer, with that product left out. Every customer weighs the same."""
    rows, products = split.train.bought.nonzero()
    others = split.train.bought[rows].toarray() - np.eye(split.train.n_products)[products]
    examples = lightgbm.Dataset(features(split.train, rows, others), products, weight=1 / (others.sum(axis=1) + 1))
    trees = {"num_leaves": 15, "learning_rate": 0.08, "lambda_l2": 2, "min_sum_hessian_in_leaf": 0.5}
    task = {"objective": "multiclass", "num_class": split.train.n_products, "max_delta_step": 1.5, "verbose": -1}
    return lightgbm.train(trees | task, examples, num_boost_round=150)


ours, model = best_of(lambda: DeepFM().fit(split.train), 2)
theirs, booster = best_of(boosted, 2)
asked = features(split.test, np.arange(len(split.test)), split.test.bought.toarray())
print(f"deepfm   {ours:5.1f} s, NDCG@10 {validation_score(model.score(split.test).values, split):.4f}")
print(f"LightGBM {theirs:5.1f} s, NDCG@10 {validation_score(booster.predict(asked), split):.4f}")
print(f"deepfm takes {ours / theirs:.2f} of LightGBM's time (goal 0.5)")
