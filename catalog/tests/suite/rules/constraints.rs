use pubgate_catalog::arrow_schema::DataType;
use pubgate_catalog::model::{
    Constraint, ConstraintKind, Enforcement, ForeignKey, ForeignKeyAction, ForeignKeyMatch,
    ObjectRef, SqlExpression, Validation,
};
use pubgate_catalog::{Catalog, Rule, Wire};

use super::columns::{generated, tuple};
use super::objects::add_schema;
use super::{Case, assert_cases, assert_harmless};
use crate::support::{add_column, edit_columns, path};

fn record<'a>(catalog: &'a mut Catalog, id: &str) -> &'a mut Constraint {
    catalog.tables[0].constraints.iter_mut().find(|constraint| constraint.id() == id).unwrap()
}

fn unique_columns(catalog: &mut Catalog) -> &mut Vec<Vec<String>> {
    &mut record(catalog, "uq").definition.column_paths
}

pub(super) fn condition(catalog: &mut Catalog) -> &mut SqlExpression {
    record(catalog, "ck").definition.check_expression.as_mut().unwrap()
}

fn target(catalog: &mut Catalog) -> &mut ForeignKey {
    record(catalog, "fk").definition.foreign_key.as_mut().unwrap()
}

fn key(catalog: &mut Catalog) -> &mut ObjectRef {
    record(catalog, "fk").referenced_constraint.as_mut().unwrap()
}

fn refer_to(catalog: &mut Catalog, table: &str, id: &str, columns: &[&str]) {
    target(catalog).referenced_table.name = table.into();
    target(catalog).referenced_column_paths = columns.iter().map(|name| path(&[name])).collect();
    *key(catalog) = ObjectRef::constraint(&path(&["main"]), table, id);
}

pub(super) fn add(catalog: &mut Catalog, kind: ConstraintKind, id: &str, column: &[&str]) {
    let mut constraint = record(catalog, "uq").clone();
    constraint.reference.name = id.into();
    constraint.definition.kind = kind;
    constraint.definition.column_paths = vec![path(column)];
    catalog.tables[0].constraints.push(constraint);
}

#[rustfmt::skip]
pub(super) const CASES: &[Case] = &[
    (Rule::ConstraintLimit, "1025 constraint records", |c| (5..1025).for_each(|n| add(c, ConstraintKind::Unique, &n.to_string(), &["id"]))),
    (Rule::ConstraintLimit, "8 MiB", |c| condition(c).sql = " ".repeat(8 << 20)),
    (Rule::ConstraintLimit, "1025 columns", |c| *unique_columns(c) = vec![path(&["id"]); 1025]),
    (Rule::ConstraintLimit, "this has 65", |c| add(c, ConstraintKind::NotNull, "deep", &["size"; 65])),
    (Rule::ConstraintLimit, "this has 0", |c| unique_columns(c)[0].clear()),
    (Rule::ConstraintOwner, "the kind \"table\"", |c| record(c, "uq").reference.kind = "table".into()),
    (Rule::ConstraintOwner, "\"Stock\", not \"stock\"", |c| record(c, "uq").reference.owner_table = Some("Stock".into())),
    (Rule::ConstraintOwner, "owner_table null", |c| record(c, "uq").reference.owner_table = None),
    (Rule::ConstraintOwner, "schema Main, not main", |c| record(c, "uq").reference.schema_path = path(&["Main"])),
    (Rule::ConstraintNestedSchema, "main.attic.depots", |c| {
        let mut table = c.tables[1].clone();
        table.schema_path = add_schema(c, &["main", "attic"]);
        table.constraints[0].reference.schema_path = table.schema_path.clone();
        c.tables.push(table);
    }),
    (Rule::InvalidName, "its id is empty", |c| record(c, "uq").reference.name.clear()),
    (Rule::InvalidName, "its declared name is empty", |c| record(c, "uq").definition.declared_name = Some(String::new())),
    (Rule::DuplicateConstraintId, "constraint \"pk\"", |c| record(c, "uq").reference.name = "pk".into()),
    (Rule::DuplicateConstraintName, "\"RULE\"", |c| {
        record(c, "pk").definition.declared_name = Some("rule".into());
        record(c, "uq").definition.declared_name = Some("RULE".into());
    }),
    (Rule::ConstraintNotEnforced, "METADATA_ONLY", |c| record(c, "uq").enforcement = Enforcement::MetadataOnly),
    (Rule::ConstraintNotEnforced, "UNVALIDATED", |c| record(c, "uq").validation = Validation::Unvalidated),
    (Rule::ConstraintShape, "at least one column", |c| unique_columns(c).clear()),
    (Rule::ConstraintShape, "exactly one column", |c| record(c, "nn").definition.column_paths.push(path(&["id"]))),
    (Rule::ConstraintShape, "no column_paths", |c| record(c, "ck").definition.column_paths.push(path(&["qty"]))),
    (Rule::ConstraintShape, "a CHECK has", |c| record(c, "ck").definition.check_expression = None),
    (Rule::ConstraintShape, "a FOREIGN_KEY has", |c| record(c, "fk").referenced_constraint = None),
    (Rule::ConstraintShape, "a UNIQUE has no", |c| record(c, "uq").definition.check_expression = Some(condition(c).clone())),
    (Rule::ConstraintColumn, "column Label: no one field", |c| *unique_columns(c) = vec![path(&["Label"])]),
    (Rule::ConstraintColumn, "row id", |c| *unique_columns(c) = vec![path(&["rid"])]),
    (Rule::ConstraintColumn, "listed twice", |c| unique_columns(c).push(path(&["label"]))),
    (Rule::ConstraintColumn, "only a NOT_NULL", |c| *unique_columns(c) = vec![path(&["size", "width"])]),
    (Rule::ConstraintColumn, "no one field", |c| add(c, ConstraintKind::NotNull, "inner", &["label", "width"])),
    (Rule::ConstraintColumn, "logical type", |c| {
        add_column(c, tuple());
        add(c, ConstraintKind::NotNull, "inner", &["pair", "element1"]);
    }),
    (Rule::SecondPrimaryKey, "primary key \"pk\"", |c| add(c, ConstraintKind::PrimaryKey, "second", &["qty"])),
    (Rule::ConstraintOnGenerated, "a UNIQUE names", |c| {
        add_column(c, generated("twice", DataType::Int32, "qty * 2"));
        *unique_columns(c) = vec![path(&["twice"])];
    }),
    (Rule::ConstraintOnGenerated, "compares a generated", |c| {
        add_column(c, generated("twice", DataType::Int32, "qty * 2"));
        condition(c).sql = "twice > 0".into();
    }),
    (Rule::ForeignKeyAction, "match is FULL", |c| target(c).match_type = ForeignKeyMatch::Full),
    (Rule::ForeignKeyAction, "on_update is SET_NULL", |c| target(c).on_update = ForeignKeyAction::SetNull),
    (Rule::ForeignKeyReference, "the kind \"view\"", |c| target(c).referenced_table.kind = "view".into()),
    (Rule::ForeignKeyReference, "not null", |c| target(c).referenced_table.owner_table = Some("stock".into())),
    (Rule::ForeignKeyReference, "\"Depots\", not \"depots\"", |c| key(c).owner_table = Some("Depots".into())),
    (Rule::ForeignKeyReference, "schema other", |c| key(c).schema_path = path(&["other"])),
    (Rule::ForeignKeyReference, "refers to 2", |c| refer_to(c, "depots", "depots_pk", &["id", "town"])),
    (Rule::ForeignKeyReference, "nested", |c| target(c).referenced_column_paths[0].push("part".into())),
    (Rule::ForeignKeyTarget, "table \"yards\"", |c| refer_to(c, "yards", "depots_pk", &["id"])),
    (Rule::ForeignKeyTarget, "table \"low\"", |c| refer_to(c, "low", "pk", &["id"])),
    (Rule::ForeignKeyTarget, "\"DEPOTS_PK\" of the table \"depots\" is not declared", |c| refer_to(c, "depots", "DEPOTS_PK", &["id"])),
    (Rule::ForeignKeyTarget, "other columns", |c| refer_to(c, "depots", "depots_pk", &["town"])),
    (Rule::ForeignKeyTarget, "neither PRIMARY_KEY nor UNIQUE", |c| refer_to(c, "stock", "nn", &["qty"])),
    (Rule::TableSpelling, "as \"DEPOTS\"", |c| refer_to(c, "DEPOTS", "depots_pk", &["id"])),
    (Rule::ExpressionContext, "profile is \"sql.v1\"", |c| condition(c).profile = "sql.v1".into()),
    (Rule::ExpressionContext, "schema is other", |c| condition(c).schema_path = path(&["other"])),
    (Rule::ExpressionContext, "timezone", |c| condition(c).evaluation_context.timezone = "CET".into()),
    (Rule::CheckGrammar, "one comparison", |c| condition(c).sql = "qty".into()),
    (Rule::CheckColumn, "column weight", |c| condition(c).sql = "weight > 0".into()),
    (Rule::CheckColumn, "extension", |c| edit_columns(c, |fields| drop(fields[1].metadata_mut().insert("ARROW:extension:name", "x")))),
    (Rule::WiderSpelling, "a comment", |c| condition(c).sql = "qty > 0 -- positive".into()),
];

#[test]
fn each_fault_in_a_constraint_gives_its_finding() {
    assert_cases(Wire::REFERENCE, CASES);
}

#[test]
fn constraints_may_use_all_that_the_rules_allow() {
    assert_harmless(
        Wire::REFERENCE,
        &[
            |c| record(c, "uq").reference.name = "PK".into(),
            |c| target(c).on_delete = ForeignKeyAction::Restrict,
            |c| refer_to(c, "stock", "uq", &["label"]),
            |c| c.tables.reverse(),
            |c| {
                record(c, "pk").definition.declared_name = Some("é".into());
                record(c, "uq").definition.declared_name = Some("É".into());
            },
            |c| {
                unique_columns(c).push(path(&["total"]));
                record(c, "fk").definition.column_paths.push(path(&["hits"]));
                refer_to(c, "stock", "uq", &["total", "label"]);
            },
        ],
    );
}
