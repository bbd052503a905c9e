"""A fitted model as a field of a pydantic model, which lets a file, or another model, hold it."""

from typing import Annotated, Any

from pydantic import BaseModel, PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo

from recsys.models.arrays import Array
from recsys.models.base import Model


class _Parts(BaseModel):
    name: str
    settings: dict[str, Any]
    product_ids: list[str]
    best_sellers: Array
    state: dict[str, Any]


def _pack(model: Model, info: SerializationInfo) -> dict[str, Any]:
    parts = _Parts(
        name=model.name,
        settings=model.settings.model_dump(),
        product_ids=model.product_ids,
        best_sellers=model.best_sellers,
        state=model.state.model_dump(context=info.context),
    )
    return parts.model_dump(context=info.context)


def _unpack(value: Any, info: ValidationInfo) -> Model:
    if info.context is None:
        return value
    from recsys.models.registry import MODELS  # the registry lists models that hold other models

    parts = _Parts.model_validate(value, context=info.context)
    kind = MODELS[parts.name]
    if parts.best_sellers.shape != (len(set(parts.product_ids)),):
        raise ValueError("the products and their sales do not match")
    model = kind()
    model.settings = model.settings_type.model_validate(parts.settings)
    model.product_ids, model.best_sellers = parts.product_ids, parts.best_sellers
    model.state = model.state_type.model_validate(parts.state, context=info.context)
    return model


Packed = Annotated[Model, PlainValidator(_unpack), PlainSerializer(_pack)]
