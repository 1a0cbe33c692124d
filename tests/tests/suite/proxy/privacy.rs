//! One caller's catalog never reaches another.

use futures::future::join_all;
use pubgate_tests::fixtures::sha256;

use super::*;

#[tokio::test]
async fn two_users_on_two_replicas_get_their_own_catalogs_from_one_build_each() {
    for header in ["authorization", "cookie", "x-api-key"] {
        let Site { worker, a, b, .. } = &Site::start("").await;
        let loads = (0..24).map(|n| async move {
            let name = ["alice", "bob"][n % 2];
            let prefix = [("authorization", "Bearer "), ("cookie", "user=")]
                .into_iter()
                .find(|it| it.0 == header);
            let client = Client::with(header, &format!("{}{name}", prefix.unwrap_or_default().1));
            let client = client.and("x-request-id", &n.to_string()).attach([a, b][n / 2 % 2]).await;
            assert_eq!(client.sees([a, b][n / 4 % 2]).await, format!("{name} shop 0"));
        });
        join_all(loads).await;
        assert_eq!(worker.builds(), 2, "{header}");
    }
}

#[tokio::test]
async fn a_swapped_handle_gives_the_workers_refusal_or_the_callers_own_catalog() {
    let Site { worker, a, b, .. } = &Site::start("").await;
    let alice = user("alice").attach(a).await;
    let held = alice.catalog(a).await;
    let bob = user("bob").holding(&alice);
    for (node, etag) in [(a, None), (b, None), (a, held.etag.as_deref())] {
        let refusal = bob.contents(node, etag).await.rpc().unwrap_err();
        assert_eq!(refusal.kind.as_deref(), Some("opaque_data_not_recognized"));
    }
    worker.habits().accepts_any_handle = true;
    assert!(!bob.is_current(a, &held).await);
    assert_eq!([bob.sees(b).await, alice.sees(b).await], ["bob shop 0", "alice shop 0"]);
}

#[tokio::test]
async fn a_revoked_token_is_refused_at_once_and_causes_no_store_call() {
    for entry in ["", "shared = true\nscope = 'staff'"] {
        let site = Site::start(&format!("{entry}\n[cache]\nrevalidate = '10m'")).await;
        let alice = user("alice").attach(&site.a).await;
        let held = alice.catalog(&site.a).await;
        site.worker.habits().revoked.push("alice");
        let nobody = Client::with("accept", "*/*").holding(&alice);
        for node in [&site.a, &site.b] {
            node.store.take_calls();
            for call in [
                alice.contents(node, None),
                alice.contents(node, held.etag.as_deref()),
                nobody.contents(node, None),
            ] {
                assert_eq!(call.await.expect(401).json()["detail"], "who are you?");
            }
            assert_eq!(node.store.take_calls(), []);
        }
        assert_eq!(site.count("contents", "result", "refused").await, 6.0);
    }
}

#[tokio::test]
async fn a_renewed_token_or_another_cookie_costs_a_build() {
    let Site { worker, a, b, .. } = &Site::start("").await;
    let alice = user("alice#1").attach(a).await;
    let others = [user("alice#2").holding(&alice), alice.clone().and("cookie", "role=audit")];
    for (n, client) in [&alice, &others[0], &others[1]].into_iter().enumerate() {
        assert_eq!([client.sees(a).await, client.sees(b).await], ["alice shop 0"; 2]);
        assert_eq!(worker.builds(), n + 1);
    }
}

#[tokio::test]
async fn after_a_restart_an_old_handle_fails_and_a_reused_one_has_its_new_meaning() {
    let Site { worker, a, b, .. } = &Site::start("").await;
    let old = user("alice").attach(a).await;
    assert_eq!(old.sees(b).await, "alice shop 0");
    worker.habits().handles.clear();
    assert_eq!(failed(&old.contents(b, None).await), (200, "INVALID_ARGUMENT".into()));

    let new = user("alice").attach_by(a, rpc::attach_request(old.wire, "payroll", &[])).await;
    assert_eq!(new.handle, old.handle);
    assert_eq!(new.sees(b).await, "alice payroll 0");
    assert_eq!(user("alice").attach(a).await.sees(b).await, "alice shop 0");
    assert_eq!(worker.builds(), 2);
}

#[tokio::test]
async fn every_part_of_an_attach_has_its_own_snapshot_even_when_shared() {
    use pubgate_catalog::profiles::Capabilities;
    for entry in ["", "shared = true\nscope = 'staff'"] {
        let Site { worker, a, b, .. } = &Site::start(entry).await;
        let (wire, offer) = (Wire::REFERENCE, Capabilities::default_offer());
        let region = |region: &str| [("region".to_owned(), region.into())];
        let requests = [
            rpc::attach_request(wire, "shop", &[]),
            rpc::attach_request(wire, "other", &[]),
            rpc::attach_request(wire, "shop", &region("eu")),
            rpc::attach_request(wire, "shop", &region("us")),
            rpc::attach_request_pinned(wire, "shop", &[], &offer, Some("1.0")),
            rpc::attach_request_offering(wire, "shop", &[], &Capabilities::default()),
        ];
        for request in requests.iter().chain(&requests) {
            user("alice").attach_by(a, request.clone()).await.sees(b).await;
        }
        assert_eq!(worker.builds(), requests.len());
        worker.habits().resolved = Some("2.0");
        user("alice").attach(a).await.sees(b).await;
        assert_eq!(worker.builds(), requests.len() + 1);
    }
}

#[tokio::test]
async fn a_shared_entry_builds_its_one_catalog_once_for_all_callers() {
    let site =
        Site::start("shared = true\nscope = 'staff'\ncatalog = 'shop'\nrevision = 'r1'").await;
    let Site { a, b, .. } = &site;
    assert_eq!(user("alice").attach(a).await.sees(b).await, "alice shop 0");
    assert_eq!(user("bob").attach(b).await.sees(a).await, "alice shop 0");
    let [Publication { identity, .. }] = &site.publications().await[..] else {
        panic!("one snapshot")
    };
    assert_eq!((identity.scope.as_deref(), &*identity.revision), (Some("staff"), "r1"));

    for name in ["alice", "bob"] {
        let client =
            user(name).attach_by(a, rpc::attach_request(Wire::REFERENCE, "payroll", &[])).await;
        assert_eq!(client.sees(b).await, format!("{name} payroll 0"));
    }
}

#[tokio::test]
async fn the_store_holds_no_credential_and_its_names_depend_on_the_gateways_key() {
    let site = Site::start("").await;
    let options = [("password".to_owned(), "hunter2".into())];
    let load = async |node: &Node| {
        site.worker.habits().handles.clear();
        let client = user("alice#sesame").and("cookie", "session=biscuit");
        client
            .attach_by(node, rpc::attach_request(Wire::REFERENCE, "shop", &options))
            .await
            .sees(node)
            .await
    };
    load(&site.a).await;
    let mut stored = String::new();
    for folder in ["records", "leases", "attachments"] {
        let [key] = &site.fleet.keys(folder).await[..] else { panic!("one key in {folder}") };
        let record = site.fleet.store.repository().read::<serde_json::Value>(key).await.unwrap();
        stored += &format!("{key} {}", record.unwrap().body);
    }
    for secret in ["sesame", "Bearer alice#sesame", "biscuit", "hunter2", "handle-0"] {
        for form in [secret, &hex::encode(secret), &sha256(secret.as_bytes())[..16]] {
            assert!(!stored.contains(form), "{secret} in {stored}");
        }
    }
    let other = site.fleet.clone().set(&format!("urls.signing_keys = ['{}']", "k".repeat(32)));
    load(&other.start().await).await;
    assert_eq!((site.worker.builds(), site.publications().await.len()), (2, 2));
}
