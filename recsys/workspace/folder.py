"""A workspace: a folder with every import so far, and the rules and answers that outlive them."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from recsys.campaigns.policy import Policy
from recsys.errors import UserError
from recsys.workspace import answers, jobs
from recsys.workspace.disk import MANIFEST, UNFINISHED, forget, locked, write_json, writing

FORMAT = 1
_FOLDERS = ("imports", "campaigns", "jobs", "locks")
_POLICY = "policy.json"


class Version(BaseModel, frozen=True):
    """One import. Its tables never change."""

    id: str
    imported_at: datetime
    latest: datetime  # where its purchase history ends
    customers: int
    products: int
    purchases: int
    generated: bool

    @staticmethod
    def new_id() -> str:
        return f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


class _Format(BaseModel):
    format: int = FORMAT


class Manifest(_Format):
    name: str
    versions: list[Version] = []
    current: str | None = None


@dataclass(frozen=True)
class Workspace:
    path: Path

    @classmethod
    def open(cls, path: str | Path) -> Workspace:
        workspace = cls(Path(path).resolve())
        workspace.manifest()
        return workspace

    @classmethod
    def create(cls, path: str | Path, name: str = "") -> Workspace:
        """Opens the workspace if it is already there."""
        path = Path(path).resolve()
        with writing(path):
            if not (path / MANIFEST).exists():
                if taken := [part for part in (*_FOLDERS, _POLICY, answers.FILE) if (path / part).exists()]:
                    raise UserError(f"{path} is not a workspace, and already holds '{taken[0]}'. Choose a new folder.")
                path.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_json(path / MANIFEST, Manifest(name=name or path.name))
            for folder in _FOLDERS:
                (path / folder).mkdir(mode=0o700, exist_ok=True)
        return cls.open(path)

    def manifest(self) -> Manifest:
        try:
            text = (self.path / MANIFEST).read_bytes()
            if (found := _Format.model_validate_json(text).format) > FORMAT:
                raise UserError(f"{self.path} was saved by a newer Next Offer (format {found}). Upgrade to open it.")
            return Manifest.model_validate_json(text)
        except OSError:
            raise UserError(f"There is no workspace in {self.path}. Import data, or build the demo, first.") from None
        except ValidationError:
            raise UserError(f"{self.path / MANIFEST} is damaged. Restore it from a backup.") from None

    @contextmanager
    def edited_manifest(self) -> Iterator[Manifest]:
        with locked(self.path):
            yield (manifest := self.manifest())
            write_json(self.path / MANIFEST, manifest)

    def policy(self) -> Policy:
        path = self.path / _POLICY
        return Policy.model_validate_json(path.read_bytes()) if path.exists() else Policy()

    @contextmanager
    def edited_policy(self) -> Iterator[Policy]:
        with locked(self.path):
            yield (policy := self.policy())
            write_json(self.path / _POLICY, policy)

    def folder_of(self, version: str) -> Path:
        return self.path / "imports" / version

    def restore(self, version: str) -> None:
        """Go back to an earlier import, and the models it had."""
        with self.edited_manifest() as manifest:
            if version not in [each.id for each in manifest.versions]:
                raise UserError("That import has been removed.")
            manifest.current = version

    def keep_imports(self, count: int) -> None:
        """Remove all but the newest `count` imports. The one in use always stays."""
        with locked(self.path, "import"):
            with self.edited_manifest() as manifest:
                newest = manifest.versions[-count:] if count else []
                manifest.versions = [
                    each for each in manifest.versions if each in newest or each.id == manifest.current
                ]
            self.sweep_imports()

    def sweep_imports(self) -> None:
        """Remove the folders that the manifest does not list, such as a killed import's. Needs the import lock."""
        listed = {version.id for version in self.manifest().versions}
        for folder in (self.path / "imports").iterdir():
            if folder.name not in listed:
                shutil.rmtree(folder)

    def delete(self) -> None:
        """Removes all that the workspace holds, and nothing else that shares its folder."""
        jobs.stop_all(self.path)
        with locked(self.path, "import"), self.edited_manifest() as manifest:
            manifest.versions, manifest.current = [], None  # so that a half-finished deletion still opens
        with writing(self.path):
            for file in [self.path / _POLICY, self.path / answers.FILE, *self.path.glob(f"{UNFINISHED}*")]:
                file.unlink(missing_ok=True)
            for folder in (self.path / name for name in _FOLDERS):
                if folder.exists():
                    shutil.rmtree(folder)
            (self.path / MANIFEST).unlink()
        with suppress(OSError):
            self.path.rmdir()
        forget()
