//! Sorts objects into an order in which they can be created. DuckDB binds a view, a macro or a
//! default when it is created, so each must come after the objects that it depends on.
//!
//! SQL is only tokenized, not parsed. A name after FROM or before a parenthesis is a definite
//! dependency. Any other name may be just a column, so it is a possible dependency: it affects the
//! order unless that would create a cycle.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use sqlparser::tokenizer::Token;

use crate::builder::DEFAULT_SCHEMA;
use crate::tokens::{Lexeme, Tokens};

/// The words after which a comma no longer separates tables.
const AFTER_FROM: [&str; 12] = [
    "SELECT",
    "WHERE",
    "GROUP",
    "HAVING",
    "WINDOW",
    "QUALIFY",
    "ORDER",
    "LIMIT",
    "UNION",
    "EXCEPT",
    "INTERSECT",
    "VALUES",
];

/// An object to create, or one that cannot be created but that others may depend on.
pub(crate) struct Node<'a> {
    pub(crate) schema: &'a [String],
    pub(crate) name: &'a str,
    /// Whether the object is a macro or a function, rather than a table or a view.
    pub(crate) is_callable: bool,
    pub(crate) sql: Vec<String>,
    /// The tables that the object's foreign keys refer to. They are in the object's own schema.
    pub(crate) references: Vec<String>,
}

/// One node in creation order.
pub(crate) struct Step {
    pub(crate) node: usize,
    /// The indices of the nodes that this node definitely depends on.
    pub(crate) uses: Vec<usize>,
}

/// A name that occurs in SQL, in lower case.
struct Mention {
    qualifier: Option<String>,
    name: String,
    is_callable: bool,
    is_definite: bool,
}

/// Sorts the nodes so that each comes after its dependencies, and otherwise keeps the input order.
pub(crate) fn sorted(nodes: &[Node]) -> Vec<Step> {
    let mut by_name = HashMap::<_, Vec<usize>>::default();
    for (position, node) in nodes.iter().enumerate() {
        let schema = node.schema.last().map(|name| name.to_ascii_lowercase()).unwrap_or_default();
        let key = (schema, node.name.to_ascii_lowercase(), node.is_callable);
        by_name.entry(key).or_default().push(position);
    }
    // For each node, `waiting` lists the nodes that depend on it, and `awaited` counts its own
    // outstanding dependencies as `[possible, definite]`.
    let mut waiting = vec![Vec::new(); nodes.len()];
    let mut awaited = vec![[0usize; 2]; nodes.len()];
    let mut uses = vec![Vec::new(); nodes.len()];
    for (position, node) in nodes.iter().enumerate() {
        let own = node.schema.last().map(|name| name.to_ascii_lowercase()).unwrap_or_default();
        let references = node.references.iter().map(|table| Mention {
            qualifier: Some(own.clone()),
            name: table.to_ascii_lowercase(),
            is_callable: false,
            is_definite: false,
        });
        for mention in node.sql.iter().flat_map(|sql| mentions(sql)).chain(references) {
            // If the qualifier is not a schema, it may be a database or the `x` of `x.f()`, so the
            // object's own schema and the default schema are tried next.
            let schemas =
                mention.qualifier.iter().map(String::as_str).chain([&*own, DEFAULT_SCHEMA]);
            let mut found = schemas.filter_map(|schema| {
                by_name.get(&(schema.to_owned(), mention.name.clone(), mention.is_callable))
            });
            for &used in found.next().into_iter().flatten().filter(|used| **used != position) {
                waiting[used].push((position, mention.is_definite));
                awaited[position][usize::from(mention.is_definite)] += 1;
                uses[position].extend(mention.is_definite.then_some(used));
            }
        }
    }
    // Nodes with no outstanding dependency come first, then nodes with only possible ones. So a
    // cycle is broken at a possible dependency if there is one.
    let rank = |[possible, definite]: [usize; 2], position| (definite > 0, possible > 0, position);
    let mut queue: BTreeSet<_> = awaited.iter().zip(0..).map(|(it, at)| rank(*it, at)).collect();
    let mut steps = Vec::with_capacity(nodes.len());
    while let Some((.., node)) = queue.pop_first() {
        for &(next, is_definite) in &waiting[node] {
            if queue.remove(&rank(awaited[next], next)) {
                awaited[next][usize::from(is_definite)] -= 1;
                queue.insert(rank(awaited[next], next));
            }
        }
        steps.push(Step { node, uses: std::mem::take(&mut uses[node]) });
    }
    steps
}

fn mentions(sql: &str) -> Vec<Mention> {
    let tokens = Tokens::all(sql).unwrap_or_default();
    let token = |position: usize| tokens.get(position).map(|lexeme| &lexeme.token);
    let folded = |lexeme: &Lexeme| lexeme.name().or(lexeme.string()).map(str::to_ascii_lowercase);
    // A common table expression shadows a table of the same name.
    let hidden: HashSet<_> = (tokens.windows(3))
        .filter(|it| {
            it[0].is_any(&["WITH", "RECURSIVE"]) || it[0].token == Token::Comma && it[2].is("AS")
        })
        .filter_map(|it| folded(&it[1]))
        .collect();
    // `in_from` has an entry for each level of open brackets: whether that level is in a FROM
    // clause.
    let (mut in_from, mut expects_table) = (vec![false], false);
    let mut found = Vec::new();
    for (position, lexeme) in tokens.iter().enumerate() {
        let is_table = expects_table;
        let is_qualifier = token(position + 1) == Some(&Token::Period);
        if let Some(name) = folded(lexeme).filter(|_| !is_qualifier) {
            let is_qualified = position > 1 && token(position - 1) == Some(&Token::Period);
            let qualifier = is_qualified.then(|| folded(&tokens[position - 2])).flatten();
            let is_callable = token(position + 1) == Some(&Token::LParen);
            let is_hidden = qualifier.is_none() && hidden.contains(&name);
            let is_definite = (is_table || is_callable) && !is_hidden;
            found.push(Mention { qualifier, name, is_callable, is_definite });
        }
        match lexeme.nesting() {
            1 => in_from.push(false),
            -1 if in_from.len() > 1 => drop(in_from.pop()),
            _ => {}
        }
        let in_from = in_from.last_mut().expect("the outermost level stays");
        let starts_from = lexeme.is_any(&["FROM", "JOIN"]);
        *in_from = starts_from || *in_from && !lexeme.is_any(&AFTER_FROM);
        expects_table = starts_from
            || *in_from && lexeme.token == Token::Comma
            || is_table && (is_qualifier || matches!(lexeme.token, Token::Period | Token::LParen));
    }
    found
}
