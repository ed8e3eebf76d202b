"""Finding the files of a lake, and reading them under one schema."""

import os
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dmlc
from dmlc import InputError
from dmlc.data import formats
from dmlc.data.formats import parquet
from dmlc.data.hive import NULL
from tests.helpers import column_of, labelled_table, put


def ids(data, **options):
    return column_of(dmlc.read(data, **options), "id")


def test_files_come_in_natural_order_without_the_hidden_ones(tmp_path):
    for name, id in [("part-10.parquet", 3), ("part-2.pq", 2), ("000000_0", 0), ("a.c000", 1)]:
        put(tmp_path / name, id=[id])
    for name in ("_temporary/0.parquet", ".part-2.parquet", "_metadata", "part-3.parquet.tmp"):
        put(tmp_path / name, id=[-1])
    (tmp_path / "README").write_text("about this lake")
    assert ids(tmp_path) == [0, 1, 2, 3]


def test_globs_lists_and_urls_name_each_file_once(tmp_path, monkeypatch):
    for id, name in enumerate(["a/1.parquet", "a/2.parquet", "b/deep/1.parquet", "c[1]/1.parquet"]):
        put(tmp_path / name, id=[id])
    monkeypatch.chdir(tmp_path)
    assert ids("a/*.parquet") == ids(f"file://{tmp_path}/a/") == [0, 1]
    assert ids("**/1.parquet") == [0, 2, 3]
    assert ids("[ab]") == ids(["b", "a", "./a/1.parquet", "b/../a"]) == [0, 1, 2]
    assert ids("c[1]") == [3]


def test_links_are_followed_but_double_no_rows(tmp_path):
    lake = tmp_path / "lake"
    put(lake / "day=1/0.parquet", id=[0])
    (lake / "day=2").symlink_to(put(tmp_path / "far/0.parquet", id=[1]).parent)
    (lake / "day=2/1.parquet").symlink_to(put(tmp_path / "single.parquet", id=[2]))
    (lake / "current").symlink_to(lake / "day=2")
    (lake / "day=1/loop").symlink_to(lake)
    assert dmlc.read(lake).to_table().to_pydict() == {"id": [0, 1, 2], "day": ["1", "2", "2"]}
    assert ids(lake / "day=2/1.parquet") == [2]
    (lake / "broken.parquet").symlink_to(tmp_path / "nowhere")
    with pytest.raises(InputError, match=r"broken\.parquet is a link"):
        dmlc.read(lake)


def test_a_folder_that_may_not_be_read_is_not_passed_over(tmp_path, monkeypatch):
    put(tmp_path / "day=1/0.parquet", id=[0])
    put(tmp_path / "day=2/0.parquet", id=[1])
    scandir = os.scandir

    def refusing(path):
        if str(path).endswith("day=2"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    with pytest.raises(InputError, match="day=2"):
        dmlc.read(tmp_path)


def test_what_is_not_data_is_refused(tmp_path):
    for data, message in [
        (tmp_path / "absent", "absent does not exist"),
        (tmp_path, "holds no Parquet"),
        (tmp_path / "*.parquet", "holds no Parquet"),
        ("", "path is empty"),
        ([], "no data"),
        ("nothing://user:hunter2@lake", "cannot open nothing://lake"),
    ]:
        with pytest.raises(InputError, match=message):
            dmlc.read(data)


def test_format_settles_mixed_folders_and_odd_suffixes(tmp_path):
    put(tmp_path / "mixed/a.parquet", id=[0])
    (tmp_path / "mixed/b.csv").write_text("id,x\n1,2\n")
    with pytest.raises(InputError, match="differ in format"):
        dmlc.read(tmp_path / "mixed")
    assert ids(tmp_path / "mixed", format="parquet") == [0]
    odd = put(tmp_path / "odd/a.dat", id=[5])
    with pytest.raises(InputError, match="pass --format"):
        dmlc.read(odd)
    assert ids(odd, format="parquet") == ids(odd.parent, format="parquet") == [5]


def test_thousands_of_small_files_make_few_tasks(tmp_path):
    content = put(tmp_path / "0.parquet", y=[1, 0]).read_bytes()
    for number in range(1, 2000):
        (tmp_path / f"{number}.parquet").write_bytes(content)
    data = dmlc.read(tmp_path, "y")
    assert len(data.source.partitions()) <= 10
    assert column_of(data, "_origin") == list(range(4000))


def test_one_huge_row_group_is_streamed(tmp_path):
    rows = 3_000_000
    table = pa.table({f"x{j}": np.arange(rows) for j in range(4)})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=rows, use_dictionary=False)
    (piece,) = dmlc.read(tmp_path).source.pieces
    before = pa.total_allocated_bytes()
    held = [(len(batch), pa.total_allocated_bytes()) for batch in piece.read(table.column_names)]
    assert sum(count for count, _ in held) == rows
    assert max(nbytes for _, nbytes in held) - before < table.nbytes / 3


def test_one_file_of_many_row_groups_is_shared_out(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_PIECE_BYTES", 500)
    pq.write_table(labelled_table(), tmp_path / "a.parquet", row_group_size=7)
    data = dmlc.read(tmp_path)
    assert len(data.source.pieces) > 4
    assert column_of(data, "_origin") == column_of(data, "id") == list(range(200))


def test_drifting_schemas_are_unified(tmp_path):
    put(tmp_path / "0.parquet", n=pa.array([1], pa.int8()), s=[None], tags=[[]], flag=[True])
    put(tmp_path / "1.parquet", n=pa.array([], pa.int16()))
    put(tmp_path / "2.parquet", late=[0.5], tags=[["a"]], s=["x"], n=[2**60 + 1], flag=[0])
    put(tmp_path / "3.parquet", s=pa.array(["y"]).dictionary_encode(), late=[1])
    put(tmp_path / "4.parquet", tags=pa.array([["b"]], pa.large_list(pa.large_string())))
    assert dmlc.read(tmp_path).to_table().to_pydict() == {
        "n": [1, 2**60 + 1, None, None],
        "s": [None, "x", "y", None],
        "tags": [[], ["a"], None, ["b"]],
        "flag": [1, 0, None, None],
        "late": [None, 0.5, 1.0, None],
    }


def test_categories_may_differ_by_file_and_outgrow_their_codes(tmp_path):
    words = [f"w{number}" for number in range(200)]
    for number, part in enumerate((words[:100], words[100:])):
        put(tmp_path / f"{number}.parquet", kind=pa.array(part, pa.dictionary(pa.int8(), "string")))
    assert column_of(dmlc.read(tmp_path), "kind") == words


@pytest.mark.parametrize(("one", "other"), [([1], ["1"]), ([[1]], [1]), ([2**60 + 1], [0.5])])
def test_drift_that_would_change_values_names_the_file(tmp_path, one, other):
    put(tmp_path / "odd.parquet", x=one)
    put(tmp_path / "usual.parquet", x=other)
    with pytest.raises(InputError, match=r"odd\.parquet"):
        dmlc.read(tmp_path).to_table()


def test_a_file_without_a_label_column_is_named(tmp_path, caplog):
    put(tmp_path / "new.parquet", a=[1], b=[0])
    put(tmp_path / "old.parquet", a=[1])
    with pytest.raises(InputError, match="'b' has missing values"):
        dmlc.profile(dmlc.read(tmp_path, "a,b"))
    assert "old.parquet lacks the label columns 'b'" in caplog.text


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:4] + bytes(40) + content[44:],
        lambda content: content[:999] + bytes([content[999] ^ 1]) + content[1000:],
    ],
    ids=["empty", "truncated", "page header", "one bit"],
)
def test_a_damaged_file_is_named(tmp_path, damage):
    dmlc.Dataset(pa.table({"x": np.random.default_rng(0).random(900)})).write(tmp_path / "lake")
    (file,) = (tmp_path / "lake").glob("*.parquet")
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match=f"cannot read {file}"):
        dmlc.read(tmp_path / "lake").to_table()


def test_a_file_that_changes_or_goes_between_passes_is_named(tmp_path):
    data = dmlc.read(put(tmp_path / "a.parquet", id=[1, 2]))
    put(tmp_path / "a.parquet", id=[1])
    with pytest.raises(InputError, match=r"a\.parquet changed"):
        data.to_table()
    (tmp_path / "a.parquet").unlink()
    with pytest.raises(InputError, match=r"a\.parquet was removed"):
        data.to_table()


def test_too_many_columns_are_refused_from_the_footer(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_COLUMNS", 2)
    with pytest.raises(InputError, match="3 columns and the limit is 2"):
        dmlc.read(put(tmp_path / "a.parquet", a=[1], b=[1], c=[1]))


def test_hive_keys_come_out_as_they_went_in(tmp_path):
    keys = {"007": "007", NULL: None, "a%2Fb%3Dc": "a/b=c", "x y": "x y", "x%3Ay": "x:y", "": ""}
    for id, spelt in enumerate(keys):
        put(tmp_path / f"in/key={spelt}/0.parquet", id=[id])
    dmlc.read(tmp_path / "in").write(tmp_path / "out")
    assert {path.name for path in tmp_path.glob("out/key=*")} == {f"key={key}" for key in keys}
    table = dmlc.read(tmp_path / "out").to_table().sort_by("id")
    assert table["key"].to_pylist() == list(keys.values())
    assert ids(tmp_path / "out", where={"key": None}) == [1]
    assert ids(tmp_path / "out", where="key=") == [5]


@pytest.mark.parametrize("name", ["key", ".key", "_key", "a=b/c"])
def test_any_text_survives_as_a_key(tmp_path, name):
    values = [NULL, None, "", "..", "%41", "é/*?[x]", " a\n"]
    table = pa.table({"id": range(len(values)), name: values})
    dmlc.Dataset(table).write(tmp_path / "out", partition_by=[name])
    assert dmlc.read(tmp_path / "out").to_table().sort_by("id") == table


@pytest.fixture
def days(tmp_path):
    for day in range(1, 4):
        for place, site in enumerate("ab"):
            first = 4 * (day - 1) + 2 * place
            put(tmp_path / f"date=2027-01-0{day}/site={site}/0.parquet", id=[first, first + 1])
    return tmp_path


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("date=2027-01-02", [4, 5, 6, 7]),
        (["date=2027-01-01", "date=2027-01-03", "site=b"], [2, 3, 10, 11]),
        ({"date": date(2027, 1, 3), "site": ["a"]}, [8, 9]),
        (["date=2027-*", "site=a"], [0, 1, 4, 5, 8, 9]),
    ],
)
def test_where_selects_partitions_and_moves_no_row(days, where, expected):
    data = dmlc.read(days, where=where)
    assert column_of(data, "id") == column_of(data, "_origin") == expected


def test_where_keeps_positions_in_files_without_footers(tmp_path):
    for day, rows in enumerate(["0,a\n1,a\n2,a\n", "3,a\n", "4,a\n5,a\n"]):
        (tmp_path / f"day={day}").mkdir()
        (tmp_path / f"day={day}/rows.csv").write_text(f"id,x\n{rows}")
    assert column_of(dmlc.read(tmp_path, where="day=[02]"), "_origin") == [0, 1, 2, 4, 5]


@pytest.mark.parametrize(
    ("where", "message"),
    [("dat=1", "did you mean 'date'"), ("date=1999", "has '2027-01-03'"), ("date", "look like")],
)
def test_a_wrong_where_says_what_there_is(days, where, message):
    with pytest.raises(InputError, match=message):
        dmlc.read(days, where=where)


def test_a_partition_named_by_its_path_keeps_its_keys(days):
    for path in ("date=2027-01-02/site=b", "date=2027-01-02/*b/*", "*2/site=b/0.parquet"):
        row = dmlc.read(days / path).to_table().to_pylist()[0]
        assert row == {"id": 6, "date": "2027-01-02", "site": "b"}


def test_s3_folders_globs_and_missing_buckets(s3, tmp_path):
    url = s3.bucket()
    for id, name in enumerate(["lake/day=1/a.parquet", "lake/day=2/a", "lake-2/a.parquet"]):
        s3.fs.pipe_file(f"{url}/{name}", put(tmp_path / "file", id=[id]).read_bytes())
    s3.fs.pipe_file(f"{url}/lake/_SUCCESS", b"")
    assert ids(f"{url}/lake", storage_options=s3.options) == [0, 1]
    assert ids(f"{url}/lake/day=*", where="day=2", storage_options=s3.options) == [1]
    with pytest.raises(InputError, match="does not exist"):
        dmlc.read(f"{url}-not/lake", storage_options=s3.options)
