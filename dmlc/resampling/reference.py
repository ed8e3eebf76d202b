"""The reference rows in which every partition looks for neighbours, gathered on the workers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from dask.delayed import Delayed
from scipy.sparse import csr_array, issparse, vstack

from dmlc.cluster import gather, share, task
from dmlc.data.dataset import Dataset
from dmlc.data.identity import draw, row_keys, unit_keys
from dmlc.data.schema import project
from dmlc.data.shards import Coder
from dmlc.resampling.budgets import share_evenly
from dmlc.resampling.search import Answers, Points, Search
from dmlc.resampling.strata import Strata

REFERENCE_ROWS = 1_000_000
REFERENCE_BYTES = 96 << 20
"""Limits on the reference rows and their encoded features. Beyond them, strata are sampled."""
_QUERIES_PER_TASK = 1 << 15


@dataclass(frozen=True)
class Reference:
    """Rows as `points`, with their labels, their keys, and some of their columns as stored."""

    points: Points
    labels: csr_array
    keys: np.ndarray
    table: pa.Table

    @classmethod
    def join(cls, partitions: Sequence[Sequence["Reference"]]) -> "Reference":
        parts = [part for partition in partitions for part in partition]
        points = zip(*(vars(part.points).values() for part in parts), strict=True)
        return cls(
            Points(*(vstack(p, "csr") if issparse(p[0]) else np.concatenate(p) for p in points)),
            vstack([part.labels for part in parts], "csr"),
            np.concatenate([part.keys for part in parts]),
            pa.concat_tables(part.table for part in parts),
        )


def points_of(table: pa.Table, coder: Coder, rows: np.ndarray, strata: np.ndarray) -> Points:
    """Some rows of a batch, as a search takes them."""
    X = coder.encoder.encode(table.select(coder.encoder.columns).take(rows))
    return Points(X, unit_keys(table, coder.group)[rows], strata)


def plan_search(
    data: Dataset,
    coder: Coder,
    strata: Strata,
    sizes: np.ndarray,
    k: int,
    seed: int,
    columns: Sequence[str] = (),
) -> tuple[Delayed, Delayed]:
    """The `Reference` of strata of these sizes, with `columns`, and its `Search`. One pass."""
    kept = share_evenly(min(REFERENCE_ROWS, REFERENCE_BYTES // coder.encoder.row_bytes), sizes)
    choice = _Choice(coder, strata, kept / sizes, seed, columns)
    empty = project(data.full_schema, coder.columns).empty_table()
    parts = data.each(_collect, share(choice), empty, columns=coder.columns)
    reference = task(Reference.join, gather(*parts))
    search = task(_build, reference, k, seed)
    count = math.ceil(kept.sum() / _QUERIES_PER_TASK)
    answers = [task(_answer, search, reference, part, count) for part in range(count)]
    return reference, task(Search.remembering, search, gather(*answers))


@dataclass(frozen=True)
class _Choice:
    """Takes each row of a stratum as a reference row with that stratum's chance."""

    coder: Coder
    strata: Strata
    chances: np.ndarray
    seed: int
    columns: Sequence[str]

    def __call__(self, table: pa.Table) -> Reference:
        labels, keys = self.coder.labels.read(table), row_keys(table)
        rows, strata = self.strata(labels)
        chosen = draw(keys[rows], self.seed, "reference") < self.chances[strata]
        rows, strata = rows[chosen], strata[chosen]
        points = points_of(table, self.coder, rows, strata)
        return Reference(points, labels[rows], keys[rows], table.select(self.columns).take(rows))


def _collect(batches: Iterator[pa.Table], choice: _Choice, empty: pa.Table) -> list[Reference]:
    return list(map(choice, batches)) or [choice(empty)]


def _build(reference: Reference, k: int, seed: int) -> Search:
    return Search.build(reference.points, reference.keys, k, seed)


def _answer(search: Search, reference: Reference, part: int, parts: int) -> Answers:
    rows = np.array_split(np.argsort(reference.points.strata, kind="stable"), parts)[part]
    return search.answer(reference.points[rows])
