"""The forest and two ridge regressions, weighed against each other on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import clone

from dmlc.data.encoder import Matrix
from dmlc.data.rows import Rows
from dmlc.jit import kernel
from dmlc.learners.base import Average, Learner, Scorer, Share, Tuned
from dmlc.learners.choice import Choices, fit_weights
from dmlc.learners.forest import Forest
from dmlc.learners.ridge import Ridge
from dmlc.learners.targets import Factors, Targets
from dmlc.threads import parallel_map

CLUES = {  # the weight before any held-out row is seen, and a typical size
    "forest": (1.0, 0.15),
    "log forest": (0.5, 1.0),
    "forest's labels": (0.0, 2.0),
    "relevant ridge": (1.0, 0.15),
    "log relevant ridge": (0.2, 1.0),
    "relevant ridge's labels": (0.0, 0.5),
    "plain ridge": (1.0, 0.15),
    "plain ridge's labels": (0.0, 0.5),
    "log frequency": (0.0, 1.0),
    "size": (0.0, 1.0),
}
_START, _SCALE = np.array(list(CLUES.values())).T
_OWN_FIT = 0.2
_SHORTLIST = 24
_FLOOR = np.float32(0.01)


class Stack(Learner):
    """Lets a forest and two kernel ridge regressions vote on each factor's likeliest labelsets.

    One regression sees all features alike; the other weighs them by their relevance to the bundle
    and drops those with none. Each expert also votes through its estimates of single labels, which
    lends strength to labelsets that were seen once. `tune` learns how much each vote counts.
    """

    def __init__(
        self, trees: int = 100, exact: bool = False, weights: np.ndarray | None = None
    ) -> None:
        self.trees = trees
        self.exact = exact
        self.weights = weights

    @property
    def _forest(self) -> Forest:
        return Forest(self.trees)

    def bundles(self, factors: Factors, counts: np.ndarray) -> list[Factors]:
        """A factor with a good part of all the labels has its own fit, and so its own features."""
        least = max(1, counts.sum() * _OWN_FIT)
        own = [len(factor) > 1 and counts[list(factor)].sum() >= least for factor in factors]
        rest = list(compress(factors, np.logical_not(own)))
        return [*([factor] for factor in compress(factors, own)), *([rest] if rest else [])]

    def members(self, shards: int, bundles: int) -> int:
        return self._forest.members(shards, bundles) + 2

    def fit(self, rows: Rows, targets: Targets, seed: int, share: Share) -> Scorer:
        woods = share.members - 2
        if share.member < woods:
            return self._forest.fit(rows, targets, seed, replace(share, members=woods))
        return Ridge.fit(rows, targets, relevant=share.member == woods, exact=self.exact)

    def combine(self, members: Sequence[Scorer], targets: Targets) -> Scorer:
        *woods, relevant, plain = members
        if not isinstance(relevant, Ridge) or not isinstance(plain, Ridge):
            return Average(woods)  # there was nothing to learn
        weights = _START if self.weights is None else self.weights
        return Stacked(Average(woods), relevant, plain, targets, weights)

    def tune(self, scorers: Sequence[Scorer], held_out: Sequence[Rows]) -> Tuned:
        stacks = [scorer for scorer in scorers if isinstance(scorer, Stacked)]
        if len(stacks) < len(scorers):
            return super().tune(scorers, held_out)
        found = parallel_map(
            lambda fold: stacks[fold].choices(held_out[fold].X), range(len(stacks))
        )
        folds = list(zip(stacks, held_out, found, strict=True))
        seen = [
            choices.observed(stack.targets.classes(rows.Y).toarray())
            for stack, rows, choices in folds
        ]
        weights = fit_weights(seen, _START, _SCALE)
        stacks = [replace(stack, weights=weights) for stack in stacks]
        scores = [stack.weigh(fold[2]) for stack, fold in zip(stacks, folds, strict=True)]
        return Tuned(clone(self).set_params(weights=weights), stacks, scores)

    def lighter(self) -> "Stack":
        return clone(self).set_params(trees=self._forest.lighter().trees)

    def describe(self) -> str:
        return "forest and kernel ridge, stacked"


@dataclass(frozen=True)
class Stacked(Scorer):
    forest: Scorer
    relevant: Ridge
    plain: Ridge
    targets: Targets
    weights: np.ndarray

    def __post_init__(self) -> None:
        """The kernels trust these arrays, which may come from a file."""
        if (
            len(self.weights) != len(CLUES)
            or not np.isin(self.relevant.classes, np.arange(len(self.targets))).all()
        ):
            raise ValueError("the stack's parts do not belong together")

    def scores(self, X: Matrix) -> csr_array:
        return self.weigh(self.choices(X))

    def weigh(self, choices: Choices) -> csr_array:
        listed = choices.classes >= 0
        offsets = np.concatenate([[0], listed.sum(axis=1).cumsum()])
        scores = choices.probabilities(self.weights)[listed], choices.classes[listed], offsets
        return csr_array(scores, shape=(len(listed), len(self.targets)))

    def choices(self, X: Matrix) -> Choices:
        """Each factor's shortlist, with the clues in the order of CLUES."""
        targets, labels = self.targets, self.targets.labels
        sizes = np.minimum(
            np.bincount(targets.factor_of_class, minlength=targets.factors), _SHORTLIST
        )
        edges, factor = (
            np.concatenate([[0], sizes.cumsum()]),
            np.repeat(np.arange(len(sizes)), sizes),
        )
        labelsets = targets.labelsets[:, labels]
        votes, relevant, plain = (
            self.forest.scores(X),
            self.relevant.outputs(X),
            self.plain.outputs(X),
        )
        column = np.full(len(targets), -1)
        column[self.relevant.classes] = np.arange(len(self.relevant.classes))
        classes, forest = _shortlist(
            votes.data,
            votes.indices,
            votes.indptr,
            relevant,
            self.relevant.classes,
            column,
            targets.factor_of_class,
            edges,
        )

        def by_label(values: np.ndarray) -> np.ndarray:
            return _label_sums(
                classes, labelsets.indices, labelsets.indptr, np.ascontiguousarray(values)
            )

        def ridge_votes(
            ridge: Ridge, outputs: np.ndarray
        ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            sums = outputs @ ridge.meaning
            own = np.where(
                column[classes] >= 0, np.take_along_axis(outputs, column[classes], axis=1), 0
            )
            empty = 1 - sums[:, targets.labelsets.shape[1] + factor]
            return own, empty, by_label(2 * sums[:, labels].clip(0, 1) - 1)

        none = 1 - (votes @ targets.membership).toarray()[:, factor]
        marginals = (votes @ labelsets).toarray().clip(_FLOOR, 1 - _FLOOR)
        first, second = ridge_votes(self.relevant, relevant), ridge_votes(self.plain, plain)
        no_label = 1 - (targets.shares @ targets.membership)[factor]
        clues = (
            forest - none,
            _log_ratio(forest, none),
            by_label(np.log(marginals / (1 - marginals))),
            first[0] - first[1],
            _log_ratio(first[0], first[1]),
            first[2],
            second[0] - second[1],
            second[2],
            np.log(targets.shares + 1e-3)[classes] - np.log(no_label + 1e-3),
            np.diff(labelsets.indptr)[classes],
        )
        return Choices(classes, np.stack(clues, axis=2, dtype=np.float32), edges)


def _log_ratio(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.log((np.maximum(one, 0) + _FLOOR) / (np.maximum(other, 0) + _FLOOR))


@kernel
def _shortlist(
    votes: np.ndarray,
    voted: np.ndarray,
    offsets: np.ndarray,
    ridge: np.ndarray,
    ridge_classes: np.ndarray,
    column: np.ndarray,
    factor_of: np.ndarray,
    edges: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The classes with the most forest and ridge votes in each factor, and their forest votes."""
    classes = np.full((len(ridge), edges[-1]), -1, np.int32)
    forest, spread = np.zeros(classes.shape, np.float32), np.zeros(len(column), np.float32)
    for row in range(len(ridge)):
        named = voted[offsets[row] : offsets[row + 1]]
        spread[named] = votes[offsets[row] : offsets[row + 1]]
        merit = np.full(edges[-1], -np.inf)
        for candidate in np.concatenate(
            (ridge_classes, np.sort(named[column[named] < 0]).astype(np.int32))
        ):
            score = spread[candidate] + (
                ridge[row, column[candidate]] if column[candidate] >= 0 else 0
            )
            first, slot = edges[factor_of[candidate]], edges[factor_of[candidate] + 1] - 1
            if score <= merit[slot]:
                continue
            while slot > first and score > merit[slot - 1]:  # insertion into a sorted list
                merit[slot], classes[row, slot] = merit[slot - 1], classes[row, slot - 1]
                slot -= 1
            merit[slot], classes[row, slot] = score, candidate
        forest[row] = spread[classes[row]]
        spread[named] = 0
    return classes, forest


@kernel
def _label_sums(
    classes: np.ndarray, labels: np.ndarray, offsets: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """For each listed class, the sum of the row's values over the class's labels."""
    sums = np.zeros(classes.shape, np.float32)
    for row in range(len(classes)):
        for slot, class_ in enumerate(classes[row]):
            if class_ >= 0:
                for entry in range(offsets[class_], offsets[class_ + 1]):
                    sums[row, slot] += values[row, labels[entry]]
    return sums
