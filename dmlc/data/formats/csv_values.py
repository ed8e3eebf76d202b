"""How spreadsheets spell values: the shape of each cell, and its conversion once that is known."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmlc.data.formats.cells import flags

MISSING = ("", "na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none", "\\n", "?", "-")


class Shape(IntEnum):
    """What a cell looks like. The first shape that fits is the cell's."""

    EMPTY = 0
    MARKER = auto()  # n/a
    BIT = auto()  # 1
    POINT_BIT = auto()  # 1.0
    INTEGER = auto()  # -12
    LONG = auto()  # an integer that a float would round
    CODE = auto()  # 007, or more digits than any number type keeps
    NUMBER = auto()  # 1e5
    EITHER_POINT = auto()  # 1.234
    EITHER_COMMA = auto()  # 1,234
    POINT = auto()  # 1,234.5
    COMMA = auto()  # 1.234,5
    LIST = auto()  # 1,2,3
    DATE = auto()  # 2024-01-31, 31/1/2024
    AMOUNT = auto()  # 12 kg, $12, (12)
    WORD = auto()


_GAP = "[\u00a0\u202f']"
_LEAD, _EXPONENT = r"[1-9]\d{0,2}", r"(?:e[-+]?\d+)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_FIGURES, _CURRENCY = r"[-+]?\d[\d.,\pZ]*", r"\p{Sc}"


def _decimal(mark: str, thousands: str) -> str:
    grouped = rf"{_LEAD}(?:(?:{thousands}|{_GAP})\d{{3}})+(?:{mark}\d*)?"
    return rf"[-+]?(?:(?:\d+{mark}\d*|{mark}\d+){_EXPONENT}|{grouped})"


_PATTERNS = {
    Shape.EMPTY: "",
    Shape.MARKER: "|".join(rf"\Q{marker}\E" for marker in MISSING),
    Shape.BIT: "[01]",
    Shape.POINT_BIT: r"[01]\.0",
    Shape.INTEGER: r"[-+]?(?:0|[1-9]\d{0,14})",
    Shape.LONG: r"-?[1-9]\d{15,18}",
    Shape.CODE: r"[-+]?\d+|0\d+\.\d+",
    Shape.NUMBER: rf"[-+]?(?:\d+e[-+]?\d{{1,3}}|inf|infinity|{_LEAD}(?:{_GAP}\d{{3}})+)",
    Shape.EITHER_POINT: rf"[-+]?{_LEAD}\.\d{{3}}",
    Shape.EITHER_COMMA: rf"[-+]?{_LEAD},\d{{3}}",
    Shape.POINT: _decimal(r"\.", ","),
    Shape.COMMA: _decimal(",", r"\."),
    Shape.LIST: r"\d+(?: ?[,;|] ?\d+)+",
    Shape.DATE: (
        rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d"
        rf"|(?:\d\d?[- ]{_MONTH}|{_MONTH} \d\d?,?)[- ]\d{{2,4}})(?:[T ]\d\d?:.*)?"
    ),
    Shape.AMOUNT: (
        rf"(?:[(\x{{2212}}]|-?{_CURRENCY} ?){_FIGURES}\)?|{_FIGURES}(?:[-%]|{_CURRENCY}| \S{{1,4}})"
    ),
}


def shapes(cells: pa.Array) -> np.ndarray:
    """The shape of each trimmed cell."""
    distinct = _alike_digits(cells).dictionary_encode()
    found = np.full(len(distinct.dictionary), Shape.WORD, np.uint8)
    undecided = np.flatnonzero(_match(distinct.dictionary, "|".join(_PATTERNS.values())))
    for shape, pattern in _PATTERNS.items():
        if len(undecided):
            fits = _match(distinct.dictionary.take(undecided), pattern)
            found[undecided[fits]], undecided = shape, undecided[~fits]
    found = found[distinct.indices.to_numpy()]
    long = np.flatnonzero(found == Shape.LONG)
    digits = pc.ascii_lpad(pc.ascii_ltrim(cells.take(long), "-"), 19, "0")
    found[long[flags(pc.less_equal(digits, f"{2**53:019}"))]] = Shape.INTEGER
    found[long[flags(pc.greater_equal(digits, f"{2**63:019}"))]] = Shape.CODE
    return found


def _match(cells: pa.Array, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(cells, f"^(?i:{pattern})$"))


def _alike_digits(cells: pa.Array) -> pa.Array:
    """Turn every digit but a leading 0 or 1 into 9, which leaves few distinct cells to match."""
    _, offset_buffer, data_buffer = cells.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, cells.offset + len(cells) + 1)
    data = np.frombuffer(data_buffer, np.uint8, offsets[-1])
    digit = (data >= ord("0")) & (data <= ord("9"))
    after_digit = np.r_[False, digit]
    after_digit[offsets] = False
    changed = digit & (after_digit[:-1] | (data > ord("1")))
    alike = np.maximum(data, changed * np.uint8(ord("9")))
    buffers = [None, offset_buffer, pa.py_buffer(alike)]
    return pa.Array.from_buffers(pa.string(), len(cells), buffers, offset=cells.offset)


def trimmed(columns: list[pa.ChunkedArray]) -> pa.Array:
    """The columns end to end, without the spaces around their cells."""
    chunks = [chunk for column in columns for chunk in column.chunks]
    return pc.utf8_trim_whitespace(pa.chunked_array(chunks, pa.string()).combine_chunks())


class Reading(Protocol):
    """One way to read a column's trimmed cells."""

    @property
    def arrow(self) -> pa.DataType: ...

    def convert(self, cells: pa.Array) -> pa.Array: ...


@dataclass(frozen=True)
class Nothing:
    arrow = pa.null()

    def convert(self, cells: pa.Array) -> pa.Array:
        return pa.nulls(len(cells))


@dataclass(frozen=True)
class Text:
    """Accents are composed, so that text which looks the same is the same."""

    arrow = pa.string()

    def convert(self, cells: pa.Array) -> pa.Array:
        accented = cells.filter(pc.invert(pc.string_is_ascii(cells)))
        joined = pc.binary_join(pa.ListArray.from_arrays([0, len(accented)], accented), " ")
        if not unicodedata.is_normalized("NFC", joined[0].as_py()):
            cells = pa.array([unicodedata.normalize("NFC", cell) for cell in cells.to_pylist()])
        return pc.if_else(pc.equal(cells, ""), None, cells)


@dataclass(frozen=True)
class Bits:
    arrow = pa.int8()

    def convert(self, cells: pa.Array) -> pa.Array:
        return Numbers(pa.float32()).convert(cells).cast(self.arrow)


@dataclass(frozen=True)
class Numbers:
    arrow: pa.DataType
    decimal: str = "."

    def convert(self, cells: pa.Array) -> pa.Array:
        cells = _without_markers(cells)
        if self.decimal == ",":
            cells = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
        with suppress(pa.ArrowInvalid):
            return cells.cast(self.arrow)
        return pc.replace_substring_regex(cells, rf"^\+|,|{_GAP}", "").cast(self.arrow)


@dataclass(frozen=True)
class Dates:
    """`pattern` finds the parts of a date, and `order` rearranges them as year, month and day."""

    pattern: str
    order: str
    arrow: pa.DataType

    def convert(self, cells: pa.Array) -> pa.Array:
        cells = _without_markers(cells)
        with suppress(pa.ArrowInvalid):
            return cells.cast(self.arrow)
        cells = pc.replace_substring_regex(cells, self.pattern, self.order)
        return pc.replace_substring_regex(cells, r"([- ])(\d)\b", r"\10\2").cast(self.arrow)


def _without_markers(cells: pa.Array) -> pa.Array:
    missing = pc.is_in(pc.ascii_lower(cells), pa.array(MISSING))
    return pc.if_else(missing, None, cells) if missing.true_count else cells


_YEAR_FIRST = r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
YEAR_FIRST = Dates(_YEAR_FIRST, r"\1-\2-\3", pa.timestamp("us"))
ZONED = Dates(_YEAR_FIRST, r"\1-\2-\3", pa.timestamp("us", "UTC"))
DAY_FIRST = Dates(r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})", r"\3-\2-\1", pa.timestamp("us"))
MONTH_FIRST = Dates(r"^(\d\d?)[-/](\d\d?)[-/](\d{4})", r"\3-\1-\2", pa.timestamp("us"))
