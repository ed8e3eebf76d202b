"""What a file format provides: a schema up front, and pieces that tasks stream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Protocol

import fsspec
import pyarrow as pa

MAX_COLUMNS = 50_000
MAX_LINE_BYTES = 64 << 20
BATCH_BYTES = 32 << 20
"""About how large one streamed batch may be once decoded."""


@dataclass(frozen=True)
class File:
    """One input file. `stamp` changes whenever its content does; `keys` are its hive keys."""

    fs: fsspec.AbstractFileSystem
    path: str
    size: int
    stamp: str = ""
    keys: tuple[tuple[str, str | None], ...] = ()

    def open(self) -> IO[bytes]:
        """The file's bytes, decompressed if its name ends in .gz, .bz2, .xz or the like."""
        return self.fs.open(self.path, "rb", compression=fsspec.utils.infer_compression(self.path))


@dataclass(frozen=True)
class ReadOptions:
    """What the user said that bears on parsing.

    `labels` and `named` hold names or globs. A format that packs features into one sparse column
    gives each attribute that they match a column of its own.
    """

    labels: tuple[str, ...] = ()
    named: tuple[str, ...] = ()
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"


class Piece(Protocol):
    """A run of rows of one file. It is small when pickled, and can be read many times."""

    @property
    def rows(self) -> int | None:
        """How many rows it holds, if that is known without reading them."""

    @property
    def nbytes(self) -> int:
        """A rough size once decoded, for sharing out the work."""

    def read(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """Stream these columns, of which there is at least one, in the scan's types."""


@dataclass(frozen=True)
class Scan:
    """A file's columns and pieces, and the label columns that the file itself declares."""

    schema: pa.Schema
    pieces: tuple[Piece, ...]
    labels: tuple[str, ...] = ()
