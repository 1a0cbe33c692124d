"""A small catalog, as a description for pubgate and as statements for DuckDB.

Every object's name ends in `§`, which becomes the case's number, so that many cases share one description.
"""

import json
from dataclasses import dataclass, field

# For each type: what queries take it for, and a value at the edge of its range.
TYPES = {
    "SMALLINT": ("number", "32767"),
    "INTEGER": ("number", "2147483647"),
    "BIGINT": ("number", "9223372036854775807"),
    "UINTEGER": ("number", "4294967295"),
    "FLOAT": ("number", "1.5"),
    "DOUBLE": ("number", "1e300"),
    "DECIMAL(9,2)": ("number", "9999999.99"),
    "DECIMAL(18,4)": ("number", "99999999999999.9999"),
    "VARCHAR": ("text", "'x'"),
    "DATE": ("date", "DATE '2031-02-28'"),
    "TIMESTAMP": ("date", "TIMESTAMP '2031-02-28 10:00:00'"),
    "BOOLEAN": ("flag", "true"),
    "UUID": ("other", "uuid()"),
    "INTERVAL": ("other", "INTERVAL 1 DAY"),
    "INTEGER[]": ("list", "[2147483647]"),
    "BIGINT[]": ("list", "[9223372036854775807]"),
    "STRUCT(city VARCHAR, zip INTEGER)": ("struct", "{'city': 'x', 'zip': 1}"),
    "MAP(VARCHAR, INTEGER)": ("other", "MAP {'a': 1}"),
}


@dataclass
class Column:
    name: str
    type: str
    default: str | None = None
    not_null: bool = False
    key: str | None = None
    references: str | None = None

    def toml(self):
        entry = {"name": self.name, "type": self.type, "default": self.default, "references": self.references}
        return inline({**entry, "not_null": self.not_null or None, **({self.key: True} if self.key else {})})

    def sql(self):
        clauses = [
            self.default and f"DEFAULT ({self.default})",
            self.not_null and "NOT NULL",
            self.key and self.key.replace("_", " "),
            self.references and f"REFERENCES {self.references}",
        ]
        return " ".join([self.name, self.type, *filter(None, clauses)])


@dataclass
class Table:
    name: str
    columns: list[Column]
    indexed: str | None = None

    def toml(self, schema):
        text = header("table", schema, self.name) + f"columns = [{', '.join(c.toml() for c in self.columns)}]\n"
        if self.indexed:
            text += (
                header("index", schema, f"by_{self.name}") + f'table = "{self.name}"\ncolumns = ["{self.indexed}"]\n'
            )
        return text

    def sql(self):
        yield f"CREATE TABLE {self.name} ({', '.join(column.sql() for column in self.columns)})"
        if self.indexed:
            yield f"CREATE INDEX by_{self.name} ON {self.name} ({self.indexed})"
        # DuckDB casts a default only when an insert uses it.
        if defaults := [f"CAST(({column.default}) AS {column.type})" for column in self.columns if column.default]:
            yield f"CREATE TABLE defaults_{self.name} AS SELECT {', '.join(defaults)}"

    def insert(self):
        """An insert that names every column that has no default, with the largest values."""
        named = [column for column in self.columns if not column.default]
        values = ["NULL" if column.references else TYPES[column.type][1] for column in named]
        return f"INSERT INTO {self.name} ({', '.join(column.name for column in named)}) VALUES ({', '.join(values)})"


@dataclass
class View:
    name: str
    query: str

    def toml(self, schema):
        return header("view", schema, self.name) + f"sql = {json.dumps(self.query, ensure_ascii=False)}\n"

    def sql(self):
        yield f"CREATE VIEW {self.name} AS {self.query}"


@dataclass
class Parameter:
    name: str
    type: str | None = None
    default: str | None = None

    def sql(self):
        return " ".join(filter(None, [self.name, self.type, self.default and f":= {self.default}"]))


@dataclass
class Overload:
    parameters: list[Parameter]
    body: str


@dataclass
class Macro:
    name: str
    kind: str
    overloads: list[Overload]

    def toml(self, schema):
        entries = [
            f"{{ parameters = [{', '.join(inline(vars(p)) for p in it.parameters)}], "
            f"sql = {json.dumps(it.body, ensure_ascii=False)} }}"
            for it in self.overloads
        ]
        return header("macro", schema, self.name) + f'kind = "{self.kind}"\noverloads = [{", ".join(entries)}]\n'

    def sql(self):
        opening = "TABLE " if self.kind == "table" else ""
        parts = [f"({', '.join(p.sql() for p in it.parameters)}) AS {opening}({it.body})" for it in self.overloads]
        yield f"CREATE MACRO {self.name}{', '.join(parts)}"
        # DuckDB binds all of a table macro only when it is called.
        if self.kind == "table":
            yield f"CREATE VIEW called_{self.name} AS FROM {self.name}(1)"

    def calls(self):
        if self.kind == "table":
            return [f"SELECT count(*) FROM {self.name}(1)"]
        arguments = ["1", "1::SMALLINT", "1::BIGINT", "1.5", "1.5::DOUBLE", "NULL", "1, 2", "1.5, 2", "amount := 1"]
        return [f"SELECT {self.name}({each})" for each in arguments]


@dataclass
class Catalog:
    """`objects` are in an order in which DuckDB can create them."""

    in_main: bool
    objects: list = field(default_factory=list)

    def of(self, kind):
        return [it for it in self.objects if isinstance(it, kind)]

    def schema(self):
        return "main" if self.in_main else "s§"

    def toml(self):
        declared = "" if self.in_main else '[[schema]]\nname = "s§"\n'
        return declared + "".join(it.toml(self.schema()) for it in self.objects)

    def sql(self):
        opening = [] if self.in_main else ["CREATE SCHEMA s§", "USE s§"]
        return [*opening, *(statement for it in self.objects for statement in it.sql())]


def header(kind, schema, name):
    return f'[[{kind}]]\nschema = "{schema}"\nname = "{name}"\n'


def inline(entry):
    pairs = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in entry.items() if value is not None)
    return f"{{ {', '.join(pairs)} }}"
