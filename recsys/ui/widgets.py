"""Tables, tabs and pickers that several pages use."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from recsys.data.dataset import Dataset
from recsys.data.export import csv_bytes
from recsys.data.reading import File
from recsys.errors import UserError
from recsys.ui import text

_MOST_ROWS = 1000
_MOST_OPTIONS = 5000  # a longer list makes the browser's own search crawl


def table(
    rows: pd.DataFrame,
    name: str,
    columns: Mapping[str, Any] | None = None,
    whole: Callable[[], pd.DataFrame] | None = None,
) -> None:
    """Shows the first rows, and offers all as `name`.csv. `whole` makes them where `rows` is only a beginning."""
    shown = rows.head(_MOST_ROWS)
    dates = {column: st.column_config.DateColumn(format="D MMM YYYY") for column in shown.select_dtypes("datetime")}
    categories = dict.fromkeys(shown.select_dtypes("category"), "str")  # or every unused value is sent too
    # The grid cuts digits off where the charts round them.
    shares = {name: 3 for name, look in (columns or {}).items() if look["type_config"].get("format") == "percent"}
    st.dataframe(
        shown.astype(categories).round(shares),
        hide_index=True,
        column_config={**dates, **(columns or {})},
        placeholder="",
    )
    more = whole is not None or len(rows) > _MOST_ROWS
    download("Download all rows" if more else "Download", lambda: csv_bytes(whole() if whole else rows), f"{name}.csv")


def download(label: str, content: Callable[[], bytes | str], file: str, kind: Any = "tertiary") -> None:
    st.download_button(
        label, content, file, key=f"get-{file}", on_click="ignore", type=kind, icon=":material/download:"
    )


def percent(help: str | None = None) -> Any:
    return st.column_config.NumberColumn(format="percent", step=0.001, help=help)


def number(form: str = "%,.0f", help: str | None = None) -> Any:
    return st.column_config.NumberColumn(format=form, help=help)


def tabs(key: str, sections: Mapping[str, Callable[[], object]]) -> None:
    """Only the open tab's work is done."""
    for tab, section in zip(st.tabs(list(sections), key=key, on_change="rerun"), sections.values(), strict=True):
        if tab.open:
            with tab, mistakes_shown():
                section()


@contextmanager
def mistakes_shown() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        text.problem(error)


def product_options(data: Dataset, key: str, also: list[str] | None = None) -> list[str]:
    """Names to choose from. A huge catalogue is searched on the server first."""
    names = data.products["name"]
    if len(names) > _MOST_OPTIONS:
        wanted = st.text_input("Search the products", key=f"{key}-search", type="search")
        names = names[names.str.contains(wanted, case=False, regex=False)].head(_MOST_OPTIONS)
    return sorted({*names, *(also or [])}, key=str.casefold)


def pick_product(label: str, data: Dataset, key: str) -> int | None:
    name = st.selectbox(label, product_options(data, key), index=None, key=key, placeholder="Choose a product")
    return None if name is None else row_of_name(data, name)


def pick_products(label: str, data: Dataset, key: str, placeholder: str) -> list[int]:
    known = [name for name in st.session_state.get(key, []) if name in data.product_names]
    options = product_options(data, key, known)
    chosen = st.multiselect(label, options, key=key, placeholder=placeholder, persist_state="session", select_all=False)
    return [row_of_name(data, name) for name in chosen]


def file_of(upload: UploadedFile) -> File:
    return File(upload.name, upload.getvalue())


def row_of_name(data: Dataset, name: str) -> int:
    return int((data.product_names == name).argmax())


def people(data: Dataset) -> pd.DataFrame:
    """Customers as a manager would list them."""
    named = {"Name": data.names} if "name" in data.customers else {}
    allowed = {"May be contacted": data.consents} if "consent" in data.customers else {}
    who = pd.DataFrame({"Customer": data.customers.customer_id, **named, **allowed})
    return pd.concat([who, data.profile.rename(columns={name: f"{name} (attribute)" for name in who})], axis=1)
