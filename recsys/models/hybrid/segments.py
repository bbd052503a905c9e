"""Customer segments: a mixture of Gaussian and categorical attributes, fitted by EM, its size chosen by BIC."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.data.dataset import Dataset
from recsys.data.features import Fields, as_numbers, number_text, readable
from recsys.models.arrays import Array
from recsys.models.base import capitalised
from recsys.progress import Progress

_EM_CUSTOMERS = 4000  # EM runs on a sample; one more step on `_SUMMARY_CUSTOMERS` then settles the parameters
_SUMMARY_CUSTOMERS = 200_000
_MOST_CATEGORIES = 15
_MOST_ATTRIBUTES = 40
_FEW_VALUES = 8  # a number with no more values than this is treated as a category
_SMOOTHING = 20  # customers' worth of the overall best sellers in each segment's


class Measure(BaseModel):
    column: str
    is_date: bool
    low: float
    high: float
    mean: float
    spread: float

    def standardised(self, profile: pd.DataFrame) -> np.ndarray:
        if self.column not in profile:
            return np.full(len(profile), np.nan)
        return (as_numbers(profile[self.column]).clip(self.low, self.high) - self.mean) / self.spread

    def text(self, standardised: float) -> str:
        """The value, with no more digits than its spread makes meaningful."""
        value = self.mean + standardised * self.spread
        return number_text(round(value, 1 - int(np.floor(np.log10(self.spread * 3)))), self.is_date)


class Segments(BaseModel):
    measures: list[Measure]
    categories: Fields
    shares: Array
    means: Array  # segments by measures, standardised
    variances: Array
    frequencies: list[Array]  # for each category field: segments by codes
    best_sellers: Array  # segments by products
    bic: list[tuple[int, float]]

    def __len__(self) -> int:
        return len(self.shares)

    def numbers(self, profile: pd.DataFrame) -> np.ndarray:
        return _standardised(self.measures, profile)

    def recognises(self, profile: pd.DataFrame) -> np.ndarray:
        """Whether each customer has any value that says something about their segment."""
        return ~np.isnan(self.numbers(profile)).all(axis=1) | self.categories.encode(profile).any(axis=1)

    def posterior(self, profile: pd.DataFrame) -> np.ndarray:
        """The chance of each segment. A blank, rare or unseen value says nothing."""
        numbers = self.numbers(profile)
        known, numbers = ~np.isnan(numbers), np.nan_to_num(numbers)
        fixed = self.means**2 / self.variances + np.log(self.variances)
        logs = np.log(self.shares) + numbers @ (self.means / self.variances).T
        logs -= 0.5 * (numbers**2 @ (1 / self.variances).T + known @ fixed.T)
        for field, frequencies in zip(self.categories.fields, self.frequencies, strict=True):
            logs += (np.log(frequencies) * (np.arange(field.size) > 0)).T[field.encode(profile)]
        chances = np.exp(logs - logs.max(axis=1, keepdims=True))
        return chances / chances.sum(axis=1, keepdims=True)

    def traits(self, segment: int) -> list[tuple[str, str, str]]:
        """What sets a segment apart, strongest first: a short name, its value here, and its value overall."""
        found = []
        for measure, mean in zip(self.measures, self.means[segment], strict=True):
            here, overall = (measure.text(z) for z in (mean, 0))
            name = f"{readable(measure.column)} around {here}"
            found.append((abs(mean), name, f"average {here}", f"average {overall}"))
        for field, frequencies in zip(self.categories.fields, self.frequencies, strict=True):
            overall_share = self.shares @ frequencies
            gaps = (frequencies[segment] - overall_share) / np.sqrt(overall_share * (1 - overall_share) + 0.02)
            code = int(gaps[1:].argmax()) + 1
            here, overall = (f"{share[code]:.0%}" for share in (frequencies[segment], overall_share))
            found.append((gaps[code], f"{field.title} {field.label(code)}", here, overall))
        return [(name, here, overall) for _, name, here, overall in sorted(found, reverse=True)]

    @cached_property
    def _titles(self) -> list[str]:
        """The two strongest traits of each segment. Equal titles are numbered."""
        if len(self) == 1:
            return ["All customers"]
        titles = [capitalised(", ".join(name for name, _, _ in self.traits(at)[:2])) for at in range(len(self))]
        return [
            f"{title} ({titles[: at + 1].count(title)})" if titles.count(title) > 1 else title
            for at, title in enumerate(titles)
        ]

    def title(self, segment: int) -> str:
        return self._titles[segment]


def _standardised(measures: list[Measure], profile: pd.DataFrame) -> np.ndarray:
    return np.array([measure.standardised(profile) for measure in measures]).reshape(len(measures), len(profile)).T


def fit_segments(data: Dataset, most: int, seed: int, progress: Progress) -> Segments | None:
    """None where customers have no usable attribute."""
    data = data.sample(_SUMMARY_CUSTOMERS, seed)
    profile = data.profile.iloc[:, :_MOST_ATTRIBUTES]
    measures = [
        measure
        for name, values in profile.items()
        if values.dtype.kind in "fM" and values.nunique() > _FEW_VALUES and (measure := _measure(str(name), values))
    ]
    others = profile.drop(columns=[measure.column for measure in measures])
    categories = Fields.fit(others, most=_MOST_CATEGORIES)
    categories.fields = [field for field in categories.fields if field.kind not in ("year", "month")]
    if not measures and not categories:
        return None
    numbers, codes = _standardised(measures, profile), categories.encode(profile)
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(data.has_profile))[:_EM_CUSTOMERS]
    membership, bic = _run_em(numbers[rows], codes[rows], most, seed, progress)
    shell = {"measures": measures, "categories": categories, "bic": bic}
    rough = _summarised(shell, data.take(rows), membership, numbers[rows], codes[rows])
    return _summarised(shell, data, rough.posterior(profile), numbers, codes)


def _measure(column: str, values: pd.Series) -> Measure | None:
    numbers = as_numbers(values)
    low, high = np.nanquantile(numbers, [0.005, 0.995])
    numbers = numbers.clip(low, high)
    mean, spread = np.nanmean(numbers), np.nanstd(numbers)
    is_date = values.dtype.kind == "M"
    return Measure(column=column, is_date=is_date, low=low, high=high, mean=mean, spread=spread) if high > low else None


def _run_em(
    numbers: np.ndarray, codes: np.ndarray, most: int, seed: int, progress: Progress
) -> tuple[np.ndarray, list[tuple[int, float]]]:
    from sklearn.exceptions import ConvergenceWarning
    from stepmix import StepMix

    # Without a little noise, a Gaussian collapses onto a much-repeated value and BIC never turns.
    numbers = numbers + np.random.default_rng(seed).normal(0, 0.1, numbers.shape)
    blocks: dict[str, Any] = {}
    if numbers.size:
        kind = "gaussian_diag_nan" if np.isnan(numbers).any() else "gaussian_diag"
        blocks["numbers"] = {"model": kind, "n_columns": numbers.shape[1]}
    # One-hot once here, or StepMix does it again in every EM step.
    dense = [pd.factorize(column)[0] for column in codes.T]
    outcomes = [column.max() + 1 for column in dense]
    one_hot = [np.eye(max(outcomes))[column] for column in dense]
    if one_hot:
        sizes = {"max_n_outcomes": max(outcomes), "total_outcomes": sum(outcomes)}
        blocks["codes"] = {
            "model": "categorical",
            "n_columns": len(dense) * max(outcomes),
            "integer_codes": False,
            **sizes,
        }
    table = np.hstack([numbers, *one_hot])
    bic: list[tuple[int, float]] = []
    best = np.ones((len(table), 1))
    for count in range(1, min(most, max(len(table) // 20, 1)) + 1):
        progress(count / (most + 1), f"trying {count} segments")
        mixture = StepMix(count, measurement=blocks, max_iter=60, abs_tol=3e-4, random_state=seed, progress_bar=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), np.errstate(all="ignore"):
            try:
                score = float(mixture.fit(table).bic(table))
            except ValueError:  # an emptied segment: the data does not hold this many
                break
        if not np.isfinite(score):
            break
        if not bic or score < min(value for _, value in bic):
            best = mixture.predict_proba(table)
        bic.append((count, score))
        if count >= best.shape[1] + 3:
            break
    return best[:, np.argsort(-best.sum(axis=0))], bic


def _summarised(
    shell: dict[str, Any], data: Dataset, membership: np.ndarray, numbers: np.ndarray, codes: np.ndarray
) -> Segments:
    """The parameters that these memberships imply, each smoothed toward the overall value."""
    known, numbers = ~np.isnan(numbers), np.nan_to_num(numbers)
    sizes, counts = membership.sum(axis=0) + 1e-3, membership.T @ known + 1
    means = membership.T @ numbers / counts
    frequencies = []
    for field, column in zip(shell["categories"].fields, codes.T, strict=True):
        tally = np.array([np.bincount(column, weights, field.size) for weights in membership.T]) + 0.5
        frequencies.append(tally / tally.sum(axis=1, keepdims=True))
    overall = data.bought.sum(axis=0) / max(data.has_history.sum(), 1)
    buyers = membership[data.has_history].sum(axis=0)[:, None]
    best_sellers = ((data.bought.T @ membership).T + _SMOOTHING * overall) / (buyers + _SMOOTHING)
    return Segments(
        **shell,
        shares=sizes / sizes.sum(),
        means=means,
        variances=((membership.T @ numbers**2 + 1) / counts - means**2).clip(min=0.01),
        frequencies=frequencies,
        best_sellers=best_sellers.astype(np.float32),
    )
