"""Fitted bundles put together, which predict all the labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice, product
from operator import add

import numpy as np
from scipy.sparse import csr_array, vstack

from dmlc.data.encoder import Matrix
from dmlc.data.identity import salt
from dmlc.data.rows import Rows
from dmlc.learners.base import Constant, Learner, Scorer, Share
from dmlc.learners.targets import Factors, Targets
from dmlc.threads import parallel_map, spare

_CELLS = 1 << 20
_ROWS = 4096


@dataclass(frozen=True)
class Prediction:
    """The most probable labels of each factor, and the probability of each label."""

    labels: csr_array
    probabilities: np.ndarray

    @classmethod
    def of(cls, targets: Sequence[Targets], scores: Sequence[csr_array]) -> "Prediction":
        pairs = list(zip(targets, scores, strict=True))
        labels = reduce(add, (classes.mode(score) for classes, score in pairs))
        marginals = reduce(add, (classes.marginals(score) for classes, score in pairs))
        labels.sort_indices()
        return cls(labels, marginals.toarray().astype(np.float32, copy=False).clip(0, 1))

    @classmethod
    def join(cls, parts: Sequence["Prediction"]) -> "Prediction":
        labels = vstack([part.labels for part in parts], format="csr")
        return cls(labels, np.concatenate([part.probabilities for part in parts]))

    def decided(self, thresholds: np.ndarray | None) -> "Prediction":
        """With the labels whose probability is above their threshold, if there are thresholds."""
        if thresholds is None:
            return self
        return Prediction(
            csr_array(self.probabilities > thresholds).astype(np.int8), self.probabilities
        )


@dataclass(frozen=True)
class Predictor:
    """A scorer for each bundle of factors, which together cover the labels."""

    targets: Sequence[Targets]
    scorers: Sequence[Scorer]
    thresholds: np.ndarray | None = None

    def blocks(self, X: Matrix) -> Iterator[tuple[slice, Prediction]]:
        """Predict a few rows at a time, which bounds memory however many labels there are."""
        for_each_core = max(_ROWS // 8, X.shape[0] // (1 + spare()) + 1)
        step = max(64, min(_ROWS, for_each_core, _CELLS // len(self.targets[0].factor_of_label)))

        def predict(start: int) -> tuple[slice, Prediction]:
            rows = slice(start, start + step)
            block = X[rows]
            scores = [scorer.scores(block) for scorer in self.scorers]
            return rows, Prediction.of(self.targets, scores).decided(self.thresholds)

        return parallel_map(predict, range(0, X.shape[0], step))

    def predict(self, X: Matrix) -> Prediction:
        return Prediction.join([prediction for _, prediction in self.blocks(X)])


def fit_member(learner: Learner, rows: Rows, targets: Targets, seed: int, share: Share) -> Scorer:
    if not len(targets) or not len(rows):
        return Constant(targets.shares)
    return learner.fit(rows, targets, salt(seed, "bundle", targets.labels[0]) >> 1, share)


def fit_bundles(learner: Learner, bundles: Sequence[Factors], rows: Rows, seed: int) -> Predictor:
    """Fit every bundle here and now, as the tasks of a graph would on one shard."""
    members = learner.members(1, len(bundles))
    shares = [Share(member, members, len(bundles)) for member in range(members)]
    targets = [Targets.of(bundle, rows.Y) for bundle in bundles]
    fitted = parallel_map(
        lambda job: fit_member(learner, rows, job[0], seed, job[1]), product(targets, shares)
    )
    fits = (list(islice(fitted, members)) for _ in targets)
    return Predictor(targets, list(map(learner.combine, fits, targets)))
