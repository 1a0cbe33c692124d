//! Token-level helpers for comparing SQL.
//!
//! SQL is only tokenized here, not parsed. That finds every name whatever the syntax, and takes
//! linear time and no recursion for any input.

use sqlparser::dialect::DuckDbDialect;
use sqlparser::tokenizer::{Token, Tokenizer};

/// The tokens without spacing, comments and a final semicolon. `None` if the text does not
/// tokenize.
pub(crate) fn tokens(sql: &str) -> Option<Vec<Token>> {
    let mut tokens = Tokenizer::new(&DuckDbDialect, sql).tokenize().ok()?;
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    if tokens.last() == Some(&Token::SemiColon) {
        tokens.pop();
    }
    Some(tokens)
}

/// Normalizes a condition by ignoring spacing, comments, and the case and quoting of words.
pub(crate) fn canonical(sql: &str) -> String {
    // DuckDB ends a comment at a carriage return, and this tokenizer only at a line feed.
    let Some(tokens) = tokens(&sql.replace('\r', "\r\n")) else { return sql.to_owned() };
    let spell = |token: &Token| match token {
        Token::Word(word) => {
            let name = word.value.to_ascii_lowercase();
            let is_constant =
                word.quote_style.is_none() && matches!(&*name, "null" | "true" | "false");
            if is_constant { name } else { format!("{name:?}") }
        }
        Token::SingleQuotedString(text) => format!("'{text:?}"),
        Token::DoubleEq => Token::Eq.to_string(),
        other => other.to_string(),
    };
    tokens.iter().map(spell).collect::<Vec<_>>().join(" ")
}

/// The words of an expression that may name a column, in lower case.
pub(super) fn names(sql: &str) -> Vec<String> {
    let tokens = tokens(sql).unwrap_or_default();
    let is_call = |position: usize| tokens.get(position + 1) == Some(&Token::LParen);
    let words = tokens.iter().enumerate().filter(|(position, _)| !is_call(*position));
    words.filter_map(|(_, token)| word(token)).collect()
}

/// Whether an expression is just this name, quoted or not.
pub(super) fn is_name(sql: &str, name: &str) -> bool {
    matches!(tokens(sql).as_deref(), Some([Token::Word(word)]) if word.value.eq_ignore_ascii_case(name))
}

/// A name or keyword, in lower case.
pub(crate) fn word(token: &Token) -> Option<String> {
    match token {
        Token::Word(word) => Some(word.value.to_ascii_lowercase()),
        _ => None,
    }
}
