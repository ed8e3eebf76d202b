"""What is decided before training: the factors, their learners and the thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
from dask.delayed import Delayed

from dmlc.cluster import task
from dmlc.data.dataset import Dataset
from dmlc.data.rows import Rows
from dmlc.data.shards import Encoded
from dmlc.errors import InputError
from dmlc.factors.evidence import merge_by_evidence
from dmlc.factors.moments import ALPHA, FLOOR
from dmlc.factors.residual import sample_moments
from dmlc.factors.structure import components
from dmlc.learners.base import Learner
from dmlc.learners.crossfit import CrossFit, cross_fit
from dmlc.learners.targets import Factors, powerset, singletons
from dmlc.metrics import LOSSES, Decisions
from dmlc.models.thresholds import OBJECTIVES, fixed_thresholds, learn_thresholds, needs_held_out
from dmlc.resampling.base import Sampler

MAX_LABELS = 20_000
SEARCH_ROWS = 12_000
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
        return task(_learnt, fit, reference, objective)
    return task(_plain, learner, factors, training.reference.data.label_counts.counts, objective)


def _learnt(fit: CrossFit, rows: Rows, objective: str) -> Plan:
    thresholds = learn_thresholds(objective, rows.Y, fit.prediction.probabilities)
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
    together, alone = powerset(training.labels), singletons(training.labels)

    def fit(factors: Factors | Delayed) -> Delayed:
        return cross_fit(learner, factors, rows, reference, training.rows.seed)

    br = fit(alone)
    evident = task(merge_by_evidence, task(attrgetter("Y"), reference))
    connected = task(_connected, br, reference)
    fits = {
        "evidence": fit(task(_if_new, evident, alone, together)),
        "residual": fit(task(_if_new, connected, alone, together, evident)),
        "lp": fit(task(_if_new, together, alone)),
        "br": br,
    }
    plans = (task(_judge, name, each, reference, objective) for name, each in fits.items())
    return task(_best, objective, *plans)


def _connected(fit: CrossFit, rows: Rows) -> Factors:
    return components(rows.Y.shape[1], sample_moments(fit, rows, 2).links(ALPHA, FLOOR))


def _if_new(factors: Factors, *tried: Factors) -> Factors | None:
    return None if factors in tried else factors


def _judge(name: str, fit: CrossFit | None, rows: Rows, objective: str) -> Plan | None:
    if fit is None:
        return None
    plan = _learnt(fit, rows, objective)
    decisions = Decisions.of(rows.Y, fit.prediction.decided(plan.thresholds).labels)
    trial = Trial(name, sum(map(len, fit.bundles)), decisions.figures()[OBJECTIVES[objective]])
    return replace(plan, trials=[trial])


def _best(objective: str, *candidates: Plan | None) -> Plan:
    """Of equals, the first."""
    plans = [plan for plan in candidates if plan is not None]
    best = (min if OBJECTIVES[objective] in LOSSES else max)(plans, key=lambda p: p.trials[0].score)
    return replace(best, trials=[replace(plan.trials[0], chosen=plan is best) for plan in plans])
