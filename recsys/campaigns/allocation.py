"""One offer a customer, for the greatest total value, within a capacity and limits by product and by owner."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, sparse


@dataclass(frozen=True, eq=False)
class Limits:
    capacity: int
    products: np.ndarray  # infinite where there is no limit
    owners: np.ndarray

    def scaled(self, factor: float, rng: np.random.Generator) -> "Limits":
        """Rounded at random, so that small limits are right on average."""
        products, owners = (np.floor(limit * factor + rng.random(len(limit))) for limit in (self.products, self.owners))
        return Limits(round(self.capacity * factor), products, owners)


def worthwhile(values: np.ndarray, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """The (customer, product) pairs that a best list can use. `values` is 0 where there is no offer.

    A customer never needs an offer below their best unlimited one, nor a product more customers than its capacity.
    """
    free = np.where(np.isinf(limits.products), values, 0)
    best = free.argmax(axis=1)
    wanted = (values > free.max(axis=1, keepdims=True)) & (limits.products > 0)
    wanted[np.arange(len(values)), best] |= free.max(axis=1) > 0
    rows, products = np.nonzero(wanted)
    return rows, products


def shortlist(offers: pd.DataFrame, limits: Limits) -> pd.DataFrame:
    """Drop each offer that enough better ones, under the same limits, make needless."""
    owner, product = offers.owner.to_numpy(), offers["product"].to_numpy()
    room = np.minimum(limits.owners[owner], limits.capacity)
    peers = [
        np.where(np.isinf(limits.owners[owner]), -1, owner),
        np.where(np.isinf(limits.products[product]), -1, product),
    ]
    return offers[offers.value.groupby(peers).rank(method="first", ascending=False) <= room]


def allocate(offers: pd.DataFrame, limits: Limits) -> pd.DataFrame:
    """The best subset of `offers` (customer, product, owner, value), from the most valuable down."""
    offers = shortlist(offers, limits)
    if offers.empty:
        return offers
    if np.isinf(limits.products).all() and offers.customer.is_unique:  # nothing competes: the top ones are the best
        return offers.nlargest(limits.capacity, "value")
    customers, each = pd.factorize(offers.customer)[0], np.arange(len(offers))
    groups = [
        (customers, np.ones(customers.max() + 1)),
        (offers["product"].to_numpy(), limits.products),
        (offers.owner.to_numpy(), limits.owners),
        (np.zeros(len(offers), int), np.array([limits.capacity])),
    ]
    constraints = [
        optimize.LinearConstraint(
            sparse.csr_array((np.ones(len(offers)), (rows, each)), (len(most), len(offers))), ub=most
        )
        for rows, most in groups
    ]
    # The limits form a flow network, so the corners of the linear programme are already whole numbers.
    gains = (offers.value / offers.value.max()).to_numpy(float) * 1000
    solution = optimize.milp(-gains, constraints=constraints, bounds=optimize.Bounds(0, 1), options={"presolve": False})
    return offers[solution.x > 0.5].sort_values("value", ascending=False, kind="stable")
