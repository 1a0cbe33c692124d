"""The SDK's unmodified client, watched so that a silent fallback cannot pass for a followed pointer."""

import pyarrow as pa
from vgi.catalog.contents_codec import decode_inventory
from vgi.client import Client
from vgi.protocol import CatalogContentsResponse
from vgi_rpc.external import ClientExternalConfig

from servers import WORKER


class Reader:
    def __init__(self, stack, worker):
        """`worker` is the URL of an HTTP worker, or the variables for a subprocess."""
        self.followed = []
        external = ClientExternalConfig(url_validator=self.followed.append)
        stack.callback(external.fetch_config.close)
        if isinstance(worker, str):
            self.client = Client.from_http(worker, external_location=external)
        else:
            command = ["env", *(f"{name}={value}" for name, value in worker.items()), *WORKER]
            self.client = Client(command, external_location=external)
        self.attached = self.client.catalog_attach(name="shop", data_version_spec=None, implementation_version=None)

    def load(self, previous=None):
        snapshot = self.client.load_catalog(attach=self.attached, previous=previous)
        assert (snapshot.source, snapshot.fallback_reason) == ("catalog_contents", None)
        return snapshot


def table_names(schemas):
    return [table.name for schema in schemas for table in schema.tables]


def tables_in(envelope):
    cell = pa.ipc.open_stream(envelope).read_next_batch()["result"][0].as_py()
    return table_names(decode_inventory(CatalogContentsResponse.deserialize_from_bytes(cell)))
