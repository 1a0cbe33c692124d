"""The types of plans and histories. Replies may have fields that are unknown here, and those are ignored."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Self

from ._model import Descriptor, Identity


@dataclass(frozen=True, kw_only=True)
class Step:
    """One edit. `step_class` is `safe`, `relaxing`, `tightening` or `breaking`, and `allow` names a step by `id`."""

    id: str
    kind: str
    step_class: str
    object: str
    consequence: str
    dependents: tuple[str, ...]

    @property
    def needs_allowing(self) -> bool:
        """Whether `apply` refuses this step unless it is allowed. A class from a newer gateway counts as such."""
        return self.step_class not in ("safe", "relaxing")

    @classmethod
    def _parse(cls, body: Mapping[str, Any]) -> Self:
        return cls(
            id=body["id"],
            kind=body["kind"],
            step_class=body["class"],
            object=body["object"],
            consequence=body["consequence"],
            dependents=tuple(dependent["object"] for dependent in body.get("dependents", ())),
        )


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The steps from the hosted catalog to `identity`. It holds while the history is at `expected_sequence`."""

    identity: Identity
    steps: tuple[Step, ...]
    sha256: str
    expected_sequence: int

    def blocked(self, allow: Iterable[str] = ()) -> tuple[Step, ...]:
        """The steps that `apply` would refuse, given `allow`."""
        allowed = set(step_ids(allow))
        return tuple(step for step in self.steps if step.needs_allowing and step.id not in allowed)

    @classmethod
    def _parse(cls, identity: Identity, body: Mapping[str, Any]) -> Self:
        steps = tuple(map(Step._parse, body["steps"]))
        return cls(identity=identity, steps=steps, sha256=body["sha256"], expected_sequence=body["expected_sequence"])


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One apply in a history. `changes` counts its steps by class."""

    sequence: int
    identity: Identity
    key: str
    sha256: str
    raw_size: int
    applied_at: datetime
    applied_by: str
    counts: Mapping[str, int] = field(hash=False)
    changes: Mapping[str, int] = field(hash=False)

    @classmethod
    def _parse(cls, body: Mapping[str, Any]) -> Self:
        values = {known.name: body[known.name] for known in fields(cls)}
        values["identity"] = Identity._parse(body["identity"])
        values["applied_at"] = datetime.fromisoformat(body["applied_at"])
        return cls(**values)


@dataclass(frozen=True, kw_only=True)
class History:
    """The retained applies of one scope and wire, newest first. `current` is the number of the entry in force."""

    sequence: int
    current: int | None
    entries: tuple[Entry, ...]

    @classmethod
    def _parse(cls, body: Mapping[str, Any]) -> Self:
        entries = tuple(map(Entry._parse, body["entries"]))
        return cls(sequence=body["sequence"], current=body.get("current"), entries=entries)


@dataclass(frozen=True, kw_only=True)
class Current:
    """The entry in force: its number, and a descriptor that `Client.download` takes."""

    sequence: int
    descriptor: Descriptor

    @classmethod
    def _parse(cls, body: Mapping[str, Any]) -> Self:
        return cls(sequence=body["sequence"], descriptor=Descriptor._parse(body))


@dataclass(frozen=True, kw_only=True)
class Hosted:
    """What a scope hosts. `wire` is that of its last apply, or None if it has no history."""

    wire: str | None
    entry: Entry | None

    @classmethod
    def _parse(cls, body: Mapping[str, Any]) -> Self:
        return cls(wire=body.get("wire"), entry=Entry._parse(body["entry"]) if body.get("entry") else None)


def step_ids(allow: Iterable[str]) -> list[str]:
    if isinstance(allow, str):
        raise TypeError("allow is a collection of step ids, not one string")
    return list(allow)
