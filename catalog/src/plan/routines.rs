//! Functions and macros. Overloads are matched by the types of their parameters, in any order.

use std::collections::BTreeMap;

use arrow_schema::{Field, Schema};

use super::draft::{Draft, Place, Unexplained};
use super::pairing::Unpaired;
use super::text::{escaped, excerpt, joined};
use super::{Kind, same, sql};
use crate::model::{
    Function, FunctionType, Macro, MacroOverload, MacroParameter, ParameterDefaults,
};
use crate::sql_type_name;

/// Contract fields of a function that are only documentation.
const DOCUMENTATION: [&str; 2] = ["examples", "categories"];

pub(super) fn compare_functions<'a>(
    draft: &mut Draft<'a>,
    old: &'a [Function],
    new: &'a [Function],
) {
    let mut families = BTreeMap::<_, [Vec<&Function>; 2]>::new();
    for (side, functions) in [old, new].into_iter().enumerate() {
        for function in functions {
            families.entry((&function.schema_path, &function.name)).or_default()[side]
                .push(function);
        }
    }
    for [old, new] in families.into_values().filter(|[old, new]| old != new) {
        let mut overloads = Unpaired::new(old, new);
        // Two overloads may have the same signature, so first pair those that are equal in every
        // field.
        let mut kept = overloads.pair_by(|function| format!("{function:?}"));
        kept.extend(overloads.pair_by(|function| (function_kind(function), signature(function))));
        kept.extend(overloads.pair_last());
        for (old, new) in kept {
            compare_function(draft, old, new);
        }
        for dropped in overloads.old {
            draft.drop_object(Kind::DropFunction, &function_place(dropped));
        }
        for added in overloads.new {
            draft.add_object(Kind::AddFunction, &function_place(added));
        }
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

fn fields(schema: Option<&Schema>) -> impl Iterator<Item = &Field> {
    schema.into_iter().flat_map(|schema| schema.fields().iter().map(AsRef::as_ref))
}

fn overload_place<'a>(family: &Place<'a>, types: &[String]) -> Place<'a> {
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
        parameter_default_values,
        argument_monotonicity,
        description,
        order_dependent,
        distinct_dependent,
        visibility,
        extra,
    } = old;
    let place = function_place(old);
    let [old_defaults, new_defaults] = [parameter_default_values, &new.parameter_default_values]
        .map(|defaults| match defaults {
            ParameterDefaults::Values(values) => Some(values),
            ParameterDefaults::Null | ParameterDefaults::Empty => None,
        });
    let same_arguments = same::schema(arguments.as_ref(), new.arguments.as_ref());
    let same_output = same::schema(output_schema.as_ref(), new.output_schema.as_ref());

    let mut unexplained = Unexplained::default();
    unexplained.unless(*function_type == new.function_type, "its kind");
    unexplained.unless(same_arguments, "its parameters");
    unexplained.unless(same_output, "its result");
    unexplained.unless(same::named_values(old_defaults, new_defaults), "its defaults");
    unexplained
        .unless(*argument_monotonicity == new.argument_monotonicity, "argument_monotonicity");
    unexplained.unless(*order_dependent == new.order_dependent, "order_dependent");
    unexplained.unless(*distinct_dependent == new.distinct_dependent, "distinct_dependent");
    unexplained.unless(*visibility == new.visibility, "visibility");
    unexplained.extras(extra, &new.extra, &DOCUMENTATION);
    unexplained.report(draft, Kind::AlterFunction, &place);

    let same_documentation = (comment, description) == (&new.comment, &new.description)
        && DOCUMENTATION.iter().all(|name| same::extra_field(name, extra, &new.extra))
        && (!same_arguments || same_field_documentation(arguments, &new.arguments))
        && (!same_output || same_field_documentation(output_schema, &new.output_schema));
    draft.comment(&place, same_documentation);
    draft.tags(&place, tags, &new.tags);
}

fn same_field_documentation(old: &Option<Schema>, new: &Option<Schema>) -> bool {
    same::documentation(fields(old.as_ref())) == same::documentation(fields(new.as_ref()))
}

pub(super) fn compare_macros<'a>(draft: &mut Draft<'a>, old: &'a [Macro], new: &'a [Macro]) {
    let mut families = Unpaired::new(old, new);
    for (old, new) in families.pair_by(|m| (&m.schema_path, &m.name, m.macro_type)) {
        if old != new {
            compare_macro(draft, old, new);
        }
    }
    for dropped in families.old {
        draft.drop_object(Kind::DropMacro, &macro_place(dropped));
    }
    for added in families.new {
        draft.add_object(Kind::AddMacro, &macro_place(added));
    }
}

fn macro_place(family: &Macro) -> Place<'_> {
    Place::object("macro", &family.schema_path, &family.name)
        .part(&family.macro_type.as_str().to_ascii_lowercase(), "")
}

fn parameter_types(overload: &MacroOverload) -> Vec<String> {
    let type_of = |parameter: &MacroParameter| {
        fields(parameter.declared_type.as_ref()).next().map_or("ANY".into(), sql_type_name)
    };
    overload.parameters.iter().map(type_of).collect()
}

fn compare_macro<'a>(draft: &mut Draft<'a>, old: &'a Macro, new: &'a Macro) {
    let Macro {
        schema_path: _,
        name: _,
        comment,
        tags,
        macro_type: _,
        overloads,
        arguments_schema,
        extra,
    } = old;
    let family = macro_place(new);
    let place = |overload| overload_place(&family, &parameter_types(overload));
    let mut any_altered = false;

    let mut overloads = Unpaired::new(overloads, &new.overloads);
    let mut kept = overloads.pair_by(parameter_types);
    kept.extend(overloads.pair_last());
    for &(old, new) in &kept {
        any_altered |= overload_differences(old, new).report(draft, Kind::AlterMacro, &place(old));
    }
    for dropped in overloads.old {
        draft.drop_object(Kind::DropMacro, &place(dropped));
    }
    for added in overloads.new {
        draft.add_object(Kind::AddMacro, &place(added));
    }

    // In 2.2 this schema describes the parameters, so it changes with them. Later wires have none.
    let schemas = arguments_schema.as_ref().zip(new.arguments_schema.as_ref());
    let same_arguments = schemas.is_none_or(|(old, new)| same::schema(Some(old), Some(new)));
    let same_documentation = *comment == new.comment
        && kept.iter().all(|(old_overload, new_overload)| {
            let old = parameter_documentation(old, old_overload);
            let new = parameter_documentation(new, new_overload);
            old.iter().all(|(name, old)| new.get(name).is_none_or(|new| old == new))
        });
    let mut unexplained = Unexplained::default();
    unexplained.unless(same_arguments || any_altered, "arguments_schema");
    unexplained.extras(extra, &new.extra, &[]);
    unexplained.report(draft, Kind::AlterMacro, &family);
    draft.comment(&family, same_documentation);
    draft.tags(&family, tags, &new.tags);
}

/// The documentation of each parameter. It is on the parameter itself or, in 2.2, in the macro's
/// `arguments_schema`.
fn parameter_documentation<'a>(
    family: &'a Macro,
    overload: &'a MacroOverload,
) -> BTreeMap<&'a String, Option<&'a String>> {
    let described: BTreeMap<_, _> = fields(family.arguments_schema.as_ref())
        .filter_map(|field| Some((field.name(), field.metadata().get("vgi_doc")?)))
        .collect();
    let said = |MacroParameter { name, documentation, .. }: &'a MacroParameter| {
        (name, documentation.as_ref().or(described.get(name).copied()))
    };
    overload.parameters.iter().map(said).collect()
}

fn overload_differences(old: &MacroOverload, new: &MacroOverload) -> Unexplained {
    let MacroOverload {
        parameters,
        definition,
        profile,
        schema_path,
        macro_type,
        evaluation_context,
        extra,
    } = old;
    let same_context = (profile, schema_path, macro_type, evaluation_context)
        == (&new.profile, &new.schema_path, &new.macro_type, &new.evaluation_context);
    let mut unexplained = Unexplained::default();
    unexplained
        .unless(same::sequence(parameters, &new.parameters, same_parameter), "its parameters");
    unexplained.unless(sql::same(definition, &new.definition), "its definition");
    unexplained.unless(same_context, "how it is evaluated");
    unexplained.extras(extra, &new.extra, &[]);
    unexplained
}

fn same_parameter(old: &MacroParameter, new: &MacroParameter) -> bool {
    let MacroParameter {
        name,
        declared_type,
        default_value,
        default_expression,
        documentation: _,
        extra,
    } = old;
    (name, default_expression, extra) == (&new.name, &new.default_expression, &new.extra)
        && same::schema(declared_type.as_ref(), new.declared_type.as_ref())
        && same::named_values(default_value.as_ref(), new.default_value.as_ref())
}
