//! Warns about views and macros whose results may change because a column lost its ENUM or its
//! collation. Only names are compared, so a match may be a coincidence.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use sqlparser::tokenizer::Token;

use super::Fitter;
use super::dependents::{bodies, creation_order, table};
use crate::ddl::objects::{Body, Column, Object};
use crate::report::Dotted;
use crate::sql_type::Substitution;
use crate::tokens::{Lexeme, Tokens};

/// The most changed tables that are tracked for one object, which keeps the time linear. An object
/// that reads more of them is assumed to read them all.
const TRACKED_TABLES: usize = 32;

/// A function depends on the order of values if its name has one of these words, as `arg_max` does.
const ORDERING_WORDS: &str =
    "min max argmin argmax least greatest median quantile percentile histogram sort grade enum";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Loss {
    Enum,
    Collation,
}

fn losses(column: &Column) -> impl Iterator<Item = Loss> {
    let is_enum = column.declared.iter().any(|it| it.substitutions.contains(&Substitution::Enum));
    is_enum.then_some(Loss::Enum).into_iter().chain(column.is_collated.then_some(Loss::Collation))
}

fn can_order(tokens: &[Lexeme]) -> bool {
    let is_ordering =
        |part: &str| ORDERING_WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(part));
    tokens.iter().enumerate().any(|(position, lexeme)| {
        let is_call = tokens.get(position + 1).is_some_and(|next| next.token == Token::LParen);
        matches!(lexeme.token, Token::Lt | Token::Gt | Token::LtEq | Token::GtEq)
            || lexeme.is_any(&["ORDER", "BETWEEN"])
            || is_call && lexeme.name().is_some_and(|name| name.split('_').any(is_ordering))
    })
}

impl Fitter<'_> {
    /// Warns at each view and macro that names a changed column of a table that it reads, directly
    /// or through other views and macros. `is_lost` has one flag for each of the `objects`.
    pub(super) fn warn_of_comparisons(&self, objects: &[&Object], is_lost: &[bool]) {
        // The tables that have each changed column, by its lower-case name.
        let mut owners = HashMap::<(String, Loss), HashSet<usize>>::default();
        // For each object, the changed tables that it reads.
        let mut reads = vec![BTreeSet::new(); objects.len()];
        for (position, object) in objects.iter().enumerate() {
            for column in table(object).iter().flat_map(|table| &table.columns) {
                for loss in losses(column) {
                    let name = column.name.text.to_ascii_lowercase();
                    owners.entry((name, loss)).or_default().insert(position);
                    reads[position].insert(position);
                }
            }
        }
        if owners.is_empty() {
            return;
        }
        let mut is_ordering_macro = vec![false; objects.len()];
        for step in creation_order(objects) {
            let (object, bodies) = (objects[step.node], bodies(objects[step.node]));
            if is_lost[step.node] || bodies.is_empty() {
                continue;
            }
            let mut tables: BTreeSet<_> = BTreeSet::new();
            for used in &step.uses {
                if tables.len() <= TRACKED_TABLES {
                    tables.extend(reads[*used].iter().take(TRACKED_TABLES + 1).copied());
                }
            }
            let tokens: Vec<_> =
                bodies.iter().flat_map(|sql| Tokens::all(&sql.text).unwrap_or_default()).collect();
            let orders =
                can_order(&tokens) || step.uses.iter().any(|used| is_ordering_macro[*used]);
            let named = |loss: Loss| {
                tokens.iter().filter_map(Lexeme::name).find(|name| {
                    owners.get(&(name.to_ascii_lowercase(), loss)).is_some_and(|owners| {
                        tables.len() > TRACKED_TABLES || tables.iter().any(|it| owners.contains(it))
                    })
                })
            };
            let of_enum = orders.then(|| named(Loss::Enum)).flatten();
            for (name, change) in [
                (of_enum, "was an ENUM and now sorts alphabetically"),
                (named(Loss::Collation), "has lost its collation and now compares as bytes"),
            ] {
                let Some(name) = name else { continue };
                let message = format!(
                    "{object}: its results may change, because the column {} {change}",
                    Dotted(&[name])
                );
                self.report.warning("changed_comparison", object.name.span.clone(), &message);
            }
            is_ordering_macro[step.node] = orders && matches!(object.body, Body::Macro(..));
            reads[step.node] = tables;
        }
    }
}
