"""Strata: the numbered sets of rows that a resampler treats alike. A row may be in several."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from dmlc.data.identity import scramble
from dmlc.errors import InputError
from dmlc.imbalance.labelsets import labelset_keys

MAX_LABELSETS = 4_000_000
NO_LABELS = 0
"""The key of the empty labelset."""

Members = tuple[np.ndarray, np.ndarray]
"""Row numbers in rising order, and beside each a stratum that the row is in."""
Strata = Callable[[csr_array], Members]
"""From a matrix of labels to the strata of its rows."""


def all_rows(labels: csr_array) -> Members:
    """One stratum of every row."""
    return np.arange(labels.shape[0]), np.zeros(labels.shape[0], np.intp)


def without_labels(marked: np.ndarray, labels: csr_array) -> Members:
    """One stratum of the rows that hold none of the marked labels."""
    rows = np.flatnonzero(labels @ marked.astype(np.int32) == 0)
    return rows, np.zeros(len(rows), np.intp)


def by_label(marked: np.ndarray, labels: csr_array) -> Members:
    """A stratum for each marked label."""
    entries = np.flatnonzero(marked[labels.indices])
    rows = np.searchsorted(labels.indptr, entries, side="right") - 1
    return rows, (np.cumsum(marked) - 1)[labels.indices[entries]]


def by_labelset(keys: np.ndarray, labels: csr_array) -> Members:
    """A stratum for each of these sorted labelset keys."""
    return look_up(keys, _labelset_keys(labels))


def look_up(known: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the keys are among the sorted `known` ones, and where they are there."""
    if not len(known):
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    places = np.searchsorted(known[:-1], keys)
    found = np.flatnonzero(known[places] == keys)
    return found, places[found]


def _labelset_keys(labels: csr_array) -> np.ndarray:
    return labelset_keys(labels, scramble(np.arange(labels.shape[1])))


@dataclass(frozen=True)
class LabelsetSizes:
    """The sorted keys of the distinct labelsets, and how many rows have each."""

    keys: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, labels: csr_array) -> "LabelsetSizes":
        return cls(*np.unique(_labelset_keys(labels), return_counts=True))

    def merge(self, other: "LabelsetSizes") -> "LabelsetSizes":
        keys = np.concatenate([self.keys, other.keys])
        order = np.argsort(keys, kind="stable")  # finds the two sorted runs and merges them
        keys, starts = np.unique(keys[order], return_index=True)
        sizes = np.add.reduceat(np.concatenate([self.sizes, other.sizes])[order], starts)
        return LabelsetSizes(keys, sizes).checked()

    def checked(self) -> "LabelsetSizes":
        if len(self.keys) > MAX_LABELSETS:
            raise InputError(
                f"there are over {MAX_LABELSETS:,} distinct labelsets, which is the limit for "
                "lp-ros and lp-rus; use ml-ros or ml-rus"
            )
        return self
