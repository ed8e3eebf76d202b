"""A trained model: predicting with it, scoring it, saving it and loading it."""

import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse, vstack

from dmlc.cluster import compute, share
from dmlc.data import encoder as encoding
from dmlc.data.arrays import from_arrays
from dmlc.data.dataset import Dataset, require_dataset
from dmlc.data.files import Location, StorageOptions, Url, reaching
from dmlc.data.identity import ORIGIN
from dmlc.data.labels import IndicatorColumns, Labels, layout_of
from dmlc.data.manifest import Manifest, read_ledger
from dmlc.data.publish import Output
from dmlc.data.roles import Roles, patterns
from dmlc.errors import InputError, listed, note
from dmlc.imbalance.measures import minority
from dmlc.learners import base, estimator, homer, iblr, ridge, stack, trees
from dmlc.learners.predictor import Predictor
from dmlc.learners.targets import Targets
from dmlc.metrics import check_zero_division
from dmlc.models import storage
from dmlc.models.plan import Trial
from dmlc.models.scoring import Scores, label_scores, measure
from dmlc.neighbours import Index
from dmlc.results import Result, figure

PROBABILITY = "prob_{}"


@dataclass(frozen=True, repr=False)
class Summary(Result):
    """What was trained, on how many rows, and for `auto` what else was tried."""

    model: str
    learner: str
    objective: str
    resample: str
    factors: list[list[str]]
    trials: Sequence[Trial]
    rows: int
    rows_used: int
    shards: int

    def headline(self) -> str:
        chosen = (
            "".join(f" chose {trial.candidate}:" for trial in self.trials if trial.chosen) or ":"
        )
        count = len(self.factors)
        return (
            f"{self.model}{chosen} {count:,} factor{'s' * (count > 1)} with {self.learner}, "
            f"trained on {self.rows_used:,} of {self.rows:,} rows"
        )

    def records(self) -> list[dict[str, Any]]:
        return [
            {"factor": number, "labels": labels} for number, labels in enumerate(self.factors, 1)
        ]

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "trials": [dict(vars(trial)) for trial in self.trials]}


@dataclass(frozen=True, repr=False)
class Model:
    """All that prediction needs. `example` is a row of label columns, for their types and words."""

    summary: Summary
    predictor: Predictor
    encoder: encoding.Encoder
    roles: Roles
    example: pa.Table
    counts: np.ndarray
    inputs: list[Location] = field(default_factory=list, init=False, compare=False)

    def __repr__(self) -> str:
        return f"<Model {self.summary.headline()}>"

    @property
    def label_names(self) -> list[str]:
        return list(self.roles.vocabulary or ())

    @property
    def labels(self) -> Labels:
        layout = layout_of(self.example.schema, self.roles.labels, self.roles.label_sep)
        return Labels(layout, pa.array(self.label_names, pa.string()))

    def predict(self, data: Any, probabilities: bool = False) -> Any:
        """Predict labels, and with `probabilities` a `prob_<label>` column for each.

        A Dataset gives a lazy Dataset of the id (else `_origin`), any hive keys, and the labels in
        the layout of the training data. Each worker receives the model once. A DataFrame, array or
        sparse matrix gives a rows x labels array of 0 and 1 now.
        """
        if not isinstance(data, Dataset):
            if probabilities:
                raise InputError("only a Dataset has room for both; call predict_proba on arrays")
            return self._predict_arrays(data)[0].toarray()
        self.encoder.check(data.schema)
        id = data.roles.id or (self.roles.id if self.roles.id in data.schema.names else None)
        carried = list(dict.fromkeys([id or ORIGIN, *data.keys]))
        extra = [PROBABILITY.format(name) for name in self.label_names] if probabilities else []
        made = pa.schema([*self.example.schema, *((name, pa.float32()) for name in extra)])
        if twice := [name for name, times in Counter(carried + made.names).items() if times > 1]:
            raise InputError(f"the prediction would have two columns {listed(twice)}; rename one")
        predicted = data.map_partitions(
            _predict,
            share(self),
            made,
            needs=self.encoder.columns,
            makes=made.names,
            schema=pa.schema([*map(data.full_schema.field, carried), *made]),
            roles=Roles(
                tuple(self.roles.labels), self.roles.label_sep, tuple(self.label_names), id=id
            ),
        )
        predicted.settings["model"] = self.summary.headline()
        predicted.other_inputs = [*data.other_inputs, *self.inputs]
        return predicted

    def predict_proba(self, data: Any) -> Any:
        """The probability of each label: a lazy Dataset for a Dataset, else an array."""
        if isinstance(data, Dataset):
            return self.predict(data, probabilities=True)
        return self._predict_arrays(data)[1]

    def _predict_arrays(self, X: Any) -> tuple[Any, np.ndarray]:
        if not (issparse(X) or isinstance(X, pd.DataFrame | np.ndarray | list)):
            require_dataset("besides pandas, NumPy and SciPy, predict", X)
        data = from_arrays(X)
        self.encoder.check(data.schema)
        parts = compute(
            "Predicting", *data.each(_predictions, share(self), columns=self.encoder.columns)
        )
        found = [prediction for part in parts for prediction in part]
        if not found:
            raise InputError("there are no rows to predict")
        return vstack([p.labels for p in found]), np.concatenate([p.probabilities for p in found])

    def score(self, data: Dataset, zero_division: int = 0) -> Scores:
        """Metrics over the model's labels. Computes, streaming, in one pass after the labels'.

        Data that names no labels has them where the training data had.
        """
        require_dataset("score", data)
        check_zero_division(zero_division)
        self.encoder.check(data.schema)
        labels, rare = self._labels_in(data), minority(self.counts)
        graph = measure(data, self.encoder, labels, share(self.predictor), rare, zero_division)
        (figures,) = compute("Scoring", graph)
        return Scores(
            figures.rows,
            {name: figure(value) for name, value in figures.overall.items()},
            label_scores(self.label_names, figures.decisions.true, rare, [figures]),
        )

    def _labels_in(self, data: Dataset) -> Labels:
        """The way to read the model's labels from this data."""
        if not data.roles.labels and set(self.roles.labels) <= set(data.schema.names):
            roles = Roles(tuple(self.roles.labels), self.roles.label_sep)
            data = data.map_partitions(_unchanged, roles=roles)
        theirs, mine = set(data.labels.names.to_pylist()), set(self.label_names)
        if isinstance(data.layout, IndicatorColumns) and mine - theirs:
            raise InputError(f"the data lacks the model's labels {listed(sorted(mine - theirs))}")
        if not mine & theirs:
            raise InputError(f"the data has none of the model's labels {listed(self.label_names)}")
        if theirs - mine:
            note(f"the model does not know {listed(sorted(theirs - mine))}, so they are not scored")
        return Labels(data.layout, self.labels.names)

    def save(
        self, url: Url, *, overwrite: bool = False, storage_options: StorageOptions = None
    ) -> Manifest:
        """Publish the model as a folder, whole or not at all."""
        output = Output(Location.of(url, storage_options), overwrite)
        settings = {key: value for key, value in self.summary.to_dict().items() if key != "factors"}
        with output.publish("model", self.inputs, settings) as stage:
            path = f"{stage.scratch.path}/{uuid.uuid4().hex}"
            with stage.scratch.fs.open(path, "wb") as file:
                storage.dump(self, file)
            stage.add(path, "model.npz", self.summary.rows_used)
            return stage.commit()


def load(url: Url, *, trusted: Sequence[str] = (), storage_options: StorageOptions = None) -> Model:
    """Open a saved model, running no code from it.

    A user's estimator loads only if skops knows its types to be safe, or `trusted` names them.
    """
    location = Location.of(url, storage_options)
    with reaching(location):
        manifest = read_ledger(location.fs, location.path).manifest
    if manifest is None or manifest.kind != "model" or not manifest.files:
        state = (
            "is not a model that dmlc saved"
            if location.fs.exists(location.path)
            else "does not exist"
        )
        raise InputError(f"{location} {state}")
    path = f"{location.path}/{next(iter(manifest.files))}"
    try:
        content = location.fs.cat_file(path)
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing") from error
    model = storage.parse(content, _PARTS, patterns(trusted), path)
    if not isinstance(model, Model):
        raise InputError(f"{path} is damaged: it holds no model")
    model.inputs.append(location)
    return model


_PARTS = (
    *(Model, Summary, Trial, Roles, Predictor, Targets, Index, ridge.Scaling, ridge.Basis),
    *(encoding.Encoder, encoding.Numbers, encoding.Categories, encoding.Sparse, encoding.Text),
    *(base.Average, base.Constant, estimator.Classifier, trees.Trees, ridge.Ridge, stack.Stacked),
    *(homer.Fork, iblr.Neighbourhood),
)
"""Every type that a model file may name."""


def _unchanged(table: pa.Table) -> pa.Table:
    return table


def _predictions(batches: Iterator[pa.Table], model: Model) -> list[Any]:
    return [model.predictor.predict(model.encoder.encode(batch)) for batch in batches]


def _predict(table: pa.Table, model: Model, made: pa.Schema) -> pa.Table:
    wanted = len(made) > model.example.num_columns
    labels, probabilities = [], np.empty((len(model.label_names) * wanted, len(table)), np.float32)
    for rows, prediction in model.predictor.blocks(model.encoder.encode(table)):
        labels.append(prediction.labels)
        if wanted:
            probabilities[:, rows] = prediction.probabilities.T
    blank = model.example.take(np.zeros(len(table), np.intp))
    columns = model.labels.rewrite(
        blank, np.arange(len(table)), vstack(labels, format="csr")
    ).columns
    kept = table.drop_columns(set(made.names) & set(table.column_names))
    schema = pa.schema([*kept.schema, *made])
    return pa.Table.from_arrays([*kept.columns, *columns, *probabilities], schema=schema)
