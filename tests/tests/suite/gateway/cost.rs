//! What many identities in use cost the store, and that changes still arrive in time.

use std::sync::Arc;
use std::time::Duration;

use pubgate_catalog::Wire;
use pubgate_openapi::{Descriptor, Identity};
use pubgate_storage::{Commit, Key, MemoryBackend};
use pubgate_tests::fixtures::tiny;
use pubgate_tests::inline::{self, Inline, object_of};
use pubgate_tests::on_every_store;
use pubgate_tests::stores::{CallKind, Effect, TestClock, TestStore};
use pubgate_tests::vgi::Attached;
use serde_json::json;
use tokio::time::{Instant, sleep};

const REVALIDATE: Duration = Duration::from_secs(5);

on_every_store!(a_listing_shows_a_records_version_and_no_earlier_one);

async fn a_listing_shows_a_records_version_and_no_earlier_one(store: &TestStore) {
    let (repository, folder) = (store.repository(), Key::parse("watched").unwrap());
    let (key, mut states) = (folder.join("a.json").unwrap(), Vec::new());
    for _ in 0..2 {
        let written = repository.commit(&key, states.last(), json!({"same": "body"})).await;
        let Ok(Commit::Won(written)) = written else { panic!("{written:?}") };
        let read = repository.read::<serde_json::Value>(&key).await.unwrap().unwrap();
        let [listed] = &repository.list(&folder, None, 9).await.unwrap()[..] else { panic!() };
        assert!(listed.shows(written.version()) && listed.shows(read.version()));
        assert!(!states.iter().any(|earlier| listed.shows(earlier.version())));
        states.push(written);
    }
}

/// Two replicas, and identities that `reader` has published and so has cached.
struct Company {
    reader: Inline,
    writer: Inline,
    published: Vec<(Identity, Descriptor)>,
}

impl Company {
    async fn with(identities: usize, settings: &str) -> Self {
        let (clock, config) = (TestClock::new(), inline::config(settings));
        let store = Arc::new(MemoryBackend::new(clock.clone()));
        let reader = Inline::start(store.clone(), clock.clone(), &config, 1).await;
        let writer = Inline::start(store, clock, &config, 2).await;
        let (envelope, mut published) = (tiny("a"), Vec::new());
        for at in 0..identities {
            let identity = Identity::shared(
                format!("n{}", at % 20),
                at.to_string(),
                1,
                Wire::REFERENCE,
                "public",
            );
            let descriptor = reader.publish(&identity, envelope.clone()).await;
            published.push((identity, descriptor));
        }
        reader.store.take_calls();
        Self { reader, writer, published }
    }

    /// Asks for every identity after each of `rounds` periods, and returns those that the last round
    /// did not find.
    async fn read(&self, rounds: usize) -> Vec<usize> {
        let mut missing = Vec::new();
        for _ in 0..rounds {
            sleep(REVALIDATE - Duration::from_millis(1)).await;
            missing.clear();
            for (at, (identity, _)) in self.published.iter().enumerate() {
                let answer = self.reader.get(identity).await;
                match answer.status {
                    404 => missing.push(at),
                    _ => drop(answer.expect(200)),
                }
            }
        }
        missing
    }
}

#[tokio::test(start_paused = true)]
async fn unchanged_records_cost_listings_and_a_change_still_arrives() {
    let company = Company::with(1100, "").await;
    assert!(company.read(3).await.is_empty());
    // Two pages every two seconds.
    assert_eq!(company.reader.store.take_kinds(), [CallKind::List; 14]);

    for at in [0, 1099] {
        company.writer.invalidate(&company.published[at].1).await.expect(200);
    }
    assert_eq!(company.read(1).await, [0, 1099]);
    assert!(company.reader.store.count(CallKind::Get) <= 4);
}

#[tokio::test(start_paused = true)]
async fn in_an_outage_every_identity_is_answered_at_once_and_few_are_reread() {
    for effect in [Effect::Hang, Effect::unavailable(), Effect::denied()] {
        let company = Company::with(300, "").await;
        company.read(1).await;
        company.reader.store.always(|_| true, effect);
        let began = Instant::now();
        assert!(company.read(4).await.is_empty());
        assert!(began.elapsed() < REVALIDATE * 4);
        assert!(company.reader.store.calls().len() < 300, "{}", company.reader.store.calls().len());
    }
}

#[tokio::test(start_paused = true)]
async fn a_store_that_reads_but_does_not_list_is_not_taken_for_one_that_is_down() {
    for effect in [Effect::Hang, Effect::denied()] {
        let company = Company::with(40, "").await;
        company.reader.store.always(|call| call.kind == CallKind::List, effect);
        company.read(1).await;
        company.writer.invalidate(&company.published[7].1).await.expect(200);
        assert_eq!(company.read(1).await, [7]);
    }
}

#[tokio::test(start_paused = true)]
async fn surveyed_descriptors_get_new_urls_and_lose_a_missing_object() {
    let company = Company::with(40, "urls.lifetime = '3m'").await;
    company.read(14).await;
    let (identity, first) = &company.published[1];
    assert!(company.reader.get(identity).await.descriptor().expires_at > first.expires_at);
    assert_eq!(company.reader.store.count(CallKind::Get), 0);

    let repository = pubgate_tests::stores::repository_on(company.writer.store.clone());
    repository.delete(&object_of(&company.published[0].1.url)).await.unwrap();
    assert_eq!(company.read(14).await, [0, 20]);
}

#[tokio::test(start_paused = true)]
async fn many_hosted_scopes_cost_one_listing_and_an_apply_in_another_wire_arrives() {
    let Company { reader, writer, .. } = Company::with(0, "").await;
    let deploy = async |namespace: &str, views: &str, wire: &str| {
        let description = String::from_iter(
            views.chars().map(|name| format!("[[view]]\nname = '{name}'\nsql = 'SELECT 1'\n")),
        );
        let built = pubgate_catalog::description::build(&description, wire.parse().ok()).unwrap();
        let identity = Identity::shared(namespace, views, 1, built.wire, "public");
        let sha256 = writer.publish(&identity, built.bytes.into()).await.sha256;
        let body = json!({"identity": identity, "sha256": sha256, "expected_sequence": 0});
        writer.post(&format!("/v1/catalogs/{namespace}/apply"), body).await.expect(200);
    };
    let mut clients = Vec::new();
    for namespace in ["a", "b", "c", "d"] {
        deploy(namespace, "x", "vgi.v3/3.2").await;
        clients.push(Attached::new(&reader, Wire::REFERENCE, namespace, None).await.unwrap());
    }
    let mut read = async || {
        sleep(REVALIDATE - Duration::from_millis(1)).await;
        let mut seen = Vec::new();
        for client in &mut clients {
            seen.push(client.views(&reader).await.unwrap().1);
        }
        seen
    };
    read().await;
    reader.store.take_calls();
    assert_eq!(read().await, ["x"; 4]);
    assert_eq!(reader.store.take_kinds(), [CallKind::List; 2]);
    deploy("c", "xy", "vgi.v2/2.2").await;
    assert_eq!(read().await, ["x", "x", "x y", "x"]);
}

#[tokio::test(start_paused = true)]
async fn the_cache_is_bounded_by_bytes() {
    let Company { reader, published, .. } = Company::with(12, "cache.bytes = '32KiB'").await;
    let mut cached = 0;
    for (identity, _) in published.iter().rev() {
        reader.get(identity).await.expect(200);
        cached += usize::from(reader.store.take_calls().is_empty());
    }
    assert!((4..=8).contains(&cached), "{cached}");
}
