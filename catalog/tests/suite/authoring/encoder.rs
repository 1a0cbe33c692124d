use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, RecordBatch};
use pubgate_catalog::builder::{Argument, CatalogBuilder, Function, Macro, Parameter};
use pubgate_catalog::model::{
    self, FunctionType, ParameterDefaults, ScanPlanning, Value, Visibility,
};
use pubgate_catalog::{Catalog, Rule, Wire, check, decode, encode, synthetic};

use super::{batches, cell, legacy, table, wire};

fn category(envelope: &[u8], name: &str) -> Option<Vec<RecordBatch>> {
    cell(&cell(envelope, "result").unwrap(), name).map(|stream| batches(&stream))
}

fn small(wire: Wire) -> Catalog {
    synthetic::builder(3, wire).build(wire).unwrap().catalog
}

#[test]
fn every_valid_fixture_survives_being_written_again() {
    let mut seen = 0;
    for name in ["vgi.v2/2.2", "vgi.v3/3.0", "vgi.v3/3.2"] {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/fixtures")
            .join(name.replace('/', "-"));
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.extension().is_some_and(|extension| extension == "zst") {
                let theirs = zstd::decode_all(std::fs::File::open(&path).unwrap()).unwrap();
                let catalog = decode(&theirs, wire(name)).unwrap();
                let ours = encode(&catalog, wire(name)).unwrap();
                assert!(decode(&ours, wire(name)).unwrap() == catalog, "{path:?}");
                assert_eq!(check(&ours, wire(name)), check(&theirs, wire(name)), "{path:?}");
                seen += 1;
            }
        }
    }
    assert!(seen >= 6, "only {seen} fixtures");
}

#[test]
fn an_empty_category_is_null() {
    let bytes = encode(&Catalog::default(), Wire::REFERENCE).unwrap();
    for name in ["schemas", "tables", "views", "functions", "macros", "indexes"] {
        assert_eq!(category(&bytes, name), None);
    }
}

#[test]
fn batches_hold_at_most_1024_rows_and_equal_function_bytes_share_an_entry() {
    let function = |number: usize| {
        let argument = Argument::sql("x", ["INTEGER", "DATE", "BLOB"][number % 3]).unwrap();
        Function::new(format!("f{number}"), FunctionType::Scalar).argument(argument)
    };
    let built = (0..2050).map(function).fold(CatalogBuilder::new(1), CatalogBuilder::function);
    let built = built.build(Wire::REFERENCE).unwrap();
    let batches = category(&built.bytes, "functions").unwrap();
    let entries =
        |batch: &RecordBatch, name| batch[name].as_dictionary::<Int32Type>().values().len();
    let shapes: Vec<_> = batches
        .iter()
        .map(|it| (it.num_rows(), entries(it, "arguments"), entries(it, "output_schema")))
        .collect();
    assert_eq!(shapes, [(1024, 3, 1), (1024, 3, 1), (2, 2, 1)]);
    assert!(decode(&built.bytes, built.wire).unwrap() == built.catalog);
}

#[test]
fn null_and_empty_function_defaults_stay_apart() {
    let mut catalog = Catalog::default();
    for defaults in [ParameterDefaults::Empty, ParameterDefaults::Null, ParameterDefaults::Empty] {
        catalog.functions.push_mut(model::Function::default()).parameter_default_values = defaults;
    }
    assert_eq!(decode(&encode(&catalog, legacy()).unwrap(), legacy()).unwrap(), catalog);
}

#[test]
fn a_declared_type_has_no_end_marker() {
    let typed = Macro::scalar("m", [Parameter::new("x").sql_type("DATE").unwrap()], "x");
    let bytes = CatalogBuilder::new(1).macro_(typed).build(Wire::REFERENCE).unwrap().bytes;
    let overloads = category(&bytes, "macros").unwrap()[0]["overloads"].as_list::<i32>().value(0);
    let parameters = overloads.as_struct()["parameters"].as_list::<i32>().value(0);
    let declared = parameters.as_struct()["declared_type"].as_binary::<i32>().value(0);
    let message_length = u32::from_le_bytes(declared[4..8].try_into().unwrap());
    assert_eq!(declared.len(), 8 + message_length as usize);
}

#[test]
fn statistics_keep_their_batch_metadata() {
    let mut catalog = small(Wire::REFERENCE);
    let mut statistics = model::Statistics::from(
        category(&synthetic::catalog(1, legacy()), "schemas").unwrap().remove(0),
    );
    statistics.metadata.insert("cache_max_age_seconds".into(), "60".into());
    catalog.tables[0].column_statistics = Some(statistics);
    assert_eq!(
        decode(&encode(&catalog, Wire::REFERENCE).unwrap(), Wire::REFERENCE).unwrap(),
        catalog
    );
}

#[test]
fn what_a_revision_cannot_express_is_an_error_that_names_it() {
    type Edit = fn(&mut Catalog);
    let cases: [(&str, &str, Edit); 11] = [
        ("vgi.v3/3.1", "`scan_planning`", |it| it.tables[0].scan_planning = ScanPlanning::Filtered),
        ("vgi.v3/3.2", "`visibility`", |it| it.functions[0].visibility = Visibility::TableOnly),
        ("vgi.v3/3.4", "`colour`", |it| it.views[0].extra.insert("colour", Value::Bool(true))),
        ("vgi.v3/3.2", "`max_workers`", |it| {
            it.functions[0].extra.insert("max_workers", Value::Int(i64::MAX))
        }),
        ("vgi.v3/3.0", "`arguments_schema`", |it| {
            it.macros[0].arguments_schema = Some(arrow_schema::Schema::empty())
        }),
        ("vgi.v2/2.2", "constraint records", |it| {
            it.tables[0].constraints.push(Default::default())
        }),
        ("vgi.v2/2.2", "`OptionState`", |it| it.schemas[0].options = Some(Default::default())),
        ("vgi.v2/2.2", "`aliases`", |it| it.views[0].aliases.push("a".into())),
        ("vgi.v2/2.2", "a dot in its name", |it| {
            it.tables[0].required_filters.push(vec![vec!["a.b".into()]])
        }),
        ("vgi.v2/2.2", "one overload", |it| it.macros[0].overloads.push(Default::default())),
        ("vgi.v2/2.2", "column path", |it| it.indexes[0].definition.keys.push(Default::default())),
    ];
    for (name, cause, edit) in cases {
        let mut catalog = small(wire(name));
        edit(&mut catalog);
        let findings = encode(&catalog, wire(name)).unwrap_err().findings;
        assert_eq!(findings.len(), 1, "{findings:?}");
        assert_eq!(findings[0].rule, Rule::Inexpressible);
        assert!(
            findings[0].message.contains(name) && findings[0].message.contains(cause),
            "{}",
            findings[0]
        );
    }
}

#[test]
fn the_constraint_lists_of_v2_are_refused_under_v3_with_their_replacements() {
    let listed = table("t", &[("id", "INT")]).edit(|table| {
        table.legacy_constraints.not_null.push(0);
        table.legacy_constraints.primary_key.push(vec![0]);
    });
    let catalog = CatalogBuilder::new(1).table(listed);
    assert_eq!(catalog.build(legacy()).unwrap().catalog.tables[0].legacy_constraints.not_null, [0]);
    assert_eq!(
        catalog.build(Wire::REFERENCE).unwrap_err().to_string(),
        "table main.t: vgi.v3/3.2 cannot express the constraint lists of vgi.v2; replace `not_null_constraints` with \
         `Constraint::not_null`, and `primary_key_constraints` with `Constraint::primary_key`"
    );
}

#[test]
fn synthetic_catalogs_are_valid_repeatable_and_of_the_stated_size() {
    for wire in Wire::all() {
        let (tables, bytes_a_table) =
            if wire.is_legacy() { (210, 2_800..3_600) } else { (40, 27_000..34_000) };
        let bytes = synthetic::catalog(tables, wire);
        let summary = check(&bytes, wire).unwrap();
        assert_eq!(
            (summary.catalog_version, summary.counts.tables, summary.warnings),
            (1, tables as u64, vec![])
        );
        assert!(
            bytes_a_table.contains(&(bytes.len() / tables)),
            "{wire}: {}",
            bytes.len() / tables
        );
        assert!(synthetic::catalog(5, wire) == synthetic::catalog(5, wire));
    }
}
