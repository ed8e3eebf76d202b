"""Parquet, streamed by row group."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.implementations.local import LocalFileSystem

from dmlc.data.formats.base import BATCH_BYTES, File, ReadOptions, Scan
from dmlc.errors import InputError
from dmlc.threads import spare

_PIECE_BYTES = 32 << 20
_ONE_BATCH_BYTES = 1 << 20
_MAX_BATCH_ROWS = 1 << 18
_MAX_PREFETCH_BYTES = 256 << 20


@dataclass(frozen=True)
class RowGroups:
    file: File
    groups: range
    rows: int
    nbytes: int

    def read(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        with _open(self.file, prefetch=self.nbytes < _MAX_PREFETCH_BYTES) as parquet:
            footer = parquet.metadata
            present = self.groups[: max(0, footer.num_row_groups - self.groups.start)]
            if sum(footer.row_group(group).num_rows for group in present) != self.rows:
                raise InputError(f"{self.file.path} changed while it was being read; run again")
            if self.rows <= _MAX_BATCH_ROWS and self.nbytes <= _ONE_BATCH_BYTES:
                yield parquet.read_row_groups(self.groups, columns, use_threads=False)
                return
            schema = parquet.schema_arrow
            widths = [_width(schema.field(name).type) for name in columns]
            row_bytes = sum(widths) if all(widths) else self.nbytes // self.rows
            size = min(_MAX_BATCH_ROWS, max(1, BATCH_BYTES // max(1, row_bytes)))
            # Arrow's threads are kept away from the Python objects that remote files are.
            threads = spare() > 0 and isinstance(self.file.fs, LocalFileSystem)
            for batch in parquet.iter_batches(size, self.groups, columns, use_threads=threads):
                yield pa.Table.from_batches([batch])


def scan(file: File, options: ReadOptions) -> Scan:
    with _open(file) as parquet:
        footer, schema = parquet.metadata, parquet.schema_arrow
    fixed = sum(map(_width, schema.types))
    pieces, first, rows, nbytes = [], 0, 0, 0
    for number in range(footer.num_row_groups):
        group = footer.row_group(number)
        rows += group.num_rows
        nbytes += max(group.total_byte_size, fixed * group.num_rows)
        if rows and (nbytes >= _PIECE_BYTES or number == footer.num_row_groups - 1):
            pieces.append(RowGroups(file, range(first, number + 1), rows, nbytes))
            first, rows, nbytes = number + 1, 0, 0
    return Scan(schema, tuple(pieces))


@cache
def _width(type_: pa.DataType) -> int:
    """Bytes per value, or 0 where they vary."""
    return (type_.bit_width + 7) // 8 if pa.types.is_primitive(type_) and type_ != pa.null() else 0


@contextmanager
def _open(file: File, prefetch: bool = False) -> Iterator[pq.ParquetFile]:
    """Remote files are fetched in few requests; all else goes through a bounded buffer."""
    local = isinstance(file.fs, LocalFileSystem)
    prefetch = prefetch and not local
    with pa.OSFile(file.path) if local else file.fs.open(file.path, cache_type="none") as stream:
        yield pq.ParquetFile(
            stream,
            pre_buffer=prefetch,
            buffer_size=0 if prefetch else 1 << (16 if local else 20),
            page_checksum_verification=True,
        )
