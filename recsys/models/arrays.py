"""Field types that let a pydantic model hold arrays. Saved, each is a number pointing into a list of plain arrays."""

import io
import json
import zipfile
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo
from scipy import sparse

M = TypeVar("M", bound=BaseModel)


def _store(array: np.ndarray, info: SerializationInfo) -> int:
    stored: Any = info.context
    stored.append(array)
    return len(stored) - 1


def _fetch(value: Any, info: ValidationInfo) -> np.ndarray:
    return value if info.context is None else info.context[value]


def _store_sparse(matrix: sparse.csr_array, info: SerializationInfo) -> list[int]:
    return [*(_store(part, info) for part in (matrix.data, matrix.indices, matrix.indptr)), *map(int, matrix.shape)]


def _fetch_sparse(value: Any, info: ValidationInfo) -> sparse.csr_array:
    if info.context is None:
        return sparse.csr_array(value)
    matrix = sparse.csr_array(tuple(info.context[at] for at in value[:3]), shape=tuple(value[3:]))
    matrix.check_format()  # SciPy's compiled code trusts the indices
    return matrix


Array = Annotated[np.ndarray, PlainValidator(_fetch), PlainSerializer(_store)]
Sparse = Annotated[sparse.csr_array, PlainValidator(_fetch_sparse), PlainSerializer(_store_sparse)]


def write_to(archive: zipfile.ZipFile, value: BaseModel) -> None:
    arrays: list[np.ndarray] = []
    archive.writestr("contents.json", json.dumps(value.model_dump(context=arrays)))
    for number, array in enumerate(arrays):
        with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as member:
            np.save(member, array, allow_pickle=False)


def read_from(archive: zipfile.ZipFile, kind: type[M]) -> M:
    count = sum(name.startswith("arrays/") for name in archive.namelist())
    arrays = [np.load(io.BytesIO(archive.read(f"arrays/{number}.npy")), allow_pickle=False) for number in range(count)]
    return kind.model_validate(json.loads(archive.read("contents.json")), context=arrays)
