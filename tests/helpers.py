"""Data cut at will, and real servers on loopback, for all tests."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from unittest import mock

import dask
import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from click.testing import CliRunner
from hypothesis import strategies as st

from dmlc.cli import main
from dmlc.data.dataset import Dataset
from dmlc.data.lake import FilePiece
from dmlc.data.source import Source, TablePiece

ROOT = Path(__file__).parent.parent
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

cuts = st.lists(st.sampled_from([0.0, 0.5, 1.0]) | st.floats(0, 1), max_size=6)
"""Places to cut a table, as fractions of its rows. Repeats and ends make empty partitions."""


@dataclass
class _Parts(Source):
    tables: list[pa.Table]

    def partitions(self, columns=None):
        return [[TablePiece(table)] for table in self.tables]


def split(table, at):
    """The table's slices between these fractions of its rows."""
    edges = [0, *sorted(round(fraction * len(table)) for fraction in at), len(table)]
    return [table[start:stop] for start, stop in pairwise(edges)]


def partitioned(table, at, labels=None, **roles):
    """A Dataset of an Arrow table, with a partition boundary at each of the `cuts`."""
    return Dataset(_Parts(table.schema, split(table, at)), labels, **roles)


def labelled_table(rows=200, labels=6, seed=0):
    """An `id`, features `x0` and `x1`, and 0/1 labels `y0`, `y1`, ... that grow rarer."""
    random = np.random.default_rng(seed)
    columns = {"id": np.arange(rows), "x0": random.normal(size=rows), "x1": random.random(rows)}
    for j in range(labels):
        columns[f"y{j}"] = (random.random(rows) < 0.6 / (1 + j) ** 1.5).astype(np.int8)
    return pa.table(columns)


def put(path, table=None, **columns):
    """Write a table, or these columns, as a Parquet file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns) if table is None else table, path)
    return path


def column_of(data, name):
    return data.to_table([name])[name].to_pylist()


@contextmanager
def recording_reads():
    """Yield a list that gains the file and columns of each read of rows in this process."""
    reads, read = [], FilePiece.read

    def recorded(piece, columns):
        reads.append((piece.file.path, tuple(columns)))
        return read(piece, columns)

    with mock.patch.object(FilePiece, "read", recorded):
        yield reads


@contextmanager
def counting_computes():
    """Run Dask in this thread, and yield a list that gains each graph that is computed."""
    graphs = []

    def get(graph, keys, **options):
        graphs.append(graph)
        return dask.get(graph, keys, **options)

    with dask.config.set(scheduler=get):
        yield graphs


def wait_until(condition, seconds=60):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.02)
    return value


@contextmanager
def python_process(*args, env=None, **options):
    """A Python process that can import the tests, and that ends with the block."""
    env = {**os.environ, "PYTHONPATH": str(ROOT), **(env or {})}
    with subprocess.Popen([sys.executable, *map(str, args)], env=env, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def dask_worker(address, *args, env=None):
    """A single-threaded `dask worker` process, for a `with` block."""
    options = ["--nthreads", "1", "--no-nanny", *LOOPBACK, *args]
    return python_process("-m", "dask", "worker", address, *options, env=env)


@contextmanager
def dask_cluster(workers=2, env=None, protocol="tcp"):
    """A `dask scheduler` and its workers as processes; yields the address once all have joined.

    For TLS, pass `protocol="tls"` and the DASK_DISTRIBUTED__COMM__* variables in `env`.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        card, log = folder / "scheduler.json", folder / "scheduler.log"
        options = ["--port", "0", "--protocol", protocol, "--scheduler-file", card, *LOOPBACK]
        stderr = stack.enter_context(log.open("w"))
        stack.enter_context(
            python_process("-m", "dask", "scheduler", *options, env=env, stderr=stderr)
        )
        wait_until(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        for _ in range(workers):
            stack.enter_context(dask_worker(address, "--local-directory", folder, env=env))
        wait_until(lambda: log.read_text().count("Starting worker compute stream") >= workers)
        yield address


@dataclass(frozen=True)
class S3:
    """An S3 server on loopback."""

    endpoint: str

    @property
    def options(self):
        """As `storage_options`."""
        return {"key": "dummy-key", "secret": "dummy-secret", "endpoint_url": self.endpoint}

    @property
    def env(self):
        return {
            "AWS_ACCESS_KEY_ID": self.options["key"],
            "AWS_SECRET_ACCESS_KEY": self.options["secret"],
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @property
    def fs(self):
        return fsspec.filesystem("s3", use_listings_cache=False, **self.options)

    def bucket(self):
        """The URL of a new, empty bucket."""
        url = f"s3://{uuid.uuid4().hex}"
        self.fs.mkdir(url)
        return url


def cli(line, *more, code=0):
    """Run `dmlc` in this process with the words of a line, and check its exit code."""
    result = CliRunner().invoke(main, [*line.split(), *map(str, more)], catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


def cli_json(line, *more, code=0):
    return json.loads(cli(line, *more, "--json", code=code).stdout)


def snapshot(folder="."):
    """Everything below a folder, with each file's time of writing."""
    return {path: path.is_file() and path.stat().st_mtime_ns for path in Path(folder).rglob("*")}


def refusal(line, *more):
    """The one line with which `dmlc` exits 2, having changed nothing in the current folder."""
    before = snapshot()
    result = cli(line, *more, "--quiet", code=2)
    assert (result.stdout, snapshot()) == ("", before)
    (message,) = result.stderr.splitlines()
    return message


@contextmanager
def closed_address():
    """A scheduler address on loopback at which nothing listens, and little patience with it."""
    with socket.socket() as closed, dask.config.set({"dmlc.connect-timeout": 0.2}):
        closed.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{closed.getsockname()[1]}"
