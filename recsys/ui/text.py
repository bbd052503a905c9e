"""Text that stays text. Streamlit reads Markdown nearly everywhere, so whatever may hold a user's words comes here."""

import re
from collections.abc import Iterable, Mapping
from html import escape
from typing import Any, Literal

import pandas as pd
import streamlit as st

type Tone = Literal["info", "good", "warning", "error", "plain"]


def lead(sentence: str) -> None:
    """A page's answer."""
    st.html(f'<p class="no-lead">{escape(sentence)}</p>')


def body(sentence: str) -> None:
    st.html(f'<p class="no-body">{escape(sentence)}</p>')


def small(sentence: str) -> None:
    st.html(f'<p class="no-small">{escape(sentence)}</p>')


def heading(title: str, detail: str = "", colour: str = "") -> None:
    dot = f'<span class="no-dot" style="background:{colour}"></span>' if colour else ""
    below = f'<p class="no-small">{escape(detail)}</p>' if detail else ""
    st.html(f'<p class="no-heading" role="heading" aria-level="2">{dot}{escape(title)}</p>{below}')


def notice(sentence: str, tone: Tone = "info") -> None:
    role = "alert" if tone == "error" else "status"
    st.html(f'<div class="no-notice no-{tone}" role="{role}">{escape(sentence)}</div>')


def problem(message: object) -> None:
    notice(without_hints(str(message)), "error")


def without_hints(message: str) -> str:
    """A message of ours, without the options that it suggests for the command line."""
    return re.sub(r" \((--|recsys )[^)]*\)", "", message)


def bullets(lines: Iterable[str], quiet: bool = False) -> None:
    if items := "".join(f"<li>{escape(line)}</li>" for line in lines):
        st.html(f'<ul class="no-list{" no-small" * quiet}">{items}</ul>')


def chips(labels: Mapping[str, Tone]) -> None:
    if items := "".join(f'<span class="no-chip no-{tone}">{escape(label)}</span>' for label, tone in labels.items()):
        st.html(f'<div class="no-chips">{items}</div>')


def tiles(figures: Mapping[str, str]) -> None:
    items = (
        f'<div class="no-tile"><b>{escape(value)}</b><span>{escape(name)}</span></div>'
        for name, value in figures.items()
    )
    st.html(f'<div class="no-tiles">{"".join(items)}</div>')


def facts(values: Mapping[str, Any]) -> None:
    if items := "".join(f"<dt>{escape(name)}</dt><dd>{escape(shown(value))}</dd>" for name, value in values.items()):
        st.html(f'<dl class="no-facts">{items}</dl>')


def label(words: str) -> str:
    """For a widget's label. Only a code span keeps Markdown, links and icons from being read."""
    if re.fullmatch(r"[^\W\d_](?:[^\W_]|[ ,()%/'?])*", words):
        return words
    fence = "`" * (max(map(len, re.findall("`+", words)), default=0) + 1)
    return f"{fence} {' '.join(words.split())} {fence}"


def shown(value: Any) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, pd.Timestamp):
        return f"{value.day} {value:%b %Y}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:g}"  # a year takes no comma
    return str(value)


def capital(words: str) -> str:
    return words[:1].upper() + words[1:]


def count(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if round(number) == 1 else 's'}"
