"""HOMER as a model."""

from typing import Any

from dask.delayed import Delayed

from dmlc.learners import make_learner
from dmlc.learners.forest import Forest
from dmlc.learners.homer import Hierarchy
from dmlc.learners.targets import singletons
from dmlc.models.classifier import Classifier
from dmlc.models.plan import Training, plan_for


class HOMER(Classifier):
    """A tree of balanced label clusters, with `estimator` at each fork (Tsoumakas et al. 2008)."""

    name = "homer"

    def __init__(
        self,
        estimator: Any = None,
        clusters: int = 3,
        *,
        objective: str = "subset-accuracy",
        resample: Any = None,
        shard_rows: int | None = None,
        max_shards: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.clusters = clusters
        self.objective = objective
        self.resample = resample
        self.shard_rows = shard_rows
        self.max_shards = max_shards
        self.random_state = random_state

    def plan(self, training: Training) -> Delayed:
        base = (
            Forest(trees=50, forests=1) if self.estimator is None else make_learner(self.estimator)
        )
        return plan_for(
            Hierarchy(base, self.clusters), singletons(training.labels), training, self.objective
        )
