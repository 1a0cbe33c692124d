//! What single things become in another wire.

use pubgate_catalog::arrow_schema::{DataType, Field};
use pubgate_catalog::builder::*;
use pubgate_catalog::model::{self, FunctionType, SqlExpression, ViewSecurity, Visibility, keys};
use pubgate_catalog::profiles::{self, Capabilities};
use pubgate_catalog::translate::{self, Loss, read_profiles, render};
use pubgate_catalog::{Catalog, Rule, Wire, encode, synthetic};

use super::{V3, legacy, rendered};
use crate::reading::raw::{batches, category};
use crate::support::{assert_only, edit_columns, findings, fixture, stock, wire};

fn table(name: &str) -> Table {
    Table::new(name).columns(["id", "up"].map(|name| Column::new(name, DataType::Int32)))
}

fn tuple() -> Field {
    let children = vec![Field::new("element1", DataType::Int32, true)];
    Field::new_struct("pair", children, true).with_metadata([(keys::LOGICAL_TYPE, "tuple")])
}

fn translated(catalog: &Catalog, from: Wire, to: Wire) -> (Catalog, Vec<String>) {
    let (result, losses) = rendered(&encode(catalog, from).unwrap(), from, to, &read_profiles());
    (result, lines(&losses))
}

fn built(catalog: CatalogBuilder, from: Wire, to: Wire) -> (Catalog, Vec<String>) {
    translated(&catalog.build(from).unwrap().catalog, from, to)
}

fn lines(losses: &[Loss]) -> Vec<String> {
    losses.iter().map(Loss::to_string).collect()
}

#[test]
fn what_both_wires_hold_is_translated_without_loss_in_both_directions() {
    for (from, to) in [(legacy(), V3), (V3, legacy())] {
        let (result, losses) = translated(&stock(from), from, to);
        assert_eq!(losses, [""; 0]);
        assert_eq!(pubgate_catalog::plan(&stock(from), &result).steps, []);
    }
    let (upgraded, _) = translated(&stock(legacy()), legacy(), V3);
    let key = upgraded.tables[0].constraints.last().unwrap();
    assert_eq!(key.referenced_constraint.as_ref().unwrap().name, "depots_pkey");
    let (downgraded, _) = translated(&stock(V3), V3, legacy());
    assert_eq!(
        downgraded.tables[0].legacy_constraints,
        stock(legacy()).tables[0].legacy_constraints
    );
}

#[test]
fn a_rendering_is_deterministic_and_its_etag_follows_the_version_and_the_contents() {
    let envelope = fixture("vgi.v3-3.2/shop-v1.arrow");
    let with =
        |to, selected, version| render(&envelope, V3, to, &selected, version, usize::MAX).unwrap();
    let first = with(legacy(), read_profiles(), 7);
    assert!(first.bytes == with(legacy(), Capabilities::default(), 7).bytes);
    let (version, digest) = first.etag.split_once('-').unwrap();
    assert_eq!((version, hex::decode(digest).unwrap().len()), ("7", 16));
    assert_eq!(with(legacy(), read_profiles(), 8).etag, format!("8-{digest}"));
    assert_ne!(with(V3, read_profiles(), 7).etag, with(V3, Capabilities::default(), 7).etag);
}

#[test]
fn a_category_that_does_not_change_keeps_its_bytes() {
    let (envelope, from) = (fixture("vgi.v3-3.0/shop-v1-batches.arrow"), wire("vgi.v3/3.0"));
    let bytes = render(&envelope, from, V3, &read_profiles(), 1, usize::MAX).unwrap().bytes;
    let same = ["schemas", "tables", "functions", "macros"]
        .map(|name| category(&bytes, name) == category(&envelope, name));
    assert_eq!(same, [true, false, true, true]);
}

#[test]
fn a_large_catalog_is_written_in_several_batches_and_stops_at_the_size_limit() {
    let envelope = synthetic::catalog(80, legacy());
    rendered(&envelope, legacy(), V3, &read_profiles());
    let within = |limit| render(&envelope, legacy(), V3, &read_profiles(), 1, limit);
    let bytes = within(usize::MAX).unwrap().bytes;
    assert!(batches(&category(&bytes, "tables")).len() > 1);
    assert!(within(bytes.len()).is_ok());
    for limit in [0, bytes.len() / 2, bytes.len() - 1] {
        assert_eq!(within(limit).err().unwrap().findings[0].rule, Rule::LimitExceeded);
    }
}

#[test]
fn what_depends_on_a_missing_table_goes_with_it() {
    let catalog = CatalogBuilder::new(1)
        .schema(Schema::new("other"))
        .table(table("child").foreign_key(["up"], "pairs").not_null("up"))
        .table(table("pairs").column(tuple()).primary_key(["id"]))
        .table(table("pairs").in_schema("other"))
        .index(Index::new("by_up", "pairs", ["up"]))
        .view(View::new("indirect", "SELECT * FROM child, top(1)"))
        .view(View::new(
            "direct",
            "SELECT 1 FROM (FROM child) c JOIN shop.main.\"PAIRS\" USING (id)",
        ))
        .view(View::new("only_a_column", "SELECT id, pairs FROM child ORDER BY id, pairs"))
        .view(View::new("qualified", "FROM other.pairs"))
        .view(View::new("own", "FROM pairs").in_schema("other"))
        .macro_(Macro::table("top", ["n".into()], "FROM direct LIMIT n"));
    let envelope = catalog.build(V3).unwrap().bytes;
    let (result, losses) = rendered(&envelope, V3, V3, &Capabilities::client_offer());
    assert_eq!(
        lines(&losses),
        [
            "table main.child loses 1 constraint: FOREIGN KEY on up (the table \"pairs\" is left out)",
            "table main.pairs is left out: its column \"pair\" holds a tuple, which the client cannot read without vgi.type.tuple.v1",
            "view main.indirect is left out: it uses the macro main.top, which is left out",
            "view main.direct is left out: it uses the table main.pairs, which is left out",
            "macro main.top is left out: it uses the view main.direct, which is left out",
            "index main.by_up is left out: its table \"pairs\" is left out",
        ]
    );
    let counts = result.schemas[0].estimated_object_count.as_ref().unwrap();
    assert_eq!(["table", "view", "macro", "index"].map(|it| counts[it]), [1, 2, 0, 0].map(Some));
}

#[test]
fn a_count_that_was_too_low_does_not_drop_to_zero() {
    let mut catalog = stock(V3);
    catalog.schemas[0].estimated_object_count = Some([("view".to_owned(), Some(1))].into());
    let mut barrier = catalog.views[0].clone();
    (barrier.name, barrier.security) = ("guarded".into(), ViewSecurity::Barrier);
    catalog.views.push(barrier);
    let (result, _) = translated(&catalog, V3, legacy());
    assert_eq!(result.schemas[0].estimated_object_count, catalog.schemas[0].estimated_object_count);
}

#[test]
fn protection_is_never_weakened() {
    let catalog = CatalogBuilder::new(1)
        .table(table("t").column(Column::new("a.b", DataType::Int8)).require_filter(["a.b"]))
        .view(View::new("v", "SELECT 1").security(ViewSecurity::Barrier))
        .function(Function::new("f", FunctionType::Table).visibility(Visibility::TableOnly))
        .macro_(Macro::scalar("round", [], "1").overload(["x".into()], "x"))
        .macro_(Macro::scalar("price", ["x".into()], "x.round()"));
    let (_, losses) = built(catalog, wire("vgi.v3/3.3"), legacy());
    assert_eq!(
        losses,
        [
            "table main.t is left out: it requires a filter on \"a.b\", and vgi.v2/2.2 cannot express a dot in such a name",
            "view main.v is left out: it is a security barrier, which vgi.v2/2.2 cannot express",
            "function main.f is left out: it is table_only, and vgi.v2/2.2 would let anyone call it",
            "macro main.round is left out: it has 2 overloads, and vgi.v2 allows one",
            "macro main.price is left out: it uses the macro main.round, which is left out",
        ]
    );
}

#[test]
fn without_profiles_tables_keep_their_columns_and_a_unique_index_is_not_made_plain() {
    let mut catalog = stock(V3);
    catalog.indexes.push(catalog.indexes[0].clone());
    catalog.indexes[1].name = "one_label".into();
    catalog.indexes[1].definition.constraint_type = model::IndexConstraintType::Unique;
    let selected = Capabilities::of([profiles::INDEX_DEFINITION_READ]).unwrap();
    let (result, losses) = rendered(&encode(&catalog, V3).unwrap(), V3, V3, &selected);
    assert_eq!(result.indexes, catalog.indexes[..1]);
    assert!(result.tables[0].columns.fields().iter().all(|field| field.is_nullable()));
    let expected = serde_json::json!({
        "kind": "table", "schema": ["main"], "object": "stock", "part": "constraint", "count": 5,
        "reason": "the client has not selected vgi.constraint.records.read.v1",
    });
    assert_eq!(serde_json::to_value(&losses[0]).unwrap(), expected);
    assert_eq!(serde_json::from_value::<Loss>(expected).unwrap(), losses[0]);
}

#[test]
fn an_index_goes_with_its_associated_constraint() {
    let mut catalog = stock(V3);
    let index = &mut catalog.indexes[0];
    index.definition.constraint_type = model::IndexConstraintType::Unique;
    index.definition.associated_constraint =
        Some(model::ObjectRef::constraint(&index.schema_path, "stock", "ck"));
    let selected =
        Capabilities::of([profiles::INDEX_DEFINITION_READ, profiles::CONSTRAINT_RECORDS_READ]);
    let (_, losses) = rendered(&encode(&catalog, V3).unwrap(), V3, V3, &selected.unwrap());
    assert_eq!(
        lines(&losses)[1],
        "index main.by_label is left out: its constraint \"ck\" is left out"
    );
}

#[test]
fn a_listed_native_function_is_left_out_and_its_users_stay() {
    let catalog = CatalogBuilder::new(1)
        .table(table("t").scan(Call::new("read_parquet").argument("t.parquet")))
        .view(View::new("v", "FROM read_parquet('v.parquet')"))
        .function(Function::new("read_parquet", FunctionType::Table))
        .function(Function::new("read_text", FunctionType::Scalar));
    let (result, losses) = built(catalog, legacy(), legacy());
    assert_eq!((result.views.len(), &*result.functions[0].name, losses.len()), (1, "read_text", 1));
    assert_eq!(result.tables[0].scan_function.as_ref().unwrap().function_name, "read_parquet");
}

#[test]
fn aliases_become_an_outer_query() {
    let view = |name, query| View::new(name, query).aliases(["one", "order"]);
    let catalog = CatalogBuilder::new(1)
        .view(view("a", "SELECT 1, 2; "))
        .view(view("b", "SELECT 1, ';' -- last"))
        .view(view("c", "SELECT 1, 2; -- last"));
    let (result, losses) = built(catalog, V3, legacy());
    assert_eq!(
        result.views.iter().map(|view| &view.definition).collect::<Vec<_>>(),
        [
            "SELECT * FROM (SELECT 1, 2\n) AS a(one, \"order\")",
            "SELECT * FROM (SELECT 1, ';' -- last\n) AS b(one, \"order\")"
        ]
    );
    assert!(losses[0].starts_with("view main.c is left out"));
}

#[test]
fn names_and_actions_of_kept_constraints_are_named_as_losses() {
    let parent = Reference::table("t").on_delete(model::ForeignKeyAction::Restrict);
    let t = table("t")
        .primary_key(["id"])
        .constraint(Constraint::foreign_key(["up"], parent).named("tree"));
    assert_eq!(
        built(CatalogBuilder::new(1).table(t), V3, legacy()).1,
        [
            "table main.t loses 1 foreign key action: vgi.v2 has no RESTRICT for FOREIGN KEY on up",
            "table main.t loses 1 constraint name: vgi.v2 has no field for the name \"tree\"",
        ]
    );
}

#[test]
fn loose_spellings_of_vgi_v2_become_exact() {
    let mut catalog = stock(legacy());
    edit_columns(&mut catalog, |fields| {
        fields[2].set_nullable(false);
        let generated = [(keys::LEGACY_GENERATED, "qty * 12 -- a dozen")];
        fields.push(Field::new("bottles", DataType::Int64, true).with_metadata(generated));
    });
    let stock = &mut catalog.tables[0];
    stock.name = "respelled".into();
    stock.required_filters = vec![vec![vec!["QTY".into()], vec!["qty".into()]]];
    let key = &mut stock.legacy_constraints.foreign_keys[0];
    (key.fk_columns[0], key.pk_columns[0]) = ("DEPOT".into(), "ID".into());
    key.referenced_table = "Depots".into();
    let index = &mut catalog.indexes[0];
    (index.name, index.definition.algorithm) = ("respelled".into(), String::new());
    index.definition.table.name = "RESPELLED".into();
    index.definition.keys[0].expression.as_mut().unwrap().sql = " \"LABEL\" ".into();

    let (result, losses) = translated(&catalog, legacy(), V3);
    assert_eq!(losses, [""; 0]);
    assert_only(&findings(&result, V3), Rule::WiderSpelling, "has a comment");
    let stock = &result.tables[0];
    assert_eq!(stock.required_filters, [[["qty"]]]);
    assert!(stock.constraints.iter().any(|it| it.id() == "respelled_total_not_null"));
    assert!(stock.constraints.iter().any(|it| it.id() == "respelled_depot_fkey"));
    let generated = &stock.columns.field_with_name("bottles").unwrap().metadata()[keys::GENERATED];
    assert_eq!(
        SqlExpression::from_metadata(generated).unwrap().sql,
        "CAST(qty * 12 -- a dozen\n AS BIGINT)"
    );
    assert_eq!(result.indexes[0].definition.keys[0].column_path.as_ref().unwrap(), &["label"]);
}

#[test]
fn metadata_that_only_vgi_v3_checks_is_dropped_at_any_depth() {
    let mut catalog = stock(legacy());
    edit_columns(&mut catalog, |fields| {
        fields[1].set_metadata([
            (keys::TAGS, "[1]"),
            (keys::DEFAULT, "?"),
            (keys::COMMENT, "Kept"),
        ]);
        let item = Field::new("item", DataType::Int8, true);
        let item = item.with_metadata([(keys::LEGACY_GENERATED, "1"), (keys::LEGACY_DEFAULT, "2")]);
        fields.push(Field::new_list("list", item, true));
    });
    catalog.tables[0].name = "respelled".into();
    catalog.indexes.clear();
    let (result, losses) = translated(&catalog, legacy(), V3);
    assert!(
        losses[0]
            .starts_with("table main.respelled loses 3 column metadata keys: \"tags\" of \"qty\"")
    );
    assert_eq!(findings(&result, V3), []);
    assert_eq!(
        result.tables[0].columns.field(1).metadata().keys().collect::<Vec<_>>(),
        [keys::COMMENT]
    );
}

#[test]
fn a_table_keeps_as_many_constraints_as_vgi_v3_allows() {
    for (name, least) in [("t".to_owned(), 1024), ("t".repeat(4000), 300)] {
        let many = (0..1030).fold(table(&name).primary_key(["id"]), |table, _| {
            table.foreign_key(["up"], name.as_str())
        });
        let (result, _) = built(CatalogBuilder::new(1).table(many), legacy(), V3);
        let kept = &result.tables[0].constraints;
        assert!(kept.len() >= least && kept[0].id().ends_with("_pkey"), "{}", kept.len());
    }
}

#[test]
fn a_selection_survives_being_packed_into_bits() {
    let selected = read_profiles().select(&Capabilities::client_offer(), false);
    assert_eq!(translate::profiles_to_bits(&selected), 0b111);
    assert_eq!(translate::profiles_from_bits(0b111), selected);
    assert_eq!(translate::profiles_to_bits(&read_profiles()), 0x1ff);
}
