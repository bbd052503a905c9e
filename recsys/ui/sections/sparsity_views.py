"""Quality against the amount of data, and against the number of paths."""

import pandas as pd
import streamlit as st

from recsys.evaluation.sparsity import by_share, gain_over_others, loss_with_least
from recsys.ui import charts, comparison, text, widgets, work
from recsys.ui.colours import model_colour
from recsys.workspace.snapshot import Snapshot

_MEASURES = {"ndcg": "Ranking quality (NDCG)", "ndcg@10": "Ranking quality (NDCG@10)", "recall@3": "Recall, top 3"}


def shares(snapshot: Snapshot) -> None:
    if not (study := work.study_of(snapshot, "sparsity", "Train on less data")):
        return
    table, metrics = study.table, list(study.table.metric.unique())
    cross_domain = "ndcg" in metrics
    whose = "customers of both businesses" if cross_domain else "buying customers"
    tested = "customers known only from the other business" if cross_domain else "hidden purchases"
    text.small(f"Tested on {tested}, and averaged over several seeds. {study.finished} of {study.cells} runs are done.")
    metric = st.segmented_control(
        "Measure", metrics, default=metrics[0], format_func=_MEASURES.__getitem__, required=True
    )
    wide = by_share(table, metric)
    xs = [int(share.removesuffix("%")) / 100 for share in wide]
    series = {title: (xs, row) for title, (_, row) in zip(comparison.titles(wide.index), wide.iterrows(), strict=True)}
    colours = [model_colour(name) for name in wide.index]
    charts.show(
        charts.lines(series, f"Share of the {whose} used for training", _MEASURES[metric], colours, (".0%", ""))
    )
    cells = wide.map("{:.3f}".format, na_action="ignore") + wide.eq(wide.max()).map(lambda best: " ★" * best)
    cells[f"Loss at {wide.columns[0]}"] = loss_with_least(wide).map("{:+.1%}".format, na_action="ignore")
    cells = cells.set_axis(comparison.titles(wide.index))
    if "dcdir" in wide.index:
        cells.loc["DCDIR against the best other"] = gain_over_others(wide, "dcdir").map(
            "{:+.1%}".format, na_action="ignore"
        )
    text.small("★ marks the best in each column. The loss is against the model's own best result.")
    widgets.table(cells.reset_index(names="Model"), "sparsity")


def paths(snapshot: Snapshot) -> None:
    text.small(
        "DCDIR on a tenth of the customers of both businesses, with more or fewer paths, the best ones or random ones."
    )
    if not (study := work.study_of(snapshot, "paths", "Try numbers of paths")):
        return
    table = study.table.assign(group=study.table.group.str.replace(", top", ", the best"))
    for place, (metric, rows) in zip(st.columns(2, gap="medium"), table.groupby("metric", sort=False), strict=False):
        with place:
            charts.show(
                charts.bars(
                    rows.group, rows.value, _MEASURES[str(metric)], ".3f", model_colour("dcdir"), (rows.low, rows.high)
                )
            )
    wide: pd.DataFrame = table.pivot(index="group", columns="metric", values="value").rename(columns=_MEASURES)
    widgets.table(wide.reset_index(names="Paths"), "paths", dict.fromkeys(wide, widgets.number("%.3f")))
