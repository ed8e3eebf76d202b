"""Which column does what, and what identifies a row."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given

import dmlc
from dmlc import Dataset, InputError
from dmlc.data.identity import keys_of
from tests.helpers import column_of, cuts, labelled_table, partitioned


def kinds(data):
    return {feature.column: feature.kind for feature in data.features}


def test_columns_are_named_by_lists_commas_and_globs():
    table = labelled_table(labels=3)
    for labels in ("y*", "y0, y1,y2", ["y2", "y[01]"], "Y*"):
        assert Dataset(table, labels).roles.labels == ("y0", "y1", "y2")
    assert Dataset(pa.table({"a,b": [1], "[a]": [1], "a": [1]}), "a,b").roles.labels == ("a,b",)
    assert Dataset(pa.table({"[a]": [1], "a": [1]}), "[a]").roles.labels == ("[a]",)


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"labels": "y00"}, "--labels names 'y00'.*did you mean 'y0'"),
        ({"labels": "y*", "id": "x*"}, "--id takes one column"),
        ({"labels": "y*", "group": "y0"}, "'y0' cannot be a label"),
        ({"labels": "y*", "label_sep": "|"}, "names one column"),
        ({}, "name them with --labels"),
    ],
)
def test_wrong_roles_are_refused(roles, message):
    with pytest.raises(InputError, match=message):
        dmlc.profile(Dataset(labelled_table(), **roles))


def test_features_are_whatever_a_learner_can_use(caplog):
    rows = np.arange(100)
    table = pa.table(
        {
            "y": rows % 2,
            "number": [None, 0.5] * 50,
            "flag": rows > 9,
            "colour": ["red", "blue"] * 50,
            "seen": pa.array(rows, pa.timestamp("s")),
            "vector": [[0.5, 1.0]] * 100,
            "ragged": [[0.5], [0.5, 1.0]] * 50,
            "serial": rows,
            "sku": [f"sku-{row}" for row in rows],
            "body": [f"the story of row {row}" for row in rows],
        }
    )
    assert kinds(Dataset(table, "y")) == {
        "number": "number",
        "flag": "number",
        "colour": "category",
        "seen": "time",
        "vector": "embedding",
    }
    assert "'serial', 'sku' left out of the features: it looks like an id" in caplog.text
    assert "'body' left out of the features: it looks like free text" in caplog.text
    asked = Dataset(table, "y", features="serial,flag", exclude="flag", text="body")
    assert kinds(asked) == {"serial": "number", "body": "text"}
    with pytest.raises(InputError, match="'ragged', but its lists have no common length"):
        kinds(Dataset(table, "y", features="ragged"))


def test_written_data_needs_no_flags_and_gains_no_features(tmp_path):
    table = labelled_table().append_column("day", [[1, 2] * 100])
    data = Dataset(table, "y*", id="id", group="x1")
    dmlc.Remedial().fit_resample(data).write(tmp_path / "out", partition_by="day")
    again = dmlc.read(tmp_path / "out")
    assert again.roles == data.roles
    assert list(kinds(again)) == list(kinds(dmlc.read(tmp_path / "out", "y0,y1"))) == ["x0"]


def test_roles_lapse_with_columns_that_another_tool_dropped(tmp_path):
    Dataset(labelled_table(), "y*", id="id", group="x1").write(tmp_path / "out")
    table = pq.read_table(tmp_path / "out").drop_columns(["id", "x1"])
    pq.write_table(table, tmp_path / "less.parquet")
    assert column_of(dmlc.read(tmp_path / "less.parquet"), "_origin") == list(range(200))


@given(cuts)
def test_a_row_is_known_by_its_id_or_else_its_position(at):
    table = pa.table({"name": list("aabcde")})
    assert column_of(partitioned(table, at), "_origin") == list(range(6))
    assert column_of(partitioned(table, at).cached(), "_origin") == list(range(6))
    assert column_of(partitioned(table, at, id="name"), "_origin") == list("aabcde")


def test_an_id_must_not_be_missing(tmp_path):
    with pytest.raises(InputError, match="id column 'name' has missing values"):
        Dataset(pa.table({"name": ["a", None]}), id="name").write(tmp_path / "out")


def test_keys_do_not_depend_on_how_values_are_stored():
    text = [pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())]
    for values, types in (([1, -2], [pa.int8(), pa.int64()]), (["a", "é"], text)):
        assert len({tuple(keys_of(pa.array(values, type_))) for type_ in types}) == 1


def test_a_partition_in_memory_travels_without_the_others():
    table = labelled_table(rows=20_000)
    (piece,), *_ = Dataset(table).source.partitions()
    assert len(pickle.dumps(piece)) < table.nbytes / 4
    assert pickle.loads(pickle.dumps(piece)) == piece
