//! Warming, listing and verifying.

use std::collections::BTreeSet;

use pubgate_catalog::Wire;
use pubgate_openapi::{Identity, PublicationPage, PublicationState, VerifyReport};
use pubgate_tests::fixtures::{self, attached, shared, shop, tiny};
use pubgate_tests::gateway::{DAY, Fleet, Node, follow};
use pubgate_tests::on_every_store;
use pubgate_tests::stores::{Effect, TestStore};
use reqwest::Method;
use serde_json::{Value, json};

on_every_store!(
    warming_keeps_a_publication_alive_with_no_worker,
    verify_finds_damage_and_repairs_when_asked
);

async fn warm(node: &Node, body: Value) -> Vec<String> {
    let report = node.admin("warm", body).await.expect(200).json();
    let results = report["results"].as_array().unwrap();
    results.iter().map(|result| result["outcome"].as_str().unwrap().to_owned()).collect()
}

async fn warming_keeps_a_publication_alive_with_no_worker(store: &TestStore) {
    let (fleet, identity) = (Fleet::on(store), shared("r1"));
    let first = fleet.start().await.publish(&identity, shop()).await;
    let node = fleet.start().await;
    assert_eq!(warm(&node, json!({"namespace": "shop"})).await, ["recovered"]);
    assert_eq!(warm(&node, json!({"identity": identity})).await, ["warm"]);
    assert_eq!(warm(&node, json!({"identity": shared("r2")})).await, ["missing"]);

    fleet.clock.advance(DAY * 16);
    assert_eq!(warm(&node, json!({"namespace": "shop"})).await, ["published"]);
    fleet.clock.advance(DAY * 16);
    assert_eq!(node.collect(false).await.objects, 1);
    let kept = node.get(&identity).await.expect(200).descriptor();
    assert_ne!(kept.manifest_id, first.manifest_id);
    assert_eq!(follow(&kept).await, shop());

    node.store.always(|_| true, Effect::denied());
    assert_eq!(warm(&node, json!({"identity": identity})).await, ["failed"]);
}

async fn verify_finds_damage_and_repairs_when_asked(store: &TestStore) {
    let fleet = Fleet::on(store);
    let node = fleet.start().await;
    let rotten = node.publish(&shared("rotten"), shop()).await;
    let noise = vec![7; rotten.stored_size as usize];
    store.repository().repair_object(&fleet.only_object().await, noise.into()).await.unwrap();
    node.publish(&shared("sound"), tiny("a")).await;

    for (repair, status) in [(false, 200), (true, 404)] {
        let body = json!({"namespace": "shop", "repair": repair});
        let report: VerifyReport = node.admin("verify", body).await.expect(200).parse();
        let [damage] = &report.damaged[..] else { panic!("{report:?}") };
        assert_eq!((report.checked, &damage.key, damage.repaired), (2, &rotten.key, repair));
        node.get(&shared("rotten")).await.expect(status);
    }
    assert_eq!(follow(&node.publish(&shared("rotten"), shop()).await).await, shop());
}

#[tokio::test]
async fn verify_pages_through_hundreds_of_namespaces_and_reports_each_damage_once() {
    let fleet = Fleet::in_memory().await.quiet();
    let (node, envelope) = (fleet.start().await, tiny("a"));
    for team in 0..450 {
        let identity = Identity::shared(format!("team{team:03}"), "r1", 1, Wire::REFERENCE, "s");
        node.publish(&identity, envelope.clone()).await;
    }
    for object in fleet.keys("objects").await.iter().step_by(7) {
        fleet.store.repository().delete(object).await.unwrap();
    }

    let (mut pages, mut checked, mut damaged, mut cursor) = (0, 0, Vec::new(), None);
    while pages == 0 || cursor.is_some() {
        let page: VerifyReport =
            node.admin("verify", json!({"cursor": cursor})).await.expect(200).parse();
        (pages, checked, cursor) = (pages + 1, checked + page.checked, page.next_cursor);
        damaged.extend(page.damaged.into_iter().map(|damage| damage.namespace));
    }
    assert!(pages > 1);
    assert_eq!(checked, 450);
    assert_eq!(damaged, Vec::from_iter((0..450).step_by(7).map(|team| format!("team{team:03}"))));
}

#[tokio::test]
async fn a_list_pages_through_namespaces_by_readable_identity_and_shows_no_url() {
    let (node, envelope) = (Fleet::in_memory().await.start().await, tiny("a"));
    let mut expected = BTreeSet::new();
    for (namespace, count) in [("a", 150), ("a-b", 60), ("a.0", 1), ("A", 1)] {
        for revision in 0..count {
            let identity =
                Identity::shared(namespace, revision.to_string(), 1, Wire::REFERENCE, "s");
            node.publish(&identity, envelope.clone()).await;
            expected.insert(identity.to_string());
        }
    }
    node.invalidate(&node.publish(&attached("a"), envelope).await).await.expect(200);

    let list = || node.internal(Method::GET, "/internal/v1/publications");
    let (mut listed, mut next) = (Vec::new(), Some(list()));
    while let Some(call) = next {
        let answer = call.await.expect(200);
        assert!(!answer.text().contains("http"));
        let page: PublicationPage = answer.parse();
        listed.extend(page.publications.iter().map(|found| found.identity.to_string()));
        next = page.next_cursor.map(|cursor| list().query("cursor", &cursor));
    }
    listed.sort();
    assert_eq!(listed, Vec::from_iter(expected));

    let all: PublicationPage = list().query("namespace", "shop").query("all", "true").await.parse();
    assert_eq!(all.publications[0].state, PublicationState::Invalidated);
    assert_eq!(all.publications[0].identity, attached("a").owned_by("pubgate", "tester"));
}

#[tokio::test]
async fn a_warm_file_is_published_before_the_replica_is_ready_and_a_bad_one_stops_it() {
    let entry = |file: &str| {
        let file = fixtures::path(file);
        format!("warm = [{{ namespace = 'shop', scope = 'public', file = {file:?} }}]")
    };
    let fleet = Fleet::in_memory().await.quiet();
    let identity = shared(&fixtures::sha256(&shop()));
    for _ in 0..2 {
        let node = fleet.clone().set(&entry("vgi.v3-3.2/shop-v1.arrow.zst")).start().await;
        assert_eq!(node.gateway.ready().await.unwrap(), std::slice::from_ref(&identity));
        node.get(&identity).await.expect(200);
        assert_eq!(node.store.calls(), []);
    }
    let node = fleet.clone().set("warm = [{ namespace = 'shop' }]").start().await;
    node.get(&identity).await.expect(200);
    assert_eq!(node.store.calls(), []);

    let refused = fleet.set(&entry("vgi.v3-3.0/refused/duplicate-id.arrow.zst")).try_start().await;
    let cause = refused.err().unwrap().to_string();
    assert!(cause.contains("duplicate-id") && cause.contains("kettles.serial.uq"), "{cause}");
}
