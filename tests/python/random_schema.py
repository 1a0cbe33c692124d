"""A script that creates and fills a random database."""

import random

from databases import quoted

WORDS = ["id", "Name", "select", "order", "größe", "名前", "a b", 'q"t', "it's", "x.y", "semi;--", "1st", "_u", "check"]
SCALARS = {
    "BOOLEAN": "true",
    "TINYINT": "-7",
    "INT": "42",
    "int8": "9007199254740993",
    "UINTEGER": "7",
    "REAL": "1.5",
    "DOUBLE PRECISION": "0.1",
    "NUMERIC(12, 3)": "12.345",
    "VARCHAR(20)": "'it''s; é'",
    "TEXT": "''",
    "BLOB": r"'\x00a'",
    "DATE": "'2024-02-29'",
    "TIME": "'01:02:03.5'",
    "TIMESTAMP_MS": "'2024-02-29 01:02:03.004'",
    "TIMESTAMP WITH TIME ZONE": "'2024-02-29 01:02:03+01'",
    "UUID": "'6ba7b810-9dad-11d1-80b4-00c04fd430c8'",
    "ENUM('a', 'b')": "'b'",
    "mood": "'glad'",
}
CHECKS = ["{} > 0", "{} BETWEEN 0 AND 9", "{} IN (1, 2)", "1 <= {}", "abs({}) <> 5", "{} IS NOT NULL"]


def script(seed):
    pick = random.Random(seed)
    numbers = iter(range(100, 1000))
    statements = ["CREATE TYPE mood AS ENUM ('sad', 'glad')", "CREATE SEQUENCE counter"]

    def name():
        return quoted(f"{pick.choice(WORDS)}{next(numbers)}")

    def chance(of=0.3):
        return pick.random() < of

    def typed(depth=0):
        """A type, and a value of it."""
        if depth == 3 or chance(0.7):
            return pick.choice(list(SCALARS.items()))
        (inner, value), member = typed(depth + 1), name()
        return pick.choice(
            [
                (f"{inner}[]", f"[{value}, NULL]"),
                (f"{inner}[1]", f"[{value}]"),
                (f"MAP(INT, {inner})", f"MAP {{1: {value}}}"),
                (f"STRUCT({member} {inner}, n INT)", f"struct_pack({member} := {value}, n := 1)"),
            ]
        )

    for schema in ["main", name()]:
        statements.append(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        earlier = []
        for _ in range(pick.randint(1, 4)):
            table, key = f"{schema}.{name()}", name()
            parts, values = [f"{key} INTEGER" + pick.choice([" PRIMARY KEY", " UNIQUE NOT NULL"])], {key: "1"}
            for _ in range(pick.randint(0, 6)):
                column, (sql_type, value) = name(), typed()
                clauses = ["NOT NULL", f"DEFAULT ({value})"] + ["UNIQUE"] * (sql_type in SCALARS)
                parts.append(" ".join([column, sql_type, *(clause for clause in clauses if chance())]))
                values[column] = value
            if chance():
                parts.append(f"{name()} BIGINT DEFAULT nextval('counter')")
            if earlier and chance(0.6):
                column, (target, target_key) = name(), pick.choice(earlier)
                parts.append(f"{column} INTEGER REFERENCES {target} ({target_key})")
                values[column] = "1"
            if chance():
                parts.append(f"{name()} {pick.choice(['BIGINT', 'DOUBLE'])} AS ({key} + 1)")
            parts += [f"CHECK ({check.format(key)})" for check in pick.sample(CHECKS, pick.randint(0, 2))]
            statements.append(f"CREATE TABLE {table} ({', '.join(parts)})")
            statements.append(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join(values.values())})")
            earlier.append((table, key))

            macro, view = f"{schema}.{name()}", f"{schema}.{name()}"
            default = pick.choice(["1", "-2.5", "'it''s'", "NULL", "true"])
            statements.append(
                f"CREATE MACRO {macro}(a{pick.choice(['', ' INT'])}, b := {default}) AS [a::TEXT, b::TEXT]"
            )
            aliases = f"({name()})" if chance() else ""
            statements.append(f"CREATE VIEW {view}{aliases} AS FROM {table} SELECT {key}, {macro}({key}) AS m")
            optional = [
                f"CREATE {pick.choice(['', 'UNIQUE'])} INDEX {name()} "
                f"ON {table} ({pick.choice([key, f'({key} + 1)'])})",
                f"COMMENT ON VIEW {view} IS 'it''s {next(numbers)}'",
            ]
            statements += [statement for statement in optional if chance()]
    return ";\n".join(statements) + ";\n"
