"""The toy problem of Gasse et al.: accuracy by sample size, where the factors are known.

Four binary features are parents of every label, and two more are noise. Within a factor each label
also has all earlier labels as parents. Every conditional distribution is drawn uniformly.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dmlc.cluster import compute, task
from dmlc.data.arrays import from_arrays
from dmlc.data.identity import salt
from dmlc.factors import factorize
from dmlc.models import make_model
from dmlc.results import Result
from dmlc.synth import planted_factors

_PARENTS, _FEATURES = 4, 6
_ALPHA = 0.01


@dataclass(frozen=True, repr=False)
class ToyResult(Result):
    """Each model's subset accuracy, and that of the best possible rule, as means."""

    factor_sizes: list[int]
    rows: int
    distributions: int
    accuracy: dict[str, float]

    def headline(self) -> str:
        return (
            f"Factors of {self.factor_sizes} labels, {self.rows:,} rows, "
            f"{self.distributions} random distributions"
        )

    def records(self) -> list[dict[str, Any]]:
        return [{"model": name, "subset_accuracy": mean} for name, mean in self.accuracy.items()]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def toy(
    factor_sizes: Sequence[int], rows: int, models: Sequence[str], distributions: int, seed: int = 0
) -> ToyResult:
    """Train on a sample of each distribution, and work out the accuracy exactly. Computes."""
    trials = (task(_trial, factor_sizes, rows, models, salt(seed, n)) for n in range(distributions))
    means = np.mean(compute("Trying distributions", *trials), axis=0).tolist()
    accuracy = dict(zip([*models, "optimum"], means, strict=True))
    return ToyResult(list(factor_sizes), rows, distributions, accuracy)


def distribution(factor_sizes: Sequence[int], random: np.random.Generator) -> np.ndarray:
    """The probability of each combination of features (rows) and of labels (columns)."""
    labels = sum(factor_sizes)
    X, Y, chances = _bits(_FEATURES), _bits(labels), random.random(_FEATURES)
    joint = np.where(X, chances, 1 - chances).prod(axis=1)[:, None]
    parents = np.arange(len(X)) % (1 << _PARENTS)
    for factor in planted_factors(labels, factor_sizes):
        for place, label in enumerate(factor):
            table = random.random((1 << _PARENTS, 1 << place))
            chance = table[np.ix_(parents, _number(Y[:, factor[:place]]))]
            joint = joint * np.where(Y[:, label], chance, 1 - chance)
    return joint


def _trial(factor_sizes: Sequence[int], rows: int, models: Sequence[str], seed: int) -> list[float]:
    random = np.random.default_rng(seed)
    joint = distribution(factor_sizes, random)
    inputs, outputs = _bits(_FEATURES), _bits(sum(factor_sizes))
    x, y = np.divmod(random.choice(joint.size, rows, p=joint.ravel()), len(outputs))
    data, accuracies = from_arrays(inputs[x], outputs[y]), []
    for name in models:
        model = make_model(name)
        if name == "ilf-compo":
            found = factorize(data, name, alpha=_ALPHA)
            model.set_params(factors=found, estimator="random-forest")
        predicted = _number(model.fit(data).predict(inputs))
        accuracies.append(joint[np.arange(len(inputs)), predicted].sum())
    return [*accuracies, joint.max(axis=1).sum()]


def _bits(count: int) -> np.ndarray:
    return (np.arange(1 << count)[:, None] >> np.arange(count) & 1).astype(np.int8)


def _number(bits: np.ndarray) -> np.ndarray:
    return bits @ (1 << np.arange(bits.shape[1]))
