//! When a snapshot is built, how it is delivered, and when it ends.

use pubgate_tests::fixtures::sha256;
use pubgate_tests::gateway::{DAY, HOUR};
use serde_json::json;

use super::worker::{arrow, catalog};
use super::*;

#[tokio::test]
async fn a_snapshot_is_the_workers_catalog_with_an_etag_on_every_wire() {
    let site = Site::start("").await;
    for wire in Wire::all() {
        let alice =
            Client { wire, ..user("alice") }.and("accept-encoding", "zstd").attach(&site.a).await;
        let mut held = alice.catalog(&site.a).await;
        assert_eq!(alice.catalog(&site.b).await, held);
        assert!(alice.is_current(&site.b, &held).await);
        held.etag = None;
        assert_eq!(
            held,
            pubgate_catalog::decode(&catalog(wire, "alice shop 0", 0, None, 0), wire).unwrap()
        );
    }
    let wires = Wire::all().count() as f64;
    assert_eq!(site.worker.builds() as f64, wires);
    assert_eq!(site.count("contents", "result", "build").await, wires);
    assert_eq!(site.count("contents", "result", "hit").await, 2.0 * wires);
}

#[tokio::test]
async fn a_change_without_a_signal_arrives_at_max_age_and_an_unchanged_rebuild_keeps_its_etag() {
    let Site { worker, fleet, a, b } = &Site::start("").await;
    let alice = user("alice").attach(a).await;
    let held = alice.catalog(a).await;
    fleet.clock.advance(MAX_AGE);
    assert!(alice.is_current(b, &held).await && alice.is_current(a, &held).await);
    assert_eq!(worker.builds(), 2);

    worker.habits().edition = 1;
    fleet.clock.advance(MAX_AGE - Duration::from_secs(1));
    assert!(alice.is_current(a, &held).await);
    fleet.clock.advance(Duration::from_secs(1));
    assert_eq!([alice.sees(b).await, alice.sees(a).await], ["alice shop 1"; 2]);
    assert_eq!((worker.builds(), fleet.keys("records").await.len()), (3, 1));
}

#[tokio::test]
async fn a_new_version_or_revision_ends_a_snapshot_at_once() {
    let Site { worker, fleet, a, b } = &Site::start("revision = 'r1'").await;
    let alice = user("alice").attach(a).await;
    alice.sees(a).await;
    worker.habits().edition = 1;
    worker.habits().version = 7;
    assert_eq!((alice.sees(a).await, alice.catalog(b).await.version), ("alice shop 1".into(), 7));

    worker.habits().edition = 2;
    let upgraded = fleet.clone().set("workers.shop.revision = 'r2'").start().await;
    assert_eq!(
        [alice.sees(&upgraded).await, alice.sees(a).await],
        ["alice shop 2", "alice shop 1"]
    );
    assert_eq!(worker.builds(), 3);
}

#[tokio::test]
async fn the_version_comes_from_the_contents_when_the_worker_reports_another() {
    let Site { worker, a, b, .. } = &Site::start("").await;
    worker.habits().version = 7;
    worker.habits().reported = Some(0);
    let alice = user("alice").attach(a).await;
    for node in [a, a, b, b, a] {
        assert_eq!(alice.catalog(node).await.version, 7);
    }
    assert_eq!(worker.builds(), 2, "each replica learns the version from one build");
    worker.habits().edition = 1;
    worker.habits().reported = Some(1);
    assert_eq!(alice.sees(a).await, "alice shop 1");
}

#[tokio::test]
async fn a_workers_etag_is_kept_and_checked_on_every_call() {
    let Site { worker, a, b, .. } = &Site::start("").await;
    worker.habits().has_etag = true;
    let alice = user("alice").attach(a).await;
    let held = alice.catalog(a).await;
    assert_eq!(held.etag.as_deref(), Some("edition-0"));
    assert!(alice.is_current(b, &held).await);
    assert_eq!((alice.sees(b).await, worker.builds()), ("alice shop 0".into(), 1));

    worker.habits().edition = 1;
    assert!(!alice.is_current(a, &held).await);
    assert_eq!([alice.sees(b).await, alice.sees(a).await], ["alice shop 1"; 2]);
    assert_eq!(worker.builds(), 2);
}

#[tokio::test]
async fn a_write_through_the_proxy_ends_a_snapshot_that_has_no_signal() {
    let Site { worker, fleet, a, .. } = &Site::start("").await;
    let alice = user("alice").attach(a).await;
    alice.sees(a).await;
    worker.habits().edition = 1;
    fleet.clock.advance(Duration::from_secs(1));
    assert_eq!(failed(&alice.post(a, "catalog_view_create").await).1, "FAILED_PRECONDITION");
    assert_eq!(alice.sees(a).await, "alice shop 0");

    worker.reply_to("catalog_view_create", rpc::server::empty_reply().to_vec());
    alice.post(a, "catalog_view_create").await.rpc().unwrap();
    assert_eq!([alice.sees(a).await, alice.sees(a).await], ["alice shop 1"; 2]);
    assert_eq!(worker.builds(), 2);
}

#[tokio::test]
async fn a_snapshot_is_listed_invalidated_and_collected() {
    let site = Site::start("").await;
    let Site { worker, fleet, a, b } = &site;
    let alice = user("alice").attach(a).await;
    alice.sees(a).await;
    alice.sees(b).await;
    let [Publication { key, manifest_id, counts, .. }] = &site.publications().await[..] else {
        panic!("one snapshot")
    };
    assert_eq!(counts.views, 1);
    let page = a.internal(Method::GET, "/console/shop").await.expect(200).text();
    assert!(page.contains(key.as_str()), "{page}");

    worker.habits().edition = 1;
    let body = json!({"namespace": "shop", "key": key, "manifest_id": manifest_id});
    a.admin("invalidate", body).await.expect(200);
    assert_eq!(alice.sees(a).await, "alice shop 1");
    fleet.clock.advance(Duration::from_secs(5));
    assert_eq!((alice.sees(b).await, worker.builds()), ("alice shop 1".into(), 2));

    assert_eq!(a.collect(false).await.records, 0);
    fleet.clock.advance(3 * DAY + 2 * HOUR);
    assert_eq!(a.collect(false).await.records, 2, "the snapshot's, and the attachment's");
    for folder in ["records", "leases", "attachments", "objects"] {
        assert_eq!(fleet.keys(folder).await, [], "{folder}");
    }
}

#[tokio::test]
async fn large_contents_go_by_pointer_only_if_the_client_would_follow_it() {
    for (allows_plain_http, compresses) in [(false, false), (false, true), (true, true)] {
        let site =
            Site::start(&format!("[attach]\nplain_http_pointers = {allows_plain_http}")).await;
        site.worker.habits().padding = 1 << 20;
        site.worker.habits().compresses = compresses;
        let alice = user("alice").attach(&site.a).await;
        for node in [&site.a, &site.b] {
            let envelope =
                match (alice.contents(node, None).await.rpc().unwrap(), allows_plain_http) {
                    (Reply::Result(cell), false) => reply::envelope(&cell),
                    (Reply::Pointer { url, sha256: digest }, true) => {
                        let envelope =
                            zstd::decode_all(&Call::new(Method::GET, url).await.body[..]).unwrap();
                        assert_eq!(digest, Some(sha256(&envelope)));
                        envelope
                    }
                    (other, _) => panic!("{other:?}"),
                };
            assert_eq!(
                pubgate_catalog::decode(&envelope, alice.wire).unwrap().views[0].name,
                "alice shop 0"
            );
        }
        assert_eq!((site.worker.builds(), site.publications().await.len()), (1, 1));
        assert_eq!(site.a.metric("pubgate_in_flight_bytes").await, 0.0);
    }
}

#[tokio::test]
async fn a_workers_own_pointer_is_relayed_and_never_followed() {
    let site = Site::start("").await;
    let pointer = reply::pointer(&format!("{}/object", site.worker.origin), &"0".repeat(64));
    site.worker.reply_to(rpc::CONTENTS, pointer.clone());
    let alice = user("alice").attach(&site.a).await;
    for _ in 0..2 {
        assert_eq!(alice.contents(&site.a, None).await.body, pointer);
    }
    assert_eq!(
        (site.worker.requests(rpc::CONTENTS).len(), site.worker.requests("/object").len()),
        (2, 0)
    );
    assert_eq!(site.fallbacks("pointer").await, 2.0);
    assert!(site.fleet.is_empty().await);
}

#[tokio::test]
async fn a_compressed_call_and_a_reply_in_vgis_own_encoding_header_are_decoded() {
    let Site { worker, a, b, .. } = &Site::start("").await;
    let squeeze = |body: Vec<u8>| zstd::encode_all(&body[..], 1).unwrap();
    let alice = user("alice").and("content-encoding", "zstd");
    let alice =
        alice.attach_by(a, squeeze(rpc::attach_request(Wire::REFERENCE, "shop", &[]))).await;
    let request = squeeze(rpc::contents_request(alice.wire, &alice.handle, None));
    let body = catalog(alice.wire, "fixed", 0, None, 0);
    worker.on(rpc::CONTENTS, move |_| {
        std::future::ready(([("x-vgi-content-encoding", "zstd")], arrow(squeeze(body.clone()))))
    });
    for node in [a, b] {
        let cell = alice.post(node, rpc::CONTENTS).body(request.clone()).await.cell().unwrap();
        assert_eq!(
            pubgate_catalog::decode(&reply::envelope(&cell), alice.wire).unwrap().views[0].name,
            "fixed"
        );
    }
    assert_eq!(worker.requests(rpc::CONTENTS).len(), 1);
}
