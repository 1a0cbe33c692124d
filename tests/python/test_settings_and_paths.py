"""Settings as people paste them, and a gateway behind a proxy's path prefix."""

import base64
import hashlib
import hmac
import html
import json
import re
import subprocess
import time
import uuid
from pathlib import Path
from urllib.parse import urljoin

import pytest
import urllib3

from loopback import serve
from servers import KEY, SECRET, Gateway, environment, free_addresses, running, setting

SHOP = Path(__file__).parents[2] / "examples/shop.toml"
SCOPE = ["-n", "shop", "--scope", "public"]
TEXT = "t" * 32


def start(stack, folder, variables):
    """The URL of a gateway that has only these variables."""
    public, internal = free_addresses(2)
    command = [setting("BINARY"), "serve", "--listen", public, "--internal-listen", internal]
    url = f"http://{public}"
    stack.enter_context(running(command, folder, variables, f"{url}/readyz"))
    return url


def run(folder, variables, *arguments):
    command = [setting("BINARY"), *arguments]
    return subprocess.run(command, cwd=folder, env=environment(**variables), capture_output=True, text=True)


def history_status(url, token):
    route = f"{url}/v1/catalogs/shop/history?scope=public&wire=vgi.v3/3.2"
    return urllib3.request("GET", route, headers={"Authorization": f"Bearer {token}"}).status


def signed_with(secret):
    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=").decode()

    grants = [{"namespace": "shop", "actions": ["read"], "scopes": ["*"]}]
    claims = {"iss": "pubgate", "aud": "pubgate", "sub": "s", "exp": int(time.time()) + 300, "pubgate": grants}
    signed = ".".join(encoded(json.dumps(part).encode()) for part in [{"alg": "HS256", "typ": "JWT"}, claims])
    return f"{signed}.{encoded(hmac.digest(secret.encode(), signed.encode(), hashlib.sha256))}"


@pytest.mark.parametrize("text", [f"{TEXT}\n", f"\ufeff{TEXT}\r\n"])
def test_a_secret_means_the_same_from_a_file_and_from_a_variable(stack, tmp_path, text):
    (tmp_path / "secret").write_bytes(text.encode())
    sources = [{"PUBGATE_AUTH__SECRET_FILE": "secret"}, {"PUBGATE_AUTH__SECRET": text}]
    for own, other in [sources, reversed(sources)]:
        token = run(tmp_path, other, "token", "--subject", "s", "--namespace", "shop", "--actions", "read").stdout
        assert history_status(start(stack, tmp_path, own), token.strip()) == 200


@pytest.mark.parametrize("secret", [f"{TEXT}\n", f"{TEXT[1:]}\n"])
def test_a_token_that_was_signed_with_the_untrimmed_secret_stays_valid(stack, tmp_path, secret):
    url = start(stack, tmp_path, {"PUBGATE_AUTH__SECRET": secret})
    assert [history_status(url, signed_with(it)) for it in [secret, secret.strip(), f"{secret}\n"]] == [200, 200, 401]


@pytest.mark.parametrize("own_key", [False, True])
def test_a_url_that_was_signed_with_the_untrimmed_secret_stays_valid(stack, tmp_path, own_key):
    (tmp_path / "keys.toml").write_text(f'[urls]\nsigning_keys = ["{TEXT}\\n"]' if own_key else "")
    variables = {"PUBGATE_AUTH__SECRET": f"{TEXT}\n", "PUBGATE_CONFIG": "keys.toml"}
    url = start(stack, tmp_path, variables)
    assert run(tmp_path, variables, "deploy", SHOP, *SCOPE, "--create", "--url", url).returncode == 0
    route = f"{url}/v1/catalogs/shop/current?scope=public&wire=vgi.v3/3.2"
    current = urllib3.request("GET", route, headers={"Authorization": f"Bearer {signed_with(TEXT)}"}).json()
    name, expires = re.search(r"/v1/(.*)\?expires=(\d+)", current["url"]).groups()

    def status(secret):
        key = secret.encode() if own_key else hmac.digest(secret.encode(), b"pubgate object URLs", hashlib.sha256)
        signature = hmac.digest(key, f"pubgate.url.1\n{name}\n{expires}".encode(), hashlib.sha256).hex()
        return urllib3.request("GET", f"{url}/v1/{name}?expires={expires}&signature={signature}").status

    assert [status(it) for it in [f"{TEXT}\n", TEXT, f"{TEXT}\n\n"]] == [200, 200, 403]


def test_an_endpoint_that_ends_in_the_bucket_is_refused_unless_data_is_there(stack, tmp_path, minio):
    bucket, prefix = minio.bucket, uuid.uuid4().hex
    pasted = f'[store]\nurl = "s3://{bucket}/{prefix}"\nendpoint = "{minio.url}/{bucket}/"\nregion = "us-east-1"\n'
    (tmp_path / "pasted.toml").write_text(pasted)
    variables = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
    refused = run(tmp_path, variables, "serve", "--check", "--config", "pasted.toml")
    assert (refused.returncode, "`store.endpoint` ends in the name of the bucket" in refused.stderr) == (1, True)
    assert minio.s3.list_objects_v2(Bucket=bucket, Prefix=f"{bucket}/{prefix}")["KeyCount"] == 0

    # These settings put the keys where release 0.1.0 put them.
    same_keys = pasted.replace(f"/{prefix}", f"/{bucket}/{prefix}").replace(f'/{bucket}/"', '"')
    Gateway(stack, tmp_path, same_keys).output("publish", SHOP, *SCOPE, "--revision", "r1")
    warned = run(tmp_path, variables, "serve", "--check", "--config", "pasted.toml")
    assert (warned.returncode, f"s3://{bucket}/{bucket}/{prefix}" in warned.stdout + warned.stderr) == (0, True)
    fetched = Gateway(stack, tmp_path, pasted).output("fetch", "shop", *SCOPE[2:], "--revision", "r1", "--version", "1")
    assert "customers" in fetched


def behind_a_prefix(stack, listener, token):
    """The URL of `listener` under /team/gate, behind a proxy that rewrites nothing."""

    def forward(path, _):
        if not path.startswith("/team/gate/"):
            return 404, {}, b"outside the prefix"
        headers = {"Authorization": f"Bearer {token}"}
        reply = urllib3.request("GET", listener + path.removeprefix("/team/gate"), headers=headers, redirect=False)
        return reply.status, {"Location": reply.headers.get("Location", "")}, reply.data

    return f"{serve(stack, forward)}/team/gate/"


def crawl(start):
    """The status of each URL that links, forms and redirects lead to."""
    statuses, waiting = {}, [start]
    while waiting:
        if (url := waiting.pop()) not in statuses:
            reply = urllib3.request("GET", url, redirect=False)
            statuses[url] = reply.status
            page = reply.data.decode() if reply.data.lower().lstrip().startswith(b"<!") else ""
            links = [*re.findall(r' (?:href|action|src)="([^"]+)', page), reply.headers.get("Location")]
            waiting += [urljoin(url, html.unescape(it)) for it in links if it and not it.startswith(("data:", "#"))]
    return statuses


def test_the_api_docs_stay_inside_a_prefix(stack, gateway):
    base = behind_a_prefix(stack, gateway.url, gateway.token)
    statuses = crawl(f"{base}docs")
    assert statuses[f"{base}docs/swagger-initializer.js"] == 200
    assert all(url.startswith(base) for url in statuses)
    [server] = urllib3.request("GET", f"{base}openapi.json").json()["servers"]
    assert urljoin(f"{base}openapi.json", server["url"]) == base


def test_the_console_stays_inside_a_prefix(stack, gateway):
    base = behind_a_prefix(stack, gateway.variables["PUBGATE_INTERNAL_URL"], gateway.token)
    gateway.variables["PUBGATE_TOKEN"] = gateway.token_for("publish,apply")
    gateway.output("deploy", SHOP, *SCOPE, "--create")
    statuses = crawl(f"{base}console/") | crawl(f"{base}console/shop/no/such/page")
    assert [url for url in statuses if not url.startswith(f"{base}console")] == []
    assert [url for url, status in statuses.items() if status == 404] == [f"{base}console/shop/no/such/page"]
    assert all(any(part in url for url in statuses) for part in ["/object?", "/history?", "/plan?", "/-/switch?"])
