//! Text for people: wording that the command line and the console share, and text files.

pub(crate) mod attach;
pub(crate) mod file;
pub(crate) mod sql;

use pubgate_openapi::Counts;

/// Whether a character controls a terminal or reorders the text around it.
pub(crate) fn is_hazardous(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Makes a caller's text safe to quote in an error or a log. Truncates it to 400 characters, and
/// elides any word that is long enough to be a token or a signed URL.
pub(crate) fn echo(text: &str) -> String {
    let words = text.split(' ').take(400).map(|word| if word.len() > 80 { "…" } else { word });
    format!("{:.400}", words.collect::<Vec<_>>().join(" "))
}

/// `1 table`, `2 tables`, `2 indexes`, `2 copies`.
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match (count.try_into().unwrap_or(u64::MAX), noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (count, Some(stem)) if !stem.ends_with(['a', 'e']) => format!("{count} {stem}ies"),
        (count, None) if noun.ends_with('x') => format!("{count} {noun}es"),
        (count, _) => format!("{count} {noun}s"),
    }
}

/// Lists the nonzero counts, as in `1 schema, 2 tables`.
pub(crate) fn contents(counts: &Counts) -> String {
    let categories = [
        (counts.schemas, "schema"),
        (counts.tables, "table"),
        (counts.views, "view"),
        (counts.functions, "function"),
        (counts.macros, "macro"),
        (counts.indexes, "index"),
    ];
    let present = categories.into_iter().filter(|&(count, _)| count > 0);
    let parts: Vec<_> = present.map(|(count, noun)| counted(count, noun)).collect();
    if parts.is_empty() { "no objects".into() } else { parts.join(", ") }
}

pub(crate) fn size(bytes: impl TryInto<u64>) -> String {
    bytesize::ByteSize(bytes.try_into().unwrap_or(u64::MAX)).to_string()
}

/// The first digits of a digest: enough for people to tell two apart.
pub(crate) fn short(digest: &str) -> &str {
    &digest[..digest.floor_char_boundary(12)]
}

pub(crate) fn time(time: chrono::DateTime<chrono::Utc>) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}
