"""The model file: a NumPy archive of plain arrays, and JSON that says how they fit together.

Loading runs no code from the file. Only the dataclasses named here are built, and users'
estimators go through skops, which builds only trusted types.
"""

import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, issparse

from dmlc.data.ipc import from_bytes, to_bytes
from dmlc.errors import InputError, listed, note

FORMAT = 1
_HEADER = "model.json"
_SKLEARN_PARTS = (
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
)


def dump(value: Any, file: IO[bytes]) -> None:
    arrays: dict[str, Any] = {}
    doubtful: set[str] = set()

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
        content = _packed(value)
        doubtful.update(_untrusted(content, ()))
        return {"skops": put(content)}

    header = json.dumps({"format": FORMAT, "model": plain(value)})
    if nameless := sorted(name for name in doubtful if "<" in name):
        raise InputError(
            f"the estimator holds {listed(nameless)}, which could not be loaded again; "
            "define it by name in a module"
        )
    if doubtful:
        note(f"loading this model will need --trust {','.join(sorted(doubtful))}")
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
    except ImportError as error:
        raise InputError(f"{where} needs a package that is not installed: {error}") from error
    except MemoryError:
        raise
    except Exception as error:  # zipfile, NumPy, Arrow and skops each fail in many ways
        raise InputError(f"{where} is damaged: {error}") from error


def _packed(estimator: Any) -> bytes:
    import skops.io

    try:
        return skops.io.dumps(estimator)
    except TypeError as error:
        raise InputError(f"skops cannot save {type(estimator).__name__}: {error}") from error


def _untrusted(content: bytes, trusted: Sequence[str]) -> list[str]:
    import skops.io

    needed = skops.io.get_untrusted_types(data=content)
    return [name for name in needed if name not in (*trusted, *_SKLEARN_PARTS)]


def _estimator(content: bytes, trusted: Sequence[str], where: str) -> Any:
    import skops.io

    if doubtful := _untrusted(content, trusted):
        raise InputError(
            f"{where} holds types that are not known to be safe; "
            f"if you trust the file, pass --trust {','.join(doubtful)}"
        )
    return skops.io.loads(content, trusted=[*trusted, *_SKLEARN_PARTS])
