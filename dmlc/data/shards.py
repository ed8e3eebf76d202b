"""Bounded random shards of encoded rows, drawn across all partitions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from numbers import Integral
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from dask.delayed import Delayed
from scipy.sparse import csr_array

from dmlc.cluster import compute, share, task
from dmlc.data.dataset import Dataset
from dmlc.data.encoder import Encoder
from dmlc.data.identity import BOOKKEEPING, COPY, ORIGIN, SYNTHETIC, draw, keys_of, unit_keys
from dmlc.data.labels import Labels
from dmlc.data.rows import Rows
from dmlc.data.sample import sample
from dmlc.data.schema import project
from dmlc.errors import InputError

SHARD_ROWS = 200_000
SHARD_BYTES = 192 << 20
MAX_SHARDS = 16
SAMPLE_BYTES = 768 << 20
_RARE_ROWS = 50
_ENCODER_ROWS = 20_000
_ENCODER_VALUES = 4_000_000


def fit_encoder(data: Dataset, seed: int) -> Delayed:
    """The encoder of the data's features, from a seeded sample. One pass."""
    features = data.features
    dense = sum(feature.width for feature in features if feature.kind != "sparse")
    rows = min(_ENCODER_ROWS, max(1000, _ENCODER_VALUES // max(1, dense)))
    columns = [feature.column for feature in features]
    return task(Encoder.fit, features, sample(data, columns, rows, seed, "encoder"))


@dataclass(frozen=True)
class Coder:
    """Turns batches of a data set into `Rows`."""

    encoder: Encoder
    labels: Labels
    group: str | None

    @classmethod
    def fit(cls, data: Dataset, seed: int) -> "Coder":
        """Computes: a pass for the encoder, and one for the names of tags if they are not known."""
        labels = data.labels
        return cls(
            compute("Surveying features", fit_encoder(data, seed))[0], labels, data.roles.group
        )

    @property
    def columns(self) -> list[str]:
        group = [self.group] if self.group else []
        return list(
            dict.fromkeys([*self.encoder.columns, *self.labels.columns, *group, *BOOKKEEPING])
        )

    def rows(self, table: pa.Table) -> Rows:
        return Rows(
            X=self.encoder.encode(table),
            Y=self.labels.read(table),
            key=keys_of(table[ORIGIN]),
            unit=unit_keys(table, self.group),
            copy=table[COPY].to_numpy(),
            synthetic=table[SYNTHETIC].to_numpy(),
            weight=np.ones(len(table)),
        )

    def fitting_rows(self, most: int = SHARD_ROWS) -> int:
        """How many rows, up to `most`, a shard has room for."""
        return max(1, min(most, SHARD_BYTES // self.encoder.row_bytes))


@dataclass(frozen=True)
class Sharding:
    """Which rows go where. Each row draws a lot in [0, 1); shard s takes those near s / `count`.

    A shard's window is `share` wide. For a row with a rare label it is wider, by `chance`, so that
    each shard sees that label; the row then weighs that much less.
    """

    count: int
    share: float
    chance: np.ndarray | None
    seed: int

    @classmethod
    def for_training(
        cls, data: Dataset, coder: Coder, seed: int, shard_rows: int | None, max_shards: int | None
    ) -> "Sharding":
        """Computes the label counts. Nothing here depends on the cluster or the partitioning."""
        limits = [limit for limit in (shard_rows, max_shards) if limit is not None]
        if not all(isinstance(limit, Integral) and limit >= 1 for limit in limits):
            raise InputError("--shard-rows and --max-shards must be whole numbers of at least 1")
        counts = data.label_counts
        size = shard_rows or coder.fitting_rows()
        room = SAMPLE_BYTES // (size * coder.encoder.row_bytes)
        count = min(math.ceil(counts.rows / size), max_shards or max(2, min(MAX_SHARDS, room)))
        share = min(1 / count, size / counts.rows)
        # Rare rows add a quarter to a shard at most, unless that leaves no room for one of each.
        floor = min(_RARE_ROWS, max(1, size / 4 / len(counts.counts)))
        chance = np.minimum(1, floor / np.maximum(1, counts.counts))
        return cls(count, share, chance if share < 1 else None, seed)

    def windows(self, labels: csr_array) -> np.ndarray:
        widths = np.full(labels.shape[0], self.share)
        if self.chance is not None:
            rows = np.repeat(np.arange(labels.shape[0]), np.diff(labels.indptr))
            rare = self.chance[labels.indices] > self.share
            np.maximum.at(widths, rows[rare], self.chance[labels.indices[rare]])
        return widths


@dataclass
class Encoded:
    """A data set, and the way to draw its rows into memory. Equal draws share their tasks."""

    data: Dataset
    coder: Coder
    seed: int
    _drawn: dict[Any, tuple[list[Delayed], Delayed]] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Dataset, seed: int) -> "Encoded":
        return cls(data, Coder.fit(data, seed), seed)

    def sample(self, rows: int) -> Delayed:
        """About this many `Rows`, or all, or as many as fit a shard, whatever their labels."""
        share = min(1, self.coder.fitting_rows(rows) / self.data.label_counts.rows)
        return self.shards(Sharding(1, share, None, self.seed))[0][0]

    def originals(self, rows: int) -> Delayed:
        """The sample as it was before any resampling."""
        return task(Rows.originals, self.sample(rows))

    def shards(self, sharding: Sharding) -> tuple[list[Delayed], Delayed]:
        """Each shard's `Rows`, and how many distinct rows they hold together. One pass."""
        key = sharding.count, sharding.share, sharding.chance is None
        if key not in self._drawn:
            columns = self.coder.columns
            empty = project(self.data.full_schema, columns).empty_table()
            parts = self.data.each(_deal, share(self.coder), sharding, empty, columns=columns)
            *hands, used = (
                [task(itemgetter(n), p) for p in parts] for n in range(sharding.count + 1)
            )
            self._drawn[key] = [task(_shard, *hand) for hand in hands], task(_total, *used)
        return self._drawn[key]


def _deal(batches: Iterator[pa.Table], coder: Coder, sharding: Sharding, empty: pa.Table) -> list:
    """One partition's rows for each shard, and last how many of its rows were used."""
    hands: list[list[Rows]] = [[] for _ in range(sharding.count)]
    used = 0
    for batch in batches:
        if sharding.share == 1:
            hands[0].append(coder.rows(batch))
            used += len(batch)
            continue
        widths = sharding.windows(coder.labels.read(batch))
        lots = draw(keys_of(batch[ORIGIN]), sharding.seed, "shard")
        member = [(lots - s / sharding.count) % 1 < widths for s in range(sharding.count)]
        chosen = np.flatnonzero(np.any(member, axis=0))
        rows = replace(coder.rows(batch.take(chosen)), weight=sharding.share / widths[chosen])
        for hand, within in zip(hands, member, strict=True):
            hand.append(rows[np.flatnonzero(within[chosen])])
        used += len(chosen)
    return [*(hand or [coder.rows(empty)] for hand in hands), used]


def _shard(*hands: list[Rows]) -> Rows:
    return Rows.join([rows for hand in hands for rows in hand])


def _total(*counts: int) -> int:
    if not any(counts):
        raise InputError(
            "the shards drew no rows; raise --shard-rows, or if many rows share an --id, "
            "name that column with --group instead"
        )
    return sum(counts)
