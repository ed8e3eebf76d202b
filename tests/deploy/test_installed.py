"""dmlc as pip installs it, away from the checkout. Dependencies come from this environment."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from dmlc.version import __version__
from tests.helpers import ROOT

TOUR = [
    "synth --rows 100 --labels 3 --features 2 --out lake",
    "profile lake",
    "resample lake --out balanced",
    "train lake --model br --out model",
    "predict model lake --out predicted",
    "evaluate lake --model br --folds 2 --report report.html",
]
IN_ONE_PROCESS = """
import json, sys, dmlc.cli
for line in sys.argv[1:]:
    dmlc.cli.main(line.split(), standalone_mode=False)
print(json.dumps([m.__file__ for name, m in sys.modules.items() if name.startswith("dmlc")]))
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(source):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=source)
    return next(source.glob("dist/*.whl"))


def git_url(source):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in ("init", "add .", "commit --no-gpg-sign --message dmlc"):
        run(*git, *words.split(), cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_installed_dmlc_runs_the_main_commands(tmp_path, package):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "dmlc", source / "dmlc", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--no-compile"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, package(source))
    shutil.rmtree(source)

    env = os.environ | {"PYTHONPATH": str(site)}
    assert __version__ in run(site / "bin/dmlc", "--version", cwd=tmp_path, env=env)
    printed = run(sys.executable, "-c", IN_ONE_PROCESS, *TOUR, cwd=tmp_path, env=env)
    assert all(file.startswith(str(site)) for file in json.loads(printed.splitlines()[-1]))
    assert "Wrote 100 rows to predicted" in printed
    assert "<svg" in (tmp_path / "report.html").read_text()

    again = [site / "bin/dmlc", "evaluate", "lake", "--model=br", "--folds=2"]
    cache_log = run(*again, cwd=tmp_path, env=env | {"NUMBA_DEBUG_CACHE": "1"})
    assert "data loaded" in cache_log
    assert "data saved" not in cache_log, "a kernel was compiled again"
