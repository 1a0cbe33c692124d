//! The simple sections, each with its defaults. `docs/configuration.md` explains every setting.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;
use tracing::level_filters::LevelFilter;
use url::Url;

use super::reader::Section;
use super::tree::Origin;
use super::values::{BaseUrl, Setting, Size, one_of};

const MIB: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Server {
    pub(crate) listen: SocketAddr,
    pub(crate) internal_listen: SocketAddr,
    pub(crate) tls: Option<Tls>,
    /// Defaults to `tls`, unless it is configured separately or disabled.
    pub(crate) internal_tls: Option<Tls>,
    pub(crate) idle_timeout: Duration,
    pub(crate) max_connections: usize,
    pub(crate) shutdown_delay: Duration,
    pub(crate) shutdown_grace: Duration,
}

impl Server {
    pub(super) fn read(section: &Section) -> Self {
        let tls = section.section("tls", |section| Tls::read(section, None));
        Self {
            listen: section.or("listen", (Ipv4Addr::LOCALHOST, 8470).into()),
            internal_listen: section.or("internal_listen", (Ipv4Addr::LOCALHOST, 8471).into()),
            internal_tls: section
                .section("internal_tls", |section| Tls::read(section, tls.clone())),
            tls,
            idle_timeout: section.or("idle_timeout", Duration::from_secs(75)),
            max_connections: section.or("max_connections", 10_000),
            shutdown_delay: section.or("shutdown_delay", Duration::ZERO),
            shutdown_grace: section.or("shutdown_grace", Duration::from_secs(25)),
        }
    }
}

/// Returns the URL at which this machine reaches a listener bound to `address`.
pub(crate) fn local_url(mut address: SocketAddr, tls: bool) -> Url {
    match address.ip() {
        IpAddr::V4(ip) if ip.is_unspecified() => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(ip) if ip.is_unspecified() => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    // Drop any IPv6 zone id, which a URL cannot contain.
    let address = SocketAddr::new(address.ip(), address.port());
    let scheme = if tls { "https" } else { "http" };
    Url::parse(&format!("{scheme}://{address}")).expect("an address and a port make a URL")
}

/// A PEM certificate chain and its private key.
#[derive(Clone, Debug)]
pub(crate) struct Tls {
    pub(crate) cert_file: PathBuf,
    pub(crate) key_file: PathBuf,
}

impl Tls {
    fn read(section: &Section, inherited: Option<Self>) -> Option<Self> {
        let given = section.has("cert_file") | section.has("key_file");
        match section.optional("enabled") {
            Some(false) => return None,
            None if !given => return inherited,
            Some(true) if !given && inherited.is_some() => return inherited,
            _ => {}
        }
        let cert_file = section.required("cert_file", "the certificate chain, as a PEM file");
        let key_file = section.required("key_file", "the certificate's private key, as a PEM file");
        Some(Self { cert_file: cert_file?, key_file: key_file? })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Limits {
    pub(crate) raw_bytes: u64,
    pub(crate) stored_bytes: u64,
    pub(crate) in_flight_bytes: u64,
    pub(crate) upload_timeout: Duration,
    pub(crate) upload_stall: Duration,
    /// The rate limit of each subject. 0 means no limit.
    pub(crate) requests_per_second: u32,
}

impl Limits {
    pub(super) fn read(section: &Section) -> Self {
        Self {
            raw_bytes: section.or("raw_bytes", Size(128 * MIB)).0,
            stored_bytes: section.or("stored_bytes", Size(128 * MIB)).0,
            in_flight_bytes: section.or("in_flight_bytes", Size(512 * MIB)).0,
            upload_timeout: section.or("upload_timeout", Duration::from_mins(5)),
            upload_stall: section.or("upload_stall", Duration::from_secs(10)),
            requests_per_second: section.or("requests_per_second", 0),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Cache {
    pub(crate) descriptors: Option<usize>,
    pub(crate) bytes: u64,
    pub(crate) revalidate: Duration,
}

impl Cache {
    pub(super) fn read(section: &Section) -> Self {
        let descriptors = section.optional("descriptors");
        let bytes = if descriptors.is_some() { u64::MAX } else { 256 * MIB };
        Self {
            descriptors,
            bytes: section.or("bytes", Size(bytes)).0,
            revalidate: section.or("revalidate", Duration::from_secs(5)),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Urls {
    pub(crate) lifetime: Duration,
    pub(crate) margin: Duration,
    pub(crate) base: Option<Url>,
    pub(crate) signing_keys: Vec<SecretString>,
    /// Like [`super::auth::Auth::untrimmed`], but for `signing_keys`.
    pub(crate) untrimmed: Vec<SecretString>,
}

impl Urls {
    pub(super) fn read(section: &Section) -> Self {
        let mut untrimmed = Vec::new();
        Self {
            lifetime: section.or("lifetime", Duration::from_hours(1)),
            margin: section.or("margin", Duration::from_secs(60)),
            base: section.optional("base").map(|BaseUrl(url)| url),
            signing_keys: section.secrets("signing_keys", &mut untrimmed),
            untrimmed,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Retention {
    pub(crate) shared: Duration,
    pub(crate) attachment: Duration,
    /// How many entries each history keeps.
    pub(crate) history: usize,
}

impl Retention {
    pub(super) fn read(section: &Section) -> Self {
        Self {
            shared: section.or("shared", Duration::from_hours(30 * 24)),
            attachment: section.or("attachment", Duration::from_hours(24)),
            history: section.or("history", 20),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Gc {
    /// Zero disables periodic collection, so that only `pubgate gc` collects.
    pub(crate) interval: Duration,
}

impl Gc {
    pub(super) fn read(section: &Section) -> Self {
        Self { interval: section.or("interval", Duration::from_hours(1)) }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Fetch {
    pub(crate) allowed_http_hosts: Vec<String>,
    /// The PEM text of `ca_file`.
    pub(crate) ca_roots: Option<String>,
    pub(crate) timeout: Duration,
}

impl Fetch {
    pub(super) fn read(section: &Section) -> Self {
        let hosts = section.list("allowed_http_hosts").into_iter();
        Self {
            allowed_http_hosts: hosts.map(|Host(host)| host).collect(),
            ca_roots: ca_roots(section),
            timeout: section.or("timeout", Duration::from_mins(5)),
        }
    }
}

/// The certificates in a section's `ca_file`, as PEM text.
pub(super) fn ca_roots(section: &Section) -> Option<String> {
    let pem = section.file_contents("ca_file")?;
    if !reqwest::Certificate::from_pem_bundle(pem.as_bytes()).is_ok_and(|all| !all.is_empty()) {
        section.fault("ca_file", "holds no certificate; give a PEM file with BEGIN CERTIFICATE");
    }
    Some(pem)
}

struct Host(String);

impl Setting for Host {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        let host = text.trim().to_lowercase();
        if host.contains(['/', '@', '*']) || Url::parse(&format!("http://{host}")).is_err() {
            return Err("takes hosts such as minio or minio:9000, with no scheme or path".into());
        }
        Ok(Self(host))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Import {
    pub(crate) allowed_prefixes: Vec<Url>,
}

impl Import {
    pub(super) fn read(section: &Section) -> Self {
        let prefixes = section.list("allowed_prefixes").into_iter();
        Self { allowed_prefixes: prefixes.map(|BaseUrl(url)| url).collect() }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Log {
    pub(crate) level: LevelFilter,
    pub(crate) format: LogFormat,
}

impl Log {
    pub(super) fn read(section: &Section) -> Self {
        Self {
            level: section.or("level", LevelFilter::INFO),
            format: section.or("format", LogFormat::Text),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

impl Setting for LogFormat {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        one_of(text, &[("text", Self::Text), ("json", Self::Json)])
    }
}

impl Setting for LevelFilter {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        let levels = [
            ("off", Self::OFF),
            ("error", Self::ERROR),
            ("warn", Self::WARN),
            ("info", Self::INFO),
            ("debug", Self::DEBUG),
            ("trace", Self::TRACE),
        ];
        one_of(text, &levels)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Otlp {
    pub(crate) endpoint: Option<Url>,
    pub(crate) sample_ratio: Option<f64>,
}

impl Otlp {
    pub(super) fn read(section: &Section) -> Self {
        Self {
            endpoint: section.optional("endpoint").map(|BaseUrl(url)| url),
            sample_ratio: section.optional("sample_ratio"),
        }
    }
}
