//! Google Cloud Storage. A record's version is its generation; conditions ignore the ETag.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use object_store::{
    CredentialProvider, StaticCredentialProvider, UpdateVersion,
    gcp::{GcpCredential, GcpSigningCredential, GoogleCloudStorage, GoogleCloudStorageBuilder},
};
use secrecy::ExposeSecret;
use serde_json::Value;

use super::{
    Bucket, CloudBackend, LONGEST_SIGNATURE, Signing, Versioning, address, check_url_lifetime,
    no_retries,
    rotation::{CachedCredential, CredentialRefresher, KeyFiles, read_secret},
    transport::{AfterPut, Transport},
};
use crate::{SettingsError, StoreSettings, Version};

/// The longest URL lifetime when there is no private key. IAM then signs each URL, and guarantees
/// that its signing keys stay valid for only this long.
const IAM_SIGNATURE: Duration = Duration::from_secs(12 * 3600);

pub(crate) fn open(
    settings: &StoreSettings,
    bucket: Bucket,
) -> Result<CloudBackend, SettingsError> {
    check_url_lifetime(settings)?;
    if settings.public_endpoint.is_some() {
        let remedy = "GCS signs URLs for its own host only; remove it, or turn on store.proxy";
        return Err(SettingsError::new("store.public_endpoint", remedy));
    }
    let mut builder = GoogleCloudStorageBuilder::new()
        .with_bucket_name(&bucket.name)
        .with_retry(no_retries())
        .with_http_connector(Transport::new(settings, AfterPut::Reuse)?);
    if let Some(endpoint) = &settings.endpoint {
        builder = builder.with_base_url(&address("store.endpoint", endpoint)?);
    }
    let (setting, (mut builder, mut longest)) = match source(settings) {
        Some((setting, source)) => {
            let (keyed, longest) = with_key(builder.clone(), setting, source)?;
            let file = match source {
                Source::File(path) => Some(path),
                Source::Text(_) => settings.credentials.service_account_key_file.as_deref(),
            };
            match file.filter(|_| longest == Some(LONGEST_SIGNATURE)) {
                Some(file) => {
                    (setting, (rereading(file.into(), builder, keyed, setting)?, longest))
                }
                None => (setting, (keyed, longest)),
            }
        }
        None if settings.ambient_credentials => {
            ("store.ambient_credentials", (builder, Some(IAM_SIGNATURE)))
        }
        None => {
            return Err(SettingsError::new(
                "store.credentials",
                "there are none; set service_account_key_file there, or GOOGLE_APPLICATION_CREDENTIALS, \
                 or store.ambient_credentials = true to use gcloud's login or this machine's account",
            ));
        }
    };
    if let Some(account) = &settings.signing_account {
        let account = GcpSigningCredential { email: email(account)?, private_key: None };
        builder =
            builder.with_signing_credentials(Arc::new(StaticCredentialProvider::new(account)));
        longest = Some(IAM_SIGNATURE);
    }
    // The error of `object_store` is dropped, because it can quote the key.
    let store = Arc::new(builder.build().map_err(|_| unusable(setting))?);
    let versioning = Versioning {
        from_reply: |etag, generation| match generation.and_then(|text| text.parse::<u64>().ok()) {
            // As a condition, generation 0 would mean "absent".
            Some(generation @ 1..) => Ok(Version::new(generation.to_string()).listed_as(etag)),
            _ => Err("the store sent no generation, so no write can be made conditional".into()),
        },
        to_condition: |version| UpdateVersion {
            e_tag: None,
            version: Some(version.as_str().into()),
        },
    };
    let signer = store.clone();
    let signing = longest.map(|longest| Signing { signer, longest, connect_to: None });
    Ok(CloudBackend { bucket, writer: store.clone(), store, versioning, signing, keys: None })
}

/// Validates a service account's email address, which is inserted into the path of requests to IAM.
fn email(account: &str) -> Result<String, SettingsError> {
    let account = account.trim();
    let plain = account.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"@._-".contains(&byte));
    if plain && account.contains('@') && account.ends_with(".gserviceaccount.com") {
        return Ok(account.into());
    }
    let remedy = "write a service account's address, such as NAME@PROJECT.iam.gserviceaccount.com";
    Err(SettingsError::new("store.signing_account", remedy))
}

/// Configures `bare` to reread the service account key from `file` whenever it changes. `keyed` is
/// the same builder with the initial key.
fn rereading(
    file: PathBuf,
    bare: GoogleCloudStorageBuilder,
    keyed: GoogleCloudStorageBuilder,
    setting: &'static str,
) -> Result<GoogleCloudStorageBuilder, SettingsError> {
    let first = CachedCredential {
        value: Arc::new(keyed.build().map_err(|_| unusable(setting))?),
        end: None,
    };
    let builder = bare.clone();
    let parse = move |parts: &[String]| {
        let store = builder.clone().with_service_account_key(&parts[0]).build();
        store.map_err(|_| unusable(setting).to_string())
    };
    let in_use = read_secret(&file).into_iter().collect();
    let files = KeyFiles::new(in_use, move || Ok(vec![read_secret(&file)?]), parse);
    let key = Arc::new(CredentialRefresher::new(files, Some(first)));
    Ok(bare
        .with_credentials(Arc::new(Bearer(key.clone())))
        .with_signing_credentials(Arc::new(PrivateKey(key))))
}

#[derive(Debug)]
struct Bearer(Arc<CredentialRefresher<GoogleCloudStorage>>);

#[async_trait]
impl CredentialProvider for Bearer {
    type Credential = GcpCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<GcpCredential>> {
        self.0.get().await?.value.credentials().get_credential().await
    }
}

#[derive(Debug)]
struct PrivateKey(Arc<CredentialRefresher<GoogleCloudStorage>>);

#[async_trait]
impl CredentialProvider for PrivateKey {
    type Credential = GcpSigningCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<GcpSigningCredential>> {
        self.0.get().await?.value.signing_credentials().get_credential().await
    }
}

#[derive(Clone, Copy)]
enum Source<'a> {
    File(&'a Path),
    Text(&'a str),
}

fn source(settings: &StoreSettings) -> Option<(&'static str, Source<'_>)> {
    let environment = &settings.environment;
    if let Some(key) = &settings.credentials.service_account_key {
        return Some(("store.credentials.service_account_key", Source::Text(key.expose_secret())));
    }
    if let Some((name, key)) = environment.find(&["GOOGLE_SERVICE_ACCOUNT_KEY"]) {
        return Some((name, Source::Text(key)));
    }
    let files =
        ["GOOGLE_SERVICE_ACCOUNT", "GOOGLE_SERVICE_ACCOUNT_PATH", "GOOGLE_APPLICATION_CREDENTIALS"];
    environment.find(&files).map(|(name, path)| (name, Source::File(path.as_ref())))
}

/// Adds the credentials to `builder`. Also returns the longest lifetime that they can sign a URL
/// for, or `None` if they cannot sign.
fn with_key(
    builder: GoogleCloudStorageBuilder,
    setting: &'static str,
    source: Source<'_>,
) -> Result<(GoogleCloudStorageBuilder, Option<Duration>), SettingsError> {
    let text = match source {
        Source::Text(text) => text.to_owned(),
        Source::File(path) => fs::read_to_string(path).map_err(|error| {
            // If the user pasted the key itself instead of its path, the error must not show it.
            let shown = if path.to_string_lossy().contains('{') {
                "it".into()
            } else {
                format!("{path:?}")
            };
            SettingsError::new(
                setting,
                format!("cannot read {shown}: {error}; give the path of a JSON key"),
            )
        })?,
    };
    let text = text.trim_start_matches('\u{feff}');
    let key: Value = serde_json::from_str(text).map_err(|_| unusable(setting))?;
    match (key["type"].as_str(), source) {
        (None | Some("service_account"), _) => {
            // With an emulator's key, signing would call Google, so it is turned off.
            let longest = (key["disable_oauth"] != true).then_some(LONGEST_SIGNATURE);
            Ok((builder.with_service_account_key(text), longest))
        }
        (Some("authorized_user"), Source::File(path)) => {
            Ok((builder.with_application_credentials(path.to_string_lossy()), Some(IAM_SIGNATURE)))
        }
        _ => Err(unusable(setting)),
    }
}

fn unusable(setting: &'static str) -> SettingsError {
    SettingsError::new(
        setting,
        "these credentials cannot be used; give a service account's JSON key \
         (with private_key, private_key_id and client_email) or gcloud's authorized_user file",
    )
}
