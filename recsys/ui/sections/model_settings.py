"""A form for any model's settings, made from its settings class."""

from typing import Any

import streamlit as st

from recsys.models.registry import MODELS, model_type
from recsys.ui import text, widgets
from recsys.workspace import jobs, tasks
from recsys.workspace.snapshot import Snapshot


def form(snapshot: Snapshot, training: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Model", list(MODELS), format_func=lambda name: MODELS[name].title, width=300)
        kind = model_type(name)
        paper = bool(kind.settings_type.paper) and st.toggle("Exactly as in the paper")
    text.small(kind.summary)
    if need := kind.missing(snapshot.imported):
        text.notice(f"It needs {need}.", "warning")
        return
    preset = "paper" if paper else "default"
    start, fields = kind.settings_type.of({}, preset), kind.settings_type.model_json_schema()["properties"]
    with st.form(f"settings-{name}-{preset}", border=False):
        places, values = st.columns(4), {}
        for at, (setting, schema) in enumerate(fields.items()):
            with places[at % 4]:
                values[setting] = _input(schema, getattr(start, setting), f"{name}-{preset}-{setting}")
        seed = places[len(fields) % 4].number_input("Seed", 0, 2**31 - 1, 0, help="The same seed gives the same model.")
        if st.form_submit_button("Train this model", disabled=training):
            with widgets.mistakes_shown():
                kind.settings_type.of(values)
                jobs.start(snapshot.workspace.path, [tasks.training([name], seed=seed, settings={name: values})])
                st.rerun()


def _input(schema: dict[str, Any], value: Any, key: str) -> Any:
    label = schema["title"]
    common: dict[str, Any] = {"key": key, "help": schema.get("description")}
    if options := schema.get("enum", [True, False] if schema.get("type") == "boolean" else None):
        words = {True: "yes", False: "no"}
        return st.selectbox(label, options, options.index(value), lambda option: words.get(option, option), **common)
    if schema["type"] == "string":
        return st.text_input(label, value, **common)
    kind: Any = int if schema["type"] == "integer" else float
    low, high = (kind(schema[end]) if end in schema else None for end in ("minimum", "maximum"))
    return st.number_input(label, low, high, kind(value), format="%g" if kind is float else None, **common)
