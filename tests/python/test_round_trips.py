"""DuckDB judges what `pubgate` reads from a script or an export, and what it writes back."""

import json
from pathlib import Path

import pytest
import vgi_polars

import random_schema
from databases import columns, connect, export, is_named, names, quoted, rows, run, unexplained

WRITTEN = {path.stem: path.read_text() for path in sorted(Path(__file__).with_name("schemas").glob("*.sql"))}
SCRIPTS = WRITTEN | {f"seed{seed}": random_schema.script(seed) for seed in range(8)}
WIRES = ["vgi.v3/3.2", "vgi.v2/2.2"]
# The warnings that say that a column's values are not in its file as they were.
NOT_IN_FILE = {"file_type", "generated_column"}


def created(script):
    db = connect()
    db.execute(script)
    return db


def exported(db, folder, options="FORMAT parquet"):
    db.execute(f"EXPORT DATABASE '{folder}' ({options})")
    return folder


def readable(db, warnings, schema, table):
    kept = [name for name, _ in columns(db, schema, table) if not is_named(warnings, NOT_IN_FILE, schema, table, name)]
    return [quoted(name) for name in kept]


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_differs_only_where_a_warning_says(name, wire, tmp_path):
    (tmp_path / "in.sql").write_text(SCRIPTS[name])
    result = export(tmp_path / "in.sql", "sql", "--wire", wire)
    assert result["omissions"] == []
    assert unexplained(created(SCRIPTS[name]), created(result["text"]), result["warnings"]) == []


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("name", SCRIPTS)
def test_an_export_differs_only_where_a_warning_says(name, wire, tmp_path):
    original = created(SCRIPTS[name])
    folder = exported(original, tmp_path / "out")
    result = export(folder, "sql", "--wire", wire)
    assert result["omissions"] == []
    differences = unexplained(original, created(result["text"]), result["warnings"])
    # DuckDB itself writes no comments to an export.
    assert "COMMENT" not in (folder / "schema.sql").read_text()
    assert [(how, fact) for how, fact in differences if (how, fact[0]) != ("lost", "comment")] == []

    (tmp_path / "again.toml").write_text(export(folder, "toml", "--wire", wire)["text"])
    assert json.loads(run("plan", folder, tmp_path / "again.toml", "--wire", wire, "--json").stdout)["steps"] == []


def test_the_judge_finds_the_warning_about_a_long_or_named_check(tmp_path):
    values = ", ".join(f"'value {number}'" for number in range(30))
    script = f"CREATE TABLE t(a VARCHAR CHECK (a like 'x' or a in ({values})), b INT, CONSTRAINT c CHECK (b in (1, 2)))"
    (tmp_path / "in.sql").write_text(script)
    result = export(tmp_path / "in.sql", "sql")
    assert [warning["rule"] for warning in result["warnings"]] == ["check_left_out"] * 2
    assert unexplained(created(script), created(result["text"]), result["warnings"]) == []
    assert len(unexplained(created(script), created(result["text"]), result["warnings"][1:])) == 1


def test_the_judge_notices_what_no_warning_names(tmp_path):
    (tmp_path / "in.sql").write_text(SCRIPTS["objects"])
    result, original = export(tmp_path / "in.sql", "sql"), created(SCRIPTS["objects"])
    for position, warning in enumerate(result["warnings"]):
        others = result["warnings"][:position] + result["warnings"][position + 1 :]
        # No catalog function of DuckDB's shows a collation, or how a view compares values.
        is_hidden = warning["rule"] in {"column_setting", "changed_comparison"}
        assert unexplained(original, created(result["text"]), others) or is_hidden, warning
    for old, new in [("SMALLINT", "INTEGER"), ("UNIQUE INDEX", "INDEX"), ("a * 2", "a * 3"), ("NOT NULL", "")]:
        assert unexplained(original, created(result["text"].replace(old, new)), result["warnings"]), old


@pytest.mark.parametrize("options", ["FORMAT parquet", "FORMAT csv", "FORMAT csv, DELIMITER '|', HEADER false"])
@pytest.mark.parametrize("name", [*WRITTEN, "seed0", "seed1", "seed2"])
def test_views_give_the_rows_of_the_original(name, options, tmp_path):
    original = created(SCRIPTS[name])
    result = export(exported(original, tmp_path / "out", options), "views")
    assert result["omissions"] == []
    copy = created(result["text"])
    for schema, table in names(original, "table") + names(original, "view"):
        values = readable(original, result["warnings"], schema, table)
        if values and not is_named(result["warnings"], {"view_left_out"}, schema, table):
            relation = quoted(schema, table)
            assert rows(copy, relation, values) == rows(original, relation, values), relation


@pytest.mark.parametrize("name", [*WRITTEN, "seed0", "seed1"])
def test_an_attached_client_gets_the_rows_of_the_original(name, gateway, tmp_path):
    original = created(SCRIPTS[name])
    gateway.variables["PUBGATE_TOKEN"] = gateway.token_for("publish,apply")
    folder = exported(original, tmp_path / "out")
    deployed = gateway.output("deploy", folder, "-n", "shop", "--scope", "public", "--create", "--json")
    warnings = json.loads(deployed)["warnings"]
    unreadable = [warning for warning in warnings if "Polars" in warning["message"]]
    with vgi_polars.attach(f"{gateway.url}/vgi/public", name="shop", bearer_token=gateway.token_for("read")) as catalog:
        listed = [(schema, table) for schema in catalog.schemas() for table in catalog.tables(schema)]
        # This client's wire cannot hold a VARIANT.
        assert set(listed) == set(names(original, "table")) - {("main", "loose")}
        for schema, table in listed:
            values = readable(original, warnings, schema, table)
            if values and not is_named(unreadable, {"file_type"}, schema, table):
                original.register("attached", catalog.table(schema, table).read().to_arrow())
                types = {quoted(name): sql_type for name, sql_type in columns(original, schema, table)}
                # Polars gives JSON as bytes.
                read = {value: f"decode({value})" if types[value] == "JSON" else value for value in values}
                cast = [f"CAST({read[value]} AS {types[value]})" for value in values]
                assert rows(original, "attached", cast) == rows(original, quoted(schema, table), values), table
