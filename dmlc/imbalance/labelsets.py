"""Distinct labelsets: a compact table of them, and a count in bounded memory."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from dmlc.data.identity import keys_of, scramble
from dmlc.data.ipc import from_bytes, to_bytes
from dmlc.data.labels import IndicatorColumns, LabelCounts, Layout, indicator

EXACT_LABELSETS = 1 << 21
"""Up to this many labelsets are counted exactly. More are estimated, to about 0.1%."""


def labelset_keys(labels: csr_array, label_keys: np.ndarray) -> np.ndarray:
    """A 64-bit key for each row's labelset: the sum of its labels' keys."""
    running = np.zeros(labels.nnz + 1, np.uint64)
    np.cumsum(label_keys.take(labels.indices), out=running[1:])
    return np.diff(running.take(labels.indptr))


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A place where each distinct key occurs, and how often it does."""
    codes = pa.array(keys).dictionary_encode().indices.to_numpy().astype(np.intp)
    counts = np.bincount(codes)
    examples = np.empty(len(counts), np.intp)
    examples[codes] = np.arange(len(codes))
    return examples, counts


def _labelsets(labels: np.ndarray, sizes: np.ndarray, width: int) -> csr_array:
    offsets = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=offsets[1:])
    return indicator(labels.astype(np.int32), offsets, width)


@dataclass(frozen=True)
class LabelsetTable:
    """Each distinct labelset of some rows, and how many rows have it."""

    names: pa.Array
    labelsets: csr_array
    rows: np.ndarray

    @classmethod
    def read(cls, layout: Layout, table: pa.Table) -> "LabelsetTable":
        if isinstance(layout, IndicatorColumns):
            return cls._of_bits(pa.array(layout.columns, pa.string()), layout.bits(table))
        names, labels = layout.discover(table)
        examples, rows = _distinct(labelset_keys(labels, keys_of(names)))
        return cls(names, labels[examples], rows)

    @classmethod
    def _of_bits(cls, names: pa.Array, words: np.ndarray) -> "LabelsetTable":
        """Only one row of each labelset has to be made sparse, which is the costly step."""
        examples, rows = _distinct(reduce(lambda key, word: scramble(key) ^ word, words.T))
        words = words.take(examples, axis=0)
        filled = np.flatnonzero(words.view(np.uint8) != 0)  # most bytes need no unpacking
        bits = np.flatnonzero(np.unpackbits(words.view(np.uint8).take(filled)).view(np.bool_))
        labels = (filled.astype(np.uint32) % (8 * words.shape[1]) * 8).take(bits >> 3) + (bits & 7)
        sizes = reduce(np.add, np.bitwise_count(words).T.astype(np.int32))
        return cls(names, _labelsets(labels, sizes, len(names)), rows)

    def census(self) -> "Census":
        counts = self.rows @ self.labelsets
        # Sums of the same few keys are too evenly or unevenly spaced to estimate from.
        keys = np.sort(scramble(labelset_keys(self.labelsets, keys_of(self.names))))
        return Census(
            LabelCounts(int(self.rows.sum()), self.names, counts), keys[: EXACT_LABELSETS + 1]
        )

    def pack(self) -> bytes:
        """The table as a compressed Arrow stream of one row."""
        sizes = np.diff(self.labelsets.indptr)
        arrays = {"labels": self.labelsets.indices, "sizes": sizes, "rows": self.rows}
        columns = {"names": self.names} | {
            name: pa.array(values.astype(np.min_scalar_type(values.max(initial=0))))
            for name, values in arrays.items()
        }
        row = {name: pa.ListArray.from_arrays([0, len(v)], v) for name, v in columns.items()}
        return to_bytes(pa.table(row), "zstd")

    @classmethod
    def unpack(cls, packed: bytes) -> "LabelsetTable":
        names, labels, sizes, rows = (cell[0].values for cell in from_bytes(packed).columns)
        labelsets = _labelsets(labels.to_numpy(), sizes.to_numpy(), len(names))
        return cls(names, labelsets, rows.to_numpy().astype(np.int64))


@dataclass(frozen=True)
class Census:
    """Label counts, and the smallest labelset keys in order, whose spacing tells how many exist."""

    counts: LabelCounts
    keys: np.ndarray

    @classmethod
    def empty(cls) -> "Census":
        nothing = LabelCounts(0, pa.array([], pa.string()), np.zeros(0, np.int64))
        return cls(nothing, np.zeros(0, np.uint64))

    def merge(self, other: "Census") -> "Census":
        keys = np.concatenate([self.keys, other.keys])
        keys.sort(kind="stable")  # finds the two sorted runs and merges them
        first = np.ones(len(keys), np.bool_)
        first[1:] = keys[1:] != keys[:-1]
        return Census(self.counts.merge(other.counts), keys[first][: EXACT_LABELSETS + 1].copy())

    @property
    def is_exact(self) -> bool:
        return len(self.keys) <= EXACT_LABELSETS

    @property
    def labelsets(self) -> int:
        return len(self.keys) if self.is_exact else (EXACT_LABELSETS << 64) // int(self.keys[-1])
