import pytest

from tests.data.stores import Store


@pytest.fixture
def disk_store(tmp_path_factory):
    return Store(str(tmp_path_factory.mktemp("store") / "out"))


@pytest.fixture
def s3_store(s3):
    return Store(f"{s3.bucket()}/out", s3.options)


@pytest.fixture(params=["disk", "s3"])
def store(request):
    return request.getfixturevalue(f"{request.param}_store")
