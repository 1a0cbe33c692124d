"""Calls to the public listener. A cached descriptor is always revalidated with the gateway."""

import hashlib
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from ._answer import Inline, NotModified, OnFailure, answer
from ._connection import Connection, parsed
from ._errors import InvalidRequest, NotPublished, ObjectError
from ._fetch import FetchPolicy, fetch, zstd
from ._history import Entry, step_ids
from ._http import Transport, is_loopback, retry_after, retrying
from ._model import Busy, Descriptor, Finding, Identity, Lease, Published
from ._revisions import Revisions
from ._token import TokenSource

# A smaller body fits in TCP's initial window, so compressing it would save no round trip.
_SMALL_BODY = 12 << 10


class Client(Revisions):
    """Calls a gateway's public listener. Threads may share one. Nothing connects until the first call.

    Args:
        url: The listener, with a path if a proxy stands in front.
        token: A token, the `Path` of a file that holds the current one, or a function that gets it. A file
            or function is consulted once a minute, and again after a 401. The function runs on a thread of its
            own. If it hangs or raises anything but `Denied`, that counts as an outage.
        ca_file: PEM certificates to trust as well as the system's.
        fetch_policy: Where pointers may lead. Plain HTTP to the gateway's own address is always allowed.
        retries: How many times a call is retried during an outage.
        timeout: Seconds to wait for a token, a reply, or progress in an upload. Lease waits get extra time.
        cache_size: How many descriptors are kept for revalidation.
        compress: Whether to compress an upload when that makes it markedly smaller. The default is to do so,
            except on loopback, where copying is faster.
    """

    def __init__(
        self,
        url: str,
        token: TokenSource,
        *,
        ca_file: str | os.PathLike[str] | None = None,
        fetch_policy: FetchPolicy | None = None,
        retries: int = 3,
        timeout: float = 30,
        cache_size: int = 256,
        compress: bool | None = None,
    ) -> None:
        self._connection = Connection(url, token, Transport(ca_file), retries, timeout)
        self._policy = fetch_policy or FetchPolicy()
        base = self._connection.base
        if base.scheme == "http":
            self._policy = replace(
                self._policy, http_hosts=[*self._policy.http_hosts, f"{base.host}:{base.port or 80}"]
            )
        self._cache: OrderedDict[Identity, tuple[str, Descriptor]] = OrderedDict()
        self._compress = not is_loopback(base) if compress is None else compress
        self._cache_size = cache_size
        self._cache_lock = threading.Lock()

    @classmethod
    def from_env(cls, **settings: Any) -> Self:
        """Reads `PUBGATE_URL`, `PUBGATE_TOKEN` or `PUBGATE_TOKEN_FILE`, and `PUBGATE_CA_FILE`. `settings` win."""
        variable = os.environ.get
        token_file = variable("PUBGATE_TOKEN_FILE")
        found: dict[str, Any] = {
            "url": variable("PUBGATE_URL") or "http://127.0.0.1:8470",
            "token": variable("PUBGATE_TOKEN") or (token_file and Path(token_file)),
            "ca_file": variable("PUBGATE_CA_FILE") or None,
            **settings,
        }
        if not found["token"]:
            raise InvalidRequest("set PUBGATE_TOKEN or PUBGATE_TOKEN_FILE; `pubgate token` makes a token")
        return cls(**found)

    def descriptor(self, identity: Identity, *, no_cache: bool = False) -> Descriptor | None:
        """The live descriptor, or None. With `no_cache`, the gateway rechecks its store first."""
        with self._cache_lock:
            known = self._cache.get(identity)
        headers = {"If-None-Match": known[0]} if known else {}
        if no_cache:
            headers["Cache-Control"] = "no-cache"
        try:
            response = self._connection.send("GET", identity, headers=headers)
        except NotPublished:
            return None
        if known is None or response.status != 304:
            known = response.headers.get("ETag", '""'), parsed(response, Descriptor._parse)
        with self._cache_lock:
            self._cache[identity] = known
            self._cache.move_to_end(identity)
            if len(self._cache) > self._cache_size:
                self._cache.popitem(last=False)
        return known[1]

    def reply(self, identity: Identity, if_none_match: str | None = None) -> bytes | None:
        """The RPC reply for a worker to relay, as Arrow IPC: a pointer or `not_modified`. None if unpublished."""
        try:
            return self._connection.send("GET", identity, "/reply", query={"if_none_match": if_none_match}).data
        except NotPublished:
            return None

    def publish(self, identity: Identity, envelope: bytes, *, lease: Lease | None = None) -> Published:
        """Publishes an uncompressed envelope. If the identity is published already, that descriptor comes back."""
        headers = {"Content-Type": "application/vnd.apache.arrow.stream"}
        if (
            self._compress
            and len(envelope) >= _SMALL_BODY
            and len(frame := zstd.compress(envelope, 1)) <= len(envelope) * 0.9
        ):
            envelope, headers["Content-Encoding"] = frame, "zstd"
        query = {"lease": lease.lease if lease else None}
        response = self._connection.send("PUT", identity, query=query, headers=headers, body=envelope)
        return parsed(
            response,
            lambda body: Published(
                descriptor=Descriptor._parse(body),
                created=response.status == 201,
                diverged=body.get("diverged", False),
                warnings=tuple(map(Finding._parse, body.get("warnings", ()))),
            ),
        )

    def deploy(self, identity: Identity, envelope: bytes, *, allow: Iterable[str] = (), create: bool = False) -> Entry:
        """Publishes an envelope, plans and applies it, and returns the hosted entry. Repeating it changes nothing.

        The gateway makes the plan, so a blocked envelope stays published, although no attached client sees it.
        `create` permits a scope's first deployment, so that a mistyped scope is otherwise an error.
        """
        allow = step_ids(allow)
        if identity.scope is None:
            raise InvalidRequest("only an identity with a scope can be deployed")
        hosted = self._hosted(identity.namespace, identity.scope)
        if hosted.wire is None and not create:
            where = f"scope {identity.scope!r} of {identity.namespace}"
            raise InvalidRequest(f"{where} has no history; check both names, or pass create=True to start one")
        sha256 = hashlib.sha256(envelope).hexdigest()
        if hosted.entry and (hosted.entry.identity, hosted.entry.sha256) == (identity, sha256):
            return hosted.entry
        if self.publish(identity, envelope).diverged:
            raise InvalidRequest(f"other contents are published as {identity}; give a new revision")
        return self.apply(replace(self.plan(identity), sha256=sha256), allow=allow)

    def lease(self, identity: Identity, *, wait: int = 20) -> Descriptor | Lease | Busy:
        """Asks for the lease to build, waiting up to `wait` seconds while another worker holds it."""
        return self._lease(identity, wait, None)

    def renew(self, identity: Identity, lease: Lease) -> Descriptor | Lease | Busy:
        """Extends a lease. Any answer but a `Lease` means that it is no longer held."""
        return self._lease(identity, 0, lease.lease)

    def release(self, identity: Identity, lease: Lease) -> None:
        """Gives up a lease, so that a waiting worker can take it. It is not retried, because a lease also expires."""
        self._connection.send("DELETE", identity, "/lease", query={"lease": lease.lease}, retry=False)

    def fetch(self, identity: Identity) -> bytes | None:
        """The verified envelope, or None. If the object's URL fails, the gateway is asked to recheck it."""
        descriptor = self.descriptor(identity)
        try:
            return self.download(descriptor) if descriptor else None
        except ObjectError:
            descriptor = self.descriptor(identity, no_cache=True)
        return self.download(descriptor) if descriptor else None

    def download(self, descriptor: Descriptor) -> bytes:
        """The envelope that `descriptor` names, with its hash checked."""
        return self.follow(descriptor.url, descriptor.sha256)

    def follow(self, url: str, sha256: str) -> bytes:
        """Follows any pointer under the fetch policy, with retries. The token is not sent."""
        connection = self._connection
        return retrying(connection.retries, lambda: fetch(connection.transport, self._policy, url, sha256))

    def answer(
        self,
        identify: Callable[[], Identity],
        build: Callable[[Identity], bytes],
        if_none_match: str | None = None,
        *,
        on_failure: OnFailure = "reject",
        build_wait: float = 300,
    ) -> Descriptor | NotModified | Inline:
        """Answers one `catalog_contents` call, building and publishing the catalog if nobody has.

        Args:
            identify: Authenticates the attachment and returns the identity of its catalog. It runs first on every
                call, and again after any build or wait; if the identity has changed, `IdentityMoved` is raised.
            build: Makes the uncompressed envelope. It runs at most once, while this call holds the lease (or
                for an inline answer). A thread renews the lease meanwhile.
            if_none_match: The caller's etag.
            on_failure: With "inline", an outage or a refusal for size gives `Inline` in place of an error.
            build_wait: Seconds to wait for another worker's build.
        """
        return answer(self, identify, build, if_none_match, on_failure, build_wait)

    def close(self) -> None:
        """Closes idle connections."""
        self._connection.transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self._connection.base.url!r})"

    def _lease(self, identity: Identity, wait: int, held: str | None) -> Descriptor | Lease | Busy:
        query = {"wait": int(wait), "lease": held}
        response = self._connection.send("POST", identity, "/lease", query=query, extra_time=wait)
        if response.status == 202:
            asked = retry_after(response)
            return Busy(1 if asked is None else asked)
        if response.status == 201:
            return parsed(response, lambda body: Lease(body["lease"], datetime.fromisoformat(body["expires_at"])))
        return parsed(response, Descriptor._parse)
