//! An empty store of any kind, which belongs to one test.

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use pubgate_storage::{
    Backend, Key, MemoryBackend, Repository, StoreSettings, SystemClock, SystemEntropy, open,
};
use reqwest::Method;
use secrecy::{ExposeSecret, SecretString};
use tempfile::TempDir;
use url::Url;

use super::{Dialect, FakeStore, FaultProxy, signature};

/// The kinds of store that tests run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreKind {
    /// `memory://`.
    Memory,
    /// A temporary directory.
    Local,
    /// A [`FakeStore`] that speaks S3.
    FakeS3,
    /// A [`FakeStore`] that speaks GCS.
    FakeGcs,
    /// A new bucket at `PUBGATE_TEST_MINIO_ENDPOINT`, with `PUBGATE_TEST_MINIO_KEY` and `_SECRET`.
    Minio,
    /// The same, behind a proxy that imitates R2. A key takes one write a second.
    R2,
    /// A new prefix in the bucket `PUBGATE_TEST_STORE`, with the usual credential variables.
    OwnBucket,
}

/// One store, and the servers and files behind it. Clones are the same store.
#[derive(Clone)]
pub struct TestStore {
    kind: StoreKind,
    settings: StoreSettings,
    home: Arc<Home>,
    /// The proxies in front of the store. `settings` point at the last.
    proxies: Vec<Arc<FaultProxy>>,
}

enum Home {
    Memory(Arc<MemoryBackend>),
    Directory { root: PathBuf, _parent: TempDir },
    Fake(FakeStore),
    Minio { bucket: Url, key_id: String, secret: String },
    OwnBucket { url: String, folder: Key },
}

/// A repository on `backend`, with the real clock and real randomness.
pub fn repository_on(backend: Arc<dyn Backend>) -> Repository {
    Repository::new(backend, Arc::new(SystemClock), Arc::new(SystemEntropy))
}

fn required(name: &str) -> String {
    env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set; see tests/full.sh and docs/stores.md"))
}

fn s3_settings(url: String, endpoint: &Url, key_id: &str, secret: &str) -> StoreSettings {
    let mut settings = StoreSettings::new(url);
    settings.endpoint = Some(endpoint.clone());
    settings.credentials.access_key_id = Some(key_id.into());
    settings.credentials.secret_access_key = Some(secret.into());
    settings
}

/// Settings for the user's own bucket. Credentials are copied from the environment, so that they
/// can be written to a gateway's TOML.
fn own_settings(url: String) -> StoreSettings {
    let first = |names: &[&str]| {
        names.iter().find_map(|name| env::var(name).ok().filter(|v| !v.is_empty()))
    };
    let mut settings = StoreSettings::new(url);
    settings.ambient_credentials = first(&["PUBGATE_TEST_STORE_AMBIENT"]).is_some();
    settings.environment = env::vars().collect();
    let credentials = &mut settings.credentials;
    if settings.url.starts_with("gs:") {
        let key = first(&["GOOGLE_APPLICATION_CREDENTIALS"])
            .map(|path| fs::read_to_string(path).unwrap());
        credentials.service_account_key =
            key.filter(|key| key.contains("private_key")).map(Into::into);
        return settings;
    }
    credentials.access_key_id = first(&["AWS_ACCESS_KEY_ID"]);
    credentials.secret_access_key = first(&["AWS_SECRET_ACCESS_KEY"]).map(Into::into);
    credentials.session_token = first(&["AWS_SESSION_TOKEN"]).map(Into::into);
    settings.endpoint =
        first(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]).map(|url| url.parse().unwrap());
    settings.region =
        first(&["AWS_REGION", "AWS_DEFAULT_REGION"]).filter(|_| settings.url.starts_with("s3:"));
    settings
}

impl TestStore {
    /// Makes an empty store. One that needs a server panics if none is configured.
    pub async fn new(kind: StoreKind) -> Self {
        let name = format!("pubgate-test-{:016x}", rand::random::<u64>());
        let (settings, home) = match kind {
            StoreKind::Memory => {
                let backend = Arc::new(MemoryBackend::new(Arc::new(SystemClock)));
                (StoreSettings::new("memory://"), Home::Memory(backend))
            }
            StoreKind::Local => {
                let parent = TempDir::new().unwrap();
                let root = parent.path().join("store");
                let settings = StoreSettings::new(Url::from_file_path(&root).unwrap());
                (settings, Home::Directory { root, _parent: parent })
            }
            StoreKind::FakeS3 => {
                let fake = FakeStore::start(Dialect::S3).await;
                let url = format!("s3://{}/prefix", FakeStore::BUCKET);
                (
                    s3_settings(url, fake.url(), FakeStore::KEY_ID, FakeStore::SECRET),
                    Home::Fake(fake),
                )
            }
            StoreKind::FakeGcs => {
                let fake = FakeStore::start(Dialect::Gcs).await;
                let mut settings = StoreSettings::new(format!("gs://{}/prefix", FakeStore::BUCKET));
                settings.endpoint = Some(fake.url().clone());
                settings.credentials.service_account_key =
                    Some(signature::service_account_key().into());
                (settings, Home::Fake(fake))
            }
            StoreKind::Minio | StoreKind::R2 => {
                let endpoint: Url = required("PUBGATE_TEST_MINIO_ENDPOINT").parse().unwrap();
                let (key_id, secret) =
                    (required("PUBGATE_TEST_MINIO_KEY"), required("PUBGATE_TEST_MINIO_SECRET"));
                let scheme = if kind == StoreKind::R2 { "r2" } else { "s3" };
                let settings =
                    s3_settings(format!("{scheme}://{name}/prefix"), &endpoint, &key_id, &secret);
                (settings, Home::Minio { bucket: endpoint.join(&name).unwrap(), key_id, secret })
            }
            StoreKind::OwnBucket => {
                let url = required("PUBGATE_TEST_STORE").trim_end_matches('/').to_owned();
                let settings = own_settings(format!("{url}/{name}"));
                (settings, Home::OwnBucket { url, folder: name.parse().unwrap() })
            }
        };
        let mut store = Self { kind, settings, home: Arc::new(home), proxies: Vec::new() };
        store.call_minio(Method::PUT).await;
        if kind == StoreKind::R2 {
            store = store.behind_proxy().await;
            store.proxy().imitate_r2();
        }
        store
    }

    /// The same store, reached through a new [`FaultProxy`]. It must be a store with an endpoint.
    pub async fn behind_proxy(&self) -> Self {
        let mut store = self.clone();
        let proxy =
            FaultProxy::start(self.settings.endpoint.as_ref().expect("an HTTP store")).await;
        store.settings.endpoint = Some(proxy.url().clone());
        store.proxies.push(Arc::new(proxy));
        store
    }

    /// The same store, opened with other settings.
    pub fn with(&self, change: impl FnOnce(&mut StoreSettings)) -> Self {
        let mut store = self.clone();
        change(&mut store.settings);
        store
    }

    /// Which kind it is.
    pub fn kind(&self) -> StoreKind {
        self.kind
    }

    /// Waits until every key can be written again. R2 takes one write a second to a key: a test's
    /// own write would be refused, and a replica's retries would change the count of store calls.
    pub async fn wait_out_write_limit(&self) {
        if matches!(self.kind, StoreKind::R2 | StoreKind::OwnBucket) {
            tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
        }
    }

    /// Whether the store signs URLs itself.
    pub fn can_sign(&self) -> bool {
        !["memory:", "file:"].iter().any(|scheme| self.settings.url.starts_with(scheme))
    }

    /// The settings that open it.
    pub fn settings(&self) -> &StoreSettings {
        &self.settings
    }

    /// A new handle on the store, as another replica would have.
    pub fn backend(&self) -> Arc<dyn Backend> {
        match &*self.home {
            Home::Memory(backend) => backend.clone(),
            _ => open(&self.settings).unwrap(),
        }
    }

    /// A repository on a new handle.
    pub fn repository(&self) -> Repository {
        repository_on(self.backend())
    }

    /// The `[store]` table of a gateway's config. More `[store]` keys may be appended to it.
    ///
    /// A gateway that opens `memory://` gets a store of its own; share [`Self::backend`] instead.
    pub fn toml(&self) -> String {
        let StoreSettings { url, endpoint, public_endpoint, region, credentials, .. } =
            &self.settings;
        let expose =
            |secret: &Option<SecretString>| secret.as_ref().map(|s| s.expose_secret().to_owned());
        let values = [
            ("url", Some(url.clone())),
            ("endpoint", endpoint.as_ref().map(Url::to_string)),
            ("public_endpoint", public_endpoint.as_ref().map(Url::to_string)),
            ("region", region.clone()),
            ("credentials.access_key_id", credentials.access_key_id.clone()),
            ("credentials.secret_access_key", expose(&credentials.secret_access_key)),
            ("credentials.session_token", expose(&credentials.session_token)),
            ("credentials.expires_at", credentials.expires_at.map(|end| end.to_rfc3339())),
            ("credentials.service_account_key", expose(&credentials.service_account_key)),
        ];
        let mut toml = String::from("[store]\n");
        for (name, value) in values.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            toml += &format!("{name} = {}\n", serde_json::Value::from(value));
        }
        if self.settings.ambient_credentials {
            toml += "ambient_credentials = true\n";
        }
        toml
    }

    /// The proxy that [`Self::behind_proxy`] made.
    pub fn proxy(&self) -> &FaultProxy {
        self.proxies.last().expect("a store behind a proxy")
    }

    /// The server of a fake store.
    pub fn fake(&self) -> &FakeStore {
        let Home::Fake(fake) = &*self.home else { panic!("{:?} is no fake", self.kind) };
        fake
    }

    /// The root of a local store.
    pub fn directory(&self) -> &Path {
        let Home::Directory { root, .. } = &*self.home else {
            panic!("{:?} is not local", self.kind)
        };
        root
    }

    /// Removes the whole directory or bucket, as an operator might by mistake.
    pub async fn vanish(&self) {
        match &*self.home {
            Home::Directory { root, .. } => fs::remove_dir_all(root).unwrap(),
            Home::Fake(fake) => fake.set(|quirks| quirks.bucket_missing = true),
            Home::Minio { .. } => self.call_minio(Method::DELETE).await,
            Home::Memory(_) | Home::OwnBucket { .. } => panic!("{:?} cannot vanish", self.kind),
        }
    }

    /// Removes what the test left on a server. Other stores go when the last clone is dropped.
    pub async fn clean_up(&self) {
        self.call_minio(Method::DELETE).await;
        if let Home::OwnBucket { url, folder } = &*self.home {
            let parent = self.with(|settings| settings.url = url.clone()).repository();
            for entry in parent.list(folder, None, usize::MAX).await.unwrap() {
                parent.delete(&entry.key).await.unwrap();
            }
        }
    }

    /// Makes or removes the test's bucket, if it is on MinIO.
    async fn call_minio(&self, method: Method) {
        let Home::Minio { bucket, key_id, secret } = &*self.home else { return };
        let url = signature::presign(method.as_str(), bucket.clone(), key_id, secret);
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let request = client.request(method.clone(), url).header("x-minio-force-delete", "true");
        let reply = request.header("content-length", 0).send().await.expect("MinIO answers");
        let status = reply.status();
        let already_gone = method == Method::DELETE && status == 404;
        assert!(status.is_success() || already_gone, "{method} {bucket}: {:?}", reply.text().await);
    }
}
