"""Shutdown as a load balancer sees it."""

import itertools
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import urllib3
from replicas import IDENTITY, PUBLICATION, eventually, get
from services import ROOT, relay, tcp_server

from servers import answers


class Balancer:
    """Sends each connection to a replica whose last `/readyz` was good, and never tries a second."""

    def __init__(self, stack, urls):
        self.ready, self.stopped, turns = [], threading.Event(), itertools.count()

        def check():
            http = urllib3.PoolManager(retries=False, timeout=5)
            while not self.stopped.wait(0.3):
                self.ready = [url for url in urls if answers(http, f"{url}/readyz")]

        def connect(peer):
            ready = self.ready
            relay(peer, ready[next(turns) % len(ready)])

        threading.Thread(target=check, daemon=True).start()
        stack.callback(self.stopped.set)
        self.url = tcp_server(stack, connect)


def test_a_rolling_restart_under_load_fails_no_request(stack, machine, bucket):
    settings = {"store": bucket.store(credentials=ROOT), "server": {"shutdown_delay": "3s"}}
    replicas = [machine.serve(**settings) for _ in range(2)]
    sha256, envelope, token = replicas[0].publish().sha256, machine.envelope(), replicas[0].token()
    balancer, done = Balancer(stack, [replica.url for replica in replicas]), threading.Event()
    eventually(lambda: len(balancer.ready) == 2)

    def call(caller):
        """Odd callers publish. The first two keep their connections, and the others open one for each request."""
        headers = {"Authorization": f"Bearer {token}", "Connection": "keep-alive" if caller < 2 else "close"}
        http, outcomes = urllib3.PoolManager(retries=False, timeout=30, headers=headers), []
        while not done.is_set():
            url = balancer.url + PUBLICATION
            try:
                if caller % 2:
                    reply = http.request("PUT", url.replace("=r1", f"=r{caller}-{len(outcomes)}"), body=envelope)
                else:
                    reply = http.request("GET", url)
                outcomes.append((reply.status, reply.json().get("sha256")))
            except urllib3.exceptions.HTTPError as error:
                outcomes.append((type(error).__name__, None))
        return outcomes

    with ThreadPoolExecutor(4) as threads:
        callers = [threads.submit(call, caller) for caller in range(4)]
        try:
            for replica in replicas:
                replica.stop()
                eventually(lambda: len(balancer.ready) == 1)
                machine.serve(replica.addresses, **settings)
                eventually(lambda: len(balancer.ready) == 2)
        finally:
            done.set()
    outcomes = [caller.result() for caller in callers]
    print("requests of each caller:", [len(each) for each in outcomes])
    assert [set(each) for each in outcomes] == [{(200, sha256)}, {(201, sha256)}] * 2


def test_during_the_delay_only_readiness_fails(machine):
    replica = machine.serve(server={"shutdown_delay": "1m"})
    replica.process.terminate()
    eventually(lambda: get(f"{replica.url}/readyz").status == 503)
    alive = get(f"{replica.internal}/healthz")
    assert (alive.status, alive.headers["Connection"]) == (200, "close")
    replica.publish(replace(IDENTITY, revision="late"))
    replica.process.terminate()
    assert replica.process.wait(20) != 0


def test_an_idle_connection_lasts_as_long_as_the_setting(machine):
    host, port = machine.serve(server={"idle_timeout": "1s"}).addresses[0].split(":")
    began = time.monotonic()
    with socket.create_connection((host, int(port)), timeout=20) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n")
        assert connection.makefile("rb").read().endswith(b"ok\n")
    assert time.monotonic() - began >= 1
