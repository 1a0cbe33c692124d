//! Recognises table formats, such as Delta Lake, in which a log says which Parquet files are
//! current. Reading all the files of such a table would show deleted rows.

use std::path::Path;

use super::partitions::partition;
use crate::config::Config;
use crate::sources::folder::{Folder, Listing};

#[derive(Clone, Copy)]
pub(super) struct Format {
    name: &'static str,
    /// The function with which DuckDB reads it.
    reader: Option<&'static str>,
}

const DELTA: Format = Format { name: "a Delta Lake table", reader: Some("delta_scan") };
const ICEBERG: Format = Format { name: "an Iceberg table", reader: Some("iceberg_scan") };
const HUDI: Format = Format { name: "a Hudi table", reader: None };
const DUCKLAKE: Format = Format { name: "DuckLake data", reader: None };

impl Format {
    pub(super) fn refusal(self) -> String {
        let remedy = match self.reader {
            Some(reader) => format!("list it in a description, with a scan that calls {reader}"),
            None => "copy its rows to plain Parquet files".to_owned(),
        };
        format!(
            "it holds {}, and is not read, because its Parquet files alone would show deleted rows; {remedy}",
            self.name
        )
    }
}

/// The table format that `path` indicates. The path is relative to the table's own folder.
fn marked_by(path: &str) -> Option<Format> {
    match path.split_once('/') {
        Some(("_delta_log", _)) => Some(DELTA),
        Some((".hoodie", _)) => Some(HUDI),
        Some(("metadata", name)) => {
            (name.contains(".metadata.json") || name == "version-hint.text").then_some(ICEBERG)
        }
        Some(_) => None,
        // DuckLake names its files `ducklake-UUID.parquet`.
        None => path.strip_prefix("ducklake-").filter(|id| id.len() >= 44).map(|_| DUCKLAKE),
    }
}

/// The table format, if the source folder is itself such a table.
pub(super) fn of_source(files: &Listing) -> Option<Format> {
    files.keys().find_map(|path| marked_by(path))
}

/// The format of the first such table in any subfolder of `paths`.
pub(super) fn among(paths: &[&str]) -> Option<Format> {
    paths
        .iter()
        .find_map(|path| path.match_indices('/').find_map(|(at, _)| marked_by(&path[at + 1..])))
}

/// The table format, if the source is a partition or the `data` folder of such a table.
pub(super) fn around(folder: &Folder, config: &Config) -> Option<Format> {
    let mut table = folder.address.as_str();
    while let Some((parent, name)) = table.rsplit_once('/')
        && !parent.ends_with('/')
        && (name == "data" || partition(name).is_some())
    {
        table = parent;
    }
    if table == folder.address {
        return None;
    }
    // Errors are ignored, because the credentials may not cover anything outside the source.
    ["_delta_log", "metadata", ".hoodie"].into_iter().find_map(|log| {
        let files = Folder::open(Path::new(&format!("{table}/{log}")), config).ok()?.list().ok()?;
        files.keys().find_map(|file| marked_by(&format!("{log}/{file}")))
    })
}
