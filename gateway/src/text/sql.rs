//! Parts of a catalog, worded as in SQL. The text is for reading, not for running.

use pubgate_catalog::arrow_array::cast::AsArray;
use pubgate_catalog::arrow_array::types::{Decimal128Type, Float64Type, Int32Type, Int64Type};
use pubgate_catalog::arrow_array::{Array, ArrayRef};
use pubgate_catalog::arrow_schema::{DataType, Field, FieldRef, Schema};
use pubgate_catalog::model::{
    ConstraintDefinition, ConstraintKind, Function, FunctionType, IndexDefinition, MacroOverload,
    MacroParameter, ParameterDefaults, Path, SqlExpression, Table, TableFunction, View, keys,
};
use pubgate_catalog::sql_type_name;
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct Column {
    pub(crate) name: String,
    #[serde(rename = "type")]
    pub(crate) sql_type: String,
    pub(crate) nullable: bool,
    pub(crate) row_id: bool,
    pub(crate) default: Option<String>,
    pub(crate) generated: Option<String>,
    pub(crate) comment: Option<String>,
}

impl Column {
    /// `listed_not_null` says that a constraint of the table makes this column NOT NULL, as the
    /// `not_null` list of wire 2.2 does.
    pub(crate) fn of(field: &Field, listed_not_null: bool) -> Self {
        let metadata = field.metadata();
        let expression = |key, legacy_key| match metadata.get(key) {
            Some(encoded) => {
                Some(SqlExpression::from_metadata(encoded).map_or("?".into(), |record| record.sql))
            }
            None => metadata.get(legacy_key).cloned(),
        };
        Self {
            name: field.name().clone(),
            sql_type: sql_type_name(field),
            nullable: field.is_nullable() && !listed_not_null,
            row_id: metadata.contains_key(keys::ROW_ID),
            default: expression(keys::DEFAULT, keys::LEGACY_DEFAULT),
            generated: expression(keys::GENERATED, keys::LEGACY_GENERATED),
            comment: metadata.get(keys::COMMENT).cloned(),
        }
    }
}

/// A name, quoted unless it is one plain word.
pub(crate) fn name(name: &str) -> String {
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    if is_plain && !name.is_empty() {
        name.into()
    } else {
        format!("\"{}\"", name.replace('"', "\"\""))
    }
}

pub(crate) fn path(path: &[String]) -> String {
    path.iter().map(|part| name(part)).collect::<Vec<_>>().join(".")
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("({})", items.into_iter().collect::<Vec<_>>().join(", "))
}

pub(crate) fn paths(paths: &[Path]) -> String {
    list(paths.iter().map(|one| path(one)))
}

fn names(names: &[String]) -> String {
    list(names.iter().map(|one| name(one)))
}

/// A constraint as SQL. `None` for a plain NOT NULL, which is shown with its column instead.
pub(crate) fn constraint(definition: &ConstraintDefinition) -> Option<String> {
    let ConstraintDefinition { kind, column_paths, declared_name, .. } = definition;
    let is_plain = declared_name.is_none() && column_paths.iter().all(|path| path.len() == 1);
    if *kind == ConstraintKind::NotNull && is_plain {
        return None;
    }
    let named = declared_name.as_deref().map(|declared| format!("CONSTRAINT {} ", name(declared)));
    let subject = match &definition.check_expression {
        Some(condition) => format!("({})", condition.sql),
        None => paths(column_paths),
    };
    let target = definition.foreign_key.as_ref().map(|key| {
        format!(
            " REFERENCES {} {}",
            name(&key.referenced_table.name),
            paths(&key.referenced_column_paths)
        )
    });
    let kind = kind.as_str().replace('_', " ");
    Some(format!("{}{kind} {subject}{}", named.unwrap_or_default(), target.unwrap_or_default()))
}

pub(crate) fn legacy_constraints(table: &Table) -> impl Iterator<Item = String> {
    let lists = &table.legacy_constraints;
    let column = |&position: &i32| {
        let field = usize::try_from(position).ok().and_then(|at| table.columns.fields().get(at));
        field.map_or_else(|| format!("#{position}"), |field| name(field.name()))
    };
    let key =
        move |kind: &str, group: &Vec<i32>| format!("{kind} {}", list(group.iter().map(column)));
    let foreign_keys = lists.foreign_keys.iter().map(|key| {
        let (own, theirs) = (names(&key.fk_columns), names(&key.pk_columns));
        format!("FOREIGN KEY {own} REFERENCES {} {theirs}", name(&key.referenced_table))
    });
    (lists.primary_key.iter().map(move |group| key("PRIMARY KEY", group)))
        .chain(lists.unique.iter().map(move |group| key("UNIQUE", group)))
        .chain(lists.check.iter().map(|condition| format!("CHECK ({condition})")))
        .chain(foreign_keys)
}

pub(crate) fn view(view: &View) -> String {
    let columns = if view.aliases.is_empty() { String::new() } else { names(&view.aliases) + " " };
    format!("{columns}AS {}", view.definition)
}

pub(crate) fn function(function: &Function) -> String {
    let typed = |field: &Field| format!("{} {}", name(field.name()), sql_type_name(field));
    let fields = |schema: &Schema| list(schema.fields().iter().map(|field| typed(field)));
    let default = |field: &Field| match &function.parameter_default_values {
        ParameterDefaults::Values(row) => row.column_by_name(field.name()),
        _ => None,
    };
    let parameters = function.arguments.iter().flat_map(|schema| schema.fields());
    let arguments = list(parameters.map(|field| typed(field) + &default_clause(default(field))));
    let gives_value =
        matches!(function.function_type, FunctionType::Scalar | FunctionType::Aggregate);
    match function.output_schema.as_ref().map(|schema| (schema, &schema.fields()[..])) {
        None | Some((_, [])) => arguments,
        Some((_, [only])) if gives_value => format!("{arguments} -> {}", sql_type_name(only)),
        Some((schema, _)) => format!("{arguments} -> TABLE{}", fields(schema)),
    }
}

pub(crate) fn overload(overload: &MacroOverload) -> String {
    let parameter = |parameter: &MacroParameter| {
        let declared = parameter.declared_type.as_ref().and_then(|schema| schema.fields().first());
        let declared = declared.map(|field| format!(" {}", sql_type_name(field)));
        let default = parameter.default_value.as_ref().and_then(|row| row.columns().first());
        name(&parameter.name) + &declared.unwrap_or_default() + &default_clause(default)
    };
    format!("{} AS {}", list(overload.parameters.iter().map(parameter)), overload.definition)
}

/// The call that reads a table's rows.
pub(crate) fn scan(scan: &TableFunction) -> String {
    let row =
        scan.arguments.iter().flat_map(|row| row.schema_ref().fields().iter().zip(row.columns()));
    let argument = |(field, value): (&FieldRef, &ArrayRef)| {
        let value = literal(value).unwrap_or_else(|| "...".into());
        match field.name().strip_prefix("arg_").and_then(|position| position.parse().ok()) {
            Some(position) => (position, value),
            None => (u32::MAX, format!("{} = {value}", name(field.name()))),
        }
    };
    let mut arguments: Vec<_> = row.map(argument).collect();
    arguments.sort_by_key(|(position, _)| *position);
    name(&scan.function_name) + &list(arguments.into_iter().map(|(_, sql)| sql))
}

fn default_clause(default: Option<&ArrayRef>) -> String {
    let clause = |value| format!(" := {}", literal(value).unwrap_or_else(|| "...".into()));
    default.map(clause).unwrap_or_default()
}

/// The array's first value as a SQL literal. `None` if the array is empty or its type is not one of
/// the common ones.
fn literal(value: &ArrayRef) -> Option<String> {
    Some(match value.data_type() {
        _ if value.is_empty() => return None,
        _ if value.logical_null_count() > 0 => "NULL".into(),
        DataType::Boolean => value.as_boolean().value(0).to_string(),
        DataType::Int32 => value.as_primitive::<Int32Type>().value(0).to_string(),
        DataType::Int64 => value.as_primitive::<Int64Type>().value(0).to_string(),
        DataType::Float64 => format!("{:?}", value.as_primitive::<Float64Type>().value(0)),
        DataType::Decimal128(..) => value.as_primitive::<Decimal128Type>().value_as_string(0),
        DataType::Utf8 => format!("'{}'", value.as_string::<i32>().value(0).replace('\'', "''")),
        DataType::List(_) => {
            let items = value.as_list::<i32>().value(0);
            let each = (0..items.len()).map(|at| literal(&items.slice(at, 1)));
            format!("[{}]", each.collect::<Option<Vec<_>>>()?.join(", "))
        }
        _ => return None,
    })
}

pub(crate) fn index(definition: &IndexDefinition) -> String {
    let keys = definition.keys.iter().map(|key| match (&key.column_path, &key.expression) {
        (Some(column), _) => path(column),
        (None, Some(expression)) => expression.sql.clone(),
        (None, None) => "?".into(),
    });
    format!("ON {} {}", name(&definition.table.name), list(keys))
}
