//! The claims of a token, and the signing of the gateway's own tokens.

use chrono::{DateTime, Utc};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::AuthError;
use crate::config::{Grant, OWN_ISSUER};

/// How far an issuer's clock may run ahead of ours, in seconds. Expiry gets no such leeway.
const CLOCK_SKEW: f64 = 10.0;

/// A parsed token. Its contents are untrusted until [`Self::is_signed_by`] returns true.
pub(super) struct Token<'a> {
    pub(super) header: Header,
    pub(super) claims: Claims,
    signed: &'a str,
    signature: &'a str,
}

#[derive(Deserialize)]
pub(super) struct Claims {
    pub(super) iss: Option<String>,
    sub: Option<String>,
    aud: Option<Audience>,
    exp: Option<f64>,
    nbf: Option<f64>,
    // `jti` and `iat` are used only for revocation, so any JSON type is accepted for them.
    #[serde(default)]
    pub(super) jti: serde_json::Value,
    #[serde(default)]
    pub(super) iat: serde_json::Value,
    pubgate: Option<serde_json::Value>,
    /// Every claim, those above included.
    #[serde(skip)]
    pub(super) all: serde_json::Value,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Audience {
    One(String),
    Several(Vec<String>),
}

impl<'a> Token<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, AuthError> {
        let malformed = || AuthError::Rejected("the token is not a signed JWT");
        let (signed, signature) = text.rsplit_once('.').ok_or_else(malformed)?;
        let parts =
            jsonwebtoken::dangerous::insecure_decode::<Claims>(text).map_err(|_| malformed())?;
        if parts.header.crit.is_some() {
            return Err(AuthError::Rejected("the token's header demands an unknown extension"));
        }
        let all = jsonwebtoken::dangerous::insecure_decode(text).map_err(|_| malformed())?.claims;
        Ok(Self { header: parts.header, claims: Claims { all, ..parts.claims }, signed, signature })
    }

    pub(super) fn is_signed_by(&self, key: &DecodingKey) -> bool {
        let algorithm = self.header.alg;
        algorithm.family() == key.family()
            && jsonwebtoken::crypto::verify(self.signature, self.signed.as_bytes(), key, algorithm)
                .unwrap_or(false)
    }
}

impl Claims {
    /// Validates the audience, subject and validity period, and returns the subject and the expiry.
    /// The token must name one of `audiences` or, if it names none, have been issued to one of
    /// `client_ids`.
    pub(super) fn accept(
        &self,
        audiences: &[impl AsRef<str>],
        client_ids: &[String],
        now: DateTime<Utc>,
    ) -> Result<(&str, DateTime<Utc>), AuthError> {
        let reject = |why| Err(AuthError::Rejected(why));
        let named = match &self.aud {
            Some(Audience::One(one)) => std::slice::from_ref(one),
            Some(Audience::Several(several)) => several,
            None => &[],
        };
        if let (true, Some(client)) = (named.is_empty(), self.all["client_id"].as_str()) {
            if !client_ids.iter().any(|ours| ours == client) {
                return reject(
                    "the token has no audience (`aud`), and its `client_id` is not among the issuer's \
                     `client_id` setting",
                );
            }
        } else if !named.iter().any(|name| audiences.iter().any(|ours| ours.as_ref() == name)) {
            return reject("the token's audience (`aud`) is not the issuer's `audience` setting");
        }
        let Some(subject) = self.sub.as_deref().filter(|subject| !subject.is_empty()) else {
            return reject("the token has no subject (`sub`)");
        };
        let Some(expiry) = self.exp else { return reject("the token has no expiry (`exp`)") };
        let seconds = now.timestamp_millis() as f64 / 1000.0;
        if expiry <= seconds {
            return reject("the token has expired; get a new one");
        }
        if self.nbf.is_some_and(|start| start > seconds + CLOCK_SKEW) {
            return reject("the token is not valid yet (`nbf`); check the issuer's clock");
        }
        let expiry = DateTime::from_timestamp_millis((expiry * 1000.0) as i64);
        Ok((subject, expiry.unwrap_or(DateTime::<Utc>::MAX_UTC)))
    }

    pub(super) fn grants(&self) -> Result<Vec<Grant>, AuthError> {
        self.pubgate.as_ref().map_or(Ok(Vec::new()), Vec::deserialize).map_err(|_| {
            AuthError::Rejected(
                "the token's `pubgate` claim is not a list of {namespace, actions, scopes}",
            )
        })
    }
}

/// An id for a new token.
pub(crate) fn token_id() -> String {
    format!("{:016x}", rand::random::<u64>())
}

/// Signs a token that the gateways with this `secret` accept until `expires_at`.
pub(crate) fn mint(
    secret: &SecretString,
    id: &str,
    subject: &str,
    grants: &[Grant],
    now: DateTime<Utc>,
    expires_at: DateTime<Utc>,
) -> anyhow::Result<String> {
    let claims = serde_json::json!({
        "iss": OWN_ISSUER,
        "aud": OWN_ISSUER,
        "jti": id,
        "sub": subject,
        "iat": now.timestamp(),
        "exp": expires_at.timestamp(),
        "pubgate": grants,
    });
    let key = EncodingKey::from_secret(secret.expose_secret().as_bytes())?;
    Ok(jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &key)?)
}
