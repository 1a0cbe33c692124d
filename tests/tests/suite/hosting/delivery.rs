//! How contents travel: inline or by pointer, compressed or not, and within which limits.

use pubgate_catalog::reply::Reply;
use pubgate_catalog::rpc;
use pubgate_tests::fixtures::sha256;
use pubgate_tests::gateway::{Answer, DAY};
use pubgate_tests::on_every_store;
use pubgate_tests::stores::{CallKind, Effect, TestStore};
use pubgate_tests::vgi::path;

use super::*;

on_every_store!(a_pointer_leads_to_the_same_bytes_that_go_inline);

const POINTERS: &str = "attach = { inline_bytes = '1KiB', plain_http_pointers = true }";

fn contents(node: &Node, client: &Attached) -> Call {
    let body = rpc::contents_request(client.wire, client.handle(), None);
    node.public(Method::POST, &path("/vgi/public", client.wire, rpc::CONTENTS)).body(body)
}

async fn follow(answer: Answer) -> Vec<u8> {
    let Ok(Reply::Pointer { url, sha256: digest }) = answer.rpc() else { panic!("no pointer") };
    let envelope =
        zstd::decode_all(&Call::new(Method::GET, url).await.expect(200).body[..]).unwrap();
    assert_eq!(Some(sha256(&envelope)), digest);
    envelope
}

async fn a_pointer_leads_to_the_same_bytes_that_go_inline(store: &TestStore) {
    let fleet = Fleet::on(store);
    let (by_pointer, small) = (
        fleet.clone().set(POINTERS).start().await,
        fleet.clone().set("attach.plain_http_pointers = true").start().await,
    );
    deploy(&small, "one", V32).await;
    let client = attach(&small, v22()).await;
    assert_eq!(
        follow(client.contents(&by_pointer).await).await,
        client.contents(&small).await.body
    );
}

#[tokio::test]
async fn a_frame_is_verified_for_a_publication_for_a_history_copy_and_for_an_inline_reply() {
    let fleet = Fleet::in_memory().await;
    let verified = r#"pubgate_stage_seconds_count{stage="verify_frame"}"#;
    let (writer, reader) = (fleet.start().await, fleet.start().await);
    deploy(&writer, "one", V32).await;
    assert_eq!(writer.metric(verified).await, 2.0);
    attach(&reader, V32).await.contents(&reader).await.cell().unwrap();
    assert_eq!(reader.metric(verified).await, 1.0);
}

#[tokio::test]
async fn a_pointer_is_sent_over_plain_http_only_if_that_is_allowed() {
    let fleet = Fleet::in_memory().await.set("attach.inline_bytes = '1KiB'");
    let node = fleet.start().await;
    deploy(&node, "one", V32).await;
    let client = attach(&node, V32).await;
    client.contents(&node).await.cell().unwrap();

    let (clock, store) = (fleet.clock.clone(), fleet.store.backend());
    let secure = pubgate_tests::inline::Inline::start(store, clock, &fleet.config(), 1).await;
    let reply = client.contents(&secure).await.rpc();
    assert!(matches!(reply, Ok(Reply::Pointer { url, .. }) if url.starts_with("https://")));
}

#[tokio::test]
async fn a_pointer_works_again_after_its_rendering_expired_or_was_lost() {
    let fleet = Fleet::in_memory().await.set(POINTERS);
    let node = fleet.start().await;
    deploy(&node, "one", V32).await;
    let client = attach(&node, v22()).await;
    let first = follow(client.contents(&node).await).await;
    fleet.clock.advance(40 * DAY);
    node.collect(false).await;
    assert_eq!(follow(client.contents(&node).await).await, first);

    fleet.store.repository().delete(&fleet.keys("objects").await[0]).await.unwrap();
    let fresh = fleet.start().await;
    assert_eq!(follow(client.contents(&fresh).await).await, first);
}

#[tokio::test]
async fn contents_are_compressed_by_whichever_header_the_client_uses() {
    let node = Fleet::in_memory().await.start().await;
    deploy(&node, "one", V32).await;
    let client = attach(&node, V32).await;
    let plain = client.contents(&node).await.body;
    for (asks, value, answers) in [
        ("accept-encoding", "gzip, ZSTD;q=0.5", Some("content-encoding")),
        ("x-vgi-accept-encoding", "zstd", Some("x-vgi-content-encoding")),
        ("accept-encoding", "gzip, zstd;q=0", None),
    ] {
        let answer = contents(&node, &client).header(asks, value).await;
        let named = ["content-encoding", "x-vgi-content-encoding"]
            .into_iter()
            .filter(|name| answer.header(name).is_some());
        assert_eq!(Vec::from_iter(named), Vec::from_iter(answers));
        let body =
            answers.map_or(answer.body.to_vec(), |_| zstd::decode_all(&answer.body[..]).unwrap());
        assert_eq!(body, plain);
    }
}

#[tokio::test]
async fn contents_past_the_clients_limit_go_by_pointer_or_are_refused() {
    let fleet = Fleet::in_memory().await;
    let (inline, pointing) =
        (fleet.start().await, fleet.clone().set("attach.plain_http_pointers = true").start().await);
    deploy(&inline, "one", V32).await;
    let client = attach(&inline, V32).await;
    let limited = |node| contents(node, &client).header("vgi-accept-max-response-bytes", "2000");
    assert_eq!(limited(&inline).await.rpc().unwrap_err().code, "RESOURCE_EXHAUSTED");
    follow(limited(&pointing).await).await;
}

#[tokio::test]
async fn the_previous_rendering_is_served_while_the_next_cannot_be_made() {
    let fleet = Fleet::in_memory().await;
    let (a, b) = two_replicas(&fleet).await;
    let first = deploy(&a, "one", V32).await;
    let mut client = attach(&b, V32).await;
    deploy(&a, "two", V32).await;
    b.store.always(|call| call.kind == CallKind::GetObject, Effect::denied());
    fleet.clock.advance(REVALIDATE);
    assert_eq!(client.views(&b).await.unwrap(), (1, "one".into()));

    withdraw(&a, &first).await;
    fleet.clock.advance(Duration::from_secs(30));
    assert_eq!(client.refresh(&b).await.unwrap_err().code, "UNAVAILABLE");
}

#[tokio::test]
async fn renderings_in_memory_are_bounded_and_their_making_counts_against_the_budget() {
    let fleet = Fleet::in_memory().await.set("attach.cache_bytes = '60KiB'");
    let node = fleet.start().await;
    let source = deploy(&node, "one", V32).await;
    let gate = pubgate_tests::stores::Gate::new();
    node.store.once(|call| call.kind == CallKind::PutObject, Effect::Hold(gate.clone()));
    let held = async {
        gate.reached().await;
        assert!(node.metric("pubgate_in_flight_bytes").await >= source.raw_size as f64 / 2.0);
        gate.open();
    };
    tokio::join!(attach(&node, V32), held);
    let one = node.metric("pubgate_rendering_bytes").await;
    assert!(one * 6.0 > 61_440.0);
    for wire in Wire::all() {
        attach(&node, wire).await.refresh(&node).await.unwrap();
        assert!(node.metric("pubgate_rendering_bytes").await <= 61_440.0);
    }
    assert_eq!(node.metric("pubgate_in_flight_bytes").await, 0.0);
}
