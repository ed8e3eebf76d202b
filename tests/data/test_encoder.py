"""From columns of every kind to the matrix that learners take."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import HashingVectorizer

import dmlc
from dmlc import InputError
from dmlc.data import encoder as encoding
from dmlc.data import shards
from dmlc.data.sparse import from_csr, sparse_field
from dmlc.learners.base import dense
from tests.helpers import cuts, partitioned


def fitted(table, at=(), **roles):
    table = pa.table(table)
    labelled = table.append_column("y", [np.zeros(len(table), np.int8)])
    return shards.Coder.fit(partitioned(labelled, at, "y", **roles), 0).encoder


def encoded(encoder, table):
    """Each column of the matrix, by its name."""
    X = dense(encoder.encode(pa.table(table)))
    assert X.dtype == np.float32
    return {encoder.name(index): X[:, index].tolist() for index in range(encoder.width)}


def sparse_table(rows, names=None):
    schema = pa.schema([sparse_field("s", names)])
    return pa.Table.from_arrays([from_csr(csr_array(np.array(rows)))], schema=schema)


def test_missing_numbers_become_the_median_and_are_marked():
    table = {"a": [1, None, 2, 9, np.nan, np.inf], "b": [5, 1, 2, 3, 4, 3]}
    encoder = fitted(table)
    assert encoded(encoder, table) == {
        "a": [1, 2, 2, 9, 2, 2],
        "b": table["b"],
        "a missing": [0, 1, 0, 0, 1, 1],
    }
    assert encoded(encoder, {"b": [None], "a": [7]}) == {"a": [7], "b": [3], "a missing": [0]}


def test_the_matrix_is_finite_however_large_the_numbers():
    table = pa.table({"a": [3e38, 3e38, 1e300, None]})
    assert np.isfinite(fitted(table).encode(table)).all()


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (True, {"a": [1]}),
        (Decimal("2.5"), {"a": [2.5]}),
        (timedelta(minutes=2), {"a": [120]}),
        (time(1, 0), {"a": [3600]}),
        (date(1970, 1, 5), {"a": [4], "a weekday": [0], "a hour": [0]}),
        (datetime(1969, 12, 28, 18), {"a": [-3.25], "a weekday": [6], "a hour": [18]}),
        ([0.5, 2.0], {"a[0]": [0.5], "a[1]": [2]}),
    ],
)
def test_every_kind_of_number_is_read_and_may_be_missing(value, expected):
    encoder = fitted({"a": [value]})
    assert encoded(encoder, {"a": [value]}) == expected
    assert encoded(encoder, {"a": [value, None]}) == {k: v * 2 for k, v in expected.items()}
    assert encoder.encode(pa.table({"a": [value]})[:0]).shape == (0, len(expected))


def test_categories_are_found_by_value_and_an_unseen_one_sets_nothing():
    encoder = fitted({"c": ["red", "red", "blue", None], "d": ["1", "1", "1", "2"]})
    later = {"d": [2, 1, 3], "c": pa.array([None, "green", "red"]).dictionary_encode()}
    assert encoded(encoder, later) == {
        "c=red": [0, 0, 1],
        "c=blue": [0, 0, 0],
        "c missing": [1, 0, 0],
        "d=2": [1, 0, 0],
    }


def test_only_the_most_frequent_of_many_levels_are_kept_and_sparsely(monkeypatch):
    monkeypatch.setattr(encoding, "MAX_LEVELS", 300)
    table = pa.table({"c": [f"level{n}" for n in [*range(300), *range(400)]]})
    X = fitted(table).encode(table)
    assert isinstance(X, csr_array)
    assert X.sum(axis=1).tolist() == [1] * 600 + [0] * 100


def test_sparse_features_are_found_by_name():
    encoder = fitted(sparse_table([[1, 0, 3]], "abc"), exclude="b")
    assert encoded(encoder, sparse_table([[np.nan, 5, 6, 7]], "czab")) == {"a": [6], "c": [0]}
    with pytest.raises(InputError, match="lacks 'c'"):
        encoder.encode(sparse_table([[1, 2]], "ab"))


def test_sparse_features_without_names_keep_their_width():
    encoder = fitted(sparse_table([[0, 2]]))
    assert encoded(encoder, sparse_table([[1, 0, 3]])) == {"s[0]": [1], "s[1]": [0]}


def test_text_is_hashed_as_scikit_learn_does():
    table = pa.table({"title": ["Dask scales", None], "body": ["scales out, out", None]})
    encoder = fitted(table, text="title,body")
    expected = HashingVectorizer(alternate_sign=False).transform(["Dask scales scales out out", ""])
    assert abs(encoder.encode(table) - expected).max() < 1e-6
    assert encoder.encode(table[:0]).shape == (0, encoder.width)
    assert encoder.encode(pa.table({"title": ["hi"], "body": pa.nulls(1, pa.float64())})).nnz == 1


@given(cuts)
def test_the_encoder_of_a_sample_is_the_same_for_any_partitioning(at):
    random = np.random.default_rng(0)
    numbers = pa.array(random.random(200), mask=random.random(200) < 0.2)
    table = pa.table({"a": numbers, "c": random.integers(30, size=200).astype(str)})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards, "_ENCODER_ROWS", 40)
        parts, whole = (list(encoded(fitted(table, each), table).items()) for each in (at, []))
    assert parts == whole


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        ({"a": [1.5]}, ["1.5"], "'a' is string, but the model was trained on it as numbers"),
        ({"a": [date(2027, 1, 1)]}, [3], "'a' is int64, .* as dates or timestamps"),
        ({"a": ["red"]}, [["red"]], "'a' is list.* as categories"),
        ({"a": [[1.0, 2.0]]}, [[1.0]], "'a' has a list of 1 numbers among lists of 2"),
        (sparse_table([[1]]), [1], "'s' is int64, .* as sparse features"),
    ],
)
def test_a_column_that_has_changed_its_kind_is_named(trained, given, message):
    encoder = fitted(trained)
    with pytest.raises(InputError, match=message):
        encoder.encode(pa.table({encoder.columns[0]: given}))


def test_ids_and_free_text_are_left_out_with_a_note_unless_asked_for(caplog):
    rows = range(60)
    table = {
        "row": list(rows),
        "user_id": [row * 7 % 60 for row in rows],
        "code": [f"c{row}" for row in rows],
        "body": [f"some words about {row}" for row in rows],
        "blob": [b"x"] * 60,
        "bins": pa.array(pd.cut(rows, 3)),
        "age": [row % 40 for row in rows],
    }
    assert fitted(table).columns == ["age"]
    assert "'row', 'user_id', 'code' left out of the features: it looks like an id" in caplog.text
    assert "'body' left out of the features: it looks like free text" in caplog.text
    assert "'blob' left out of the features: its type is binary" in caplog.text
    assert fitted(table, features="row", text="body").columns == ["row", "body"]


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"id": "a"}, "no usable features; name some with --features or --text"),
        ({"features": "blob"}, "--features names 'blob', but its type is binary"),
        ({"text": "a"}, "--text names 'a', which is int64, not text"),
    ],
)
def test_data_with_nothing_to_learn_from_is_refused(roles, message):
    with pytest.raises(InputError, match=message):
        fitted({"a": [1, 2], "blob": [b"x", b"y"]}, **roles)


def test_data_without_rows_is_refused():
    with pytest.raises(InputError, match="no rows"):
        shards.Coder.fit(dmlc.Dataset(pa.table({"a": [1.0], "y": [1]})[:0], "y"), 0)
