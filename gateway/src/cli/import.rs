//! `pubgate import`

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use pubgate_openapi::SdkManifest;

use super::Context;
use super::connect::Connect;
use super::findings::Refusal;
use super::identity::{self, IdentityArgs, Owner};
use super::output::Activity;

/// Copy in a publication that an upstream SDK made
///
/// The gateway downloads the object that the manifest names, which must lie under
/// import.allowed_prefixes. The version and the wire come from the manifest, and the revision
/// defaults to the catalog's SHA-256.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The SDK's JSON manifest; - is stdin
    manifest: PathBuf,
    /// The namespace to publish in
    #[arg(short, long, value_parser = identity::namespace)]
    namespace: String,
    #[command(flatten)]
    identity: IdentityArgs,
    #[command(flatten)]
    owner: Owner,
    #[command(flatten)]
    connect: Connect,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let path = self.manifest.display();
        let text = read(&self.manifest).with_context(|| format!("cannot read {path}"))?;
        let manifest: SdkManifest = serde_json::from_str(&text)
            .with_context(|| format!("{path} is not an SDK's manifest"))?;
        let wire = format!("{}/{}", manifest.protocol_name, manifest.wire_revision).parse();
        let wire = wire.with_context(|| format!("{path}: protocol_name and wire_revision"))?;
        let identity = self.identity.complete(
            &self.namespace,
            &manifest.sha256,
            manifest.catalog_version,
            wire,
        )?;
        let identity = self.owner.of(identity)?;

        let name = format!("the catalog of {path}");
        let admin = self.connect.admin(cx)?;
        let published = Activity::new("Importing").during(admin.import(&identity, &manifest)).await;
        let published = published.map_err(|error| Refusal::of_call(&name, error))?;
        super::publish::report(cx, &name, &identity, &published, None)
    }
}

fn read(path: &Path) -> std::io::Result<String> {
    if path != Path::new("-") {
        return crate::text::file::read(path);
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    crate::text::file::decode(&bytes).map(String::from)
}
