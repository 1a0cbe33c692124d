"""Bucket policies, which MinIO enforces, and Object Lock, whose checksum moto demands."""

import json
import secrets
import time
from urllib.parse import urlsplit

import pytest
import trustme
from replicas import IDENTITY, eventually, get
from services import ROOT, Bucket, tls_proxy


def test_no_cache_replaces_a_url_that_the_policy_has_ended(machine, bucket):
    key = bucket.temporary_key({"NumericGreaterThan": {"s3:signatureAge": "4000"}})
    replica = machine.serve(store=bucket.store(credentials=key))
    client, first = replica.client(), replica.publish()
    eventually(lambda: get(first.url).status == 403)
    assert client.descriptor(IDENTITY).url == first.url

    renewed = client.descriptor(IDENTITY, no_cache=True)
    assert (get(renewed.url).status, renewed.manifest_id) == (200, first.manifest_id)
    assert client.descriptor(IDENTITY).url == renewed.url


def test_no_cache_replaces_the_ended_url_of_a_history_entry(machine, bucket):
    key = bucket.temporary_key({"NumericGreaterThan": {"s3:signatureAge": "4000"}})
    # With this lifetime, the URL is not yet due for renewal when the policy ends it.
    replica = machine.serve(store=bucket.store(credentials=key), urls={"lifetime": "4m", "margin": "10s"})
    token = machine.output("token", "--subject", "ci", "--namespace", "shop", "--actions", "publish,apply")
    replica.client(token).deploy(IDENTITY, machine.envelope("SELECT 1"), create=True)

    def status(**headers):
        current = f"{replica.url}/v1/catalogs/shop/current?scope={IDENTITY.scope}&wire={IDENTITY.wire}"
        return get(get(current, {"Authorization": f"Bearer {token}", **headers}).json()["url"]).status

    eventually(lambda: status() == 403)
    assert [status(**{"Cache-Control": "no-cache"}), status()] == [200, 200]


def test_a_flood_of_no_cache_signs_once_a_second(machine, bucket):
    replica = machine.serve(store=bucket.store(credentials=ROOT))
    replica.publish()
    client, began = replica.client(), time.monotonic()
    for _ in range(40):
        client.descriptor(IDENTITY, no_cache=True)
    seconds = time.monotonic() - began
    lines = get(f"{replica.internal}/metrics").data.decode().splitlines()
    [signed] = [int(line.split()[-1]) for line in lines if line.startswith('pubgate_store_calls_total{call="sign"')]
    # The probe and the publication sign one each.
    assert 3 <= signed <= 3 + seconds


def test_objects_of_any_size_go_up_signed(machine, bucket):
    key = bucket.temporary_key({"StringEquals": {"s3:x-amz-content-sha256": "UNSIGNED-PAYLOAD"}}, "s3:PutObject")
    replica = machine.serve(store=bucket.store(credentials=key))
    assert replica.publish(sql=f"SELECT '{secrets.token_hex(200_000)}' AS x").stored_size > 128 << 10


def test_a_bucket_that_refuses_signed_urls_fails_the_check_and_works_by_proxy(machine, bucket):
    key = bucket.temporary_key({"StringEquals": {"s3:authType": "REST-QUERY-STRING"}})
    refusal = machine.refusal(store=bucket.store(credentials=key))
    assert "store.proxy" in refusal
    assert "X-Amz" not in refusal
    assert bucket.heads() == {}
    machine.serve(store=bucket.store(credentials=key, proxy=True)).publish()


@pytest.mark.parametrize(
    ("settings", "stored"),
    [
        ({"encryption": "AES256"}, ("AES256", None)),
        ({"encryption": "aws:kms", "kms_key_id": "catalogs"}, ("aws:kms", "arn:aws:kms:catalogs")),
    ],
)
def test_a_bucket_that_demands_encryption_names_the_setting_and_then_gets_it(machine, bucket, settings, stored):
    demand = {"StringNotEquals": {"s3:x-amz-server-side-encryption": settings["encryption"]}}
    key = bucket.temporary_key(demand, "s3:PutObject")
    assert "store.encryption" in machine.refusal(store=bucket.store(credentials=key))

    machine.serve(store=bucket.store(credentials=key, **settings)).publish()
    found = {name: (head["ServerSideEncryption"], head.get("SSEKMSKeyId")) for name, head in bucket.heads().items()}
    assert found == {"objects": stored, "records": stored}


def test_an_unknown_kms_key_is_named(machine, bucket):
    store = bucket.store(credentials=ROOT, encryption="aws:kms", kms_key_id="another")
    assert "store.kms_key_id" in machine.refusal(store=store)


def test_dual_layer_encryption_is_asked_for(machine, moto):
    bucket = Bucket(moto)
    machine.serve(store=bucket.store(credentials=ROOT, encryption="aws:kms:dsse", kms_key_id="alias/a")).publish()
    assert {head["ServerSideEncryption"] for head in bucket.heads().values()} == {"aws:kms:dsse"}


def test_object_lock_names_the_checksum_and_then_gets_it(machine, moto):
    bucket = Bucket(moto, ObjectLockEnabledForBucket=True)
    lock = {"ObjectLockEnabled": "Enabled", "Rule": {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}}
    bucket.s3.put_object_lock_configuration(Bucket=bucket.name, ObjectLockConfiguration=lock)
    assert "store.checksum" in machine.refusal(store=bucket.store(credentials=ROOT))
    machine.serve(store=bucket.store(credentials=ROOT, checksum="sha256")).publish()
    assert bucket.heads()["objects"]["ObjectLockMode"] == "GOVERNANCE"


def test_minio_verifies_and_keeps_the_checksum(machine, bucket):
    machine.serve(store=bucket.store(credentials=ROOT, checksum="sha256")).publish()
    for entry in bucket.s3.list_objects_v2(Bucket=bucket.name)["Contents"]:
        assert bucket.s3.head_object(Bucket=bucket.name, Key=entry["Key"], ChecksumMode="ENABLED")["ChecksumSHA256"]


def test_a_virtual_hosted_endpoint_has_the_bucket_in_its_host(stack, machine, bucket):
    authority = trustme.CA()
    proxy, hosts = tls_proxy(stack, authority.issue_cert("*.store.test"), bucket.endpoint)
    machine.set(HTTPS_PROXY=proxy)
    ca_file = machine.write("ca.pem", authority.cert_pem.bytes().decode())
    store = bucket.store(credentials=ROOT, endpoint="https://store.test", virtual_hosted=True, ca_file=ca_file)
    client = machine.serve(store=store).client()
    published = client.publish(IDENTITY, machine.envelope()).descriptor

    url = urlsplit(published.url)
    assert (hosts, url.netloc) == ({f"{bucket.name}.store.test:443"}, f"{bucket.name}.store.test")
    assert len(get(f"{bucket.endpoint}{url.path}?{url.query}", {"Host": url.netloc}).data) == published.stored_size
    assert set(bucket.heads()) == {"objects", "records"}


def test_the_gateways_own_urls_evaluate_preconditions(machine):
    url = machine.serve().publish().url
    whole = get(url)
    tag, first_byte = whole.headers["ETag"], {"Range": "bytes=0-0"}
    for headers, status, body in [
        ({"If-None-Match": f'"other", W/{tag}'}, 304, b""),
        ({"If-None-Match": "*", **first_byte}, 304, b""),
        ({"If-None-Match": '"other"', "If-Match": tag}, 200, whole.data),
        ({"If-Range": tag, **first_byte}, 206, whole.data[:1]),
        ({"If-Range": f"W/{tag}", **first_byte}, 200, whole.data),
        ({"If-Range": "Thu, 01 Jan 2099 00:00:00 GMT", **first_byte}, 200, whole.data),
    ]:
        reply = get(url, headers)
        assert (reply.status, reply.data, reply.headers["ETag"]) == (status, body, tag), headers
    for other in ['"other"', f"W/{tag}"]:
        reply = get(url, {"If-Match": other, "If-None-Match": tag})
        assert (reply.status, json.loads(reply.data)["code"]) == (412, "precondition_failed")
    assert get(url, {"If-None-Match": tag}, "HEAD").status == 304

    [stored] = machine.home.glob("pubgate-data/store/objects/**/*.zst")
    stored.unlink()
    assert get(url, {"If-None-Match": tag}).status == 404
