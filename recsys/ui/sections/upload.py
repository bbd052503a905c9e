"""Choosing files or database tables, and importing them."""

from functools import partial
from pathlib import PurePath

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from recsys.data.demo.examples import example_tables
from recsys.data.export import csv_bytes
from recsys.data.grid import RawTable
from recsys.data.importing import Source, Upload
from recsys.data.reading import ENCODINGS, read_sheets
from recsys.data.schema import TABLES
from recsys.data.sql import read_sql
from recsys.data.table_guess import guess_tables
from recsys.errors import UserError
from recsys.ui import shell, text, widgets
from recsys.ui.sections import column_roles
from recsys.workspace import jobs
from recsys.workspace.folder import Workspace
from recsys.workspace.home import new_workspace
from recsys.workspace.imports import IMPORT, import_into
from recsys.workspace.snapshot import Snapshot

_REPLACE, _APPEND, _NEW = "Replace these tables", "Add to these tables", "Start a new workspace"


def last_import_notice(workspace: Workspace) -> None:
    job = jobs.status(workspace.path, IMPORT)
    if job and job.state == "interrupted":
        text.notice("The last import was interrupted. The workspace is as it was before it.", "warning")
    elif job and job.active:
        text.notice("An import is under way. Reload the page in a moment to see it.")


@st.cache_resource(max_entries=12, scope="session", show_spinner="Reading the file…")
def _sheets(_file: UploadedFile, file_id: str, encoding: str | None) -> dict[str, tuple[RawTable, str | None]]:
    """Each sheet with the table that it seems to hold."""
    sheets = read_sheets(widgets.file_of(_file), encoding)
    guesses = guess_tables(sheets)
    return {name: (raw, guesses[name]) for name, raw in sheets.items()}


@st.cache_resource(max_entries=12, scope="session", show_spinner="Reading the table…")
def _database_table(url: str, table: str) -> RawTable:
    return read_sql(url, table)


def show(workspace: Workspace | None, snapshot: Snapshot | None) -> None:
    files = st.file_uploader("CSV, Excel or Parquet files, one for each table", accept_multiple_files=True, key="files")
    finish, cards, readable = st.container(), st.container(), True
    chosen: list[tuple[str, Upload | None]] = []
    for file in files:
        with cards, st.container(border=True):
            try:
                chosen += _file_card(file, snapshot)
            except UserError as error:
                text.problem(error)
                readable = False
    with st.expander("Import from a database"):
        url = st.text_input("Address", type="password", placeholder="postgresql+psycopg://user:password@host/name")
        names = st.multiselect(
            "Tables or views", [], accept_new_options=True, placeholder="Type a name and press Enter"
        )
        text.small("The tables are only read. The address is used for this import and is not stored.")
    for name in names if url else []:
        with cards, st.container(border=True), widgets.mistakes_shown():
            raw = _database_table(url, name)
            chosen += column_roles.editor(raw, name, guess_tables({name: raw})[name], f"sql-{name}", snapshot)
    if chosen:
        with finish:
            _finish(
                workspace, snapshot, chosen, readable, PurePath(files[0].name if files else names[0]).name.split(".")[0]
            )
    with st.expander("Which tables can I import? With templates", expanded=not files and snapshot is None):
        _templates()


def _file_card(file: UploadedFile, snapshot: Snapshot | None) -> list[tuple[str, Upload | None]]:
    key = f"encoding-{file.file_id}"
    try:
        sheets = _sheets(file, file.file_id, st.session_state.get(key))
        chosen = []
        for name, (raw, guess) in sheets.items():
            title = f"{file.name} · {name}" if name else file.name
            chosen += column_roles.editor(raw, title, guess, f"{file.file_id}-{name}-{raw.encoding}", snapshot)
        return chosen
    finally:
        if not file.name.lower().endswith((".xlsx", ".xls", ".parquet")):
            st.selectbox(
                "Garbled letters? Choose the encoding", ENCODINGS, None, key=key, placeholder="Guessed", width=260
            )


def _finish(
    workspace: Workspace | None,
    snapshot: Snapshot | None,
    chosen: list[tuple[str, Upload | None]],
    readable: bool,
    stem: str,
) -> None:
    tables = [table for table, _ in chosen]
    if doubled := [table for table in tables if tables.count(table) > 1]:
        text.notice(f"Two files are set as “{TABLES[doubled[0]].label}”. Import one, and then add the other.", "error")
    ways = [_REPLACE, _APPEND, _NEW]
    how = _REPLACE if workspace else _NEW
    if snapshot:
        hint = "Other tables stay as they are. The present data and its models are kept, and you can go back to them."
        how = st.radio("What should happen?", ways, 2 if snapshot.version.generated else 0, horizontal=True, help=hint)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name of the workspace", stem, max_chars=60, width=320) if how == _NEW else ""
        sources: dict[str, Source | Upload] = {table: upload for table, upload in chosen if upload}
        ready = readable and not doubled and len(sources) == len(chosen)
        pressed = st.button("Import", type="primary", icon=shell.DATA.icon, disabled=not ready)
    if not pressed:
        return
    target = workspace if workspace and how != _NEW else new_workspace(name.strip() or stem)
    with widgets.mistakes_shown(), st.spinner("Importing…", show_time=True):
        try:
            import_into(target, sources, append=how == _APPEND)
        except UserError:
            if how == _NEW:
                target.delete()
            raise
        _sheets.clear()
        _database_table.clear()
        shell.choose_workspace(target.path.name)
        st.rerun()


def _template(table: str) -> bytes:
    return csv_bytes(example_tables()[table])


def _templates() -> None:
    text.small(
        "Purchases, a holdings sheet or a click log is enough; the rest add to it. Templates hold generated data."
    )
    for table in TABLES.values():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            text.body(f"{table.label}. {table.summary}")
            widgets.download("Template", partial(_template, table.name), f"{table.option}.csv")
