"""From a mapped table of text to typed rows. Every row read is either kept or rejected with a reason."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.data.dates import looks_like_date, parse_dates
from recsys.data.graph import ENTITY_TYPES
from recsys.data.grid import RawTable
from recsys.data.mapping import Mapping, require_complete
from recsys.data.schema import ATTRIBUTE, CONTACT, Role, Table, plain
from recsys.data.values import (
    distinct,
    is_missing,
    looks_numeric,
    matches,
    parse_flags,
    parse_numbers,
    per_value,
)
from recsys.errors import UserError

_ROUNDED_ID = r"^\d(?:[.,]\d+)?[eE]\+\d\d$"
_NOT_A_SALE = r"(?i)cancel|return|refund|void|reject|declin|lost|storn|отмен|возврат"
_ALLOWS = r"(?i)^(allow(ed)?|opt(ed)?[ -]?in|subscribed)$"
_GRANTS = r"(?i)^(given|granted|agreed|consented)$"
_TYPED_SHARE = 0.9  # an attribute is a number or a date when this share of its filled cells are


class TableReport(BaseModel):
    file: str
    columns: list[str]
    mapping: Mapping
    read: int
    kept: int
    reasons: dict[str, int]
    notes: list[str]

    @property
    def rejected(self) -> int:
        return sum(self.reasons.values())


@dataclass(frozen=True, eq=False)
class Cleaned:
    rows: pd.DataFrame  # under role names; ids and text are categorical
    rejected: pd.DataFrame  # line, reason and the cells as read
    report: TableReport


def clean(table: Table, raw: RawTable, mapping: Mapping) -> Cleaned:
    require_complete(table, raw, mapping)
    return _Cleaner(table, raw, mapping).run()


class _Cleaner:
    def __init__(self, table: Table, raw: RawTable, mapping: Mapping) -> None:
        self.table, self.raw, self.mapping = table, raw, mapping
        self.reasons: list[str] = []
        self.verdicts = np.full(len(raw.cells), -1, np.int16)  # an index into reasons; -1 keeps the row
        self.notes: list[str] = []

    def run(self) -> Cleaned:
        for reason, rows in self.raw.not_data.items():
            self.reject(rows, reason)
        mapped = [role for role in self.table.roles if role.name in self.mapping.roles]
        rows = pd.DataFrame({role.name: self.role_values(role) for role in mapped})
        rows = self.with_consent(self.with_full_name(rows))
        checks = {"purchases": self.check_sales, "impressions": self.check_clicks, "graph": self.check_links}
        if check := checks.get(self.table.name):
            rows = check(rows)
        others = {ATTRIBUTE + name: self.attribute_values(name) for name in self.mapping.attributes}
        others |= {CONTACT + name: self.raw.cells[name] for name in self.mapping.contact}
        others |= {f"product:{name}": self.flag_values(name) for name in self.mapping.products}
        rows = pd.concat([rows, pd.DataFrame(others, index=rows.index)], axis=1)
        if self.table.name in ("customers", "holdings", "products", "source_items"):
            rows = self.without_duplicates(rows)
        return self.finish(rows)

    def reject(self, rows: np.ndarray | pd.Series, reason: str) -> None:
        if rows.any() and (fresh := np.asarray(rows) & (self.verdicts < 0)).any():
            self.verdicts[fresh] = len(self.reasons)
            self.reasons.append(reason)

    def subject(self, column: str) -> str:
        return f"{self.raw.name}, column '{column}'"

    def numbers(self, column: str) -> np.ndarray:
        point_is_usual = self.raw.separator in ("", ",")
        return parse_numbers(self.raw.cells[column], self.subject(column), self.mapping.decimal, point_is_usual)

    def dates(self, column: str) -> np.ndarray:
        return parse_dates(self.raw.cells[column], self.subject(column), self.mapping.date_order)

    def role_values(self, role: Role) -> pd.Series | np.ndarray:
        column = self.mapping.roles[role.name]
        cells = self.raw.cells[column]
        if role.kind == "text":
            return cells
        if role.kind == "id":
            self.reject(cells == "", f"no {role.label.lower()}")
            self.reject(matches(cells, _ROUNDED_ID), "an id that Excel rounded, like 1.23E+15 (export it as text)")
            return cells
        values = self.dates(column) if role.kind == "date" else self.numbers(column)
        self.reject(pd.isna(values) & ~is_missing(cells), f"'{column}' is not a {role.kind}")
        if role.name == "date":
            self.reject(values > pd.Timestamp.today() + pd.Timedelta(days=366), f"'{column}' is over a year ahead")
        return values

    def attribute_values(self, column: str) -> pd.Series | np.ndarray:
        cells = self.raw.cells[column]
        filled = ~is_missing(cells) & (self.verdicts < 0)
        if not filled.any():
            return _one_spelling(cells)
        named_as_date = re.search("date|since|birthday|dob|joined", plain(column))
        serials = matches(cells, r"^([1-7]\d{4}|(19|20)\d{6})$") if named_as_date else False
        flags = parse_flags(cells)
        if (looks_like_date(cells) | serials)[filled].mean() >= _TYPED_SHARE:
            values = self.dates(column)
        elif (flags[filled] <= 1).all():
            # A sheet that marks yes with an x leaves no blank.
            known = filled if (flags[filled] == 0).any() else ~np.isnan(flags)
            return pd.Series(pd.Categorical.from_codes(np.where(known, flags, -1).astype(int), ["no", "yes"]))
        elif looks_numeric(cells)[filled].mean() >= _TYPED_SHARE and not matches(cells, r"^0\d").any():
            values = self.numbers(column)
        else:
            return _one_spelling(cells)
        if unread := int((pd.isna(values) & filled).sum()):
            line = self.raw.lines[pd.isna(values) & filled][0]
            self.notes.append(f"'{column}': {unread:,} unreadable values count as blank, the first on line {line}.")
        return values

    def flag_values(self, column: str) -> np.ndarray:
        flags = parse_flags(self.raw.cells[column])
        self.reject(np.isnan(flags), f"'{column}' is neither yes nor no")
        return flags > 0

    @staticmethod
    def with_full_name(rows: pd.DataFrame) -> pd.DataFrame:
        parts = [rows.pop(part).astype("str") for part in ("first_name", "last_name") if part in rows]
        if parts and "name" not in rows:
            rows["name"] = (parts[0] + " " + parts[1] if len(parts) == 2 else parts[0]).str.strip()
        return rows

    @staticmethod
    def with_consent(rows: pd.DataFrame) -> pd.DataFrame:
        """Only a clear yes is consent, and only a clear no or a blank is no opt-out."""
        answers = []
        if "consent" in rows:
            cells = rows.pop("consent")
            answers.append((parse_flags(cells) == 1) | matches(cells, _ALLOWS) | matches(cells, _GRANTS))
        if "opt_out" in rows:
            cells = rows.pop("opt_out")
            answers.append((parse_flags(cells) == 0) | matches(cells, _ALLOWS))
        return rows.assign(consent=np.logical_and.reduce(answers)) if answers else rows

    def check_sales(self, rows: pd.DataFrame) -> pd.DataFrame:
        if "status" in rows:
            self.reject(matches(rows.pop("status"), _NOT_A_SALE), "cancelled or returned")
        if "quantity" in rows:
            self.reject(rows.quantity <= 0, "a return: the quantity is not above zero")
        if "price" in rows and "amount" not in rows:
            rows["amount"] = rows.price * rows.get("quantity", 1)
        if "amount" in rows:
            self.reject(rows.amount < 0, "a refund: the amount is below zero")
        return rows

    def check_clicks(self, rows: pd.DataFrame) -> pd.DataFrame:
        clicks = parse_flags(rows.clicks)
        shown = rows.impressions.fillna(1) if "impressions" in rows else pd.Series(1.0, rows.index)
        self.reject(np.isnan(clicks), "clicks are neither a count nor yes or no")
        self.reject(shown < 1, "shown less than once")
        self.reject(clicks > shown, "more clicks than times shown")
        return rows.assign(clicks=clicks, impressions=shown)

    def check_links(self, rows: pd.DataFrame) -> pd.DataFrame:
        for end in ("head_type", "tail_type"):
            rows[end] = per_value(rows[end], lambda values: values.str.lower())
            self.reject(~rows[end].isin(ENTITY_TYPES), "a type other than product, feature or need")
        return rows

    def without_duplicates(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The first row of an id stays. It keeps a later row's refusal of contact, and its products."""
        ids = rows.iloc[:, 0].cat.codes.where(self.verdicts < 0)
        repeats = ids.duplicated() & ids.notna()
        if repeats.any():
            merges = {name: "max" for name in rows if name.startswith("product:")} | {"consent": "min"}
            for name in rows.columns.intersection(list(merges)):
                rows[name] = rows[name].astype(float).groupby(ids).transform(merges[name]) > 0
            self.reject(repeats, "a duplicate of an earlier row's id")
        return rows

    def finish(self, rows: pd.DataFrame) -> Cleaned:
        bad = self.verdicts >= 0
        reasons = pd.Categorical.from_codes(self.verdicts[bad], pd.Index(self.reasons, dtype="str"))
        counts = {str(reason): int(count) for reason, count in reasons.value_counts().items()}
        if bad.all():
            cause = f"The first, on line {self.raw.lines[0]}: {reasons[0]}" if len(bad) else "It has only a header"
            raise UserError(f"{self.raw.name} has no usable row. {cause}. Check the file and its column roles.")
        cells = self.raw.cells[bad].astype("str").reset_index(drop=True)
        lead = pd.DataFrame({"line": self.raw.lines[bad], "reason": reasons.astype("str")})
        rejected = pd.concat([lead, cells.rename(columns={name: f"{name} (in the file)" for name in lead})], axis=1)
        report = TableReport(
            file=self.raw.name,
            columns=list(self.raw.cells),
            mapping=self.mapping,
            read=len(bad),
            kept=int((~bad).sum()),
            reasons=counts,
            notes=self.notes,
        )
        return Cleaned(rows[~bad].reset_index(drop=True) if bad.any() else rows, rejected, report)


def _one_spelling(cells: pd.Series) -> pd.Series:
    """A category column in which 'Married' and 'MARRIED' are one value, spelled as most rows have it."""
    values = distinct(cells)
    by_use = values.iloc[np.argsort(-np.bincount(cells.cat.codes, minlength=len(values)), kind="stable")]
    usual = by_use.groupby(by_use.str.lower()).transform("first").sort_index()
    codes, spellings = pd.factorize(usual.mask(values == ""), sort=True)
    return pd.Series(pd.Categorical.from_codes(codes[cells.cat.codes.to_numpy()], spellings))
