"""Grouping labels by the evidence for their labelsets under a Dirichlet process.

The base measure has every label independent, so a group earns evidence when its labelsets repeat
more than that predicts. This sees what pair tests cannot: many rare labels that exclude each other.
It ignores the features, so its partition is a candidate to be judged on held-out rows.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dmlc.jit import kernel
from dmlc.learners.targets import Factors

MAX_LABELS = 1500
_LEAST_GAIN = 1.0


class _Group(NamedTuple):
    """The rows with any of its labels, their labelsets from 1, and each labelset's log base."""

    rows: np.ndarray
    classes: np.ndarray
    log_base: np.ndarray
    evidence: float


def merge_by_evidence(Y: csr_array) -> Factors:
    """Greedily merge the two groups that gain most. Only the most frequent labels take part."""
    size, by_label = Y.shape[0], Y.tocsc()
    counts = np.diff(by_label.indptr)
    order = np.argsort(-counts, kind="stable")
    labels = order[(counts[order] > 0) & (counts[order] < size)][:MAX_LABELS]
    groups = [
        _single(by_label.indices[by_label.indptr[j] : by_label.indptr[j + 1]], size) for j in labels
    ]
    members = [[int(label)] for label in labels]
    chosen = by_label[:, labels].astype(np.int64)
    gains = _pair_gains((chosen.T @ chosen).toarray(), size)
    stale = np.zeros(gains.shape, np.bool_)
    best = gains.max(axis=1, initial=-np.inf)

    def refresh(one: int, other: int) -> _Group:
        merged = _Group(*_merge(*groups[one][:3], *groups[other][:3], size))
        gain = merged.evidence - groups[one].evidence - groups[other].evidence
        gains[one, other] = gains[other, one] = gain
        stale[one, other] = stale[other, one] = False
        best[[one, other]] = gains[[one, other]].max(axis=1)
        return merged

    # A merged group inherits its parts' gains as estimates, and only the best is worked out.
    while len(labels) and (best.max() > _LEAST_GAIN or stale.any()):
        if best.max() <= _LEAST_GAIN:
            for one, other in np.argwhere(np.triu(stale)):
                refresh(one, other)
            continue
        one = int(best.argmax())
        other = int(gains[one].argmax())
        if gains[one, other] < best[one]:  # `best` is only an upper bound
            best[one] = gains[one, other]
            continue
        was_stale, merged = stale[one, other], refresh(one, other)
        if not was_stale:
            groups[one], members[one], members[other] = merged, members[one] + members[other], []
            inherited = np.maximum(gains[one], gains[other])
            inherited[[one, other]] = -np.inf
            gains[one], gains[:, one] = inherited, inherited
            stale[one], stale[:, one] = inherited > -np.inf, inherited > -np.inf
            gains[other], gains[:, other], stale[other], stale[:, other] = (
                -np.inf,
                -np.inf,
                False,
                False,
            )
            best[[one, other]] = inherited.max(), -np.inf
    apart = [[int(label)] for label in np.setdiff1d(np.arange(Y.shape[1]), labels)]
    return sorted([sorted(group) for group in members if group] + apart)


def _single(rows: np.ndarray, size: int) -> _Group:
    log_base = np.log([1 - len(rows) / size, len(rows) / size])
    return _Group(rows.astype(np.int64), np.ones(len(rows), np.int64), log_base, 0.0)


@kernel
def _evidence(counts: np.ndarray, log_base: np.ndarray, size: int) -> float:
    """The log evidence over that of independent labels, at the best concentration of a grid."""
    best = 0.0
    for power in range(11):
        strength = 4.0**power
        total = size * math.log(strength) + math.lgamma(strength) - math.lgamma(strength + size)
        for count, log_share in zip(counts, log_base):  # noqa: B905 (numba has no `strict`)
            if count > 1:
                log_mass = math.log(strength) + log_share
                mass = math.exp(log_mass)
                total += math.lgamma(mass + count) - math.lgamma(mass + 1) - (count - 1) * log_mass
        best = max(best, total)
    return best


@kernel
def _pair_gains(together: np.ndarray, size: int) -> np.ndarray:
    gains = np.full(together.shape, -np.inf)
    for one in range(len(together)):
        for other in range(one):
            a, b, both = together[one, one], together[other, other], together[one, other]
            if abs(both - a * b / size) < 0.5:  # as expected, so there is nothing to gain
                gain = 0.0
            else:
                p, q = a / size, b / size
                base = np.log(np.array([(1 - p) * (1 - q), p * (1 - q), (1 - p) * q, p * q]))
                gain = _evidence(
                    np.array([size - a - b + both, a - both, b - both, both]), base, size
                )
            gains[one, other] = gains[other, one] = gain
    return gains


@kernel
def _merge(
    rows: np.ndarray,
    classes: np.ndarray,
    log_base: np.ndarray,
    other_rows: np.ndarray,
    other_classes: np.ndarray,
    other_log_base: np.ndarray,
    size: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    pair_of_row = np.zeros(size, np.int64)
    pair_of_row[rows] = classes * len(other_log_base)
    pair_of_row[other_rows] += other_classes
    both_rows = np.flatnonzero(pair_of_row)
    numbers, pairs = {0: 0}, [0]
    both_classes = np.empty(len(both_rows), np.int64)
    for place, pair in enumerate(pair_of_row[both_rows]):
        if pair not in numbers:
            numbers[pair] = len(pairs)
            pairs.append(pair)
        both_classes[place] = numbers[pair]
    counts, found = np.bincount(both_classes), np.array(pairs)
    counts[0] = size - len(both_rows)
    both_base = log_base[found // len(other_log_base)] + other_log_base[found % len(other_log_base)]
    return both_rows, both_classes, both_base, _evidence(counts, both_base, size)
