"""A neighbour search within each stratum of some reference rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from dmlc.data.encoder import Matrix
from dmlc.data.identity import scramble
from dmlc.neighbours import Index
from dmlc.resampling.strata import look_up


@dataclass(frozen=True)
class Points:
    """Encoded rows, each with its unit and one stratum. A row in two strata is here twice."""

    X: Matrix
    units: np.ndarray
    strata: np.ndarray

    def __len__(self) -> int:
        return len(self.units)

    def __getitem__(self, rows: np.ndarray) -> "Points":
        return Points(self.X[rows], self.units[rows], self.strata[rows])

    def by_stratum(self, order: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each stratum that occurs among the rows in `order`, with its rows in that order."""
        order = order[np.argsort(self.strata[order], kind="stable")]
        strata, starts = np.unique(self.strata[order], return_index=True)
        return zip(strata.tolist(), np.split(order, starts)[1:], strict=True)

    def fingerprints(self) -> np.ndarray:
        """A 64-bit hash of everything that decides a point's neighbours."""
        weights, X = scramble(np.arange(self.X.shape[1])), self.X
        if isinstance(X, csr_array):
            content = csr_array((X.data.view(np.uint32), X.indices, X.indptr), X.shape) @ weights
        else:
            content = np.einsum("ij,j->i", X.view(np.uint32), weights)
        return scramble(content + self.units) + self.strata.astype(np.uint64)


Answers = tuple[np.ndarray, np.ndarray]
"""The fingerprints of some points, and their neighbours."""


@dataclass(frozen=True)
class Search:
    """For each stratum, an index and the reference rows in it.

    A lazy data set is computed anew on each pass, so the reference rows' own neighbours are
    `remembered`, in the order of their fingerprints, and only other rows are searched each time.
    """

    indexes: dict[int, tuple[Index, np.ndarray]]
    k: int
    remembered: Answers

    @classmethod
    def build(cls, reference: Points, keys: np.ndarray, k: int, seed: int) -> "Search":
        """Of equally distant reference rows, the one with the lower key is nearer."""
        indexes = {
            stratum: (Index.build(reference.X[rows], reference.units[rows], seed), rows)
            for stratum, rows in reference.by_stratum(np.argsort(keys, kind="stable"))
        }
        return cls(indexes, k, (np.zeros(0, np.uint64), np.zeros((0, k), np.int32)))

    def neighbours(self, points: Points) -> np.ndarray:
        """The `k` nearest reference rows in each point's stratum and outside its unit, or -1."""
        found = np.full((len(points), self.k), -1, np.int32)
        fingerprints, answers = self.remembered
        known, places = look_up(fingerprints, points.fingerprints())
        found[known] = answers[places]
        for stratum, asking in points.by_stratum(np.delete(np.arange(len(points)), known)):
            if stratum in self.indexes:
                index, rows = self.indexes[stratum]
                nearest = index.query(points.X[asking], self.k, points.units[asking])
                found[asking] = np.where(nearest >= 0, rows[nearest], -1)
        return found

    def answer(self, points: Points) -> Answers:
        return points.fingerprints(), self.neighbours(points)

    def remembering(self, parts: Sequence[Answers]) -> "Search":
        fingerprints, answers = map(np.concatenate, zip(self.remembered, *parts, strict=True))
        order = np.argsort(fingerprints)
        return replace(self, remembered=(fingerprints[order], answers[order]))
