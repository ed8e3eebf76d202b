"""A uniform sample of rows that does not depend on the partitioning."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from dask.delayed import Delayed

from dmlc.cluster import merge_tree, task
from dmlc.data.dataset import Dataset
from dmlc.data.identity import COPY, ORIGIN, draw, row_keys
from dmlc.data.schema import project

_LOT = "_lot"


def sample(data: Dataset, columns: Sequence[str], rows: int, *purpose: object) -> Delayed:
    """A table of the `rows` rows, or all, that drew the lowest lots, in that order. One pass.

    It has ORIGIN and COPY besides `columns`, and must fit a few times in one worker.
    """
    names = list(dict.fromkeys([*columns, ORIGIN, COPY]))
    empty = project(data.full_schema, names).append(pa.field(_LOT, pa.float64())).empty_table()
    parts = data.each(_sample_partition, empty, rows, purpose, columns=names)
    return task(_without_lots, merge_tree(partial(_lowest, rows), parts))


def _sample_partition(
    batches: Iterator[pa.Table], kept: pa.Table, rows: int, purpose: Sequence[object]
) -> pa.Table:
    for batch in batches:
        lots = draw(row_keys(batch), *purpose)
        chosen = np.argsort(lots, kind="stable")[:rows]
        if len(kept) == rows:
            chosen = chosen[lots[chosen] < kept[_LOT][-1].as_py()]
        drawn = batch.take(chosen).append_column(_LOT, [lots[chosen]])
        kept = _lowest(rows, kept, drawn) if len(kept) else drawn
    return kept


def _lowest(rows: int, one: pa.Table, other: pa.Table) -> pa.Table:
    if not len(one) or not len(other):
        return one if len(one) else other
    both = pa.concat_tables([one, other])
    return both.take(np.argsort(both[_LOT].to_numpy(), kind="stable")[:rows])


def _without_lots(table: pa.Table) -> pa.Table:
    return table.drop_columns(_LOT)
