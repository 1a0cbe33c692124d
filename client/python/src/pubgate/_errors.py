"""Errors, with a class for each thing that the caller should do next. None holds a token or a signed URL."""

from collections.abc import Sequence

from ._history import Step
from ._model import Finding


class PubgateError(Exception):
    """A failed call.

    `code` and `request_id` are the gateway's, if it answered. `findings` are the rules that a catalog
    breaks, and `retry_after` is how many seconds the gateway asked callers to wait before retrying.
    """

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        request_id: str | None = None,
        findings: Sequence[Finding] = (),
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.request_id = request_id
        self.findings = tuple(findings)
        self.retry_after = retry_after


class Unavailable(PubgateError):
    """Try again later. The gateway, its store, the network or the token function failed, and the retries ran out."""

    # vgi-rpc passes this on, so that the worker's own caller knows to retry.
    error_code = "UNAVAILABLE"


class Denied(PubgateError):
    """Fix the token or its grants."""


class InvalidRequest(PubgateError):
    """Fix the call or the settings: an identity, a URL, a CA file or the fetch policy."""


class PlanBlocked(InvalidRequest):
    """Change the catalog, or allow the tightening and breaking `steps`. Nothing was applied."""

    steps: tuple[Step, ...] = ()


class StalePlan(InvalidRequest):
    """Plan again: the history or the publication changed after the plan was made. Nothing was applied."""


class InvalidCatalog(PubgateError):
    """Fix the catalog. `findings` lists what is wrong."""


class TooLarge(PubgateError):
    """Shrink the catalog, or raise the limit."""


class NotPublished(PubgateError):
    """Publish first: the call needs a publication, and there is none."""


class IdentityMoved(PubgateError):
    """Ask again: the catalog changed during the call."""

    error_code = "ABORTED"


class ObjectError(PubgateError):
    """Get a new descriptor with `no_cache`: an object's URL was refused, or its bytes are not as described."""


def printable(text: str) -> str:
    """Escapes control characters, so that another program's text cannot forge a log line."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
