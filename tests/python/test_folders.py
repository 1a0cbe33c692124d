"""DuckDB and Polars judge the catalog of a folder of Parquet files, on disk and on MinIO."""

import datetime
import decimal
import json
import uuid
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import vgi_polars

from databases import columns, connect, export, rows, run
from request_log import RequestLog
from servers import KEY, SECRET, Gateway

TYPES = Path(__file__).with_name("schemas").joinpath("types.sql").read_text()
SALES = pa.table(
    {
        "id": [1, 2, 3, 4],
        "region": ["a/b c", None, "süd", "100%"],
        "year": pa.array([2023, 2024, None, 2024], pa.int32()),
        "day": [datetime.date(2024, 1, day) for day in (1, 2, 3, 3)],
    }
)
ARROW_TYPES = [
    *(pa.null(), pa.float16(), pa.large_string(), pa.string_view(), pa.binary(16), pa.uuid(), pa.json_(), pa.date64()),
    *(pa.time32("ms"), pa.time64("ns"), pa.duration("s"), pa.decimal32(5, 2), pa.decimal256(50, 2), pa.uint16()),
    *(pa.timestamp(unit, zone) for unit in ("s", "ms", "us", "ns") for zone in (None, "Europe/Paris")),
    *(pa.dictionary(pa.int8(), pa.string()), pa.large_list(pa.int8()), pa.list_(pa.float32(), 2)),
    pa.map_(pa.string(), pa.struct({'q"t': pa.list_(pa.struct({"x": pa.bool_()}))})),
]


def write(path, table=SALES, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, **options)


def through_views(source, **variables):
    result, db = export(source, "views", **variables), connect()
    db.execute(result["text"])
    return db, [warning["rule"] for warning in result["warnings"]]


def upload(minio, folder):
    prefix = f"{uuid.uuid4().hex}/my lake"
    for path in folder.rglob("*"):
        key = f"{prefix}/{path.relative_to(folder)}" + "/" * path.is_dir()
        minio.s3.put_object(Bucket=minio.bucket, Key=key, Body=b"" if path.is_dir() else path.read_bytes())
    return f"s3://{minio.bucket}/{prefix}"


def access(endpoint):
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
    }


def storage_options(minio):
    return {name.lower(): value for name, value in access(minio.url).items()} | {"aws_allow_http": "true"}


def attach(gateway):
    return vgi_polars.attach(f"{gateway.url}/vgi/public", name="shop", bearer_token=gateway.token_for("read"))


def deploy(gateway, *arguments):
    gateway.variables["PUBGATE_TOKEN"] = gateway.token_for("publish,apply")
    return gateway.output("deploy", *arguments, "-n", "shop", "--scope", "public", "--create")


def test_columns_have_the_types_that_duckdb_reads(tmp_path):
    db = connect()
    db.execute(f"{TYPES}; EXPORT DATABASE '{tmp_path}' (FORMAT parquet)")
    for script in tmp_path.glob("*.sql"):
        script.unlink()
    arrow = pa.table({f"c{number}": pa.nulls(1, arrow_type) for number, arrow_type in enumerate(ARROW_TYPES)})
    write(tmp_path / "pyarrow.parquet", arrow)
    write(tmp_path / "spark.parquet", arrow, use_deprecated_int96_timestamps=True, use_compliant_nested_type=False)
    values = {"d": decimal.Decimal("1.5"), "t": datetime.time(1), "s": {"a": [1]}, "c": "x", "u": datetime.timedelta(1)}
    pl.DataFrame([values]).cast({"c": pl.Categorical}).write_parquet(tmp_path / "polars.parquet")

    copy, warnings = through_views(tmp_path)
    assert set(warnings) == {"logical_type", "file_type"}  # about the VARIANT and the INTERVAL
    for path in tmp_path.glob("*.parquet"):
        read = [row[:2] for row in copy.execute(f"DESCRIBE FROM '{path}'").fetchall()]
        # No wire holds a coordinate system.
        assert columns(copy, "main", path.stem) == [(name, of.replace("('OGC:CRS84')", "")) for name, of in read]
        assert rows(copy, path.stem) == rows(copy, f"'{path}'"), path.stem


@pytest.mark.parametrize(
    "values",
    [
        *(["1", "-2", "0"], ["01", "02"], ["1.5"], ["true", "false"], ["+1"], ["99999999999999999999"], ["1", "x"]),
        *(["2024-01-02"], ["2024-1-2"], ["2024-01-02", "1"], ["2024-13-01"], ["2024-01"], ["20240102"]),
        *(["2024-01-02T03:04:05"], ["2024-01-02 03:04:05.5"], ["2024-01-02%2003%3A04%3A05"]),
        *(["NULL", "1"], ["NULL", "x"], ["", "1"], ["a%2Fb", "a+b", "é"]),
        *(["__HIVE_DEFAULT_PARTITION__", "1"], ["__HIVE_DEFAULT_PARTITION__"]),
    ],
    ids=" ".join,
)
def test_a_partition_is_typed_as_duckdb_types_it_with_a_warning_if_polars_differs(values, tmp_path):
    for value in values:
        write(tmp_path / f"t/z=1/k={value}/0.parquet", pa.table({"a": [1]}))
    db, warnings = through_views(tmp_path)
    scan = f"read_parquet('{tmp_path}/t/*/*/*.parquet', hive_partitioning = true)"
    assert columns(db, "main", "t") == [row[:2] for row in db.execute(f"DESCRIBE FROM {scan}").fetchall()]
    in_polars = pl.read_parquet(f"{tmp_path}/t/*/*/*.parquet", hive_partitioning=True)["k"].to_list()
    in_duckdb = [value for (value,) in db.execute("SELECT k FROM t").fetchall()]
    assert warnings == ["partition_column"] * (sorted(map(repr, in_polars)) != sorted(map(repr, in_duckdb)))


TEXTS = pa.dictionary(pa.int8(), pa.string())
PLAIN = {"store_schema": False}


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        (pa.timestamp("ms"), pa.timestamp("us"), {}),
        (pa.timestamp("s"), pa.timestamp("ms"), {}),
        (pa.timestamp("us", "UTC"), pa.timestamp("us", "Europe/Paris"), {}),
        (pa.timestamp("us", "UTC"), pa.timestamp("us", "+00:00"), {}),
        (pa.timestamp("us", "UTC"), pa.timestamp("us", "UTC"), PLAIN),
        (pa.timestamp("us"), pa.timestamp("us"), PLAIN | {"use_deprecated_int96_timestamps": True}),
        (pa.list_(pa.timestamp("ms")), pa.list_(pa.timestamp("us")), PLAIN),
        (pa.string(), TEXTS, {}),
        (pa.string(), pa.large_string(), {}),
        (pa.list_(pa.string()), pa.list_(TEXTS), {}),
        (TEXTS, pa.dictionary(pa.int32(), pa.string()), {}),
        (pa.duration("ms"), pa.int64(), {}),
        (pa.duration("s"), pa.duration("ms"), {}),
        (pa.date32(), pa.date64(), {}),
        (pa.time32("ms"), pa.time64("us"), {}),
        (pa.list_(pa.int8()), pa.list_(pa.int8(), 1), {}),
        (pa.float16(), pa.float32(), {}),
        (pa.json_(), pa.json_(), PLAIN),
        (pa.uuid(), pa.uuid(), PLAIN),
    ],
    ids=str,
)
def test_files_of_one_sql_type_get_a_warning_if_polars_cannot_read_them_together(first, second, options, tmp_path):
    write(tmp_path / "t/0.parquet", pa.table({"c": pa.nulls(1, first)}))
    write(tmp_path / "t/1.parquet", pa.table({"c": pa.nulls(1, second)}), **options)
    try:
        pl.read_parquet(tmp_path / "t/*.parquet")
        expected = []
    except pl.exceptions.PolarsError:
        expected = ["file_type"]
    assert [warning["rule"] for warning in export(tmp_path, "toml")["warnings"]] == expected


@pytest.fixture
def lake(tmp_path):
    """The rows of `SALES` in a table for each writer and layout, among files that are no data."""
    lake, keys, db = tmp_path / "la[k]e", ["year", "region", "day"], connect()
    write(lake / "single[1].parquet")
    pq.write_to_dataset(SALES, lake / "by_pyarrow", keys)
    pl.from_arrow(SALES).write_parquet(lake / "by_polars", partition_by=keys)
    db.register("sales", SALES)
    db.execute(f"COPY sales TO '{lake}/by_duckdb' (FORMAT parquet, PARTITION_BY (year, region, day))")
    for name in ["_temporary/0/a.parquet", ".a.parquet", "_a.parquet"]:
        write(lake / "spark.parquet" / name)
    write(lake / "spark.parquet/é-0.snappy.parquet", SALES[:1])
    write(lake / "spark.parquet/part-1.snappy.parquet", SALES[1:].select([3, 2, 1, 0]))
    write(lake / "spark.parquet/part-2.snappy.parquet", SALES[:0])
    write(lake / "ungleichmäßig/a.parquet", SALES[:2])
    write(lake / "ungleichmäßig/more/b.parquet", SALES[2:])
    write(lake / "hive/000000_0")
    for name in ["_SUCCESS", "spark.parquet/_SUCCESS", "spark.parquet/empty.parquet", "hive/_SUCCESS"]:
        (lake / name).touch()
    return lake


TABLES = ["by_duckdb", "by_polars", "by_pyarrow", "hive", "single[1]", "spark", "ungleichmäßig"]


def test_duckdb_reads_every_layout(lake):
    db, warnings = through_views(lake)
    assert warnings == ["empty_file", "stray_file"]
    for table in TABLES:
        read = db.sql(f'SELECT id, region, year, day FROM "{table}" ORDER BY id').to_arrow_table()
        assert read.to_pylist() == SALES.to_pylist(), table
    assert export(lake, "toml")["text"].count("cardinality = 4\n") == len(TABLES)


@pytest.mark.parametrize("place", ["disk", "minio"])
def test_an_attached_client_reads_every_layout(place, lake, gateway, request):
    source, options = lake, None
    if place == "minio":
        minio = request.getfixturevalue("minio")
        source, options = upload(minio, lake), storage_options(minio)
        gateway.variables |= access(minio.url)
        assert export(source, "toml", **access(minio.url)) == export(lake, "toml", "--location", source)
    deploy(gateway, source)
    with attach(gateway) as catalog:
        assert sorted(catalog.tables("main")) == TABLES
        for name in TABLES:
            table = catalog.table("main", name)
            read = table.scan(storage_options=options).collect()
            assert sorted(read.columns) == sorted(table.arrow_schema.names), name
            assert read.sort("id").to_dicts() == SALES.to_pylist(), name


def test_a_partition_in_the_location_is_a_column_only_where_clients_read_one(tmp_path):
    write(tmp_path / "env=prod/parts/k=1/0.parquet", pa.table({"a": [1]}))
    write(tmp_path / "env=prod/plain/0.parquet", pa.table({"a": [1]}))
    db, warnings = through_views(tmp_path / "env=prod")
    assert warnings == ["partition_column"]
    assert db.execute("FROM parts").fetchall() == [(1, "prod", 1)]
    assert db.execute("FROM plain").fetchall() == [(1,)]
    read = pl.read_parquet(f"{tmp_path}/env=prod/parts/k=*/*.parquet", hive_partitioning=True)
    assert read.columns == ["a", "env", "k"]


def test_a_file_in_a_store_takes_one_ranged_read_or_two_if_its_footer_is_long(minio, stack, tmp_path):
    for number in range(40):
        write(tmp_path / f"t/{number}.parquet")
    write(tmp_path / "wide.parquet", pa.table({f"c{number}": [1] for number in range(2000)}))
    log = stack.enter_context(RequestLog(minio.url, hold=8))
    done = run("check", upload(minio, tmp_path), "--json", **access(log.url))
    assert json.loads(done.stdout)["counts"]["tables"] == 2
    reads = [(path.rpartition("/")[2], span) for path, span in log.requests if "list-type" not in path]
    assert sorted(name for name, _ in reads) == sorted([f"{n}.parquet" for n in range(40)] + ["wide.parquet"] * 2)
    assert all(span for _, span in reads)
    assert log.were_parallel


def test_a_store_that_fails_is_an_error_and_not_a_smaller_catalog(minio, stack, tmp_path):
    write(tmp_path / "d/k=1/a.parquet")
    write(tmp_path / "d/_delta_log/0.json")
    write(tmp_path / "t/a.parquet")
    source = upload(minio, tmp_path)
    broken = stack.enter_context(RequestLog(minio.url, refuse="t/a.parquet"))
    for url, variables, cause in [
        (source, access(broken.url), 'reading "t/a.parquet"'),
        (source, access(minio.url) | {"AWS_SECRET_ACCESS_KEY": "wrong"}, "check the access key"),
        ("s3://no-such-bucket/x", access(minio.url), "check the bucket's name"),
        (f"{source}/typo", access(minio.url), "empty_source"),
        (f"{source}/t/a.parquet", access(minio.url), "give the folder"),
        (f"{source}/d/k=1", access(minio.url), "Delta"),
    ]:
        done = run("check", url, **variables)
        assert done.returncode == 1
        assert cause in done.stdout + done.stderr


def test_a_warm_entry_reads_a_store_and_outlasts_its_outage(minio, stack, tmp_path):
    write(tmp_path / "lake/t.parquet")
    entry = f'[[warm]]\nnamespace = "shop"\nscope = "public"\nfile = "{upload(minio, tmp_path / "lake")}"\n'
    broken = stack.enter_context(RequestLog(minio.url, refuse="t.parquet"))
    for endpoint, published in [(broken.url, 0), (minio.url, 1)]:
        gateway = Gateway(stack, tmp_path, f'[store]\nurl = "memory://"\nendpoint = "{endpoint}"\n{entry}')
        assert len(gateway.publications()) == published


@pytest.mark.parametrize("place", ["disk", "copied to minio", "read from minio"])
def test_three_commands_take_a_warehouse_to_a_reader(place, stack, tmp_path, request):
    minio = None if place == "disk" else request.getfixturevalue("minio")
    gateway = Gateway(stack, tmp_path, minio.store() if minio else "")
    db = connect()
    db.register("rows", SALES)
    db.execute(f"ATTACH '{tmp_path}/warehouse.db' AS w; CREATE TABLE w.sales AS FROM rows; USE w; CHECKPOINT")
    refused = gateway.run("deploy", "warehouse.db", "-n", "shop", "--scope", "public", "--create")
    assert """duckdb warehouse.db "EXPORT DATABASE 'out' (FORMAT parquet)\"""" in refused.stderr

    db.execute(f"EXPORT DATABASE '{tmp_path}/out' (FORMAT parquet)")
    arguments = ["out"]
    if minio:
        url = upload(minio, tmp_path / "out")
        (tmp_path / "out/sales.parquet").write_bytes(b"only the copy can be read")
        arguments = ["out", "--location", url] if place == "copied to minio" else [url]
        gateway.variables["AWS_ENDPOINT_URL"] = minio.url
    assert "Deployed as @1" in deploy(gateway, *arguments)

    with attach(gateway) as catalog:
        scan = catalog.table("main", "sales").scan(storage_options=minio and storage_options(minio))
        assert scan.collect().to_dicts() == SALES.to_pylist()
