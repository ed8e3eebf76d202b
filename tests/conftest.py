import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=15,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def reference():
    """The folder of public data sets and expected values."""
    folder = os.environ.get("DMLC_REFERENCE_DIR")
    if not folder:
        pytest.skip("set DMLC_REFERENCE_DIR to a folder with data/ and expected/")
    return Path(folder)
