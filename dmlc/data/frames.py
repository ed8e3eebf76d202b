"""The border with pandas and dask.dataframe, crossed in Arrow types both ways."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow as pa
from dask.delayed import Delayed

from dmlc.cluster import compute, task
from dmlc.data.files import Location
from dmlc.data.schema import conform, project, unify
from dmlc.data.source import Partition, Source, TablePiece, TableSource
from dmlc.errors import InputError


def to_table(frame: pd.DataFrame) -> pa.Table:
    """The frame's columns under text names. A named index counts as a column."""
    frame = _with_named_index(frame)
    columns = []
    for name, values in frame.items():
        try:
            columns.append(pa.array(values, from_pandas=True))
        except pa.ArrowException as error:
            raise InputError(f"column {name!r} has no single type: {error}") from error
    return pa.Table.from_arrays(columns, names=list(map(str, frame.columns)))


def _with_named_index(frame: Any) -> Any:
    name = frame.index.name if hasattr(frame, "npartitions") else frame.index.names[0]
    return frame if name is None or name in frame.columns else frame.reset_index()


def to_pandas(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(types_mapper=_pandas_type, ignore_metadata=True)


def _pandas_type(type_: pa.DataType) -> pd.ArrowDtype | None:
    return None if pa.types.is_dictionary(type_) else pd.ArrowDtype(type_)


def source_of(frame: Any) -> Source:
    """A source over an Arrow table, a pandas frame or a Dask frame."""
    if isinstance(frame, pd.DataFrame | pa.Table):
        table = to_table(frame) if isinstance(frame, pd.DataFrame) else frame
        schema = unify([("the frame", table.schema)])
        return TableSource(schema, conform(table, schema))
    if not hasattr(frame, "to_delayed"):
        raise InputError(
            f"a Dataset wraps a pandas or Dask DataFrame, not {type(frame).__name__}; "
            "use dmlc.read for files"
        )
    frame = _with_named_index(frame).rename(columns=str)
    return FrameSource(_schema_of(frame), frame, locations=_files_behind(frame))


def _schema_of(frame: Any) -> pa.Schema:
    """Object and category columns have no Arrow type until their values are seen, in one pass."""
    empty = pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in frame.dtypes.items()})
    schema = to_table(empty).schema
    vague = [name for name, dtype in frame.dtypes.items() if dtype in ("object", "category")]
    if not vague:
        return unify([("the frame", schema)])
    parts = (task(_types_in, part) for part in frame[vague].to_delayed())
    found = compute("Looking at the columns", *parts)
    seen = unify((f"partition {number}", types) for number, types in enumerate(found))
    fields = [seen.field(field.name) if field.name in vague else field for field in schema]
    return unify([("the frame", pa.schema(fields))])


def _types_in(frame: pd.DataFrame) -> pa.Schema:
    schema = to_table(frame).schema
    return schema if len(frame) else pa.schema([(name, pa.null()) for name in schema.names])


def _files_behind(frame: Any) -> list[Location]:
    """What a frame reads, as far as its expression shows, so that it is not written over."""
    locations: list[Location] = []
    for step in frame.expr.walk():
        for operand in step.operands:
            locations += operand.locations if isinstance(operand, _Traced) else ()
        if type(step).__name__.startswith("ReadParquet"):
            paths = step.path if isinstance(step.path, list | tuple) else [step.path]
            locations += [Location.of(path, step.storage_options) for path in paths]
    return locations


@dataclass
class FrameSource(Source):
    frame: Any

    def partitions(self, columns: Sequence[str] | None = None) -> Sequence[Delayed]:
        # Dask fuses partitions by the columns read, so positions come from one fixed layout.
        if columns is None:
            return [task(_to_piece, part, self.schema) for part in self._whole]
        schema = project(self.schema, columns)
        return [task(_to_piece, part, schema) for part in self.frame[list(columns)].to_delayed()]

    @cached_property
    def _whole(self) -> list[Delayed]:
        return self.frame.to_delayed()


def _to_piece(frame: pd.DataFrame, schema: pa.Schema) -> Partition:
    return [TablePiece(conform(to_table(frame), schema) if len(frame) else schema.empty_table())]


@dataclass(frozen=True)
class _Traced:
    """A function in a frame's expression that tells which files are behind the frame."""

    locations: Sequence[Location]


@dataclass(frozen=True)
class _Unchanged(_Traced):
    def __call__(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame


@dataclass(frozen=True)
class _Reader(_Traced):
    """Reads one partition for `from_map`, which projects through the `columns` argument."""

    schema: pa.Schema

    def __call__(
        self,
        read: Callable[[Sequence[str]], Iterator[pa.Table]],
        columns: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        names = self.schema.names if columns is None else list(columns)
        return _to_frame(read(names or self.schema.names[:1]), project(self.schema, names))


def _to_frame(tables: Iterator[pa.Table], schema: pa.Schema) -> pd.DataFrame:
    return to_pandas(pa.concat_tables([*tables] or [schema.empty_table()]).select(schema.names))


def frame_from_readers(
    readers: Sequence[Callable[[Sequence[str]], Iterator[pa.Table]]],
    schema: pa.Schema,
    locations: Sequence[Location],
) -> Any:
    import dask.dataframe as dd

    return dd.from_map(
        _Reader(locations, schema),
        readers,
        meta=_meta(schema),
        enforce_metadata=False,
        label="dmlc",
    )


def frame_from_tasks(
    each: Callable[..., list[Delayed]], schema: pa.Schema, locations: Sequence[Location]
) -> Any:
    import dask.dataframe as dd

    parts = each(_to_frame, schema, columns=schema.names)
    frame = dd.from_delayed(parts, meta=_meta(schema), verify_meta=False)
    return frame.map_partitions(_Unchanged(locations), meta=_meta(schema), enforce_metadata=False)


def _meta(schema: pa.Schema) -> pd.DataFrame:
    from dask.dataframe.utils import clear_known_categories

    return clear_known_categories(to_pandas(schema.empty_table()))
