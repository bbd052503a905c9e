"""Top-3 lists for all customers of the generated insurer: `deepfm` against every pair through torch-rechub.

For each half of `deepfm`, the peer has as many fields and layers of the same sizes. Its fields are encoded
beforehand and its weights are untrained, which changes nothing about its speed.
"""

import argparse
from dataclasses import replace

import numpy as np
from deepfm_peers import Peer, rechub
from timing import best_of

from recsys.data.demo import generate
from recsys.data.importing import load
from recsys.models.deepfm.basket_inputs import HISTORY_SIZES, Batcher
from recsys.models.deepfm.model import DeepFM
from recsys.models.histories import current
from recsys.models.ranking import offerable, rank, top_of

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--customers", type=int, default=30_000)
options = parser.parse_args()
data = load(**generate(options.customers))
model = DeepFM(steps=200).fit(data)
basket, clicks, chosen = model.state.basket, model.state.clicks, model.state.click_weight


def every_pair(peer: Peer, customers: np.ndarray, products: np.ndarray) -> np.ndarray:
    blocks = np.array_split(customers, len(customers) // 200 + 1)
    pairs = (np.hstack([block.repeat(len(products), axis=0), np.tile(products, (len(block), 1))]) for block in blocks)
    scores = np.concatenate([peer.predict(codes) for codes in pairs]).reshape(len(data), -1)
    return top_of(offerable(scores, data), 3)[0]


def peer_seconds(sizes: list[int], embedding: int, width: int, customers: np.ndarray, products: np.ndarray) -> float:
    peer = rechub(sizes, embedding, [width, width])
    return best_of(lambda: every_pair(peer, customers, products))[0]


# The peer's purchase network reads no holdings, which favours it.
for_purchases = peer_seconds(
    [*basket.profile.sizes, *HISTORY_SIZES, data.n_products],
    basket.weights["values"].shape[1],
    len(basket.weights["deep.0.bias"]),
    Batcher(data, basket.profile, basket.dated)(current(data)).codes,
    np.arange(data.n_products)[:, None],
)
for_clicks = peer_seconds(
    clicks.fields.sizes,
    clicks.weights["table"].shape[1] - 1,
    len(clicks.weights["deep.0.bias"]),
    np.pad(clicks.fields.customer_codes(data), [(0, 0), (0, len(clicks.fields.context))]),
    clicks.product_codes,
)
print(f"{len(data):,} generated customers, {data.n_products} products; validation gave clicks the weight {chosen}")
for title, weight, theirs in (
    ("purchases", 0, for_purchases),
    ("clicks", 1, for_clicks),
    ("both mixed", 0.5, for_purchases + for_clicks),
):
    model.state.click_weight = weight
    ours, _ = best_of(lambda: rank(model, replace(data), 3))  # `replace` drops what the data has cached
    rates = f"{len(data) / ours:,.0f} lists a second against {len(data) / theirs:,.0f}"
    print(f"by {title}: {rates}, {theirs / ours:.1f} times torch-rechub (target 5)")
