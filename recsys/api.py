"""The public Python API. It needs no workspace: `load` data, `train` a model, `recommend`."""

from typing import Any

from recsys.campaigns.brief import Audience, Brief, Filter
from recsys.campaigns.forecast import fit_forecast
from recsys.campaigns.planning import Campaign, Sources, plan
from recsys.campaigns.policy import Policy, ProductRule
from recsys.data.dataset import Dataset
from recsys.data.demo import generate
from recsys.data.importing import Upload, load
from recsys.errors import UserError
from recsys.evaluation.protocols import evaluate
from recsys.evaluation.verdict import verdict
from recsys.models.base import Model, Reason
from recsys.models.files import load_model, save_model
from recsys.models.ranking import recommend
from recsys.models.registry import model_type

__all__ = [
    "Audience",
    "Brief",
    "Filter",
    "Policy",
    "ProductRule",
    "Upload",
    "UserError",
    "campaign",
    "evaluate",
    "explain",
    "generate",
    "load",
    "load_model",
    "recommend",
    "save_model",
    "train",
    "verdict",
]


def train(data: Dataset, model: str = "auto", seed: int = 0, preset: str = "default", **settings: Any) -> Model:
    kind = model_type(model)
    return kind(kind.settings_type.of(settings, preset)).fit(data, seed)


def explain(model: Model, data: Dataset, customer_id: str, product: str) -> list[Reason]:
    """Everything behind one score, the main reason first. `product` is an id or a name."""
    return model.explain(data.take([data.row_of(customer_id)]), data.product_row(product))


def campaign(model: Model, data: Dataset, brief: Brief, policy: Policy | None = None) -> Campaign:
    policy = policy or Policy()
    forecast = fit_forecast(model, data.without_attributes(policy.excluded_attributes), brief.period)
    return plan(Sources(data, model, forecast, policy), brief.model_copy(update={"model": model.name}))
