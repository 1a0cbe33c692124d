//! The rules as they apply to 2.2.

use pubgate_catalog::arrow_schema::{DataType, Field, Metadata};
use pubgate_catalog::model::{LegacyConstraints, LegacyForeignKey, keys};
use pubgate_catalog::{Catalog, Rule};

use super::objects::add_schema;
use super::{Case, assert_cases, assert_harmless};
use crate::support::{add_column, one_value, path, wire};

fn lists(catalog: &mut Catalog) -> &mut LegacyConstraints {
    &mut catalog.tables[0].legacy_constraints
}

fn foreign_key(catalog: &mut Catalog) -> &mut LegacyForeignKey {
    &mut lists(catalog).foreign_keys[0]
}

#[rustfmt::skip]
pub(super) const CASES: &[Case] = &[
    (Rule::ConstraintColumn, "position 12", |c| lists(c).not_null.push(12)),
    (Rule::ConstraintColumn, "position -1", |c| lists(c).unique.push(vec![-1])),
    (Rule::ConstraintShape, "empty group", |c| lists(c).unique.push(Vec::new())),
    (Rule::SecondPrimaryKey, "2 groups", |c| lists(c).primary_key.push(vec![1])),
    (Rule::ConstraintColumn, "column yard", |c| foreign_key(c).fk_columns = path(&["yard"])),
    (Rule::ForeignKeyReference, "refers to 0", |c| foreign_key(c).pk_columns.clear()),
    (Rule::ForeignKeyReference, "has 0 columns", |c| *foreign_key(c) = LegacyForeignKey::default()),
    (Rule::ForeignKeyTarget, "table \"yards\"", |c| foreign_key(c).referenced_table = "yards".into()),
    (Rule::ForeignKeyTarget, "no column \"code\"", |c| foreign_key(c).pk_columns = path(&["code"])),
    (Rule::LegacyForeignKey, "no key that it declares", |c| foreign_key(c).pk_columns = path(&["town"])),
    (Rule::LegacyForeignKey, "another schema, other", |c| {
        c.tables[1].schema_path = add_schema(c, &["other"]);
        foreign_key(c).referenced_schema_path = path(&["other"]);
    }),
    (Rule::TableSpelling, "\"Depots\"", |c| foreign_key(c).referenced_table = "Depots".into()),
    (Rule::RequiredFilter, "empty group", |c| c.tables[0].required_filters.push(Vec::new())),
    (Rule::RequiredFilter, "no such column", |c| c.tables[0].required_filters.push(vec![path(&["bulk", "width"])])),
    (Rule::LegacyRequiredFilter, "size.depth", |c| c.tables[0].required_filters.push(vec![path(&["size", "depth"])])),
    (Rule::LegacyRequiredFilter, "twice", |c| c.tables[0].required_filters.push(vec![path(&["id"]); 2])),
    (Rule::MacroParameter, "\"c\", which is not a parameter", |c| c.macros[0].overloads[0].parameters[1].default_value = Some(one_value("c"))),
    (Rule::IndexTarget, "table \"yards\"", |c| c.indexes[0].definition.table.name = "yards".into()),
    (Rule::DuplicateName, "view main.Stock", |c| c.views[0].name = "Stock".into()),
    (Rule::ArgumentMonotonicity, "0 entries", |c| c.functions[0].argument_monotonicity = Some(Vec::new())),
];

#[test]
fn each_fault_in_a_legacy_catalog_gives_its_finding() {
    assert_cases(wire("vgi.v2/2.2"), CASES);
}

#[test]
fn raw_sql_nullability_and_column_metadata_are_not_judged() {
    assert_harmless(
        wire("vgi.v2/2.2"),
        &[
            |c| lists(c).check.push("length(label) > 0 AND ((".into()),
            |c| c.indexes[0].definition.algorithm.clear(),
            |c| c.macros[0].overloads[0].definition.clear(),
            |c| c.tables[0].required_filters.push(vec![path(&["size", "width"])]),
            |c| {
                let metadata = Metadata::new()
                    .with(keys::LEGACY_GENERATED, "qty / 2")
                    .with(keys::LEGACY_DEFAULT, "now()");
                add_column(
                    c,
                    Field::new("n", DataType::Float64, false)
                        .with_metadata(metadata.with(keys::TAGS, "[")),
                );
            },
        ],
    );
}
