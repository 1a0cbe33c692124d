//! Normalizes SQL to a canonical spelling, so that equivalent texts compare equal.
//!
//! The spelling is built from the tokens, because the tree omits details that affect the meaning.
//! Only tokens that the parser marked as redundant are dropped.

use std::fmt::Write;

use super::Form;
use super::cursor::{Kind, Parser, QueryToken, Role};

/// Whether two texts differ only in whitespace, comments, redundant brackets, and letter case or
/// quoting that does not affect the result.
pub(crate) fn same_meaning(old: &str, new: &str, form: Form) -> bool {
    old == new || spelling(old, form).is_some_and(|old| Some(old) == spelling(new, form))
}

/// Returns the canonical spelling, or `None` if the text is too long or cannot be tokenized.
pub(crate) fn spelling(sql: &str, form: Form) -> Option<String> {
    let mut parser = Parser::new(sql).ok()?;
    if parser.whole(form).is_err() {
        return Some(unparsed(&parser));
    }
    let (mut text, mut kept_before) = (String::new(), vec![0]);
    for token in &parser.tokens {
        let is_bracket = token.is("(") || token.is(")");
        let is_kept = token.role != Role::Redundant || is_bracket && parser.needs_brackets;
        kept_before.push(kept_before[kept_before.len() - 1] + usize::from(is_kept));
        let _ = match (token.kind, token.role) {
            _ if !is_kept => Ok(()),
            (Kind::Text, _) => write!(text, "'{:?} ", token.value),
            (_, Role::Name | Role::Column) => write!(text, "{:?} ", token.value),
            (Kind::QuotedWord, _) | (_, Role::Label) => {
                write!(text, "{:?} ", sql[token.span.clone()].trim_matches('"'))
            }
            _ if token.is("==") => write!(text, "= "),
            _ if token.is("!=") => write!(text, "<> "),
            _ => write!(text, "{} ", token.value),
        };
    }
    let operations =
        parser.operations.iter().map(|it| (kept_before[it.start], kept_before[it.end]));
    let mut operations: Vec<_> = operations.collect();
    operations.sort_unstable();
    Some(format!("{text}{operations:?}"))
}

/// The spelling of a text that could not be parsed. Only reserved words that cannot be aliases are
/// lower-cased, because no other word is certain to be a keyword.
fn unparsed(parser: &Parser) -> String {
    let mut before = None::<&QueryToken>;
    let words = parser.tokens.iter().map(|token| {
        let is_label = before.replace(token).is_some_and(|it| it.is("as") || it.is("."));
        let is_keyword = token.kind == Kind::Word && !token.is_name() && !is_label;
        if is_keyword { &token.value } else { &parser.sql[token.span.clone()] }
    });
    words.collect::<Vec<_>>().join(" ")
}

/// Replaces each unqualified name for which `value` returns SQL with that SQL in parentheses.
/// Returns `None` if the text cannot be tokenized, or has such a name and cannot be parsed.
pub(crate) fn substituted(
    sql: &str,
    form: Form,
    value: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let mut parser = Parser::new(sql).ok()?;
    let is_read = parser.whole(form).is_ok();
    let (mut text, mut copied) = (String::new(), 0);
    for (at, token) in parser.tokens.iter().enumerate().filter(|(_, token)| token.is_word()) {
        let Some(value) = value(&token.value) else { continue };
        if !is_read {
            return None;
        }
        let is_qualified = at > 0 && parser.tokens[at - 1].is(".");
        let is_alias = at > 0 && parser.tokens[at - 1].is("as")
            || parser.tokens.get(at + 1).is_some_and(|it| it.is(":") || it.is(":="));
        if matches!(token.role, Role::Column | Role::Label) && !is_qualified && !is_alias {
            let _ = write!(text, "{}({value})", &sql[copied..token.span.start]);
            copied = token.span.end;
        }
    }
    Some(text + &sql[copied..])
}
