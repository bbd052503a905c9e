"""Which table an uploaded file or sheet holds."""

from pathlib import PurePath

import pandas as pd

from recsys.data.grid import RawTable
from recsys.data.mapping import Mapping, guess_mapping
from recsys.data.matching import common_ids
from recsys.data.schema import TABLES, plain

_MOST_DEMANDING_FIRST = ("graph", "impressions", "purchases", "holdings", "products", "customers")
_LISTS = {"holdings": "customer_id", "customers": "customer_id", "products": "product_id"}
_LEAST_FLAGS = 3  # fewer yes/no columns are more likely attributes than products
_LEAST_DISTINCT = 0.8


def guess_tables(sheets: dict[str, RawTable]) -> dict[str, str | None]:
    """The table in each sheet, or None. Where none fits, the largest is taken for purchases, to say what it lacks."""
    guesses = {name: _guess(raw, name if len(sheets) > 1 else PurePath(raw.name).stem) for name, raw in sheets.items()}
    main = next((name for name, table in guesses.items() if table in ("purchases", "holdings")), None)
    for name, table in guesses.items():
        # A sheet that describes the columns can look like a list of customers, but names none of them.
        if main and table == "customers" and not common_ids(*(_customers(sheets[each]) for each in (name, main))):
            guesses[name] = None
    if not any(guesses.values()):
        guesses[max(sheets, key=lambda name: sheets[name].cells.size)] = "purchases"
    return guesses


def _customers(raw: RawTable) -> pd.Series:
    return raw.cells[guess_mapping(TABLES["customers"], raw).roles["customer_id"]]


def _guess(raw: RawTable, title: str) -> str | None:
    """By its title where that says so, else by its columns."""
    named = [name for name in TABLES if plain(name) in plain(title)]
    for name in dict.fromkeys([*named, *_MOST_DEMANDING_FIRST]):
        mapping = guess_mapping(TABLES[name], raw)
        if not mapping.missing(TABLES[name]) and (name in named or _is_likely(name, raw, mapping)):
            flags = guess_mapping(TABLES["holdings"], raw).products if name == "customers" else []
            return "holdings" if len(flags) >= _LEAST_FLAGS else name
    return None


def _is_likely(name: str, raw: RawTable, mapping: Mapping) -> bool:
    if name not in _LISTS:
        return True
    column = mapping.roles[_LISTS[name]]
    if raw.cells[column].nunique() < _LEAST_DISTINCT * len(raw.cells):
        return False
    if name == "products":  # a bare "id" fits customers too, so a catalogue must show some other sign
        return plain(column) not in ("id", "code", "name") or bool({"margin", "price", "features"} & set(mapping.roles))
    return name == "customers" or len(mapping.products) >= _LEAST_FLAGS
