//! A table's constraints: the records of `vgi.v3` and the lists of `vgi.v2`.

use super::common::{OBJECT_REF, SQL_EXPRESSION, enumeration, paths};
use crate::Rule;
use crate::ipc::{Cell, Fault, Mapping, Reader, Result, Row};
use crate::limits::{LIST_ITEMS, RECORD_BYTES};
use crate::model::{
    Constraint, ConstraintDefinition, ConstraintKind, Enforcement, ForeignKey, ForeignKeyAction,
    ForeignKeyMatch, LegacyConstraints, LegacyForeignKey, Validation,
};

pub(super) fn constraints(reader: &mut Reader, list: Cell<'_>) -> Result<Vec<Constraint>> {
    let (count, bytes) =
        (list.items().len(), list.items().map(|item| item.bytes().len()).sum::<usize>());
    if count > LIST_ITEMS || bytes > RECORD_BYTES {
        let cause = format!(
            "{count} constraint records take {bytes} bytes; the limits are {LIST_ITEMS} and 8 MiB"
        );
        return Err(Fault::new(Rule::ConstraintLimit, cause));
    }
    reader.list(list, CONSTRAINT)
}

const CONSTRAINT: Mapping<Constraint> = ("ConstraintInfo", |reader, mut row| {
    let reference = reader.optional(row.take("ref"), OBJECT_REF)?.unwrap_or_default();
    let named = |fault: Fault| fault.within_constraint(&reference.name);
    Ok(Constraint {
        definition: reader.nested(row.take("definition"), DEFINITION).map_err(named)?,
        enforcement: enumeration(row.take("enforcement"), Enforcement::from_wire)?,
        validation: enumeration(row.take("validation"), Validation::from_wire)?,
        referenced_constraint: reader
            .optional(row.take("referenced_constraint"), OBJECT_REF)
            .map_err(named)?,
        reference,
        extra: row.rest(),
    })
});

const DEFINITION: Mapping<ConstraintDefinition> = ("ConstraintDefinition", |reader, mut row| {
    Ok(ConstraintDefinition {
        kind: enumeration(row.take("kind"), ConstraintKind::from_wire)?,
        column_paths: paths(row.take("column_paths")),
        declared_name: row.take("declared_name").optional_string(),
        check_expression: reader.optional(row.take("check_expression"), SQL_EXPRESSION)?,
        foreign_key: reader.optional(row.take("foreign_key"), FOREIGN_KEY)?,
        extra: row.rest(),
    })
});

const FOREIGN_KEY: Mapping<ForeignKey> = ("ForeignKeyDefinition", |reader, mut row| {
    Ok(ForeignKey {
        referenced_table: reader.nested(row.take("referenced_table"), OBJECT_REF)?,
        referenced_column_paths: paths(row.take("referenced_column_paths")),
        match_type: enumeration(row.take("match"), ForeignKeyMatch::from_wire)?,
        on_update: enumeration(row.take("on_update"), ForeignKeyAction::from_wire)?,
        on_delete: enumeration(row.take("on_delete"), ForeignKeyAction::from_wire)?,
        extra: row.rest(),
    })
});

pub(super) fn legacy_constraints(
    reader: &mut Reader,
    row: &mut Row<'_>,
) -> Result<LegacyConstraints> {
    Ok(LegacyConstraints {
        not_null: positions(row.take("not_null_constraints")),
        unique: row.take("unique_constraints").items().map(positions).collect(),
        check: row.take("check_constraints").strings(),
        primary_key: row.take("primary_key_constraints").items().map(positions).collect(),
        foreign_keys: reader.list(row.take("foreign_key_constraints"), LEGACY_FOREIGN_KEY)?,
    })
}

fn positions(list: Cell<'_>) -> Vec<i32> {
    list.items().filter_map(|item| item.integer()?.try_into().ok()).collect()
}

const LEGACY_FOREIGN_KEY: Mapping<LegacyForeignKey> = ("ForeignKeyInfo", |_, mut row| {
    Ok(LegacyForeignKey {
        fk_columns: row.take("fk_columns").strings(),
        pk_columns: row.take("pk_columns").strings(),
        referenced_table: row.take("referenced_table").string(),
        referenced_schema_path: row.take("referenced_schema_path").strings(),
        extra: row.rest(),
    })
});
