"""Starts the real `pubgate` and VGI workers on loopback. `tests/full.sh` says where it and MinIO are."""

import json
import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import boto3
import urllib3
from botocore.config import Config

from pubgate import Client

WORKER = [sys.executable, str(Path(__file__).with_name("shop_worker.py"))]
KEY, SECRET = (os.environ.get(f"PUBGATE_TEST_MINIO_{name}", "unused") for name in ("KEY", "SECRET"))


def setting(name):
    assert f"PUBGATE_TEST_{name}" in os.environ, f"set PUBGATE_TEST_{name}, or run tests/full.sh"
    return os.environ[f"PUBGATE_TEST_{name}"]


def environment(**variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PUBGATE_", "AWS_"))}
    return {**inherited, **variables}


def free_addresses(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{probe.getsockname()[1]}" for probe in probes]


@contextmanager
def running(command, folder, variables, ready_url, ca_file=None):
    log = folder / f"{uuid.uuid4().hex}.log"
    http = urllib3.PoolManager(ca_certs=ca_file, retries=False, timeout=2)
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, env=environment(**variables), stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not answers(http, ready_url):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield process
    finally:
        process.kill()
        process.wait()


def answers(http, url):
    try:
        return http.request("GET", url).status < 500
    except urllib3.exceptions.HTTPError:
        return False


class Minio:
    def __init__(self):
        self.url = setting("MINIO_ENDPOINT")
        self.s3 = s3_client(self.url)
        self.bucket = f"python-{uuid.uuid4().hex}"
        self.s3.create_bucket(Bucket=self.bucket)

    def store(self):
        return (
            f'[store]\nurl = "s3://{self.bucket}/{uuid.uuid4().hex}"\nendpoint = "{self.url}"\nregion = "us-east-1"\n'
        )


def s3_client(url):
    config = Config(signature_version="s3v4", s3={"addressing_style": "path"})
    keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET}
    return boto3.client("s3", endpoint_url=url, region_name="us-east-1", config=config, **keys)


class Gateway:
    """`pubgate serve` with `config`, and an all-powerful token for the namespace `shop`."""

    def __init__(self, stack, folder, config="", ca_file=None):
        public, internal = free_addresses(2)
        self.url = f"{'https' if ca_file else 'http'}://{public}"
        self.folder = folder
        self.variables = {"PUBGATE_AUTH__SECRET": "s" * 32, "AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
        file = folder / f"{uuid.uuid4().hex}.toml"
        file.write_text(config)
        command = [setting("BINARY"), "serve", "--config", file, "--listen", public, "--internal-listen", internal]
        self.process = stack.enter_context(running(command, folder, self.variables, f"{self.url}/readyz", ca_file))
        self.token = self.token_for("publish,admin")
        self.worker_variables = {"PUBGATE_URL": self.url, "PUBGATE_TOKEN": self.token}
        self.variables |= {**self.worker_variables, "PUBGATE_INTERNAL_URL": f"http://{internal}"}
        self.client = Client(self.url, self.token, ca_file=ca_file, retries=0, timeout=120, compress=True)

    def run(self, *arguments):
        command = [setting("BINARY"), *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.folder, env=environment(**self.variables), capture_output=True, text=True
        )

    def output(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def token_for(self, actions):
        return self.output("token", "--subject", "worker", "--namespace", "shop", "--actions", actions)

    def admin(self, route, body=None):
        url = f"{self.variables['PUBGATE_INTERNAL_URL']}/internal/v1/{route}"
        headers = {"Authorization": f"Bearer {self.token}"}
        response = urllib3.request("POST" if body else "GET", url, json=body, headers=headers, timeout=60)
        return response.status, json.loads(response.data)

    def publications(self):
        return self.admin("publications?namespace=shop")[1]["publications"]

    def stop(self):
        self.process.kill()
        self.process.wait()


def http_worker(stack, folder, variables):
    """The URL of a new process of `shop_worker.py`."""
    [address] = free_addresses(1)
    command = [*WORKER, "--http", "--port", address.split(":")[1]]
    stack.enter_context(running(command, folder, variables, f"http://{address}/health"))
    return f"http://{address}"
