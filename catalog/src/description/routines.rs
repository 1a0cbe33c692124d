//! `[[function]]` and `[[macro]]`.

use arrow_schema::Schema;

use super::fields::{self, FIELD_KEYS, described_field};
use super::node::{Entry, Node};
use super::tables::typed_column;
use super::values::{attributes, typed};
use crate::builder::{Argument, Column, Function, Literal, Macro, Parameter};
use crate::constant::TypedValue;
use crate::model::{self, FunctionType, MacroType, Value, Visibility};
use crate::source::{Place, Places};
use crate::{Rule, sql_field};

const FUNCTION_KEYS: &[&str] = &[
    "name",
    "schema",
    "comment",
    "tags",
    "kind",
    "parameters",
    "returns",
    "columns",
    "description",
    "examples",
    "stability",
    "null_handling",
    "visibility",
    "monotonicity",
    "order_dependent",
    "distinct_dependent",
    "attributes",
];
/// The fields of a function's record that have their own keys, so `attributes` may not set them.
const NOT_ATTRIBUTES: &[&str] = &[
    "name",
    "schema_path",
    "comment",
    "tags",
    "function_type",
    "arguments",
    "output_schema",
    "parameter_default_values",
    "argument_monotonicity",
    "description",
    "order_dependent",
    "distinct_dependent",
    "visibility",
];
const ARGUMENT_KEYS: &[&str] =
    &["name", "type", "comment", "default", "named", "varargs", "constant", "arrow"];
const EXAMPLE_KEYS: &[&str] = &["sql", "description"];
const MACRO_KEYS: &[&str] =
    &["name", "schema", "comment", "tags", "kind", "parameters", "sql", "overloads", "signature"];
const OVERLOAD_KEYS: &[&str] = &["parameters", "sql"];
const PARAMETER_KEYS: &[&str] = &["name", "type", "comment", "default", "arrow"];

/// Keys that set the contract field of the same name, with their allowed values.
const FUNCTION_WORDS: [(&str, &[&str]); 2] = [
    ("stability", &["CONSISTENT", "CONSISTENT_WITHIN_QUERY", "VOLATILE"]),
    ("null_handling", &["DEFAULT", "SPECIAL"]),
];

pub(super) fn function(node: Node, places: &mut Places) -> Option<Function> {
    let entry = node.entry("function", FUNCTION_KEYS)?;
    let mut place = Place::of_object("function", &entry)?;
    let kind = entry
        .get("kind")
        .map_or(Some(FunctionType::Scalar), |node| node.keyword(FunctionType::ALL))?;
    let function =
        described_object!(entry, Function::new(&place.name, kind).in_schema(place.schema.clone()));
    let function = entry
        .items("parameters")
        .into_iter()
        .filter_map(argument)
        .fold(function, Function::argument);
    let function = entry
        .items("examples")
        .into_iter()
        .filter_map(example)
        .fold(function, |function, (sql, description)| function.example(sql, description));
    let function = entry.apply("description", Node::text, function, Function::description);
    let mut function = entry.apply(
        "visibility",
        |node| node.keyword(Visibility::ALL),
        function,
        Function::visibility,
    );
    for (key, words) in FUNCTION_WORDS {
        if let Some(word) = entry.read(key, |node| node.keyword(words)) {
            function =
                function.edit(|function| function.extra.insert(key, Value::Text(word.to_owned())));
        }
    }
    if let Some(columns) = output(&entry, kind, &mut place) {
        function = function.returns_columns(columns);
    }
    places.add(place);
    Some(function.edit(|function| planning(&entry, function)))
}

/// Reads what a client needs to know to plan a call.
fn planning(entry: &Entry, function: &mut model::Function) {
    function.argument_monotonicity = entry.get("monotonicity").map(|node| {
        node.items().into_iter().filter_map(Node::text).map(str::to_ascii_uppercase).collect()
    });
    function.order_dependent = entry.when("order_dependent").is_some();
    function.distinct_dependent = entry.when("distinct_dependent").is_some();
    attributes(entry, "FunctionInfo", NOT_ATTRIBUTES, &mut function.extra);
}

/// The columns that a function returns, or `None` if they are decided when a call is bound.
fn output(entry: &Entry, kind: FunctionType, place: &mut Place) -> Option<Vec<Column>> {
    if matches!(kind, FunctionType::Table | FunctionType::TableBuffering) {
        if let Some(returns) = entry.get("returns") {
            return returns.refuse("a table function has `columns`, not `returns`");
        }
        let column = |node: Node| {
            let entry = node.entry("column", FIELD_KEYS)?;
            Some(described!(entry, typed_column(&entry, place)?.1))
        };
        return Some(entry.items("columns").into_iter().filter_map(column).collect());
    }
    if let Some(columns) = entry.get("columns") {
        return columns
            .refuse("only a function of `kind = \"table\"` has `columns`; others have `returns`");
    }
    let returns = |sql_type: &str| {
        let is_open = sql_type.trim().eq_ignore_ascii_case("any");
        (!is_open).then(|| Column::sql("result", sql_type)).transpose()
    };
    match entry.require("returns")? {
        node if node.is_array() || node.members().is_some() => {
            Some(node.items().into_iter().filter_map(described_field).map(Column::from).collect())
        }
        node => Some(vec![node.parse(returns, "sql_type")??]),
    }
}

fn argument(node: Node) -> Option<Argument> {
    let entry = node.entry("parameter", ARGUMENT_KEYS)?;
    let name = entry.require("name")?.text()?;
    let sql_type = |sql_type: &str| Argument::sql(name, sql_type).map(|it| it.field().clone());
    let field = fields::field(&entry, name, sql_type)?;
    let argument = match entry.get("default") {
        Some(node) if is_compound(node) => {
            Argument::from(field.clone()).typed_default(typed(node, Some(&field))?.array)
        }
        _ => entry.apply("default", literal, Argument::from(field), Argument::default),
    };
    let argument = entry.apply("comment", Node::text, argument, Argument::comment);
    let argument = entry.switch("named", argument, Argument::named);
    let argument = entry.switch("varargs", argument, Argument::varargs);
    Some(entry.switch("constant", argument, Argument::constant))
}

fn example(node: Node<'_>) -> Option<(&str, &str)> {
    if node.is_text() {
        return Some((node.text()?, ""));
    }
    let entry = node.entry("example", EXAMPLE_KEYS)?;
    Some((entry.require("sql")?.text()?, entry.read("description", Node::text).unwrap_or_default()))
}

/// Whether a default is a list, a struct or a value with a type, and so not a literal.
fn is_compound(node: Node) -> bool {
    node.is_array() || node.members().is_some()
}

/// Reads a parameter's default. A string is parsed as SQL, as in a column's default.
fn literal(node: Node) -> Option<Literal> {
    if node.is_text() {
        node.parse(str::parse, Rule::MacroDefaultExpression.code())
    } else {
        node.constant()
    }
}

pub(super) fn family(node: Node, places: &mut Places) -> Option<Macro> {
    let entry = node.entry("macro", MACRO_KEYS)?;
    let mut place = Place::of_object("macro", &entry)?;
    let kind = entry.read("kind", |node| node.keyword(MacroType::ALL)).unwrap_or_default();
    let family =
        described_object!(entry, Macro::new(&place.name, kind).in_schema(place.schema.clone()));
    let family = family.edit(|family| {
        let fields =
            |node: Node| Vec::from_iter(node.items().into_iter().filter_map(described_field));
        family.arguments_schema = entry.get("signature").map(|node| Schema::new(fields(node)));
    });
    let overloads: Vec<_> =
        match (entry.get("overloads"), entry.get("sql").or(entry.get("parameters"))) {
            (None, _) => vec![overload(&entry)],
            (Some(_), Some(beside)) => {
                return beside
                    .refuse("with `overloads`, each overload has its own `parameters` and `sql`");
            }
            (Some(node), None) => node
                .items()
                .into_iter()
                .map(|node| overload(&node.entry("overload", OVERLOAD_KEYS)?))
                .collect(),
        };
    place.mark_key(Rule::MacroDefinition, &entry, "sql");
    place.mark_key(Rule::SqlSyntax, &entry, "sql");
    place.mark_key(Rule::DefaultType, &entry, "parameters");
    place.mark_key(Rule::MacroParameter, &entry, "parameters");
    places.add(place);
    overloads.into_iter().try_fold(family, |family, overload| {
        overload.map(|(parameters, sql)| family.overload(parameters, sql))
    })
}

fn overload<'a>(entry: &Entry<'a>) -> Option<(Vec<Parameter>, &'a str)> {
    let parameters: Vec<_> = entry.items("parameters").into_iter().map(parameter).collect();
    let sql = entry.require("sql")?.text()?.trim();
    Some((parameters.into_iter().collect::<Option<_>>()?, sql))
}

fn parameter(node: Node) -> Option<Parameter> {
    if node.is_text() {
        return node.text().map(Parameter::new);
    }
    let entry = node.entry("parameter", PARAMETER_KEYS)?;
    let parameter = Parameter::new(entry.require("name")?.text()?);
    let mut parameter = entry.apply("comment", Node::text, parameter, Parameter::comment);
    let default = entry.get("default").map(|node| match is_compound(node) {
        true => typed(node, None),
        false => literal(node).map(TypedValue::from),
    });
    if entry.get("type").or(entry.get("arrow")).is_some() {
        parameter = parameter.field(fields::field(&entry, "", |name| sql_field("", name))?);
    }
    match default {
        Some(default) => Some(parameter.typed_default(default?)),
        None => Some(parameter),
    }
}
