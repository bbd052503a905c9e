"""Field types that let a pydantic model hold arrays. Saved, each is a number pointing into a list of plain arrays."""

import json
import zipfile
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo
from scipy import sparse

_LONGEST_SIDE = 2**24  # a sparse matrix can claim any shape, and transposing it would allocate that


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
    if max(value[3:]) > _LONGEST_SIDE:
        raise ValueError("a matrix is larger than any that is saved")
    matrix = sparse.csr_array(tuple(info.context[at] for at in value[:3]), shape=tuple(value[3:]))
    matrix.check_format()  # SciPy's compiled code trusts the indices
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # which the check above skips for an empty matrix
        raise ValueError("a matrix's rows are out of order")
    return matrix


Array = Annotated[np.ndarray, PlainValidator(_fetch), PlainSerializer(_store)]
Sparse = Annotated[sparse.csr_array, PlainValidator(_fetch_sparse), PlainSerializer(_store_sparse)]


def write_to(archive: zipfile.ZipFile, value: BaseModel) -> None:
    arrays: list[np.ndarray] = []
    archive.writestr("contents.json", json.dumps(value.model_dump(context=arrays)))
    for number, array in enumerate(arrays):
        with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as member:
            np.save(member, array, allow_pickle=False)


def read_json(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(name) as member:
        return json.loads(member.read(archive.getinfo(name).file_size))  # unpacks no more than the zip declares


def _is_plain(array: np.ndarray) -> bool:
    """Numbers or text, and no NaN: used as an index, that passes SciPy's bounds check and crashes the process."""
    return array.dtype.kind in "biuU" or (array.dtype.kind == "f" and not np.isnan(array).any())


def read_from[M: BaseModel](archive: zipfile.ZipFile, kind: type[M], trusted: bool = True) -> M:
    arrays = []
    for number in range(sum(name.startswith("arrays/") for name in archive.namelist())):
        with archive.open(f"arrays/{number}.npy") as member:
            arrays.append(np.lib.format.read_array(member, allow_pickle=False))
            if member.read(1):  # only a member that is read to its end has its checksum checked
                raise ValueError("an array is longer than its header says")
    if not trusted and not all(map(_is_plain, arrays)):
        raise ValueError("an array holds something that is never saved")
    return kind.model_validate(read_json(archive, "contents.json"), context=arrays)
