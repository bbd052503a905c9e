"""Compare: which model to trust."""

import streamlit as st

from recsys.evaluation.verdict import verdict
from recsys.ui import charts, comparison, report, shell, text, widgets, work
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
        content = lambda: report.comparison_report(table, snapshot.version.generated).encode()  # noqa: E731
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


shell.run(shell.COMPARE, show)
