//! Snapshots that the SDKs encoded, and differences that no description can make.

use std::sync::Arc;

use pubgate_catalog::arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use pubgate_catalog::arrow_schema::{DataType, Field, Schema};
use pubgate_catalog::model::{ScanPlanning, Table, Value};
use pubgate_catalog::plan::Class;
use pubgate_catalog::{Catalog, Wire, decode, detect_wire, encode, plan, synthetic};

use super::outline;

fn fixture(name: &str) -> Catalog {
    let path = format!("{}/tests/fixtures/{name}.arrow.zst", env!("CARGO_MANIFEST_DIR"));
    let bytes = zstd::decode_all(std::fs::File::open(path).unwrap()).unwrap();
    decode(&bytes, detect_wire(&bytes).unwrap()).unwrap()
}

fn customers(catalog: &mut Catalog) -> &mut Table {
    catalog.tables.iter_mut().find(|table| table.name == "customers").unwrap()
}

fn with_column(catalog: &Catalog, field: Field) -> Catalog {
    let mut catalog = catalog.clone();
    let table = customers(&mut catalog);
    let fields = table.columns.fields().iter().cloned().chain([field.into()]);
    table.columns = Schema::new(fields.collect::<Vec<_>>());
    catalog
}

#[test]
fn the_shop_changes_in_exactly_five_steps() {
    for wire in ["vgi.v3-3.0", "vgi.v3-3.2"] {
        let [v1, v2] = ["v1", "v2"].map(|version| fixture(&format!("{wire}/shop-{version}")));
        let forward = plan(&v1, &v2);
        assert_eq!(
            outline(&forward),
            [
                "breaking drop_view:main.cheap_teas",
                "safe add_column:main.customers:loyalty_tier",
                "relaxing drop_constraint:main.customers:customers.email.uq",
                "safe drop_index:main.orders_by_customer",
                "relaxing drop_constraint:main.teas:teas.steep_minutes.ck",
            ]
        );
        assert!(!forward.supported());
        let unique = &forward.steps[2].consequence;
        assert!(unique.contains("one_account_per_email") && unique.contains("UNIQUE (email)"));
        assert!(unique.contains("apply will not add it back unless allowed"));
        assert!(forward.steps[3].consequence.contains("cost"));

        let classes: Vec<_> = plan(&v2, &v1).steps.iter().map(|step| step.class.as_str()).collect();
        assert_eq!(classes, ["safe", "tightening", "breaking", "safe", "tightening"]);
    }
}

#[test]
fn batching_revision_encoder_and_row_order_are_no_change() {
    let shop = fixture("vgi.v3-3.0/shop-v1");
    let wire = Wire::all().last().unwrap();
    let mut reversed = shop.clone();
    reversed.schemas.reverse();
    reversed.tables.reverse();
    reversed.views.reverse();
    reversed.functions.reverse();
    reversed.macros.reverse();
    reversed.indexes.reverse();
    reversed.tables.iter_mut().for_each(|table| table.constraints.reverse());
    reversed.macros.iter_mut().for_each(|family| family.overloads.reverse());
    let twins = [
        fixture("vgi.v3-3.0/shop-v1-batches"),
        fixture("vgi.v3-3.2/shop-v1"),
        decode(&encode(&shop, wire).unwrap(), wire).unwrap(),
        reversed.clone(),
    ];
    for twin in twins {
        assert_eq!(outline(&plan(&shop, &twin)), [""; 0]);
    }
    let next = fixture("vgi.v3-3.0/shop-v2");
    assert_eq!(plan(&reversed, &next), plan(&shop, &next));

    let library = fixture("vgi.v2-2.2/library");
    let encoded_again = decode(&encode(&library, super::legacy()).unwrap(), super::legacy());
    assert_eq!(outline(&plan(&library, &encoded_again.unwrap())), [""; 0]);
}

#[test]
fn a_first_catalog_is_all_safe_and_its_loss_is_one_step_a_schema() {
    let shop = fixture("vgi.v3-3.0/shop-v1");
    let first = plan(&Catalog::default(), &shop);
    assert!(first.steps.len() > 20 && first.steps.iter().all(|step| step.class == Class::Safe));

    let loss = plan(&shop, &Catalog::default());
    let top_level = shop.schemas.iter().filter(|schema| schema.path.len() == 1).count();
    assert_eq!(loss.steps.len(), top_level);
    let included: usize = loss.steps.iter().map(|step| step.includes.len()).sum();
    assert_eq!(included + top_level, first.steps.len());
}

#[test]
fn a_difference_that_no_rule_explains_is_a_breaking_step() {
    let shop = fixture("vgi.v3-3.2/shop-v1");
    let unknown = || Value::Text("new".into());
    type Edit<'a> = &'a dyn Fn(&mut Catalog);
    let edits: [(&str, Edit); 10] = [
        ("alter_catalog", &|c| c.extra.insert("later", unknown())),
        ("alter_schema", &|c| c.schemas[0].extra.insert("later", unknown())),
        ("alter_table", &|c| customers(c).extra.insert("later", unknown())),
        ("alter_table", &|c| customers(c).scan_planning = ScanPlanning::Filtered),
        ("alter_table", &|c| customers(c).required_filters.push(vec![vec!["email".into()]])),
        ("alter_constraint", &|c| customers(c).constraints[0].extra.insert("later", unknown())),
        ("alter_view", &|c| c.views[0].extra.insert("later", unknown())),
        ("alter_function", &|c| c.functions[0].extra.insert("max_workers", Value::Int(77))),
        ("alter_macro", &|c| c.macros[0].overloads[0].evaluation_context.timezone = "CET".into()),
        ("alter_index", &|c| c.indexes[0].definition.extra.insert("later", unknown())),
    ];
    for (kind, edit) in edits {
        let mut edited = shop.clone();
        edit(&mut edited);
        for plan in [plan(&shop, &edited), plan(&edited, &shop)] {
            let steps: Vec<_> = plan.steps.iter().map(|s| (s.kind.as_str(), s.class)).collect();
            assert_eq!(steps, [(kind, Class::Breaking)]);
            assert!(plan.steps[0].before.is_some() && plan.steps[0].after.is_some(), "{kind}");
        }
    }
}

#[test]
fn a_column_is_compared_by_what_its_type_and_metadata_mean() {
    let shop = fixture("vgi.v3-3.2/shop-v1");
    let text = || Field::new("x", DataType::Utf8, true);
    let list = |item: &str, nullable| {
        Field::new_list("x", Field::new(item, DataType::Int32, nullable), true)
    };
    let noted = |key: &str, value: &str| text().with_metadata([(key, value)]);
    let cases = [
        (list("item", true), list("element", true), None),
        (noted("tags", r#"{"a":"1","b":"2"}"#), noted("tags", r#"{"b": "2", "a": "1"}"#), None),
        (noted("default", "1+1"), noted("default", "1 + 1"), None),
        (list("item", true), list("item", false), Some("breaking retype_column:main.customers:x")),
        (text(), text().with_data_type(DataType::LargeUtf8), None),
        (text(), noted("owner", "sales"), Some("breaking alter_column:main.customers:x")),
        (
            text().with_nullable(false),
            text(),
            Some("relaxing drop_constraint:main.customers:not_null:x"),
        ),
    ];
    for (old, new, step) in cases {
        let plan = plan(&with_column(&shop, old), &with_column(&shop, new));
        assert_eq!(outline(&plan), Vec::from_iter(step));
    }
}

#[test]
fn statistics_and_the_bound_schema_follow_a_dropped_column() {
    let shop = fixture("vgi.v3-3.2/shop-v1");
    let described = |mut catalog: Catalog, columns: &[&str], counts: &[i64]| {
        let table = customers(&mut catalog);
        let rows = RecordBatch::try_from_iter([
            ("column_name", Arc::new(StringArray::from(columns.to_vec())) as ArrayRef),
            ("distinct_count", Arc::new(Int64Array::from(counts.to_vec()))),
        ]);
        table.column_statistics = Some(rows.unwrap().into());
        table.bind_result = Some(table.columns.clone().into());
        catalog
    };
    let wider = with_column(&shop, Field::new("x", DataType::Utf8, true));
    let old = described(wider.clone(), &["email", "x"], &[5, 2]);
    let cases = [
        (described(shop, &["email"], &[5]), Some("breaking drop_column:main.customers:x")),
        (described(wider.clone(), &["x", "email"], &[2, 5]), None),
        (described(wider, &["email", "x"], &[5, 3]), Some("safe update_statistics:main.customers")),
    ];
    for (new, step) in cases {
        assert_eq!(outline(&plan(&old, &new)), Vec::from_iter(step));
    }
}

#[test]
fn ten_thousand_tables_give_a_step_each() {
    let mut old = decode(&synthetic::catalog(1, Wire::REFERENCE), Wire::REFERENCE).unwrap();
    let table = old.tables.remove(0);
    old.tables.extend((0..10_000).map(|number| {
        let mut table = table.clone();
        table.name = format!("t{number}");
        table
    }));
    let mut new = old.clone();
    new.tables.truncate(5_000);
    new.tables.reverse();
    new.tables.iter_mut().for_each(|table| table.comment = Some("kept".into()));
    let steps = plan(&old, &new).steps;
    let dropped = steps.iter().filter(|step| step.class == Class::Breaking).count();
    assert_eq!((steps.len(), dropped), (10_000, 5_000));
}
