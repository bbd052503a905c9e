"""The business's standing rules. They outlive imports and models."""

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.data.dataset import Dataset


class ProductRule(BaseModel):
    product_id: str
    min_age: int | None = None
    max_age: int | None = None
    requires: str | None = None  # a product that the customer must hold

    def broken(self, data: Dataset) -> dict[str, np.ndarray]:
        """For each condition in words, the customers who fail it. An unknown age fails an age limit."""
        ages = np.full(len(data), np.nan) if data.ages is None else data.ages
        failures = {}
        if self.min_age is not None:
            failures[f"a known age of at least {self.min_age}"] = ~(ages >= self.min_age)
        if self.max_age is not None:
            failures[f"a known age of at most {self.max_age}"] = ~(ages <= self.max_age)
        if self.requires is not None:
            required = np.flatnonzero(data.products.product_id == self.requires)
            name = data.product_names[required[0]] if len(required) else self.requires
            failures[f"holding {name}"] = data.owned[:, required].sum(axis=1) == 0
        return failures


class Policy(BaseModel):
    product_rules: list[ProductRule] = []
    never_offered: list[str] = []  # products such as postage, or ones that are no longer sold
    do_not_contact: list[str] = []
    excluded_attributes: list[str] = []  # kept out of every model

    @property
    def bars_products(self) -> bool:
        return bool(self.product_rules or self.never_offered)

    def barred(self, data: Dataset) -> np.ndarray:
        """Customers by products: what a product rule forbids."""
        barred = np.zeros((len(data), data.n_products), bool)
        if self.never_offered:
            barred[:, data.products.product_id.isin(self.never_offered).to_numpy()] = True
        for rule, product in self._rules_in(data):
            for failing in rule.broken(data).values():
                barred[:, product] |= failing
        return barred

    def unmet(self, customer: Dataset, product: int) -> list[str]:
        rules = [rule for rule, row in self._rules_in(customer) if row == product]
        return [condition for rule in rules for condition, failing in rule.broken(customer).items() if failing[0]]

    def blocked(self, data: Dataset) -> np.ndarray:
        return data.customers.customer_id.isin(self.do_not_contact).to_numpy()

    def _rules_in(self, data: Dataset) -> list[tuple[ProductRule, int]]:
        if not self.product_rules:
            return []
        rows = pd.Index(data.product_ids).get_indexer([rule.product_id for rule in self.product_rules])
        return [(rule, row) for rule, row in zip(self.product_rules, rows, strict=True) if row >= 0]
