"""Where a data set's rows come from: partitions that a task can stream for itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

import numpy as np
import pyarrow as pa
from dask.delayed import Delayed

from dmlc.cluster import compute, keep, task
from dmlc.data.files import Location
from dmlc.data.formats.base import BATCH_BYTES, File, Piece
from dmlc.data.identity import COPY, ORIGIN, SYNTHETIC
from dmlc.data.ipc import from_bytes, to_bytes
from dmlc.data.schema import project, with_column
from dmlc.errors import InputError

SMALL_BYTES = 256 << 20
"""Data up to this size is kept in memory while many passes run over it."""
_BATCH_ROWS = 1 << 16

Partition = Sequence[Piece]
Starts = Sequence[int]


@dataclass(frozen=True)
class TablePiece:
    """Rows that are already in memory."""

    table: pa.Table

    @property
    def rows(self) -> int:
        return len(self.table)

    @property
    def nbytes(self) -> int:
        return self.table.nbytes

    def read(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        table = self.table.select(columns)
        size = max(1, BATCH_BYTES * len(table) // max(1, table.nbytes))
        for start in range(0, len(table), size):
            yield table.slice(start, size)

    def __reduce__(self) -> tuple[Callable[[bytes], "TablePiece"], tuple[bytes]]:
        """A pickled slice would carry the whole table that it was cut from."""
        return _piece_from, (to_bytes(self.table),)


def _piece_from(packed: bytes) -> TablePiece:
    return TablePiece(from_bytes(packed))


@dataclass
class Source(ABC):
    """A schema and the partitions that hold its rows, in order."""

    schema: pa.Schema
    locations: Sequence[Location] = field(default=(), kw_only=True)
    files: Sequence[File] = field(default=(), kw_only=True)

    @abstractmethod
    def partitions(self, columns: Sequence[str] | None = None) -> Sequence[Partition | Delayed]:
        """At least one partition. Without `columns` they are the ones that `starts` describes."""

    @property
    def is_whole(self) -> bool:
        """Whether no rows are left out between pieces, so that they can be joined."""
        return True

    @cached_property
    def counts(self) -> Sequence[Sequence[int]]:
        """The rows of each piece of each partition. Computes, unless footers state them."""
        first = self.schema.names[0]
        return compute("Counting rows", *(count_rows(part, first) for part in self.partitions()))

    @cached_property
    def starts(self) -> Sequence[Starts]:
        """The position in the whole data set of the first row of each piece."""
        position = accumulate((rows for part in self.counts for rows in part), initial=0)
        return [[next(position) for _ in part] for part in self.counts]

    @cached_property
    def nbytes(self) -> int:
        sizes = [
            task(_size, part) if isinstance(part, Delayed) else _size(part)
            for part in self.partitions()
        ]
        return sum(compute("Measuring", *sizes))

    def head(self, columns: Sequence[str], rows: int) -> pa.Table:
        """The first rows. Computes."""
        tables = [project(self.schema, columns).empty_table()]
        for part in self.partitions(columns) if columns else ():
            tables += compute("Looking at the columns", task(first_rows, part, columns, rows))[0]
            if sum(map(len, tables)) >= rows:
                break
        return pa.concat_tables(tables).slice(0, rows)

    def cached(self) -> "Source":
        """The same rows, held in the workers' memory if they are small."""
        if self.nbytes > SMALL_BYTES:
            return self
        loaded = [task(_load, part, self.schema, self.is_whole) for part in self.partitions()]
        return _Cached(
            self.schema, keep("Loading", loaded), self, locations=self.locations, files=self.files
        )


@dataclass
class TableSource(Source):
    """One table in this process's memory."""

    table: pa.Table

    def partitions(self, columns: Sequence[str] | None = None) -> Sequence[Partition]:
        table = self.table if columns is None else self.table.select(columns)
        count = max(1, min(len(table) // 2048, 8), table.nbytes // (4 * BATCH_BYTES))
        edges = np.linspace(0, len(table), count + 1).astype(int)
        return [[TablePiece(table[edges[i] : edges[i + 1]])] for i in range(count)]

    def cached(self) -> Source:
        return self


@dataclass
class _Cached(Source):
    loaded: Sequence[Delayed]
    origin: Source

    def partitions(self, columns: Sequence[str] | None = None) -> Sequence[Delayed]:
        return self.loaded

    @cached_property
    def starts(self) -> Sequence[Starts]:
        return [part[:1] if self.origin.is_whole else part for part in self.origin.starts]

    @cached_property
    def nbytes(self) -> int:
        return self.origin.nbytes

    def cached(self) -> Source:
        return self


def count_rows(part: Partition | Delayed, column: str) -> list[int] | Delayed:
    """The rows of each piece, as a task if they have to be read."""
    if isinstance(part, Delayed) or any(piece.rows is None for piece in part):
        return task(_count, part, column)
    return _count(part, column)


def _count(part: Partition, column: str) -> list[int]:
    return [
        sum(map(len, piece.read([column]))) if piece.rows is None else piece.rows for piece in part
    ]


def _size(part: Partition) -> int:
    return sum(piece.nbytes for piece in part)


def _load(part: Partition, schema: pa.Schema, join: bool) -> Partition:
    def load(pieces: Partition) -> TablePiece:
        tables = [table for piece in pieces for table in piece.read(schema.names)]
        return TablePiece(pa.concat_tables(tables or [schema.empty_table()]).combine_chunks())

    return [load(part)] if join else [load([piece]) for piece in part]


def first_rows(part: Partition, columns: Sequence[str], rows: int) -> list[pa.Table]:
    """Up to that many rows, copied out of their batches."""
    tables = []
    for piece in part:
        for table in piece.read(columns):
            tables.append(table.take(np.arange(min(rows, len(table)))))
            rows -= len(table)
            if rows <= 0:
                return tables
    return tables


@dataclass(frozen=True)
class Request:
    """The stored columns that a pass reads, and the bookkeeping columns that it makes up."""

    stored: Sequence[str]
    implied: Sequence[str]
    id: str | None

    @classmethod
    def of(cls, columns: set[str], schema: pa.Schema, id: str | None) -> "Request":
        implied = sorted(columns - set(schema.names))
        if ORIGIN in implied and id is not None:
            columns = columns | {id}
        stored = [name for name in schema.names if name in columns] or schema.names[:1]
        return cls(stored, implied, id)

    @property
    def needs_positions(self) -> bool:
        return ORIGIN in self.implied and self.id is None

    def stream(self, part: Partition, starts: Starts | None) -> Iterator[pa.Table]:
        """A partition's rows in batches that are never empty, with tiny pieces joined up."""
        waiting: list[pa.Table] = []
        rows = nbytes = 0
        for number, piece in enumerate(part):
            start = starts[number] if starts else 0
            for table in piece.read(self.stored):
                waiting.append(self._with_origin(table, start))
                start += len(table)
                rows, nbytes = rows + len(table), nbytes + table.get_total_buffer_size()
                if rows >= _BATCH_ROWS or (rows and nbytes >= BATCH_BYTES // 2):
                    yield self._join(waiting)
                    waiting, rows, nbytes = [], 0, 0
        if rows:
            yield self._join(waiting)

    def _with_origin(self, table: pa.Table, start: int) -> pa.Table:
        if ORIGIN not in self.implied:
            return table
        if self.id is None:
            return table.append_column(ORIGIN, [np.arange(start, start + len(table))])
        if table[self.id].null_count:
            raise InputError(
                f"the id column {self.id!r} has missing values; fill them or drop --id"
            )
        return table.append_column(ORIGIN, table[self.id])

    def _join(self, tables: list[pa.Table]) -> pa.Table:
        table = pa.concat_tables(tables).combine_chunks()
        for name, dtype in ((COPY, np.int64), (SYNTHETIC, np.bool_)):
            if name in self.implied:
                table = table.append_column(name, [np.zeros(len(table), dtype)])
            elif name in self.stored and table[name].null_count:  # files that were not resampled
                table = with_column(table, name, table[name].fill_null(dtype(0)))
        return table
