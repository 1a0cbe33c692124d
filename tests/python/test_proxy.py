"""vgi-python and vgi-polars get through two replicas what they get from an unchanged worker itself."""

import json
from contextlib import ExitStack

import pyarrow as pa
import pytest
import vgi_polars
from vgi.client.catalog_mixin import CatalogClientError

from proxied import Caller, StockWorker, replicas

SCHEMAS = {"alice": [["main"], ["payroll"]], "bob": [["main"]]}
POINTERS = "[attach]\ninline_bytes = 0\nplain_http_pointers = true\n"


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    with ExitStack() as stack:
        yield StockWorker(stack, tmp_path_factory.mktemp("worker"), "--tables", 20)


def through(stack, gateways, user):
    return Caller(stack, f"{gateways[0].url}/workers/stock", user, gateways)


@pytest.mark.parametrize("delivery", ["", POINTERS], ids=["inline", "pointer"])
def test_python_gets_each_users_catalog_and_rows_from_one_build(stack, tmp_path, store, worker, delivery):
    gateways = replicas(stack, tmp_path, {"stock": worker.url}, store + delivery)
    for user, schemas in SCHEMAS.items():
        direct, caller = Caller(stack, worker.url, user), through(stack, gateways, user)
        expected = direct.load(direct.attach())
        assert [list(found.schema.path) for found in expected.schemas] == schemas
        before = worker.builds()
        for _ in range(3):
            attached = caller.attach()
            snapshot = caller.load(attached)
            assert (snapshot.schemas, snapshot.catalog_version) == (expected.schemas, expected.catalog_version)
            assert caller.load(attached, snapshot).not_modified
        assert (worker.builds() - before, bool(caller.followed)) == (1, bool(delivery))

        rows = pa.Table.from_batches(caller.batches(attached, "count_to", 25))
        assert rows == pa.Table.from_batches(direct.batches(direct.attach(), "count_to", 25))
        assert rows["square"].to_pylist() == [n * n for n in range(1, 26)]

    listed = json.loads(gateways[1].output("list", "shop", "--json"))["publications"]
    assert sorted(found["counts"]["schemas"] for found in listed) == [1, 2]
    gateways[0].output("invalidate", "shop", "--all")
    before = worker.builds()
    assert through(stack, gateways[:1], "bob").load(attached, snapshot).not_modified
    assert worker.builds() == before + 1


def with_polars(caller):
    with vgi_polars.attach(caller.url, name="stock", **caller.connection) as catalog:
        schemas = catalog.schemas()
        tables = {(s, t): catalog.table(s, t).arrow_schema for s in schemas for t in catalog.tables(s)}
        found = schemas, tables, catalog.views("main"), catalog.macros("main")
        rows = catalog.table("main", "numbers").read().to_dicts()
    assert "catalog_contents" in caller.calls
    assert "catalog_schemas" not in caller.calls
    return *found, rows


@pytest.mark.parametrize("delivery", ["", POINTERS], ids=["inline", "pointer"])
def test_polars_gets_each_users_catalog_and_rows_from_one_build(stack, tmp_path, worker, delivery):
    gateways = replicas(stack, tmp_path, {"stock": worker.url}, delivery)
    for user, schemas in SCHEMAS.items():
        expected = with_polars(Caller(stack, worker.url, user))
        assert ([[name] for name in expected[0]], len(expected[-1])) == (schemas, 25)
        before = worker.builds()
        for order in (gateways, gateways[::-1]):
            caller = through(stack, order, user)
            assert with_polars(caller) == expected
            assert bool(caller.followed) == bool(delivery)
        assert worker.builds() == before + 1


def test_the_worker_still_refuses_whom_it_would_before_and_after_a_restart(stack, tmp_path):
    worker = StockWorker(stack, tmp_path)
    gateways = replicas(stack, tmp_path, {"stock": worker.url})
    alice = through(stack, gateways, "alice")
    attached = alice.attach()
    snapshot = alice.load(attached)

    def refusal(caller):
        with pytest.raises(CatalogClientError) as raised:
            caller.client.contents(attach_opaque_data=attached.attach_opaque_data, if_none_match=snapshot.etag)
        return str(raised.value)

    for user in ("bob", "mallory"):
        assert refusal(through(stack, gateways, user)) == refusal(Caller(stack, worker.url, user))
    worker.stop()
    assert "HTTP 502" in refusal(alice)
    worker.start()
    assert refusal(alice) == refusal(Caller(stack, worker.url, "alice"))
    assert alice.load(alice.attach()).schemas == snapshot.schemas
    assert worker.builds() == 0

    for file in (*tmp_path.glob("*.log"), *tmp_path.rglob("*.json")):
        assert "alice-token" not in file.read_text()
