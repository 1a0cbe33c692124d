//! Functions and macros.

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use foldhash::HashMap;

use super::common::{
    SQL_EXPRESSION, enumeration, evaluation_context, named_values, one_row, schema_only, text_map,
};
use crate::Rule;
use crate::ipc::{Cell, Reader, Result, Row};
use crate::limits::{MIB, RECORD_BYTES};
use crate::model::{
    Function, FunctionType, Macro, MacroOverload, MacroParameter, MacroType, ParameterDefaults,
    Value, Visibility,
};
use crate::report::Quoted;

pub(super) fn function(reader: &mut Reader, mut row: Row<'_>) -> Result<Function> {
    let mut function = Function {
        comment: row.take("comment").optional_string(),
        tags: text_map(reader, row.take("tags")),
        name: row.take("name").string(),
        schema_path: row.take("schema_path").strings(),
        function_type: subtype(reader, row.take("function_type"), FunctionType::from_wire)?,
        arguments: signature(reader, row.take("arguments"))?,
        output_schema: signature(reader, row.take("output_schema"))?,
        parameter_default_values: parameter_defaults(reader, row.take("parameter_default_values"))?,
        argument_monotonicity: row.take("argument_monotonicity").present().map(Cell::strings),
        description: row.take("description").string(),
        order_dependent: row.take("order_dependent").text() == "ORDER_DEPENDENT",
        distinct_dependent: row.take("distinct_dependent").text() == "DISTINCT_DEPENDENT",
        visibility: enumeration(row.take("visibility"), Visibility::from_wire)?,
        extra: row.rest(),
    };
    // Some writers encode an unset `max_workers` as 0.
    if function.extra.get("max_workers") == Some(&Value::Int(0)) {
        function.extra.remove("max_workers");
    }
    Ok(function)
}

/// Decodes `function_type` or `macro_type`. Only these enumerations accept non-canonical spellings,
/// which are reported as a finding.
fn subtype<T: Default>(
    reader: &mut Reader,
    cell: Cell<'_>,
    from_wire: fn(&str) -> Option<T>,
) -> Result<T> {
    if let Some(canonical) = cell.canonical().filter(|canonical| *canonical != cell.text()) {
        let (field, found) = (cell.name(), Quoted(cell.text()));
        reader.defer_finding(
            Rule::EncodingVariation,
            format_args!("{field} is spelled {found}, not {canonical}"),
        );
    }
    enumeration(cell, from_wire)
}

fn signature(reader: &mut Reader, cell: Cell<'_>) -> Result<Option<Schema>> {
    let Some(values) = cell.non_empty().map(|cell| reader.shared_values(cell)).transpose()? else {
        return Ok(None);
    };
    if values.batches > 0 {
        reader.defer_finding(
            Rule::FunctionShape,
            format_args!("{} holds a batch as well as a schema", cell.name()),
        );
    }
    Ok(Some(values.schema))
}

fn parameter_defaults(reader: &mut Reader, cell: Cell<'_>) -> Result<ParameterDefaults> {
    if cell.non_empty().is_none() {
        return Ok(if cell.is_null() { ParameterDefaults::Null } else { ParameterDefaults::Empty });
    }
    let values = reader.shared_values(cell)?;
    if values.one_row().is_none() && !values.schema.fields().is_empty() {
        reader.defer_finding(
            Rule::FunctionShape,
            "parameter_default_values is not one batch of one row",
        );
    }
    let batch = values
        .first
        .map_or_else(|| RecordBatch::new_empty(values.schema.into()), |(batch, _)| batch);
    Ok(ParameterDefaults::Values(batch))
}

pub(super) fn macro_family(reader: &mut Reader, mut row: Row<'_>) -> Result<Macro> {
    let mut family = Macro {
        comment: row.take("comment").optional_string(),
        tags: text_map(reader, row.take("tags")),
        name: row.take("name").string(),
        schema_path: row.take("schema_path").strings(),
        macro_type: subtype(reader, row.take("macro_type"), MacroType::from_wire)?,
        overloads: overloads(reader, row.take("overloads"))?,
        arguments_schema: signature(reader, row.take("arguments_schema"))?,
        ..Macro::default()
    };
    if reader.wire.is_legacy() {
        let definition = row.take("definition").text();
        let overload = MacroOverload::new(&family.schema_path, family.macro_type, definition);
        family
            .overloads
            .push(MacroOverload { parameters: legacy_parameters(reader, &mut row)?, ..overload });
    }
    family.extra = row.rest();
    Ok(family)
}

fn overloads(reader: &mut Reader, list: Cell<'_>) -> Result<Vec<MacroOverload>> {
    let mut bytes = 0;
    let overloads = reader.each(list, |reader, item| {
        let mut row = item.fields();
        let overload = MacroOverload {
            parameters: reader.each(row.take("parameters"), |reader, item| {
                parameter(reader, item.fields(), &mut bytes)
            })?,
            definition: row.take("definition").string(),
            profile: row.take("profile").string(),
            schema_path: row.take("schema_path").strings(),
            macro_type: enumeration(row.take("macro_type"), |text| {
                MacroType::from_wire(&text.to_ascii_uppercase())
            })?,
            evaluation_context: evaluation_context(row.take("evaluation_context").fields()),
            extra: row.rest(),
        };
        bytes += overload.definition.len();
        Ok(overload)
    })?;
    if bytes > RECORD_BYTES {
        reader.defer_finding(
            Rule::MacroLimit,
            format_args!("the overloads take {bytes} bytes, more than 8 MiB"),
        );
    }
    Ok(overloads)
}

/// Decodes a macro parameter, and adds its size to `bytes`.
fn parameter(reader: &mut Reader, mut row: Row<'_>, bytes: &mut usize) -> Result<MacroParameter> {
    let cells =
        ["name", "declared_type", "default_value", "documentation"].map(|field| row.take(field));
    *bytes += cells.iter().map(|cell| cell.bytes().len()).sum::<usize>();
    let [name, declared, default, documentation] = cells;
    if declared.bytes().len() > MIB {
        reader.defer_finding(
            Rule::MacroLimit,
            format_args!("the type of parameter {} exceeds 1 MiB", Quoted(name.text())),
        );
    }
    Ok(MacroParameter {
        name: name.string(),
        declared_type: declared
            .present()
            .map(|cell| schema_only(cell, reader.shared_values(cell)?))
            .transpose()?,
        default_value: default
            .present()
            .map(|cell| one_row(cell, &reader.shared_values(cell)?))
            .transpose()?,
        default_expression: reader.optional(row.take("default_expression"), SQL_EXPRESSION)?,
        documentation: documentation.optional_string(),
        extra: row.rest(),
    })
}

/// Decodes the parameters of wire 2.2, which has a list of names and one batch with a column for
/// each default.
fn legacy_parameters(reader: &mut Reader, row: &mut Row<'_>) -> Result<Vec<MacroParameter>> {
    let names = row.take("parameters");
    let mut parameters: Vec<_> = names
        .items()
        .map(|name| MacroParameter { name: name.string(), ..MacroParameter::default() })
        .collect();
    let Some(defaults) = named_values(reader, row.take("parameter_default_values"))? else {
        return Ok(parameters);
    };
    let positions: HashMap<&str, usize> = names.items().map(Cell::text).zip(0..).collect();
    for (column, field) in defaults.schema_ref().fields().iter().enumerate() {
        match positions.get(field.name().as_str()) {
            Some(&position) => {
                parameters[position].default_value = defaults.project(&[column]).ok()
            }
            None => reader.defer_finding(
                Rule::MacroParameter,
                format_args!(
                    "there is a default for {}, which is not a parameter",
                    Quoted(field.name())
                ),
            ),
        }
    }
    Ok(parameters)
}
