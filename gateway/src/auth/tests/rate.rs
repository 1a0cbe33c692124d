//! The limit on each subject's requests.

use std::time::Duration;

use super::*;
use crate::auth::{Principal, RateLimiter};

fn caller(issuer: &str, subject: &str) -> Principal {
    Principal::new(issuer.into(), subject.into(), Vec::new())
}

fn admitted(limiter: &RateLimiter, caller: &Principal) -> usize {
    (0..100).filter(|_| limiter.admit(caller).is_ok()).count()
}

#[test]
fn a_subject_gets_one_seconds_burst_and_then_the_steady_rate() {
    let clock = Arc::new(TestClock::default());
    let (limiter, busy) = (RateLimiter::new(10, clock.clone()), caller("a", "bc"));
    assert_eq!(admitted(&limiter, &busy), 10);
    assert_eq!(limiter.admit(&busy), Err(Duration::from_millis(100)));
    assert_eq!(admitted(&limiter, &caller("ab", "c")), 10);
    clock.advance_millis(300);
    assert_eq!(admitted(&limiter, &busy), 3);
    clock.advance(3600);
    assert_eq!(admitted(&limiter, &busy), 10);
}

#[test]
fn neither_a_crowd_of_others_nor_a_clock_set_back_changes_a_subjects_debt() {
    let clock = Arc::new(TestClock::default());
    let (limiter, busy) = (RateLimiter::new(10, clock.clone()), caller("a", "busy"));
    admitted(&limiter, &busy);
    (0..1000).for_each(|number| limiter.admit(&caller("a", &number.to_string())).unwrap());
    clock.advance(-3600);
    assert_eq!(limiter.admit(&busy), Err(Duration::from_millis(100)));
}

#[test]
fn a_rate_of_zero_is_no_limit() {
    assert_eq!(
        admitted(&RateLimiter::new(0, Arc::new(TestClock::default())), &caller("a", "b")),
        100
    );
}
