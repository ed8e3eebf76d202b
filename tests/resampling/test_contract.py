"""What holds for every resampler, and for chains of them."""

import pickle
from functools import cache

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from scipy.sparse import csc_matrix, issparse
from sklearn.base import clone

import dmlc
from dmlc.connection import connect
from dmlc.data.dataset import Dataset
from dmlc.errors import InputError
from dmlc.registry import SAMPLERS
from dmlc.resampling import make_sampler
from tests.helpers import cuts, partitioned
from tests.resampling.cases import (
    LABELS,
    LAYOUTS,
    feature_array,
    label_array,
    mixed_table,
    plain_table,
    resampled,
)

CHAINS = ["remedial+mlsmote", "mlsmote+ml-ros+remedial", "lp-ros+mlenn+ml-rus"]
SEEDED = ["lp-ros", "lp-rus", "ml-ros", "ml-rus", "mlsmote"]
every_sampler = pytest.mark.parametrize("method", SAMPLERS)
every_method = pytest.mark.parametrize("method", [*SAMPLERS, *CHAINS])


@cache
def expected(method):
    return resampled(make_sampler(method), mixed_table(), id="id")


def identities(table):
    return list(zip(table["_origin"].to_pylist(), table["_copy"].to_pylist(), strict=True))


def in_order(table):
    return table.sort_by([("_origin", "ascending"), ("_copy", "ascending")]).to_pylist()


@every_method
@settings(max_examples=3)
@given(at=cuts)
def test_any_partitioning_gives_the_same_rows(method, at):
    data = partitioned(mixed_table(), [*at, 0.3, 0.3], "y*")
    assert make_sampler(method).fit_resample(data).to_table().to_pylist() == (
        expected(method).to_pylist()
    )


@every_method
def test_shuffled_rows_with_an_id_give_the_same_set(method):
    shuffled = mixed_table().take(np.random.default_rng(0).permutation(300))
    assert in_order(resampled(make_sampler(method), shuffled, id="id")) == in_order(
        expected(method)
    )


@pytest.mark.parametrize("method", SEEDED)
def test_another_seed_gives_other_rows(method):
    other = resampled(make_sampler(method, seed=1), mixed_table(), id="id")
    assert other.to_pylist() != expected(method).to_pylist()


@every_method
def test_columns_and_types_are_kept(method):
    before, after = Dataset(mixed_table()).schema, expected(method).schema
    added = ["_origin", "_copy", *["_synthetic"] * ("mlsmote" in method)]
    assert after.names == before.names + added
    assert after.types[: len(before)] == before.types
    assert len(expected(method)) != 300


@every_method
def test_copies_are_told_apart_and_follow_their_source(method):
    rows = identities(expected(method))
    origins = [origin for origin, _ in rows]
    assert len(set(rows)) == len(rows)
    assert origins == sorted(origins) == expected(method)["id"].to_pylist()
    comments = [f"comment on row number {origin}" for origin in origins]
    assert expected(method)["comment"].to_pylist() == comments


@pytest.mark.parametrize("method", sorted({*SAMPLERS, *CHAINS} - {"remedial-paper"}))
def test_no_row_without_labels_is_made_up(method):
    table = expected(method)
    bare = table.filter(~label_array(table).any(axis=1))
    assert not bare["_copy"].to_numpy().any()
    assert not label_array(mixed_table())[bare["_origin"].to_numpy()].any()


@every_method
@pytest.mark.parametrize("layout", ["list", "text"])
def test_every_label_layout_gives_the_same_rows(method, layout):
    data = partitioned(mixed_table(layout), [0.02, 0.5], id="id", **LAYOUTS[layout])
    result = make_sampler(method).fit_resample(data)
    table = result.to_table()
    assert table["tags"].type == data.schema.field("tags").type
    assert (result.labels.read(table).toarray() == label_array(expected(method))).all()
    assert table.drop_columns("tags").to_pylist() == (
        expected(method).drop_columns(LABELS).to_pylist()
    )


@every_method
@pytest.mark.parametrize("container", [np.array, csc_matrix, pd.DataFrame])
def test_arrays_equal_a_dataset_and_stay_untouched(method, container):
    table, sampler = plain_table(), make_sampler(method)
    X, Y = container(feature_array(table)), container(label_array(table))
    X_new, Y_new = sampler.fit_resample(X, Y)
    whole = resampled(sampler, table, id="id")

    def dense(values):
        return values.toarray() if issparse(values) else np.asarray(values)

    assert type(X_new) is type(X) and type(Y_new) is type(Y)
    assert dense(Y_new).dtype == np.int8
    np.testing.assert_allclose(dense(X_new), feature_array(whole))
    np.testing.assert_array_equal(dense(Y_new), label_array(whole))
    np.testing.assert_array_equal(sampler.sample_indices_, whole["_origin"])
    assert sampler.synthetic_.any() == ("mlsmote" in method)
    np.testing.assert_array_equal(dense(X), feature_array(table))
    np.testing.assert_array_equal(dense(Y), label_array(table))


@every_sampler
def test_a_written_lake_is_resampled_again_with_its_hive_keys(method, tmp_path):
    days = np.where(np.arange(300) < 150, "007", "008")
    table = mixed_table("list").append_column("day", pa.array(days))
    Dataset(table, "tags", id="id").write(tmp_path / "raw", partition_by="day")
    first = make_sampler("mlsmote+ml-ros").fit_resample(dmlc.read(tmp_path / "raw"))
    first.write(tmp_path / "once")
    make_sampler(method).fit_resample(dmlc.read(tmp_path / "once")).write(tmp_path / "twice")
    twice = dmlc.read(tmp_path / "twice").to_table()
    lazily = make_sampler(method).fit_resample(first).to_table()
    assert in_order(twice) == in_order(lazily)
    assert len(set(identities(twice))) == len(twice)
    assert twice["day"].to_pylist() == days[twice["_origin"].to_numpy()].tolist()
    assert {path.name for path in (tmp_path / "twice").glob("day=*")} == {"day=007", "day=008"}


@every_sampler
@pytest.mark.parametrize("Y", [[[1, 0]], [[0, 0]] * 3, [[1, 1]] * 3, [[1, 0], [1, 0], [0, 1]]])
def test_tiny_data_passes_through(method, Y):
    X_new, Y_new = make_sampler(method).fit_resample(np.arange(len(Y))[:, None], np.array(Y))
    assert len(X_new) == len(Y_new) <= len(Y)


@every_sampler
def test_data_without_rows_is_refused(method):
    with pytest.raises(InputError, match="no rows"):
        resampled(make_sampler(method), plain_table()[:0])


@every_sampler
def test_samplers_clone_and_pickle(method):
    sampler = make_sampler(method, seed=7)
    assert pickle.loads(pickle.dumps(clone(sampler))).describe() == sampler.describe()


@every_sampler
def test_a_lazily_filtered_dask_frame_equals_its_rows(method):
    def odd_rows(table):
        return table.filter(table["id"].to_numpy() % 2 == 1)

    frame = dd.from_pandas(plain_table().to_pandas(), npartitions=2)
    fold = Dataset(frame, "y*", id="id").map_partitions(odd_rows, needs=["id"])
    sampler = make_sampler(method)
    assert sampler.fit_resample(fold).to_table() == resampled(
        sampler, odd_rows(plain_table()), id="id"
    )


def test_worker_processes_give_the_same_rows(cluster):
    method = "remedial+lp-ros+mlsmote+mlenn"
    data = partitioned(mixed_table(), [0.5], "y*", id="id")
    with connect(scheduler=cluster):
        remote = make_sampler(method).fit_resample(data).to_table()
    assert remote.to_pylist() == expected(method).to_pylist()


@pytest.mark.parametrize(
    ("method", "setting", "message"),
    [
        ("lp-ros", {"percent": -1}, "percent must be"),
        ("ml-ros", {"percent": float("nan")}, "percent must be"),
        ("ml-ros", {"percent": "10"}, "percent must be"),
        ("ml-rus", {"percent": 100}, "below 100"),
        ("lp-rus", {"seed": -1}, "seed must be"),
        ("mlenn", {"neighbours": 0}, "neighbours must be"),
        ("mlenn", {"threshold": 2}, "threshold must be"),
        ("mlsmote", {"neighbours": 2.5}, "neighbours must be"),
        ("mlsmote", {"percent": 5}, "takes no --percent"),
        ("remedial", {"quantile": 2}, "quantile must be"),
        ("remedial", {"quantile": 0.5, "threshold": 0.5}, "not both"),
        ("mlsmot", {}, "did you mean 'mlsmote'"),
    ],
)
def test_bad_settings_are_named(method, setting, message):
    with pytest.raises(InputError, match=message):
        resampled(make_sampler(method, **setting), plain_table())
