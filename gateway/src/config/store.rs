//! `[store]`, and the settings that are derived for the storage and client crates.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use pubgate_client::fetch::FetchPolicy;
use pubgate_storage::StoreSettings;
use url::Url;

use super::Config;
use super::reader::Section;
use super::sections::ca_roots;
use super::tree::Origin;
use super::values::{BaseUrl, Setting};

const SCHEMES: [&str; 5] = ["file://", "memory://", "s3://", "r2://", "gs://"];

#[derive(Clone, Debug)]
pub(crate) struct Store {
    /// Whether the gateway serves objects itself, even from a store that can sign.
    pub(crate) proxy: bool,
    pub(crate) settings: StoreSettings,
    /// The PEM text of `ca_file`, for reading objects back through their URLs.
    ca_roots: Option<String>,
}

impl Store {
    pub(super) fn read(
        section: &Section,
        data_dir: &Path,
        variables: &BTreeMap<String, String>,
    ) -> Self {
        let url = section.optional("url").map(|StoreUrl(url)| url).unwrap_or_else(|| {
            let default = directory_url(&data_dir.join("store"));
            default.map_err(|fault| section.fault("url", fault)).unwrap_or_default()
        });
        let mut settings = StoreSettings::new(url);
        settings.endpoint = section.optional("endpoint").map(|BaseUrl(url)| url);
        settings.public_endpoint = section.optional("public_endpoint").map(|BaseUrl(url)| url);
        settings.region = section.optional("region");
        settings.virtual_hosted = section.or("virtual_hosted", false);
        settings.encryption = section.optional("encryption");
        settings.kms_key_id = section.optional("kms_key_id");
        settings.checksum = section.optional("checksum");
        settings.signing_account = section.optional("signing_account");
        settings.ambient_credentials = section.or("ambient_credentials", false);
        settings.ca_file = section.optional("ca_file");
        settings.environment = variables.iter().collect();
        section.section("credentials", |section| {
            let credentials = &mut settings.credentials;
            let id = section.secret("access_key_id");
            credentials.access_key_id =
                id.map(|id| secrecy::ExposeSecret::expose_secret(&id).into());
            credentials.secret_access_key = section.secret("secret_access_key");
            credentials.session_token = section.secret("session_token");
            credentials.expires_at = section.optional("expires_at");
            credentials.service_account_key = section.secret("service_account_key");
            credentials.access_key_id_file = section.secret_path("access_key_id");
            credentials.secret_access_key_file = section.secret_path("secret_access_key");
            credentials.session_token_file = section.secret_path("session_token");
            credentials.service_account_key_file = section.secret_path("service_account_key");
        });
        let ca_roots = settings.ca_file.as_ref().and_then(|_| ca_roots(section));
        Self { proxy: section.or("proxy", false), settings, ca_roots }
    }

    /// Whether object URLs point at the gateway rather than at the store.
    pub(crate) fn is_served_by_gateway(&self) -> bool {
        self.proxy || self.is_local()
    }

    pub(crate) fn is_local(&self) -> bool {
        ["file:", "memory:"].iter().any(|scheme| self.settings.url.starts_with(scheme))
    }
}

struct StoreUrl(String);

impl Setting for StoreUrl {
    fn parse(text: &str, origin: &Origin) -> Result<Self, String> {
        let text = text.trim();
        // A bare name is not treated as a directory, because it could just as well be a bucket.
        if text.starts_with('.') || Path::new(text).is_absolute() {
            return directory_url(&PathBuf::parse(text, origin)?).map(Self);
        }
        let has = |scheme: &&str| {
            text.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
        };
        let scheme = SCHEMES.into_iter().find(has).ok_or(
            "is not a store; give ./dir, file:///dir, memory://, s3://bucket/prefix, \
             r2://bucket/prefix or gs://bucket/prefix",
        )?;
        Ok(Self(format!("{scheme}{}", &text[scheme.len()..])))
    }
}

fn directory_url(path: &Path) -> Result<String, String> {
    let url = std::path::absolute(path).ok().and_then(|path| Url::from_file_path(path).ok());
    url.map(String::from)
        .ok_or_else(|| format!("cannot tell where {} is; give an absolute path", path.display()))
}

impl Setting for DateTime<Utc> {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        text.trim()
            .parse()
            .map_err(|_| format!("{text:?} is not a time such as 2030-01-31T12:00:00Z"))
    }
}

impl Config {
    pub(crate) fn store_settings(&self) -> StoreSettings {
        let mut settings = self.store.settings.clone();
        settings.url_lifetime = self.urls.lifetime;
        settings
    }

    /// The settings for reading a source at `url`. The endpoint, region and credentials of `[store]`
    /// are used, unless they are for another kind of cloud.
    pub(crate) fn source_settings(&self, url: &str) -> StoreSettings {
        let mut settings = self.store.settings.clone();
        if !self.store.is_local() && settings.url.split(':').next() != url.split(':').next() {
            (settings.endpoint, settings.region) = (None, None);
            settings.credentials = Default::default();
        }
        (settings.url, settings.public_endpoint) = (url.to_owned(), None);
        settings
    }

    /// The fetch policy for imports and pulls. It allows only URLs under `import.allowed_prefixes`
    /// or `worker`, even on loopback.
    pub(crate) fn import_policy(&self, worker: Option<&Url>) -> FetchPolicy {
        self.fetch_policy().only_under(self.import.allowed_prefixes.iter().chain(worker).cloned())
    }

    /// The policy for reading objects. It allows plain HTTP to the addresses that the settings
    /// name.
    pub(crate) fn fetch_policy(&self) -> FetchPolicy {
        let store = &self.store.settings;
        let (endpoint, public_endpoint) = (&store.endpoint_in_force(), &store.public_endpoint);
        let listener = Some(super::local_url(self.server.listen, self.server.tls.is_some()));
        let bucket = store.url.split('/').nth(2).filter(|_| store.virtual_hosted);
        let of_bucket: Vec<_> = ([endpoint, public_endpoint].into_iter().flatten())
            .filter(|url| url.scheme() == "http")
            .filter_map(|url| Some(format!("{}.{}", bucket?, url.host_str()?)))
            .collect();
        let named = [endpoint, public_endpoint, &self.urls.base, &listener].into_iter().flatten();
        let named = named.filter(|url| url.scheme() == "http").filter_map(Url::host_str);
        let allowed = self.fetch.allowed_http_hosts.iter().chain(&of_bucket);
        let hosts = allowed.map(String::as_str).chain(named);
        let roots = self.fetch.ca_roots.iter().chain(&self.store.ca_roots).cloned();
        let policy = FetchPolicy::new()
            .max_stored_bytes(self.limits.stored_bytes)
            .max_decoded_bytes(self.limits.raw_bytes)
            .timeout(self.fetch.timeout);
        let policy = hosts.fold(policy, FetchPolicy::allow_http_host);
        roots.fold(policy, FetchPolicy::trust_ca)
    }
}
