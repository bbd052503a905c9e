"""DCDIR on generated data of the paper's size: the whole training, and an epoch against a plain path encoder.

The baseline differs from ours in one part: every chosen path goes through one batched `torch.nn.GRU`. It keeps our
fast path choice, losses and optimiser. Its batch of 32 is 32 customers with all their purchases, which suits it
better than 32 purchases would. A few of its steps are timed and scaled up to an epoch.
"""

import argparse

import numpy as np
import pandas as pd
import torch
from timing import best_of
from torch.nn import functional

from recsys.data.assembly import assemble
from recsys.data.demo import generate
from recsys.models.dcdir.model import Dcdir
from recsys.models.dcdir.target_encoders import PathEncoder
from recsys.models.dcdir.training import Trainer
from recsys.models.histories import padded
from recsys.models.torch_loop import Schedule, floats, integers, seeded, shuffled_batches, train
from recsys.progress import silent

CUSTOMERS, PRODUCTS, PURCHASES, SOURCE_EVENTS, ITEMS = 21_016, 42, 300_000, 600_000, 3_836
PAPER_BATCH = 32
TASTES = 12


def paper_sized(scale):
    """Each customer has a hidden taste, so that there is something to learn and training does not stop at once."""
    rng, catalogue = np.random.default_rng(0), generate(50)["products"]
    products = catalogue[["features", "needs"]].take(np.arange(PRODUCTS) % len(catalogue))
    products = products.assign(product_id=np.arange(PRODUCTS).astype(str))
    customers, purchases, events = (int(scale * count) for count in (CUSTOMERS, PURCHASES, SOURCE_EVENTS))
    taste = rng.integers(TASTES, size=customers)
    # Distinct products in an order of preference: repeats would shrink the work.
    wishes = rng.normal(size=(TASTES, PRODUCTS))[taste] + rng.gumbel(size=(customers, PRODUCTS))
    place, buyer = np.divmod(np.arange(purchases), customers)
    shopper = np.arange(events) % customers
    suited = rng.integers(ITEMS // TASTES, size=events) * TASTES + taste[shopper]
    item = np.where(rng.random(events) < 0.3, suited, rng.integers(ITEMS, size=events))
    words = rng.integers(150, size=(ITEMS, 6)) * TASTES + np.arange(ITEMS)[:, None] % TASTES
    start = pd.Timestamp("2018-06-01")
    tables = {
        "purchases": {
            "customer_id": buyer.astype(str),
            "product_id": products.product_id.to_numpy()[np.argsort(-wishes)[buyer, place]],
            "date": start + pd.to_timedelta(24 * place, unit="D"),
        },
        "source_events": {
            "customer_id": shopper.astype(str),
            "item_id": item.astype(str),
            "date": start + pd.to_timedelta(rng.integers(365, size=events), unit="D"),
        },
        "source_items": {
            "item_id": np.arange(ITEMS).astype(str),
            "description": [" ".join(f"w{word}" for word in row) for row in words],
        },
    }
    return assemble({"products": products} | {name: pd.DataFrame(columns) for name, columns in tables.items()})


class PlainPathEncoder(PathEncoder):
    def forward(self, histories, candidates):
        chosen, pairs = self.table.choose(histories, candidates, self.by_position)
        states = self.gru(functional.embedding(integers(self.table.entities(chosen)), self.entities))[1][0]
        slots = padded(np.arange(len(chosen)), pairs, candidates.size, self.table.scores.shape[2])
        lowest = torch.full((1, states.shape[1]), -2.0)
        pooled = functional.embedding(integers(slots % (len(states) + 1)), torch.cat([states, lowest])).max(1).values
        return torch.lerp(pooled, self.no_path, floats(slots[:, :1] < 0)).view(*candidates.shape, -1)


def epoch_seconds(model, data, batch, steps, plain=False):
    knowledge = model.state.knowledge
    with seeded(0) as rng:
        network = model.network(knowledge)
        if plain:
            ours, network.target = network.target, PlainPathEncoder(network.target.table, knowledge.entities, True)
            network.target.load_state_dict(ours.state_dict())
            example = np.array([[0, 5, 9], [3, -1, -1], [-1, -1, -1]]), np.tile(np.arange(PRODUCTS), (3, 1))
            torch.testing.assert_close(network.target(*example), ours(*example))
        trainer = Trainer(network, data, knowledge.items.index.sequences(data), rng)
        batches, schedule = shuffled_batches(len(data), batch, rng), Schedule(steps, steps, model.settings.rate)
        seconds, _ = best_of(lambda: train(network, lambda: trainer.loss(next(batches)), None, schedule, silent), 2)
    return seconds / steps * len(data) / batch


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scale", type=float, default=1.0, help="share of the paper's customers and events")
    data = paper_sized(parser.parse_args().scale)
    print(
        f"Generated: {len(data):,} customers, {data.n_products} products, {len(data.acquisitions):,} target and "
        f"{len(data.source_events):,} source events, {len(data.source_items):,} items"
    )
    seconds, model = best_of(lambda: Dcdir().fit(data), 1)
    settings = model.settings
    print(f"Whole training: {seconds:.0f} s, {model.state.curve.steps[-1]} of at most {settings.steps} steps")
    plain = epoch_seconds(model, data, PAPER_BATCH, 6, plain=True)
    print(f"An epoch of the baseline, batch {PAPER_BATCH}: {plain:.1f} s")
    for batch in (PAPER_BATCH, settings.batch):
        ours = epoch_seconds(model, data, batch, 15)
        print(f"An epoch of ours, batch {batch}: {ours:.1f} s, {plain / ours:.1f} times faster")


if __name__ == "__main__":
    main()
