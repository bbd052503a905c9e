"""Top-3 lists for all customers of the generated insurer: `hybrid` against implicit's ALS."""

import argparse
from dataclasses import replace

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits
from timing import best_of

from recsys.data.demo import generate
from recsys.data.importing import load
from recsys.models.hybrid.model import Hybrid
from recsys.models.ranking import rank, recommend

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--customers", type=int, default=200_000)
options = parser.parse_args()

tables = generate(options.customers)
data = load(**{name: tables[name] for name in ("customers", "products", "purchases")})
model, owned = Hybrid().fit(data), sparse.csr_matrix(data.owned)

with threadpool_limits(1, "blas"):  # as implicit advises
    als = AlternatingLeastSquares(iterations=3, random_state=0)
    als.fit(owned, show_progress=False)
    theirs, _ = best_of(lambda: als.recommend(np.arange(len(data)), owned, N=3), 2)
    unfiltered, _ = best_of(lambda: als.recommend(np.arange(len(data)), owned, 3, filter_already_liked_items=False))

print(f"{len(data):,} generated customers, {data.n_products} products; ALS: {len(data) / theirs:,.0f} lists a second")
for title, work in (("hybrid (target 3)", rank), ("hybrid, as a table with a reason for each offer", recommend)):
    ours, _ = best_of(lambda work=work: work(model, replace(data), 3), 5)  # `replace` drops what the data has cached
    print(f"{title}: {len(data) / ours:,.0f} lists a second, {theirs / ours:.1f} times ALS")
    print(f"  {unfiltered / ours:.1f} times ALS when that is allowed to offer owned products")
