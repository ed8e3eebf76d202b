"""Forests whose size does not grow with the number of labelsets."""

import math
from collections.abc import Callable
from numbers import Integral

import numpy as np
import sklearn
from scipy.sparse import csr_array, issparse
from sklearn.tree import DecisionTreeClassifier

from dmlc.data.encoder import Matrix
from dmlc.data.identity import draw, salt
from dmlc.data.rows import Rows
from dmlc.errors import InputError
from dmlc.learners import extra_tree
from dmlc.learners.base import Learner, Share, dense, narrowed, take_columns, used_columns
from dmlc.learners.extra_tree import CODE_SIZE
from dmlc.learners.targets import Factors, Targets
from dmlc.learners.trees import Trees, nodes_of
from dmlc.threads import parallel_map

_GROWING_ROWS = 32_768
_FORKS = 4096
_LEAST_SPLIT = 6
_RARE_ROWS = 20
_TASKS = 4
_SPARSE = 0.1

Grower = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]
"""Gives the nodes of a tree on some rows, from the weights of all."""


class Forest(Learner):
    """Extremely randomised trees, each grown on a fresh random code of the labelsets.

    A labelset's code is a short random vector plus one for each of its labels, so a split costs the
    same for ten labelsets as for ten thousand. Leaves keep the labelsets' frequencies. Many factors
    share at most `forests` forests, and four times `trees` trees. On large data a tree takes its
    splits from a sample of the rows, and its leaves from all of them.
    """

    def __init__(
        self, trees: int = 100, max_features: str | float | None = "sqrt", forests: int = 8
    ) -> None:
        self.trees = trees
        self.max_features = max_features
        self.forests = forests

    def bundles(self, factors: Factors, counts: np.ndarray) -> list[Factors]:
        """Large factors stand alone, and the rest join those that are about as frequent.

        A rare label that shared trees with a common one would hardly influence their splits.
        """
        self._check()
        if len(factors) <= self.forests:
            return super().bundles(factors, counts)
        by_size = sorted(factors, key=len, reverse=True)
        fair = sum(map(len, factors)) / self.forests
        alone = [factor for factor in by_size[: self.forests - 1] if len(factor) > fair]
        rest = sorted(by_size[len(alone) :], key=lambda factor: -counts[list(factor)].sum())
        groups = np.array_split(np.arange(len(rest)), self.forests - len(alone))
        return [[factor] for factor in alone] + [[rest[i] for i in group] for group in groups]

    def members(self, shards: int, bundles: int) -> int:
        return max(shards, min(self.trees, _TASKS // bundles))

    def fit(self, rows: Rows, targets: Targets, seed: int, share: Share) -> Trees:
        columns, most = used_columns(rows.X), self._growing_rows(targets)
        X, T = self._layout(take_columns(rows.X, columns)), narrowed(targets.encode(rows.Y))
        grow = self._grower(X, T, targets)
        sample = _sampler(rows, most)

        def tree(number: int) -> Trees:
            random = np.random.default_rng(salt(seed, "tree", number))
            weight = self._weights(rows, random)
            nodes = grow(sample(seed, "grow", number), weight, random)
            return Trees.of(nodes, columns, X, T, weight * rows.weight)

        count = max(share.members, self._trees(share.bundles))
        return Trees.join(list(parallel_map(tree, range(share.member, count, share.members))))

    def lighter(self) -> "Forest":
        return sklearn.clone(self).set_params(trees=max(1, self.trees // 4))

    def _check(self) -> None:
        counts = self.get_params()
        del counts["max_features"]
        for name, count in counts.items():
            if not isinstance(count, Integral) or int(count) < 1:
                raise InputError(f"a forest's {name} must be a whole number of at least 1")
        self._features(1)

    def _features(self, width: int) -> int:
        """How many of so many columns a split tries, by scikit-learn's rules."""
        match np.asarray(self.max_features).tolist():  # searches draw NumPy's numbers
            case None:
                return width
            case "sqrt":
                return math.isqrt(width)
            case "log2":
                return max(1, int(math.log2(width)))
            case int(count) if count >= 1:
                return min(count, width)
            case float(share) if 0 < share <= 1:
                return max(1, int(share * width))
        raise InputError(
            "a forest's max_features must be 'sqrt', 'log2', a count, a share up to 1.0, or None"
        )

    def _layout(self, X: Matrix) -> Matrix:
        """The form in which trees grow the faster."""
        filled = X.nnz if issparse(X) else np.count_nonzero(X)
        if filled <= _SPARSE * X.shape[0] * X.shape[1]:
            return narrowed(csr_array(X))
        return np.ascontiguousarray(dense(X))

    def _trees(self, bundles: int) -> int:
        return self.trees * _TASKS // max(_TASKS, bundles)

    def _growing_rows(self, targets: Targets) -> int:
        return _GROWING_ROWS

    def _least_split(self, rows: int) -> int:
        """Where labelsets are many, the last splits cost the most and only fit noise."""
        return max(min(_LEAST_SPLIT, 2 + rows // 50), rows // _FORKS)

    def _weights(self, rows: Rows, random: np.random.Generator) -> np.ndarray:
        return np.ones(len(rows))

    def _grower(self, X: Matrix, T: csr_array, targets: Targets) -> Grower:
        features = self._features(X.shape[1])

        def grow(some: np.ndarray, weight: np.ndarray, random: np.random.Generator) -> np.ndarray:
            codes, least = T @ _codes(targets, random), self._least_split(len(some))
            return extra_tree.grow(X, some, codes, features, least, random)

        return grow


class RandomForest(Forest):
    """Breiman's random forest, one for each factor, as ILF-Compo was published with.

    Each tree's table of nodes x labelsets is made sparse as soon as the tree is grown. The
    bootstrap draws whole units, so a row's copies are in or out together.
    """

    def __init__(self, trees: int = 100, max_features: str | float | None = "sqrt") -> None:
        self.trees = trees
        self.max_features = max_features

    def bundles(self, factors: Factors, counts: np.ndarray) -> list[Factors]:
        self._check()
        return Learner.bundles(self, factors, counts)

    def _trees(self, bundles: int) -> int:
        return self.trees

    def _growing_rows(self, targets: Targets) -> int:
        return _GROWING_ROWS if len(targets) <= 256 else _GROWING_ROWS // 4

    def _layout(self, X: Matrix) -> Matrix:
        return X

    def _least_split(self, rows: int) -> int:
        return max(2, rows // _FORKS)

    def _weights(self, rows: Rows, random: np.random.Generator) -> np.ndarray:
        units, unit = np.unique(rows.unit, return_inverse=True)
        drawn = np.bincount(random.integers(len(units), size=len(units)), minlength=len(units))
        return drawn[unit].astype(np.float64)

    def _grower(self, X: Matrix, T: csr_array, targets: Targets) -> Grower:
        classes = (T @ np.arange(1, len(targets) + 1)).astype(np.intp)
        whole = _splitter_layout(X) if len(classes) <= self._growing_rows(targets) else None

        def grow(some: np.ndarray, weight: np.ndarray, random: np.random.Generator) -> np.ndarray:
            tree = DecisionTreeClassifier(
                max_features=self._features(X.shape[1]),
                min_samples_split=self._least_split(len(some)),
                random_state=random.integers(1 << 32),
            )
            seen = _splitter_layout(X[some]) if whole is None else whole
            # Rows outside the bootstrap take class 0, which keeps their labelsets out of the tree.
            drawn = (classes * (weight > 0))[some]
            with sklearn.config_context(skip_parameter_validation=True):
                return nodes_of(tree.fit(seen, drawn, weight[some], check_input=False))

        return grow


def _codes(targets: Targets, random: np.random.Generator) -> np.ndarray:
    """Whole numbers, which add exactly, so that a node of one labelset is never split."""
    if len(targets) <= CODE_SIZE and not np.any(np.diff(targets.factor_of_class) == 0):
        return np.eye(len(targets))
    of_labels = random.standard_normal((targets.labelsets.shape[1], CODE_SIZE))
    codes = random.standard_normal((len(targets), CODE_SIZE)) + targets.labelsets @ of_labels
    return np.rint(codes * 64)


def _sampler(rows: Rows, size: int) -> Callable[..., np.ndarray]:
    """Draws about `size` rows for a tree's splits, with every row of the rarest labels."""
    if len(rows) <= size:
        return lambda *purpose: np.arange(len(rows))
    counts = np.bincount(rows.Y.indices, minlength=rows.Y.shape[1])
    rare = counts * size < min(_RARE_ROWS, size / 4 / len(counts)) * len(rows)
    rare &= counts <= max(_RARE_ROWS, size / 4 / len(counts))
    chance = np.where(rows.Y @ rare.astype(np.int32) > 0, 1, size / len(rows))
    return lambda *purpose: np.flatnonzero(draw(rows.key, *purpose) < chance)


def _splitter_layout(X: Matrix) -> Matrix:
    """Columns contiguous, and sparse only where scikit-learn's sparse splitter is the faster."""
    if not issparse(X) or X.nnz > 0.05 * X.shape[0] * X.shape[1]:
        return np.asfortranarray(dense(X))
    return narrowed(X.tocsc())
