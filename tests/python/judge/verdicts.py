"""Runs cases in DuckDB and in pubgate, and counts where the two disagree."""

import copy
import json
import re
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from random import Random

import duckdb

from .edits import EDITS
from .generate import Generator
from .model import Catalog, Macro, Table, View

EDITS_PER_CATALOG = 7
# `check` gives at most 100 findings for a rule.
CASES_PER_CALL = 100


@dataclass
class Case:
    """A generated catalog, or with `old`, one edit of such a catalog that DuckDB accepts."""

    number: int
    edit: str
    new: Catalog
    old: Catalog | None = None
    # DuckDB's error for the new catalog.
    refusal: str | None = None

    def describe(self, *notes):
        changed = [it for it in self.new.sql() if not self.old or it not in self.old.sql()]
        lines = [*notes, *(self.old.sql() if self.old else []), *(f"-> {it}" for it in changed)]
        return "\n    ".join([f"case {self.number}, {self.edit}", *map(str, lines)]).replace("§", "")


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)
    # The cases that disagree: `false alarm`, `missed`, `may be an extension's`, `unsafe plan` or `unnoticed change`.
    faults: defaultdict = field(default_factory=lambda: defaultdict(list))


class Database:
    def __init__(self):
        settings = {"threads": 1, "enable_external_access": False, "autoload_known_extensions": False}
        self.connection = duckdb.connect(config=settings)

    def error(self, statements):
        try:
            self.connection.execute(";\n".join(statements).replace("§", "0"))
        except duckdb.Error as error:
            return str(error).splitlines()[0]
        return None

    def create(self, catalog):
        """Replaces the last catalog with this one, and gives DuckDB's error for it."""
        self.error(["ROLLBACK"])
        return self.error(["USE memory.main", "BEGIN", *catalog.sql()])

    def views(self, catalog):
        """Each view as DuckDB spells it, in lower case."""
        queries = ", ".join("lower(json_deserialize_sql(json_serialize_sql(?::VARCHAR)))" for _ in catalog.of(View))
        return self.connection.execute(f"SELECT {queries}", [it.query for it in catalog.of(View)]).fetchone()

    def working_queries(self, catalog):
        """The queries that run in the catalog that was just created. A failed call leaves the transaction open."""
        calls = [call for macro in catalog.of(Macro) for call in macro.calls()]
        queries = [f"DESCRIBE FROM {view.name}" for view in catalog.of(View)]
        for query in [*calls, *(table.insert() for table in catalog.of(Table))]:
            if self.error([query]) is None:
                queries.append(query)
            elif self.error(["SELECT 1"]):
                self.create(catalog)
        return queries


def cases(seed, count):
    """Yields cases, with DuckDB's verdict on each catalog, and the queries that ran before the edit."""
    random, database, number = Random(seed), Database(), 0
    while number < count:
        old = Generator(random).build()
        refusal = database.create(old)
        yield Case(number, "none", old, refusal=refusal), []
        number += 1
        queries = [] if refusal else database.working_queries(old)
        for edit in [] if refusal else random.choices(EDITS, k=EDITS_PER_CATALOG):
            new = copy.deepcopy(old)
            edit(random, new)
            if new != old and number < count:
                yield Case(number, edit.__name__, new, old, database.create(new)), queries
                number += 1


def call(pubgate, *arguments):
    done = subprocess.run([pubgate, *arguments, "--json"], capture_output=True, text=True, check=False)
    assert done.returncode in (0, 3), done.stdout[:2000] + done.stderr[:2000]
    return json.loads(done.stdout)


def by_case(items, name):
    grouped = defaultdict(list)
    for item in items:
        grouped[int(re.search(r"\d+$", item[name])[0])].append(item)
    return grouped


def judge(pubgate, folder, seed, count):
    tally, batch, database = Tally(), [], Database()
    for case in cases(seed, count):
        batch.append(case)
        if len(batch) == CASES_PER_CALL or case[0].number == count - 1:
            judge_batch(pubgate, folder, batch, database, tally)
            batch = []
    return tally


def judge_batch(pubgate, folder, batch, database, tally):
    old, new = folder / "old.toml", folder / "new.toml"
    for path, catalogs in [(old, [case.old or case.new for case, _ in batch]), (new, [case.new for case, _ in batch])]:
        texts = (
            catalog.toml().replace("§", str(case.number)) for catalog, (case, _) in zip(catalogs, batch, strict=True)
        )
        path.write_text('[[schema]]\nname = "main"\n' + "".join(texts))
    checked = call(pubgate, "check", new)
    findings, steps = by_case(checked["warnings"], "object"), by_case(call(pubgate, "plan", old, new)["steps"], "name")
    for case, queries in batch:
        judge_check(case, findings[case.number], checked["stops_deployment"], tally)
        if case.old:
            judge_plan(case, queries, steps[case.number], findings[case.number], database, tally)


def judge_check(case, findings, certain_rules, tally):
    tally.counts["refused" if case.refusal else "accepted"] += 1
    # Another case's macro is one edit away from a dropped one only because the cases share a catalog.
    findings = [it for it in findings if not re.search(r'did you mean "\w+_\d+"', it["message"])]
    if findings and not case.refusal:
        tally.counts["accepted with a warning"] += 1
    certain = [it["message"] for it in findings if it["rule"] in certain_rules]
    if certain and not case.refusal:
        tally.faults["false alarm"].append(case.describe(*certain))
    if case.refusal and not findings:
        is_outside = re.match(r"Catalog Error: (Scalar Function|Table Function|Type) with name", case.refusal)
        tally.faults["may be an extension's" if is_outside else "missed"].append(case.describe(case.refusal))


def judge_plan(case, queries, steps, findings, database, tally):
    if any(step["class"] not in ("safe", "relaxing") for step in steps):
        tally.counts["plans blocked"] += 1
        return
    tally.counts["plans accepted"] += 1
    # A key or a default that DuckDB refuses is for `check` to stop.
    if any(it["rule"] in ("foreign_key_type", "key_type", "default_type") for it in findings):
        return
    if error := database.create(case.new) or database.error(queries):
        tally.faults["unsafe plan"].append(case.describe(error))
    elif not steps and database.views(case.old) != database.views(case.new):
        tally.faults["unnoticed change"].append(case.describe())
