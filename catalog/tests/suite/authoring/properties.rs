//! Names come from a tiny alphabet, so that derived ids and dictionary entries really collide.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use pubgate_catalog::builder::*;
use pubgate_catalog::model::{Enforcement, ForeignKeyAction, FunctionType};
use pubgate_catalog::{Catalog, Rule, Wire, check, decode, encode};

use super::table;

const NAMES: &[&str] = &["a", "b", "a_b", "a.b", "é", "É", "名 前", "order", "x\"y"];
const TYPES: &[&str] = &[
    "SMALLINT",
    "TEXT",
    "DECIMAL(9,2)",
    "TIMESTAMPTZ",
    "UUID",
    "DATE[2][]",
    "MAP(TEXT, STRUCT(x INT))",
    "UNION(n INT, s TEXT)",
];

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn literals() -> impl Strategy<Value = Literal> {
    prop_oneof![
        Just(Literal::Null),
        any::<bool>().prop_map(Literal::from),
        any::<i64>().prop_map(Literal::from),
        (-1e9..1e9).prop_map(Literal::Float),
        ".{0,6}".prop_map(Literal::from),
    ]
}

prop_compose! {
    /// Every table has the key `id`, so any can refer to any.
    fn tables(name: &'static str, others: Vec<&'static str>)(
        columns in subsequence(NAMES, 0..4),
        types in prop::collection::vec(select(TYPES), 4),
        traits in any::<[[bool; 3]; 4]>(),
        parent in prop::option::of(select(others)),
        bound in prop::option::of(any::<i32>()),
        argument in prop::option::of(literals()),
        comment in ".{0,8}",
    ) -> Table {
        let mut table = table(name, &[("id", "BIGINT"), ("up", "BIGINT")]).primary_key(["id"]).tag(&comment, name);
        for ((name, sql_type), [not_null, unique, described]) in columns.into_iter().zip(types).zip(traits) {
            let column = Column::sql(name, sql_type).unwrap();
            table = table.column(if described { column.comment(&comment).tag(name, &comment).default("NULL") } else { column });
            table = if not_null { table.not_null(name) } else { table };
            table = if unique { table.unique([name]) } else { table };
        }
        if let Some(bound) = bound {
            let generated = Column::sql("next", "BIGINT").unwrap().generated("id + 1");
            table = table.check(format!("up > {bound}")).column(generated).require_filter(["id", "up"]);
        }
        table = parent.into_iter().fold(table, |table, parent| table.foreign_key(["up"], parent));
        argument.into_iter().fold(table, |table, argument| table.scan(Call::new("scan").argument(argument)))
    }
}

prop_compose! {
    fn catalogs()(names in subsequence(NAMES, 1..4))(
        tables in names.iter().map(|name| tables(name, names.clone())).collect::<Vec<_>>(),
        indexed in select(names),
        schema in select(NAMES),
        routines in prop::collection::vec((select(FunctionType::ALL), select(TYPES), literals()), 0..4),
        version in 0..i64::MAX,
    ) -> CatalogBuilder {
        let mut catalog = CatalogBuilder::new(version)
            .schema(Schema::new(schema).comment(indexed))
            .table(table("fixed", &[("id", "INT"), ("label", "TEXT")]).primary_key(["id"]).in_schema(schema))
            .view(View::new("v", "SELECT 1 AS one").column_comment("one", schema).in_schema(schema))
            .index(Index::new("i", indexed, ["up", "id"]).unique());
        for (number, (kind, sql_type, default)) in routines.into_iter().enumerate() {
            let function = Function::new("f", kind).argument(Argument::sql("x", sql_type).unwrap()).example("f(1)", "");
            let parameters = [Parameter::new("x").comment(sql_type), Parameter::new("y").default(default)];
            catalog = catalog.function(function).macro_(Macro::scalar(format!("m{number}"), parameters, "x + y"));
        }
        tables.into_iter().fold(catalog, CatalogBuilder::table)
    }
}

fn faulty() -> Table {
    table("faulty", &[("id", "INT"), ("label", "TEXT")]).primary_key(["id"])
}

fn generated(name: &str, sql: &str) -> Column {
    Column::sql(name, "INT").unwrap().generated(sql)
}

/// A rule, whether `vgi.v2` has it too, and how an author breaks it in an object named `faulty`.
type Mistake = (Rule, bool, fn(CatalogBuilder) -> CatalogBuilder);

const MISTAKES: &[Mistake] = &[
    (Rule::UnknownSchema, true, |it| it.view(View::new("faulty", "SELECT 1").in_schema("nowhere"))),
    (Rule::DuplicateName, true, |it| {
        it.table(table("FAULTY", &[("a", "INT")])).view(View::new("faulty", "SELECT 1"))
    }),
    (Rule::SecondPrimaryKey, true, |it| it.table(faulty().primary_key(["label"]))),
    (Rule::ConstraintColumn, true, |it| it.table(faulty().unique(["Label"]))),
    (Rule::ForeignKeyTarget, true, |it| it.table(faulty().foreign_key(["id"], "nothing"))),
    (Rule::RequiredFilter, true, |it| it.table(faulty().require_filter(["nothing"]))),
    (Rule::IndexTarget, true, |it| {
        it.table(faulty()).index(Index::new("faulty", "faulty", ["nothing"]))
    }),
    (Rule::ForeignKeyTarget, false, |it| {
        it.table(faulty().foreign_key(["label"], Reference::table("faulty").columns(["label"])))
    }),
    (Rule::ForeignKeyAction, false, |it| {
        it.table(
            faulty().foreign_key(
                ["id"],
                Reference::table("faulty").on_delete(ForeignKeyAction::Cascade),
            ),
        )
    }),
    (Rule::DuplicateConstraintId, false, |it| {
        it.table(faulty().constraint(Constraint::unique(["label"]).id("faulty_pkey")))
    }),
    (Rule::CheckGrammar, false, |it| it.table(faulty().check("id > 0 AND id < 9"))),
    (Rule::CheckColumn, false, |it| it.table(faulty().check("label > 0"))),
    (Rule::GeneratedGrammar, false, |it| it.table(faulty().column(generated("half", "id / 2")))),
    (Rule::GeneratedCycle, false, |it| it.table(faulty().column(generated("same", "same")))),
    (Rule::GeneratedColumnType, false, |it| {
        it.table(faulty().column(generated("copy", "id")).not_null("copy"))
    }),
    (Rule::MacroOverloads, false, |it| {
        it.macro_(Macro::scalar("faulty", [], "1").overload([], "2"))
    }),
    (Rule::MacroParameter, false, |it| {
        it.macro_(Macro::scalar("faulty", [Parameter::new("x").default(1), "y".into()], "1"))
    }),
];

/// A rule that the builder cannot break, and damage to the first table that does.
type Damage = (Rule, fn(&mut Catalog));

const DAMAGE: &[Damage] = &[
    (Rule::Nullability, |it| {
        it.tables[0].constraints[0].definition.kind = pubgate_catalog::model::ConstraintKind::Unique
    }),
    (Rule::ConstraintOwner, |it| {
        it.tables[0].constraints[0].reference.owner_table = Some("other".into())
    }),
    (Rule::ConstraintNotEnforced, |it| {
        it.tables[0].constraints[0].enforcement = Enforcement::MetadataOnly
    }),
];

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn what_is_built_decodes_to_itself_and_encodes_to_the_same_bytes_on_every_revision(catalog in catalogs()) {
        for wire in Wire::all() {
            let built = catalog.build(wire).unwrap();
            let decoded = decode(&built.bytes, wire).unwrap();
            prop_assert_eq!(&decoded, &built.catalog);
            prop_assert!(encode(&decoded, wire).unwrap() == built.bytes);
            let others = built.summary.warnings.iter().filter(|warning| warning.rule != Rule::UnlistedFunction);
            prop_assert_eq!(others.collect::<Vec<_>>(), Vec::<&_>::new());
        }
    }
}

proptest! {
    #![proptest_config(config(8))]

    #[test]
    fn one_mistake_gives_its_finding_and_no_other(catalog in catalogs(), wire in select(Wire::all().collect::<Vec<_>>())) {
        for (rule, in_v2, mistake) in MISTAKES {
            for wire in [Some(wire).filter(|wire| !wire.is_legacy()), in_v2.then(super::legacy)].into_iter().flatten() {
                let findings = mistake(catalog.clone()).build(wire).unwrap_err().findings;
                let found: Vec<_> = findings.iter().map(|it| (it.rule, it.object.as_deref())).collect();
                prop_assert_eq!(found, [(*rule, Some("faulty"))], "{}: {:?}", wire, findings);
            }
        }
    }

    #[test]
    fn damage_to_the_model_is_written_and_then_found(catalog in catalogs()) {
        let built = catalog.build(Wire::REFERENCE).unwrap();
        for (rule, damage) in DAMAGE {
            let mut catalog = built.catalog.clone();
            damage(&mut catalog);
            let findings = check(&encode(&catalog, built.wire).unwrap(), built.wire).unwrap_err().findings;
            prop_assert_eq!((findings[0].rule, findings[0].object.as_ref()), (*rule, Some(&catalog.tables[0].name)));
        }
    }
}
