"""Which table an uploaded file or sheet holds."""

from pathlib import PurePath

from recsys.data.grid import RawTable
from recsys.data.mapping import guess_mapping
from recsys.data.schema import TABLES, plain

_MOST_DEMANDING_FIRST = ("graph", "impressions", "purchases", "holdings", "products", "customers")
_LEAST_FLAGS = 3  # fewer yes/no columns are more likely attributes than products


def guess_table(raw: RawTable, sheet: str = "") -> str | None:
    """By its name where that says so, else by its columns. None where it fits no table."""
    title = plain(sheet or PurePath(raw.name).stem)
    named = [name for name in TABLES if plain(name) in title]
    for name in dict.fromkeys([*named, *_MOST_DEMANDING_FIRST]):
        mapping = guess_mapping(TABLES[name], raw)
        if mapping.missing(TABLES[name]):
            continue
        if name == "holdings" and name not in named and len(mapping.products) < _LEAST_FLAGS:
            continue
        # A bare "id" fits customers and products alike, so a catalogue must show some other sign.
        if name == "products" and name not in named and not _is_catalogue(mapping.roles):
            continue
        if name == "customers" and len(guess_mapping(TABLES["holdings"], raw).products) >= _LEAST_FLAGS:
            return "holdings"
        return name
    return None


def _is_catalogue(roles: dict[str, str]) -> bool:
    return plain(roles["product_id"]) not in ("id", "code", "name") or bool(
        {"margin", "price", "features"} & set(roles)
    )
