use arrow_array::Int32Array;
use arrow_schema::{DataType, Field};
use pubgate_catalog::builder::*;
use pubgate_catalog::model::{self, FunctionType, ParameterDefaults, SqlExpression, keys};
use pubgate_catalog::{Rule, Wire};

use super::{legacy, table};

fn built(table: Table, wire: Wire) -> model::Table {
    CatalogBuilder::new(1).table(table).build(wire).unwrap().catalog.tables.remove(0)
}

fn rules(catalog: CatalogBuilder, wire: Wire) -> Vec<Rule> {
    catalog.build(wire).unwrap_err().findings.iter().map(|finding| finding.rule).collect()
}

#[test]
fn nullability_comes_from_the_constraints_alone() {
    let required = |name: &str| Field::new(name, DataType::Int32, false);
    let pair = |name: &str| Field::new_struct(name, vec![required("a"), required("b")], false);
    let fields = [
        required("loose"),
        required("id").with_nullable(true),
        pair("address"),
        pair("opaque").with_metadata([(keys::EXTENSION, "point")]),
        Field::new_list("list", required("item"), false),
        Column::from(required("rid")).row_id().into(),
    ];
    let table = Table::new("t").columns(fields).primary_key(["id"]).not_null(["address", "b"]);
    let columns = built(table, Wire::REFERENCE).columns;
    let required: Vec<_> = columns
        .flattened_fields()
        .into_iter()
        .filter(|it| !it.is_nullable())
        .map(Field::name)
        .collect();
    assert_eq!(required, ["id", "b", "a", "b", "item", "rid"]);
}

#[test]
fn the_legacy_generated_key_is_translated_for_v3_and_kept_for_v2() {
    let twice = Field::new("twice", DataType::Int32, false)
        .with_metadata([(keys::LEGACY_GENERATED, "n * 2")]);
    let table = table("t", &[("n", "INT")]).column(twice);

    let columns = built(table.clone(), Wire::REFERENCE).columns;
    let metadata = columns.field(1).metadata();
    assert_eq!(metadata.keys().collect::<Vec<_>>(), [keys::GENERATED, keys::GENERATION]);
    let expression = SqlExpression::from_metadata(&metadata[keys::GENERATED]).unwrap();
    assert_eq!(expression, SqlExpression::scalar(&["main".into()], "n * 2"));
    assert_eq!(built(table, legacy()).columns.field(1).metadata()[keys::LEGACY_GENERATED], "n * 2");

    let again = Table::new("t").columns(columns.fields().iter().map(|field| Field::clone(field)));
    assert_eq!(rules(CatalogBuilder::new(1).table(again), legacy()), [Rule::Inexpressible]);
}

#[test]
fn the_legacy_generated_key_is_refused_beside_its_successor_and_on_a_nested_field() {
    let field = |name: &str| {
        Field::new(name, DataType::Int32, true).with_metadata([(keys::LEGACY_GENERATED, "n")])
    };
    let mut beside = field("beside");
    beside.metadata_mut().insert(keys::GENERATION, "virtual");
    for column in [beside, Field::new_struct("outer", vec![field("inner")], true)] {
        let catalog = CatalogBuilder::new(1).table(table("t", &[("n", "INT")]).column(column));
        assert!(rules(catalog, Wire::REFERENCE).contains(&Rule::GeneratedLegacyKey));
    }
}

#[test]
fn constraint_ids_outlast_the_removal_of_a_neighbour_and_never_collide() {
    let base = || table("t", &[("a", "INT"), ("b", "INT"), ("a_b", "INT")]);
    let ids = |table| -> Vec<String> {
        built(table, Wire::REFERENCE)
            .constraints
            .iter()
            .map(|constraint| constraint.id().to_owned())
            .collect()
    };
    assert_eq!(ids(base().check("a > 0").check("b > 0"))[1..], ids(base().check("b > 0")));
    assert_eq!(
        ids(base()
            .primary_key(["a"])
            .not_null("b")
            .unique(["a", "b"])
            .unique(["a_b"])
            .foreign_key(["b"], "t")),
        ["t_pkey", "t_b_not_null", "t_a_b_key", "t_a_b_key2", "t_b_fkey"]
    );
    let long = "é".repeat(2048);
    assert_eq!(ids(table(&long, &[(&long, "INT")]).unique([&long])).len(), 1);
}

#[test]
fn a_foreign_key_finds_the_key_over_its_columns_in_a_table_added_later() {
    let to = Reference::table("PARENT").columns(["y", "x"]);
    let child = table("child", &[("a", "INT"), ("b", "INT")]).foreign_key(["a", "b"], to);
    let key = Constraint::unique(["x", "y"]).id("pair");
    let parent = table("parent", &[("id", "INT"), ("x", "INT"), ("y", "INT")])
        .primary_key(["id"])
        .constraint(key);
    let built = CatalogBuilder::new(1).table(child).table(parent).build(Wire::REFERENCE).unwrap();
    let record = &built.catalog.tables[0].constraints[0];
    assert_eq!(
        record.referenced_constraint,
        Some(model::ObjectRef::constraint(&["main".into()], "parent", "pair"))
    );
    assert_eq!(
        record.definition.foreign_key.as_ref().unwrap().referenced_column_paths,
        [["y"], ["x"]]
    );
    assert_eq!(built.summary.warnings, []);
}

#[test]
fn v2_gets_the_same_constraints_as_lists() {
    let table = table("t", &[("id", "INT"), ("up", "INT"), ("code", "TEXT")])
        .primary_key(["id"])
        .not_null("code")
        .unique(["code", "up"])
        .check("id > 0 AND up > 0")
        .foreign_key(["up"], "t");
    let lists = built(table, legacy()).legacy_constraints;
    assert_eq!(
        (lists.primary_key, lists.not_null, lists.unique),
        (vec![vec![0]], vec![2], vec![vec![2, 1]])
    );
    assert_eq!(lists.check, ["id > 0 AND up > 0"]);
    let key = &lists.foreign_keys[0];
    assert_eq!([&key.fk_columns[0], &key.referenced_table, &key.pk_columns[0]], ["up", "t", "id"]);
}

#[test]
fn what_v2_cannot_express_comes_in_one_answer_with_the_broken_rules() {
    let nested = table("t", &[("s", "STRUCT(a INT)")])
        .not_null(["s", "a"])
        .constraint(Constraint::unique(["s"]).named("n"));
    let typed = Parameter::new("x").data_type(DataType::Int32);
    let catalog = CatalogBuilder::new(1)
        .table(nested)
        .view(View::new("T", "SELECT 1").aliases(["one"]))
        .macro_(Macro::scalar("m", [typed], "x").overload([], "1"));
    assert_eq!(
        rules(catalog, legacy()),
        [[Rule::Inexpressible; 5].as_slice(), &[Rule::DuplicateName]].concat()
    );
}

#[test]
fn the_definition_revision_follows_columns_and_constraints_but_not_the_comment() {
    let revision = |table| built(table, Wire::REFERENCE).definition_revision.unwrap();
    let base = || table("t", &[("a", "INT")]);
    assert_eq!(revision(base()), revision(base().comment("new")));
    assert_ne!(revision(base()), revision(base().unique(["a"])));
    assert_ne!(revision(base()), revision(table("t", &[("a", "BIGINT")])));
    assert_eq!(revision(base().definition_revision("r7")), b"r7");
}

#[test]
fn the_etag_follows_the_contents_and_version_unless_one_is_given() {
    let etag =
        |catalog: CatalogBuilder| catalog.build(Wire::REFERENCE).unwrap().summary.etag.unwrap();
    let base = |version| CatalogBuilder::new(version).view(View::new("v", "SELECT 1"));
    assert_eq!(etag(base(1)), etag(base(1)));
    assert_ne!(etag(base(1)), etag(base(2)));
    assert_ne!(etag(base(1)), etag(base(1).view(View::new("w", "SELECT 2"))));
    assert_eq!(etag(base(1).etag("mine")), "mine");
}

#[test]
fn schemas_come_after_their_parents_with_exact_counts_and_objects_follow_them() {
    let catalog = CatalogBuilder::new(1)
        .schema(Schema::new(["depot", "attic"]))
        .schema(Schema::new("depot"))
        .function(Function::new("rows", FunctionType::TableBuffering).in_schema("depot"))
        .function(Function::new("deep", FunctionType::Scalar).in_schema(["depot", "attic"]))
        .function(Function::new("sum", FunctionType::Aggregate).in_schema("depot"))
        .function(Function::new("top", FunctionType::Table));
    let catalog = catalog.build(Wire::REFERENCE).unwrap().catalog;
    assert_eq!(
        catalog.schemas.iter().map(|it| it.path.join("/")).collect::<Vec<_>>(),
        ["main", "depot", "depot/attic"]
    );
    assert_eq!(
        catalog.functions.iter().map(|it| &it.name).collect::<Vec<_>>(),
        ["top", "sum", "rows", "deep"]
    );
    let counts = catalog.schemas[1].estimated_object_count.as_ref().unwrap();
    assert_eq!(
        [counts["table_function"], counts["aggregate_function"], counts["view"]],
        [Some(1), Some(1), Some(0)]
    );
}

#[test]
fn an_expression_default_is_refused_when_it_is_given() {
    let error = Parameter::new("day").default_sql("current_date").unwrap_err();
    assert!(error.to_string().starts_with("`current_date` is not a literal"));
}

#[test]
fn a_function_default_too_large_for_a_float_is_refused() {
    let function = Function::new("f", FunctionType::Scalar)
        .argument(Argument::sql("ratio", "FLOAT").unwrap().named().default(1e39));
    assert_eq!(
        rules(CatalogBuilder::new(1).function(function), Wire::REFERENCE),
        [Rule::Inexpressible]
    );
}

#[test]
fn a_function_default_takes_its_declared_type_and_named_parameters_go_last() {
    let catalog = |default: i64| {
        let function = Function::new("f", FunctionType::Scalar)
            .argument(Argument::sql("digits", "INT").unwrap().named().default(default))
            .argument(Argument::sql("value", "any").unwrap());
        CatalogBuilder::new(1).function(function)
    };
    let function = catalog(2).build(Wire::REFERENCE).unwrap().catalog.functions.remove(0);
    assert_eq!(function.arguments.unwrap().field(0).metadata()["vgi_type"], "any");
    let ParameterDefaults::Values(defaults) = function.parameter_default_values else {
        panic!("no defaults")
    };
    assert_eq!(*defaults["digits"], Int32Array::from(vec![2]));
    assert_eq!(rules(catalog(1 << 40), Wire::REFERENCE), [Rule::Inexpressible]);
}

#[test]
fn a_dictionary_column_is_kept_and_a_dictionary_of_dictionaries_refused() {
    let dictionary = |values| DataType::Dictionary(Box::new(DataType::Int8), Box::new(values));
    let catalog = |data_type| {
        CatalogBuilder::new(1).table(Table::new("t").column(Column::new("c", data_type)))
    };
    let built = catalog(dictionary(DataType::Utf8)).build(Wire::REFERENCE).unwrap();
    assert_eq!(pubgate_catalog::decode(&built.bytes, built.wire).unwrap(), built.catalog);
    assert_eq!(
        rules(catalog(dictionary(dictionary(DataType::Utf8))), built.wire),
        [Rule::Inexpressible]
    );
}

#[test]
fn a_v2_index_quotes_the_columns_that_need_it() {
    let columns = ["sku", "order", "unit \"count\""];
    let catalog = CatalogBuilder::new(1).table(table("t", &columns.map(|name| (name, "INT"))));
    let index = catalog
        .index(Index::new("i", "t", columns))
        .build(legacy())
        .unwrap()
        .catalog
        .indexes
        .remove(0);
    let keys: Vec<_> =
        index.definition.keys.into_iter().map(|key| key.expression.unwrap().sql).collect();
    assert_eq!(keys, ["sku", r#""order""#, r#""unit ""count""""#]);
}
