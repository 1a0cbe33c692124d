//! Selects the access key, and determines how long its signatures stay valid.
//!
//! A key comes from the first source that is present. Sources are never combined.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use object_store::{CredentialProvider, aws::AwsCredential};
use secrecy::{ExposeSecret, SecretString};

use super::role::Role;
use crate::{
    Environment, SettingsError, StoreSettings,
    cloud::{
        LONGEST_SIGNATURE,
        failure::Failure,
        rotation::{CachedCredential, CredentialRefresher, KeyFiles, read_secret},
    },
};

/// The lifetime of URLs signed with a temporary key whose expiry is unknown.
const TEMPORARY_SIGNATURE: Duration = Duration::from_secs(300);
const SETTINGS: [&str; 3] = [
    "store.credentials.access_key_id",
    "store.credentials.secret_access_key",
    "store.credentials.session_token",
];

pub(in crate::cloud) enum Keys {
    Fixed(CachedCredential<AwsCredential>),
    Rotating(CredentialRefresher<AwsCredential>),
}

impl Keys {
    pub(super) fn new(settings: &StoreSettings, region: &str) -> Result<Self, SettingsError> {
        let Some(key) = AccessKey::find(settings)? else {
            return Ok(Self::Rotating(CredentialRefresher::new(
                Role::new(settings, region)?,
                None,
            )));
        };
        let cached = CachedCredential { value: Arc::new(key.credential()), end: key.end };
        let named = &settings.credentials;
        let files =
            [&named.access_key_id_file, &named.secret_access_key_file, &named.session_token_file]
                .map(Clone::clone);
        if files.iter().all(Option::is_none) {
            return Ok(Self::Fixed(cached));
        }
        let parts = [key.id, key.secret, key.token.unwrap_or_default()].map(String::from);
        let in_use = parts.to_vec();
        let read = move || {
            let pairs = files.iter().zip(&parts);
            pairs
                .map(|(file, part)| file.as_deref().map_or(Ok(part.clone()), read_secret))
                .collect()
        };
        let parse = |parts: &[String]| {
            let key = AccessKey::of([0, 1, 2].map(|n| (SETTINGS[n], Some(parts[n].as_str()))));
            let key = key.map_err(|error| error.to_string())?;
            key.map(|key| key.credential()).ok_or_else(|| "they are empty".to_owned())
        };
        Ok(Self::Rotating(CredentialRefresher::new(
            KeyFiles::new(in_use, read, parse),
            Some(cached),
        )))
    }

    pub(in crate::cloud) async fn current(
        &self,
    ) -> Result<CachedCredential<AwsCredential>, Failure> {
        match self {
            Self::Fixed(cached) => Ok(cached.clone()),
            Self::Rotating(refresher) => refresher.get().await,
        }
    }
}

impl std::fmt::Debug for Keys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Keys")
    }
}

#[async_trait]
impl CredentialProvider for Keys {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        Ok(self.current().await?.value)
    }
}

impl CachedCredential<AwsCredential> {
    /// How long a URL signed at `now` is sure to work. A URL stops working when its key expires.
    pub(in crate::cloud) fn signs_for(&self, now: DateTime<Utc>) -> Result<Duration, Failure> {
        let Some(end) = self.end else {
            return Ok(if self.value.token.is_some() {
                TEMPORARY_SIGNATURE
            } else {
                LONGEST_SIGNATURE
            });
        };
        let left = u64::try_from((end - now).num_seconds()).ok().filter(|&left| left > 0);
        left.map(Duration::from_secs).ok_or_else(|| {
            Failure::NoCredentials(format!(
                "the store's credentials ended at {end}; restart with new ones"
            ))
        })
    }
}

/// An access key, wholly from the settings or wholly from the environment.
struct AccessKey<'a> {
    id: &'a str,
    secret: &'a str,
    token: Option<&'a str>,
    end: Option<DateTime<Utc>>,
}

/// A setting's name, and its value if it has one.
type NamedSetting<'a> = (&'static str, Option<&'a str>);

impl<'a> AccessKey<'a> {
    fn find(settings: &'a StoreSettings) -> Result<Option<Self>, SettingsError> {
        let credentials = &settings.credentials;
        let secret = |secret: &'a Option<SecretString>| secret.as_ref().map(|s| s.expose_secret());
        let configured = Self::of([
            (SETTINGS[0], credentials.access_key_id.as_deref()),
            (SETTINGS[1], secret(&credentials.secret_access_key)),
            (SETTINGS[2], secret(&credentials.session_token)),
        ])?;
        if let Some(keys) = configured {
            return Ok(Some(Self { end: credentials.expires_at, ..keys }));
        }
        let environment = &settings.environment;
        let names = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
        let Some(keys) = Self::of(names.map(|name| (name, environment.get(name))))? else {
            return Ok(None);
        };
        let end = credentials
            .expires_at
            .map_or_else(|| announced_end(environment), |end| Ok(Some(end)))?;
        Ok(Some(Self { end, ..keys }))
    }

    fn credential(&self) -> AwsCredential {
        AwsCredential {
            key_id: self.id.into(),
            secret_key: self.secret.into(),
            token: self.token.map(Into::into),
        }
    }

    fn of(parts: [NamedSetting<'a>; 3]) -> Result<Option<Self>, SettingsError> {
        let parts = parts.map(|(name, text)| (name, text.map(str::trim).filter(|t| !t.is_empty())));
        for (name, text) in parts {
            if text.is_some_and(|text| text.chars().any(char::is_control)) {
                return Err(SettingsError::new(
                    name,
                    "it holds a line break or control character; copy it again",
                ));
            }
        }
        match parts {
            [(_, Some(id)), (_, Some(secret)), (_, token)] => {
                Ok(Some(Self { id, secret, token, end: None }))
            }
            [(_, None), (_, None), (_, None)] => Ok(None),
            [(missing, None), ..] | [_, (missing, None), _] => Err(SettingsError::new(
                missing,
                "an access key needs both its id and its secret; set this too",
            )),
        }
    }
}

fn announced_end(environment: &Environment) -> Result<Option<DateTime<Utc>>, SettingsError> {
    const NAME: &str = "AWS_CREDENTIAL_EXPIRATION";
    let malformed =
        |_| SettingsError::new(NAME, "write it as in 2030-01-31T12:00:00Z, or unset it");
    environment.get(NAME).map(|text| text.parse().map_err(malformed)).transpose()
}
