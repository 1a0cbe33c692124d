//! Which views and macros a breaking step may break.
//!
//! The list may include objects that are not affected: any word equal to an object's name counts as
//! a mention, unless the text shows that it means another schema. An object whose SQL cannot be
//! analysed is listed for every breaking step.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use sqlparser::tokenizer::Token;

use super::sql::{self, word};
use super::text::qualified;
use super::{Dependent, Step};
use crate::Catalog;
use crate::model::MacroType;

const MAX_LISTED: usize = 100;
const QUERY_OPENERS: [&str; 10] = [
    "select",
    "with",
    "from",
    "values",
    "table",
    "pivot",
    "unpivot",
    "describe",
    "summarize",
    "show",
];
/// Table functions that take SQL or a table's name as a value.
const DYNAMIC: [&str; 2] = ["query", "query_table"];

/// A name in lower case, and the last component of its schema if the text determines the schema.
type Mention = (String, Option<String>);

/// A view, or a macro with all its overloads.
struct SqlObject {
    dependent: Dependent,
    words: HashSet<String>,
    /// Whether it may use columns that it does not name.
    takes_every_column: bool,
}

/// The views and macros of the new catalog, by the names that they mention.
#[derive(Default)]
pub(super) struct Mentions {
    objects: Vec<SqlObject>,
    by_name: HashMap<Mention, Vec<usize>>,
    unreadable: Vec<usize>,
}

/// The names by which a mention is resolved, in lower case.
struct Known {
    schemas: HashSet<String>,
    /// Each table and view of the old catalog, with its schema.
    relations: HashSet<Mention>,
}

impl Mentions {
    pub(super) fn of(old: &Catalog, new: &Catalog) -> Self {
        let tables = old.tables.iter().map(|table| mention(&table.schema_path, &table.name));
        let views = old.views.iter().map(|view| mention(&view.schema_path, &view.name));
        let schemas = old.schemas.iter().chain(&new.schemas);
        let known = Known {
            schemas: schemas.filter_map(|schema| last_component(&schema.path)).collect(),
            relations: tables.chain(views).collect(),
        };

        let views = new.views.iter().map(|view| {
            (&view.schema_path, &view.name, "view", true, vec![view.definition.as_str()])
        });
        let macros = new.macros.iter().map(|family| {
            let texts = family.overloads.iter().map(|overload| overload.definition.as_str());
            let is_query = family.macro_type == MacroType::Table;
            (&family.schema_path, &family.name, "macro", is_query, texts.collect())
        });
        let mut objects: Vec<_> = views.chain(macros).collect();
        objects.sort_unstable();

        let mut mentions = Self::default();
        for (schema, name, kind, is_query, texts) in objects {
            let dependent = Dependent {
                kind,
                object: qualified(schema, name),
                schema: schema.clone(),
                name: name.clone(),
                unreadable: false,
            };
            mentions.read(dependent, is_query, &texts, &known);
        }
        mentions
    }

    fn read(&mut self, dependent: Dependent, is_query: bool, texts: &[&str], known: &Known) {
        let position = self.objects.len();
        let mut object =
            SqlObject { dependent, words: HashSet::default(), takes_every_column: false };
        let mut named = HashSet::default();
        let mut readable = true;
        for text in texts {
            let tokens = sql::tokens(text).unwrap_or_default();
            readable &= is_readable(&tokens, is_query);
            object.takes_every_column |= takes_every_column(&tokens);
            for (at, token) in tokens.iter().enumerate() {
                let Some(name) = word(token) else { continue };
                let schema = schema_meant(&tokens, at, &name, &object.dependent.schema, known);
                named.insert((name.clone(), schema));
                object.words.insert(name);
            }
        }
        for mention in named {
            self.by_name.entry(mention).or_default().push(position);
        }
        if !readable {
            self.unreadable.push(position);
        }
        self.objects.push(object);
    }

    /// Lists on `step` the objects that mention any of `targets`, and then those whose SQL could
    /// not be analysed.
    pub(super) fn attach(&self, step: &mut Step, targets: &[(&[String], &str)]) {
        let column = step.column_path.as_ref().map(|path| path[0].to_ascii_lowercase());
        let is_affected = |position: &usize| {
            let SqlObject { dependent, words, takes_every_column } = &self.objects[*position];
            let is_itself =
                dependent.schema == step.schema && Some(&dependent.name) == step.name.as_ref();
            let uses_column = column.as_ref().is_none_or(|column| words.contains(column));
            !is_itself && (uses_column || *takes_every_column)
        };
        let mentioning: BTreeSet<usize> = (targets.iter())
            .flat_map(|(schema, name)| [mention(schema, name), mention(&[], name)])
            .filter_map(|mention| self.by_name.get(&mention))
            .flat_map(|objects| objects.iter().copied().filter(is_affected))
            .collect();
        let in_both = mentioning.iter().filter(|at| self.unreadable.binary_search(at).is_ok());
        let total = mentioning.len() + self.unreadable.len() - in_both.count();

        let unreadable = self.unreadable.iter().filter(|at| !mentioning.contains(at));
        step.dependents = (mentioning.iter().map(|at| (at, false)))
            .chain(unreadable.map(|at| (at, true)))
            .take(MAX_LISTED)
            .map(|(&at, unreadable)| Dependent { unreadable, ..self.objects[at].dependent.clone() })
            .collect();
        step.dependents_omitted = (total - step.dependents.len()) as u64;
    }
}

fn last_component(schema: &[String]) -> Option<String> {
    schema.last().map(|name| name.to_ascii_lowercase())
}

fn mention(schema: &[String], name: &str) -> Mention {
    (name.to_ascii_lowercase(), last_component(schema))
}

/// The schema of the name at `at`: the qualifier before it, or else the referring object's own
/// schema if that has a table or view of the name.
fn schema_meant(
    tokens: &[Token],
    at: usize,
    name: &str,
    own_schema: &[String],
    known: &Known,
) -> Option<String> {
    if let [.., qualifier, Token::Period] = &tokens[..at] {
        return word(qualifier).filter(|qualifier| known.schemas.contains(qualifier));
    }
    let is_call = tokens.get(at + 1) == Some(&Token::LParen);
    let own = mention(own_schema, name);
    if !is_call && known.relations.contains(&own) { own.1 } else { None }
}

/// Whether the text can be analysed: its brackets balance, a query begins as one, and it does not
/// name tables through `query` or `query_table`.
fn is_readable(tokens: &[Token], is_query: bool) -> bool {
    let is_one_of = |token, words: &[&str]| word(token).is_some_and(|w| words.contains(&&*w));
    let mut open = Vec::new();
    let balanced = tokens.iter().all(|token| match token {
        Token::LParen | Token::LBracket | Token::LBrace => {
            open.push(token);
            true
        }
        Token::RParen => open.pop() == Some(&Token::LParen),
        Token::RBracket => open.pop() == Some(&Token::LBracket),
        Token::RBrace => open.pop() == Some(&Token::LBrace),
        _ => true,
    });
    let first = tokens.iter().find(|token| **token != Token::LParen);
    let is_dynamic =
        tokens.windows(2).any(|pair| pair[1] == Token::LParen && is_one_of(&pair[0], &DYNAMIC));
    balanced
        && open.is_empty()
        && first.is_some_and(|first| !is_query || is_one_of(first, &QUERY_OPENERS))
        && !is_dynamic
}

/// Whether a query may use columns without naming them: by `*`, `COLUMNS(…)`, a natural join, a
/// pivot, or having no select list.
fn takes_every_column(tokens: &[Token]) -> bool {
    let words: Vec<_> = tokens.iter().map(word).collect();
    let count = |wanted: &str| words.iter().filter(|w| w.as_deref() == Some(wanted)).count();
    let has_star = tokens.windows(2).zip(&words).any(|(pair, before)| {
        pair[1] == Token::Mul
            && (matches!(pair[0], Token::Comma | Token::Period)
                || matches!(before.as_deref(), Some("select" | "distinct" | "all")))
    });
    has_star
        || ["columns", "natural", "pivot", "unpivot"].into_iter().any(|word| count(word) > 0)
        || count("from") > count("select")
}
