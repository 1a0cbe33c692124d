use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pubgate_catalog::builder::*;
use pubgate_catalog::model::{ForeignKeyAction, FunctionType, Value};
use pubgate_catalog::{Wire, check, description};

use super::{SHOP, legacy, table, wire};

pub(super) const EVERYTHING_IN_V2: &str = r#"
[[schema]]
name = "dépôt"
comment = """
Two
lines"""

[[table]]
schema = "dépôt"
name = "棚"
tags = { team = "stock" }
cardinality = 1_000
required_filters = ["aisle", ["level", ["place", "x"]]]
scan = { function = "read_parquet", arguments = ["shelves.parquet"], named_arguments = { hive_partitioning = true }, extensions = "parquet" }
columns = [
  { name = "aisle", type = "INT", primary_key = true, comment = "From the door", tags = { unit = "m" } },
  { name = "level", type = "INT", primary_key = true, default = 1, check = ["level > 0", "level < 9"] },
  { name = "place", type = "STRUCT(x DOUBLE)", unique = false },
  { name = "rid", type = "BIGINT", row_id = true },
]

[[function]]
schema = "dépôt"
name = "weigh"
kind = "AGGREGATE"
parameters = [{ name = "value", type = "ANY" }, { name = "digits", type = "INT", named = true, constant = true, default = 2 }]
returns = "DOUBLE"
stability = "VOLATILE"
examples = ["SELECT weigh(1)"]
"#;

const ONLY_IN_V3: &str = r#"
[[table]]
schema = "dépôt"
name = "bins"
columns = [{ name = "a", type = "INT" }, { name = "l", type = "INT" }, { name = "size", type = "STRUCT(w INT)" }]

[[table.constraints]]
foreign_key = ["l", "a"]
references = { table = "棚", columns = ["level", "aisle"], on_delete = "RESTRICT", on_update = "NO ACTION" }
name = "on_a_shelf"

[[table.constraints]]
not_null = ["size", "w"]
id = "has_width"

[[macro]]
name = "greet"
kind = "TABLE"
overloads = [{ sql = "FROM bins" }, { parameters = [{ name = "who", type = "TEXT", default = "'o''clock'" }], sql = "FROM bins" }]
"#;

fn bytes(text: &str) -> Vec<u8> {
    description::build(text, None)
        .unwrap_or_else(|error| panic!("{}", error.render("test.toml")))
        .bytes
}

/// Each error as `line:column code`.
fn errors(text: &str) -> Vec<String> {
    let error = description::build(text, None).unwrap_err();
    error.errors().map(|it| format!("{}:{} {}", it.line, it.column, it.code)).collect()
}

#[test]
fn the_example_builds_without_a_warning_on_every_revision() {
    for wire in Wire::all() {
        let built = description::build(SHOP, Some(wire)).unwrap();
        let counts = check(&built.bytes, wire).unwrap().counts;
        assert_eq!([counts.tables, counts.views, counts.macros, counts.indexes], [2, 1, 1, 1]);
        assert_eq!((built.wire, built.catalog_version, built.warnings), (wire, 1, vec![]));
    }
}

#[test]
fn every_example_in_the_reference_builds() {
    let page = include_str!("../../../../docs/descriptions.md").replace("\r\n", "\n");
    let examples: Vec<_> =
        page.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert_eq!(description::build(&examples.concat(), None).unwrap().warnings, []);
}

#[test]
fn a_description_gives_what_the_builder_gives() {
    let column = |name, sql_type| Column::sql(name, sql_type).unwrap();
    let scan = Call::new("read_parquet")
        .argument("shelves.parquet")
        .named_argument("hive_partitioning", true);
    let shelves = Table::new("棚")
        .column(column("aisle", "INT").comment("From the door").tag("unit", "m"))
        .columns([
            column("level", "INT").default("1"),
            column("place", "STRUCT(x DOUBLE)"),
            column("rid", "BIGINT").row_id(),
        ])
        .primary_key(["aisle", "level"])
        .check("level > 0")
        .check("level < 9")
        .require_filter(["aisle"])
        .require_filter(["level".into_path(), ["place", "x"].into_path()])
        .scan(scan.extension("parquet"));
    let shelf =
        Reference::table("棚").columns(["level", "aisle"]).on_delete(ForeignKeyAction::Restrict);
    let bins = table("bins", &[("a", "INT"), ("l", "INT"), ("size", "STRUCT(w INT)")])
        .constraint(Constraint::foreign_key(["l", "a"], shelf).named("on_a_shelf"))
        .constraint(Constraint::not_null(["size", "w"]).id("has_width"));
    let weigh = Function::new("weigh", FunctionType::Aggregate)
        .argument(Argument::sql("value", "ANY").unwrap())
        .argument(Argument::sql("digits", "INT").unwrap().named().constant().default(2))
        .returns(arrow_schema::DataType::Float64)
        .example("SELECT weigh(1)", "")
        .edit(|function| function.extra.insert("stability", Value::Text("VOLATILE".into())));
    let who = Parameter::new("who").sql_type("TEXT").unwrap().default("o'clock");
    let expected = CatalogBuilder::new(1)
        .schema(Schema::new("dépôt").comment("Two\nlines"))
        .table(shelves.in_schema("dépôt").tag("team", "stock").cardinality(1000))
        .table(bins.in_schema("dépôt"))
        .function(weigh.in_schema("dépôt"))
        .macro_(Macro::table("greet", [], "FROM bins").overload([who], "FROM bins"));
    let described =
        pubgate_catalog::decode(&bytes(&[EVERYTHING_IN_V2, ONLY_IN_V3].concat()), Wire::REFERENCE);
    assert_eq!(described.unwrap(), expected.build(Wire::REFERENCE).unwrap().catalog);
}

#[test]
fn letter_case_line_endings_and_a_byte_order_mark_make_no_difference() {
    let clean = [EVERYTHING_IN_V2, ONLY_IN_V3].concat();
    let words = [
        "INT",
        "STRUCT",
        "DOUBLE",
        "ANY",
        "AGGREGATE",
        "VOLATILE",
        "RESTRICT",
        "NO ACTION",
        "TABLE",
        "TEXT",
    ];
    let lower =
        words.iter().fold(clean.clone(), |text, word| text.replace(word, &word.to_lowercase()));
    for variant in [lower, clean.replace('\n', "\r\n"), format!("\u{feff}{clean}")] {
        assert!(bytes(&variant) == bytes(&clean));
    }
    assert_eq!(
        errors("\u{feff}bad = 1\r\n\r\ntable = { name = \"名前\", colums = 1 }\r\n"),
        ["1:1 unknown_key", "3:24 unknown_key"]
    );
}

#[test]
fn the_wire_is_the_callers_then_the_files_then_the_reference() {
    let chosen = |text, given| {
        description::build(text, given).map(|built| (built.wire, built.catalog_version)).unwrap()
    };
    assert_eq!(chosen("version = 0", None), (Wire::REFERENCE, 0));
    assert_eq!(chosen("wire = 'VGI.v2/2.2'", None), (legacy(), 1));
    assert_eq!(chosen("wire = 'vgi.v2/2.2'", Some(wire("vgi.v3/3.4"))), (wire("vgi.v3/3.4"), 1));
    assert_eq!(errors("wire = '3.2'"), ["1:8 value"]);
}

#[test]
fn faults_of_the_file_and_of_the_rules_come_together_each_at_its_value() {
    let text = r#"version = "one"
[[table]]
name = "orders"
columns = [
  { name = "id", type = "INT", primary_key = true, nullable = false },
  { name = "n", type = "INT", check = "n > 0 AND n < 9" },
  { name = "half", type = "INT", generated = "n / 2" },
  { name = "owner", type = "INT", references = "people" },
  { name = "state", type = "TEXT", default = "new" },
]
constraints = [{ unique = ["nothing"] }, { primary_key = "n" }, { name = "empty" }]
[[view]]
name = "ORDERS"
sql = "SELECT 1"
[[view]]
name = "lost"
schema = "nowhere"
[[macro]]
name = "m"
parameters = [{ name = "day", default = "current_date" }]
sql = "day"
[[index]]
name = "orders"
table = "orders"
columns = ["id", "gone"]
[[index]]
name = "other"
table = "gone"
columns = "id"
"#;
    assert_eq!(
        errors(text),
        [
            "1:11 value",
            "5:52 unknown_key",
            "6:39 check_grammar",
            "7:46 generated_grammar",
            "8:48 foreign_key_target",
            "9:46 value",
            "11:27 constraint_column",
            "11:58 second_primary_key",
            "11:65 missing_key",
            "13:8 duplicate_name",
            "15:1 missing_key",
            "17:10 unknown_schema",
            "20:41 macro_default_expression",
            "25:18 index_target",
            "28:9 index_target",
        ]
    );
}

#[test]
fn one_slip_gives_one_error() {
    for (right, wrong, expected) in [
        ("\"INTEGER\"", "\"INTEGRE\"", "18:31 sql_type"),
        (
            "\"total_cents\", type = \"BIGINT\"",
            "\"total_cents\", typ = \"BIGINT\"",
            "20:27 unknown_key",
        ),
        ("name = \"quantity\"", "name = 7", "18:12 value"),
        ("name = \"customers\"", "nmae = \"customers\"", "5:1 unknown_key"),
        ("default = \"'new'\"", "default = \"2030-01-01\"", "21:50 value"),
        ("generated =", "default = 0, generated =", "20:54 value"),
        ("[[view]]", "[[views]]", "24:3 unknown_key"),
        ("\"open_orders\"", "open_orders", "25:8 toml"),
    ] {
        assert_eq!(
            errors(&SHOP.replace("\r\n", "\n").replace(right, wrong)),
            [expected],
            "{wrong}"
        );
    }
}

#[test]
fn a_valid_key_is_not_taken_for_a_missing_one_that_it_resembles() {
    let text =
        "[[function]]\nname = 'f'\nreturns = 'INT'\nparameters = [{ named = true, type = 'INT' }]";
    assert_eq!(errors(text), ["4:15 missing_key"]);
}

#[test]
fn a_syntax_error_names_a_character_that_cannot_be_seen() {
    for (text, named) in [
        ("version\u{a0}= 1", "U+00A0"),
        ("etag = “a”", "U+201C"),
        ("version = 1\retag = 'a'", "U+000D"),
    ] {
        let message = description::build(text, None).unwrap_err().to_string();
        assert!(message.contains(named), "{message}");
    }
}

#[test]
fn a_file_that_says_nothing_is_not_an_empty_catalog() {
    assert_eq!(errors("# to do\n"), ["1:1 missing_key"]);
    assert_eq!(
        check(&bytes("[[schema]]\nname = 'main'"), Wire::REFERENCE).unwrap().counts.schemas,
        1
    );
}

#[test]
fn an_error_is_rendered_as_a_compiler_would() {
    let text = "[[table]]\nname = 't'\ncolumns = [\n\t{ name = '名前', type = 'TEXT', check = '名前 > 0' }, # \u{9b}2J\n]";
    let rendered = description::build(text, None).unwrap_err().render("a\u{1b}.toml");
    let lines: Vec<_> = rendered.lines().collect();
    assert!(lines[0].starts_with("error[check_column]: table main.t, constraint "), "{rendered}");
    assert_eq!(
        lines[1..5],
        [
            r" --> a\u{1b}.toml:4:40",
            "  |",
            r"4 |  { name = '名前', type = 'TEXT', check = '名前 > 0' }, # \u{9b}2J",
            "  |                                          ^^^^^^^^^^",
        ]
    );
    assert!(lines[5].starts_with("  = help: Compare only"));
}

#[test]
fn a_warning_has_its_place_and_does_not_stop_the_build() {
    let built =
        description::build("[[view]]\nname = 'v'\nsql = 'SELECT 1'\nsecurity = 'Barrier'", None)
            .unwrap();
    assert_eq!(
        built.warnings.iter().map(|it| (it.line, it.column, it.code)).collect::<Vec<_>>(),
        [(4, 12, "barrier_view")]
    );
}

#[test]
fn an_answer_stays_small_whatever_the_file() {
    let keys: Vec<_> =
        (0..1000).map(|number| format!("{}{number} = 1", "k".repeat(2000))).collect();
    let error =
        description::build(&format!("table = {{ {} }}", keys.join(", ")), None).unwrap_err();
    assert_eq!(error.diagnostics.len(), 100);
    assert!(error.render("f").len() < 200_000);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_mutated_file_builds_a_valid_catalog_or_has_an_error_within_it(
        at in any::<prop::sample::Index>(),
        removed in 0..12usize,
        inserted in r#"[a-z0-9é"'\[\]{}(),=. \n\\]{0,3}"#,
    ) {
        let mut text: Vec<char> = [SHOP, EVERYTHING_IN_V2, ONLY_IN_V3].concat().chars().collect();
        let at = at.index(text.len() - removed);
        text.splice(at..at + removed, inserted.chars());
        let text = String::from_iter(text);
        match description::build(&text, None) {
            Ok(built) => prop_assert!(check(&built.bytes, built.wire).is_ok()),
            Err(error) => {
                let first = error.errors().next().unwrap();
                let line = text.split('\n').nth(first.line - 1).unwrap();
                prop_assert!(first.column <= line.chars().count() + 1, "{}", error.render("f"));
            }
        }
    }
}
