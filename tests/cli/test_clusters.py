"""The commands on the three ways to run, and on clusters that fail."""

import os
import subprocess
from pathlib import Path

import dask
import pytest
from distributed import Client, get_client

import dmlc
from dmlc.cluster import compute, task
from dmlc.connection import ClusterError, connect
from dmlc.data import lake
from tests.helpers import cli, cli_json, dask_cluster, dask_worker, python_process, refusal

JOB = """
parameters.out = ""
state = "${out}/state"
defaults = { data = "lake", labels = "y*", id = "id", seed = 3 }
steps = [
    { command = "profile" },
    { command = "resample", method = "remedial+ml-ros", out = "${out}/balanced" },
    { command = "factorize" },
    { command = "train", model = "ilf-compo", out = "${out}/model" },
    { command = "predict", model = "${out}/model", out = "${out}/predicted", probabilities = true },
]
"""


def test_all_ways_to_run_give_the_same_results(cluster, monkeypatch):
    monkeypatch.setattr(lake, "_PIECES_PER_PARTITION", 1)
    Path("job.toml").write_text(JOB)

    def results(out, *way):
        steps = cli_json(f"run job.toml --set out={out}", *way)["steps"]
        tables = [dmlc.read(f"{out}/{name}").to_table() for name in ("balanced", "predicted")]
        return [step["result"] for step in steps[:4]], tables

    expected = results("threads")
    assert results("workers", "--workers", 2) == expected
    assert results("remote", "--scheduler", cluster) == expected
    assert cli_json("profile lake --labels y* --id id --scheduler", cluster) == expected[0][0]


def test_a_worker_without_dmlc_is_reported_before_any_work(tmp_path):
    (tmp_path / "other/dmlc").mkdir(parents=True)
    (tmp_path / "other/dmlc/__init__.py").touch()
    (tmp_path / "other/dmlc/version.py").write_text("raise ImportError")
    with (
        dask_cluster(workers=0) as address,
        dask_worker(address, env={"PYTHONPATH": str(tmp_path / "other")}),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.chdir("lake")  # the worker compiles `other`
        assert "has no dmlc; install dmlc" in refusal("synth --out out --scheduler", address)


def failure(address, sabotage):
    """All that `dmlc ingest` prints in a process of its own, if its writing task does this."""
    script = f"""
import os, time, distributed, dmlc.cli, dmlc.data.dataset
def write_partition(*args):
    {sabotage}
dmlc.data.dataset.write_partition = write_partition
dmlc.cli.main()
"""
    words = ["ingest", "lake", "--out", "out", "--quiet", "--scheduler", address]
    env = {"DASK_DMLC__CONNECT_TIMEOUT": "2"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with python_process("-c", script, *words, env=env, **pipes) as process:
        printed = process.communicate(timeout=90)[0]
    assert process.returncode == 1
    assert [path.name for path in Path().iterdir()] == ["lake"]
    assert printed.count("\n") == 1, printed
    return printed


def test_killed_workers_and_a_lost_scheduler_each_give_one_line():
    env = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
    with dask_cluster(env=env) as address:
        line = failure(address, "os._exit(1)")
        assert line.startswith("error: workers died under a task, the last at tcp://")
        with Client(address) as client:
            scheduler = client.run_on_scheduler(os.getpid)
        line = failure(address, f"os.kill({scheduler}, 9); time.sleep(30)")
        assert line.startswith("error: lost the connection to the scheduler")


def test_work_does_not_fall_back_on_this_process_when_the_client_has_closed(cluster):
    with connect(scheduler=cluster):
        get_client().close()
        with pytest.raises(ClusterError, match="lost the connection"):
            compute("", task(int))


def test_workers_overrule_an_address_in_the_environment():
    with dask.config.set({"scheduler-address": "nonsense://"}):
        assert "cannot reach" in refusal("synth --out out")
        assert cli("synth --rows 9 --out out --workers 1").stdout == "Wrote 9 rows to out\n"
