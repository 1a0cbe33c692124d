//! Translates a table's columns. An `Err` is the reason for leaving the table out: a column is
//! never dropped or turned from generated to stored, because that would change what queries return.
//!
//! A schema that needs no change keeps its allocation. The caller compares pointers to detect this,
//! and then copies the schema's encoded bytes.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Metadata};
use foldhash::HashSet;

use super::{LostParts, Part, Target};
use crate::Wire;
use crate::builder::{expression_metadata, required_paths, rewrite_nullability};
use crate::encode::Writer;
use crate::limits::MIB;
use crate::model::{Path, SqlExpression, Table, keys};
use crate::profiles::{TYPE_TUPLE, TYPE_VARIANT_PARQUET};
use crate::report::{Dotted, Quoted};
use crate::rules::PartRules;
use crate::rules::columns::{Columns, children, is_ordinary_struct, is_row_id};

/// The most bytes of expression records that an upgrade adds to one table, so that the table's
/// Arrow schema stays within limits.
const EXPRESSION_BYTES: usize = 6 * MIB;
/// An upper bound on the size of an expression record in base64, excluding its SQL and schema path.
const EXPRESSION_OVERHEAD: usize = 2048;

/// Returns an error if a column contains a tuple or a variant that the client would misread as a
/// plain struct.
pub(super) fn check_logical_types(table: &Table, target: Target) -> Result<(), String> {
    for (key, value, what, profile) in [
        (keys::LOGICAL_TYPE, "tuple", "tuple", TYPE_TUPLE),
        (keys::EXTENSION, keys::VARIANT_EXTENSION, "variant", TYPE_VARIANT_PARQUET),
    ] {
        let is_one = |field: &Field| field.metadata().get(key).is_some_and(|found| found == value);
        let mut columns = table.columns.fields().iter();
        if !target.has(profile)
            && let Some(column) = columns.find(|column| any_within(column, &is_one))
        {
            let (column, lacking) = (Quoted(column.name()), target.lacking(profile));
            return Err(format!("its column {column} holds a {what}, which {lacking}"));
        }
    }
    Ok(())
}

/// Turns expression records into the raw SQL of `vgi.v2`.
pub(super) fn downgrade(
    table: &mut Table,
    rules: &mut PartRules,
    lost_parts: &mut LostParts,
) -> Result<(), String> {
    let has_record = |field: &Field| field.metadata().keys().any(|key| is_record_key(key));
    let schema = table.schema_path.clone();
    edit_metadata(table, &has_record, &mut |field, _, metadata| {
        let name = Quoted(field.name());
        let mut raw_sql = |record: String| {
            let expression = rules.expression(&record)?;
            let plain = SqlExpression::scalar(&schema, &expression.sql);
            // Ignore the expression's schema. A default may name any schema, which affects only how
            // its function calls resolve.
            (SqlExpression { schema_path: schema.clone(), ..expression } == plain)
                .then_some(plain.sql)
        };
        metadata.remove(keys::GENERATION);
        if let Some(record) = metadata.remove(keys::GENERATED) {
            let refusal = || format!("vgi.v2 cannot express how its column {name} is generated");
            metadata.insert(keys::LEGACY_GENERATED, raw_sql(record).ok_or_else(refusal)?);
        }
        match metadata.remove(keys::DEFAULT).map(raw_sql) {
            Some(Some(sql)) => drop(metadata.insert(keys::LEGACY_DEFAULT, sql)),
            Some(None) => {
                metadata.remove(keys::LEGACY_DEFAULT);
                let reason = "has a dialect or settings that vgi.v2 cannot express";
                lost_parts.add(Part::Default, format_args!("the default of {name} {reason}"));
            }
            None => {}
        }
        Ok(())
    })
}

/// Turns raw SQL into expression records, and drops the metadata that `vgi.v3` would refuse.
pub(super) fn upgrade(
    table: &mut Table,
    rules: &mut PartRules,
    lost_parts: &mut LostParts,
) -> Result<(), String> {
    let is_checked = |key: &String| {
        is_record_key(key)
            || [keys::TAGS, keys::LEGACY_DEFAULT, keys::LEGACY_GENERATED].contains(&key.as_str())
    };
    let (schema, fields) = (table.schema_path.clone(), table.columns.fields().clone());
    let columns = std::cell::LazyCell::new(|| Columns::index(&fields));
    let (mut any_generated, mut bytes) = (false, 0);
    let mut record = |sql: &str| {
        bytes += EXPRESSION_OVERHEAD + 2 * (sql.len() + schema.concat().len() + 4 * schema.len());
        let writer = Writer::new(Wire::REFERENCE);
        (bytes <= EXPRESSION_BYTES).then(|| expression_metadata(writer, &schema, sql))
    };
    let has_checked_key = |field: &Field| field.metadata().keys().any(is_checked);
    edit_metadata(table, &has_checked_key, &mut |field, is_nested, metadata| {
        let name = Quoted(field.name());
        metadata.retain(|key, value| {
            let fault = match key.as_str() {
                keys::TAGS if !PartRules::are_valid_tags(value) => {
                    "is not a JSON object of strings"
                }
                keys::LEGACY_GENERATED if is_nested => "has no meaning on a nested field",
                _ if is_record_key(key) => "has no meaning in vgi.v2",
                _ => return true,
            };
            lost_parts.add(Part::ColumnMetadata, format_args!("{} of {name} {fault}", Quoted(key)));
            false
        });
        let generated = metadata.remove(keys::LEGACY_GENERATED);
        if let Some(sql) = &generated {
            let too_large = || "its generated columns exceed the limits of vgi.v3".to_owned();
            let sql = rules.cast_to_column_type(sql, field, &columns);
            metadata.insert(keys::GENERATED, record(&sql).ok_or_else(too_large)?);
            metadata.insert(keys::GENERATION, "virtual");
            any_generated = true;
        }
        if let Some(sql) = metadata.remove(keys::LEGACY_DEFAULT) {
            let converted = match generated {
                None => record(&sql).ok_or("exceeds the size limit of vgi.v3"),
                Some(_) => Err("is not allowed on a generated column"),
            };
            match converted {
                Ok(record) => drop(metadata.insert(keys::DEFAULT, record)),
                Err(fault) => {
                    lost_parts.add(Part::Default, format_args!("the default of {name} {fault}"))
                }
            }
        }
        Ok(())
    })?;
    if any_generated {
        // The rules require generated columns to be nullable, so check a copy with nullability
        // reset. The table's own flags are set later, from its constraints.
        let mut nullable = table.clone();
        set_nullability(&mut nullable);
        let refusal =
            |cause| format!("vgi.v3 cannot express one of its generated columns ({cause})");
        rules.generated_columns(&nullable).map_err(refusal)?;
    }
    Ok(())
}

/// Corrects the case of each required filter's column, and removes duplicates within each group.
/// `vgi.v2` only warns about these faults, but `vgi.v3` refuses them.
pub(super) fn upgrade_required_filters(table: &mut Table) -> Result<(), String> {
    if table.required_filters.is_empty() {
        return Ok(());
    }
    let columns = Columns::index(table.columns.fields());
    for group in &mut table.required_filters {
        for path in group.iter_mut() {
            if let Some(column) = path.first().and_then(|name| columns.named(name)) {
                path[0].clone_from(column.name());
            }
            if columns.at_path(path, |_| true).is_none() {
                let path = Dotted(path);
                return Err(format!(
                    "it requires a filter on {path}, which is not one of its fields"
                ));
            }
        }
        let mut seen = HashSet::default();
        group.retain(|path| seen.insert(path.clone()));
    }
    Ok(())
}

/// Makes a field non-nullable if and only if a NOT NULL or PRIMARY KEY record names it, as `vgi.v3`
/// requires.
pub(super) fn set_nullability(table: &mut Table) {
    let required = required_paths(&table.constraints);
    let named: HashSet<_> = required.iter().filter_map(|path| path.first()).collect();
    let is_affected = |field: &FieldRef| {
        named.contains(field.name()) || any_within(field, &|field| !field.is_nullable())
    };
    if table.columns.fields().iter().any(is_affected) {
        let fields = table.columns.fields().iter().map(|field| match is_affected(field) {
            false => field.clone(),
            true => {
                let mut field = Field::clone(field);
                rewrite_nullability(&mut field, &mut Path::new(), &required);
                Arc::new(field)
            }
        });
        table.columns.fields = fields.collect();
    }
}

/// The paths of the non-nullable fields that a NOT NULL constraint could name.
pub(super) fn non_nullable_paths(table: &Table) -> Vec<Path> {
    fn visit<'a>(field: &'a Field, path: &mut Vec<&'a str>, found: &mut Vec<Path>) {
        path.push(field.name());
        if !field.is_nullable() {
            found.push(path.iter().map(|&name| name.to_owned()).collect());
        }
        if is_ordinary_struct(field) {
            children(field.data_type()).into_iter().for_each(|child| visit(child, path, found));
        }
        path.pop();
    }
    let (mut path, mut found) = (Vec::new(), Vec::new());
    let columns = table.columns.fields().iter().filter(|field| !is_row_id(field));
    columns.for_each(|field| visit(field, &mut path, &mut found));
    found
}

/// Whether a metadata key belongs to the expression records of `vgi.v3`, in any version.
fn is_record_key(key: &str) -> bool {
    key == keys::DEFAULT
        || key.starts_with("vgi.column.generated.")
        || key.starts_with("vgi.column.generation.")
}

fn any_within(field: &Field, test: &impl Fn(&Field) -> bool) -> bool {
    test(field) || children(field.data_type()).into_iter().any(|child| any_within(child, test))
}

/// A callback that takes a field, whether the field is nested, and a copy of its metadata to edit.
type Edit<'a> = dyn FnMut(&Field, bool, &mut Metadata) -> Result<(), String> + 'a;

/// Edits the metadata of each field, at any depth, for which `wanted` returns true.
fn edit_metadata(
    table: &mut Table,
    wanted: &impl Fn(&Field) -> bool,
    edit: &mut Edit,
) -> Result<(), String> {
    fn visit(
        field: &FieldRef,
        is_nested: bool,
        wanted: &impl Fn(&Field) -> bool,
        edit: &mut Edit,
    ) -> Result<FieldRef, String> {
        if !any_within(field, wanted) {
            return Ok(field.clone());
        }
        let mut edited = Field::clone(field);
        if wanted(field) {
            edit(field, is_nested, edited.metadata_mut())?;
        }
        let data_type = map_children(field.data_type(), &mut |it| visit(it, true, wanted, edit))?;
        Ok(Arc::new(edited.with_data_type(data_type)))
    }
    let fields = table.columns.fields();
    if fields.iter().any(|field| any_within(field, wanted)) {
        let edited = fields.iter().map(|field| visit(field, false, wanted, edit));
        table.columns.fields = edited.collect::<Result<_, _>>()?;
    }
    Ok(())
}

fn map_children(
    data_type: &DataType,
    map: &mut dyn FnMut(&FieldRef) -> Result<FieldRef, String>,
) -> Result<DataType, String> {
    use DataType::*;
    Ok(match data_type {
        Struct(fields) => Struct(fields.iter().map(map).collect::<Result<_, _>>()?),
        Union(fields, mode) => {
            let fields = fields.iter().map(|(id, field)| Ok((id, map(field)?)));
            Union(fields.collect::<Result<_, String>>()?, *mode)
        }
        List(item) => List(map(item)?),
        LargeList(item) => LargeList(map(item)?),
        ListView(item) => ListView(map(item)?),
        LargeListView(item) => LargeListView(map(item)?),
        FixedSizeList(item, length) => FixedSizeList(map(item)?, *length),
        Map(entries, sorted) => Map(map(entries)?, *sorted),
        RunEndEncoded(ends, values) => RunEndEncoded(map(ends)?, map(values)?),
        Dictionary(index, values) => Dictionary(index.clone(), map_children(values, map)?.into()),
        leaf => leaf.clone(),
    })
}
