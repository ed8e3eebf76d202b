"""Kernel ridge regression of labelsets and labels, at a cost that large data does not raise."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.linalg
from scipy.sparse import csr_array, diags_array, eye_array, hstack, issparse, vstack

from dmlc.data.encoder import Matrix
from dmlc.data.rows import Rows
from dmlc.learners.base import Scorer, dense, take_columns, used_columns
from dmlc.learners.targets import Targets
from dmlc.threads import parallel_map

EXACT_ROWS = 6144
Kernel = Literal["laplace", "gauss", "linear"]
_PENALTY = {"laplace": 0.1, "gauss": 0.3, "linear": 1.0}
_CLASSES = {True: 2048, False: 512}
_LANDMARKS = 768
_FEATURES = {"sparse": 4096, "any": 50_000}
_ROWS = 50_000
_BLOCK = 512


def moments(X: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, the latter infinite if it is constant."""
    if issparse(X):
        mean, square = (
            np.bincount(X.indices, v, X.shape[1]) / X.shape[0]
            for v in (X.data, X.data.astype(float) ** 2)
        )
        spread = np.sqrt(np.maximum(square - mean**2, 0))
    else:
        mean, spread = X.mean(axis=0, dtype=np.float64), X.std(axis=0, dtype=np.float64)
    return mean, np.where(spread > 1e-7 * np.abs(mean), spread, np.inf)


def relevance(X: Matrix, Y: csr_array) -> np.ndarray:
    """The share of the labels' variance that each feature explains alone, beyond chance."""
    rows, (mean, spread) = X.shape[0], moments(X)
    rates = np.bincount(Y.indices, minlength=Y.shape[1]) / rows
    by_label = Y.T.astype(np.float32)
    if issparse(X):
        products = (by_label @ X).astype(np.float64) / rows
        squares = (
            (products**2).sum(axis=0) - 2 * mean * (rates @ products) + mean**2 * (rates @ rates)
        )
    else:
        squares = ((by_label @ (X - mean.astype(np.float32)) / rows).astype(np.float64) ** 2).sum(
            axis=0
        )
    return np.maximum(squares / spread**2 / max(rates @ (1 - rates), 1e-12) - 1 / rows, 0)


@dataclass(frozen=True)
class Scaling:
    """The features in the units that distances are measured in.

    Dense features are standardised. Sparse ones are weighted like words, and each row then has
    length 1. Where labels are given, a feature also weighs by its relevance to them.
    """

    columns: np.ndarray
    centre: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, X: Matrix, Y: csr_array, relevant: bool, most: int) -> "Scaling":
        columns = used_columns(X)
        X = take_columns(X, columns)
        mean, spread = moments(X)
        merit = relevance(X, Y) if relevant or len(columns) > most else np.ones(len(columns))
        present = np.bincount(X.indices, minlength=X.shape[1]) if issparse(X) else None
        if present is None:
            binary = ((X == 0) | (X == 1)).all(axis=0)  # standardising would blow up a rare flag
            weights = (np.sqrt(merit) if relevant else 1) / np.where(binary, 0.5, spread)
        else:
            size = np.maximum(abs(X).max(axis=0).toarray(), 1)  # tames numbers among the words
            rarity = np.log((1 + X.shape[0]) / (1 + present)) + 1
            weights = (np.sqrt(merit * size / spread) if relevant else rarity) / size
        best = np.argsort(-merit, kind="stable")[:most]
        kept = np.sort(best[: max(1, np.count_nonzero(weights[best]))] if relevant else best)
        return cls(columns[kept], mean[kept], weights[kept])

    def apply(self, X: Matrix) -> Matrix:
        X = take_columns(X, self.columns)
        if not issparse(X):
            Z = X - self.centre
            Z *= self.weights
            return Z.clip(-1e6, 1e6, out=Z)
        X = X @ diags_array(self.weights)
        return diags_array(1 / np.maximum(np.sqrt((X * X).sum(axis=1)), 1e-12)) @ X


@dataclass(frozen=True)
class Basis:
    """A row's similarity to each landmark, or for the linear kernel its features themselves."""

    kernel: Kernel
    landmarks: Matrix | None
    reach: float

    @staticmethod
    def reach_of(Z: Matrix) -> float:
        """The mean square distance between rows."""
        centre = Z.mean(axis=0)
        return max(float(2 * (_square_lengths(Z).mean() - centre @ centre)), 1e-12)

    def of(self, Z: Matrix) -> Matrix:
        if self.landmarks is None:
            return Z
        lengths = _square_lengths(self.landmarks)
        starts = range(0, Z.shape[0], _BLOCK)
        blocks = [self._between(Z[at : at + _BLOCK], self.landmarks, lengths) for at in starts]
        return np.concatenate(blocks) if len(blocks) > 1 else blocks[0]

    def triangle(self, Z: Matrix) -> np.ndarray:
        """The similarities among these rows, on and below the diagonal: all that solving reads."""
        lengths = _square_lengths(Z)
        gram = np.zeros((len(lengths), len(lengths)), np.float32)

        def fill(start: int) -> None:
            stop = start + _BLOCK
            gram[start:stop, :stop] = self._between(Z[start:stop], Z[:stop], lengths[:stop])

        list(parallel_map(fill, range(0, len(gram), _BLOCK)))
        return gram

    def _between(self, block: Matrix, others: Matrix, lengths: np.ndarray) -> np.ndarray:
        narrow = issparse(block) and block.nnz > 0.01 * block.shape[0] * block.shape[1]
        squares = dense((dense(block) if narrow else block) @ others.T)
        squares *= -2
        squares += lengths
        squares += _square_lengths(block)[:, None]
        squares -= 1e-9 * self.reach  # a row is at distance 0 from itself, however BLAS rounds
        distances = np.maximum(squares.astype(np.float32), 0) / np.float32(-self.reach)
        if self.kernel == "laplace":
            distances = np.sqrt(-distances) * np.float32(-1.5)
        return np.exp(distances, out=distances)


def _square_lengths(Z: Matrix) -> np.ndarray:
    return (Z * Z).sum(axis=1) if issparse(Z) else np.einsum("ij,ij->i", Z, Z)


@dataclass(frozen=True)
class Ridge(Scorer):
    """Estimates of the most frequent `classes`, and of what the others add to labels and factors.

    `meaning` turns the outputs into sums for each label and then for each factor.
    """

    scaling: Scaling
    basis: Basis
    coefficients: np.ndarray
    intercept: np.ndarray
    classes: np.ndarray
    meaning: csr_array
    width: int

    @classmethod
    def fit(cls, rows: Rows, targets: Targets, relevant: bool, exact: bool) -> "Ridge":
        """Exactly, or else on landmarks (Nystrom) for dense features and linearly for sparse ones.

        Rows are in the random order of their keys, so the first ones are a uniform sample.
        """
        rows = rows[: 2 * EXACT_ROWS if exact else _ROWS]
        kernel: Kernel = (
            "linear" if issparse(rows.X) and not exact else "gauss" if relevant else "laplace"
        )
        most = _FEATURES["sparse" if kernel == "linear" else "any"]
        scaling = Scaling.fit(rows.X, rows.Y[:, targets.labels], relevant, most)
        Z = scaling.apply(rows.X)
        classes, T, meaning = _outputs(targets, targets.encode(rows.Y), _CLASSES[exact])
        mean = (rows.weight @ T / rows.weight.sum()).astype(np.float32)
        reach = Basis.reach_of(Z)
        Z, T, weight = _distinct(Z, T, rows.weight)
        landmarks = None if kernel == "linear" else Z[: None if exact else _LANDMARKS].copy()
        basis = Basis(kernel, landmarks, reach)
        coefficients = (_solve_dual if exact else _solve_primal)(basis, Z, T, mean, weight)
        return cls(
            scaling, basis, coefficients.astype(np.float32), mean, classes, meaning, len(targets)
        )

    def __sizeof__(self) -> int:
        return self.coefficients.nbytes

    def outputs(self, X: Matrix) -> np.ndarray:
        """Summed in double precision, so that rounding does not depend on the rows in the batch."""
        features = self.basis.of(self.scaling.apply(X)).astype(np.float64)
        return (features @ self.coefficients.astype(np.float64) + self.intercept).astype(np.float32)

    def scores(self, X: Matrix) -> csr_array:
        found = csr_array(self.outputs(X)[:, : len(self.classes)].clip(0, 1))
        return csr_array(
            (found.data, self.classes[found.indices], found.indptr), (X.shape[0], self.width)
        )


def _distinct(Z: Matrix, T: csr_array, weight: np.ndarray) -> tuple[Matrix, csr_array, np.ndarray]:
    """Equal rows as one, with their mean targets and their total weight: the same regression."""
    keys = Z @ np.random.default_rng(0).standard_normal(Z.shape[1])
    _, first, kind = np.unique(keys.round(10), return_index=True, return_inverse=True)
    kind = first.argsort().argsort()[kind]  # in the order of the rows, which is random
    total = np.bincount(kind, weight)
    means = csr_array((weight / total[kind], (kind, np.arange(len(kind)))), dtype=np.float32)
    return Z if len(first) == len(kind) else Z[np.sort(first)], means @ T, total.astype(np.float32)


def _outputs(targets: Targets, T: csr_array, most: int) -> tuple[np.ndarray, csr_array, csr_array]:
    leads = np.diff(targets.factor_of_class, prepend=-1) != 0
    order = np.lexsort((-targets.shares, ~leads))
    kept, rest = (np.sort(part) for part in np.split(order, [max(most, leads.sum())]))
    sums = hstack([targets.labelsets, targets.membership], format="csr", dtype=np.float32)
    touched = np.unique(sums[rest].indices)
    remainder = (T[:, rest] @ sums[rest])[:, touched]
    meaning = vstack(
        [sums[kept], eye_array(sums.shape[1], format="csr", dtype=np.float32)[touched]]
    )
    return kept.astype(np.int32), hstack([T[:, kept], remainder], format="csr"), csr_array(meaning)


def _solve_dual(
    basis: Basis, Z: Matrix, T: csr_array, mean: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    gram = basis.triangle(Z)
    gram[np.diag_indices_from(gram)] += _PENALTY[basis.kernel] / weight
    return _solve(gram, T.toarray() - mean)


def _solve_primal(
    basis: Basis, Z: Matrix, T: csr_array, mean: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """The normal equations, summed over blocks of rows."""

    def equations(block: slice) -> tuple[np.ndarray, np.ndarray]:
        root = np.sqrt(weight[block], dtype=np.float64)
        features = diags_array(root) @ basis.of(Z[block])
        sums = dense((diags_array(root) @ T[block]).T @ features).T
        return dense(features.T @ features), sums - np.outer(root @ features, mean)

    if basis.landmarks is None:
        gram, sums = equations(slice(None))
        gram[np.diag_indices_from(gram)] += _PENALTY[basis.kernel]
        return _solve(gram, sums)
    gram = np.eye(basis.landmarks.shape[0]) * 1e-3 + basis.of(basis.landmarks)
    gram, sums = gram * _PENALTY[basis.kernel], np.zeros((len(gram), T.shape[1]))
    step = 4 * _BLOCK
    for more in parallel_map(
        equations, (slice(at, at + step) for at in range(0, Z.shape[0], step))
    ):
        gram += more[0]
        sums += more[1]
    return _solve(gram, sums)


def _solve(gram: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Reads the lower triangle, in whichever order spares LAPACK a copy."""
    lower = gram.flags.f_contiguous
    factor = scipy.linalg.cho_factor(
        gram if lower else gram.T, lower, overwrite_a=True, check_finite=False
    )
    return scipy.linalg.cho_solve(factor, sums, overwrite_b=True, check_finite=False)
