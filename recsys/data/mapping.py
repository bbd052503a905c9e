"""Which column plays which role: guessed from headers and values, and corrected by the user."""

import numpy as np
from pydantic import BaseModel, ConfigDict

from recsys.data.dates import DateOrder
from recsys.data.grid import RawTable
from recsys.data.schema import CONTACT_HEADER, TRAIT_HEADER, Table, plain
from recsys.data.values import DecimalMark, parse_flags
from recsys.errors import UserError

GROUPS = ("products", "attributes", "contact")
_FLAG_SHARE = 0.9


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


def guess_mapping(table: Table, raw: RawTable) -> Mapping:
    # Dynamics hides its bookkeeping in columns that start this way.
    free = [column for column in raw.cells if not column.startswith("(Do Not Modify)")]
    roles = {}
    for role in table.roles:
        by_header = {plain(column): column for column in reversed(free)}
        if header := next((header for header in role.headers if header in by_header), None):
            roles[role.name] = by_header[header]
            free.remove(by_header[header])
    if not table.keeps_other_columns:
        traits = [column for column in free if TRAIT_HEADER.match(plain(column))]
        contact = [column for column in free if CONTACT_HEADER.search(plain(column))]
        return (
            Mapping(roles=roles, attributes=traits, contact=contact)
            if table.name == "purchases"
            else Mapping(roles=roles)
        )
    flags = [column for column in free if _holds_flags(raw, column)]
    products = [column for column in flags if table.name == "holdings" and not TRAIT_HEADER.match(plain(column))]
    contact = [column for column in free if column not in flags and CONTACT_HEADER.search(plain(column))]
    attributes = [column for column in free if column not in products + contact]
    return Mapping(roles=roles, products=products, attributes=attributes, contact=contact)


def _holds_flags(raw: RawTable, column: str) -> bool:
    data = ~np.logical_or.reduce([np.zeros(len(raw.cells), bool), *raw.not_data.values()])
    cells = raw.cells[column][data]
    flags = parse_flags(cells)
    filled = (cells != "").to_numpy()
    # A stray word is a typo in a flag column, but a 2 makes it a count, such as of children.
    return not (flags > 1).any() and (not filled.any() or (flags[filled] <= 1).mean() >= _FLAG_SHARE)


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
