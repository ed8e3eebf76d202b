"""Dependence between labels given the features, from products of cross-fitted residuals.

For a pair this is the generalised covariance measure (Shah and Peters 2020). For three or more
labels the mean product is also zero unless they share a factor, and it exposes parity.
"""

import math
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np
from scipy.special import log_ndtr

from dmlc.factors.structure import Link

ALPHA = 0.01
FLOOR = 0.08
_BLOCK_CELLS = 1 << 22


def _heads(labels: int, order: int) -> np.ndarray:
    """Every set of `order` - 1 labels. With one more label, each makes a group to test."""
    return np.array(list(combinations(range(labels), order - 1)), np.intp).reshape(-1, order - 1)


def cells(labels: int, order: int) -> int:
    """How many sums the tests up to this order take."""
    return sum(math.comb(labels, size - 1) * labels for size in range(2, order + 1))


@dataclass(frozen=True)
class Moments:
    """Sums over rows, which add across partitions.

    For each order from 2, `products` and `squares` hold heads x labels sums of the residuals'
    product and of its square.
    """

    rows: int
    positives: np.ndarray
    sums: np.ndarray
    products: list[np.ndarray]
    squares: list[np.ndarray]

    @classmethod
    def of(cls, Y: np.ndarray, probabilities: np.ndarray, order: int) -> "Moments":
        residuals = Y - probabilities.astype(np.float64)
        products, squares = [], []
        for size in range(2, order + 1):
            heads = _heads(Y.shape[1], size)
            products.append(np.zeros((len(heads), Y.shape[1])))
            squares.append(np.zeros_like(products[-1]))
            step = max(1, _BLOCK_CELLS // max(1, len(Y)))
            for start in range(0, len(heads), step):
                block = slice(start, start + step)
                joint = reduce(np.multiply, (residuals[:, column] for column in heads[block].T))
                products[-1][block] = joint.T @ residuals
                squares[-1][block] = (joint**2).T @ residuals**2
        return cls(len(Y), Y.sum(axis=0), residuals.sum(axis=0), products, squares)

    def merge(self, other: "Moments") -> "Moments":
        return Moments(
            self.rows + other.rows,
            self.positives + other.positives,
            self.sums + other.sums,
            list(map(np.add, self.products, other.products)),
            list(map(np.add, self.squares, other.squares)),
        )

    def links(self, alpha: float, floor: float) -> list[Link]:
        """The groups that pass a Bonferroni test at `alpha` with a strength of at least `floor`.

        The floor matters at scale, where any small error shared by two regressions is significant.
        """
        labels, rates, means = len(self.sums), self.positives / self.rows, self.sums / self.rows
        spread = np.sqrt(np.maximum(np.diag(self.products[0]) / self.rows - means**2, 0))
        # What the features all but determine has residuals that are mostly the regression's error.
        scale = np.maximum(spread, 0.7 * np.sqrt(rates * (1 - rates)))
        scale[(rates == 0) | (rates == 1)] = np.inf
        links = []
        for size, (products, squares) in enumerate(
            zip(self.products, self.squares, strict=True), 2
        ):
            heads = _heads(labels, size)
            mean = products / self.rows - np.outer(means[heads].prod(axis=1), means)
            strength = mean / np.outer(scale[heads].prod(axis=1), scale)
            head, last = np.nonzero(
                (np.abs(strength) >= floor) & (heads[:, -1:] < np.arange(labels))
            )
            expected = (spread[heads[head]].prod(axis=1) * spread[last]) ** 2
            variance = np.maximum(squares[head, last] / self.rows - mean[head, last] ** 2, expected)
            z = np.abs(mean[head, last]) * np.sqrt(self.rows / np.maximum(variance, 1e-300))
            log_p = math.log(2) + log_ndtr(-z)
            level = alpha / len(self.products) / max(1, math.comb(labels, size))
            for i in np.flatnonzero(log_p <= math.log(level)):
                group = (*heads[head[i]].tolist(), int(last[i]))
                # Rounding hides the order in which partitions were added.
                links.append(
                    Link(
                        group,
                        round(float(log_p[i]), 4),
                        round(float(strength[head[i], last[i]]), 6),
                    )
                )
        return links
