"""Studies kept cell by cell, so that a page shows them as they finish and a stopped one resumes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from recsys.evaluation.protocols import cells_of, combined
from recsys.progress import Progress, silent, step
from recsys.workspace.cluster import results_of
from recsys.workspace.disk import remembered, stamp, write_json
from recsys.workspace.snapshot import Snapshot
from recsys.workspace.tables import write_frame


class _Plan(BaseModel):
    cells: list[str]
    excluded: list[str]
    finished: int = 0


@dataclass(frozen=True, eq=False)
class Study:
    table: pd.DataFrame
    finished: int
    cells: int
    stale: bool  # other attributes are now kept out of models


def _plan_path(snapshot: Snapshot, protocol: str) -> Path:
    return snapshot.folder / "results" / f"{protocol}.json"


def _cell_path(plan_path: Path, plan: _Plan, cell: str) -> Path:
    key = hashlib.sha256(repr((cell, plan.excluded)).encode()).hexdigest()[:16]
    return plan_path.with_name(f"{plan_path.stem}-{key}.parquet")


@remembered(16)
def _read(path: Path, version: str) -> tuple[_Plan, int, pd.DataFrame]:
    plan = _Plan.model_validate_json(path.read_bytes())
    results = [pd.read_parquet(file) for cell in plan.cells if (file := _cell_path(path, plan, cell)).exists()]
    return plan, len(results), combined(results)


def stored_study(snapshot: Snapshot, protocol: str) -> Study | None:
    """The last study of this import, as far as it has come. None until a cell has a result."""
    if not (path := _plan_path(snapshot, protocol)).exists():
        return None
    plan, finished, table = _read(path, stamp(path))
    stale = plan.excluded != sorted(snapshot.policy.excluded_attributes)
    return Study(table, finished, len(plan.cells), stale) if len(table) else None


def _cell(snapshot: Snapshot, protocol: str, models: Sequence[str], seed: int, name: str) -> pd.DataFrame:
    data = snapshot.for_models(snapshot.imported)
    return cells_of(protocol, data, models, seed)[name](data, silent)


def run_study(
    snapshot: Snapshot,
    protocol: str,
    models: Sequence[str] = (),
    seed: int = 0,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """An unfinished study goes on where it stopped; a finished one is done again.

    Recorded answers stay out: they follow what was offered, and would flatter the model that offered it.
    """
    data = snapshot.for_models(snapshot.imported)
    cells, path = cells_of(protocol, data, models, seed), _plan_path(snapshot, protocol)
    plan = _Plan(cells=list(cells), excluded=sorted(snapshot.policy.excluded_attributes))
    if path.exists():
        last = _Plan.model_validate_json(path.read_bytes())
        if (last.cells, last.excluded) == (plan.cells, plan.excluded) and last.finished < len(cells):
            plan = last
    todo = plan.cells[plan.finished :]

    def here(at: int, name: str) -> pd.DataFrame:
        share = step(progress, at, len(cells))
        return cells[name](
            data, lambda done, note: share(done, f"run {at + 1} of {len(cells)}" if len(cells) > 1 else note)
        )

    results = (
        results_of(partial(_cell, snapshot, protocol, models, seed), todo, scheduler)
        if scheduler
        else (here(at, name) for at, name in enumerate(todo, plan.finished))
    )
    for name, result in zip(todo, results, strict=True):
        write_frame(_cell_path(path, plan, name), result)
        plan.finished += 1
        write_json(path, plan)
        progress(plan.finished / len(cells), f"{plan.finished} of {len(cells)} done")
    return combined([pd.read_parquet(_cell_path(path, plan, name)) for name in plan.cells])
