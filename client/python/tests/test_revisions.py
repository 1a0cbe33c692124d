"""Plan, apply and deploy, against the real gateway."""

import pytest

import pubgate
from pubgate import Client, Identity
from servers import Gateway

SCOPE = "a b&wire=é"


def built(gateway, views, wire="vgi.v3/3.2"):
    """The identity and the envelope of a catalog with these views."""
    description = gateway.folder / "views.toml"
    description.write_text("".join(f"[[view]]\nname = '{name}'\nsql = 'SELECT 1'\n" for name in views))
    gateway.output("build", description, "--wire", wire, "-o", "views.arrow")
    return Identity("shop", views, 1, wire, scope=SCOPE), (gateway.folder / "views.arrow").read_bytes()


def test_a_catalog_is_deployed_changed_across_wires_and_rolled_back(stack, tmp_path, store):
    gateway = Gateway(stack, tmp_path, store)
    client = Client(gateway.url, gateway.token_for("publish,apply"))
    first, second = built(gateway, "ab"), built(gateway, "a", "vgi.v2/2.2")
    assert (client.current("shop", SCOPE), client.history("shop", SCOPE).entries) == (None, ())
    with pytest.raises(pubgate.InvalidRequest, match="create=True"):
        client.deploy(*first)
    assert gateway.publications() == []

    entry = client.deploy(*first, create=True)
    assert (entry.sequence, entry.identity, entry.applied_by) == (1, first[0], "worker")
    assert client.deploy(*first) == entry
    with pytest.raises(pubgate.InvalidRequest, match="new revision"):
        client.deploy(first[0], built(gateway, "abc")[1])
    with pytest.raises(pubgate.PlanBlocked, match=r"drop_view:main\.b") as blocked:
        client.deploy(*second)
    assert [(step.id, step.step_class) for step in blocked.value.steps] == [("drop_view:main.b", "breaking")]
    assert client.plan(second[0]).blocked() == blocked.value.steps
    assert client.download(client.current("shop", SCOPE).descriptor) == first[1]

    client.deploy(*second, allow=["drop_view:main.b"])
    assert client.download(client.current("shop", SCOPE).descriptor) == second[1]
    assert [one.identity for one in client.history("shop", SCOPE).entries] == [second[0]]
    assert client.history("shop", SCOPE, first[0].wire).entries == (entry,)
    assert client.apply(client.plan(entry)).sequence == 2
    assert client.download(client.current("shop", SCOPE).descriptor) == first[1]


def test_a_stale_plan_and_a_token_without_apply_change_nothing(gateway):
    client = Client(gateway.url, gateway.token_for("publish,apply"))
    one, other = built(gateway, "a"), built(gateway, "ab")
    client.publish(*other)
    plan = client.plan(other[0])
    client.deploy(*one, create=True)
    with pytest.raises(pubgate.StalePlan):
        client.apply(plan)
    with pytest.raises(pubgate.Denied):
        Client(gateway.url, gateway.token_for("publish")).deploy(*other)
    with pytest.raises(TypeError, match="not one string"):
        client.deploy(*other, allow="drop_view:main.b")
    assert client.current("shop", SCOPE).sequence == 1
