//! Suggestions for a mistyped word.

/// Returns "; did you mean …?" with the nearest known word, if that word is close enough for
/// `typed` to be a likely typo.
pub(crate) fn did_you_mean<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    let typed = typed.to_lowercase();
    let (distance, nearest) = known
        .into_iter()
        .filter(|word| word.len().abs_diff(typed.len()) <= 2)
        .map(|word| (strsim::osa_distance(&typed, &word.to_lowercase()), word))
        .min_by_key(|(distance, _)| *distance)?;
    (distance <= typed.len().div_ceil(4).min(2)).then(|| format!("; did you mean `{nearest}`?"))
}
