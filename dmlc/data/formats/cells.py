"""Splitting and converting many pieces of text at once, without losing their line numbers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmlc.data.formats.lines import Block, line_error, shown
from dmlc.data.sparse import SPARSE

Problem = str | Callable[[int], str]
"""What is wrong with a cell, or a function that says so given the cell's position."""


def flags(mask: pa.Array) -> np.ndarray:
    return mask.fill_null(False).to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class Cells:
    """Pieces of one file's text, and the number of the line that each is on."""

    path: str
    texts: pa.Array
    lines: np.ndarray

    @classmethod
    def rows(cls, block: Block) -> Self:
        """The lines of a block that are not blank."""
        texts = pc.split_pattern(pa.array([block.text]), "\n").flatten()
        rows = cls(block.path, texts, block.line + np.arange(len(texts)))
        return rows[flags(pc.not_equal(pc.ascii_trim_whitespace(texts), ""))]

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, which: np.ndarray | slice) -> Self:
        """The cells that a slice, a mask or an array of positions picks."""
        if isinstance(which, slice):
            texts = self.texts[which]
        elif which.dtype != bool:
            texts = self.texts.take(which)
        elif which.all():
            return self
        else:
            texts = self.texts.filter(which)
        return replace(self, texts=texts, lines=self.lines[which])

    def holding(self, texts: pa.Array) -> Self:
        return replace(self, texts=texts)

    def trim(self, characters: str = " \t") -> Self:
        return self.holding(pc.ascii_trim(self.texts, characters))

    def split(self, separator: str | None = None) -> tuple[Self, np.ndarray]:
        """The parts between separators, or else between spaces, and how many each cell has."""
        parts = self._parts(separator)
        counts = np.diff(parts.offsets)
        return replace(self, texts=parts.flatten(), lines=self.lines.repeat(counts)), counts

    def pairs(self, separator: str | None, problem: Problem) -> tuple[Self, Self]:
        """What comes before and after the separator, which each cell must hold once."""
        parts = self._parts(separator)
        self.require(np.diff(parts.offsets) == 2, problem)
        return self.holding(pc.list_element(parts, 0)), self.holding(pc.list_element(parts, 1))

    def _parts(self, separator: str | None) -> pa.ListArray:
        if separator is None:
            return pc.ascii_split_whitespace(self.texts)
        return pc.split_pattern(self.texts, separator)

    def require(self, fine: np.ndarray, problem: Problem) -> None:
        """Refuse the first cell that is not fine."""
        if not fine.all():
            raise self._error(int(fine.argmin()), problem)

    def parse(self, convert: Callable[[pa.Array], pa.Array], problem: Problem) -> pa.Array:
        """Convert all the cells, or refuse the first for which `convert` raises ValueError."""
        try:
            return convert(self.texts)
        except ValueError:
            start, stop = 0, len(self)
        while stop - start > 1:
            middle = (start + stop) // 2
            try:
                convert(self.texts[start:middle])
                start = middle
            except ValueError:
                stop = middle
        raise self._error(start, problem)

    def cast(self, type_: pa.DataType, problem: Problem) -> pa.Array:
        return self.parse(lambda texts: texts.cast(type_), problem)

    def _error(self, place: int, problem: Problem) -> Exception:
        said = problem if isinstance(problem, str) else problem(place)
        return line_error(self.path, self.lines[place], f"{shown(str(self.texts[place]))} {said}")


def sparse_indices(cells: Cells, width: int = 2**31 - 1) -> np.ndarray:
    """The cells as indices below `width`, none of them twice on one line."""
    problem = f"is not an index from 0 to {width - 1}"
    indices = cells.cast(pa.int32(), problem).to_numpy()
    cells.require((indices >= 0) & (indices < width), problem)
    if not ((np.diff(indices) > 0) | (np.diff(cells.lines) > 0)).all():
        order = np.lexsort((indices, cells.lines))
        differs = (np.diff(indices[order]) != 0) | (np.diff(cells.lines[order]) != 0)
        cells[order[1:]].require(differs, "is given twice as an index; keep one of its values")
    return indices


def row_offsets(rows: np.ndarray, count: int) -> pa.Array:
    """Where each of `count` rows starts among entries whose row numbers ascend."""
    return pa.array(np.searchsorted(rows, np.arange(count + 1)), pa.int32())


def sparse_column(offsets: pa.Array, indices: np.ndarray, values: np.ndarray) -> pa.Array:
    lists = [
        pa.ListArray.from_arrays(offsets, pa.array(indices, pa.int32())),
        pa.ListArray.from_arrays(offsets, pa.array(values, pa.float64())),
    ]
    return pa.StructArray.from_arrays(lists, fields=list(SPARSE))
