"""Distinct labelsets: a compact table of them, and a count in bounded memory."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from dmlc.data.identity import keys_of, scramble
from dmlc.data.ipc import from_bytes, to_bytes
from dmlc.data.labels import LabelCounts, indicator

EXACT_LABELSETS = 1 << 21
"""Up to this many labelsets are counted exactly. More are estimated, to about 0.1%."""


def labelset_keys(labels: csr_array, label_keys: np.ndarray) -> np.ndarray:
    """A 64-bit key for each row's labelset: the sum of its labels' keys."""
    running = np.zeros(labels.nnz + 1, np.uint64)
    np.cumsum(label_keys[labels.indices], out=running[1:])
    return np.diff(running[labels.indptr])


@dataclass(frozen=True)
class LabelsetTable:
    """Each distinct labelset of some rows, and how many rows have it."""

    names: pa.Array
    labelsets: csr_array
    rows: np.ndarray

    @classmethod
    def of(cls, names: pa.Array, labels: csr_array) -> "LabelsetTable":
        keys = pa.array(labelset_keys(labels, keys_of(names)))
        codes = keys.dictionary_encode().indices.to_numpy()
        rows = np.bincount(codes)
        example = np.empty(len(rows), np.intp)
        example[codes] = np.arange(len(codes))
        return cls(names, labels[example], rows)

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
        offsets = np.zeros(len(sizes) + 1, np.int32)
        np.cumsum(sizes.to_numpy(), out=offsets[1:])
        labelsets = indicator(labels.to_numpy().astype(np.int32), offsets, len(names))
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
