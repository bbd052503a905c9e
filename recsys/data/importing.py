"""One import: clean the given tables, join them with what was there before, and say what changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.data.assembly import LIST_KEYS, Tables, assemble, disassemble
from recsys.data.cleaning import Cleaned, TableReport, clean
from recsys.data.consent import ROLES, answer_name, with_consent
from recsys.data.dataset import Dataset
from recsys.data.dates import DateOrder
from recsys.data.graph import graph_products
from recsys.data.grid import RawTable
from recsys.data.mapping import Mapping, corrected, guess_mapping, pick_sheet, remembered
from recsys.data.matching import absent_ids, common_ids, mismatch_cause, respelling, rows_of
from recsys.data.merging import Merge, own_rows
from recsys.data.reading import File, read_frame, read_sheets
from recsys.data.schema import TABLES, Table
from recsys.data.values import DecimalMark
from recsys.errors import UserError

type Source = str | Path | File | pd.DataFrame | RawTable
_REMEMBERED_LAYOUTS = 10
_SALES = {"purchases", "holdings"}
# A table, the ids it shares with others, and those others.
_LINKS = (
    ("customers", "customer_id", ("purchases", "impressions")),
    ("products", "product_id", ("purchases", "impressions")),
    ("source_items", "item_id", ("source_events",)),
    ("source_events", "customer_id", ("purchases", "impressions")),
    ("impressions", "product_id", ("purchases",)),
    ("graph", "product_id", ("purchases", "impressions")),
)


class ImportReport(BaseModel):
    sources: dict[str, TableReport] = {}  # the last file of every table in use
    imported: list[str] = []  # the tables that this import read
    changes: list[str] = []
    notes: list[str] = []
    supplied: dict[str, list[str]] = {}  # which columns of each list came from its own table, and which from sales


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

    def read(self, table: Table, last: TableReport | None = None) -> RawTable:
        if isinstance(self.source, RawTable):
            return self.source
        if isinstance(self.source, pd.DataFrame):
            return read_frame(f"The {table.option} table", self.source)
        file = self.source if isinstance(self.source, File) else File.open(self.source)
        sheets = read_sheets(file, self.encoding)
        return pick_sheet(table, sheets, self.sheet or (last.sheet if last and last.sheet in sheets else None))

    def mapping(self, table: Table, raw: RawTable, last: TableReport | None = None) -> Mapping:
        mapping = remembered(table, raw, last.layouts) if last else guess_mapping(table, raw)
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
    uploads = {name: source if isinstance(source, Upload) else Upload(source) for name, source in sources.items()}
    cleaned = {name: _cleaned(TABLES[name], uploads[name], last.sources.get(name), append) for name in uploads}
    outdated = _SALES - set(cleaned) if _SALES & set(cleaned) and not append else set()
    reports = {name: report for name, report in last.sources.items() if name not in outdated}
    reports |= {name: result.report for name, result in cleaned.items()}
    notes = [f"{last.sources[name].file} is replaced too." for name in outdated & set(last.sources)]

    merge = Merge(disassemble(before) if before else {}, dict(last.supplied), append, notes)
    tables = merge.run(cleaned)
    _check_links(tables, reports, notes)
    data = assemble(tables)
    corrected_tables = {name: result for name, result in cleaned.items() if uploads[name].roles}
    earlier = _standing_answers(before.customers, corrected_tables, notes) if before else None
    data = replace(data, customers=with_consent(data.customers, earlier, merge.answers, notes))
    if before:
        _check_new_ids(before, data, notes)
    report = ImportReport(
        sources=reports, imported=list(cleaned), changes=_changes(before, data), notes=notes, supplied=merge.supplied
    )
    return Imported(data, report, {name: result.rejected for name, result in cleaned.items()})


def _cleaned(table: Table, upload: Upload, last: TableReport | None, append: bool) -> Cleaned:
    raw = upload.read(table, last)
    result = clean(table, raw, upload.mapping(table, raw, last), last.kinds if last and append else None)
    if last:
        others = [layout for layout in last.layouts if set(layout.columns) != set(raw.cells)]
        result.report.earlier = others[:_REMEMBERED_LAYOUTS]
    return result


def _standing_answers(customers: pd.DataFrame, cleaned: dict[str, Cleaned], notes: list[str]) -> pd.DataFrame:
    """Without the answers of a column that the user has now taken out of its role."""
    for table in cleaned.keys() & {"customers", *_SALES}:
        for column in cleaned[table].report.columns:
            for role in ROLES:
                if (name := answer_name(role, table, column)) in customers and name not in cleaned[table].rows:
                    customers = customers.drop(columns=name)
                    notes.append(f"'{column}' no longer has the role {role}, so its earlier answers are dropped.")
    return customers


def _check_links(tables: Tables, reports: dict[str, TableReport], notes: list[str]) -> None:
    if not any(len(tables.get(name, [])) for name in ("purchases", "impressions")):
        raise UserError("There is nothing to learn from. Import purchases, a holdings sheet or a click log too.")
    for name, key, others in _LINKS:
        used = [tables[other][key] for other in others if len(tables.get(other, []))]
        if name not in reports or name not in tables or not used:
            continue
        listed = graph_products(tables[name]) if name == "graph" else own_rows(tables[name])[key]
        noun, file, where = key.removesuffix("_id"), reports[name].file, TABLES[others[0]].label.lower()
        if len(listed) and not any(common_ids(listed, ids) for ids in used):
            problem = f"No {noun} in {file} appears in the {where}. {mismatch_cause(listed, used[0])}"
            if name == "customers":
                raise UserError(f"{problem} Export both with the same ids.")
            notes.append(problem)
        elif name in LIST_KEYS and len(absent := absent_ids(used[0], listed)):
            cause = respelling(absent, listed, loosely=True) or f"One is {absent.iloc[0]}."
            notes.append(f"{len(absent):,} {noun}s with events are not in {file}. {cause}")


def _check_new_ids(before: Dataset, after: Dataset, notes: list[str]) -> None:
    """A file that went through a spreadsheet may bring old customers, and their opt-outs, under new ids."""
    for name in ("customers", "products"):
        old, now = (getattr(data, name)[LIST_KEYS[name]] for data in (before, after))
        if len(new := absent_ids(now, old)) and (cause := respelling(new, old)):
            notes.append(f"Some new {name} look like earlier ones, but count as different. {cause}")


def _changes(before: Dataset | None, after: Dataset) -> list[str]:
    if before is None:
        return []
    changes = []
    for name, key in (("customers", "customer_id"), ("products", "product_id")):
        old, new = getattr(before, name)[key], getattr(after, name)[key]
        shared = common_ids(old, new)
        changes.append(f"{name.capitalize()}: {len(new) - shared:,} new, {len(old) - shared:,} gone, {len(new):,} now.")
    if "consent" in after.customers or "consent" in before.customers:
        rows = rows_of(after.customers.customer_id, before.customers.customer_id)
        was, now = before.consents[rows[rows >= 0]], after.consents[rows >= 0]
        changes.append(f"Contact: {(was & ~now).sum():,} may no longer be called, {(now & ~was).sum():,} now may.")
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
