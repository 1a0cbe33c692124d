//! The per-schema and per-object calls, read back with Arrow's own reader.

use pubgate_catalog::arrow_array::RecordBatch;
use pubgate_catalog::arrow_array::cast::AsArray;
use pubgate_catalog::arrow_schema::DataType;
use pubgate_catalog::builder::{Call, CatalogBuilder, Column, Function, Schema, Table};
use pubgate_catalog::model::{FunctionType, MacroType};
use pubgate_catalog::rpc::server::{Query, Snapshot};
use pubgate_catalog::{Rule, Wire, decode, reply};

use super::V3;
use crate::reading::raw::{batches, category, cell, stream, with_category};
use crate::reading::valid_fixtures;
use crate::support::{fixture, one_value, path};

/// The records in a reply that is a list.
pub(super) fn items(reply: &[u8]) -> Vec<RecordBatch> {
    let list = batches(&cell(reply, "result"))[0]["items"].as_list::<i32>().value(0);
    list.as_binary::<i32>().iter().flat_map(|item| batches(item.unwrap())).collect()
}

fn names(snapshot: &Snapshot, query: Query) -> Vec<String> {
    let items = items(&snapshot.answer(&query).unwrap());
    items.iter().map(|item| item["name"].as_string::<i32>().value(0).to_owned()).collect()
}

fn table(name: &str) -> Table {
    Table::new(name).column(Column::new("id", DataType::Int64))
}

fn snapshot(catalog: CatalogBuilder, wire: Wire) -> Snapshot {
    Snapshot::new(catalog.build(wire).unwrap().bytes, wire).unwrap()
}

#[test]
fn the_listings_of_every_fixture_add_up_to_its_contents() {
    for (name, wire) in valid_fixtures() {
        let envelope = fixture(&name);
        let (catalog, snapshot) =
            (decode(&envelope, wire).unwrap(), Snapshot::new(envelope.clone(), wire).unwrap());
        let listed = |queries: &dyn Fn(Vec<String>) -> Vec<Query>| -> Vec<_> {
            let queries = catalog.schemas.iter().flat_map(|schema| queries(schema.path.clone()));
            queries.flat_map(|query| items(&snapshot.answer(&query).unwrap())).collect()
        };
        let functions = [FunctionType::Scalar, FunctionType::Aggregate, FunctionType::Table];
        let mut rebuilt = envelope.clone();
        for (category, rows) in [
            ("schemas", items(&snapshot.answer(&Query::Schemas).unwrap())),
            ("tables", listed(&|path| vec![Query::Tables(path)])),
            ("views", listed(&|path| vec![Query::Views(path)])),
            (
                "functions",
                listed(&|path| functions.map(|kind| Query::Functions(path.clone(), kind)).into()),
            ),
            (
                "macros",
                listed(&|path| {
                    MacroType::ALL.iter().map(|kind| Query::Macros(path.clone(), *kind)).collect()
                }),
            ),
            ("indexes", listed(&|path| vec![Query::Indexes(path)])),
        ] {
            assert_eq!(
                serde_json::json!(catalog.counts())[category],
                rows.len(),
                "{name}: {category}"
            );
            if !rows.is_empty() {
                rebuilt = with_category(&rebuilt, category, &stream(&rows));
            }
        }
        assert_eq!(decode(&rebuilt, wire).unwrap(), catalog, "{name}");
    }
}

#[test]
fn each_kind_of_object_is_found_by_name_and_a_missing_one_is_an_empty_list() {
    let snapshot = Snapshot::new(fixture("vgi.v3-3.2/shop-v1.arrow"), V3).unwrap();
    let lookups: [(fn(_, _) -> Query, _); 4] = [
        (Query::Table, "orders"),
        (Query::View, "open_orders"),
        (Query::Macro, "with_vat"),
        (Query::Index, "teas_by_sku"),
    ];
    for (query, _) in lookups {
        let found =
            lookups.map(|(_, name)| names(&snapshot, query(path(&["Main"]), name.to_uppercase())));
        assert_eq!(found.concat().len(), 1);
    }
    for (query, name) in lookups {
        assert_eq!(names(&snapshot, query(path(&["main"]), name.into())), [name]);
        for other in [&["depot"][..], &["nowhere"], &["main", "main"], &[]] {
            assert_eq!(names(&snapshot, query(path(other), name.into())), [""; 0]);
        }
    }
    let schemas = |names| items(&snapshot.answer(&Query::Schema(path(names))).unwrap()).len();
    assert_eq!(
        [schemas(&["DEPOT", "archive"]), schemas(&["archive"]), schemas(&["depot.archive"])],
        [1, 0, 0]
    );
}

#[test]
fn the_closest_spelling_wins() {
    let snapshot = snapshot(
        CatalogBuilder::new(1).table(table("éa")).table(table("Éa")).table(table("ö")),
        V3,
    );
    let found = ["éa", "Éa", "éA", "ÉA", "Ö"]
        .map(|name| names(&snapshot, Query::Table(path(&["main"]), name.into())));
    assert_eq!(found.concat(), ["éa", "Éa", "éa", "Éa", "ö"]);
}

#[test]
fn table_functions_include_buffering_ones_and_each_item_has_only_its_own_dictionary_entries() {
    let kinds = [
        ("a", FunctionType::Table),
        ("b", FunctionType::Scalar),
        ("c", FunctionType::TableBuffering),
    ];
    let catalog = kinds
        .into_iter()
        .fold(CatalogBuilder::new(1), |it, (name, kind)| it.function(Function::new(name, kind)));
    let (snapshot, query) =
        (snapshot(catalog, V3), Query::Functions(path(&["main"]), FunctionType::Table));
    assert_eq!(names(&snapshot, query.clone()), ["a", "c"]);
    let items = items(&snapshot.answer(&query).unwrap());
    assert_eq!(items[1]["function_type"].as_any_dictionary().values().len(), 1);
}

#[test]
fn a_scan_is_one_branch_and_a_table_without_one_says_why_it_cannot_be_read() {
    for wire in Wire::all() {
        let scan =
            Call::new("read_parquet").argument("t.parquet").extension("httpfs").in_schema("main");
        let scanned =
            table("t").scan(scan).edit(|it| it.column_statistics = Some(one_value("n").into()));
        let catalog = CatalogBuilder::new(1).table(scanned).table(table("bare"));
        let snapshot =
            snapshot(catalog.view(pubgate_catalog::builder::View::new("v", "SELECT 1")), wire);
        let answer = |query: fn(_, _) -> Query, name: &str| {
            snapshot.answer(&query(path(&["main"]), name.into()))
        };
        let tables = category(snapshot.envelope(), "tables");
        let stored = cell(&tables, "scan_function");
        assert_eq!(cell(&answer(Query::ScanFunction, "T").unwrap(), "result"), stored);

        let result = batches(&cell(&answer(Query::ScanBranches, "t").unwrap(), "result")).remove(0);
        let (branches, stored) =
            (result["branches"].as_list::<i32>().value(0), batches(&stored).remove(0));
        assert_eq!(
            (branches.len(), &result["required_extensions"]),
            (1, &stored["required_extensions"])
        );
        let branch = batches(branches.as_binary::<i32>().value(0)).remove(0);
        for field in ["function_name", "arguments", "schema_path"] {
            assert_eq!(&branch[field], &stored[field]);
        }
        assert!(!branch["writable"].as_boolean().value(0));
        assert_eq!(branch.num_columns(), if wire < V3 { 11 } else { 13 });

        for query in [Query::ScanBranches, Query::ScanFunction] {
            let error = answer(query, "bare").unwrap_err();
            assert!(
                error.code() == "FAILED_PRECONDITION"
                    && error.message().contains("main.bare cannot be read")
            );
            assert_eq!(answer(query, "gone").unwrap_err().code(), "NOT_FOUND");
            assert!(answer(query, "v").unwrap_err().message().contains("main.v is a view"));
        }
        assert_eq!(
            cell(&answer(Query::ColumnStatistics, "t").unwrap(), "result"),
            cell(&tables, "column_statistics")
        );
        assert!(batches(&answer(Query::ColumnStatistics, "bare").unwrap())[0]["result"].is_null(0));
        assert!(
            snapshot.answer(&Query::TimeTravel).unwrap_err().message().contains("no time travel")
        );
    }
}

#[test]
fn the_default_schema_is_main_or_else_the_first() {
    let default = |names: [&str; 2]| {
        let catalog =
            names.into_iter().fold(CatalogBuilder::new(1), |it, name| it.schema(Schema::new(name)));
        snapshot(catalog, V3).default_schema().to_owned()
    };
    assert_eq!([default(["b", "Main"]), default(["b", "a"])], ["Main", "b"]);
    let empty = Snapshot::new(fixture("vgi.v3-3.0/empty.arrow"), V3).unwrap();
    assert_eq!(empty.default_schema(), "main");
}

#[test]
fn a_snapshot_can_be_shared_between_threads_and_refuses_what_is_no_catalog_of_its_wire() {
    fn shared(snapshot: Snapshot) -> impl Send + Sync + 'static {
        snapshot
    }
    let refusal =
        |bytes: Vec<u8>| Snapshot::new(bytes, V3).map(shared).err().unwrap().findings[0].rule;
    assert_eq!(refusal(reply::not_modified(1, "etag")), Rule::NotModified);
    assert_eq!(refusal(fixture("vgi.v2-2.2/library.arrow")), Rule::ContractMismatch);
}
