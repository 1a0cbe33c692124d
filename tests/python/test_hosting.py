"""vgi-python and vgi-polars attach hosted catalogs. Both fall back silently, so the tests watch their calls."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import httpx2
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import vgi_polars
from vgi.client import Client
from vgi_rpc.external import ClientExternalConfig

from servers import Gateway, environment, setting

ROWS = [{"id": 1, "item": "tea"}, {"id": 2, "item": None}, {"id": 3, "item": "crème brûlée"}]
REVALIDATE = 1
DELIVERY = {"inline": "", "pointer": '[attach]\ninline_bytes = "1B"\nplain_http_pointers = true\n'}


class Witness:
    """The settings of a client, and a record of the calls that it makes and the pointers that it follows."""

    def __init__(self, stack, gateway):
        self.url, self.calls, self.pointers = f"{gateway.url}/vgi/public", [], []
        http = httpx2.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {gateway.token_for('read')}"},
            event_hooks={"request": [self.note]},
        )
        external = ClientExternalConfig(url_validator=self.pointers.append)
        stack.enter_context(external.fetch_config)
        self.settings = {"httpx_client": stack.enter_context(http), "external_location": external}

    def note(self, request):
        if request.method == "POST":
            self.calls.append(request.url.path.rpartition("/catalog_")[2])

    def require(self, delivery):
        assert not [call for call in self.calls if call.startswith("schema") or call == "version"], self.calls
        assert bool(self.pointers) == (delivery == "pointer")


def deploy(gateway, source, *flags):
    gateway.variables["PUBGATE_TOKEN"] = gateway.token_for("publish,apply")
    return gateway.output("deploy", source, "-n", "shop", "--scope", "public", "--create", *flags)


def description(folder, **tables):
    """A description in which each table scans a Parquet file of its rows."""
    text = ""
    for name, rows in tables.items():
        pq.write_table(pa.Table.from_pylist(rows), folder / f"{name}.parquet")
        text += f"""
            [[table]]
            name = "{name}"
            columns = [{{ name = "id", type = "BIGINT", primary_key = true }}, {{ name = "item", type = "VARCHAR" }}]
            scan = {{ function = "read_parquet", arguments = ["{folder / name}.parquet"] }}
        """
    (folder / "shop.toml").write_text(text)
    return folder / "shop.toml"


@pytest.mark.parametrize("delivery", DELIVERY)
def test_both_clients_read_rows_and_one_sees_an_apply_and_a_rollback(stack, tmp_path, store, delivery):
    config = f'{store}{DELIVERY[delivery]}[cache]\nrevalidate = "{REVALIDATE}s"\n'
    deploying, serving = (Gateway(stack, tmp_path, config) for _ in range(2))
    deploy(deploying, description(tmp_path, orders=ROWS))

    witness = Witness(stack, serving)
    client = Client.from_http(witness.url, **witness.settings)
    attached = client.catalog_attach(name="shop", data_version_spec=None, implementation_version=None)
    snapshot = client.load_catalog(attach=attached)
    assert (snapshot.source, snapshot.fallback_reason) == ("catalog_contents", None)
    assert witness.calls == ["attach", "contents"]
    assert client.load_catalog(attach=attached, previous=snapshot).not_modified
    handle = attached.attach_opaque_data
    [scan] = client.table_scan_branches_get(attach_opaque_data=handle, schema_path=["main"], name="orders").branches
    # vgi-python runs no native scan, so DuckDB runs the one that it was given.
    read = duckdb.sql(f"FROM {scan.function_name}(?)", params=[scan.positional_arguments[0].as_py()])
    assert read.to_arrow_table().to_pylist() == ROWS
    witness.require(delivery)

    witness = Witness(stack, serving)
    catalog = stack.enter_context(vgi_polars.attach(witness.url, name="shop", **witness.settings))
    assert catalog.table("main", "orders").read().to_dicts() == ROWS
    deploy(deploying, description(tmp_path, orders=ROWS, returns=ROWS[:1]))
    time.sleep(REVALIDATE)
    assert sorted(catalog.tables("main")) == ["orders", "returns"]
    assert catalog.table("main", "returns").read().to_dicts() == ROWS[:1]
    deploy(deploying, "@1", "--allow", "drop_table:main.returns")
    time.sleep(REVALIDATE)
    assert catalog.tables("main") == ["orders"]
    assert witness.calls.count("attach") == 1
    witness.require(delivery)

    with vgi_polars.attach(witness.url, name="shop", data_version_spec="@2", **witness.settings) as pinned:
        assert sorted(pinned.tables("main")) == ["orders", "returns"]


def test_a_default_client_gets_a_large_catalog_inline_from_a_plain_http_gateway(stack, tmp_path):
    gateway = Gateway(stack, tmp_path, '[attach]\ninline_bytes = "1B"\n')
    deploy(gateway, description(tmp_path, orders=ROWS))
    client = Client.from_http(f"{gateway.url}/vgi/public", bearer_token=gateway.token_for("read"))
    attached = client.catalog_attach(name="shop", data_version_spec=None, implementation_version=None)
    snapshot = client.load_catalog(attach=attached)
    assert (snapshot.source, [table.name for table in snapshot.schemas[0].tables]) == ("catalog_contents", ["orders"])


def test_the_readmes_first_command_prints_a_command_that_shows_rows(stack, tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples")
    variables = environment(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    listen = ["--listen", "127.0.0.1:0", "--internal-listen", "127.0.0.1:0"]
    serve = [setting("BINARY"), "serve", "--config", "examples/pubgate.toml", "--json", *listen]
    process = stack.enter_context(subprocess.Popen(serve, cwd=tmp_path, env=variables, stdout=subprocess.PIPE))
    stack.callback(process.kill)
    warmed, published = json.loads(process.stdout.readline())["warmed"]

    def run(command):
        done = subprocess.run(["bash", "-c", command], cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    readme = (Path(__file__).parents[2] / "README.md").read_text()
    assert f"```text\n{run(warmed['hosted']['command'])}```" in readme
    assert "table customers" in run(warmed["command"])
    assert "macro with_tax" in run(published["command"])

    # The README's next section deploys another warehouse to the same gateway.
    (tmp_path / "own.sql").write_text("CREATE TABLE own(a INTEGER)")
    url = warmed["hosted"]["attach"]["location"].removesuffix("/vgi/public")
    assert "Deployed as @1" in run(f"{setting('BINARY')} deploy own.sql -n shop --scope public --create --url {url}")
