"""What a learner is, and how the fits of several tasks become one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator

from dmlc.data.encoder import Matrix
from dmlc.data.rows import Rows
from dmlc.learners.targets import Factors, Targets


class Scorer(ABC):
    """A fitted learner. Each is a frozen dataclass of plain values, which is how it is saved."""

    @abstractmethod
    def scores(self, X: Matrix) -> csr_array:
        """Rows x classes probabilities. What a factor lacks of 1 belongs to its empty labelset."""


@dataclass(frozen=True)
class Share:
    """Which of a bundle's `members` a task fits, and how many `bundles` the model has."""

    member: int = 0
    members: int = 1
    bundles: int = 1


@dataclass(frozen=True)
class Tuned:
    """A learner after it has seen held-out rows, with each fold's scorer and held-out scores."""

    learner: "Learner"
    scorers: Sequence[Scorer]
    scores: Sequence[csr_array]


class Learner(BaseEstimator, ABC):
    """Fits a bundle of factors to rows in memory, in members that can be separate tasks."""

    def bundles(self, factors: Factors, counts: np.ndarray) -> list[Factors]:
        """The factors that share a fit. By default each has its own."""
        return [[factor] for factor in factors]

    def members(self, shards: int, bundles: int) -> int:
        """How many fits make up a bundle. Member m trains on shard m modulo `shards`."""
        return shards

    @abstractmethod
    def fit(self, rows: Rows, targets: Targets, seed: int, share: Share) -> Scorer:
        """One member, for targets that have at least one class."""

    def combine(self, members: Sequence[Scorer], targets: Targets) -> Scorer:
        return members[0] if len(members) == 1 else Average(members)

    def tune(self, scorers: Sequence[Scorer], held_out: Sequence[Rows]) -> Tuned:
        """Learn any settings from each fold's scorer and the rows that it has not seen."""
        pairs = zip(scorers, held_out, strict=True)
        return Tuned(self, scorers, [scorer.scores(rows.X) for scorer, rows in pairs])

    def lighter(self) -> "Learner":
        """A cheaper version, good enough to compare candidates with."""
        return self

    def describe(self) -> str:
        return repr(self)


@dataclass(frozen=True)
class Average(Scorer):
    members: Sequence[Scorer]

    def scores(self, X: Matrix) -> csr_array:
        total = reduce(add, (member.scores(X) for member in self.members))
        return total / np.float32(len(self.members))


@dataclass(frozen=True)
class Constant(Scorer):
    """The same probabilities for every row, where training saw nothing to tell apart."""

    shares: np.ndarray

    def scores(self, X: Matrix) -> csr_array:
        return csr_array(self.shares[None, :], dtype=np.float32)[np.zeros(X.shape[0], np.intp)]


def used_columns(X: Matrix) -> np.ndarray:
    """The columns that can tell rows apart. Hashed text leaves most of its million empty."""
    if issparse(X):
        used = np.flatnonzero(np.bincount(X.indices, minlength=X.shape[1]))
    else:
        used = np.flatnonzero(X.max(axis=0, initial=-np.inf) > X.min(axis=0, initial=np.inf))
    return used.astype(np.int32) if len(used) else np.zeros(1, np.int32)


def take_columns(X: Matrix, columns: np.ndarray) -> Matrix:
    """These columns, which are in order."""
    return X if len(columns) == X.shape[1] else X[:, columns]


def dense(X: Matrix) -> np.ndarray:
    return X.toarray() if issparse(X) else X


def narrowed(X: Matrix) -> Matrix:
    """With 32-bit indices if it is sparse: they are smaller, and all that scikit-learn takes."""
    if not issparse(X) or X.indices.dtype == X.indptr.dtype == np.int32:
        return X
    return type(X)((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)
