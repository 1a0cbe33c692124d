//! Tests of the harness itself.

use std::{sync::Arc, time::Duration};

use chrono::TimeDelta;
use pubgate::Config;
use pubgate_storage::{Backend, Clock, MemoryBackend};
use pubgate_tests::{
    on_stores,
    stores::{Crash, Effect, FaultyBackend, TestClock, TestStore},
};
use tokio::time::{sleep, timeout};

use super::{HOUR, key, noise};

on_stores!([memory, local, fake_s3, fake_gcs]: a_gateway_accepts_the_stores_toml);

async fn a_gateway_accepts_the_stores_toml(store: &TestStore) {
    let toml = format!("{}proxy = true\n[auth]\nsecret = \"{}\"\n", store.toml(), "s".repeat(32));
    assert_eq!(Config::from_toml(&toml).err().map(|error| error.to_string()), None);
}

#[tokio::test(start_paused = true)]
async fn a_crash_stops_the_store_at_the_chosen_call() {
    let cases = [
        (Effect::CrashBefore(Crash::Fail), [true, false, false]),
        (Effect::CrashAfter(Crash::Fail), [true, true, false]),
        (Effect::CrashAfter(Crash::Hang), [true, true, false]),
    ];
    for (effect, stored) in cases {
        let backend = FaultyBackend::new(Arc::new(MemoryBackend::new(TestClock::new())));
        backend.at_call(1, effect);
        let keys = ["a", "b", "c"].map(key);
        for (index, key) in keys.iter().enumerate() {
            let outcome = timeout(HOUR, backend.put_object(key, noise(1), false)).await;
            assert_eq!(matches!(outcome, Ok(Ok(()))), index == 0);
        }
        backend.crashed().await;
        backend.heal();
        for (key, stored) in keys.iter().zip(stored) {
            assert_eq!(backend.size(key).await.unwrap().is_some(), stored);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_test_clock_follows_tokio_and_carries_its_skewed_copies() {
    let clock = TestClock::new();
    let behind = clock.skewed(TimeDelta::seconds(-5));
    sleep(Duration::from_secs(30)).await;
    clock.advance(HOUR);
    assert_eq!(clock.now().to_rfc3339(), "2030-01-07T13:00:30+00:00");
    assert_eq!(behind.now().to_rfc3339(), "2030-01-07T13:00:25+00:00");
}
