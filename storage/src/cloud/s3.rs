//! S3, R2 and other stores that speak S3. A record's version is its strong ETag.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use object_store::{
    UpdateVersion,
    aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting},
};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{
    Bucket, CloudBackend, LONGEST_SIGNATURE, Signing, Versioning, address, check_url_lifetime,
    no_retries,
    transport::{AfterPut, Transport},
};
use crate::{Environment, SettingsError, StoreSettings, Version};

/// A URL stops working when the credentials that signed it expire. `object_store` does not say when
/// a role's credentials expire, but it replaces them at least this long beforehand.
const TEMPORARY_SIGNATURE: Duration = Duration::from_secs(300);
const R2_DOMAIN: &str = ".r2.cloudflarestorage.com";

const ROLE_VARIABLES: [(&str, Setting); 8] = [
    ("AWS_WEB_IDENTITY_TOKEN_FILE", Setting::WebIdentityTokenFile),
    ("AWS_ROLE_ARN", Setting::RoleArn),
    ("AWS_ROLE_SESSION_NAME", Setting::RoleSessionName),
    ("AWS_ENDPOINT_URL_STS", Setting::StsEndpoint),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", Setting::ContainerCredentialsRelativeUri),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", Setting::ContainerCredentialsFullUri),
    ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", Setting::ContainerAuthorizationTokenFile),
    ("AWS_EC2_METADATA_SERVICE_ENDPOINT", Setting::MetadataEndpoint),
];

pub(crate) fn open(
    settings: &StoreSettings,
    bucket: Bucket,
) -> Result<CloudBackend, SettingsError> {
    check_url_lifetime(settings)?;
    let is_r2 = bucket.scheme == "r2";
    let endpoint = endpoint(settings)?;
    if is_r2 && endpoint.is_none() {
        let remedy = format!("R2 needs it; set it to https://ACCOUNT_ID{R2_DOMAIN}");
        return Err(SettingsError::new("store.endpoint", remedy));
    }
    let public = public_address(settings, endpoint.as_ref(), is_r2)?;
    // MinIO closes the connection after a 412 without announcing it, so the next request on that
    // connection would fail.
    let after_put = if endpoint.is_some() && !is_r2 { AfterPut::Close } else { AfterPut::Reuse };

    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(&bucket.name)
        .with_region(region(settings, is_r2)?)
        .with_retry(no_retries())
        .with_disable_bulk_delete(true)
        .with_http_connector(Transport::new(settings, after_put)?);
    builder = match &endpoint {
        Some(endpoint) => builder.with_endpoint(endpoint.as_str()),
        // Amazon's certificate does not cover a bucket name with dots.
        None => builder.with_virtual_hosted_style_request(!bucket.name.contains('.')),
    };
    let (longest, credentials_end);
    if let Some(keys) = Keys::find(settings)? {
        let ends_unannounced = keys.token.is_some() && keys.end.is_none();
        longest = if ends_unannounced { TEMPORARY_SIGNATURE } else { LONGEST_SIGNATURE };
        credentials_end = keys.end;
        builder = builder.with_access_key_id(keys.id).with_secret_access_key(keys.secret);
        builder = keys.token.into_iter().fold(builder, AmazonS3Builder::with_token);
    } else {
        (longest, credentials_end) = (TEMPORARY_SIGNATURE, None);
        builder = with_role(builder, settings)?;
    }

    let build = |builder: AmazonS3Builder| {
        builder
            .build()
            .map(Arc::new)
            .map_err(|error| SettingsError::new("store", error.to_string()))
    };
    let store = build(builder.clone())?;
    let builder = builder.with_credentials(store.credentials().clone());
    // Hashing a large body would block an async thread, and every object is read back anyway.
    let uploads = build(builder.clone().with_unsigned_payload(true))?;
    let (signer, connect_to) = match public {
        Some(public) => (build(builder.with_endpoint(public))?, endpoint),
        None => (store.clone(), None),
    };
    let versioning = Versioning {
        from_reply: |etag, _| strong_etag(etag.as_deref().unwrap_or_default()),
        to_condition: |etag| UpdateVersion { e_tag: Some(etag.as_str().into()), version: None },
    };
    let signing = Some(Signing { signer, longest, credentials_end, connect_to });
    Ok(CloudBackend { bucket, store, uploads, versioning, signing })
}

/// Quotes an ETag, or rejects it. An empty one would make an update unconditional, a weak one never
/// matches, and R2 does not match an unquoted one.
fn strong_etag(etag: &str) -> Result<Version, String> {
    match etag.trim().trim_matches('"') {
        "" | "*" => Err("the store sent no ETag, so no write can be made conditional".into()),
        weak if weak.starts_with("W/") => {
            Err("the store sent a weak ETag, which no condition can \
             match; turn off compression in any proxy in front of it"
                .into())
        }
        bare => Ok(Version::new(format!("\"{bare}\""))),
    }
}

pub(crate) fn endpoint(settings: &StoreSettings) -> Result<Option<Url>, SettingsError> {
    let variables = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
    let (setting, url) = match (&settings.endpoint, settings.environment.find(&variables)) {
        (Some(url), _) => ("store.endpoint", url.clone()),
        (None, Some((name, text))) => {
            let malformed =
                |error| format!("{error}; write it as http://host:port or https://host");
            (name, Url::parse(text).map_err(|error| SettingsError::new(name, malformed(error)))?)
        }
        (None, None) => return Ok(None),
    };
    address(setting, &url).map(|_| Some(url))
}

fn public_address(
    settings: &StoreSettings,
    endpoint: Option<&Url>,
    is_r2: bool,
) -> Result<Option<String>, SettingsError> {
    const SETTING: &str = "store.public_endpoint";
    let Some(public) = &settings.public_endpoint else { return Ok(None) };
    let public_address = address(SETTING, public)?;
    let path = |url: &Url| url.path().trim_end_matches('/').to_owned();
    let remedy = match endpoint {
        None => "it is another name for store.endpoint, so set that too",
        Some(endpoint) if path(endpoint) != path(public) => {
            "a signature covers the path, so give it the same path as store.endpoint"
        }
        Some(endpoint) if endpoint.origin() == public.origin() => return Ok(None),
        Some(_) if is_r2 && !public.host_str().is_some_and(|host| host.ends_with(R2_DOMAIN)) => {
            "R2 honours signed URLs only on its own S3 domain; remove it, or turn on store.proxy"
        }
        Some(_) => return Ok(Some(public_address)),
    };
    Err(SettingsError::new(SETTING, remedy))
}

fn region(settings: &StoreSettings, is_r2: bool) -> Result<&str, SettingsError> {
    let (setting, region) = match &settings.region {
        Some(region) => ("store.region", region.trim()),
        // R2 refuses Amazon's regions, so the `AWS_*` variables are ignored for it.
        None if is_r2 => return Ok("auto"),
        None => match settings.environment.find(&["AWS_REGION", "AWS_DEFAULT_REGION"]) {
            Some(variable) => variable,
            None => return Ok("us-east-1"),
        },
    };
    let plain = region.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if region.is_empty() || !plain {
        return Err(SettingsError::new(setting, "write the region's code, such as eu-west-1"));
    }
    Ok(region)
}

/// An access key, wholly from the settings or wholly from the environment.
struct Keys<'a> {
    id: &'a str,
    secret: &'a str,
    token: Option<&'a str>,
    end: Option<DateTime<Utc>>,
}

/// A setting's name, and its value if it has one.
type Named<'a> = (&'static str, Option<&'a str>);

impl<'a> Keys<'a> {
    fn find(settings: &'a StoreSettings) -> Result<Option<Self>, SettingsError> {
        let given = &settings.credentials;
        let secret = |secret: &'a Option<SecretString>| secret.as_ref().map(|s| s.expose_secret());
        let configured = Self::of([
            ("store.credentials.access_key_id", given.access_key_id.as_deref()),
            ("store.credentials.secret_access_key", secret(&given.secret_access_key)),
            ("store.credentials.session_token", secret(&given.session_token)),
        ])?;
        if let Some(keys) = configured {
            return Ok(Some(Self { end: given.expires_at, ..keys }));
        }
        let environment = &settings.environment;
        let names = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
        let Some(keys) = Self::of(names.map(|name| (name, environment.get(name))))? else {
            return Ok(None);
        };
        let end =
            given.expires_at.map_or_else(|| announced_end(environment), |end| Ok(Some(end)))?;
        Ok(Some(Self { end, ..keys }))
    }

    fn of(parts: [Named<'a>; 3]) -> Result<Option<Self>, SettingsError> {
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

/// Sets up the machine's role. This needs `ambient_credentials`, because `object_store` then calls
/// the instance metadata service.
fn with_role(
    mut builder: AmazonS3Builder,
    settings: &StoreSettings,
) -> Result<AmazonS3Builder, SettingsError> {
    let environment = &settings.environment;
    if !settings.ambient_credentials {
        return Err(SettingsError::new(
            "store.credentials",
            "there are none; set access_key_id and secret_access_key there, or AWS_ACCESS_KEY_ID and \
             AWS_SECRET_ACCESS_KEY, or store.ambient_credentials = true to use this machine's role",
        ));
    }
    let set = |name| environment.get(name).is_some();
    let has_other_source = set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
        || (set("AWS_WEB_IDENTITY_TOKEN_FILE") && set("AWS_ROLE_ARN"))
        || (set("AWS_CONTAINER_CREDENTIALS_FULL_URI")
            && set("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"));
    const DISABLED: &str = "AWS_EC2_METADATA_DISABLED";
    if !has_other_source
        && environment.get(DISABLED).is_some_and(|v| v.eq_ignore_ascii_case("true"))
    {
        let remedy =
            "it rules out the only ambient credentials here; unset it, or give an access key";
        return Err(SettingsError::new(DISABLED, remedy));
    }
    for (name, setting) in ROLE_VARIABLES {
        let Some(mut value) = environment.get(name) else { continue };
        let is_url = matches!(
            setting,
            Setting::StsEndpoint | Setting::ContainerCredentialsFullUri | Setting::MetadataEndpoint
        );
        if is_url && !value.parse::<http::Uri>().is_ok_and(|uri| uri.scheme().is_some()) {
            return Err(SettingsError::new(name, "write it as an http:// or https:// URL"));
        }
        if setting == Setting::MetadataEndpoint {
            value = value.trim_end_matches('/');
        }
        builder = builder.with_config(setting, value);
    }
    Ok(builder)
}
