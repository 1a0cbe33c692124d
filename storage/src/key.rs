//! Store paths that are valid and behave the same on every backend.

use std::{fmt, str::FromStr, sync::Arc};

/// S3 and GCS allow 1,024 bytes, of which the store's own prefix takes some.
const MAX_KEY_BYTES: usize = 768;
/// The longest file name on common file systems.
const MAX_SEGMENT_BYTES: usize = 255;

/// A path in the store: segments of `[a-z0-9._-]` joined by `/`, none empty or starting with a dot.
///
/// Such a path needs no escaping, cannot leave a directory, and survives a file system that ignores
/// case. Callers must not use one path as both a key and a folder.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Arc<str>);

/// Text that is not a [`Key`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a store key: {reason}")]
pub struct InvalidKey {
    text: String,
    reason: &'static str,
}

impl Key {
    /// Checks `text` and makes it a key.
    pub fn parse(text: &str) -> Result<Self, InvalidKey> {
        let reason = if text.len() > MAX_KEY_BYTES {
            Some("it is longer than 768 bytes")
        } else {
            text.split('/').find_map(segment_error)
        };
        match reason {
            None => Ok(Self(text.into())),
            Some(reason) => Err(InvalidKey { text: text.chars().take(100).collect(), reason }),
        }
    }

    /// Returns this key with `/` and `path` appended.
    pub fn join(&self, path: &str) -> Result<Self, InvalidKey> {
        Self::parse(&format!("{self}/{path}"))
    }

    /// The path as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns this key's path relative to `folder`, or `None` if it is not under `folder`.
    pub fn below(&self, folder: &Key) -> Option<&str> {
        self.0.strip_prefix(folder.as_str())?.strip_prefix('/')
    }
}

fn segment_error(segment: &str) -> Option<&'static str> {
    let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-');
    if segment.is_empty() {
        Some("it has an empty segment")
    } else if segment.starts_with('.') {
        Some("a segment starts with a dot")
    } else if segment.len() > MAX_SEGMENT_BYTES {
        Some("a segment is longer than 255 bytes")
    } else if !segment.bytes().all(allowed) {
        Some("only a-z, 0-9, '.', '_', '-' and '/' are allowed")
    } else {
        None
    }
}

impl FromStr for Key {
    type Err = InvalidKey;

    fn from_str(text: &str) -> Result<Self, InvalidKey> {
        Self::parse(text)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl serde::Serialize for Key {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> serde::Deserialize<'de> for Key {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_cannot_escape_its_folder_or_need_escaping() {
        let long_segment = "a".repeat(256);
        let long_key = "abc/".repeat(200) + "a";
        let refused =
            ["", "/a", "a/", "a//b", "..", "a/../b", ".a", "A", "a b", "a%2f", "a\\b", "é"];
        for text in refused.into_iter().chain([&*long_segment, &*long_key]) {
            assert!(Key::parse(text).is_err(), "{text:?}");
        }
        assert_eq!(Key::parse("a-1/b_2/c..zst").unwrap().as_str(), "a-1/b_2/c..zst");
    }

    #[test]
    fn below_goes_by_whole_segments() {
        let key = Key::parse("shop/a/b").unwrap();
        assert_eq!(key.below(&"shop".parse().unwrap()), Some("a/b"));
        assert_eq!(key.below(&"sho".parse().unwrap()), None);
        assert_eq!(key.below(&key), None);
    }
}
