"""Adding an import to a workspace. The earlier one stays, with its models."""

import shutil
from datetime import datetime
from pathlib import Path

from recsys.data.demo import generate
from recsys.data.importing import Imported, ImportReport, Source, Upload, import_tables
from recsys.errors import UserError
from recsys.workspace import jobs
from recsys.workspace.disk import locked, new_file, new_folder, write_json
from recsys.workspace.folder import Version, Workspace
from recsys.workspace.snapshot import Snapshot
from recsys.workspace.tables import write_dataset, write_frame

IMPORT = "import"
DEMO_CUSTOMERS = 5000


def import_into(workspace: Workspace, sources: dict[str, Source | Upload], append: bool = False) -> ImportReport:
    with jobs.running(workspace.path, IMPORT, "Importing"), locked(workspace.path, IMPORT):
        before = Snapshot.maybe(workspace)
        imported = (
            import_tables(sources, before.imported, before.report(), append) if before else import_tables(sources)
        )
        _store(workspace, imported, before, generated=bool(before and before.version.generated))
    return imported.report


def import_demo(
    workspace: Workspace, customers: int = DEMO_CUSTOMERS, seed: int = 0, signal: float = 1
) -> ImportReport:
    with jobs.running(workspace.path, IMPORT, "Generating the demo"), locked(workspace.path, IMPORT):
        before = Snapshot.maybe(workspace)
        if before and not before.version.generated:
            raise UserError(f"{workspace.path} holds your own data. Give the demo a workspace of its own.")
        imported = import_tables({**generate(customers, seed, signal)})
        _store(workspace, imported, before, generated=True)
    return imported.report


def _store(workspace: Workspace, imported: Imported, before: Snapshot | None, generated: bool) -> None:
    data = imported.data
    version = Version(
        id=Version.new_id(),
        imported_at=datetime.now(),
        latest=data.latest.to_pydatetime(),
        customers=len(data),
        products=data.n_products,
        purchases=len(data.purchases),
        generated=generated,
    )
    workspace.sweep_imports()
    with new_folder(workspace.folder_of(version.id)) as folder:
        write_dataset(folder, data)
        write_json(folder / "report.json", imported.report)
        for table, rows in imported.rejected.items():
            write_frame(folder / f"rejected-{table}.parquet", rows)
        for name in ("models", "results", "forecasts"):
            (folder / name).mkdir()
        if before:
            _carry_over(before.folder, folder)
    with workspace.edited_manifest() as manifest:
        manifest.versions.append(version)
        manifest.current = version.id


def _carry_over(old: Path, new: Path) -> None:
    """Models go on serving, marked as stale; and the tables that stay keep their rejected rows."""
    for source in [*old.glob("models/*.zip"), *old.glob("rejected-*.parquet")]:
        if not (target := new / source.relative_to(old)).exists():
            with source.open("rb") as original, new_file(target) as copy:
                shutil.copyfileobj(original, copy)
