"""Bad input: one line that names it, exit 2, and nothing written."""

import subprocess
from pathlib import Path

import pytest

from tests.helpers import (
    cli,
    closed_address,
    labelled_table,
    put,
    python_process,
    refusal,
    snapshot,
)

READERS = [
    "ingest --out new/out",
    "profile --out new/out.json",
    "resample --out new/out",
    "factorize",
    "train --model br --out new/out",
    "evaluate --model br --folds 2",
]


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize(
    ("data", "named"),
    [
        ("nowhere --labels y*", "nowhere does not exist"),
        ("lake --labels y0,yy1", "'yy1'"),
        ("lake --labels y* --id key", "'key'"),
        ("lake --labels y0,x1", "'x1'"),
        ("counts.parquet --labels a,b", "'b'"),
        ("empty.parquet --labels y*", "no rows"),
        ("lake --labels y* --where day=3", "day=3"),
    ],
)
def test_bad_data_is_named(command, data, named):
    put(Path("empty.parquet"), labelled_table(0))
    put(Path("counts.parquet"), x=[0.5, 1.5] * 5, a=[0, 1] * 5, b=[0] * 9 + [2])
    assert named in refusal(f"{command} {data} --report new/page.html")


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("profile lake", "--labels"),
        ("synth --out out --rows 0", "--rows must be at least 1"),
        ("synth --out out --factor-sizes 2,0", "--factor-sizes"),
        ("resample lake --labels y* --out out --method remedal", "did you mean 'remedial'"),
        ("resample lake --labels y* --out out --percent 5", "takes no --percent"),
        ("resample lake --labels y* --out out --profile none.json", "none.json"),
        ("evaluate lake --labels y* --folds 1", "--folds"),
        ("train lake --labels y* --out out --objective f2", "'f2'"),
        ("predict nowhere lake --out out", "nowhere does not exist"),
        ("score lake lake", "not a model"),
        ("run nowhere.toml", "nowhere.toml"),
    ],
)
def test_bad_options_are_named(line, named):
    assert named in refusal(line)


def test_an_unreachable_scheduler_is_named():
    with closed_address() as address:
        line = refusal("ingest lake --out out --report page.html --scheduler", address)
    assert f"cannot reach the scheduler at {address}" in line


def test_a_store_s_own_error_is_one_line(s3, monkeypatch):
    monkeypatch.setattr("s3fs.S3FileSystem.cachable", False)
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    (line,) = cli("profile s3://lake/articles", code=1).stderr.splitlines()
    assert "AWS_SECRET_ACCESS_KEY" in line


@pytest.mark.parametrize(
    "line",
    [
        "synth --rows 20 --out out",
        "ingest lake --out out",
        "resample lake --labels y* --out out",
        "train lake --labels y* --model br --out out",
        "profile lake --labels y* --out out.json",
        "profile lake --labels y* --report out.html",
    ],
)
def test_only_overwrite_replaces_an_output(line):
    cli(line)
    assert "pass --overwrite" in refusal(line)
    before = snapshot()
    cli(line, "--overwrite")
    assert snapshot() != before


@pytest.mark.parametrize("option", ["ingest --out", "profile --out", "profile --report"])
def test_not_even_overwrite_replaces_the_user_s_own_file(option):
    Path("mine").write_text("precious")
    assert "mine" in refusal(f"{option} mine lake --labels y* --overwrite")


@pytest.mark.parametrize(
    "line",
    [
        "ingest lake --out lake",
        "ingest lake --out .",
        "resample link --out lake/balanced",
        "train lake/*/*.parquet --out lake/day=1",
        "predict model lake --out model",
        "profile lake --out lake/day=1/part.parquet",
        "profile lake --out link/profile.json",
        "profile lake --report lake/day=1/part.parquet",
        "profile lake --report lake/page.html",
        "profile lake --state lake/state",
        "profile lake --state .",
        "score model lake --report model/page.html",
        "resample lake --profile saved.json --out out --report saved.json",
        "profile lake --out same --report same",
        "profile lake --out same --state same",
        "ingest lake --out same --report same",
    ],
)
def test_overlap_is_always_refused(line):
    Path("link").symlink_to("lake")
    assert "overlap" in refusal(line, "--labels", "y*", "--overwrite")


def test_help_and_option_errors_import_neither_dask_nor_sklearn():
    Path("job.toml").write_text("[[steps]]\ncommand = 'profile'\ndata = 'lake'\nlables = 'y*'")
    script = """
import sys
from click.testing import CliRunner
from dmlc.cli import main
print([CliRunner().invoke(main, line.split()).exit_code for line in sys.argv[1:]])
print(sorted({"dask", "sklearn"} & sys.modules.keys()))
"""
    fine = ["--help", "--version", "evaluate --help"]
    wrong = [
        "profile lake --lables y",
        "profile lake --workers -1",
        "train lake",
        "train lake --out out --model brr",
        "evaluate lake --folds 1",
        "run job.toml",
    ]
    with python_process("-c", script, *fine, *wrong, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.read() == f"{[0] * len(fine) + [2] * len(wrong)}\n[]\n"
