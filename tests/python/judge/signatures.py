"""Prints catalog/src/analysis/signatures.txt from DuckDB's `duckdb_functions()`."""

import re
from collections import defaultdict

import duckdb

NUMBERS = {f"{sign}{size}" for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")}
NUMBERS |= {"FLOAT", "DOUBLE", "DECIMAL"}
PLAIN = NUMBERS | {"VARCHAR", "BOOLEAN", "BLOB", "UUID", "DATE", "TIME", "TIMESTAMP", "INTERVAL"}
# The parser rewrites calls of these, so their listed parameters are not what a caller writes.
REWRITTEN = {"position", "substring", "trim", "overlay", "mode", "count_star", "first", "last"}
# These have optional parameters, which the list does not mark.
OPTIONAL = {"json_serialize_plan", "json_serialize_sql", "reservoir_quantile", "to_base"}


def parameter(name):
    if name in ("ANY", "T", "K", "V"):
        return "any"
    if name.endswith("[]"):
        return "list"
    return name.lower() if name in PLAIN else {"TIMESTAMP WITH TIME ZONE": "timestamptz"}.get(name, "?")


def overloads():
    """Each scalar or aggregate function's parameter lists, and whether it always returns a number."""
    columns = "lower(function_name), function_type, parameter_types, varargs, return_type"
    rows = duckdb.connect().execute(f"SELECT {columns} FROM duckdb_functions()").fetchall()
    skipped = REWRITTEN | OPTIONAL | {name for name, kind, *_ in rows if kind in ("macro", "window")}
    lists, results = defaultdict(set), defaultdict(set)
    for name, kind, types, varargs, result in rows:
        if kind in ("scalar", "aggregate") and re.fullmatch(r"[a-z]\w*", name) and name not in skipped:
            lists[name].add(",".join([*map(parameter, types), *["..."] * bool(varargs)]))
            results[name].add(result)
    return {name: (sorted(lists[name]), results[name] <= NUMBERS) for name in sorted(lists)}


def table():
    names = defaultdict(list)
    for name, (lists, is_number) in overloads().items():
        names[f"{'number' if is_number else '?'}: {'|'.join(lists)}"].append(name)
    return "".join(f"{' '.join(group)}: {signature}\n" for signature, group in names.items())


if __name__ == "__main__":
    print(table(), end="")
