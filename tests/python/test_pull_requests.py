"""`check` and `plan` in a pull request: their formats, their approvals, and the example workflow."""

import base64
import json
import os
import subprocess
import time
from pathlib import Path

import pytest
import yaml
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from markdown_it import MarkdownIt

from loopback import serve
from servers import Gateway, environment, http_worker, setting

ISSUER = "https://token.actions.githubusercontent.com"
SHOP = """CREATE TABLE items (
  id INTEGER,
  label VARCHAR
);
CREATE TABLE stock (
  item INTEGER
);
CREATE VIEW held AS SELECT label FROM items JOIN stock ON item = id;
"""
AMBIGUOUS = SHOP.replace("item INTEGER", "item INTEGER,\n  label VARCHAR")
NARROWED = SHOP.replace("id INTEGER", "id SMALLINT")
SCOPE = ["-n", "shop", "--scope", "public"]


@pytest.fixture
def gateway(stack, tmp_path):
    gateway = Gateway(stack, tmp_path)
    gateway.variables["PUBGATE_TOKEN"] = gateway.token_for("publish,apply")
    for name, text in {"shop": SHOP, "ambiguous": AMBIGUOUS, "narrowed": NARROWED}.items():
        (tmp_path / f"{name}.sql").write_text(text)
    return gateway


def test_annotations_point_at_the_lines_of_findings_and_steps(gateway):
    checked = gateway.run("check", "./ambiguous.sql", "--format", "github")
    assert checked.returncode == 0
    assert checked.stdout.startswith("::warning file=ambiguous.sql,line=9,col=13,title=warning ambiguous_column::view")
    planned = gateway.run("plan", "shop.sql", "ambiguous.sql", "--format", "github")
    annotation, summary = planned.stdout.splitlines()
    assert planned.returncode == 3
    assert annotation.startswith(
        "::error file=ambiguous.sql,line=7,col=3,title=breaking add_column%3Amain.stock%3Alabel"
    )
    assert "%0AAfter: label VARCHAR%0AMay break view main.held, which uses it" in annotation
    assert summary == "pubgate plan: 1 step: 1 breaking. Blocked by 1 step."
    assert gateway.run("plan", "shop.sql", "shop.sql", "--format", "github", "--json").returncode == 2


@pytest.mark.parametrize("command", [["check"], ["plan", "shop.sql"]])
@pytest.mark.parametrize("ending", ["", "CREATE"])
def test_catalog_text_stays_text(gateway, command, ending):
    text = "@team [x](y) <img src=z> | 100%0A\n```\n````\n::error::forged\r# heading"
    (gateway.folder / "a,b.sql").write_text(f"""CREATE VIEW "{text}" AS SELECT '{text}' FROM "x{text}"; {ending}""")
    comment = gateway.run(*command, "a,b.sql", "--format", "markdown").stdout
    blocks = MarkdownIt().parse(comment)
    assert {block.type for block in blocks if "forged" in block.content or "@team" in block.content} <= {"fence"}
    assert ending or "@team [x](y) <img src=z>" in comment
    done = gateway.run(*command, "a,b.sql", "--format", "github")
    *annotations, summary = done.stdout.splitlines()
    assert annotations
    assert all(line.split(" ", 1)[1].startswith("file=a%2Cb.sql,") for line in annotations)
    assert ending or "100%250A" in done.stdout
    assert "forged" not in summary + done.stderr


def test_a_long_comment_is_cut_and_keeps_what_is_blocked(gateway):
    tables = "".join(f"CREATE TABLE a{number} (id INTEGER);\n" for number in range(600))
    (gateway.folder / "many.sql").write_text(tables + NARROWED)
    comment = gateway.run("plan", "shop.sql", "many.sql", "--format", "markdown").stdout
    assert len(comment) < 32_000
    assert "- INTEGER\n+ SMALLINT\n" in comment
    assert comment.rstrip().endswith("more, which the command lists without `--format`.")


def test_approvals_come_from_a_file_as_an_editor_saves_it(gateway):
    gateway.output("deploy", "shop.sql", *SCOPE, "--create")
    refused = gateway.run("deploy", "ambiguous.sql", *SCOPE)
    assert (refused.returncode, "--allow ambiguous_column" in refused.stderr) == (1, True)
    gateway.output("publish", "ambiguous.sql", *SCOPE)

    approvals = (
        "\ufeffadd_column:main.stock:label # agreed\r\n\r\n# drop_view:main.held\r\nambiguous_column, old_step\r\n"
    )
    (gateway.folder / "allow.txt").write_bytes(approvals.encode())
    planned = gateway.run("plan", "ambiguous.sql", *SCOPE, "--allow-file", "allow.txt")
    assert (planned.returncode, planned.stderr) == (0, "warning: old_step, in allow.txt, names no step of this plan\n")
    assert gateway.run("plan", "narrowed.sql", *SCOPE, "--allow-file", "allow.txt").returncode == 3
    assert gateway.run("plan", "narrowed.sql", *SCOPE, "--allow-file", "missing.txt").returncode == 2
    assert "Deployed as @2" in gateway.output("deploy", "ambiguous.sql", *SCOPE, "--allow-file", "allow.txt")
    assert "Deployed as @3" in gateway.output("deploy", "narrowed.sql", *SCOPE, "--allow-all")
    assert "Applied as @4" in gateway.output("apply", "@2", *SCOPE, "--allow-all")


def test_moved_files_are_allowed_by_the_id_that_the_release_printed(gateway):
    for name in "ab":
        table = f'name = "t"\nfiles = "s3://lake/{name}.parquet"\ncolumns = [{{ name = "v", type = "INT" }}]'
        (gateway.folder / f"{name}.toml").write_text(f"[[table]]\n{table}\n")
    gateway.output("deploy", "a.toml", *SCOPE, "--create")
    assert gateway.run("deploy", "b.toml", *SCOPE).returncode == 3
    moved = gateway.run("deploy", "b.toml", *SCOPE, "--allow", "alter_table:main.t")
    assert (moved.returncode, moved.stderr) == (0, "")
    assert "Before: 's3://lake/a.parquet'\n            After:  's3://lake/b.parquet'" in moved.stdout


def test_a_plan_can_require_a_history(gateway):
    gateway.output("deploy", "shop.sql", *SCOPE, "--create")
    assert gateway.output("plan", "shop.sql", *SCOPE, "--require-history").startswith("No changes.")
    mistyped = ["plan", "shop.sql", "-n", "shop", "--scope", "pubilc"]
    assert gateway.run(*mistyped).returncode == 0
    required = gateway.run(*mistyped, "--require-history")
    assert (required.returncode, 'scope "pubilc" of shop has no history' in required.stderr) == (1, True)
    for style, start in [("github", "::error title=error::"), ("markdown", "@@ error @@\n  ")]:
        shown = gateway.run(*mistyped, "--require-history", "--format", style)
        assert (shown.returncode, f'{start}scope "pubilc" of shop has no history' in shown.stdout) == (1, True)


def test_check_warns_of_an_allowed_code_that_is_no_rule(gateway):
    checked = gateway.run("check", "shop.sql", "--allow", "bogus,unknown_table")
    assert (checked.returncode, checked.stderr) == (0, "warning: --allow bogus names no rule\n")


@pytest.mark.parametrize("version", ["0", "7"])
def test_a_worker_that_changed_under_the_same_revision_is_caught(version, gateway, stack, tmp_path):
    plain = {"SHOP_DELIVERY": "plain", "SHOP_VERSION": version}
    first, changed = (
        ["--from-worker", http_worker(stack, tmp_path, {**plain, "SHOP_NOISY_VIEWS": views})] for views in "01"
    )
    wire, named = ["--wire", "vgi.v2/2.2"], [*SCOPE, "--revision", "r1"]
    assert json.loads(gateway.output("check", *first, *wire, "--catalog", "shop", "--json"))["counts"]["tables"] == 2
    assert gateway.run("check", *first, *wire).returncode == 2
    gateway.output("publish", *first, *wire, *named)
    gateway.output("fetch", *wire, *named, "--version", version, "-o", "first.arrow")
    gateway.output("deploy", "first.arrow", *wire, *named, "--create")
    assert gateway.output("plan", *first, *wire, *named).startswith("No changes.")

    caught = gateway.run("plan", *changed, *wire, *named)
    assert (caught.returncode, "such as add_view:main.v0; give the worker a new" in caught.stderr) == (1, True)
    assert "give the worker a new" in gateway.run("plan", *changed, *wire, *named, "--format", "github").stdout
    unnamed = gateway.run("plan", *changed, *wire, *SCOPE)
    assert (unnamed.returncode, "has the same catalog version" in unnamed.stderr) == (0, version != "0")
    assert "add_view:main.v0" in gateway.output("plan", *changed, *wire, *SCOPE, "--revision", "r2")
    assert "add_view:main.v0" in gateway.output("plan", "first.arrow", *changed, *wire, "--catalog", "shop")


def encoded(data):
    return (
        base64.urlsafe_b64encode(data if isinstance(data, bytes) else json.dumps(data).encode()).rstrip(b"=").decode()
    )


class Actions:
    """Runs the example workflow's scripts, with stand-ins for GitHub's token endpoint and for `gh`."""

    def __init__(self, stack, folder):
        self.folder, self.key, self.subject = folder, Ed25519PrivateKey.generate(), None
        key = {"kty": "OKP", "crv": "Ed25519", "kid": "k", "x": encoded(self.key.public_key().public_bytes_raw())}
        (folder / "keys.json").write_text(json.dumps({"keys": [key]}))
        manual = (Path(__file__).parents[2] / "docs/pull-requests.md").read_text()
        settings = manual.split("```toml\n")[1].split("```")[0]
        settings = settings.replace(f'"{ISSUER}"\n', f'"{ISSUER}"\njwks_file = "keys.json"\n', 1)
        self.gateway = Gateway(stack, folder, settings)
        self.token_url = serve(stack, self.issue)
        (folder / "bin").mkdir()
        (folder / "bin/pubgate").symlink_to(Path(setting("BINARY")).resolve())
        (folder / "bin/gh").write_text('#!/bin/bash\ncp "${!#}" "comment-$3.md"\n')
        (folder / "bin/gh").chmod(0o755)

    def issue(self, path, headers):
        if headers["Authorization"] != "Bearer of-the-job":
            return 401, {}, b""
        claims = {"iss": ISSUER, "aud": path.split("audience=")[1], "sub": self.subject, "exp": int(time.time()) + 300}
        signed = f"{encoded({'alg': 'EdDSA', 'kid': 'k'})}.{encoded(claims)}"
        return 200, {}, json.dumps({"value": f"{signed}.{encoded(self.key.sign(signed.encode()))}"}).encode()

    def run(self, event, subject):
        """The last step that ran."""
        workflow = yaml.safe_load((Path(__file__).parents[2] / "examples/github-workflow.yml").read_text())
        self.subject, exported = f"repo:example/shop:{subject}", self.folder / "exported"
        exported.write_text("")
        variables = workflow["env"] | {
            "PUBGATE_URL": self.gateway.url,
            "PATH": f"{self.folder / 'bin'}:{os.environ['PATH']}",
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.token_url}/token?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "of-the-job",
            "RUNNER_TEMP": str(self.folder),
            "GITHUB_ENV": str(exported),
            "NO_PROXY": "127.0.0.1",
        }
        for step in workflow["jobs"]["catalog"]["steps"][2:]:
            if step.get("if", f"github.event_name == '{event}'") == f"github.event_name == '{event}'":
                variables |= dict(line.split("=", 1) for line in exported.read_text().splitlines())
                given = environment(**variables, **dict.fromkeys(step.get("env", {}), "7"))
                command = ["bash", "-eo", "pipefail", "-c", step["run"]]
                done = subprocess.run(command, cwd=self.folder, env=given, capture_output=True, text=True)
                if done.returncode:
                    break
        return done


def test_the_example_workflow_plans_on_a_pull_request_and_deploys_on_merge(stack, tmp_path):
    actions, source, approvals = Actions(stack, tmp_path), tmp_path / "catalog/shop.sql", tmp_path / "catalog/allow.txt"
    source.parent.mkdir()
    source.write_text(SHOP)
    approvals.write_text("")
    assert "has no history" in actions.run("pull_request", "pull_request").stderr
    actions.gateway.variables["PUBGATE_TOKEN"] = actions.gateway.token_for("publish,apply")
    actions.gateway.output("deploy", source, *SCOPE, "--create")

    source.write_text(NARROWED)
    blocked = actions.run("pull_request", "pull_request")
    assert (blocked.returncode, "::error file=catalog/shop.sql,line=2," in blocked.stdout) == (3, True), blocked
    assert actions.run("push", "ref:refs/heads/main").returncode == 3

    comment = MarkdownIt().parse((tmp_path / "comment-7.md").read_text())
    approvals.write_text(next(block.content for block in comment if block.info == "text"))
    assert actions.run("pull_request", "pull_request").returncode == 0
    assert "Nothing is blocked." in (tmp_path / "comment-7.md").read_text()
    assert actions.run("push", "pull_request").returncode == 1, "a pull request's token must not deploy"
    assert "Deployed as @2" in actions.run("push", "ref:refs/heads/main").stdout
