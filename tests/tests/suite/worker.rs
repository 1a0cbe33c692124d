//! The Rust client against real gateways.

use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use futures::future::join_all;
use pubgate_catalog::Header;
use pubgate_catalog::reply::{self, Reply};
use pubgate_client::fetch::{Expected, FetchPolicy, Fetcher};
use pubgate_client::{Admin, Answer, Builder, Client, Error, ErrorKind, Identity, OnFailure};
use pubgate_tests::fixtures::{attached, envelope, shared, shop, tiny};
use pubgate_tests::gateway::{DAY, Fleet, Node, full_access_token};
use pubgate_tests::on_every_store;
use pubgate_tests::stores::{CallKind, Effect, TestStore};

on_every_store!(
    forty_eight_cold_workers_over_three_replicas_make_one_build_and_one_upload,
    the_client_publishes_and_fetches_and_the_admin_retires,
);

fn settings(node: &Node) -> Builder {
    Client::builder(node.gateway.public_url(), full_access_token())
}

fn client(node: &Node) -> Client {
    settings(node).build().unwrap()
}

fn admin(node: &Node) -> Admin {
    Admin::new(node.gateway.internal_url(), full_access_token()).unwrap()
}

async fn answer(client: &Client, identity: &Identity, built: Bytes) -> Result<Answer, Error> {
    client.answer(|| async { Ok(identity.clone()) }, |_| async { Ok(built) }, None).await
}

/// Follows an RPC reply as a worker's caller does.
async fn follow(rpc_reply: &[u8]) -> Bytes {
    let Ok(Reply::Pointer { url, sha256: Some(sha256) }) = reply::read(rpc_reply) else {
        panic!("not a pointer");
    };
    Fetcher::new(FetchPolicy::new()).unwrap().fetch(&url, &Expected::new(sha256)).await.unwrap()
}

async fn forty_eight_cold_workers_over_three_replicas_make_one_build_and_one_upload(
    store: &TestStore,
) {
    let fleet = Fleet::on(store);
    let replicas = join_all((0..3).map(|_| fleet.start())).await;
    let builds = AtomicUsize::new(0);
    let identify = || async { Ok::<_, Error>(shared("r1")) };
    let build = |_| async {
        builds.fetch_add(1, Ordering::Relaxed);
        Ok(shop())
    };
    let workers: Vec<_> = replicas.iter().cycle().take(48).map(client).collect();
    let answers = join_all(workers.iter().map(|worker| worker.answer(identify, build, None))).await;

    let uploads: usize = replicas.iter().map(|node| node.store.count(CallKind::PutObject)).sum();
    assert_eq!((builds.into_inner(), uploads), (1, 1));
    let contents = shop();
    for answer in answers {
        assert!(follow(&answer.unwrap().into_reply()).await == contents);
    }
}

async fn the_client_publishes_and_fetches_and_the_admin_retires(store: &TestStore) {
    let node = Fleet::on(store).start().await;
    let (client, admin) = (settings(&node).compress(true).build().unwrap(), admin(&node));
    let identity = shared("a b&scope=c+é");
    assert_eq!(client.fetch(&identity).await.unwrap(), None);

    let first = client.publish(&identity, shop()).await.unwrap();
    let second = client.publish(&identity, tiny("other")).await.unwrap();
    assert_eq!([first.created, first.diverged], [true, false]);
    assert_eq!([second.created, second.diverged], [false, true]);
    let (descriptor, contents) = client.fetch(&identity).await.unwrap().unwrap();
    assert!(contents == shop() && descriptor == first.descriptor);
    assert!(follow(&client.reply(&identity, None).await.unwrap().unwrap()).await == contents);
    let unchanged = client.reply(&identity, descriptor.etag.as_deref()).await.unwrap().unwrap();
    assert!(Header::read(&unchanged).unwrap().not_modified);

    assert_eq!(admin.list(Some("shop")).await.unwrap()[0].identity, identity);
    assert_eq!(admin.warm_identity(&identity).await.unwrap()[0].outcome.to_string(), "warm");
    let verified = admin.verify(None, false).await.unwrap();
    assert_eq!((verified.checked, verified.damaged.len()), (1, 0));
    for was_live in [true, false] {
        let retired = admin.invalidate("shop", &descriptor.key, &descriptor.manifest_id).await;
        assert_eq!(retired.unwrap(), was_live);
    }
    assert_eq!(client.descriptor(&identity).await.unwrap(), None);
    assert_eq!(admin.list(None).await.unwrap(), []);
    assert_eq!(admin.list_all(None).await.unwrap()[0].state.to_string(), "invalidated");
}

#[tokio::test]
async fn a_builder_that_fails_passes_the_lease_to_a_waiter() {
    let fleet = Fleet::in_memory().await;
    let replicas = [fleet.start().await, fleet.start().await];
    let builds = AtomicUsize::new(0);
    let identify = || async { Ok(shared("r1")) };
    let build = |_| async {
        match builds.fetch_add(1, Ordering::Relaxed) {
            0 => anyhow::bail!("the warehouse is down"),
            1 => Ok(envelope("vgi.v3-3.0/shop-v1.arrow")),
            _ => Ok(shop()),
        }
    };
    let workers: Vec<_> = replicas.iter().cycle().take(8).map(client).collect();
    let answers = join_all(workers.iter().map(|worker| worker.answer(identify, build, None))).await;
    let pointers = answers.iter().filter(|answer| matches!(answer, Ok(Answer::Pointer(_)))).count();
    assert_eq!((builds.into_inner(), pointers), (3, 6));
}

#[tokio::test]
async fn a_refusal_for_size_arrives_as_such_while_the_body_is_still_being_sent() {
    let node = Fleet::in_memory().await.set("limits.raw_bytes = '1MiB'").start().await;
    let client = settings(&node).retries(0).build().unwrap();
    let huge = Bytes::from(vec![0; 64 << 20]);
    for _ in 0..20 {
        let error = client.publish(&shared("r1"), huge.clone()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TooLarge, "{error}");
    }
}

#[tokio::test]
async fn while_the_store_is_down_only_an_inline_worker_answers() {
    let node = Fleet::in_memory().await.start().await;
    node.store.always(|_| true, Effect::denied());
    let worker = |choice| settings(&node).retries(0).on_failure(choice).build().unwrap();
    let rejected = answer(&worker(OnFailure::Reject), &shared("r1"), shop()).await;
    assert_eq!(rejected.unwrap_err().kind(), ErrorKind::Unavailable);
    let inline = answer(&worker(OnFailure::Inline), &shared("r1"), shop()).await;
    assert_eq!(inline.unwrap(), Answer::Inline(shop()));
}

#[tokio::test]
async fn the_admin_sums_what_the_collector_removes() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    for handle in ["a", "b", "c"] {
        answer(&client(&node), &attached(handle), tiny(handle)).await.unwrap();
    }
    fleet.clock.advance(10 * DAY);
    for (dry_run, objects) in [(true, 3), (false, 3), (true, 0)] {
        assert_eq!(admin(&node).gc(dry_run).await.unwrap().objects, objects);
    }
}

#[tokio::test]
async fn a_private_ca_is_trusted_only_when_given() {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let (cert, key) = (folder.path().join("cert.pem"), folder.path().join("key.pem"));
    std::fs::write(&cert, issued.cert.pem()).unwrap();
    std::fs::write(&key, issued.signing_key.serialize_pem()).unwrap();
    let tls = format!("server.tls = {{ cert_file = {cert:?}, key_file = {key:?} }}");
    let fleet = Fleet::in_memory().await.set(&tls).set(&format!("fetch.ca_file = {cert:?}"));
    let node = fleet.start().await;

    let trusting = settings(&node).trust_ca(issued.cert.pem()).build().unwrap();
    let descriptor = trusting.publish(&shared("r1"), shop()).await.unwrap().descriptor;
    assert!(descriptor.url.starts_with("https://"));
    assert!(trusting.download(&descriptor).await.unwrap() == shop());
    let error =
        settings(&node).retries(0).build().unwrap().download(&descriptor).await.unwrap_err();
    assert!(error.to_string().contains("certificate"), "{error}");
}
