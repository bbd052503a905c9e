"""A card for each model, how `auto` weighs them, and loading a model file."""

import pandas as pd
import streamlit as st

from recsys.models.auto.blending import Kind
from recsys.models.registry import model_type
from recsys.ui import shell, text, widgets
from recsys.ui.colours import model_colour
from recsys.workspace.models import Stored, adopt_model, stored_models
from recsys.workspace.snapshot import Snapshot


def show(snapshot: Snapshot, names: list[str], training: bool) -> None:
    stored = stored_models(snapshot)
    for start in range(0, len(names), 2):
        for place, name in zip(st.columns(2), names[start : start + 2], strict=False):
            with place, st.container(border=True, height="stretch", gap="xsmall"):
                _card(snapshot, name, stored.get(name), training)


def _card(snapshot: Snapshot, name: str, stored: Stored | None, training: bool) -> None:
    kind = model_type(name)
    text.heading(kind.title + " (the default)" * (name == "auto"), kind.summary, model_colour(name))
    if stored is None:
        if need := kind.missing(snapshot.imported):
            text.chips({"Needs more data": "plain"})
            text.body(f"It needs {need}.")
            shell.DATA.link("Import it")
        else:
            text.chips({"Waiting for training" if training else "Not trained": "plain"})
        return
    origin = stored.manifest.origin
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text.chips({"Stale": "warning"} if stored.stale else {"Up to date": "good"})
        widgets.download("Model file", stored.path.read_bytes, f"{name}.zip")
    when = f" on {origin.trained_at:%d %b %Y at %H:%M}" if origin.trained_at else ""
    whose = f"{origin.customers:,} {'generated ' * origin.generated}customers"
    facts = [f"Trained{when}, on {whose}, in {max(origin.seconds, 1):.0f} s."] * bool(when)
    text.small(" ".join([*facts, stored.stale or ""]))
    if name != "auto":  # its weights have a table of their own
        for note in stored.manifest.notes:
            text.small(note)


def auto_weights(stored: Stored) -> None:
    state = stored.model.state
    text.heading("What Auto relies on", "Each model's weight for each kind of customer, chosen on hidden purchases.")
    weights = pd.DataFrame(state.weights).rename(columns=lambda name: model_type(name).title)
    basis = [f"{count:,} customers" if count else "Too few: a default" for count in state.checked_on]
    rows = pd.concat([pd.Series([kind.label for kind in Kind], name="Customer"), weights], axis=1)
    bar = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1, step=0.01)
    st.dataframe(
        rows.assign(**{"Chosen on": basis}), hide_index=True, column_config=dict.fromkeys(weights, bar), placeholder=""
    )


def loader(snapshot: Snapshot) -> None:
    file = st.file_uploader(
        "A model file from Next Offer. It takes the place of the model of the same kind.", type="zip"
    )
    if file and st.button("Load the model", type="primary"):
        with widgets.mistakes_shown(), st.spinner("Checking the file…"):
            st.session_state.loaded_model = adopt_model(snapshot, file.getvalue(), file.name).title
            st.rerun()
    if title := st.session_state.pop("loaded_model", None):
        text.notice(f"Loaded {title}.", "good")
