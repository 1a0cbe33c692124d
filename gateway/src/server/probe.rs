//! The checks that a store passes before anything is served from it. They use the store as a
//! publication does, so a store that passes can be published to.

use anyhow::{Context, ensure};
use bytes::Bytes;
use pubgate_client::fetch::Fetcher;
use pubgate_storage::{Key, Repository};
use secrecy::ExposeSecret;

use super::replica::{Dependencies, object_policy};
use crate::config::Config;
use crate::objects::Transport;

const FAILED: &str =
    "the store failed its probe (check `store.url`, `store.endpoint` and credentials)";

/// Fails if the store ignores write conditions, rejects objects, or signs URLs that do not work or
/// would expire within `urls.margin`. Returns warnings about lesser faults.
pub(super) async fn probe(
    repository: &Repository,
    config: &Config,
    dependencies: &Dependencies,
) -> anyhow::Result<Vec<String>> {
    dependencies.backend.sign_in().await?;
    let misplaced = super::endpoint::check(&config.store.settings).await?;
    let mut warnings = repository.probe().await.context(FAILED)?;
    warnings.extend(misplaced);
    if config.store.is_local() {
        check_url(repository, config, dependencies, &"probe/url".parse()?, None).await?;
        return Ok(warnings);
    }
    let name = format!("probe/{:032x}", dependencies.entropy.next()).parse()?;
    let frame = Bytes::from(zstd::encode_all(&b"probe"[..], 1)?);
    repository.create_object(&name, frame.clone()).await.context(FAILED)?;
    let checked = check_url(repository, config, dependencies, &name, Some(&frame)).await;
    // Ignore a failed delete. The probe has already warned if the store cannot delete, and a later
    // probe removes leftover keys.
    repository.delete(&name).await.ok();
    checked.map(|()| warnings)
}

/// Checks that the store signs a URL for `name` that lasts long enough. Given `stored`, also checks
/// that the URL returns those bytes.
async fn check_url(
    repository: &Repository,
    config: &Config,
    dependencies: &Dependencies,
    name: &Key,
    stored: Option<&Bytes>,
) -> anyhow::Result<()> {
    if config.store.proxy {
        return Ok(());
    }
    let signed = repository.sign(name, config.urls.lifetime).await;
    let Some(location) = signed.context("the store cannot sign URLs")? else { return Ok(()) };
    let now = dependencies.clock.now();
    let left = (location.expires_at - now).num_seconds();
    ensure!(
        location.expires_at > now + config.urls.margin,
        "with these credentials the store's URLs last {left}s, which is within `urls.margin`. \
         Lower that, turn on `store.proxy`, or give credentials that last longer"
    );
    let Some(stored) = stored else { return Ok(()) };
    let fetcher = Fetcher::new(object_policy(config))?;
    let transport: &dyn Transport = dependencies.simulated.as_deref().unwrap_or(&fetcher);
    let (url, size) = (location.url.expose_secret(), stored.len() as u64);
    let got = transport.download(url, location.connect_to.as_ref(), size).await.context(
        "an object cannot be read through the store's signed URL. Let the signer read the bucket by \
         signed URLs, or turn on `store.proxy` to have the gateway serve objects",
    )?;
    ensure!(
        got.stored() == stored,
        "the store's signed URL gives other bytes than were stored; remove what alters them on the \
         way, or turn on `store.proxy`"
    );
    Ok(())
}
