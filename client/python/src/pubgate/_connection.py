"""Requests to the gateway: its token, retries and error replies. Every call is safe to repeat."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import urlencode

from urllib3 import BaseHTTPResponse

from ._errors import (
    Denied,
    InvalidCatalog,
    InvalidRequest,
    NotPublished,
    PlanBlocked,
    PubgateError,
    StalePlan,
    TooLarge,
    Unavailable,
    printable,
)
from ._history import Step
from ._http import Transport, parse_url, reaching, retry_after, retrying
from ._model import Finding, Identity
from ._token import Tokens, TokenSource

T = TypeVar("T")

_NAMESPACE = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")
_FAILURES: dict[int, type[PubgateError]] = {
    401: Denied,
    403: Denied,
    408: Unavailable,
    413: TooLarge,
    422: InvalidCatalog,
    429: Unavailable,
}
_CODES: dict[str, type[PubgateError]] = {
    "not_published": NotPublished,
    "plan_blocked": PlanBlocked,
    "stale_plan": StalePlan,
}


class Connection:
    def __init__(self, url: str, token: TokenSource, transport: Transport, retries: int, timeout: float) -> None:
        self.base = parse_url(url)
        if self.base.query is not None:
            raise InvalidRequest("the URL must have no query")
        self.transport = transport
        self.retries = retries
        self._tokens = Tokens(token, timeout)
        self._timeout = timeout

    def send(
        self,
        method: str,
        identity: Identity,
        below: str = "",
        *,
        query: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        extra_time: float = 0,
        retry: bool = True,
    ) -> BaseHTTPResponse:
        """A reply of 2xx or 304 from the identity's publication, or from the route `below` it."""
        fields = {**identity._query(), **(query or {})}
        route = f"publication{below}"
        return self.call(
            method,
            identity.namespace,
            route,
            query=fields,
            headers=headers,
            body=body,
            extra_time=extra_time,
            retry=retry,
        )

    def post(self, namespace: str, route: str, body: Mapping[str, object]) -> BaseHTTPResponse:
        """A reply of 2xx to a JSON body."""
        headers = {"Content-Type": "application/json"}
        return self.call("POST", namespace, route, headers=headers, body=json.dumps(body).encode())

    def call(
        self,
        method: str,
        namespace: str,
        route: str,
        *,
        query: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        extra_time: float = 0,
        retry: bool = True,
    ) -> BaseHTTPResponse:
        """A reply of 2xx or 304 from a route of the namespace."""
        if not _NAMESPACE.fullmatch(namespace):
            raise InvalidRequest(
                "`namespace` must be 1 to 128 ASCII letters, digits, '.', '_' or '-', beginning with a letter or digit"
            )
        fields = {name: value for name, value in (query or {}).items() if value is not None}
        path = f"{(self.base.path or '').rstrip('/')}/v1/catalogs/{namespace}/{route}"
        url = self.base._replace(path=path, query=urlencode(fields) or None)

        def exchange(token: str) -> BaseHTTPResponse:
            sent = {**(headers or {}), "Authorization": token}
            with reaching(url):
                return self.transport.request(method, url, self._timeout + extra_time, headers=sent, body=body)

        def attempt() -> BaseHTTPResponse:
            token = self._tokens.header()
            response = exchange(token)
            if response.status == 401 and (fresh := self._tokens.header(refused=token)) != token:
                response = exchange(fresh)
            if 200 <= response.status < 300 or response.status == 304:
                return response
            raise self._failure(response)

        return retrying(self.retries if retry else 0, attempt)

    def _failure(self, response: BaseHTTPResponse) -> PubgateError:
        failure = Unavailable if response.status >= 500 else _FAILURES.get(response.status, InvalidRequest)
        try:
            problem = response.json()
            code, detail, request_id = problem["code"], problem["detail"], problem["request_id"]
            findings = [Finding._parse(finding) for finding in problem.get("findings", ())]
            steps = tuple(Step._parse(one["step"]) for one in problem.get("blockers", ()) if "step" in one)
        except (KeyError, TypeError, ValueError):
            message = f"{self.base} answered HTTP {response.status}, and not as pubgate does"
            return failure(message, retry_after=retry_after(response))
        if code == "plan_blocked":
            detail = f"nothing was applied; to accept the change, allow {[step.id for step in steps[:20]]}"
        error = _CODES.get(code, failure)(
            printable(f"{detail} ({code}, request {request_id})"),
            code=code,
            request_id=request_id,
            findings=findings,
            retry_after=retry_after(response),
        )
        if isinstance(error, PlanBlocked):
            error.steps = steps
        return error


def parsed(response: BaseHTTPResponse, read: Callable[[Any], T]) -> T:
    try:
        return read(response.json())
    except (KeyError, TypeError, ValueError):
        raise InvalidRequest("the reply is not pubgate's JSON; check the URL") from None
