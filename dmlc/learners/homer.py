"""HOMER (Tsoumakas et al. 2008): a tree of label clusters, with a classifier at each fork."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from dmlc.data.encoder import Matrix
from dmlc.data.identity import salt
from dmlc.data.rows import Rows
from dmlc.errors import InputError
from dmlc.learners.base import Learner, Scorer, Share
from dmlc.learners.predictor import Predictor, fit_bundles
from dmlc.learners.targets import Factors, Targets, singletons

_ROUNDS = 20


def balanced_clusters(T: csr_array, count: int, random: np.random.Generator) -> list[np.ndarray]:
    """k-means on the 0/1 columns, where no cluster may take more than its even share."""
    size = T.shape[1]
    if size <= count:
        return list(np.arange(size)[:, None])
    columns, room = T.T.tocsr(), math.ceil(size / count)
    centres = columns[random.choice(size, count, replace=False)].toarray()
    cluster = np.full(size, -1)
    for _ in range(_ROUNDS):
        distances = (
            columns.sum(axis=1)[:, None] - 2 * columns @ centres.T + (centres**2).sum(axis=1)
        )
        before, cluster, filled = cluster, np.full(size, -1), np.zeros(count, int)
        for column, centre in zip(
            *np.divmod(distances.argsort(axis=None, kind="stable"), count), strict=True
        ):
            if cluster[column] < 0 and filled[centre] < room:
                cluster[column] = centre
                filled[centre] += 1
        if (cluster == before).all():
            break
        members = cluster == np.arange(count)[:, None]
        centres = (members / np.maximum(filled, 1)[:, None]) @ columns
    return [np.flatnonzero(cluster == centre) for centre in np.unique(cluster)]


class Hierarchy(Learner):
    """Each fork predicts which of its `clusters` hold a label, from the rows with one below it."""

    def __init__(self, learner: Learner, clusters: int = 3) -> None:
        self.learner = learner
        self.clusters = clusters

    def bundles(self, factors: Factors, counts: np.ndarray) -> list[Factors]:
        if self.clusters < 2:
            raise InputError("HOMER needs at least 2 clusters")
        return [factors]

    def fit(self, rows: Rows, targets: Targets, seed: int, share: Share) -> "Fork":
        labelled = replace(rows, Y=targets.encode(rows.Y))
        return self._fork(labelled, salt(seed, share.member))

    def _fork(self, rows: Rows, seed: int) -> "Fork":
        clusters = balanced_clusters(rows.Y, self.clusters, np.random.default_rng(seed))
        below = [rows.Y[:, cluster] for cluster in clusters]
        any_below = np.column_stack([np.diff(part.indptr) > 0 for part in below])
        bundles = self.learner.bundles(singletons(len(clusters)), any_below.sum(axis=0))
        gate = fit_bundles(
            self.learner, bundles, replace(rows, Y=csr_array(any_below.astype(np.int8))), seed
        )
        children = [
            self._fork(replace(rows, Y=part)[np.flatnonzero(held)], salt(seed, number))
            if part.shape[1] > 1
            else None
            for number, (part, held) in enumerate(zip(below, any_below.T, strict=True))
        ]
        return Fork(gate, clusters, children)

    def describe(self) -> str:
        return f"HOMER over {self.learner.describe()}"


@dataclass(frozen=True)
class Fork(Scorer):
    """A label scores the least probability on its path: above a half if every branch is."""

    gate: Predictor
    clusters: Sequence[np.ndarray]
    children: Sequence["Fork | None"]

    def scores(self, X: Matrix) -> csr_array:
        return csr_array(self._descend(X))

    def _descend(self, X: Matrix) -> np.ndarray:
        branches = self.gate.predict(X).probabilities
        scores = np.empty((X.shape[0], sum(map(len, self.clusters))), np.float32)
        for branch, cluster, child in zip(branches.T, self.clusters, self.children, strict=True):
            scores[:, cluster] = np.minimum(branch[:, None], child._descend(X) if child else 1)
        return scores
