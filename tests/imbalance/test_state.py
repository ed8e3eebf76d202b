"""With a state folder, the profile reads only new files and equals a full run."""

from pathlib import Path

import pyarrow as pa
import pytest

import dmlc
from dmlc import Dataset, InputError
from dmlc.data.sparse import SPARSE
from tests.helpers import labelled_table, put, recording_reads


def add(lake, number, rows=20):
    table = labelled_table(rows, labels=3, seed=number)
    words = pa.array([{"indices": [number], "values": [1.0]}] * rows, SPARSE)
    return put(lake / f"{number}.parquet", table.append_column("words", words))


def files_read(lake, state, labels="y*", **options):
    """The names of the files whose rows a profile with state reads."""
    with recording_reads() as reads:
        found = dmlc.profile(dmlc.read(lake, labels, **options), state=state)
    assert found == dmlc.profile(dmlc.read(lake, labels, **options))
    return {Path(path).stem for path, _ in reads}


@pytest.fixture
def lake(tmp_path):
    for number in range(3):
        add(tmp_path / "lake", number)
    return tmp_path / "lake"


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


def test_appending_one_file_to_a_hundred_reads_that_file_alone(lake, state):
    for number in range(3, 100):
        add(lake, number)
    dmlc.profile(dmlc.read(lake, "y*"), state=state)
    add(lake, 100)
    assert files_read(lake, state) == {"100"}


def test_changed_and_deleted_files_are_noticed(lake, state):
    assert files_read(lake, state) == {"0", "1", "2"}
    entries = len(list(state.rglob("*")))
    add(lake, 7).replace(lake / "0.parquet")
    assert files_read(lake, state) == {"0"}
    assert len(list(state.rglob("*"))) == entries
    (lake / "1.parquet").unlink()
    assert not files_read(lake, state)


def test_other_labels_and_selections_share_a_state(tmp_path, state):
    for day in range(3):
        add(tmp_path / f"lake/day={day}", day)
    assert files_read(tmp_path / "lake", state, where="day=1") == {"1"}
    assert files_read(tmp_path / "lake", state) == {"0", "2"}
    assert files_read(tmp_path / "lake", state, "y0,y1") == {"0", "1", "2"}
    assert not files_read(tmp_path / "lake", state)


def test_nothing_is_written_to_the_lake(lake, state):
    def snapshot():
        return {path: path.stat().st_mtime_ns for path in (lake, *lake.iterdir())}

    before = snapshot()
    lake.chmod(0o555)
    files_read(lake, state)
    lake.chmod(0o755)
    assert snapshot() == before
    with pytest.raises(InputError, match="overlaps the input"):
        files_read(lake, lake / "state")


def test_lake_and_state_on_s3(lake, s3):
    url = s3.bucket()
    s3.fs.put(str(lake), f"{url}/lake", recursive=True)
    assert files_read(f"{url}/lake", f"{url}/state") == {"0", "1", "2"}
    s3.fs.put_file(add(lake, 7), f"{url}/lake/1.parquet")
    assert files_read(f"{url}/lake", f"{url}/state") == {"1"}
    with pytest.raises(InputError, match="s3://misspelt/state"):
        files_read(lake, "s3://misspelt/state")
    assert not s3.fs.exists("misspelt")


def test_a_damaged_entry_is_named(lake, state):
    files_read(lake, state)
    entry = next(state.rglob("*.arrow"))
    entry.write_bytes(entry.read_bytes()[:50])
    with pytest.raises(InputError, match=f"{entry.name} is damaged"):
        files_read(lake, state)


def test_state_needs_files_as_they_are_stored(lake, state):
    resampled = dmlc.Remedial().fit_resample(dmlc.read(lake, "y*"))
    for data in (Dataset(labelled_table(), "y*"), resampled):
        with pytest.raises(InputError, match="as they are stored"):
            dmlc.profile(data, state=state)
