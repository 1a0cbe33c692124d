"""Tests of what a deployment meets: bucket policies, credentials, issuers, monitoring and Kubernetes."""

import base64
import sys
from contextlib import ExitStack

import pytest
from replicas import Machine
from services import ROOT, Bucket

from servers import free_addresses, running, setting


@pytest.fixture
def machine(stack, tmp_path):
    return Machine(stack, tmp_path)


@pytest.fixture(scope="package")
def start(tmp_path_factory):
    """Starts a server that lasts for all these tests, and gives its URL."""

    def start(command, ready_path, **variables):
        [address], folder = free_addresses(1), tmp_path_factory.mktemp("server")
        url = f"http://{address}"
        stack.enter_context(running(command(address), folder, {"HOME": str(folder), **variables}, url + ready_path))
        return url

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="package")
def minio_with_kms(start):
    return start(
        lambda address: [setting("MINIO_BINARY"), "server", "data", "--address", address],
        "/minio/health/cluster",
        MINIO_UPDATE="off",
        MINIO_BROWSER="off",
        MINIO_ROOT_USER=ROOT["access_key_id"],
        MINIO_ROOT_PASSWORD=ROOT["secret_access_key"],
        MINIO_KMS_SECRET_KEY=f"catalogs:{base64.b64encode(b'k' * 32).decode()}",
        MINIO_DOMAIN="store.test",
    )


@pytest.fixture(scope="package")
def moto(start):
    return start(
        lambda address: [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", address.split(":")[1]],
        "/moto-api/",
        AWS_EC2_METADATA_DISABLED="true",
    )


@pytest.fixture
def bucket(minio_with_kms):
    return Bucket(minio_with_kms)
