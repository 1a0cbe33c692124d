"""Compares today's command line, HTTP API and Python package with those of each release.

usage: interfaces.py BINARY               checks against every tests/releases/*/interfaces.txt
       interfaces.py BINARY OPENAPI_JSON  prints that file for a new release

An interface is a set of lines of the form `SUBJECT: FACT`. A release's facts must all still hold, and any may be added.
The exception is `requires`: it may be dropped, and may be added only for a new subject. The `pubgate` package is the
one that this interpreter imports.
"""

import dataclasses
import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pubgate
import pubgate.worker

HERE = Path(__file__).parent


def command_line(binary, path=()):
    subject = " ".join(("pubgate", *path))
    text = subprocess.check_output([binary, "help", *path], text=True, env={})
    yield subject, "exists"

    usage = re.search(r"^Usage: (.*)", text, re.MULTILINE)[1].removeprefix(subject)
    # Drop the optional parts, the groups of alternatives and the values of flags.
    usage = re.sub(r"\[.*?\]|<--.*?(?<!\|)>(?= |$)|(?<=--)([\w-]+) <.*?>", lambda match: match[1] or "", usage)
    yield from ((subject, f"requires {flag}") for flag in re.findall(r"--[\w-]+", usage))
    yield from ((subject, f"requires argument {n + 1}") for n in range(usage.count("<")))

    arguments = 0
    for head, body in re.findall(r"^ {2,6}([-<\[]\S.*)\n((?: {10}.*\n|\n)*)", text + "\n", re.MULTILINE):
        if flag := re.match(r"(?:(-\w), )?(--[\w-]+)( <)?", head):
            name = flag[2]
            yield subject, f"{name} {'takes a value' if flag[3] else 'is a switch'}"
            if flag[1]:
                yield subject, f"{flag[1]} is {name}"
        else:
            arguments += 1
            name = f"argument {arguments}"
            yield subject, f"takes {name}"
        words = " ".join(f"{head} {body}".split())
        # A default in several words is prose, which may be reworded.
        for kind, value in re.findall(r"\[(env|default): (\S+)\]", words):
            yield subject, f"{name} has {kind} {value}"
        listed = re.search(r"\[possible values: (.*?)\]", words)
        values = listed[1].split(", ") if listed else re.findall(r"^ +- (\S+?):", body, re.MULTILINE)
        yield from ((subject, f"{name} may be {value}") for value in values)

    commands = re.search(r"^Commands:\n((?: .*\n)+)", text, re.MULTILINE)
    for command in re.findall(r"^  (?!help )(\S+)", commands[1] if commands else "", re.MULTILINE):
        yield from command_line(binary, (*path, command))


def http_api(document):
    def parts(schema):
        """The schema and those that it is composed of, with references followed."""
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        yield schema
        for part in (*schema.get("allOf", ()), *schema.get("oneOf", ()), *schema.get("anyOf", ())):
            yield from parts(part)

    def fields(subject, schema, is_request):
        for part in parts(schema):
            if "type" in part:
                kinds = [part["type"]] if isinstance(part["type"], str) else part["type"]
                yield from ((subject, f"may be {kind}") for kind in kinds)
            yield from ((subject, f"may be {json.dumps(value)}") for value in part.get("enum", ()))
            for name in part.get("required", ()):
                yield subject, f"{'requires' if is_request else 'always has'} {name}"
            if "items" in part:
                yield from nested(f"{subject}[]", part["items"], is_request)
            for name, field in part.get("properties", {}).items():
                yield from nested(f"{subject}.{name}", field, is_request)

    def nested(subject, schema, is_request):
        """A named schema of a reply is listed once, under its name, however many replies hold it."""
        if "$ref" in schema and not is_request:
            name = schema["$ref"].rpartition("/")[2]
            yield subject, f"is {name}"
            subject = f"reply {name}"
        yield from fields(subject, schema, is_request)

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            for parameter in operation.get("parameters", ()):
                name = f"{parameter['in']} {parameter['name']}"
                yield route, f"takes {name}"
                if parameter.get("required"):
                    yield route, f"requires {name}"
            for content in operation.get("requestBody", {}).get("content", {}).values():
                yield from fields(f"{route} body", content.get("schema", {}), is_request=True)
            for status, reply in operation["responses"].items():
                yield route, f"answers {status}"
                for content in reply.get("content", {}).values() if status < "400" else ():
                    yield from nested(f"{route} {status}", content.get("schema", {}), is_request=False)
    yield from nested("an error", {"$ref": "#/components/schemas/Problem"}, is_request=False)


def signature(subject, function):
    for index, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if name == "self":
            continue
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield subject, f"takes any {parameter.kind.description} argument"
            continue
        yield subject, f"takes {name}"
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield subject, f"takes {name} at position {index}"
        if parameter.default is parameter.empty:
            yield subject, f"requires {name}"
        else:
            yield subject, f"{name} defaults to {parameter.default!r}"


def python_package():
    for module in (pubgate, pubgate.worker):
        for name in module.__all__:
            subject, value = f"{module.__name__}.{name}", getattr(module, name)
            yield subject, "exists"
            if not inspect.isclass(value):
                continue
            yield from ((subject, f"extends {base.__name__}") for base in value.__mro__[1:-1])
            if dataclasses.is_dataclass(value):
                yield from ((subject, f"has {field.name}") for field in dataclasses.fields(value))
            for member, attribute in inspect.getmembers(value):
                is_ours = any(member in vars(base) for base in value.__mro__ if base.__module__.startswith("pubgate"))
                if is_ours and (member in ("__init__", "__enter__", "__exit__") or not member.startswith("_")):
                    yield subject, f"has {member}"
                    if inspect.isroutine(attribute):
                        yield from signature(f"{subject}.{member}", attribute)


def facts(binary, openapi):
    return {*command_line(binary), *http_api(json.loads(Path(openapi).read_text())), *python_package()}


def breaks(released, today):
    subjects = {subject for subject, _ in released}
    for subject, fact in sorted(released - today):
        if not fact.startswith("requires "):
            yield f"no longer true: {subject}: {fact}"
    for subject, fact in sorted(today - released):
        if fact.startswith("requires ") and subject in subjects:
            yield f"newly true: {subject}: {fact}"


def check(binary):
    today, files = facts(binary, HERE.parents[1] / "openapi/openapi.json"), sorted(HERE.glob("*/interfaces.txt"))
    assert files, "there is no release to compare with"
    for file in files:
        released = {tuple(line.split(": ", 1)) for line in file.read_text().splitlines()}
        if broken := list(breaks(released, today)):
            sys.exit("\n  ".join([f"Programs written against {file.parent.name} would break:", *broken]))
        print(f"The command line, HTTP API and Python package keep all {len(released)} facts of {file.parent.name}.")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        check(sys.argv[1])
    else:
        print("\n".join(f"{subject}: {fact}" for subject, fact in sorted(facts(*sys.argv[1:]))))
