"""AUC on Hillstrom's two mailed groups, where the e-mail is the product and a visit the click.

Both networks get the same fields, stop early on the same tenth of the file, and are tested on its last tenth.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from deepfm_peers import rechub
from sklearn.metrics import log_loss, roc_auc_score

from recsys.data.importing import load
from recsys.models.deepfm.click_fields import LogSplit
from recsys.models.deepfm.click_methods import predict_clicks
from recsys.models.deepfm.settings import DeepFMSettings
from recsys.progress import silent

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="holds hillstrom.csv.gz")
parser.add_argument("--seeds", type=int, default=3)
options = parser.parse_args()

mailed = pd.read_csv(options.folder / "hillstrom.csv.gz").query("segment != 'No E-Mail'")
mailed = mailed.reset_index(names="customer_id").rename(columns={"segment": "product_id", "visit": "clicks"})
data = load(
    customers=mailed.drop(columns=["product_id", "clicks", "conversion", "spend"]),
    impressions=mailed[["customer_id", "product_id", "clicks"]],
)
split, aucs = LogSplit.of(data), []
for seed in range(options.seeds):
    ours = predict_clicks("deepfm", data, split, DeepFMSettings(), seed, silent)
    fields = ours.model.fields
    train, validation, test = fields.row_codes(split.known(data), split.train, split.validation, split.test)
    peer, epochs = rechub(fields.sizes, 8, [64, 64], seed), []
    for _ in range(10):
        peer.epoch(train, split.train.clicks.to_numpy())
        epochs.append((log_loss(split.validation.clicks, peer.predict(validation)), peer.predict(test)))
    theirs = min(epochs, key=lambda epoch: epoch[0])[1]
    aucs.append([roc_auc_score(split.test.clicks, scores) for scores in (ours.logits, theirs)])
    print(f"seed {seed}: ours {aucs[-1][0]:.4f}, torch-rechub {aucs[-1][1]:.4f}")
mean, peer_mean = np.mean(aucs, axis=0)
print(f"{len(mailed):,} rows; mean AUC {mean:.4f} against {peer_mean:.4f}: {mean - peer_mean:+.4f} (target -0.005)")
