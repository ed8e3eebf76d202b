from pathlib import Path

import pytest

from tests.helpers import labelled_table, put


@pytest.fixture(autouse=True)
def lake(tmp_path, monkeypatch):
    """Work in a folder whose `lake` has 200 rows, with labels `y*`."""
    monkeypatch.chdir(tmp_path)
    put(Path("lake/0.parquet"), labelled_table())
