"""Joining the tables of an import with those that were there before."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from recsys.data.assembly import LIST_KEYS, Tables
from recsys.data.cleaning import Cleaned
from recsys.data.consent import ANSWER
from recsys.data.reshaping import catalogue_ids, split_holdings, split_purchases
from recsys.data.schema import TABLES

# A list of customers or products draws on its own table and on sales, which are purchases or a holdings sheet.
# Each row records which of them named it, so that replacing one takes away just what that one brought.
_OWN, _SALES = "in own table", "in sales"


def own_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Without the rows that only sales brought into a list."""
    return table[table[_OWN] == 1] if _OWN in table else table


@dataclass
class Merge:
    earlier: Tables
    supplied: dict[str, list[str]]  # the columns that each source gave to each list
    append: bool
    notes: list[str]
    answers: list[pd.DataFrame] = field(default_factory=list)  # on contact; they outlive the files that gave them

    def run(self, cleaned: dict[str, Cleaned]) -> Tables:
        given = {name: result.rows for name, result in cleaned.items()}
        catalogue = self._catalogue(given.get("products"))
        if "products" in given:
            self.earlier = _by_catalogue_id(self.earlier, catalogue)
        sales = []
        if "purchases" in given:
            sales.append(
                split_purchases(given["purchases"], cleaned["purchases"].report.mapping, catalogue, self.notes)
            )
            given["purchases"] = sales[-1]["purchases"]
        if "holdings" in given:
            sales.append(split_holdings(given.pop("holdings"), catalogue))
            given["purchases"] = self._with_holdings(given.get("purchases"), sales[-1]["purchases"])
        given = _by_catalogue_id(given, catalogue)
        self.answers = [tables["customers"] for tables in [*sales, given] if "customers" in tables]

        tables = {name: table for name, table in self.earlier.items() if name not in LIST_KEYS}
        for name in [name for name in given if name not in LIST_KEYS]:
            tables[name] = self._appended(name, given[name]) if self.append and name in tables else given[name]
        for name in LIST_KEYS:
            sides = [parts[name] for parts in sales if name in parts] if sales else None
            if (listing := self._list(name, given.get(name), sides)) is not None:
                tables[name] = listing
        return tables

    def _catalogue(self, new: pd.DataFrame | None) -> pd.DataFrame | None:
        old = self._earlier_layer("products", _OWN) if new is None or self.append else None
        layers = [layer for layer in (old, new) if layer is not None]
        return _overlaid(layers, "product_id") if layers else None

    def _list(self, name: str, own: pd.DataFrame | None, sides: list[pd.DataFrame] | None) -> pd.DataFrame | None:
        """One row an id. A list's own table knows better than sales do, and a new file better than an old one."""
        key, layers = LIST_KEYS[name], []
        for source, new in ((_SALES, sides), (_OWN, None if own is None else [own])):
            label = f"{name} {source}"
            parts = [part.loc[:, ~part.columns.str.startswith(ANSWER)] for part in new or []]
            if (new is None or self.append) and (old := self._earlier_layer(name, source)) is not None:
                parts.insert(0, old)
            self.supplied[label] = list(dict.fromkeys(column for part in parts for column in part))
            layers += [part.assign(**{source: 1.0}) for part in parts]
        return _overlaid(layers, key) if layers else None

    def _earlier_layer(self, name: str, source: str) -> pd.DataFrame | None:
        table = self.earlier.get(name)
        if table is None or source not in table:
            return None
        columns = self.supplied.get(f"{name} {source}") or [c for c in table if c not in (_OWN, _SALES, "consent")]
        layer = table.loc[table[source] == 1, [column for column in columns if not column.startswith(ANSWER)]]
        if name == "products" and "name" in layer:  # undo the stand-ins for missing and shared names
            ids, names = layer.product_id.astype("str"), layer["name"]
            names = pd.Series([n.removesuffix(f" ({i})") for n, i in zip(names, ids, strict=True)], ids.index, "str")
            layer = layer.assign(name=names.mask(names == ids))
        return layer

    def _with_holdings(self, lines: pd.DataFrame | None, held: pd.DataFrame) -> pd.DataFrame:
        """A flag adds an undated purchase, unless a running purchase already accounts for it."""
        for known in (lines, self.earlier.get("purchases") if self.append else None):
            if known is not None:
                running = known[~(known.end_date < pd.Timestamp.today().normalize())] if "end_date" in known else known
                pairs = _groups(_stacked([running[list(held)], held]))
                held = held[~np.isin(pairs[len(running) :], pairs[: len(running)])]
        held = held.assign(date=np.datetime64("NaT", "ms"))
        return held if lines is None else _stacked([lines, held])

    def _appended(self, name: str, new: pd.DataFrame) -> pd.DataFrame:
        """Add the new rows, except that a row which stands n times in the old table absorbs n equal new ones."""
        old = self.earlier[name]
        both = _stacked([old, new])
        if name in ("purchases", "source_events"):
            keys = both.filter(regex="^(customer|product|item)_id$")
            keys = keys.assign(day=both.date.dt.floor("D")) if "date" in new else keys
        else:  # a dated click may be reported again with its final counts
            counts = ("clicks", "impressions") if "date" in new else ()
            keys = both[[column for column in new if column in old and column not in counts]]
        group = pd.Series(_groups(keys))
        is_new = np.arange(len(both)) >= len(old)
        copies = _groups(pd.DataFrame({"group": group, "n": group.groupby([group, is_new]).cumcount()}))
        twin = pd.Index(copies[~is_new]).get_indexer(copies[is_new])
        # The newer copy wins in the columns that it has, since it may carry an end date that the older one lacked.
        kept = np.concatenate([np.arange(len(old)), len(old) + np.flatnonzero(twin < 0)])
        newest = kept.copy()
        newest[twin[twin >= 0]] = len(old) + np.flatnonzero(twin >= 0)
        self.notes.append(
            f"{TABLES[name].label}: {(twin < 0).sum():,} rows added, {(twin >= 0).sum():,} already there."
        )
        return pd.DataFrame({c: values.array.take(newest if c in new else kept) for c, values in both.items()})


def _by_catalogue_id(tables: Tables, catalogue: pd.DataFrame | None) -> Tables:
    renamed = {}
    for name, table in tables.items():
        if name == "graph":
            for end in ("head", "tail"):
                ids = catalogue_ids(table[end].astype("category"), catalogue).astype("str")
                table = table.assign(**{end: ids.where(table[f"{end}_type"] == "product", table[end].astype("str"))})
        elif "product_id" in table:
            table = table.assign(product_id=catalogue_ids(table.product_id.astype("category"), catalogue))
        renamed[name] = table
    return renamed


def _groups(keys: pd.DataFrame) -> np.ndarray:
    return keys.groupby(list(keys), dropna=False, sort=False).ngroup().to_numpy()


def _joined(parts: list[pd.Series]) -> pd.Series:
    """One column after another. A part without values takes the others' type, and mixed types become text."""
    typed = [part for part in parts if part.notna().any()] or [max(parts, key=lambda part: part.dtype.kind != "f")]
    if len({part.dtype.kind for part in typed}) == 1 and typed[0].dtype.kind != "O":
        blank = typed[0].iloc[:0]
        return pd.concat(
            [part if part.notna().any() else blank.reindex(part.index) for part in parts], ignore_index=True
        )
    texts = [part if part.dtype == "category" else part.astype("str").astype("category") for part in parts]
    texts = [part.cat.set_categories(part.cat.categories.astype("str"), rename=True) for part in texts]
    return pd.Series(pd.api.types.union_categoricals(texts))


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    names = dict.fromkeys(name for table in tables for name in table)
    return pd.DataFrame({n: _joined([table.get(n, pd.Series(np.nan, table.index)) for table in tables]) for n in names})


def _overlaid(layers: list[pd.DataFrame], key: str) -> pd.DataFrame:
    """One row an id, with the last value that any layer has in each column."""
    if len(layers) == 1:
        return layers[0]
    stacked = _stacked(layers)
    rows, ids = pd.factorize(stacked[key])
    columns = {}
    for name, values in stacked.items():
        filled = np.flatnonzero(values.notna() & (values != ""))
        last = np.full(len(ids), -1)
        np.maximum.at(last, rows[filled], filled)
        columns[name] = values.array.take(last, allow_fill=True)
    return pd.DataFrame(columns)
