"""IBLR (Cheng and Hullermeier 2009): logistic regression on the labels of a row's neighbours."""

from dataclasses import dataclass

import numpy as np
import scipy.optimize
from scipy.sparse import csr_array
from scipy.special import expit

from dmlc.data.encoder import Matrix
from dmlc.data.rows import Rows
from dmlc.errors import InputError
from dmlc.learners.base import Learner, Scorer, Share
from dmlc.learners.targets import Factors, Targets
from dmlc.neighbours import Index

_CELLS = 1 << 23


class NeighbourLogit(Learner):
    """One regression for each label, all solved together. `C` is as in `LogisticRegression`."""

    def __init__(self, neighbours: int, C: float) -> None:
        self.neighbours = neighbours
        self.C = C

    def bundles(self, factors: Factors, counts: np.ndarray) -> list[Factors]:
        if self.neighbours < 1 or self.C <= 0:
            raise InputError("IBLR needs at least 1 neighbour, and a C above 0")
        return [factors]

    def fit(self, rows: Rows, targets: Targets, seed: int, share: Share) -> "Neighbourhood":
        index, T = Index.build(rows.X, rows.unit, seed % (1 << 31)), targets.encode(rows.Y)
        some = rows[np.arange(min(len(rows), max(5000, _CELLS // len(targets))))]
        shares = _shares(index.query(some.X, self.neighbours, some.unit), T)
        slopes, intercepts = _regress(shares, T[: len(some)].toarray(), some.weight, self.C)
        return Neighbourhood(index, T, self.neighbours, slopes, intercepts)

    def describe(self) -> str:
        return f"IBLR on {self.neighbours} neighbours"


@dataclass(frozen=True)
class Neighbourhood(Scorer):
    index: Index
    labels: csr_array
    neighbours: int
    slopes: np.ndarray
    intercepts: np.ndarray

    def scores(self, X: Matrix) -> csr_array:
        shares = _shares(self.index.query(X, self.neighbours), self.labels)
        return csr_array(expit(shares @ self.slopes + self.intercepts).astype(np.float32))


def _shares(neighbours: np.ndarray, T: csr_array) -> csr_array:
    """The share of each row's neighbours that hold each label."""
    found = neighbours >= 0
    counts = found.sum(axis=1)
    votes = (
        np.repeat(1 / np.maximum(counts, 1), counts),
        neighbours[found],
        np.append(0, counts.cumsum()),
    )
    return csr_array(votes, shape=(len(neighbours), T.shape[0])) @ T


def _regress(
    shares: csr_array, truth: np.ndarray, weight: np.ndarray, C: float
) -> tuple[np.ndarray, np.ndarray]:
    """L-BFGS on all labels at once, in units of each coefficient's rough curvature."""
    size, means = truth.shape[1], shares.mean(axis=0)
    rates = (weight @ truth + 0.5) / (weight.sum() + 1)
    curvature = np.outer(weight @ shares**2 - weight.sum() * means**2, rates * (1 - rates)) + 1 / C
    units = np.vstack([np.maximum(curvature, 1 / C), weight.sum() * rates * (1 - rates)]) ** -0.5
    transposed = shares.T.tocsr()

    def unpack(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = steps.reshape(size + 1, size) * units
        return values[:-1], values[-1] + np.log(rates / (1 - rates)) - means @ values[:-1]

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, intercepts = unpack(steps)
        odds = shares @ slopes + intercepts
        small = np.exp(-np.abs(odds))
        value = weight @ (np.maximum(odds, 0) + np.log1p(small) - truth * odds).sum(axis=1)
        errors = (np.where(odds > 0, 1, small) / (1 + small) - truth) * weight[:, None]
        total = errors.sum(axis=0)
        slope = np.vstack([transposed @ errors - np.outer(means, total) + slopes / C, total])
        return value + (slopes**2).sum() / (2 * C), (slope * units).ravel()

    options = {"maxiter": 100, "ftol": 1e-6}
    start = np.zeros((size + 1) * size)
    return unpack(
        scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    )
