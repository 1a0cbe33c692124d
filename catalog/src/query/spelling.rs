//! One spelling for all texts that mean the same.
//!
//! It is made from the tokens and not from the tree, so that no detail which the tree leaves out can
//! go unnoticed. It drops only what the parser marked as having no effect.

use std::fmt::Write;

use super::Form;
use super::cursor::{Kind, Parser, Piece, Role};

/// Whether two texts differ at most in layout, comments, redundant brackets, and letter case or
/// quotes that do not reach the result.
pub(crate) fn same_meaning(old: &str, new: &str, form: Form) -> bool {
    old == new || spelling(old, form).is_some_and(|old| Some(old) == spelling(new, form))
}

/// `None` if the text has no tokens that can be relied on.
pub(crate) fn spelling(sql: &str, form: Form) -> Option<String> {
    let mut parser = Parser::new(sql).ok()?;
    if parser.whole(form).is_err() {
        return Some(unread(&parser));
    }
    let (mut text, mut kept_before) = (String::new(), vec![0]);
    for piece in &parser.pieces {
        let is_bracket = piece.is("(") || piece.is(")");
        let is_kept = piece.role != Role::Redundant || is_bracket && parser.needs_brackets;
        kept_before.push(kept_before[kept_before.len() - 1] + usize::from(is_kept));
        let _ = match (piece.kind, piece.role) {
            _ if !is_kept => Ok(()),
            (Kind::Text, _) => write!(text, "'{:?} ", piece.value),
            (_, Role::Name | Role::Column) => write!(text, "{:?} ", piece.value),
            (Kind::QuotedWord, _) | (_, Role::Label) => {
                write!(text, "{:?} ", sql[piece.span.clone()].trim_matches('"'))
            }
            _ if piece.is("==") => write!(text, "= "),
            _ if piece.is("!=") => write!(text, "<> "),
            _ => write!(text, "{} ", piece.value),
        };
    }
    let operations =
        parser.operations.iter().map(|it| (kept_before[it.start], kept_before[it.end]));
    let mut operations: Vec<_> = operations.collect();
    operations.sort_unstable();
    Some(format!("{text}{operations:?}"))
}

/// Without a tree, only a reserved word that cannot be an alias is known to be a keyword.
fn unread(parser: &Parser) -> String {
    let mut before = None::<&Piece>;
    let words = parser.pieces.iter().map(|piece| {
        let is_label = before.replace(piece).is_some_and(|it| it.is("as") || it.is("."));
        let is_keyword = piece.kind == Kind::Word && !piece.is_name() && !is_label;
        if is_keyword { &piece.value } else { &parser.sql[piece.span.clone()] }
    });
    words.collect::<Vec<_>>().join(" ")
}

/// The text with SQL in place of each bare name for which `value` gives some. `None` if the text is
/// left unread and such a name is in it.
pub(crate) fn substituted(
    sql: &str,
    form: Form,
    value: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let mut parser = Parser::new(sql).ok()?;
    let is_read = parser.whole(form).is_ok();
    let (mut text, mut copied) = (String::new(), 0);
    for (at, piece) in parser.pieces.iter().enumerate().filter(|(_, piece)| piece.is_word()) {
        let Some(value) = value(&piece.value) else { continue };
        if !is_read {
            return None;
        }
        let is_qualified = at > 0 && parser.pieces[at - 1].is(".");
        let is_alias = at > 0 && parser.pieces[at - 1].is("as")
            || parser.pieces.get(at + 1).is_some_and(|it| it.is(":") || it.is(":="));
        if matches!(piece.role, Role::Column | Role::Label) && !is_qualified && !is_alias {
            let _ = write!(text, "{}({value})", &sql[copied..piece.span.start]);
            copied = piece.span.end;
        }
    }
    Some(text + &sql[copied..])
}
