"""A worker for the tests. SHOP_DELIVERY is `mixin`, `plain` (the SDK alone) or the URL of an S3 server."""

import base64
import os
import random
import time
from pathlib import Path

import pyarrow as pa
from vgi import Worker
from vgi.catalog import Catalog, ReadOnlyCatalogInterface, Schema, Table, View
from vgi.catalog.snapshot import CatalogSnapshotPolicy, S3CatalogPublicationRepository, SnapshotIdentity
from vgi_rpc.external import ClientExternalConfig, Compression

from pubgate.worker import PubgateMixin


def shop(*tables, views=()):
    columns = pa.schema([("id", pa.int64()), ("name", pa.string())])
    declared = [Table(name=name, columns=columns, not_null=("id",), primary_key=(("id",),)) for name in tables]
    return Catalog(name="shop", schemas=[Schema(path=["main"], tables=declared, views=list(views))])


def noisy_views(count):
    """Views of 60,000 characters each, which compress by less than a fifth."""
    noise = random.Random(1)
    return [View(f"v{n}", "SELECT 1", base64.b85encode(noise.randbytes(48_000)).decode()) for n in range(count)]


def note(event):
    if path := os.environ.get("SHOP_EVENTS"):
        with Path(path).open("a") as events:
            print(event, file=events)


class Shop(ReadOnlyCatalogInterface):
    catalog = shop("customers", "orders", views=noisy_views(int(os.environ.get("SHOP_NOISY_VIEWS", "0"))))

    def catalog_attach(self, **arguments):
        note(f"attach {arguments['options']}")
        return super().catalog_attach(**arguments)

    def catalog_detach(self, **_):
        note("detach")

    def catalog_version(self, **_):
        return int(os.environ.get("SHOP_VERSION", "0"))

    def catalog_contents(self, **arguments):
        note("build")
        if "SHOP_FAILS" in os.environ:
            raise RuntimeError("the warehouse is down")
        time.sleep(float(os.environ.get("SHOP_BUILD_SECONDS", "0")))
        return super().catalog_contents(**arguments)


class TaggedShop(Shop):
    catalog_contents_etag = "content-hash"


class PlainWorker(Worker):
    catalog_interface = Shop


class ShopWorker(PubgateMixin, Worker):
    catalog_interface = TaggedShop
    pubgate_namespace = "shop"
    pubgate_revision = "r1"
    pubgate_scope = "everyone"
    pubgate_plain_http_pointers = "SHOP_HTTPS_ONLY" not in os.environ


def publish_with_the_sdk(url):
    from servers import s3_client

    repository = S3CatalogPublicationRepository(
        s3_client(url), bucket=os.environ["SHOP_BUCKET"], prefix="sdk", profile="minio"
    )
    Shop.catalog_snapshot_policy = CatalogSnapshotPolicy(
        delivery="published",
        repository=repository,
        identity=lambda request: SnapshotIdentity(
            catalog_namespace="shop",
            source_revision="r1",
            catalog_version=request.catalog_version,
            visibility_scope="everyone",
        ),
        compression=Compression(algorithm="zstd"),
        fetch_config=ClientExternalConfig(url_validator=None),
    )


if __name__ == "__main__":
    delivery = os.environ.get("SHOP_DELIVERY", "mixin")
    if delivery.startswith("http"):
        publish_with_the_sdk(delivery)
    (ShopWorker if delivery == "mixin" else PlainWorker).main()
