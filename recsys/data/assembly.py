"""Between tables keyed by ids and a `Dataset` keyed by row numbers."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys import limits
from recsys.data.dataset import Dataset, ordered
from recsys.data.dates import UNIT
from recsys.data.graph import LINK_COLUMNS, graph_products
from recsys.data.schema import ATTRIBUTE

type Tables = dict[str, pd.DataFrame]

_KEYS = {"customer_id": "customer", "product_id": "product", "item_id": "item"}
_LISTS = {"customer_id": "customers", "product_id": "products", "item_id": "source_items"}
LIST_KEYS = {name: key for key, name in _LISTS.items()}
_EVENT_KEYS = {
    "purchases": ("customer_id", "product_id"),
    "impressions": ("customer_id", "product_id"),
    "source_events": ("customer_id", "item_id"),
}


def assemble(tables: Tables) -> Dataset:
    """Customers, products and items are the sorted union of the ids in all tables."""
    graph = tables.get("graph", pd.DataFrame(columns=LINK_COLUMNS))[LINK_COLUMNS].astype("str").drop_duplicates()
    limits.GRAPH_LINKS.check(len(graph), "The knowledge graph")
    tables = tables | {"graph": pd.DataFrame({"product_id": graph_products(graph)})}
    ids, rows = {}, {}
    for key in _KEYS:
        ids[key], rows[key] = _number({name: table[key] for name, table in tables.items() if key in table})
    limits.PRODUCTS.check(len(ids["product_id"]), "The data")

    frames = {name: _listing(tables.get(name), key, ids[key], rows[key].get(name)) for key, name in _LISTS.items()}
    products, items = frames["products"], frames["source_items"]
    products["name"] = _distinct_names(products)
    items["description"] = items.description.fillna("") if "description" in items else pd.Series("", items.index, "str")
    for name, keys in _EVENT_KEYS.items():
        events = tables.get(name, pd.DataFrame(columns=keys)).drop(columns=list(keys))
        numbers = {_KEYS[key]: rows[key].get(name, np.zeros(0, np.int32)) for key in keys}
        frames[name] = events.assign(**numbers, date=events.get("date", pd.NaT)).astype({"date": UNIT})

    for name, what in (("purchases", "product"), ("source_events", "item")):
        frames[name] = ordered(frames[name].assign(date=frames[name].date.dt.floor("D")), what)
    log = frames["impressions"].assign(position=np.arange(len(frames["impressions"])))
    if log.empty:
        log = log.assign(clicks=0.0, impressions=0.0)
    frames["impressions"] = log.sort_values("customer", kind="stable", ignore_index=True)
    today = pd.Timestamp.today().normalize()
    return Dataset(
        **frames,
        graph=graph.sort_values(LINK_COLUMNS, ignore_index=True),
        declined=frames["purchases"].loc[[], ["customer", "product", "date"]],
        today=today,
        latest=history_end(frames["purchases"], today),
    )


def history_end(purchases: pd.DataFrame, today: pd.Timestamp) -> pd.Timestamp:
    last = purchases.date.max()
    return today if pd.isna(last) else min(last, today)


def _number(columns: dict[str, pd.Series]) -> tuple[pd.Series, dict[str, np.ndarray]]:
    """The sorted ids in use, and each column as rows of that list."""
    categoricals = {name: column.astype("category").array for name, column in columns.items()}
    used = {name: np.bincount(c.codes, minlength=len(c.categories)) > 0 for name, c in categoricals.items()}
    pieces = [pa.array(pd.Series(c.categories[used[name]], dtype="str")) for name, c in categoricals.items()]
    every = pa.chunked_array(
        [chunk for piece in pieces for chunk in getattr(piece, "chunks", [piece])], pa.large_string()
    ).combine_chunks()
    encoded = pc.dictionary_encode(every)
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order))
    places, rows, start = place[encoded.indices.to_numpy()], {}, 0
    for name, categorical in categoricals.items():
        lookup = np.zeros(len(used[name]), np.int32)
        stop = start + int(used[name].sum())
        lookup[used[name]] = places[start:stop]
        rows[name], start = lookup[categorical.codes], stop
    return pd.Series(encoded.dictionary.take(order), dtype="str"), rows


def _listing(table: pd.DataFrame | None, key: str, ids: pd.Series, rows: np.ndarray | None) -> pd.DataFrame:
    listing = pd.DataFrame({key: ids})
    if table is None:
        return listing
    table = table.drop(columns=key).set_axis(rows).reindex(listing.index)
    for name, values in table.items():
        if values.dtype.kind in "fM":
            listing[name] = values
        elif str(name).startswith(ATTRIBUTE):
            listing[name] = values.astype("str").astype("category")
        else:
            listing[name] = values.astype("str").replace("", np.nan)
    return listing


def _distinct_names(products: pd.DataFrame) -> pd.Series:
    names = products["name"].fillna(products.product_id) if "name" in products else products.product_id
    return names.mask(names.duplicated(keep=False), names + " (" + products.product_id + ")")


def disassemble(data: Dataset) -> Tables:
    """The tables that `assemble` would turn into this data set."""
    tables = {"customers": data.customers, "products": data.products, "source_items": data.source_items}
    for name, keys in _EVENT_KEYS.items():
        events = getattr(data, name)
        if name == "impressions":
            events = events.sort_values("position", ignore_index=True).drop(columns="position")
        ids = {key: pd.Categorical.from_codes(events[_KEYS[key]], tables[_LISTS[key]][key]) for key in keys}
        rest = events.drop(columns=[_KEYS[key] for key in keys])
        tables[name] = pd.concat([pd.DataFrame(ids, index=events.index), rest], axis=1)
    return {name: table for name, table in (tables | {"graph": data.graph}).items() if len(table)}
