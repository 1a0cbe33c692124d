//! The two SQL grammars that DuckDB's client accepts: CHECK conditions and generated-column
//! expressions.
//!
//! The text is tokenized by DuckDB's lexical rules and parsed by `sqlparser`. Only syntax on an
//! allow-list is then converted to a [`Node`]. Length, tokens and depth are bounded before anything
//! recurses.

mod lexer;
mod tree;
mod types;

use std::rc::Rc;

pub(crate) use lexer::is_reserved;
pub(crate) use tree::Node;
pub(crate) use types::Type;

use crate::memo::Memo;

/// An expression that its grammar accepts.
#[derive(Debug)]
pub(crate) struct ParsedExpression {
    pub(crate) root: Node,
    /// The columns that the expression names, as written. [`Node::Column`] indexes this list.
    pub(crate) columns: Vec<String>,
    /// Describes the first spelling in the expression that only some SDKs read.
    pub(crate) wider_spelling: Option<&'static str>,
}

/// Parses expressions and caches the results by text. An error is a phrase that states the cause.
#[derive(Default)]
pub(crate) struct Grammars {
    checks: Memo<Rc<ParsedExpression>>,
    expressions: Memo<Rc<ParsedExpression>>,
}

impl Grammars {
    /// Parses a CHECK condition, which must be one comparison between columns and numbers.
    pub(crate) fn check(&mut self, sql: &str) -> Result<Rc<ParsedExpression>, String> {
        self.checks.get_or_try(sql.as_bytes(), || tree::check(lexer::tokenize(sql)?).map(Rc::new))
    }

    /// Parses the expression of a generated column.
    pub(crate) fn expression(&mut self, sql: &str) -> Result<Rc<ParsedExpression>, String> {
        self.expressions
            .get_or_try(sql.as_bytes(), || tree::expression(lexer::tokenize(sql)?).map(Rc::new))
    }
}

/// Runs the grammars, the binder and the type inference, without the cost of an envelope around the
/// text.
#[cfg(fuzzing)]
#[doc(hidden)]
pub fn fuzz_sql(sql: &str) {
    let mut catalog = crate::Catalog::default();
    catalog.views.push(crate::model::View { definition: sql.to_owned(), ..Default::default() });
    crate::analyze(&catalog);
    crate::query::spelling(sql, crate::query::Form::Expression);
    let mut grammars = Grammars::default();
    assert!(grammars.check(sql).map_or(true, |parsed| parsed.columns.len() <= 2));
    if let Ok(parsed) = grammars.expression(sql) {
        let types = [Type::Integer(8), Type::Varchar, Type::Integer(64), Type::Boolean];
        let columns: Vec<_> =
            parsed.columns.iter().map(|name| types[name.len() % types.len()]).collect();
        let result = parsed.root.result_type(&columns);
        assert!(!matches!(result, Ok(Type::Literal(_) | Type::StringLiteral)));
    }
}
