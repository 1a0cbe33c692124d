//! Where things are in the store. Callers' text never becomes a path as it is.
//!
//! ```text
//! records/<namespace>/<key>.json
//! leases/<namespace>/<key>.json
//! objects/<last day>/<namespace>/<digest of the stored bytes>.arrow.zst
//! ```
//!
//! An object's name carries the day after which it may go. No record and no URL reaches past that
//! day, so the collector needs no marking, and a collected name is never used again.

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use pubgate_openapi::{is_sha256_hex, validate_namespace};
use pubgate_storage::Key;

pub(super) const RECORDS: &str = "records";
pub(super) const LEASES: &str = "leases";
pub(super) const OBJECTS: &str = "objects";

/// A key made only of checked namespaces, hex digits and fixed words.
pub(super) fn name(path: &str) -> Key {
    Key::parse(path).expect("the layout makes only valid keys")
}

pub(super) fn records_of(namespace: &str) -> Key {
    name(&format!("{RECORDS}/{}", folder(namespace)))
}

pub(super) fn record(namespace: &str, key: &str) -> Key {
    name(&format!("{RECORDS}/{}/{key}.json", folder(namespace)))
}

pub(super) fn lease(namespace: &str, key: &str) -> Key {
    name(&format!("{LEASES}/{}/{key}.json", folder(namespace)))
}

pub(super) fn object(namespace: &str, last_day: NaiveDate, stored_sha256: &str) -> Key {
    name(&format!("{OBJECTS}/{last_day}/{}/{stored_sha256}.arrow.zst", folder(namespace)))
}

/// The namespace and key that a record's or a lease's name stands for.
pub(super) fn parse_record(name: &Key) -> Option<(String, &str)> {
    let (_, rest) = name.as_str().split_once('/')?;
    let (folder, file) = rest.split_once('/')?;
    let key = file.strip_suffix(".json").filter(|key| is_sha256_hex(key))?;
    Some((namespace_of(folder)?, key))
}

/// The moment from which an object may be collected. `None` for a name that carries no day.
pub(super) fn end_of_object(name: &Key) -> Option<DateTime<Utc>> {
    let last_day: NaiveDate = name.as_str().split('/').nth(1)?.parse().ok()?;
    Some(last_day.succ_opt()?.and_time(NaiveTime::MIN).and_utc())
}

/// The namespace in lower case, then a hex mask of its capitals, since some file systems ignore
/// case: `shop.0`, and `shop.1` for `Shop`.
pub(super) fn folder(namespace: &str) -> String {
    let capitals = namespace.bytes().rev().map(|byte| u128::from(byte.is_ascii_uppercase()));
    let mask = capitals.fold(0, |mask, bit| mask << 1 | bit);
    format!("{}.{mask:x}", namespace.to_ascii_lowercase())
}

/// The namespace that [`folder`] made this name from, if any.
pub(super) fn namespace_of(name: &str) -> Option<String> {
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
