"""Cross-fitting inside training data, with a task for each inner fold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from dask.delayed import Delayed
from scipy.sparse import csr_array

from dmlc.cluster import task
from dmlc.data.identity import draw
from dmlc.data.rows import Rows
from dmlc.learners.base import Learner
from dmlc.learners.predictor import Prediction, Predictor, fit_bundles
from dmlc.learners.targets import Factors

FOLDS = 3


@dataclass(frozen=True)
class InnerSplit:
    """Folds that are equal in units, so that copies and groups stay on one side.

    Only the first `tested` of them are held out in turn.
    """

    cuts: np.ndarray
    tested: int
    seed: int

    @classmethod
    def of(cls, rows: Rows, enough: float, seed: int) -> "InnerSplit":
        lots = np.unique(draw(rows.unit, seed, "inner"))
        folds = max(1, min(FOLDS, len(lots)))
        tested = math.ceil(folds * min(1, enough / max(1, len(lots))))
        return cls(lots[np.arange(1, folds) * len(lots) // folds], tested, seed)

    def folds(self, rows: Rows) -> np.ndarray:
        return np.searchsorted(self.cuts, draw(rows.unit, self.seed, "inner"), side="right")

    def training(self, rows: Rows, fold: int) -> Rows:
        """Synthetic rows stay out: they were made from neighbours that may be held out."""
        return rows[np.flatnonzero((self.folds(rows) != fold) & ~rows.synthetic)]


@dataclass(frozen=True)
class CrossFit:
    """Each bundle's tuned learner, each fold's predictor, and its `prediction` of the `truth`."""

    bundles: Sequence[Factors]
    learners: Sequence[Learner]
    split: InnerSplit
    predictors: Sequence[Predictor]
    prediction: Prediction
    truth: csr_array

    def probabilities(self, rows: Rows) -> np.ndarray:
        """Of any rows of the data, each by the predictor that did not see its unit."""
        folds, found = self.split.folds(rows), np.empty(rows.Y.shape, np.float32)
        for fold in np.unique(folds):
            found[folds == fold] = (
                self.predictors[fold].predict(rows.X[folds == fold]).probabilities
            )
        return found


def cross_fit(
    learner: Learner,
    factors: Factors | Delayed,
    training: Delayed,
    reference: Delayed,
    seed: int,
    enough: float = math.inf,
) -> Delayed:
    """A `CrossFit` of the lighter learner, or None where `factors` turns out to be None.

    It trains on the rows of `training`, which may be resampled, and predicts those of `reference`,
    a fold at a time until `enough` have been held out.
    """
    split = task(InnerSplit.of, reference, enough, seed)
    bundles = task(_bundles, learner, factors, reference)
    fits = [
        task(_fit_fold, learner.lighter(), bundles, split, fold, training) for fold in range(FOLDS)
    ]
    return task(_hold_out, learner, bundles, split, reference, *fits)


def _bundles(learner: Learner, factors: Factors | None, rows: Rows) -> list[Factors] | None:
    return None if factors is None else learner.bundles(factors, rows.Y.sum(axis=0))


def _fit_fold(
    learner: Learner, bundles: list[Factors] | None, split: InnerSplit, fold: int, rows: Rows
) -> Predictor | None:
    if bundles is None or fold >= split.tested:
        return None
    return fit_bundles(learner, bundles, split.training(rows, fold), split.seed)


def _hold_out(
    learner: Learner, bundles: list[Factors] | None, split: InnerSplit, rows: Rows, *fits: Predictor
) -> CrossFit | None:
    if bundles is None:
        return None
    fits = fits[: split.tested]
    places = [np.flatnonzero(split.folds(rows) == fold) for fold in range(len(fits))]
    held_out = [rows[place] for place in places]
    tuned = [
        learner.tune(each, held_out) for each in zip(*(fit.scorers for fit in fits), strict=True)
    ]
    folds = list(enumerate(fit.targets for fit in fits))
    whole = Prediction.join(
        [Prediction.of(targets, [t.scores[n] for t in tuned]) for n, targets in folds]
    )
    return CrossFit(
        bundles,
        [bundle.learner for bundle in tuned],
        split,
        [Predictor(targets, [t.scorers[n] for t in tuned]) for n, targets in folds],
        whole,
        rows.Y[np.concatenate(places)],
    )
