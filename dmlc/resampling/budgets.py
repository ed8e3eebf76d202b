"""How a budget of rows is shared between labelsets or labels."""

import math
from bisect import bisect_right

import numpy as np
from scipy.sparse import csr_array

from dmlc.imbalance.measures import TOLERANCE, irlbl, mean_ir, minority


def budget_of(rows: int, percent: float) -> int:
    """That share of the rows, rounded down."""
    return math.floor(round(rows * percent / 100, 6))


def share_evenly(budget: int, room: np.ndarray) -> np.ndarray:
    """Equal shares, none above its `room`. What does not divide goes to those with most room."""
    levels = range(int(room.max(initial=0)) + 1)
    level = bisect_right(levels, budget, key=lambda level: np.minimum(room, level).sum()) - 1
    shares = np.minimum(room, level)
    takers = np.flatnonzero(room > level)
    takers = takers[np.argsort(-room[takers], kind="stable")]
    shares[takers[: budget - shares.sum()]] += 1
    return shares


def room_below_mean(sizes: np.ndarray) -> np.ndarray:
    """How many rows each labelset can gain without crossing the mean size."""
    return np.maximum(0, sizes.sum() // len(sizes) - sizes)


def room_above_mean(sizes: np.ndarray) -> np.ndarray:
    """How many rows each labelset can lose without crossing the mean size."""
    return np.maximum(0, sizes + -sizes.sum() // len(sizes))


def clones_by_label(budget: int, counts: np.ndarray, together: csr_array) -> np.ndarray:
    """The clones of each minority label, as they take turns until each has reached MeanIR.

    `together[i, j]` rows hold minority label i and label j. A clone for one label raises each other
    label by its share of those rows, the most frequent label included.
    """
    rare, goal = np.flatnonzero(minority(counts)), mean_ir(irlbl(counts)) * (1 + TOLERANCE)
    expected, clones = counts.astype(np.float64), np.zeros(len(rare), np.int64)
    turns = np.argsort(counts[rare], kind="stable")
    while budget:
        lacking = expected.max() / goal - expected[rare]
        turns = turns[lacking[turns] > 0][:budget]
        if not len(turns):
            break
        gains = (1 / counts[rare[turns]]) @ together[turns]
        until_first_is_done = int((lacking[turns] / gains[rare[turns]]).min())
        rounds = max(1, min(until_first_is_done, budget // len(turns)))
        clones[turns] += rounds
        expected += rounds * gains
        budget -= rounds * len(turns)
    return clones
