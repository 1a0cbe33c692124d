//! The rules for a table's fields at every depth: nullability must agree with the constraint
//! records, and metadata must be well formed.

use std::fmt;

use arrow_schema::Field;
use foldhash::HashSet;
use serde::de::{Deserializer, Error, MapAccess, Visitor};

use super::Context;
use super::columns::{Columns, children, is_ordinary_struct, is_row_id};
use crate::Rule;
use crate::decode::expression_in_metadata;
use crate::limits::OBJECT_VALUES;
use crate::model::{ConstraintKind, Table, keys};
use crate::report::{ColumnPath, Place, Quoted};

pub(super) fn check(at: Place<'_>, table: &Table, columns: &Columns<'_>, context: &mut Context) {
    let definitions = table.constraints.iter().map(|constraint| &constraint.definition);
    let required = definitions
        .filter(|definition| {
            matches!(definition.kind, ConstraintKind::NotNull | ConstraintKind::PrimaryKey)
        })
        .flat_map(|definition| &definition.column_paths)
        .filter_map(|path| columns.at_path(path, is_ordinary_struct))
        .map(std::ptr::from_ref)
        .collect();
    let mut checker = FieldChecker { at, required, context };
    for field in columns.fields {
        checker.visit(&FieldPath { field, parent: None }, !is_row_id(field));
    }
}

/// A field and the chain of its parents.
struct FieldPath<'a> {
    field: &'a Field,
    parent: Option<&'a FieldPath<'a>>,
}

impl ColumnPath for FieldPath<'_> {
    fn names(&self) -> Vec<&str> {
        let mut names = self.parent.map(FieldPath::names).unwrap_or_default();
        names.push(self.field.name());
        names
    }
}

struct FieldChecker<'a> {
    at: Place<'a>,
    /// The fields that a NOT_NULL or PRIMARY_KEY record names.
    required: HashSet<*const Field>,
    context: &'a mut Context,
}

impl FieldChecker<'_> {
    /// `constrainable` is true if the constraint records decide this field's nullability.
    fn visit(&mut self, path: &FieldPath<'_>, constrainable: bool) {
        let (field, at) = (path.field, self.at.column(path));
        if constrainable
            && field.is_nullable() == self.required.contains(&std::ptr::from_ref(field))
        {
            let cause = match field.is_nullable() {
                true => "it is nullable, though a NOT_NULL or PRIMARY_KEY record names it",
                false => "it is non-nullable, though no NOT_NULL or PRIMARY_KEY record names it",
            };
            at.flag(Rule::Nullability, cause);
        }
        for (key, value) in field.metadata().iter() {
            check_entry(at, key, value, path.parent.is_some(), self.context);
        }
        let children_constrainable = constrainable && is_ordinary_struct(field);
        for field in children(field.data_type()) {
            self.visit(&FieldPath { field, parent: Some(path) }, children_constrainable);
        }
    }
}

fn check_entry(at: Place<'_>, key: &str, value: &str, nested: bool, context: &mut Context) {
    match key {
        keys::TAGS => {
            if let Err(error) = parse_tags(value) {
                at.flag(Rule::ColumnTags, format_args!("its tags metadata is ill-formed: {error}"));
            }
        }
        keys::DEFAULT => {
            if let Err(fault) = expression_in_metadata(&mut context.reader, value) {
                at.flag(Rule::ColumnDefault, format_args!("{key} does not decode: {fault}"));
            }
            context.reader.report_pending(at);
        }
        keys::LEGACY_DEFAULT => {
            at.flag(
                Rule::LegacyDefault,
                "it has the raw-SQL metadata key default, which DuckDB's client may ignore",
            );
        }
        keys::LEGACY_GENERATED => {
            at.flag(
                Rule::GeneratedLegacyKey,
                format_args!("it has the metadata key {key}, which only vgi.v2 has"),
            );
        }
        keys::GENERATED | keys::GENERATION if nested => {
            at.flag(
                Rule::GeneratedEncoding,
                format_args!("it has {key}, but only a top-level column can be generated"),
            );
        }
        keys::GENERATED | keys::GENERATION => {}
        keys::LOGICAL_TYPE if value == "tuple" => {
            context.require("type.tuple");
            at.flag(Rule::LogicalType, "it is a tuple, which DuckDB's client cannot read");
        }
        keys::EXTENSION if value == keys::VARIANT_EXTENSION => {
            context.require("type.variant.parquet");
            at.flag(Rule::LogicalType, "it is a variant, which DuckDB's client cannot read");
        }
        _ if key.starts_with("vgi.column.generated.")
            || key.starts_with("vgi.column.generation.") =>
        {
            at.flag(
                Rule::GeneratedEncoding,
                format_args!("the metadata key {} is of an unknown version", Quoted(key)),
            );
        }
        _ => {}
    }
}

pub(super) fn parse_tags(json: &str) -> serde_json::Result<()> {
    let mut json = serde_json::Deserializer::from_str(json);
    json.deserialize_map(UniqueTexts).and_then(|()| json.end())
}

/// Accepts a JSON object with unique keys and string values.
struct UniqueTexts;

impl<'de> Visitor<'de> for UniqueTexts {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object of strings")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let mut seen = HashSet::default();
        while let Some((key, _)) = entries.next_entry::<String, String>()? {
            if let Some(repeated) = seen.replace(key) {
                return Err(A::Error::custom(format_args!(
                    "the key {} is repeated",
                    Quoted(&repeated)
                )));
            }
            if seen.len() > OBJECT_VALUES {
                return Err(A::Error::custom(format_args!(
                    "there are more than {OBJECT_VALUES} keys"
                )));
            }
        }
        Ok(())
    }
}
