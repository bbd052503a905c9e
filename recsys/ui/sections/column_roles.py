"""One file's preview, with the guessed role of each column for the user to correct."""

from dataclasses import replace
from typing import Any

import streamlit as st

from recsys.data.cleaning import TableReport, clean
from recsys.data.grid import RawTable
from recsys.data.importing import Upload
from recsys.data.mapping import Mapping, require_complete
from recsys.data.schema import TABLES, Role, Table
from recsys.errors import UserError
from recsys.ui import text
from recsys.workspace.snapshot import Snapshot

_PREVIEW_ROWS = 5
_TRIED_ROWS = 1_000_000  # a larger file is checked only by the import itself
_GROUPS = {
    "products": "Products (yes/no columns)",
    "attributes": "Attributes to learn from",
    "contact": "Contact details (shown, never learned from)",
}
_SPELLINGS: dict[str, tuple[str, dict[Any, str]]] = {
    "date_order": ("03/04/2024 means", {"day-first": "3 April", "month-first": "4 March"}),
    "decimal": ("1,250 means", {".": "one thousand 250", ",": "one and a quarter"}),
    "split_products": ("“A, B” in a product cell means", {True: "two products", False: "one product"}),
}


def editor(
    raw: RawTable, title: str, guess: str | None, key: str, snapshot: Snapshot | None
) -> list[tuple[str, Upload | None]]:
    """The chosen table with its upload, which is None while something is wrong. Empty if the sheet is left out."""
    about, choice = st.columns([2, 1], vertical_alignment="bottom")
    with about:
        text.heading(title, f"{text.count(len(raw.cells), 'row')}, {text.count(raw.cells.shape[1], 'column')}")
    options = [*TABLES, ""]
    name = choice.selectbox(
        "This is",
        options,
        options.index(guess or ""),
        lambda name: TABLES[name].label if name else "Not needed",
        key=f"table-{key}",
    )
    if not name:
        return []
    table, key = TABLES[name], f"{key}-{name}"
    last = snapshot.report().sources.get(name) if snapshot else None
    preview, roles = st.columns([1, 1], gap="medium")
    preview.dataframe(raw.cells.head(_PREVIEW_ROWS).astype("str"), hide_index=True)
    with roles:
        upload = _corrections(table, raw, _guess(raw, key, name, last), key)
    upload = replace(upload, **_spellings(table, key, _guess(raw, key, name, last)))
    mapping = upload.mapping(table, raw, last)
    report = _tried(raw, key, name, mapping.model_dump_json())
    with preview:
        if isinstance(report, str):
            text.problem(report)
        elif report:
            text.notice(f"{report.kept:,} rows will be kept, and {report.rejected:,} rejected.", "good")
            remarks(report)
    return [(name, None if isinstance(report, str) else upload)]


def remarks(report: TableReport) -> None:
    text.bullets(map(text.without_hints, report.remarks))


@st.cache_resource(max_entries=24, scope="session", show_spinner=False)
def _guess(_raw: RawTable, key: str, table: str, _last: TableReport | None) -> Mapping:
    return Upload(_raw).mapping(TABLES[table], _raw, _last)


@st.cache_resource(max_entries=24, scope="session", show_spinner="Checking the rows…")
def _tried(_raw: RawTable, key: str, table: str, mapping_text: str) -> TableReport | str | None:
    mapping = Mapping.model_validate_json(mapping_text)
    try:
        require_complete(TABLES[table], _raw, mapping)
        return clean(TABLES[table], _raw, mapping).report if len(_raw.cells) <= _TRIED_ROWS else None
    except UserError as error:
        return str(error)


def _corrections(table: Table, raw: RawTable, guess: Mapping, key: str) -> Upload:
    headers = list(raw.cells.columns)

    def pick(roles: list[Role]) -> list[tuple[str, str]]:
        places, picked = st.columns(2), []
        for at, role in enumerate(roles):
            index = headers.index(guess.roles[role.name]) + 1 if role.name in guess.roles else 0
            column = places[at % 2].selectbox(
                role.label, ["", *headers], index, lambda name: name or "(none)", key=f"{key}-{role.name}"
            )
            picked.append((role.name, column))
        return picked

    likely = [role for role in table.roles if role.required or role.name in guess.roles]
    picked, grouped = pick(likely), []
    groups = ["products"] * (table.name == "holdings") + ["attributes", "contact"] * table.keeps_other_columns
    for group in groups:
        grouped += _group(group, headers, guess, key)
    others = [role for role in table.roles if role not in likely]
    if others:
        with st.expander("More columns"):
            picked += pick(others)
            for group in ["attributes", "contact"] * (table.name == "purchases"):
                grouped += _group(group, headers, guess, key)
    guessed = [*guess.roles.values(), *guess.products, *guess.attributes, *guess.contact]
    # A later choice wins a column: contact details over attributes, products over both, and a role over all.
    grouped.sort(key=lambda choice: choice[0] == "products")
    return Upload(raw, [*(("ignore", column) for column in guessed), *grouped, *picked])


def _group(group: str, headers: list[str], guess: Mapping, key: str) -> list[tuple[str, str]]:
    chosen = st.multiselect(
        _GROUPS[group], headers, getattr(guess, group), key=f"{key}-{group}", placeholder="None", wrap=True
    )
    return [(group, column) for column in chosen]


def _spellings(table: Table, key: str, guess: Mapping) -> dict[str, Any]:
    chosen = {}
    with st.container(horizontal=True):
        for name, (label, meanings) in _SPELLINGS.items():
            if name != "split_products" or table.name == "purchases":
                index = list(meanings).index(known) if (known := getattr(guess, name)) is not None else None
                chosen[name] = st.selectbox(
                    label,
                    list(meanings),
                    index,
                    meanings.__getitem__,
                    key=f"{key}-{name}",
                    placeholder="Let the values decide",
                    width=260,
                )
    return chosen
