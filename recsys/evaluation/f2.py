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
_THRESHOLD = 0.2  # the share of neighbours, or a rule's confidence, that makes an offer


def f2_study(data: Dataset, seed: int = 0, progress: Progress = silent) -> pd.DataFrame:
    """Test customers are left out of training. At equal length, every list is as long as the one with rules."""
    hidden = by_products(data.sample(100_000, seed), seed, _HIDDEN_SHARE, cold_share=0)
    train = without_customers(hidden.train, hidden.hidden.customer.to_numpy())
    if hidden.hidden.empty or train.purchases.empty:
        raise UserError("Too few customers hold two or more products for the F2 test. Import more data.")
    split = Split(hidden.train, hidden.hidden, hidden.method)
    evidence = Hybrid(segments=1).fit(train, seed, progress).evidence(split.test)
    union = np.maximum(evidence.shares, evidence.confidence)
    scores = [offerable(values.copy(), split.test) for values in (evidence.shares, union, union * evidence.damping)]
    truth, bootstrap = split.truth.toarray() > 0, Bootstrap(len(split.rows))
    lengths = (scores[1] >= _THRESHOLD).sum(axis=1, keepdims=True)
    rows = []
    for group in (OWN_LENGTH, EQUAL_LENGTH):
        results = []
        for variant, values in zip(VARIANTS, scores, strict=True):
            places = np.argsort(np.argsort(-values, axis=1, kind="stable"), axis=1)
            offered = values >= _THRESHOLD if group == OWN_LENGTH else places < lengths
            metrics = set_metrics((offered & truth).sum(axis=1), offered.sum(axis=1), truth.sum(axis=1))
            results.append(metrics["f2"])
            metrics |= {"list length": offered.sum(axis=1), "f2 gain": results[-1] - results[0]}
            rows += [(variant, group, metric, *bootstrap.interval(each)) for metric, each in metrics.items()]
    return tidy(rows)
