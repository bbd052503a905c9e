"""One offer a customer, for the greatest total value, within a capacity and limits by product and by owner."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, sparse

_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Limits:
    capacity: int
    products: np.ndarray  # infinite where there is no limit
    owners: np.ndarray

    def grown_to(self, capacity: int) -> Limits:
        """Every limit in proportion, rounded down."""
        products, owners = (np.floor(limit * capacity / self.capacity) for limit in (self.products, self.owners))
        return Limits(capacity, products, owners)

    def left_after(self, offers: pd.DataFrame) -> Limits:
        return Limits(
            self.capacity - len(offers),
            self.products - np.bincount(offers["product"], minlength=len(self.products)),
            self.owners - np.bincount(offers.owner, minlength=len(self.owners)),
        )

    def classes(self, offers: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Each offer's product and owner, with all those that have no limit as one: -1."""
        product, owner = offers["product"].to_numpy(), offers.owner.to_numpy()
        return np.where(np.isinf(self.products[product]), -1, product), np.where(
            np.isinf(self.owners[owner]), -1, owner
        )


def worthwhile(values: np.ndarray, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """The (customer, product) pairs that a best list can use. `values` is 0 where there is no offer.

    A customer never needs an offer below their best unlimited one.
    """
    free = np.where(np.isinf(limits.products), values, 0)
    each, best = np.arange(len(values)), free.argmax(axis=1)
    wanted = (values > free[each, best][:, None]) & (limits.products > 0)
    wanted[each, best] |= free[each, best] > 0
    rows, products = np.nonzero(wanted)
    return rows, products


def shortlist(offers: pd.DataFrame, limits: Limits) -> pd.DataFrame:
    """`worthwhile` offers from the most valuable down, less those that enough better ones make needless.

    An offer is needless when its owner's limit, or the capacity, could be filled with better offers of its product:
    one of those is then always free to take its place.
    """
    offers = offers.sort_values("value", ascending=False, kind="stable")
    better = offers.groupby(list(limits.classes(offers)), sort=False).cumcount().to_numpy()
    offers = offers[(better < limits.owners[offers.owner]) & (limits.products[offers["product"]] > 0)]
    return offers[offers.groupby(limits.classes(offers)[0], sort=False).cumcount() < limits.capacity]


def allocate(offers: pd.DataFrame, limits: Limits) -> pd.DataFrame:
    """The best subset of `worthwhile` offers (customer, product, owner, value), from the most valuable down."""
    offers = shortlist(offers, limits)
    if np.isinf(limits.products[offers["product"]]).all():  # nothing competes, so the shortlist is the answer
        return offers
    # The small addition lifts the least offer over the solver's tolerance.
    gains = (offers.value / offers.value.max()).to_numpy(float) * 1e4 + 10 * _TOLERANCE
    counted, most = _constraints(offers, limits)
    # The solver starts from each product's best offers, and gets more only while its prices say that they would pay.
    better = offers.groupby(limits.classes(offers)[0], sort=False).cumcount().to_numpy()
    given = better < 2 * limits.products[offers["product"]]
    given &= given.cumsum() <= 3 * limits.capacity
    while True:
        taken, prices = _solve(gains[given], counted[:, given], most)
        surplus = np.where(given, 0, gains - prices @ counted)
        promising = np.flatnonzero(surplus > _TOLERANCE)
        if not len(promising):
            return offers[given][taken]
        given[promising[np.argsort(-surplus[promising])[: given.sum() // 2 + 1]]] = True


def _constraints(offers: pd.DataFrame, limits: Limits) -> tuple[sparse.csc_array, np.ndarray]:
    """A row for each customer, product and owner, and for the capacity: which offers count, and the most allowed."""
    customers, distinct = pd.factorize(offers.customer)
    groups = [
        (customers, np.ones(len(distinct))),
        (offers["product"].to_numpy(), limits.products),
        (offers.owner.to_numpy(), limits.owners),
        (np.zeros(len(offers), int), np.array([limits.capacity])),
    ]
    counted = sparse.hstack([sparse.eye_array(len(most), format="csr")[rows] for rows, most in groups], "csr")
    return counted.T, np.concatenate([most for _, most in groups])


def _solve(gains: np.ndarray, counted: sparse.csc_array, most: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which offers to take, and what one more place in each row would be worth.

    The limits form a flow network, so the corners of the linear programme are already whole numbers.
    """
    tight, prices = counted.sum(axis=1) > most, np.zeros(len(most))
    solution = optimize.linprog(
        -gains, counted[tight], most[tight], bounds=(0, 1), method="highs-ipm", options={"presolve": False}
    )
    prices[tight] = -solution.ineqlin.marginals
    return solution.x > 0.5, prices
