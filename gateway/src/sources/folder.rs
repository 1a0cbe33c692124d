//! One interface to list and read a folder, whether it is on disk or in a store. Every call blocks.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use bytes::Bytes;
use pubgate_storage::DataFolder;
use tokio::runtime::{Builder, Runtime};

use super::LoadError;
use crate::config::{Config, absolute_folder, as_url};

const MAX_FILES: usize = 1_000_000;
const MAX_DEPTH: usize = 32;

/// The size of each file, by its path within the folder.
pub(super) type Listing = BTreeMap<String, u64>;

pub(super) struct Folder {
    /// Its URL or absolute path, without a final slash.
    pub(super) address: String,
    store: Option<(DataFolder, Runtime)>,
}

impl Folder {
    pub(super) fn open(source: &Path, config: &Config) -> Result<Self, LoadError> {
        let Some(url) = as_url(source) else {
            let address = absolute_folder(source)?.trim_end_matches('/').to_owned();
            return Ok(Self { address, store: None });
        };
        let folder = DataFolder::open(&config.source_settings(url))?;
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        Ok(Self { address: url.trim_end_matches('/').to_owned(), store: Some((folder, runtime)) })
    }

    /// How many reads to have under way at once.
    pub(super) fn parallel_reads(&self) -> usize {
        if self.store.is_some() { 32 } else { 8 }
    }

    /// Lists the files recursively. On disk, a hidden top-level folder is listed as `NAME/`,
    /// without its contents.
    pub(super) fn list(&self) -> Result<Listing, LoadError> {
        let mut files = Listing::new();
        match &self.store {
            Some((folder, runtime)) => files.extend(runtime.block_on(folder.list(MAX_FILES))?),
            None => self.walk("", &mut files, &mut 0)?,
        }
        if files.len() > MAX_FILES {
            return Err(too_many());
        }
        // Some tools store an empty object under the name of each folder.
        let is_marker = |name: &&String| {
            let inside = format!("{name}/");
            files.range(inside.clone()..).next().is_some_and(|(next, _)| next.starts_with(&inside))
        };
        let empty = files.iter().filter(|(_, size)| **size == 0).map(|(name, _)| name);
        for marker in empty.filter(is_marker).cloned().collect::<Vec<_>>() {
            files.remove(&marker);
        }
        Ok(files)
    }

    /// Adds the files below `within`, which is empty or ends in `/`. Symbolic links are followed,
    /// because DuckDB and Polars follow them.
    fn walk(&self, within: &str, files: &mut Listing, seen: &mut usize) -> Result<(), LoadError> {
        if within.matches('/').count() > MAX_DEPTH {
            return Err(LoadError::Unsuitable(format!(
                "{within} is more than {MAX_DEPTH} folders deep; remove any link that loops"
            )));
        }
        for entry in fs::read_dir(self.path(within)).map_err(about(within))? {
            let entry = entry.map_err(about(within))?;
            let name = format!("{within}{}", entry.file_name().to_string_lossy());
            *seen += 1;
            if *seen > MAX_FILES {
                return Err(too_many());
            }
            let (is_folder, size) = match fs::metadata(entry.path()) {
                Ok(found) => (found.is_dir(), found.len()),
                // A broken symbolic link counts as an empty file.
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => (false, 0),
                Err(cause) => return Err(about(&name)(cause).into()),
            };
            if !is_folder {
                files.insert(name, size);
            } else if within.is_empty() && is_hidden(&name) {
                files.insert(name + "/", 0);
            } else {
                self.walk(&(name + "/"), files, seen)?;
            }
        }
        Ok(())
    }

    /// Reads `range` of a file. Fails if the file has fewer bytes.
    pub(super) fn read(&self, file: &str, range: Range<u64>) -> Result<Bytes, LoadError> {
        let length = (range.end - range.start) as usize;
        let from_disk = || {
            let (mut opened, mut bytes) =
                (File::open(self.path(file))?, Vec::with_capacity(length));
            opened.seek(SeekFrom::Start(range.start))?;
            opened.take(length as u64).read_to_end(&mut bytes).map(|_| Bytes::from(bytes))
        };
        let bytes = match &self.store {
            Some((folder, runtime)) => runtime.block_on(folder.read(file, range.clone()))?,
            None if length == 0 => Bytes::new(),
            None => from_disk().map_err(about(file))?,
        };
        match bytes.len() == length {
            true => Ok(bytes),
            false => Err(io::Error::other(format!("{file} changed while it was read")).into()),
        }
    }

    fn path(&self, within: &str) -> String {
        format!("{}/{within}", self.address)
    }
}

/// Whether a name is by convention not data, such as `_SUCCESS` or `.part-0.crc`.
pub(super) fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || (name.starts_with('_') && !name.contains('='))
}

fn too_many() -> LoadError {
    LoadError::Unsuitable(format!("it holds more than {MAX_FILES} files; give a folder within it"))
}

fn about(name: &str) -> impl Fn(io::Error) -> io::Error {
    move |cause| match name {
        "" => cause,
        _ => io::Error::new(cause.kind(), format!("{name}: {cause}")),
    }
}
