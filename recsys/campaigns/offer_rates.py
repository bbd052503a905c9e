"""Who gets offers: the share of each group that a list holds."""

import pandas as pd

from recsys.data.dataset import Dataset
from recsys.data.features import bands_of


def offer_rates(data: Dataset, called_ids: pd.Series, attribute: str) -> pd.DataFrame:
    called = data.customers.customer_id.isin(called_ids)
    rates = called.groupby(bands_of(data.profile[attribute]), observed=True).agg(
        customers="size", called="sum", rate="mean"
    )
    return rates.rename_axis("group").reset_index()
