"""Measuring a predictor on labelled rows, and the result of that."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
from dask.delayed import Delayed

from dmlc.cluster import share, task
from dmlc.data.dataset import Dataset
from dmlc.data.encoder import Encoder
from dmlc.data.labels import Labels
from dmlc.errors import InputError
from dmlc.learners.predictor import Predictor
from dmlc.metrics import Figures, Tally
from dmlc.results import Result, figure


def measure(
    data: Dataset,
    encoder: Encoder,
    labels: Labels,
    predictor: Delayed,
    minority: np.ndarray,
    zero_division: int,
) -> Delayed:
    """The graph of the `Figures` of a predictor on the data. One pass."""
    columns = list(dict.fromkeys([*encoder.columns, *labels.columns]))
    tally = data.reduce(_tally, share(encoder), share(labels), predictor, columns=columns)
    return task(_finish, tally, minority, zero_division)


def _tally(table: pa.Table, encoder: Encoder, labels: Labels, predictor: Predictor) -> Tally:
    Y = labels.read(table)
    if not len(table):
        return Tally.of(Y, Y, np.zeros(Y.shape, np.float32))
    blocks = predictor.blocks(encoder.encode(table))
    return reduce(Tally.merge, (Tally.of(Y[rows], p.labels, p.probabilities) for rows, p in blocks))


def _finish(tally: Tally, minority: np.ndarray, zero_division: int) -> Figures:
    if not tally.decisions.rows:
        raise InputError("there are no rows to test on; a split needs more rows, or fewer folds")
    return tally.finish(minority, zero_division)


@dataclass(frozen=True)
class LabelScore:
    """One label's results. Precision and recall pool all test rows; F1 and AUC average folds."""

    name: str
    count: int
    minority: bool
    precision: float | None
    recall: float | None
    f1: float
    auc: float | None


def label_scores(
    names: Sequence[str], counts: np.ndarray, minority: np.ndarray, folds: Sequence[Figures]
) -> list[LabelScore]:
    pooled = reduce(lambda one, other: one.merge(other), (fold.decisions for fold in folds))
    auc = np.array([fold.label_auc for fold in folds])
    with np.errstate(invalid="ignore"):
        columns = (
            pooled.hits / pooled.predicted,
            pooled.hits / pooled.true,
            np.mean([fold.label_f1 for fold in folds], axis=0),
            np.nansum(auc, axis=0) / np.isfinite(auc).sum(axis=0),
        )
    figures = (map(figure, column.tolist()) for column in columns)
    return list(map(LabelScore, names, counts.tolist(), minority.tolist(), *figures))


@dataclass(frozen=True, repr=False)
class Scores(Result):
    """A model's metrics on labelled data. One that does not exist is None."""

    rows: int
    metrics: dict[str, float | None]
    labels: list[LabelScore]

    def headline(self) -> str:
        shown = (
            f"{name} {self.metrics[name]:.4f}"
            for name in ("subset_accuracy", "macro_f1", "micro_f1")
        )
        return f"On {self.rows:,} rows: {', '.join(shown)}"

    def records(self) -> list[dict[str, Any]]:
        return [dict(vars(label)) for label in self.labels]

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "labels": self.records()}
