"""Wide sheets and sales lines hold several tables in one. These functions take them apart."""

import re

import numpy as np
import pandas as pd

from recsys.data.assembly import Tables
from recsys.data.consent import ANSWER
from recsys.data.dataset import columns_under
from recsys.data.mapping import Mapping
from recsys.data.schema import ATTRIBUTE, CONTACT, plain
from recsys.data.values import distinct

_LIST_MARKS = (";", "|", "\n", ",", " + ", " / ")


def split_holdings(sheet: pd.DataFrame, catalogue: pd.DataFrame | None) -> Tables:
    flags = columns_under("product:", sheet)
    rows, columns = np.nonzero(flags.to_numpy(bool))
    products = catalogue_ids(pd.Series(flags.columns, dtype="category"), catalogue)
    purchases = {"customer_id": sheet.customer_id.array.take(rows), "product_id": products.array.take(columns)}
    return {
        "purchases": pd.DataFrame(purchases),
        "customers": sheet.drop(columns="product:" + flags.columns),
        "products": pd.DataFrame({"product_id": products.drop_duplicates()}),
    }


def split_purchases(lines: pd.DataFrame, mapping: Mapping, catalogue: pd.DataFrame | None, notes: list[str]) -> Tables:
    known = set() if catalogue is None else {*catalogue.product_id, *catalogue.get("name", [])}
    cells = distinct(lines.product_id)
    if mark := _list_mark(cells, known, mapping):
        lines = _one_product_a_row(lines, mark, known)
        notes.append(f"Cells that list several products were split at {mark!r}.")
    elif mapping.split_products is None and len(whole := cells[cells.str.contains("[;|\n]") & ~cells.isin(known)]):
        notes.append(f"{whole.iloc[0][:60]!r} counts as one product. If it is a list, split it (--split-products).")
    lines = lines.assign(product_id=catalogue_ids(lines.product_id, catalogue))
    about_customer = [c for c in lines if c in ("name", "owner") or c.startswith((ATTRIBUTE, CONTACT, ANSWER))]
    about_product = [c for c in lines if c in ("product_name", "price")]
    tables = {"purchases": lines.drop(columns=about_customer + about_product)}
    if about_customer:
        in_order = lines.sort_values("date", kind="stable", na_position="first") if "date" in lines else lines
        tables["customers"] = _without_blanks(in_order).groupby("customer_id")[about_customer].last().reset_index()
    if about_product:
        summary = {name: "median" if name == "price" else "last" for name in about_product}
        products = _without_blanks(lines[["product_id", *about_product]]).groupby("product_id").agg(summary)
        tables["products"] = products.rename(columns={"product_name": "name"}).reset_index()
    return tables


def catalogue_ids(products: pd.Series, catalogue: pd.DataFrame | None) -> pd.Series:
    """A product that is given by its name in the catalogue gets its id."""
    if catalogue is None or "name" not in catalogue:
        return products
    listed = catalogue[["name", "product_id"]].astype("str").drop_duplicates("name", keep=False)
    written = distinct(products)
    named = written.map(listed.set_index("name").product_id).mask(written.isin(catalogue.product_id.astype("str")))
    if named.isna().all():
        return products
    codes, ids = pd.factorize(named.astype("str").fillna(written))
    return pd.Series(pd.Categorical.from_codes(codes[products.cat.codes], ids), products.index)


def _without_blanks(lines: pd.DataFrame) -> pd.DataFrame:
    blank = [name for name, values in lines.items() if values.dtype == "category" and "" in values.cat.categories]
    return lines.assign(**{name: lines[name].cat.remove_categories("") for name in blank})


def _list_mark(cells: pd.Series, known: set[str], mapping: Mapping) -> str | None:
    """A mark separates products when its parts are mostly products by themselves, or the header is a plural."""
    plural = re.search("products|policies|items$", plain(mapping.roles["product_id"]))
    for mark in _LIST_MARKS if mapping.split_products is not False else ():
        lists = cells[cells.str.contains(mark, regex=False) & ~cells.isin(known)]
        if len(lists):
            parts = lists.str.split(mark).explode().str.strip().drop_duplicates()
            if (
                mapping.split_products
                or (plural and mark.strip() not in ("+", "/"))
                or parts.isin(known | set(cells)).mean() >= 0.5
            ):
                return mark
    return None


def _one_product_a_row(lines: pd.DataFrame, mark: str, known: set[str]) -> pd.DataFrame:
    parts = distinct(lines.product_id).map(lambda cell: [cell] if cell in known else cell.split(mark))
    parts = parts.explode().str.strip().astype("str").rename("product_id")
    parts = parts[parts != ""]
    cell = lines.product_id.cat.codes
    lines = lines.drop(columns="product_id").assign(cell=cell).join(parts, on="cell", how="inner").drop(columns="cell")
    # A line's total belongs to no single one of its products.
    shared = lines.index.duplicated(keep=False)
    lines = lines.assign(
        **{name: lines[name].mask(shared) for name in ("amount", "price", "product_name") if name in lines}
    )
    return lines.reset_index(drop=True).astype({"product_id": "category"})
