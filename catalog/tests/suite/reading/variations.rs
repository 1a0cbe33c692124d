//! Differences between producers that leave the catalog the same.

use std::sync::Arc;

use pubgate_catalog::arrow_array::builder::{
    ListBuilder, MapBuilder, MapFieldNames, StringBuilder,
};
use pubgate_catalog::arrow_array::types::Int16Type;
use pubgate_catalog::arrow_array::{DictionaryArray, Int32Array, MapArray, RecordBatch};
use pubgate_catalog::arrow_schema::{DataType, Field, Metadata, Schema};
use pubgate_catalog::model::FunctionType;
use pubgate_catalog::{Rule, decode};

use super::raw::*;
use super::{STOCK, WIRE, rows, with};
use crate::support::{assert_only, findings_in};

#[track_caller]
fn assert_same_catalog(envelope: &[u8], warning: Option<&str>) {
    assert_eq!(decode(envelope, WIRE), decode(&STOCK, WIRE));
    match warning {
        Some(saying) => assert_only(&findings_in(envelope, WIRE), Rule::EncodingVariation, saying),
        None => assert_eq!(findings_in(envelope, WIRE), []),
    }
}

fn tags(key_name: &str, entries: &[(&str, &str)]) -> MapArray {
    let names =
        MapFieldNames { entry: "entries".into(), key: key_name.into(), value: "value".into() };
    let mut tags = MapBuilder::new(Some(names), StringBuilder::new(), StringBuilder::new());
    for (key, value) in entries {
        tags.keys().append_value(key);
        tags.values().append_value(value);
    }
    tags.append(true).unwrap();
    tags.finish()
}

#[test]
fn child_names_nullability_and_metadata_may_differ_with_a_warning() {
    let views = rows("views");
    let redeclared = |edit: fn(Field) -> Field, metadata: Metadata| {
        let fields: Vec<_> =
            views.schema().fields().iter().map(|field| edit((**field).clone())).collect();
        RecordBatch::try_new(
            Arc::new(Schema::new_with_metadata(fields, metadata)),
            views.columns().to_vec(),
        )
        .unwrap()
    };
    let mut path = ListBuilder::new(StringBuilder::new()).with_field(Field::new(
        "$data$",
        DataType::Utf8,
        true,
    ));
    path.append_value([Some("main")]);
    let variations = [
        (
            with_column(&views, "schema_path", path.finish()),
            "\"item\" of schema_path is named \"$data$\"",
        ),
        (with_column(&views, "tags", tags("keys", &[])), "\"key\" of tags is named \"keys\""),
        (
            redeclared(|field| field.with_nullable(true), Metadata::new()),
            "field tags is declared nullable",
        ),
        (
            redeclared(
                |field| field.with_metadata(Metadata::new().with("k", "v")),
                Metadata::new(),
            ),
            "comment has metadata",
        ),
        (redeclared(|field| field, Metadata::new().with("k", "v")), "the schema has metadata"),
    ];
    for (batch, saying) in variations {
        assert_same_catalog(&with_category(&STOCK, "views", &stream(&[batch])), Some(saying));
    }
}

#[test]
fn only_the_end_marker_after_batches_is_missed() {
    let unmarked = |bytes: &[u8]| bytes.strip_suffix(&END).unwrap().to_vec();
    assert_same_catalog(&unmarked(&STOCK), Some("Envelope stream has no end marker"));
    assert_same_catalog(
        &with_category(&STOCK, "views", &unmarked(&category(&STOCK, "views"))),
        Some("ViewInfo"),
    );
    let no_batches = edited(&category(&STOCK, "views"), Vec::clear);
    assert_eq!([with("views", &no_batches), with("views", &unmarked(&no_batches))], [[], []]);
    for stray in 1..4 {
        let views = [unmarked(&category(&STOCK, "views")), vec![0; stray]].concat();
        assert_only(&with("views", &views), Rule::Malformed, "stray bytes");
    }
}

#[test]
fn framing_from_before_the_continuation_marker_is_read() {
    let views = edited(&category(&STOCK, "views"), |_| ());
    assert_same_catalog(&with_category(&STOCK, "views", &views[4..]), None);
}

#[test]
fn batches_may_be_empty_and_streams_may_start_at_any_address() {
    let (tables, none) = (rows("tables"), rows("tables").slice(0, 0));
    let split = stream(&[none.clone(), tables.slice(0, 1), none.clone(), tables.slice(1, 1), none]);
    let envelope = with_category(&STOCK, "tables", &split);
    for shift in 0..4 {
        assert_same_catalog(&[vec![0; shift], envelope.clone()].concat()[shift..], None);
    }
}

#[test]
fn zero_length_bytes_and_zero_workers_mean_absent() {
    for field in [
        "scan_function",
        "insert_function",
        "update_function",
        "delete_function",
        "column_statistics",
        "bind_result",
    ] {
        assert_same_catalog(&with_cell(&STOCK, "tables", field, b""), None);
    }
    let functions =
        stream(&[with_column(&rows("functions"), "max_workers", Int32Array::from(vec![0]))]);
    assert_same_catalog(&with_category(&STOCK, "functions", &functions), None);
}

#[test]
fn only_function_and_macro_types_have_other_spellings() {
    let spelled = |category, field, text| {
        let column = DictionaryArray::<Int16Type>::from_iter([text]);
        with_category(&STOCK, category, &stream(&[with_column(&rows(category), field, column)]))
    };
    for text in ["scalar", "SCALAR_FUNCTION"] {
        assert_same_catalog(&spelled("functions", "function_type", text), Some("not SCALAR"));
    }
    assert_same_catalog(&spelled("macros", "macro_type", "SCALAR_MACRO"), Some("not SCALAR"));
    let table_in_out =
        decode(&spelled("functions", "function_type", "table_in_out"), WIRE).unwrap();
    assert_eq!(table_in_out.functions[0].function_type, FunctionType::Table);

    for (field, text) in
        [("function_type", "Scalar"), ("function_type", "SCALAR_MACRO"), ("stability", "volatile")]
    {
        assert_only(
            &findings_in(&spelled("functions", field, text), WIRE),
            Rule::UnknownEnumValue,
            field,
        );
    }
}

#[test]
fn the_last_value_of_a_repeated_map_key_wins_with_a_warning() {
    let views = stream(&[with_column(
        &rows("views"),
        "tags",
        tags("key", &[("team", "a"), ("team", "b")]),
    )]);
    assert_only(
        &with("views", &views),
        Rule::RepeatedMapKey,
        "view main.low: tags repeats the key \"team\"",
    );
    let catalog = decode(&with_category(&STOCK, "views", &views), WIRE).unwrap();
    assert_eq!(catalog.views[0].tags["team"].as_deref(), Some("b"));
}
