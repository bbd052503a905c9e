"""Who may be contacted. Any refusal wins, and only the column that recorded it can lift it."""

import re

import numpy as np
import pandas as pd

from recsys.data.matching import rows_of
from recsys.data.schema import plain
from recsys.data.values import looks_numeric, matches, parse_flags

ANSWER = "answer:"  # under it, 1 allows contact, 0 refuses it, and NaN is no answer
ROLES = ("consent", "opt_out")

_HEADERS = {
    "opt_out": r"don(o)?t(call|contact|phone|allow|disturb|market|solicit|e?mail|bulk)|opt(ed)?out|unsubscri|^dn[cd]|"
    r"deceased|^no(t?to)?(call|contact|marketing)|noconsent|(consent|permission)(withdraw|revok|refus|denied)|"
    r"(withdr[ae]wn?|revoked)consent|werbesperre|werbeverbot|widerspruch|robinson|suppress|незвонить",
    "consent": r"consent|opt(ed)?in(?!g)|permission|accepts.*marketing|marketing(ok|allowed)|einwilligung|согласие",
}
_ABOUT_AN_ANSWER = r"(date|time|timestamp|at|source|reason|method|by|level|version|id)$"
_OTHER_CHANNEL = r"mail|sms|text|fax|post|letter|cookie|track|whatsapp|push"
_ALLOWS = r"(?i)^(allow(ed)?|opt(ed)?[ _-]?in|subscribed)$"
_GRANTS = r"(?i)^(given|granted|agreed|accepted|consented|confirmed)$"
_REFUSES = r"(?i)^(do not .*|opt(ed)?[ _-]?out|unsubscribed|refused|denied|declined|withdrawn|revoked)$"


def answer_name(role: str, table: str, header: str) -> str:
    """Where a file's column is recorded. A holdings sheet and a customers table can stand in for each other."""
    return f"{ANSWER}{role} in {'sales' if table == 'purchases' else 'list'}:{plain(header)}"


def _role_of(header: str) -> str | None:
    return next((role for role, pattern in _HEADERS.items() if re.search(pattern, plain(header))), None)


def is_about_consent(header: str) -> bool:
    return _role_of(header) is not None


def is_answer(role: str, header: str, cells: pd.Series) -> bool:
    """Whether a column holds answers of this role, rather than their date or source. Any opt-out date is one."""
    if _role_of(header) != role:
        return False
    detail = re.search(_ABOUT_AN_ANSWER, plain(header))
    return not detail or (role == "opt_out" and not looks_numeric(cells).any())


def is_about_calls(header: str) -> bool:
    return not re.search(_OTHER_CHANNEL, plain(header))


def allows(role: str, cells: pd.Series) -> np.ndarray:
    """Only a clear yes is consent, and only a clear no or a blank is no opt-out."""
    flags = parse_flags(cells)
    return matches(cells, _ALLOWS) | ((flags == 1) | matches(cells, _GRANTS) if role == "consent" else flags == 0)


def is_unclear(role: str, cells: pd.Series) -> np.ndarray:
    return ~(allows(role, cells) | (parse_flags(cells) <= 1) | matches(cells, _REFUSES))


def with_consent(
    customers: pd.DataFrame, before: pd.DataFrame | None, answers: list[pd.DataFrame], notes: list[str]
) -> pd.DataFrame:
    """`customers` with their latest answers, and the `consent` that follows. Each of `answers` has one row an id."""
    ids = customers.customer_id

    def aligned(table: pd.DataFrame) -> pd.DataFrame:
        names = [name for name in table if name.startswith(ANSWER)]
        rows = rows_of(ids, table.customer_id) if names else None
        return pd.DataFrame({name: np.append(table[name].to_numpy(float), np.nan)[rows] for name in names}, ids.index)

    latest = dict(aligned(before).items()) if before is not None else {}
    fresh: dict[str, pd.Series] = {}
    for table in answers:
        fresh |= {name: np.fmin(fresh.get(name, np.nan), values) for name, values in aligned(table).items()}
    latest |= {name: values.fillna(latest.get(name, np.nan)) for name, values in fresh.items()}
    if not latest:
        return customers
    every = pd.DataFrame(dict(sorted(latest.items())))
    asked = every.filter(like=f"{ANSWER}consent")
    answered = (asked if len(asked.columns) else every).notna().any(axis=1)
    refused = (every == 0).any(axis=1)
    if silent := int((~answered & ~refused).sum()):
        notes.append(f"{silent:,} customers have no answer on contact in any file, and count as not agreed.")
    if fresh and (held := refused & (pd.DataFrame(fresh).min(axis=1) == 1)).any():
        header = str((every[held] == 0).sum().idxmax()).rpartition(":")[2]
        notes.append(f"{held.sum():,} customers stay opted out until a file lifts it in the earlier column '{header}'.")
    return customers.assign(**every, consent=answered & ~refused)
