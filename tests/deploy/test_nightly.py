"""The commands of deploy/, run as processes on loopback with TLS and an S3 server."""

import json
import os
import re
import socket
import subprocess
import sysconfig
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

import dmlc
from tests.deploy.files import COMPOSE, DASK_JOB, DEPLOY, in_compose, in_kubernetes
from tests.helpers import ROOT, cli, wait_until


@dataclass
class Host:
    """This machine, standing in for the containers. Only hosts, ports and paths differ."""

    folder: Path
    bucket: str
    port: int

    def local(self, text):
        operator_s_service = f"{DASK_JOB['metadata']['name']}-scheduler"
        for theirs, ours in {
            rf"//(scheduler|{operator_s_service}):": "//127.0.0.1:",
            r"0\.0\.0\.0": "127.0.0.1",
            r"\b8786\b": self.port,
            r"/opt/dmlc/jobs": ROOT / "jobs",
            r"/opt/dmlc|/run/secrets": self.folder,
            r"\$[({]LAKE.*[)}]": f"{self.bucket}/lake",
            r"\$[({]WORK.*[)}]": f"{self.bucket}/work",
        }.items():
            text = re.sub(theirs, str(ours), text)
        return text

    def adapted(self, container):
        command, env = container
        return list(map(self.local, command)), {name: self.local(env[name]) for name in env}

    @contextmanager
    def start(self, container, *more, **pipes):
        (program, *words), env = self.adapted(container)
        command = [Path(sysconfig.get_path("scripts"), program), *words, *more]
        env = os.environ | env | {"TMPDIR": str(self.folder)}
        with subprocess.Popen(command, env=env, cwd=self.folder, text=True, **pipes) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    for member in family(process):
                        member.kill()

    def night(self, container, date):
        """The steps that the job worked on, for a lake that is far too small for its gates."""
        settings = [f"--set={each}" for each in (f"date={date}", "min_rows=9", "max_drift=0.5")]
        with self.start(container, *settings, "--json", stdout=subprocess.PIPE) as job:
            record = json.loads(job.communicate(timeout=240)[0])
        assert (job.returncode, record["error"]) == (0, None)
        return [step["command"] for step in record["steps"] if step["status"] == "done"]


def family(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


@pytest.fixture
def host(tmp_path, s3):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return Host(tmp_path, s3.bucket(), free.getsockname()[1])


@pytest.mark.parametrize("role", COMPOSE["services"])
def test_the_dask_job_runs_what_compose_runs(host, role):
    assert host.adapted(in_kubernetes(role)) == host.adapted(in_compose(role))


def test_the_nightly_job_runs_on_a_tls_cluster_and_then_as_the_cron_job(host, s3):
    subprocess.run(["sh", DEPLOY / "certificates.sh", host.folder / "tls"], check=True)
    (host.folder / "dask-tls.yaml").write_text(host.local((DEPLOY / "dask-tls.yaml").read_text()))
    cli(f"synth --rows 300 --labels 4 --imbalance 2 --tags --days 2 --out {host.bucket}/lake")
    log, replicas = host.folder / "log", COMPOSE["services"]["worker"]["deploy"]["replicas"]
    with ExitStack() as stack:
        stderr = stack.enter_context(log.open("a"))
        cluster = [stack.enter_context(host.start(in_compose("scheduler"), stderr=stderr))]
        for _ in range(replicas):  # without a host, a worker listens on every interface
            worker = host.start(in_compose("worker"), "--host=127.0.0.1", stderr=stderr)
            cluster.append(stack.enter_context(worker))
        first = host.night(in_compose("job"), "2027-01-01")
        assert first == ["profile", "profile", "resample", "evaluate", "train"]
        wait_until(lambda: log.read_text().count("compute stream, tls://") == replicas)
        assert "Run out-of-band function 'installed'" in log.read_text()
        members = [member for process in cluster for member in family(process)]
        sockets = [each for member in members for each in member.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    assert host.night(in_kubernetes("cron"), "2027-01-02") == ["profile", "resample"]

    work = f"{host.bucket}/work"
    balanced = dmlc.read(f"{work}/balanced").to_table(["id", "date"])
    assert set(balanced["id"].to_pylist()) == set(range(300))
    assert dmlc.load(f"{work}/model").summary.rows == 300
    assert len(s3.fs.ls(f"{work}/reports")) == len(s3.fs.ls(f"{work}/state/runs")) == 2
