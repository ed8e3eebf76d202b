"""ARFF in its MULAN and MEKA forms, with dense rows, sparse rows or both."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dmlc.data.formats.arff_header import Header, read_header
from dmlc.data.formats.arff_labels import declared_labels
from dmlc.data.formats.arff_rows import Entries, read_entries
from dmlc.data.formats.arff_types import BINARY, INTEGER, REAL, Type
from dmlc.data.formats.base import BATCH_BYTES, MAX_COLUMNS, File, ReadOptions, Scan
from dmlc.data.formats.cells import row_offsets, sparse_column
from dmlc.data.formats.lines import BLOCK_CHARS, blocks, decoded_size, too_wide
from dmlc.data.names import matching
from dmlc.data.sparse import sparse_field
from dmlc.threads import ahead

_BLOCK_CHARS = BLOCK_CHARS // 4
"""Small enough that decompression and parsing overlap for most of a file."""


def scan(file: File, options: ReadOptions) -> Scan:
    """Read the header and the first row, which says whether features are packed as sparse."""
    header = read_header(file, options.encoding)
    labels = declared_labels(file, header)
    packed = _packed(header, options, labels)
    if len(header.attributes) - len(packed) > MAX_COLUMNS:
        raise too_wide(file.path)
    apart = header.attributes.keys() - packed
    fields = [(name, type_.arrow) for name, type_ in header.attributes.items() if name in apart]
    if packed:
        name = "features"
        while name in header.attributes:
            name += "_"
        fields.append(sparse_field(name, packed))
    return Scan(pa.schema(fields), (ArffPiece(file, options, labels),), labels)


def _packed(header: Header, options: ReadOptions, labels: Sequence[str]) -> list[str]:
    """The attributes that share the sparse column: numbers that mean 0 when left out."""
    if not header.sparse:
        return []
    apart = {*labels, *matching(options.labels + options.named, list(header.attributes))}
    return [
        name
        for name, type_ in header.attributes.items()
        if type_ in (REAL, INTEGER, BINARY) and name not in apart
    ]


@dataclass(frozen=True)
class ArffPiece:
    """A whole file. It reads the header anew, which may be far too large to send to a task."""

    file: File
    options: ReadOptions
    labels: tuple[str, ...]

    @property
    def rows(self) -> None:
        return None

    @property
    def nbytes(self) -> int:
        return decoded_size(self.file)

    def read(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        header = read_header(self.file, self.options.encoding)
        builder = _TableBuilder(header, columns, _packed(header, self.options, self.labels))
        most_rows = max(1, BATCH_BYTES // (8 * len(columns)))
        source = blocks(self.file, self.options.encoding, _BLOCK_CHARS, skip=header.lines)
        for block in ahead(source):
            for entries in read_entries(block, len(header.attributes)).batches(most_rows):
                yield builder.table(entries)


class _TableBuilder:
    """Turns entries into the wanted columns, converting all those of one type at once."""

    def __init__(self, header: Header, columns: Sequence[str], packed: Sequence[str]) -> None:
        self.names = list(header.attributes)
        self.schema = pa.schema(
            (name, header.attributes[name].arrow)
            if name in header.attributes
            else sparse_field(name, packed)
            for name in columns
        )
        self.is_binary = np.array([type_ == BINARY for type_ in header.attributes.values()])
        self.sparse_name = next((name for name in columns if name not in header.attributes), None)
        self.by_type: dict[Type, list[str]] = defaultdict(list)
        for name in columns:
            if name != self.sparse_name:
                self.by_type[header.attributes[name]].append(name)

        # Each attribute's group (a type, then the packed, then the unwanted) and place within it.
        groups = [*self.by_type.values(), packed]
        self.group = np.full(len(self.names), len(groups), np.uint16)
        self.place = np.zeros(len(self.names), np.int32)
        position = {name: index for index, name in enumerate(self.names)}
        for group, members in enumerate(groups):
            attributes = [position[name] for name in members]
            self.group[attributes], self.place[attributes] = group, range(len(members))

    def table(self, entries: Entries) -> pa.Table:
        groups = self.group[entries.attributes]
        sizes = np.bincount(groups, minlength=len(self.by_type) + 1)
        parts = np.split(groups.argsort(kind="stable"), sizes.cumsum())
        arrays: dict[str, pa.Array] = {}
        for (type_, names), part in zip(self.by_type.items(), parts, strict=False):
            arrays.update(zip(names, self._dense(entries[part], type_, len(names)), strict=True))
        if self.sparse_name is not None:
            arrays[self.sparse_name] = self._sparse(entries[parts[len(self.by_type)]])
        return pa.table([arrays[name] for name in self.schema.names], schema=self.schema)

    def _dense(self, entries: Entries, type_: Type, width: int) -> list[pa.Array]:
        given = self._values(entries, type_)
        sources = np.full((width, entries.count), len(given), np.int32)
        sources[self.place[entries.attributes], entries.rows] = np.arange(len(given))
        omitted = pa.array([type_.omitted], type_.arrow)
        values = pa.concat_arrays([given, omitted]).take(sources.ravel())
        return [values.slice(place * entries.count, entries.count) for place in range(width)]

    def _sparse(self, entries: Entries) -> pa.Array:
        values = self._values(entries, REAL).to_numpy(zero_copy_only=False)
        doubtful = self.is_binary[entries.attributes] & (values != 0) & (values != 1)
        self._values(entries[doubtful], BINARY)
        kept = values != 0
        offsets = row_offsets(entries.rows[kept], entries.count)
        return sparse_column(offsets, self.place[entries.attributes[kept]], values[kept])

    def _values(self, entries: Entries, type_: Type) -> pa.Array:
        def problem(entry: int) -> str:
            name = self.names[entries.attributes[entry]]
            return f"in attribute {name!r} is not {type_.expected}; correct it or write ?"

        return entries.values.parse(type_.convert, problem)
