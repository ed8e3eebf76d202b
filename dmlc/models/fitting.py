"""Training as a graph: a task for each member of each bundle, on shards of the rows."""

from collections.abc import Sequence
from operator import attrgetter

from dask.delayed import Delayed
from scipy.sparse import csr_array, vstack

from dmlc.cluster import gather, task
from dmlc.learners.base import Share
from dmlc.learners.predictor import Predictor, fit_member
from dmlc.learners.targets import Targets
from dmlc.models.plan import Plan


def fit_plan(plan: Plan, shards: Sequence[Delayed], seed: int) -> Delayed:
    """The graph of the `Predictor`. All shards share one table of classes, so their fits merge."""
    labels = task(_stack, *(task(attrgetter("Y"), shard) for shard in shards))
    targets = [task(Targets.of, bundle, labels) for bundle in plan.bundles]
    scorers = []
    for learner, classes in zip(plan.learners, targets, strict=True):
        count = learner.members(len(shards), len(targets))
        members = [
            task(
                fit_member,
                learner,
                shards[m % len(shards)],
                classes,
                seed,
                Share(m, count, len(targets)),
            )
            for m in range(count)
        ]
        scorers.append(task(learner.combine, gather(*members), classes))
    return task(Predictor, gather(*targets), gather(*scorers), plan.thresholds)


def _stack(*labels: csr_array) -> csr_array:
    return vstack(labels, format="csr")
