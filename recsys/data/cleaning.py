"""From a mapped table of text to typed rows. Every row read is either kept or rejected with a reason."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from recsys.data import consent
from recsys.data.dates import PLACEHOLDER, UNIT, looks_like_date, parse_dates
from recsys.data.graph import ENTITY_TYPES
from recsys.data.grid import RawTable
from recsys.data.mapping import GROUPS, Layout, Mapping, require_complete
from recsys.data.schema import ATTRIBUTE, CONTACT, Role, Table, plain
from recsys.data.values import (
    Ambiguous,
    distinct,
    is_missing,
    looks_numeric,
    matches,
    parse_flags,
    parse_numbers,
    per_value,
)
from recsys.errors import UserError

type AttributeKind = Literal["date", "flag", "number", "text"]

_LISTS = ("customers", "holdings", "products", "source_items")
_ROUNDED_ID = r"^\d(?:[.,]\d+)?[eE]\+\d\d$"
_NO_ID = r"^(#(N/A|NV|REF!|VALUE!|NAME\?)|\\N)$"
_SUSPECT_ID = r"(?i)^(null|nan|none|unknown|guest|anonymous)$"
_NOT_A_SALE = (
    r"(?i)cancel|\breturn(s|ed)?\b|refund(ed)?\b|void|reject|declin|lost|fail|revers|credit ?(note|memo)|"
    r"storn|отмен|возврат"
)
_STILL_A_SALE = r"(?i)^(not|non?|partial(ly)?)[ _-]?(cancel|return|refund)"
_NOT_YET_A_SALE = r"(?i)quot|draft|abandon|prospect|qualif|propos|negotiat"
_WON = r"(?i)(\b|_|closed)won$"
_ENDED = r"(?i)lapse|expired|terminat|inactive|\bended|matured|surrender|churn|gekündigt"
_TYPED_SHARE = 0.9  # an attribute is a number or a date when this share of its filled cells are


class TableReport(Layout):
    file: str
    read: int
    kept: int
    reasons: dict[str, int]
    notes: list[str]
    sheet: str = ""
    kinds: dict[str, AttributeKind] = Field(default_factory=dict)
    earlier: list[Layout] = Field(default_factory=list)  # other layouts of this table, the latest first

    @property
    def layouts(self) -> list[Layout]:
        return [Layout(columns=self.columns, mapping=self.mapping), *self.earlier]

    @property
    def rejected(self) -> int:
        return sum(self.reasons.values())

    @property
    def remarks(self) -> list[str]:
        return [f"{count:,} rejected: {reason}" for reason, count in self.reasons.items()] + self.notes


@dataclass(frozen=True, eq=False)
class Cleaned:
    rows: pd.DataFrame  # under role names; ids and text are categorical
    rejected: pd.DataFrame  # line, reason and the cells as read
    report: TableReport


def clean(table: Table, raw: RawTable, mapping: Mapping, kinds: dict[str, AttributeKind] | None = None) -> Cleaned:
    """`kinds` holds attributes to the types they had before, which a few added rows might not show."""
    require_complete(table, raw, mapping)
    return _Cleaner(table, raw, mapping, dict(kinds or {})).run()


class _Cleaner:
    def __init__(self, table: Table, raw: RawTable, mapping: Mapping, kinds: dict[str, AttributeKind]) -> None:
        self.table, self.raw, self.mapping, self.kinds = table, raw, mapping, kinds
        self.reasons: dict[str, int] = {}
        self.verdicts = np.full(len(raw.cells), -1, np.int16)  # an index into reasons; -1 keeps the row
        self.notes: list[str] = []

    def run(self) -> Cleaned:
        for reason, rows in self.raw.not_data.items():
            self.reject(rows, reason)
        mapped = [role for role in self.table.roles if role.name in self.mapping.roles.keys() - consent.ROLES]
        rows = self.with_full_name(pd.DataFrame({role.name: self.role_values(role) for role in mapped}, copy=False))
        checks = {
            "purchases": self.check_sales,
            "products": self.check_margins,
            "impressions": self.check_clicks,
            "graph": self.check_links,
        }
        if check := checks.get(self.table.name):
            rows = check(rows)
        others = {ATTRIBUTE + name: self.attribute_values(name) for name in self.mapping.attributes}
        others |= {CONTACT + name: self.raw.cells[name] for name in self.mapping.contact}
        others |= {f"product:{name}": self.flag_values(name) for name in self.mapping.products}
        rows = pd.concat([rows, pd.DataFrame(others | self.answers(), index=rows.index)], axis=1)
        if self.table.name in _LISTS:
            rows = self.without_duplicates(rows)
        self.note_the_reading()
        return self.finish(rows)

    def reject(self, rows: np.ndarray | pd.Series, reason: str) -> None:
        if rows.any() and (fresh := np.asarray(rows) & (self.verdicts < 0)).any():
            self.verdicts[fresh] = self.reasons.setdefault(reason, len(self.reasons))

    def note(self, rows: np.ndarray, column: str, remark: str) -> None:
        if rows.any() and (found := np.flatnonzero(rows & (self.verdicts < 0))).size:
            example = f"'{self.raw.cells[column].iloc[found[0]][:40]}' on line {self.raw.lines[found[0]]}"
            self.notes.append(f"'{column}': {len(found):,} {remark}, such as {example}.")

    def note_the_reading(self) -> None:
        if self.raw.encoding and not self.raw.encoding.lower().startswith("utf"):
            self.notes.append(f"Read as {self.raw.encoding}. If letters look wrong, choose the encoding (--encoding).")
        used = set(self.mapping.roles.values()).union(*(getattr(self.mapping, group) for group in GROUPS))
        if unused := [column for column in self.raw.cells if column not in used]:
            self.notes.append(f"Columns left out: {', '.join(unused[:25])}{', …' * (len(unused) > 25)}.")

    def parsed(self, column: str, kind: str, parse: Callable[[pd.Series, str], np.ndarray]) -> np.ndarray:
        """Where a column does not show its spelling, the file's other columns of that kind may."""
        cells, subject = self.raw.cells[column], f"{self.raw.name}, column '{column}'"
        try:
            return parse(cells, subject)
        except Ambiguous:
            peers = [self.mapping.roles.get(role.name) for role in self.table.roles if role.kind == kind]
            peers += self.mapping.attributes
            values = pd.concat([distinct(self.raw.cells[name]) for name in [column, *peers] if name])
            return parse(cells.cat.set_categories(values.unique()), subject)

    def numbers(self, column: str) -> np.ndarray:
        decimal, point_is_usual = self.mapping.decimal, self.raw.point_is_usual
        return self.parsed(column, "number", lambda cells, name: parse_numbers(cells, name, decimal, point_is_usual))

    def dates(self, column: str, years_ahead: int) -> np.ndarray:
        order = self.mapping.date_order
        return self.parsed(column, "date", lambda cells, name: parse_dates(cells, name, order, years_ahead))

    def role_values(self, role: Role) -> pd.Series | np.ndarray:
        column = self.mapping.roles[role.name]
        cells = self.raw.cells[column]
        if role.name in ("category", "owner"):
            return _one_spelling(cells)
        if role.kind == "text":
            return cells
        if role.kind == "id":
            self.reject(matches(cells, f"^$|{_NO_ID}"), f"no {role.label.lower()}")
            self.reject(matches(cells, _ROUNDED_ID), "an id that Excel rounded, like 1.23E+15 (export it as text)")
            self.note(matches(cells, _SUSPECT_ID), column, "rows have an id that may stand for nobody")
            return cells
        values = (
            self.numbers(column) if role.kind == "number" else self.dates(column, 60 if role.name != "date" else 10)
        )
        unreadable = pd.isna(values) & ~is_missing(cells)
        if self.table.name in _LISTS:
            self.note(unreadable, column, "unreadable values count as blank")
        else:
            self.reject(unreadable, f"'{column}' is not a {role.kind}")
        if role.name == "date":
            next_year = np.datetime64("today") + np.timedelta64(366, "D")
            self.reject(values > next_year, f"'{column}' is over a year ahead")
        return _without_placeholders(values)

    def attribute_values(self, column: str) -> pd.Series | np.ndarray:
        cells = self.raw.cells[column]
        filled = ~is_missing(cells) & (self.verdicts < 0)
        if column not in self.kinds and filled.any():
            self.kinds[column] = _kind_of(column, cells, filled)
        kind = self.kinds.get(column, "text")
        if kind == "text":
            return _one_spelling(cells)
        if kind == "flag":
            flags = parse_flags(cells)
            # A sheet that marks yes with an x has no blanks: they are its no.
            known = (flags <= 1) & (filled if (flags[filled] == 0).any() else True)
            values = pd.Series(pd.Categorical.from_codes(np.where(known, flags, -1).astype(int), ["no", "yes"]))
        elif kind == "number":
            values = self.numbers(column)
        else:
            values = self.dates(column, 0 if re.search("birth|dob|born|geburt", plain(column)) else 10)
        self.note(np.asarray(pd.isna(values)) & filled, column, "unreadable values count as blank")
        return _without_placeholders(values)

    def flag_values(self, column: str) -> np.ndarray:
        """A premium or a start date in a product's column also says that it is held."""
        cells = self.raw.cells[column]
        flags = parse_flags(cells)
        if np.isnan(flags).any():
            stated = looks_like_date(cells) | looks_numeric(cells)
            flags = np.where(np.isnan(flags) & stated, matches(cells, "[1-9]"), flags)
        self.reject(np.isnan(flags), f"'{column}' is neither yes nor no")
        return flags > 0

    @staticmethod
    def with_full_name(rows: pd.DataFrame) -> pd.DataFrame:
        parts = [rows.pop(part).astype("str") for part in ("first_name", "last_name") if part in rows]
        if parts and "name" not in rows:
            rows["name"] = (parts[0] + " " + parts[1] if len(parts) == 2 else parts[0]).str.strip()
        return rows

    def answers(self) -> dict[str, np.ndarray]:
        """Whether each row's customer allows contact, by each column. One refusal on any of their rows decides."""
        answers: dict[str, np.ndarray] = {}
        cells = self.raw.cells
        for role in consent.ROLES:
            more = [name for name in self.mapping.contact if consent.is_answer(role, name, cells[name])]
            columns = [name for name in [self.mapping.roles.get(role)] if name]
            columns += [name for name in more if consent.is_about_calls(name)]
            self.notes += [f"'{name}' also decides who may be called." for name in more if name in columns]
            self.notes += [
                f"'{name}' is about another channel and bars no call." for name in more if name not in columns
            ]
            for name in columns:
                self.note(consent.is_unclear(role, cells[name]), name, "unclear answers count as a refusal")
                customer = cells[self.mapping.roles["customer_id"]].cat.codes.to_numpy()
                allowed = np.bincount(customer, ~consent.allows(role, cells[name]))[customer] == 0
                key = consent.answer_name(role, self.table.name, name)
                answers[key] = allowed & answers.get(key, True)
        return answers

    def check_sales(self, rows: pd.DataFrame) -> pd.DataFrame:
        if "cancelled" in rows:
            cells = rows.pop("cancelled")
            self.reject((parse_flags(cells) != 0) & ~is_missing(cells), "cancelled or returned")
        if "status" in rows:
            rows = self.check_status(rows, rows.pop("status"))
        if "quantity" in rows:
            self.reject(rows.quantity <= 0, "a return: the quantity is not above zero")
        if "price" in rows and "amount" not in rows:
            rows["amount"] = rows.price * rows.get("quantity", 1)
        if "amount" in rows:
            self.reject(rows.amount < 0, "a refund: the amount is below zero")
        return rows

    def check_status(self, rows: pd.DataFrame, status: pd.Series) -> pd.DataFrame:
        column = self.mapping.roles["status"]
        self.reject(matches(status, _NOT_A_SALE) & ~matches(status, _STILL_A_SALE), "cancelled or returned")
        won = matches(status, _WON)
        self.reject(~won if won.any() else matches(status, _NOT_YET_A_SALE), "a quote or an open deal")
        counted = status[self.verdicts < 0].value_counts()
        listed = ", ".join(value or "blank" for value in counted.index[counted > 0][:12])
        self.notes.append(f"'{column}': these count as purchases: {listed}.")
        end = rows["end_date"] if "end_date" in rows else pd.Series(pd.NaT, rows.index, UNIT)
        today = pd.Timestamp.today().normalize()
        # Closed is the end of an account, but the completion of an order.
        ended = matches(status, _ENDED + "|^closed$" * bool(matches(status, "(?i)^active$").any()))
        if (open_ended := ended & ~(end < today).to_numpy()).any():
            self.note(open_ended, column, "rows have ended on no given day, and count as ended yesterday")
            rows["end_date"] = end.mask(open_ended, today - pd.Timedelta(days=1))
        return rows

    def check_margins(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A margin is money. One that is given as a share of the price is turned into money."""
        if "margin" not in rows:
            return rows
        column, price = self.mapping.roles["margin"], rows.get("price", pd.Series(np.nan, rows.index))
        signed, named = matches(self.raw.cells[column], "%").any(), re.search("(?i)%|percent|pct", column)
        if not signed and rows.margin.abs().max() <= 1 and (named or price.median() > 20):
            share = rows.margin
        elif signed or named:
            share = rows.margin / 100
        else:
            return rows
        self.notes.append(f"'{column}' is read as a share of the price. A product without a price has no margin.")
        return rows.assign(margin=share * price)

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
        """The first row of an id stays. It gains the products of later rows."""
        ids = rows.iloc[:, 0].cat.codes.where(self.verdicts < 0)
        repeats = ids.duplicated() & ids.notna()
        if repeats.any():
            for name in (f"product:{column}" for column in self.mapping.products):
                rows[name] = rows[name].astype(float).groupby(ids).transform("max") > 0
            self.reject(repeats, "a duplicate of an earlier row's id")
        return rows

    def finish(self, rows: pd.DataFrame) -> Cleaned:
        bad = self.verdicts >= 0
        reasons = pd.Categorical.from_codes(self.verdicts[bad], pd.Index(list(self.reasons), dtype="str"))
        counts = {str(reason): int(count) for reason, count in reasons.value_counts().items()}
        if bad.all():
            cause = f"The first, on line {self.raw.lines[0]}: {reasons[0]}" if len(bad) else "It has only a header"
            raise UserError(f"{self.raw.name} has no usable row. {cause}. Check the file and its column roles.")
        cells = self.raw.cells[bad].reset_index(drop=True).astype("str")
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
            sheet=self.raw.sheet,
            kinds=self.kinds,
        )
        return Cleaned(rows[~bad].reset_index(drop=True) if bad.any() else rows, rejected, report)


def _kind_of(column: str, cells: pd.Series, filled: np.ndarray) -> AttributeKind:
    named_as_date = re.search("date|datum|since|birthday|dob|joined", plain(column))
    serials = matches(cells, r"^([1-7]\d{4}(\.\d+)?|(19|20)\d{6})$") if named_as_date else False
    if (looks_like_date(cells) | serials)[filled].mean() >= _TYPED_SHARE:
        return "date"
    # A lone letter such as F or N is more likely a code than a no.
    if (parse_flags(cells)[filled] <= 1).all() and not matches(cells, "(?i)^[fnjt]$")[filled].all():
        return "flag"
    is_code = matches(cells, r"^0\d").any() or re.search("zip|postcode|postal|plz", plain(column))
    return "number" if looks_numeric(cells)[filled].mean() >= _TYPED_SHARE and not is_code else "text"


def _without_placeholders(values: pd.Series | np.ndarray) -> pd.Series | np.ndarray:
    return np.where(values < PLACEHOLDER, np.datetime64("NaT", "ms"), values) if values.dtype.kind == "M" else values


def _one_spelling(cells: pd.Series) -> pd.Series:
    """A category column in which 'Married' and 'MARRIED' are one value, spelled as most rows have it."""
    values = distinct(cells)
    by_use = values.iloc[np.argsort(-np.bincount(cells.cat.codes, minlength=len(values)), kind="stable")]
    simple = by_use.str.normalize("NFKC").str.lower().str.rstrip(".")
    usual = by_use.groupby(simple).transform("first").sort_index()
    codes, spellings = pd.factorize(usual.mask(values.isin(["", "NULL", "\\N"])), sort=True)
    return pd.Series(pd.Categorical.from_codes(codes[cells.cat.codes.to_numpy()], spellings))
