"""Deciding the type of a delimited file's columns from the shapes of all their cells."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dmlc.data.formats.csv_values import (
    DAY_FIRST,
    MONTH_FIRST,
    YEAR_FIRST,
    ZONED,
    Bits,
    Dates,
    Nothing,
    Numbers,
    Reading,
    Shape,
    Text,
)

_ABSENT = {Shape.EMPTY, Shape.MARKER}
_WHOLE = {Shape.BIT, Shape.INTEGER, Shape.LONG}
_EITHER = {Shape.EITHER_POINT, Shape.EITHER_COMMA}
_PROOF = {".": {Shape.POINT, Shape.POINT_BIT}, ",": {Shape.COMMA}}
_NUMERIC = _WHOLE | _EITHER | _PROOF["."] | _PROOF[","] | {Shape.NUMBER}
_STRAY_SHARE = 0.1


@dataclass(frozen=True)
class Doubt:
    """Why a column is not read as what it resembles, and the shapes of the cells to blame.

    A grave doubt refuses the file; any other leaves the column as text, with a note.
    """

    shapes: set[Shape]
    problem: str
    grave: bool = True


class Survey:
    """How many cells of each shape each column has, and the ways in which its dates can be read."""

    def __init__(self, width: int) -> None:
        self.rows = 0
        self._counts = np.zeros((width, len(Shape)), np.int64)
        self._dates: dict[int, list[Dates]] = defaultdict(
            lambda: [YEAR_FIRST, ZONED, DAY_FIRST, MONTH_FIRST]
        )

    def add(self, cells: pa.Array, shapes: np.ndarray) -> None:
        """Take in a block of rows, given as its columns end to end."""
        found = shapes.reshape(len(self._counts), -1)
        rows = found.shape[1]
        self.rows += rows
        self._counts += [np.bincount(column, minlength=len(Shape)) for column in found]
        for place in np.flatnonzero((found == Shape.DATE).any(axis=1)).tolist():
            dates = cells.slice(place * rows, rows).filter(found[place] == Shape.DATE)
            self._dates[place] = [way for way in self._dates[place] if _reads(way, dates)]

    def seen(self, place: int) -> dict[Shape, int]:
        counts = zip(Shape, self._counts[place].tolist(), strict=True)
        return {shape: count for shape, count in counts if count}

    def decimal_marks(self, places: list[int]) -> set[str]:
        """The decimal marks for which the wholly numeric columns among these give proof."""
        numeric = [seen for seen in map(self.seen, places) if seen.keys() <= _NUMERIC | _ABSENT]
        return _proven(set().union(*numeric))

    def parsed_as(self, place: int, reading: Reading) -> pa.DataType:
        """The type to ask of Arrow's parser, which is quickest for numbers that are plain."""
        plain = isinstance(reading, Bits) or reading == Numbers(reading.arrow, ".")
        return reading.arrow if plain and not self._counts[place, Shape.MARKER] else pa.string()

    def label_reading(self, place: int) -> Reading:
        """Labels are numbers only if they are all 0 or 1: anything else may be a tag."""
        seen = self.seen(place).keys() - {Shape.EMPTY}
        return Bits() if seen and seen <= {Shape.BIT, Shape.POINT_BIT} else Text()

    def reading(self, place: int, marks: "Marks") -> Reading | Doubt:
        seen = {shape: count for shape, count in self.seen(place).items() if shape not in _ABSENT}
        if not seen:
            return Nothing()
        if seen.keys() <= _WHOLE:
            return Numbers(pa.int64())
        if seen.keys() <= _NUMERIC and Shape.LONG in seen:
            return Doubt(
                {Shape.LONG}, "would be rounded, as other cells have decimals", grave=False
            )
        if seen.keys() <= _NUMERIC:
            return marks.reading(set(seen))
        if seen.keys() == {Shape.DATE}:
            return _dates(self._dates[place])
        return _mixture(seen)


@dataclass(frozen=True)
class Marks:
    """What is known of a file's decimal mark: from the user, its columns and its separator."""

    given: str | None
    proven: set[str]
    delimiter: str

    def reading(self, seen: set[Shape]) -> Reading | Doubt:
        own = _proven(seen)
        if self.given:
            if wrong := own - {self.given}:
                return Doubt(_PROOF[wrong.pop()], f"is not a number with --decimal {self.given!r}")
            return Numbers(pa.float64(), self.given)
        if len(own) > 1:
            return Doubt(_PROOF[","], "has a decimal comma among decimal points; use one mark")
        if own == {","} and self.delimiter == ",":
            return Doubt(_PROOF[","], "may be a list or a number; for a number pass --decimal ','")
        marks = own or self.proven - {self.delimiter}
        if len(marks) == 1:
            return Numbers(pa.float64(), min(marks))
        doubtful = _EITHER if marks or self.delimiter == ";" else {Shape.EITHER_COMMA}
        if seen & doubtful:
            problem = "may have a decimal mark or a thousands mark; pass --decimal '.' or ','"
            return Doubt(doubtful, problem)
        return Numbers(pa.float64())


def _proven(seen: set[Shape]) -> set[str]:
    return {mark for mark, proof in _PROOF.items() if seen & proof}


def _reads(way: Dates, dates: pa.Array) -> bool:
    try:
        way.convert(dates[:8])  # Arrow is slow to fail, so try a few cells first
        way.convert(dates)
    except pa.ArrowInvalid:
        return False
    return True


def _dates(ways: list[Dates]) -> Reading | Doubt:
    if ways == [DAY_FIRST, MONTH_FIRST]:
        problem = "may give the day or the month first; write dates as 2024-01-31"
    elif not ways:
        problem = "is among dates that are invalid or of an unknown form; write them as 2024-01-31"
    else:
        return ways[0]
    return Doubt({Shape.DATE}, problem, grave=False)


def _mixture(seen: dict[Shape, int]) -> Reading | Doubt:
    """A column of several kinds of cell is text, unless it is numbers or dates with strays."""
    total, others = sum(seen.values()), seen.keys() - _NUMERIC
    strays = sum(seen[shape] for shape in others)
    if seen.keys() <= _WHOLE | {Shape.CODE}:
        return Text()
    if seen.get(Shape.DATE, 0) > total / 2:
        return Doubt(seen.keys() - {Shape.DATE}, "is not a date, unlike most", grave=False)
    if strays - seen.get(Shape.AMOUNT, 0) >= total / 2:
        return Text()
    few = strays <= max(1, _STRAY_SHARE * total) and strays < total / 2
    grave = few and not others & {Shape.CODE} and others != {Shape.LIST}
    problem = "is not a plain number; correct it, empty it, or delete the row if it is not data"
    return Doubt(others, problem, grave)
