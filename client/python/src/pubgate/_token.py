"""Where bearer tokens come from.

Threads share one lookup and its outcome. It runs on a thread of its own, outside any lock, so that no request waits
for a hung file or function longer than its timeout.
"""

import contextvars
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from os import PathLike
from pathlib import Path

from ._errors import Denied, Unavailable, printable

TokenSource = str | PathLike[str] | Callable[[], str]
"""A token, the `Path` of a file that holds the current one, or a function that gets it."""

_REUSE_SECONDS = 60
_WRONG_FILE = (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError, ValueError)


class _Lookup:
    """One reading of a file, or one call of a function."""

    def __init__(self, source: PathLike[str] | Callable[[], str], timeout: float) -> None:
        self._header: Future[str] = Future()
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._stale_at = 0.0
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(self._run, source), name="pubgate-token", daemon=True).start()

    def is_usable(self, refused: str | None) -> bool:
        """Whether it is still running and in time, or gave a recent token that the gateway has not refused."""
        if not self._header.done():
            return time.monotonic() < self._deadline
        return time.monotonic() < self._stale_at and self._header.result() != refused

    def header(self) -> str:
        if not self._header.done() and not wait([self._header], self._deadline - time.monotonic()).done:
            raise Unavailable(f"no token: the lookup took over {self._timeout} s")
        return self._header.result()

    def _run(self, source: PathLike[str] | Callable[[], str]) -> None:
        try:
            header = _bearer(_read(source) if isinstance(source, PathLike) else _call(source))
        except BaseException as error:
            self._header.set_exception(error)
        else:
            self._stale_at = time.monotonic() + _REUSE_SECONDS
            self._header.set_result(header)


class Tokens:
    """Consults a source once a minute, and again when the gateway refuses its token."""

    def __init__(self, source: TokenSource, timeout: float) -> None:
        self._source = source
        self._timeout = timeout
        self._lock = threading.Lock()
        self._latest: _Lookup | None = None

    def header(self, refused: str | None = None) -> str:
        if isinstance(self._source, str):
            return _bearer(self._source)
        with self._lock:
            if self._latest is None or not self._latest.is_usable(refused):
                self._latest = _Lookup(self._source, self._timeout)
            lookup = self._latest
        return lookup.header()


def _read(path: PathLike[str]) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except _WRONG_FILE as error:
        raise Denied(f"no token: {error}") from error
    except OSError as error:
        raise Unavailable(f"no token: {error}") from error


def _call(get: Callable[[], str]) -> str:
    if not callable(get):
        raise Denied(f"the token must be a string, a `Path` or a function, not {type(get).__name__}")
    try:
        return get()
    except Denied:
        raise
    except Exception as error:
        raise Unavailable(printable(f"the token function failed: {error}")) from error


def _bearer(token: str) -> str:
    if not isinstance(token, str):
        raise Denied(f"the token function must return a string, not {type(token).__name__}")
    token = token.strip()
    if not token:
        raise Denied("the token is empty")
    if not re.fullmatch(r"[!-~]+", token):
        raise Denied("the token has spaces or other stray characters; give it alone, without `Bearer`")
    return f"Bearer {token}"
