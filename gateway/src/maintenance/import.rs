//! Imports what an upstream SDK published. The object is fetched only from an allowed prefix, is
//! checked against its manifest, and is then published like any other envelope.

use pubgate_catalog::Header;
use pubgate_client::fetch::{Encoding, Expected, FetchError};
use pubgate_openapi::{SdkManifest, is_sha256_hex};

use super::Maintenance;
use crate::error::Error;
use crate::format::Target;
use crate::intake::{BudgetOwner, Envelope};
use crate::publications::Outcome;

impl Maintenance {
    pub(crate) async fn import(
        &self,
        target: &Target,
        manifest: SdkManifest,
        owner: BudgetOwner,
    ) -> Result<Outcome, Error> {
        check_manifest(target, &manifest).map_err(Error::InvalidRequest)?;
        self.intake.require_size(Encoding::Identity, manifest.raw_size)?;
        self.intake.require_size(Encoding::Zstd, manifest.stored_size)?;
        let mut reservation =
            self.intake.reserve(owner, manifest.raw_size + manifest.stored_size).await?;

        let download = self
            .imports
            .download(&manifest.url, None, manifest.stored_size)
            .await
            .map_err(fetch_error)?;
        let open = move || {
            let expected = Expected::new(&manifest.sha256)
                .raw_size(manifest.raw_size)
                .stored_size(manifest.stored_size);
            let bytes = download.open(&expected).map_err(fetch_error)?;
            let Header { catalog_version, etag, .. } = Header::read(&bytes)?;
            if (catalog_version, &etag) != (manifest.catalog_version, &manifest.etag) {
                return Err(Error::FetchFailed(format!(
                    "the object has catalog_version {catalog_version} and etag {etag:?}, unlike \
                     its manifest; import the manifest as the SDK wrote it"
                )));
            }
            reservation.shrink_to(manifest.raw_size);
            Ok(Envelope::new(bytes, manifest.sha256.to_ascii_lowercase(), reservation))
        };
        self.publications.publish(target, self.runtime.compute(open).await??).await
    }
}

fn check_manifest(target: &Target, manifest: &SdkManifest) -> Result<(), String> {
    let wire = target.wire;
    let differs = |theirs: &Option<String>, ours: Option<&str>| {
        theirs.as_deref().zip(ours).is_some_and(|(theirs, ours)| theirs != ours)
    };
    let fault = if manifest.format_version.is_some_and(|version| version != 1) {
        "`format_version` is not 1, the only one understood".to_owned()
    } else if !is_sha256_hex(&manifest.sha256) {
        "`sha256` is not 64 hex digits".to_owned()
    } else if manifest.protocol_name != wire.protocol() || manifest.wire_revision != wire.revision()
    {
        format!("`protocol_name` and `wire_revision` are not {wire}, the identity's `wire`")
    } else if differs(&manifest.contract_hash, wire.contract_hash()) {
        format!("`contract_hash` is not that of {wire}")
    } else if differs(&manifest.codec_revision, Some(wire.codec_revision())) {
        format!("`codec_revision` is not that of {wire}")
    } else {
        return Ok(());
    };
    Err(format!("the manifest's {fault}"))
}

fn fetch_error(cause: FetchError) -> Error {
    match cause {
        FetchError::Refused(_) => Error::InvalidRequest(format!(
            "the manifest's URL is {cause}; see `import.allowed_prefixes`"
        )),
        _ => Error::FetchFailed(format!(
            "the manifest's object was not imported: {cause}; check that the manifest is current"
        )),
    }
}
