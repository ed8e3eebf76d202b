"""Which columns can serve as features, and as what kind."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmlc.data.identity import BOOKKEEPING
from dmlc.data.roles import Roles
from dmlc.data.schema import is_text, plain
from dmlc.data.sparse import is_list, is_sparse, sparse_names
from dmlc.errors import InputError, listed, note

Kind = Literal["number", "time", "category", "embedding", "sparse", "text"]
Head = Callable[[Sequence[str], int], pa.Table]
"""Gives some columns of a data set's first rows."""
_HEAD_ROWS = 5000
_INDEX = re.compile(r"(?i:_?(row_?)?id|uuid|guid|index|unnamed: 0)|__\w*index\w*__")
_ID_SUFFIX = re.compile(r".*((?i:[_ .-](id|uuid|key))|[a-z]I[dD])")


@dataclass(frozen=True)
class Feature:
    """A column that learners may use, and how many features it counts as.

    For a sparse column with names, `kept` lists the indices in use. Without names its `width` is
    0, as only a pass over the data can tell.
    """

    column: str
    kind: Kind
    width: int = 1
    kept: tuple[int, ...] | None = None


def is_number(type_: pa.DataType) -> bool:
    types = pa.types
    return (
        types.is_floating(type_)
        or types.is_integer(type_)
        or types.is_boolean(type_)
        or types.is_decimal(type_)
    )


def kind_of(type_: pa.DataType) -> Kind | None:
    if pa.types.is_dictionary(type_):
        return "category" if kind_of(type_.value_type) in ("category", "number", "time") else None
    if is_number(type_) or pa.types.is_duration(type_) or pa.types.is_time(type_):
        return "number"
    if is_text(type_):
        return "category"
    if pa.types.is_timestamp(type_) or pa.types.is_date(type_):
        return "time"
    if is_list(type_) and is_number(type_.value_type):
        return "embedding"
    return "sparse" if is_sparse(type_) else None


def choose_features(
    schema: pa.Schema,
    roles: Roles,
    keys: Sequence[str],
    head: Head,
) -> tuple[Feature, ...]:
    """The features among the columns. Those in doubt are judged on the first rows."""
    asked, excluded = set(roles.features), set(roles.exclude)
    taken = {*roles.labels, *roles.text, *excluded, *BOOKKEEPING}
    if not asked:
        taken |= {roles.id or "", roles.group or "", *keys}
    fields = [
        field
        for field in schema
        if field.name not in taken
        and (not asked or asked & {field.name, *(sparse_names(field) or ())})
    ]
    sample = head([field.name for field in fields if _in_doubt(field)], _HEAD_ROWS)
    seen = dict(zip(sample.column_names, sample.columns, strict=True))
    features: list[Feature] = []
    left_out: dict[str, list[str]] = {}
    for field in fields:
        kind, values = kind_of(field.type), seen.get(field.name)
        flaw = _unusable(field, values)
        if flaw and asked:
            raise InputError(f"--features names {field.name!r}, but {flaw}")
        if not asked:
            flaw = flaw or _unwise(field.name, values)
        if flaw or kind is None:
            left_out.setdefault(str(flaw), []).append(field.name)
        elif kind == "sparse":
            features.append(_sparse(field, set() if field.name in asked else asked, excluded))
        else:
            features.append(
                Feature(field.name, kind, _length(field, values) if kind == "embedding" else 1)
            )
    for flaw, names in left_out.items():
        note(f"{listed(names)} left out of the features: {flaw}")
    return (*features, *(Feature(name, "text") for name in roles.text if name not in excluded))


def _in_doubt(field: pa.Field) -> bool:
    if pa.types.is_fixed_size_list(field.type):
        return False
    wide = pa.types.is_integer(field.type) and field.type.bit_width > 16
    return wide or kind_of(field.type) in ("category", "embedding") or _named_as_id(field.name)


def _named_as_id(name: str) -> bool:
    return bool(_INDEX.fullmatch(name) or _ID_SUFFIX.fullmatch(name))


def _length(field: pa.Field, lists: pa.ChunkedArray) -> int:
    """The one length that these lists have, or 0."""
    if pa.types.is_fixed_size_list(field.type):
        return field.type.list_size
    lengths = set(pc.unique(pc.list_value_length(lists)).to_pylist()) - {None, 0}
    return lengths.pop() if len(lengths) == 1 else 0


def _unusable(field: pa.Field, values: pa.ChunkedArray | None) -> str | None:
    kind = kind_of(field.type)
    if kind is None:
        return f"its type is {field.type}"
    if kind == "embedding" and not _length(field, values):
        return "its lists have no common length"
    return None


def _unwise(name: str, values: pa.ChunkedArray | None) -> str | None:
    """Why a column would only let a learner memorise rows, if it would."""
    if values is None or kind_of(values.type) not in ("number", "category"):
        return None
    values = values.cast(plain(values.type)).drop_null()
    distinct = len(pc.unique(values)) / max(1, len(values))
    an_id = "it looks like an id (--id or --features overrules this)"
    if not is_text(values.type):
        rising = len(values) >= 50 and pa.types.is_integer(values.type)
        if rising and (np.diff(values.to_numpy().astype(np.int64)) > 0).all():
            return an_id
    elif len(values) >= 10 and distinct > 0.5:
        if pc.mean(pc.count_substring(values, " ")).as_py() >= 2:
            return "it looks like free text (name it with --text to use it)"
        if distinct > 0.9:
            return an_id
    unique = distinct > 0.5 and _named_as_id(name)
    return an_id if unique or (_INDEX.fullmatch(name) and distinct * len(values) > 20) else None


def _sparse(field: pa.Field, asked: set[str], excluded: set[str]) -> Feature:
    names = sparse_names(field)
    if names is None:
        return Feature(field.name, "sparse", 0)
    kept = [
        i for i, name in enumerate(names) if name not in excluded and (not asked or name in asked)
    ]
    return Feature(
        field.name, "sparse", len(kept), None if len(kept) == len(names) else tuple(kept)
    )
