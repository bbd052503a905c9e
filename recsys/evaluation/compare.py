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
from recsys.models.auto import Auto
from recsys.models.base import Model, Route
from recsys.models.hybrid.model import Hybrid
from recsys.models.quality import hits_of
from recsys.models.ranking import Ranking, rank
from recsys.models.registry import fit_models, trainable
from recsys.progress import Progress, silent, within

TOP = 10
GAIN = "ndcg@10 gain"  # over best sellers
GAP = "ndcg@10 gap"  # to the best model
TIMES = ("training seconds", "lookup ms")  # the only figures that differ from run to run
YARDSTICKS = ("random", "popular")
_MOST_CUSTOMERS = 100_000
_MOST_PRODUCTS = 40
type Rows = Iterator[tuple[Any, ...]]


def compare(data: Dataset, models: Sequence[str], seed: int = 0, progress: Progress = silent) -> pd.DataFrame:
    split = holdout(data.sample(_MOST_CUSTOMERS, seed), seed)
    names = trainable(split.train, [*YARDSTICKS, *models])
    if not len(split.rows) or not set(YARDSTICKS) <= set(names):
        raise UserError("There are too few purchases to hide some and still train. Import more data.")
    rankings, seconds, lookups, segments, started = {}, {}, {}, None, time.perf_counter()
    for model in fit_models(split.train, names, seed, within(progress, 0, 0.95)):
        seconds[model.name] = time.perf_counter() - started
        if isinstance(model, Auto):  # alone, it would have had to fit the members that it took over
            seconds[model.name] += sum(seconds.get(member, 0) for member in model.state.members)
        rankings[model.name] = rank(model, split.test, TOP)
        lookups[model.name] = _lookup_ms(model, split.test)
        if isinstance(model, Hybrid) and (found := model.state.segments):
            titles = np.array([f"{at + 1}. {found.title(at)}" for at in range(len(found))])
            segments = titles[found.posterior(split.test.profile).argmax(axis=1)]
        started = time.perf_counter()
    times = [
        (name, "all", metric, values[name])
        for name in rankings
        for metric, values in zip(TIMES, (seconds, lookups), strict=True)
    ]
    table = tidy([*_by_group(rankings, split), *times, *_breakdowns(rankings, split, segments), *_overlaps(rankings)])
    table.attrs = {
        "split": split.method,
        "products": data.n_products,
        "sampled": len(data) > _MOST_CUSTOMERS,
        "left_out": [name for name in models if name not in names],
    }
    return table


def _lookup_ms(model: Model, data: Dataset) -> float:
    customers = [data.take([row]) for row in range(min(len(data), 5))]
    started = time.perf_counter()
    for customer in customers:
        rank(model, customer, TOP)
    return (time.perf_counter() - started) * 1000 / len(customers)


def _by_group(rankings: dict[str, Ranking], split: Split) -> Rows:
    existing = split.test.has_history
    # Differences are widened for the number of rivals, or the best of several would often win by luck.
    risk = 0.05 / max(len(rankings) - len(YARDSTICKS), 1)
    for group, members in (("all", np.ones_like(existing)), ("existing", existing), ("new", ~existing)):
        if not members.any():
            continue
        bootstrap, truth = Bootstrap(int(members.sum())), split.truth[members]
        ndcg = {name: list_metrics(ranking.products[members], truth, TOP)["ndcg"] for name, ranking in rankings.items()}
        best = max(ndcg.values(), key=np.mean)
        for name, ranking in rankings.items():
            lists, fell_back = ranking.products[members], ranking.routes[members] == Route.BEST_SELLERS
            by_length = {top: list_metrics(lists, truth, top) for top in range(1, TOP + 1)}
            yield name, group, "customers", len(lists)
            for top in (3, TOP):
                for metric, values in by_length[top].items():
                    yield name, group, f"{metric}@{top}", *bootstrap.interval(values)
                yield name, group, f"coverage@{top}", len(np.setdiff1d(lists[:, :top], -1)) / split.train.n_products
            yield name, group, GAIN, *bootstrap.interval(ndcg[name] - ndcg["popular"], risk)
            yield name, group, GAP, *bootstrap.interval(best - ndcg[name], risk)
            yield name, group, "fallback", 0 if name in YARDSTICKS else fell_back.mean()
            for metric in by_length[TOP]:
                means = [values[metric].mean() for values in by_length.values()]
                yield from curve(name, group, metric, by_length, means)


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
        yield first, f"overlap: {second}", "overlap@3", shared[ours >= 0].sum() / max((ours >= 0).sum(), 1)
