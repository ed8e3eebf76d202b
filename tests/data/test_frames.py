"""pandas and Dask frames in and out, and the output as other tools read it."""

from datetime import UTC, date, datetime
from decimal import Decimal

import dask
import dask.dataframe as dd
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dmlc
from dmlc import Dataset, InputError
from dmlc.data import lake
from dmlc.data.sparse import SPARSE
from tests.helpers import column_of, labelled_table, partitioned, put, recording_reads, split

BIG = 2**53 + 1
COLUMNS = {
    "id": [BIG, None, BIG + 2, BIG + 4],
    "tags": [[], None, ["a", "b"], ["a"]],
    "kind": ["x", "y", None, "x"],
    "x": [0.5, None, 1.5, 2.5],
}


def pandas_frame():
    frame = pd.DataFrame({name: pd.Series(cells, dtype=object) for name, cells in COLUMNS.items()})
    return frame.astype({"id": "Int64", "kind": "category", "x": float}).set_axis([0, 0, 1, 1])


def dask_frame():
    frame = pandas_frame()
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(lambda rows: frame.iloc[rows], [[0, 1], [], [2, 3]], meta=frame[:0])


@pytest.mark.parametrize("make", [pandas_frame, dask_frame])
def test_frames_keep_lists_categories_and_large_nullable_ids(make, tmp_path):
    data = Dataset(make(), "tags")
    assert data.to_table().to_pydict() == COLUMNS
    assert column_of(data, "_origin") == [0, 1, 2, 3]
    assert [label.count for label in dmlc.profile(data).labels] == [2, 1]
    data.write(tmp_path / "out")
    assert dmlc.read(tmp_path / "out").to_table().to_pydict() == COLUMNS


def test_lists_that_dask_has_printed_are_refused():
    with pytest.raises(InputError, match="printed lists"):
        dmlc.profile(Dataset(dd.from_pandas(pandas_frame(), 2), "tags", label_sep=","))


def test_a_named_index_and_numbered_columns_are_columns():
    frame = pd.DataFrame([[1, 0]], index=pd.Index(["a"], name="id"))
    for each in (frame, dd.from_pandas(frame, 1)):
        assert Dataset(each, [0, 1], id="id").to_table().to_pylist() == [
            {"id": "a", "0": 1, "1": 0}
        ]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"x": [1, "a"]}), "'x' has no single type"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "several columns named 'x'"),
        (pd.DataFrame(), "no columns"),
        ("lake.parquet", "use dmlc.read"),
    ],
)
def test_unusable_frames_are_refused(frame, message):
    with pytest.raises(InputError, match=message):
        Dataset(frame)


@pytest.fixture
def files(tmp_path):
    for number, part in enumerate(split(labelled_table(), [n / 12 for n in range(1, 12)])):
        put(tmp_path / f"in/{number:02}.parquet", part)
    return tmp_path / "in"


def test_positions_hold_however_dask_fuses_partitions(files):
    data = Dataset(dd.read_parquet(files), "y*")
    table = data.to_table(["id", "_origin"])
    assert table["id"].to_pylist() == table["_origin"].to_pylist() == list(range(200))
    assert dmlc.profile(data).to_dict() == dmlc.profile(dmlc.read(files, "y*")).to_dict()


def test_frame_has_stable_partitions_and_reads_only_the_columns_asked_for(files, monkeypatch):
    monkeypatch.setattr(lake, "_PIECES_PER_PARTITION", 1)
    frame = dmlc.read(files, "y*").frame
    assert frame.optimize().npartitions == frame[["x0"]].optimize().npartitions == 12
    with recording_reads() as reads:
        assert frame["id"].sum().compute() == sum(range(200))
    assert {columns for _, columns in reads} == {("id",)}
    assert len(frame) == 200


def test_frame_keeps_types_and_joins_categories(tmp_path):
    for number, part in enumerate(split(pa.table(COLUMNS), [0.25])):
        put(tmp_path / f"{number}.parquet", part.set_column(2, "kind", part[2].dictionary_encode()))
    stored = dmlc.read(tmp_path, "tags")
    in_parts = partitioned(stored.to_table(), [0, 0.25], "tags")
    for data in (stored, in_parts, dmlc.Remedial(threshold=1).fit_resample(in_parts)):
        frame = data.frame[list(COLUMNS)].compute()
        assert frame["kind"].dtype == "category"
        assert pa.Table.from_pandas(frame, preserve_index=False).to_pydict() == COLUMNS
        assert Dataset(data.frame).to_table(list(COLUMNS)).to_pydict() == COLUMNS


OTHER_TYPES = {
    "codes": [[1], [], [BIG, 2], [3]],
    "vector": pa.array([[0.5, 1]] * 4, pa.list_(pa.float32(), 2)),
    "sparse": pa.array([{"indices": [3], "values": [0.5]}] * 4, SPARSE),
    "seen": [datetime(2027, 1, 2, 3, 4, 5, 6, UTC)] * 4,
    "day": [date(2027, 1, 2)] * 4,
    "price": [Decimal("1.25")] * 4,
    "flag": [True, False] * 2,
}
READERS = {
    "pandas": lambda out: pa.table(pd.read_parquet(out)),
    "pandas in Arrow types": lambda out: pa.table(pd.read_parquet(out, dtype_backend="pyarrow")),
    "Dask": lambda out: pa.table(dd.read_parquet(out).compute()),
    "Polars": lambda out: pl.read_parquet(f"{out}/**/*.parquet", hive_partitioning=True).to_arrow(),
    "DuckDB": lambda out: pa.table(duckdb.sql(f"FROM '{out}/**/*.parquet'")),
    "Arrow": pq.read_table,
}


@pytest.mark.parametrize("partition_by", [None, "site"])
@pytest.mark.parametrize("reader", READERS)
def test_other_tools_read_the_output_unchanged(tmp_path, reader, partition_by):
    ids = [BIG + 2 * row for row in range(4)]
    table = pa.table({**COLUMNS, **OTHER_TYPES, "id": ids, "site": list("aabb")})
    data = Dataset(partitioned(table, [0.25]).frame, "tags", id="id")
    for _ in range(2):
        data.write(tmp_path / "out", overwrite=True, partition_by=partition_by)
    found = READERS[reader](tmp_path / "out").select(table.column_names).to_pylist()
    assert sorted(found, key=lambda row: row["id"]) == table.to_pylist()


@pytest.mark.parametrize("call", ["read", "profile", "factorize", "evaluate"])
def test_a_bare_frame_is_pointed_to_dataset(call):
    with pytest.raises(dmlc.InputError, match=r"dmlc\.Dataset\(frame, labels\)"):
        getattr(dmlc, call)(pd.DataFrame({"tags": [["a"]]}))
