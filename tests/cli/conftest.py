from pathlib import Path

import pytest

from tests.helpers import labelled_table, put, split


@pytest.fixture(autouse=True)
def lake(tmp_path, monkeypatch):
    """Work in a folder whose `lake` has 100 rows for each of two days, with labels `y*`."""
    monkeypatch.chdir(tmp_path)
    for day, part in enumerate(split(labelled_table(), [0.5]), 1):
        put(Path(f"lake/day={day}/part.parquet"), part)
