"""Writes a Rust module that uses every public item of the published crates, at its exact type.

The module compiles for as long as programs written against the release do. In a checkout of the release:

    RUSTC_BOOTSTRAP=1 RUSTDOCFLAGS='-Z unstable-options --output-format json' \\
        cargo doc --workspace --exclude pubgate-tests --no-deps
    python3 tests/releases/write_api.py target/doc/pubgate*.json > tests/releases/VERSION/api.rs

rustdoc's JSON changes between toolchains, and this reads that of Rust 1.95. Only the output is needed to run the tests.
"""

import json
import re
import sys
from pathlib import Path

HEADER = """\
//! Uses every public item of one release, and so compiles only while all of them keep their types.
//! `write_api.py` generated it. Never edit it: a change that breaks it breaks users' programs.
#![allow(warnings, clippy::all)]

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};

fn any<T>() -> T { loop {} }
fn is<T: ?Sized>(_: &T) {}
fn send<T: Send>(future: T) -> T { future }
macro_rules! implements { ($type:ty: $($bound:tt)+) => {
    const _: () = { fn check<T: ?Sized + $($bound)+>() {} let _ = check::<$type>; };
} }
"""
# rustdoc names a foreign item by the module that defines it, which is often private.
FOREIGN = {
    "arrow_array": "pubgate_catalog::arrow_array",
    "arrow_schema": "pubgate_catalog::arrow_schema",
    "futures_core": "futures::stream",
    "serde_core": "serde",
}
STD = {"alloc", "core", "std"}
IN_SCOPE = {
    *("AsRef", "Box", "Clone", "Copy", "Debug", "Default", "Display", "Eq", "From", "Hash", "Into", "IntoIterator"),
    *("Option", "Ord", "PartialEq", "PartialOrd", "RefUnwindSafe", "Result", "Send", "String", "Sync", "Unpin"),
    *("UnwindSafe", "Vec"),
}
# Compiler-made or unstable, so no program can name them.
HIDDEN_TRAITS = {"Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin", "ComposeSchema"}


class Crate:
    def __init__(self, file):
        document = json.loads(Path(file).read_text())
        self.index, self.paths = document["index"], document["paths"]
        root = self.item(document["root"])
        self.exports = sorted(self.walk(root, root["name"]), key=lambda export: export[0])

    def item(self, id):
        return self.index.get(str(id))

    def walk(self, module, path):
        """Each public path in `module`, with the id of what it names."""
        for member in map(self.item, module["inner"]["module"]["items"]):
            use = member["inner"].get("use")
            name, id = (use["name"], use["id"]) if use else (member["name"], member["id"])
            target = self.item(id)
            if use and use["is_glob"]:
                yield from self.walk(target, path)
                continue
            yield f"{path}::{name}", id
            if target and "module" in target["inner"]:
                yield from self.walk(target, f"{path}::{name}")

    def definition(self, id):
        entry = self.paths.get(str(id))
        return entry and (*entry["path"], entry["kind"])


class Writer:
    """Spells one crate's items as Rust. `public` gives a public path for each definition in any of the crates."""

    def __init__(self, crate, public):
        self.crate, self.public, self.self_type = crate, public, "Self"

    def path(self, path):
        definition = self.crate.definition(path["id"])
        crate, module, name = definition[0], definition[1], definition[-2]
        if definition in self.public:
            spelled = self.public[definition]
        elif crate in STD:
            spelled = name if name in IN_SCOPE and definition[-1] != "type_alias" else f"std::{module}::{name}"
        else:
            spelled = f"{FOREIGN.get(crate, crate)}::{'de::' if name == 'DeserializeOwned' else ''}{name}"
        return spelled + self.arguments(path["args"])

    def arguments(self, arguments):
        if not arguments:
            return ""
        if call := arguments.get("parenthesized"):
            return f"({self.types(call['inputs'])})" + (f" -> {self.type(call['output'])}" if call["output"] else "")
        listed = arguments["angle_bracketed"]
        parts = [part.get("lifetime") or self.type(part["type"]) for part in listed["args"]]
        parts += [f"{c['name']} = {self.type(c['binding']['equality']['type'])}" for c in listed["constraints"]]
        return f"<{', '.join(parts)}>" if parts else ""

    def types(self, types):
        return ", ".join(map(self.type, types))

    def type(self, type):
        match next(iter(type.items())):
            case "resolved_path", path:
                return self.path(path)
            case "generic" | "primitive", name:
                return self.self_type if name == "Self" else name
            case "tuple", parts:
                return f"({self.types(parts)}{',' if len(parts) == 1 else ''})"
            case "slice", element:
                return f"[{self.type(element)}]"
            case "array", array:
                return f"[{self.type(array['type'])}; {array['len']}]"
            case "impl_trait", bounds:
                return f"impl {self.bounds(bounds)}"
            case "borrowed_ref", reference:
                lifetime = f"{reference['lifetime']} " if reference["lifetime"] else ""
                return f"&{lifetime}{'mut ' if reference['is_mutable'] else ''}{self.type(reference['type'])}"
            case "dyn_trait", dynamic:
                parts = [*(self.path(part["trait"]) for part in dynamic["traits"]), dynamic["lifetime"]]
                return f"(dyn {' + '.join(filter(None, parts))})"
            case "qualified_path", path:
                return f"<{self.type(path['self_type'])} as {self.path(path['trait'])}>::{path['name']}"
        raise NotImplementedError(type)

    def bounds(self, bounds):
        def spelled(bound):
            if trait := bound.get("trait_bound"):
                return ("?" if trait["modifier"] == "maybe" else "") + self.path(trait["trait"])
            return bound["outlives"]

        return " + ".join(map(spelled, bounds))

    def generics(self, *scopes):
        """The `<...>` and the `where` clause of an item that lies within these scopes."""
        lifetimes, types, clauses = [], [], []
        for scope in scopes:
            for parameter in scope["params"]:
                if "lifetime" in parameter["kind"]:
                    lifetimes.append(parameter["name"])
                elif not parameter["kind"]["type"]["is_synthetic"]:
                    bounds = self.bounds(parameter["kind"]["type"]["bounds"])
                    types.append(parameter["name"] + (f": {bounds}" if bounds else ""))
            for predicate in scope["where_predicates"]:
                if bound := predicate.get("bound_predicate"):
                    clauses.append(f"{self.type(bound['type'])}: {self.bounds(bound['bounds'])}")
                else:
                    bound = predicate["lifetime_predicate"]
                    clauses.append(f"{bound['lifetime']}: {' + '.join(bound['outlives'])}")
        parameters = ", ".join(lifetimes + types)
        return parameters and f"<{parameters}>", f" where {', '.join(clauses)}" if clauses else ""

    def function(self, path, function, *scopes):
        """A function with the same signature that calls it."""
        parameters, clause = self.generics(*scopes, function["generics"])
        inputs, output = function["sig"]["inputs"], function["sig"]["output"]
        declared = [self.type(type) for _, type in inputs]
        returned = f" -> {self.type(output)}" if output else ""
        if inputs and inputs[0][0] == "self" and declared[0].startswith("&") and not declared[0].startswith("&'"):
            # Outside a method, a result borrows from the first argument only if that is spelled out.
            parameters = f"<'s, {parameters[1:]}" if parameters else "<'s>"
            declared[0] = f"&'s {declared[0][1:]}"
            returned = returned.replace("'_", "'s").replace("&", "&'s ").replace("&'s '", "&'")
        call = f"{path}({', '.join(f'a{n}' for n in range(len(inputs)))})"
        header = function["header"]
        if header["is_async"]:
            is_concrete = not any(scope["params"] for scope in (*scopes, function["generics"]))
            call = f"send({call}).await" if is_concrete else f"{call}.await"
        qualifier = "async " if header["is_async"] else "const " if header["is_const"] else ""
        arguments = ", ".join(f"a{n}: {type}" for n, type in enumerate(declared))
        return f"const _: () = {{ {qualifier}fn f{parameters}({arguments}){returned}{clause} {{ {call} }} }};"

    def shape(self, path, item, kind):
        """A pattern for a struct or variant, and statements that check the types of its fields."""
        details = next(iter(kind.values())) if isinstance(kind, dict) else []
        ids = details["fields"] if isinstance(details, dict) else details
        fields = [self.crate.item(id) for id in ids if id is not None]
        is_open = "non_exhaustive" in item["attrs"] or None in ids
        is_open = is_open or (isinstance(details, dict) and details["has_stripped_fields"])
        bindings = [f"{field['name']}: f{n}" for n, field in enumerate(fields)] + [".."] * is_open
        checks = [f"is::<{self.type(field['inner']['struct_field'])}>(f{n});" for n, field in enumerate(fields)]
        if not is_open:
            values = ", ".join(f"{field['name']}: any()" for field in fields)
            checks.append(f"let _: {self.self_type} = {path} {{ {values} }};")
        return f"{path} {{ {', '.join(bindings)} }} => {{ {' '.join(checks)} }}"

    def data_type(self, path, item, kind, inner):
        parameters, clause = self.generics(inner["generics"])
        names = [parameter["name"] for parameter in inner["generics"]["params"]]
        self.self_type = path + (f"<{', '.join(names)}>" if names else "")
        if kind == "struct":
            arms = [self.shape(path, item, inner["kind"])]
        else:
            variants = map(self.crate.item, inner["variants"])
            arms = [self.shape(f"{path}::{v['name']}", v, v["inner"]["variant"]["kind"]) for v in variants]
            arms += ["_ => {}"] * ("non_exhaustive" in item["attrs"] or inner["has_stripped_variants"])
        head = f"const _: () = {{ fn f{parameters}(value: &{self.self_type}){clause} {{ match value {{"
        yield "\n    ".join([head, *arms]) + "\n} } };"

        plain = []
        for block in (self.crate.item(id)["inner"]["impl"] for id in inner["impls"]):
            if block["blanket_impl"] or block["is_negative"]:
                continue
            self.self_type = self.type(block["for"])
            members = [member for member in map(self.crate.item, block["items"]) if member]
            if not block["trait"]:
                for member in members:
                    yield self.value(f"<{self.self_type}>::{member['name']}", member, block["generics"])
            elif self.crate.definition(block["trait"]["id"])[-2] not in HIDDEN_TRAITS:
                bound = self.trait_bound(block, members)
                parameters, clause = self.generics(block["generics"])
                if self.self_type == path and parameters in ("", "<'de>"):
                    plain.append(f"for<'de> {bound}" if parameters else bound)
                else:
                    opening = f"{parameters[:-1]}, " if parameters else "<"
                    check = f"fn check{opening}Checked: {bound}>(_: &Checked){clause} {{}}"
                    outer = f"fn f{parameters}(value: &{self.self_type}){clause}"
                    names = [p["name"] for p in block["generics"]["params"] if p["name"][0] != "'"]
                    yield f"const _: () = {{ {check} {outer} {{ check::<{', '.join([*names, '_'])}>(value) }} }};"
        if plain:
            yield f"implements!({path}: {' + '.join(sorted(plain))});"

    def trait_bound(self, block, members):
        bound = re.sub(r"&(?!')", "&'static ", self.path(block["trait"]))
        associated = [(m["name"], m["inner"]["assoc_type"]["type"]) for m in members if "assoc_type" in m["inner"]]
        if not associated:
            return bound
        equalities = ", ".join(f"{name} = {self.type(type)}" for name, type in associated)
        return f"{bound[:-1]}, {equalities}>" if bound.endswith(">") else f"{bound}<{equalities}>"

    def trait(self, path, inner):
        """An implementation with only the required methods, and a use as a trait object."""
        self.self_type, methods = "Self", []
        for member in map(self.crate.item, inner["items"]):
            function = member["inner"]["function"]
            if not function["has_body"]:
                parameters, clause = self.generics(function["generics"])
                inputs, output = function["sig"]["inputs"], function["sig"]["output"]
                arguments = ", ".join(f"{'self' if name == 'self' else '_'}: {self.type(t)}" for name, t in inputs)
                returned = f" -> {self.type(output)}" if output else ""
                methods.append(f"fn {member['name']}{parameters}({arguments}){returned}{clause} {{ any() }}")
        head = f"const _: () = {{ #[derive(Clone, Debug)] struct Mine; impl {path} for Mine {{"
        yield "\n    ".join([head, *methods]) + "\n} };"
        if inner["is_dyn_compatible"]:
            yield f"implements!(dyn {path}: {self.bounds(inner['bounds']) or path});"

    def value(self, path, item, *scopes):
        [(kind, inner)] = item["inner"].items()
        if kind == "function":
            return self.function(path, inner, *scopes)
        return f"const _: {self.type(inner['type'])} = {path};"

    def export(self, path, id):
        item = self.crate.item(id)
        if not item or self.public.get(self.crate.definition(id), path) != path:
            yield f"const _: () = {{ use {path}; }};"
            return
        [(kind, inner)] = item["inner"].items()
        match kind:
            case "struct" | "enum":
                yield from self.data_type(path, item, kind, inner)
            case "trait":
                yield from self.trait(path, inner)
            case "function" | "constant":
                yield self.value(path, item)
            case "type_alias":
                yield f"const _: fn({path}) -> {self.type(inner['type'])} = |value| value;"
            case _:
                yield f"const _: () = {{ use {path}; }};"


def main(files):
    crates, public = [Crate(file) for file in sorted(files)], {}
    for crate in crates:
        for path, id in crate.exports:
            if crate.item(id):
                public.setdefault(crate.definition(id), path)
    print(HEADER)
    for crate in crates:
        for path, id in crate.exports:
            print(*Writer(crate, public).export(path, id), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
