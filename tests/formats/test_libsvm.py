import io

import fsspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from dmlc.data.formats import libsvm
from dmlc.data.formats.base import File, ReadOptions
from dmlc.data.sparse import to_csr
from dmlc.errors import InputError
from tests.formats.test_lines import read, stored


def assert_equals_sklearn(file):
    with file.open() as stream:
        features, labels = load_svmlight_file(stream, multilabel=True, zero_based=True)
    table = read(libsvm, file)
    assert table["labels"].to_pylist() == list(map(list, labels))
    assert (to_csr(table["features"], features.shape[1]) != features).nnz == 0


def test_published_file_equals_sklearn(reference, monkeypatch):
    monkeypatch.setattr(libsvm, "BLOCK_CHARS", 100_000)
    path = reference / "data/formats/yeast_test.libsvm.gz"
    assert_equals_sklearn(File(fsspec.filesystem("file"), str(path), 0))


@given(
    arrays(float, (6, 4), elements=st.just(0) | st.floats(-1e9, 1e9)),
    arrays(int, (6, 3), elements=st.integers(0, 1)),
)
def test_what_sklearn_writes_reads_back(features, labels):
    stream = io.BytesIO()
    dump_svmlight_file(features, csr_array(labels), stream, multilabel=True, comment="about")
    assert_equals_sklearn(stored(stream.getvalue()))


def test_rows_may_lack_labels_or_features():
    text = "4 9 5\r\n1, 2 qid:3 8:0.5\t1:2 # a: b\r\n# note\r\n 0:1\r\n\r\n+3.0\r\n2:nan"
    assert libsvm.scan(stored(text), ReadOptions()).labels == ("labels",)
    table = read(libsvm, text)
    assert table["labels"].to_pylist() == [[1, 2], [], [3], []]
    matrix = to_csr(table["features"])
    assert matrix.indices.tolist() == [1, 8, 0, 2]
    np.testing.assert_array_equal(matrix.data, [2, 0.5, 1, np.nan])


@pytest.mark.parametrize("label", ["c#", "007", "1.5", "99999999999999999999"])
def test_one_label_that_is_no_integer_makes_them_all_text(label):
    assert read(libsvm, f"1 1:1\n2,{label} 1:1")["labels"].to_pylist() == [["1"], ["2", label]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 2 3:1", "not a label"),
        ("1 2:1 3", "index:value"),
        ("1 2:x", "'x' is not a number"),
        ("1 -2:1", "not an index"),
        ("1 3000000000:1", "not an index"),
        ("1 2:1 2:1", "twice"),
    ],
)
def test_a_bad_row_is_refused_by_line(row, message):
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        read(libsvm, f"1 1:1\n\n{row}\n")


def test_a_file_shorter_than_announced_is_refused():
    with pytest.raises(InputError, match="holds 1 rows, but its first line announces 2"):
        read(libsvm, "2 5 5\n1 1:1\n")
