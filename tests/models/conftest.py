import io
from functools import cache

import pandas as pd
import pytest

from recsys.data.importing import load
from recsys.models.files import save_model
from recsys.models.registry import MODELS


@pytest.fixture(scope="session")
def quick():
    """An unfitted model by name, with few training steps."""

    def make(name):
        kind = MODELS[name]
        return kind(**{field: 20 for field in kind.settings_type.model_fields if field.endswith("steps")})

    return make


@pytest.fixture(scope="session")
def fitted(demo, quick):
    """A model by name, fitted once on the demo."""
    return cache(lambda name: quick(name).fit(demo, seed=1))


@pytest.fixture(scope="session")
def file_of():
    def save(model, origin=None):
        file = io.BytesIO()
        save_model(model, file, origin)
        return file.getvalue()

    return save


@pytest.fixture(scope="session")
def shop():
    """A data set from baskets such as "AB", one a customer, and attribute columns in the same order."""

    def make(baskets, **attributes):
        ids = [f"c{number:05}" for number in range(len(baskets))]
        pairs = [(customer, product) for customer, basket in zip(ids, baskets, strict=True) for product in basket]
        return load(
            purchases=pd.DataFrame(pairs, columns=["customer_id", "product_id"]),
            customers=pd.DataFrame({"customer_id": ids, **attributes}),
        )

    return make
