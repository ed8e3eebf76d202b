"""Data whose label factors are known: a generated lake, and any data set beside a shuffled copy."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import cycle

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from dmlc.data.dataset import Dataset
from dmlc.data.identity import salt
from dmlc.data.labels import IndicatorColumns
from dmlc.data.roles import Roles
from dmlc.data.source import Partition, Source
from dmlc.data.sparse import sparse_field, sparse_names
from dmlc.errors import InputError

_BLOCK_CELLS = 1 << 21
_BLOCKS_IN_A_PARTITION = 8
_FIRST_DAY = date(2027, 1, 1)


def planted_factors(labels: int, sizes: Sequence[int]) -> list[list[int]]:
    """Runs of labels of these sizes, repeated until every label is in one."""
    factors: list[list[int]] = []
    start, size = 0, cycle(sizes)
    while start < labels:
        factors.append(list(range(start, min(labels, start + next(size)))))
        start += len(factors[-1])
    return factors


def planted(
    rows: int = 100_000,
    labels: int = 16,
    features: int = 10,
    *,
    factor_sizes: Sequence[int] = (3, 2, 1, 1, 1),
    imbalance: float = 7.0,
    tags: bool = False,
    days: int = 0,
    seed: int = 0,
) -> Dataset:
    """A lazy data set of an `id`, normal features `x0`, ... and labels `y0`, ... in known factors.

    Label j is set when x . w_j + sin(2 x_a) x_b + 1.5 u + e exceeds a bar, where the hidden normal
    u is shared within a factor and e is logistic. The bar rises from 1 to 1 + `imbalance` over the
    labels. With `tags` they are one list column; with `days`, rows have a `date` from 2027-01-01.
    """
    if min(rows, labels, features, min(factor_sizes, default=0)) < 1:
        raise InputError("rows, labels, features and factor sizes must all be at least 1")
    if days < 0 or not math.isfinite(imbalance):
        raise InputError("days must be 0 or more, and imbalance a finite number")
    random = np.random.default_rng(salt(seed, "planted"))
    sizes = [len(factor) for factor in planted_factors(labels, factor_sizes)]
    chosen = random.random((features, labels)) < min(0.4, 4 / features)
    law = _Law(
        weights=(random.standard_normal((features, labels)) * chosen).astype(np.float32),
        waves=random.integers(features, size=(2, labels)),
        factor_of=np.repeat(np.arange(len(sizes)), sizes),
        bars=np.linspace(1, 1 + imbalance, labels),
        tags=tags,
        days=days,
        rows=rows,
        seed=seed,
    )
    step = max(1, _BLOCK_CELLS // (features + labels))
    blocks = [_Block(law, start, min(step, rows - start)) for start in range(0, rows, step)]
    source = _Generated(law.table(0, 0).schema, blocks)
    return Dataset(source, "tags" if tags else "y*", id="id", exclude="date" if days else None)


@dataclass(frozen=True)
class _Law:
    weights: np.ndarray
    waves: np.ndarray
    factor_of: np.ndarray
    bars: np.ndarray
    tags: bool
    days: int
    rows: int
    seed: int

    def table(self, start: int, rows: int) -> pa.Table:
        random = np.random.default_rng(salt(self.seed, "rows", start))
        X = random.standard_normal((len(self.weights), rows), np.float32)
        hidden = random.standard_normal((self.factor_of[-1] + 1, rows), np.float32)
        score = self.weights.T @ X + np.sin(2 * X[self.waves[0]]) * X[self.waves[1]]
        score += 1.5 * hidden[self.factor_of] + random.logistic(size=score.shape)
        Y, ids = score > self.bars[:, None], np.arange(start, start + rows)
        names = [f"y{j}" for j in range(len(Y))]
        columns = {"id": ids, **{f"x{j}": values for j, values in enumerate(X)}}
        if self.tags:
            held = csr_array(Y.T)
            words = pa.array(names).take(held.indices)
            columns["tags"] = pa.ListArray.from_arrays(held.indptr.astype(np.int32), words)
        else:
            columns |= dict(zip(names, Y.view(np.int8), strict=True))
        if self.days:
            dates = pa.array([str(_FIRST_DAY + timedelta(day)) for day in range(self.days)])
            columns["date"] = dates.take(ids * self.days // self.rows)
        return pa.table(columns)


@dataclass(frozen=True)
class _Block:
    law: _Law
    start: int
    rows: int

    @property
    def nbytes(self) -> int:
        return self.rows * (8 + 4 * len(self.law.weights) + len(self.law.bars))

    def read(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        yield self.law.table(self.start, self.rows).select(columns)


@dataclass
class _Generated(Source):
    blocks: Sequence[_Block]

    def partitions(self, columns: Sequence[str] | None = None) -> Sequence[Partition]:
        step = min(_BLOCKS_IN_A_PARTITION, math.ceil(len(self.blocks) / 4))
        return [self.blocks[start : start + step] for start in range(0, len(self.blocks), step)]


def duplicated(data: Dataset, seed: int = 0) -> Dataset:
    """The data beside a row-permuted copy, which is independent of it (Gasse et al. 2015).

    The copy's columns end in `_2`. Computes; the rows must fit in this process's memory.
    """
    if not isinstance(data.layout, IndicatorColumns):
        raise InputError("only data with a column for each label can be duplicated")
    table = data.to_table([*(feature.column for feature in data.features), *data.labels.columns])
    copy = table.take(np.random.default_rng(salt(seed, "duplicate")).permutation(len(table)))
    schema = pa.schema([*table.schema, *map(_renamed, table.schema)])
    both = pa.Table.from_arrays([*table.columns, *copy.columns], schema=schema)
    roles = data.roles
    chosen = roles.features or [feature.column for feature in data.features]
    twin = Dataset(
        both,
        roles=Roles(
            _twice(roles.labels),
            features=_twice(chosen),
            exclude=_twice(roles.exclude),
            text=_twice(roles.text),
        ),
    )
    twin.other_inputs = data.inputs
    return twin


def _twice(names: Sequence[str]) -> tuple[str, ...]:
    return (*names, *(f"{name}_2" for name in names))


def _renamed(field: pa.Field) -> pa.Field:
    if (names := sparse_names(field)) is None:
        return field.with_name(f"{field.name}_2")
    return sparse_field(f"{field.name}_2", [f"{name}_2" for name in names]).with_type(field.type)
