"""Measures the proxy side by side with the worker alone. Linux only, since it reads /proc.

    bench_proxy.py BINARY [--tables N] [--mebibytes N]

It needs the Python that tests/full.sh makes. The exit status is 1 if a target is missed.
"""

import argparse
import http.client
import os
import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

CLIENT = Path(__file__).resolve().parents[2] / "client" / "python"
sys.path += [str(CLIENT / "src"), str(CLIENT / "tests")]

from proxied import Caller, StockWorker, replicas  # noqa: E402

MIB = 1 << 20
BLOCK = os.urandom(MIB)
missed = []


def report(what, figures, target=None, is_met=True):
    print(f"{what:<46} {figures}" + (f"  [{target}: {'met' if is_met else 'MISSED'}]" if target else ""), flush=True)
    if not is_met:
        missed.append(what)


def seconds(work, times=1):
    def once():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(times))


def catalogs(stack, gateways, worker, caching):
    def proxied(name):
        return Caller(stack, f"{gateways[0].url}/workers/{name}", "alice", gateways)

    caller = proxied("stock")
    attached = caller.attach()
    built = seconds(lambda: caller.load(attached))
    for _ in range(99):
        # The whole reply is received, but only `load` spends time on making objects of it.
        with caller.client._catalog_connect() as rpc:
            assert rpc.catalog_contents(attach_opaque_data=caller.attach().attach_opaque_data).tables
        next(caller.ports)
    builds = worker.builds()
    report("Builds for 100 attachments on two replicas", builds, "1", builds == 1)

    def measure(caller):
        attached = caller.attach()
        held = caller.load(attached)
        return seconds(lambda: caller.load(attached), 3), seconds(lambda: caller.load(attached, held), 3), held

    (first, again, held), (own_first, own_again, _) = (
        measure(Caller(stack, it.url, "alice")) for it in (worker, caching)
    )
    through_first, _, snapshot = measure(caller)
    assert snapshot.schemas == held.schemas
    assert caller.load(attached, snapshot).not_modified
    through_again = seconds(lambda: caller.load(attached, snapshot), 51)
    report("First load, worker alone", f"{first * 1000:.0f} ms")
    report("First load, worker that caches for itself", f"{own_first * 1000:.0f} ms")
    report("First load, proxy that has to build", f"{built * 1000:.0f} ms")
    report("First load, proxy with a snapshot", f"{through_first * 1000:.0f} ms")
    report("Unchanged reload, worker alone", f"{again * 1000:.0f} ms")
    report("Unchanged reload, worker that caches for itself", f"{own_again * 1000:.0f} ms")
    ratio = again / through_again
    report("Unchanged reload, proxy", f"{through_again * 1000:.1f} ms, {ratio:.0f} times as fast", "50", ratio >= 50)


def side_by_side(direct, proxied, mebibytes, rounds):
    times = [(seconds(direct), seconds(proxied)) for _ in range(rounds)]
    alone, through = (mebibytes / statistics.median(column) for column in zip(*times, strict=True))
    return f"{through:.0f} MiB/s, against {alone:.0f} MiB/s: {through / alone:.0%}", through / alone


def rows(stack, gateway, worker, mebibytes):
    def reader(url):
        caller = Caller(stack, url, "alice")
        attached = caller.attach()

        def read():
            assert sum(batch.num_rows for batch in caller.batches(attached, "noise", mebibytes)) == mebibytes * 1024

        return read

    figures, ratio = side_by_side(reader(worker.url), reader(f"{gateway.url}/workers/stock"), mebibytes, 7)
    report("Rows, from vgi-python to vgi-python", figures, "90%", ratio >= 0.9)


class Bytes(BaseHTTPRequestHandler):
    """Reads a request's body, and sends as many MiB as the path's last segment says."""

    def do_POST(self):
        left = int(self.headers["Content-Length"])
        while left:
            left -= len(self.rfile.read(min(left, MIB)))
        blocks = int(self.path.rpartition("/")[2])
        self.send_response(200)
        self.send_header("Content-Type", "application/vnd.apache.arrow.stream")
        self.send_header("Content-Length", str(blocks * MIB))
        self.end_headers()
        for _ in range(blocks):
            self.wfile.write(BLOCK)

    def log_message(self, *_):
        pass


def transfer(url, up, down):
    url = urlsplit(url)
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("POST", f"{url.path}/vgi.v2/init/{down}", [BLOCK] * up, {"Content-Length": str(up * MIB)})
    reply, buffer, received = connection.getresponse(), bytearray(MIB), 0
    while count := reply.readinto(buffer):
        received += count
    connection.close()
    assert (reply.status, received) == (200, down * MIB)


def memory(gateway, field):
    lines = Path(f"/proc/{gateway.process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def streams(gateway, source, mebibytes):
    url = f"{gateway.url}/workers/bytes"
    before = memory(gateway, "VmRSS")
    transfer(url, 0, mebibytes)
    transfer(url, mebibytes, 0)
    added = memory(gateway, "VmHWM") - before
    report(f"Memory added by one {mebibytes} MiB body each way", f"{added:.1f} MiB", "32 MiB", added < 32)
    figures, _ = side_by_side(lambda: transfer(source, 0, mebibytes), lambda: transfer(url, 0, mebibytes), mebibytes, 3)
    report("Bytes that cost neither end anything to make", figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--tables", type=int, default=4000)
    parser.add_argument("--mebibytes", type=int, default=1024, help="the size of the largest stream")
    args = parser.parse_args()
    os.environ["PUBGATE_TEST_BINARY"] = str(args.binary.resolve())
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Bytes))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        source = f"http://127.0.0.1:{server.server_port}"
        worker = StockWorker(stack, folder, "--tables", args.tables)
        caching = StockWorker(stack, folder, "--tables", args.tables, "--cache")
        gateways = replicas(stack, folder, {"stock": worker.url, "bytes": source})
        # This comes first, because a process's peak memory never falls.
        streams(gateways[0], source, args.mebibytes)
        rows(stack, gateways[0], worker, args.mebibytes // 4)
        catalogs(stack, gateways, worker, caching)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
