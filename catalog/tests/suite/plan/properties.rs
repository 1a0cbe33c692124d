//! Random catalogs, with names from a tiny alphabet so that they really collide.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::RngSeed;
use pubgate_catalog::plan::{Class, Kind};
use pubgate_catalog::{Catalog, Wire, plan};

use super::{described, legacy, outline};

const NAMES: [&str; 5] = ["a", "b", "a:b", "a b", "é,%"];

#[derive(Clone, Debug)]
struct Table {
    name: &'static str,
    keyed: bool,
    commented: bool,
    viewed: bool,
    columns: Vec<Column>,
}

#[derive(Clone, Debug)]
struct Column {
    name: &'static str,
    /// Whether it has each of [`FEATURES`].
    has: [bool; 6],
}

/// What a column may have, with the step that gives it and the step that takes it away.
const FEATURES: [[(Kind, Class); 2]; 6] = {
    let rule = [(Kind::AddConstraint, Class::Tightening), (Kind::DropConstraint, Class::Relaxing)];
    let index = [(Kind::AddIndex, Class::Safe), (Kind::DropIndex, Class::Safe)];
    [
        rule,
        rule,
        rule,
        [(Kind::SetComment, Class::Safe); 2],
        [(Kind::RetypeColumn, Class::Relaxing), (Kind::RetypeColumn, Class::Breaking)],
        index,
    ]
};

fn tables() -> impl Strategy<Value = Vec<Table>> {
    let names = || subsequence(&NAMES[..], 1..4);
    let column = |name| any::<[bool; 6]>().prop_map(move |has| Column { name, has });
    let table =
        move |name| {
            let columns =
                names().prop_flat_map(move |names| Vec::from_iter(names.into_iter().map(column)));
            (any::<[bool; 3]>(), columns).prop_map(move |([keyed, commented, viewed], columns)| {
                Table { name, keyed, commented, viewed, columns }
            })
        };
    names().prop_flat_map(move |names| Vec::from_iter(names.into_iter().map(table)))
}

fn catalog(tables: &[Table], wire: Wire) -> Catalog {
    let when = |wanted, text: &str| if wanted { text.to_owned() } else { String::new() };
    let mut text = "[[schema]]\nname = 'main'\n".to_owned();
    for Table { name: table, keyed, commented, viewed, columns } in tables {
        let mut others =
            when(*viewed, &format!("[[view]]\nname = 'v {table}'\nsql = 'SELECT 1'\n"));
        text += &format!("[[table]]\nname = '{table}'\n{}", when(*commented, "comment = 'c'\n"));
        text += "columns = [\n";
        for Column { name, has: [not_null, unique, check, comment, wide, indexed] } in columns {
            text += &format!(
                "{{ name = '{name}', type = '{}', not_null = {not_null}, unique = {unique}{}{} }},\n",
                if *wide { "BIGINT" } else { "INTEGER" },
                when(*check, &format!(", check = '\"{name}\" > 0'")),
                when(*comment, ", comment = 'c'"),
            );
            let index = format!(
                "[[index]]\nname = '{table}/{name}'\ntable = '{table}'\ncolumns = ['{name}']\n"
            );
            others += &when(*indexed, &index);
        }
        text += &format!("{{ name = 'id', type = 'INT', primary_key = {keyed} }}]\n{others}");
    }
    described(&text, wire)
}

/// Makes one edit, and says which step it should be.
fn edit(tables: &mut Vec<Table>, [table, column, choice]: [Index; 3]) -> (Kind, Class) {
    let position = table.index(tables.len());
    let table = &mut tables[position];
    let column = column.index(table.columns.len());
    let toggle = |flag: &mut bool, [given, taken]: [(Kind, Class); 2]| {
        if std::mem::replace(flag, !*flag) { taken } else { given }
    };
    match choice.index(FEATURES.len() + 6) {
        0 => toggle(&mut table.commented, [(Kind::SetComment, Class::Safe); 2]),
        1 => toggle(
            &mut table.viewed,
            [(Kind::AddView, Class::Safe), (Kind::DropView, Class::Breaking)],
        ),
        2 => toggle(
            &mut table.keyed,
            [(Kind::AddConstraint, Class::Breaking), (Kind::DropConstraint, Class::Breaking)],
        ),
        3 => {
            table.columns.remove(column);
            (Kind::DropColumn, Class::Breaking)
        }
        4 => {
            table.columns.insert(column, Column { name: "new", has: [false; 6] });
            (Kind::AddColumn, Class::Safe)
        }
        5 if table.viewed => toggle(&mut table.viewed, [(Kind::DropView, Class::Breaking); 2]),
        5 => {
            tables.remove(position);
            (Kind::DropTable, Class::Breaking)
        }
        other => toggle(&mut table.columns[column].has[other - 6], FEATURES[other - 6]),
    }
}

fn wires() -> impl Strategy<Value = Wire> {
    select(vec![legacy(), Wire::REFERENCE])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_catalog_against_itself_in_any_order_is_empty(
        (tables, shuffled) in tables().prop_flat_map(|t| (Just(t.clone()), Just(t).prop_shuffle())),
        [old, new] in [wires(), wires()],
    ) {
        prop_assert_eq!(outline(&plan(&catalog(&tables, old), &catalog(&shuffled, new))), [""; 0]);
    }

    #[test]
    fn one_random_edit_gives_one_step(mut tables in tables(), at: [Index; 3], wire in wires()) {
        let old = catalog(&tables, wire);
        let expected = edit(&mut tables, at);
        let steps = plan(&old, &catalog(&tables, wire)).steps;
        prop_assert_eq!(Vec::from_iter(steps.iter().map(|step| (step.kind, step.class))), [expected]);
    }

    #[test]
    fn ids_are_unique_without_numbering_and_need_no_quotes(old in tables(), new in tables(), wire in wires()) {
        let steps = plan(&catalog(&old, wire), &catalog(&new, wire)).steps;
        prop_assert_eq!(BTreeSet::from_iter(steps.iter().map(|step| &step.id)).len(), steps.len());
        for step in steps {
            prop_assert_ne!(&step.before, &step.after, "{}", step.id);
            prop_assert!(step.id.chars().all(|c| c.is_alphanumeric() || "_-.:%+".contains(c)), "{}", step.id);
        }
    }
}
