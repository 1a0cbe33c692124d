"""Fixtures for the tests of the Python package, and for those in `tests/python/`."""

from contextlib import ExitStack

import pytest

from servers import Gateway, Minio


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def minio():
    return Minio()


@pytest.fixture(params=["local", "minio"])
def store(request):
    """The `[store]` section of a config. Without one, a gateway keeps a local store in its folder."""
    return request.getfixturevalue("minio").store() if request.param == "minio" else ""


@pytest.fixture
def gateway(stack, tmp_path):
    return Gateway(stack, tmp_path)
