//! Macro families and their overloads.

use arrow_schema::{DataType, Field, Schema, TimeUnit};
use foldhash::{HashMap, HashSet};

use super::check_constraint::unusual_setting;
use super::columns::children;
use super::{ensure, names};
use crate::Rule;
use crate::limits::{KIB, LIST_ITEMS, SQL_BYTES};
use crate::model::{Macro, MacroOverload, MacroParameter, keys};
use crate::report::{Dotted, Place, Quoted};

const OVERLOADS: usize = 256;
const DOCUMENTATION_BYTES: usize = 64 * KIB;

pub(super) fn check(at: Place<'_>, family: &Macro) {
    let count = family.overloads.len();
    let cause = format_args!("it has {count} overloads, not 1 to {OVERLOADS}");
    ensure((1..=OVERLOADS).contains(&count), at, Rule::MacroOverloads, cause);
    let mut signatures = HashMap::default();
    for (position, overload) in family.overloads.iter().enumerate() {
        check_overload(at, family, position, overload);
        let types: Vec<_> = overload.parameters.iter().map(resolved_type).collect();
        if let Some(earlier) = signatures.insert(types, position) {
            at.flag(
                Rule::MacroOverloads,
                format_args!("overloads {earlier} and {position} have the same parameter types"),
            );
        }
    }
}

fn check_overload(at: Place<'_>, family: &Macro, position: usize, overload: &MacroOverload) {
    let flag = |rule, fault: std::fmt::Arguments<'_>| {
        at.flag(rule, format_args!("overload {position} {fault}"))
    };
    if overload.profile != keys::MACRO_PROFILE {
        flag(
            Rule::MacroOverloadHeader,
            format_args!(
                "has the profile {}, not {}",
                Quoted(&overload.profile),
                keys::MACRO_PROFILE
            ),
        );
    }
    if overload.schema_path != family.schema_path {
        flag(
            Rule::MacroOverloadHeader,
            format_args!("is in the schema {}, not its family's", Dotted(&overload.schema_path)),
        );
    }
    if overload.macro_type != family.macro_type {
        flag(
            Rule::MacroOverloadHeader,
            format_args!("is {}, but its family is {}", overload.macro_type, family.macro_type),
        );
    }
    if let Some(setting) = unusual_setting(&overload.evaluation_context) {
        flag(Rule::MacroUnsupported, format_args!("has a {setting} that is not the default"));
    }
    if overload.definition.trim().is_empty() {
        flag(Rule::MacroDefinition, format_args!("has a blank definition"));
    }
    if overload.definition.len() > SQL_BYTES || overload.definition.contains('\0') {
        flag(Rule::MacroLimit, format_args!("has a definition of more than 1 MiB, or with NUL"));
    }
    if overload.parameters.len() > LIST_ITEMS {
        flag(Rule::MacroLimit, format_args!("has more than {LIST_ITEMS} parameters"));
    }

    let mut seen = HashSet::default();
    let mut defaults_began = false;
    for parameter in &overload.parameters {
        let name = Quoted(&parameter.name);
        let flag = |rule, fault: &str| {
            at.flag(rule, format_args!("parameter {name} of overload {position} {fault}"))
        };
        names::check(at, "the name of a parameter", &parameter.name);
        if !seen.insert(names::fold(&parameter.name)) {
            flag(Rule::MacroParameter, "repeats an earlier name, ignoring case");
        }
        let has_default =
            parameter.default_value.is_some() || parameter.default_expression.is_some();
        if defaults_began && !has_default {
            flag(Rule::MacroParameter, "has no default, but follows one that has");
        }
        defaults_began |= has_default;
        check_parameter(parameter, flag);
    }
}

fn check_parameter(parameter: &MacroParameter, flag: impl Fn(Rule, &str)) {
    if let Some(default) = &parameter.default_expression {
        flag(
            Rule::MacroDefaultExpression,
            &format!("has the default_expression {}, not a literal", Quoted(&default.sql)),
        );
    }
    if parameter
        .documentation
        .as_ref()
        .is_some_and(|text| text.len() > DOCUMENTATION_BYTES || text.contains('\0'))
    {
        flag(Rule::MacroLimit, "has documentation of more than 64 KiB, or with NUL");
    }
    let check_field = |part: &str, schema: &Schema| match &schema.fields()[..] {
        [only] if *only.name() == parameter.name => {
            if !schema.metadata().is_empty() || has_metadata(only) {
                flag(Rule::MacroUnsupported, &format!("has metadata in its {part}"));
            }
        }
        _ => flag(
            Rule::MacroParameter,
            &format!("has a {part} that is not one field of the same name"),
        ),
    };
    if let Some(declared) = &parameter.declared_type {
        check_field("declared_type", declared);
        if declared.fields().iter().any(|field| !field.is_nullable() || field.data_type().is_null())
        {
            flag(
                Rule::MacroUnsupported,
                "has a declared_type that is non-nullable or the null type",
            );
        }
    }
    if let Some(default) = &parameter.default_value {
        check_field("default_value", default.schema_ref());
    }
}

fn has_metadata(field: &Field) -> bool {
    !field.metadata().is_empty() || children(field.data_type()).into_iter().any(has_metadata)
}

/// A parameter's type as DuckDB resolves it, and its extension name.
fn resolved_type(parameter: &MacroParameter) -> Option<(DataType, Option<&str>)> {
    let field = parameter.declared_type.as_ref()?.fields().first()?;
    Some((plain(field.data_type()), field.extension_type_name()))
}

/// Normalizes an Arrow type, so that types that DuckDB treats as the same compare equal.
fn plain(data_type: &DataType) -> DataType {
    let member =
        |field: &Field| Field::new(names::fold(field.name()), plain(field.data_type()), true);
    match data_type {
        DataType::LargeUtf8 | DataType::Utf8View => DataType::Utf8,
        DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => {
            DataType::Binary
        }
        DataType::Date64 => DataType::Date32,
        DataType::Time32(_) => DataType::Time64(TimeUnit::Microsecond),
        DataType::Timestamp(_, Some(_)) => {
            DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
        }
        DataType::Duration(_) | DataType::Interval(_) => DataType::Duration(TimeUnit::Microsecond),
        DataType::Decimal32(precision, scale) | DataType::Decimal64(precision, scale) => {
            DataType::Decimal128(*precision, *scale)
        }
        DataType::Dictionary(_, values) => plain(values),
        DataType::RunEndEncoded(_, values) => plain(values.data_type()),
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::ListView(item)
        | DataType::LargeListView(item) => DataType::new_list(plain(item.data_type()), true),
        DataType::FixedSizeList(item, size) => {
            DataType::new_fixed_size_list(plain(item.data_type()), *size, true)
        }
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| member(field)).collect())
        }
        DataType::Map(entries, _) => {
            let parts =
                children(entries.data_type()).into_iter().map(|part| member(part).with_name(""));
            DataType::Map(Field::new_struct("", parts.collect::<Vec<_>>(), false).into(), false)
        }
        other => other.clone(),
    }
}
