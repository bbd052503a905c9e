"""Every way of predicting clicks that the click protocol compares, behind one function."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from recsys.data.dataset import Dataset
from recsys.data.features import Fields
from recsys.data.splits import as_of
from recsys.models.deepfm.baselines import Cvae
from recsys.models.deepfm.click_fields import LogSplit
from recsys.models.deepfm.click_model import ClickModel
from recsys.models.deepfm.settings import DeepFMSettings
from recsys.models.torch_settings import Curve
from recsys.progress import Progress, step


@dataclass(frozen=True)
class Method:
    title: str
    changes: dict[str, Any] | None = field(default_factory=dict)  # to DeepFM's settings; None leaves DeepFM out
    rival: str = ""


METHODS = {
    "deepfm": Method("K-means + DeepFM"),
    "deepfm-plain": Method("DeepFM without clusters", {"objects": "ids"}),
    "deepfm-clusters": Method("DeepFM on clusters only", {"objects": "clusters"}),
    "fm": Method("Factorisation machine", {"objects": "ids", "layers": 0}),
    "logistic": Method("Logistic regression", {"objects": "ids", "layers": 0, "pairs": False}),
    "cvae": Method("CVAE", None, "cvae"),
    "cd-mdtf": Method("CD-MDTF", None, "cd-mdtf"),
    "deepfm+cvae": Method("DeepFM + CVAE", {"objects": "ids"}, "cvae"),
    "deepfm+cd-mdtf": Method("DeepFM + CD-MDTF", {"objects": "ids"}, "cd-mdtf"),
}


@dataclass(frozen=True, eq=False)
class Prediction:
    logits: np.ndarray  # of the test rows
    curve: Curve
    model: ClickModel | None = None


def predict_clicks(
    name: str, data: Dataset, split: LogSplit, settings: DeepFMSettings, seed: int, progress: Progress
) -> Prediction:
    method = METHODS[name]
    if method.changes is None:
        _, validation, test = _rival_vectors(method.rival, data, split, split.train, settings, seed, progress)
        return Prediction(_calibrated(validation[:, 0], split.validation, test[:, 0]), Curve())
    vectors = None
    if method.rival:
        # The rival learns from the earlier half. Its vectors have seen those rows' clicks, so they get none.
        half = len(split.train) // 2
        vectors = _rival_vectors(
            method.rival, data, split, split.train.iloc[:half], settings, seed, step(progress, 0, 2)
        )
        vectors[0][:half] = 0
        progress = step(progress, 1, 2)
    settings = settings.model_copy(update=method.changes)
    model = ClickModel.fit(data, split, settings, seed, progress, (vectors[0], vectors[1]) if vectors else None)
    (codes,) = model.fields.row_codes(split.known(data), split.test)
    return Prediction(model.scorer.logits(codes, vectors[2] if vectors else None), model.curve, model)


def _rival_vectors(
    rival: str,
    data: Dataset,
    split: LogSplit,
    taught: pd.DataFrame,
    settings: DeepFMSettings,
    seed: int,
    progress: Progress,
) -> list[np.ndarray]:
    """For the training, validation and test rows: the rival's score, followed by its latent vector."""
    from recsys.models.deepfm.rivals import TensorFactors
    from recsys.models.torch_loop import array, seeded

    known = data if pd.isna(taught.date.max()) else as_of(data, taught.date.max().floor("D"))
    known = replace(known, impressions=taught.sort_values("customer", kind="stable"))
    logs = (split.train, split.validation, split.test)
    if rival == "cvae":
        if Cvae.missing(known):
            return [np.zeros((len(log), 1), np.float32) for log in logs]
        model = Cvae(device=settings.device).fit(known, seed, progress)
        return [model.pair_vectors(known, log.customer.to_numpy(), log["product"].to_numpy()) for log in logs]
    query = Fields.fit(taught[taught.columns.intersection(["query"])])

    def contexts(log: pd.DataFrame) -> np.ndarray:
        return query.encode(log).sum(axis=1)

    with seeded(seed, settings.device) as rng:
        factors = TensorFactors(known, max(query.sizes, default=1))
        factors.learn(
            known,
            (taught, split.validation),
            (contexts(taught), contexts(split.validation)),
            settings.steps,
            rng,
            progress,
        )
        cells = [factors.requires_grad_(False).cells(log, contexts(log)) for log in logs]
        return [np.column_stack([array(factors(part)), array(factors.factors(part))]) for part in cells]


def _calibrated(scores: np.ndarray, log: pd.DataFrame, test_scores: np.ndarray) -> np.ndarray:
    """Log-odds of a click from any score, by logistic regression on the validation rows."""
    from sklearn.linear_model import LogisticRegression

    weights = np.concatenate([log.clicks, log.impressions - log.clicks]) + 1e-6
    fitted = LogisticRegression().fit(np.tile(scores, 2)[:, None], np.repeat([1, 0], len(log)), weights)
    return fitted.decision_function(test_scores[:, None])
