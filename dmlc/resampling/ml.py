"""ML-ROS and ML-RUS (Charte et al. 2015): clone rows with a minority label, or delete the rest."""

from functools import partial
from operator import add

import numpy as np
import pyarrow as pa
from dask.delayed import Delayed
from scipy.sparse import csr_array

from dmlc.cluster import task
from dmlc.data.dataset import Dataset
from dmlc.data.labels import LabelCounts, Labels
from dmlc.imbalance.measures import minority
from dmlc.resampling.budgets import budget_of, clones_by_label
from dmlc.resampling.lottery import Lottery
from dmlc.resampling.randomised import RandomSampler
from dmlc.resampling.strata import Strata, by_label, without_labels


class MLROS(RandomSampler):
    """Clone random rows of each minority label in turn, up to `percent` more rows.

    A label drops out when its IRLbl is expected to have reached the original MeanIR, counting the
    clones made for other labels. Fitting takes three passes over the labels.
    """

    def plan(self, data: Dataset, labels: Delayed) -> Delayed:
        rare = minority(data.label_counts.counts)
        together = data.reduce(_together, labels, rare, columns=data.layout.columns, merge=add)
        return task(self._take_turns, data.label_counts, rare, together)

    def _take_turns(self, known: LabelCounts, rare: np.ndarray, together: csr_array) -> Lottery:
        quotas = clones_by_label(budget_of(known.rows, self.percent), known.counts, together)
        return self.lottery(known.rows, partial(by_label, rare), known.counts[rare], quotas)


class MLRUS(RandomSampler):
    """Delete random rows that hold no minority label, up to `percent` of all rows.

    Fitting takes three passes over the labels.
    """

    deletes = True

    def plan(self, data: Dataset, labels: Delayed) -> Delayed:
        common = partial(without_labels, minority(data.label_counts.counts))
        size = data.reduce(_size, labels, common, columns=data.layout.columns, merge=add)
        return task(self._spend, data.label_counts.rows, common, size)

    def _spend(self, rows: int, common: Strata, size: int) -> Lottery:
        quota = min(size, budget_of(rows, self.percent))
        return self.lottery(rows, common, np.array([size]), np.array([quota]))


def _together(table: pa.Table, labels: Labels, rare: np.ndarray) -> csr_array:
    matrix = labels.read(table).astype(np.int64)
    return matrix[:, rare].T.tocsr() @ matrix


def _size(table: pa.Table, labels: Labels, stratum: Strata) -> int:
    return len(stratum(labels.read(table))[0])
