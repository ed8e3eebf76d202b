"""What the random resamplers share: a quota of rows for each stratum, cloned or deleted."""

import math
from abc import abstractmethod
from numbers import Real
from operator import attrgetter
from typing import ClassVar

import numpy as np
import pyarrow as pa
from dask.delayed import Delayed

from dmlc.cluster import compute, keep, share, task
from dmlc.data.dataset import Dataset
from dmlc.data.identity import COPY, ORIGIN, row_keys, salt
from dmlc.data.labels import Labels
from dmlc.errors import InputError
from dmlc.resampling.base import Sampler, check_whole, copy_stride, repeat_rows, transformed
from dmlc.resampling.lottery import Lottery, Window
from dmlc.resampling.strata import Strata

_SPREADS = (6, 60, 1e18)
"""Window widths. The first misses about once in 10^8 strata, unless many rows share an id."""


class RandomSampler(Sampler):
    """Clones or deletes random rows, up to `percent` of them. Subclasses plan from where."""

    deletes: ClassVar[bool] = False

    def __init__(self, percent: float = 10, random_state: int = 0) -> None:
        self.percent = percent
        self.random_state = random_state

    @abstractmethod
    def plan(self, data: Dataset, labels: Delayed) -> Delayed:
        """A task that ends in `self.lottery`. `labels` is the shared `data.labels`."""

    def lottery(self, rows: int, strata: Strata, sizes: np.ndarray, quotas: np.ndarray) -> Lottery:
        """The count of all `rows` gives fresh lots to data that this sampler has seen before."""
        return Lottery.of(strata, sizes, quotas, salt(self.random_state, type(self).__name__, rows))

    def resample(self, data: Dataset) -> Dataset:
        self._check_settings()
        labels = share(data.labels)
        lottery = _settled(data, labels, self.plan(data, labels))
        if self.deletes:
            return transformed(data, _delete, labels, lottery, needs=[ORIGIN])
        return transformed(data, _clone, labels, lottery, copy_stride(data), needs=[ORIGIN])

    def _check_settings(self) -> None:
        check_whole("the seed", self.random_state, 0)
        limit = 100 if self.deletes else math.inf
        if not isinstance(self.percent, Real) or not 0 <= self.percent < limit:
            allowed = "0 or more and below 100" if self.deletes else "a finite number of 0 or more"
            raise InputError(f"percent must be {allowed}, not {self.percent!r}")


def _settled(data: Dataset, labels: Delayed, lottery: Delayed) -> Delayed:
    """The lottery with its cuts, left on the workers. One pass over the labels, seldom more."""
    [lottery] = keep("Planning the resampling", [lottery])
    columns = [*data.layout.columns, ORIGIN, COPY]
    for spread in _SPREADS:
        window = data.reduce(_window, labels, lottery, spread, columns=columns)
        [lottery] = keep("Drawing lots", [task(Lottery.settle, lottery, window)])
        if compute("Drawing lots", task(attrgetter("is_settled"), lottery))[0]:
            return lottery
    raise InputError("the rows changed between two passes; resample data that holds still")


def _window(table: pa.Table, labels: Labels, lottery: Lottery, spread: float) -> Window:
    return lottery.window(labels.read(table), row_keys(table), spread)


def _clone(table: pa.Table, labels: Labels, lottery: Lottery, stride: int) -> pa.Table:
    return repeat_rows(table, 1 + lottery.picks(labels.read(table), row_keys(table)), stride)[0]


def _delete(table: pa.Table, labels: Labels, lottery: Lottery) -> pa.Table:
    return table.take(np.flatnonzero(lottery.picks(labels.read(table), row_keys(table)) == 0))
