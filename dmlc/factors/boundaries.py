"""Markov boundaries by IAMB, and the pair tests of ILF-Compo (Gasse et al. 2015), over arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array, csr_array, hstack, issparse

from dmlc.data.encoder import Matrix
from dmlc.factors.independence import log_p_values, xlogx_table
from dmlc.jit import kernel


def above_median(X: Matrix) -> csc_array:
    """Each feature as 0/1, cut at its median, or just below it where nothing lies above."""
    if not issparse(X):
        return csc_array(_cut(X))
    X = X.tocsc()
    rows = X.shape[0]
    crowded = np.flatnonzero(np.diff(X.indptr) * 2 >= rows)  # elsewhere the median is 0
    ones = X > 0
    unsplit = np.flatnonzero((np.diff(ones.indptr) == 0) & (np.diff(X.indptr) > 0))
    redo = np.union1d(crowded, unsplit)
    if not len(redo):
        return ones
    blocks = np.array_split(redo, math.ceil(len(redo) / 256))
    places = np.arange(X.shape[1])
    places[redo] = X.shape[1] + np.arange(len(redo))
    recut = (csc_array(_cut(X[:, block].toarray())) for block in blocks)
    return hstack([ones, *recut], format="csc")[:, places]


def _cut(X: np.ndarray) -> np.ndarray:
    medians = np.median(X, axis=0)
    return np.where(medians < X.max(axis=0), medians < X, medians > X)


@dataclass(frozen=True)
class Variables:
    """The labels and then the cut features, as the rows in which each is 1."""

    rows: np.ndarray
    offsets: np.ndarray
    labels: int
    xlogx: np.ndarray

    @classmethod
    def of(cls, X: Matrix, Y: csr_array) -> "Variables":
        ones = hstack([Y.tocsc().astype(np.bool_), above_median(X)], format="csc")
        rows, offsets = ones.indices.astype(np.uint32), ones.indptr.astype(np.int64)
        return cls(rows, offsets, Y.shape[1], xlogx_table(Y.shape[0]))

    def __len__(self) -> int:
        return len(self.xlogx) - 1

    def test(
        self, label: int, others: Sequence[int] | np.ndarray, given: Sequence[int]
    ) -> np.ndarray:
        """log p of the label's independence from each of the `others`, given those variables."""
        size = len(self)
        target = _strata(self.rows, self.offsets, np.array([label]), size)
        strata = _strata(self.rows, self.offsets, np.array(given, np.int64), size)
        others = np.asarray(others, np.int64)
        return log_p_values(target, strata, self.rows, self.offsets, others, self.xlogx)


@kernel
def _strata(rows: np.ndarray, offsets: np.ndarray, given: np.ndarray, size: int) -> np.ndarray:
    """A number from 0 for each combination of values that occurs."""
    strata = np.zeros(size, np.int64)
    for variable in given:
        strata *= 2
        for row in rows[offsets[variable] : offsets[variable + 1]]:
            strata[row] += 1
        numbers = np.cumsum(np.bincount(strata) > 0) - 1
        strata = numbers[strata]
    return strata


def markov_boundary(variables: Variables, label: int, alpha: float) -> list[int]:
    """IAMB: add the most dependent feature while one is significant, then drop the needless."""
    features = variables.labels + np.flatnonzero(np.diff(variables.offsets[variables.labels :]))
    boundary: list[int] = []
    while len(features):
        log_p = variables.test(label, features, boundary)
        if log_p.min() > math.log(alpha):
            break
        boundary.append(int(features[log_p.argmin()]))
    for feature in list(boundary):
        rest = [other for other in boundary if other != feature]
        if variables.test(label, [feature], rest)[0] > math.log(alpha):
            boundary = rest
    return boundary


def examine(
    variables: Variables, labels: Sequence[int], alpha: float
) -> list[tuple[list[int], np.ndarray]]:
    """For each label, the features of its boundary, and log p against every label given them."""
    findings = []
    for label in labels:
        boundary = markov_boundary(variables, label, alpha)
        log_p = variables.test(label, np.arange(variables.labels), boundary)
        findings.append(([feature - variables.labels for feature in boundary], log_p))
    return findings
