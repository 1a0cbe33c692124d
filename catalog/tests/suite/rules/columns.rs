use base64::prelude::{BASE64_STANDARD, Engine};
use pubgate_catalog::arrow_schema::{DataType, Field};
use pubgate_catalog::builder::{CatalogBuilder, Column, Table};
use pubgate_catalog::model::{ConstraintKind, SqlExpression, keys};
use pubgate_catalog::{Catalog, Rule, Wire, decode};

use super::objects::add_schema;
use super::{Case, assert_cases, assert_harmless, constraints};
use crate::reading::raw::{batches, stream, with_text};
use crate::support::{add_column, edit_columns, path};

/// A `SqlExpression` record of any text, in the schema `main`.
fn record(sql: &str) -> Vec<u8> {
    let table = Table::new("t").column(Column::new("c", DataType::Int32).default("1"));
    let built = CatalogBuilder::new(1).table(table).build(Wire::REFERENCE).unwrap();
    let catalog = decode(&built.bytes, Wire::REFERENCE).unwrap();
    let model = BASE64_STANDARD
        .decode(&catalog.tables[0].columns.field(0).metadata()[keys::DEFAULT])
        .unwrap();
    stream(&[with_text(&batches(&model)[0], "sql", sql)])
}

pub(super) fn generated(name: &str, data_type: DataType, sql: &str) -> Field {
    let field = with(Field::new(name, data_type, true), keys::GENERATION, "virtual");
    with(field, keys::GENERATED, &BASE64_STANDARD.encode(record(sql)))
}

pub(super) fn tuple() -> Field {
    with(
        Field::new_struct("pair", vec![int("element1").with_nullable(false)], true),
        keys::LOGICAL_TYPE,
        "tuple",
    )
}

pub(super) fn variant() -> Field {
    let parts = vec![Field::new("metadata", DataType::Binary, false)];
    with(Field::new_struct("anything", parts, true), keys::EXTENSION, keys::VARIANT_EXTENSION)
}

fn with(mut field: Field, key: &str, value: &str) -> Field {
    field.metadata_mut().insert(key, value);
    field
}

fn int(name: &str) -> Field {
    Field::new(name, DataType::Int32, true)
}

fn twice() -> Field {
    generated("twice", DataType::Int32, "qty * 2")
}

fn add_with(catalog: &mut Catalog, field: Field, key: &str, value: &str) {
    add_column(catalog, with(field, key, value));
}

fn add_in_list(catalog: &mut Catalog, item: Field) {
    add_column(catalog, Field::new_list("many", item, true));
}

fn add_table_of(catalog: &mut Catalog, schema_path: Vec<String>, fields: Vec<Field>) {
    let mut table = pubgate_catalog::model::Table::default();
    (table.schema_path, table.name) = (schema_path, "bare".into());
    table.columns = pubgate_catalog::arrow_schema::Schema::new(fields);
    catalog.tables.push(table);
}

/// A small struct whose fields' full names come to a little over `mebibytes`.
fn long_paths(mebibytes: usize) -> Field {
    let leaves: Vec<_> = (0..mebibytes * 4).map(|n| int(&format!("f{n}"))).collect();
    Field::new_struct("outer", vec![Field::new_struct("n".repeat(256 << 10), leaves, true)], true)
}

fn add_tables_of_long_paths(catalog: &mut Catalog) {
    for n in 0..9 {
        add_table_of(catalog, catalog.tables[0].schema_path.clone(), vec![long_paths(30)]);
        catalog.tables.last_mut().unwrap().name = format!("t{n}");
    }
}

#[rustfmt::skip]
pub(super) const CASES: &[Case] = &[
    (Rule::LimitExceeded, "full names of its fields", |c| add_column(c, long_paths(32))),
    (Rule::LimitExceeded, "t8: the full names of the catalog's fields", add_tables_of_long_paths),
    (Rule::InvalidName, "its name is empty", |c| add_column(c, int(""))),
    (Rule::DuplicateName, "column QTY", |c| add_column(c, int("QTY"))),
    (Rule::Nullability, "column id: it is nullable", |c| edit_columns(c, |fields| fields[0].set_nullable(true))),
    (Rule::Nullability, "column total: it is non-nullable", |c| edit_columns(c, |fields| fields[2].set_nullable(false))),
    (Rule::Nullability, "column size.width: it is nullable", |c| constraints::add(c, ConstraintKind::NotNull, "w", &["size", "width"])),
    (Rule::Nullability, "column box.side: it is non-nullable", |c| add_column(c, Field::new_struct("box", vec![int("side").with_nullable(false)], true))),
    (Rule::Nullability, "table main.bare", |c| add_table_of(c, path(&["main"]), vec![int("n").with_nullable(false)])),
    (Rule::ColumnTags, "JSON object", |c| add_with(c, int("n"), keys::TAGS, "[]")),
    (Rule::ColumnTags, "expected a string", |c| add_with(c, int("n"), keys::TAGS, r#"{"a": 1}"#)),
    (Rule::ColumnTags, "\"a\" is repeated", |c| add_with(c, int("n"), keys::TAGS, r#"{"a": "1", "\u0061": "2"}"#)),
    (Rule::ColumnTags, "column many.item", |c| add_in_list(c, with(int("item"), keys::TAGS, "{} x"))),
    (Rule::ColumnDefault, "base64", |c| add_with(c, int("n"), keys::DEFAULT, "1 + 1")),
    (Rule::ColumnDefault, "not an Arrow IPC stream", |c| add_with(c, int("n"), keys::DEFAULT, "MSArIDE=")),
    (Rule::LegacyDefault, "column n", |c| add_with(c, int("n"), keys::LEGACY_DEFAULT, "1")),
    (Rule::LogicalType, "tuple", |c| add_column(c, tuple())),
    (Rule::LogicalType, "column many.anything: it is a variant", |c| add_in_list(c, variant())),
    (Rule::GeneratedEncoding, "without vgi.column.generated.v1", |c| add_with(c, int("n"), keys::GENERATION, "virtual")),
    (Rule::GeneratedEncoding, "\"virtual\"", |c| add_with(c, twice(), keys::GENERATION, "stored")),
    (Rule::GeneratedEncoding, "\"virtual\"", |c| add_with(c, int("n"), keys::GENERATED, &BASE64_STANDARD.encode(record("1")))),
    (Rule::GeneratedEncoding, "unknown version", |c| add_with(c, twice(), "vgi.column.generated.v2", "")),
    (Rule::GeneratedEncoding, "key default", |c| add_with(c, twice(), keys::LEGACY_DEFAULT, "1")),
    (Rule::GeneratedEncoding, "key vgi.column.default.v1", |c| add_with(c, twice(), keys::DEFAULT, &BASE64_STANDARD.encode(record("1")))),
    (Rule::GeneratedEncoding, "top-level", |c| add_in_list(c, twice())),
    (Rule::GeneratedEncoding, "base64", |c| add_with(c, twice(), keys::GENERATED, "QQ")),
    (Rule::GeneratedEncoding, "base64", |c| add_with(c, twice(), keys::GENERATED, "QR==")),
    (Rule::GeneratedEncoding, "no end marker", |c| {
        let record = record("1");
        add_with(c, twice(), keys::GENERATED, &BASE64_STANDARD.encode(&record[..record.len() - 8]));
    }),
    (Rule::GeneratedLegacyKey, "column n", |c| add_with(c, int("n"), keys::LEGACY_GENERATED, "qty")),
    (Rule::GeneratedLegacyKey, "column many.item", |c| add_in_list(c, with(int("item"), keys::LEGACY_GENERATED, "qty"))),
    (Rule::GeneratedColumnType, "UInt8", |c| add_column(c, twice().with_data_type(DataType::UInt8))),
    (Rule::GeneratedColumnType, "extension", |c| add_with(c, twice(), keys::EXTENSION, "x")),
    (Rule::GeneratedColumnType, "nullable", |c| {
        add_column(c, twice().with_nullable(false));
        constraints::add(c, ConstraintKind::NotNull, "t", &["twice"]);
    }),
    (Rule::ExpressionContext, "one name", |c| {
        let nested = add_schema(c, &["main", "attic"]);
        add_table_of(c, nested, vec![int("qty"), twice()]);
    }),
    (Rule::GeneratedGrammar, "\"/\"", |c| add_column(c, generated("n", DataType::Int32, "qty / 2"))),
    (Rule::GeneratedReference, "\"weight\"", |c| add_column(c, generated("n", DataType::Int32, "weight"))),
    (Rule::GeneratedCycle, "column n", |c| add_column(c, generated("n", DataType::Int32, "N + 1"))),
    (Rule::GeneratedCycle, "column b", |c| {
        [("a", "b"), ("b", "qty + c"), ("c", "b")].into_iter().for_each(|(name, sql)| add_column(c, generated(name, DataType::Int32, sql)));
    }),
    (Rule::NoStoredColumn, "table main.bare", |c| {
        add_table_of(c, path(&["main"]), vec![with(int("rid"), keys::ROW_ID, ""), generated("n", DataType::Int32, "1")]);
    }),
    (Rule::GeneratedResultType, "is INTEGER, but the column is BIGINT", |c| add_column(c, twice().with_data_type(DataType::Int64))),
    (Rule::GeneratedRowId, "\"rid\"", |c| add_column(c, generated("n", DataType::Int64, "rid + 1"))),
];

#[test]
fn each_fault_in_a_column_gives_its_finding() {
    assert_cases(Wire::REFERENCE, CASES);
}

#[test]
fn columns_may_use_all_that_the_rules_allow() {
    assert_harmless(
        Wire::REFERENCE,
        &[
            |c| edit_columns(c, |fields| fields.last_mut().unwrap().set_nullable(false)),
            |c| add_in_list(c, int("item").with_nullable(false)),
            |c| {
                add_with(
                    c,
                    Field::new_struct("e", vec![int("x").with_nullable(false)], true),
                    keys::EXTENSION,
                    "x",
                )
            },
            |c| add_with(c, int("n"), keys::TAGS, r#" {"a": "1", "A": ""} "#),
            |c| {
                add_with(
                    c,
                    int("n"),
                    keys::DEFAULT,
                    &BASE64_STANDARD.encode(record("any text at all")),
                )
            },
            |c| ["é", "É", "a.b"].into_iter().for_each(|name| add_column(c, int(name))),
            |c| {
                add_column(
                    c,
                    Field::new_struct("box", vec![int("side").with_nullable(false)], true),
                );
                constraints::add(c, ConstraintKind::NotNull, "side", &["box", "side"]);
            },
            |c| {
                let diamond = [("a", "b + c"), ("b", "twice"), ("c", "twice")];
                diamond
                    .into_iter()
                    .for_each(|(name, sql)| add_column(c, generated(name, DataType::Int32, sql)));
                add_column(c, twice());
            },
        ],
    );
}

#[test]
fn an_expression_in_metadata_can_be_read_back() {
    let expression = SqlExpression::from_metadata(&twice().metadata()[keys::GENERATED]).unwrap();
    assert_eq!(expression, SqlExpression::scalar(&path(&["main"]), "qty * 2"));
    assert_eq!(SqlExpression::from_metadata("?").unwrap_err().findings[0].rule, Rule::Malformed);
}
