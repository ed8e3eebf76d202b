"""What all resamplers share: the verb, the bookkeeping of copies, and chaining."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.base import BaseEstimator

from dmlc.cluster import compute
from dmlc.data.dataset import Dataset
from dmlc.data.identity import COPY, ORIGIN, SYNTHETIC
from dmlc.data.schema import with_column
from dmlc.errors import InputError


class Sampler(BaseEstimator, ABC):
    """A resampler. Subclasses store their settings and implement `resample`."""

    def fit_resample(self, X: Any, y: Any = None) -> Any:
        """Resample a Dataset into a lazy Dataset, or `(X, y)` into `(X, y)` of the same types.

        The statistics that decide the rows are computed now. For arrays, `sample_indices_` then
        gives each row's origin, and `synthetic_` marks the rows that were made up.
        """
        if isinstance(X, Dataset):
            resampled = self.resample(X)
            resampled.settings["resample"] = [*X.settings.get("resample", ()), self.describe()]
            return resampled
        from dmlc.data.arrays import features_like, from_arrays, labels_like

        if y is None:
            raise InputError("fit_resample takes a Dataset, or features and labels")
        resampled = self.resample(from_arrays(X, y))
        table = resampled.to_table(resampled.full_schema.names)
        self.sample_indices_ = table[ORIGIN].to_numpy()
        self.synthetic_ = table[SYNTHETIC].to_numpy()
        return features_like(X, table), labels_like(y, resampled.labels.read(table))

    @abstractmethod
    def resample(self, data: Dataset) -> Dataset:
        """Compute the statistics, and return the lazy result of `transformed`."""

    def describe(self) -> dict[str, Any]:
        """The method and its plain settings, for a manifest."""
        plain = {k: v for k, v in self.get_params(deep=False).items() if np.isscalar(v)}
        return {"method": type(self).__name__, **plain}


class Chain(Sampler):
    """Resamplers in turn, each with fresh statistics of what the one before it made."""

    def __init__(self, samplers: Sequence[Sampler]) -> None:
        self.samplers = samplers

    def resample(self, data: Dataset) -> Dataset:
        for sampler in self.samplers:
            data = sampler.resample(data)
        return data

    def describe(self) -> dict[str, Any]:
        return {"method": "Chain", "steps": [sampler.describe() for sampler in self.samplers]}


def check_whole(name: str, value: object, least: int) -> None:
    """Refuse a setting that is not a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of {least} or more, not {value!r}")


def check_fraction(name: str, value: object) -> None:
    """Refuse a setting that is not a number from 0 to 1."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be between 0 and 1, not {value!r}")


def transformed(
    data: Dataset,
    function: Callable[..., pa.Table],
    *args: Any,
    needs: Sequence[str] = (),
    synthesises: bool = False,
) -> Dataset:
    """The lazy result of a resampler's transform, with its bookkeeping columns.

    Batches have the labels, COPY and `needs`; a transform that draws lots needs ORIGIN too.
    """
    marks = synthesises or SYNTHETIC in data.schema.names
    schema = pa.schema([f for f in data.full_schema if marks or f.name != SYNTHETIC])
    needs = [*data.layout.columns, COPY, *needs, *([SYNTHETIC] if synthesises else [])]
    return data.map_partitions(function, *args, needs=needs, schema=schema)


def copy_stride(data: Dataset) -> int:
    """One more than the largest COPY so far. Computes if the data is already resampled."""
    if not data.is_resampled:
        return 1
    return 1 + compute("Counting copies", data.reduce(_last_copy, columns=[COPY], merge=max))[0]


def _last_copy(table: pa.Table) -> int:
    return int(table[COPY].to_numpy().max(initial=0))


def repeat_rows(table: pa.Table, times: np.ndarray, stride: int) -> tuple[pa.Table, np.ndarray]:
    """Each row that many times in a row, and the number of each repeat, from 0.

    A repeat's COPY grows by `stride`, so that no two copies of a row share one after any chain.
    """
    source = np.repeat(np.arange(len(table)), times)
    repeat = np.arange(len(source)) - np.repeat(np.cumsum(times) - times, times)
    table = pc.take(table, source, boundscheck=False)  # or every column would check them
    return with_column(table, COPY, pa.array(table[COPY].to_numpy() + stride * repeat)), repeat
