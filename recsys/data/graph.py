"""The knowledge graph of products, their features and the needs they meet."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from recsys import limits

ENTITY_TYPES = ("product", "feature", "need")
PRODUCT, FEATURE, NEED = range(3)
LINK_COLUMNS = ["head", "head_type", "relation", "tail", "tail_type"]


@dataclass(frozen=True, eq=False)
class Graph:
    """Entities are numbered with the catalogue's products first, in its order."""

    labels: list[str]
    types: np.ndarray
    relations: list[str]
    triples: np.ndarray  # head, relation, tail

    @cached_property
    def neighbours(self) -> sparse.csr_array:
        """Links followed both ways."""
        size = len(self.labels)
        links = sparse.csr_array((np.ones(len(self.triples)), self.triples[:, [0, 2]].T), shape=(size, size))
        return ((links + links.T) > 0).astype(np.float64)

    def between(self, start: int, end: int) -> sparse.csr_array:
        """The links from entities of one type to those of another."""
        mask = [sparse.diags_array((self.types == kind).astype(float)) for kind in (start, end)]
        links = sparse.csr_array(mask[0] @ self.neighbours @ mask[1])
        links.eliminate_zeros()
        return links

    def unreached(self) -> np.ndarray:
        """The products that no meta-path joins to another product."""
        reached = np.zeros(len(self.types), bool)
        for outer, middle in ((FEATURE, NEED), (NEED, FEATURE)):
            halves = self.between(PRODUCT, outer) @ self.between(outer, middle) > 0
            reached |= halves @ (halves.sum(axis=0) > 1) > 0
        return np.flatnonzero(~reached & (self.types == PRODUCT))

    def tell(self, path: Sequence[int]) -> str:
        """A meta-path as the end of a sentence that begins with whose first product it is."""
        start, first, middle, last, end = (self.labels[entity] for entity in path)
        if self.types[path[1]] == FEATURE:
            if first == last:
                return f"{start} and {end} both have “{first}”, a feature that serves the need “{middle}”."
            return f"{start} has “{first}”, which serves the need “{middle}”, and so does “{last}” in {end}."
        if first == last:
            return f"{start} meets the need “{first}”, and so does {end}; “{middle}” serves that need."
        return f"{start} meets the need “{first}”; “{middle}” serves both it and “{last}”, which {end} meets."

    def around(self, entity: int, hops: int, most: int) -> np.ndarray:
        """The entity and its nearest others, up to `most` in all."""
        found = np.array([entity])
        for _ in range(hops):
            found = pd.unique(np.concatenate([found, self.neighbours[found].indices]))[:most]
        return found


def graph_products(links: pd.DataFrame) -> pd.Series:
    return pd.concat([links[end][links[f"{end}_type"] == "product"].astype("str") for end in ("head", "tail")])


def build_graph(products: pd.DataFrame, uploaded: pd.DataFrame) -> Graph:
    links = uploaded if len(uploaded) else links_from_catalogue(products)
    ends = [links[[f"{end}_type", end]].set_axis(["type", "key"], axis=1) for end in ("head", "tail")]
    catalogue = pd.DataFrame({"type": "product", "key": products.product_id})
    others = pd.concat(ends).query("type != 'product'").drop_duplicates().sort_values(["type", "key"])
    entities = pd.MultiIndex.from_frame(pd.concat([catalogue, others]))
    heads, tails = (entities.get_indexer(pd.MultiIndex.from_frame(end)) for end in ends)
    relations, names = pd.factorize(links.relation, sort=True)
    triples = np.column_stack([heads, relations, tails])
    return Graph(
        labels=[*products["name"], *others.key],
        types=pd.Index(ENTITY_TYPES).get_indexer(entities.get_level_values("type")),
        relations=list(names),
        triples=triples[(triples >= 0).all(axis=1)],
    )


def links_from_catalogue(products: pd.DataFrame) -> pd.DataFrame:
    """A category stands in for a missing feature or need. A feature serves the needs of the products that have it."""

    def listed(column: str) -> pd.DataFrame:
        indexed = products.set_index("product_id").reindex(columns=[column, "category"]).astype("str")
        values = indexed[column].str.split(r"[;|,\n]", regex=True).explode().astype("str").str.strip()
        values = values.fillna(indexed.category.reindex(values.index))
        return values[values.fillna("") != ""].rename(column).reset_index()

    features, needs = listed("features"), listed("needs")
    pairs = features.groupby("product_id").size().mul(needs.groupby("product_id").size(), fill_value=0).sum()
    limits.GRAPH_LINKS.check(pairs, "The knowledge graph")
    both = features.merge(needs, on="product_id")
    parts = [
        (features.product_id, "product", "has", features.features, "feature"),
        (needs.product_id, "product", "meets", needs.needs, "need"),
        (both.features, "feature", "serves", both.needs, "need"),
    ]
    return pd.concat(pd.DataFrame(dict(zip(LINK_COLUMNS, part, strict=True))) for part in parts).drop_duplicates()
