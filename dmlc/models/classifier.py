"""The scikit-learn face that all models share."""

from abc import ABC, abstractmethod
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from dask.delayed import Delayed
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from dmlc.cluster import compute
from dmlc.data.arrays import from_arrays, label_matrix, labels_like
from dmlc.data.dataset import Dataset
from dmlc.data.files import StorageOptions, Url
from dmlc.data.labels import align
from dmlc.data.manifest import Manifest
from dmlc.data.shards import Sharding
from dmlc.errors import InputError, choose
from dmlc.learners.base import dense
from dmlc.models.fitting import fit_plan
from dmlc.models.model import Model, Summary
from dmlc.models.plan import Plan, Training
from dmlc.registry import OBJECTIVES
from dmlc.resampling import make_sampler, sampler_name

_LEARNT = ("model_", "classes_", "n_features_in_", "feature_names_in_")
_NEVER = 1e-12
"""The least probability for arrays, which keeps log losses finite."""


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """A multi-label classifier for a Dataset, or for `(X, y)` as NumPy, SciPy sparse or pandas.

    Subclasses say how to plan the training, and all take these settings:

    - `objective`: the metric that decisions, and any choices, should serve.
    - `resample`: a resampler or its name, applied to the training rows only.
    - `shard_rows`, `max_shards`: larger data is trained on in random shards of this size.
    """

    objective: str
    resample: Any
    shard_rows: int | None
    max_shards: int | None
    random_state: int | None

    @abstractmethod
    def plan(self, training: Training) -> Delayed:
        """The graph of the `Plan`."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What commands and results call this model."""

    def sharding(self, training: Training) -> Sharding:
        choose("objective", self.objective, OBJECTIVES)
        rows = training.rows
        return Sharding.for_training(
            rows.data, rows.coder, rows.seed, self.shard_rows, self.max_shards
        )

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Train. Computes, in a few passes; a worker holds one shard and the client the model.

        `groups` does for arrays what a Dataset's `group` column does.
        """
        for name in vars(self).keys() & _LEARNT:
            delattr(self, name)
        if isinstance(X, Dataset) and (y is not None or groups is not None):
            raise InputError("a Dataset holds its own labels and groups; pass it to fit alone")
        data = X if isinstance(X, Dataset) else self._wrap(X, y, groups)
        seed = _seed(self.random_state)
        sampler = make_sampler(self.resample, seed)
        training = Training.of(data.cached(), seed).resampled(sampler and clone(sampler))
        sharding = self.sharding(training)
        (plan,) = compute("Planning", self.plan(training))
        shards, used = training.rows.shards(sharding)
        predictor, rows_used = compute("Training", fit_plan(plan, shards, seed), used)
        coder, counts = training.reference.coder, training.reference.data.label_counts.counts
        self.model_ = Model(
            self._summary(plan, training, rows_used, len(shards)),
            predictor,
            coder.encoder,
            replace(data.roles, vocabulary=tuple(coder.labels.names.to_pylist())),
            _example(data),
            counts,
        )
        self.model_.inputs.extend(data.inputs)
        return self

    def _summary(self, plan: Plan, training: Training, rows_used: int, shards: int) -> Summary:
        names = training.rows.coder.labels.names.to_pylist()
        factors = sorted(list(factor) for bundle in plan.bundles for factor in bundle)
        return Summary(
            self.name,
            plan.learners[0].describe(),
            self.objective,
            sampler_name(self.resample),
            [[names[label] for label in factor] for factor in factors],
            plan.trials,
            training.rows.data.label_counts.rows,
            rows_used,
            shards,
        )

    @property
    def factors_(self) -> list[list[str]]:
        return self.model_.summary.factors

    def predict(self, X: Any, probabilities: bool = False) -> Any:
        """A lazy Dataset for a Dataset, as `Model.predict`; else labels in the form of `y`."""
        check_is_fitted(self)
        if isinstance(X, Dataset) or probabilities or not hasattr(self, "classes_"):
            return self.model_.predict(X, probabilities)
        if self._template is None:
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        labels = labels_like(self._template, csr_array(self.model_.predict(self._features(X))))
        both_frames = isinstance(labels, pd.DataFrame) and isinstance(X, pd.DataFrame)
        return labels.set_axis(X.index) if both_frames else labels

    def predict_proba(self, X: Any) -> Any:
        """Rows x labels probabilities, or for a Dataset a lazy Dataset with a column for each."""
        check_is_fitted(self)
        if isinstance(X, Dataset) or not hasattr(self, "classes_"):
            return self.model_.predict_proba(X)
        found = self.model_.predict_proba(self._features(X)).astype(np.float64)
        found = found.clip(_NEVER, 1 - _NEVER)
        return found / found.sum(axis=1, keepdims=True) if self._template is None else found

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Subset accuracy. `model_.score(data)` gives every metric."""
        check_is_fitted(self)
        if isinstance(X, Dataset):
            return self.model_.score(X).metrics["subset_accuracy"] or 0.0
        if hasattr(self, "classes_") and self._template is None:
            return super().score(X, y, sample_weight)
        (names, true), (_, predicted) = label_matrix(y), label_matrix(self.predict(X))
        if isinstance(y, pd.DataFrame) and set(names.to_pylist()) == set(self.model_.label_names):
            true = align(true, names, self.model_.labels.names)
        return accuracy_score(true.toarray(), predicted.toarray(), sample_weight=sample_weight)

    def save(
        self, url: Url, *, overwrite: bool = False, storage_options: StorageOptions = None
    ) -> Manifest:
        """Publish the trained model, for `dmlc.load`."""
        check_is_fitted(self)
        return self.model_.save(url, overwrite=overwrite, storage_options=storage_options)

    def _wrap(self, X: Any, y: Any, groups: Any) -> Dataset:
        """A one-dimensional `y` holds classes, which become labels that exclude each other."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        X = self._features(X, reset=True)
        y = y if issparse(y) or isinstance(y, pd.DataFrame) else np.asarray(y)
        if _holds_classes(y):
            y = column_or_1d(y, warn=True)
            check_classification_targets(y)
            self.classes_, codes = np.unique(y, return_inverse=True)
            self._template, y = None, codes[:, None] == np.arange(len(self.classes_))
        else:
            # A flat list of two labels would make scikit-learn's scorers see a binary problem.
            self.classes_ = np.tile([0, 1], (y.shape[1], 1))
            self._template = type(y)(csr_array(y)[:1]) if issparse(y) else y[:1].copy()
        return from_arrays(X, y, groups)

    def _features(self, X: Any, reset: bool = False) -> Any:
        """A DataFrame's columns are found by name; arrays take the form that training had."""
        if reset:
            self._form = (
                "frame" if isinstance(X, pd.DataFrame) else "sparse" if issparse(X) else "dense"
            )
            self._columns = X.columns if isinstance(X, pd.DataFrame) else None
        if self._form == "frame" and isinstance(X, pd.DataFrame):
            return validate_data(self, X, skip_check_array=True) if reset else X
        X = validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite="allow-nan")
        if self._form == "frame":
            return pd.DataFrame(dense(X), columns=self._columns)
        return csr_array(X) if self._form == "sparse" else dense(X)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_label = True
        return tags


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(1 << 31))
    if random_state is not None and not isinstance(random_state, Integral):
        raise InputError(f"random_state must be a whole number, not {random_state!r}")
    return int(random_state or 0)


def _holds_classes(y: Any) -> bool:
    """Whether `y` is one-dimensional, or a single column with more values than a label has."""
    if y.ndim != 2:
        return True
    return y.shape[1] == 1 and not issparse(y) and len(pd.unique(np.ravel(y))) > 2


def _example(data: Dataset) -> pa.Table:
    """A row of the label columns, in types that can hold any prediction."""
    row = data.source.head(data.labels.columns, 1)
    field = row.field(0)
    if pa.types.is_fixed_size_list(field.type):
        return row.cast(pa.schema([field.with_type(pa.list_(field.type.value_type))]))
    return row
