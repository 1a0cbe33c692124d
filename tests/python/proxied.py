"""A stock worker, two replicas in front of it, and the real clients, for the proxy's tests and benchmark."""

import sys
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import httpx2
import pyarrow as pa
from vgi.arguments import Arguments
from vgi.client import Client
from vgi_rpc.external import ClientExternalConfig

from servers import Gateway, free_addresses, running


class StockWorker:
    def __init__(self, stack, folder, *options):
        [address] = free_addresses(1)
        self.url = f"http://{address}/api"
        self.folder = folder
        self.count = folder / f"builds-{address.split(':')[1]}"
        script = Path(__file__).with_name("stock_worker.py")
        self.command = [sys.executable, script, address.split(":")[1], "--prefix", "/api", "--builds", self.count]
        self.command += map(str, options)
        self.process = stack.enter_context(ExitStack())
        self.start()

    def start(self):
        self.process.enter_context(running(self.command, self.folder, {}, f"{self.url}/health"))

    def stop(self):
        self.process.close()

    def builds(self):
        return int(self.count.read_text())


def replicas(stack, folder, workers, settings=""):
    """Two gateways on one store, which proxy each URL of `workers` under its name."""
    entries = [f'[workers.{name}]\nurl = "{url}"\nproxy = true\nnamespace = "shop"\n' for name, url in workers.items()]
    return [Gateway(stack, folder, settings + "".join(entries)) for _ in range(2)]


class Caller:
    """One user of a worker's URL. With `gateways`, a load balancer sends each call to the next of them."""

    def __init__(self, stack, url, user, gateways=()):
        self.url, self.calls, self.followed = url, [], []
        self.ports = cycle([httpx2.URL(gateway.url).port for gateway in gateways] or [httpx2.URL(url).port])
        external = ClientExternalConfig(url_validator=self.followed.append)
        stack.callback(external.fetch_config.close)
        headers, hooks = {"Authorization": f"Bearer {user}-token"}, {"request": [self.route]}
        http = httpx2.Client(base_url=url, headers=headers, timeout=120, event_hooks=hooks, trust_env=False)
        self.connection = {"httpx_client": stack.enter_context(http), "external_location": external}
        self.client = Client.from_http(url, **self.connection)

    def route(self, request):
        if request.method == "POST":
            self.calls.append(request.url.path.rpartition("/vgi.v2/")[2])
            request.url = request.url.copy_with(port=next(self.ports))

    def attach(self):
        return self.client.catalog_attach(name="stock", data_version_spec=None, implementation_version=None)

    def load(self, attached, previous=None):
        """Clients fall back to the per-schema calls silently, so this asserts that they did not."""
        snapshot = self.client.load_catalog(attach=attached, previous=previous)
        assert (snapshot.source, snapshot.fallback_reason) == ("catalog_contents", None)
        return snapshot

    def batches(self, attached, function, argument):
        with Client.from_http(self.url, attach_opaque_data=attached.attach_opaque_data, **self.connection) as client:
            arguments = Arguments(positional=(pa.scalar(argument),))
            yield from client.table_function(function_name=function, schema_path=["main"], arguments=arguments)
