"""One epoch on generated Criteo-shaped clicks: our DeepFM against torch-rechub's and DeepCTR-Torch's.

All three have 39 fields, embeddings of 6, two hidden layers of 64, batches of 1,024 and the same threads.
"""

import argparse

import numpy as np
import torch
from deepfm_peers import BATCH, deepctr, rechub
from scipy import special
from sklearn.metrics import roc_auc_score
from timing import best_of

from recsys.models.deepfm.click_network import ClickNetwork, ClickRows, train_clicks
from recsys.models.deepfm.settings import DeepFMSettings
from recsys.models.torch_loop import seeded
from recsys.progress import silent

SIZES = [32] * 13 + np.geomspace(3, 50_000, 26).astype(int).tolist()  # banded numbers, then categories
EMBEDDING, WIDTH = 6, 64


def planted(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Values are Zipf-distributed. Every field has a small effect, and twelve pairs of fields interact."""
    rng = np.random.default_rng(0)
    shares = [1 / np.arange(1, size + 1) for size in SIZES]
    codes = np.column_stack([rng.choice(len(share), rows, p=share / share.sum()) for share in shares])
    logits = sum(rng.normal(0, 0.15, size)[column] for size, column in zip(SIZES, codes.T, strict=True))
    for pair in rng.permutation(28)[:24].reshape(-1, 2):
        first, second = (rng.normal(0, 0.45, (SIZES[field], 3))[codes[:, field]] for field in pair)
        logits += (first * second).sum(axis=1)
    return codes, (rng.random(rows) < special.expit(logits - logits.mean() - 1.4)).astype(np.float32)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rows", type=int, default=400_000)
options = parser.parse_args()
codes, clicks = planted(options.rows + 100_000)
train, test = slice(options.rows), slice(options.rows, None)


def ours():
    with seeded(0) as rng:
        network = ClickNetwork(SIZES, DeepFMSettings(embedding=EMBEDDING, width=WIDTH, layers=2))
        rows = ClickRows(codes[train], clicks[train], np.ones(options.rows))
        train_clicks(network, rows, None, round(options.rows / BATCH), rng, silent, BATCH)
    return network.logits


def theirs(build):
    peer = build(SIZES, EMBEDDING, [WIDTH, WIDTH])
    peer.epoch(codes[train], clicks[train])
    return peer.predict


print(f"{options.rows:,} generated rows, {sum(SIZES):,} values, {torch.get_num_threads()} threads")
runs = {"ours": ours, "torch-rechub": lambda: theirs(rechub), "DeepCTR-Torch": lambda: theirs(deepctr)}
rates, aucs = {}, {}
for name, run in runs.items():
    seconds, predict = best_of(run, 2)
    rates[name], aucs[name] = options.rows / seconds, roc_auc_score(clicks[test], predict(codes[test]))
    print(f"{name:14} {rates[name]:9,.0f} rows a second, AUC {aucs[name]:.4f}")
rate, auc = rates.pop("ours"), aucs.pop("ours")
print(f"{rate / max(rates.values()):.1f} times the faster peer (target 3)")
print(f"AUC {auc - max(aucs.values()):+.4f} against the better peer (target -0.002)")
