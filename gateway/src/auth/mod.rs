//! Turns a bearer token into a [`Principal`].
//!
//! A token is verified only with the keys of the issuer that it names: the secret for `pubgate`,
//! public keys for any other. No error repeats any part of a token.

mod cache;
mod keys;
mod principal;
mod rate;
mod revoked;
mod source;
#[cfg(test)]
mod tests;
mod token;

use std::sync::Arc;

use anyhow::Context;
use chrono::{DateTime, Utc};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey};
use pubgate_storage::Clock;
use secrecy::ExposeSecret;

use self::cache::{TokenCache, VerifiedToken};
use self::keys::{KeySet, Keys};
pub(crate) use self::principal::Principal;
pub(crate) use self::rate::RateLimiter;
pub(crate) use self::revoked::RevokedTokens;
use self::token::{Claims, Token};
pub(crate) use self::token::{mint, token_id};
use crate::config::{Config, Grant, OWN_ISSUER, SubjectGrant};

const MAX_TOKEN_BYTES: usize = 16 << 10;
const BAD_SIGNATURE: AuthError =
    AuthError::Rejected("the token is not signed by a current key of its issuer");

/// Why a token was not accepted. The text is meant for the caller.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum AuthError {
    /// The token is invalid.
    #[error("{0}")]
    Rejected(&'static str),
    /// The token may be valid, but its issuer's keys cannot be fetched.
    #[error("the keys of the issuer {0} cannot be read just now; try again")]
    Unavailable(String),
    /// No known key signed the token, and the keys may be fetched again after this long.
    #[error("the token's key is not known yet, and its issuer was asked a moment ago; try again")]
    KeyUnknown(std::time::Duration),
}

pub(crate) struct Authenticator {
    secrets: Vec<DecodingKey>,
    issuers: Vec<Arc<Keys>>,
    grants: Vec<SubjectGrant>,
    cache: TokenCache,
    clock: Arc<dyn Clock>,
}

impl Authenticator {
    pub(crate) fn new(config: &Config, clock: Arc<dyn Clock>) -> anyhow::Result<Self> {
        let secret = config.secret()?;
        let secrets =
            secret.iter().chain(&config.auth.previous_secrets).chain(&config.auth.untrimmed);
        let issuers = config.auth.issuers.iter().enumerate().map(|(index, issuer)| {
            let keys = Keys::new(issuer, clock.clone());
            keys.map(Arc::new).with_context(|| format!("auth.issuers[{index}]"))
        });
        Ok(Self {
            secrets: secrets
                .map(|secret| DecodingKey::from_secret(secret.expose_secret().as_bytes()))
                .collect::<Result<_, _>>()?,
            issuers: issuers.collect::<Result<_, _>>()?,
            grants: config.auth.grants.clone(),
            cache: TokenCache::default(),
            clock,
        })
    }

    /// Fetches every external issuer's keys, and returns each issuer's name and number of usable
    /// keys.
    pub(crate) async fn check_issuers(
        config: &Config,
        clock: Arc<dyn Clock>,
    ) -> anyhow::Result<Vec<(&str, usize)>> {
        let mut counts = Vec::new();
        for (index, issuer) in config.auth.issuers.iter().enumerate() {
            let count = async { Keys::new(issuer, clock.clone())?.check().await };
            let count = count.await.with_context(|| format!("auth.issuers[{index}]"))?;
            counts.push((issuer.issuer.as_str(), count));
        }
        Ok(counts)
    }

    /// The caller that `token` identifies. For a cached token this is one lookup, and never waits.
    pub(crate) async fn authenticate(&self, token: &str) -> Result<Arc<Principal>, AuthError> {
        let now = self.clock.now();
        if let Some(principal) = self.cache.get(token, now) {
            return Ok(principal);
        }
        // Boxed, so that the rare path does not enlarge the future of every request.
        let verified = Box::pin(self.verify(token)).await?;
        let principal = verified.principal.clone();
        self.cache.insert(token, verified, now);
        Ok(principal)
    }

    async fn verify(&self, text: &str) -> Result<VerifiedToken, AuthError> {
        if text.len() > MAX_TOKEN_BYTES {
            return Err(AuthError::Rejected("the token is longer than 16 KiB"));
        }
        let token = Token::parse(text)?;
        let issuer = token.claims.iss.as_deref().unwrap_or_default();
        if issuer == OWN_ISSUER && !self.secrets.is_empty() {
            let signed = self.secrets.iter().any(|secret| token.is_signed_by(secret));
            if !signed || token.header.alg != Algorithm::HS256 {
                return Err(BAD_SIGNATURE);
            }
            let (subject, until) = token.claims.accept(&[OWN_ISSUER], &[], self.clock.now())?;
            let principal = self.principal(&token.claims, issuer, subject, token.claims.grants()?);
            return Ok(VerifiedToken { principal, until, keys: None });
        }

        let keys = self.issuers.iter().find(|keys| keys.issuer.issuer == issuer);
        let keys = keys.ok_or(AuthError::Rejected(
            "the token's issuer (`iss`) is not trusted here, in `auth.issuers`",
        ))?;
        let (set, trusted_until) = signing_keys(keys, &token, self.clock.now()).await?;
        let (subject, expiry) = token.claims.accept(
            &keys.issuer.audience,
            &keys.issuer.client_ids,
            self.clock.now(),
        )?;
        let claimed =
            if keys.issuer.trust_grants_claim { token.claims.grants()? } else { Vec::new() };
        let principal = self.principal(&token.claims, issuer, subject, claimed);
        Ok(VerifiedToken { principal, until: expiry.min(trusted_until), keys: Some(set) })
    }

    fn principal(
        &self,
        claims: &Claims,
        issuer: &str,
        subject: &str,
        mut grants: Vec<Grant>,
    ) -> Arc<Principal> {
        let configured = self.grants.iter().filter(|to| {
            to.issuer == issuer
                && to.subject.matches(subject)
                && to.claims.iter().all(|claim| claim.holds_in(&claims.all))
        });
        grants.extend(configured.map(|to| to.grant.clone()));
        let mut principal = Principal::new(issuer.into(), subject.into(), grants);
        principal.token_id = claims.jti.as_str().map(String::from);
        principal.issued_at = claims.iat.as_f64().map(|seconds| seconds as i64);
        Arc::new(principal)
    }
}

/// Returns the key set that verifies `token`, and the time until which that set is trusted.
async fn signing_keys(
    keys: &Arc<Keys>,
    token: &Token<'_>,
    arrived_at: DateTime<Utc>,
) -> Result<(Arc<KeySet>, DateTime<Utc>), AuthError> {
    if token.header.alg.family() == AlgorithmFamily::Hmac {
        return Err(BAD_SIGNATURE);
    }
    let verifies = |set: &KeySet| set.candidates(&token.header).any(|key| token.is_signed_by(key));
    let held = keys.current().await?;
    if verifies(&held.0) {
        return Ok(held);
    }
    // The issuer may have rotated its keys, so they are fetched again below. But if the token names
    // a key that we already have, its signature is simply wrong.
    if token.header.kid.is_some() && held.0.candidates(&token.header).next().is_some() {
        return Err(BAD_SIGNATURE);
    }
    let refetched = keys.refetched().await?;
    if verifies(&refetched.0) {
        return Ok(refetched);
    }
    // If the keys were fetched before the token arrived, its key may just be newer than they are,
    // so the caller is told to retry.
    Err(keys.wait_for_newer(&refetched.0, arrived_at).map_or(BAD_SIGNATURE, AuthError::KeyUnknown))
}
