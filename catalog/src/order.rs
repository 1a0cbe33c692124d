//! An order in which objects can be created. DuckDB binds a view, a macro or a default when it is
//! created, so each has to follow what it uses.
//!
//! SQL is only tokenized. A name after FROM or before a parenthesis is taken as used. Any other
//! mention, which may be a column's name, is honoured unless it would make a cycle.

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

/// Something to create, or something that others may need and that cannot be created.
pub(crate) struct Node<'a> {
    pub(crate) schema: &'a [String],
    pub(crate) name: &'a str,
    /// Whether it is a macro or a function, rather than a table or a view.
    pub(crate) is_callable: bool,
    pub(crate) sql: Vec<String>,
    /// The tables that its foreign keys refer to, which are in its schema.
    pub(crate) references: Vec<String>,
}

/// A node in its turn.
pub(crate) struct Step {
    pub(crate) node: usize,
    /// The nodes that it surely uses.
    pub(crate) uses: Vec<usize>,
}

/// A name in SQL, in lower case.
struct Mention {
    qualifier: Option<String>,
    name: String,
    is_callable: bool,
    is_sure: bool,
}

/// Every node, each as early as its position and what it uses allow.
pub(crate) fn sorted(nodes: &[Node]) -> Vec<Step> {
    let mut by_name = HashMap::<_, Vec<usize>>::default();
    for (position, node) in nodes.iter().enumerate() {
        let schema = node.schema.last().map(|name| name.to_ascii_lowercase()).unwrap_or_default();
        let key = (schema, node.name.to_ascii_lowercase(), node.is_callable);
        by_name.entry(key).or_default().push(position);
    }
    // For each node: the nodes that wait for it, and how many it waits for, unsurely and surely.
    let mut waiting = vec![Vec::new(); nodes.len()];
    let mut awaited = vec![[0usize; 2]; nodes.len()];
    let mut uses = vec![Vec::new(); nodes.len()];
    for (position, node) in nodes.iter().enumerate() {
        let own = node.schema.last().map(|name| name.to_ascii_lowercase()).unwrap_or_default();
        let references = node.references.iter().map(|table| Mention {
            qualifier: Some(own.clone()),
            name: table.to_ascii_lowercase(),
            is_callable: false,
            is_sure: false,
        });
        for mention in node.sql.iter().flat_map(|sql| mentions(sql)).chain(references) {
            // A qualifier that is no schema may be a database, or the first argument of a call.
            let schemas =
                mention.qualifier.iter().map(String::as_str).chain([&*own, DEFAULT_SCHEMA]);
            let mut found = schemas.filter_map(|schema| {
                by_name.get(&(schema.to_owned(), mention.name.clone(), mention.is_callable))
            });
            for &used in found.next().into_iter().flatten().filter(|used| **used != position) {
                waiting[used].push((position, mention.is_sure));
                awaited[position][usize::from(mention.is_sure)] += 1;
                uses[position].extend(mention.is_sure.then_some(used));
            }
        }
    }
    // Ordered by whether a node waits surely, then by whether it waits at all.
    let rank = |[unsure, sure]: [usize; 2], position| (sure > 0, unsure > 0, position);
    let mut queue: BTreeSet<_> = awaited.iter().zip(0..).map(|(it, at)| rank(*it, at)).collect();
    let mut steps = Vec::with_capacity(nodes.len());
    while let Some((.., node)) = queue.pop_first() {
        for &(next, is_sure) in &waiting[node] {
            if queue.remove(&rank(awaited[next], next)) {
                awaited[next][usize::from(is_sure)] -= 1;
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
    // A common table expression hides a table of its name.
    let hidden: HashSet<_> = (tokens.windows(3))
        .filter(|it| {
            it[0].is_any(&["WITH", "RECURSIVE"]) || it[0].token == Token::Comma && it[2].is("AS")
        })
        .filter_map(|it| folded(&it[1]))
        .collect();
    // For each bracket that is open, whether it is in a FROM clause.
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
            let is_sure = (is_table || is_callable) && !is_hidden;
            found.push(Mention { qualifier, name, is_callable, is_sure });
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
