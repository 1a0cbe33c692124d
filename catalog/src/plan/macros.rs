//! Compares macros. Overloads are matched by parameter types, however they are ordered.

use std::collections::BTreeMap;

use super::draft::{Draft, Place, StepRef};
use super::functions::{fields, overload_place};
use super::pairing::UnpairedItems;
use super::text::{excerpt, joined, shown};
use super::unexplained::UnexplainedChanges;
use super::{Class, Kind, same, values};
use crate::analysis::defaults::parameter_fault;
use crate::analysis::names::Definition;
use crate::analysis::overloads::newly_ambiguous;
use crate::constant::Constant;
use crate::model::{Macro, MacroOverload, MacroParameter};
use crate::query::{Form, same_meaning, substituted};
use crate::sql_type_name;

pub(super) fn compare<'a>(draft: &mut Draft<'a>, old: &'a [Macro], new: &'a [Macro]) {
    let mut families = UnpairedItems::new(old, new);
    for (old, new) in families.pair_by(|m| (&m.schema_path, &m.name, m.macro_type)) {
        if old != new {
            compare_macro(draft, old, new);
        }
    }
    let shown = |family: &Macro| joined(family.overloads.iter().map(values::overload), ", ");
    for dropped in families.old {
        draft.drop_object(Kind::DropMacro, &macro_place(dropped), || shown(dropped));
    }
    for added in families.new {
        draft.add_object(Kind::AddMacro, &macro_place(added), &shown(added));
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
        extra: _,
    } = old;
    let (family, form) = (macro_place(new), Definition::Macro(new).form());
    let place = |overload| overload_place(&family, &parameter_types(overload));
    // `wider` collects the overloads that are new or gained optional parameters, with their steps.
    let (mut wider, mut any_altered) = (Vec::new(), false);

    let mut overloads = UnpairedItems::new(overloads, &new.overloads);
    let mut kept = overloads.pair_by(parameter_types);
    kept.extend(overloads.pair_last());
    for &(old, new) in &kept {
        if let Some(added) = optional_parameters(old, new, form) {
            let names = joined(added.iter().map(|it| shown(&it.name)), ", ");
            let consequence = format!("Gives {} an optional {names}, last.", place(old));
            let step = draft.add(Kind::AlterMacro, Class::Safe, &place(old), consequence);
            draft.show(step, Some(&values::overload(old)), Some(&values::overload(new)));
            wider.push((new, step));
            any_altered = true;
        } else {
            any_altered |= differences(old, new, form).report(draft, Kind::AlterMacro, &place(old));
        }
    }
    for dropped in overloads.old {
        draft.drop_object(Kind::DropMacro, &place(dropped), || values::overload(dropped));
    }
    for added in overloads.new {
        let step = draft.add_object(Kind::AddMacro, &place(added), &values::overload(added));
        wider.push((added, step));
    }
    flag_ambiguous_calls(draft, (old, new), &wider);

    // In 2.2 this schema describes the parameters, so it changes with them. Later wires have none.
    let schemas = arguments_schema.as_ref().zip(new.arguments_schema.as_ref());
    let same_arguments = schemas.is_none_or(|(old, new)| same::schema(Some(old), Some(new)));
    let mut unexplained = UnexplainedChanges::between(old, new);
    unexplained.unless(same_arguments || any_altered, "arguments_schema", |it| {
        values::columns(it.arguments_schema.as_ref())
    });
    unexplained.extras(|it| &it.extra, &[]);
    unexplained.report(draft, Kind::AlterMacro, &family);

    let mut documentation = vec![[comment.as_ref(), new.comment.as_ref()]];
    for (old_overload, new_overload) in kept {
        let new = parameter_documentation(new, new_overload);
        let old = parameter_documentation(old, old_overload).into_iter();
        documentation.extend(old.filter_map(|(name, old)| Some([old, *new.get(name)?])));
    }
    draft.comments(&family, documentation);
    draft.tags(&family, tags, &new.tags);
}

/// Makes a step in `wider` breaking if its overload makes a previously valid call ambiguous.
fn flag_ambiguous_calls(
    draft: &mut Draft,
    (old, new): (&Macro, &Macro),
    wider: &[(&MacroOverload, StepRef)],
) {
    let (old_overloads, all) = (Vec::from_iter(&old.overloads), Vec::from_iter(&new.overloads));
    let together = (!wider.is_empty()).then(|| newly_ambiguous(&old_overloads, &all)).flatten();
    let Some(together) = together else { return };
    let is_wider = |overload: &&MacroOverload| wider.iter().any(|it| std::ptr::eq(it.0, *overload));
    let others: Vec<_> = all.iter().copied().filter(|it| !is_wider(it)).collect();
    let alone = |(overload, _): &(&MacroOverload, StepRef)| {
        newly_ambiguous(&old_overloads, &[&others[..], &[*overload]].concat())
    };
    let mut calls: Vec<_> = wider.iter().map(alone).collect();
    if calls.iter().all(Option::is_none) {
        calls.fill(Some(together));
    }
    for ((_, step), call) in wider.iter().zip(calls) {
        if let Some(call) = call {
            let (step, call) = (draft.step(*step), shown(&new.name) + &excerpt(&call));
            step.class = Class::Breaking;
            step.consequence += &format!(" A call {call} now fits two overloads, and fails.");
        }
    }
}

/// Returns the parameters that `new` appends to `old`, if existing calls behave the same: each has
/// a default, and substituting the defaults into the new body yields the old body.
fn optional_parameters<'n>(
    old: &MacroOverload,
    new: &'n MacroOverload,
    form: Form,
) -> Option<&'n [MacroParameter]> {
    let (kept, added) = new.parameters.split_at_checked(old.parameters.len())?;
    let literal = |parameter: &MacroParameter| {
        let default = parameter.default_value.as_ref()?;
        let sql = match Constant::read(default.columns().first()?, 0) {
            Some(Constant::Int(number)) => number.to_string(),
            Some(Constant::Float(number)) => format!("{number:?}"),
            _ => values::cell(default, 0),
        };
        parameter_fault(parameter).is_none().then(|| (parameter.name.to_ascii_lowercase(), sql))
    };
    let defaults: BTreeMap<_, _> = added.iter().map(literal).collect::<Option<_>>()?;
    let definition = substituted(&new.definition, form, |name| defaults.get(name).cloned())?;
    let as_called = MacroOverload { parameters: kept.to_vec(), definition, ..new.clone() };
    (!added.is_empty() && differences(old, &as_called, form).is_empty()).then_some(added)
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

fn differences<'o>(
    old: &'o MacroOverload,
    new: &'o MacroOverload,
    form: Form,
) -> UnexplainedChanges<'o, MacroOverload> {
    let MacroOverload {
        parameters,
        definition,
        profile: _,
        schema_path: _,
        macro_type: _,
        evaluation_context: _,
        extra: _,
    } = old;
    let mut unexplained = UnexplainedChanges::between(old, new);
    let same_parameters = same::sequence(parameters, &new.parameters, same_parameter);
    unexplained.unless(same_parameters, "its parameters", values::parameters);
    let same_definition = same_meaning(definition, &new.definition, form);
    unexplained.unless(same_definition, "its definition", |it| it.definition.clone());
    unexplained.plain("how it is evaluated", |it| {
        (&it.profile, &it.schema_path, it.macro_type, &it.evaluation_context)
    });
    unexplained.extras(|it| &it.extra, &[]);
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
