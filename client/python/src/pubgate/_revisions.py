"""Plan and apply, and reading what was applied. Only `apply` changes what a scope's readers see."""

from collections.abc import Iterable

from ._connection import Connection, parsed
from ._errors import NotPublished
from ._history import Current, Entry, History, Hosted, Plan, step_ids
from ._model import Identity


class Revisions:
    """The calls of `Client` that concern a scope's history."""

    _connection: Connection

    def current(self, namespace: str, scope: str, wire: str | None = None) -> Current | None:
        """The entry in force, or None. Without `wire`, this is the hosted catalog, which clients attach."""
        if (wire := wire or self._hosted(namespace, scope).wire) is None:
            return None
        try:
            response = self._connection.call("GET", namespace, "current", query={"scope": scope, "wire": wire})
        except NotPublished:
            return None
        return parsed(response, Current._parse)

    def history(self, namespace: str, scope: str, wire: str | None = None) -> History:
        """The retained entries of `wire`, or else of the wire that was applied last."""
        if (wire := wire or self._hosted(namespace, scope).wire) is None:
            return History(sequence=0, current=None, entries=())
        response = self._connection.call("GET", namespace, "history", query={"scope": scope, "wire": wire})
        return parsed(response, History._parse)

    def plan(self, target: Identity | Entry) -> Plan:
        """What would change if a publication were applied or, for a rollback, an entry of the history."""
        identity = target.identity if isinstance(target, Entry) else target
        digest = {"sha256": target.sha256} if isinstance(target, Entry) else {}
        response = self._connection.post(identity.namespace, "plan", {"identity": identity._body(), **digest})
        return parsed(response, lambda body: Plan._parse(identity, body))

    def apply(self, plan: Plan, *, allow: Iterable[str] = ()) -> Entry:
        """Makes the plan's catalog the hosted one. Repeating a call that has succeeded returns the same entry.

        Raises:
            PlanBlocked: `allow` does not name each tightening and breaking step.
            StalePlan: The history or the publication has changed since the plan was made.
        """
        body = {
            "identity": plan.identity._body(),
            "sha256": plan.sha256,
            "expected_sequence": plan.expected_sequence,
            "allow": step_ids(allow),
        }
        return parsed(self._connection.post(plan.identity.namespace, "apply", body), Entry._parse)

    def _hosted(self, namespace: str, scope: str) -> Hosted:
        return parsed(self._connection.call("GET", namespace, "hosted", query={"scope": scope}), Hosted._parse)
