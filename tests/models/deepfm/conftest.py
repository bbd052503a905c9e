import numpy as np
import pandas as pd
import pytest

from recsys.data.importing import load


@pytest.fixture(scope="session")
def click_log():
    """Three kinds of product, query and customer. With `signal`, phones click even products and desktops odd ones."""

    def make(rows=6000, signal=True):
        rng = np.random.default_rng(0)
        customer = rng.integers(600, size=rows)
        kind = np.where(rng.random(rows) < 0.95, customer % 3, rng.integers(3, size=rows))
        product, query = (kind * 6 + rng.integers(6, size=rows) for _ in range(2))
        device = rng.integers(2, size=rows)
        rate = np.where(product % 2 == device, 0.5, 0.1) if signal else 0.3
        log = {
            "customer_id": [f"c{number:03}" for number in customer],
            "product_id": [f"p{number:02}" for number in product],
            "query": [f"q{number:02}" for number in query],
            "device": np.array(["phone", "desktop"])[device],
            "clicks": (rng.random(rows) < rate).astype(int),
        }
        return load(impressions=pd.DataFrame(log))

    return make
