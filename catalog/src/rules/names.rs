//! What a name may be, and how two are compared.

use std::borrow::Cow;

use crate::Rule;
use crate::limits::NAME_BYTES;
use crate::report::Place;

/// Flags a name that is empty, is too long or contains NUL, and returns true if it is valid. `role`
/// is the subject of the message, such as `its name` or `its id`.
pub(super) fn check(at: Place<'_>, role: &str, name: &str) -> bool {
    let fault = match name.len() {
        0 => "is empty",
        1..=NAME_BYTES if !has_nul(name) => return true,
        1..=NAME_BYTES => "contains NUL",
        _ => "is longer than 4096 bytes",
    };
    at.flag(Rule::InvalidName, format_args!("{role} {fault}"));
    false
}

/// Flags an empty path or a path's first invalid name, and returns true if the path is valid.
pub(super) fn check_path(at: Place<'_>, path: &[String]) -> bool {
    if path.is_empty() {
        at.flag(Rule::InvalidName, "a path needs at least one name");
    }
    !path.is_empty() && path.iter().all(|name| check(at, "a name in the path", name))
}

/// Lower-cases the ASCII letters of a name, for comparing names as DuckDB does.
pub(super) fn fold(name: &str) -> Cow<'_, str> {
    let has_upper_case = any_byte(name, |byte| byte.is_ascii_uppercase());
    if has_upper_case { Cow::Owned(name.to_ascii_lowercase()) } else { Cow::Borrowed(name) }
}

pub(super) fn has_nul(name: &str) -> bool {
    any_byte(name, |byte| byte == 0)
}

/// Tests the bytes eight at a time. The last eight overlap the ones before, because a loop over the
/// few that are left would take longer than all the rest of a name.
fn any_byte(name: &str, test: impl Fn(u8) -> bool) -> bool {
    let any = |bytes: &[u8]| bytes.iter().fold(false, |found, byte| found | test(*byte));
    let Some(last) = name.as_bytes().last_chunk::<8>() else { return any(name.as_bytes()) };
    any(last) || name.as_bytes().as_chunks::<8>().0.iter().any(|chunk| any(chunk))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nul_or_a_capital_is_found_at_any_position_of_any_length() {
        for length in 0..=25 {
            let plain = "n".repeat(length);
            assert!(!has_nul(&plain));
            for at in 0..length {
                let with = |byte| format!("{}{byte}{}", &plain[..at], &plain[at + 1..]);
                assert!(has_nul(&with('\0')), "{at} of {length}");
                assert_eq!(fold(&with('N')), plain);
            }
        }
    }
}
