"""What publishing replaces, keeps and refuses, on a disk and on S3."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import dask
import dask.dataframe as dd
import pyarrow as pa
import pytest

import dmlc
from dmlc import Dataset, InputError
from dmlc.data import files, writer
from dmlc.data.manifest import FOLDER
from tests.data.stores import rows_by_day
from tests.helpers import column_of, labelled_table, partitioned, put


def test_an_output_is_replaced_only_on_request_and_then_whole(store):
    store.write({1: [1], 2: [2], 3: [3]})
    with pytest.raises(InputError, match="pass --overwrite"):
        store.write({1: [4]})
    assert store.read() == {1: [1], 2: [2], 3: [3]}
    assert store.write({1: [4]}, overwrite=True).version == 2
    assert store.read() == store.read_plainly() == {1: [4]}
    assert not store.litter()


def test_the_manifest_records_inputs_settings_and_counts_but_no_secret(store, tmp_path):
    source = put(tmp_path / "in/day=1/a.parquet", labelled_table())
    data = dmlc.Remedial().fit_resample(dmlc.read(tmp_path / "in", "y*", where="day=1"))
    manifest = data.write(store.url, storage_options=store.options)
    text = store.fs.cat_file(f"{store.path}/{manifest.name}").decode()
    stored = json.loads(text)
    assert (stored["format"], stored["version"], stored["kind"]) == (1, 1, "dataset")
    assert str(source) in stored["inputs"]
    assert stored["settings"]["where"] == "day=1"
    assert stored["settings"]["resample"][0]["method"] == "Remedial"
    assert stored["counts"]["rows"] == sum(stored["files"].values()) == len(data.to_table())
    assert "dummy" not in text


@pytest.mark.parametrize(("text", "message"), [('{"format": 2}', "later dmlc"), ("{", "damaged")])
def test_a_manifest_that_cannot_be_understood_stops_readers_and_writers(store, text, message):
    store.fs.pipe_file(f"{store.path}/{store.write({1: [1]}).name}", text.encode())
    for use in (store.read, lambda: store.write({1: [2]}, overwrite=True)):
        with pytest.raises(InputError, match=message):
            use()


def test_an_unrelated_folder_or_file_is_never_replaced(store):
    store.put("thesis.tex", b"years of work")
    for place in (store, store / "thesis.tex"):
        with pytest.raises(InputError, match="dmlc did not write it"):
            place.write({1: [1]}, overwrite=True)
    assert store.names() == ["thesis.tex"]


def test_an_empty_folder_may_be_filled(store):
    if store.is_local:
        store.fs.mkdir(store.path)
    else:
        store.put("", b"")
    store.write({1: [1]})
    assert store.read() == {1: [1]}


def test_overwrite_keeps_what_dmlc_did_not_put_there(store):
    (first,) = store.write({1: [1]}).files
    content = store.fs.cat_file(f"{store.path}/{first}")
    theirs = {"day=1/notes.txt", f"_backup/{first}", first.replace("day=1", "day=9")}
    for name in theirs:
        store.put(name, content)
    (store / "_nested").write({5: [5]})
    store.write({2: [2]}, overwrite=True)
    assert theirs < set(store.names())
    assert store.read() == {2: [2], 9: [1]}
    assert (store / "_nested").read() == {5: [5]}


def test_writing_a_day_leaves_the_others_untouched_and_doubles_nothing(store):
    def day_one():
        return [file for file in store.open().source.files if file.keys == (("day", "1"),)]

    store.write({1: [1, 2]}, overwrite_partitions=True)
    before = day_one()
    store.write({2: [3, 4]}, overwrite_partitions=True)
    manifest = store.write({2: [5]}, overwrite_partitions=True)
    assert store.read() == store.read_plainly() == {1: [1, 2], 2: [5]}
    assert day_one() == before
    assert manifest.counts == {"rows": 3, "rows_written": 1}
    assert not store.litter()


def test_an_expired_day_is_noted_once_and_then_forgotten(store, caplog):
    store.write({1: [1], 2: [2]})
    store.fs.rm(f"{store.path}/day=1", recursive=True)
    assert store.read() == {2: [2]}
    assert "removed since dmlc wrote them" in caplog.text
    assert store.write({3: [3]}, overwrite_partitions=True).counts["rows"] == 2


def test_partitions_must_fit_the_data_and_the_output(store):
    store.write({1: [1]})
    data = Dataset(pa.table({"id": [2], "tags": [["a"]]}))
    for source, keys, message in [
        (data, None, "needs hive partitions"),
        (data, "id", "not partitioned by 'id'"),
        (data, "tags", "cannot name a folder"),
        (rows_by_day({1: [2]}), "id,day", "leave at least one column"),
    ]:
        with pytest.raises(InputError, match=message):
            source.write(
                store.url,
                overwrite_partitions=True,
                partition_by=keys,
                storage_options=store.options,
            )
    assert store.read() == {1: [1]}
    assert not store.litter()


def test_a_linked_output_stays_a_link_and_keeps_its_days(tmp_path):
    rows_by_day({1: [1]}).write(tmp_path / "real", partition_by="day")
    (tmp_path / "real/empty").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "real")
    rows_by_day({2: [2]}).write(tmp_path / "link", overwrite_partitions=True, partition_by="day")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real/empty").is_dir()
    assert column_of(dmlc.read(tmp_path / "real"), "id") == [1, 2]


def test_more_keys_than_open_files_and_more_rows_than_a_file_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_MAX_OPEN_FILES", 2)
    monkeypatch.setattr(writer, "_FILE_BYTES", 1)
    monkeypatch.setattr(writer, "BATCH_BYTES", 1)
    monkeypatch.setattr("dmlc.data.source.BATCH_BYTES", 100)
    days = {day: list(range(20)) for day in range(3)}
    assert len(rows_by_day(days, []).write(tmp_path / "out", partition_by="day").files) > 3
    assert column_of(dmlc.read(tmp_path / "out"), "id") == list(range(20)) * 3


@pytest.mark.parametrize(
    "source",
    ["lake", "./lake/", "file://{}/lake", "link", "la*", "lake/**/*.parquet", "lake/day=1"],
)
def test_overlap_is_refused_however_it_is_spelt(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    rows_by_day({1: [1]}).write("lake", partition_by="day")
    (tmp_path / "link").symlink_to("lake")
    data = dmlc.read(source.format(tmp_path))
    for output in ("lake", "link/", f"file://{tmp_path}/x/../lake", ".", "lake/day=1/inner"):
        with pytest.raises(InputError, match="overlaps the input"):
            data.write(output, overwrite=True)
    data.write("other")


def test_overlap_is_seen_on_s3_and_through_a_cache(s3):
    url = f"{s3.bucket()}/lake"
    rows_by_day({1: [1]}).write(url)
    for source in (url.replace("s3:", "s3a:") + "/", f"{url}/*.parquet", f"simplecache::{url}"):
        with pytest.raises(InputError, match="overlaps the input"):
            dmlc.read(source).write(url, overwrite=True, storage_options=s3.options)
    dmlc.read(url).write(f"{url}-2")


def test_overlap_is_seen_through_dask_frames(tmp_path):
    lake = tmp_path / "lake"
    Dataset(labelled_table(), "y*").write(lake)
    data = dmlc.read(lake)
    frames = [dd.read_parquet(lake), dd.read_parquet(list(map(str, lake.glob("*.parquet"))))]
    for frame in (*frames, data.frame, dmlc.Remedial().fit_resample(data).frame):
        with pytest.raises(InputError, match="overlaps the input"):
            Dataset(frame[frame["id"] > 5]).write(lake, overwrite=True)


def test_a_failed_write_leaves_nothing_even_from_tasks_that_outlive_it(store):
    started, failed = Event(), Event()

    def fail_beside_a_slow_task(table):
        if table["id"][0].as_py():
            started.wait(30)
            failed.set()
            raise ZeroDivisionError
        started.set()
        failed.wait(30)
        Event().wait(0.2)
        return table

    data = partitioned(labelled_table(), [0.5]).map_partitions(fail_beside_a_slow_task)
    with dask.config.set(num_workers=2), pytest.raises(ZeroDivisionError):
        data.write(f"{store.url}/a/b", storage_options=store.options)
    with pytest.raises(InputError, match="no rows"):
        store.write({})
    assert not store.fs.ls(store.parent)


def test_scratch_from_a_straggling_worker_blocks_no_rerun(s3_store):
    s3_store.put(f"{FOLDER}/scratch-v1-0123456789ab/late", b"PAR1")
    s3_store.write({1: [1]})
    assert not s3_store.litter()


def test_a_missing_bucket_is_named_and_not_created(s3):
    with pytest.raises(InputError, match="cannot use s3://misspelt/out"):
        rows_by_day({1: [1]}).write("s3://misspelt/out")
    assert not s3.fs.exists("misspelt")


def test_a_commit_whose_answer_was_lost_still_counts(s3_store, monkeypatch):
    pipe_file = s3_store.fs.pipe_file

    def retried(path, content, **options):
        pipe_file(path, content, **options)
        pipe_file(path, content, **options)

    monkeypatch.setattr(s3_store.fs, "pipe_file", retried)
    s3_store.write({1: [1]})
    assert s3_store.read() == {1: [1]}


@pytest.mark.parametrize("exists", [False, True])
def test_of_racing_runs_one_wins_whole(store, exists):
    if exists:
        store.write({0: [0]})
    gate = Barrier(3, timeout=30)

    def after_all_have_begun(table):
        gate.wait()
        return table

    def run(day):
        data = rows_by_day({day: [1, 2]}, []).map_partitions(after_all_have_begun)
        try:
            return store.write(data, overwrite=True) and day
        except InputError as error:
            assert "another run published" in str(error)

    with ThreadPoolExecutor(3) as pool:
        (winner,) = filter(None, pool.map(run, [1, 2, 3]))
    assert store.read() == store.read_plainly() == {winner: [1, 2]}
    assert not store.litter()


@pytest.mark.parametrize("versions", [1, 2])
def test_a_stalled_run_cannot_undo_later_ones(store, versions):
    store.write({0: [0]})

    def overtaken(table):
        for day in range(1, versions + 1):
            store.write({day: [day]}, overwrite_partitions=True)
        return table

    with pytest.raises(InputError, match="another run published"):
        store.write(rows_by_day({9: [9]}).map_partitions(overtaken), overwrite_partitions=True)
    assert store.read() == store.read_plainly() == {day: [day] for day in range(versions + 1)}
    assert not store.litter()


def test_a_commit_during_a_listing_is_seen_whole(store, monkeypatch):
    store.write({1: [1], 2: [2]})
    list_files = files.list_files

    def torn(location):
        monkeypatch.setattr(files, "list_files", list_files)
        old = list_files(location)
        store.write({1: [3], 2: [4]}, overwrite=True)
        return [old[0], list_files(location)[-1]]

    monkeypatch.setattr(files, "list_files", torn)
    assert store.read() == {1: [3], 2: [4]}
