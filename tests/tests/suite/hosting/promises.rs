//! The promises of `docs/hosting.md`, each on two replicas. The gate has a file of its own.

use pubgate_catalog::reply::Reply;
use pubgate_catalog::rpc;
use pubgate_tests::fixtures::envelope;
use pubgate_tests::gateway::{DAY, eventually, token};
use pubgate_tests::on_every_store;
use pubgate_tests::stores::{Effect, TestStore};
use pubgate_tests::vgi::path;

use super::*;

on_every_store!(
    an_attached_client_sees_an_apply_and_a_rollback_on_every_replica,
    withdrawn_bytes_stop_being_served_in_every_rendering_and_pin,
    a_rendering_is_made_once_for_the_fleet_and_is_collected,
);

const MADE: &str = r#"pubgate_renderings_total{origin="made"}"#;

async fn an_attached_client_sees_an_apply_and_a_rollback_on_every_replica(store: &TestStore) {
    let fleet = Fleet::on(store);
    let (a, b) = two_replicas(&fleet).await;
    deploy(&a, "one", V32).await;
    let mut clients = [(attach(&a, v22()).await, &a), (attach(&b, V32).await, &b)];
    // The last step changes the wire, and the one before it is a rollback.
    for (version, views, wire) in [(2, "two", V32), (3, "one", V32), (4, "two", v22())] {
        for (client, node) in &mut clients {
            client.refresh(*node).await.unwrap();
        }
        deploy(&a, views, wire).await;
        fleet.clock.advance(REVALIDATE);
        for (client, node) in &mut clients {
            assert_eq!(client.views(*node).await.unwrap(), (version, views.to_owned()));
            assert_eq!(client.version(*node).await, Ok(version));
        }
    }
}

#[tokio::test]
async fn a_replica_that_is_behind_never_shows_a_client_an_older_version() {
    let (a, b) = two_replicas(&Fleet::in_memory().await.quiet()).await;
    deploy(&a, "one", V32).await;
    let mut early = attach(&b, V32).await;
    deploy(&a, "two", V32).await;
    assert_eq!(early.views(&b).await.unwrap(), (1, "one".into()), "b has not reread yet");
    assert_eq!(early.views(&a).await.unwrap(), (2, "two".into()));
    assert_eq!(early.views(&b).await.unwrap(), (2, "two".into()), "the etag tells b");

    deploy(&a, "three", V32).await;
    assert_eq!(attach(&a, V32).await.version(&b).await, Ok(3), "the handle tells b");

    deploy(&a, "four", V32).await;
    let late = attach(&a, V32).await;
    early.refresh(&a).await.unwrap();
    b.store.always(|_| true, Effect::denied());
    assert_eq!(early.views(&b).await.unwrap(), (4, "four".into()));
    assert_eq!(late.version(&b).await.unwrap_err().code, "UNAVAILABLE");
}

#[tokio::test]
async fn a_client_of_any_wire_reads_a_catalog_that_was_applied_in_any_wire() {
    let (a, b) = two_replicas(&Fleet::in_memory().await.quiet()).await;
    for (applied, version) in Wire::all().zip(1..) {
        deploy(&a, "v", applied).await;
        for wire in Wire::all() {
            let mut client = attach(&a, wire).await;
            assert_eq!(client.result.catalog_version, version);
            let catalog = client.refresh(&b).await.unwrap();
            let names = Vec::from_iter(catalog.tables.iter().map(|table| &*table.name));
            assert_eq!((catalog.version, &names[..]), (version, &["orders", "drafts"][..]));
            let scan = client.about_table(&b, "catalog_table_scan_branches_get", "ORDERS").await;
            assert!(String::from_utf8_lossy(&scan.cell().unwrap()).contains("s3://lake/orders"));
            let unreadable =
                client.about_table(&b, "catalog_table_scan_branches_get", "drafts").await;
            assert!(unreadable.rpc().unwrap_err().message.contains("scan"));
        }
    }
}

#[tokio::test]
async fn a_rendering_needs_no_profile_that_the_client_did_not_offer() {
    let node = Fleet::in_memory().await.start().await;
    let source = envelope("vgi.v3-3.2/shop-v1.arrow");
    assert!(!pubgate_catalog::check(&source, V32).unwrap().required_profiles.is_empty());
    apply(&node, &publish_envelope(&node, "r1", V32, source).await.0).await;
    let mut client = attach(&node, V32).await;
    let offering_nothing = rpc::attach_request_offering(V32, "shop", &[], &Default::default());
    let cell = client.call(&node, rpc::ATTACH, offering_nothing).await.cell().unwrap();
    for (result, is_empty) in
        [(client.result.clone(), false), (rpc::attach_result(&cell, V32).unwrap(), true)]
    {
        client.result = result;
        let needed = pubgate_catalog::check(&client.contents(&node).await.body, V32)
            .unwrap()
            .required_profiles;
        assert_eq!(needed.is_empty(), is_empty);
        assert_eq!(client.result.selected_capabilities.missing(&needed), [""; 0]);
    }
}

#[tokio::test]
async fn any_replica_answers_any_call_and_a_handle_grants_nothing() {
    let (a, b) = two_replicas(&Fleet::in_memory().await).await;
    deploy(&a, "one", V32).await;
    let mut client = attach(&a, V32).await;
    drop(a);
    assert_eq!(client.views(&b).await.unwrap(), (1, "one".into()));
    for (method, body) in [
        (rpc::CONTENTS, rpc::contents_request(V32, client.handle(), None)),
        (rpc::VERSION, rpc::version_request(V32, client.handle())),
        (
            "catalog_table_get",
            rpc::table_request(V32, "catalog_table_get", client.handle(), "main", "orders"),
        ),
    ] {
        let call = || b.public(Method::POST, &path("/vgi/public", V32, method)).body(body.clone());
        call().token(token("reader", "shop", &["read"])).await.cell().unwrap();
        let refused = call().token(token("stranger", "other", &["read"])).await.rpc().unwrap_err();
        assert_eq!(refused.code, "NOT_FOUND");
        call().anonymous().await.expect(401);
    }
}

#[tokio::test]
async fn a_warm_call_makes_no_store_call() {
    let fleet = Fleet::in_memory().await.quiet();
    let (a, b) =
        two_replicas(&fleet.set("attach = { inline_bytes = 0, plain_http_pointers = true }")).await;
    deploy(&a, "one", V32).await;
    let every_call = async |node: &Node| {
        let client = attach(node, v22()).await;
        assert!(matches!(client.contents(node).await.rpc(), Ok(Reply::Pointer { .. })));
        client.version(node).await.unwrap();
        client.about_table(node, "catalog_table_get", "orders").await.cell().unwrap();
        Attached::new(node, v22(), "shop", Some("@1")).await.unwrap();
        node.store.take_calls().len()
    };
    a.store.take_calls();
    // Six reads of histories, and then: a lease, the source and a publication; or a download.
    assert_eq!([every_call(&a).await, every_call(&b).await], [18, 13]);
    assert_eq!([every_call(&a).await, every_call(&b).await], [0, 0]);
}

#[tokio::test]
async fn a_scope_in_use_is_reread_in_the_background() {
    let fleet = Fleet::in_memory().await.set("cache.revalidate = '1s'");
    let (a, b) = two_replicas(&fleet).await;
    deploy(&a, "one", V32).await;
    attach(&b, V32).await;
    attach(&b, V32).await;
    b.store.take_calls();
    eventually("it rereads with no call waiting", async || !b.store.calls().is_empty()).await;
}

#[tokio::test]
async fn during_an_outage_attached_and_new_clients_get_what_was_verified_and_no_dead_pointer() {
    let fleet =
        Fleet::in_memory().await.set("attach = { inline_bytes = 0, plain_http_pointers = true }");
    let (a, b) = two_replicas(&fleet).await;
    deploy(&a, "one", V32).await;
    for (node, outage) in [(&a, Effect::denied()), (&b, Effect::Hang)] {
        let mut attached = attach(node, V32).await;
        node.store.always(|_| true, outage);
        fleet.clock.advance(2 * DAY);
        assert_eq!(attached.views(node).await.unwrap(), (1, "one".into()));
        assert_eq!(seen(node).await, "one");
        attached.about_table(node, "catalog_table_get", "orders").await.cell().unwrap();
    }
    let never_rendered = Attached::new(&a, v22(), "shop", None).await.unwrap_err();
    assert_eq!((never_rendered.status, &*never_rendered.code), (200, "UNAVAILABLE"));
    a.store.heal();
    fleet.clock.advance(REVALIDATE);
    assert!(matches!(attach(&a, V32).await.contents(&a).await.rpc(), Ok(Reply::Pointer { .. })));
}

async fn withdrawn_bytes_stop_being_served_in_every_rendering_and_pin(store: &TestStore) {
    let fleet = Fleet::on(store);
    let (a, b) = two_replicas(&fleet).await;
    deploy(&a, "old", v22()).await;
    let secret = deploy(&a, "secret", V32).await;
    let mut clients = Vec::new();
    for (wire, pin) in [(v22(), None), (V32, None), (v22(), Some("@1")), (V32, Some("secret"))] {
        let mut client = Attached::new(&a, wire, "shop", pin).await.unwrap();
        assert_eq!(client.views(&b).await.unwrap().1, "secret");
        clients.push(client);
    }
    assert_eq!(withdraw(&a, &secret).await, 1);
    a.store.always(|_| true, Effect::denied());
    fleet.clock.advance(REVALIDATE);
    for (client, node) in clients.iter().flat_map(|client| [(client, &a), (client, &b)]) {
        assert!(client.clone().refresh(node).await.unwrap_err().message.contains("withdrawn"));
        client.about_table(node, "catalog_table_get", "orders").await.rpc().unwrap_err();
    }
    let state = hosted(&b).await;
    assert_eq!((state.entry, state.baseline.unwrap().identity.revision), (None, "old".into()));

    deploy(&b, "mended", V32).await;
    assert_eq!(clients[0].views(&b).await.unwrap(), (4, "mended".into()));
}

#[tokio::test]
async fn the_same_bytes_are_withdrawn_from_the_history_of_every_wire() {
    let node = Fleet::in_memory().await.start().await;
    let [v30, v31] = ["vgi.v3/3.0", "vgi.v3/3.1"].map(|wire| wire.parse().unwrap());
    let first = deploy(&node, "secret", v30).await;
    assert_eq!(deploy(&node, "secret", v31).await.sha256, first.sha256);
    assert_eq!(withdraw(&node, &first).await, 2);
    Attached::new(&node, V32, "shop", None).await.unwrap_err();
}

#[tokio::test]
async fn a_pin_is_frozen_at_its_entry_until_that_leaves_the_history() {
    let (a, b) = two_replicas(&Fleet::in_memory().await.quiet().set("retention.history = 2")).await;
    deploy(&a, "one", V32).await;
    attach(&b, V32).await;
    deploy(&a, "two", V32).await;
    for (pin, version, views) in [("@2", 2, "two"), ("@1", 1, "one"), ("one", 1, "one")] {
        let mut client = Attached::new(&b, v22(), "shop", Some(pin)).await.unwrap();
        assert!(client.result.catalog_version_frozen);
        assert_eq!(client.result.resolved_data_version.as_deref(), Some(pin));
        assert_eq!(client.views(&a).await.unwrap(), (version, views.into()));
    }
    let mut pinned = Attached::new(&a, V32, "shop", Some("@1")).await.unwrap();
    deploy(&a, "three", V32).await;
    assert!(pinned.refresh(&a).await.unwrap_err().message.contains("@1"));
    for unknown in ["@1", "@9", "@", "@-1", "nine"] {
        let failure = Attached::new(&a, V32, "shop", Some(unknown)).await.unwrap_err();
        assert!(
            failure.code == "NOT_FOUND" && failure.message.contains("such as @3"),
            "{failure:?}"
        );
    }
}

async fn a_rendering_is_made_once_for_the_fleet_and_is_collected(store: &TestStore) {
    let fleet = Fleet::on(store).set("store.proxy = true");
    let (a, b) = two_replicas(&fleet).await;
    deploy(&a, "one", V32).await;
    futures::future::join_all((0..20).map(|client| attach([&a, &b][client % 2], v22()))).await;
    assert_eq!(a.metric(MADE).await + b.metric(MADE).await, 1.0);
    assert_eq!(fleet.keys("renderings").await.len(), 1);
    let listed = a.internal(Method::GET, "/internal/v1/publications").await.json();
    assert_eq!(listed["publications"].as_array().unwrap().len(), 1);

    let mut client = attach(&a, v22()).await;
    let etag = client.refresh(&a).await.unwrap().etag.clone();
    fleet.clock.advance(40 * DAY);
    a.collect(false).await;
    assert_eq!([fleet.keys("renderings").await, fleet.keys("leases").await], [[], []]);
    assert_eq!(fleet.keys("objects").await, fleet.keys("objects/history").await);
    let fresh = fleet.start().await;
    assert_eq!(attach(&fresh, v22()).await.refresh(&fresh).await.unwrap().etag, etag);
}
