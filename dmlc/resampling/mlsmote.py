"""MLSMOTE (Charte et al. 2015): make up rows between neighbours that share a minority label."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from dmlc.cluster import keep, task
from dmlc.data.dataset import Dataset
from dmlc.data.features import Feature
from dmlc.data.identity import SYNTHETIC, draw, row_keys
from dmlc.data.shards import Coder
from dmlc.imbalance.measures import minority
from dmlc.resampling.base import Sampler, check_whole, copy_stride, repeat_rows, transformed
from dmlc.resampling.blending import Blender, Families, blender_for, can_blend
from dmlc.resampling.reference import Reference, plan_search, points_of
from dmlc.resampling.search import Search
from dmlc.resampling.strata import Strata, by_label


class MLSMOTE(Sampler):
    """For each minority label of a row, add a synthetic row among its `neighbours` with that label.

    Numbers, times, embeddings and sparse features lie between the seed and one neighbour.
    Categories and 0/1 features take the mode of the seed and all its neighbours, and a label is set
    when more than half of them hold it. Other columns are the seed's. Fitting takes a pass over the
    labels and two over the features, and leaves an index of bounded size with each worker.
    """

    def __init__(self, neighbours: int = 5, random_state: int = 0) -> None:
        self.neighbours = neighbours
        self.random_state = random_state

    def resample(self, data: Dataset) -> Dataset:
        check_whole("neighbours", self.neighbours, 1)
        check_whole("the seed", self.random_state, 0)
        counts, seed = data.label_counts.counts, self.random_state
        coder, rare = Coder.fit(data, seed), minority(counts)
        strata = partial(by_label, rare)
        fixed = {data.roles.id, data.roles.group, *data.keys}
        features = [
            f
            for f in data.features
            if f.column not in fixed and can_blend(f, data.schema.field(f.column).type)
        ]
        reference, search = plan_search(
            data, coder, strata, counts[rare], self.neighbours, seed, [f.column for f in features]
        )
        maker = task(_Maker.of, coder, strata, features, reference, search, seed)
        [maker] = keep("Finding neighbours", [maker])
        return transformed(
            data, _synthesise, maker, copy_stride(data), needs=coder.columns, synthesises=True
        )


@dataclass(frozen=True)
class _Maker:
    coder: Coder
    strata: Strata
    blenders: dict[str, Blender]
    reference: csr_array
    search: Search
    seed: int

    @classmethod
    def of(
        cls,
        coder: Coder,
        strata: Strata,
        features: Sequence[Feature],
        reference: Reference,
        search: Search,
        seed: int,
    ) -> "_Maker":
        blenders = {f.column: blender_for(f, reference.table[f.column]) for f in features}
        return cls(coder, strata, blenders, reference.labels, search, seed)

    def families(self, table: pa.Table, labels: csr_array) -> tuple[np.ndarray, Families]:
        """The seed of each synthetic row, in rising order, and its neighbours."""
        seeds, strata = self.strata(labels)
        neighbours = self.search.neighbours(points_of(table, self.coder, seeds, strata))
        keys = row_keys(table)[seeds] + strata.astype(np.uint64)
        choices, gaps = draw(keys, self.seed, "partner"), draw(keys, self.seed, "gap")
        found = neighbours[:, 0] >= 0
        return seeds[found], Families.of(neighbours[found], choices[found], gaps[found])

    def make(self, seeds: pa.Table, labels: csr_array, families: Families) -> pa.Table:
        """Copies of the seeds, whose labels are `labels`, turned into synthetic rows."""
        columns = dict(zip(seeds.column_names, seeds.columns, strict=True))
        for name, blender in self.blenders.items():
            columns[name] = blender.blend(columns[name].combine_chunks(), families)
        columns[SYNTHETIC] = pa.repeat(True, len(seeds))
        made = pa.Table.from_arrays(list(columns.values()), schema=seeds.schema)
        voted = families.majority(labels, self.reference, seed_vote=1)
        return self.coder.labels.rewrite(made, np.arange(len(made)), voted)


def _synthesise(table: pa.Table, maker: _Maker, stride: int) -> pa.Table:
    labels = maker.coder.labels.read(table)
    seeds, families = maker.families(table, labels)
    if not len(seeds):
        return table
    copies, repeat = repeat_rows(table, 1 + np.bincount(seeds, minlength=len(table)), stride)
    is_new = repeat > 0
    made = maker.make(copies.take(np.flatnonzero(is_new)), labels[seeds], families)
    places = np.where(is_new, len(table) + np.cumsum(is_new), np.cumsum(~is_new)) - 1
    return pa.concat_tables([table, made]).take(places)
