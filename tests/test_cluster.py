"""Tasks, the three ways to run them, and clusters that are broken."""

import os
import signal
import socket
from operator import add

import dask
import pytest
from distributed import Client, get_client

import dmlc
from dmlc.cluster import compute, gather, keep, merge_tree, share, task
from dmlc.connection import connect
from dmlc.data import lake
from dmlc.errors import InputError, watcher
from tests.helpers import dask_cluster, dask_worker, labelled_table, put, split


def test_arguments_pass_untouched_and_summaries_merge_in_order():
    plain = {"key": (len, [1])}
    assert compute("", gather(plain, share(2)), 3) == ([plain, 2], 3)
    parts = keep("", [share([number]) for number in range(70)])
    assert compute("", merge_tree(add, parts)) == (list(range(70)),)


def nested():
    return compute("", task(os.getpid))[0] == os.getpid()


@pytest.mark.parametrize("remote", [False, True])
def test_tasks_may_compute_and_a_watcher_hears_progress(request, remote):
    heard = []
    token = watcher.set(lambda *news: heard.append(news))
    with connect(scheduler=request.getfixturevalue("cluster") if remote else None):
        assert compute("Nesting", task(nested), task(nested)) == (True, True)
    watcher.reset(token)
    title, done, total = heard[-1]
    assert (title, done) == ("Nesting", total)


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setattr(lake, "_PIECES_PER_PARTITION", 1)
    for number, part in enumerate(split(labelled_table(), [0.2, 0.4, 0.6, 0.8])):
        put(tmp_path / f"in/{number}.parquet", part)
    return tmp_path / "in"


def job(source, out, *step):
    """The profile of a lake, and its resampled rows as they are read back."""
    data = dmlc.read(source, "y*")
    resampled = dmlc.Remedial().fit_resample(data)
    (resampled.map_partitions(*step) if step else resampled).write(out)
    return dmlc.profile(data).to_dict(), dmlc.read(out).to_table()


def test_all_ways_to_run_give_the_same_result(source, tmp_path, cluster, s3):
    expected = job(source, tmp_path / "threads")
    with connect(workers=1):
        scheduler = get_client().cluster.scheduler
        assert scheduler.address.startswith("tcp://127.0.0.1:")
        assert scheduler.http_server.address == "127.0.0.1"
        assert job(source, tmp_path / "workers") == expected
    with dask.config.set({"scheduler-address": cluster}), connect():
        assert compute("", task(os.getpid)) != (os.getpid(),)
        assert job(source, f"{s3.bucket()}/out") == expected


def die_once(table, mark):
    """Kill the worker that first meets the last rows, when it has other results to lose."""
    if table["id"][-1].as_py() == 199 and not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return table


def test_a_killed_worker_changes_no_result(source, tmp_path, s3):
    expected = job(source, tmp_path / "calm")
    with dask_cluster(workers=3) as address, Client(address):
        for name, folder in (("disk", tmp_path), ("s3", s3.bucket())):
            mark = tmp_path / name
            assert job(source, f"{folder}/out", die_once, mark) == expected
            assert mark.exists()


@pytest.fixture(scope="module")
def empty_cluster(s3):
    with dask_cluster(workers=0) as address:
        yield address


def test_an_unreachable_scheduler_is_named():
    with socket.socket() as closed, dask.config.set({"dmlc.connect-timeout": 0.2}):
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"cannot reach the scheduler at {address}"):
            connect(scheduler=address).__enter__()


def test_nothing_waits_for_ever_without_workers(empty_cluster):
    with dask.config.set({"dmlc.worker-timeout": 0.2}):
        with pytest.raises(InputError, match="no worker joined"):
            connect(scheduler=empty_cluster).__enter__()
        with Client(empty_cluster), pytest.raises(TimeoutError, match="no workers"):
            compute("", task(os.getpid))


@pytest.mark.parametrize(
    ("version", "message"), [("raise ImportError", "no dmlc"), ("__version__ = '0'", "dmlc 0")]
)
def test_a_worker_with_another_dmlc_is_refused(tmp_path, empty_cluster, version, message):
    (tmp_path / "dmlc").mkdir()
    (tmp_path / "dmlc/__init__.py").touch()
    (tmp_path / "dmlc/version.py").write_text(version)
    with (
        dask_worker(empty_cluster, env={"PYTHONPATH": str(tmp_path), "PYTHONSAFEPATH": "1"}),
        pytest.raises(InputError, match=f"worker tcp://127.0.0.1:.* has {message}; install"),
    ):
        connect(scheduler=empty_cluster).__enter__()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 2, "scheduler": "tcp://127.0.0.1:0"}, "not both"),
        ({"workers": -1}, "1 or more"),
        ({"workers": 1, "memory_limit": "plenty"}, "is no size"),
    ],
)
def test_wrong_options_start_nothing(options, message):
    with pytest.raises(InputError, match=message):
        connect(**options).__enter__()
