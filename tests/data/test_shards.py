"""Which rows reach which shard, and what each then weighs."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings

import dmlc
from dmlc import InputError
from dmlc.cluster import compute
from dmlc.data.shards import Encoded, Sharding
from tests.helpers import cuts, labelled_table, partitioned

ROWS = 2000
RARE = {5, 6, 1999}
TABLE = pa.table(
    {
        "x": np.arange(float(ROWS)),
        "y_common": np.arange(ROWS) < ROWS / 2,
        "y_rare": np.isin(np.arange(ROWS), list(RARE)),
    }
)


def drawn(shard_rows, max_shards=None, table=TABLE, at=(), seed=0, **roles):
    """The shards and the count of rows used."""
    encoded = Encoded.of(partitioned(table, at, "y*", **roles), seed)
    sharding = Sharding.for_training(encoded.data, encoded.coder, seed, shard_rows, max_shards)
    shards, used = encoded.shards(sharding)
    *shards, used = compute("", *shards, used)
    return shards, used


def rows_in(*shards):
    return {int(row) for shard in shards for row in shard.X[:, 0]}


def test_data_that_fits_is_one_shard_of_equal_weights():
    (shard,), used = drawn(None)
    assert used == len(rows_in(shard)) == ROWS
    assert (shard.weight == 1).all()


def test_shards_share_out_every_row_and_each_holds_the_rare_ones():
    shards, used = drawn(450)
    assert used == len(rows_in(*shards)) == ROWS
    assert sum(map(len, shards)) == ROWS + 4 * len(RARE)
    for shard in shards:
        assert rows_in(shard) >= RARE
        assert len(shard) <= 450
        assert shard.Y[:, [0]].mean() == pytest.approx(0.5, abs=0.08)
        assert shard.weight @ shard.Y.toarray()[:, 1] == pytest.approx(len(RARE) / 5)


def test_under_a_cap_the_rows_used_are_counted_and_any_row_may_be_among_them():
    ever = set()
    for seed in range(25):
        shards, used = drawn(400, 2, seed=seed)
        assert len(shards) == 2
        assert used == len(rows_in(*shards)) == pytest.approx(800, rel=0.1)
        ever |= rows_in(*shards)
    assert len(ever) == ROWS


def test_labels_of_one_row_survive_even_where_they_outnumber_a_shards_rows():
    tags = [[f"t{row}"] if row < 150 else [] for row in range(ROWS)]
    shards, _ = drawn(100, 2, pa.table({"x": TABLE["x"], "y": tags}))
    assert all(rows_in(shard) >= set(range(150)) for shard in shards)


@settings(max_examples=8)
@given(cuts)
def test_shards_are_the_same_for_any_partitioning(at):
    (expected, count), (found, used) = drawn(300, 3), drawn(300, 3, at=at)
    assert used == count
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_array_equal(one.X, other.X)
        np.testing.assert_array_equal(one.weight, other.weight)
        np.testing.assert_array_equal(one.Y.toarray(), other.Y.toarray())


@pytest.mark.parametrize("limits", [(0, None), (None, 0), (100, 2.5)])
def test_impossible_limits_are_refused(limits):
    with pytest.raises(InputError, match="--shard-rows and --max-shards must be whole numbers"):
        drawn(*limits)


def test_shards_that_miss_every_row_are_refused():
    with pytest.raises(InputError, match=r"drew no rows.*--group"):
        drawn(10, 1, pa.table({"x": TABLE["x"], "y": [0] * ROWS, "shop": [1] * ROWS}), id="shop")


@pytest.mark.parametrize(
    "sampler",
    [dmlc.Remedial(), dmlc.MLROS(), dmlc.MLSMOTE(), dmlc.Chain([dmlc.Remedial(), dmlc.LPROS()])],
    ids=repr,
)
def test_the_originals_of_resampled_rows_are_the_rows_before(sampler):
    before = Encoded.of(dmlc.Dataset(labelled_table(), "y*", id="id"), 0)
    after = Encoded(sampler.fit_resample(before.data), before.coder, 0)
    expected, resampled, found = compute(
        "", before.sample(999), after.sample(999), after.originals(999)
    )
    assert len(resampled) > len(expected)
    np.testing.assert_array_equal(found.X, expected.X)
    np.testing.assert_array_equal(found.Y.toarray(), expected.Y.toarray())
