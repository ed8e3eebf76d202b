"""One classifier for each group of labels: BR, LP, ILF-Compo and `auto` differ in the groups."""

from collections import Counter
from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Any

from dask.delayed import Delayed

from dmlc.cluster import task
from dmlc.errors import InputError, choose, listed
from dmlc.factors import check_pairs, structure
from dmlc.factors.structure import Factorization
from dmlc.learners import make_learner
from dmlc.learners.base import Learner
from dmlc.learners.forest import Forest, RandomForest
from dmlc.learners.ridge import EXACT_ROWS
from dmlc.learners.stack import Stack
from dmlc.learners.targets import Factors, powerset, singletons
from dmlc.models.classifier import Classifier
from dmlc.models.plan import Training, plan_for, search
from dmlc.registry import PARTITIONS

_FIXED = {"br": singletons, "lp": powerset}


class FactorClassifier(Classifier):
    """Predicts each factor's labelset with a classifier of its own.

    `factors` is `auto`, which compares partitions on held-out training rows; `br` or `lp`; a method
    of `factorize`; a `Factorization`; or lists of label names, with any others standing alone.
    `estimator` is any scikit-learn classifier. Without one, `auto` stacks a forest and kernel
    ridge, `ilf-compo` uses the published random forest, and the rest use `Forest`.
    """

    def __init__(
        self,
        estimator: Any = None,
        factors: str | Factorization | Sequence[Sequence[str]] = "auto",
        *,
        objective: str = "subset-accuracy",
        resample: Any = None,
        shard_rows: int | None = None,
        max_shards: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.factors = factors
        self.objective = objective
        self.resample = resample
        self.shard_rows = shard_rows
        self.max_shards = max_shards
        self.random_state = random_state

    @property
    def name(self) -> str:
        return self.factors if isinstance(self.factors, str) else "given factors"

    def plan(self, training: Training) -> Delayed:
        learner = self._learner(training)
        if self.name == "auto":
            check_pairs(training.labels)
            return search(learner, training, self.objective)
        return plan_for(learner, self._factors(training), training, self.objective)

    def _learner(self, training: Training) -> Learner:
        if self.estimator is not None:
            return make_learner(self.estimator)
        if self.name == "auto":
            return Stack(exact=training.rows.data.label_counts.rows <= EXACT_ROWS)
        return RandomForest() if self.name == "ilf-compo" else Forest()

    def _factors(self, training: Training) -> Factors | Delayed:
        if not isinstance(self.factors, str):
            groups = (
                self.factors.factors if isinstance(self.factors, Factorization) else self.factors
            )
            return _numbered(groups, training.rows.coder.labels.names.to_pylist())
        choose("factors", self.factors, dict.fromkeys(PARTITIONS))
        if self.factors in _FIXED:
            return _FIXED[self.factors](training.labels)
        return task(attrgetter("factors"), structure(training.reference, self.factors))


def _is_list(value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str)


def _numbered(groups: Sequence[Sequence[str]], names: Sequence[str]) -> Factors:
    if not _is_list(groups) or not all(map(_is_list, groups)):
        raise InputError(
            f"factors must be a name such as 'auto', or lists of label names such as "
            f"[['a', 'b'], ['c']], not {groups!r}"
        )
    numbers = {name: number for number, name in enumerate(names)}
    factors = [
        sorted(choose("label", str(name), numbers) for name in group)
        for group in groups
        if len(group)
    ]
    seen = Counter(label for factor in factors for label in factor)
    if twice := [names[label] for label, times in seen.items() if times > 1]:
        raise InputError(f"{listed(twice)} must be in one factor only")
    return sorted(factors + [[label] for label in range(len(names)) if label not in seen])
