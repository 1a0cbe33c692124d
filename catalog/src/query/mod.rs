//! Parses the SQL of views, macros and defaults, in enough detail to resolve names and types.
//!
//! A text is either parsed, certainly invalid, or unsupported. Syntax that this parser lacks is
//! never reported as invalid. `sqlparser`'s parser cannot make that distinction, and lacks forms
//! that DuckDB views often use, so only its tokenizer is used. The tree's size and depth are
//! bounded.

mod calls;
mod cursor;
mod from;
mod limits;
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

/// A parsed query or expression.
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
        self.check_no_operator_call()?;
        let tree = match form {
            Form::Query => {
                self.check_opening()?;
                Tree::Query(self.query()?)
            }
            Form::Expression => Tree::Expression(self.required_expression()?),
        };
        if self.peek().is_some() {
            return Err(self.stuck("a clause or the end"));
        }
        self.check_window_name().map(|()| tree)
    }
}
