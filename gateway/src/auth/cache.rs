//! A cache of verified tokens, so that each signature is checked once. An entry ends when its token
//! expires, or when the keys that verified it are due for a refresh or have been replaced.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use parking_lot::RwLock;

use super::Principal;
use super::keys::KeySet;

/// The limit on the total length of the cached tokens.
const MAX_BYTES: usize = 8 << 20;

/// The result of verifying a token.
pub(super) struct VerifiedToken {
    pub(super) principal: Arc<Principal>,
    pub(super) until: DateTime<Utc>,
    /// `None` for the gateway's own tokens, whose secret never changes while it runs.
    pub(super) keys: Option<Arc<KeySet>>,
}

impl VerifiedToken {
    fn is_valid(&self, now: DateTime<Utc>) -> bool {
        now < self.until && !self.keys.as_ref().is_some_and(|keys| keys.is_superseded())
    }
}

#[derive(Default)]
pub(super) struct TokenCache {
    hasher: foldhash::quality::RandomState,
    tokens: RwLock<Tokens>,
}

/// Tokens are keyed by a randomly seeded 64-bit hash. A guessed token is therefore never compared
/// byte by byte with a real one, which could leak that token through timing.
#[derive(Default)]
struct Tokens {
    by_hash: HashMap<u64, (Box<str>, VerifiedToken), foldhash::fast::RandomState>,
    bytes: usize,
}

impl TokenCache {
    pub(super) fn get(&self, token: &str, now: DateTime<Utc>) -> Option<Arc<Principal>> {
        let hash = self.hasher.hash_one(token);
        let tokens = self.tokens.read();
        let (text, verified) = tokens.by_hash.get(&hash)?;
        (**text == *token && verified.is_valid(now)).then(|| verified.principal.clone())
    }

    pub(super) fn insert(&self, token: &str, verified: VerifiedToken, now: DateTime<Utc>) {
        let hash = self.hasher.hash_one(token);
        let mut tokens = self.tokens.write();
        if tokens.bytes + token.len() > MAX_BYTES {
            // Evict down to half the limit, so that evictions are rare. An evicted token is
            // verified again.
            let mut kept = 0;
            tokens.by_hash.retain(|_, (text, verified)| {
                let keep = verified.is_valid(now) && kept + text.len() <= MAX_BYTES / 2;
                kept += if keep { text.len() } else { 0 };
                keep
            });
            tokens.bytes = kept;
        }
        tokens.bytes += token.len();
        if let Some((replaced, _)) = tokens.by_hash.insert(hash, (token.into(), verified)) {
            tokens.bytes -= replaced.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_tokens_takes_bounded_memory() {
        let (cache, now) = (TokenCache::default(), DateTime::UNIX_EPOCH);
        let principal = Arc::new(Principal::new("issuer".into(), "subject".into(), Vec::new()));
        let token = |number: usize| format!("{number}{}", "x".repeat(16_000));
        for number in 0..1200 {
            let until = DateTime::<Utc>::MAX_UTC;
            cache.insert(
                &token(number),
                VerifiedToken { principal: principal.clone(), until, keys: None },
                now,
            );
        }
        let held: usize = cache.tokens.read().by_hash.values().map(|(text, _)| text.len()).sum();
        assert!(held <= MAX_BYTES);
        assert!(cache.get(&token(1199), now).is_some());
        assert!(cache.get(&token(1200), now).is_none());
    }
}
