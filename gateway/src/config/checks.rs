//! Checks that involve several settings or a range. They run once every setting has parsed.

use std::time::Duration;

use humantime::format_duration;
use secrecy::ExposeSecret;

use super::reader::Log;
use super::{Config, OWN_ISSUER, Warm};

const MIN_SECRET_BYTES: usize = 32;
/// The upper limit of `urls.lifetime`, which is the longest validity that S3 and GCS allow for a
/// signed URL.
pub(crate) const MAX_URL_LIFETIME: Duration = Duration::from_hours(7 * 24);
/// The upper limit of `retention.history`. A history is stored as one record, whose size is
/// limited.
const MAX_HISTORY: usize = 100;

/// The checks that apply to every command.
pub(super) fn secrets(config: &Config, log: &Log) {
    // Release 0.1.0 counted a trailing line break in a secret's length. It is counted here too, so
    // that such a secret is still long enough.
    let length = |secret: &str| {
        let given = config.auth.untrimmed.iter().chain(&config.urls.untrimmed);
        let ending = given.filter_map(|text| text.expose_secret().strip_prefix(secret));
        secret.len()
            + ending.filter(|it| ["\n", "\r\n"].contains(it)).map(str::len).max().unwrap_or(0)
    };
    for (name, secrets) in [
        ("auth.secret", config.auth.secret.as_slice()),
        ("auth.previous_secrets", &config.auth.previous_secrets),
        ("urls.signing_keys", &config.urls.signing_keys),
    ] {
        // Decoding turns each invalid UTF-8 sequence into the same replacement character, which
        // would weaken the secret.
        if secrets.iter().any(|secret| secret.expose_secret().contains(char::REPLACEMENT_CHARACTER))
        {
            log.fault(name, "is not UTF-8 text; encode it as hex or base64");
        }
        if secrets.iter().any(|secret| length(secret.expose_secret()) < MIN_SECRET_BYTES) {
            let remedy = "`openssl rand -hex 32` makes a good one";
            log.fault(
                name,
                format!("is too short; it needs {MIN_SECRET_BYTES} bytes or more. {remedy}"),
            );
        }
    }
}

/// The further checks that apply to a server.
pub(super) fn serving(config: &Config, log: &Log) {
    ranges(config, log);
    lifetimes(config, log);
    exposure(config, log);
    issuers(config, log);
    workers(config, log);
}

fn ranges(config: &Config, log: &Log) {
    let Config { server, limits, cache, urls, fetch, .. } = config;
    for (name, duration) in [
        ("server.idle_timeout", server.idle_timeout),
        ("limits.upload_timeout", limits.upload_timeout),
        ("limits.upload_stall", limits.upload_stall),
        ("cache.revalidate", cache.revalidate),
        ("urls.margin", urls.margin),
        ("fetch.timeout", fetch.timeout),
    ] {
        if duration.is_zero() {
            log.fault(name, "must be longer than zero");
        }
    }
    if cache.descriptors == Some(0) {
        log.fault("cache.descriptors", "must be 1 or more");
    }
    if server.max_connections < 16 {
        log.fault("server.max_connections", "must be 16 or more");
    }
    if !(1..=MAX_HISTORY).contains(&config.retention.history) {
        log.fault("retention.history", format!("must be from 1 to {MAX_HISTORY} entries"));
    }
    if config.otlp.sample_ratio.is_some_and(|ratio| !(0.0..=1.0).contains(&ratio)) {
        log.fault("otlp.sample_ratio", "must be from 0 to 1");
    }
    if limits.in_flight_bytes < limits.raw_bytes {
        let raw = bytesize::ByteSize(limits.raw_bytes);
        log.fault(
            "limits.in_flight_bytes",
            format!(
                "must be at least limits.raw_bytes ({raw}), or an envelope of that size could \
                 never be uploaded"
            ),
        );
    }
}

fn lifetimes(config: &Config, log: &Log) {
    let Config { urls, retention, .. } = config;
    if urls.lifetime > MAX_URL_LIFETIME {
        log.fault("urls.lifetime", "must be 7d or less, the longest that stores sign for");
    }
    for (name, duration, other_name, other) in [
        ("urls.lifetime", urls.lifetime, "urls.margin", urls.margin),
        ("retention.shared", retention.shared, "urls.lifetime", urls.lifetime),
        ("retention.attachment", retention.attachment, "urls.lifetime", urls.lifetime),
    ] {
        if duration <= other {
            let (duration, other) = (format_duration(duration), format_duration(other));
            let remedy = format!("raise it, or lower {other_name}");
            log.fault(
                name,
                format!("{duration} must be longer than {other_name} ({other}); {remedy}"),
            );
        }
    }
}

fn exposure(config: &Config, log: &Log) {
    let Config { server, auth, urls, .. } = config;
    if server.listen == server.internal_listen && server.listen.port() != 0 {
        log.fault("server.internal_listen", "is the same as server.listen; give it its own port");
    }
    if auth.secret.is_none() && auth.issuers.is_empty() && !config.may_generate_secret() {
        log.fault(
            "auth.secret",
            "is needed to listen beyond loopback. Set PUBGATE_AUTH__SECRET to 32 bytes or more \
             (`openssl rand -hex 32`), or add an [[auth.issuers]] entry",
        );
    }
    if !config.store.is_served_by_gateway() {
        return;
    }
    if urls.base.is_none() && server.listen.ip().is_unspecified() {
        log.fault(
            "urls.base",
            format!(
                "is needed, since the gateway serves this store's objects itself and no client can \
                 reach {}. Give the URL that clients use, such as https://pubgate.example.com",
                server.listen
            ),
        );
    }
    if urls.signing_keys.is_empty() && auth.secret.is_none() && !auth.issuers.is_empty() {
        log.fault(
            "urls.signing_keys",
            "is needed, since the gateway signs this store's object URLs itself and there is no \
             auth.secret to derive a key from. Give a key of 32 bytes or more",
        );
    }
}

fn issuers(config: &Config, log: &Log) {
    let auth = &config.auth;
    let own = auth.secret.is_some() || auth.issuers.is_empty();
    if auth.secret.is_none() && !auth.previous_secrets.is_empty() {
        log.fault("auth.previous_secrets", "needs auth.secret, the secret that replaces them");
    }
    for (index, issuer) in auth.issuers.iter().enumerate() {
        let name = format!("auth.issuers[{index}].issuer");
        if issuer.issuer == OWN_ISSUER {
            log.fault(&name, "\"pubgate\" is the issuer of auth.secret's tokens; use another name");
        } else if auth.issuers[..index].iter().any(|other| other.issuer == issuer.issuer) {
            log.fault(&name, "is listed twice; keep one entry, with a list as its audience");
        }
    }
    for (index, grant) in auth.grants.iter().enumerate() {
        let known = auth.issuers.iter().any(|issuer| issuer.issuer == grant.issuer);
        if !(known || own && grant.issuer == OWN_ISSUER) {
            log.fault(
                &format!("auth.grants[{index}].issuer"),
                format!(
                    "{:?} is not configured; give the issuer of an [[auth.issuers]] entry",
                    grant.issuer
                ),
            );
        }
    }
}

fn workers(config: &Config, log: &Log) {
    let Config { auth, urls, .. } = config;
    let has_key = !urls.signing_keys.is_empty() || auth.secret.is_some() || auth.issuers.is_empty();
    for (name, worker) in &config.workers {
        let setting = format!("workers.{name}.proxy");
        if worker.proxy.is_some() && !has_key {
            let fault = "needs a key with which to hash callers' credentials; give urls.signing_keys \
                         or auth.secret";
            log.fault(&setting, fault);
        }
        let is_warmed = |warm: &Warm| matches!(warm, Warm::Source(source) if source == name);
        if worker.pull().is_none() && config.warm.iter().any(is_warmed) {
            log.fault(
                &setting,
                "a [[warm]] entry pulls from this worker; give catalog, scope and wire",
            );
        }
    }
}
