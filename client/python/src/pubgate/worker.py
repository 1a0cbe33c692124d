"""Makes a `vgi-python` worker publish its catalog through the gateway and answer with a pointer."""

import copy
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, cast

import pyarrow as pa
from vgi import Worker
from vgi.catalog import ReadOnlyCatalogInterface
from vgi.protocol import CatalogContentsResponse, VgiProtocol
from vgi_rpc.external import ExternalRef

from ._answer import Inline, NotModified, OnFailure, log
from ._client import Client
from ._errors import PubgateError
from ._model import Descriptor, Identity

__all__ = ["WIRE", "PubgateMixin"]

WIRE = f"{VgiProtocol.protocol_name}/{'.'.join(VgiProtocol.protocol_version.split('.')[:2])}"
"""The wire of the installed SDK, such as `vgi.v2/2.2`."""

_ENVELOPE = pa.schema([pa.field("result", pa.binary(), nullable=False)])

# At run time the mixin does not extend `Worker`, so that scanning a module for workers does not find it.
if TYPE_CHECKING:
    _Base = Worker
else:
    _Base = object


class PubgateMixin(_Base):
    """Goes in front of a worker class: `class ShopWorker(PubgateMixin, Worker)`.

    Set `pubgate_namespace`, `pubgate_revision` and perhaps `pubgate_scope`, as attributes or as properties.
    They are read on every call, after the attachment has been authenticated, so a property may use
    `vgi_rpc.current_auth()`. Override `pubgate_identity` if they depend on the handle.
    """

    pubgate_client: Client | None = None
    """The gateway. Left unset, it is `Client.from_env()`."""

    pubgate_on_failure: OnFailure = "reject"
    """With "inline", an outage or a refusal for size is answered with the contents in place of an error."""

    pubgate_plain_http_pointers: bool = False
    """Whether a plain-HTTP pointer may be sent. Clients refuse one by default, so otherwise the answer is inline."""

    @property
    def pubgate_namespace(self) -> str:
        """The catalog's name at the gateway."""
        raise TypeError(f"set pubgate_namespace on {type(self).__name__}")

    @property
    def pubgate_revision(self) -> str:
        """Any text that changes whenever the metadata, the configuration or the authorization view does."""
        raise TypeError(f"set pubgate_revision on {type(self).__name__}")

    @property
    def pubgate_scope(self) -> str | None:
        """A promise that all callers with this scope see the same metadata. None keeps each attachment private."""
        return None

    def pubgate_profiles(self, attach_opaque_data: bytes) -> Iterable[str] | None:
        """The capability profiles that this attachment negotiated. None means unknown, and keeps it private.

        `vgi.v2` negotiates nothing. With a later SDK, override this so that attachments can share a scope.
        """
        return () if WIRE.startswith("vgi.v2/") else None

    def pubgate_identity(self, attach_opaque_data: bytes, version: int) -> Identity:
        """The identity of the catalog that an authenticated attachment should see, at its current `version`."""
        profiles = self.pubgate_profiles(attach_opaque_data)
        return Identity.of_handle(
            self.pubgate_namespace,
            self.pubgate_revision,
            version,
            WIRE,
            attach_opaque_data,
            scope=None if profiles is None else self.pubgate_scope,
            profiles=profiles or (),
        )

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if Worker in cls.__mro__[: cls.__mro__.index(PubgateMixin)]:
            raise TypeError(f"put PubgateMixin first among the bases of {cls.__name__}, or it has no effect")

    def __init__(self, *arguments: Any, **options: Any) -> None:
        # VGI clients fall back silently when `catalog_contents` fails, so mistakes must stop the worker here.
        super().__init__(*arguments, **options)
        if self.pubgate_on_failure not in ("reject", "inline"):
            raise TypeError(f'pubgate_on_failure is "reject" or "inline", not {self.pubgate_on_failure!r}')
        if getattr(self.catalog_interface, "catalog_snapshot_policy", None) is not None:
            raise TypeError("remove catalog_snapshot_policy from the catalog: the gateway publishes in its place")
        if type(self).pubgate_identity is PubgateMixin.pubgate_identity:
            for name in ("pubgate_namespace", "pubgate_revision"):
                if getattr(type(self), name) is getattr(PubgateMixin, name):
                    raise TypeError(f"set {name} on the class {type(self).__name__}")
        if self.pubgate_client is None:
            self.pubgate_client = Client.from_env()

    def catalog_contents(self, attach_opaque_data: bytes, if_none_match: str | None = None) -> CatalogContentsResponse:
        """Answers with a pointer or `not_modified`, and builds only if no worker has published this identity."""
        built: list[CatalogContentsResponse] = []

        def identify() -> Identity:
            # Asking for the version rejects a handle that is forged or belongs to another caller.
            return self.pubgate_identity(attach_opaque_data, self.catalog_version(attach_opaque_data).version)

        def build(_: Identity) -> bytes:
            built.append(super(PubgateMixin, _without_caches(self)).catalog_contents(attach_opaque_data, None))
            return _envelope(built[0])

        client = cast(Client, self.pubgate_client)
        try:
            answer = client.answer(identify, build, if_none_match, on_failure=self.pubgate_on_failure)
        except PubgateError as error:
            log.warning("catalog_contents failed: %s", error)
            raise
        if isinstance(answer, Descriptor) and answer.url.startswith("http:") and not self.pubgate_plain_http_pointers:
            _warn_of_plain_http()
            # The fetch policy may not allow the URL's host, and the worker can always build.
            with suppress(PubgateError):
                return _response(client.download(answer))
            return _response(_envelope(built[0]) if built else build(identify()))
        if isinstance(answer, Inline):
            if if_none_match is None or built[0].etag != if_none_match:
                return built[0]
            answer = NotModified(built[0].catalog_version, if_none_match)
        if isinstance(answer, NotModified):
            return CatalogContentsResponse(catalog_version=answer.catalog_version, etag=answer.etag, not_modified=True)
        # vgi-rpc takes an `ExternalRef` in place of any declared result.
        return cast(CatalogContentsResponse, ExternalRef(answer.url, answer.sha256))


@cache
def _warn_of_plain_http() -> None:
    log.warning(
        "answering inline, because the gateway's URLs are plain HTTP and clients refuse such pointers by default; "
        "give the gateway HTTPS, or set pubgate_plain_http_pointers = True if all clients accept them"
    )


def _without_caches(worker: PubgateMixin) -> PubgateMixin:
    """A shallow copy of `worker` that builds from what is declared now.

    The SDK keeps a frozen catalog's response for as long as its version stays, and a read-only catalog's
    declarations for ever. Either would put old contents under a new revision. Clearing them in the worker
    itself would race with the threads that read them.
    """
    catalog = worker._get_catalog()
    if isinstance(catalog, ReadOnlyCatalogInterface):
        catalog = copy.copy(catalog)
        catalog._registries_built = False
        if worker.catalog_interface is None and worker.catalog is not None:
            catalog.catalog = worker.catalog
    fresh = copy.copy(worker)
    fresh._catalog_instance = catalog
    fresh._contents_cache = None
    return fresh


def _envelope(response: CatalogContentsResponse) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, _ENVELOPE) as stream:
        stream.write_batch(pa.record_batch([[response.serialize_to_bytes()]], schema=_ENVELOPE))
    return cast(bytes, sink.getvalue().to_pybytes())


def _response(envelope: bytes) -> CatalogContentsResponse:
    cell = pa.ipc.open_stream(envelope).read_next_batch()["result"][0].as_py()
    return CatalogContentsResponse.deserialize_from_bytes(cell)
