"""The mixin's decisions, with workers in this process and a real gateway."""

import dataclasses

import pytest
from vgi import Worker
from vgi.catalog import ReadOnlyCatalogInterface
from vgi.catalog.contents_codec import decode_inventory
from vgi.client import Client
from vgi.protocol import CatalogAttachRequest
from vgi_rpc.external import ExternalRef

import pubgate
from pubgate.worker import WIRE, PubgateMixin
from sdk import Reader, table_names, tables_in
from servers import Gateway, http_worker
from shop_worker import ShopWorker, TaggedShop, noisy_views, shop

SHOP = pubgate.Identity("shop", "r1", 0, WIRE, scope="everyone")


def worker_of(gateway, **attributes):
    return type("TestWorker", (ShopWorker,), {"pubgate_client": gateway.client, **attributes})(quiet=True)


def attach(worker):
    request = CatalogAttachRequest(name="shop", data_version_spec=None, implementation_version=None)
    return worker.catalog_attach(request).attach_opaque_data


def pointed_tables(gateway, pointer):
    assert isinstance(pointer, ExternalRef)
    return tables_in(gateway.client.follow(pointer.url, pointer.sha256))


def doing_while_it_builds(action):
    class Interrupted(TaggedShop):
        def catalog_contents(self, **arguments):
            action()
            return super().catalog_contents(**arguments)

    return Interrupted


def lease_is_free(gateway):
    return isinstance(gateway.client.lease(SHOP, wait=0), pubgate.Lease)


@pytest.mark.parametrize(("scope", "publications"), [(None, 3), ("everyone", 1)])
def test_attachments_are_isolated_unless_a_scope_is_given(gateway, scope, publications):
    worker = worker_of(gateway, pubgate_scope=scope)
    for _ in range(3):
        assert pointed_tables(gateway, worker.catalog_contents(attach(worker))) == ["customers", "orders"]
    assert len(gateway.publications()) == publications


def test_callers_with_other_or_unknown_profiles_are_kept_apart(gateway):
    negotiated = {}
    worker = worker_of(gateway, pubgate_profiles=lambda _, handle: negotiated.get(handle))
    for profiles in (["a.v1", "b.v1"], ["b.v1", "a.v1"], ["a.v1"], None):
        handle = attach(worker)
        negotiated[handle] = profiles
        worker.catalog_contents(handle)
    found = [(p["identity"].get("scope", ""), p["identity"].get("profiles", [])) for p in gateway.publications()]
    assert sorted(found) == [("", []), ("everyone", ["a.v1"]), ("everyone", ["a.v1", "b.v1"])]


def test_a_bad_handle_gets_no_pointer_to_a_published_catalog(stack, tmp_path, gateway):
    reader = Reader(stack, http_worker(stack, tmp_path, gateway.worker_variables))
    reader.load()
    reader.followed.clear()
    with pytest.raises(Exception, match="attach_opaque_data"):
        reader.client.contents(attach_opaque_data=b"not a handle")
    assert reader.followed == []


@pytest.mark.parametrize("style", ["declarative", "interface"])
def test_a_read_only_catalogs_old_contents_never_go_under_a_new_revision(gateway, style):
    interface = type("Fixed", (ReadOnlyCatalogInterface,), {"catalog": shop("old")}) if style == "interface" else None
    worker = worker_of(gateway, catalog_interface=interface, catalog=shop("old"))
    handle = attach(worker)
    Worker.catalog_contents(worker, handle)
    assert pointed_tables(gateway, worker.catalog_contents(handle)) == ["old"]
    (interface or type(worker)).catalog = shop("new")
    worker.pubgate_revision = "r2"
    assert pointed_tables(gateway, worker.catalog_contents(handle)) == ["new"]


def test_contents_built_while_the_revision_moved_are_not_published(gateway):
    interface = doing_while_it_builds(lambda: setattr(worker, "pubgate_revision", "r2"))
    worker = worker_of(gateway, catalog_interface=interface, pubgate_on_failure="inline")
    with pytest.raises(pubgate.IdentityMoved):
        worker.catalog_contents(attach(worker))
    assert gateway.publications() == []
    assert lease_is_free(gateway)


def test_a_failed_build_releases_the_lease(gateway):
    worker = worker_of(gateway, catalog_interface=doing_while_it_builds(lambda: 1 / 0))
    with pytest.raises(ZeroDivisionError):
        worker.catalog_contents(attach(worker))
    assert lease_is_free(gateway)


@pytest.mark.parametrize("when", ["before the call", "during the build"])
def test_an_outage_is_rejected_unless_inline_is_chosen(gateway, when):
    if when == "before the call":
        gateway.stop()
    worker = worker_of(gateway, catalog_interface=doing_while_it_builds(gateway.stop), pubgate_on_failure="inline")
    handle = attach(worker)
    inline = worker.catalog_contents(handle)
    assert table_names(decode_inventory(inline)) == ["customers", "orders"]
    assert worker.catalog_contents(handle, inline.etag).not_modified
    worker.pubgate_on_failure = "reject"
    with pytest.raises(pubgate.Unavailable):
        worker.catalog_contents(handle)


def test_a_catalog_past_the_size_limit_goes_inline_only_when_chosen(stack, tmp_path):
    gateway = Gateway(stack, tmp_path, '[limits]\nstored_bytes = "64KiB"\n')
    worker = worker_of(gateway, catalog_interface=None, catalog=shop("big", views=noisy_views(200)))
    with pytest.raises(pubgate.TooLarge):
        worker.catalog_contents(attach(worker))
    worker.pubgate_on_failure = "inline"
    assert table_names(decode_inventory(worker.catalog_contents(attach(worker)))) == ["big"]


def test_inline_hides_neither_a_refused_token_nor_an_invalid_catalog(gateway):
    def wrong_version(self, handle, version):
        return dataclasses.replace(PubgateMixin.pubgate_identity(self, handle, version), version=version + 1)

    read_only = pubgate.Client(gateway.url, gateway.token_for("read"))
    for attributes, error in [
        ({"pubgate_client": read_only}, pubgate.Denied),
        ({"pubgate_identity": wrong_version}, pubgate.InvalidCatalog),
    ]:
        worker = worker_of(gateway, pubgate_on_failure="inline", **attributes)
        with pytest.raises(error):
            worker.catalog_contents(attach(worker))


def test_a_default_client_is_answered_inline_on_plain_http_with_one_warning_and_one_build(stack, tmp_path, gateway):
    events = tmp_path / "events"
    variables = {**gateway.worker_variables, "SHOP_HTTPS_ONLY": "1", "SHOP_EVENTS": str(events)}
    client = Client.from_http(http_worker(stack, tmp_path, variables))
    for _ in range(3):
        attached = client.catalog_attach(name="shop", data_version_spec=None, implementation_version=None)
        snapshot = client.load_catalog(attach=attached)
        assert (snapshot.source, table_names(snapshot.schemas)) == ("catalog_contents", ["customers", "orders"])
    assert client.load_catalog(attach=attached, previous=snapshot).not_modified
    assert events.read_text().splitlines().count("build") == 1
    assert sum(log.read_text().count("answering inline") for log in tmp_path.glob("*.log")) == 1


def test_mistakes_stop_the_worker_from_starting(monkeypatch):
    monkeypatch.delenv("PUBGATE_TOKEN", raising=False)
    with pytest.raises(TypeError, match="put PubgateMixin first"):
        type("Backwards", (Worker, PubgateMixin), {})
    with pytest.raises(TypeError, match="set pubgate_revision"):
        type("Unnamed", (PubgateMixin, Worker), {"pubgate_namespace": "shop"})()
    with pytest.raises(TypeError, match="pubgate_on_failure"):
        type("Misspelt", (ShopWorker,), {"pubgate_on_failure": "inlined"})()
    with pytest.raises(pubgate.InvalidRequest, match="PUBGATE_TOKEN"):
        ShopWorker()
