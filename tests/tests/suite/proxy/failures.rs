//! A failing worker gives the protocol's own error, and a failing store gives the worker's own reply.

use std::sync::Arc;

use axum::body::Body;
use axum::http::StatusCode;
use bytes::Bytes;
use futures::future::join_all;
use futures::{StreamExt, stream};
use pubgate_catalog::rpc::server::Error;
use pubgate_tests::stores::Effect;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;

use super::worker::{arrow, catalog, failure};
use super::*;

fn unavailable(status: u16) -> (u16, String) {
    (status, "UNAVAILABLE".to_owned())
}

#[tokio::test]
async fn a_failure_with_status_200_is_relayed_and_nothing_is_recorded() {
    let site = Site::start("").await;
    let Site { worker, fleet, a, b } = &site;
    let refuse = |_| std::future::ready(failure(&Error::not_found("no such thing")));
    worker.on(rpc::ATTACH, refuse);
    let attach =
        user("alice").post(a, rpc::ATTACH).body(rpc::attach_request(Wire::REFERENCE, "x", &[]));
    assert_eq!(attach.await.rpc().unwrap_err().message, "no such thing");
    assert_eq!(fleet.keys("attachments").await, []);

    worker.behave();
    worker.on(rpc::CONTENTS, refuse);
    let alice = user("alice").attach(a).await;
    assert_eq!(alice.contents(a, None).await.rpc().unwrap_err().message, "no such thing");
    assert!(fleet.is_empty().await);

    worker.behave();
    assert!(alice.catalog(b).await.etag.is_some(), "the lease was released");
}

#[tokio::test]
async fn a_worker_that_is_down_or_speaks_no_http_gives_502() {
    // A socket that is bound but does not listen refuses connections.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let babbling = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let addresses = [closed.local_addr().unwrap(), babbling.local_addr().unwrap()];
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = babbling.accept().await {
            stream.write_all(b"220 mail ready\r\n\r\n").await.ok();
        }
    });
    for address in addresses {
        let settings = format!("workers.shop = {{ url = 'http://{address}', proxy = true }}");
        let node = Fleet::in_memory().await.set(&settings).start().await;
        let alice = user("alice");
        for call in [
            node.public(Method::OPTIONS, "/workers/shop/health"),
            alice.post(&node, rpc::ATTACH).body(rpc::attach_request(alice.wire, "shop", &[])),
            alice.contents(&node, None),
            alice.post(&node, "init/exchange").body("rows"),
        ] {
            let answer = call.await;
            assert_eq!(failed(&answer), unavailable(502));
            assert!(!answer.text().contains(&address.to_string()));
        }
        assert_eq!(
            node.metric(r#"pubgate_proxy_failures_total{worker="shop",cause="no_reply"}"#).await,
            4.0
        );
    }
}

#[tokio::test]
async fn nonsense_gives_an_arrow_error_with_the_workers_capabilities() {
    let Site { worker, fleet, a, .. } = &Site::start("").await;
    let alice = user("alice").attach(a).await;
    let whole = catalog(alice.wire, "v", 0, None, 0);
    for method in [rpc::VERSION, rpc::CONTENTS] {
        for body in
            [b"<html>".to_vec(), Vec::new(), whole[..whole.len() / 2].to_vec(), vec![7; 1 << 20]]
        {
            worker.reply_to(method, body);
            let answer = alice.contents(a, None).await;
            assert_eq!(failed(&answer), unavailable(502), "{method}");
            assert_eq!(answer.header("vgi-max-request-bytes"), Some("4096"));
        }
        worker.behave();
    }
    for (sent, expected) in [(200, 502), (404, 404), (503, 503)] {
        let status = StatusCode::from_u16(sent).unwrap();
        worker.on("", move |_| async move { (status, [("retry-after", "3")], "<html>") });
        for call in [alice.contents(a, None), alice.post(a, "bind")] {
            let answer = call.await;
            assert_eq!(
                (failed(&answer), answer.header("retry-after")),
                (unavailable(expected), Some("3"))
            );
        }
    }
    assert!(fleet.is_empty().await);
}

#[tokio::test]
async fn a_silent_worker_gives_504_and_a_stream_that_stops_is_cut() {
    let Site { worker, fleet, a, .. } = &Site::start("").await;
    let alice = user("alice").attach(a).await;
    let hasty = &fleet.clone().set("workers.shop.timeout = '300ms'").start().await;
    worker.on("/bind", |_| std::future::pending::<()>());
    assert_eq!(failed(&alice.post(hasty, "bind").await), unavailable(504));

    worker.on("", |_| async {
        arrow(Body::from_stream(
            stream::iter([anyhow::Ok(Bytes::from("part"))]).chain(stream::pending()),
        ))
    });
    assert_eq!(failed(&alice.contents(hasty, None).await), unavailable(504));
    assert!(alice.post(hasty, "init/exchange").try_send().await.is_err());
}

#[tokio::test]
async fn a_worker_without_a_version_method_is_only_forwarded_to() {
    let site = Site::start("").await;
    site.worker
        .on(rpc::VERSION, |_| async { failure(&Error::unimplemented("no").with_status(404)) });
    assert_eq!(user("alice").attach(&site.a).await.sees(&site.a).await, "alice shop 0");
    assert!(site.fleet.is_empty().await);
}

#[tokio::test]
async fn a_catalog_that_breaks_a_rule_or_a_limit_is_relayed_as_it_was_sent() {
    let site = Site::start("[limits]\nraw_bytes = '512KiB'").await;
    let invalid =
        pubgate_tests::fixtures::envelope("vgi.v3-3.0/refused/duplicate-id.arrow").to_vec();
    let wire = "vgi.v3/3.0".parse().unwrap();
    for (reason, body) in
        [("invalid", invalid), ("too_large", catalog(wire, "v", 2 << 20, None, 0))]
    {
        site.worker.reply_to(rpc::CONTENTS, body.clone());
        let client = Client { wire, ..user(reason) }.attach(&site.a).await;
        let loads = (0..6).map(|n| client.contents([&site.a, &site.b][n % 2], None).into_future());
        for answer in join_all(loads).await {
            assert!(answer.expect(200).body == body);
        }
        assert_eq!(site.fallbacks(reason).await, 6.0);
    }
    assert!(site.fleet.is_empty().await);

    site.worker.behave();
    site.fleet.clock.advance(Duration::from_secs(60));
    assert!(
        Client { wire, ..user("invalid") }
            .attach(&site.a)
            .await
            .catalog(&site.a)
            .await
            .etag
            .is_some()
    );
}

#[tokio::test]
async fn a_store_failure_at_any_call_still_gives_the_callers_catalog() {
    for failing in 0.. {
        let site = Site::start("[cache]\nrevalidate = '10m'").await;
        let mut calls = 0..;
        site.a.store.decide(move |_| (calls.next() >= Some(failing)).then(Effect::denied));
        let alice = user("alice").attach(&site.a).await;
        let catalog = alice.catalog(&site.a).await;
        assert_eq!((&*catalog.views[0].name, site.worker.builds()), ("alice shop 0", 1));
        if catalog.etag.is_some() {
            return assert!(failing > 6);
        }
        assert_eq!(site.count("contents", "result", "fallback").await, 1.0);

        site.a.store.heal();
        site.fleet.clock.advance(Duration::from_secs(30));
        assert!(alice.attach(&site.a).await.catalog(&site.a).await.etag.is_some());
    }
}

#[tokio::test]
async fn a_lost_object_is_built_again() {
    let site = Site::start("").await;
    let alice = user("alice").attach(&site.a).await;
    let held = alice.catalog(&site.a).await;
    site.fleet.store.repository().delete(&site.fleet.only_object().await).await.unwrap();
    assert_eq!((alice.catalog(&site.b).await, site.worker.builds()), (held, 2));
}

#[tokio::test]
async fn a_builder_who_leaves_passes_the_build_to_a_waiter() {
    let Site { worker, a, b, .. } = &Site::start("").await;
    let permits = Arc::new(Semaphore::new(0));
    worker.habits().permits = Some(permits.clone());
    let alice = user("alice").attach(a).await;
    let leaver = tokio::spawn(alice.contents(a, None).into_future());
    eventually("the first build begins", async || worker.builds() == 1).await;
    let waiter = tokio::spawn(alice.contents(b, None).into_future());
    leaver.abort();
    eventually("the second build begins", async || worker.builds() == 2).await;
    permits.add_permits(1);
    assert!(waiter.await.unwrap().cell().is_ok());
    assert_eq!((alice.sees(a).await, worker.builds()), ("alice shop 0".into(), 2));
}
