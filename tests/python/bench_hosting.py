"""Compares a hosted catalog with a stock vgi-python worker that holds as many tables.

    python tests/python/bench_hosting.py PUBGATE_BINARY [TABLES]

It needs Linux, wrk, and the Python environment that tests/full.sh makes.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx2
from vgi.client import Client

sys.path += [str(Path(__file__).parents[2] / "client/python" / folder) for folder in ("src", "tests")]

from servers import Gateway, free_addresses, running

ROUNDS = 3


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{process.pid}/task").glob("*/schedstat")) / 1e9


def measure(name: str, process: subprocess.Popen[bytes], url: str, token: str, folder: Path) -> None:
    """Prints the first load, the median of later ones, and the rate at which a client's revalidation is answered."""
    requests: list[httpx2.Request] = []
    headers = {"Authorization": f"Bearer {token}"}
    http = httpx2.Client(base_url=url, headers=headers, timeout=300, event_hooks={"request": [requests.append]})
    client = Client.from_http(url, httpx_client=http)
    rounds = []
    for _ in range(1 + ROUNDS):
        requests.clear()
        began, cpu = time.perf_counter(), cpu_seconds(process)
        attached = client.catalog_attach(name="stock", data_version_spec=None, implementation_version=None)
        snapshot = client.load_catalog(attach=attached)
        tables = sum(len(schema.tables) for schema in snapshot.schemas)
        rounds.append((time.perf_counter() - began, cpu_seconds(process) - cpu))
    calls = sum(request.method == "POST" for request in requests)

    # A stock worker has no etag, so its cheapest check for a change is `catalog_version`.
    if snapshot.etag:
        assert client.load_catalog(attach=attached, previous=snapshot).not_modified
    else:
        client.catalog_version(attach_opaque_data=attached.attach_opaque_data)
    check = requests[-1]
    script = folder / "check.lua"
    lines = [
        f"wrk.headers[{key!r}] = {value!r}"
        for key, value in check.headers.items()
        if key not in ("host", "content-length")
    ]
    body = "".join(f"\\{byte}" for byte in check.content)
    script.write_text("\n".join(["wrk.method = 'POST'", f"wrk.body = '{body}'", *lines]))
    report = subprocess.check_output(["wrk", "-t1", "-c16", "-d4s", "-s", script, str(check.url)], text=True)
    assert "Non-2xx" not in report, report
    [rate] = re.findall(r"Requests/sec:\s+(\d+)", report)
    later = [statistics.median(column) for column in zip(*rounds[1:], strict=True)]
    times = " | ".join(f"{seconds * 1e3:.0f}" for seconds in (*rounds[0], *later))
    print(f"| {name} | {tables} | {calls} | {times} | {rate} |")


def main() -> None:
    os.environ["PUBGATE_TEST_BINARY"] = str(Path(sys.argv[1]).resolve())
    tables = int(sys.argv[2]) if sys.argv[2:] else 10_000
    print("| Server | Tables | RPC calls | First load, ms | Its CPU, ms | Later load, ms | Its CPU, ms | Checks/s |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "stock.sql").write_text(
            "".join(f"CREATE TABLE t{n} (id BIGINT, label VARCHAR);\n" for n in range(tables))
        )
        gateway = Gateway(stack, folder)
        token = gateway.output("token", "--subject", "bench", "-n", "stock", "--actions", "publish,apply")
        gateway.variables["PUBGATE_TOKEN"] = token
        gateway.output("deploy", "stock.sql", "-n", "stock", "--scope", "public", "--create")
        measure("pubgate", gateway.process, f"{gateway.url}/vgi/public", token, folder)

        [address] = free_addresses(1)
        command = [
            sys.executable,
            Path(__file__).with_name("stock_worker.py"),
            address.split(":")[1],
            "--tables",
            str(tables),
        ]
        worker = stack.enter_context(running(command, folder, {}, f"http://{address}/health"))
        measure("A stock worker", worker, f"http://{address}", "bob-token", folder)


if __name__ == "__main__":
    main()
