"""Models: train them, see their state, and move them between computers."""

import streamlit as st

from recsys.models.registry import MAIN, trainable
from recsys.ui import shell, text, work
from recsys.ui.sections import model_cards, model_settings
from recsys.workspace import tasks
from recsys.workspace.models import stored_models
from recsys.workspace.snapshot import Snapshot


def show(snapshot: Snapshot) -> None:
    stored, possible = stored_models(snapshot), trainable(snapshot.imported)
    fresh = [name for name in possible if name in stored and not stored[name].stale]
    if fresh == possible:
        text.lead("Every model that this data allows is trained and up to date.")
    else:
        text.lead(
            f"This data allows {text.count(len(possible), 'model')}. Trained and up to date: {len(fresh) or 'none'}."
        )
    training = work.progress_of(snapshot, tasks.TRAINING)
    with st.container(horizontal=True, vertical_alignment="center"):
        if not training:
            work.train_button(snapshot, "Train again" if stored else "Train the models", primary=fresh != possible)
        if stored:
            shell.CUSTOMER.link("Look up a customer")
            shell.COMPARE.link("See which to trust")
    model_cards.show(snapshot, [*MAIN, *(name for name in stored if name not in (*MAIN, "popular"))], training)
    with st.container():  # always there, so that what follows keeps its place and stays open
        if "auto" in stored:
            model_cards.auto_weights(stored["auto"])
    with st.expander("Settings and other models", key="settings"):
        model_settings.form(snapshot, training)
    with st.expander("Load a model file", key="loader"):
        model_cards.loader(snapshot)


shell.run(shell.MODELS, show)
