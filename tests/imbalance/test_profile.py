"""The profile against its definitions, under any partitioning, in a fixed number of passes."""

import json
import math
from importlib import import_module
from statistics import geometric_mean, mean, stdev

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dmlc
from dmlc import Dataset, InputError, Profile
from dmlc.exact import ExactSum
from dmlc.imbalance import labelsets
from tests.helpers import counting_computes, cuts, labelled_table, partitioned, put, recording_reads

profiling = import_module("dmlc.imbalance.profile")
tag_lists = st.lists(st.sets(st.sampled_from("aaaabbcdef")).map(sorted), min_size=2).filter(any)


def as_tags(rows):
    return pa.table({"tags": pa.array(rows, pa.list_(pa.string()))})


@given(tag_lists)
def test_measures_follow_their_definitions(rows):
    counts = {tag: sum(tag in row for row in rows) for tag in sorted(set().union(*rows))}
    irlbl = {tag: max(counts.values()) / count for tag, count in counts.items()}
    own = ([irlbl[tag] for tag in row] or [1] for row in rows)
    scumble = [1 - geometric_mean(ratios) / mean(ratios) for ratios in own]

    found = dmlc.profile(Dataset(as_tags(rows), "tags"))
    assert (found.rows, found.labelsets) == (len(rows), len(set(map(tuple, rows))))
    assert found.cardinality == pytest.approx(mean(map(len, rows)))
    assert found.density == pytest.approx(found.cardinality / len(counts))
    assert (found.mean_ir, found.max_ir) == pytest.approx(
        (mean(irlbl.values()), max(irlbl.values()))
    )
    assert found.scumble == pytest.approx(mean(scumble))
    assert (found.scumble_cv or 0) * found.scumble == pytest.approx(stdev(scumble))
    assert found.scumble_percentiles[::100] == pytest.approx(
        [min(scumble), max(scumble)], abs=2**-14
    )
    assert [(label.name, label.count) for label in found.labels] == list(counts.items())
    for label in found.labels:
        among = [value for value, row in zip(scumble, rows, strict=True) if label.name in row]
        assert (label.irlbl, label.scumble) == pytest.approx((irlbl[label.name], mean(among)))
        assert label.minority == (label.irlbl > found.mean_ir + 1e-9)
    pairs = found.concurrence
    assert pairs.rows == [
        [sum(rare in row and common in row for row in rows) for common in pairs.majority]
        for rare in pairs.minority
    ]


@given(cuts, st.integers(0, 9))
def test_any_partitioning_order_and_layout_give_the_same_bits(at, seed):
    table = labelled_table(labels=9).drop_columns("id")
    expected = dmlc.profile(Dataset(table, "y*")).to_dict()
    table = table.take(np.random.default_rng(seed).permutation(len(table)))
    assert dmlc.profile(partitioned(table, at, "y*")).to_dict() == expected
    names = table.column_names[:1:-1]
    tags = [[name for name in names if row[name]] for row in table.to_pylist()]
    listed = table.drop_columns(names).append_column("tags", [tags])
    assert dmlc.profile(partitioned(listed, at, "tags")).to_dict() == expected


@given(st.lists(st.floats(0, 1), min_size=1), st.integers(0))
def test_exact_sums_do_not_depend_on_where_they_are_cut(values, cut):
    def total(part):
        return ExactSum.of(np.array(part, float), np.full(len(part), 2**30))

    assert (total(values[cut:]) + total(values[:cut])).value == total(values).value
    assert total(values).value / 2**30 == pytest.approx(math.fsum(values))


@pytest.mark.parametrize("width", [1, 8, 63, 64, 65, 200])
def test_labelsets_are_told_apart_in_any_number_of_columns(width):
    cells = np.random.default_rng(0).random((300, width)) < 1 / (width + 1)
    found = dmlc.profile(Dataset(pa.table(list(cells.T), list(map(str, range(width)))), "*"))
    assert [label.count for label in found.labels] == cells.sum(axis=0).tolist()
    assert found.labelsets == len(np.unique(cells, axis=0))


def test_figures_that_do_not_exist_are_null():
    found = dmlc.profile(Dataset(pa.table({"never": [0, 0], "a": [1, 1], "b": [1, 1]}), "*"))
    assert (found.mean_ir, found.scumble, found.scumble_cv, found.tcs) == (1, 0, None, None)
    assert (found.labels[0].irlbl, found.labels[0].scumble) == (None, None)
    nothing = dmlc.profile(Dataset(pa.table({"never": [0]}), "*"))
    assert (nothing.mean_ir, nothing.max_ir, nothing.labelsets) == (None, None, 1)
    json.dumps([found.to_dict(), nothing.to_dict()], allow_nan=False)


@pytest.mark.parametrize(("rows", "message"), [([], "no rows"), ([[], None], "no labels at all")])
def test_nothing_to_measure_is_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        dmlc.profile(dmlc.read(put(tmp_path / "a.parquet", as_tags(rows)), "tags"))


def test_the_labels_are_read_once_or_twice_if_labelsets_are_too_many(tmp_path, monkeypatch):
    file = put(tmp_path / "a.parquet", labelled_table(labels=2))
    labels, peek = (str(file), ("y0", "y1")), (str(file), ("id",))
    with counting_computes() as graphs, recording_reads() as reads:
        data = dmlc.read(file, "y*")
        assert not graphs
        expected = dmlc.profile(data)
        dmlc.Remedial().fit_resample(data)
    assert reads == [labels, peek]
    assert len(graphs) == 4
    monkeypatch.setattr(profiling, "_KEPT_BYTES", 0)
    with recording_reads() as reads:
        assert dmlc.profile(dmlc.read(file, "y*")) == expected
    assert reads == [labels, labels, peek]


def test_labelsets_beyond_the_limit_are_estimated_and_said_to_be(monkeypatch):
    monkeypatch.setattr(labelsets, "EXACT_LABELSETS", 1024)
    table = pa.table({f"y{bit}": np.arange(30_000) >> bit & 1 for bit in range(15)})
    exact = dmlc.profile(Dataset(table[:1024], "y*"))
    assert (exact.labelsets, exact.labelsets_estimated) == (1024, False)
    found = dmlc.profile(Dataset(table, "y*"))
    assert found.labelsets_estimated
    assert found.labelsets == pytest.approx(30_000, rel=0.1)
    assert "about" in found.headline()
    assert dmlc.profile(partitioned(table, [0.01, 0.7], "y*")) == found


def test_a_saved_profile_loads(tmp_path):
    found, path = dmlc.profile(Dataset(labelled_table(), "y*")), tmp_path / "profile.json"
    path.write_text(json.dumps(found.to_dict()))
    assert Profile.load(path) == found
    for text in ("{}", "[", json.dumps(found.to_dict() | {"format": 2})):
        path.write_text(text)
        with pytest.raises(InputError, match=r"cannot read .*profile\.json"):
            Profile.load(path)
