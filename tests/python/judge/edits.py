"""Single edits of a catalog, valid and not. Each changes the catalog in place, or leaves it as it is."""

import re

from .generate import COLUMNS
from .model import TYPES, Column, Macro, Overload, Parameter, Table, View

WIDER = {
    "SMALLINT": ["INTEGER", "BIGINT", "FLOAT"],
    "INTEGER": ["BIGINT", "DOUBLE", "DECIMAL(18,4)"],
    "DECIMAL(9,2)": ["DECIMAL(18,4)"],
    "INTEGER[]": ["BIGINT[]"],
}
DEFAULTS = [
    *["0", "70000", "-1", "1.5", "'7'", "'many'", "''", "'2030-01-02'", "'2030-02-30'", "'true'", "true", "NULL"],
    *["current_date", "now()", "uuid()", "nextval('ids')", "abs(pending)", "(SELECT 1)", "1 + 1", "upper('a')", "[1]"],
]
TOKEN = re.compile(r"'(?:[^']|'')*'|\d+\.\d+|[\w§]+|::|\|\||\S")
NAMES = {"id", "parent", "bucket", "total", "extra", "other", "note", *COLUMNS}


def a_column(random, catalog):
    table = random.choice(catalog.of(Table))
    return table, random.choice(table.columns)


def add_column(random, catalog):
    table = random.choice(catalog.of(Table))
    name = random.choice(sorted({*COLUMNS, "extra", "total", "amount"} - {column.name for column in table.columns}))
    column = Column(name, COLUMNS.get(name, "INTEGER"), not_null=random.random() < 0.3)
    column.default = random.choice([None, None, TYPES[column.type][1], random.choice(DEFAULTS)])
    table.columns.insert(random.choice([len(table.columns), random.randrange(len(table.columns))]), column)


def drop_column(random, catalog):
    table, column = a_column(random, catalog)
    if not column.key and column.name != table.indexed:
        table.columns.remove(column)


def rename_column(random, catalog):
    table, column = a_column(random, catalog)
    if column.name != table.indexed:
        column.name += "_2"


def widen_column(random, catalog):
    _, column = a_column(random, catalog)
    column.type = random.choice(WIDER.get(column.type, [column.type]))


def retype_column(random, catalog):
    a_column(random, catalog)[1].type = random.choice(list(TYPES))


def set_default(random, catalog):
    a_column(random, catalog)[1].default = random.choice(DEFAULTS)


def add_key(random, catalog):
    table, column = a_column(random, catalog)
    choice = random.randrange(3)
    if choice == 0:
        table.indexed = column.name
    elif choice == 1:
        column.key = column.key or "unique"
    elif table.name != "t0_§":
        column.references = "t0_§"


def drop_object(random, catalog):
    catalog.objects.remove(random.choice(catalog.objects[1:]))


def make_cycle(random, catalog):
    first, *others = catalog.of(View)
    # DuckDB does not bind a WITH query that is never read, so a name in one makes no cycle.
    users = [it for it in others if first.name in it.query and len(re.findall(r"\bw\b", it.query)) != 1]
    first.query = f"SELECT * FROM {random.choice([first, *users]).name}"


def rewrite(random, catalog, wanted, change):
    """Changes one token, for which `wanted` holds, of a view's query."""
    view = random.choice(catalog.of(View))
    if tokens := [token for token in TOKEN.finditer(view.query) if wanted(token[0])]:
        token = random.choice(tokens)
        view.query = view.query[: token.start()] + change(token[0]) + view.query[token.end() :]


def name_another_column(random, catalog):
    rewrite(random, catalog, NAMES.__contains__, lambda _: random.choice(sorted(NAMES)))


def name_another_table(random, catalog):
    rewrite(random, catalog, lambda token: "§" in token and token[0] in "tv", lambda _: f"t{random.randrange(3)}_§")


def mistype_a_word(random, catalog):
    rewrite(
        random, catalog, lambda token: token.isalpha() and len(token) > 2, lambda it: it[0] + it[2] + it[1] + it[3:]
    )


def lose_a_token(random, catalog):
    rewrite(random, catalog, lambda _: True, lambda _: " ")


def lose_a_qualifier(random, catalog):
    view = random.choice(catalog.of(View))
    if found := list(re.finditer(r"\b(?:[abz]|[tv]\d_§)\.", view.query)):
        it = random.choice(found)
        view.query = view.query[: it.start()] + view.query[it.end() :]


def move_brackets(random, catalog):
    """Removes a pair of brackets, which may or may not be redundant."""
    view = random.choice(catalog.of(View))
    if found := list(re.finditer(r"(?<= )\(([^()]*)\)", view.query)):
        it = random.choice(found)
        view.query = view.query[: it.start()] + it[1] + view.query[it.end() :]


def respell(random, catalog):
    view = random.choice(catalog.of(View))
    view.query = re.sub(r"\b[A-Z]{2,}\b", lambda word: word[0].lower(), view.query)
    view.query = re.sub(r"(?<= > )(\d)\b(?!\.)", r"((\1)) /* limit */", view.query)


def a_macro(random, catalog):
    scalars = [it for it in catalog.of(Macro) if it.kind == "scalar"]
    return scalars[0] if scalars else Macro("unused", "scalar", [Overload([Parameter("amount")], "2")])


def add_overload(random, catalog):
    macro = a_macro(random, catalog)
    parameters = [Parameter("amount", random.choice([None, "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE"]))]
    parameters += random.choice([[], [Parameter("rate")], [Parameter("rate", default="2")]])
    if [it.type for it in parameters] != [it.type for it in macro.overloads[0].parameters]:
        macro.overloads.append(Overload(parameters, "amount * 3"))


def add_parameter(random, catalog):
    overload = a_macro(random, catalog).overloads[0]
    declared, default = (
        random.choice([None, None, "INTEGER", "DOUBLE", "VARCHAR"]),
        random.choice(["2", "2", "'x'", None]),
    )
    overload.parameters.append(Parameter("rate", declared, default))
    if default == "2" and declared != "VARCHAR" and random.random() < 0.5:
        overload.body = overload.body.replace("* 2", "* rate")


def retype_parameter(random, catalog):
    a_macro(random, catalog).overloads[0].parameters[0].type = random.choice(["SMALLINT", "DOUBLE", "DATE", None])


EDITS = [
    *[add_column, add_column, add_column, drop_column, rename_column, widen_column, widen_column, retype_column],
    *[set_default, add_key, drop_object, make_cycle, name_another_column, name_another_table, mistype_a_word],
    *[lose_a_token, lose_a_qualifier, move_brackets, respell, add_overload, add_parameter, retype_parameter],
]
