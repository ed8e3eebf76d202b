"""Decision thresholds for an objective, learnt from held-out probabilities."""

import numpy as np
from scipy.sparse import csr_array

from dmlc.metrics import f1

from dmlc.registry import OBJECTIVES as OBJECTIVES

_GRID = np.geomspace(0.004, 0.9, 72)
_TRUSTED_POSITIVES = 10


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
    shared = _peak(f1(hits.sum(axis=0), true.sum(), predicted.sum(axis=0)))
    if objective == "micro-f1":
        return np.full(Y.shape[1], shared)
    # With few positives a label's own best threshold is noise, so it is pulled to the shared one.
    curves = f1(hits, true, predicted)
    own = np.array([_peak(curve) if curve.any() else shared for curve in curves])
    trust = true[:, 0] / (true[:, 0] + _TRUSTED_POSITIVES)
    return own**trust * shared ** (1 - trust)


def _counts(Y: csr_array, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each column and threshold of the grid: the hits, the true and the predicted positives."""
    width, steps = Y.shape[1], len(_GRID) + 1
    cells = np.searchsorted(_GRID, probabilities) + steps * np.arange(width)

    def above(chosen: np.ndarray) -> np.ndarray:
        counts = np.bincount(chosen.ravel(), minlength=width * steps).reshape(width, steps)
        return counts[:, ::-1].cumsum(axis=1)[:, ::-1]

    hits = above(cells[Y.nonzero()])
    return hits[:, 1:], hits[:, :1], above(cells)[:, 1:]


def _peak(curve: np.ndarray) -> float:
    """The threshold at the top of the curve, smoothed; of a flat top, its middle."""
    smooth = np.convolve(np.pad(curve, 2, mode="edge"), [1, 2, 3, 2, 1], mode="valid")
    top = np.flatnonzero(smooth >= smooth.max() * (1 - 1e-9))
    return float(_GRID[top[len(top) // 2]])
