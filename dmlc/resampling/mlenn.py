"""MLeNN (Charte et al. 2014): delete common rows whose neighbours have other labels."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from dmlc.cluster import keep, task
from dmlc.data.dataset import Dataset
from dmlc.data.shards import Coder
from dmlc.imbalance.measures import minority
from dmlc.resampling.base import Sampler, check_fraction, check_whole, transformed
from dmlc.resampling.reference import Reference, plan_search, points_of
from dmlc.resampling.search import Search
from dmlc.resampling.strata import all_rows, without_labels


class MLeNN(Sampler):
    """Delete a row without a minority label when at least half of its `neighbours` differ from it.

    Labelsets A and B differ when |A xor B| / (|A| + |B|) is above `threshold`. Every row is judged
    against the data as it came. Fitting takes a pass over the labels and two over the features,
    and leaves an index of bounded size with each worker.
    """

    def __init__(self, neighbours: int = 3, threshold: float = 0.5, random_state: int = 0) -> None:
        self.neighbours = neighbours
        self.threshold = threshold
        self.random_state = random_state

    def resample(self, data: Dataset) -> Dataset:
        check_whole("neighbours", self.neighbours, 1)
        check_fraction("MLeNN's threshold", self.threshold)
        check_whole("the seed", self.random_state, 0)
        known, coder = data.label_counts, Coder.fit(data, self.random_state)
        reference, search = plan_search(
            data, coder, all_rows, np.array([known.rows]), self.neighbours, self.random_state
        )
        editor = task(_Editor.of, coder, minority(known.counts), reference, search, self.threshold)
        return transformed(data, _edit, *keep("Finding neighbours", [editor]), needs=coder.columns)


def outvoted(
    labels: csr_array, neighbours: np.ndarray, reference: csr_array, threshold: float
) -> np.ndarray:
    """Which rows differ from at least half of their neighbours among the `reference` labelsets."""
    rows, places = np.nonzero(neighbours >= 0)
    own, other = labels[rows], reference[neighbours[rows, places]]
    sizes = np.diff(own.indptr) + np.diff(other.indptr)
    differs = np.diff((own != other).indptr) / np.maximum(1, sizes) > threshold
    against = np.bincount(rows[differs], minlength=len(neighbours))
    return (against > 0) & (2 * against >= (neighbours >= 0).sum(axis=1))


@dataclass(frozen=True)
class _Editor:
    coder: Coder
    minority: np.ndarray
    reference: csr_array
    search: Search
    threshold: float

    @classmethod
    def of(
        cls, coder: Coder, rare: np.ndarray, reference: Reference, search: Search, threshold: float
    ) -> "_Editor":
        return cls(coder, rare, reference.labels, search, threshold)


def _edit(table: pa.Table, editor: _Editor) -> pa.Table:
    labels = editor.coder.labels.read(table)
    rows, strata = without_labels(editor.minority, labels)
    neighbours = editor.search.neighbours(points_of(table, editor.coder, rows, strata))
    deleted = rows[outvoted(labels[rows], neighbours, editor.reference, editor.threshold)]
    return table.take(np.delete(np.arange(len(table)), deleted))
