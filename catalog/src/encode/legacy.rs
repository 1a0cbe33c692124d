//! The `vgi.v2` forms of tables, macros and indexes, where they differ from those of `vgi.v3`.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;

use super::{EncodeResult, Inexpressible, Row, Writer};
use crate::model::{
    Index, IndexDefinition, IndexKey, LegacyConstraints, LegacyForeignKey, Macro, MacroOverload,
    MacroParameter, ObjectRef, OptionState, Path, SqlExpression, Table,
};

fn require(holds: bool, otherwise: &str) -> EncodeResult<()> {
    if holds { Ok(()) } else { Err(Inexpressible(otherwise.to_owned())) }
}

/// Refuses the constraint lists of `vgi.v2`, and names the record that replaces each list in use.
pub(super) fn refuse_lists(lists: &LegacyConstraints) -> EncodeResult<()> {
    let in_use: Vec<_> = [
        (lists.not_null.len(), "not_null"),
        (lists.unique.len(), "unique"),
        (lists.check.len(), "check"),
        (lists.primary_key.len(), "primary_key"),
        (lists.foreign_keys.len(), "foreign_key"),
    ]
    .into_iter()
    .filter(|(length, _)| *length > 0)
    .map(|(_, kind)| format!("`{kind}_constraints` with `Constraint::{kind}`"))
    .collect();
    if in_use.is_empty() {
        return Ok(());
    }
    Err(Inexpressible(format!("the constraint lists of vgi.v2; replace {}", in_use.join(", and "))))
}

impl Writer {
    pub(super) fn legacy_table(self, table: &Table, row: Row) -> EncodeResult<Row> {
        require(table.constraints.is_empty(), "constraint records; use `legacy_constraints`")?;
        let lists = &table.legacy_constraints;
        let filters = self.list(&table.required_filters, |writer, group| {
            writer.list(group, |_, path| dotted(path))
        })?;
        Ok(row
            .with("not_null_constraints", &lists.not_null)
            .with("unique_constraints", &lists.unique)
            .with("check_constraints", &lists.check)
            .with("primary_key_constraints", &lists.primary_key)
            .with(
                "foreign_key_constraints",
                self.list(&lists.foreign_keys, Self::legacy_foreign_key)?,
            )
            .with("required_filters", filters))
    }

    fn legacy_foreign_key(self, key: &LegacyForeignKey) -> EncodeResult<Vec<u8>> {
        let row = Row::from_extra(&key.extra)
            .with("fk_columns", &key.fk_columns)
            .with("pk_columns", &key.pk_columns)
            .with("referenced_table", &key.referenced_table)
            .with("referenced_schema_path", &key.referenced_schema_path);
        self.record("ForeignKeyInfo", row)
    }

    pub(super) fn legacy_macro(self, family: &Macro, row: Row) -> EncodeResult<Row> {
        let [overload] = family.overloads.as_slice() else {
            return Err(Inexpressible("a macro without exactly one overload".into()));
        };
        let mut plain =
            MacroOverload::new(&family.schema_path, family.macro_type, &overload.definition);
        for parameter in &overload.parameters {
            require(parameter.declared_type.is_none(), "a macro parameter's declared type")?;
            plain.parameters.push(MacroParameter {
                name: parameter.name.clone(),
                default_value: parameter.default_value.clone(),
                ..MacroParameter::default()
            });
        }
        let defaults: Vec<_> =
            overload.parameters.iter().filter_map(|it| it.default_value.as_ref()).collect();
        let defaults =
            (!defaults.is_empty()).then(|| self.batch(&concat_columns(&defaults)?)).transpose()?;
        require(
            plain == *overload,
            "a macro overload with anything but a definition, parameter names and default values",
        )?;
        Ok(row
            .with(
                "parameters",
                self.list(&overload.parameters, |_, parameter| Ok(parameter.name.clone()))?,
            )
            .with("parameter_default_values", defaults)
            .with("definition", &overload.definition))
    }
}

pub(super) fn index(index: &Index, row: Row) -> EncodeResult<Row> {
    let definition = &index.definition;
    require(index.options == OptionState::default(), "typed index options; use `legacy_options`")?;
    let mut expressions = Vec::new();
    let mut plain = IndexDefinition {
        table: ObjectRef::table(&index.schema_path, &definition.table.name),
        algorithm: definition.algorithm.clone(),
        constraint_type: definition.constraint_type,
        ..IndexDefinition::default()
    };
    for key in &definition.keys {
        let Some(SqlExpression { sql, .. }) = &key.expression else {
            return Err(Inexpressible(
                "an index key that is a column path; write it as an expression".into(),
            ));
        };
        let expression = Some(SqlExpression::scalar(&index.schema_path, sql));
        plain.keys.push(IndexKey { expression, ..IndexKey::default() });
        expressions.push(sql.clone());
    }
    require(
        plain == *definition,
        "an index with anything but a table in its schema, an algorithm, a type and raw SQL keys",
    )?;
    Ok(row
        .with("table_name", &definition.table.name)
        .with("index_type", &definition.algorithm)
        .with("constraint_type", definition.constraint_type.as_str())
        .with("expressions", &expressions)
        .with("options", &index.legacy_options))
}

fn dotted(path: &Path) -> EncodeResult<String> {
    require(
        !path.iter().any(|name| name.contains('.')),
        "a required filter on a column with a dot in its name",
    )?;
    Ok(path.join("."))
}

fn concat_columns(batches: &[&RecordBatch]) -> EncodeResult<RecordBatch> {
    let fields: Vec<_> =
        batches.iter().flat_map(|batch| batch.schema_ref().fields()).cloned().collect();
    let columns = batches.iter().flat_map(|batch| batch.columns()).cloned().collect();
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?)
}
