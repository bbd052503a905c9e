"""The fair comparison: one split, the same customers and candidates, the whole catalogue ranked."""

import time
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from recsys.data.dataset import Dataset
from recsys.data.splits import Split, holdout
from recsys.errors import UserError
from recsys.evaluation.metrics import Bootstrap, curve, list_metrics, tidy
from recsys.models.base import Model, Route
from recsys.models.hybrid.model import Hybrid
from recsys.models.quality import hits_of
from recsys.models.ranking import Ranking, rank
from recsys.models.registry import fit_models, trainable
from recsys.progress import Progress, silent, within

TOP = 10
GAIN = "ndcg@10 gain"
YARDSTICKS = ("random", "popular")
_MOST_CUSTOMERS = 100_000
_MOST_PRODUCTS = 40
Rows = Iterator[tuple[Any, ...]]


def compare(data: Dataset, models: Sequence[str], seed: int = 0, progress: Progress = silent) -> pd.DataFrame:
    split = holdout(data.sample(_MOST_CUSTOMERS, seed), seed)
    names = trainable(split.train, [*YARDSTICKS, *models])
    if not len(split.rows) or not set(YARDSTICKS) <= set(names):
        raise UserError("There are too few purchases to hide some and still train. Import more data.")
    rows: list[tuple[Any, ...]] = []
    rankings, segments, started = {}, None, time.perf_counter()
    for model in fit_models(split.train, names, seed, within(progress, 0, 0.95)):
        rows.append((model.name, "all", "training seconds", time.perf_counter() - started))
        rankings[model.name] = rank(model, split.test, TOP)
        rows.append((model.name, "all", "lookup ms", _lookup_ms(model, split.test)))
        if isinstance(model, Hybrid) and (found := model.state.segments):
            titles = np.array([f"{at + 1}. {found.title(at)}" for at in range(len(found))])
            segments = titles[found.posterior(split.test.profile).argmax(axis=1)]
        started = time.perf_counter()
    table = tidy([*_by_group(rankings, split), *rows, *_breakdowns(rankings, split, segments), *_overlaps(rankings)])
    table.attrs = {"split": split.method, "products": data.n_products, "sampled": len(data) > _MOST_CUSTOMERS}
    return table


def _lookup_ms(model: Model, data: Dataset) -> float:
    customers = [data.take([row]) for row in range(min(len(data), 5))]
    started = time.perf_counter()
    for customer in customers:
        rank(model, customer, TOP)
    return (time.perf_counter() - started) * 1000 / len(customers)


def _by_group(rankings: dict[str, Ranking], split: Split) -> Rows:
    existing = split.test.has_history
    for group, members in (("all", np.ones_like(existing)), ("existing", existing), ("new", ~existing)):
        if not members.any():
            continue
        bootstrap, truth = Bootstrap(int(members.sum())), split.truth[members]
        popular = list_metrics(rankings["popular"].products[members], truth, TOP)["ndcg"]
        for name, ranking in rankings.items():
            lists = ranking.products[members]
            by_length = {top: list_metrics(lists, truth, top) for top in range(1, TOP + 1)}
            yield name, group, "customers", len(lists)
            for top in (3, TOP):
                for metric, values in by_length[top].items():
                    yield name, group, f"{metric}@{top}", *bootstrap.interval(values)
                yield name, group, f"coverage@{top}", len(np.setdiff1d(lists[:, :top], -1)) / split.train.n_products
            # Widened for the number of rivals, or the best of several would often win by luck.
            yield (
                name,
                group,
                GAIN,
                *bootstrap.interval(by_length[TOP]["ndcg"] - popular, 0.05 / max(len(rankings) - 2, 1)),
            )
            yield (
                name,
                group,
                "fallback",
                float((ranking.routes[members] == Route.BEST_SELLERS).mean() * (name not in YARDSTICKS)),
            )
            for metric in by_length[TOP]:
                yield from curve(
                    name, group, metric, by_length, (values[metric].mean() for values in by_length.values())
                )


def _breakdowns(rankings: dict[str, Ranking], split: Split, segments: np.ndarray | None) -> Rows:
    wanted = split.truth.sum(axis=0)
    products = np.argsort(-wanted, kind="stable")[: min(_MOST_PRODUCTS, np.count_nonzero(wanted))]
    for name, ranking in rankings.items():
        lists = ranking.products[:, :3]
        hits = hits_of(lists, split.truth)
        found = np.bincount(lists[hits], minlength=len(wanted))
        for product in products:
            yield name, f"product: {split.train.product_names[product]}", "recall@3", found[product] / wanted[product]
            yield name, f"product: {split.train.product_names[product]}", "customers", wanted[product]
        for title in [] if segments is None else np.unique(segments):
            yield name, f"segment: {title}", "hit@3", hits[segments == title].any(axis=1).mean()
            yield name, f"segment: {title}", "customers", (segments == title).sum()


def _overlaps(rankings: dict[str, Ranking]) -> Rows:
    for first, second in permutations(rankings, 2):
        ours, theirs = rankings[first].products[:, :3], rankings[second].products[:, :3]
        shared = (ours[:, :, None] == theirs[:, None, :]).any(axis=2)
        yield first, f"overlap: {second}", "overlap@3", shared[ours >= 0].mean()
