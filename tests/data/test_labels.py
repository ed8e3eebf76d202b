"""Every layout and spelling of labels gives one matrix, and is written back as it came."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

import dmlc
from dmlc import Dataset, InputError
from dmlc.data import labels
from tests.helpers import column_of, partitioned

TRUTH = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 1], [1, 0, 0]])


def columns(no, yes, type_=None):
    cells = ([yes if bit else no for bit in column] for column in TRUTH.T)
    return pa.table([pa.array(column, type_) for column in cells], names=list("abc")), None


def tags(cells, type_=None, separator=None):
    return pa.table({"tags": pa.array(cells, type_)}), separator


CATEGORY = pa.dictionary(pa.int32(), pa.string())
WORDS = [["a", "c"], [], ["b", "c"], ["a"]]
TIDY = {
    "int8": columns(0, 1, pa.int8()),
    "uint64": columns(0, 1, pa.uint64()),
    "bool": columns(False, True),
    "float": columns(0.0, 1.0),
    "decimal": columns(Decimal(0), Decimal(1)),
    "digits": columns("0", "1"),
    "printed floats": columns("0.0", "1.0"),
    "yes": columns("no", "yes", pa.large_string()),
    "YES": columns("NO", "YES", CATEGORY),
    "True": columns("False", "True"),
    "list": tags(WORDS),
    "large list": tags(WORDS, pa.large_list(pa.large_string())),
    "list of categories": tags(WORDS, pa.list_(CATEGORY)),
    "integers": tags([[2, 10], [], [9, 10], [2]]),
    "delimited": tags(["a|c", "", "b|c", "a"], separator="|"),
    "delimited categories": tags(["a::c", "", "b::c", "a"], CATEGORY, "::"),
}
UNTIDY = {
    "padded": columns(" No", "yes "),
    "list": tags([["c", "a", "c"], None, ["b", None, " c"], ["a", ""]]),
    "delimited": tags([" c , a,a", None, "b,,c,", "a"], separator=","),
}


@pytest.mark.parametrize("form", [*TIDY.values(), *UNTIDY.values()], ids=[*TIDY, *UNTIDY])
def test_every_form_gives_the_same_matrix(form):
    table, separator = form
    data = partitioned(table, [0.25, 0.5, 0.5], "*", label_sep=separator)
    assert data.labels.read(table).toarray().tolist() == TRUTH.tolist()
    assert data.label_counts.counts.tolist() == [2, 1, 2]


@pytest.mark.parametrize("name", TIDY)
def test_labels_are_rewritten_in_their_own_type_and_words(name):
    table, separator = TIDY[name]
    found = Dataset(table, "*", label_sep=separator).labels
    rewritten = found.rewrite(table, np.array([0, 1, 3]), csr_array(TRUTH[[1, 2, 0]]))
    assert rewritten.schema == table.schema
    assert rewritten.to_pylist() == table.take([1, 2, 2, 0]).to_pylist()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([0, 2], "'y' holds 2"),
        (pa.array([1, -1], pa.int8()), "'y' holds -1"),
        ([0.0, 0.5], "'y' holds 0.5"),
        ([0.0, np.nan], "'y' holds nan"),
        ([1, None], "'y' has missing values"),
        (["yes", "maybe"], "'y' holds 'maybe'"),
        (["a|b", "a"], "pass --label-sep"),
        ([[0.5], [1.0]], "'y' is list<item: double>"),
        (pa.array([1, 0], pa.date32()), "'y' is date32"),
    ],
)
def test_other_values_are_refused_by_column_and_value(tmp_path, cells, message):
    data = Dataset(pa.table({"y": cells}), "y")
    for use in (dmlc.profile, lambda data: data.write(tmp_path / "out")):
        with pytest.raises(InputError, match=message):
            use(data)
    assert not any(tmp_path.iterdir())


def test_printed_lists_are_not_taken_for_tags():
    with pytest.raises(InputError, match="printed lists"):
        dmlc.profile(Dataset(pa.table({"y": ["['a', 'b']"]}), "y", label_sep=","))


def test_lists_of_zeros_and_ones_get_a_note(caplog):
    dmlc.profile(Dataset(pa.table({"y": TRUTH.tolist()}), "y"))
    assert "lists of the tags 0 and 1" in caplog.text


def test_rows_that_are_yet_to_be_labelled_can_be_written(tmp_path):
    table = pa.table({"a": [1, None], "b": [0, None]})
    Dataset(table, "a,b").write(tmp_path / "out")
    assert dmlc.read(tmp_path / "out").to_table() == table


@pytest.mark.parametrize("name", ["bool", "list", "integers", "delimited"])
def test_min_label_count_drops_labels_and_keeps_rows(tmp_path, name):
    table, separator = TIDY[name]
    Dataset(table, "*", label_sep=separator, min_label_count=2).write(tmp_path / "out")
    data = dmlc.read(tmp_path / "out")
    assert data.labels.read(data.to_table()).toarray().tolist() == TRUTH[:, [0, 2]].tolist()
    assert not data.features
    with pytest.raises(InputError, match="no label occurs 3 times"):
        Dataset(table, "*", label_sep=separator, min_label_count=3)


def test_min_label_count_on_single_integer_tags():
    data = Dataset(pa.table({"y": [7, 7, 8]}), "y", label_sep="|", min_label_count=2)
    assert column_of(data, "y") == [7, 7, None]


def test_a_hundred_thousand_tags_are_profiled_and_resampled(tmp_path):
    count = 100_000
    cells = [[f"tag {row}", "common"] if row % 2 else [f"tag {row}"] for row in range(count)]
    data = partitioned(pa.table({"tags": cells}), [0.3, 0.6], "tags")
    assert len(dmlc.profile(data).labels) == count + 1
    manifest = dmlc.Remedial().fit_resample(data).write(tmp_path / "out")
    assert manifest.counts["rows"] == 1.5 * count


@pytest.mark.parametrize("at", [[], [0.5]], ids=["in one partition", "over partitions"])
def test_too_many_tags_are_refused(monkeypatch, at):
    monkeypatch.setattr(labels, "MAX_LABELS", 3)
    with pytest.raises(InputError, match="over 3 distinct labels"):
        dmlc.profile(partitioned(pa.table({"y": [[1], [2], [3], [4]]}), at, "y"))
