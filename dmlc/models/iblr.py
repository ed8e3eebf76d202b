"""IBLR as a model."""

from typing import Any

from dask.delayed import Delayed

from dmlc.factors import check_pairs
from dmlc.learners.iblr import NeighbourLogit
from dmlc.learners.targets import singletons
from dmlc.models.classifier import Classifier
from dmlc.models.plan import Training, plan_for


class IBLR(Classifier):
    """Logistic regressions on the labels of each row's neighbours (Cheng and Hullermeier 2009)."""

    name = "iblr"

    def __init__(
        self,
        neighbours: int = 10,
        C: float = 10.0,
        *,
        objective: str = "subset-accuracy",
        resample: Any = None,
        shard_rows: int | None = None,
        max_shards: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.neighbours = neighbours
        self.C = C
        self.objective = objective
        self.resample = resample
        self.shard_rows = shard_rows
        self.max_shards = max_shards
        self.random_state = random_state

    def plan(self, training: Training) -> Delayed:
        check_pairs(training.labels)
        learner = NeighbourLogit(self.neighbours, self.C)
        return plan_for(learner, singletons(training.labels), training, self.objective)
