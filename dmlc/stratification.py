"""Iterative stratification (Sechidis et al. 2011), over arrays."""

import numpy as np
from scipy.sparse import csr_array

from dmlc.jit import kernel


def stratify(counts: csr_array, sizes: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """A fold for each unit, given its rows of each label and its rows in all.

    The label with the fewest rows left goes first, and each of its units to the fold that wants
    most of it.
    """
    random = np.random.default_rng(seed)
    order = random.permutation(len(sizes))
    counts = counts[order].astype(np.int64)
    by_label = counts.tocsc()
    ties = random.integers(folds, size=len(sizes))
    dealt = _deal(
        counts.data,
        counts.indices,
        counts.indptr,
        by_label.indices,
        by_label.indptr,
        sizes[order],
        ties,
        folds,
    )
    return dealt[np.argsort(order)]


@kernel
def _deal(
    counts: np.ndarray,
    labels: np.ndarray,
    offsets: np.ndarray,
    units: np.ndarray,
    unit_offsets: np.ndarray,
    sizes: np.ndarray,
    ties: np.ndarray,
    folds: int,
) -> np.ndarray:
    blank = len(unit_offsets) - 1  # units without labels go last, as a label that nobody wants
    left = np.bincount(labels, counts, blank + 1)
    held, rows = np.zeros((blank + 1, folds), np.int64), np.zeros(folds, np.int64)
    dealt = np.full(len(sizes), -1, np.int16)
    label = -1
    while label != blank:
        label = int(np.where(left > 0, left, np.inf).argmin()) if left.any() else blank
        todo = (
            units[unit_offsets[label] : unit_offsets[label + 1]]
            if label != blank
            else np.arange(len(sizes)).astype(units.dtype)
        )
        for unit in todo:
            if dealt[unit] >= 0:
                continue
            best = ties[unit]
            for step in range(1, folds):
                fold = (ties[unit] + step) % folds
                if (held[label, fold], rows[fold]) < (held[label, best], rows[best]):
                    best = fold
            dealt[unit] = best
            rows[best] += sizes[unit]
            for entry in range(offsets[unit], offsets[unit + 1]):
                held[labels[entry], best] += counts[entry]
                left[labels[entry]] -= counts[entry]
    return dealt
