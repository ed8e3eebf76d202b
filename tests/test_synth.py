"""Generated data holds what it promises."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

import dmlc
from dmlc import InputError, synth
from dmlc.data.sparse import from_csr, sparse_field
from tests.helpers import column_of, labelled_table


def test_factor_sizes_repeat_until_the_labels_run_out():
    assert synth.planted_factors(7, (3, 1)) == [[0, 1, 2], [3], [4, 5, 6]]
    assert synth.planted_factors(2, (5,)) == [[0, 1]]


def test_a_planted_lake_is_decided_by_its_seed_and_has_no_repeated_block(monkeypatch):
    monkeypatch.setattr(synth, "_BLOCK_CELLS", 70)
    one, same, other = (dmlc.planted(95, 4, 3, seed=seed) for seed in (0, 0, 1))
    assert len(one.source.partitions()) > 1
    assert one.to_table() == same.to_table() != other.to_table()
    assert column_of(one, "id") == list(range(95))
    assert len(set(column_of(one, "x0"))) == 95
    assert [feature.column for feature in one.features] == ["x0", "x1", "x2"]


def test_labels_depend_on_each_other_within_factors_only():
    data = dmlc.planted(4000, 5, 6, factor_sizes=(3, 2), imbalance=0)
    frame = data.to_table().to_pandas()
    X = frame.filter(like="x").to_numpy()
    X = np.hstack([X, (np.sin(2 * X)[:, :, None] * X[:, None, :]).reshape(len(X), -1)])
    residuals = [
        y - LogisticRegression().fit(X, y).predict_proba(X)[:, 1]
        for _, y in frame.filter(like="y").items()
    ]
    factor = np.array([0, 0, 0, 1, 1])
    assert np.array_equal(np.corrcoef(residuals) > 0.1, factor[:, None] == factor)


def test_imbalance_makes_later_labels_rare():
    even, skewed = (dmlc.planted(3000, imbalance=i).label_counts.counts for i in (0, 7))
    assert even.max() < 2 * even.min()
    assert skewed[0] > 10 * skewed[-1]


def test_tags_and_days_change_the_layout_not_the_rows(tmp_path):
    columns = dmlc.planted(60, 4, 2).to_table().to_pylist()
    dmlc.planted(60, 4, 2, tags=True, days=3).write(tmp_path / "lake", partition_by="date")
    lake = dmlc.read(tmp_path / "lake")
    tags = [[name for name, value in row.items() if name[0] == "y" and value] for row in columns]
    assert column_of(lake, "tags") == tags
    assert column_of(lake, "date") == [f"2027-01-0{1 + row // 20}" for row in range(60)]
    assert [feature.column for feature in lake.features] == ["x0", "x1"]


@pytest.mark.parametrize(
    "wrong", [{"rows": 0}, {"labels": 0}, {"features": 0}, {"factor_sizes": ()}, {"days": -1}]
)
def test_impossible_lakes_are_refused(wrong):
    with pytest.raises(InputError, match=next(iter(wrong)).replace("_", " ")):
        dmlc.planted(**wrong)


def test_a_duplicate_holds_the_same_rows_in_another_order():
    table = labelled_table(50, 2)
    twin = synth.duplicated(dmlc.Dataset(table, "y*", id="id"))
    names = ["x0", "x1", "y0", "y1"]
    first = twin.to_table(names)
    second = twin.to_table([f"{name}_2" for name in names]).rename_columns(names)
    assert first == table.select(names) != second
    assert first.sort_by("x0") == second.sort_by("x0")
    assert twin.roles.labels == ("y0", "y1", "y0_2", "y1_2")


def test_a_duplicate_keeps_the_choice_of_features():
    words = sparse_field("words", ["a", "b", "c"])
    table = labelled_table(20, 2).append_column(words, from_csr(csr_array(np.ones((20, 3)))))
    table = table.append_column("title", [[f"a title of row {row}" for row in range(20)]])
    data = dmlc.Dataset(table, "y*", features="id,a,c", text="title")
    found = {f.column: (f.kind, f.width) for f in synth.duplicated(data).features}
    expected = {"id": ("number", 1), "words": ("sparse", 2), "title": ("text", 1)}
    assert found == expected | {f"{name}_2": value for name, value in expected.items()}


@pytest.mark.parametrize("labels", [1, 3])
def test_a_tag_column_cannot_be_duplicated(labels):
    table = pa.table({"x": range(3), "tags": [[f"t{row % labels}"] for row in range(3)]})
    with pytest.raises(InputError, match="a column for each label"):
        synth.duplicated(dmlc.Dataset(table, "tags"))
