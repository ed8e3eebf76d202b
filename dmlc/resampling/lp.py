"""LP-ROS and LP-RUS (Charte et al. 2015): even out the sizes of whole labelsets."""

from abc import abstractmethod
from functools import partial

import numpy as np
import pyarrow as pa
from dask.delayed import Delayed

from dmlc.cluster import task
from dmlc.data.dataset import Dataset
from dmlc.data.identity import draw
from dmlc.data.labels import Labels
from dmlc.errors import InputError
from dmlc.resampling.budgets import budget_of, room_above_mean, room_below_mean, share_evenly
from dmlc.resampling.lottery import Lottery
from dmlc.resampling.randomised import RandomSampler
from dmlc.resampling.strata import NO_LABELS, LabelsetSizes, by_labelset


class _LabelsetSampler(RandomSampler):
    @abstractmethod
    def room(self, labelsets: LabelsetSizes) -> np.ndarray:
        """The most rows that each labelset may gain or lose."""

    def plan(self, data: Dataset, labels: Delayed) -> Delayed:
        return task(self._share_budget, data.reduce(_sizes, labels, columns=data.layout.columns))

    def _share_budget(self, labelsets: LabelsetSizes) -> Lottery:
        rows = int(labelsets.checked().sizes.sum())
        if not rows:
            raise InputError("the data has no rows")
        turns = np.argsort(draw(labelsets.keys, self.random_state, "turn"))
        quotas = np.empty_like(labelsets.sizes)
        quotas[turns] = share_evenly(budget_of(rows, self.percent), self.room(labelsets)[turns])
        used = quotas > 0
        strata = partial(by_labelset, labelsets.keys[used])
        return self.lottery(rows, strata, labelsets.sizes[used], quotas[used])


class LPROS(_LabelsetSampler):
    """Clone random rows of the labelsets that are smaller than the mean, up to `percent` more rows.

    The labelsets share the budget evenly, and none grows past the mean. Rows without labels are
    not cloned. Fitting takes two passes over the labels; the labelset sizes must fit in a worker.
    """

    def room(self, labelsets: LabelsetSizes) -> np.ndarray:
        return np.where(labelsets.keys == NO_LABELS, 0, room_below_mean(labelsets.sizes))


class LPRUS(_LabelsetSampler):
    """Delete random rows of the labelsets that are larger than the mean, up to `percent` of all.

    The labelsets share the budget evenly, and none shrinks past the mean. Fitting takes two passes
    over the labels; the labelset sizes must fit in a worker.
    """

    deletes = True

    def room(self, labelsets: LabelsetSizes) -> np.ndarray:
        return room_above_mean(labelsets.sizes)


def _sizes(table: pa.Table, labels: Labels) -> LabelsetSizes:
    return LabelsetSizes.of(labels.read(table))
