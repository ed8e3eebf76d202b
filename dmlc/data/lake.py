"""A source over files: every footer checked, and the pieces shared out into partitions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate

import pyarrow as pa
from dask.delayed import Delayed
from fsspec.implementations.local import LocalFileSystem

from dmlc.cluster import compute, crew
from dmlc.data import formats, hive
from dmlc.data.files import Location, discover, request_all
from dmlc.data.formats.base import File, Piece, ReadOptions, Scan
from dmlc.data.schema import conform, project, unify
from dmlc.data.source import Partition, Source, Starts, count_rows
from dmlc.errors import InputError
from dmlc.threads import parallel_map

_PARTITION_BYTES = (16 << 20, 128 << 20)
_PIECES_PER_PARTITION = 256


@dataclass(frozen=True)
class FilePiece:
    """A piece in the whole data set's schema, with its hive keys as columns."""

    file: File
    piece: Piece
    has: frozenset[str]
    schema: pa.Schema

    @property
    def rows(self) -> int | None:
        return self.piece.rows

    @property
    def nbytes(self) -> int:
        return self.piece.nbytes

    def read(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        keys, schema = dict(self.file.keys), project(self.schema, columns)
        stored = [name for name in columns if name in self.has and name not in keys]
        with formats.naming(self.file):
            for table in self.piece.read(stored or [min(self.has)]):
                table = table.select(stored)
                for name in keys.keys() & set(columns):
                    value = pa.scalar(keys[name], pa.string())
                    table = table.append_column(name, pa.repeat(value, len(table)))
                yield conform(table, schema)


@dataclass
class Lake(Source):
    """The chosen files of a lake. `everything` includes those that `where` left out."""

    scans: Mapping[str, Scan]
    everything: Sequence[File]
    options: ReadOptions
    format: str | None

    @classmethod
    def open(
        cls,
        locations: Sequence[Location],
        where: hive.Where | None,
        options: ReadOptions,
        format: str | None,
    ) -> "Lake":
        everything = discover(locations, format)
        files = hive.select(everything, where) if where else everything
        if format is None:
            _check_one_format(files)
        scans = _scan_all(files, options, format)
        schema = unify((path, found.schema) for path, found in scans.items())
        keys = dict.fromkeys(name for file in files for name, _ in file.keys)
        fields = [field for field in schema if field.name not in keys]
        schema = pa.schema(fields + [pa.field(name, pa.string()) for name in keys])
        return cls(schema, scans, everything, options, format, locations=locations, files=files)

    @property
    def is_whole(self) -> bool:
        return len(self.files) == len(self.everything)

    @cached_property
    def pieces(self) -> list[FilePiece]:
        names: dict[frozenset[str], frozenset[str]] = {}  # shared, so that each is pickled once
        pieces = []
        for file in self.files:
            found = self.scans[file.path]
            has = frozenset(found.schema.names)
            has = names.setdefault(has, has)
            pieces += [FilePiece(file, piece, has, self.schema) for piece in found.pieces]
        return pieces

    @cached_property
    def _partitions(self) -> list[list[FilePiece]]:
        least, most = _PARTITION_BYTES
        target = min(most, max(least, sum(piece.nbytes for piece in self.pieces) // 16))
        partitions: list[list[FilePiece]] = [[]]
        size = 0
        for piece in self.pieces:
            if size >= target or len(partitions[-1]) == _PIECES_PER_PARTITION:
                partitions.append([])
                size = 0
            partitions[-1].append(piece)
            size += piece.nbytes
        return partitions

    def partitions(self, columns: Sequence[str] | None = None) -> Sequence[Partition]:
        return self._partitions

    @cached_property
    def starts(self) -> Sequence[Starts]:
        """Positions count the rows of unselected files too, so that `where` moves no row."""
        earlier = self.everything[: self.everything.index(self.files[-1]) + 1]
        skipped = [file for file in earlier if file.path not in self.scans]
        scans = {**self.scans, **_scan_all(skipped, self.options, self.format)}
        pieces = [(file, piece) for file in earlier for piece in scans[file.path].pieces]
        counts = (_rows_of(file, piece, scans[file.path].schema) for file, piece in pieces[:-1])
        positions = accumulate((rows for (rows,) in compute("Counting rows", *counts)), initial=0)
        placed = zip(pieces, positions, strict=False)
        starts = (position for (file, _), position in placed if file.path in self.scans)
        return [[next(starts) for _ in part] for part in self._partitions]


def _rows_of(file: File, piece: Piece, schema: pa.Schema) -> list[int] | Delayed:
    first = schema.names[0]
    return count_rows([FilePiece(file, piece, frozenset([first]), project(schema, [first]))], first)


def _scan_all(files: Sequence[File], options: ReadOptions, format: str | None) -> dict[str, Scan]:
    scan = partial(formats.scan, options=options, format=format)
    if not files:
        return {}
    fs, is_text = files[0].fs, (format or formats.format_of(files[0])) != "parquet"
    if is_text and (isinstance(fs, LocalFileSystem) or len(files) == 1):
        with crew():  # text is read whole, so the wait is for the cores and not for the store
            scans = list(parallel_map(scan, files))
    else:
        scans = request_all(fs, scan, files)
    return {file.path: found for file, found in zip(files, scans, strict=True)}


def _check_one_format(files: Sequence[File]) -> None:
    kinds = request_all(files[0].fs, formats.format_of, files)
    examples = {kind: file.path for kind, file in zip(kinds, files, strict=True)}
    if len(examples) > 1:
        one, other = list(examples.values())[:2]
        raise InputError(
            f"{one} and {other} differ in format; name one kind, with a glob if need be"
        )
