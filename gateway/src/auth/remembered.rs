//! Verified tokens, so that a signature is checked once. A token is forgotten when it expires, and
//! when the keys that verified it are due for a second look or have been replaced.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use parking_lot::RwLock;

use super::Principal;
use super::keys::KeySet;

/// The most token text to hold.
const MAX_BYTES: usize = 8 << 20;

/// What verifying a token established.
pub(super) struct Verdict {
    pub(super) principal: Arc<Principal>,
    pub(super) until: DateTime<Utc>,
    /// `None` for the gateway's own tokens, whose secret never changes while it runs.
    pub(super) keys: Option<Arc<KeySet>>,
}

impl Verdict {
    fn holds(&self, now: DateTime<Utc>) -> bool {
        now < self.until && !self.keys.as_ref().is_some_and(|keys| keys.is_superseded())
    }
}

#[derive(Default)]
pub(super) struct Remembered {
    hasher: foldhash::quality::RandomState,
    tokens: RwLock<Tokens>,
}

/// By the whole of a randomly seeded hash, so that a guess is never compared byte by byte with a
/// real token that merely shares its bucket.
#[derive(Default)]
struct Tokens {
    by_hash: HashMap<u64, (Box<str>, Verdict), foldhash::fast::RandomState>,
    bytes: usize,
}

impl Remembered {
    pub(super) fn get(&self, token: &str, now: DateTime<Utc>) -> Option<Arc<Principal>> {
        let hash = self.hasher.hash_one(token);
        let tokens = self.tokens.read();
        let (text, verdict) = tokens.by_hash.get(&hash)?;
        (**text == *token && verdict.holds(now)).then(|| verdict.principal.clone())
    }

    pub(super) fn insert(&self, token: &str, verdict: Verdict, now: DateTime<Utc>) {
        let hash = self.hasher.hash_one(token);
        let mut tokens = self.tokens.write();
        if tokens.bytes + token.len() > MAX_BYTES {
            // Keeping at most half makes these sweeps rare. A token dropped here is verified again.
            let mut kept = 0;
            tokens.by_hash.retain(|_, (text, verdict)| {
                let keep = verdict.holds(now) && kept + text.len() <= MAX_BYTES / 2;
                kept += if keep { text.len() } else { 0 };
                keep
            });
            tokens.bytes = kept;
        }
        tokens.bytes += token.len();
        if let Some((replaced, _)) = tokens.by_hash.insert(hash, (token.into(), verdict)) {
            tokens.bytes -= replaced.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_tokens_takes_bounded_memory() {
        let (remembered, now) = (Remembered::default(), DateTime::UNIX_EPOCH);
        let principal = Arc::new(Principal::new("issuer".into(), "subject".into(), Vec::new()));
        let token = |number: usize| format!("{number}{}", "x".repeat(16_000));
        for number in 0..1200 {
            let until = DateTime::<Utc>::MAX_UTC;
            remembered.insert(
                &token(number),
                Verdict { principal: principal.clone(), until, keys: None },
                now,
            );
        }
        let held: usize =
            remembered.tokens.read().by_hash.values().map(|(text, _)| text.len()).sum();
        assert!(held <= MAX_BYTES);
        assert!(remembered.get(&token(1199), now).is_some());
        assert!(remembered.get(&token(1200), now).is_none());
    }
}
