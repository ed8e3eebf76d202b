"""`(X, Y)` as scikit-learn users pass them, wrapped so that the same code serves them."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, issparse

from dmlc.data.dataset import Dataset
from dmlc.data.frames import to_table
from dmlc.data.labels import IndicatorColumns
from dmlc.data.roles import Roles
from dmlc.data.sparse import from_csr, sparse_field, to_csr
from dmlc.errors import InputError, listed

_X, _Y, _GROUP = "x", "_labels", "_group"


def from_arrays(X: Any, Y: Any = None, groups: Any = None) -> Dataset:
    """A Dataset of NumPy, SciPy or pandas features and rows x labels 0/1 values.

    Labels are named by the columns of a DataFrame, else by their number.
    """
    table = _features(X)
    roles = Roles(features=() if isinstance(X, pd.DataFrame) else (_X,))
    if Y is not None:
        names, labels = label_matrix(Y)
        if labels.shape[0] != len(table):
            raise InputError(f"X has {len(table)} rows but the labels have {labels.shape[0]}")
        tags = pa.DictionaryArray.from_arrays(labels.indices.astype(np.int32), names)
        lists = pa.ListArray.from_arrays(pa.array(labels.indptr, pa.int32()), tags)
        table = table.append_column(_Y, lists)
        roles = Roles((_Y,), vocabulary=tuple(names.to_pylist()), features=roles.features)
    if groups is not None:
        if np.shape(groups) != (len(table),):
            raise InputError(f"X has {len(table)} rows but groups has the shape {np.shape(groups)}")
        table = table.append_column(_GROUP, pa.array(np.asarray(groups), from_pandas=True))
    return Dataset(table, group=None if groups is None else _GROUP, roles=roles)


def _table(frame: pd.DataFrame) -> pa.Table:
    """The columns without the index. Arrow has no counterpart of pandas' sparse columns."""
    sparse = {name: t.subtype for name, t in frame.dtypes.items() if isinstance(t, pd.SparseDtype)}
    return to_table((frame.astype(sparse) if sparse else frame).reset_index(drop=True))


def _as_tags(names: list[str]) -> pa.Array:
    """Label names as a tag column would give them back, which is without surrounding spaces."""
    tags = pc.utf8_trim_whitespace(pa.array(names, pa.string()))
    if len(set(tags.to_pylist()) - {""}) < len(tags):
        raise InputError(f"each label needs a name of its own, not {listed(names)}")
    return tags


def _features(X: Any) -> pa.Table:
    if isinstance(X, pd.DataFrame):
        return _table(X)
    X = X if issparse(X) else np.asarray(X)
    if X.ndim != 2 or not X.shape[1]:
        raise InputError(f"X must be rows x features, and its shape is {X.shape}")
    if issparse(X):
        field = sparse_field(_X, [f"x{column}" for column in range(X.shape[1])])
        return pa.Table.from_arrays([from_csr(csr_array(X))], schema=pa.schema([field]))
    values = X if X.dtype.kind in "biuf" else X.astype(np.float64)
    return pa.table({_X: pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), X.shape[1])})


def label_matrix(Y: Any) -> tuple[pa.Array, csr_array]:
    """The names and the sparse matrix of labels in any of the three containers."""
    if issparse(Y):
        labels = csr_array(Y, copy=True)
        labels.sum_duplicates()
        labels.eliminate_zeros()
        if (labels.data != 1).any():
            raise InputError(
                f"the labels hold {labels.data[labels.data != 1][0]}; they must be 0 or 1"
            )
        return pa.array(map(str, range(labels.shape[1])), pa.string()), labels.astype(np.int8)
    Y = Y if isinstance(Y, pd.DataFrame) else np.asarray(Y)
    if Y.ndim != 2 or not Y.shape[1]:
        raise InputError(f"the labels must be rows x labels, and their shape is {Y.shape}")
    table = _table(pd.DataFrame(Y))
    names = _as_tags(table.column_names)
    return names, IndicatorColumns(tuple(table.column_names)).discover(table)[1]


def features_like(X: Any, table: pa.Table) -> Any:
    """The features of a table that came from `from_arrays`, in the container and types of `X`."""
    if isinstance(X, pd.DataFrame):
        frame = table.select(list(map(str, X.columns))).to_pandas(integer_object_nulls=True)
        return frame.set_axis(X.columns, axis=1).astype(X.dtypes.to_dict())
    if issparse(X):
        matrix = to_csr(table[_X], X.shape[1])
        if X.dtype.kind != "f":
            matrix = matrix.rint()
            matrix.eliminate_zeros()
        return type(X)(matrix.astype(X.dtype))
    values = table[_X].combine_chunks().flatten().to_numpy(zero_copy_only=False, writable=True)
    return values.reshape(len(table), table[_X].type.list_size)


def labels_like(Y: Any, labels: csr_array) -> Any:
    """A label matrix in the container and types of `Y`."""
    if issparse(Y):
        return type(Y)(labels.astype(Y.dtype))
    frame = pd.DataFrame(Y).iloc[[0] * labels.shape[0]]
    table = _table(frame)
    layout = IndicatorColumns(tuple(table.column_names))
    table = layout.rewrite(table, np.arange(len(table)), labels, pa.array(layout.columns))
    frame = features_like(frame, table)
    return frame if isinstance(Y, pd.DataFrame) else frame.to_numpy(np.asarray(Y).dtype, copy=True)
