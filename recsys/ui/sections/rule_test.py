"""The F2 test: do rules find purchases that neighbours alone miss?"""

import pandas as pd
import streamlit as st

from recsys.evaluation.f2 import EQUAL_LENGTH, OWN_LENGTH, VARIANTS
from recsys.evaluation.verdict import figures
from recsys.ui import charts, text, widgets, work
from recsys.ui.colours import model_colour
from recsys.workspace.snapshot import Snapshot

_TITLES = dict(zip(VARIANTS, ("Similar customers alone", "With rules", "With negative rules too"), strict=True))
_GROUPS = {OWN_LENGTH: "Rules may lengthen the list", EQUAL_LENGTH: "Lists of equal length"}


def show(snapshot: Snapshot) -> None:
    if not (study := work.study_of(snapshot, "f2", "Test the rules")):
        return
    table = study.table
    own, equal = (_effect(table, group) for group in _GROUPS)
    text.body(f"Adding rules {own} F2 when they may lengthen the list, and {equal} it when all lists are equally long.")
    text.small("F2 measures how many hidden purchases a list finds, with a smaller penalty for wasted offers.")
    for place, (group, title) in zip(st.columns(2, gap="medium"), _GROUPS.items(), strict=True):
        value, low, high = (figures(table, group, column).f2 for column in ("value", "low", "high"))
        with place:
            text.heading(title)
            charts.show(
                charts.bars(value.index.map(_TITLES), value, "F2", ".3f", model_colour("hybrid"), (low, high)), group
            )
    rows = pd.concat(
        {title: figures(table, group).rename(index=_TITLES) for group, title in _GROUPS.items()},
        names=["Test", "Method"],
    )
    shown = rows[["precision", "recall", "f2", "list length"]].rename(columns=str.capitalize).reset_index()
    formats = {
        "Precision": widgets.percent(),
        "Recall": widgets.percent(),
        "F2": widgets.number("%.3f"),
        "List length": widgets.number("%.1f"),
    }
    widgets.table(shown, "f2", formats)


def _effect(table: pd.DataFrame, group: str) -> str:
    low, high = (figures(table, group, end).loc[VARIANTS[1], "f2 gain"] for end in ("low", "high"))
    return "raises" if low > 0 else "lowers" if high < 0 else "does not clearly change"
