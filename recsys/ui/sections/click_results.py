"""The click studies: accuracy, what matters, network size and running time."""

import pandas as pd
import streamlit as st

from recsys.evaluation.clicks import BASE_RATE
from recsys.evaluation.verdict import figures
from recsys.models.deepfm.click_methods import METHODS
from recsys.ui import charts, text, widgets, work
from recsys.ui.colours import GREY, model_colour
from recsys.workspace.snapshot import Snapshot
from recsys.workspace.studies import stored_study

_AUC = "The chance that a clicked offer is rated above an ignored one. 0.5 is guessing."


def _title(method: str) -> str:
    return "Base rate (no model)" if method == BASE_RATE else METHODS[method].title


def _series(rows: pd.DataFrame, by: str = "model") -> dict[str, tuple[pd.Series, pd.Series]]:
    title = _title if by == "model" else str.capitalize
    return {title(str(name)): (part.x, part.value) for name, part in rows.groupby(by, sort=False)}


def headline(snapshot: Snapshot) -> None:
    study = stored_study(snapshot, "clicks")
    if study is None or (aucs := figures(study.table, "all").auc.drop(BASE_RATE).dropna()).empty:
        text.lead("Each method learns from the earlier clicks, and is tested on the last tenth of your log.")
    elif figures(study.table, "all", "low").auc[best := str(aucs.idxmax())] <= 0.5:
        text.lead("No method predicts the last tenth of your clicks clearly better than guessing.")
    else:
        text.lead(
            f"{_title(best)} predicts clicks best: "
            f"it rates a clicked offer above an ignored one {aucs[best]:.0%} of the time."
        )


def accuracy(snapshot: Snapshot) -> None:
    if not (study := work.study_of(snapshot, "clicks", "Compare the click models")):
        return
    table = study.table
    values = figures(table, "all").sort_values("auc", ascending=False)
    low, high = (figures(table, "all", end).auc[values.index] for end in ("low", "high"))
    text.small(f"AUC: {_AUC[0].lower()}{_AUC[1:]} Methods whose whiskers overlap may differ by chance alone.")
    titles = values.index.map(_title)
    charts.show(
        charts.bars(titles, values.auc, "AUC", ".3f", [model_colour(name) for name in values.index], (low, high))
    )
    if methods := [name for name in values.index if name != BASE_RATE]:
        chosen = st.multiselect("Curves for", methods, ["deepfm"] if "deepfm" in methods else methods[:1], _title)
        _curves(table[table.model.isin(chosen)])
    shown = values.reindex(columns=["auc", "logloss", "seconds"]).set_axis(["AUC", "Log loss", "Seconds"], axis=1)
    formats = {
        "AUC": widgets.number("%.4f", _AUC),
        "Log loss": widgets.number("%.4f", "The error of the predicted click rates. Lower is better."),
        "Seconds": widgets.number("%.1f"),
    }
    widgets.table(shown.set_axis(titles).reset_index(names="Method"), "clicks", formats)


def _curves(table: pd.DataFrame) -> None:
    views = (
        (
            "roc",
            "Clicks found (ROC)",
            "Above the dotted line is better than guessing.",
            "Ignored offers shown",
            "Clicked offers shown",
        ),
        (
            "calibration",
            "Calibration",
            "On the dotted line, predictions come true.",
            "Predicted click rate",
            "Actual click rate",
        ),
    )
    for place, (group, title, caption, x, y) in zip(st.columns(2, gap="medium"), views, strict=True):
        rows = table[table.group == group]
        ends = [0, rows.x.max()]
        colours = [*map(model_colour, rows.model.unique()), GREY]
        with place:
            text.heading(title, caption)
            charts.show(
                charts.lines(_series(rows) | {"Reference": (ends, ends)}, x, y, colours, (".0%", ".0%"), ["Reference"])
            )


def drivers(snapshot: Snapshot) -> None:
    if not (study := work.study_of(snapshot, "clicks", "Compare the click models")):
        return
    table = study.table[study.table.model == "deepfm"]
    if table.empty:
        return
    matters, learning = st.columns(2, gap="medium")
    with matters:
        text.heading("What matters most", "How far each field moves the model's rating of an offer, on average.")
        sizes = table[table.group == "importance"].nlargest(12, "value")
        charts.show(
            charts.bars(
                sizes.metric.map(text.capital),
                sizes.value,
                "Average effect on the log-odds",
                ".2f",
                model_colour("deepfm"),
            )
        )
    with learning:
        text.heading("Learning curve", "Training stops when the error on validation data no longer falls.")
        curves = _series(table[table.group == "learning"], "metric")
        charts.show(charts.lines(curves, "Training steps", "Log loss", [GREY, model_colour("deepfm")]))


def _by_size(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Groups such as "layers 3" as a setting and an x."""
    rows = table[table.metric == metric]
    return rows.assign(setting=rows.group.str.split().str[0], x=rows.group.str.split().str[1].astype(int))


def sizes(snapshot: Snapshot) -> None:
    text.small("The same model, trained with each size from 1 to 11. A flat curve means that the size hardly matters.")
    if not (study := work.study_of(snapshot, "click-sizes", "Try the sizes")):
        return
    rows = _by_size(study.table, "auc")
    for place, (setting, title) in zip(
        st.columns(2, gap="medium"), {"embedding": "Embedding size", "layers": "Hidden layers"}.items(), strict=True
    ):
        own = rows[rows.setting == setting]
        series = {
            "AUC": (own.x, own.value),
            "95% interval, high": (own.x, own.high),
            "95% interval, low": (own.x, own.low),
        }
        with place:
            charts.show(
                charts.lines(series, title, "AUC", [model_colour("deepfm"), GREY, GREY], dashed=list(series)[1:])
            )
    widgets.table(
        rows[["setting", "x", "value"]].set_axis(["Setting", "Size", "AUC"], axis=1),
        "click-sizes",
        {"AUC": widgets.number("%.4f")},
    )


def times(snapshot: Snapshot) -> None:
    rows_in_log = len(snapshot.imported.impressions)
    text.small(
        f"Training time at 200,000, 400,000 and 600,000 rows, as far as "
        f"your log of {rows_in_log:,} reaches. Other running jobs slow it."
    )
    if not (study := work.study_of(snapshot, "click-times", "Time the methods")):
        return
    rows = _by_size(study.table, "seconds")
    colours = [model_colour(name) for name in rows.model.unique()]
    if rows.x.nunique() == 1:
        charts.show(charts.bars(rows.model.map(_title), rows.value, "Seconds", ".1f", colours))
    else:
        charts.show(charts.lines(_series(rows), "Rows", "Seconds", colours))
    shown = pd.DataFrame({"Method": rows.model.map(_title), "Rows": rows.x, "Seconds": rows.value})
    widgets.table(shown, "click-times", {"Rows": widgets.number(), "Seconds": widgets.number("%.1f")})
