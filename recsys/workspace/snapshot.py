"""A workspace at one moment, so that a long job or a page never sees half of a later change."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from recsys.campaigns.policy import Policy
from recsys.data.dataset import Dataset
from recsys.data.importing import ImportReport
from recsys.errors import UserError
from recsys.workspace.answers import fingerprint, read_answers, with_answers
from recsys.workspace.disk import remembered
from recsys.workspace.folder import Version, Workspace
from recsys.workspace.tables import find_customer, read_dataset, read_frame

_whole = remembered(2)(read_dataset)


@dataclass(frozen=True, eq=False)
class Snapshot:
    workspace: Workspace
    version: Version
    policy: Policy
    answers: pd.DataFrame
    today: pd.Timestamp

    @classmethod
    def maybe(cls, workspace: Workspace) -> Snapshot | None:
        """None before the first import."""
        manifest = workspace.manifest()
        version = next((each for each in manifest.versions if each.id == manifest.current), None)
        if version is None:
            return None
        today = pd.Timestamp.today().normalize()
        return cls(workspace, version, workspace.policy(), read_answers(workspace.path), today)

    @classmethod
    def of(cls, workspace: Workspace) -> Snapshot:
        if snapshot := cls.maybe(workspace):
            return snapshot
        raise UserError(f"The workspace {workspace.path} has no data yet. Import some first.")

    @property
    def folder(self) -> Path:
        return self.workspace.folder_of(self.version.id)

    @cached_property
    def answered(self) -> str:
        return fingerprint(self.answers)

    @cached_property
    def _key(self) -> tuple[object, ...]:
        return self.folder, self.today, self.answered, self.policy.model_dump_json()

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and self._key == other._key

    @property
    def imported(self) -> Dataset:
        """The data as imported, without the answers recorded here."""
        return _whole(self.folder, self.today, pd.Timestamp(self.version.latest))

    @property
    def data(self) -> Dataset:
        return _answered(self)

    def for_models(self, data: Dataset) -> Dataset:
        return data.without_attributes(self.policy.excluded_attributes)

    def part(self, rows: range) -> Dataset:
        """A run of customers, read from the disk without the rest."""
        return with_answers(
            read_dataset(self.folder, self.today, pd.Timestamp(self.version.latest), rows), self.answers
        )

    def rows_of(self, customer_id: str) -> range:
        return range(row := find_customer(self.folder, customer_id), row + 1)

    def customer(self, customer_id: str) -> Dataset:
        """One customer, from the data in memory."""
        theirs = self.answers[self.answers.customer_id == customer_id]
        return with_answers(self.imported.take([self.imported.row_of(customer_id)]), theirs)

    def report(self) -> ImportReport:
        return ImportReport.model_validate_json((self.folder / "report.json").read_bytes())

    def rejected(self, table: str) -> pd.DataFrame:
        return read_frame(self.folder / f"rejected-{table}.parquet")


@remembered(2)
def _answered(snapshot: Snapshot) -> Dataset:
    return with_answers(snapshot.imported, snapshot.answers)
