//! Reads the queries and expressions of views, macros and defaults, as far as their names and
//! types need.
//!
//! Text is either read, or certainly invalid, or left unread. Syntax that is not known here is never
//! called invalid. `sqlparser`'s parser cannot make that distinction, and lacks forms that DuckDB
//! views often use, so only its tokens are taken. The tree's size and depth are bounded.

mod calls;
mod cursor;
mod from;
mod operands;
mod operators;
mod select;
mod spelling;
mod syntax;
pub(crate) mod tree;

pub(crate) use cursor::Failure;
use cursor::Parser;
pub(crate) use spelling::{same_meaning, spelling, substituted};
pub(crate) use syntax::is_keyword;
use tree::{Expr, Query};

/// What a text is expected to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Query,
    Expression,
}

/// A text that was read.
#[derive(Debug)]
pub(crate) enum Tree {
    Query(Query),
    Expression(Expr),
}

pub(crate) fn parse(sql: &str, form: Form) -> Result<Tree, Failure> {
    Parser::new(sql)?.whole(form)
}

impl Parser<'_> {
    fn whole(&mut self, form: Form) -> Result<Tree, Failure> {
        self.check_brackets()?;
        let tree = match form {
            Form::Query => {
                self.check_opening()?;
                Tree::Query(self.query()?)
            }
            Form::Expression => Tree::Expression(self.required_expression()?),
        };
        if self.peek().is_some() { Err(self.stuck("a clause or the end")) } else { Ok(tree) }
    }
}
