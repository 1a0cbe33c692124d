//! `[auth]`: whose tokens are accepted, and what they may do.

use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;
use url::{Host, Url};

use super::claims::ClaimCondition;
use super::reader::Section;
use super::sections::ca_roots;
use super::tree::Origin;
use super::values::{Setting, one_of, parse_http_url};
use super::{Action, Grant, Pattern};

/// The issuer and the audience of tokens signed with `auth.secret`.
pub(crate) const OWN_ISSUER: &str = "pubgate";

#[derive(Clone, Debug)]
pub(crate) struct Auth {
    /// The configured secret. [`super::Config::secret`] falls back to a generated one.
    pub(crate) secret: Option<SecretString>,
    /// Older secrets that are still accepted during a rotation.
    pub(crate) previous_secrets: Vec<SecretString>,
    /// The original text of each secret above that had whitespace around it. Release 0.1.0 signed
    /// with the untrimmed text, so that text is accepted too.
    pub(crate) untrimmed: Vec<SecretString>,
    pub(crate) issuers: Vec<Issuer>,
    pub(crate) grants: Vec<SubjectGrant>,
}

impl Auth {
    pub(super) fn read(section: &Section) -> Self {
        let mut untrimmed = Vec::new();
        Self {
            secret: section.secret_and_untrimmed("secret", &mut untrimmed),
            previous_secrets: section.secrets("previous_secrets", &mut untrimmed),
            untrimmed,
            issuers: section.each("issuers", Issuer::read),
            grants: section.each("grants", SubjectGrant::read),
        }
    }
}

/// An external issuer of tokens.
#[derive(Clone, Debug)]
pub(crate) struct Issuer {
    pub(crate) issuer: String,
    pub(crate) audience: Vec<String>,
    /// The `client_id` values for which a token without an audience is accepted.
    pub(crate) client_ids: Vec<String>,
    pub(crate) keys: KeySource,
    pub(crate) trust_grants_claim: bool,
    pub(crate) refresh: Duration,
    pub(crate) max_key_age: Duration,
    pub(crate) ca_roots: Option<String>,
    /// A file with the bearer token for fetching keys. It is read at every use, because Kubernetes
    /// rotates it.
    pub(crate) token_file: Option<PathBuf>,
}

/// Where an issuer's public keys are.
#[derive(Clone, Debug)]
pub(crate) enum KeySource {
    /// The OpenID configuration document, which names the key set.
    Discovery(Url),
    Url(Url),
    File(PathBuf),
}

impl Issuer {
    fn read(section: &Section) -> Option<Self> {
        let issuer: Option<String> = section.required("issuer", "the tokens' `iss` claim, exactly");
        let mut audience = section.list("audience");
        if audience.is_empty() {
            audience.push(OWN_ISSUER.to_owned());
        }
        let client_ids = section.list("client_id");
        let refresh = section.or("refresh", Duration::from_mins(5));
        let max_key_age = section.or("max_key_age", refresh.max(Duration::from_hours(1)));
        if refresh.is_zero() {
            section.fault("refresh", "must be longer than zero");
        }
        if max_key_age < refresh {
            section.fault("max_key_age", "must be at least as long as refresh");
        }
        let keys = KeySource::read(section, issuer.as_deref());
        let trust_grants_claim = section.or("trust_grants_claim", false);
        let (ca_roots, token_file) = (ca_roots(section), section.optional("token_file"));
        Some(Self {
            issuer: issuer?,
            audience,
            client_ids,
            keys: keys?,
            trust_grants_claim,
            refresh,
            max_key_age,
            ca_roots,
            token_file,
        })
    }
}

impl KeySource {
    fn read(section: &Section, issuer: Option<&str>) -> Option<Self> {
        let (url, file) = (section.optional::<Url>("jwks_url"), section.optional("jwks_file"));
        let (key, fault) = match (url, file) {
            (Some(_), Some(_)) => {
                ("jwks_url", "cannot be combined with jwks_file; keep one of the two")
            }
            (None, Some(path)) => return Some(Self::File(path)),
            (Some(url), None) if is_tamper_proof(&url) => return Some(Self::Url(url)),
            (Some(_), None) => ("jwks_url", "must be https, or on loopback"),
            (None, None) if section.has("jwks_url") || section.has("jwks_file") => return None,
            (None, None) => {
                let base = issuer?.trim_end_matches('/');
                match parse_http_url(&format!("{base}/.well-known/openid-configuration")) {
                    Ok(url) if is_tamper_proof(&url) => return Some(Self::Discovery(url)),
                    _ => (
                        "issuer",
                        "is not an https URL, so its keys cannot be discovered; give \
                         jwks_url or jwks_file",
                    ),
                }
            }
        };
        section.fault(key, fault);
        None
    }
}

/// Whether `url` is HTTPS or on loopback, so that nobody on the network can change its reply.
pub(crate) fn is_tamper_proof(url: &Url) -> bool {
    url.scheme() == "https" || is_loopback(url)
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// A grant that applies to an issuer's tokens if their subject and claims match.
#[derive(Clone, Debug)]
pub(crate) struct SubjectGrant {
    pub(crate) issuer: String,
    pub(crate) subject: Pattern,
    pub(crate) claims: Vec<ClaimCondition>,
    pub(crate) grant: Grant,
}

impl SubjectGrant {
    fn read(section: &Section) -> Option<Self> {
        let issuer = section.or("issuer", OWN_ISSUER.to_owned());
        let claims = section.section("claims", |section| ClaimCondition::read_all(section, &[]));
        let subject = match claims.is_empty() {
            true => section.required("subject", "the tokens' `sub` claim, or a prefix and *"),
            false => Some(section.or("subject", Pattern::everything())),
        };
        let namespace = section.required("namespace", "a namespace, a prefix and *, or * for all");
        let (actions, scopes) = (section.list("actions"), section.list("scopes"));
        if actions.is_empty() {
            section.fault("actions", "give one or more of read, publish, apply and admin");
        }
        let NamespacePattern(namespace) = namespace?;
        Some(Self {
            issuer,
            subject: subject?,
            claims,
            grant: Grant { namespace, actions, scopes },
        })
    }
}

impl Setting for Action {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        one_of(text, &Self::NAMES)
    }
}

impl Setting for Pattern {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        Self::of_text(text)
    }
}

struct NamespacePattern(Pattern);

impl Setting for NamespacePattern {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        Pattern::of_namespaces(text).map(Self)
    }
}
