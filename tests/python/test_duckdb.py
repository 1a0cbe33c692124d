"""DuckDB judges what `check` and `plan` say."""

import contextlib
import json
import re
from pathlib import Path
from random import Random

import duckdb
import pytest

from judge import signatures
from judge.verdicts import call, judge
from servers import setting

LINES = (Path(__file__).parents[2] / "catalog/tests/fixtures/definitions.txt").read_text().splitlines()
(_, SCHEMA), *DEFINITIONS = (line.split(" ", 1) for line in LINES if line and not line.startswith("#"))


def test_duckdb_accepts_exactly_the_definitions_that_the_rules_pass():
    database = duckdb.connect(config={"threads": 1, "enable_external_access": False})
    database.execute(SCHEMA)
    wrong = []
    for verdict, sql in DEFINITIONS:
        database.execute("BEGIN")
        try:
            database.execute(sql if sql.startswith("CREATE") else f"CREATE VIEW v AS {sql}")
            wrong += [sql] * (verdict != "ok")
        except duckdb.Error as error:
            wrong += [f"{sql}: {error}"] * (verdict == "ok")
        database.execute("ROLLBACK")
    assert wrong == []


def test_duckdb_gives_the_same_rows_after_exactly_the_relaxing_widenings():
    lines = (Path(__file__).parents[2] / "catalog/tests/fixtures/widenings.txt").read_text().splitlines()
    schema, *cases = (line for line in lines if not line.startswith("#"))

    def rows(sql_type, query):
        database = duckdb.connect(config={"threads": 1})
        database.execute(schema.replace("n INTEGER", f"n {sql_type}") + "INSERT INTO t VALUES (3, 'a')")
        return database.execute(query).fetchall()

    for expected, wider, query in (case.split(" ", 2) for case in cases):
        before = rows("INTEGER", query)
        try:
            is_same = rows(wider, query) == before
        except duckdb.BinderException:
            is_same = False
        assert is_same == (expected == "relaxing"), query


def test_the_signatures_are_duckdbs_and_refuse_no_call_that_it_takes(tmp_path):
    assert (Path(__file__).parents[2] / "catalog/src/analysis/signatures.txt").read_text() == signatures.table()
    types = "TINYINT INTEGER UBIGINT HUGEINT DOUBLE DECIMAL(9,2) VARCHAR BOOLEAN BLOB UUID DATE TIME TIMESTAMP_NS"
    types = [*types.split(), "TIMESTAMP_S", "TIMESTAMPTZ", "INTERVAL", "INTEGER[]", "VARCHAR[]", "STRUCT(x INTEGER)"]
    types.append("MAP(VARCHAR, INTEGER)")
    table = f"CREATE TABLE t ({', '.join(f'c{at} {name}' for at, name in enumerate(types))});"
    values = [*(f"c{at}" for at in range(len(types))), "1", "0.5", "'day'", "NULL"]
    database, random, taken = duckdb.connect(config={"threads": 1, "enable_external_access": False}), Random(1), set()
    database.execute(table)
    for name, (overloads, _) in signatures.overloads().items():
        counts = [len(it.split(",")) for it in overloads]
        calls = [["NULL"] * count for count in range(max(counts) + 2)]
        calls += [random.choices(values, k=random.choice(counts)) for _ in range(12)]
        for query in {f'SELECT "{name}"({", ".join(arguments)}) FROM t' for arguments in calls}:
            with contextlib.suppress(duckdb.Error):
                database.execute(f"DESCRIBE {query}")
                taken.add(query)
    views = "".join(f"CREATE VIEW v{at} AS {query};\n" for at, query in enumerate(sorted(taken)))
    (tmp_path / "calls.sql").write_text(table + views)
    checked = call(setting("BINARY"), "check", tmp_path / "calls.sql")
    assert checked["counts"]["views"] > 1000
    assert [it["message"] for it in checked["warnings"] if it["rule"] in checked["stops_deployment"]] == []


@pytest.fixture(scope="module")
def tally(tmp_path_factory):
    return judge(setting("BINARY"), tmp_path_factory.mktemp("judge"), seed=1, count=200)


def test_the_generated_cases_have_every_outcome(tally):
    assert tally.counts["accepted"] + tally.counts["refused"] == 200
    assert min(tally.counts[it] for it in ("accepted", "refused", "plans accepted", "plans blocked")) >= 20


@pytest.mark.parametrize("kind", ["false alarm", "missed", "unsafe plan", "unnoticed change"])
def test_pubgate_and_duckdb_agree_on_the_generated_cases(tally, kind):
    assert not tally.faults[kind], "\n".join(tally.faults[kind])


def test_the_lists_of_keywords_and_functions_are_duckdbs():
    source, database = Path(__file__).parents[2] / "catalog/src", duckdb.connect()
    functions = "lower(function_name) FROM duckdb_functions() WHERE function_type <> 'pragma'"
    for file, query in [
        ("query/keywords.txt", "keyword_name FROM duckdb_keywords()"),
        ("analysis/functions.txt", functions),
    ]:
        listed = {name for (name,) in database.execute(f"SELECT {query}").fetchall() if re.fullmatch(r"[a-z]\w*", name)}
        assert set((source / file).read_text().split()) == listed


def test_duckdbs_own_views_and_macros_give_no_finding(tmp_path):
    database = duckdb.connect()
    views = database.execute("SELECT DISTINCT sql FROM duckdb_views()").fetchall()
    macros = "SELECT DISTINCT function_type, parameters, macro_definition FROM duckdb_functions() WHERE function_type"
    macros = database.execute(f"{macros} LIKE '%macro'").fetchall()
    entries = [
        f'[[view]]\nname = "v{at}"\nsql = {json.dumps(sql.split(" AS ", 1)[1])}' for at, (sql,) in enumerate(views)
    ]
    for at, (kind, parameters, sql) in enumerate(macros):
        kind = "table" if kind == "table_macro" else "scalar"
        entries += [f'[[macro]]\nname = "m{at}"\nkind = "{kind}"\nparameters = {parameters}\nsql = {json.dumps(sql)}']
    (tmp_path / "own.toml").write_text("\n".join(entries))
    checked = call(setting("BINARY"), "check", tmp_path / "own.toml")
    assert checked["counts"]["views"] + checked["counts"]["macros"] > 150
    assert [warning["message"] for warning in checked["warnings"]] == []
