//! Sorts a folder's files into tables, by their names alone. Data that is left out gets a warning.

use std::collections::BTreeMap;

use pubgate_catalog::Severity;
use pubgate_catalog::source::Draft;

use super::formats;
use super::partitions::partition;
use crate::sources::folder::{Listing, is_hidden};

const PARQUET: [&str; 3] = ["parquet", "parq", "pq"];
/// What writers put before the extension, as in `orders.snappy.parquet`.
const CODECS: [&str; 6] = ["snappy", "zstd", "gzip", "gz", "lz4", "brotli"];
const OTHER_DATA: [&str; 13] = [
    "arrow", "avro", "csv", "db", "duckdb", "feather", "gz", "jsonl", "ndjson", "orc", "tsv",
    "xlsx", "zst",
];

pub(super) struct Table<'a> {
    pub(super) name: &'a str,
    /// The table's file or folder, or empty if the whole source is one partitioned table.
    pub(super) path: &'a str,
    /// The paths of its data files, in order. There is at least one.
    pub(super) data: Vec<&'a str>,
    /// The other files in its folder, which its scan must not match.
    pub(super) others: Vec<&'a str>,
    /// False if the data files have no extension, as Hive and Trino write them.
    pub(super) is_named_parquet: bool,
}

/// A table for each file or folder at the top of the source at `address`.
pub(super) fn tables<'a>(
    files: &'a Listing,
    address: &'a str,
    draft: &mut Draft,
) -> Vec<Table<'a>> {
    let mut groups = BTreeMap::<&str, Vec<&str>>::new();
    for path in files.keys() {
        let top = match path.split_once('/') {
            Some((top, _)) if partition(top).is_some() && !is_hidden(top) => "",
            Some((top, _)) => top,
            None => path,
        };
        if !is_hidden(top) {
            groups.entry(top).or_default().push(path);
        }
    }
    let table = |(path, members): (&'a str, Vec<&'a str>)| {
        if let Some(format) = formats::among(&members) {
            draft.report(Severity::Warning, "table_format", path, &format.refusal());
            return None;
        }
        let is_file = members == [path];
        let is_visible = |file: &str| !file.split('/').any(is_hidden);
        let is_parquet = |file: &str| is_visible(file) && has_extension(file, &PARQUET);
        let is_named_parquet = is_file || members.iter().any(|file| is_parquet(file));
        let (data, others): (Vec<_>, Vec<_>) = members.into_iter().partition(|file| {
            let is_bare = !is_named_parquet && is_visible(file) && extension(file).is_none();
            files[*file] > 0 && (is_parquet(file) || is_bare)
        });
        if data.is_empty() && !is_named_parquet {
            warn_of_no_parquet(path, draft);
            return None;
        }
        for file in others.iter().filter(|file| is_visible(file)) {
            let (code, message) = match *file {
                "schema.sql" | "load.sql" => (
                    "other_file",
                    "it is not read, because an export has both schema.sql and load.sql",
                ),
                _ if is_parquet(file) => ("empty_file", "it is empty, and is left out"),
                _ if has_extension(file, &OTHER_DATA) => {
                    ("other_file", "it is not Parquet, and is left out")
                }
                _ => continue,
            };
            draft.report(Severity::Warning, code, file, message);
        }
        let name = match path {
            "" => address.rsplit('/').next().unwrap_or_default(),
            _ => path,
        };
        (!data.is_empty()).then(|| Table { name: stem(name), path, data, others, is_named_parquet })
    };
    groups.into_iter().filter_map(table).collect()
}

pub(super) fn warn_of_no_parquet(folder: &str, draft: &mut Draft) {
    draft.report(
        Severity::Warning,
        "other_file",
        folder,
        "it holds no Parquet file, and is left out",
    );
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

pub(super) fn extension(path: &str) -> Option<&str> {
    file_name(path).rsplit_once('.').map(|(_, extension)| extension)
}

fn has_extension(path: &str, any_of: &[&str]) -> bool {
    extension(path).is_some_and(|found| any_of.iter().any(|it| it.eq_ignore_ascii_case(found)))
}

/// A file's or folder's name without its Parquet extension and codec.
fn stem<'a>(name: &'a str) -> &'a str {
    let without = |name: &'a str, any_of: &[&str]| {
        name.rsplit_once('.').filter(|_| has_extension(name, any_of)).map(|(stem, _)| stem)
    };
    without(name, &PARQUET).map_or(name, |stem| without(stem, &CODECS).unwrap_or(stem))
}
