//! Whatever the builder can make, rendered for any wire and selection, keeps the promises that
//! [`rendered`] asserts.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use pubgate_catalog::arrow_schema::{DataType, Field};
use pubgate_catalog::builder::*;
use pubgate_catalog::model::{
    self, ForeignKeyAction, FunctionType, ScanPlanning, ViewSecurity, Visibility, keys,
};
use pubgate_catalog::translate::{self, profiles_from_bits, read_profiles};
use pubgate_catalog::{Wire, check};

use super::rendered;
use crate::reading::valid_fixtures;
use crate::support::{fixture, one_value};

const NAMES: &[&str] = &["a", "a_b", "a.b", "É", "é", "order"];

/// Adds something to a table, which may refer to the other table that is named.
type TableFeature = fn(Table, &str) -> Table;
type CatalogFeature = fn(CatalogBuilder, &str) -> CatalogBuilder;

fn column(name: &str, sql_type: &str) -> Column {
    Column::sql(name, sql_type).unwrap()
}

fn logical(key: &str, value: &str) -> Field {
    let children = vec![Field::new("element1", DataType::Int32, true)];
    Field::new("item", DataType::Struct(children.into()), true).with_metadata([(key, value)])
}

fn options() -> model::OptionState {
    let mut options = model::OptionState::default();
    options.values = one_value("depth");
    options
}

/// Each feature is kept only in the wires whose builder accepts it.
#[rustfmt::skip]
const TABLE_FEATURES: &[TableFeature] = &[
    |it, _| it.not_null("code").unique(["code"]),
    |it, _| it.unique(["up", "id"]).unique(["up", "id"]),
    |it, _| it.constraint(Constraint::unique(["up"]).named("one_up")),
    |it, _| it.not_null(["size", "width"]),
    |it, _| it.check("up > 0"),
    |it, _| it.check("length(code) > 2 OR up IS NULL"),
    |it, _| it.check("code > 0"),
    |it, other| it.foreign_key(["up"], other),
    |it, other| it.foreign_key(["id"], Reference::table(other).on_delete(ForeignKeyAction::Restrict)),
    |it, other| it.foreign_key(["code"], Reference::table(other).columns(["code"])),
    |it, _| it.foreign_key(["id"], Reference::table("far").in_schema("other")),
    |it, _| it.column(column("next", "BIGINT").generated("id + 1").comment("Computed")),
    |it, _| it.column(column("twice", "BIGINT").generated("id * 2")).not_null("twice").check("twice > 0"),
    |it, _| it.column(column("half", "DOUBLE").generated("id / 2")),
    |it, _| it.column(column("since", "DATE").default("current_date").tag("pii", "no")),
    |it, _| it.column(column("rid", "BIGINT").row_id()),
    |it, _| it.column(column("rid", "BIGINT").row_id()).unique(["rid"]),
    |it, _| it.column(logical(keys::LOGICAL_TYPE, "tuple").with_name("pair")),
    |it, _| it.column(Field::new_list("docs", logical(keys::EXTENSION, keys::VARIANT_EXTENSION), true)),
    |it, _| it.require_filter([vec!["id".to_owned()], vec!["size".into(), "width".into()]]),
    |it, _| it.column(column("x.y", "INT")).require_filter(["x.y"]),
    |it, _| it.scan(Call::new("read_parquet").argument("rows.parquet")),
    |it, _| it.edit(|table| table.scan_planning = ScanPlanning::Filtered),
    |it, _| it.edit(|table| table.options = Some(options())),
    |it, _| it.edit(|table| table.layout = Some(Default::default())),
    |it, _| it.edit(|table| {
        let mut bound = model::BindResult::from(one_value("id").schema().as_ref().clone());
        bound.extra.insert("repeatability", model::Value::Text("STABLE_WITHIN_QUERY".into()));
        table.bind_result = Some(bound);
    }),
];

#[rustfmt::skip]
const CATALOG_FEATURES: &[CatalogFeature] = &[
    |it, table| it.view(View::new("plain", format!("SELECT * FROM \"{table}\"")).column_comment("id", "Key")),
    |it, _| it.view(View::new("guarded", "SELECT 1 AS one").security(ViewSecurity::Barrier)),
    |it, _| it.view(View::new("above", "FROM guarded JOIN plain ON many(1)").in_schema("other")),
    |it, _| it.view(View::new("named", "SELECT 1, 2;").aliases(["one", "t w o"])),
    |it, _| it.macro_(Macro::scalar("single", [Parameter::new("x").comment("Any"), Parameter::new("y").default(2)], "x + y")),
    |it, _| it.macro_(Macro::scalar("many", ["x".into()], "x").overload([], "0")),
    |it, _| it.macro_(Macro::table("typed", [Parameter::new("x").data_type(DataType::Int8)], "FROM hidden(x)")),
    |it, _| it.macro_(Macro::scalar("muddled", [Parameter::new("x").default(1), "y".into()], "x")),
    |it, _| it.function(Function::new("f", FunctionType::Aggregate).argument(Argument::new("x", DataType::Utf8)).example("f('')", "")),
    |it, _| it.function(Function::new("hidden", FunctionType::Table).visibility(Visibility::TableOnly)),
    |it, _| it.function(Function::new("read_parquet", FunctionType::Table)),
    |it, table| it.index(Index::new("by_up", table, ["up", "code"])),
    |it, table| it.index(Index::new("one_id", table, ["id"]).unique()),
    |it, table| it.index(Index::new("by_lower", table, [""; 0]).expression("lower(code)")),
    |it, table| it.index(Index::new("tuned", table, ["id"]).edit(|it| drop(it.legacy_options.insert("k".into(), None)))),
    |it, table| it.index(Index::new("sized", table, ["id"]).edit(|it| (it.options, it.definition.options) = (options(), one_value("depth")))),
    |it, _| it.schema(Schema::new("set").edit(|schema| schema.options = Some(options()))),
    |it, _| it.schema(Schema::new(["other", "deep"])).table(base("inner").in_schema(["other", "deep"])),
    |it, _| it.schema(Schema::new(["main", "deep"])).table(Table::new("inner").column(column("id", "INT")).in_schema(["main", "deep"])),
];

fn base(name: &str) -> Table {
    let columns =
        [("id", "BIGINT"), ("up", "BIGINT"), ("code", "TEXT"), ("size", "STRUCT(width INT)")];
    Table::new(name).columns(columns.map(|(name, it)| column(name, it))).primary_key(["id"])
}

/// A catalog of these tables, with each feature that leaves it valid in `wire`.
fn built(
    wire: Wire,
    names: &[&str],
    table_features: &[(usize, usize, TableFeature)],
    features: &[(usize, CatalogFeature)],
) -> Built {
    let assemble = |tables: &[Table]| {
        let other = CatalogBuilder::new(1)
            .schema(Schema::new("other"))
            .table(base("far").in_schema("other"));
        tables.iter().cloned().fold(other, CatalogBuilder::table)
    };
    let mut tables: Vec<_> = names.iter().map(|name| base(name)).collect();
    for (table, other, add) in table_features {
        let mut edited = tables.clone();
        edited[table % names.len()] =
            add(tables[table % names.len()].clone(), names[other % names.len()]);
        tables = if assemble(&edited).build(wire).is_ok() { edited } else { tables };
    }
    let catalog = features.iter().fold(assemble(&tables), |catalog, (table, add)| {
        let edited = add(catalog.clone(), names[table % names.len()]);
        if edited.build(wire).is_ok() { edited } else { catalog }
    });
    catalog.build(wire).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(24, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_is_built_is_rendered_validly_and_loses_only_what_is_named(
        from in prop_oneof![Just(super::legacy()), select(Wire::all().skip(1).collect::<Vec<_>>())],
        names in subsequence(NAMES, 1..4),
        table_features in prop::collection::vec((0..6usize, 0..6usize, select(TABLE_FEATURES)), 0..12),
        features in prop::collection::vec((0..6usize, select(CATALOG_FEATURES)), 0..10),
        offers in any::<[[u16; 2]; 6]>(),
    ) {
        let built = built(from, &names, &table_features, &features);
        for (to, [some, more]) in Wire::all().zip(offers) {
            let selected = read_profiles().select(&profiles_from_bits(some | more), false);
            rendered(&built.bytes, from, to, &selected);
        }
    }
}

#[test]
fn every_feature_is_valid_in_some_wire_and_is_rendered_from_each_such_wire() {
    let wires = [super::legacy(), Wire::all().next_back().unwrap()];
    let plain = wires.map(|wire| built(wire, &["a"], &[], &[]).bytes);
    let with_table_features =
        TABLE_FEATURES.iter().map(|add| wires.map(|it| built(it, &["a"], &[(0, 0, *add)], &[])));
    let with_others =
        CATALOG_FEATURES.iter().map(|add| wires.map(|it| built(it, &["a"], &[], &[(0, *add)])));
    for (number, catalogs) in with_table_features.chain(with_others).enumerate() {
        let valid: Vec<_> = catalogs.iter().filter(|it| !plain.contains(&it.bytes)).collect();
        assert!(!valid.is_empty(), "feature {number}");
        for (built, to) in valid
            .into_iter()
            .flat_map(|it| [super::legacy(), Wire::all().nth(1).unwrap()].map(|to| (it, to)))
        {
            rendered(&built.bytes, built.wire, to, &read_profiles());
        }
    }
}

#[test]
fn every_valid_fixture_is_rendered_for_every_wire() {
    for (name, from) in valid_fixtures() {
        let envelope = fixture(&name);
        let warned = check(&envelope, from).unwrap().warnings;
        for to in Wire::all() {
            for selected in [read_profiles(), Default::default()] {
                rendered(&envelope, from, to, &selected);
            }
            let bytes = translate::render(&envelope, from, to, &read_profiles(), 1, usize::MAX)
                .unwrap()
                .bytes;
            let mut warnings = check(&bytes, to).unwrap().warnings;
            warnings.retain(|it| warned.iter().all(|known| known.rule != it.rule));
            // From 3.3 a worker must list its write functions, which a translation cannot invent.
            warnings.retain(|it| it.rule != pubgate_catalog::Rule::UnlistedFunction);
            assert_eq!(warnings, [], "{name} for {to}");
        }
    }
}
