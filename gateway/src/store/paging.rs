//! Pages through one of the store's folders, over the namespaces that a caller may access. A cursor is
//! the last key of a page, and never names a key of another namespace.

use futures::{StreamExt, TryStreamExt, stream};
use pubgate_openapi::validate_namespace;
use pubgate_storage::{Key, Repository};

use super::parse_cursor;
use crate::error::Error;
use crate::format::paths;

pub(crate) const PAGE: usize = 200;
/// Listings past the end of a page are wasted, so only a few run concurrently.
const CONCURRENT_LISTINGS: usize = 4;

/// The namespaces that a listing covers.
#[derive(Clone, Copy)]
pub(crate) enum NamespaceFilter<'a> {
    One(&'a str),
    Where(&'a (dyn Fn(&str) -> bool + Sync)),
}

impl NamespaceFilter<'_> {
    /// Returns the matching namespaces that have keys under `root`. The `bool` is true if they
    /// account for every folder under `root`. `One` returns its namespace and false, without
    /// listing.
    pub(crate) async fn namespaces(
        self,
        repository: &Repository,
        root: &str,
    ) -> Result<(Vec<String>, bool), Error> {
        match self {
            Self::One(namespace) => {
                validate_namespace(namespace)?;
                Ok((vec![namespace.to_owned()], false))
            }
            Self::Where(granted) => {
                let folders = repository.list_folders(&paths::name(root)).await?;
                let namespaces = folders.iter().filter_map(|folder| paths::namespace_of(folder));
                let covered = Vec::from_iter(namespaces.filter(|namespace| granted(namespace)));
                let is_all = covered.len() == folders.len();
                Ok((covered, is_all))
            }
        }
    }

    /// One page of the keys below `root`, and the next cursor unless this page is the last.
    pub(crate) async fn page(
        self,
        repository: &Repository,
        root: &str,
        cursor: Option<&str>,
    ) -> Result<(Vec<Key>, Option<String>), Error> {
        let after = cursor.map(parse_cursor).transpose()?;
        let (namespaces, is_all) = self.namespaces(repository, root).await?;
        let mut folders =
            Vec::from_iter(namespaces.iter().map(|one| format!("{root}/{}/", paths::folder(one))));
        folders.sort_unstable();
        let is_covered = |key: &Key| {
            let at = folders.partition_point(|folder| folder.as_str() <= key.as_str());
            folders[..at].last().is_some_and(|folder| key.as_str().starts_with(folder))
        };
        let is_finished = |folder: &&String| {
            after.as_ref().is_some_and(|after| {
                after.as_str() > folder.as_str() && !after.as_str().starts_with(*folder)
            })
        };
        let prefixes = match is_all {
            true => vec![paths::name(root)],
            false => folders
                .iter()
                .skip_while(is_finished)
                .map(|one| paths::name(one.trim_end_matches('/')))
                .collect(),
        };
        let after = after.as_ref();
        let list = |prefix: Key| async move { repository.list(&prefix, after, PAGE).await };
        let (mut listings, mut names) =
            (stream::iter(prefixes).map(list).buffered(CONCURRENT_LISTINGS), Vec::new());
        while names.len() < PAGE
            && let Some(entries) = listings.try_next().await?
        {
            names.extend(entries.into_iter().map(|entry| entry.key));
        }
        let is_last = names.len() < PAGE;
        names.truncate(PAGE);
        // A namespace may have been created since the folders were listed.
        names.retain(is_covered);
        let next = names.last().filter(|_| !is_last).map(Key::to_string);
        Ok((names, next))
    }
}
