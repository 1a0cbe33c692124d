//! Lists a directory tree in the byte order of its keys, and removes the empty folders it meets.
//!
//! A directory can only be read whole, so reading it again for every page would make a listing
//! quadratic. The names in a large folder are therefore cached for a few seconds, and a later page
//! may miss a key written in that time. A listing's first page never uses the cache.

use std::{
    collections::VecDeque,
    fs, io,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{if_present, version_of};
use crate::{Entry, Key, Version};

const LARGE_FOLDER: usize = 1000;
/// The largest file whose version is included in a listing. The version is a digest, so computing
/// it means reading the file.
const LARGEST_TAGGED: u64 = 64 << 10;
const CACHED_FOR: Duration = Duration::from_secs(5);
const CACHED_FOLDERS: usize = 8;

/// The sorted names in a folder. A subfolder's name ends in `/`, so that it sorts in the same
/// position as the keys inside it.
type Names = Arc<[Box<str>]>;

#[derive(Default)]
pub(super) struct Listings {
    cached: Mutex<VecDeque<CachedFolder>>,
}

struct CachedFolder {
    folder: Key,
    names: Names,
    read_at: Instant,
}

impl Listings {
    pub(super) fn keys(
        &self,
        root: &Path,
        prefix: &Key,
        after: Option<&Key>,
        limit: usize,
    ) -> io::Result<Vec<Entry>> {
        let mut found = Vec::new();
        self.walk(root, prefix, after, limit, &mut found)?;
        Ok(found)
    }

    pub(super) fn folders(&self, root: &Path, prefix: &Key) -> io::Result<Vec<String>> {
        let mut folders = Vec::new();
        for name in read_names(&root.join(prefix.as_str()))?.iter() {
            if let Some(name) = name.strip_suffix('/')
                && let Ok(folder) = prefix.join(name)
                && !self.keys(root, &folder, None, 1)?.is_empty()
            {
                folders.push(name.to_owned());
            }
        }
        Ok(folders)
    }

    fn walk(
        &self,
        root: &Path,
        folder: &Key,
        after: Option<&Key>,
        limit: usize,
        found: &mut Vec<Entry>,
    ) -> io::Result<()> {
        let resume = after.and_then(|after| after.below(folder));
        if resume.is_none() && after.is_some_and(|after| *after.as_str() > *format!("{folder}/")) {
            return Ok(());
        }
        let path = root.join(folder.as_str());
        let names = self.names(&path, folder, resume.is_some())?;
        let first = resume.map_or(0, |resume| {
            let holds_resume = |name: &str| name.ends_with('/') && resume.starts_with(name);
            names.partition_point(|name| **name <= *resume && !holds_resume(name))
        });
        let found_before = found.len();
        for name in &names[first..] {
            if found.len() >= limit {
                return Ok(());
            }
            let Ok(key) = folder.join(name.trim_end_matches('/')) else { continue };
            if name.ends_with('/') {
                self.walk(root, &key, after, limit, found)?;
            } else if let Some(metadata) = if_present(fs::metadata(path.join(&**name)))?
                && metadata.is_file()
            {
                let small = (metadata.len() <= LARGEST_TAGGED).then(|| path.join(&**name));
                let version =
                    small.and_then(|file| fs::read(file).ok()).map(|body| version_of(&body));
                let entry = Entry::new(key, metadata.len(), metadata.modified()?.into());
                found.push(entry.tagged(version.as_ref().map(Version::as_str)));
            }
        }
        if found.len() == found_before {
            // This fails unless the folder is empty. A writer that still needs it creates it again.
            fs::remove_dir(path).ok();
        }
        Ok(())
    }

    fn names(&self, path: &Path, folder: &Key, resuming: bool) -> io::Result<Names> {
        {
            let mut cached = self.cached.lock();
            cached.retain(|cached| {
                cached.read_at.elapsed() < CACHED_FOR && (resuming || cached.folder != *folder)
            });
            if let Some(cached) = cached.iter().find(|cached| cached.folder == *folder) {
                return Ok(cached.names.clone());
            }
        }
        let read_at = Instant::now();
        let names = read_names(path)?;
        if names.len() > LARGE_FOLDER {
            let mut cached = self.cached.lock();
            cached.truncate(CACHED_FOLDERS - 1);
            cached.push_front(CachedFolder {
                folder: folder.clone(),
                names: names.clone(),
                read_at,
            });
        }
        Ok(names)
    }
}

fn read_names(path: &Path) -> io::Result<Names> {
    let mut names = Vec::new();
    for entry in if_present(fs::read_dir(path))?.into_iter().flatten() {
        let Some(entry) = if_present(entry)? else { continue };
        let Some(kind) = if_present(entry.file_type())? else { continue };
        let Ok(name) = entry.file_name().into_string() else { continue };
        let is_folder = kind.is_dir() || (kind.is_symlink() && entry.path().is_dir());
        names.push(if is_folder { name + "/" } else { name }.into_boxed_str());
    }
    names.sort_unstable();
    Ok(names.into())
}
