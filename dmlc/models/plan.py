"""What is decided before training: the factors, their learners and the thresholds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
from dask.delayed import Delayed
from scipy.sparse import coo_array

from dmlc.cluster import task
from dmlc.data.dataset import Dataset
from dmlc.data.shards import Encoded
from dmlc.errors import InputError
from dmlc.factors.evidence import merge_by_evidence
from dmlc.factors.moments import ALPHA, FLOOR
from dmlc.factors.residual import held_out_moments
from dmlc.factors.structure import components
from dmlc.learners.base import Learner
from dmlc.learners.crossfit import CrossFit, cross_fit
from dmlc.learners.targets import Factors, powerset, singletons
from dmlc.metrics import LOSSES, Decisions
from dmlc.models.thresholds import fixed_thresholds, learn_thresholds, needs_held_out
from dmlc.registry import OBJECTIVES
from dmlc.resampling.base import Sampler

MAX_LABELS = 20_000
SEARCH_ROWS = 18_000
_HELD_OUT_ROWS = 800
_DISTINCT = 0.05
_THRESHOLD_ROWS = 50_000
_CELLS = 20_000_000


@dataclass(frozen=True)
class Training:
    """The rows to train on, and the rows before resampling, against which all is judged."""

    rows: Encoded
    reference: Encoded

    @classmethod
    def of(cls, data: Dataset, seed: int) -> "Training":
        """Computes the label names and the encoder."""
        if len(data.labels) > MAX_LABELS:
            raise InputError(
                f"{len(data.labels):,} labels are more than the {MAX_LABELS:,} that a model takes; "
                "drop the rarest with --min-label-count"
            )
        encoded = Encoded.of(data, seed)
        return cls(encoded, encoded)

    def resampled(self, sampler: Sampler | None) -> "Training":
        """Computes the sampler's statistics."""
        if sampler is None:
            return self
        before = self.reference
        return Training(
            Encoded(sampler.fit_resample(before.data), before.coder, before.seed), before
        )

    @property
    def labels(self) -> int:
        return len(self.reference.coder.labels)

    def samples(self, rows: int) -> tuple[Delayed, Delayed]:
        """Samples of both for cross-fitting, small enough for a dense table of probabilities."""
        rows = min(rows, _CELLS // self.labels)
        return self.rows.sample(rows), self.reference.originals(rows)


@dataclass(frozen=True)
class Trial:
    """A partition that `auto` tried, and how it did on held-out rows of the training data."""

    candidate: str
    factors: int
    score: float
    chosen: bool = False


@dataclass(frozen=True)
class Plan:
    bundles: Sequence[Factors]
    learners: Sequence[Learner]
    thresholds: np.ndarray | None
    trials: Sequence[Trial] = ()


def plan_for(
    learner: Learner, factors: Factors | Delayed, training: Training, objective: str
) -> Delayed:
    """The graph of the `Plan` for given factors. An F1 objective costs an inner cross-fit."""
    if needs_held_out(objective):
        rows, reference = training.samples(_THRESHOLD_ROWS)
        fit = cross_fit(learner, factors, rows, reference, training.rows.seed)
        return task(_learnt, fit, objective)
    return task(_plain, learner, factors, training.reference.data.label_counts.counts, objective)


def _learnt(fit: CrossFit, objective: str) -> Plan:
    thresholds = learn_thresholds(objective, fit.truth, fit.prediction.probabilities)
    return Plan(fit.bundles, fit.learners, thresholds)


def _plain(learner: Learner, factors: Factors, counts: np.ndarray, objective: str) -> Plan:
    bundles = learner.bundles(factors, counts)
    return Plan(bundles, [learner] * len(bundles), fixed_thresholds(objective, len(counts)))


def search(learner: Learner, training: Training, objective: str) -> Delayed:
    """The graph of the best `Plan` among four partitions, each cross-fitted on a sample.

    They are all labels together, each alone, the groups that the residuals of the latter connect,
    and the groups that the labelsets alone give evidence for.
    """
    rows, reference = training.samples(SEARCH_ROWS)
    counts = training.reference.data.label_counts.counts
    together, alone = powerset(training.labels), singletons(training.labels)
    enough = math.inf if needs_held_out(objective) else _HELD_OUT_ROWS

    def fit(factors: Factors | Delayed) -> Delayed:
        return cross_fit(learner, factors, rows, reference, training.rows.seed, enough)

    br = fit(alone)
    evident = task(merge_by_evidence, task(attrgetter("Y"), reference))
    fits = {
        "evidence": fit(task(_if_new, counts, evident, alone, together)),
        "residual": fit(task(_if_new, counts, task(_connected, br), alone, together, evident)),
        "lp": fit(task(_if_new, counts, together, alone)),
        "br": br,
    }
    plans = (task(_judge, name, each, objective) for name, each in fits.items())
    return task(_best, objective, *plans)


def _connected(fit: CrossFit) -> Factors:
    return components(fit.truth.shape[1], held_out_moments(fit, 2).links(ALPHA, FLOOR))


def _if_new(counts: np.ndarray, factors: Factors, *tried: Factors) -> Factors | None:
    """The factors, unless only a few rare labels have other partners than in a tried partition."""

    def unlike(other: Factors) -> bool:
        places = (
            np.repeat(np.arange(len(p)), list(map(len, p)))[np.argsort(np.concatenate(p))]
            for p in (factors, other)
        )
        shared = coo_array((counts, tuple(places))).tocsr()
        kept = min(shared.max(axis=0).sum(), shared.max(axis=1).sum())
        return kept < (1 - _DISTINCT) * counts.sum()

    return factors if all(map(unlike, tried)) else None


def _judge(name: str, fit: CrossFit | None, objective: str) -> Plan | None:
    if fit is None:
        return None
    plan = _learnt(fit, objective)
    decisions = Decisions.of(fit.truth, fit.prediction.decided(plan.thresholds).labels)
    trial = Trial(name, sum(map(len, fit.bundles)), decisions.figures()[OBJECTIVES[objective]])
    return replace(plan, trials=[trial])


def _best(objective: str, *candidates: Plan | None) -> Plan:
    """Of equals, the first."""
    plans = [plan for plan in candidates if plan is not None]
    best = (min if OBJECTIVES[objective] in LOSSES else max)(plans, key=lambda p: p.trials[0].score)
    return replace(best, trials=[replace(plan.trials[0], chosen=plan is best) for plan in plans])
