"""Compare: which model to trust."""

from functools import partial

import streamlit as st

from recsys.evaluation.compare import YARDSTICKS
from recsys.evaluation.verdict import verdict
from recsys.models.registry import MODELS
from recsys.ui import charts, comparison, report, shell, text, widgets, work
from recsys.workspace import tasks
from recsys.workspace.snapshot import Snapshot
from recsys.workspace.studies import stored_study


def show(snapshot: Snapshot) -> None:
    if done := stored_study(snapshot, "compare"):
        text.lead((found := verdict(done.table)).headline)
        text.bullets(found.details, quiet=True)
    else:
        text.lead("Some real purchases are hidden, every model is trained without them, and we count who finds them.")
    if not (study := work.study_of(snapshot, "compare", "Compare the models")):
        return
    table, groups = study.table, comparison.groups_of(study.table)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        metric = st.selectbox("Measure", list(comparison.MEASURES), format_func=comparison.measure_title, width=290)
        group = st.segmented_control("Customers", groups, default="all", format_func=str.capitalize, required=True)
        st.space("stretch")
        content = partial(report.comparison_report, table, snapshot.version.generated)
        widgets.download("Download the report", content, "comparison.html", "secondary")
    for column, exhibit in zip(st.columns(2, gap="medium"), comparison.overview(table, group, metric), strict=True):
        with column:
            text.heading(exhibit.title, exhibit.caption)
            charts.show(exhibit.figure)
    text.heading("All figures")
    figures, formats = comparison.all_figures(table, group)
    columns = {
        title: widgets.percent(meaning) if "%" in form else widgets.number(f"%{form}", meaning)
        for title, (form, meaning) in formats.items()
    }
    widgets.table(figures, "comparison", columns)
    widgets.tabs("compare-tab", {each.title: each.show for each in comparison.breakdowns(table)})
    with st.expander("Compare other models"):
        text.small("Each is trained with its default settings. Random and best sellers always take part.")
        names = [name for name in MODELS if name not in YARDSTICKS]
        usual = [name for name in names if name in set(table.model)]
        chosen = st.multiselect("Models", names, usual, lambda name: MODELS[name].title, wrap=True)
        work.start_button(snapshot, "Compare these", tasks.study("compare", models=chosen), primary=False)


shell.run(shell.COMPARE, show)
