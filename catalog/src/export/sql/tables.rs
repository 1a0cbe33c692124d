//! A table as `CREATE TABLE`, or as a view over its scan.

use arrow_schema::Field;
use foldhash::HashSet;

use super::Script;
use super::text::{self, fragment, list, name, qualified, sql_type, string};
use crate::export::{constraints, expression};
use crate::model::{
    ConstraintDefinition, ConstraintKind, ForeignKey, ForeignKeyAction, Path, Table, TableFunction,
    keys,
};
use crate::report::Dotted;
use crate::rules::columns::{Columns, is_row_id};
use crate::sql_type_name;

pub(super) const DEFAULT: [&str; 2] = [keys::DEFAULT, keys::LEGACY_DEFAULT];
pub(super) const GENERATED: [&str; 2] = [keys::GENERATED, keys::LEGACY_GENERATED];

/// The columns that `SELECT *` returns, which excludes the row id.
pub(super) fn columns(table: &Table) -> impl Iterator<Item = &Field> {
    table.columns.fields().iter().map(AsRef::as_ref).filter(|field| !is_row_id(field))
}

fn is_generated(field: &Field) -> bool {
    GENERATED.iter().any(|key| field.metadata().contains_key(key))
}

impl<'a> Script<'a> {
    pub(super) fn create_table(&mut self, table: &'a Table) -> Result<String, String> {
        let index = Columns::index(table.columns.fields());
        let mut definitions: Vec<_> =
            constraints(table).into_iter().map(|it| it.definition).collect();
        // Foreign keys go last, because a self-referencing one must follow the key that it refers
        // to.
        definitions.sort_by_key(|definition| definition.kind == ConstraintKind::ForeignKey);
        let in_key = definitions.iter().filter(|it| it.kind == ConstraintKind::PrimaryKey);
        let in_key: HashSet<_> = in_key.flat_map(|key| &key.column_paths).flatten().collect();

        let (mut not_null, mut after_columns) = (foldhash::HashMap::default(), Vec::new());
        for definition in &definitions {
            match self.constraint(table, &index, definition) {
                Ok(sql) if definition.kind == ConstraintKind::NotNull => {
                    not_null.insert(&definition.column_paths[0][0], sql);
                }
                Ok(sql) => after_columns.push(sql),
                Err(cause) => {
                    let kind = definition.kind.as_str().replace('_', " ");
                    let on = definition.column_paths.iter().map(|path| Dotted(path).to_string());
                    let part = format!("the {kind} ({}) of table", list(on));
                    self.omit(&part, &table.schema_path, &table.name, &cause);
                }
            }
        }
        let mut lines = Vec::new();
        for field in columns(table) {
            let mut line = format!("{} {}", name(field.name()), sql_type(field));
            if let Some(generated) = expression(field, &[], GENERATED) {
                line += &format!(" GENERATED ALWAYS AS ({})", fragment(&generated.sql)?);
            } else if let Some(default) = expression(field, &[], DEFAULT) {
                line += &format!(" DEFAULT ({})", fragment(&default.sql)?);
            }
            let is_required = !field.is_nullable() && !is_generated(field);
            match not_null.get(field.name()) {
                Some(sql) => line += &format!(" {sql}"),
                None if is_required && !in_key.contains(field.name()) => line += " NOT NULL",
                None => {}
            }
            lines.push(line);
        }
        if lines.is_empty() {
            return Err("it has no columns".into());
        }
        lines.extend(after_columns);
        let table_name = qualified(&table.schema_path, &table.name);
        Ok(format!("CREATE TABLE {table_name} (\n    {}\n)", lines.join(",\n    ")))
    }

    fn constraint(
        &self,
        table: &Table,
        columns: &Columns,
        definition: &ConstraintDefinition,
    ) -> Result<String, String> {
        let ConstraintDefinition { kind, column_paths, declared_name, .. } = definition;
        let fields = key_fields(columns, column_paths, *kind != ConstraintKind::NotNull)?;
        let names = list(fields.iter().map(|field| name(field.name())));
        let sql = match (kind, &definition.check_expression, &definition.foreign_key) {
            (_, Some(check), _) => format!("CHECK ({})", fragment(&check.sql)?),
            (_, _, Some(key)) => {
                format!("FOREIGN KEY ({names}) {}", self.reference(table, &fields, key)?)
            }
            (ConstraintKind::PrimaryKey, ..) => format!("PRIMARY KEY ({names})"),
            (ConstraintKind::Unique, ..) => format!("UNIQUE ({names})"),
            _ if fields.len() == 1 => "NOT NULL".into(),
            _ => return Err("it is incomplete".into()),
        };
        let named =
            declared_name.as_ref().map(|declared| format!("CONSTRAINT {} ", name(declared)));
        Ok(named.unwrap_or_default() + &sql)
    }

    fn reference(&self, table: &Table, own: &[&Field], key: &ForeignKey) -> Result<String, String> {
        let (schema, wanted) = (&key.referenced_table.schema_path, &key.referenced_table.name);
        if *schema != table.schema_path {
            return Err("DuckDB cannot refer to another schema".into());
        }
        let is_own = wanted.eq_ignore_ascii_case(&table.name);
        let target = if is_own { Some(table) } else { self.created_table(schema, wanted) };
        let target =
            target.ok_or("its table is not created first, and DuckDB cannot add one later")?;
        let theirs = key_fields(
            &Columns::index(target.columns.fields()),
            &key.referenced_column_paths,
            true,
        )?;
        let folded = |names: &mut dyn Iterator<Item = &String>| {
            names.map(|name| name.to_ascii_lowercase()).collect::<HashSet<_>>()
        };
        let referred = folded(&mut theirs.iter().map(|field| field.name()));
        let is_key = constraints(target).iter().map(|it| &it.definition).any(|key| {
            matches!(key.kind, ConstraintKind::PrimaryKey | ConstraintKind::Unique)
                && folded(&mut key.column_paths.iter().flatten()) == referred
        });
        if !is_key || own.iter().zip(&theirs).any(|(a, b)| sql_type_name(a) != sql_type_name(b)) {
            return Err("DuckDB can refer only to a primary or unique key of the same types".into());
        }
        let names = list(theirs.iter().map(|field| name(field.name())));
        let mut sql = format!("REFERENCES {} ({names})", qualified(schema, &target.name));
        for (event, action) in [("UPDATE", key.on_update), ("DELETE", key.on_delete)] {
            if action == ForeignKeyAction::Restrict {
                sql += &format!(" ON {event} RESTRICT");
            }
        }
        Ok(sql)
    }

    /// Writes a table as a view over its scan. Each column is cast, because a file may store it as
    /// another type.
    pub(super) fn create_view_of(&mut self, table: &Table) -> Result<String, String> {
        let scan = table.scan_function.as_ref().ok_or("it has no scan")?;
        if self.is_worker_function(&scan.function_name) {
            return Err("a worker serves its rows".into());
        }
        let mut lines = Vec::new();
        for field in columns(table) {
            let value = match expression(field, &[], GENERATED) {
                Some(generated) => format!("({})", fragment(&generated.sql)?),
                None => name(field.name()),
            };
            lines.push(format!("CAST({value} AS {}) AS {}", sql_type(field), name(field.name())));
        }
        let (view, call) = (qualified(&table.schema_path, &table.name), call(table, scan)?);
        if !table.required_filters.is_empty() {
            let cause = "a view cannot require one";
            self.omit("the required filter of table", &table.schema_path, &table.name, cause);
        }
        scan.required_extensions.iter().for_each(|extension| self.load(extension));
        Ok(format!(
            "CREATE OR REPLACE VIEW {view} AS SELECT\n    {}\nFROM {call}",
            lines.join(",\n    ")
        ))
    }
}

/// Resolves the columns of a constraint or an index. Returns an error if DuckDB cannot constrain
/// one of them.
pub(super) fn key_fields<'a>(
    columns: &Columns<'a>,
    paths: &[Path],
    is_key: bool,
) -> Result<Vec<&'a Field>, String> {
    let field = |path: &Path| match &path[..] {
        [name] => columns.named(name).filter(|field| {
            !(is_generated(field) || is_row_id(field) || is_key && field.data_type().is_nested())
        }),
        _ => None,
    };
    let fields = paths.iter().map(field).collect::<Option<_>>();
    fields.ok_or_else(|| "DuckDB has none on a generated column or a nested value".into())
}

fn call(table: &Table, scan: &TableFunction) -> Result<String, String> {
    let row =
        scan.arguments.iter().flat_map(|row| row.schema_ref().fields().iter().zip(row.columns()));
    let mut arguments = Vec::new();
    for (field, array) in row {
        let value = text::value(field, array)?;
        arguments.push(match field.name().strip_prefix("arg_").and_then(|it| it.parse().ok()) {
            Some(position) => (position, value),
            None => (u32::MAX, format!("{} = {value}", name(field.name()))),
        });
    }
    arguments.sort_by_key(|(position, _)| *position);
    let mut arguments: Vec<_> = arguments.into_iter().map(|(_, sql)| sql).collect();
    if scan.function_name == "read_csv" && arguments.len() == 1 {
        // A scan cannot include these arguments, because vgi-polars refuses them. Add them here, or
        // DuckDB would guess the header and the column types.
        let stored = columns(table).filter(|field| !is_generated(field));
        let types = stored.map(|it| format!("{}: {}", string(it.name()), string(&sql_type(it))));
        arguments.push(format!(
            "header = true, allow_quoted_nulls = false, columns = {{{}}}",
            list(types)
        ));
    }
    Ok(format!("{}({})", name(&scan.function_name), list(arguments)))
}
