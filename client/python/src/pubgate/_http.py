"""Connections and retries. No redirect is followed, and only HTTPS to another machine may use a proxy."""

import functools
import ipaddress
import os
import random
import ssl
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import unquote

import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader
from urllib3.util import Url

from ._errors import InvalidRequest, Unavailable

T = TypeVar("T")

_CONNECT_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 30
_IDLE_CONNECTIONS = 32
_UPLOAD_CHUNK = 256 << 10


class Transport:
    """Connection pools that are safe between threads, and are not shared across a fork."""

    def __init__(self, ca_file: str | os.PathLike[str] | None) -> None:
        self._tls: ssl.SSLContext | None = None
        if ca_file is not None:
            self._tls = ssl.create_default_context()
            try:
                self._tls.load_verify_locations(ca_file)
            except OSError as error:
                raise InvalidRequest(f"no PEM certificate could be read from {ca_file}: {error}") from None
        self._pools: dict[tuple[int, str | None], urllib3.PoolManager] = {}

    def request(
        self, method: str, url: Url, timeout: float, body: bytes | None = None, **options: Any
    ) -> urllib3.BaseHTTPResponse:
        limits = urllib3.Timeout(connect=min(timeout, _CONNECT_SECONDS), read=timeout)
        if body is not None:
            # urllib3 applies the connect timeout to each write, so send in chunks and give each the full timeout.
            limits = urllib3.Timeout(connect=timeout, read=timeout)
            whole = memoryview(body)
            options["body"] = (whole[start : start + _UPLOAD_CHUNK] for start in range(0, len(body), _UPLOAD_CHUNK))
            options["headers"] = {**options["headers"], "Content-Length": str(len(body))}
        return self._pool(url).urlopen(method, url.url, redirect=False, retries=False, timeout=limits, **options)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.clear()

    def _pool(self, url: Url) -> urllib3.PoolManager:
        proxy = None if url.scheme == "http" or is_loopback(url) else _https_proxy(url.netloc or "")
        key = (os.getpid(), proxy)
        if key not in self._pools:
            options: dict[str, Any] = {"ssl_context": self._tls, "maxsize": _IDLE_CONNECTIONS}
            if proxy is None:
                self._pools[key] = urllib3.PoolManager(**options)
            else:
                login = urllib3.util.parse_url(proxy).auth
                headers = urllib3.make_headers(proxy_basic_auth=login and unquote(login))
                self._pools[key] = urllib3.ProxyManager(proxy, proxy_headers=headers, **options)
        return self._pools[key]


@functools.lru_cache
def _https_proxy(host: str) -> str | None:
    proxy = None if urllib.request.proxy_bypass(host) else urllib.request.getproxies().get("https")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def parse_url(text: str) -> Url:
    """Uses urllib3's own parser, so that the policy checks the same host that the request will reach."""
    try:
        url = urllib3.util.parse_url(text.strip())
    except HTTPError:
        raise InvalidRequest("the URL is malformed") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise InvalidRequest("the URL must begin with http:// or https://")
    if url.auth is not None:
        raise InvalidRequest("the URL must have no user name or password")
    return url


def is_loopback(url: Url) -> bool:
    try:
        return ipaddress.ip_address((url.host or "").strip("[]")).is_loopback
    except ValueError:
        return url.host == "localhost"


@contextmanager
def reaching(url: Url) -> Iterator[None]:
    """Turns a network failure into `Unavailable`, without the URL's query."""
    try:
        yield
    except HTTPError as error:
        cause = str(error.__cause__ or error)
        cause = cause.replace(url.query, "…") if url.query else cause
        raise Unavailable(f"cannot reach {url.scheme}://{url.netloc}: {cause}") from None


def retry_after(response: urllib3.BaseHTTPResponse) -> float | None:
    try:
        return urllib3.Retry().get_retry_after(response)
    except InvalidHeader:
        return None


def retrying(retries: int, attempt: Callable[[], T]) -> T:
    """Repeats `attempt` through outages, with jittered backoff on top of any `Retry-After`."""
    for failures in range(retries):
        try:
            return attempt()
        except Unavailable as error:
            asked = error.retry_after or 0
            if asked > _LONGEST_PAUSE_SECONDS:
                raise
            time.sleep(asked + min(0.1 * 2**failures, 5) * random.uniform(1, 2))
    return attempt()
