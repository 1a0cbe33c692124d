//! Names attachments and snapshots by HMACs under the gateway's secret key. Nothing that is stored
//! or logged can therefore be used to check a guessed credential, handle or attach option.

use aws_lc_rs::hmac;
use chrono::{DateTime, Utc};
use pubgate_catalog::Wire;
use pubgate_catalog::rpc::AttachResult;
use pubgate_catalog::rpc::server::Attach;
use pubgate_openapi::Identity;

use crate::config;
use crate::error::Error;
use crate::format::{Attachment, Target};
use crate::workers::Call;

/// The issuer in the identities of private snapshots. No token that the gateway signs uses it.
const ISSUER: &str = "pubgate.proxy";
const DEFAULT_REVISION: &str = "proxied";

/// Derives one worker's digests.
pub(super) struct Identities {
    key: hmac::Key,
    worker: String,
    namespace: String,
    revision: String,
    /// The scope of the snapshots. `None` unless the worker's `[workers]` entry is `shared`.
    scope: Option<String>,
    /// If set, only the catalog of this name is shared. The worker's other catalogs stay private.
    catalog: Option<String>,
}

impl Identities {
    pub(super) fn new(key: &[u8], name: &str, entry: &config::Worker, is_shared: bool) -> Self {
        let purpose = format!("pubgate.proxy.1\n{name}\n{}", entry.url);
        let key = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), purpose.as_bytes());
        Self {
            key: hmac::Key::new(hmac::HMAC_SHA256, key.as_ref()),
            worker: name.to_owned(),
            namespace: entry.namespace.clone(),
            revision: entry.revision.clone().unwrap_or_else(|| DEFAULT_REVISION.to_owned()),
            scope: entry.scope.clone().filter(|_| is_shared),
            catalog: entry.catalog.clone(),
        }
    }

    /// The HMAC of `kind` and `parts`, each prefixed by its length, truncated to 32 hex digits.
    fn digest<'a>(&self, kind: &'a str, parts: impl IntoIterator<Item = &'a [u8]>) -> String {
        let mut context = hmac::Context::with_key(&self.key);
        for part in [kind.as_bytes()].into_iter().chain(parts) {
            context.update(&(part.len() as u64).to_be_bytes());
            context.update(part);
        }
        hex::encode(&context.sign().as_ref()[..16])
    }

    pub(super) fn handle(&self, handle: &[u8]) -> String {
        self.digest("handle", [handle])
    }

    fn caller(&self, call: &Call) -> String {
        let headers = call.credentials().into_iter();
        self.digest(
            "caller",
            headers.flat_map(|(name, value)| [name.as_str().as_bytes(), value.as_bytes()]),
        )
    }

    fn catalog(&self, name: &str) -> String {
        self.digest("catalog", [name.as_bytes()])
    }

    pub(super) fn attachment(
        &self,
        call: &Call,
        wire: Wire,
        attach: &Attach,
        result: &AttachResult,
        expires_at: DateTime<Utc>,
    ) -> Attachment {
        let resolved = serde_json::json!([
            result.resolved_data_version,
            result.resolved_implementation_version,
            result.catalog_version_frozen.then_some(result.catalog_version),
        ]);
        let (resolved, selected) = (resolved.to_string(), result.selected_capabilities.encode());
        let request: [&[u8]; 5] = [
            wire.as_str().as_bytes(),
            attach.name.as_bytes(),
            &attach.options_digest,
            resolved.as_bytes(),
            &selected,
        ];
        Attachment {
            handle: self.handle(&result.attach_opaque_data),
            caller: self.caller(call),
            catalog: self.catalog(&attach.name),
            request: self.digest("request", request),
            expires_at,
        }
    }

    /// Identifies the snapshots that may answer `call` while the worker's `catalog_version` returns
    /// `reported`. Private snapshots are keyed by this call's credentials, not by those that were
    /// used to attach.
    pub(super) fn series(
        &self,
        call: &Call,
        wire: Wire,
        attachment: &Attachment,
        reported: i64,
    ) -> Series {
        let is_named =
            self.catalog.as_ref().is_none_or(|name| self.catalog(name) == attachment.catalog);
        let scope = self.scope.as_ref().filter(|_| is_named);
        let caller = if scope.is_some() { String::new() } else { self.caller(call) };
        let version = reported.to_be_bytes();
        let digest = self
            .digest("snapshot", [attachment.request.as_bytes(), caller.as_bytes(), &version[..]]);
        let (namespace, revision) = (&self.namespace, &self.revision);
        Series(match scope {
            Some(scope) => Identity::shared(namespace, revision, reported, wire, scope)
                .with_profiles([format!("pubgate.attach.{digest}")]),
            None => Identity::attached(namespace, revision, reported, wire, digest.as_bytes())
                .owned_by(ISSUER, &self.worker),
        })
    }
}

/// A snapshot's identity before its catalog version is known. The version inside the contents may
/// differ from the one that the worker reports.
pub(super) struct Series(Identity);

impl Series {
    /// What the worker answered to `catalog_version`.
    pub(super) fn reported(&self) -> i64 {
        self.0.version
    }

    pub(super) fn target(&self, version: i64) -> Result<Target, Error> {
        let mut identity = self.0.clone();
        identity.version = version;
        Target::new(identity)
    }
}
