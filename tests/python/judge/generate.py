"""Random catalogs. Columns come from a short list, so that names collide, and queries are mostly valid."""

from .model import TYPES, Catalog, Column, Macro, Overload, Parameter, Table, View

COLUMNS = {
    "qty": "INTEGER",
    "price": "DECIMAL(9,2)",
    "weight": "DOUBLE",
    "rank": "SMALLINT",
    "title": "VARCHAR",
    "code": "VARCHAR",
    "placed": "DATE",
    "seen": "TIMESTAMP",
    "paid": "BOOLEAN",
    "sizes": "INTEGER[]",
    "addr": "STRUCT(city VARCHAR, zip INTEGER)",
}
LITERALS = {
    "number": ["1", "2", "0.5", "-3"],
    "text": ["'a'", "'it''s'"],
    "date": ["current_date", "DATE '2030-01-02'"],
    "flag": ["true", "false"],
    "list": ["[1, 2]"],
    "struct": ["({'city': 'x', 'zip': 1})"],
}
# N, T, D, F, L and S stand for operands, by the first letter of their kind.
FORMS = {
    "number": [
        *["<N> + <N>", "(<N> - <N>) * <N>", "<N> / 2", "<N> % 7", "abs(<N>)", "round(<N>, 1)", "coalesce(<N>, 0)"],
        *["length(<T>)", "year(<D>)", "extract(month FROM <D>)", "CASE WHEN <F> THEN <N> ELSE 0 END", "<L>[1]"],
        *["<S>.zip", "greatest(<N>, <N>)", "power(<N>, 2)", "date_diff('day', <D>, <D>)", "len(<L>)", "<N>::BIGINT"],
    ],
    "text": [
        *["upper(<T>)", "<T> || '-' || <T>", "CAST(<N> AS VARCHAR)", "substring(<T> FROM 1 FOR 2)", "<S>.city"],
        *["strftime(<D>, '%Y')", "coalesce(<T>, 'none')", "trim(<T>)", "replace(<T>, 'a', 'b')", "reverse(<T>)"],
    ],
    "date": ["date_trunc('month', <D>)", "<D> + INTERVAL 1 DAY", "coalesce(<D>, current_date)", "<D>::DATE + 1"],
    "flag": [
        *["<N> > <N>", "<N> BETWEEN 1 AND 9", "<T> LIKE 'a%'", "<T> IN ('a', 'b')", "<D> < current_date", "<T> = <T>"],
        *["(<F> AND <F>)", "(<F> OR NOT <F>)", "<T> IS NOT NULL", "list_contains(<L>, 1)", "starts_with(<T>, 'a')"],
    ],
    "list": ["list_transform(<L>, lambda x: x + 1)", "[y * 2 FOR y IN <L> IF y > 0]"],
}
KINDS = {kind[0].upper(): kind for kind in LITERALS}


class Generator:
    def __init__(self, random):
        self.random = random
        self.catalog = Catalog(in_main=random.random() < 0.5)
        # The name of each table, view or call that can be read, with the kind of each column.
        self.relations = {}
        self.scalar = None

    def chance(self, probability):
        return self.random.random() < probability

    def build(self):
        for number in range(2):
            self.table(f"t{number}_§")
        if self.chance(0.6):
            self.scalar_macro()
        if self.chance(0.25):
            name, columns = self.random.choice(list(self.relations.items()))
            picked = dict(self.random.sample(list(columns.items()), 2))
            body = f"SELECT {self.random.choice(['*', ', '.join(picked)])} FROM {name} WHERE id > n"
            self.catalog.objects.append(Macro("top_§", "table", [Overload([Parameter("n")], body)]))
            self.relations["top_§(5)"] = picked
        for number in range(self.random.randint(1, 3)):
            query, self.relations[f"v{number}_§"] = self.query(depth=1)
            self.catalog.objects.append(View(f"v{number}_§", query))
        return self.catalog

    def table(self, name):
        columns = [Column("id", "INTEGER", key="primary_key" if not self.relations or self.chance(0.3) else None)]
        columns += [Column(it, COLUMNS[it]) for it in self.random.sample(list(COLUMNS), self.random.randint(2, 4))]
        if self.relations and self.chance(0.3):
            columns.append(Column("parent", "INTEGER", references="t0_§"))
        if self.chance(0.3):
            columns[1].default = TYPES[columns[1].type][1]
        self.catalog.objects.append(Table(name, columns, indexed="id" if self.chance(0.2) else None))
        self.relations[name] = {column.name: TYPES[column.type][0] for column in columns}

    def scalar_macro(self):
        parameters = [Parameter("amount", self.random.choice([None, None, "INTEGER", "BIGINT", "DOUBLE"]))]
        body = self.random.choice(
            ["amount * 2", "(amount + 1) * 2", "(SELECT max(id) FROM t0_§ WHERE id > amount * 2)"]
        )
        self.scalar = Macro("fee_§", "scalar", [Overload(parameters, body)])
        self.catalog.objects.append(self.scalar)

    def expression(self, kind, scope, depth=2):
        columns = [name for name, found in scope if found == kind]
        if depth == 0 or kind not in FORMS or (columns and self.chance(0.5)):
            return self.random.choice(columns if columns and self.chance(0.9) else LITERALS[kind])
        forms = FORMS[kind] + ["fee_§(<N>)"] * 4 * (kind == "number" and self.scalar is not None)
        text, *rest = self.random.choice(forms).split("<")
        for part in rest:
            is_operand = part[1:2] == ">" and part[0] in KINDS
            operand = self.expression(KINDS[part[0]], scope, depth - 1) if is_operand else ""
            text += f"{f'({operand})' if ' ' in operand else operand}{part[2:]}" if is_operand else f"<{part}"
        return text

    def source(self, alias, depth):
        if depth and self.chance(0.15):
            query, columns = self.query(depth - 1)
            return f"({query}) {alias}", alias, columns
        name, columns = self.random.choice(list(self.relations.items()))
        if alias == "a" and "(" not in name and self.chance(0.5):
            return name, name, columns
        return f"{name} {self.random.choice(['', 'AS '])}{alias}", alias, columns

    def tables(self, depth):
        """A FROM clause, the names that it offers with their kinds, and what `*` gives."""
        text, alias, columns = self.source("a", depth)
        sources, merged = [(alias, columns)], []
        if self.chance(0.45):
            right, other, more = self.source("b", depth)
            sources.append((other, more))
            shared = [name for name in columns if more.get(name) == columns[name]]
            if shared and self.chance(0.4):
                merged = shared if self.chance(0.25) else shared[:1]
                text += f" NATURAL JOIN {right}" if merged is shared else f" JOIN {right} USING ({merged[0]})"
            else:
                sides = [[(f"{it}.{name}", kind) for name, kind in own.items()] for it, own in sources]
                condition = " = ".join(self.expression("number", side, 0) for side in sides)
                text += self.random.choice(
                    [f" JOIN {right} ON {condition}", f" LEFT JOIN {right} ON {condition}", f", {right}"]
                )
        scope = []
        for it, own in sources:
            for name, kind in own.items():
                is_clear = name in merged or sum(name in each for _, each in sources) == 1
                scope.append((name if is_clear and self.chance(0.7) else f"{it}.{name}", kind))
        return text, scope, {**sources[-1][1], **columns}

    def query(self, depth):
        """A query, and the kind of each column that can be named."""
        if depth and self.chance(0.15):
            inner, self.relations["w"] = self.query(depth - 1)
            outer, columns = self.query(0)
            del self.relations["w"]
            return f"WITH w AS ({inner}) {outer}", columns
        tables, scope, everything = self.tables(depth)
        condition = self.expression("flag", scope)
        if self.chance(0.2):
            name = self.random.choice(["t0_§", "t1_§"])
            outer = self.expression("number", scope, 0)
            condition = self.random.choice(
                [f"{outer} IN (SELECT id FROM {name})", f"EXISTS (SELECT 1 FROM {name} z WHERE z.id = {outer})"]
            )
        rest = f"FROM {tables}" + (f" WHERE {condition}" if self.chance(0.5) else "")
        shape = self.random.random()
        if shape < 0.2:
            dropped = self.random.choice(list(everything))
            if len(everything) > 1 and self.chance(0.3):
                return f"SELECT * EXCLUDE ({dropped}) {rest}", {k: v for k, v in everything.items() if k != dropped}
            doubled = f"SELECT * {rest} UNION ALL SELECT * {rest}"
            return self.random.choice([f"SELECT * {rest}", rest, doubled]), everything
        if shape < 0.4:
            (key, kind), total = self.random.choice(scope), self.expression("number", scope, 1)
            by = self.random.choice([key, "1", "ALL", "bucket"])
            having = self.random.choice(["", " HAVING count(*) > 1", " ORDER BY total DESC"])
            aggregate = self.random.choice(["sum", "max", "avg", "median"])
            query = f"SELECT {key} AS bucket, {aggregate}({total}) AS total {rest} GROUP BY {by}{having}"
            return query, {"bucket": kind, "total": "number"}
        return self.projection(scope, rest)

    def projection(self, scope, rest):
        picked = {name.split(".")[-1]: (name, kind) for name, kind in self.random.sample(scope, min(2, len(scope)))}
        items, columns = [name for name, _ in picked.values()], {key: kind for key, (_, kind) in picked.items()}
        kind = self.random.choice(["number", "number", "text", "date", "flag"])
        alias = self.random.choice([name for name in ["extra", "value_2", "other", "note"] if name not in columns])
        computed = self.expression(kind, scope)
        if self.chance(0.15):
            kind, computed = "number", f"row_number() OVER (PARTITION BY {items[0]} ORDER BY {computed})"
        items.append(self.random.choice([f"{computed} AS {alias}", f"{computed} AS {alias}", f"{alias}: {computed}"]))
        columns[alias] = kind
        query = f"SELECT {self.random.choice(['', '', 'DISTINCT '])}{', '.join(items)} {rest}"
        if self.chance(0.1):
            return f"{query} UNION {query}", columns
        return query + self.random.choice(["", "", f" ORDER BY {alias} LIMIT 5", " ORDER BY 1"]), columns
