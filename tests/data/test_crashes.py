"""The client is killed at each step of publishing: the output is old or new, and reruns mend."""

from itertools import count

import pytest

from dmlc import InputError
from tests.data.crashing import is_killed
from tests.data.stores import Store

OLD, NEW = {1: [1], 2: [2]}, {2: [3], 3: [4]}
WHOLE, DAYS = {"overwrite": True}, {"overwrite_partitions": True}


def seen(store):
    try:
        return store.read()
    except InputError as error:
        assert "does not exist" in str(error) or "holds no" in str(error)
        return None


def crashes(new_store, old, mode, **options):
    """Yield a store for each step at which a run can be killed, and last one that it finished."""
    for step in count():
        store = new_store(step)
        if old:
            store.write(old)
        killed = is_killed(step, store, NEW, mode, **options)
        yield store
        if not killed:
            return


def check_rerun(store, mode, expected):
    store.write(NEW, **mode)
    assert store.read() == store.read_plainly() == expected
    assert not store.litter()


@pytest.mark.parametrize(
    ("old", "mode", "new"),
    [(None, WHOLE, NEW), (OLD, WHOLE, NEW), (OLD, DAYS, OLD | NEW)],
    ids=["first", "overwrite", "days"],
)
def test_any_reader_of_a_disk_gets_old_or_new(tmp_path, old, mode, new):
    history = []
    for store in crashes(lambda step: Store(f"{tmp_path}/{step}/out"), old, mode):
        history.append(seen(store))
        assert history[-1] == (store.read_plainly() if store.fs.exists(store.path) else None)
        check_rerun(store, mode, new)
    turn = history.index(new)
    assert turn > 5
    assert history == [old] * turn + [new] * (len(history) - turn)


def test_a_crash_between_two_renames_is_mended_by_the_next_run(tmp_path):
    history = []
    for store in crashes(
        lambda step: Store(f"{tmp_path}/{step}/out"), OLD, DAYS, can_exchange=False
    ):
        history.append(seen(store))
        check_rerun(store, DAYS, OLD | NEW)
    gap = history.index(None)
    assert history == [OLD] * gap + [None] + [OLD | NEW] * (len(history) - gap - 1)


def test_dmlc_reads_old_or_new_from_s3(s3):
    history = []
    for store in crashes(lambda step: Store(f"{s3.bucket()}/out", s3.options), OLD, DAYS):
        history.append(seen(store))
        check_rerun(store, DAYS, OLD | NEW)
    turn = history.index(OLD | NEW)
    assert turn > 3
    assert history == [OLD] * turn + [OLD | NEW] * (len(history) - turn)


def test_a_first_run_that_never_committed_stays_hidden_even_in_a_key_folder(s3_store):
    store = s3_store / "site=a"
    assert is_killed(3, store, NEW, {})
    assert store.read_plainly() == NEW
    assert seen(store) is seen(s3_store) is None
    check_rerun(store, {}, NEW)


def test_scratch_is_cleared_even_if_the_output_was_deleted_since(disk_store):
    disk_store.write(OLD)
    assert is_killed(3, disk_store, NEW, WHOLE)
    disk_store.fs.rm(disk_store.path, recursive=True)
    check_rerun(disk_store, WHOLE, NEW)
