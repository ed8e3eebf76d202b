"""The examples in the README and docs/ run, each page's in order in a folder of their own.

A TOML block that starts with `# name.toml` is saved under that name. Commands that need a
cluster, a container engine or hours stand in `text` blocks.
"""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

from dmlc.cli import main
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    Path("jobs").symlink_to(ROOT / "jobs")
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "toml":
            Path(code.split()[1]).write_text(code)
        else:
            done = subprocess.run(["sh", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_every_option_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    options = {name for each in main.commands.values() for p in each.params for name in p.opts}
    assert {option for option in options if option[0] == "-" and option not in manual} == set()
