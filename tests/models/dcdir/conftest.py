import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def planted():
    """Tables in which a customer's taste decides both their shop items and their policies.

    Customer `c7` has taste 7 % 3, and the first 30 customers hold no policy.
    """
    rng, themes = np.random.default_rng(0), ["car", "pet", "trip"]
    policies = [
        (f"c{customer}", f"{themes[customer % 3]} {kind}", f"2024-0{month + 1}-01")
        for customer in range(30, 180)
        for month, kind in enumerate(rng.permutation(3)[:2])
    ]
    shop = [(f"c{customer}", f"{themes[customer % 3]}-{item}") for customer in range(180) for item in rng.choice(8, 4)]
    products = [(f"{theme} {kind}", f"{theme} cover; tier {kind}", theme) for theme in themes for kind in range(3)]
    items = [(f"{theme}-{item}", f"{theme} thing no{item}") for theme in themes for item in range(8)]
    return {
        "purchases": pd.DataFrame(policies, columns=["customer_id", "product_id", "date"]),
        "products": pd.DataFrame(products, columns=["product_id", "features", "needs"]),
        "source_events": pd.DataFrame(shop, columns=["customer_id", "item_id"]),
        "source_items": pd.DataFrame(items, columns=["item_id", "description"]),
    }
