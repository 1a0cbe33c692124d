"""Answers a worker's `catalog_contents` call: look up, lease, build and publish.

The caller is authenticated before anything is looked up, contents are never published under an identity
that changed while they were built, and no lease outlives the call that took it.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal

from ._errors import IdentityMoved, PubgateError, TooLarge, Unavailable, printable
from ._model import Busy, Descriptor, Identity, Lease

if TYPE_CHECKING:
    from ._client import Client

OnFailure = Literal["reject", "inline"]

_LEASE_WAIT_SECONDS = 20
_RELEASE_WAIT_SECONDS = 2

log = logging.getLogger("pubgate")


@dataclass(frozen=True)
class NotModified:
    """The caller's copy is current."""

    catalog_version: int
    etag: str


@dataclass(frozen=True)
class Inline:
    """The envelope itself, which no gateway has checked. Its etag has not been compared with the caller's."""

    envelope: bytes = field(repr=False)


def answer(
    client: Client,
    identify: Callable[[], Identity],
    build: Callable[[Identity], bytes],
    if_none_match: str | None,
    on_failure: OnFailure,
    build_wait: float,
) -> Descriptor | NotModified | Inline:
    if on_failure not in ("reject", "inline"):
        raise ValueError(f'on_failure is "reject" or "inline", not {on_failure!r}')
    identity = identify()

    def require_same_identity() -> None:
        if (now := identify()) != identity:
            raise IdentityMoved(f"the catalog moved from {identity} to {now} during the call; ask again")

    def built() -> bytes:
        envelope = build(identity)
        require_same_identity()
        return envelope

    def allow_inline_after(error: PubgateError) -> None:
        if on_failure != "inline":
            raise error
        log.warning("answering inline: %s", error)

    def pointing_at(descriptor: Descriptor) -> Descriptor | NotModified:
        if descriptor.etag is not None and descriptor.etag == if_none_match:
            return NotModified(descriptor.catalog_version, descriptor.etag)
        return descriptor

    try:
        if descriptor := client.descriptor(identity):
            return pointing_at(descriptor)
        lease_or_descriptor = _wait_for_lease(client, identity, build_wait)
    except Unavailable as error:
        allow_inline_after(error)
        return Inline(built())

    outcome: Descriptor | NotModified | Inline
    if isinstance(lease_or_descriptor, Descriptor):
        outcome = pointing_at(lease_or_descriptor)
    else:
        with _holding(client, identity, lease_or_descriptor) as published:
            envelope = built()
            try:
                outcome = pointing_at(_publish(client, identity, envelope, lease_or_descriptor))
                published.set()
            except (Unavailable, TooLarge) as error:
                allow_inline_after(error)
                outcome = Inline(envelope)
    require_same_identity()
    return outcome


def _wait_for_lease(client: Client, identity: Identity, build_wait: float) -> Descriptor | Lease:
    deadline = time.monotonic() + build_wait
    while True:
        wait = max(0, min(_LEASE_WAIT_SECONDS, int(deadline - time.monotonic())))
        outcome = client.lease(identity, wait=wait)
        if not isinstance(outcome, Busy):
            return outcome
        if time.monotonic() + outcome.retry_after >= deadline:
            raise Unavailable(f"another worker is still building {identity}")
        time.sleep(outcome.retry_after)


def _publish(client: Client, identity: Identity, envelope: bytes, lease: Lease) -> Descriptor:
    published = client.publish(identity, envelope, lease=lease)
    if published.diverged:
        log.warning("another worker published other contents under %s", identity)
    for warning in published.warnings:
        log.warning("%s: %s: %s", identity.namespace, warning.rule, printable(warning.message))
    return published.descriptor


@contextmanager
def _holding(client: Client, identity: Identity, lease: Lease) -> Iterator[threading.Event]:
    """Renews `lease` during the block, and then releases it. Set the event after publishing, which ends the lease."""
    finished, published = threading.Event(), threading.Event()

    def renew(lease: Lease) -> None:
        # If our clock disagrees with the gateway's, the bounds renew renewals neither late nor too frequent.
        while not finished.wait(max(2, min(10, (lease.expires_at - datetime.now(UTC)).total_seconds() / 3))):
            with suppress(PubgateError):
                renewed = client.renew(identity, lease)
                if not isinstance(renewed, Lease):
                    # The build goes on. The conditional commit keeps racing builders safe without a lease.
                    return
                lease = renewed
        if not published.is_set():
            with suppress(PubgateError):
                client.release(identity, lease)

    renewer = threading.Thread(target=renew, args=(lease,), name="pubgate-lease", daemon=True)
    renewer.start()
    try:
        yield published
    finally:
        finished.set()
        if not published.is_set():
            renewer.join(_RELEASE_WAIT_SECONDS)
