//! A catalog from a folder that `EXPORT DATABASE` wrote.

use std::io;

use pubgate_catalog::ddl::{self, DataFile};
use pubgate_catalog::source::{Built, Options};

use super::folder::{Folder, Listing};
use super::{LoadError, LoadSettings, parquet};
use crate::text::file::decode;

const SCRIPTS: [&str; 2] = ["schema.sql", "load.sql"];

pub(super) fn is_export(files: &Listing) -> bool {
    SCRIPTS.iter().all(|name| files.contains_key(*name))
}

pub(super) fn build(
    folder: &Folder,
    files: &Listing,
    options: &Options,
    settings: &LoadSettings,
) -> Result<Built, LoadError> {
    let [schema, load] = SCRIPTS.map(|name| {
        let (size, limit) = (files[name], settings.config.limits.raw_bytes);
        if size > limit {
            return Err(LoadError::TooLarge(limit));
        }
        let bytes = folder.read(name, 0..size)?;
        let text = decode(&bytes).map_err(|cause| io::Error::other(format!("{name}: {cause}")))?;
        Ok(text.to_owned())
    });
    let (schema, load) = (schema?, load?);
    // An export's files are at its top. Their footers are read first, so that the reads overlap.
    let data = files.iter().map(|(name, size)| (name.as_str(), *size));
    let data: Vec<_> = data
        .filter(|(name, size)| *size > 0 && name.ends_with(".parquet") && !name.contains('/'))
        .collect();
    let footers = parquet::read_footers(folder, &data, settings.progress)?;
    let inspect = |name: &str| {
        let footer = data.binary_search_by_key(&name, |(name, _)| *name).map(|at| &footers[at]);
        match (files.get(name), footer) {
            (None, _) => DataFile::Missing,
            (Some(0), _) => DataFile::Empty,
            (_, Err(_)) => DataFile::Unread,
            (_, Ok(Err(cause))) => DataFile::Damaged(cause.to_string()),
            (_, Ok(Ok(footer))) => DataFile::Parquet(footer.column_names(), footer.rows),
        }
    };
    Ok(ddl::build_export(&schema, &load, inspect, options)?)
}
