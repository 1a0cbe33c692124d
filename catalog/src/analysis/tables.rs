//! Checks that DuckDB supports the types of columns, keys and indexes.

use arrow_schema::{DataType, Field, UnionMode};

use super::names::{Key, Names, SqlNamespace};
use super::types::Type;
use crate::model::{Constraint, ConstraintKind, Index, Path, Table};
use crate::query::tree::Expr;
use crate::query::{self, Form, Tree};
use crate::report::{Dotted, Place, Quoted};
use crate::rules::columns::children;
use crate::{Rule, sql_type_name};

/// Describes the first Arrow type in this field, at any depth, that DuckDB cannot read.
pub(crate) fn unreadable_type(field: &Field) -> Option<String> {
    let mut data_type = field.data_type();
    while let DataType::Dictionary(_, values) = data_type {
        data_type = values;
    }
    match data_type {
        DataType::Union(_, UnionMode::Dense) => Some("a dense union".to_owned()),
        DataType::Union(members, _) if members.is_empty() => Some("an empty union".to_owned()),
        DataType::Float16
        | DataType::Decimal256(..)
        | DataType::Decimal128(39.., _)
        | DataType::Decimal32(_, ..0)
        | DataType::Decimal64(_, ..0)
        | DataType::Decimal128(_, ..0) => Some(data_type.to_string()),
        _ => children(data_type).into_iter().find_map(unreadable_type),
    }
}

pub(super) fn check_column(at: Place, field: &Field) {
    if let Some(name) = unreadable_type(field) {
        at.flag(Rule::UnreadableType, format_args!("DuckDB cannot read its Arrow type, {name}"));
    }
}

pub(super) fn check_constraints(at: Place, table: &Table, names: &Names) {
    let legacy = table.legacy_records();
    for record in table.constraints.iter().chain(&legacy) {
        let at = if record.id().is_empty() { at } else { at.constraint(record.id()) };
        match record.definition.kind {
            ConstraintKind::PrimaryKey | ConstraintKind::Unique => {
                let paths = record.definition.column_paths.iter();
                paths.filter_map(|path| column(table, path)).for_each(|it| check_key(at, it));
            }
            ConstraintKind::ForeignKey => check_foreign_key(at, table, record, names),
            _ => {}
        }
    }
}

fn column<'a>(table: &'a Table, path: &Path) -> Option<&'a Field> {
    let [name] = &path[..] else { return None };
    let mut fields = table.columns.fields().iter();
    fields.find(|field| field.name().eq_ignore_ascii_case(name)).map(AsRef::as_ref)
}

fn check_key(at: Place, field: &Field) {
    let is_refused = match Type::of(field) {
        Type::Interval | Type::List(_) | Type::Struct(_) => true,
        Type::Other(_) => !children(field.data_type()).is_empty(),
        _ => false,
    };
    if is_refused {
        let cause = format_args!("DuckDB has no keys or indexes on {}", sql_type_name(field));
        at.column(field).flag(Rule::KeyType, cause);
    }
}

fn check_foreign_key(at: Place, table: &Table, record: &Constraint, names: &Names) {
    for [(_, own), (target, other)] in mismatched_columns(table, record, names) {
        let (own_type, other_type) = (sql_type_name(own), sql_type_name(other));
        let other = [&target.name, other.name()];
        let cause = format_args!("it is {own_type}, but {} is {other_type}", Dotted(&other));
        at.column(own).flag(Rule::ForeignKeyType, cause);
    }
}

/// Each column of a foreign key that differs in type from the one that it refers to, with that one.
pub(crate) fn mismatched_columns<'a>(
    table: &'a Table,
    record: &Constraint,
    names: &Names<'a>,
) -> Vec<[(&'a Table, &'a Field); 2]> {
    let Some(key) = &record.definition.foreign_key else { return Vec::new() };
    let target = &key.referenced_table;
    let target = names.table(&Key::new(SqlNamespace::Relation, &target.schema_path, &target.name));
    let paths = record.definition.column_paths.iter().zip(&key.referenced_column_paths);
    let pairs = paths.filter_map(|(own, other)| {
        Some([(table, column(table, own)?), (target?, column(target?, other)?)])
    });
    pairs.filter(|[(_, own), (_, other)]| sql_type_name(own) != sql_type_name(other)).collect()
}

pub(super) fn check_index(at: Place, index: &Index, names: &Names) {
    let (definition, target) = (&index.definition, &index.definition.table);
    let table = names.table(&Key::new(SqlNamespace::Relation, &target.schema_path, &target.name));
    // Only ART keys are type-checked. An extension's index, such as HNSW over an array, accepts
    // other types.
    let is_art = ["art", ""].iter().any(|it| definition.algorithm.eq_ignore_ascii_case(it));
    let Some(table) = table.filter(|_| definition.associated_constraint.is_none()) else { return };
    for key in &definition.keys {
        let tree = key.expression.as_ref().map(|it| query::parse(&it.sql, Form::Expression));
        let path = match (&key.column_path, &tree) {
            (Some(path), _) | (_, Some(Ok(Tree::Expression(Expr::Name(path))))) => path,
            _ => continue,
        };
        match (column(table, path), &path[..]) {
            (Some(field), _) if is_art => check_key(at, field),
            (None, [name]) => {
                at.flag(
                    Rule::UnknownColumn,
                    format_args!("its table has no column {}", Quoted(name)),
                );
            }
            _ => {}
        }
    }
}
