"""The K-means clusters of what customers hold, inside which neighbours are sought."""

import numpy as np
import pandas as pd

from recsys.ui import charts, text, widgets
from recsys.workspace.disk import remembered
from recsys.workspace.models import Stored
from recsys.workspace.snapshot import Snapshot

_PRODUCTS = 12


@remembered(2)
def _clusters(snapshot: Snapshot, stored: Stored) -> tuple[np.ndarray, pd.DataFrame]:
    """The buyers in each cluster, and the share of them who bought each product; the largest cluster first."""
    neighbours, data = stored.model.state.baskets.neighbours, snapshot.imported.with_catalogue(stored.model.product_ids)
    baskets = data.bought[np.flatnonzero(data.has_history)]
    nearest = neighbours.nearest_clusters(baskets)[:, 0]
    sizes = pd.Series(nearest).value_counts()
    shares = [baskets[nearest == cluster].sum(axis=0) / size for cluster, size in sizes.items()]
    return sizes.to_numpy(), pd.DataFrame(shares, columns=data.product_names)


def show(snapshot: Snapshot, stored: Stored) -> None:
    sizes, shares = _clusters(snapshot, stored)
    titles = [f"{at}. {' + '.join(row.nlargest(2).index)}" for at, (_, row) in enumerate(shares.iterrows(), 1)]
    text.heading("Groups with similar products", "The share of each group that bought the product.")
    telling = shares[shares.max().nlargest(_PRODUCTS).index]
    charts.show(charts.heat(telling.set_axis(titles)))
    typical = [
        ", ".join(f"{name} ({share:.0%})" for name, share in row.nlargest(4).items()) for _, row in shares.iterrows()
    ]
    table = pd.DataFrame({"Group": range(1, len(sizes) + 1), "Customers": sizes, "Typical products": typical})
    widgets.table(table, "basket-clusters", {"Customers": widgets.number()})
