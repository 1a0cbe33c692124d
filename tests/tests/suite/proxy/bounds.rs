//! No caller can fill the store, whatever handles and credentials they use.

use pubgate_tests::gateway::{DAY, HOUR};

use super::*;

#[tokio::test]
async fn a_flood_of_attachments_stays_within_the_limit_and_displaces_only_its_own() {
    let site = Site::start("max_attachments = 32").await;
    let Site { fleet, a, b, .. } = &site;
    let (bob, first) = (user("bob").attach(a).await, user("alice").attach(a).await);
    for n in 0..150 {
        user("alice").attach([a, b][n % 2]).await;
    }
    let mut recorded = 0;
    for key in fleet.keys("attachments").await {
        let record = fleet.store.repository().read::<serde_json::Value>(&key).await.unwrap();
        recorded += record.unwrap().body["attachments"].as_array().unwrap().len();
    }
    assert_eq!(recorded, 32);
    assert_eq!(
        (bob.sees(b).await, site.fallbacks("unknown_handle").await),
        ("bob shop 0".into(), 0.0)
    );
    assert_eq!(
        (first.sees(b).await, site.fallbacks("unknown_handle").await),
        ("alice shop 0".into(), 1.0)
    );
}

#[tokio::test]
async fn a_handle_outlives_detach_and_is_forgotten_after_its_retention() {
    let site = Site::start("").await;
    let alice = user("alice").attach(&site.a).await;
    let detach = rpc::detach_request(alice.wire, &alice.handle);
    assert_eq!(alice.post(&site.a, rpc::DETACH).body(detach).await.rpc(), Ok(Reply::Empty));
    assert!(alice.catalog(&site.b).await.etag.is_some());
    site.fleet.clock.advance(DAY);
    assert_eq!(alice.catalog(&site.b).await.etag, None);
    assert_eq!(site.fallbacks("unknown_handle").await, 1.0);
}

#[tokio::test]
async fn ever_new_credentials_make_a_bounded_number_of_snapshots() {
    let site = Site::start("max_snapshots = 3").await;
    let alice = user("alice").attach(&site.a).await;
    let with_cookie = |n: usize| alice.clone().and("cookie", &format!("n={n}"));
    for n in 0..10 {
        assert_eq!(with_cookie(n).sees(&site.a).await, "alice shop 0");
    }
    site.fleet.clock.advance(MAX_AGE);
    assert!(with_cookie(0).catalog(&site.a).await.etag.is_some(), "a rebuild needs no new record");
    assert_eq!(
        (site.fleet.keys("records").await.len(), site.fleet.keys("leases").await.len()),
        (3, 3)
    );
    assert_eq!(site.fallbacks("limit").await, 7.0);

    site.fleet.clock.advance(HOUR);
    assert!(with_cookie(9).catalog(&site.a).await.etag.is_some());
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let issuer = "[[auth.issuers]]\nissuer = 'https://id.example'\n[store]\nurl = 's3://bucket'";
    for (name, entry, fault) in [
        ("w", "proxy = true\nshared = true", "workers.w.scope"),
        ("w", "proxy = true\nmax_age = '0s'", "must be more than zero"),
        ("w", "proxy = true\nstrip_headers = ['a b']", "is not a header's name"),
        ("w", "max_age = '1m'", "add proxy = true"),
        ("w", "proxy = false", "workers.w.catalog"),
        ("'a/b'", "proxy = true", "puts the entry's name in URLs"),
        ("w", "proxy = true\n[[warm]]\nsource = 'w'", "give catalog, scope and wire"),
        ("w", &format!("proxy = true\n{issuer}"), "give urls.signing_keys"),
    ] {
        let text = format!("[workers.{name}]\nurl = 'http://127.0.0.1:1'\n{entry}");
        let faults = pubgate::Config::from_toml(&text).unwrap_err().to_string();
        assert!(faults.contains(fault), "{entry}: {faults}");
    }
}
