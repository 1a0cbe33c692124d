"""Where bearer tokens come from."""

import re
import threading
import time
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from ._errors import Denied

TokenSource = str | PathLike[str] | Callable[[], str]
"""A token, the `Path` of a file that holds the current one, or a function that gets it."""

_REUSE_SECONDS = 60


class Tokens:
    """Consults a source once a minute, and again when its token is refused. Threads share one look-up."""

    def __init__(self, source: TokenSource) -> None:
        self._source = source
        self._lock = threading.Lock()
        self._header: str | None = None
        self._stale_at = 0.0

    def header(self, refused: str | None = None) -> str:
        with self._lock:
            if self._header is None or self._header == refused or time.monotonic() >= self._stale_at:
                self._header = f"Bearer {self._load()}"
                self._stale_at = time.monotonic() + _REUSE_SECONDS
            return self._header

    def _load(self) -> str:
        source = self._source
        try:
            if isinstance(source, PathLike):
                token = Path(source).read_text(encoding="utf-8-sig").strip()
            else:
                token = (source if isinstance(source, str) else source()).strip()
        except Exception as error:
            raise Denied(f"no token: {error}") from error
        if not token:
            raise Denied("the token is empty")
        if not re.fullmatch(r"[!-~]+", token):
            raise Denied("the token has spaces or other stray characters; give it alone, without `Bearer`")
        return token
