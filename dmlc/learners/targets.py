"""The labelsets of some factors as classes, and the way back from class scores to labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from dmlc.data.identity import scramble
from dmlc.data.labels import indicator, pick_entries
from dmlc.jit import kernel

Factor = Sequence[int]
Factors = Sequence[Factor]


@dataclass(frozen=True)
class Targets:
    """One class for each non-empty labelset of each factor, most frequent first within it.

    A row has at most one class in a factor; having none means that none of its labels is set.
    So for one-label factors the classes are the labels, and sparse labels give sparse targets.
    """

    factor_of_label: np.ndarray
    factor_of_class: np.ndarray
    keys: np.ndarray
    labelsets: csr_array
    shares: np.ndarray

    @classmethod
    def of(cls, factors: Factors, Y: csr_array) -> "Targets":
        factor_of_label = np.full(Y.shape[1], -1, np.int32)
        for number, factor in enumerate(factors):
            factor_of_label[list(factor)] = number
        found = _labelset_keys(Y, factor_of_label)
        keys, first, counts = np.unique(found.data, return_index=True, return_counts=True)
        order = np.lexsort((-counts, found.indices[first]))
        keys, first = keys[order], first[order]
        factor_of_class = found.indices[first].astype(np.int32)
        examples = Y[np.searchsorted(found.indptr, first, side="right") - 1]
        own = factor_of_label[examples.indices] == np.repeat(
            factor_of_class, np.diff(examples.indptr)
        )
        shares = counts[order] / max(1, Y.shape[0])
        return cls(factor_of_label, factor_of_class, keys, pick_entries(examples, own), shares)

    def __post_init__(self) -> None:
        """The kernels trust these arrays, which may come from a file."""
        sized = self.labelsets.shape == (len(self.factor_of_class), len(self.factor_of_label))
        if not sized or not np.isin(self.factor_of_class, np.arange(self.factors)).all():
            raise ValueError("a class belongs to no factor")

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def factors(self) -> int:
        return int(self.factor_of_label.max()) + 1

    @property
    def labels(self) -> np.ndarray:
        return np.flatnonzero(self.factor_of_label >= 0)

    @property
    def membership(self) -> csr_array:
        """Classes x factors."""
        return indicator(self.factor_of_class, np.arange(len(self) + 1), self.factors)

    def classes(self, Y: csr_array) -> csr_array:
        """Rows x factors: 1 + the class, 0 for the empty labelset, -1 for an unknown one."""
        found = _labelset_keys(Y, self.factor_of_label)
        order = np.append(np.argsort(self.keys), len(self))
        nearest = order[np.searchsorted(self.keys[order[:-1]], found.data)]
        known = np.append(self.keys, np.uint64(0))[nearest] == found.data
        return csr_array(
            (np.where(known, nearest + 1, -1), found.indices, found.indptr), found.shape
        )

    def encode(self, Y: csr_array) -> csr_array:
        """The rows x classes 0/1 matrix."""
        classes = self.classes(Y)
        known = pick_entries(classes, classes.data > 0)
        matrix = indicator(
            classes.data[classes.data > 0].astype(np.int32) - 1, known.indptr, len(self)
        )
        return matrix.astype(np.float32)

    def mode(self, scores: csr_array) -> csr_array:
        """The labels of each factor's most probable labelset."""
        if scores.shape[1] != len(self):
            raise ValueError("the scores are not of these classes")
        best = _most_probable(
            scores.data, scores.indices, scores.indptr, self.factor_of_class, self.factors
        )
        return pick_entries(scores, best) @ self.labelsets

    def marginals(self, scores: csr_array) -> csr_array:
        """The probability of each label."""
        return scores @ self.labelsets


def singletons(labels: int) -> Factors:
    """The partition of binary relevance."""
    return [[label] for label in range(labels)]


def powerset(labels: int) -> Factors:
    """The partition of label powerset."""
    return [list(range(labels))]


def _labelset_keys(Y: csr_array, factor_of_label: np.ndarray) -> csr_array:
    """Rows x factors: a 64-bit key for each non-empty labelset, the sum of its labels' keys."""
    labels = np.flatnonzero(factor_of_label >= 0)
    shape = len(factor_of_label), int(factor_of_label.max()) + 1
    keys = csr_array((scramble(labels), (labels, factor_of_label[labels])), shape)
    found = Y.astype(np.uint64) @ keys
    found.sort_indices()
    return found


@kernel
def _most_probable(
    scores: np.ndarray,
    classes: np.ndarray,
    offsets: np.ndarray,
    factor_of: np.ndarray,
    factors: int,
) -> np.ndarray:
    """Marks the best class of each row and factor, unless the empty labelset is as probable."""
    chosen = np.zeros(len(scores), np.bool_)
    best, total = np.full(factors, -1), np.zeros(factors)
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row], offsets[row + 1]):
            factor = factor_of[classes[entry]]
            total[factor] += scores[entry]
            rival = best[factor]
            if rival < 0 or (scores[entry], -classes[entry]) > (scores[rival], -classes[rival]):
                best[factor] = entry
        for entry in range(offsets[row], offsets[row + 1]):
            factor = factor_of[classes[entry]]
            if best[factor] == entry:
                chosen[entry] = scores[entry] > 1 - total[factor] + 1e-6
                best[factor], total[factor] = -1, 0
    return chosen
