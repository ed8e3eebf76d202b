"""IRLbl and SCUMBLE (Charte et al. 2015), over arrays."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from dmlc.exact import ExactSum

TOLERANCE = 1e-12
"""Values this close to a threshold count as equal to it, so that rounding decides nothing."""
CONCURRENT_LABELS = 24
_LEVELS = 1 << 14


def irlbl(counts: np.ndarray) -> np.ndarray:
    """The largest count over each label's count; NaN for a label that never occurs."""
    return counts.max(initial=0) / np.where(counts > 0, counts, np.nan)


def mean_ir(ratios: np.ndarray) -> float:
    present = ratios[~np.isnan(ratios)]
    return math.fsum(present.tolist()) / len(present) if len(present) else math.nan


def minority(counts: np.ndarray) -> np.ndarray:
    """Which labels have an IRLbl above the mean."""
    ratios = irlbl(counts)
    return ratios > mean_ir(ratios) * (1 + TOLERANCE)


def row_scumble(labels: csr_array, ratios: np.ndarray) -> np.ndarray:
    """One minus the geometric over the arithmetic mean of IRLbl, among each row's own labels."""
    sizes = np.diff(labels.indptr)
    with np.errstate(invalid="ignore"):
        log_share = (labels @ np.log(ratios)) / sizes - np.log((labels @ ratios) / sizes)
    scumble = -np.expm1(log_share)
    return np.where(scumble > TOLERANCE / 10, scumble, 0.0)


def leading_majority(counts: np.ndarray) -> np.ndarray:
    """The most frequent majority labels, against which concurrence is counted."""
    order = np.argsort(-counts, kind="stable")
    return order[~minority(counts)[order] & (counts[order] > 0)][:CONCURRENT_LABELS]


@dataclass(frozen=True)
class ScumbleSums:
    """Sums over rows of SCUMBLE, overall and by label, with its histogram and label concurrence."""

    total: ExactSum
    squares: ExactSum
    by_label: ExactSum
    squares_by_label: ExactSum
    histogram: np.ndarray
    concurrence: csr_array

    @classmethod
    def of(cls, labelsets: csr_array, rows: np.ndarray, counts: np.ndarray) -> "ScumbleSums":
        """From labelsets, the rows that have each, and the whole data set's label counts."""
        scumble = row_scumble(labelsets, irlbl(counts))
        weights = np.repeat(rows, np.diff(labelsets.indptr))
        by_label = csr_array((weights, labelsets.indices, labelsets.indptr), labelsets.shape).T
        is_rare = minority(counts).take(labelsets.indices)
        rare = csr_array(
            (weights * is_rare, labelsets.indices, labelsets.indptr),
            copy=True,
            shape=labelsets.shape,
        )
        rare.eliminate_zeros()
        levels = np.ceil(scumble * _LEVELS).astype(np.intp)
        return cls(
            ExactSum.of(scumble, rows),
            ExactSum.of(scumble**2, rows),
            ExactSum.of(scumble, by_label),
            ExactSum.of(scumble**2, by_label),
            np.bincount(levels, rows, minlength=_LEVELS + 1).astype(np.int64),
            rare.T.tocsr() @ labelsets[:, leading_majority(counts)],
        )

    def merge(self, other: "ScumbleSums") -> "ScumbleSums":
        return ScumbleSums(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def percentiles(self) -> list[float]:
        """Row SCUMBLE at 0%, 1%, ... 100% of the rows, rounded up to a multiple of 2^-14."""
        below = np.cumsum(self.histogram)
        ranks = np.maximum(1, -(-np.arange(101) * below[-1] // 100))
        return (np.searchsorted(below, ranks) / _LEVELS).tolist()


def mean_and_cv(
    total: ExactSum, squares: ExactSum, rows: np.ndarray | int
) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and the sample standard deviation over it; NaN where they do not exist."""
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = total.value / rows
        spread = squares.value - rows * mean**2
        variance = np.where(spread > rows * 2.0**-51, spread, 0) / (np.asarray(rows) - 1)
        return mean, np.sqrt(variance) / mean
