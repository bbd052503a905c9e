"""The comparison's charts and figures, for the page and the downloadable report alike."""

from dataclasses import dataclass

import pandas as pd
import plotly.graph_objects as go

from recsys.evaluation.verdict import figures
from recsys.models.registry import MODELS
from recsys.ui import charts, text
from recsys.ui.colours import model_colour

# Title, number format and meaning.
MEASURES = {
    "hit@3": ("Hit rate, top 3", ".1%", "The share of customers who took one of their first three offers."),
    "ndcg@10": ("Ranking quality (NDCG@10)", ".3f", "1 means that what customers took always led the list."),
    "hit@10": ("Hit rate, top 10", ".1%", "The share of customers who took one of their first ten offers."),
    "precision@3": ("Precision, top 3", ".1%", "The share of the first three offers that were taken."),
    "recall@3": ("Recall, top 3", ".1%", "The share of purchases that were among the first three offers."),
    "f2@3": ("F2, top 3", ".3f", "Precision and recall in one figure, with more weight on recall."),
}
_OTHER_FIGURES = {
    "coverage@3": ("Catalogue used", ".1%", "The share of products that are in anyone's first three offers."),
    "fallback": ("Fallback", ".1%", "The share of customers for whom the model fell back on best sellers."),
    "training seconds": ("Training, s", ".1f", "Measured beside whatever else was running."),
    "lookup ms": ("Lookup, ms", ".1f", "The time to rank for one customer."),
}


@dataclass(frozen=True)
class Exhibit:
    title: str
    caption: str
    figure: go.Figure

    def show(self) -> None:
        text.small(self.caption)
        charts.show(self.figure)


def measure_title(metric: str) -> str:
    return MEASURES[metric][0]


def titles(names: pd.Index) -> list[str]:
    return [MODELS[name].title for name in names]


def groups_of(table: pd.DataFrame) -> list[str]:
    return ["all", "existing", "new"] if {"existing", "new"} <= set(table.group) else ["all"]


def overview(table: pd.DataFrame, group: str, metric: str) -> tuple[Exhibit, Exhibit]:
    title, form, meaning = MEASURES[metric]
    values = figures(table, group)[metric].sort_values(ascending=False)
    low, high = (figures(table, group, end)[metric][values.index] for end in ("low", "high"))
    colours = [model_colour(name) for name in values.index]
    points = table[(table.group == group) & (table.metric == metric.partition("@")[0]) & table.x.notna()]
    series = {MODELS[name].title: (points.x[own := points.model == name], points.value[own]) for name in values.index}
    bars = charts.bars(titles(values.index), values, title, form, colours, (low, high))
    curves = charts.lines(series, "Offers in the list", title.split(",")[0], colours, ("", ".0%" * ("%" in form)))
    return (
        Exhibit("Who finds the most", f"{meaning} Whiskers show the 95% interval.", bars),
        Exhibit("By length of the list", "Longer lists find more, whatever the model.", curves),
    )


def all_figures(table: pd.DataFrame, group: str) -> tuple[pd.DataFrame, dict[str, tuple[str, str]]]:
    """Models by figures, and each column's number format and meaning."""
    values = figures(table, group).combine_first(figures(table, "all")).sort_values("ndcg@10", ascending=False)
    known = MEASURES | _OTHER_FIGURES
    shown = pd.DataFrame({"Model": titles(values.index), **{known[name][0]: values[name].to_numpy() for name in known}})
    return shown, {title: (form, meaning) for title, form, meaning in known.values()}


def breakdowns(table: pd.DataFrame) -> list[Exhibit]:
    parts = (
        ("By product", "product: ", "recall@3", "How often the product was among its buyers' first three offers."),
        ("By segment", "segment: ", "hit@3", "The share of each segment that took one of their first three offers."),
        ("Overlap", "overlap: ", "overlap@3", "The share of one model's top three (columns) that another also lists."),
    )
    exhibits = []
    for title, prefix, metric, caption in parts:
        rows = table[table.group.str.startswith(prefix)]
        if rows.empty:
            continue
        wide = rows[rows.metric == metric].pivot(index="group", columns="model", values="value")
        names = wide.index.str.removeprefix(prefix)
        if metric == "overlap@3":
            wide = wide.set_axis(titles(names))
        else:
            sizes = rows[rows.metric == "customers"].groupby("group").value.first()[wide.index]
            wide.index = [f"{name[:36]} ({size:,.0f})" for name, size in zip(names, sizes, strict=True)]
            wide = wide.take((-sizes.to_numpy()).argsort(kind="stable"))
            caption += " In brackets: test customers."
        exhibits.append(Exhibit(title, caption, charts.heat(wide.set_axis(titles(wide.columns), axis=1))))
    return exhibits
