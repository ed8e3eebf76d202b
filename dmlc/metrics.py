"""Multi-label metrics as summaries that merge, with scikit-learn's definitions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from dmlc.errors import InputError
from dmlc.exact import ExactSum
from dmlc.jit import kernel

METRICS = (
    "subset_accuracy",
    "hamming_loss",
    "macro_f1",
    "micro_f1",
    "minority_f1",
    "example_f1",
    "jaccard",
    "ranking_loss",
    "average_precision",
    "macro_auc",
)
LOSSES = ("hamming_loss", "ranking_loss")
EXACT_SCORES = 1 << 20
"""AUC is exact up to this many distinct pairs of a label and a score; then scores are rounded."""


def check_zero_division(rule: object) -> None:
    if rule not in (0, 1):
        raise InputError("--zero-division must be 0, as in scikit-learn, or 1, as in MULAN")


def f1(hits: Any, true: Any, predicted: Any, zero_division: float = 0) -> np.ndarray:
    both = np.add(true, predicted)
    return np.where(both > 0, 2 * hits / np.maximum(both, 1), zero_division)


@dataclass(frozen=True)
class Decisions:
    """Counts that compare predicted labels with true ones."""

    rows: int
    exact: int
    blank: int
    hits: np.ndarray
    true: np.ndarray
    predicted: np.ndarray
    example_f1: ExactSum
    jaccard: ExactSum

    @classmethod
    def of(cls, Y: csr_array, predicted: csr_array) -> "Decisions":
        matrices = Y.multiply(predicted).tocsr(), Y, predicted
        hits, true, claimed = (np.diff(matrix.indptr) for matrix in matrices)
        by_label = [np.bincount(matrix.indices, minlength=Y.shape[1]) for matrix in matrices]
        ones = np.ones(len(hits), np.int64)
        return cls(
            rows=len(hits),
            exact=int((2 * hits == true + claimed).sum()),
            blank=int((true + claimed == 0).sum()),
            hits=by_label[0],
            true=by_label[1],
            predicted=by_label[2],
            example_f1=ExactSum.of(f1(hits, true, claimed), ones),
            jaccard=ExactSum.of(hits / np.maximum(true + claimed - hits, 1), ones),
        )

    def merge(self, other: "Decisions") -> "Decisions":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Decisions(*(mine + theirs for mine, theirs in pairs))

    def figures(self, zero_division: float = 0) -> dict[str, float]:
        """`zero_division` is the F1 of a label or row with no true and no predicted positive."""
        hits, true, predicted = self.hits.sum(), self.true.sum(), self.predicted.sum()
        figures = {
            "subset_accuracy": self.exact / self.rows,
            "hamming_loss": (true + predicted - 2 * hits) / self.rows / len(self.hits),
            "macro_f1": self.label_f1(zero_division).mean(),
            "micro_f1": f1(hits, true, predicted, zero_division),
            "example_f1": (self.example_f1.value + self.blank * zero_division) / self.rows,
            "jaccard": (self.jaccard.value + self.blank * zero_division) / self.rows,
        }
        return {name: float(value) for name, value in figures.items()}

    def label_f1(self, zero_division: float = 0) -> np.ndarray:
        return f1(self.hits, self.true, self.predicted, zero_division)


@dataclass(frozen=True)
class ScoreCounts:
    """For each label and score, in order, how many rows have it and how many of them are true.

    A key is the label and the score's bits, less the lowest `dropped` where there are too many.
    """

    keys: np.ndarray
    rows: np.ndarray
    true: np.ndarray
    dropped: int = 0

    @classmethod
    def of(cls, Y: csr_array, probabilities: np.ndarray) -> "ScoreCounts":
        bits = np.abs(probabilities, dtype=np.float32).view(np.uint32)
        cells = bits | (np.arange(Y.shape[1], dtype=np.int64) << 32)
        keys, rows = np.unique(cells, return_counts=True)
        true = np.bincount(np.searchsorted(keys, cells[Y.nonzero()]), minlength=len(keys))
        return cls(keys, rows, true)._bounded(0)

    def merge(self, other: "ScoreCounts") -> "ScoreCounts":
        keys = np.concatenate([self.keys, other.keys])
        order = np.argsort(keys, kind="stable")
        rows, true = (
            np.concatenate([self.rows, other.rows]),
            np.concatenate([self.true, other.true]),
        )
        return ScoreCounts(keys[order], rows[order], true[order])._bounded(
            max(self.dropped, other.dropped)
        )

    def _bounded(self, dropped: int) -> "ScoreCounts":
        while True:
            starts = np.flatnonzero(np.diff(self.keys >> dropped, prepend=-1))
            if len(starts) <= EXACT_SCORES or dropped == 24:
                break
            dropped += 1
        rows, true = (np.add.reduceat(counts, starts) for counts in (self.rows, self.true))
        return ScoreCounts(self.keys[starts] >> dropped << dropped, rows, true, dropped)

    def auc(self, labels: int) -> np.ndarray:
        """Each label's area under the ROC curve; NaN for one that is never or always true."""
        label, false = self.keys >> 32, self.rows - self.true
        positives, negatives = (np.bincount(label, counts, labels) for counts in (self.true, false))
        below = np.cumsum(false) - false / 2 - (np.cumsum(negatives) - negatives)[label]
        with np.errstate(invalid="ignore"):
            return np.bincount(label, self.true * below, labels) / (positives * negatives)


@kernel
def _ranking(
    labels: np.ndarray, offsets: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's ranking loss and label-ranking average precision. Ties count against."""
    loss, precision = np.zeros(len(scores)), np.ones(len(scores))
    for row in range(len(scores)):
        true = scores[row][labels[offsets[row] : offsets[row + 1]]]
        if 0 < len(true) < scores.shape[1]:
            precision[row] = 0.0
            for score in true:
                above, true_above = 0, 0
                for other in scores[row]:
                    above += other >= score
                for other in true:
                    true_above += other >= score
                loss[row] += (above - true_above) / (len(true) * (scores.shape[1] - len(true)))
                precision[row] += true_above / above / len(true)
    return loss, precision


@dataclass(frozen=True)
class Figures:
    """The metrics of one set of predictions, overall and for each label."""

    rows: int
    overall: dict[str, float]
    decisions: Decisions
    label_f1: np.ndarray
    label_auc: np.ndarray


@dataclass(frozen=True)
class Tally:
    """Everything that the metrics need of some rows."""

    decisions: Decisions
    ranking_loss: ExactSum
    average_precision: ExactSum
    scores: ScoreCounts

    @classmethod
    def of(cls, Y: csr_array, predicted: csr_array, probabilities: np.ndarray) -> "Tally":
        ones = np.ones(Y.shape[0], np.int64)
        loss, precision = _ranking(Y.indices, Y.indptr, probabilities)
        sums = ExactSum.of(loss, ones), ExactSum.of(precision, ones)
        return cls(Decisions.of(Y, predicted), *sums, ScoreCounts.of(Y, probabilities))

    def merge(self, other: "Tally") -> "Tally":
        return Tally(
            self.decisions.merge(other.decisions),
            self.ranking_loss + other.ranking_loss,
            self.average_precision + other.average_precision,
            self.scores.merge(other.scores),
        )

    def finish(self, minority: np.ndarray, zero_division: float = 0) -> Figures:
        """A metric that does not exist, such as the F1 of no minority labels, is NaN."""
        rows, label_f1 = self.decisions.rows, self.decisions.label_f1(zero_division)
        auc = self.scores.auc(len(minority))
        found = self.decisions.figures(zero_division) | {
            "minority_f1": _mean(label_f1[minority]),
            "ranking_loss": float(self.ranking_loss.value / rows),
            "average_precision": float(self.average_precision.value / rows),
            "macro_auc": _mean(auc[~np.isnan(auc)]),
        }
        return Figures(rows, {name: found[name] for name in METRICS}, self.decisions, label_f1, auc)


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan
