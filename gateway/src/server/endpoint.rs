//! Detects a `store.endpoint` that ends in the bucket's name, which is how cloud consoles often
//! display it.
//!
//! Requests then name the bucket twice, so keys are written to a folder of that name and cannot be
//! listed. An empty store is refused. A store that already has data there keeps working.

use std::sync::Arc;

use anyhow::ensure;
use pubgate_storage::{Repository, StoreSettings, SystemClock, SystemEntropy};
use url::Url;

/// A store that has been used has at least one of these folders.
const FOLDERS: [&str; 3] = ["records", "pointers", "objects"];

/// Checks the endpoint for a trailing bucket name. Returns `None` if there is none, an error if the
/// store is new, and otherwise a warning.
pub(super) async fn check(settings: &StoreSettings) -> anyhow::Result<Option<String>> {
    let Some((corrected, endpoint)) = corrected(settings) else { return Ok(None) };
    let fault =
        "`store.endpoint` ends in the name of the bucket, which belongs only in `store.url`";
    let (own, other) = tokio::join!(holds_data(settings), holds_data(&corrected));
    // If neither location can be listed, the store is not assumed to be new.
    let is_new = own != Some(true) && other != Some(true) && (own.is_some() || other.is_some());
    ensure!(!is_new, "{fault}; set it to {endpoint}");
    Ok(Some(format!(
        "{fault}. To reach the same data in a way that can be listed and collected, set it to \
         {endpoint} and `store.url` to {}",
        corrected.url
    )))
}

/// Returns settings that reach the same keys without the bucket in the endpoint, and that corrected
/// endpoint. Returns `None` if the endpoint does not end in the bucket's name.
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

/// Whether the store contains any of the gateway's data, or `None` if it cannot be listed.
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
