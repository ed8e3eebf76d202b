"""The model file: a NumPy archive of plain arrays, and JSON that says how they fit together.

Loading runs no code from the file. Only the dataclasses named here are built, and users'
estimators go through skops, which builds only trusted types.
"""

import io
import json
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, issparse

from dmlc.data.ipc import from_bytes, to_bytes
from dmlc.errors import InputError, listed

FORMAT = 1
_HEADER = "model.json"
_SKLEARN_PARTS = (
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
)


def dump(value: Any, file: IO[bytes]) -> None:
    arrays: dict[str, Any] = {}

    def put(array: np.ndarray | bytes) -> str:
        name = str(len(arrays))
        arrays[name] = np.frombuffer(array, np.uint8) if isinstance(array, bytes) else array
        return name

    def plain(value: Any) -> Any:
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, list | tuple):
            return [plain(each) for each in value]
        if isinstance(value, np.ndarray):
            return {"array": put(value)}
        if issparse(value):
            parts = value.data, value.indices, value.indptr
            return {"csr": list(map(put, parts)), "shape": plain(value.shape)}
        if isinstance(value, pa.Table):
            return {"table": put(to_bytes(value))}
        if is_dataclass(value) and type(value).__module__.startswith("dmlc."):
            values = {
                field.name: plain(getattr(value, field.name))
                for field in fields(value)
                if field.init
            }
            return {"type": type(value).__name__, "fields": values}
        import skops.io

        return {"skops": put(skops.io.dumps(value))}

    header = json.dumps({"format": FORMAT, "model": plain(value)})
    np.savez(
        file, allow_pickle=False, **arrays, **{_HEADER: np.frombuffer(header.encode(), np.uint8)}
    )


def parse(content: bytes, types: Iterable[type], trusted: Sequence[str], where: str) -> Any:
    known = {type_.__name__: type_ for type_ in types}

    def built(value: Any) -> Any:
        match value:
            case list():
                return [built(each) for each in value]
            case {"array": name}:
                return arrays[name]
            case {"csr": names, "shape": shape}:
                matrix = csr_array(tuple(arrays[name] for name in names), shape=shape)
                matrix.check_format(full_check=True)
                return matrix
            case {"table": name}:
                table = from_bytes(arrays[name].tobytes())
                table.validate(full=True)
                return table
            case {"type": name, "fields": values}:
                return known[name](**{key: built(each) for key, each in values.items()})
            case {"skops": name}:
                return _estimator(arrays[name].tobytes(), trusted, where)
        return value

    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            header = json.loads(arrays[_HEADER].tobytes())
            if header["format"] > FORMAT:
                raise InputError(f"{where} was written by a later dmlc; upgrade dmlc")
            return built(header["model"])
    except InputError:
        raise
    except (
        ValueError,
        KeyError,
        TypeError,
        IndexError,
        OSError,
        EOFError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(f"{where} is damaged: {error}") from error


def _estimator(content: bytes, trusted: Sequence[str], where: str) -> Any:
    import skops.io

    needed = skops.io.get_untrusted_types(data=content)
    if doubtful := [n for n in needed if n not in (*trusted, *_SKLEARN_PARTS)]:
        raise InputError(
            f"{where} holds objects of type {listed(doubtful)}; "
            "if you trust the file, name them with --trust"
        )
    return skops.io.loads(content, trusted=needed)
