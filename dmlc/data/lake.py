"""A source over files: every footer checked, and the pieces shared out into partitions."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

import pyarrow as pa

from dmlc.cluster import compute
from dmlc.data import formats, hive
from dmlc.data.files import Location, discover
from dmlc.data.formats.base import File, Piece, ReadOptions, Scan
from dmlc.data.schema import conform, project, unify
from dmlc.data.source import Partition, Source, Starts, count_rows
from dmlc.errors import InputError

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
                for name in keys.keys() & set(columns):
                    value = pa.repeat(pa.scalar(keys[name], pa.string()), len(table))
                    table = table.drop_columns({name} & set(table.column_names))
                    table = table.append_column(name, value)
                yield conform(table, schema)


@dataclass
class Lake(Source):
    """The chosen files of a lake. `everything` includes those that `where` left out."""

    scans: Sequence[Scan]
    everything: Sequence[File]
    scan: partial[Scan]

    @classmethod
    def open(
        cls,
        locations: Sequence[Location],
        where: hive.Where | None,
        options: ReadOptions,
        format: str | None,
    ) -> "Lake":
        everything = discover(locations)
        files = hive.select(everything, where) if where else everything
        if format is None:
            _check_one_format(files)
        scan = partial(formats.scan, options=options, format=format)
        scans = _scan_all(scan, files)
        schema = unify((file.path, found.schema) for file, found in zip(files, scans, strict=True))
        keys = dict.fromkeys(name for file in files for name, _ in file.keys)
        fields = [field for field in schema if field.name not in keys]
        schema = pa.schema(fields + [pa.field(name, pa.string()) for name in keys])
        return cls(schema, scans, everything, scan, locations=locations, files=files)

    @cached_property
    def pieces(self) -> list[FilePiece]:
        names: dict[frozenset[str], frozenset[str]] = {}  # shared, so that each is pickled once
        pieces = []
        for file, found in zip(self.files, self.scans, strict=True):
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
        scans = {file.path: found for file, found in zip(self.files, self.scans, strict=True)}
        earlier = self.everything[: self.everything.index(self.files[-1]) + 1]
        skipped = [file for file in earlier if file.path not in scans]
        found = scans | dict(
            zip((f.path for f in skipped), _scan_all(self.scan, skipped), strict=True)
        )
        pieces = [
            FilePiece(file, piece, frozenset(found[file.path].schema.names[:1]), self.schema)
            for file in earlier
            for piece in found[file.path].pieces
        ]
        counts = (count_rows([piece], self.schema.names[0]) for piece in pieces[:-1])
        position, starts = 0, []
        for piece, rows in zip(
            pieces, chain(*compute("Counting rows", *counts), [0]), strict=False
        ):
            if piece.file.path in scans:
                starts.append(position)
            position += rows
        start = iter(starts)
        return [[next(start) for _ in part] for part in self._partitions]


def _scan_all(scan: partial[Scan], files: Sequence[File]) -> list[Scan]:
    """Threads hide an object store's latency. On a local disk they would only contend."""
    if all(Location(file.fs, file.path).is_local for file in files):
        return list(map(scan, files))
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(scan, files))


def _check_one_format(files: Sequence[File]) -> None:
    examples = {formats.format_of(file): file.path for file in files}
    if len(examples) > 1:
        one, other = list(examples.values())[:2]
        raise InputError(
            f"{one} and {other} differ in format; name one kind, with a glob if need be"
        )
