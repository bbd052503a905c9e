"""The hybrid paper's test: F2 of neighbours alone, with rules, and with negative rules too."""

import numpy as np
import pandas as pd

from recsys.data.dataset import Dataset
from recsys.data.splits import Split, by_products, without_customers
from recsys.errors import UserError
from recsys.evaluation.metrics import Bootstrap, set_metrics, tidy
from recsys.models.hybrid.model import Hybrid
from recsys.models.ranking import offerable
from recsys.progress import Progress, silent

VARIANTS = ("neighbours", "neighbours + rules", "neighbours + rules + negative rules")
OWN_LENGTH, EQUAL_LENGTH = "own length", "equal length"
_HIDDEN_SHARE = 0.3
_THRESHOLDS = (0.5, 0.35, 0.25, 0.15, 0.1, 0.07, 0.05, 0.03, 0.015)  # of a vote share or a confidence
_TUNING_EVERY = 4


def f2_study(data: Dataset, seed: int = 0, progress: Progress = silent) -> pd.DataFrame:
    """Test customers are left out of training. At equal length, every list is as long as the one with rules.

    Every fourth of them is not reported on, and chooses how many votes, then what confidence, makes an offer.
    """
    hidden = by_products(data.sample(100_000, seed), seed, _HIDDEN_SHARE, cold_share=0)
    train = without_customers(hidden.train, hidden.hidden.customer.to_numpy())
    split = Split(hidden.train, hidden.hidden, hidden.method)
    if len(split.rows) < _TUNING_EVERY or train.purchases.empty:
        raise UserError("Too few customers hold two or more products for the F2 test. Import more data.")
    model = Hybrid(segments=1).fit(train, seed, progress)
    evidence, truth = model.evidence(split.test), split.truth.toarray() > 0
    shares, confidence = (
        offerable(part.toarray(), split.test) for part in (evidence.votes.shares, evidence.confidence)
    )
    tuning = np.arange(len(truth)) % _TUNING_EVERY == 0

    def tuned(values: np.ndarray, besides: np.ndarray | bool) -> np.ndarray:
        """Scaled so that 1 or more makes an offer."""
        f2 = [_metrics((values[tuning] >= least) | besides, truth[tuning])["f2"].mean() for least in _THRESHOLDS]
        return values / _THRESHOLDS[np.argmax(f2)]

    alone = tuned(shares, False)
    union = np.maximum(alone, tuned(confidence, alone[tuning] >= 1))
    scores = [values[~tuning] for values in (alone, union, evidence.damped(union.copy()))]
    lengths = (scores[1] >= 1).sum(axis=1, keepdims=True)
    lists = {
        OWN_LENGTH: [values >= 1 for values in scores],
        EQUAL_LENGTH: [_places(values, model.best_sellers) < lengths for values in scores],
    }
    rows, bootstrap = [], Bootstrap(len(lengths))
    for group, offers in lists.items():
        results = [_metrics(offered, truth[~tuning]) for offered in offers]
        for variant, metrics in zip(VARIANTS, results, strict=True):
            metrics["f2 gain"] = metrics["f2"] - results[0]["f2"]
            rows += [(variant, group, metric, *bootstrap.interval(each)) for metric, each in metrics.items()]
    return tidy(rows)


def _metrics(offered: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    listed = offered.sum(axis=1)
    return set_metrics((offered & truth).sum(axis=1), listed, truth.sum(axis=1)) | {"list length": listed}


def _places(values: np.ndarray, best_sellers: np.ndarray) -> np.ndarray:
    """Each product's place in each customer's list, from 0. The better seller wins a tie."""
    by_sales = np.argsort(-best_sellers, kind="stable")
    return np.argsort(by_sales[np.argsort(-values[:, by_sales], axis=1, kind="stable")], axis=1)
