"""One import: clean the given tables, join them with what was there before, and say what changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.data.assembly import Tables, assemble, disassemble
from recsys.data.cleaning import TableReport, clean
from recsys.data.dataset import Dataset
from recsys.data.dates import DateOrder
from recsys.data.grid import RawTable
from recsys.data.mapping import Mapping, corrected, guess_mapping, pick_sheet
from recsys.data.matching import common_ids, mismatch_cause
from recsys.data.reading import File, read_frame, read_sheets
from recsys.data.reshaping import split_holdings, split_purchases
from recsys.data.schema import TABLES, Table
from recsys.data.values import DecimalMark
from recsys.errors import UserError

Source = str | Path | File | pd.DataFrame | RawTable
_LIST_KEYS = {"customers": "customer_id", "products": "product_id", "source_items": "item_id"}


class ImportReport(BaseModel):
    sources: dict[str, TableReport] = {}  # the last file of every table in use
    imported: list[str] = []  # the tables that this import read
    changes: list[str] = []
    notes: list[str] = []


@dataclass(frozen=True, eq=False)
class Imported:
    data: Dataset
    report: ImportReport
    rejected: dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Upload:
    """A source with the user's corrections. What is not given is remembered from the last import, or guessed."""

    source: Source
    roles: Sequence[tuple[str, str]] = field(default=())
    sheet: str | None = None
    encoding: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    split_products: bool | None = None

    def read(self, table: Table) -> RawTable:
        if isinstance(self.source, RawTable):
            return self.source
        if isinstance(self.source, pd.DataFrame):
            return read_frame(f"The {table.option} table", self.source)
        file = self.source if isinstance(self.source, File) else File.open(self.source)
        return pick_sheet(table, read_sheets(file, self.encoding), self.sheet)

    def mapping(self, table: Table, raw: RawTable, last: TableReport | None = None) -> Mapping:
        same_layout = last is not None and set(last.columns) == set(raw.cells)
        mapping = last.mapping if last and same_layout else guess_mapping(table, raw)
        options = {name: getattr(self, name) for name in ("date_order", "decimal", "split_products")}
        given = {name: value for name, value in options.items() if value is not None}
        return corrected(table, raw, mapping, list(self.roles)).model_copy(update=given)


def load(**sources: Source | Upload) -> Dataset:
    """A data set from files or DataFrames, named by table: `load(purchases=frame, customers="people.xlsx")`."""
    return import_tables(sources).data


def import_tables(
    sources: dict[str, Source | Upload],
    before: Dataset | None = None,
    last: ImportReport | None = None,
    append: bool = False,
) -> Imported:
    """A given table replaces its earlier self, or with `append` adds to it. Other tables stay."""
    last = last or ImportReport()
    if unknown := set(sources) - set(TABLES):
        raise UserError(f"There is no table '{unknown.pop()}'. The tables: {', '.join(TABLES)}.")
    cleaned = {}
    for name, source in sources.items():
        upload = source if isinstance(source, Upload) else Upload(source)
        raw = upload.read(TABLES[name])
        cleaned[name] = clean(TABLES[name], raw, upload.mapping(TABLES[name], raw, last.sources.get(name)))
    reports = dict(last.sources)
    if not append and {"purchases", "holdings"} & set(cleaned):
        reports = {name: report for name, report in reports.items() if name not in ("purchases", "holdings")}
    kept_lists = set(reports) | ({"customers", "products"} if set(reports) & {"purchases", "holdings"} else set())
    reports |= {name: result.report for name, result in cleaned.items()}

    earlier = disassemble(before) if before else {}
    given = {name: result.rows for name, result in cleaned.items()}
    notes: list[str] = []
    implied = _implied_tables(given, earlier, reports, notes)
    tables = _merged(earlier, kept_lists, given, implied, append)
    _check_links(tables, given, reports, notes)
    data = assemble(tables)
    if before and "consent" in before.customers:
        data = _with_earlier_refusals(data, before, notes)
    report = ImportReport(sources=reports, imported=list(cleaned), changes=_changes(before, data), notes=notes)
    return Imported(data, report, {name: result.rejected for name, result in cleaned.items()})


def _implied_tables(given: Tables, earlier: Tables, reports: dict[str, TableReport], notes: list[str]) -> list[Tables]:
    """Reduce `given` to plain tables, and return what its wide or repeating columns said about customers and products."""
    implied = []
    if "purchases" in given:
        catalogue = given.get("products", earlier.get("products") if "products" in reports else None)
        parts = split_purchases(given["purchases"], reports["purchases"].mapping, catalogue, notes)
        given["purchases"] = parts.pop("purchases")
        implied.append(parts)
    if "holdings" in given:
        parts = split_holdings(given.pop("holdings"))
        held = parts.pop("purchases")
        if "purchases" in given:
            pairs = pd.MultiIndex.from_frame(given["purchases"][list(held)].astype("str"))
            held = _stacked([given["purchases"], held[~pd.MultiIndex.from_frame(held.astype("str")).isin(pairs)]])
        given["purchases"] = held
        implied.append(parts)
    return implied


def _merged(earlier: Tables, kept_lists: set[str], given: Tables, implied: list[Tables], append: bool) -> Tables:
    tables = {name: table for name, table in earlier.items() if name not in _LIST_KEYS or name in kept_lists}
    if "purchases" in given and not append and "purchases" not in earlier:
        tables |= {name: earlier[name] for name in _LIST_KEYS if name in earlier}
    for name, table in given.items():
        if name not in _LIST_KEYS:
            tables[name] = _appended(tables[name], table) if append and name in tables else table
    for name, key in _LIST_KEYS.items():
        old = [tables[name]] if name in tables and (append or name not in given) else []
        sides = [parts[name] for parts in implied if name in parts]
        # A catalogue that was imported as such knows names and prices better than sales lines do.
        layers = (sides + old if name == "products" else old + sides) + ([given[name]] if name in given else [])
        if layers:
            tables[name] = _overlaid(layers, key)
    return tables


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    stacked = pd.concat(tables, ignore_index=True)
    text = [name for name, values in stacked.items() if values.dtype.kind == "O"]
    return stacked.astype(dict.fromkeys(text, "str")).astype(dict.fromkeys(text, "category"))


def _appended(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Add the new rows, except that a row which stands n times in the old table absorbs n equal new ones."""
    both = _stacked([old, new])
    if "clicks" in both or "relation" in both:
        keys = both[[name for name in both if name in old and name in new]]
    else:
        keys = both[[name for name in both if name.endswith("_id")]]
        keys = keys.assign(day=both.date.dt.floor("D")) if "date" in both else keys
    group = keys.groupby(list(keys), dropna=False, observed=True, sort=False).ngroup()
    occurrence = group.groupby([group, both.index >= len(old)]).cumcount()
    # The newer copy wins, since it may carry an end date that the older one lacked.
    return both[~pd.DataFrame({"group": group, "n": occurrence}).duplicated(keep="last")].reset_index(drop=True)


def _overlaid(layers: list[pd.DataFrame], key: str) -> pd.DataFrame:
    """One row an id. For the ids and columns that it has, a later layer wins."""
    if len(layers) == 1:
        return layers[0]
    indexed = [layer.astype({key: "str"}).set_index(key) for layer in layers]
    columns = {}
    for name in dict.fromkeys(name for layer in indexed for name in layer):
        parts = [layer[name] for layer in indexed if name in layer]
        values = pd.concat([part for part in parts[:-1] if part.notna().any()] + parts[-1:])
        columns[name] = values[~values.index.duplicated(keep="last")]
    ids = indexed[0].index.append([layer.index for layer in indexed[1:]]).unique()
    return pd.DataFrame({name: values.reindex(ids) for name, values in columns.items()}, index=ids).reset_index()


def _check_links(tables: Tables, given: Tables, reports: dict[str, TableReport], notes: list[str]) -> None:
    main = next((tables[name] for name in ("purchases", "impressions") if len(tables.get(name, []))), None)
    if main is None:
        raise UserError("There is nothing to learn from. Import purchases, a holdings sheet or a click log too.")
    for name, key in (("customers", "customer_id"), ("source_events", "customer_id"), ("products", "product_id")):
        listed = given.get(name, tables.get(name))
        if name not in reports or listed is None or common_ids(listed[key], main[key]):
            continue
        problem = f"No {key.removesuffix('_id')} in {reports[name].file} appears in the purchases or clicks."
        problem = f"{problem} {mismatch_cause(listed[key], main[key])}"
        if name == "customers":
            raise UserError(f"{problem} Export both with the same ids.")
        notes.append(problem)


def _with_earlier_refusals(data: Dataset, before: Dataset, notes: list[str]) -> Dataset:
    """A file without a consent column must not turn a refusal into permission."""
    if "consent" not in data.customers:
        agreed = before.customers.customer_id[before.consents]
        data.customers["consent"] = data.customers.customer_id.isin(agreed)
        notes.append("The new files have no consent column, so earlier answers stay and new customers count as no.")
    return data


def _changes(before: Dataset | None, after: Dataset) -> list[str]:
    if before is None:
        return []
    changes = []
    for name, key in (("customers", "customer_id"), ("products", "product_id")):
        old, new = getattr(before, name)[key], getattr(after, name)[key]
        shared = common_ids(old, new)
        changes.append(f"{name.capitalize()}: {len(new) - shared:,} new, {len(old) - shared:,} gone, {len(new):,} now.")
    for name in ("purchases", "impressions", "source_events", "graph"):
        old_rows, new_rows = len(getattr(before, name)), len(getattr(after, name))
        if old_rows or new_rows:
            changes.append(f"{TABLES[name].label}: {old_rows:,} rows before, {new_rows:,} now.")
    for verb, names in (
        ("added", np.setdiff1d(after.profile.columns, before.profile.columns)),
        ("gone", np.setdiff1d(before.profile.columns, after.profile.columns)),
    ):
        if len(names):
            changes.append(f"Customer attributes {verb}: {', '.join(names)}.")
    return changes
