"""A conditional logit: each factor picks one of a shortlist of labelsets, or the empty one."""

from dataclasses import dataclass

import numpy as np
import scipy.optimize

from dmlc.jit import kernel

_PULL = 5.0
_OBSERVED_SLOTS = 750_000


@dataclass(frozen=True)
class Choices:
    """For each row and slot, a class (-1 for none) and how its `clues` exceed the empty set's.

    The slots of factor f are `edges[f]` to `edges[f + 1]`.
    """

    classes: np.ndarray
    clues: np.ndarray
    edges: np.ndarray

    def probabilities(self, weights: np.ndarray) -> np.ndarray:
        return _softmax(self.classes, self.clues, self.edges, weights)[0]

    def observed(self, truth: np.ndarray) -> "Observed":
        """With the true class of each row and factor, as `Targets.classes` numbers them.

        A factor whose true labelset missed the shortlist has nothing to teach, and is left out.
        A few weights need only so many slots, so the first rows stand for all.
        """
        most = max(1, _OBSERVED_SLOTS // max(1, self.edges[-1]))
        classes, clues, truth = self.classes[:most], self.clues[:most], truth[:most]
        factor = np.repeat(np.arange(len(self.edges) - 1), np.diff(self.edges))
        chosen = (classes >= 0) & (classes + 1 == truth[:, factor])
        listed = truth == 0
        rows, slots = chosen.nonzero()
        listed[rows, factor[slots]] = True
        choices = Choices(np.where(listed[:, factor], classes, -1), clues, self.edges)
        return Observed(choices, clues[chosen].sum(axis=0, dtype=np.float64))


@dataclass(frozen=True)
class Observed:
    choices: Choices
    chosen_clues: np.ndarray


def fit_weights(folds: list[Observed], start: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The most likely weights, pulled towards `start`; `scale` is a typical size of each clue."""

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        weights = start + steps / scale
        value, slope = _PULL * steps @ steps / 2, _PULL * steps
        for fold in folds:
            choices = fold.choices
            _, log_total, expected = _softmax(
                choices.classes, choices.clues, choices.edges, weights
            )
            value += log_total - fold.chosen_clues @ weights
            slope = slope + (expected - fold.chosen_clues) / scale
        return value, slope

    options = {"maxiter": 40, "ftol": 1e-5}
    steps = scipy.optimize.minimize(
        loss, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options
    ).x
    return start + steps / scale


@kernel
def _softmax(
    classes: np.ndarray, clues: np.ndarray, edges: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray]:
    """Each slot's probability, the sum of the log normalisers, and the sum of expected clues."""
    probabilities = np.zeros(classes.shape, np.float32)
    odds, expected, log_total = np.empty(classes.shape[1]), np.zeros(len(weights)), 0.0
    for row in range(len(classes)):
        for factor in range(len(edges) - 1):
            top = 0.0
            for slot in range(edges[factor], edges[factor + 1]):
                odds[slot] = 0.0 if classes[row, slot] >= 0 else -np.inf
                for clue in range(len(weights)):
                    odds[slot] += clues[row, slot, clue] * weights[clue]
                top = max(top, odds[slot])
            total = np.exp(-top)
            for slot in range(edges[factor], edges[factor + 1]):
                odds[slot] = np.exp(odds[slot] - top)
                total += odds[slot]
            log_total += top + np.log(total)
            for slot in range(edges[factor], edges[factor + 1]):
                probabilities[row, slot] = odds[slot] / total
                for clue in range(len(weights)):
                    expected[clue] += odds[slot] / total * clues[row, slot, clue]
    return probabilities, log_total, expected
