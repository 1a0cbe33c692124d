"""Following an object URL. Each redirect is checked, no token is sent, and only verified bytes are returned."""

import gzip
import hashlib
import io
import logging
import sys
import time
import zlib
from collections.abc import Collection
from contextvars import ContextVar
from dataclasses import dataclass
from urllib.parse import urljoin

import urllib3
from urllib3.util import Url

from ._errors import InvalidRequest, ObjectError, TooLarge, Unavailable
from ._http import Transport, is_loopback, parse_url, reaching, retry_after

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

_MAX_REDIRECTS = 5
_CHUNK = 1 << 20

# urllib3 logs each URL at level DEBUG. An object's URL holds its signature, so those lines are dropped.
_fetching = ContextVar("fetching", default=False)
logging.getLogger("urllib3.connectionpool").addFilter(lambda _record: not _fetching.get())


@dataclass(frozen=True, kw_only=True)
class FetchPolicy:
    """Where a pointer may lead: HTTPS, or plain HTTP on loopback and to `http_hosts` (`host` or `host:port`)."""

    http_hosts: Collection[str] = ()
    max_stored_bytes: int = 128 << 20
    max_decoded_bytes: int = 128 << 20
    timeout: float = 60

    def __post_init__(self) -> None:
        hosts = [self.http_hosts] if isinstance(self.http_hosts, str) else self.http_hosts
        object.__setattr__(self, "http_hosts", frozenset(host.strip().lower() for host in hosts))

    def _admit(self, text: str) -> Url:
        url = parse_url(text)
        named = url.host in self.http_hosts or f"{url.host}:{url.port or 80}" in self.http_hosts
        if url.scheme == "https" or is_loopback(url) or named:
            return url
        raise InvalidRequest(f"http://{url.netloc} is plain HTTP; use HTTPS, or name it in FetchPolicy.http_hosts")


def fetch(transport: Transport, policy: FetchPolicy, url: str, sha256: str) -> bytes:
    """One attempt at the verified, uncompressed object."""
    outer = _fetching.set(True)
    try:
        stored, encoding = _download(transport, policy, url)
    finally:
        _fetching.reset(outer)
    contents = _inflate(stored, encoding, policy.max_decoded_bytes)
    found = hashlib.sha256(contents).hexdigest()
    if found != sha256.lower():
        raise ObjectError(f"the object is damaged: its SHA-256 is {found}, not {sha256}")
    return contents


def _download(transport: Transport, policy: FetchPolicy, location: str) -> tuple[bytes, str]:
    deadline = time.monotonic() + policy.timeout
    offer = {"Accept-Encoding": "zstd, gzip"}
    for _ in range(_MAX_REDIRECTS + 1):
        url = policy._admit(location)
        with (
            reaching(url),
            transport.request("GET", url, _left(deadline), headers=offer, preload_content=False) as response,
        ):
            if redirect := response.get_redirect_location():
                location = urljoin(url.url, redirect)
                continue
            if response.status != 200:
                failure = Unavailable if response.status in (408, 429, 500, 502, 503, 504) else ObjectError
                raise failure(f"the object's URL answered HTTP {response.status}", retry_after=retry_after(response))
            return _read(response, policy.max_stored_bytes, deadline), response.headers.get("Content-Encoding", "")
    raise InvalidRequest(f"the object's URL has more than {_MAX_REDIRECTS} redirects")


def _read(response: urllib3.BaseHTTPResponse, cap: int, deadline: float) -> bytes:
    _within(response.length_remaining or 0, cap)
    stored = io.BytesIO()
    while chunk := response.read1(_CHUNK, decode_content=False):
        stored.write(chunk)
        _within(stored.tell(), cap)
        _left(deadline)
    return stored.getvalue()


def _inflate(stored: bytes, encoding: str, cap: int) -> bytes:
    reader: io.BufferedIOBase
    match encoding.strip().lower():
        case "" | "identity":
            reader = io.BytesIO(stored)
        case "zstd":
            reader = zstd.ZstdFile(io.BytesIO(stored))
        case "gzip" | "x-gzip":
            reader = gzip.GzipFile(fileobj=io.BytesIO(stored))
        case _:
            raise ObjectError(f"the object's Content-Encoding is {encoding!r}, not zstd or gzip")
    contents = io.BytesIO()
    try:
        while chunk := reader.read(_CHUNK):
            contents.write(chunk)
            _within(contents.tell(), cap)
    except (EOFError, OSError, zlib.error, zstd.ZstdError) as error:
        raise ObjectError(f"the object is damaged: it does not decompress: {error}") from None
    return contents.getvalue()


def _within(size: int, cap: int) -> None:
    if size > cap:
        raise TooLarge(f"the object is larger than the limit of {cap} bytes")


def _left(deadline: float) -> float:
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise Unavailable("the object's download timed out")
    return seconds
