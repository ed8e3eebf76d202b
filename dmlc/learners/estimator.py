"""Any scikit-learn classifier as a learner, fitted once for each factor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from dmlc.data.encoder import Matrix
from dmlc.data.rows import Rows
from dmlc.errors import InputError, one_line
from dmlc.learners.base import (
    Constant,
    Learner,
    Scorer,
    Share,
    dense,
    narrowed,
    take_columns,
    used_columns,
)
from dmlc.learners.targets import Targets

_WIDE = 1 << 17


class Estimator(Learner):
    """Each labelset of a factor is a class. An unset `random_state` is taken from the seed."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, rows: Rows, targets: Targets, seed: int, share: Share) -> Scorer:
        T = targets.encode(rows.Y)
        present, y = np.unique(T @ np.arange(1, len(targets) + 1), return_inverse=True)
        if len(present) == 1:
            return Constant(T[:1].toarray()[0])
        estimator = self._fresh(len(rows))
        unset = [
            k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None
        ]
        estimator.set_params(**dict.fromkeys(unset, (seed + share.member) % (1 << 31)))
        weighted = (rows.weight != 1).any() and has_fit_parameter(estimator, "sample_weight")
        columns = used_columns(rows.X) if rows.X.shape[1] > _WIDE else None
        fitted = Classifier(estimator, columns, present.astype(np.int32) - 1, len(targets))
        try:
            estimator.fit(
                fitted.view(rows.X), y, **({"sample_weight": rows.weight} if weighted else {})
            )
        except ValueError as error:
            raise InputError(f"{self.describe()} cannot be fitted: {error}") from error
        return fitted

    def _fresh(self, rows: int) -> Any:
        return clone(self.estimator)

    def describe(self) -> str:
        return one_line(self.estimator)


class PrunedTree(Estimator):
    """A stand-in for the pruned C4.5 tree that MULAN's classifiers are built on."""

    def __init__(self) -> None:
        pass

    def _fresh(self, rows: int) -> Any:
        return DecisionTreeClassifier(
            criterion="entropy", min_samples_leaf=2, min_impurity_decrease=6 / rows
        )

    def describe(self) -> str:
        return repr(self)


@dataclass(frozen=True)
class Classifier(Scorer):
    """A fitted estimator. `classes` maps its classes to the targets', with -1 for the empty set."""

    estimator: Any
    columns: np.ndarray | None
    classes: np.ndarray
    width: int

    def view(self, X: Matrix) -> Matrix:
        """The features as the estimator takes them."""
        X = X if self.columns is None else take_columns(X, self.columns)
        return narrowed(X) if get_tags(self.estimator).input_tags.sparse else dense(X)

    def scores(self, X: Matrix) -> csr_array:
        try:
            probabilities = self._probabilities(self.view(X))
        except ValueError as error:
            raise InputError(f"{one_line(self.estimator)} cannot predict: {error}") from error
        real = self.classes >= 0
        found = csr_array(probabilities[:, real].astype(np.float32))
        placed = found.data, self.classes[real][found.indices], found.indptr
        return csr_array(placed, shape=(X.shape[0], self.width))

    def _probabilities(self, X: Matrix) -> np.ndarray:
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(X)
        return self.estimator.predict(X)[:, None] == np.arange(len(self.classes))
