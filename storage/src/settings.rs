//! The settings that select and configure a store. This crate does not read the process's
//! environment, except when the AWS and Google SDKs look up a profile or the machine's identity.

use std::{collections::BTreeMap, fmt, path::PathBuf, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use secrecy::SecretString;
use url::Url;

use crate::{
    Backend, MemoryBackend, SettingsError, SystemClock,
    cloud::{Bucket, gcs, s3},
    local::LocalBackend,
};

const KNOWN_STORES: &str = "write file:///absolute/dir, memory://, s3://bucket/prefix, \
                            r2://bucket/prefix or gs://bucket/prefix";

/// Everything that [`open`] needs. Start from [`StoreSettings::new`] and set the fields that apply.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StoreSettings {
    /// `file:///dir`, `memory://`, `s3://bucket/prefix`, `r2://bucket/prefix` or `gs://bucket/prefix`.
    pub url: String,
    /// Where this process reaches the store. It may be `http://`.
    pub endpoint: Option<Url>,
    /// S3 and R2: whether the bucket's name goes in the host name (`bucket.host`) rather than in
    /// the path.
    pub virtual_hosted: bool,
    /// Where readers reach the store, if not at `endpoint`. URLs are signed for this address, but
    /// this process never connects to it.
    pub public_endpoint: Option<Url>,
    /// The bucket's region.
    pub region: Option<String>,
    /// S3: the server-side encryption that each write asks for: `AES256`, `aws:kms` or `aws:kms:dsse`.
    pub encryption: Option<String>,
    /// S3: the KMS key for `encryption`.
    pub kms_key_id: Option<String>,
    /// S3 and R2: the checksum that goes with each write: `sha256` or `crc64nvme`.
    pub checksum: Option<String>,
    /// GCS: the service account in whose name IAM signs URLs.
    pub signing_account: Option<String>,
    /// Explicit credentials, which take precedence over those in `environment`.
    pub credentials: Credentials,
    /// Whether the machine's own identity (instance, task, pod, AWS profile or gcloud) may be used.
    pub ambient_credentials: bool,
    /// A PEM file of CA certificates to trust besides the system's.
    pub ca_file: Option<PathBuf>,
    /// The longest lifetime that URLs will be signed for. [`open`] fails if the store cannot sign
    /// for so long.
    pub url_lifetime: Duration,
    /// The usual `AWS_*` and `GOOGLE_*` variables, which fill in what is not set here.
    pub environment: Environment,
}

impl StoreSettings {
    /// The store at `url`, with no credentials and an empty environment.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            endpoint: None,
            public_endpoint: None,
            virtual_hosted: false,
            region: None,
            encryption: None,
            kms_key_id: None,
            checksum: None,
            signing_account: None,
            credentials: Credentials::default(),
            ambient_credentials: false,
            ca_file: None,
            url_lifetime: Duration::from_secs(3600),
            environment: Environment::default(),
        }
    }

    /// The endpoint that is used: `endpoint` or, for S3 and R2, the one that the environment names.
    pub fn endpoint_in_force(&self) -> Option<Url> {
        match Url::parse(&self.url).ok()?.scheme() {
            "s3" | "r2" => s3::endpoint(self).ok()?,
            _ => self.endpoint.clone(),
        }
    }
}

/// The `[store.credentials]` table.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Credentials {
    /// S3 and R2: the key's id.
    pub access_key_id: Option<String>,
    /// S3 and R2: the key's secret.
    pub secret_access_key: Option<SecretString>,
    /// S3 and R2: the token of a temporary key.
    pub session_token: Option<SecretString>,
    /// S3 and R2: when a temporary key expires.
    pub expires_at: Option<DateTime<Utc>>,
    /// GCS: a service account's JSON key.
    pub service_account_key: Option<SecretString>,
    /// The file that `access_key_id` came from. It is reread to pick up a rotated value.
    pub access_key_id_file: Option<PathBuf>,
    /// The file that `secret_access_key` came from. It is reread to pick up a rotated value.
    pub secret_access_key_file: Option<PathBuf>,
    /// The file that `session_token` came from. It is reread to pick up a rotated value.
    pub session_token_file: Option<PathBuf>,
    /// The file that `service_account_key` came from. It is reread to pick up a rotated value.
    pub service_account_key_file: Option<PathBuf>,
}

/// Environment variables, collected from pairs of name and value. An empty value counts as unset.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// The first of `names` that is set, and its value.
    pub(crate) fn find(&self, names: &[&'static str]) -> Option<(&'static str, &str)> {
        names.iter().find_map(|&name| Some((name, self.get(name)?)))
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// Opens the store that `settings` name. A directory is created; no network is touched.
pub fn open(settings: &StoreSettings) -> Result<Arc<dyn Backend>, SettingsError> {
    let refused = |remedy: &str| SettingsError::new("store.url", remedy);
    let url = Url::parse(&settings.url).map_err(|_| refused(KNOWN_STORES))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(refused("it must not hold credentials; move them to store.credentials"));
    }
    if url.query().is_some() || url.fragment().is_some() {
        return Err(refused("it takes no options; in a path, write '?' as %3F and '#' as %23"));
    }
    if matches!(url.scheme(), "file" | "memory") && settings.endpoint.is_some() {
        tracing::warn!("store.endpoint is ignored, because store.url names no bucket");
    }
    check_applicable(settings, &url)?;
    match url.scheme() {
        "memory" => Ok(Arc::new(MemoryBackend::new(Arc::new(SystemClock)))),
        "file" => {
            // Require a leading `/`, because the URL parser would read `file:data` as `/data`.
            let rooted =
                settings.url.split_once(':').is_some_and(|(_, rest)| rest.starts_with('/'));
            let root = url.to_file_path().ok().filter(|root| rooted && root.parent().is_some());
            let root = root.ok_or_else(|| {
                refused("give the directory's absolute path after file://, as in file:///var/lib/pubgate")
            })?;
            let backend = LocalBackend::open(&root).map_err(|error| {
                refused(&format!(
                    "cannot use {root:?}: {error}; name a directory that this user can write"
                ))
            })?;
            Ok(Arc::new(backend))
        }
        "s3" | "r2" => Ok(Arc::new(s3::open(settings, Bucket::parse(&url)?)?)),
        "gs" => Ok(Arc::new(gcs::open(settings, Bucket::parse(&url)?)?)),
        "http" | "https" => Err(refused(
            "a server's address belongs in store.endpoint; here write s3://bucket/prefix",
        )),
        _ => Err(refused(KNOWN_STORES)),
    }
}

/// Rejects settings that do not apply to this kind of store, and buckets that cannot be used as a
/// store. For a local store, such settings only cause a warning.
fn check_applicable(settings: &StoreSettings, url: &Url) -> Result<(), SettingsError> {
    let scheme = url.scheme();
    for (setting, is_set, schemes) in [
        ("store.encryption", settings.encryption.is_some(), &["s3"][..]),
        ("store.kms_key_id", settings.kms_key_id.is_some(), &["s3"]),
        ("store.checksum", settings.checksum.is_some(), &["s3", "r2"]),
        ("store.virtual_hosted", settings.virtual_hosted, &["s3", "r2"]),
        ("store.signing_account", settings.signing_account.is_some(), &["gs"]),
    ] {
        if is_set && matches!(scheme, "file" | "memory") {
            tracing::warn!("{setting} is ignored, because store.url names no bucket");
        } else if is_set && !schemes.contains(&scheme) {
            let remedy =
                format!("it applies only to {}:// stores; remove it", schemes.join(":// and "));
            return Err(SettingsError::new(setting, remedy));
        }
    }
    let bucket = url.host_str().unwrap_or_default();
    if scheme == "s3" && ["--x-s3", "--xa-s3"].iter().any(|suffix| bucket.ends_with(suffix)) {
        let remedy = "a directory bucket lists its keys out of order, so collection would miss some; \
                      use a general purpose bucket";
        return Err(SettingsError::new("store.url", remedy));
    }
    Ok(())
}
