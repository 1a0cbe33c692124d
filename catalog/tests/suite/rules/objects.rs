//! Schemas, table settings, views, functions, macros and indexes.

use pubgate_catalog::arrow_schema::{self, DataType, Field, Metadata};
use pubgate_catalog::model::{
    FunctionType, IndexConstraintType, IndexDefinition, IndexKey, MacroOverload, MacroParameter,
    MacroType, ObjectRef, ParameterDefaults, ScanPlanning, Schema, SqlExpression, TableFunction,
    ViewSecurity, Visibility,
};
use pubgate_catalog::{Catalog, Rule, Wire};

use super::{Case, assert_cases, assert_harmless};
use crate::support::{one_value, path, wire};

pub(super) fn add_schema(catalog: &mut Catalog, names: &[&str]) -> Vec<String> {
    let mut schema = Schema::default();
    schema.path = path(names);
    catalog.schemas.push(schema);
    path(names)
}

fn count(catalog: &mut Catalog, key: &str, count: i64) {
    catalog.schemas[0]
        .estimated_object_count
        .get_or_insert_default()
        .insert(key.into(), Some(count));
}

fn call(name: &str) -> Option<TableFunction> {
    let mut call = TableFunction::default();
    call.function_name = name.into();
    Some(call)
}

fn fields(name: &str, data_type: DataType) -> Option<arrow_schema::Schema> {
    Some(arrow_schema::Schema::new(vec![Field::new(name, data_type, true)]))
}

fn overload(catalog: &mut Catalog) -> &mut MacroOverload {
    &mut catalog.macros[0].overloads[0]
}

fn first_parameter(catalog: &mut Catalog) -> &mut MacroParameter {
    &mut overload(catalog).parameters[0]
}

fn overload_on(catalog: &mut Catalog, types: [DataType; 2]) {
    for data_type in types {
        let mut typed = overload(catalog).clone();
        typed.parameters[0].declared_type = fields("a", data_type);
        catalog.macros[0].overloads.push(typed);
    }
}

fn index(catalog: &mut Catalog) -> &mut IndexDefinition {
    &mut catalog.indexes[0].definition
}

fn associate(catalog: &mut Catalog, kind: IndexConstraintType, table: &str, id: &str) {
    index(catalog).constraint_type = kind;
    index(catalog).associated_constraint = Some(ObjectRef::constraint(&path(&["main"]), table, id));
}

fn add_key(catalog: &mut Catalog, column: Option<&[&str]>, expression_in: Option<&str>) {
    let mut key = IndexKey::default();
    key.column_path = column.map(path);
    key.expression =
        expression_in.map(|schema| SqlExpression::scalar(&path(&[schema]), "lower(label)"));
    index(catalog).keys.push(key);
}

#[rustfmt::skip]
pub(super) const CASES: &[Case] = &[
    (Rule::LimitExceeded, "etag", |c| c.etag = Some("e".repeat(1025))),
    (Rule::RecordShape, "default_value", |c| overload(c).parameters[1].default_value = Some(one_value("b").slice(0, 0))),
    (Rule::InvalidName, "at least one name", |c| drop(add_schema(c, &[]))),
    (Rule::InvalidName, "is empty", |c| drop(add_schema(c, &["main", ""]))),
    (Rule::InvalidName, "contains NUL", |c| c.views[0].name = "a\0b".into()),
    (Rule::InvalidName, "4096", |c| c.functions[0].name = "é".repeat(2049)),
    (Rule::DuplicateSchema, "schema MAIN", |c| drop(add_schema(c, &["MAIN"]))),
    (Rule::SchemaParent, "parent Main", |c| drop(add_schema(c, &["Main", "attic"]))),
    (Rule::NestedSchema, "main.attic", |c| drop(add_schema(c, &["main", "attic"]))),
    (Rule::SchemaCaseCollision, "only in case", |c| drop((add_schema(c, &["süd"]), add_schema(c, &["SÜD"])))),
    (Rule::UnknownSchema, "function Main.scale", |c| c.functions[0].schema_path = path(&["Main"])),
    (Rule::DuplicateName, "an earlier table", |c| c.views[0].name = "STOCK".into()),
    (Rule::DuplicateName, "an earlier index", |c| c.indexes.push(c.indexes[0].clone())),
    (Rule::DuplicateName, "an earlier macro", |c| c.macros.push(c.macros[0].clone())),
    (Rule::ObjectCount, "unknown key \"tables\"", |c| count(c, "tables", 2)),
    (Rule::ObjectCount, "0 for table_function", |c| {
        c.functions[0].function_type = FunctionType::TableBuffering;
        count(c, "table_function", 0);
    }),

    (Rule::ScanPlanning, "filtered", |c| (c.tables[0].scan_planning, c.tables[0].scan_function) = (ScanPlanning::Filtered, call("scan"))),
    (Rule::RequiredFilter, "empty group", |c| c.tables[0].required_filters.push(Vec::new())),
    (Rule::RequiredFilter, "column ID", |c| c.tables[0].required_filters.push(vec![path(&["ID"])])),
    (Rule::RequiredFilter, "column \"size.width\"", |c| c.tables[0].required_filters.push(vec![path(&["size.width"])])),
    (Rule::RequiredFilter, "twice", |c| c.tables[0].required_filters.push(vec![path(&["size", "width"]); 2])),
    (Rule::StatisticsShape, "column_name", |c| c.tables[0].column_statistics = Some(one_value("rows").into())),
    (Rule::DefinitionRevision, "65,536", |c| c.tables[0].definition_revision = Some(vec![0; 65_537])),
    (Rule::BarrierView, "view main.low", |c| c.views[0].security = ViewSecurity::Barrier),

    (Rule::ArgumentMonotonicity, "1 entries for 2", |c| c.functions[0].argument_monotonicity = Some(path(&["CONSTANT"]))),
    (Rule::ArgumentMonotonicity, "not scalar", |c| {
        c.functions[0].function_type = FunctionType::Aggregate;
        c.functions[0].argument_monotonicity = Some(path(&["CONSTANT", "UNKNOWN"]));
    }),
    (Rule::FunctionShape, "0 output fields", |c| c.functions[0].output_schema = Some(arrow_schema::Schema::empty())),
    (Rule::FunctionShape, "no parameter", |c| c.functions[0].parameter_default_values = ParameterDefaults::Values(one_value("c"))),
    (Rule::FunctionShape, "one row", |c| c.functions[0].parameter_default_values = ParameterDefaults::Values(one_value("by").slice(0, 0))),
    (Rule::FunctionShape, "another type", |c| c.functions[0].arguments = fields("by", DataType::Utf8)),
    (Rule::FunctionShape, "follows a named", |c| c.functions[0].arguments = c.functions[0].arguments.as_ref().unwrap().project(&[1, 0]).ok()),

    (Rule::MacroOverloads, "0 overloads", |c| c.macros[0].overloads.clear()),
    (Rule::MacroOverloads, "257 overloads", |c| c.macros[0].overloads = vec![overload(c).clone(); 257]),
    (Rule::MacroOverloads, "1 and 2", |c| overload_on(c, [DataType::Utf8, DataType::LargeUtf8])),
    (Rule::MacroOverloadHeader, "profile", |c| overload(c).profile.clear()),
    (Rule::MacroOverloadHeader, "schema other", |c| overload(c).schema_path = path(&["other"])),
    (Rule::MacroOverloadHeader, "is TABLE", |c| overload(c).macro_type = MacroType::Table),
    (Rule::MacroDefinition, "blank", |c| overload(c).definition = " \n".into()),
    (Rule::InvalidName, "a parameter", |c| first_parameter(c).name.clear()),
    (Rule::MacroParameter, "repeats", |c| first_parameter(c).name = "B".into()),
    (Rule::MacroParameter, "follows one", |c| overload(c).parameters.reverse()),
    (Rule::MacroParameter, "declared_type", |c| first_parameter(c).declared_type = fields("A", DataType::Int32)),
    (Rule::MacroParameter, "default_value", |c| first_parameter(c).default_value = Some(one_value("b"))),
    (Rule::MacroDefaultExpression, "current_date", |c| first_parameter(c).default_expression = Some(SqlExpression::scalar(&[], "current_date"))),
    (Rule::MacroUnsupported, "collation", |c| overload(c).evaluation_context.collation = "nocase".into()),
    (Rule::MacroUnsupported, "null type", |c| first_parameter(c).declared_type = fields("a", DataType::Null)),
    (Rule::MacroUnsupported, "metadata", |c| {
        first_parameter(c).declared_type = fields("a", DataType::Int32).map(|schema| schema.with_metadata(Metadata::new().with("k", "v")));
    }),
    (Rule::MacroLimit, "NUL", |c| overload(c).definition.push('\0')),
    (Rule::MacroLimit, "64 KiB", |c| first_parameter(c).documentation = Some("d".repeat(65_537))),
    (Rule::MacroLimit, "8 MiB", |c| overload(c).definition = "1".repeat(8 << 20)),

    (Rule::InvalidName, "algorithm", |c| index(c).algorithm.clear()),
    (Rule::IndexDefinition, "the kind \"view\"", |c| index(c).table.kind = "view".into()),
    (Rule::IndexDefinition, "0 keys", |c| index(c).keys.clear()),
    (Rule::IndexDefinition, "key 1 must be either", |c| add_key(c, None, None)),
    (Rule::IndexDefinition, "key 1 must be either", |c| add_key(c, Some(&["id"]), Some("main"))),
    (Rule::IndexDefinition, "another schema", |c| add_key(c, None, Some("other"))),
    (Rule::IndexDefinition, "PRIMARY index needs", |c| index(c).constraint_type = IndexConstraintType::Primary),
    (Rule::IndexDefinition, "type NONE", |c| associate(c, IndexConstraintType::None, "stock", "uq")),
    (Rule::IndexDefinition, "owner_table \"depots\"", |c| associate(c, IndexConstraintType::Primary, "depots", "pk")),
    (Rule::IndexTarget, "table \"yards\"", |c| index(c).table.name = "yards".into()),
    (Rule::IndexTarget, "column ID", |c| add_key(c, Some(&["ID"]), None)),
    (Rule::IndexTarget, "column width", |c| add_key(c, Some(&["width"]), None)),
    (Rule::IndexTarget, "constraint \"gone\"", |c| associate(c, IndexConstraintType::Unique, "stock", "gone")),
    (Rule::TableSpelling, "as \"Stock\"", |c| index(c).table.name = "Stock".into()),
    (Rule::IndexUnsupported, "nested field", |c| add_key(c, Some(&["size", "width"]), None)),
    (Rule::IndexUnsupported, "twice", |c| add_key(c, Some(&["label"]), None)),
    (Rule::IndexUnsupported, "an expression", |c| add_key(c, None, Some("main"))),
    (Rule::IndexUnsupported, "associated_constraint", |c| associate(c, IndexConstraintType::Primary, "stock", "pk")),
    (Rule::IndexUnsupported, "another schema", |c| c.indexes[0].schema_path = add_schema(c, &["other"])),
    (Rule::IndexUnsupported, "no options", |c| (index(c).options, c.indexes[0].options.values) = (one_value("m"), one_value("m"))),
    (Rule::IndexUnsupported, "differ", |c| c.indexes[0].options.values = one_value("m")),
];

#[rustfmt::skip]
pub(super) const LISTING_CASES: &[Case] = &[
    (Rule::UnlistedFunction, "scan_function \"scan\" is not listed", |c| c.tables[0].scan_function = call("scan")),
    (Rule::UnlistedFunction, "as table_only", |c| c.tables[0].insert_function = call("scale")),
    (Rule::UnlistedFunction, "\"scale\" is not listed", |c| {
        c.tables[0].scan_function = call("scale");
        c.tables[0].scan_function.as_mut().unwrap().schema_path = Some(add_schema(c, &["other"]));
    }),
];

#[test]
fn each_fault_in_an_object_gives_its_finding() {
    assert_cases(Wire::REFERENCE, CASES);
}

#[test]
fn the_functions_that_tables_name_must_be_listed_from_3_3_on() {
    assert_cases(wire("vgi.v3/3.3"), LISTING_CASES);
    assert_cases(wire("vgi.v3/3.4"), LISTING_CASES);
    assert_harmless(wire("vgi.v3/3.2"), &[|c| c.tables[0].insert_function = call("scale")]);
    assert_harmless(
        wire("vgi.v3/3.3"),
        &[|c| {
            (c.tables[0].scan_function, c.tables[0].insert_function) =
                (call("scale"), call("scale"));
            c.functions[0].visibility = Visibility::TableOnly;
        }],
    );
}

#[test]
fn objects_may_use_all_that_the_rules_allow() {
    assert_harmless(
        Wire::REFERENCE,
        &[
            |c| *c = Catalog::default(),
            |c| c.etag = Some("e".repeat(1024)),
            |c| drop(add_schema(c, &["main.attic"])),
            |c| c.views[0].name = "n".repeat(4096),
            |c| c.functions.push(c.functions[0].clone()),
            |c| c.indexes[0].name = "stock".into(),
            |c| count(c, "table", 99),
            |c| count(c, "aggregate_function", 0),
            |c| c.tables[0].scan_planning = ScanPlanning::Filtered,
            |c| {
                c.tables[0].required_filters =
                    vec![vec![path(&["id"]), path(&["size", "width"])], vec![path(&["id"])]]
            },
            |c| overload_on(c, [DataType::Int32, DataType::Int64]),
            |c| {
                c.macros.push(c.macros[0].clone());
                (c.macros[0].macro_type, overload(c).macro_type) =
                    (MacroType::Table, MacroType::Table);
            },
        ],
    );
}
