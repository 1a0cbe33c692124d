//! Shared helpers: the fixtures, a small valid catalog that tests break, and ways to get its
//! findings.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pubgate_catalog::arrow_array::{ArrayRef, Int64Array, RecordBatch};
use pubgate_catalog::arrow_schema::{DataType, Field, Schema};
use pubgate_catalog::builder::{self, Argument, CatalogBuilder, Column, Constraint, Parameter};
use pubgate_catalog::model::FunctionType;
use pubgate_catalog::{Catalog, Finding, Rule, Wire, check, decode, encode};

pub(crate) fn wire(name: &str) -> Wire {
    name.parse().unwrap()
}

pub(crate) fn fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// A fixture's envelope, by a name such as `vgi.v3-3.0/shop-v1.arrow`.
pub(crate) fn fixture(name: &str) -> Vec<u8> {
    zstd::decode_all(std::fs::File::open(fixture_path(&format!("{name}.zst"))).unwrap()).unwrap()
}

pub(crate) fn path(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).to_owned()).collect()
}

/// A catalog without findings in every wire.
///
/// Its first table, `stock`, has the constraints `pk`, `uq`, `nn`, `ck` and `fk` in that order. The
/// last refers to the second table, `depots`.
pub(crate) fn stock(wire: Wire) -> Catalog {
    let size = DataType::Struct(vec![Field::new("width", DataType::Int32, true)].into());
    let columns = [
        ("id", DataType::Int64),
        ("qty", DataType::Int32),
        ("total", DataType::Int64),
        ("unit count", DataType::Int16),
        ("ratio", DataType::Float64),
        ("price", DataType::Decimal128(18, 2)),
        ("hits", DataType::UInt32),
        ("label", DataType::Utf8),
        ("active", DataType::Boolean),
        ("size", size),
        ("depot", DataType::Int64),
    ];
    let identified =
        |constraint: Constraint, id| if wire.is_legacy() { constraint } else { constraint.id(id) };
    let stock = builder::Table::new("stock")
        .columns(columns.map(|(name, data_type)| Column::new(name, data_type)))
        .column(Column::new("rid", DataType::Int64).row_id())
        .constraint(identified(Constraint::primary_key(["id"]), "pk"))
        .constraint(identified(Constraint::unique(["label"]), "uq"))
        .constraint(identified(Constraint::not_null("qty"), "nn"))
        .constraint(identified(Constraint::check("qty > 0"), "ck"))
        .constraint(identified(Constraint::foreign_key(["depot"], "depots"), "fk"));
    let depots = builder::Table::new("depots")
        .columns([Column::new("id", DataType::Int64), Column::new("town", DataType::Utf8)])
        .constraint(identified(Constraint::primary_key(["id"]), "depots_pk"));
    let function = builder::Function::new("scale", FunctionType::Scalar)
        .argument(Argument::new("value", DataType::Int64))
        .argument(Argument::new("by", DataType::Int64).named().default(2))
        .returns(DataType::Int64);
    let built = CatalogBuilder::new(1)
        .table(stock)
        .table(depots)
        .view(builder::View::new("low", "SELECT * FROM stock WHERE qty < 5"))
        .function(function)
        .macro_(builder::Macro::scalar(
            "plus",
            [Parameter::new("a"), Parameter::new("b").default(1)],
            "a + b",
        ))
        .index(builder::Index::new("by_label", "stock", ["label"]))
        .build(wire)
        .unwrap();
    assert_eq!(built.summary.warnings, []);
    let mut catalog = decode(&built.bytes, wire).unwrap();
    catalog.schemas[0].estimated_object_count = None;
    catalog.tables[0]
        .constraints
        .sort_by_key(|it| ["pk", "uq", "nn", "ck", "fk"].iter().position(|id| *id == it.id()));
    catalog
}

/// Changes the fields of the first table.
pub(crate) fn edit_columns(catalog: &mut Catalog, edit: impl FnOnce(&mut Vec<Field>)) {
    let columns = &mut catalog.tables[0].columns;
    let mut fields = columns.fields().iter().map(|field| (**field).clone()).collect();
    edit(&mut fields);
    *columns = Schema::new(fields);
}

pub(crate) fn add_column(catalog: &mut Catalog, field: Field) {
    edit_columns(catalog, |fields| fields.push(field));
}

/// One row of one integer.
pub(crate) fn one_value(name: &str) -> RecordBatch {
    RecordBatch::try_from_iter([(name, Arc::new(Int64Array::from(vec![1])) as ArrayRef)]).unwrap()
}

/// The errors, then the warnings.
pub(crate) fn findings_in(envelope: &[u8], wire: Wire) -> Vec<Finding> {
    match check(envelope, wire) {
        Ok(summary) => summary.warnings,
        Err(invalid) => [invalid.findings, invalid.warnings].concat(),
    }
}

pub(crate) fn findings(catalog: &Catalog, wire: Wire) -> Vec<Finding> {
    findings_in(&encode(catalog, wire).unwrap(), wire)
}

/// Asserts that exactly one rule is broken, and that the first message says this.
#[track_caller]
pub(crate) fn assert_only(findings: &[Finding], rule: Rule, saying: &str) {
    let fits = findings.first().is_some_and(|first| first.message.contains(saying));
    assert!(
        fits && findings.iter().all(|it| it.rule == rule),
        "expected {rule} saying {saying:?}, got {findings:#?}"
    );
}
