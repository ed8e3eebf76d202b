"""Sparse features: one struct column of `indices` and `values` lists, and SciPy's view of it."""

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from dmlc.errors import InputError

SPARSE = pa.struct([("indices", pa.list_(pa.int32())), ("values", pa.list_(pa.float64()))])
_NAMES = b"dmlc.names"


def is_list(type_: pa.DataType) -> bool:
    return isinstance(type_, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def is_sparse(type_: pa.DataType) -> bool:
    return pa.types.is_struct(type_) and {field.name for field in type_ if is_list(field.type)} == {
        "indices",
        "values",
    }


def sparse_field(name: str, feature_names: Sequence[str] | None = None) -> pa.Field:
    """The field of a sparse column. Without names, it is as wide as its largest index needs."""
    metadata = None if feature_names is None else {_NAMES: json.dumps(list(feature_names))}
    return pa.field(name, SPARSE, metadata=metadata)


def sparse_names(field: pa.Field) -> list[str] | None:
    stored = (field.metadata or {}).get(_NAMES)
    return None if stored is None else json.loads(stored)


def list_offsets(lists: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Where each list starts among the flattened values. A null list is empty."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def from_csr(matrix: csr_array) -> pa.StructArray:
    offsets = pa.array(matrix.indptr, pa.int32())
    indices = pa.ListArray.from_arrays(offsets, pa.array(matrix.indices, pa.int32()))
    values = pa.ListArray.from_arrays(offsets, pa.array(matrix.data.astype(np.float64)))
    return pa.StructArray.from_arrays([indices, values], fields=list(SPARSE))


def to_csr(column: pa.Array | pa.ChunkedArray, width: int | None = None) -> csr_array:
    """The column as a matrix, with NaN for missing values. Indices past `width` are left out."""
    indices, values = pc.struct_field(column, "indices"), pc.struct_field(column, "values")
    offsets, flat = list_offsets(indices), pc.list_flatten(indices)
    columns = flat.fill_null(0).cast(pa.int32()).to_numpy().copy()
    if flat.null_count or columns.min(initial=0) < 0 or (offsets != list_offsets(values)).any():
        raise InputError("a sparse column needs one index of 0 or more for each of its values")
    data = pc.list_flatten(values).cast(pa.float64()).to_numpy(zero_copy_only=False).copy()
    needed = int(columns.max(initial=-1)) + 1
    matrix = csr_array((data, columns, offsets), shape=(len(column), max(needed, width or 0)))
    if width is not None and needed > width:
        matrix.resize(len(column), width)
    matrix.sum_duplicates()
    return matrix
