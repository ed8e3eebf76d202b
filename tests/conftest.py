import logging
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.helpers import S3, dask_cluster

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


@pytest.fixture(scope="session")
def s3():
    """An S3 server on loopback. The environment points every process started later at it."""
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    store = S3(f"http://127.0.0.1:{server.get_host_and_port()[1]}")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in store.env.items():
            patch.setenv(name, value)
        yield store
    server.stop()


@pytest.fixture(scope="session")
def cluster(s3):
    """The address of a scheduler with two single-threaded workers, which can reach `s3`."""
    with dask_cluster() as address:
        yield address
