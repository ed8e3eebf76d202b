import gzip
from datetime import datetime

import arff as liac
import fsspec
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dmlc.data.formats import arff, arff_header
from dmlc.data.formats.base import MAX_COLUMNS, File, ReadOptions
from dmlc.data.sparse import is_sparse, sparse_names, to_csr
from dmlc.errors import InputError
from tests.formats.test_lines import read, stored

HEAD = "@relation r\n@attribute x numeric\n@attribute c {a,b}\n@attribute y {0,1}\n@data\n"
PUBLISHED = {
    "bibtex/bibtex.arff.gz": 159,
    "cal500/cal500.arff.gz": 174,
    "corel5k/corel5k.arff.gz": 374,
    "emotions/emotions.arff.gz": 6,
    "enron/enron.arff.gz": 53,
    "genbase/genbase.arff.gz": 27,
    "image/image.arff.gz": 5,
    "imdb/imdb.arff.bz2": 28,
    "medical/medical.arff.gz": 45,
    "scene/scene-test.arff.gz": 6,
    "scene/scene-train.arff.gz": 6,
    "slashdot/slashdot.arff.gz": 22,
    "yeast/yeast.arff.gz": 14,
    "formats/CHD_49.arff": 0,
    "formats/Enron.arff.bz2": 53,
    "formats/Music.arff": 6,
    "formats/Music_missing_classes.arff": 6,
    "formats/VirusGO.arff": 6,
    "formats/hierarchical-test.arff": 364,
    "formats/hierarchical-train.arff": 364,
    "formats/solar_flare.arff": 3,
    "formats/sparseDataSet-test.arff": 6,
    "formats/sparseDataSet-train.arff": 6,
}


def xml(*names):
    return "<labels>" + "".join(f'<label name="{name}"/>' for name in names) + "</labels>"


def unpacked(table):
    """Every attribute's values, with NaN for a missing number."""
    columns = {}
    for field, column in zip(table.schema, table.columns, strict=True):
        if is_sparse(field.type):
            names = sparse_names(field)
            columns.update(zip(names, to_csr(column, len(names)).toarray().T, strict=True))
        else:
            columns[field.name] = column.to_numpy()
    return columns


def assert_same(table, expected):
    columns = unpacked(table)
    assert sorted(columns) == sorted(name for name, _ in expected["attributes"])
    for (name, _), values in zip(
        expected["attributes"], zip(*expected["data"], strict=True), strict=True
    ):
        np.testing.assert_array_equal(
            columns[name],
            np.array(values, columns[name].dtype if columns[name].dtype == object else float),
            name,
        )


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_files_equal_liac_arff(reference, name):
    file = File(fsspec.filesystem("file"), str(reference / "data" / name), 0)
    table = read(arff, file)
    assert len(arff.scan(file, ReadOptions()).labels) == PUBLISHED[name]

    # liac-arff is slow, so it is given rows from all over the file rather than all of them.
    with file.open() as stream:
        text = [line for line in stream.read().decode().splitlines() if line.strip()]
    start = [line.strip().lower() for line in text].index("@data") + 1
    assert len(table) == len(text) - start
    rows = np.linspace(0, len(table) - 1, 40, dtype=int)
    head = [line.partition(" %")[0] for line in text[:start]]
    assert_same(table.take(rows), liac.loads("\n".join(head + [text[start + i] for i in rows])))


words = st.text("ab ,'\"%\\{}\n\té", min_size=1, max_size=6).map(
    lambda word: word.replace("{", " {").replace("}", " }")  # liac-arff quotes only for the space
)
values = st.tuples(
    st.none() | st.floats(allow_nan=False),
    st.none() | words,
    st.sampled_from([None, "a b", "it's", "c,d"]),
    st.sampled_from([None, "0", "1"]),
)


@given(st.lists(values, min_size=1, max_size=8), st.booleans())
def test_what_liac_arff_writes_reads_back(rows, sparse):
    attributes = [
        ("x 1", "REAL"),
        ("s", "STRING"),
        ("c", ["a b", "it's", "c,d"]),
        ("y", list("01")),
    ]
    head = "@relation r\n@attribute 'x 1' real\n@attribute s string\n"
    head += '@attribute c {"a b", \'it\\\'s\', "c,d"}\n@attribute y {0,1}\n@data'
    data = [dict(enumerate(row)) for row in rows] if sparse else rows
    text = liac.dumps({"relation": "r", "attributes": attributes, "data": data})
    table = read(arff, head + text.partition("@DATA")[2])
    assert_same(table, {"attributes": attributes, "data": rows})


def test_types():
    table = read(
        arff,
        "% about\r\n@RELATION r\r\n@ATTRIBUTE id INTEGER [0, 9]\r\n@attribute\ty{1,0} % it's y\r\n"
        "@attribute t date\r\n@attribute d date 'dd MMM yyyy'\r\n@attribute s string\r\n@DATA\r\n"
        "9007199254740993, 0, 2024-01-31T10:00:00, '02 Mar 2024', '?' % it's one\r\n\r\n"
        "% nothing\r\n3.0,?,?,?,?",
    )
    assert table.schema.types[:3] == [pa.int64(), pa.int8(), pa.timestamp("us")]
    assert [list(row.values()) for row in table.to_pylist()] == [
        [2**53 + 1, 0, datetime(2024, 1, 31, 10), datetime(2024, 3, 2), "?"],
        [3, None, None, None, None],
    ]


def test_omitted_means_zero_or_the_first_level_and_rows_may_mix():
    text = HEAD.replace("@data", "@attribute n {1,0}\n@data")
    text += "{}\n2,'b',0,0\n{ 2 1 , 1 'a', 0 ? }\n"
    columns = unpacked(read(arff, text))
    np.testing.assert_array_equal(columns.pop("x"), [0, 2, np.nan])
    assert {name: list(column) for name, column in columns.items()} == {
        "c": ["a", "b", "a"],
        "y": [0, 0, 1],
        "n": [1, 0, 1],
    }


def test_labels_and_named_attributes_stay_out_of_the_sparse_column():
    head = "".join(f"@attribute {name} numeric\n" for name in ["y", "features", "id", "z1", "x"])
    table = read(arff, f"@relation 'r: -C 1'\n{head}@data\n{{4 2}}", labels=("z*",), named=("id",))
    assert table.column_names == ["y", "id", "z1", "features_"]
    assert sparse_names(table.field("features_")) == ["features", "x"]


def test_batches_are_bounded_and_hold_the_wanted_columns(monkeypatch):
    monkeypatch.setattr(arff, "BATCH_BYTES", 64)
    monkeypatch.setattr(arff, "_BLOCK_CHARS", 50)
    text = HEAD + "".join(f"{{0 {row}}}\n{{}}\n" for row in range(30))
    (piece,) = arff.scan(stored(gzip.compress(text.encode()), "a.arff.gz"), ReadOptions()).pieces
    tables = list(piece.read(["features", "c"]))
    assert max(map(len, tables)) == 4
    table = pa.concat_tables(tables)
    assert table.column_names == ["features", "c"]
    assert to_csr(table["features"]).toarray()[::2, 0].tolist() == list(range(30))


@pytest.mark.parametrize(
    ("relation", "beside", "labels"),
    [
        ("r", {}, ()),
        ("'r: -C 2'", {}, ("x", "c")),
        ("'r: -C -1' % -C 2", {}, ("y",)),
        ("'r: -C 1'", {"set-train.xml": xml("y", "c"), "set.xml": xml("x")}, ("c", "y")),
        ("r", {"set.xml": xml("y"), "other.xml": xml("x")}, ("y",)),
        ("r", {"a.xml": xml("y"), "b.xml": xml("z"), "c.xml": "<", "d.xml": "<pom/>"}, ("y",)),
        ("r", {"a.xml": xml("y"), "b.xml": xml("x")}, ()),
    ],
)
def test_declared_labels(tmp_path, relation, beside, labels):
    assert scan_beside(tmp_path, relation, beside).labels == labels


@pytest.mark.parametrize(
    ("content", "message"), [(xml("z"), "not attributes of .*'z'"), ("<labels>", "not valid XML")]
)
def test_a_wrong_xml_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        scan_beside(tmp_path, "r", {"set.xml": content})


def scan_beside(folder, relation, beside):
    for name, content in {
        **beside,
        "set-train.arff": HEAD.replace(" r\n", f" {relation}\n"),
    }.items():
        (folder / name).write_text(content)
    file = File(fsspec.filesystem("file"), str(folder / "set-train.arff"), 0)
    return arff.scan(file, ReadOptions())


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,a", "has 2 values, but there are 3"),
        ("x,a,1", "'x' in attribute 'x' is not a number"),
        ("1,z,1", "'z' in attribute 'c' is not one of 'a', 'b'"),
        ("{2 2}", "'2' in attribute 'y' is not one of '0', '1'"),
        ("{3 1}", "not an index from 0 to 2"),
        ("{0 1,2 1,0 2}", "given twice"),
        ("{0 1,5}", "not an index and a value"),
        ("{0 1", "brace"),
        ("{0 1}, {2}", "instance weights"),
        ("1,'a,1", "quote is not closed"),
        ("1,'a'b,1", "partly in quotes"),
    ],
)
@pytest.mark.parametrize("first", ["{1 'b'}", "1,a,1"])
def test_a_bad_row_is_refused_by_line(first, row, message):
    with pytest.raises(InputError, match=f"line 9: .*{message}"):
        read(arff, f"{HEAD}{first}\n\n% note\n{row}\n{first}\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no @data line"),
        ("a,b\n", "line 1: expected @relation"),
        ("@data\n", "after the @attribute"),
        ("@attribute numeric\n", "a name and a type"),
        ("@attribute a relational\n", "relational attributes"),
        ("@attribute a b numeric\n", "quote a name"),
        ("@attribute a {}\n", "nominal level"),
        ("@attribute a real\n@attribute a real\n", "line 2: .*twice"),
        ("@relation 'r: -C 2'\n@attribute a real\n@data\n", "-C 2"),
        ("@attribute a integer\n@data\n1.5", "not a 64-bit integer"),
        ("@attribute a date 'dd/MM/yyyy'\n@data\n30/02/2024", "not a date of the form"),
        ("@attribute a date 'dd/dd'\n@data\n30/02", "not a date of the form"),
    ],
)
def test_a_bad_declaration_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(arff, text)


def test_only_sparse_files_may_pass_the_column_limit(monkeypatch):
    head = "".join(f"@attribute a{place} real\n" for place in range(MAX_COLUMNS + 1)) + "@data\n"
    assert arff.scan(stored(head + "{7 1}"), ReadOptions()).schema.names == ["features"]
    with pytest.raises(InputError, match="more than 50,000 columns"):
        read(arff, head + "1")
    monkeypatch.setattr(arff_header, "MAX_ATTRIBUTES", 5)
    with pytest.raises(InputError, match="more than 5 attributes"):
        read(arff, head + "{7 1}")
