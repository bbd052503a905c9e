"""The comparison as one HTML file that needs nothing else."""

from html import escape

import pandas as pd
from plotly.offline import get_plotlyjs

from recsys.evaluation.verdict import verdict
from recsys.ui import comparison

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1b2a30; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h1 { color: #0f6b73; } h2 { margin: 2rem 0 0; } .lead { font-size: 1.2rem; }
table { border-collapse: collapse; font-size: .85rem; width: 100%; margin-top: .6rem; }
th, td { padding: .35rem .5rem; border-bottom: 1px solid #d9e2e5; text-align: right; }
th:first-child, td:first-child { text-align: left; }
"""


def comparison_report(table: pd.DataFrame, generated: bool) -> str:
    found = verdict(table)
    parts = ["<h1>Which model to trust</h1>", "<p><b>Generated demo data.</b></p>" * generated]
    parts += [f'<p class="lead">{escape(found.headline)}</p>', *(f"<p>{escape(line)}</p>" for line in found.details)]
    parts += map(_exhibit, comparison.overview(table, "all", "hit@3"))
    for group in comparison.groups_of(table):
        figures, formats = comparison.all_figures(table, group)
        formatters = {title: f"{{:{form}}}".format for title, (form, _) in formats.items()}
        parts += [
            f"<h2>{group.capitalize()} customers</h2>",
            figures.to_html(index=False, border=0, formatters=formatters),
        ]
    parts += [*map(_exhibit, comparison.breakdowns(table)), "<h2>What the figures mean</h2>"]
    parts += [f"<p><b>{title}.</b> {escape(meaning)}</p>" for title, (_, meaning) in formats.items()]
    head = f'<meta charset="utf-8"><title>Next Offer: comparison</title><style>{_STYLE}</style>'
    return f'<!doctype html><html lang="en"><head>{head}<script>{get_plotlyjs()}</script></head><body>{"".join(parts)}'


def _exhibit(exhibit: comparison.Exhibit) -> str:
    figure = exhibit.figure.update_layout(template="plotly_white")
    chart = figure.to_html(full_html=False, include_plotlyjs=False, config={"displayModeBar": False})
    return f"<h2>{exhibit.title}</h2><p>{escape(exhibit.caption)}</p>{chart}"
