"""The services around a deployment, each on loopback."""

import json
import select
import socket
import socketserver
import ssl
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
from botocore.config import Config

ROOT = {"access_key_id": "root", "secret_access_key": "root-password"}


def in_background(stack, server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    stack.callback(server.server_close)
    stack.callback(server.shutdown)
    return f"http://127.0.0.1:{server.server_address[1]}"


class Mock:
    """Answers with `answer(request)`: a status, a body and perhaps headers. It keeps the requests."""

    def __init__(self, stack, answer):
        self.requests = requests = []

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                requests.append(self)
                status, body, *headers = answer(self)
                body = json.dumps(body) if isinstance(body, dict) else body
                body = body.encode() if isinstance(body, str) else body
                self.send_response(status)
                for name, value in dict(*headers, **{"Content-Length": len(body)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_PUT = do_POST = do_DELETE = handle_any

            def log_message(self, *_):
                pass

        self.url = in_background(stack, ThreadingHTTPServer(("127.0.0.1", 0), Handler))


def relay(one, address):
    """Passes bytes both ways between a socket and `address`, until either side ends."""
    host, port = address.removeprefix("http://").split(":")
    with suppress(OSError), socket.create_connection((host, int(port))) as other:
        while True:
            for source in select.select([one, other], [], [])[0]:
                if not (data := source.recv(1 << 16)):
                    return
                (other if source is one else one).sendall(data)


def tcp_server(stack, handle):
    return in_background(stack, socketserver.ThreadingTCPServer(("127.0.0.1", 0), lambda peer, *_: handle(peer)))


def tls_proxy(stack, certificate, upstream):
    """An HTTPS proxy that takes every host to be `upstream`. Returns its URL, and the hosts asked for."""
    context, hosts = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), set()
    certificate.configure_cert(context)

    def tunnel(peer):
        hosts.add(peer.recv(4096).split()[1].decode())
        peer.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with context.wrap_socket(peer, server_side=True) as secured:
            relay(secured, upstream)

    return tcp_server(stack, tunnel), hosts


class Bucket:
    """A new bucket on MinIO or moto."""

    def __init__(self, endpoint, **options):
        self.endpoint, self.name = endpoint, f"b{uuid.uuid4().hex}"
        self.s3 = self.client("s3")
        self.s3.create_bucket(Bucket=self.name, **options)

    def client(self, service):
        keys = {f"aws_{name}": value for name, value in ROOT.items()}
        return boto3.client(
            service, endpoint_url=self.endpoint, region_name="us-east-1", config=Config(proxies={}), **keys
        )

    def store(self, **more):
        return {"url": f"s3://{self.name}/pubgate", "endpoint": self.endpoint, **more}

    def temporary_key(self, deny=None, action="s3:*"):
        """A key that may do anything but `action` under the condition `deny`."""
        everything = {"Resource": ["arn:aws:s3:::*"]}
        statements = [{"Effect": "Allow", "Action": ["s3:*"], **everything}]
        statements += [{"Effect": "Deny", "Action": [action], "Condition": deny, **everything}] if deny else []
        policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
        role = {"RoleArn": "arn:aws:iam::123456789012:role/pubgate", "RoleSessionName": "test"}
        key = self.client("sts").assume_role(**role, Policy=policy)["Credentials"]
        return {
            "access_key_id": key["AccessKeyId"],
            "secret_access_key": key["SecretAccessKey"],
            "session_token": key["SessionToken"],
        }

    def heads(self):
        """The headers of each key, by its folder in the store."""
        keys = [entry["Key"] for entry in self.s3.list_objects_v2(Bucket=self.name).get("Contents", [])]
        return {key.split("/")[1]: self.s3.head_object(Bucket=self.name, Key=key) for key in keys}
