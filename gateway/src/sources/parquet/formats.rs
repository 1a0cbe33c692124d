//! Recognises tables whose log says which of their Parquet files count. Read as loose files, they
//! would show deleted rows.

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

/// The format that a path gives away, if it starts at a table's own folder.
fn marked_by(path: &str) -> Option<Format> {
    match path.split_once('/') {
        Some(("_delta_log", _)) => Some(DELTA),
        Some((".hoodie", _)) => Some(HUDI),
        Some(("metadata", name)) => {
            (name.contains(".metadata.json") || name == "version-hint.text").then_some(ICEBERG)
        }
        Some(_) => None,
        // Its files are named `ducklake-UUID.parquet`.
        None => path.strip_prefix("ducklake-").filter(|id| id.len() >= 44).map(|_| DUCKLAKE),
    }
}

/// The format of the source itself.
pub(super) fn of_source(files: &Listing) -> Option<Format> {
    files.keys().find_map(|path| marked_by(path))
}

/// The format of any table that lies at any depth among these paths.
pub(super) fn among(paths: &[&str]) -> Option<Format> {
    paths
        .iter()
        .find_map(|path| path.match_indices('/').find_map(|(at, _)| marked_by(&path[at + 1..])))
}

/// The format of the table that the source is a partition of, or the `data` folder of.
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
    // A reader may be denied what lies outside the source, which is no fault of the source.
    ["_delta_log", "metadata", ".hoodie"].into_iter().find_map(|log| {
        let files = Folder::open(Path::new(&format!("{table}/{log}")), config).ok()?.list().ok()?;
        files.keys().find_map(|file| marked_by(&format!("{log}/{file}")))
    })
}
