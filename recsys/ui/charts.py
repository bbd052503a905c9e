"""The few kinds of chart that the pages use. Plotly reads HTML in labels, so all are escaped here."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from recsys.ui.colours import ACCENT, GREY, SERIES, WHISKER, series_colour

type Values = Sequence[Any] | np.ndarray | pd.Series | pd.Index
_LABEL_WIDTH = 40


def _safe(label: object) -> str:
    return escape(str(label), quote=False)


def _wrapped(labels: Iterable[object], width: int = 60, most: int = 6) -> list[str]:
    lines = (textwrap.wrap(str(label), width, max_lines=most, placeholder="…") for label in labels)
    return ["<br>".join(map(_safe, each)) for each in lines]


def _ticks(labels: Values, width: int, most: int = 1) -> dict[str, Any]:
    # Positions, not the labels themselves: two that are cut to the same words must stay two bars.
    return {"tickvals": list(range(len(labels))), "ticktext": _wrapped(labels, width, most)}


def _figure(
    traces: Iterable[Any], height: int, x: dict[str, Any], y: dict[str, Any], legend: bool = False
) -> go.Figure:
    layout = {
        "height": height,
        "margin": {"l": 6, "r": 10, "t": 8, "b": 0},
        "xaxis": {"automargin": True, "zeroline": False, **x},
        "yaxis": {"automargin": True, "zeroline": False, **y},
        "showlegend": legend,
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom", "x": 0},
        "bargap": 0.28,
    }
    return go.Figure(list(traces), layout)


def show(figure: go.Figure, key: str | None = None) -> None:
    if st.context.theme.type == "dark" and any(trace.type == "heatmap" for trace in figure.data):
        figure = go.Figure(figure).update_traces(textfont_color="#E6EEF0")
    st.plotly_chart(figure, config={"displayModeBar": False}, key=key)


def bars(
    labels: Values,
    values: Values,
    axis: str,
    form: str = ",.0f",
    colours: str | Sequence[str] = ACCENT,
    interval: tuple[Values, Values] | None = None,
) -> go.Figure:
    """Horizontal, the first on top, each with its value."""
    values, places = np.asarray(values, float), np.arange(len(labels))
    low, high = (values, values) if interval is None else (np.asarray(end, float) for end in interval)
    bar = go.Bar(x=values, y=places, orientation="h", marker_color=colours, customdata=_wrapped(labels))
    bar.update(hovertemplate=f"%{{customdata}}: %{{x:{form}}}<extra></extra>")
    if interval is not None:
        bar.update(error_x={"array": high - values, "arrayminus": values - low, "color": WHISKER, "thickness": 1.5})
    ends = np.fmax(np.fmax(high, values), 0)
    figures = go.Scatter(x=ends, y=places, mode="text", text=[f"  {value:{form}}" for value in values])
    figures.update(textposition="middle right", hoverinfo="skip", cliponaxis=False)
    start, end = min(np.nanmin(low, initial=0), 0), ends.max(initial=0)
    x = {"title": _safe(axis), "tickformat": form.replace(".1%", ".0%") if "%" in form else ""}
    x_range = {"range": [start * 1.05, end + (end - start) * 0.16], "showgrid": True}
    y = {**_ticks(labels, _LABEL_WIDTH, 2), "range": [len(labels) - 0.5, -0.5], "showgrid": False}
    row = 38 if any(len(str(label)) > _LABEL_WIDTH for label in labels) else 29
    return _figure([bar, figures], max(62 + row * len(labels), 125), x | x_range, y)


def columns(
    labels: Values, series: Mapping[str, Values], x: str, y: str, form: str = ",.0f", colours: Sequence[str] = ()
) -> go.Figure:
    """Upright bars, side by side where there are several series."""
    traces = [
        go.Bar(
            x=np.arange(len(labels)),
            y=np.asarray(values, float),
            name=_safe(name),
            marker_color=(colours or (ACCENT, GREY))[at],
            customdata=_wrapped(labels),
            hovertemplate=f"%{{customdata}}: %{{y:{form}}}",
        )
        for at, (name, values) in enumerate(series.items())
    ]
    y_axis = {"title": _safe(y), "tickformat": form if "%" in form else ""}
    return _figure(traces, 290, {"title": _safe(x), **_ticks(labels, 18)}, y_axis, len(series) > 1)


def lines(
    series: Mapping[str, tuple[Values, Values]],
    x: str,
    y: str,
    colours: Sequence[str] = (),
    forms: tuple[str, str] = ("", ""),
    dashed: Iterable[str] = (),
    mark: float | None = None,
) -> go.Figure:
    """`mark` draws an upright line at that x."""
    traces = [
        go.Scatter(
            x=np.asarray(xs),
            y=np.asarray(ys, float),
            name=_safe(name),
            mode="lines+markers" if len(xs) <= 15 and name not in dashed else "lines",
            line={"color": colours[at] if colours else series_colour(at), "dash": "dot" if name in dashed else "solid"},
            marker={"symbol": at % 5, "size": 7},
        )
        for at, (name, (xs, ys)) in enumerate(series.items())
    ]
    axes = [{"title": _safe(title), "tickformat": form} for title, form in zip((x, y), forms, strict=True)]
    figure = _figure(traces, 290 + 22 * (len(series) // 3), axes[0], axes[1], len(series) > 1)
    if mark is not None:
        figure.add_vline(mark, line={"color": GREY, "dash": "dash", "width": 1})
    return figure


def point_map(
    vectors: np.ndarray, groups: np.ndarray, titles: Sequence[str], labels: Values, size: int = 6
) -> go.Figure:
    """Rows as points on the two directions in which they differ most. The axes have no meaning of their own."""
    centred = np.pad(vectors - vectors.mean(axis=0), ((0, 2), (0, 2)))  # so that there always are two directions
    places, hover = centred[:-2] @ np.linalg.svd(centred, full_matrices=False)[2][:2].T, np.array(_wrapped(labels))
    traces = [
        go.Scatter(
            x=places[groups == group, 0].round(3),
            y=places[groups == group, 1].round(3),
            name=_safe(title),
            mode="markers",
            marker={"color": series_colour(group), "size": size, "opacity": 0.75},
            hovertext=hover[groups == group],
            hoverinfo="text",
        )
        for group, title in enumerate(titles)
    ]
    return _figure(traces, 380, {"visible": False}, {"visible": False}, legend=True)


def shaded_points(x: pd.Series, y: pd.Series, shade: pd.Series, labels: Values) -> go.Figure:
    """Two shares against each other, and a third figure as colour. Each is titled by its name."""
    marker = {"color": shade, "colorscale": [SERIES[0], SERIES[1]], "size": 7, "opacity": 0.75}
    marker |= {"colorbar": {"title": shade.name}, "cmin": shade.min(), "cmax": shade.quantile(0.97)}
    trace = go.Scatter(x=x, y=y, mode="markers", marker=marker, hovertext=_wrapped(labels), hoverinfo="text")
    # Most rules concern few customers, so a plain scale would heap them up on the left.
    x_axis = {"title": x.name, "tickformat": ".1~%"} | (
        {"type": "log", "dtick": "D2"} if x.max() > 10 * x.min() > 0 else {}
    )
    return _figure([trace], 300, x_axis, {"title": y.name, "tickformat": ".0%"})


def heat(table: pd.DataFrame, form: str = ".0%", y: str = "") -> go.Figure:
    """A table with darker cells for larger values, written in where there is room."""
    roomy = table.shape[1] <= 12
    trace = go.Heatmap(
        z=table.to_numpy(float),
        colorscale=[[0, "rgba(26,140,150,0.04)"], [1, "rgba(26,140,150,0.8)"]],
        textfont={"color": "#1B2A30"},
        colorbar={"tickformat": form},
        showscale=not roomy,
        texttemplate=f"%{{z:{form}}}" if roomy else "",
        customdata=[_wrapped(f"{row} · {column}" for column in table) for row in table.index],
        hovertemplate=f"%{{customdata}}: %{{z:{form}}}<extra></extra>",
        xgap=1,
        ygap=1,
    )
    heads = {**_ticks(table.columns, 13, 3), "side": "top", "tickangle": 0} if roomy else _ticks(table.columns, 30)
    x_axis = {**heads, "showgrid": False}
    y_axis = {"title": y, **_ticks(table.index, 46), "autorange": "reversed", "showgrid": False}
    return _figure([trace], (70 + 29 * len(table)) if roomy else (150 + 16 * len(table)), x_axis, y_axis)
