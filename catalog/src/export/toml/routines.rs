//! The keys of `[[function]]` and `[[macro]]`.

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Schema};

use super::inline::{Inline, Keys};
use super::values::{self, attribute, attributes, cast, constant, field_type};
use crate::builder::describe_legacy_parameters;
use crate::constant::Constant;
use crate::model::{
    Function, FunctionType, Macro, MacroOverload, MacroParameter, ParameterDefaults, Value,
};

pub(super) fn function(function: &Function) -> Keys {
    let default = |field: &Field| match &function.parameter_default_values {
        ParameterDefaults::Values(row) => row.column_by_name(field.name()),
        _ => None,
    };
    let parameters = fields(&function.arguments).map(|field| argument(field, default(field)));
    let mut extra = function.extra.clone();
    let words = ["stability", "null_handling"].map(|key| match extra.remove(key)? {
        Value::Text(word) => Some((key, Inline::word(word))),
        _ => None,
    });
    // The `examples` key cannot express an expected output. If any example has one, all the
    // examples are written under `attributes`.
    let is_plain = |example: &Value| matches!(example, Value::Struct(it) if it.contains(&("expected_output", Value::Null)));
    let has_plain_examples =
        matches!(extra.get("examples"), Some(Value::List(all)) if all.iter().all(is_plain));
    let examples = has_plain_examples.then(|| extra.remove("examples")).flatten();
    Keys::default()
        .word("kind", function.function_type)
        .maybe("description", Some(&function.description).filter(|text| !text.is_empty()))
        .array("parameters", parameters)
        .and(output(function))
        .maybe("examples", examples.as_ref().map(attribute))
        .and(words.into_iter().flatten().collect())
        .word("visibility", function.visibility)
        .maybe("monotonicity", function.argument_monotonicity.as_ref().map(Inline::array))
        .flag("order_dependent", function.order_dependent)
        .flag("distinct_dependent", function.distinct_dependent)
        .and(attributes(&extra))
}

fn fields(schema: &Option<Schema>) -> impl Iterator<Item = &Field> {
    schema.iter().flat_map(|schema| schema.fields().iter().map(AsRef::as_ref))
}

/// Removes a key from a field's metadata if it has this value, and returns whether it did.
fn take(field: &mut Field, key: &str, value: &str) -> bool {
    field.metadata().get(key).is_some_and(|found| found == value)
        && field.metadata_mut().remove(key).is_some()
}

fn argument(field: &Field, default: Option<&ArrayRef>) -> Keys {
    let mut rest = field.clone();
    let flags = Keys::default()
        .flag("named", take(&mut rest, "vgi_arg", "named"))
        .flag("varargs", take(&mut rest, "vgi_varargs", "true"))
        .flag("constant", take(&mut rest, "vgi_const", "true"))
        .maybe("comment", rest.metadata_mut().remove("vgi_doc").as_ref());
    let is_open = field.data_type().is_null();
    let open = ["any", "table"].into_iter().find(|it| is_open && take(&mut rest, "vgi_type", it));
    let (mut named, arrow) = field_type(rest);
    if let Some(open) = open {
        named = Keys::default().with("type", &open.to_ascii_uppercase());
    }
    let default = default.and_then(|array| {
        let is_declared = array.data_type() == field.data_type();
        let is_literal = field.data_type().is_integer()
            || matches!(
                field.data_type(),
                DataType::Boolean | DataType::Utf8 | DataType::Float32 | DataType::Float64
            );
        literal(&Field::new("", array.data_type().clone(), true), array, is_declared && is_literal)
    });
    let keys = Keys::default().with("name", field.name()).and(named).maybe("default", default);
    keys.and(flags).table("arrow", arrow)
}

/// Formats a parameter's default. If `is_plain`, a simple value is written as a literal, with text
/// in SQL quotes. Any other value is written with its type.
fn literal(field: &Field, array: &ArrayRef, is_plain: bool) -> Option<Inline> {
    Some(match Constant::read(array, 0)? {
        Constant::Null if is_plain => "NULL".into(),
        Constant::Text(text) if is_plain => (&format!("'{}'", text.replace('\'', "''"))).into(),
        value @ Constant::Bool(_) if is_plain => constant(&value),
        Constant::Int(number) if is_plain && i64::try_from(number).is_ok() => Inline::bare(number),
        value @ Constant::Float(number) if is_plain && number.is_finite() => constant(&value),
        value => cast(field, &value),
    })
}

fn output(function: &Function) -> Keys {
    let columns: Vec<_> = fields(&function.output_schema).collect();
    let described = || columns.iter().map(|column| values::field(column));
    if matches!(function.function_type, FunctionType::Table | FunctionType::TableBuffering) {
        return Keys::default().array("columns", described());
    }
    let any = Field::new("result", DataType::Null, true).with_metadata([("vgi:any", "true")]);
    let returns = match columns[..] {
        [only] if *only == any => "ANY".into(),
        [only] if only.name() == "result" && field_type(only.clone()).1.is_empty() => {
            (&crate::sql_type_name(only)).into()
        }
        _ => Inline::array(described()),
    };
    Keys::default().with("returns", returns)
}

pub(super) fn family(family: &Macro) -> Keys {
    // `vgi.v2` keeps the parameters' documentation in `arguments_schema`. The builder can derive
    // that schema, so `signature` is written only if the derived one would differ.
    let mut derived = Macro { arguments_schema: None, ..family.clone() };
    let described = family.arguments_schema.as_ref();
    for parameter in derived.overloads.iter_mut().flat_map(|overload| &mut overload.parameters) {
        let field = described.and_then(|schema| schema.fields().find(&parameter.name));
        let text = field.and_then(|(_, field)| field.metadata().get("vgi_doc"));
        parameter.documentation = parameter.documentation.take().or(text.cloned());
    }
    let keys = Keys::default().word("kind", family.macro_type);
    let keys = match derived.overloads.as_slice() {
        [only] => keys.and(overload(only)),
        overloads => keys.array("overloads", overloads.iter().map(overload)),
    };
    describe_legacy_parameters(&mut derived);
    let signature = described.filter(|schema| Some(*schema) != derived.arguments_schema.as_ref());
    let signature =
        signature.map(|it| Inline::array(it.fields().iter().map(|it| values::field(it))));
    keys.maybe("signature", signature)
}

fn overload(overload: &MacroOverload) -> Keys {
    let parameters = overload.parameters.iter().map(parameter);
    Keys::default().array("parameters", parameters).with("sql", &overload.definition)
}

fn parameter(parameter: &MacroParameter) -> Inline {
    let declared = fields(&parameter.declared_type).next().cloned();
    let (named, arrow) = declared.map(field_type).unwrap_or_default();
    let default = parameter.default_value.as_ref().and_then(|row| {
        let (field, array) = (row.schema_ref().fields().first()?, row.columns().first()?);
        let is_natural = Constant::read(array, 0)?.natural_type() == *array.data_type();
        literal(field, array, is_natural && field.metadata().is_empty())
    });
    let details =
        named.maybe("default", default).maybe("comment", parameter.documentation.as_ref());
    match details.table("arrow", arrow) {
        details if details.is_empty() => (&parameter.name).into(),
        details => Keys::default().with("name", &parameter.name).and(details).into(),
    }
}
