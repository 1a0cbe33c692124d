//! The public keys of an external token issuer.
//!
//! The keys are fetched again after `refresh`, so a key that the issuer removes stops working
//! within that time. While the issuer is down, the last keys are used until `max_key_age`. An
//! issuer is contacted at most once per [`COOLDOWN`], whatever tokens arrive.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chrono::{DateTime, TimeDelta, Utc};
use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk, KeyOperations, PublicKeyUse};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Header};
use parking_lot::Mutex;
use pubgate_storage::Clock;
use serde::Deserialize;

use super::AuthError;
use super::source::Source;
use crate::config::Issuer;

pub(super) const COOLDOWN: TimeDelta = TimeDelta::seconds(10);

/// The keys from one fetch.
pub(super) struct KeySet {
    keys: Vec<Key>,
    read_at: DateTime<Utc>,
    superseded: AtomicBool,
}

struct Key {
    id: Option<String>,
    algorithms: Vec<Algorithm>,
    key: DecodingKey,
}

impl KeySet {
    /// Parses a JSON Web Key Set, skipping keys that cannot verify a signature. An empty set is
    /// valid, and means that the issuer has revoked every key.
    pub(super) fn parse(json: &[u8], read_at: DateTime<Utc>) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Document {
            keys: Vec<serde_json::Value>,
        }
        let document: Document = serde_json::from_str(crate::text::file::decode(json)?)
            .ok()
            .context("it is not a JSON Web Key Set, which has the form {\"keys\": [...]}")?;
        let keys = document.keys.into_iter().filter_map(Key::parse).collect();
        Ok(Self { keys, read_at, superseded: AtomicBool::new(false) })
    }

    /// The keys that could have signed a token with this header.
    pub(super) fn candidates<'a>(
        &'a self,
        header: &'a Header,
    ) -> impl Iterator<Item = &'a DecodingKey> {
        self.keys
            .iter()
            .filter(|key| header.kid.is_none() || key.id.is_none() || key.id == header.kid)
            .filter(|key| key.algorithms.contains(&header.alg))
            .map(|key| &key.key)
    }

    /// Whether a later fetch has replaced this set.
    pub(super) fn is_superseded(&self) -> bool {
        self.superseded.load(Ordering::Relaxed)
    }
}

impl Key {
    fn parse(json: serde_json::Value) -> Option<Self> {
        let named = json.get("alg").cloned();
        let mut jwk: Jwk = serde_json::from_value(json).ok()?;
        if let AlgorithmParameters::RSA(key) = &mut jwk.algorithm {
            (key.n, key.e) = (without_leading_zeros(&key.n)?, without_leading_zeros(&key.e)?);
        }
        let operations = jwk.common.key_operations.as_ref();
        if jwk.common.public_key_use.as_ref().is_some_and(|usage| *usage != PublicKeyUse::Signature)
            || operations.is_some_and(|all| !all.contains(&KeyOperations::Verify))
        {
            return None;
        }
        // Symmetric keys are skipped, because anyone who can read the set could sign with one.
        let mut algorithms = match &jwk.algorithm {
            AlgorithmParameters::RSA(_) => AlgorithmFamily::Rsa.algorithms().to_vec(),
            AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P256 => {
                vec![Algorithm::ES256]
            }
            AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P384 => {
                vec![Algorithm::ES384]
            }
            AlgorithmParameters::OctetKeyPair(key) if key.curve == EllipticCurve::Ed25519 => {
                AlgorithmFamily::Ed.algorithms().to_vec()
            }
            _ => return None,
        };
        if let Some(named) = named {
            let named: Algorithm = serde_json::from_value(named).ok()?;
            algorithms.retain(|&algorithm| algorithm == named);
        }
        Some(Self { key: DecodingKey::from_jwk(&jwk).ok()?, id: jwk.common.key_id, algorithms })
    }
}

/// Strips the leading zero bytes of a base64url RSA parameter. Some issuers add a zero sign byte,
/// which the verifier rejects.
fn without_leading_zeros(number: &str) -> Option<String> {
    let bytes = URL_SAFE_NO_PAD.decode(number.trim_end_matches('=')).ok()?;
    Some(URL_SAFE_NO_PAD.encode(&bytes[bytes.iter().position(|&byte| byte != 0)?..]))
}

/// One issuer's keys, kept current.
pub(super) struct Keys {
    pub(super) issuer: Issuer,
    source: Source,
    clock: Arc<dyn Clock>,
    state: Mutex<State>,
    fetching: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Clone, Default)]
struct State {
    set: Option<Arc<KeySet>>,
    attempted_at: Option<DateTime<Utc>>,
    failing: bool,
}

impl Keys {
    /// Reads a key file immediately, so that a bad file stops startup. Keys at a URL are fetched
    /// later, so that one issuer's outage does not keep the gateway from serving other callers.
    pub(super) fn new(issuer: &Issuer, clock: Arc<dyn Clock>) -> anyhow::Result<Self> {
        let source = Source::new(issuer)?;
        let mut state = State::default();
        if let crate::config::KeySource::File(path) = &issuer.keys {
            let read = || usable(KeySet::parse(&std::fs::read(path)?, clock.now())?);
            state.set =
                Some(Arc::new(read().with_context(|| format!("jwks_file {}", path.display()))?));
        }
        Ok(Self {
            issuer: issuer.clone(),
            source,
            clock,
            state: state.into(),
            fetching: Arc::default(),
        })
    }

    /// Fetches the keys now, and returns how many are usable.
    pub(super) async fn check(&self) -> anyhow::Result<usize> {
        Ok(usable(KeySet::parse(&self.source.read().await?, self.clock.now())?)?.keys.len())
    }

    /// The keys to use now, and the time at which they must be checked again.
    pub(super) async fn current(
        self: &Arc<Self>,
    ) -> Result<(Arc<KeySet>, DateTime<Utc>), AuthError> {
        let now = self.clock.now();
        let state = self.state.lock().clone();
        match self.trusted(&state) {
            Ok((set, until)) if now < set.read_at + self.issuer.refresh => Ok((set, until)),
            // The issuer is failing but the keys are still usable, so retry in the background.
            Ok(held) if state.failing => {
                if self.is_due(&state)
                    && let Ok(guard) = self.fetching.clone().try_lock_owned()
                {
                    tokio::spawn(self.clone().read(guard));
                }
                Ok(held)
            }
            _ => self.trusted(&self.fetch_if_due().await),
        }
    }

    /// Fetches the keys again, unless in the cooldown. This is for a token that no known key
    /// verifies.
    pub(super) async fn refetched(
        self: &Arc<Self>,
    ) -> Result<(Arc<KeySet>, DateTime<Utc>), AuthError> {
        let state = self.fetch_if_due().await;
        if state.failing {
            Err(AuthError::Unavailable(self.issuer.issuer.clone()))
        } else {
            self.trusted(&state)
        }
    }

    /// Returns the time left until the keys can be fetched again, or `None` if `set` was fetched at
    /// or after `time`.
    pub(super) fn wait_for_newer(&self, set: &KeySet, time: DateTime<Utc>) -> Option<Duration> {
        let wait = (set.read_at + self.cooldown() - self.clock.now()).to_std().unwrap_or_default();
        (set.read_at < time).then_some(wait)
    }

    fn trusted(&self, state: &State) -> Result<(Arc<KeySet>, DateTime<Utc>), AuthError> {
        let now = self.clock.now();
        let set = state.set.clone().filter(|set| now < set.read_at + self.issuer.max_key_age);
        let set = set.ok_or_else(|| AuthError::Unavailable(self.issuer.issuer.clone()))?;
        let next_try = state.attempted_at.filter(|_| state.failing).map(|at| at + self.cooldown());
        let until = (set.read_at + self.issuer.refresh).max(next_try.unwrap_or_default());
        let until = until.min(set.read_at + self.issuer.max_key_age);
        Ok((set, until))
    }

    fn cooldown(&self) -> TimeDelta {
        TimeDelta::from_std(self.issuer.refresh).map_or(COOLDOWN, |refresh| refresh.min(COOLDOWN))
    }

    fn is_due(&self, state: &State) -> bool {
        state.attempted_at.is_none_or(|at| (self.clock.now() - at).abs() >= self.cooldown())
    }

    async fn fetch_if_due(self: &Arc<Self>) -> State {
        let guard = self.fetching.clone().lock_owned().await;
        let due = self.is_due(&self.state.lock());
        if due {
            // The fetch runs as its own task, so that it completes even if this caller disconnects.
            let _ = tokio::spawn(self.clone().read(guard)).await;
        }
        self.state.lock().clone()
    }

    async fn read(self: Arc<Self>, _guard: tokio::sync::OwnedMutexGuard<()>) {
        let json = self.source.read().await;
        let now = self.clock.now();
        let set = json.and_then(|json| KeySet::parse(&json, now));
        let mut state = self.state.lock();
        (state.attempted_at, state.failing) = (Some(now), set.is_err());
        match set {
            Ok(set) => {
                if let Some(earlier) = state.set.replace(Arc::new(set)) {
                    earlier.superseded.store(true, Ordering::Relaxed);
                }
            }
            Err(cause) => {
                tracing::warn!(
                    issuer = self.issuer.issuer,
                    "cannot read an issuer's keys: {cause:#}"
                );
            }
        }
    }
}

fn usable(set: KeySet) -> anyhow::Result<KeySet> {
    ensure!(!set.keys.is_empty(), "it holds no RSA, P-256, P-384 or Ed25519 signing key");
    Ok(set)
}
