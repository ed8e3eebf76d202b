"""Writing and running small job files in the current folder."""

import json
from pathlib import Path

from tests.helpers import cli_json

PROFILE = 'command = "profile", data = "lake", labels = "y*"'


def job(*steps, top=""):
    """Write `job.toml`, from the insides of its steps' inline tables."""
    tables = ", ".join(f"{{ {step} }}" for step in steps)
    Path("job.toml").write_text(f"steps = [{tables}]\n{top}")


def run(options="", code=0):
    return cli_json(f"run job.toml {options}", code=code)


def statuses(options="", code=0):
    return [step["status"] for step in run(options, code)["steps"]]


def records():
    return [json.loads(path.read_text()) for path in sorted(Path(".dmlc/job/runs").iterdir())]
