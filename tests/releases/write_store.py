"""Has a released `pubgate` write a store with every kind of record, and packs it with that release's own answers.

usage: python3 tests/releases/write_store.py BINARY tests/stores/VERSION.tar.gz

It needs `faketime`, to publish far enough in the past for the collector to leave a tombstone.
"""

import json
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

SHOP = (Path(__file__).parents[2] / "examples/shop.toml").read_text()
WIRES = ["vgi.v2/2.2", "vgi.v3/3.2"]
ATTACHMENT = "a" * 64
# The issuer and subject of an attachment are part of its key. The Rust test's token has the same.
SUBJECT = "tester"


class Gateway:
    def __init__(self, command, folder, urls):
        self.command, self.folder, self.urls = command, folder, urls
        self.environment = {"PUBGATE_URL": urls["public_url"], "PUBGATE_INTERNAL_URL": urls["internal_url"]}
        token = self.run("token", "--subject", SUBJECT, "--namespace", "*", "--actions", "publish,apply,admin")
        self.environment["PUBGATE_TOKEN"] = token.strip()

    def run(self, *arguments):
        environment = {"PATH": os.environ["PATH"], **self.environment}
        return subprocess.check_output([*self.command, *arguments], cwd=self.folder, env=environment, text=True)

    def publish(self, namespace, revision, wire, *identity):
        """Publishes a catalog whose contents differ with `revision`, and returns the query that names it."""
        (self.folder / "shop.toml").write_text(f'{SHOP}\n[[view]]\nname = "revision"\nsql = "SELECT \'{revision}\'"\n')
        self.run("publish", "shop.toml", "-n", namespace, "--revision", revision, "--wire", wire, *identity)
        flags = "".join(f"&{flag[2:]}={value}" for flag, value in zip(identity[::2], identity[1::2], strict=True))
        return f"/v1/catalogs/{namespace}/publication?revision={revision}&version=1&wire={wire}{flags}"

    def call(self, method, path):
        url = self.urls["internal_url" if path.startswith("/internal") else "public_url"].rstrip("/") + path
        request = Request(url, method=method, headers={"Authorization": f"Bearer {self.environment['PUBGATE_TOKEN']}"})
        try:
            with build_opener(ProxyHandler({})).open(request) as reply:
                return reply.status, json.loads(reply.read() or "null")
        except HTTPError as error:
            return error.code, {"code": json.load(error)["code"]}


@contextmanager
def serving(command, folder):
    listen = ["--listen", "127.0.0.1:0", "--internal-listen", "127.0.0.1:0"]
    options = {"cwd": folder, "env": {"PATH": os.environ["PATH"]}, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([*command, "serve", "--json", *listen], **options) as server:
        try:
            yield Gateway(command, folder, json.loads(server.stdout.readline()))
        finally:
            os.killpg(server.pid, signal.SIGTERM)


def fill(gateway):
    """Writes the records of today, and returns the paths at which they are read."""
    public = ["--scope", "public"]
    paths = [
        gateway.publish("Shop", "capitals", WIRES[1], *public),
        gateway.publish("shop", "profiles", WIRES[1], *public, "--profiles", "vgi.a.v1,vgi.b.v1"),
        gateway.publish("shop", "attached", WIRES[1], "--attachment", ATTACHMENT),
        gateway.publish("shop", "invalidated", WIRES[1], *public),
    ]
    gateway.run("invalidate", "shop", "--revision", "invalidated")
    for wire in WIRES:
        for revision in ("r1", "r2", "r3"):
            paths.append(gateway.publish("shop", revision, wire, *public))
            allow = [] if revision == "r1" else ["--allow", "alter_view:main.revision"]
            gateway.run("apply", revision, "-n", "shop", *public, "--wire", wire, *allow)
        routes = ["current", "history", "history/1", "history/2", "history/3"]
        paths += [f"/v1/catalogs/shop/{route}?scope=public&wire={wire}" for route in routes]
    gateway.run("invalidate", "shop", "--revision", "r2", "--wire", WIRES[1], "--withdraw")
    gateway.run("gc")

    lease = f"/v1/catalogs/shop/publication/lease?version=1&wire={WIRES[1]}&scope=public&revision="
    assert gateway.call("POST", f"{lease}held")[0] == 201
    granted = gateway.call("POST", f"{lease}released")[1]
    assert gateway.call("DELETE", f"{lease}released&lease={granted['lease']}")[0] == 204
    return [*paths, "/internal/v1/publications?all=true"]


def answer(gateway, path):
    status, body = gateway.call("GET", path)
    return {"path": path, "status": status, "body": {k: v for k, v in body.items() if k not in ("url", "expires_at")}}


def anonymous(member):
    is_transient = Path(member.name).name in (".locks", ".staging", ".clock")
    return None if is_transient else member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(binary, archive):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with serving(["faketime", "--exclude-monotonic", "-f", "-40d", binary], folder) as gateway:
            expired = gateway.publish("shop", "expired", WIRES[1], "--scope", "public")
        with serving([binary], folder) as gateway:
            answers = [answer(gateway, path) for path in (expired, *fill(gateway))]
        written = {"written_at": datetime.now(UTC).isoformat(), "answers": answers}
        (folder / "answers.json").write_text(json.dumps(written, indent=1))
        with tarfile.open(archive, "x:gz") as packed:
            packed.add(folder / "pubgate-data/store", "store", filter=anonymous)
            packed.add(folder / "answers.json", "answers.json", filter=anonymous)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
