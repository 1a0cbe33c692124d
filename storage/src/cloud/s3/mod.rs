//! S3, R2 and other stores that speak S3. A record's version is its strong ETag.

mod keys;
mod role;

use std::sync::Arc;

use http::{HeaderMap, HeaderName};
use object_store::{
    ClientOptions, UpdateVersion,
    aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting},
};
use url::Url;

pub(super) use self::keys::Keys;
use super::{
    Bucket, CloudBackend, LONGEST_SIGNATURE, Signing, Versioning, address, check_url_lifetime,
    no_retries,
    transport::{AfterPut, Transport},
};
use crate::{SettingsError, StoreSettings, Version};

const CHECKSUM_ALGORITHM: HeaderName = HeaderName::from_static("x-amz-sdk-checksum-algorithm");
const R2_DOMAIN: &str = ".r2.cloudflarestorage.com";
/// The domains of AWS's non-default partitions, by region name prefix.
const PARTITIONS: [(&str, &str); 6] = [
    ("cn-", "amazonaws.com.cn"),
    ("eusc-", "amazonaws.eu"),
    ("us-iso-", "c2s.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov"),
    ("us-isof-", "csp.hci.ic.gov"),
    ("eu-isoe-", "cloud.adc-e.uk"),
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

    let region = region(settings, is_r2)?;
    let keys = Arc::new(Keys::new(settings, region)?);
    let builder = AmazonS3Builder::new()
        .with_bucket_name(&bucket.name)
        .with_region(region)
        .with_credentials(keys.clone())
        .with_retry(no_retries())
        .with_disable_bulk_delete(true)
        .with_http_connector(Transport::new(settings, after_put)?);
    let for_writes = with_write_headers(builder.clone(), settings)?;
    // With virtual-hosted requests, `object_store` treats the endpoint as the bucket's full
    // address.
    let build = |builder: &AmazonS3Builder, address: &str| {
        let builder =
            builder.clone().with_virtual_hosted_style_request(true).with_endpoint(address);
        builder
            .build()
            .map(Arc::new)
            .map_err(|error| SettingsError::new("store", error.to_string()))
    };
    let address = |endpoint: &Url| bucket_address(endpoint, &bucket.name, settings.virtual_hosted);
    let own =
        endpoint.as_ref().map_or_else(|| Ok(amazon_address(&bucket.name, region)), address)?;
    let (store, writer) = (build(&builder, &own)?, build(&for_writes, &own)?);
    let (signer, connect_to) = match public {
        Some(public) if settings.virtual_hosted => {
            (build(&builder, &address(public)?)?, own.parse().ok())
        }
        Some(public) => (build(&builder, &address(public)?)?, endpoint),
        None => (store.clone(), None),
    };
    let versioning = Versioning {
        from_reply: |etag, _| strong_etag(etag.as_deref().unwrap_or_default()),
        to_condition: |etag| UpdateVersion { e_tag: Some(etag.as_str().into()), version: None },
    };
    let signing = Some(Signing { signer, longest: LONGEST_SIGNATURE, connect_to });
    Ok(CloudBackend { bucket, store, writer, versioning, signing, keys: Some(keys) })
}

fn amazon_address(bucket: &str, region: &str) -> String {
    let partition = PARTITIONS.iter().find(|(start, _)| region.starts_with(start));
    let domain = partition.map_or("amazonaws.com", |(_, domain)| domain);
    match bucket.contains('.') {
        // Amazon's certificate does not cover a bucket name with dots.
        true => format!("https://s3.{region}.{domain}/{bucket}"),
        false => format!("https://{bucket}.s3.{region}.{domain}"),
    }
}

fn bucket_address(
    endpoint: &Url,
    bucket: &str,
    virtual_hosted: bool,
) -> Result<String, SettingsError> {
    let text = |url: &Url| url.as_str().trim_end_matches('/').to_owned();
    if !virtual_hosted {
        return Ok(format!("{}/{bucket}", text(endpoint)));
    }
    let refused = || {
        let remedy = "it puts the bucket before the endpoint's host, so give the endpoint a name \
                      and not an IP address";
        SettingsError::new("store.virtual_hosted", remedy)
    };
    let host = format!("{bucket}.{}", endpoint.domain().ok_or_else(refused)?);
    let mut address = endpoint.clone();
    address.set_host(Some(&host)).map_err(|_| refused())?;
    Ok(text(&address))
}

/// Adds the encryption and checksum headers, which go with records and objects alike.
fn with_write_headers(
    mut builder: AmazonS3Builder,
    settings: &StoreSettings,
) -> Result<AmazonS3Builder, SettingsError> {
    let one_of = |setting, given: &Option<String>, words: &[&'static str]| {
        let Some(given) = given else { return Ok(None) };
        let word = words.iter().copied().find(|word| word.eq_ignore_ascii_case(given.trim()));
        let remedy = || SettingsError::new(setting, format!("write one of {}", words.join(", ")));
        word.map(Some).ok_or_else(remedy)
    };
    let kinds = ["AES256", "aws:kms", "aws:kms:dsse"];
    let encryption = one_of("store.encryption", &settings.encryption, &kinds)?;
    let checksum = one_of("store.checksum", &settings.checksum, &["sha256", "crc64nvme"])?;
    let key = settings.kms_key_id.as_deref().map(str::trim);
    if key.is_some() && matches!(encryption, None | Some("AES256")) {
        let remedy = "it needs store.encryption = \"aws:kms\" or \"aws:kms:dsse\"";
        return Err(SettingsError::new("store.kms_key_id", remedy));
    }
    if key.is_some_and(|key| key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err(SettingsError::new("store.kms_key_id", "write the key's ARN, id or alias"));
    }
    for (name, value) in [
        ("aws_server_side_encryption", encryption),
        ("aws_sse_kms_key_id", key),
        ("aws_checksum_algorithm", checksum),
    ] {
        if let Some(value) = value {
            builder = builder.with_config(name.parse::<Setting>().expect("a known option"), value);
        }
    }
    // S3 documents this header as required under Object Lock, and `object_store` does not send it.
    if let Some(checksum) = checksum {
        let algorithm = checksum.to_ascii_uppercase().parse().expect("a plain word");
        let headers = HeaderMap::from_iter([(CHECKSUM_ALGORITHM, algorithm)]);
        builder = builder.with_client_options(ClientOptions::new().with_default_headers(headers));
    }
    Ok(builder)
}

/// Returns the ETag in quotes, or an error if it is empty or weak. An empty ETag would make an
/// update unconditional, a weak one never matches, and R2 does not match an unquoted one.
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

fn public_address<'a>(
    settings: &'a StoreSettings,
    endpoint: Option<&Url>,
    is_r2: bool,
) -> Result<Option<&'a Url>, SettingsError> {
    const SETTING: &str = "store.public_endpoint";
    let Some(public) = &settings.public_endpoint else { return Ok(None) };
    address(SETTING, public)?;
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
        Some(_) => return Ok(Some(public)),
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
