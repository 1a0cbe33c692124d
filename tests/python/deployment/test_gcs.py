"""Identities on GCS, against stand-ins for the bucket, the metadata server and IAM."""

import base64
import hashlib
import itertools
import json
from dataclasses import replace
from urllib.parse import parse_qs, quote, unquote, urlsplit

import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from replicas import IDENTITY, eventually, get
from services import Mock

SIGNER, OTHER = (f"{name}@shop.iam.gserviceaccount.com" for name in ("signer", "other"))
KEYS = {account: rsa.generate_private_key(65537, 2048) for account in (SIGNER, OTHER)}
RSA = padding.PKCS1v15(), hashes.SHA256()


def is_signed(url):
    query = {name: value for name, [value] in parse_qs(url.query).items()}
    signature = bytes.fromhex(query.pop("X-Goog-Signature"))
    account, scope = query["X-Goog-Credential"].split("/", 1)
    pairs = "&".join(f"{name}={quote(value, safe='')}" for name, value in sorted(query.items()))
    request = f"GET\n{url.path}\n{pairs}\nhost:storage.googleapis.com\n\nhost\nUNSIGNED-PAYLOAD"
    text = f"GOOG4-RSA-SHA256\n{query['X-Goog-Date']}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
    try:
        KEYS[account].public_key().verify(signature, text.encode(), *RSA)
    except InvalidSignature:
        return False
    return True


@pytest.fixture
def gcs(stack):
    stored, generations = {}, itertools.count(1)

    def answer(request):
        url = urlsplit(request.path)
        name = unquote(url.path)
        if not (request.headers["Authorization"] or is_signed(url)):
            return 403, "<Error><Code>SignatureDoesNotMatch</Code></Error>"
        if "list-type" in url.query:
            return 200, "<ListBucketResult></ListBucketResult>"
        body, headers = stored.get(name, (None, {"x-goog-generation": "0"}))
        if request.command == "PUT":
            if request.headers["x-goog-if-generation-match"] not in (None, headers["x-goog-generation"]):
                return 412, ""
            generation = str(next(generations))
            headers = {"x-goog-generation": generation, "ETag": f'"{generation}"'}
            kept = {"Content-Encoding": request.headers["Content-Encoding"] or "identity"}
            stored[name] = request.body, {**headers, **kept, "Last-Modified": request.date_time_string()}
            return 200, "", headers
        if body is None:
            return 404, "<Error><Code>NoSuchKey</Code></Error>"
        if request.command == "DELETE":
            del stored[name]
            return 204, ""
        if request.headers["Range"] == "bytes=0-0":
            return 206, body[:1], {**headers, "Content-Range": f"bytes 0-0/{len(body)}"}
        return 200, body, headers

    return Mock(stack, answer)


@pytest.fixture(autouse=True)
def google(stack, machine):
    """A GKE pod with no linked service account, which may sign as `SIGNER`."""

    def answer(request):
        if "/default/token" in request.path:
            return 200, {"access_token": "pod-token", "expires_in": 3600}
        if "/default/email" in request.path:
            return 200, "shop.svc.id.goog"
        if not request.path.endswith(f"/{SIGNER}:signBlob") or request.headers["Authorization"] != "Bearer pod-token":
            return (403 if "@" in request.path else 400), {"error": {}}
        signature = KEYS[SIGNER].sign(base64.b64decode(json.loads(request.body)["payload"]), *RSA)
        return 200, {"signedBlob": base64.b64encode(signature).decode()}

    url = Mock(stack, answer).url
    address = urlsplit(url).netloc
    machine.set(GCE_METADATA_HOST=address, GCE_METADATA_IP=address, CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS=url)


def test_a_keyless_identity_signs_as_the_signing_account(machine, gcs):
    store = {"url": "gs://bucket", "endpoint": gcs.url, "ambient_credentials": True}
    for account in [{}, {"signing_account": OTHER}]:
        refusal = machine.refusal(store=store | account)
        assert all(word in refusal for word in ["store.signing_account", "signBlob", "store.proxy"]), refusal
    assert quote(SIGNER) in machine.serve(store=store | {"signing_account": SIGNER}).publish().url


@pytest.mark.parametrize(
    ("variable", "reply", "remedy"),
    [
        ("GCE_METADATA_HOST", (404, ""), "this machine's service account"),
        ("CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS", (403, "SERVICE_DISABLED"), "enable iamcredentials"),
    ],
)
def test_googles_refusals_name_their_cure(stack, machine, gcs, variable, reply, remedy):
    url = Mock(stack, lambda _: reply).url
    address = urlsplit(url).netloc
    machine.set(**({variable: address, "GCE_METADATA_IP": address} if "HOST" in variable else {variable: url}))
    store = {"url": "gs://bucket", "endpoint": gcs.url, "ambient_credentials": True, "signing_account": SIGNER}
    assert remedy in machine.refusal(store=store)


def test_a_key_file_is_read_again(machine, gcs):
    def write_key(account):
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        key = {
            "client_email": account,
            "private_key_id": "1",
            "private_key": KEYS[account].private_bytes(*form).decode(),
        }
        return machine.write("key.json", json.dumps({"type": "service_account", **key}))

    machine.set(GOOGLE_APPLICATION_CREDENTIALS=write_key(SIGNER))
    replica = machine.serve(store={"url": "gs://bucket", "endpoint": gcs.url})
    assert quote(SIGNER) in replica.publish().url
    write_key(OTHER)
    client = replica.client()
    eventually(lambda: quote(OTHER) in client.descriptor(IDENTITY, no_cache=True).url)
    assert get(client.descriptor(IDENTITY, no_cache=True).url).status == 200
    client.descriptor(replace(IDENTITY, revision="absent"))
    bearer = [token for request in gcs.requests if (token := request.headers["Authorization"])][-1]
    assert json.loads(base64.urlsafe_b64decode(bearer.split(".")[1] + "=="))["iss"] == OTHER
