"""Real worker processes, the SDK's own client and the real gateway."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aiohttp
import pytest

from pubgate import Identity
from pubgate.worker import WIRE
from sdk import Reader, table_names, tables_in
from servers import KEY, SECRET, Gateway, environment, free_addresses, http_worker, running, setting

SHOP = Identity("shop", "r1", 0, WIRE, scope="everyone")
TABLES = ["customers", "orders"]


@pytest.fixture
def events(tmp_path):
    path = tmp_path / "events"
    path.touch()
    return path


def source(url, more=""):
    return f"""
[workers.shop]
url = "{url}"
catalog = "shop"
namespace = "shop"
scope = "everyone"
wire = "{WIRE}"
{more}
"""


@pytest.mark.parametrize("transport", ["subprocess", "http"])
def test_the_sdk_follows_our_pointer_and_then_revalidates(stack, tmp_path, store, transport):
    gateway = Gateway(stack, tmp_path, store)
    variables = gateway.worker_variables
    reader = Reader(stack, http_worker(stack, tmp_path, variables) if transport == "http" else variables)
    snapshot = reader.load()
    assert table_names(snapshot.schemas) == TABLES
    assert set(reader.followed) == {gateway.client.descriptor(SHOP).url}
    reader.followed.clear()
    assert reader.load(previous=snapshot).not_modified
    assert reader.followed == []


def test_eight_cold_worker_processes_make_one_build(stack, tmp_path, store, events):
    replicas = [Gateway(stack, tmp_path, store) for _ in range(2)]
    together = threading.Barrier(8, timeout=300)

    def cold_start(number):
        variables = {**replicas[number % 2].worker_variables, "SHOP_EVENTS": str(events), "SHOP_BUILD_SECONDS": "1"}
        reader = Reader(stack, http_worker(stack, tmp_path, variables))
        together.wait()
        return table_names(reader.load().schemas), bool(reader.followed)

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(cold_start, range(8))) == [(TABLES, True)] * 8
    assert events.read_text().splitlines().count("build") == 1


def test_the_sdk_downloads_an_object_above_64_mib_in_ranges(stack, tmp_path, store, monkeypatch):
    ranges, send = set(), aiohttp.ClientSession._request

    async def watched(*arguments, **options):
        response = await send(*arguments, **options)
        if response.status == 206:
            ranges.add(response.headers["Content-Range"])
        return response

    monkeypatch.setattr(aiohttp.ClientSession, "_request", watched)
    gateway = Gateway(stack, tmp_path, store)
    worker = http_worker(stack, tmp_path, {**gateway.worker_variables, "SHOP_NOISY_VIEWS": "1450"})
    [schema] = Reader(stack, worker).load().schemas
    assert len(schema.views) == 1450
    assert gateway.client.descriptor(SHOP).stored_size > 64 << 20
    assert len(ranges) >= 9


def test_a_publication_of_the_sdks_s3_repository_is_imported_and_pulled(stack, tmp_path, minio, events):
    keys = {"PUBGATE_TEST_MINIO_KEY": KEY, "PUBGATE_TEST_MINIO_SECRET": SECRET}
    old_worker = http_worker(stack, tmp_path, {"SHOP_DELIVERY": minio.url, "SHOP_BUCKET": minio.bucket, **keys})
    Reader(stack, old_worker).load()
    [listed] = minio.s3.list_objects_v2(Bucket=minio.bucket, Prefix="sdk/manifests/")["Contents"]
    manifest = json.load(minio.s3.get_object(Bucket=minio.bucket, Key=listed["Key"])["Body"])
    allowed = f'[import]\nallowed_prefixes = ["{minio.url}/{minio.bucket}/sdk/"]\n'
    gateway = Gateway(stack, tmp_path, allowed + source(old_worker, 'revision = "pulled"'))

    identity = {"namespace": "shop", "revision": "r1", "version": 0, "wire": WIRE, "scope": "everyone"}
    status, imported = gateway.admin("import", {"identity": identity, "manifest": manifest})
    assert (status, imported.get("sha256")) == (201, manifest["sha256"]), imported
    _, warmed = gateway.admin("warm", {"source": "shop"})
    assert [result["outcome"] for result in warmed["results"]] == ["published"], warmed
    assert tables_in(gateway.client.fetch(Identity("shop", "pulled", 0, WIRE, scope="everyone"))) == TABLES

    minio.s3.delete_object(Bucket=minio.bucket, Key=manifest["object_id"])
    reader = Reader(stack, {**gateway.worker_variables, "SHOP_EVENTS": events})
    assert table_names(reader.load().schemas) == TABLES
    assert "build" not in events.read_text().splitlines()


def test_an_unmodified_worker_is_pulled_at_startup_on_request_and_by_the_command(stack, tmp_path, events):
    worker = http_worker(stack, tmp_path, {"SHOP_DELIVERY": "plain", "SHOP_EVENTS": str(events)})
    config = source(worker, 'options = { region = "eu", shards = 3 }') + '[[warm]]\nsource = "shop"\n'
    gateway = Gateway(stack, tmp_path, config)
    assert events.read_text().splitlines() == ["attach {'region': 'eu', 'shards': 3}", "build", "detach"]
    [first] = gateway.publications()
    pulled = Identity(**first["identity"])
    assert (pulled.version, gateway.client.descriptor(pulled).etag) == (0, None)
    assert tables_in(gateway.client.fetch(pulled)) == TABLES

    gateway.admin("invalidate", {"namespace": "shop", "key": first["key"], "manifest_id": first["manifest_id"]})
    _, warmed = gateway.admin("warm", {"source": "shop"})
    assert [(result["key"], result["outcome"]) for result in warmed["results"]] == [(first["key"], "published")]

    named = ["--namespace", "shop", "--revision", "r1", "--scope", "everyone", "--wire", WIRE]
    gateway.output("publish", "--from-worker", worker, "--catalog", "shop", *named)
    assert gateway.client.descriptor(SHOP).sha256 == first["sha256"]
    assert events.read_text().splitlines().count("detach") == 3


def test_a_failed_pull_names_the_workers_error_and_still_detaches(stack, tmp_path, gateway, events):
    worker = http_worker(stack, tmp_path, {"SHOP_DELIVERY": "plain", "SHOP_EVENTS": str(events), "SHOP_FAILS": "1"})
    pull = ["publish", "--from-worker", worker, "--catalog", "shop", "--namespace", "shop", "--scope", "everyone"]
    failed = gateway.run(*pull, "--wire", WIRE)
    assert (failed.returncode, "the warehouse is down" in failed.stderr) == (1, True), failed.stderr
    assert events.read_text().splitlines()[-1] == "detach"
    other_wire = gateway.run(*pull, "--wire", "vgi.v3/3.2")
    assert (other_wire.returncode, "vgi.v3" in other_wire.stderr) == (1, True), other_wire.stderr
    assert gateway.publications() == []


def test_the_sdk_loads_the_catalog_of_the_rust_example_worker(stack, tmp_path, gateway):
    [address] = free_addresses(1)
    example = Path(setting("BINARY")).parent / "examples/worker"
    stack.enter_context(running([example, address], tmp_path, gateway.worker_variables, f"http://{address}/"))
    reader = Reader(stack, f"http://{address}")
    snapshot = reader.load()
    assert (table_names(snapshot.schemas), bool(reader.followed)) == (["orders"], True)
    assert reader.load(previous=snapshot).not_modified


def test_the_python_example_worker_runs(gateway):
    example = Path(__file__).parents[3] / "examples/worker.py"
    token = gateway.output("token", "--subject", "example", "--namespace", "library", "--actions", "publish")
    variables = environment(PUBGATE_URL=gateway.url, PUBGATE_TOKEN=token)
    done = subprocess.run([sys.executable, example, "--demo"], env=variables, capture_output=True, text=True)
    assert done.stdout == "main ['books', 'recent_books']\n", done.stderr
