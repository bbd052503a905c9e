"""The DeepFM paper's tests on a click log: AUC and log loss on its last tenth."""

import time
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from recsys.data.dataset import Dataset
from recsys.evaluation.metrics import curve, tidy
from recsys.models.deepfm.click_fields import LogSplit
from recsys.models.deepfm.click_methods import predict_clicks
from recsys.models.deepfm.click_model import ClickModel, field_title
from recsys.models.deepfm.settings import DeepFMSettings
from recsys.models.quality import log_loss
from recsys.progress import Progress, silent

BASE_RATE = "base rate"
_RESAMPLES = 100


def _outcomes(logits: np.ndarray, log: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Clicks and misses at each distinct prediction, from the lowest up."""
    levels = np.unique(logits, return_inverse=True)[1]
    return np.bincount(levels, log.clicks), np.bincount(levels, log.impressions - log.clicks)


def auc(clicks: np.ndarray, misses: np.ndarray) -> float:
    """The chance that a click is rated above a miss, with ties counting half."""
    pairs = clicks.sum() * misses.sum()
    return float(clicks @ (misses.cumsum() - misses / 2) / pairs) if pairs else np.nan


def _quality(method: str, group: str, logits: np.ndarray, log: pd.DataFrame) -> list[tuple[Any, ...]]:
    (clicks, misses), rng = _outcomes(logits, log), np.random.default_rng(0)
    resampled = [auc(rng.poisson(clicks), rng.poisson(misses)) for _ in range(_RESAMPLES)]
    return [
        (method, group, "auc", auc(clicks, misses), *np.quantile(resampled, [0.025, 0.975])),
        (method, group, "logloss", log_loss(logits, log.clicks.to_numpy(), log.impressions.to_numpy())),
    ]


def click_cell(
    data: Dataset,
    progress: Progress = silent,
    method: str = "deepfm",
    group: str = "all",
    seed: int = 0,
    rows: int | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """One method on the log, or on its first `rows`. The group `all` also gets the curves."""
    split, started = LogSplit.of(data, rows), time.perf_counter()
    if method == BASE_RATE:
        rate = (split.train.clicks.sum() + 0.5) / (split.train.impressions.sum() + 1)
        return tidy(_quality(method, group, np.full(len(split.test), special.logit(rate)), split.test))
    prediction = predict_clicks(method, data, split, DeepFMSettings(**settings), seed, progress)
    results = [
        (method, group, "seconds", time.perf_counter() - started),
        *_quality(method, group, prediction.logits, split.test),
    ]
    if group == "all":
        results += _curves(method, prediction.logits, split.test)
        for part in ("training", "validation"):
            results += curve(method, "learning", part, prediction.curve.steps, getattr(prediction.curve, part))
        if method == "deepfm" and prediction.model:
            results += _importance(prediction.model, data, split)
    return tidy(results)


def _curves(method: str, logits: np.ndarray, log: pd.DataFrame) -> list[tuple[Any, ...]]:
    clicks, misses = (np.append(0, counts[::-1].cumsum()) / max(counts.sum(), 1) for counts in _outcomes(logits, log))
    grid = np.linspace(0, 1, 51)
    tenth = np.argsort(np.argsort(logits, kind="stable")) * 10 // len(logits)
    shown = np.bincount(tenth, log.impressions).clip(min=1)
    expected = np.bincount(tenth, special.expit(logits) * log.impressions) / shown
    return [
        *curve(method, "roc", "true positive rate", grid, np.interp(grid, misses, clicks)),
        *curve(method, "calibration", "click rate", expected, np.bincount(tenth, log.clicks) / shown),
    ]


def _importance(model: ClickModel, data: Dataset, split: LogSplit) -> list[tuple[Any, ...]]:
    """How far each field moves the log-odds of a test row, on average."""
    (codes,) = model.fields.row_codes(split.known(data), split.test.tail(20_000))
    sizes = np.abs(model.scorer.effects(codes, codes.shape[1])).mean(axis=0)
    titles = [field_title(field) for field in model.fields.all]
    return [row for at, size in enumerate(sizes) for row in curve("deepfm", "importance", titles[at], [at], [size])]
