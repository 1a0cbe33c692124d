//! What is particular to a directory, and to settings. The suite that every backend passes is in
//! the `pubgate-tests` crate.

mod directory;
mod processes;
mod settings;

use std::{path::Path, sync::Arc};

use pubgate_storage::{Key, Repository, StoreSettings, SystemClock, SystemEntropy, open};
use url::Url;

fn repository_at(root: &Path) -> Repository {
    let backend = open(&StoreSettings::new(Url::from_file_path(root).unwrap())).unwrap();
    Repository::new(backend, Arc::new(SystemClock), Arc::new(SystemEntropy))
}

fn key(text: &str) -> Key {
    text.parse().unwrap()
}

/// The sorted names in a folder.
fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
