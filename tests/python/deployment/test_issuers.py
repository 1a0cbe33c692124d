"""Tokens as real providers shape them. Each replica here has a dead proxy, which loopback must bypass."""

import base64
import json
import sys
import time
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
import urllib3
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from services import Mock

KEY = rsa.generate_private_key(65537, 2048)
# A lookup of something that is not published, by a caller who may look.
ALLOWED = 404


def encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class Issuer:
    def __init__(self, stack):
        self.key_ids, self.modulus_bytes = ["1"], 256
        self.mock = Mock(stack, self.answer)
        self.url = self.mock.url

    def answer(self, request):
        if request.path != "/keys":
            return 200, {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
        modulus = encoded(KEY.public_key().public_numbers().n.to_bytes(self.modulus_bytes))
        return 200, {"keys": [{"kty": "RSA", "kid": kid, "n": modulus, "e": "AQAB"} for kid in self.key_ids]}

    def token(self, kid="1", **changes):
        claims = {"iss": self.url, "aud": "pubgate", "sub": "worker", "exp": time.time() + 600, **changes}
        parts = {"alg": "RS256", "kid": kid}, {name: value for name, value in claims.items() if value is not None}
        signed = ".".join(encoded(json.dumps(part).encode()) for part in parts)
        return f"{signed}.{encoded(KEY.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"


def auth(url, grant=None, **issuer):
    rights = {"namespace": "shop", "actions": ["publish"], "scopes": ["public"]}
    return {
        "issuers": [{"issuer": url, **issuer}],
        "grants": [{"issuer": url, **rights, **(grant or {"subject": "*"})}],
    }


@pytest.fixture
def issuer(stack):
    return Issuer(stack)


def test_keys_are_asked_for_directly_and_by_name(machine, issuer):
    assert machine.serve(auth=auth(issuer.url)).lookup(issuer.token()).status == ALLOWED
    agent = machine.output("--version").replace(" ", "/")
    assert [request.headers["User-Agent"] for request in issuer.mock.requests] == [agent] * 2


def test_a_modulus_may_begin_with_a_zero_byte(machine, issuer):
    issuer.modulus_bytes = 257
    assert machine.serve(auth=auth(issuer.url)).lookup(issuer.token()).status == ALLOWED


def test_a_token_without_an_audience_needs_its_client_id(machine, issuer):
    cognito = issuer.token(aud=None, client_id="app")
    refused = machine.serve(auth=auth(issuer.url)).lookup(cognito)
    assert (refused.status, "`client_id` setting" in refused.json()["detail"]) == (401, True)

    replica = machine.serve(auth=auth(issuer.url, client_id="app"))
    for token, status in [
        (cognito, ALLOWED),
        (issuer.token(), ALLOWED),
        (issuer.token(aud=None, client_id="another"), 401),
        (issuer.token(aud=None, client_id=["app"]), 401),
        (issuer.token(aud="another-api", client_id="app"), 401),
        (issuer.token(aud=None), 401),
    ]:
        assert replica.lookup(token).status == status


def test_every_claim_of_a_grant_must_match(machine, issuer):
    claims = {"groups": ["data-*", "ops"], "repository_id": 42, "kubernetes.io": {"namespace": "shop"}, "mfa": True}
    replica = machine.serve(auth=auth(issuer.url, {"subject": "w*", "claims": claims}))
    good = {"groups": ["staff", "data-eng"], "repository_id": "42", "kubernetes.io": {"namespace": "shop"}, "mfa": True}
    for change in [{}, {"groups": "ops"}, {"repository_id": 42}]:
        assert replica.lookup(issuer.token(**good | change)).status == ALLOWED, change
    for change in [
        {"sub": "other"},
        {"groups": None},
        {"groups": []},
        {"groups": ["staff", "OPS", ["ops"], {"ops": "ops"}]},
        {"repository_id": "421"},
        {"kubernetes.io": "shop"},
        {"kubernetes.io": None, "kubernetes.io.namespace": "shop"},
        {"mfa": False},
    ]:
        assert replica.lookup(issuer.token(**good | change)).status == 403, change


@pytest.mark.parametrize("claims", [{}, {"groups": []}, {"groups": ""}, {"realm": {}}, {"groups": [{"a": "b"}]}, "ops"])
def test_claims_that_say_nothing_grant_nothing(machine, issuer, claims):
    refusal = machine.refusal(auth=auth(issuer.url, {"claims": claims}))
    assert "auth.grants[0]" in refusal
    assert "unknown setting" not in refusal


def test_a_new_key_within_the_cooldown_is_told_when_to_return(machine, issuer):
    replica = machine.serve(auth=auth(issuer.url))
    assert replica.lookup(issuer.token()).status == ALLOWED
    issuer.key_ids.append("2")
    reply = replica.lookup(issuer.token(kid="2"))
    assert (reply.status, 1 <= int(reply.headers["Retry-After"]) <= 10) == (503, True)


def test_an_issuer_that_hides_its_keys_names_the_setting(stack, machine):
    hidden = Mock(stack, lambda _: (401, ""))
    assert "set the issuer's `token_file`" in machine.refusal(auth=auth(hidden.url))

    elsewhere = Mock(stack, lambda _: (200, {"issuer": elsewhere.url, "jwks_uri": f"{hidden.url}/keys"}))
    for url, remedy in [(hidden.url, "refused the token"), (elsewhere.url, "`jwks_url`")]:
        assert remedy in machine.refusal(auth=auth(url, token_file=machine.write("token", "account")))


def test_a_providers_own_sign_in_gives_grants_by_group(machine, start):
    url = start(
        lambda address: [sys.executable, "-m", "oidc_provider_mock", "-p", address.split(":")[1]],
        "/.well-known/openid-configuration",
    )

    def sign_in(user, groups):
        def post(path, form):
            kind = {"Content-Type": "application/x-www-form-urlencoded"}
            return urllib3.request("POST", url + path, body=urlencode(form), headers=kind, redirect=False)

        urllib3.request("PUT", f"{url}/users/{user}", json={"groups": groups})
        client = {"client_id": "pubgate", "redirect_uri": "http://127.0.0.1/back"}
        asked = urlencode({**client, "response_type": "code", "scope": "openid"})
        [code] = parse_qs(urlsplit(post(f"/oauth2/authorize?{asked}", {"sub": user}).headers["Location"]).query)["code"]
        form = {**client, "client_secret": "any", "grant_type": "authorization_code", "code": code}
        return post("/oauth2/token", form).json()["id_token"]

    replica = machine.serve(auth=auth(url, {"claims": {"groups": "data"}}))
    replica.publish(token=sign_in("ann", ["staff", "data"]))
    assert replica.lookup(sign_in("bob", ["staff"])).status == 403
