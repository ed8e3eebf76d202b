"""CSV and TSV as spreadsheets save them. Types are decided on the whole file."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmlc.data.formats.base import File, ReadOptions, Scan
from dmlc.data.formats.csv_layout import Layout, find_layout, records
from dmlc.data.formats.csv_rows import read_cells, row_blocks, tidied
from dmlc.data.formats.csv_types import Doubt, Marks, Survey
from dmlc.data.formats.csv_values import Numbers, Reading, Shape, Text, shapes, trimmed
from dmlc.data.formats.lines import Block, line_error, shown
from dmlc.data.names import matching
from dmlc.errors import InputError, listed, note
from dmlc.threads import parallel_map

Columns = list[pa.ChunkedArray]
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average):?", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    place: int
    reading: Reading
    parsed_as: pa.DataType


@dataclass(frozen=True)
class Source:
    """A delimited file whose layout is known. In a `neat` one, each line is a row as it stands."""

    file: File
    encoding: str
    layout: Layout
    neat: bool = False

    def blocks(self) -> Iterator[Block]:
        return row_blocks(self.file, self.encoding, self.layout, self.neat)

    def parse(self, block: Block, types: Mapping[int, pa.DataType]) -> tuple[Block, Columns]:
        """The tidied block and its columns at these places, or none if it has no rows."""
        block = block if self.neat else tidied(block, self.layout)
        return block, read_cells(block, self.layout, types) if block.text.lstrip("\n") else []

    def line(self, block: Block, row: int) -> int:
        return next(islice(records(block, self.layout.delimiter), row, None), block).line

    def first(self, place: int, wanted: set[Shape]) -> tuple[int, str]:
        """The line and text of a column's first cell that has one of these shapes."""
        for block, columns in (self.parse(each, {place: pa.string()}) for each in self.blocks()):
            cells = trimmed(columns)
            for row in np.flatnonzero(np.isin(shapes(cells), list(wanted))).tolist():
                return self.line(block, row), shown(cells[row].as_py())
        raise InputError(f"{self.file.path} changed while it was being read; run again")


@dataclass(frozen=True)
class DelimitedPiece:
    source: Source
    columns: dict[str, Column]
    rows: int
    nbytes: int

    def read(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        return filter(None, parallel_map(partial(self._table, columns), self.source.blocks()))

    def _table(self, columns: Sequence[str], block: Block) -> pa.Table | None:
        wanted = [self.columns[name] for name in columns]
        _, arrays = self.source.parse(block, {column.place: column.parsed_as for column in wanted})
        if not arrays:
            return None
        rows, alike = len(arrays[0]), defaultdict(list)
        for index, column in enumerate(wanted):
            if pa.types.is_string(arrays[index].type):
                alike[column.reading].append(index)
        for reading, indices in alike.items():
            values = reading.convert(trimmed([arrays[index] for index in indices]))
            for rank, index in enumerate(indices):
                arrays[index] = values.slice(rank * rows, rows)
        return pa.table(arrays, names=list(columns))


def scan(file: File, options: ReadOptions) -> Scan:
    """Stream the file once, to count its rows and decide the type of each column."""
    if options.decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be '.' or ',', not {options.decimal!r}")
    layout, header = find_layout(file, options)
    source, survey = Source(file, options.encoding, layout), Survey(layout.width)
    size, neat, last = 0, True, None
    for found in parallel_map(partial(_examine, source), source.blocks()):
        size, neat = size + len(found.block.text), neat and found.neat
        if found.columns:
            survey.add(found.cells, found.shapes)
            last = found.block, found.columns
    source = replace(source, neat=neat)
    if last:
        _refuse_named_totals(source, *last)
    columns = _columns(source, survey, _places(source, survey, header), options)
    piece = DelimitedPiece(source, columns, survey.rows, size)
    if last:
        _refuse_bare_totals(piece, *last)
    schema = pa.schema((name, column.reading.arrow) for name, column in columns.items())
    return Scan(schema, (piece,))


class _Examined(NamedTuple):
    block: Block
    columns: Columns
    cells: pa.Array
    shapes: np.ndarray
    neat: bool


def _examine(source: Source, raw: Block) -> _Examined:
    block, columns = source.parse(raw, dict.fromkeys(range(source.layout.width), pa.string()))
    cells = trimmed(columns)
    neat = block == raw and len(cells) == source.layout.width * raw.text.count("\n")
    return _Examined(block, columns, cells, shapes(cells), neat)


def _places(source: Source, survey: Survey, header: list[str]) -> dict[str, int]:
    """Each column's place by name. One without a name is given one, or dropped if it is empty."""
    places, invented, taken = {}, [], set(header)
    for place in range(source.layout.width):
        name = header[place] if place < len(header) else None
        if not name and not (filled := survey.seen(place).keys() - {Shape.EMPTY}):
            continue
        if name is None:
            line, value = source.first(place, filled)
            problem = f"{value} lies beyond the header's {len(header)} names; name every column"
            raise line_error(source.file.path, line, problem)
        if not name:
            name = f"Unnamed: {place}"
            while name in taken:
                name += "_"
            invented.append(name)
        places[name] = place
    if invented:
        note(f"{source.file.path}: columns without a name are called {listed(invented)}")
    return places


def _columns(
    source: Source, survey: Survey, places: dict[str, int], options: ReadOptions
) -> dict[str, Column]:
    labels = set(matching(options.labels, list(places)))
    named = set(matching(options.named, list(places)))
    proven = survey.decimal_marks([places[name] for name in places.keys() - labels])
    marks = Marks(options.decimal, proven, source.layout.delimiter)
    columns, doubted = {}, defaultdict(list)
    for name, place in places.items():
        reading = survey.label_reading(place) if name in labels else survey.reading(place, marks)
        if isinstance(reading, Doubt):
            if reading.grave and name not in named:
                remedy = "To keep the column as text, name it in --text or --exclude"
                raise InputError(f"{_describe(source, name, place, reading)}. {remedy}")
            doubted[reading.problem].append((name, place, reading))
            reading = Text()
        columns[name] = Column(place, reading, survey.parsed_as(place, reading))
    for cases in doubted.values():
        note(f"{_describe(source, *cases[0])}. Read as text: {listed(case[0] for case in cases)}")
    return columns


def _describe(source: Source, name: str, place: int, doubt: Doubt) -> str:
    line, value = source.first(place, doubt.shapes)
    return f"{source.file.path}, line {line}: {value} in column {name!r} {doubt.problem}"


def _refuse_named_totals(source: Source, block: Block, columns: Columns) -> None:
    """Refuse a last row that starts with a word like Total, unless that is a usual value."""
    column = next((column for column in columns if column[-1].as_py().strip()), columns[0])
    if _TOTAL.fullmatch(column[-1].as_py().strip()) and column[-1] not in pc.unique(column[:-1]):
        raise _totals_error(source, block, len(column) - 1)


def _refuse_bare_totals(piece: DelimitedPiece, block: Block, cells: Columns) -> None:
    """Refuse a last row that starts blank and holds nothing but the sums of its columns."""
    if piece.rows < 4 or cells[0][-1].as_py().strip():
        return
    filled = {
        name: column
        for name, column in piece.columns.items()
        if cells[column.place][-1].as_py().strip()
    }
    if not filled or not all(isinstance(column.reading, Numbers) for column in filled.values()):
        return
    sums = last = np.zeros(len(filled))
    for table in replace(piece, columns=filled).read(list(filled)):
        values = np.nan_to_num(np.array([column.to_numpy() for column in table.columns], float))
        sums, last = sums + values.sum(axis=1), values[:, -1]
    if np.abs(last).max() > 1 and np.allclose(sums - last, last, rtol=1e-3):
        raise _totals_error(piece.source, block, len(cells[0]) - 1)


def _totals_error(source: Source, block: Block, row: int) -> InputError:
    problem = "the last row holds totals, not data; delete it"
    return line_error(block.path, source.line(block, row), problem)
