"""Each source of AWS credentials is a mock that hands out temporary MinIO keys, so MinIO judges their use."""

import hashlib
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from replicas import IDENTITY, eventually, get
from services import ROOT, Bucket, Mock

from pubgate import Unavailable

ROLE = "arn:aws:iam::123456789012:role/pubgate"


def in_seconds(seconds):
    return datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=seconds)


def issued(key, end, token="SessionToken"):
    return {
        "AccessKeyId": key["access_key_id"],
        "SecretAccessKey": key["secret_access_key"],
        token: key["session_token"],
        "Expiration": end.strftime("%Y-%m-%dT%H:%M:%SZ"),
    }


def sts_reply(request, key):
    [action] = parse_qs(request.body.decode())["Action"]
    fields = "".join(f"<{name}>{value}</{name}>" for name, value in issued(key, in_seconds(3600)).items())
    result = f"<{action}Result><Credentials>{fields}</Credentials></{action}Result>"
    return 200, f"<{action}Response>{result}</{action}Response>"


def sts_error(status, code, message):
    return status, f"<ErrorResponse><Error><Code>{code}</Code><Message>{message}</Message></Error></ErrorResponse>"


def signer(descriptor):
    return parse_qs(urlsplit(descriptor.url).query)["X-Amz-Credential"][0].split("/")[0]


@pytest.fixture
def key(bucket):
    return bucket.temporary_key()


@pytest.fixture
def store(bucket):
    return bucket.store(ambient_credentials=True)


@pytest.fixture
def agent(stack, machine, key):
    """A container's agent, which gives its `reply`."""
    agent = Mock(stack, lambda _: agent.reply)
    agent.reply = 200, issued(key, in_seconds(7200), "Token")
    machine.set(AWS_CONTAINER_CREDENTIALS_FULL_URI=f"{agent.url}/credentials")
    return agent


@pytest.mark.parametrize("form", ["variable", "file", "none"])
def test_a_containers_agent_is_asked_with_any_form_of_token(machine, store, key, agent, form):
    if form == "variable":
        machine.set(AWS_CONTAINER_AUTHORIZATION_TOKEN="pod-token")
    if form == "file":
        machine.set(AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=machine.write("token", "\ufeffpod-token\r\n"))
    replica = machine.serve(store=store, log={"level": "trace"})
    assert signer(replica.publish()) == key["access_key_id"]
    assert [request.headers["Authorization"] for request in agent.requests] == [None if form == "none" else "pod-token"]
    replica.stop()
    log = replica.log.read_text()
    assert "the container's agent" in log
    assert not any(secret in log for secret in ["pod-token", key["secret_access_key"], key["session_token"]])


@pytest.mark.parametrize(("left", "lifetime"), [(150, 150), (3000, 3000), (7200, 3600)])
def test_a_url_lasts_until_its_credentials_or_its_lifetime_end(machine, store, key, agent, left, lifetime):
    end, earliest = in_seconds(left), in_seconds(lifetime)
    agent.reply = 200, issued(key, end, "Token")
    assert earliest <= machine.serve(store=store).publish().expires_at <= min(end, in_seconds(3600))


def test_credentials_serve_through_a_failed_refresh_and_are_then_replaced(machine, bucket, store, key, agent):
    agent.reply = 200, issued(key, in_seconds(150), "Token")
    replica = machine.serve(store=store)
    agent.reply = 500, ""
    eventually(lambda: "cannot renew the store's credentials" in replica.log.read_text())
    assert signer(replica.publish()) == key["access_key_id"]

    client, newer = replica.client(), bucket.temporary_key()
    agent.reply = 200, issued(newer, in_seconds(7200), "Token")
    eventually(lambda: signer(client.descriptor(IDENTITY, no_cache=True)) == newer["access_key_id"])


def test_ended_credentials_are_not_used_and_service_resumes_with_new_ones(machine, store, key, agent):
    envelope, healthy, end = machine.envelope(), agent.reply, in_seconds(6)
    agent.reply = 200, issued(key, end, "Token")
    replica = machine.serve(store={**store, "proxy": True})
    eventually(lambda: datetime.now(UTC) > end)
    with pytest.raises(Unavailable):
        replica.client().publish(IDENTITY, envelope)
    agent.reply = healthy
    token = replica.token()
    eventually(lambda: replica.lookup(token).status == 404)
    replica.publish()


@pytest.mark.parametrize("code", ["Throttling", "IDPCommunicationError"])
def test_sts_is_asked_again_after_a_passing_failure(stack, machine, store, key, code):
    sts = Mock(stack, lambda asked: sts_error(400, code, "") if len(sts.requests) == 1 else sts_reply(asked, key))
    token_file = machine.write("token", "web-token\n")
    machine.set(AWS_ENDPOINT_URL_STS=sts.url, AWS_ROLE_ARN=ROLE, AWS_WEB_IDENTITY_TOKEN_FILE=token_file)
    assert signer(machine.serve(store=store).publish()) == key["access_key_id"]
    asked = [parse_qs(request.body.decode()) for request in sts.requests]
    assert [(form["RoleArn"], form["WebIdentityToken"]) for form in asked] == [([ROLE], ["web-token"])] * 2


def test_no_failure_leads_to_another_identity_or_shows_a_secret(stack, machine, store, agent):
    def refused(*words):
        refusal = machine.refusal(store=store, log={"level": "trace"})
        assert all(word in refusal for word in words), refusal
        assert "hunter2" not in refusal

    machine.write(".aws/credentials", "[default]\n" + "".join(f"aws_{name} = {it}\n" for name, it in ROOT.items()))
    sts = Mock(stack, lambda _: sts_error(403, "AccessDenied", "hunter2 is not trusted"))
    machine.set(AWS_ENDPOINT_URL_STS=sts.url, AWS_WEB_IDENTITY_TOKEN_FILE=machine.home / "token")
    refused("AWS_ROLE_ARN")
    machine.set(AWS_ROLE_ARN=ROLE)
    refused("cannot read", "AWS_WEB_IDENTITY_TOKEN_FILE")
    machine.write("token", "hunter2")
    refused("AccessDenied", "trust policy")
    machine.set(AWS_PROFILE="absent")
    refused("absent", "AWS_PROFILE")
    machine.write(".aws/config", "[profile absent]\nregion = us-east-1\n")
    refused("AWS_PROFILE")
    machine.write(".aws/config", "[profile absent]\ncredential_process = echo hunter2 >&2; exit 3\n")
    refused("process exited", "AWS_PROFILE")
    assert (len(sts.requests), agent.requests) == (1, [])


@pytest.fixture
def metadata(stack, machine, key):
    def answer(request):
        if request.path.endswith("/api/token"):
            return 200, "session", {"x-aws-ec2-metadata-token-ttl-seconds": "21600"}
        if request.path.endswith("/security-credentials/"):
            return 200, "node"
        return 200, {"Code": "Success", **issued(key, in_seconds(7200), "Token")}

    metadata = Mock(stack, answer)
    machine.set(AWS_EC2_METADATA_SERVICE_ENDPOINT=metadata.url, AWS_EC2_METADATA_DISABLED="false")
    return metadata


def test_instance_metadata_serves_when_no_other_source_is_named(machine, store, key, metadata):
    assert signer(machine.serve(store=store).publish()) == key["access_key_id"]


@pytest.mark.parametrize(
    ("variable", "missing"),
    [
        ("AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE"),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN", "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
    ],
)
def test_half_of_a_source_does_not_lead_to_the_nodes_role(machine, store, metadata, variable, missing):
    machine.set(**{variable: "set"})
    assert missing in machine.refusal(store=store)
    assert metadata.requests == []


def test_a_failing_agent_does_not_lead_to_the_nodes_role(machine, store, metadata, agent):
    agent.reply = 403, ""
    assert "AWS_CONTAINER_" in machine.refusal(store=store)
    assert metadata.requests == []


def test_a_profile_needs_consent_and_assumes_its_role_at_minio(machine, bucket, store):
    machine.write(".aws/credentials", "[base]\n" + "".join(f"aws_{name} = {it}\n" for name, it in ROOT.items()))
    machine.write(".aws/config", f"[profile gateway]\nrole_arn = {ROLE}\nsource_profile = base\n")
    machine.set(AWS_PROFILE="gateway", AWS_ENDPOINT_URL_STS=bucket.endpoint)
    assert "store.ambient_credentials" in machine.refusal(store=bucket.store())
    descriptor = machine.serve(store=store).publish()
    assert signer(descriptor) != ROOT["access_key_id"]
    assert "X-Amz-Security-Token" in descriptor.url


def test_web_identity_works_at_motos_sts(machine, moto):
    machine.set(AWS_ENDPOINT_URL_STS=moto, AWS_ROLE_ARN=ROLE, AWS_WEB_IDENTITY_TOKEN_FILE=machine.write("token", "web"))
    assert signer(machine.serve(store=Bucket(moto).store(ambient_credentials=True)).publish()).startswith("ASIA")


def test_a_slow_credential_process_is_waited_for(machine, store, key):
    printed = machine.write("key.json", json.dumps({"Version": 1, **issued(key, in_seconds(3600))}))
    machine.write(".aws/config", f"[profile slow]\ncredential_process = sleep 4.5 && cat {printed}\n")
    machine.set(AWS_PROFILE="slow")
    assert signer(machine.serve(store=store).publish()) == key["access_key_id"]


def test_an_sso_login_is_exchanged_for_its_role(stack, machine, store, key):
    role = {name[0].lower() + name[1:]: value for name, value in issued(key, in_seconds(0)).items()}
    sso = Mock(
        stack, lambda _: (200, {"roleCredentials": {**role, "expiration": int(in_seconds(3600).timestamp()) * 1000}})
    )
    machine.write(
        ".aws/config",
        "[profile me]\nsso_session = work\nsso_account_id = 123456789012\nsso_role_name = Gateway\n"
        f"[sso-session work]\nsso_region = us-east-1\nsso_start_url = {sso.url}/start\n",
    )
    machine.set(AWS_PROFILE="me", AWS_ENDPOINT_URL_SSO=sso.url, AWS_ENDPOINT_URL_SSO_OIDC=sso.url)
    assert "aws sso login" in machine.refusal(store=store)

    login = {"accessToken": "sso-token", "expiresAt": issued(key, in_seconds(3600))["Expiration"]}
    machine.write(f".aws/sso/cache/{hashlib.sha1(b'work').hexdigest()}.json", json.dumps(login))
    assert signer(machine.serve(store=store).publish()) == key["access_key_id"]
    assert [request.headers["x-amz-sso_bearer_token"] for request in sso.requests] == ["sso-token"]


def test_key_files_are_read_again_and_a_broken_one_changes_nothing(machine, bucket, key):
    files = {f"{name}_file": machine.write(name, value) for name, value in key.items()}
    replica = machine.serve(store=bucket.store(credentials=files))
    machine.write("secret_access_key", "")
    eventually(lambda: "is empty" in replica.log.read_text())
    assert signer(replica.publish()) == key["access_key_id"]

    client, newer = replica.client(), bucket.temporary_key()
    for name, value in newer.items():
        machine.write(name, f"\ufeff{value}\r\n")
    eventually(lambda: signer(client.descriptor(IDENTITY, no_cache=True)) == newer["access_key_id"])
    assert get(replica.publish(replace(IDENTITY, revision="r2")).url).status == 200
