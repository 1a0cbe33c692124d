"""The gateway's types. Replies may have fields that are unknown here, and those are ignored."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from datetime import datetime
from typing import Any, Self


@dataclass(frozen=True)
class Identity:
    """Names one snapshot of one catalog, as seen by one audience: a `scope`, or else an `attachment`."""

    namespace: str
    revision: str
    version: int
    wire: str
    _: KW_ONLY
    scope: str | None = None
    attachment: str | None = None
    profiles: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if isinstance(self.profiles, str):
            raise TypeError("profiles is a collection of names, not one string")
        object.__setattr__(self, "profiles", frozenset(self.profiles))

    @classmethod
    def of_handle(
        cls,
        namespace: str,
        revision: str,
        version: int,
        wire: str,
        handle: bytes,
        *,
        scope: str | None = None,
        profiles: Iterable[str] = (),
    ) -> Self:
        """An identity that is private to the attachment with this handle, unless a `scope` shares it."""
        attachment = hashlib.sha256(handle).hexdigest() if scope is None else None
        names: Any = profiles
        return cls(namespace, revision, version, wire, scope=scope, attachment=attachment, profiles=names)

    @classmethod
    def _parse(cls, body: Mapping[str, Any]) -> Self:
        return cls(**{known.name: body[known.name] for known in fields(cls) if known.name in body})

    def _body(self) -> dict[str, object]:
        body = {**self._query(), "profiles": sorted(self.profiles) or None}
        return {name: value for name, value in body.items() if value is not None}

    def _query(self) -> dict[str, object]:
        return {
            "revision": self.revision,
            "version": self.version,
            "wire": self.wire,
            "scope": self.scope,
            "attachment": self.attachment,
            "profiles": ",".join(sorted(self.profiles)) or None,
        }


@dataclass(frozen=True, kw_only=True)
class Descriptor:
    """One generation of a publication. Anyone who has `url` can download its object, so `repr` leaves it out."""

    key: str
    manifest_id: str
    namespace: str
    revision: str
    catalog_version: int
    wire: str
    etag: str | None
    sha256: str
    raw_size: int
    stored_size: int
    content_encoding: str
    url: str = field(repr=False)
    expires_at: datetime
    retain_until: datetime
    counts: Mapping[str, int] = field(hash=False)
    required_profiles: tuple[str, ...]

    @classmethod
    def _parse(cls, body: Mapping[str, Any]) -> Self:
        values = {known.name: body[known.name] for known in fields(cls)}
        values["required_profiles"] = tuple(values["required_profiles"])
        for moment in ("expires_at", "retain_until"):
            values[moment] = datetime.fromisoformat(values[moment])
        return cls(**values)


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One broken rule, and where."""

    rule: str
    message: str
    schema: list[str] | None = None
    object: str | None = None
    constraint_id: str | None = None
    column_path: list[str] | None = None

    @classmethod
    def _parse(cls, body: Mapping[str, Any]) -> Self:
        return cls(**{known.name: body[known.name] for known in fields(cls) if known.name in body})


@dataclass(frozen=True, kw_only=True)
class Published:
    """The live descriptor. `created` if this call's commit won, and `diverged` if the live envelope is not ours."""

    descriptor: Descriptor
    created: bool
    diverged: bool
    warnings: tuple[Finding, ...]


@dataclass(frozen=True)
class Lease:
    """Permission for one worker to build. It passes to another at `expires_at` unless it is renewed."""

    lease: str
    expires_at: datetime


@dataclass(frozen=True)
class Busy:
    """Another worker is still building. Ask again after `retry_after` seconds."""

    retry_after: float
