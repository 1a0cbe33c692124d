//! Compares functions. Overloads are matched by parameter types, however they are ordered.

use std::collections::BTreeMap;

use arrow_schema::{Field, Schema};

use super::draft::{Draft, Place};
use super::pairing::UnpairedItems;
use super::text::{escaped, excerpt, joined};
use super::unexplained::UnexplainedChanges;
use super::{Class, Kind, same, values};
use crate::model::{Function, FunctionType, ParameterDefaults};
use crate::sql_type_name;

/// Contract fields of a function that are only documentation.
const DOCUMENTATION: [&str; 2] = ["examples", "categories"];

pub(super) fn compare<'a>(draft: &mut Draft<'a>, old: &'a [Function], new: &'a [Function]) {
    let mut families = BTreeMap::<_, [Vec<&Function>; 2]>::new();
    for (side, functions) in [old, new].into_iter().enumerate() {
        for function in functions {
            families.entry((&function.schema_path, &function.name)).or_default()[side]
                .push(function);
        }
    }
    for [old, new] in families.into_values().filter(|[old, new]| old != new) {
        let mut overloads = UnpairedItems::new(old, new);
        // Two overloads may have the same signature, so first pair those that are equal in every
        // field.
        let mut kept = overloads.pair_by(|function| format!("{function:?}"));
        kept.extend(overloads.pair_by(|function| (function_kind(function), signature(function))));
        kept.extend(overloads.pair_last());
        for &(old, new) in &kept {
            compare_function(draft, old, new);
        }
        for dropped in overloads.old {
            draft.drop_object(Kind::DropFunction, &function_place(dropped), || shown(dropped));
        }
        for added in overloads.new {
            let step = draft.add_object(Kind::AddFunction, &function_place(added), &shown(added));
            if kept.iter().any(|(_, other)| competes(added, other)) {
                let step = draft.step(step);
                step.class = Class::Breaking;
                step.consequence += " DuckDB cannot tell it from another overload, so calls fail.";
            }
        }
    }
}

/// Whether every call fits both overloads equally well. DuckDB does not rank decimals by width.
fn competes(one: &Function, other: &Function) -> bool {
    let ranked = |function: &Function| {
        let is_repeated = |it: &Field| it.metadata().contains_key("vgi_varargs");
        let types = signature(function).into_iter();
        let types = types.map(|it| {
            if it.starts_with("DECIMAL(") && it.ends_with(')') { String::new() } else { it }
        });
        let repeats = fields(function.arguments.as_ref()).any(is_repeated);
        (function_kind(function), types.collect::<Vec<_>>(), repeats)
    };
    ranked(one) == ranked(other)
}

fn shown(function: &Function) -> String {
    let [arguments, result] = [&function.arguments, &function.output_schema];
    format!(
        "({}) returns ({})",
        values::columns(arguments.as_ref()),
        values::columns(result.as_ref())
    )
}

fn defaults(function: &Function) -> Option<&arrow_array::RecordBatch> {
    match &function.parameter_default_values {
        ParameterDefaults::Values(values) => Some(values),
        ParameterDefaults::Null | ParameterDefaults::Empty => None,
    }
}

fn function_kind(function: &Function) -> &'static str {
    match function.function_type {
        FunctionType::Scalar => "scalar",
        FunctionType::Aggregate => "aggregate",
        FunctionType::Table | FunctionType::TableBuffering => "table",
    }
}

/// The types of the positional parameters, by which a call picks its overload.
fn signature(function: &Function) -> Vec<String> {
    let marked = |field: &Field, key: &str| field.metadata().get(key).cloned();
    let positional = fields(function.arguments.as_ref())
        .filter(|field| marked(field, "vgi_arg").as_deref() != Some("named"));
    positional
        .map(|field| match marked(field, "vgi_type") {
            Some(special) => special.to_ascii_uppercase(),
            None => sql_type_name(field),
        })
        .collect()
}

pub(super) fn fields(schema: Option<&Schema>) -> impl Iterator<Item = &Field> {
    schema.into_iter().flat_map(|schema| schema.fields().iter().map(AsRef::as_ref))
}

pub(super) fn overload_place<'a>(family: &Place<'a>, types: &[String]) -> Place<'a> {
    let id =
        if types.is_empty() { "-".into() } else { joined(types.iter().map(|t| escaped(t)), "+") };
    family.part(&id, &format!("({})", excerpt(&types.join(", "))))
}

fn function_place(function: &Function) -> Place<'_> {
    let family = Place::object("function", &function.schema_path, &function.name);
    overload_place(&family.part(function_kind(function), ""), &signature(function))
}

fn compare_function<'a>(draft: &mut Draft<'a>, old: &'a Function, new: &'a Function) {
    let Function {
        schema_path: _,
        name: _,
        comment,
        tags,
        function_type,
        arguments,
        output_schema,
        parameter_default_values: _,
        argument_monotonicity: _,
        description,
        order_dependent: _,
        distinct_dependent: _,
        visibility,
        extra,
    } = old;
    let place = function_place(old);
    let same_arguments = same::schema(arguments.as_ref(), new.arguments.as_ref());
    let same_output = same::schema(output_schema.as_ref(), new.output_schema.as_ref());
    let same_defaults = same::named_values(defaults(old), defaults(new));

    let mut unexplained = UnexplainedChanges::between(old, new);
    let same_kind = *function_type == new.function_type;
    unexplained.unless(same_kind, "its kind", |it| it.function_type.to_string());
    unexplained
        .unless(same_arguments, "its parameters", |it| values::columns(it.arguments.as_ref()));
    unexplained.unless(same_output, "its result", |it| values::columns(it.output_schema.as_ref()));
    unexplained.unless(same_defaults, "its defaults", |it| values::named(defaults(it)));
    unexplained.plain("argument_monotonicity", |it| &it.argument_monotonicity);
    unexplained.plain("order_dependent", |it| it.order_dependent);
    unexplained.plain("distinct_dependent", |it| it.distinct_dependent);
    unexplained.unless(*visibility == new.visibility, "visibility", |it| it.visibility.to_string());
    unexplained.extras(|it| &it.extra, &DOCUMENTATION);
    unexplained.report(draft, Kind::AlterFunction, &place);

    let changed = DOCUMENTATION.iter().filter(|name| !same::extra_field(name, extra, &new.extra));
    let changed: Vec<_> =
        changed.map(|name| [extra, &new.extra].map(|it| values::extra(it, name))).collect();
    let mut documentation =
        vec![[comment.as_ref(), new.comment.as_ref()], [Some(description), Some(&new.description)]];
    documentation.extend(changed.iter().map(|[old, new]| [Some(old), Some(new)]));
    for (same, old, new) in [
        (same_arguments, arguments, &new.arguments),
        (same_output, output_schema, &new.output_schema),
    ] {
        if same {
            documentation.extend(same::documentation(fields(old.as_ref()), fields(new.as_ref())));
        }
    }
    draft.comments(&place, documentation);
    draft.tags(&place, tags, &new.tags);
}
