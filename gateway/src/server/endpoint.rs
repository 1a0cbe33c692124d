//! Catches a `store.endpoint` that ends in the bucket's name, as consoles offer it for copying.
//!
//! Requests then name the bucket twice, so keys land in a folder of that name and cannot be listed.
//! A new store is refused. One that holds data there keeps working.

use std::sync::Arc;

use anyhow::ensure;
use pubgate_storage::{Repository, StoreSettings, SystemClock, SystemEntropy};
use url::Url;

/// The folders of which a store that has been used has at least one.
const FOLDERS: [&str; 3] = ["records", "pointers", "objects"];

/// The warning about such a store, if it may be used.
pub(super) async fn check(settings: &StoreSettings) -> anyhow::Result<Option<String>> {
    let Some((corrected, endpoint)) = corrected(settings) else { return Ok(None) };
    let fault =
        "`store.endpoint` ends in the name of the bucket, which belongs only in `store.url`";
    let (own, other) = tokio::join!(holds_data(settings), holds_data(&corrected));
    // If neither can be listed, nothing is known.
    let is_new = own != Some(true) && other != Some(true) && (own.is_some() || other.is_some());
    ensure!(!is_new, "{fault}; set it to {endpoint}");
    Ok(Some(format!(
        "{fault}. To reach the same data in a way that can be listed and collected, set it to \
         {endpoint} and `store.url` to {}",
        corrected.url
    )))
}

/// The settings that reach the same keys with the bucket named once, and their endpoint.
fn corrected(settings: &StoreSettings) -> Option<(StoreSettings, Url)> {
    let (url, mut endpoint) = (Url::parse(&settings.url).ok()?, settings.endpoint_in_force()?);
    let bucket = url.host_str().filter(|_| matches!(url.scheme(), "s3" | "r2" | "gs"))?;
    let path =
        endpoint.path().trim_end_matches('/').strip_suffix(&format!("/{bucket}"))?.to_owned();
    endpoint.set_path(&path);
    let mut corrected = settings.clone();
    corrected.url = format!("{}://{bucket}/{bucket}{}", url.scheme(), url.path());
    (corrected.endpoint, corrected.public_endpoint) = (Some(endpoint.clone()), None);
    Some((corrected, endpoint))
}

/// `None` if the store cannot be listed.
async fn holds_data(settings: &StoreSettings) -> Option<bool> {
    let backend = pubgate_storage::open(settings).ok()?;
    let repository = Repository::new(backend, Arc::new(SystemClock), Arc::new(SystemEntropy));
    for folder in FOLDERS {
        if !repository.list(&folder.parse().ok()?, None, 1).await.ok()?.is_empty() {
            return Some(true);
        }
    }
    Some(false)
}
