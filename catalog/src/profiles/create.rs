//! Checks a CREATE TABLE against the selected profiles, so that a worker never accepts a constraint
//! that it will not enforce.

use arrow_schema::{Field, Schema};

use super::{CONSTRAINT_CREATE, CONSTRAINT_ENFORCE, Capabilities, ProfileError, SCALAR_EXPRESSION};
use crate::model::{ConstraintDefinition, ConstraintKind, keys};
use crate::rules::columns::{children, is_ordinary_struct, is_row_id};

/// Checks that the selected profiles allow a CREATE TABLE.
///
/// Constraints need both [`CONSTRAINT_CREATE`] and [`CONSTRAINT_ENFORCE`], and a CHECK needs
/// [`SCALAR_EXPRESSION`] too. Without [`CONSTRAINT_ENFORCE`] the columns must also pass
/// [`check_unenforced_columns`].
pub fn check_create_table(
    selected: &Capabilities,
    columns: &Schema,
    constraints: &[ConstraintDefinition],
) -> Result<(), ProfileError> {
    if !constraints.is_empty() {
        let has_check =
            constraints.iter().any(|constraint| constraint.kind == ConstraintKind::Check);
        let needed: Vec<_> = [CONSTRAINT_CREATE, CONSTRAINT_ENFORCE]
            .into_iter()
            .chain(has_check.then_some(SCALAR_EXPRESSION))
            .collect();
        let missing = selected.missing(&needed);
        if !missing.is_empty() {
            let what = "CREATE TABLE with constraints".to_owned();
            return Err(ProfileError::Unmet { what, needs: missing.join(" and ") });
        }
    }
    if selected.contains(CONSTRAINT_ENFORCE) { Ok(()) } else { check_unenforced_columns(columns) }
}

/// Refuses NOT NULL, logical-type and generated columns, for a catalog that enforces nothing.
///
/// A map's keys, a list's items and the row id may be non-nullable, because there it does not
/// declare a constraint.
pub fn check_unenforced_columns(columns: &Schema) -> Result<(), ProfileError> {
    columns
        .fields()
        .iter()
        .try_for_each(|field| check_field(field, &mut Vec::new(), !is_row_id(field)))
}

fn check_field<'a>(
    field: &'a Field,
    path: &mut Vec<&'a str>,
    constrainable: bool,
) -> Result<(), ProfileError> {
    path.push(field.name());
    let has_key = |prefix: &str| field.metadata().keys().any(|key| key.starts_with(prefix));
    let kind =
        if has_key("vgi.column.generat") || field.metadata().contains_key(keys::LEGACY_GENERATED) {
            Some("generated")
        } else if has_key("vgi.logical_type.")
            || field.extension_type_name() == Some(keys::VARIANT_EXTENSION)
        {
            Some("logical-type")
        } else {
            (constrainable && !field.is_nullable()).then_some("NOT NULL")
        };
    if let Some(kind) = kind {
        return Err(ProfileError::Unenforced(format!("the {kind} column {:?}", path.join("."))));
    }
    for child in children(field.data_type()) {
        check_field(child, path, constrainable && is_ordinary_struct(field))?;
    }
    path.pop();
    Ok(())
}
