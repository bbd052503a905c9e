"""The named protocols. Each is a list of independent cells, so that it can be resumed or spread over machines."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from recsys.data.dataset import Dataset
from recsys.errors import UserError
from recsys.evaluation.clicks import BASE_RATE, click_cell
from recsys.evaluation.compare import YARDSTICKS, compare
from recsys.evaluation.f2 import f2_study
from recsys.evaluation.metrics import COLUMNS, tidy
from recsys.evaluation.sparsity import SHARE_GROUPS, SHARES, sparsity_cell
from recsys.models.dcdir.model import Dcdir
from recsys.models.deepfm.click_fields import missing_log
from recsys.models.deepfm.click_methods import METHODS
from recsys.models.hybrid.model import Hybrid
from recsys.models.registry import MAIN, model_type, trainable
from recsys.progress import Progress, silent, step

CROSS_DOMAIN_METHODS = ("bpr", "gru4rec", "emcdr-bpr", "emcdr-gru", "dcdir-v1", "dcdir-v2", "dcdir")
_TIMED_METHODS = ("deepfm", "cvae", "cd-mdtf", "deepfm+cvae", "deepfm+cd-mdtf")
_TIMED_ROWS = (200_000, 400_000, 600_000)

type Cell = Callable[..., pd.DataFrame]  # takes the data and a progress callback
type Cells = dict[str, Cell]  # by a name that says all that the result depends on, besides the data


@dataclass(frozen=True)
class Protocol:
    title: str
    missing: Callable[[Dataset], str | None]
    cells: Callable[[Dataset, Sequence[str], int], Cells]
    repeated: bool = False  # whether each cell runs with several training seeds, on one split


def _usable(data: Dataset, models: Sequence[str], default: Sequence[str]) -> list[str]:
    for name in models:
        if need := model_type(name).missing(data):
            raise UserError(f"{model_type(name).title} needs {need}.")
    return list(models) or trainable(data, default)


def _compare(data: Dataset, models: Sequence[str], seed: int) -> Cells:
    names = _usable(data, models, MAIN)
    return {f"{', '.join(names)}, seed {seed}": lambda data, progress: compare(data, names, seed, progress)}


def _f2(data: Dataset, models: Sequence[str], seed: int) -> Cells:
    return {f"seed {seed}": lambda data, progress: f2_study(data, seed, progress)}


def _click_methods(models: Sequence[str], default: Iterable[str]) -> list[str]:
    if unknown := set(models) - set(METHODS):
        raise UserError(f"'{unknown.pop()}' does not predict clicks. The methods: {', '.join(METHODS)}.")
    return list(models or default)


def _clicks(data: Dataset, models: Sequence[str], seed: int) -> Cells:
    methods = [BASE_RATE, *_click_methods(models, METHODS)]
    return {f"{method}, seed {seed}": partial(click_cell, method=method, seed=seed) for method in methods}


def _click_sizes(data: Dataset, models: Sequence[str], seed: int) -> Cells:
    return {
        f"{setting} {size}, seed {seed}": partial(click_cell, group=f"{setting} {size}", seed=seed, **{setting: size})  # type: ignore[arg-type]
        for setting in ("embedding", "layers")
        for size in range(1, 12)
    }


def _click_times(data: Dataset, models: Sequence[str], seed: int) -> Cells:
    return {
        f"{method}, {rows} rows, seed {seed}": partial(
            click_cell, method=method, group=f"rows {rows}", seed=seed, rows=rows
        )
        for rows in sorted({min(rows, len(data.impressions)) for rows in _TIMED_ROWS})
        for method in _click_methods(models, _TIMED_METHODS)
    }


def _sparsity(data: Dataset, models: Sequence[str], seed: int) -> Cells:
    cross = not Dcdir.missing(data)
    names = _usable(data, models, CROSS_DOMAIN_METHODS if cross else ("ease", "hybrid", "deepfm"))
    cell = partial(sparsity_cell, shares=SHARE_GROUPS, cross_domain=cross, split_seed=seed)
    return {f"{name}, seed {seed}": partial(cell, model=name) for name in [*YARDSTICKS, *names[::-1]]}


def _paths(data: Dataset, models: Sequence[str], seed: int) -> Cells:
    cell = partial(sparsity_cell, model="dcdir", cross_domain=True, split_seed=seed)
    return {
        f"{count} {choice} paths, seed {seed}": partial(
            cell, shares={f"{count} paths, {choice}": SHARES[0]}, paths=count, path_choice=choice
        )
        for count, choice in ((10, "top"), (20, "top"), (30, "top"), (20, "random"))
    }


PROTOCOLS = {
    "compare": Protocol("Comparing the models", Hybrid.missing, _compare),
    "f2": Protocol("Testing the rules", Hybrid.missing, _f2),
    "clicks": Protocol("Comparing click models", missing_log, _clicks),
    "click-sizes": Protocol("Trying network sizes", missing_log, _click_sizes),
    "click-times": Protocol("Timing click models", missing_log, _click_times),
    "sparsity": Protocol("Training on less data", Hybrid.missing, _sparsity, repeated=True),
    "paths": Protocol("Trying numbers of paths", Dcdir.missing, _paths, repeated=True),
}


def cells_of(protocol: str, data: Dataset, models: Sequence[str] = (), seed: int = 0, repeats: int = 3) -> Cells:
    if protocol not in PROTOCOLS:
        raise UserError(f"There is no protocol '{protocol}'. The protocols: {', '.join(PROTOCOLS)}.")
    if need := PROTOCOLS[protocol].missing(data):
        raise UserError(f"The protocol {protocol} needs {need}.")
    cells = PROTOCOLS[protocol].cells(data, models, seed)
    if not PROTOCOLS[protocol].repeated:
        return cells
    return {
        f"{name}+{more}": partial(cell, seed=seed + more) for more in range(repeats) for name, cell in cells.items()
    }


def combined(results: list[pd.DataFrame]) -> pd.DataFrame:
    """One table from a protocol's cells, with repeats averaged."""
    table = pd.concat([result for result in results if len(result)] or [tidy([])])
    table = table.groupby([*COLUMNS[:3], "x"], sort=False, dropna=False, as_index=False).mean()[[*COLUMNS, "x"]]
    table.attrs = results[0].attrs if results else {}
    return table


def evaluate(
    protocol: str, data: Dataset, models: Sequence[str] = (), seed: int = 0, progress: Progress = silent
) -> pd.DataFrame:
    cells = cells_of(protocol, data, models, seed)
    return combined([cell(data, step(progress, at, len(cells), name)) for at, (name, cell) in enumerate(cells.items())])


def without_curves(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[table.x.isna(), COLUMNS].reset_index(drop=True)
