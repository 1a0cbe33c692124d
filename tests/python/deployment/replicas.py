"""Runs `pubgate` as an operator would, with nothing of this machine's own environment."""

import json
import socket
import subprocess
import time
import uuid

import urllib3

from pubgate import Client, Identity
from servers import answers, free_addresses, setting

IDENTITY = Identity("shop", "r1", 1, "vgi.v3/3.2", scope="public")
PUBLICATION = "/v1/catalogs/shop/publication?revision=r1&version=1&wire=vgi.v3/3.2&scope=public"


def get(url, headers=None, method="GET"):
    return urllib3.request(method, url, headers=headers, retries=False, timeout=30, decode_content=False)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, default=str)


class Machine:
    """An empty home with no instance metadata, whose proxy refuses every connection."""

    def __init__(self, stack, folder):
        self.stack, self.home = stack, folder
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        self.variables = {
            "HOME": str(folder),
            "PATH": "/usr/bin:/bin",
            "AWS_EC2_METADATA_DISABLED": "true",
            "HTTP_PROXY": proxy,
            "HTTPS_PROXY": proxy,
            "PUBGATE_AUTH__SECRET": "s" * 32,
        }

    def set(self, **variables):
        self.variables |= {name: str(value) for name, value in variables.items()}

    def write(self, name, text):
        """Replaces a file in one step."""
        path, staged = self.home / name, self.home / uuid.uuid4().hex
        path.parent.mkdir(parents=True, exist_ok=True)
        staged.write_text(text)
        return staged.replace(path)

    def options(self, settings):
        text = "".join(f"{name} = {toml(section)}\n" for name, section in settings.items())
        return ["--config", self.write(f"{uuid.uuid4().hex}.toml", text)] if settings else []

    def run(self, *arguments):
        command = [setting("BINARY"), *arguments]
        return subprocess.run(command, cwd=self.home, env=self.variables, capture_output=True, text=True, timeout=100)

    def output(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def refusal(self, **settings):
        """What `serve --check` says of settings that it must refuse."""
        done = self.run("serve", "--check", *self.options(settings))
        assert done.returncode != 0, done.stdout
        return done.stderr

    def envelope(self, sql="SELECT 1"):
        self.output("build", self.write("shop.toml", f"[[view]]\nname = 'v'\nsql = '''{sql}'''\n"), "-o", "shop.arrow")
        return (self.home / "shop.arrow").read_bytes()

    def serve(self, addresses=None, **settings):
        return Replica(self, addresses or free_addresses(2), settings)


class Replica:
    def __init__(self, machine, addresses, settings):
        self.machine, self.addresses = machine, addresses
        self.url, self.internal = (f"http://{address}" for address in addresses)
        self.log = machine.home / f"{uuid.uuid4().hex}.log"
        listeners = ["--listen", addresses[0], "--internal-listen", addresses[1]]
        command = [setting("BINARY"), "serve", *machine.options(settings), *listeners]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(command, cwd=machine.home, env=machine.variables, stdout=log, stderr=log)
        machine.stack.callback(self.process.wait)
        machine.stack.callback(self.process.kill)
        http = urllib3.PoolManager(retries=False, timeout=2)
        eventually(lambda: self.process.poll() is not None or answers(http, f"{self.url}/readyz"), 100)
        assert self.process.poll() is None, self.log.read_text()

    def token(self):
        return self.machine.output("token", "--subject", "worker", "--namespace", "shop", "--actions", "publish")

    def client(self, token=None):
        return Client(self.url, token or self.token(), retries=0)

    def publish(self, identity=IDENTITY, token=None, sql="SELECT 1"):
        """Publishes a catalog, and checks that its URL gives it back."""
        client, envelope = self.client(token), self.machine.envelope(sql)
        descriptor = client.publish(identity, envelope).descriptor
        assert client.download(descriptor) == envelope
        return descriptor

    def lookup(self, token):
        return get(self.url + PUBLICATION, {"Authorization": f"Bearer {token}"})

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0
