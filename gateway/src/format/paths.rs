//! The store's paths. A caller's text is checked or hashed before it becomes part of one.
//!
//! ```text
//! records/<namespace>/<key>.json
//! renderings/<namespace>/<key>.json
//! leases/<namespace>/<key>.json
//! attachments/<worker>/<bucket>.json
//! pointers/<namespace>/<history>/current.json
//! objects/<last day>/<namespace>/<digest of the stored bytes>.arrow.zst
//! objects/history/<namespace>/<history>/<sequence>-<digest of the stored bytes>.arrow.zst
//! purges/<digest of the namespace>.json
//! auth/revocations.json
//! ```
//!
//! A published object's name contains the last day on which a record or a URL may refer to it. The
//! collector can therefore delete past days without reading any record, and a deleted name is never
//! used again.

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use pubgate_openapi::{is_sha256_hex, validate_namespace};
use pubgate_storage::Key;
use sha2::{Digest, Sha256};

pub(crate) const RECORDS: &str = "records";
pub(crate) const RENDERINGS: &str = "renderings";
pub(crate) const LEASES: &str = "leases";
pub(crate) const ATTACHMENTS: &str = "attachments";
pub(crate) const OBJECTS: &str = "objects";
pub(crate) const HISTORIES: &str = "pointers";
pub(crate) const REVOCATIONS: &str = "auth/revocations.json";
/// History copies are stored under `objects/`, so that one bucket rule and one route cover every
/// signed URL.
pub(crate) const COPIES: &str = "objects/history";

/// Converts `path` to a store key. It must consist only of validated namespaces, hex digits and
/// fixed words, or this panics.
pub(crate) fn name(path: &str) -> Key {
    Key::parse(path).expect("every part of a path has been checked")
}

pub(crate) fn records_of(namespace: &str) -> Key {
    name(&format!("{RECORDS}/{}", folder(namespace)))
}

pub(crate) fn record(namespace: &str, key: &str) -> Key {
    record_in(RECORDS, namespace, key)
}

pub(crate) fn record_in(root: &str, namespace: &str, key: &str) -> Key {
    name(&format!("{root}/{}/{key}.json", folder(namespace)))
}

pub(crate) fn lease(namespace: &str, key: &str) -> Key {
    record_in(LEASES, namespace, key)
}

/// The key of one bucket of a proxied worker's attachments. Worker names are validated like
/// namespaces, so they are safe in a path.
pub(crate) fn attachments(worker: &str, bucket: usize) -> Key {
    record_in(ATTACHMENTS, worker, &bucket.to_string())
}

pub(crate) fn object(namespace: &str, last_day: NaiveDate, stored_sha256: &str) -> Key {
    name(&format!("{OBJECTS}/{last_day}/{}/{stored_sha256}.arrow.zst", folder(namespace)))
}

/// The key of the record of a namespace's latest purge. The namespace is hashed, so that its name
/// does not remain in the store after the purge.
pub(crate) fn purge(namespace: &str) -> Key {
    name(&format!("purges/{}.json", hex::encode(Sha256::digest(namespace))))
}

/// Extracts the digest of an object's stored bytes from its name.
pub(crate) fn digest_of_object(name: &Key) -> Option<&str> {
    name.as_str()
        .strip_suffix(".arrow.zst")?
        .rsplit(['/', '-'])
        .next()
        .filter(|digest| is_sha256_hex(digest))
}

/// Parses the name of a history record into its namespace and the history's digest.
pub(crate) fn parse_history(name: &Key) -> Option<(String, &str)> {
    let rest =
        name.as_str().strip_prefix(HISTORIES)?.strip_prefix('/')?.strip_suffix("/current.json")?;
    let (folder, digest) = rest.split_once('/')?;
    Some((namespace_of(folder)?, digest))
}

pub(crate) fn histories_of(namespace: &str) -> Key {
    name(&format!("{HISTORIES}/{}", folder(namespace)))
}

/// The record of the history in `history_folder`, which is `<namespace>/<history>`.
pub(crate) fn history_record(history_folder: &str) -> Key {
    name(&format!("{HISTORIES}/{history_folder}/current.json"))
}

/// Parses the name of a history copy into the history's folder and the entry's sequence number.
pub(crate) fn parse_copy(name: &Key) -> Option<(&str, u64)> {
    let (folder, file) = name.as_str().strip_prefix(COPIES)?.strip_prefix('/')?.rsplit_once('/')?;
    Some((folder, file.split_once('-')?.0.parse().ok()?))
}

/// Parses the name of a publication or lease record into its namespace and key.
pub(crate) fn parse_record(name: &Key) -> Option<(String, &str)> {
    let (_, rest) = name.as_str().split_once('/')?;
    let (folder, file) = rest.split_once('/')?;
    let key = file.strip_suffix(".json").filter(|key| is_sha256_hex(key))?;
    Some((namespace_of(folder)?, key))
}

/// The time from which an object may be collected, or `None` if its name contains no date.
pub(crate) fn end_of_object(name: &Key) -> Option<DateTime<Utc>> {
    let last_day: NaiveDate = name.as_str().split('/').nth(1)?.parse().ok()?;
    Some(last_day.succ_opt()?.and_time(NaiveTime::MIN).and_utc())
}

/// Returns a namespace's folder name: the namespace in lower case, then a hex bit mask of its
/// upper-case letters. Some file systems ignore case, so `shop` becomes `shop.0` and `Shop` becomes
/// `shop.1`.
pub(crate) fn folder(namespace: &str) -> String {
    let capitals = namespace.bytes().rev().map(|byte| u128::from(byte.is_ascii_uppercase()));
    let mask = capitals.fold(0, |mask, bit| mask << 1 | bit);
    format!("{}.{mask:x}", namespace.to_ascii_lowercase())
}

/// The inverse of [`folder`].
pub(crate) fn namespace_of(name: &str) -> Option<String> {
    let (lower, mask) = name.rsplit_once('.')?;
    validate_namespace(lower).ok()?;
    let mask = u128::from_str_radix(mask, 16).ok()?;
    let namespace: String = (lower.char_indices())
        .map(|(at, c)| if mask >> at & 1 == 1 { c.to_ascii_uppercase() } else { c })
        .collect();
    (folder(&namespace) == name).then_some(namespace)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_gives_back_its_namespace_in_its_own_case() {
        let key = "0".repeat(64);
        for namespace in ["shop", "Shop", "SHOP", "shop.1", "a..B-_", &"Z".repeat(128)] {
            let record = record(namespace, &key);
            assert_eq!(parse_record(&record), Some((namespace.to_owned(), key.as_str())));
        }
        for foreign in ["shop", "shop.x", "shop.ff", "shop.00", "1.1"] {
            assert_eq!(namespace_of(foreign), None, "{foreign}");
        }
    }

    #[test]
    fn an_object_lasts_through_the_day_in_its_name() {
        let object = object("shop", "2030-12-31".parse().unwrap(), "ab");
        assert_eq!(end_of_object(&object), "2031-01-01T00:00:00Z".parse().ok());
        assert_eq!(end_of_object(&name("objects/history/shop.0/ab")), None);
    }
}
