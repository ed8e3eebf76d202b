"""The nightly job file, night after night."""

from pathlib import Path

import pandas as pd

import dmlc
from tests.helpers import ROOT, cli_json, put


def night(day, tags, code=0):
    ids = range(100 * day, 100 * day + len(tags))
    x = [sum(map(len, row)) + 0.5 for row in tags]
    put(Path(f"days/date={day}/0.parquet"), id=ids, x=x, tags=tags)
    settings = f"lake=days work=work date={day} min_rows=10 max_drift=0.9"
    options = (f"--set={each}" for each in settings.split())
    record = cli_json("run", ROOT / "jobs/nightly.toml", *options, code=code)
    return [step["name"] for step in record["steps"] if step["status"] == "done"]


def test_each_night_adds_its_partition_rebalanced_or_not_with_the_same_columns():
    calm = [["a"], ["bb"]] * 6
    entangled = [["a"]] * 30 + [["a", "r" * size] for size in range(3, 23)]
    assert night(1, calm) == ["day", "lake", "copy", "evaluate", "train"]
    assert night(2, entangled) == ["day", "lake", "rebalance", "evaluate", "train"]
    assert night(3, calm[:4], code=3) == ["day"]
    balanced = pd.read_parquet("work/balanced")
    assert balanced.groupby("date", observed=True)["_copy"].sum().tolist() == [0, 20]
    assert len(balanced) == 12 + 70
    assert dmlc.load("work/model").summary.rows == 62
    assert sorted(path.stem for path in Path("work/reports").iterdir()) == ["1", "2", "3"]
