"""A click log as DeepFM fields: those of the customer, of the context, and of the product."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.data.dataset import Dataset
from recsys.data.features import Field, Fields
from recsys.data.schema import ATTRIBUTE
from recsys.models.deepfm.clustering import ObjectClusters
from recsys.models.deepfm.settings import DeepFMSettings

LEAST_LOG_ROWS = 50
_LEAST_ROWS_A_CUSTOMER = 20  # with fewer, an id's embedding only memorises
_MOST_IDS = 100_000


def missing_log(data: Dataset) -> str | None:
    log = data.impressions
    usable = len(log) >= LEAST_LOG_ROWS and 0 < log.clicks.sum() < log.impressions.sum()
    return None if usable else f"a click log of at least {LEAST_LOG_ROWS} rows, with and without clicks"


@dataclass(frozen=True, eq=False)
class LogSplit:
    """The log in time order, or file order without dates, cut 80/10/10."""

    train: pd.DataFrame
    validation: pd.DataFrame
    test: pd.DataFrame

    @classmethod
    def of(cls, data: Dataset, rows: int | None = None, keep_test: bool = True) -> LogSplit:
        log = data.impressions.take(
            np.lexsort((data.impressions.position, data.impressions.date.to_numpy().view(np.int64)))
        )
        log = log.iloc[:rows]
        first, second = (len(log) * tenths // 10 for tenths in ((8, 9) if keep_test else (9, 10)))
        return cls(log.iloc[:first], log.iloc[first:second], log.iloc[second:])

    def known(self, data: Dataset) -> Dataset:
        """The data with only the training part of the log."""
        return replace(data, impressions=self.train.sort_values("customer", kind="stable"))


def _numbered(title: str, size: int) -> Field:
    return Field(column=title, kind="category", values=[str(number) for number in range(1, size + 1)])


class ClickFields(BaseModel):
    """Codes come in this order: the customer's, the context's, the product's."""

    clusters: ObjectClusters | None
    customer: Fields
    context: Fields
    product: Fields

    @classmethod
    def fit(cls, data: Dataset, settings: DeepFMSettings, seed: int) -> ClickFields:
        log = data.impressions
        clusters = ObjectClusters.fit(log, data.n_products, settings.clusters, seed) if settings.uses_clusters else None
        customer = Fields.fit(data.sample(200_000, seed).profile, bands=12)
        contexts = [name for name in log if name == "query" or name.startswith(ATTRIBUTE)]
        context = Fields.fit(log[contexts], bands=12, most=_MOST_IDS)
        product = Fields.fit(data.product_attributes, bands=6, rare=1)
        if settings.uses_ids or not clusters:
            rows = np.bincount(log.customer, minlength=len(data))
            regulars = np.argsort(-rows, kind="stable")[: min((rows >= _LEAST_ROWS_A_CUSTOMER).sum(), _MOST_IDS)]
            if len(regulars):
                ids = data.customers.customer_id.take(regulars).tolist()
                customer.fields.append(Field(column="customer_id", kind="category", values=ids))
            shown = data.products.product_id.take(np.unique(log["product"])).tolist()
            product.fields.append(Field(column="product_id", kind="category", values=shown))
        else:
            context.fields = [field for field in context.fields if field.column != clusters.query.column]
        if clusters:
            customer.fields.append(_numbered("customer cluster", clusters.of_query.max()))
            context.fields.append(_numbered("query cluster", clusters.of_query.max()))
            product.fields.append(_numbered("product cluster", clusters.of_product.max()))
        return cls(clusters=clusters, customer=customer, context=context, product=product)

    @property
    def all(self) -> list[Field]:
        return self.customer.fields + self.context.fields + self.product.fields

    @property
    def sizes(self) -> list[int]:
        return [field.size for field in self.all]

    def customer_codes(self, data: Dataset) -> np.ndarray:
        ids = data.customers.customer_id
        known = [value for field in self.customer.fields if field.column == "customer_id" for value in field.values]
        frame = data.profile.assign(customer_id=ids.where(ids.isin(known)))  # few are known, and encoding is by value
        return self.customer.encode(
            frame.assign(**{"customer cluster": self.clusters.of_customer(data)}) if self.clusters else frame
        )

    def context_codes(self, log: pd.DataFrame) -> np.ndarray:
        if self.clusters:
            log = log.assign(**{"query cluster": self.clusters.of_query[self.clusters.query.encode(log)]})
        return self.context.encode(log)

    def product_codes(self, data: Dataset) -> np.ndarray:
        frame = data.product_attributes.assign(product_id=data.products.product_id)
        return self.product.encode(
            frame.assign(**{"product cluster": self.clusters.of_product}) if self.clusters else frame
        )

    def row_codes(self, data: Dataset, *logs: pd.DataFrame) -> list[np.ndarray]:
        customers, products = self.customer_codes(data).astype(np.int32), self.product_codes(data).astype(np.int32)
        return [
            np.hstack([customers[log.customer], self.context_codes(log).astype(np.int32), products[log["product"]]])
            for log in logs
        ]
