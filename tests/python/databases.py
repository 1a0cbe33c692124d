"""Has DuckDB say what a database holds, and compares two of them."""

import json
import re
import subprocess
from collections import Counter

import duckdb

from servers import environment, setting

OWN = "database_name = current_database()"
# Each query gives a schema, an object's name, a part of the object or NULL, and then the facts.
FACTS = {
    "schema": f"SELECT schema_name, '', NULL, true FROM duckdb_schemas() WHERE {OWN}",
    "table": f"SELECT schema_name, table_name, NULL, true FROM duckdb_tables() WHERE {OWN}",
    "view": f"SELECT schema_name, view_name, NULL, true FROM duckdb_views() WHERE {OWN} AND NOT internal",
    "view text": f"SELECT schema_name, view_name, NULL, sql FROM duckdb_views() WHERE {OWN} AND NOT internal",
    "index": f"""SELECT schema_name, index_name, NULL, table_name, is_unique, expressions
        FROM duckdb_indexes() WHERE {OWN}""",
    "user type": f"SELECT schema_name, type_name, NULL, true FROM duckdb_types() WHERE {OWN} AND NOT internal",
    "sequence": f"SELECT schema_name, sequence_name, NULL, true FROM duckdb_sequences() WHERE {OWN}",
    "macro": f"""SELECT schema_name, function_name, NULL, function_type, parameters, parameter_types, macro_definition
        FROM duckdb_functions() WHERE {OWN} AND NOT internal""",
    "check": f"""SELECT schema_name, table_name, expression, true
        FROM duckdb_constraints() WHERE {OWN} AND constraint_type = 'CHECK'""",
    "constraint": f"""SELECT DISTINCT schema_name, table_name, NULL, constraint_type, constraint_column_names,
        referenced_table, referenced_column_names
        FROM duckdb_constraints() WHERE {OWN} AND constraint_type != 'CHECK'""",
    "comment": " UNION ALL ".join(
        f"SELECT schema_name, {name}_name, {part}, comment FROM duckdb_{of}() WHERE {OWN} AND comment IS NOT NULL"
        for of, name, part in [
            ("tables", "table", "NULL"),
            ("views", "view", "NULL"),
            ("indexes", "index", "NULL"),
            ("functions", "function", "NULL"),
            ("columns", "table", "column_name"),
        ]
    ),
    **{
        fact: f"SELECT schema_name, table_name, column_name, {what} FROM duckdb_columns() WHERE {OWN} AND NOT internal"
        for fact, what in [
            ("column", "is_nullable"),
            ("type", "data_type"),
            ("default", "if(is_generated, NULL, column_default)"),
            ("generated", "is_generated"),
        ]
    },
}
# The warnings that may explain a difference in each fact. No warning explains any other.
EXPLAINED_BY = {
    "view text": {"view_aliases", "user_type"},
    "user type": {"user_type"},
    "sequence": {"sequence"},
    "macro": {"user_type"},
    "check": {"check_left_out", "user_type"},
    "type": {"enum_type", "user_type", "column_setting"},
    "default": {"sequence", "user_type", "uses_left_out"},
    "generated": {"generated_column"},
}
LEFT_OUT = {"view_left_out", "macro_left_out", "index_left_out"}


def connect():
    """A database that downloads nothing."""
    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1, "TimeZone": "UTC"})


def run(*arguments, **variables):
    command = [setting("BINARY"), *map(str, arguments)]
    return subprocess.run(command, env=environment(**variables), capture_output=True, text=True)


def export(source, form, *flags, **variables):
    """The result of `pubgate export --json`."""
    done = run("export", source, "--format", form, "--json", *flags, **variables)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def quoted(*names):
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def names(db, kind):
    return [row[:2] for row in db.execute(FACTS[kind]).fetchall()]


def facts(db):
    return Counter((fact, *row[:3], repr(row[3:])) for fact, sql in FACTS.items() for row in db.execute(sql).fetchall())


def letters(text):
    return re.sub(r"\W", "", text or "")


def condition(text):
    """The letters of a CHECK, without the differences between a script's spelling and DuckDB's."""
    return letters(re.sub(r"\blike\b|\\[nr]", "", text.lower()))


def is_named(warnings, codes, schema, name, part=None):
    """Whether a warning with one of these codes is about this object, or about this column or CHECK of it."""

    def is_about(message):
        # A warning quotes a CHECK as it was written, and only the start of a long one.
        if part and (check := re.match(r"(.*?, CHECK \()(.*?)(…?)\): ", message)):
            shown, whole = condition(check[2]), condition(part)
            if whole.startswith(re.sub(r"(l|li|lik)$", "", shown)) if check[3] else whole == shown:
                message = check[1] + part
        subject = rf"\w+?{re.escape(letters(schema + name))}((column|CHECK){re.escape(letters(part))})"
        return re.match(subject + ("" if part else "?"), letters(message))

    return any(warning["rule"] in codes and is_about(warning["message"]) for warning in warnings)


def unexplained(original, copy, warnings):
    """The facts that only one of the databases has, and that no warning names."""
    before, after = facts(original), facts(copy)
    views = set(names(original, "view"))

    kept = {(schema, name) for _, schema, name, *_ in after}
    kept_columns = {fact[1:4] for fact in after if fact[0] == "column"}

    def is_explained(fact, schema, name, part, _):
        if (schema, name) not in kept and is_named(warnings, LEFT_OUT, schema, name):
            return True
        if (
            part
            and (schema, name, part) not in kept_columns
            and is_named(warnings, {"generated_column"}, schema, name, part)
        ):
            return True
        # A view's types follow from those of its tables, and its text is compared.
        if fact == "type" and (schema, name) in views:
            return True
        return is_named(warnings, EXPLAINED_BY.get(fact, ()), schema, name, part)

    changes = [("lost", fact) for fact in before - after] + [("gained", fact) for fact in after - before]
    return [change for change in changes if not is_explained(*change[1])]


def columns(db, schema, name):
    return [row[:2] for row in db.execute(f"DESCRIBE {quoted(schema, name)}").fetchall()]


def rows(db, relation, values=("COLUMNS(*)",)):
    """The rows as DuckDB prints them, which keeps every digit."""
    selected = ", ".join(f"CAST({value} AS VARCHAR)" for value in values)
    return Counter(db.execute(f"SELECT {selected} FROM {relation}").fetchall())
