"""Teaching the basket network from purchases, and from offers that were declined."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from recsys.data.dataset import Dataset
from recsys.data.dates import to_days
from recsys.models.deepfm.basket_inputs import Batcher
from recsys.models.deepfm.basket_network import BasketNetwork
from recsys.models.histories import Examples, current, joined, next_purchases, whole_baskets
from recsys.models.torch_loop import Schedule, array, floats, integers, train
from recsys.models.torch_settings import Curve
from recsys.progress import Progress

_BATCH = 512
_FULL_SOFTMAX = 5000  # products; above this the softmax is sampled
_SAMPLED = 2048
_VALIDATION_SHARE = 0.08
_MOST_VALIDATION = 6000
_TREND_HALF_LIVES = np.array([14, 90])
_EXCLUDED = -1e4


class Trends:
    """Each product's log share of recent sales, as it stood at the start of each period."""

    def __init__(self, data: Dataset) -> None:
        sales = data.acquisitions[np.isfinite(data.acquisitions.day)] if data.has_timeline else data.acquisitions[:0]
        self.end = float(to_days(data.latest)) + 1
        span = self.end - sales.day.min() if len(sales) else 0
        self.days = max(3.0, span / min(2**21 // data.n_products, 2000))
        self.count = int(span / self.days) + 2
        counts = np.zeros((self.count, data.n_products))
        np.add.at(counts, (self.period(sales.day.to_numpy().clip(max=self.end - 1)), sales["product"].to_numpy()), 1)
        running, table = np.zeros((data.n_products, 2)), []
        for sold in counts:
            table.append(np.log((running + 0.3) / (running + 0.3).mean(axis=0)))
            running = running * 0.5 ** (self.days / _TREND_HALF_LIVES) + sold[:, None]
        self.table = floats(np.array(table).transpose(2, 0, 1).copy())  # half-lives by periods by products

    def period(self, days: np.ndarray) -> np.ndarray:
        return (self.count - 1 - np.ceil((self.end - days) / self.days)).clip(0, self.count - 1).astype(int)


class BasketTrainer:
    def __init__(self, network: BasketNetwork, batcher: Batcher, data: Dataset, rng: np.random.Generator) -> None:
        self.network, self.batcher, self.data, self.rng = network, batcher, data, rng
        self.trends = Trends(data)
        self.examples, self.weights = self._weighted_examples()
        self.frequency = np.bincount(batcher.product, minlength=data.n_products) / len(batcher.product)
        self.refusals = current(data)[data.declined.customer.to_numpy()]

    def _weighted_examples(self) -> tuple[Examples, np.ndarray]:
        data = self.data
        examples = next_purchases(data, by_day=True)
        if data.has_timeline:
            # Tastes and catalogues drift, so an example counts half after half of the history's span.
            ages = (self.trends.end - examples.day).clip(0, span := self.trends.days * self.trends.count)
            return examples, 0.5 ** (2 * ages / span) * np.sqrt(examples.last - examples.first)
        # Every customer counts the same, once as a holder and once as a prospect.
        sizes = examples.stop - examples.start
        prospects = whole_baskets(data)
        return joined(examples[sizes > 1], prospects), np.append(1 / sizes[sizes > 1], np.full(len(prospects), 0.5))

    def log_chances(self, examples: Examples, labels: np.ndarray, owners: np.ndarray) -> Tensor:
        """The log softmax of each label, among the products that its example does not hold."""
        network, batch, count = self.network, self.batcher(examples), self.data.n_products
        if network.training:
            batch = replace(batch, codes=batch.codes * (self.rng.random(batch.codes.shape) > network.blanked_share))
        columns, correction = np.arange(count), np.zeros(1)
        if count > _FULL_SOFTMAX:
            draw = self.rng if network.training else np.random.default_rng(0)
            columns = np.union1d(labels, draw.choice(count, _SAMPLED, replace=False))
            correction = np.log1p(-(1 - _SAMPLED / count) * (1 - self.frequency[columns]) ** len(labels))
        place = np.full(count, -1)
        place[columns] = np.arange(len(columns))
        embeddings, linear = network.candidates(integers(columns))
        logits = torch.addmm(linear - floats(correction), network.taste(network.fields(batch)), embeddings.T)
        if self.data.has_timeline:
            trend = torch.tensordot(network.trend_weights, self.trends.table.index_select(2, integers(columns)), 1)
            logits += trend.index_select(0, integers(self.trends.period(examples.day)))
        held = batch.held & (place[batch.products] >= 0)
        barred = np.zeros(logits.shape, np.float32)
        barred[batch.owners[held], place[batch.products[held]]] = _EXCLUDED
        barred[owners, place[labels]] = 0
        return logits.add_(floats(barred)).log_softmax(1)[integers(owners), integers(place[labels])]

    def loss(self, examples: Examples) -> Tensor:
        at, owners = examples.labels()
        shares = floats(1 / (examples.last - examples.first)[owners])
        return -(self.log_chances(examples, self.batcher.product[at], owners) @ shares) / len(examples)

    def refusal_loss(self) -> Tensor:
        """-log(1 - chance) of declined offers; each counts as much as one training example."""
        rows = self.rng.permutation(len(self.refusals))[:128]
        products = self.data.declined["product"].to_numpy()[rows]
        chances = self.log_chances(self.refusals[rows], products, np.arange(len(rows))).exp()
        return -torch.log1p(-0.999 * chances).mean() * len(self.refusals) / max(self.weights.sum(), len(self.refusals))

    def run(self, steps: int, progress: Progress) -> tuple[Curve, np.ndarray]:
        """The learning curve, and what today's trends add to each product's score."""
        rng, network = self.rng, self.network
        held_out = (rng.random(len(self.data)) < _VALIDATION_SHARE)[self.examples.customer]
        if held_out.all() or not held_out.any():
            held_out[:] = False
        totals = np.cumsum(self.weights * ~held_out)
        checks = np.cumsum(self.weights * held_out)
        count = min(2 * held_out.sum(), _MOST_VALIDATION)
        validation = self.examples[np.searchsorted(checks, (np.arange(count) + 0.5) / max(count, 1) * checks[-1])]
        size = int(np.clip(len(self.examples) // 8, 32, _BATCH))

        def loss() -> Tensor:
            value = self.loss(self.examples[np.searchsorted(totals, np.sort(rng.random(size)) * totals[-1])])
            return value + self.refusal_loss() if len(self.refusals) else value

        def validate() -> float:
            parts = [validation[at : at + 1024] for at in range(0, len(validation), 1024)]
            return sum(float(self.loss(part)) * len(part) for part in parts) / len(validation)

        with torch.no_grad():
            if self.data.has_timeline:
                network.trend_weights.fill_(0.4)
            else:
                network.linear[network.product_codes[:, 0]] = floats(np.log(self.frequency + 1e-6))
        epoch = int(np.clip(len(self.examples) // size, 10, 100))
        schedule = Schedule(steps if count else min(steps, 50), epoch, rate=0.005, decay=0.3, averaging=2 * epoch)
        curve = train(network, loss, validate if count else None, schedule, progress)
        return curve, array(network.trend_weights @ self.trends.table[:, -1])
