"""Decision thresholds for an objective, learnt from held-out probabilities."""

import numpy as np
from scipy.sparse import csr_array

from dmlc.metrics import f1

_GRID = np.geomspace(0.004, 0.9, 72)
_TRUSTED_POSITIVES = 30
_MICRO_WEIGHT = 0.01


def needs_held_out(objective: str) -> bool:
    return objective.endswith("f1")


def fixed_thresholds(objective: str, labels: int) -> np.ndarray | None:
    """Subset accuracy wants each factor's most probable labelset, Hamming loss each label's."""
    return None if objective == "subset-accuracy" else np.full(labels, 0.5)


def learn_thresholds(objective: str, Y: csr_array, probabilities: np.ndarray) -> np.ndarray | None:
    """One threshold for all labels, except for macro F1."""
    if not needs_held_out(objective):
        return fixed_thresholds(objective, Y.shape[1])
    if objective == "example-f1":
        hits, true, predicted = _counts(Y.T.tocsr(), probabilities.T)
        return np.full(Y.shape[1], _peak(f1(hits, true, predicted).mean(axis=0)))
    hits, true, predicted = _counts(Y, probabilities)
    if objective == "micro-f1":
        curve = f1(hits.sum(axis=0), true.sum(), predicted.sum(axis=0))
        return np.full(Y.shape[1], _peak(curve))
    # A few positives make a noisy curve, so it is shrunk to the one that the probabilities imply.
    trust, expected = true / (true + _TRUSTED_POSITIVES), _sums_above(probabilities, probabilities)
    hits = trust * hits + (1 - trust) * expected[:, 1:]
    true = trust * true + (1 - trust) * expected[:, :1]
    return np.array([_peak(curve - curve.min()) for curve in _gains(hits, true, predicted)])


def _gains(hits: np.ndarray, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """What each label adds to macro F1 at each threshold, and a little of what it adds to micro F1.

    The latter pulls a hopeless label to the shared threshold, where macro F1 alone would set it on
    every row for a tiny gain.
    """
    micro = f1(hits.sum(axis=0), true.sum(), predicted.sum(axis=0))
    total = true.sum() + predicted[:, micro.argmax()].sum()
    to_micro = (2 * hits - micro.max() * predicted) / max(1, total)
    return f1(hits, true, predicted) / len(hits) + _MICRO_WEIGHT * to_micro


def _counts(Y: csr_array, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each column and threshold of the grid: the hits, the true and the predicted positives."""
    hits = _sums_above(probabilities, Y.toarray())
    return hits[:, 1:], hits[:, :1], _sums_above(probabilities, None)[:, 1:]


def _sums_above(probabilities: np.ndarray, values: np.ndarray | None) -> np.ndarray:
    """For each column, the sum of its values or its rows: in all, and above each threshold."""
    width, steps = probabilities.shape[1], len(_GRID) + 1
    cells = np.searchsorted(_GRID, probabilities) + steps * np.arange(width)
    sums = np.bincount(cells.ravel(), None if values is None else values.ravel(), width * steps)
    return sums.reshape(width, steps)[:, ::-1].cumsum(axis=1)[:, ::-1]


def _peak(curve: np.ndarray) -> float:
    """The threshold at the top of the curve, smoothed; of a flat top, its middle."""
    smooth = np.convolve(np.pad(curve, 2, mode="edge"), [1, 2, 3, 2, 1], mode="valid")
    top = np.flatnonzero(smooth >= smooth.max() * (1 - 1e-9))
    return float(_GRID[top[len(top) // 2]])
