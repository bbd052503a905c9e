"""`recsys import` and `recsys demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from recsys.cli.console import Folder, Seed, output, pairs, say, snapshot_of, write_table
from recsys.errors import UserError

if TYPE_CHECKING:
    from recsys.data.importing import ImportReport

Table = Annotated[str | None, typer.Option(metavar="FILE")]


def demo(
    workspace: Folder,
    customers: Annotated[int, typer.Option(min=50, max=20_000_000)] = 5000,
    seed: Seed = 0,
    signal: Annotated[float, typer.Option(min=0, max=3, help="0 makes every purchase a matter of chance.")] = 1.0,
) -> None:
    """Generate a made-up insurer and import it."""
    from recsys.workspace.folder import Workspace
    from recsys.workspace.imports import import_demo

    import_demo(Workspace.create(workspace), customers, seed, signal)
    say(f"Imported {customers:,} generated customers into {workspace}.")


def import_tables(
    workspace: Folder,
    purchases: Table = None,
    holdings: Table = None,
    customers: Table = None,
    products: Table = None,
    impressions: Table = None,
    source_events: Table = None,
    source_items: Table = None,
    graph: Table = None,
    roles: Annotated[
        list[str] | None, typer.Option("--map", metavar="TABLE.ROLE=COLUMN", help="Correct a guessed role.")
    ] = None,
    sheet: Annotated[list[str] | None, typer.Option(metavar="TABLE=NAME", help="Choose a workbook's sheet.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Such as cp1252, where the guess is wrong.")] = None,
    date_order: Annotated[Literal["day-first", "month-first"] | None, typer.Option()] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")] = None,
    split_products: Annotated[bool | None, typer.Option(help="Whether a cell can list several products.")] = None,
    append: Annotated[bool, typer.Option("--append", help="Add to the tables instead of replacing them.")] = False,
    database: Annotated[
        str | None,
        typer.Option(envvar="RECSYS_DATABASE", metavar="URL", help="Read the named tables from a SQL database."),
    ] = None,
    rejected: Annotated[Path | None, typer.Option(help="Write the rejected rows, with reasons, to this file.")] = None,
    keep: Annotated[int | None, typer.Option(min=1, help="Afterwards remove all but this many imports.")] = None,
) -> None:
    """Import CSV, Excel or Parquet files, or database tables. Tables that are not named stay as they are."""
    from recsys.data.importing import Upload
    from recsys.data.reading import File
    from recsys.data.sql import read_sql
    from recsys.workspace.folder import Workspace
    from recsys.workspace.imports import import_into

    options = {
        "purchases": purchases,
        "holdings": holdings,
        "customers": customers,
        "products": products,
        "impressions": impressions,
        "source_events": source_events,
        "source_items": source_items,
        "graph": graph,
    }
    given = {table: name for table, name in options.items() if name is not None}
    if not given:
        raise UserError("Name a file to import, such as --purchases FILE or --holdings FILE.")
    mapped = [
        (*key.replace("-", "_").partition(".")[::2], column)
        for key, column in pairs("--map", roles, "TABLE.ROLE=COLUMN")
    ]
    sheets = {table.replace("-", "_"): name for table, name in pairs("--sheet", sheet, "TABLE=NAME")}
    if stray := {table for table, _, _ in mapped}.union(sheets) - set(given):
        raise UserError(f"--map or --sheet names the table '{stray.pop()}', which is not among those imported.")
    uploads = {
        table: Upload(
            read_sql(database, name) if database else File.open(name),
            [(role, column) for owner, role, column in mapped if owner == table],
            sheets.get(table),
            encoding,
            date_order,
            decimal,
            split_products,
        )
        for table, name in given.items()
    }
    opened = Workspace.create(workspace)
    report = import_into(opened, {**uploads}, append)
    _describe(report)
    if rejected:
        _write_rejected(workspace, report, rejected)
    if keep:
        opened.keep_imports(keep)


def _describe(report: ImportReport) -> None:
    for table in (report.sources[name] for name in report.imported):
        print(f"{table.file}: {table.read:,} rows read, {table.kept:,} kept, {table.rejected:,} rejected.")
        print("  Columns: " + ", ".join(f"{role}={column}" for role, column in table.mapping.roles.items()))
        for group in ("products", "attributes", "contact"):
            if columns := getattr(table.mapping, group):
                print(f"  {group.capitalize()}: {', '.join(columns[:30])}{', …' * (len(columns) > 30)}")
        for line in table.remarks:
            print(f"  {line}")
    for line in report.notes + report.changes:
        print(line)


def _write_rejected(workspace: Path, report: ImportReport, path: Path) -> None:
    import pandas as pd

    snapshot = snapshot_of(workspace)
    rows = pd.concat({name: snapshot.rejected(name).astype(object) for name in report.imported})
    rows.insert(0, "table", rows.index.get_level_values(0), allow_duplicates=True)
    with output(path) as file:
        write_table(rows.reset_index(drop=True), file, path)
