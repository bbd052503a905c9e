"""Our allocation against the same solver given every customer and product, on generated values.

python benchmarks/campaign_allocation.py [--customers N]
"""

import argparse

import numpy as np
import pandas as pd
from scipy import optimize, sparse
from timing import best_of

from recsys.campaigns.allocation import Limits, allocate, worthwhile

PRODUCTS, OWNERS = 20, 25


def ours(values: np.ndarray, owners: np.ndarray, limits: Limits) -> float:
    rows, products = worthwhile(values, limits)
    offers = {"customer": rows, "product": products, "owner": owners[rows], "value": values[rows, products]}
    return allocate(pd.DataFrame(offers), limits).value.sum()


def whole_programme(values: np.ndarray, owners: np.ndarray, limits: Limits) -> float:
    by_customer = sparse.kron(sparse.eye_array(len(values)), np.ones((1, PRODUCTS)))
    by_product = sparse.kron(np.ones((1, len(values))), sparse.eye_array(PRODUCTS))
    by_owner = sparse.eye_array(OWNERS, format="csr")[owners].T @ by_customer
    counted = sparse.vstack([by_customer, by_product, by_owner, np.ones((1, values.size))], "csr")
    most = np.concatenate([np.ones(len(values)), limits.products, limits.owners, [limits.capacity]])
    limited = np.isfinite(most)
    return -optimize.linprog(-values.ravel(), counted[limited], most[limited], method="highs-ipm").fun


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--customers", type=int, default=10_000)
    customers, rng = parser.parse_args().customers, np.random.default_rng(0)
    shapes = [(customers, 1), (1, PRODUCTS), (customers, PRODUCTS)]
    keenness, margins, taste = (rng.lognormal(0, 0.5, shape) for shape in shapes)
    capacity = customers // 20
    by_product = np.where(np.arange(PRODUCTS) % 2, np.inf, capacity // 15)
    limits = Limits(capacity, by_product, np.full(OWNERS, capacity // OWNERS + 1.0))
    problem = keenness * margins * taste, rng.integers(OWNERS, size=customers), limits
    (our_time, our_total), (peer_time, peer_total) = (
        best_of(lambda: ours(*problem)),
        best_of(lambda: whole_programme(*problem), 2),
    )
    print(f"{customers:,} generated customers, {PRODUCTS} products, {OWNERS} owners, {capacity:,} calls")
    print(f"Next Offer           {our_time:7.3f} s, total value {our_total:,.2f}")
    print(f"HiGHS on every pair  {peer_time:7.3f} s, total value {peer_total:,.2f}")
    print(f"Ratio                {peer_time / our_time:7.1f}")


if __name__ == "__main__":
    main()
