//! The keys of a description that `export` needs, and `files`.

use pubgate_catalog::arrow_array::cast::AsArray;
use pubgate_catalog::arrow_array::types::{Date32Type, Decimal128Type, Int16Type, Int64Type};
use pubgate_catalog::arrow_schema::DataType;
use pubgate_catalog::model::{IndexConstraintType, NullOrder, SortDirection, Value};
use pubgate_catalog::source::{Location, Options};
use pubgate_catalog::{Wire, description};

use super::{described, places};

pub(super) const DETAILS: &str = r#"
[[schema]]
name = "main"
options = { owner = "stock" }
tags = { unset = {} }

[[table]]
name = "t"
columns = [
  { name = "n", type = "SMALLINT", primary_key = true },
  { name = "price", type = "DECIMAL(5,2)" },
  { name = "words", arrow = { type = "LargeList", metadata = { unit = "none" }, fields = [
    { name = "element", arrow = { type = "Dictionary(Int8)", nullable = false, fields = [{ name = "values", type = "TEXT" }] } },
  ] } },
]
scan = { function = "read_csv", arguments = [["a.csv", "b.csv"]], named_arguments = { columns = { z = "INT", a = "TEXT" }, since = { value = "1970-01-03", as = "DATE" } } }
insert = { function = "add", arguments = [{ value = { value = 1, as = 2 }, as = "STRUCT(value INT, \"as\" INT)" }] }
write_results = { insert = "count" }
max_cardinality = 9
statistics = [{ column = "n", min = -3, max = 7, has_null = false }, { column = "price", max = "9.5", distinct_count = 4 }]
layout = { partition_by = "n % 2", sorted_by = ["n", { sql = "price", direction = "desc", nulls = "first" }] }
options = { days = 3 }
default_options = { ratio = nan, wait = { value = { days = 1 }, as = "INTERVAL" } }
bind = { columns = [{ name = "n", type = "INT" }], attributes = { opaque_data = "00ff" } }

[[function]]
name = "add"
kind = "table"
parameters = [{ name = "day", type = "DATE", default = { value = "2030-01-31", as = "DATE" }, arrow = { metadata = { vgi_range = "[0,)" } } }]
attributes = { projection_pushdown = true, max_workers = 4, required_secrets = [{ secret_type = "s3" }] }

[[index]]
name = "i"
table = "t"
columns = ["n", { sql = "-n" }]
primary = true
constraint = "t_pkey"
options = { fill = 0.5 }
"#;

#[test]
fn each_key_sets_its_part_of_the_model() {
    let catalog = described(DETAILS, Wire::REFERENCE);
    let table = &catalog.tables[0];
    assert_eq!(catalog.schemas[0].tags["unset"], None);
    assert_eq!(catalog.schemas[0].options.as_ref().unwrap().explicit_names, ["owner"]);
    assert_eq!(
        table.columns.field(2).data_type().to_string(),
        "LargeList(non-null Dictionary(Int8, Utf8), field: 'element')"
    );

    let arguments = table.scan_function.as_ref().unwrap().arguments.as_ref().unwrap();
    assert_eq!(arguments["arg_0"].as_list::<i32>().value(0).as_string::<i32>().value(1), "b.csv");
    assert_eq!(arguments["columns"].as_struct().column_names(), ["z", "a"]);
    assert_eq!(arguments["since"].as_primitive::<Date32Type>().value(0), 2);
    assert_eq!(table.insert_function.as_ref().unwrap().function_name, "add");

    let statistics = &table.column_statistics.as_ref().unwrap().rows;
    let (min, max) = (statistics["min"].as_union(), statistics["max"].as_union());
    assert_eq!(min.value(0).as_primitive::<Int16Type>().value(0), -3);
    assert_eq!(max.value(1).as_primitive::<Decimal128Type>().value(0), 950);
    assert!(min.value(1).is_null(0));
    assert_eq!(statistics["distinct_count"].as_primitive::<Int64Type>().value(1), 4);

    let key = &table.layout.as_ref().unwrap().sorted_by[1];
    assert_eq!((key.direction, key.null_order), (SortDirection::Descending, NullOrder::First));
    let options = table.options.as_ref().unwrap();
    assert_eq!(
        (options.values.num_columns(), &options.explicit_names[..]),
        (3, &["days".to_owned()][..])
    );
    assert_eq!(
        table.bind_result.as_ref().unwrap().extra.get("opaque_data"),
        Some(&Value::Bytes(vec![0, 255]))
    );
    assert_eq!(catalog.functions[0].extra.get("max_workers"), Some(&Value::Int(4)));
    let index = &catalog.indexes[0].definition;
    assert_eq!(
        (index.constraint_type, index.options["fill"].data_type()),
        (IndexConstraintType::Primary, &DataType::Float64)
    );
}

#[test]
fn a_value_that_does_not_fit_its_type_is_an_error_at_that_value() {
    for (right, wrong, line) in [
        ("min = -3", "min = 40000", 20),
        (r#"max = "9.5""#, r#"max = "9.555""#, 20),
        (r#"max = "9.5""#, "max = 1000", 20),
        (r#""1970-01-03""#, r#""1970-02-30""#, 16),
        (r#"["a.csv", "b.csv"]"#, r#"["a.csv", 1]"#, 16),
        ("days = 3", r#"days = { as = "INT[2000000000]" }"#, 22),
        ("days = 3", r#"days = { value = 1e300, as = "FLOAT" }"#, 22),
        ("Dictionary(Int8)", "Dictionary(Utf8)", 13),
        ("max_workers", "max_wrokers", 30),
    ] {
        let error = description::build(&DETAILS.replace(right, wrong), None).unwrap_err();
        let errors: Vec<_> = error.errors().map(|it| (it.line, it.code)).collect();
        assert_eq!(errors, [(line, "value")], "{wrong}");
    }
}

#[test]
fn files_is_a_scan_at_the_location() {
    let table = |keys: &str| {
        format!("[[table]]\nname = 't'\ncolumns = {{ name = 'k', type = 'INT' }}\n{keys}")
    };
    let mut options = Options::default();
    options.location = Location::new("s3://lake");
    for (files, scan) in [
        ("orders/*.parquet", "function = 'read_parquet', arguments = 's3://lake/orders/*.parquet'"),
        ("./a.CSV", "function = 'read_csv', arguments = 's3://lake/a.CSV'"),
        ("gs://b/a.parquet", "function = 'read_parquet', arguments = 'gs://b/a.parquet'"),
        (
            "k=*/*.parquet",
            "function = 'read_parquet', arguments = 's3://lake/k=*/*.parquet', named_arguments = { hive_partitioning = true }",
        ),
    ] {
        let short =
            description::build_with(&table(&format!("files = '{files}'")), &options).unwrap();
        let long =
            description::build_with(&table(&format!("scan = {{ {scan} }}")), &options).unwrap();
        assert!(short.bytes == long.bytes && short.scan_warnings.is_empty(), "{files}");
    }
    for keys in ["files = 'orders/'", "files = 'a.csv'\nscan = { function = 'f' }"] {
        assert_eq!(
            places(description::build(&table(keys), None).unwrap_err().errors()),
            ["4:9 value"]
        );
    }
}
