"""DCDIR, and the variants that differ from it only in how they encode a customer's own products."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel
from scipy import sparse

from recsys.data.dataset import Dataset
from recsys.data.features import Fields
from recsys.data.graph import Graph, build_graph
from recsys.data.item_text import missing_source, overlap
from recsys.errors import UserError
from recsys.models.arrays import Array, Sparse
from recsys.models.base import Reason, Recommender, Route, in_blocks, route_by, sentences, strongest
from recsys.models.dcdir.item_vectors import ItemVectors, fit_item_vectors
from recsys.models.dcdir.paths import PathTable, check_size
from recsys.models.dcdir.settings import DcdirSettings
from recsys.models.dcdir.source_items import ItemIndex, sample_for_mapping
from recsys.models.torch_settings import Curve
from recsys.progress import Progress, within

if TYPE_CHECKING:
    from recsys.models.dcdir.network import CrossNetwork
    from recsys.models.dcdir.scoring import Scorer
    from recsys.models.dcdir.target_encoders import TargetEncoder

_MOST_CUSTOMERS = 200_000  # the step budget never reaches more
_REASON_BLOCK = 512  # customers; each is read again once for every item in their window
_PEERS = 2000
_NEAREST_PEERS = 25
_WITHOUT_WORDS = (
    "It learned the other business's items from who bought them, without their words, because the text library gensim "
    "was missing. To add it, run “python -m recsys add-gensim” with Next Offer's Python, and train again. "
    "That needs a C++ compiler."
)


class Knowledge(BaseModel):
    """What is fixed before the joint training."""

    labels: list[str]
    types: Array
    relations: list[str]
    triples: Array
    entities: Array  # TransD's vectors
    attribute_codes: Array
    items: ItemVectors
    paths: PathTable | None
    dated: bool

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.labels, self.types, self.relations, self.triples)


class DcdirState(BaseModel):
    knowledge: Knowledge
    weights: dict[str, Array]
    curve: Curve
    overlap: int
    peer_vectors: Array  # a nameless sample of customers in both businesses, for context
    peer_holdings: Sparse


class CrossDomain(Recommender[DcdirSettings, DcdirState]):
    settings_type = DcdirSettings
    state_type = DcdirState
    log_scores = True

    @classmethod
    def missing(cls, data: Dataset) -> str | None:
        if need := super().missing(data) or missing_source(data):
            return need
        try:
            check_size(build_graph(data.products, data.graph), DcdirSettings().paths)
        except UserError as error:
            return f"a smaller graph. {str(error).rstrip('.')}"
        return None

    def _target_encoder(self, knowledge: Knowledge) -> TargetEncoder:
        raise NotImplementedError

    def _path_table(
        self, graph: Graph, entities: np.ndarray, rng: np.random.Generator, progress: Progress
    ) -> PathTable | None:
        return None

    def network(self, knowledge: Knowledge) -> CrossNetwork:
        from recsys.models.dcdir.network import CrossNetwork

        return CrossNetwork(self._target_encoder(knowledge), knowledge.items, len(self.product_ids), self.settings)

    def _learn_knowledge(self, data: Dataset, seed: int, progress: Progress) -> Knowledge:
        from recsys.models.dcdir.transd import embed_graph
        from recsys.models.torch_loop import seeded

        graph = build_graph(data.products, data.graph)
        check_size(graph, self.settings.paths)
        with seeded(seed, self.settings.device) as rng:
            entities = embed_graph(graph, self.settings.size, rng, within(progress, 0, 0.2, "placing the graph"))
            paths = self._path_table(graph, entities, rng, within(progress, 0.2, 0.4))
        progress(0.4, "reading item descriptions")
        return Knowledge(
            labels=graph.labels,
            types=graph.types,
            relations=graph.relations,
            triples=graph.triples,
            entities=entities,
            attribute_codes=Fields.fit(data.product_attributes, bands=6, rare=1).encode(data.product_attributes),
            items=fit_item_vectors(data, self.settings, seed),
            paths=paths,
            dated=data.has_timeline,
        )

    def _fit(self, data: Dataset, seed: int, progress: Progress) -> DcdirState:
        from recsys.models.dcdir.training import Trainer
        from recsys.models.torch_loop import array, seeded, weights_of

        in_both, data = overlap(data), sample_for_mapping(data, _MOST_CUSTOMERS, seed)
        knowledge = self._learn_knowledge(data, seed, within(progress, 0, 0.25))
        source = knowledge.items.index.sequences(data)
        with seeded(seed, self.settings.device) as rng:
            network = self.network(knowledge)
            curve = Trainer(network, data, source, rng).run(within(progress, 0.25, 1))
            peers = rng.permutation(np.flatnonzero(data.has_history & data.has_source))[:_PEERS]
            peer_vectors = array(network.mapped(source.take(peers)))
        return DcdirState(
            knowledge=knowledge,
            weights=weights_of(network),
            curve=curve,
            overlap=in_both,
            peer_vectors=peer_vectors,
            peer_holdings=data.bought[peers],
        )

    @cached_property
    def scorer(self) -> Scorer:
        from recsys.models.dcdir.scoring import Scorer
        from recsys.models.torch_loop import restored

        return Scorer(restored(lambda: self.network(self.state.knowledge), self.state.weights))

    @property
    def _items(self) -> ItemIndex:
        return self.state.knowledge.items.index

    def notes(self) -> list[str]:
        notes = [f"{self.state.overlap:,} customers are in both lines of business."]
        if not self.state.knowledge.items.from_words:
            notes.append(_WITHOUT_WORDS)
        return notes

    def _routes(self, data: Dataset) -> np.ndarray:
        return route_by(data, (data.has_history, Route.OWN_HISTORY), (self._items.knows(data), Route.OTHER_DOMAIN))

    def _score(self, data: Dataset) -> np.ndarray:
        values, scorer = np.zeros((len(data), data.n_products), np.float32), self.scorer
        if (warm := np.flatnonzero(data.has_history)).size:
            values[warm] = scorer.warm(scorer.histories(data)[warm])
        if (cold := np.flatnonzero(~data.has_history & data.has_source)).size:
            values[cold] = scorer.cold(self._items.sequences(data).take(cold))
        return values

    def _reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        texts, warm = self._best_seller_reasons(products), data.has_history[rows]
        if warm.any():
            texts[warm] = self._warm_reasons(data, rows[warm], products[warm], texts[warm])
        if (cold := np.flatnonzero(~warm)).size:
            customers, places = np.unique(rows[cold], return_inverse=True)
            shoppers = data if len(customers) == len(data) else data.take(customers)
            for block, at, own_rows in in_blocks(shoppers, places, _REASON_BLOCK):
                texts[cold[at]] = self._cold_reasons(block, own_rows, products[cold[at]], texts[cold[at]])
        return texts

    def _cold_reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        pairs, items, effects = self.scorer.item_effects(self._items.sequences(data), rows, products)
        best, titles = strongest(pairs, effects, len(rows)), self._items.titles(data)
        explained = best >= 0
        best_items = items[best[explained]]
        otherwise[explained] = sentences(
            lambda item: f"Their purchase of “{titles[item]}” in the other business points to this product.", best_items
        )
        return otherwise

    def _warm_reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        return np.full(len(rows), f"Scored from their products as a whole; {self.title} names no single cause.", object)

    def _details(self, customer: Dataset, product: int) -> list[Reason]:
        if customer.has_history[0]:
            return []
        _, items, effects = self.scorer.item_effects(
            self._items.sequences(customer), np.array([0]), np.array([product])
        )
        titles = self._items.titles(customer)
        ranked = sorted(zip(items.tolist(), effects.tolist(), strict=True), key=lambda pair: -abs(pair[1]))
        return [Reason.of_effect(f"Buying “{titles[item]}”", effect) for item, effect in ranked]

    def _sequence_encoder(self, mix: sparse.csr_array, vectors: np.ndarray | None = None) -> TargetEncoder:
        """Each product is the mean of the parts that its row of `mix` marks."""
        from recsys.models.dcdir.target_encoders import SequenceEncoder

        if vectors is None:
            vectors = np.random.default_rng(0).normal(0, 0.14, (mix.shape[1], self.settings.size))
        return SequenceEncoder(sparse.csr_array(mix / mix.sum(axis=1)[:, None]), vectors)


class Dcdir(CrossDomain):
    name = "dcdir"
    title = "DCDIR"
    summary = (
        "Finds a first product for someone known from your other business, and the next through a knowledge graph."
    )

    def _path_table(
        self, graph: Graph, entities: np.ndarray, rng: np.random.Generator, progress: Progress
    ) -> PathTable:
        lots = rng if self.settings.path_choice == "random" else None
        return PathTable.build(graph, entities, self.settings.paths, lots, progress)

    def _target_encoder(self, knowledge: Knowledge) -> TargetEncoder:
        from recsys.models.dcdir.target_encoders import PathEncoder

        assert knowledge.paths is not None
        return PathEncoder(knowledge.paths, knowledge.entities, knowledge.dated and self.settings.path_choice == "top")

    def notes(self) -> list[str]:
        unreached = len(self.state.knowledge.graph.unreached())
        note = f"No path of the knowledge graph reaches {unreached:,} of {len(self.product_ids):,} products."
        return [*super().notes(), note] if unreached else super().notes()

    def _warm_reasons(self, data: Dataset, rows: np.ndarray, products: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        pairs, entities, shares = self.scorer.path_shares(self.scorer.histories(data)[rows], products)
        best, graph = strongest(pairs, shares, len(rows)), self.state.knowledge.graph
        explained = best >= 0
        best_paths = entities[best[explained]]
        otherwise[explained] = sentences(lambda *path: f"Their {graph.tell(path)}", *best_paths.T)
        return otherwise

    def _details(self, customer: Dataset, product: int) -> list[Reason]:
        if not customer.has_history[0]:
            return super()._details(customer, product) + self._peer_paths(customer, product)
        graph, histories = self.state.knowledge.graph, self.scorer.histories(customer)
        _, entities, shares = self.scorer.path_shares(histories, np.array([product]))
        reasons = [
            Reason(
                f"Their {graph.tell(path)}",
                weight=share,
                label=" → ".join(graph.labels[e] for e in path[:4]),
                path=tuple(path),
            )
            for share, path in sorted(zip(shares.tolist(), entities.tolist(), strict=True), reverse=True)
            if share
        ]
        rest = self.state.weights["bias"][product] if len(shares) else self.scorer.warm(histories)[0, product]
        return [*reasons, Reason.of_effect("How well the product sells in general", rest)]

    def _peer_paths(self, customer: Dataset, product: int) -> list[Reason]:
        """Paths from what similar shoppers hold. A cold customer's score uses none of them."""
        state, scorer = self.state, self.scorer
        distances = np.linalg.norm(state.peer_vectors - scorer.mapped(self._items.sequences(customer)), axis=1)
        held = state.peer_holdings[np.argsort(distances)[:_NEAREST_PEERS]].sum(axis=0)
        starts = [start for start in np.argsort(-held, kind="stable")[:6] if held[start] and start != product]
        paths = [
            path.tolist() for start in starts if (path := scorer.paths.table.best_between(start, product)) is not None
        ]
        graph = state.knowledge.graph
        return [Reason(f"Similar shoppers' {graph.tell(path)}", in_score=False, path=tuple(path)) for path in paths[:3]]


class EmcdrGru(CrossDomain):
    name = "emcdr-gru"
    title = "EMCDR-GRU"
    summary = "DCDIR without any knowledge of products: a GRU in each business, and a mapping between them."

    def _target_encoder(self, knowledge: Knowledge) -> TargetEncoder:
        return self._sequence_encoder(sparse.eye_array(len(self.product_ids), format="csr"))


class DcdirV1(CrossDomain):
    name = "dcdir-v1"
    title = "DCDIR-V1"
    summary = "DCDIR with each product embedded from its own attributes, and no paths."

    def _target_encoder(self, knowledge: Knowledge) -> TargetEncoder:
        count = len(self.product_ids)
        own = (knowledge.graph.neighbours + sparse.eye_array(len(knowledge.types)))[:count]
        attributes = [sparse.eye_array(codes.max() + 1, format="csr")[codes] for codes in knowledge.attribute_codes.T]
        return self._sequence_encoder(sparse.hstack([own, *attributes], format="csr"))


class DcdirV2(CrossDomain):
    name = "dcdir-v2"
    title = "DCDIR-V2"
    summary = "DCDIR with each product embedded from the TransD vectors within two links of it, and no paths."

    def _target_encoder(self, knowledge: Knowledge) -> TargetEncoder:
        links = knowledge.graph.neighbours
        hop = sparse.csr_array(links / links.sum(axis=1).clip(min=1)[:, None])
        mix = (sparse.eye_array(links.shape[0]) + hop + hop @ hop)[: len(self.product_ids)]
        return self._sequence_encoder(sparse.csr_array(mix), knowledge.entities)
