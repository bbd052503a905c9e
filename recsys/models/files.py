"""A model file is one zip of a JSON manifest and plain arrays. Loading it runs no code from it."""

import io
import zipfile
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import pandas as pd
from pydantic import BaseModel

from recsys import limits
from recsys.data.assembly import assemble
from recsys.data.dataset import Dataset
from recsys.errors import UserError
from recsys.models.arrays import read_from, read_json, write_to
from recsys.models.base import Model
from recsys.models.packing import Packed
from recsys.models.ranking import recommend

FORMAT = 1
_KIND = "next-offer-model"
_JSON_GROWTH = 30  # how many times larger JSON can be in memory than as text
_TRIAL_CUSTOMERS = 200


class Origin(BaseModel):
    """What a model was trained on."""

    data_version: str = ""
    trained_at: datetime | None = None
    seed: int = 0
    seconds: float = 0
    customers: int = 0
    answers: str = ""  # a fingerprint of the recorded answers to offers
    excluded: list[str] = []
    generated: bool = False


class Manifest(BaseModel):
    kind: str = _KIND
    format: int = FORMAT
    name: str
    origin: Origin
    notes: list[str]


class _Contents(BaseModel):
    model: Packed


def save_model(model: Model, target: str | Path | IO[bytes], origin: Origin | None = None) -> None:
    manifest = Manifest(name=model.name, origin=origin or Origin(), notes=model.notes())
    with zipfile.ZipFile(target, "w") as archive:
        archive.writestr("manifest.json", manifest.model_dump_json(indent=1))
        write_to(archive, _Contents(model=model))


def read_manifest(path: Path) -> Manifest:
    with zipfile.ZipFile(path) as archive:
        return Manifest.model_validate_json(archive.read("manifest.json"))


def load_model(
    source: str | Path | bytes, name: str = "", trusted: bool = False, try_on: Dataset | None = None
) -> tuple[Model, Origin]:
    """Unless the file is `trusted`, the model must first serve made-up customers, and some of those in `try_on`."""
    name = name or ("The file" if isinstance(source, bytes) else Path(source).name)
    try:
        with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive:
            _check_size(archive, name)
            manifest = _checked_manifest(read_json(archive, "manifest.json"), name)
            model = read_from(archive, _Contents, trusted).model
        if not trusted:
            _try_out(model, _made_up_customers(model))
            if try_on is not None:
                _try_out(model, try_on.sample(_TRIAL_CUSTOMERS))
    except UserError:
        raise
    except FileNotFoundError:
        raise UserError(f"There is no file {name}. Check the path.") from None
    except Exception as error:  # a foreign file can fail in any layer: zip, JSON, arrays, shapes
        raise UserError(f"{name} is damaged or is not a Next Offer model file. Download it again.") from error
    return model, manifest.origin


def _check_size(archive: zipfile.ZipFile, name: str) -> None:
    parts = archive.infolist()
    size = sum(part.file_size * (_JSON_GROWTH if part.filename.endswith(".json") else 1) for part in parts)
    limits.MODEL_SIZE.check(size / limits.MEGABYTE, name)
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
        raise ValueError("other methods can unpack to more than they declare")


def _checked_manifest(manifest: dict[str, Any], name: str) -> Manifest:
    if manifest["kind"] != _KIND:
        raise ValueError("another kind of file")
    if manifest["format"] > FORMAT:
        raise UserError(f"{name} was saved by a newer Next Offer (format {manifest['format']}). Upgrade to load it.")
    return Manifest.model_validate(manifest)


def _made_up_customers(model: Model) -> Dataset:
    held = model.product_ids[:4]
    tables = {
        "purchases": pd.DataFrame(
            {"customer_id": ["holder", *["collector"] * len(held)], "product_id": held[:1] + held}
        ),
        "products": pd.DataFrame({"product_id": model.product_ids}),
        "customers": pd.DataFrame({"customer_id": ["holder", "collector", "prospect"]}),
    }
    return assemble(tables)


def _try_out(model: Model, data: Dataset) -> None:
    recommend(model, data)
    model.explain(data.take([0]), data.n_products - 1)
    model.notes()
