//! Tests of authentication and grants.

mod issuers;
mod own_tokens;
mod rate;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use chrono::{DateTime, Utc};
use pubgate_storage::Clock;
use serde_json::{Value, json};

use super::{AuthError, Authenticator};

const SECRET: &str = "0123456789abcdef0123456789abcdef";
/// A time long past, so that a check which uses the real clock fails.
const START: i64 = 1_000_000_000;

#[derive(Debug, Default)]
struct TestClock(AtomicI64);

impl TestClock {
    fn advance_millis(&self, millis: i64) {
        self.0.fetch_add(millis, Ordering::Relaxed);
    }

    fn advance(&self, seconds: i64) {
        self.advance_millis(seconds * 1000);
    }
}

impl Clock for TestClock {
    fn now(&self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(START * 1000 + self.0.load(Ordering::Relaxed)).unwrap()
    }
}

fn authenticator(settings: &str) -> (Authenticator, Arc<TestClock>) {
    let config =
        crate::config::Config::from_toml(&format!("auth.secret = '{SECRET}'\n{settings}")).unwrap();
    let clock = Arc::new(TestClock::default());
    (Authenticator::new(&config, clock.clone()).unwrap(), clock)
}

/// Claims that are valid for a day, overridden by `changes`. A null removes a claim.
fn claims(issuer: &str, changes: Value) -> Value {
    let mut claims =
        json!({"iss": issuer, "aud": "pubgate", "sub": "worker", "exp": START + 86_400});
    let all = claims.as_object_mut().unwrap();
    all.extend(changes.as_object().unwrap().clone());
    all.retain(|_, value| !value.is_null());
    claims
}

/// `accepted`, `unavailable`, or the reason for a rejection.
async fn outcome(authenticator: &Authenticator, token: &str) -> &'static str {
    match authenticator.authenticate(token).await {
        Ok(_) => "accepted",
        Err(AuthError::Unavailable(_)) => "unavailable",
        Err(AuthError::KeyUnknown(_)) => "unknown key",
        Err(AuthError::Rejected(why)) => why,
    }
}
