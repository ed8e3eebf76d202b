"""MLeNN and MLSMOTE."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from dmlc import MLSMOTE, MLeNN, neighbours
from dmlc.data.dataset import Dataset
from dmlc.data.features import Feature
from dmlc.data.sparse import from_csr, sparse_field, to_csr
from dmlc.resampling import reference
from dmlc.resampling.blending import Families, blender_for
from tests.helpers import partitioned
from tests.resampling.cases import (
    feature_array,
    label_array,
    mixed_table,
    naive_minority,
    plain_table,
    resampled,
)

TABLE = plain_table()
X, Y = feature_array(TABLE), label_array(TABLE)


def nearest(row, among, k, units):
    distances = (((X[among] - X[row]) / np.ptp(X[among], axis=0)) ** 2).sum(axis=1)
    return [other for other in among[np.argsort(distances)] if units[other] != units[row]][:k]


def grouped(size):
    units = np.arange(len(TABLE)) // size
    return TABLE.append_column("unit", [units]), units


@pytest.mark.parametrize(("k", "threshold", "size"), [(3, 0.5, 1), (4, 0.25, 1), (3, 0.5, 100)])
def test_mlenn_agrees_with_the_naive_algorithm(k, threshold, size):
    (table, units), kept = grouped(size), []
    for row, own in enumerate(Y):
        others = Y[nearest(row, np.arange(len(Y)), k, units)]
        differ = [(own != o).sum() / max(1, own.sum() + o.sum()) > threshold for o in others]
        if own[naive_minority(Y)].any() or sum(differ) < k / 2:
            kept.append(row)
    assert resampled(MLeNN(k, threshold), table, group="unit")["_origin"].to_pylist() == kept


@pytest.mark.parametrize(("k", "size"), [(5, 1), (1, 1), (50, 1), (5, 100)])
def test_mlsmote_agrees_with_the_naive_algorithm(k, size):
    table, units = grouped(size)
    result = resampled(MLSMOTE(k), table, group="unit")
    made = result.filter(result["_synthetic"])
    seeds = np.argwhere(Y * naive_minority(Y))
    assert made["_origin"].to_pylist() == seeds[:, 0].tolist()
    assert result.filter(result["_copy"].to_numpy() == 0).select(table.column_names) == table
    for (seed, label), x, y in zip(seeds, feature_array(made), label_array(made), strict=True):
        others = nearest(seed, np.flatnonzero(Y[:, label]), k, units)
        assert (y == (Y[[seed, *others]].mean(axis=0) > 0.5)).all()
        gaps = (x - X[seed]) / (X[others] - X[seed])
        assert any(0 < one < 1 and one == pytest.approx(other) for one, other in gaps)


@pytest.mark.parametrize("sampler", [MLeNN(), MLSMOTE()])
def test_sampled_references_and_cells_do_not_depend_on_the_partitioning(sampler, monkeypatch):
    table = mixed_table(rows=1000)
    exact = resampled(sampler, table, id="id").to_pylist()
    monkeypatch.setattr(reference, "REFERENCE_ROWS", 90)
    monkeypatch.setattr(neighbours, "EXACT_ROWS", 10)
    backwards = partitioned(table[::-1], [0.1, 0.1, 0.7], "y*", id="id")
    parts = sampler.fit_resample(backwards).to_table()
    parts = parts.sort_by([("_origin", "ascending"), ("_copy", "ascending")])
    assert resampled(sampler, table, id="id").to_pylist() == parts.to_pylist() != exact


@pytest.mark.parametrize("sampler", [MLeNN(), MLSMOTE()])
@pytest.mark.parametrize("text", [None, "comment"])
def test_reference_rows_are_searched_once_for_all_passes(sampler, text, monkeypatch):
    lazy = sampler.fit_resample(Dataset(mixed_table(), "y*", text=text))
    monkeypatch.delattr(neighbours.Index, "query")
    assert lazy.label_counts.rows == len(lazy.to_table())


def synthetic(values, field=None, **roles):
    """The values that MLSMOTE makes when these are one family, whose label is rare."""
    rare = np.arange(4 * len(values)) < len(values)
    column = pa.concat_arrays([values] * 4)
    table = pa.table({"y0": ~rare, "y1": rare, "x": np.arange(len(rare)) / 2})
    table = table.append_column(field or "value", column)
    result = resampled(MLSMOTE(len(values)), table, **{"features": "x,value"} | roles)
    assert result["value"].type == Dataset(table).schema.field("value").type
    return result.filter(result["_synthetic"])["value"].to_pylist()


def sparse_column(rows):
    return from_csr(csr_array(rows))


DAY = datetime.date(2020, 1, 1)
NOON = datetime.datetime(2020, 1, 1, 12, tzinfo=datetime.UTC)


@pytest.mark.parametrize(
    ("low", "high", "type_"),
    [
        (-128, 127, pa.int8()),
        (2**62 + 1, 2**62 + 200, pa.int64()),
        (-(2**63), 2**63 - 1, pa.int64()),
        (2**64 - 200, 2**64 - 1, pa.uint64()),
        (0.5, 100.0, pa.float16()),
        (-3e38, 3e38, pa.float32()),
        (Decimal("1.25"), Decimal("9.75"), pa.decimal128(3, 2)),
        (DAY, DAY.replace(2021), pa.date32()),
        (DAY, DAY.replace(2021), pa.date64()),
        (NOON, NOON.replace(2021), pa.timestamp("us", "Europe/Paris")),
        (datetime.time(1), datetime.time(2), pa.time32("s")),
        (datetime.timedelta(1), datetime.timedelta(2), pa.duration("ms")),
    ],
)
def test_numbers_and_times_lie_between_in_their_own_type(low, high, type_):
    made = synthetic(pa.array([low, high], type_))
    assert len(made) == 2 and all(low < value < high for value in made)


@pytest.mark.parametrize(
    ("values", "modes"),
    [
        (pa.array(["a", "b", "b"]), ["b"] * 3),
        (pa.array(["a", "b", "b"]).dictionary_encode(), ["b"] * 3),
        (pa.array([10, 30, 30]).dictionary_encode(), [30] * 3),
        (pa.array(["a", None, None]), [None] * 3),
        (pa.array(["a", "b", "c"]), ["a", "b", "c"]),
        (pa.array([True, False, True]), [True] * 3),
        (pa.array([0.0, 1.0, 0.0]), [0.0] * 3),
        (pa.array([0, 1]), [0, 1]),
        (pa.array([0, 1, 1, None, None]), [1, 1, 1, None, None]),
    ],
)
def test_categories_take_the_mode_and_the_seed_breaks_ties(values, modes):
    assert synthetic(values) == modes


@pytest.mark.parametrize("gap", [None, np.nan, np.inf])
def test_a_missing_number_stays_in_its_seed_and_moves_no_other(gap):
    np.testing.assert_equal(synthetic(pa.array([2.5, gap])), [2.5, gap])
    assert synthetic(pa.array([None, None], pa.float32())) == [None, None]


@pytest.mark.parametrize("lists", [pa.list_, pa.large_list, lambda type_: pa.list_(type_, 3)])
def test_embeddings_are_blended_by_dimension(lists):
    type_ = lists(pa.float32())
    made = synthetic(pa.array([[2, 0, None], [4, 1, 7], [8, 1, 7]], type_))
    assert all(2 < row[0] < 8 for row in made)
    assert [row[1:] for row in made] == [[1, None], [1, 7], [1, 7]]
    assert synthetic(pa.array([None, [2, 3, 4]], type_)) == [None, [2, 3, 4]]


def test_sparse_features_are_blended_unless_excluded():
    values = sparse_column([[2, 0, 1, 5], [4, 1, 0, 0], [0, 1, 0, 9]])
    field = sparse_field("value", ["smooth", "often", "seldom", "excluded"])
    made = to_csr(pa.array(synthetic(values, field, exclude="excluded"), field.type)).toarray()
    assert ((made[:, 0] > 0) & (made[:, 0] < 4) & (made[:, 0] != 2)).all()
    assert made[:, 1:].tolist() == [[1, 0, 5], [1, 0, 0], [1, 0, 9]]


def test_a_sparse_column_keeps_its_own_types():
    type_ = pa.struct([("values", pa.large_list(pa.int16())), ("indices", pa.list_(pa.int64()))])
    rows = [{"indices": [7], "values": [value]} for value in (100, 900)]
    for made in synthetic(pa.array(rows, type_)):
        assert made["indices"] == [7] and 100 < made["values"][0] < 900


@pytest.mark.parametrize(("kind", "column"), [("embedding", pa.array), ("sparse", sparse_column)])
def test_a_seed_that_is_neither_0_nor_1_is_not_voted_on(kind, column):
    blender = blender_for(Feature("value", kind), pa.chunked_array([column([[1.0], [1.0]])]))
    families = Families.of(np.array([[0, 1]]), np.array([0.0]), np.array([0.5]))
    assert blender.blend(column([[5.0]]), families) == column([[3.0]])


def test_text_and_groups_are_the_seeds():
    assert synthetic(pa.array(["a b", "c d", "c d"]), text="value") == ["a b", "c d", "c d"]
    assert synthetic(pa.array([10, 90]), group="value") == [10, 90]


def test_integer_arrays_are_rounded_alike_dense_or_sparse():
    counts = np.random.default_rng(0).poisson([0.3, 5, 20], (300, 3))
    dense, _ = MLSMOTE().fit_resample(counts, Y)
    sparse, _ = MLSMOTE().fit_resample(csr_array(counts), Y)
    assert dense.dtype == sparse.dtype == counts.dtype
    np.testing.assert_array_equal(dense, sparse.toarray())


def test_a_pandas_frame_keeps_its_dtypes():
    frame = pd.DataFrame(
        {
            "number": X[:, 0].astype(np.float32),
            "count": pd.array([None, 3, 40] * 100, "Int64"),
            "size": pd.Categorical(["S", "L", "M"] * 100, ["S", "M", "L"], ordered=True),
            "word": ["a", None, "b"] * 100,
            "when": pd.date_range("2020", periods=300, tz="UTC"),
        }
    )
    made, _ = MLSMOTE().fit_resample(frame, Y)
    assert len(made) > 300 and made.dtypes.equals(frame.dtypes)
