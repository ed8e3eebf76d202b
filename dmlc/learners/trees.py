"""Fitted trees as plain arrays, with sparse class frequencies in their leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from dmlc.data.encoder import Matrix
from dmlc.jit import kernel
from dmlc.learners.base import Scorer, narrowed, take_columns

NODE = np.dtype([("feature", np.int32), ("threshold", np.float32), ("right", np.int32)])
_BLOCK_ROWS = 4096
_LANES = 64


@dataclass(frozen=True)
class Trees(Scorer):
    """Trees in one array of nodes, in depth-first order, so that a left child follows its parent.

    A leaf has the feature -1, and its `right` is its row of `values`. Features count `columns`.
    """

    columns: np.ndarray
    nodes: np.ndarray
    roots: np.ndarray
    values: csr_array

    def __post_init__(self) -> None:
        """The kernels trust these arrays, which may come from a file."""
        places, right = np.arange(len(self.nodes)), self.nodes["right"]
        leaf = (right >= 0) & (right < self.values.shape[0])
        fork = (
            (right > places) & (right < len(places)) & (self.nodes["feature"] < len(self.columns))
        )
        sound = np.where(self.nodes["feature"] < 0, leaf, fork).all()
        if self.nodes.dtype != NODE or not len(self.columns):
            raise ValueError("a tree has another layout")
        if not sound or self.roots.min() < 0 or self.roots.max() >= len(places):
            raise ValueError("a tree points outside itself")

    @classmethod
    def of(
        cls, nodes: np.ndarray, columns: np.ndarray, X: Matrix, T: csr_array, weight: np.ndarray
    ) -> "Trees":
        """One tree, with leaves that hold the weighted mean of `T` over `X`."""
        roots = np.zeros(1, np.int32)
        leaves = _leaves(X, nodes, roots)[:, 0]
        totals = np.bincount(leaves, weight, minlength=(len(nodes) + 1) // 2)
        shares = (weight / np.maximum(totals[leaves], 1e-300)).astype(np.float32)
        rows = np.arange(len(leaves) + 1, dtype=np.int32)
        membership = csr_array((shares, leaves, rows), shape=(len(leaves), len(totals)))
        return cls(columns, nodes, roots, narrowed(membership.T.tocsr() @ T))

    @classmethod
    def join(cls, trees: Sequence["Trees"]) -> "Trees":
        """One forest of single trees over the same columns."""
        sizes = [len(tree.nodes) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
        first_leaves = np.cumsum([0, *(tree.values.shape[0] for tree in trees[:-1])])
        nodes = np.concatenate([tree.nodes for tree in trees])
        shifts = np.where(
            nodes["feature"] < 0, np.repeat(first_leaves, sizes), np.repeat(roots, sizes)
        )
        nodes["right"] += shifts
        return cls(trees[0].columns, nodes, roots, vstack([t.values for t in trees], format="csr"))

    def __sizeof__(self) -> int:
        return self.nodes.nbytes + 2 * self.values.data.nbytes

    def scores(self, X: Matrix) -> csr_array:
        leaves = _leaves(take_columns(X, self.columns), self.nodes, self.roots)
        values, width = self.values, self.values.shape[1]
        means = _mean_of_leaves(leaves, values.data, values.indices, values.indptr, width)
        return csr_array(means, shape=(len(leaves), width))


def nodes_of(tree: Any) -> np.ndarray:
    """The nodes of a fitted scikit-learn tree, whose thresholds have double precision."""
    tree = tree.tree_
    is_leaf = tree.children_left < 0
    nodes = np.empty(tree.node_count, NODE)
    nodes["feature"] = np.where(is_leaf, -1, tree.feature)
    nodes["right"] = np.where(is_leaf, np.cumsum(is_leaf) - 1, tree.children_right)
    rounded = tree.threshold.astype(np.float32)
    below = np.nextafter(rounded, np.float32(-np.inf))
    nodes["threshold"] = np.where(rounded > tree.threshold, below, rounded)
    return nodes


def _leaves(X: Matrix, nodes: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """The leaf of each row in each tree."""
    leaves = np.empty((X.shape[0], len(roots)), np.int32)
    if issparse(X):
        _descend_sparse(X.data, X.indices, X.indptr, X.shape[1], nodes, roots, leaves)
    else:
        numbers = nodes.view(np.int32).reshape(-1, 3)
        for start in range(0, len(X), _BLOCK_ROWS):  # a block of rows and a tree stay in the cache
            block = slice(start, start + _BLOCK_ROWS)
            _descend_dense(np.ascontiguousarray(X[block]), numbers, roots, leaves[block])
    return leaves


@kernel
def _descend_dense(X: np.ndarray, nodes: np.ndarray, roots: np.ndarray, leaves: np.ndarray) -> None:
    """Some rows take each step together and without a branch, so that their loads overlap.

    `nodes` is the records as int32. Unsigned indices spare numba its check for negative ones.
    """
    cells, width, thresholds = X.reshape(-1), np.uint64(X.shape[1]), nodes.view(np.float32)
    rows, places = np.empty(_LANES, np.uint32), np.empty(_LANES, np.uint32)
    for tree, root in enumerate(roots):
        for start in range(0, len(X), _LANES):
            moving = min(_LANES, len(X) - start)
            for lane in range(moving):
                rows[lane], places[lane] = start + lane, root
            while moving:
                lanes, moving = moving, 0
                for lane in range(lanes):
                    row, place = rows[lane], places[lane]
                    feature, right = nodes[place, 0], nodes[place, 2]
                    leaves[row, tree] = right  # the last that a row writes is its leaf
                    value = cells[row * width + np.uint64(max(feature, 0))]
                    mask = -np.int32(value > thresholds[place, 1])
                    places[np.uint64(moving)] = (right & mask) | ((np.int32(place) + 1) & ~mask)
                    rows[np.uint64(moving)] = row
                    moving += feature >= 0


@kernel
def _descend_sparse(
    values: np.ndarray,
    columns: np.ndarray,
    offsets: np.ndarray,
    width: int,
    nodes: np.ndarray,
    roots: np.ndarray,
    leaves: np.ndarray,
) -> None:
    spread = np.zeros(width, np.float32)
    for row in range(len(leaves)):
        for entry in range(offsets[row], offsets[row + 1]):
            spread[columns[entry]] = values[entry]
        for tree, place in enumerate(roots):
            while nodes[place].feature >= 0:
                node = nodes[place]
                place = place + 1 if spread[node.feature] <= node.threshold else node.right
            leaves[row, tree] = nodes[place].right
        for entry in range(offsets[row], offsets[row + 1]):
            spread[columns[entry]] = 0


@kernel
def _mean_of_leaves(
    leaves: np.ndarray, shares: np.ndarray, classes: np.ndarray, offsets: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's mean over its leaves, as CSR. SciPy's product would wait for each leaf, twice."""
    trees, room = leaves.shape[1], 0
    spans = np.empty((len(leaves), trees, 2), np.uint32)
    for row in range(len(leaves)):
        entries = 0
        for tree in range(trees):
            leaf = np.uint32(leaves[row, tree])
            spans[row, tree, 0], spans[row, tree, 1] = offsets[leaf], offsets[leaf + 1]
            entries += offsets[leaf + 1] - offsets[leaf]
        room += min(entries, width)
    means, voted = np.empty(room, np.float32), np.empty(room + 1, np.int32)
    ends, sums = np.zeros(len(leaves) + 1, np.int32), np.zeros(width, np.float32)
    vote, last_row, stop = np.float32(1 / trees), np.full(width, -1, np.int32), 0
    fetched, last = np.empty(trees, np.float32), len(shares) - 1
    for row in range(len(leaves) if room else 0):
        for tree in range(trees):  # loads without branches bring the leaves to the cache together
            first, final = min(spans[row, tree, 0], last), min(spans[row, tree, 1], last)
            fetched[tree] = shares[first] + shares[final] + classes[first] + classes[final]
        for tree in range(trees):
            for entry in range(np.uint64(spans[row, tree, 0]), np.uint64(spans[row, tree, 1])):
                class_ = np.uint32(classes[entry])
                sums[class_] += vote * shares[entry]
                voted[np.uint64(stop)] = class_
                stop += last_row[class_] != row
                last_row[class_] = row
        for slot in range(ends[row], stop):
            means[slot], sums[voted[slot]] = sums[voted[slot]], 0
        ends[row + 1] = stop
    return means[:stop], voted[:stop], ends
