//! Tokenizes SQL as DuckDB does, but accepts only the tokens of the CHECK and generated-column
//! grammars.
//!
//! `sqlparser`'s own tokenizer reads `!=-` as two operators, and its reserved words differ from
//! DuckDB's. This lexer turns every column into a quoted identifier, and every wider spelling (one
//! that only some SDKs read) into its plain form, so the parser's input is unambiguous.

use sqlparser::tokenizer::Token;

use crate::limits::{SQL_BYTES, SQL_NODES};
use crate::report::Quoted;

/// Words that name a column only when quoted, sorted.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "all", "analyse", "analyze", "and", "anti", "any", "array", "as", "asc", "asof", "asymmetric",
    "at", "authorization", "between", "binary", "both", "by", "case", "cast", "check", "collate",
    "collation", "column", "concurrently", "constraint", "create", "cross", "default",
    "deferrable", "desc", "describe", "distinct", "do", "else", "end", "except", "exists",
    "false", "fetch", "filter", "for", "foreign", "freeze", "from", "full", "glob", "group",
    "having", "ilike", "in", "initially", "inner", "intersect", "interval", "into", "is",
    "isnull", "join", "lambda", "lateral", "leading", "left", "like", "limit", "natural", "not",
    "notnull", "null", "offset", "on", "only", "or", "order", "outer", "over", "overlaps",
    "pivot", "pivot_longer", "pivot_wider", "placing", "positional", "primary", "qualify",
    "references", "returning", "right", "select", "semi", "show", "similar", "some", "summarize",
    "symmetric", "table", "tablesample", "then", "to", "trailing", "true", "try_cast", "union",
    "unique", "unpack", "unpivot", "using", "variadic", "verbose", "when", "where", "window",
    "with",
];
/// The reserved words that the grammars use.
const KEYWORDS: [&str; 9] = ["and", "as", "cast", "false", "is", "not", "null", "or", "true"];
const FUNCTIONS: [&str; 4] = ["abs", "coalesce", "lower", "upper"];
/// The reserved words that are far more likely to be meant as SQL than as a column's name.
const OPERATOR_WORDS: [&str; 14] = [
    "all", "any", "array", "at", "between", "case", "collate", "distinct", "glob", "ilike", "in",
    "like", "select", "similar",
];
/// The most tokens in an expression. It allows several tokens for each node, parentheses included.
const TOKENS: usize = 8 * SQL_NODES;
/// The longest run of operator characters that is scanned. A longer run would exceed the depth
/// limit anyway.
const OPERATOR_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct LexerOutput {
    pub(super) tokens: Vec<Token>,
    /// Describes the first spelling in the text that only some SDKs read.
    pub(super) wider_spelling: Option<&'static str>,
    /// Whether a `-` is followed by anything but a number's first character.
    pub(super) detached_minus: bool,
}

pub(super) fn tokenize(sql: &str) -> Result<LexerOutput, String> {
    if sql.len() > SQL_BYTES {
        return Err("it is longer than 1 MiB".into());
    }
    if sql.contains('\0') {
        return Err("it contains NUL".into());
    }
    let mut lexer = Lexer { rest: sql, lexed: LexerOutput::default() };
    // The parser's tree is dropped recursively, so bound its depth here by counting the tokens that
    // become nodes.
    let mut nodes = 0;
    while let Some(first) = lexer.skip_blanks()? {
        let token = lexer.token(first)?;
        nodes += usize::from(makes_node(&token));
        lexer.lexed.tokens.push(token);
        if nodes > SQL_NODES || lexer.lexed.tokens.len() > TOKENS {
            return Err(too_many_nodes());
        }
    }
    if lexer.lexed.tokens.is_empty() { Err("it is empty".into()) } else { Ok(lexer.lexed) }
}

pub(super) fn too_many_nodes() -> String {
    format!("it has more than {SQL_NODES} nodes")
}

fn makes_node(token: &Token) -> bool {
    match token {
        Token::Word(word) => {
            word.quote_style.is_some() || matches!(&*word.value, "null" | "true" | "false")
        }
        Token::LParen | Token::RParen | Token::Comma | Token::SemiColon => false,
        _ => true,
    }
}

struct Lexer<'a> {
    rest: &'a str,
    lexed: LexerOutput,
}

impl<'a> Lexer<'a> {
    fn token(&mut self, first: char) -> Result<Token, String> {
        let second = self.rest[first.len_utf8()..].chars().next();
        let punctuation = match (first, second) {
            ('(', _) => Token::LParen,
            (')', _) => Token::RParen,
            (',', _) => Token::Comma,
            (';', _) => Token::SemiColon,
            (':', Some(':')) => {
                self.take(1);
                Token::DoubleColon
            }
            ('0'..='9', _) | ('.', Some('0'..='9')) => {
                return Ok(Token::Number(self.number(), false));
            }
            ('.', _) => return Err("names cannot be qualified".into()),
            ('\'', _) => return self.quoted('\'', false).map(|_| text()),
            ('e' | 'E', Some('\'')) => {
                self.note_wider_spelling("an E'…' string");
                self.take(1);
                return self.quoted('\'', true).map(|_| text());
            }
            ('"', _) => {
                return self.quoted('"', false).map(|name| column(&name.replace("\"\"", "\"")));
            }
            _ if first.is_alphabetic() || first == '_' => return self.word(),
            _ if is_operator(first) => return self.operator(),
            _ => return Err(format!("{first:?} is not allowed")),
        };
        self.take(1);
        Ok(punctuation)
    }

    /// Skips whitespace and comments, and returns the next character without consuming it.
    fn skip_blanks(&mut self) -> Result<Option<char>, String> {
        loop {
            self.take_while(|c| c.is_ascii_whitespace());
            if self.rest.starts_with("--") {
                self.take_while(|c| !matches!(c, '\n' | '\r'));
            } else if self.rest.starts_with("/*") {
                self.block_comment()?;
            } else {
                return Ok(self.rest.chars().next());
            }
            self.note_wider_spelling("a comment");
        }
    }

    /// Block comments nest.
    fn block_comment(&mut self) -> Result<(), String> {
        let (mut depth, mut at) = (1, 2);
        while depth > 0 {
            (depth, at) = match self.rest.as_bytes()[at..] {
                [b'/', b'*', ..] => (depth + 1, at + 2),
                [b'*', b'/', ..] => (depth - 1, at + 2),
                [_, ..] => (depth, at + 1),
                [] => return Err("a comment is not closed".into()),
            };
        }
        self.take(at);
        Ok(())
    }

    /// Consumes a quoted token and returns the text between its quotes, without unescaping it.
    fn quoted(&mut self, quote: char, backslash_escapes: bool) -> Result<&'a str, String> {
        let mut chars = self.rest.char_indices().skip(1).peekable();
        while let Some((at, c)) = chars.next() {
            if c == '\\' && backslash_escapes {
                chars.next();
            } else if c == quote && chars.next_if(|(_, next)| *next == quote).is_none() {
                return Ok(&self.take(at + 1)[1..at]);
            }
        }
        Err(format!("a {quote} is not closed"))
    }

    fn number(&mut self) -> String {
        let start = self.rest;
        self.digits();
        if self.rest.starts_with('.') {
            self.take(1);
            self.digits();
        }
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
            self.rest.as_bytes()
        {
            self.take(1);
            self.take_while(|c| matches!(c, '+' | '-'));
            self.digits();
        }
        start[..start.len() - self.rest.len()].replace('_', "")
    }

    fn digits(&mut self) {
        while !self.take_while(|c| c.is_ascii_digit()).is_empty()
            && let [b'_', b'0'..=b'9', ..] = self.rest.as_bytes()
        {
            self.note_wider_spelling("a number with _ in it");
            self.take(1);
        }
    }

    fn word(&mut self) -> Result<Token, String> {
        let word = self.take_while(continues_word);
        let lower = word.to_ascii_lowercase();
        let follows_cast = match self.lexed.tokens.last() {
            Some(Token::Word(previous)) => previous.quote_style.is_none() && previous.value == "as",
            previous => previous == Some(&Token::DoubleColon),
        };
        if follows_cast {
            let refusal = || {
                format!(
                    "casts are to BOOLEAN, TINYINT to BIGINT, or VARCHAR, not to {}",
                    Quoted(word)
                )
            };
            return self.cast_target(&lower)?.map(Token::make_keyword).ok_or_else(refusal);
        }
        if lower == "isnull" || lower == "notnull" {
            self.note_wider_spelling("ISNULL or NOTNULL");
            self.lexed.tokens.push(Token::make_keyword("is"));
            self.lexed.tokens.extend((lower == "notnull").then(|| Token::make_keyword("not")));
            return Ok(Token::make_keyword("null"));
        }
        let is_call = self.skip_blanks()? == Some('(');
        if KEYWORDS.contains(&&*lower) || is_call && FUNCTIONS.contains(&&*lower) {
            Ok(Token::make_keyword(&lower))
        } else if OPERATOR_WORDS.contains(&&*lower) && is_reserved(&lower) {
            Err(format!("{} is not allowed", lower.to_ascii_uppercase()))
        } else if is_reserved(&lower) {
            Err(format!(
                "{} is not allowed (a column of that name needs double quotes)",
                lower.to_ascii_uppercase()
            ))
        } else if is_call {
            Err(format!("the function {} is not allowed", Quoted(word)))
        } else {
            Ok(column(word))
        }
    }

    /// Consumes the rest of a cast's type. Returns its canonical name, or `None` if the type is not
    /// allowed.
    fn cast_target(&mut self, name: &str) -> Result<Option<&'static str>, String> {
        if matches!(name, "int32" | "int64" | "character") {
            self.note_wider_spelling("a cast to INT32, INT64 or CHARACTER VARYING");
        }
        self.skip_blanks()?;
        let varying =
            name == "character" && self.take_while(continues_word).eq_ignore_ascii_case("varying");
        if (varying || name == "varchar") && self.skip_blanks()? == Some('(') {
            self.note_wider_spelling("a cast to VARCHAR(n)");
            self.take(1);
            self.skip_blanks()?;
            if self.take_while(|c| c.is_ascii_digit()).is_empty()
                || self.skip_blanks()? != Some(')')
            {
                return Err("the length of a VARCHAR is one number".into());
            }
            self.take(1);
        }
        Ok(match name {
            "boolean" | "bool" | "logical" => Some("BOOLEAN"),
            "tinyint" | "int1" => Some("TINYINT"),
            "smallint" | "int2" | "short" => Some("SMALLINT"),
            "integer" | "int" | "int4" | "signed" | "int32" => Some("INTEGER"),
            "bigint" | "int8" | "long" | "int64" => Some("BIGINT"),
            "varchar" | "text" | "string" | "char" | "bpchar" | "nvarchar" => Some("VARCHAR"),
            _ => varying.then_some("VARCHAR"),
        })
    }

    /// Consumes a whole run of operator characters as one operator. Trailing signs are split off
    /// only if the run has just standard SQL characters, so `>=-` is two operators and `!=-` is
    /// one.
    fn operator(&mut self) -> Result<Token, String> {
        let bytes = self.rest.as_bytes();
        let opens_comment = |at: usize| matches!(bytes[at..], [b'-', b'-', ..] | [b'/', b'*', ..]);
        let in_run = |at: &usize| is_operator(bytes[*at].into()) && !opens_comment(*at);
        let run = &self.rest[..(0..bytes.len().min(OPERATOR_BYTES)).take_while(in_run).count()];
        let standard = run.chars().all(|c| "+-*/<>=".contains(c));
        let length =
            if standard { run.trim_end_matches(['+', '-']).len().max(1) } else { run.len() };
        Ok(match self.take(length) {
            "=" | "==" => Token::Eq,
            "!=" | "<>" => Token::Neq,
            "<" => Token::Lt,
            "<=" => Token::LtEq,
            ">" => Token::Gt,
            ">=" => Token::GtEq,
            "+" => Token::Plus,
            "-" => {
                self.lexed.detached_minus |=
                    !self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '.');
                Token::Minus
            }
            "*" => Token::Mul,
            "%" => Token::Mod,
            "||" => Token::StringConcat,
            other if other.ends_with(['+', '-']) => {
                return Err(format!(
                    "DuckDB reads {} as one operator; put a space before the sign",
                    Quoted(other)
                ));
            }
            other => return Err(format!("the operator {} is not allowed", Quoted(other))),
        })
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()))
    }

    fn note_wider_spelling(&mut self, spelling: &'static str) {
        self.lexed.wider_spelling.get_or_insert(spelling);
    }
}

/// Whether a word in lower case names a column only when quoted.
pub(crate) fn is_reserved(word: &str) -> bool {
    RESERVED.binary_search(&word).is_ok()
}

fn column(name: &str) -> Token {
    Token::make_word(name, Some('"'))
}

/// A string token. Its content is dropped, because no rule reads it.
fn text() -> Token {
    Token::SingleQuotedString(String::new())
}

/// DuckDB takes any character beyond ASCII as part of a word, which covers the combining marks of
/// many scripts.
fn continues_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$') || !c.is_ascii() && !c.is_whitespace()
}

fn is_operator(c: char) -> bool {
    "+-*/<>=~!@#%^&|`?".contains(c)
}
