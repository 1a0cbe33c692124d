"""How fast `pubgate` reads a large script, beside DuckDB, and a folder of many files on MinIO.

    bench_sources.py PUBGATE MINIO [COUNT]

PUBGATE and MINIO are the two programs. COUNT, by default 10,000, is the number of tables and of files.
It needs Linux, and the Python that `tests/full.sh` installs.
"""

import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path += [str(Path(__file__).parents[2] / "client/python" / folder) for folder in ("src", "tests")]
os.environ |= {"PUBGATE_TEST_MINIO_KEY": "benchmark", "PUBGATE_TEST_MINIO_SECRET": "benchmark-secret"}

from request_log import RequestLog
from servers import KEY, SECRET, environment, free_addresses, running, s3_client

TABLE = """CREATE TABLE t{0} (id BIGINT PRIMARY KEY, name VARCHAR NOT NULL, price DECIMAL(12, 2), quantity INTEGER,
    placed TIMESTAMP, is_open BOOLEAN, labels VARCHAR[], note VARCHAR, weight DOUBLE, day DATE);
"""
DUCKDB = """
import sys, time, duckdb
script, db = open(sys.argv[1]).read(), duckdb.connect()
began = time.perf_counter()
db.execute(script)
print(time.perf_counter() - began)
"""


def measured(*command, **variables):
    """The median seconds of three runs, and the most MiB that one held."""
    runs = []
    for _ in range(3):
        began = time.perf_counter()
        process = subprocess.Popen(command, env=environment(**variables), stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        runs.append((time.perf_counter() - began, usage.ru_maxrss / 1024))
    return statistics.median(seconds for seconds, _ in runs), max(memory for _, memory in runs)


def scripts(pubgate, folder, count):
    print("| Tables | Wire | `check` | Peak memory | DuckDB, in memory | Against a tenth |\n|---|---|---|---|---|---|")
    earlier = {}
    for tables in (count // 10, count):
        script = folder / f"{tables}.sql"
        script.write_text("".join(map(TABLE.format, range(tables))))
        duckdb = statistics.median(
            float(subprocess.check_output([sys.executable, "-c", DUCKDB, script])) for _ in range(3)
        )
        for wire in ("vgi.v3/3.2", "vgi.v2/2.2"):
            seconds, memory = measured(pubgate, "check", script, "--wire", wire)
            growth = f"{seconds / earlier[wire]:.1f} times" if wire in earlier else ""
            earlier[wire] = seconds
            print(f"| {tables:,} | {wire} | {seconds:.2f} s | {memory:.0f} MiB | {duckdb:.2f} s | {growth} |")


def files(pubgate, url, count):
    # A child starts with the peak memory of this process, so this is imported only now.
    import pyarrow as pa
    import pyarrow.parquet as pq

    s3, file = s3_client(url), io.BytesIO()
    pq.write_table(pa.table({f"c{number}": range(100) for number in range(10)}), file)
    s3.create_bucket(Bucket="lake")
    keys = [f"t{number % 100}/day={number // 100}/part-0.parquet" for number in range(count)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: s3.put_object(Bucket="lake", Key=key, Body=file.getvalue()), keys))

    access = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
    seconds, memory = measured(pubgate, "check", "s3://lake", AWS_ENDPOINT_URL=url, **access)
    with RequestLog(url) as log:
        variables = environment(AWS_ENDPOINT_URL=log.url, **access)
        subprocess.run([pubgate, "check", "s3://lake"], env=variables, stdout=subprocess.DEVNULL, check=True)
    ranged = sum(bool(span) for _, span in log.requests)
    print("\n| Files | `check` | Peak memory | Ranged reads | Other requests |\n|---|---|---|---|---|")
    print(f"| {count:,} | {seconds:.2f} s | {memory:.0f} MiB | {ranged:,} | {len(log.requests) - ranged} |")


def main(pubgate, minio, count="10000"):
    with tempfile.TemporaryDirectory() as name:
        folder, [address] = Path(name), free_addresses(1)
        scripts(pubgate, folder, int(count))
        command = [minio, "server", folder / "minio", "--certs-dir", folder / "certs", "--address", address]
        settings = {
            "MINIO_ROOT_USER": KEY,
            "MINIO_ROOT_PASSWORD": SECRET,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        with running(command, folder, settings, f"http://{address}/minio/health/cluster"):
            files(pubgate, f"http://{address}", int(count))


if __name__ == "__main__":
    main(*sys.argv[1:])
