"""Which column plays which role: guessed from headers and values, and corrected by the user."""

import re

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from recsys.data.consent import is_about_consent, is_answer
from recsys.data.dates import DateOrder, looks_like_date
from recsys.data.grid import RawTable
from recsys.data.schema import AFTER_CLICK_HEADER, CONTACT_HEADER, TRAIT_HEADER, Role, Table, plain, spellings
from recsys.data.values import DecimalMark, is_missing, matches, parse_flags
from recsys.errors import UserError

GROUPS = ("products", "attributes", "contact")
_CLEAR_SHARE = 0.9  # of the filled cells, for a column to be taken for flags or dates
_SAMPLE_ROWS = 5000
_PERSONAL = (  # an e-mail address, a phone number in three styles, or a bank account
    r"^([^@\s]+@[^@\s]+\.\w+|(\+|0|\()\d[\d ()/-]{7,}\d|\d{3}[ .-]\d{3}[ .-]\d{4}|\d{10,}|[A-Z]{2}\d\d[A-Z\d ]{12,})$"
)
_OTHER_DATE = r"birth|dob|born|end|expir|until|renew|modif|updat|export|due|ship|deliver|join|since|last"


class Mapping(BaseModel):
    """A column that is in no role and no group is left out."""

    model_config = ConfigDict(frozen=True)

    roles: dict[str, str] = {}
    products: list[str] = []  # the flag columns of a holdings sheet
    attributes: list[str] = []
    contact: list[str] = []  # shown, never learned from
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    split_products: bool | None = None  # whether a cell can list several; None lets the values decide

    def missing(self, table: Table) -> list[str]:
        roles = [role.name for role in table.roles if role.required and role.name not in self.roles]
        return roles + ["products"] * (table.name == "holdings" and not self.products)


class Layout(BaseModel):
    columns: list[str]
    mapping: Mapping


def guess_mapping(table: Table, raw: RawTable) -> Mapping:
    rows = np.flatnonzero(~np.logical_or.reduce([np.zeros(len(raw.cells), bool), *raw.not_data.values()]))
    sample = raw.cells.take(rows[:: len(rows) // _SAMPLE_ROWS + 1]).astype("str").astype("category")
    roles = _roles_by_header(table, list(sample))
    # Dynamics hides its bookkeeping in columns that start this way.
    free = [column for column in sample if column not in roles.values() and not column.startswith("(Do Not Modify)")]
    for role in table.roles:
        if role.name not in roles and (column := _role_by_content(role, sample[free])):
            roles[role.name] = column
            free.remove(column)
    if table.name == "products":
        return Mapping(roles=roles, attributes=free)
    if not table.keeps_other_columns and table.name != "purchases":
        return Mapping(roles=roles)

    rules = [column for column in free if is_about_consent(column)]
    free = [column for column in free if column not in rules]
    flags = _flag_columns(raw.cells[free].take(rows)) if table.name == "holdings" else []
    products = [column for column in flags if not TRAIT_HEADER.match(plain(column))]
    personal = [column for column in free if column not in flags and _is_personal(column, sample[column])]
    attributes = [column for column in free if column not in products + personal]
    if table.name == "impressions":
        return Mapping(
            roles=roles, attributes=[name for name in attributes if not AFTER_CLICK_HEADER.match(plain(name))]
        )
    if table.name == "purchases":
        attributes = [column for column in attributes if TRAIT_HEADER.match(plain(column))]
        personal = [column for column in personal if CONTACT_HEADER.search(plain(column))]
    return Mapping(roles=roles, products=products, attributes=attributes, contact=personal + rules)


def _roles_by_header(table: Table, columns: list[str]) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role in table.roles:
        free = [column for column in reversed(columns) if column not in roles.values()]
        by_header = {spellings(column)[exact]: column for exact in (1, 0) for column in free}
        if header := next((header for header in role.headers if header in by_header), None):
            roles[role.name] = by_header[header]
    return roles


def _role_by_content(role: Role, cells: pd.DataFrame) -> str | None:
    if role.name in ("consent", "opt_out"):
        return next((column for column in cells if is_answer(role.name, column, cells[column])), None)
    if role.name != "date":
        return None
    dated = [name for name in cells if not re.search(_OTHER_DATE, plain(name)) and not is_about_consent(name)]
    dated = [name for name in dated if looks_like_date(cells[name]).mean() >= _CLEAR_SHARE] if len(cells) else []
    return dated[0] if len(dated) == 1 else None


def _share(cells: pd.Series, fitting: np.ndarray) -> float:
    filled = ~is_missing(cells)
    return float(fitting[filled].mean()) if filled.any() else 0.0


def _is_personal(column: str, cells: pd.Series) -> bool:
    """By its header, unless it only holds flags, or by its values."""
    named = CONTACT_HEADER.search(plain(column)) and _share(cells, parse_flags(cells) <= 1) < 1
    return bool(named) or _share(cells, matches(cells, _PERSONAL) & ~looks_like_date(cells)) >= 0.5


def _flag_columns(cells: pd.DataFrame) -> list[str]:
    flags = {column: parse_flags(values) for column, values in cells.items()}
    mostly = [name for name in cells if _share(cells[name], flags[name] <= 1) >= _CLEAR_SHARE]
    sure = [name for name in mostly if not (flags[name] > 1).any()]
    if not sure:
        return []
    # Among the flag columns, a 2 is a second policy; elsewhere it makes a count, such as of children.
    counts = [name for name in cells.loc[:, sure[0] : sure[-1]] if name in mostly]
    # Where a blank means no, a product that nobody holds is an empty column.
    blank_is_no = all(is_missing(cells[name]).any() for name in sure)
    empty = [name for name in cells.loc[:, sure[0] :] if blank_is_no and is_missing(cells[name]).all()]
    return [name for name in cells if name in counts or (name in empty and not CONTACT_HEADER.search(plain(name)))]


def remembered(table: Table, raw: RawTable, layouts: list[Layout]) -> Mapping:
    """Columns keep their roles from the most similar earlier layout, and new ones are guessed."""
    by_header = {plain(column): column for column in raw.cells}

    def similarity(layout: Layout) -> float:
        headers = set(map(plain, layout.columns))
        return len(headers & by_header.keys()) / len(headers | by_header.keys())

    layout = max(layouts, key=similarity)
    last, now = layout.mapping, {old: old if old in raw.cells else by_header.get(plain(old)) for old in layout.columns}
    if similarity(layout) < 0.5 and not all(now[last.roles[role.name]] for role in table.roles if role.required):
        return guess_mapping(table, raw)
    roles = {role: now[column] for role, column in last.roles.items() if now[column]}
    groups = {group: [now[column] for column in getattr(last, group) if now[column]] for group in GROUPS}
    if new := [column for column in raw.cells if column not in now.values()]:
        guess = guess_mapping(table, raw)
        for role, column in guess.roles.items():
            if column in new and roles.setdefault(role, column) != column:
                groups["contact"].append(column)
        groups = {group: used + [c for c in getattr(guess, group) if c in new] for group, used in groups.items()}
    return last.model_copy(update={"roles": roles, **groups})


def corrected(table: Table, raw: RawTable, mapping: Mapping, choices: list[tuple[str, str]]) -> Mapping:
    """Apply (role, column) choices. An empty column clears a role; the role `ignore` drops a column."""
    roles = dict(mapping.roles)
    groups = {group: list(getattr(mapping, group)) for group in GROUPS}
    known = [*(role.name for role in table.roles), *GROUPS, "ignore"]
    if any(role == "products" for role, _ in choices):
        groups["attributes"] += groups["products"]
        groups["products"] = []
    for role, written in choices:
        if role not in known:
            raise UserError(f"The {table.option} table has no role '{role}'. Its roles: {', '.join(known)}.")
        roles.pop(role, None)
        for column in _columns_named(raw, written):
            roles = {other: used for other, used in roles.items() if used != column}
            groups = {group: [used for used in members if used != column] for group, members in groups.items()}
            if role in groups:
                groups[role].append(column)
            elif role != "ignore":
                roles[role] = column
    return mapping.model_copy(update={"roles": roles, **groups})


def _columns_named(raw: RawTable, written: str) -> list[str]:
    by_header = {plain(column): column for column in raw.cells}
    names = [written] if written in raw.cells or plain(written) in by_header else written.split(",")
    for name in filter(None, names):
        if name not in raw.cells and plain(name) not in by_header:
            raise UserError(f"{raw.name} has no column '{name}'. Its columns: {list_columns(raw)}.")
    return [name if name in raw.cells else by_header[plain(name)] for name in names if name]


def list_columns(raw: RawTable, most: int = 25) -> str:
    return ", ".join(name[:40] for name in raw.cells.columns[:most]) + ", …" * (raw.cells.shape[1] > most)


def require_complete(table: Table, raw: RawTable, mapping: Mapping) -> None:
    for role in mapping.missing(table):
        what = "yes/no product columns" if role == "products" else f"{role.removesuffix('_id')} column"
        raise UserError(
            f"{raw.name} has no {what} that we recognise. Its columns: {list_columns(raw)}. If it is among them, "
            f"choose it (--map {table.option}.{role}=COLUMN); if not, export the file again with it."
        )


def fitting_sheets(table: Table, sheets: dict[str, RawTable]) -> list[str]:
    """The sheets that could hold this table; failing that, the largest."""
    named = [name for name in sheets if plain(name) == plain(table.name)]
    complete = [name for name, raw in sheets.items() if not guess_mapping(table, raw).missing(table)]
    return named or complete or [max(sheets, key=lambda name: sheets[name].cells.size)]


def pick_sheet(table: Table, sheets: dict[str, RawTable], wanted: str | None) -> RawTable:
    first = next(iter(sheets.values()))
    if len(sheets) == 1 and (wanted is None or "" in sheets):
        return first
    fitting = fitting_sheets(table, sheets) if wanted is None else [wanted] * (wanted in sheets)
    if len(fitting) != 1:
        problem = "has several sheets that could hold the table" if fitting else f"has no sheet '{wanted}'"
        raise UserError(
            f"{first.name} {problem}. Choose one of {', '.join(fitting or sheets)} (--sheet {table.option}=NAME)."
        )
    return sheets[fitting[0]]
