"""The profile as a reduction: count labels, then score each labelset against the counts."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce
from operator import itemgetter
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dask.delayed import Delayed
from scipy.sparse import csr_array

from dmlc.cluster import compute, keep, merge_tree, share, task
from dmlc.data.dataset import Dataset, require_dataset
from dmlc.data.files import Location, StorageOptions, Url
from dmlc.data.labels import LabelCounts, Layout, align
from dmlc.data.source import Partition
from dmlc.imbalance.labelsets import Census, LabelsetTable
from dmlc.imbalance.measures import ScumbleSums
from dmlc.imbalance.result import Profile
from dmlc.imbalance.state import State
from dmlc.threads import parallel_map

_KEPT_BYTES = 96 << 20
"""How much the workers may hold, in all, of labelset tables that save a second pass."""
_PROFILES: WeakKeyDictionary[Dataset, Profile] = WeakKeyDictionary()


def profile(
    data: Dataset, *, state: Url | None = None, storage_options: StorageOptions = None
) -> Profile:
    """Measure label imbalance. Computes, streaming the label columns, in bounded memory.

    It takes one pass, or two when labelsets hardly repeat. With `state`, a folder that keeps each
    file's labelset counts, only the rows of new and changed files are read.
    """
    require_dataset("profile", data)
    known = None if state is None else State(data, Location.of(state, storage_options))
    return _measure(data, known).with_features(_count_features(data, known))


def label_profile(data: Dataset) -> Profile:
    """The profile without a look at the features, which only TCS needs. Computes once."""
    return _PROFILES.get(data) or _measure(data, None)


def _measure(data: Dataset, state: State | None) -> Profile:
    if state is not None:
        stored = list(map(share, state.summaries(_labelset_tables, data.layout)))
        surveys = [task(_census, tables) for tables in stored]
        census = compute("Counting labels", merge_tree(Census.merge, surveys))[0]
    else:
        census, stored = _first_pass(data)
    data.label_counts = data.finish_counts(census.counts)
    census = replace(census, counts=data.label_counts)
    counts = share(census.counts)
    if stored:
        parts = [task(_score_tables, tables, counts) for tables in stored]
    else:
        parts = data.each(_score_batches, data.layout, counts, columns=data.layout.columns)
    sums = compute("Measuring SCUMBLE", merge_tree(ScumbleSums.merge, parts))[0]
    _PROFILES[data] = Profile.of(census, sums)
    return _PROFILES[data]


def _first_pass(data: Dataset) -> tuple[Census, list[Delayed]]:
    """The census, and each partition's labelset tables if all of them were small enough to keep."""
    columns = data.layout.columns
    budget = _KEPT_BYTES // data.count_partitions(columns)
    surveys = data.each(_survey, data.layout, budget, columns=columns)
    census = merge_tree(Census.merge, [task(itemgetter(0), survey) for survey in surveys])
    census, *stored = keep("Counting labels", [census, *(task(itemgetter(1), s) for s in surveys)])
    found, *dropped = compute("Counting labels", census, *(task(_is_none, t) for t in stored))
    return found, [] if any(dropped) else stored


def _survey(
    batches: Iterator[pa.Table], layout: Layout, budget: int
) -> tuple[Census, list[bytes] | None]:
    census, packed = Census.empty(), []
    for table in parallel_map(partial(LabelsetTable.read, layout), batches):
        census = census.merge(table.census())
        if budget >= 0:
            packed.append(table.pack())
            budget -= len(packed[-1])
    return census, packed if budget >= 0 else None


def _labelset_tables(pieces: Partition, layout: Layout) -> Iterator[bytes]:
    for piece in pieces:
        for batch in piece.read(layout.columns):
            yield LabelsetTable.read(layout, batch).pack()


def _census(packed: Iterable[bytes]) -> Census:
    return reduce(Census.merge, (LabelsetTable.unpack(p).census() for p in packed), Census.empty())


def _is_none(value: object) -> bool:
    return value is None


def _score_tables(packed: Iterable[bytes], counts: LabelCounts) -> ScumbleSums:
    return _score(map(LabelsetTable.unpack, packed), counts)


def _score_batches(batches: Iterator[pa.Table], layout: Layout, counts: LabelCounts) -> ScumbleSums:
    return _score((LabelsetTable.read(layout, batch) for batch in batches), counts)


def _score(tables: Iterable[LabelsetTable], counts: LabelCounts) -> ScumbleSums:
    def score(table: LabelsetTable) -> ScumbleSums:
        labelsets = align(table.labelsets, table.names, counts.names)
        return ScumbleSums.of(labelsets, table.rows, counts.counts)

    nothing = csr_array((0, len(counts.names)), dtype=np.int8)
    neutral = ScumbleSums.of(nothing, np.zeros(0, np.int64), counts.counts)
    return reduce(ScumbleSums.merge, parallel_map(score, tables), neutral)


def _count_features(data: Dataset, state: State | None) -> int:
    features = data.features_by(state.head) if state else data.features
    unnamed = [f.column for f in features if not f.width and f.kept is None]
    return sum(f.width for f in features) + sum(_width(data, name, state) for name in unnamed)


def _width(data: Dataset, column: str, state: State | None) -> int:
    """A sparse column without names has as many features as its indices span, from 0 or 1."""
    if state:
        spans = (json.loads(span) for group in state.summaries(_spans, column) for span in group)
        low, high = reduce(_widest, spans)
    else:
        whole = data.reduce(_span, columns=[column], merge=_widest)
        low, high = compute("Counting features", whole)[0]
    return high - low + 1


def _span(table: pa.Table) -> tuple[int, int]:
    indices = pc.list_flatten(pc.struct_field(table.column(0), "indices")).fill_null(1).to_numpy()
    return int(indices.min(initial=1)), int(indices.max(initial=0))


def _spans(pieces: Partition, column: str) -> Iterator[bytes]:
    return (json.dumps(_span(batch)).encode() for piece in pieces for batch in piece.read([column]))


def _widest(one: tuple[int, int], other: tuple[int, int]) -> tuple[int, int]:
    return min(one[0], other[0]), max(one[1], other[1])
