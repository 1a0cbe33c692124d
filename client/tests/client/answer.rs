use std::future::{pending, ready};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::response::Response;
use pubgate_client::catalog::synthetic;
use pubgate_client::{Answer, Client, Error, ErrorKind, Identity, OnFailure, Wire};
use serde_json::json;

use crate::mock::{Mock, identity, json, problem, published, reply};

#[derive(Debug, PartialEq)]
enum Failure {
    Worker(&'static str),
    Gateway(ErrorKind),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Gateway(error.kind())
    }
}

type Outcome<T> = Result<T, Failure>;

fn envelope() -> Vec<u8> {
    synthetic::catalog(2, Wire::REFERENCE)
}

fn unpublished() -> Response {
    problem(404, "not_published")
}

/// A lease whose expiry is already past, so that the client renews it as early as it can.
fn granted() -> Response {
    json(201, json!({"lease": "mine", "expires_at": "2020-01-01T00:00:00Z"}))
}

fn released() -> Response {
    reply(204, &[], "")
}

async fn steady() -> Outcome<Identity> {
    Ok(identity())
}

async fn build(_: Identity) -> Outcome<Vec<u8>> {
    Ok(envelope())
}

async fn no_build(_: Identity) -> Outcome<Vec<u8>> {
    Err(Failure::Worker("the build failed"))
}

/// An `identify` callback that returns another revision from call number `call` onwards.
fn moving_at(call: usize) -> impl Fn() -> std::future::Ready<Outcome<Identity>> {
    let calls = AtomicUsize::new(1);
    move || {
        let revision = if calls.fetch_add(1, Ordering::Relaxed) < call { "r1" } else { "r2" };
        ready(Ok(Identity::shared("shop", revision, 1, Wire::REFERENCE, "everyone")))
    }
}

fn inlining(mock: &Mock) -> Client {
    mock.builder().on_failure(OnFailure::Inline).build().unwrap()
}

#[tokio::test]
async fn a_published_catalog_costs_one_request_and_no_build() {
    let mock = Mock::play([published(200), published(200)]).await;
    let other = mock.client().answer(steady, no_build, Some("e0")).await;
    assert!(matches!(other, Ok(Answer::Pointer(_))), "{other:?}");
    let same = mock.client().answer(steady, no_build, Some("e1")).await;
    assert_eq!(same, Ok(Answer::NotModified { catalog_version: 1, etag: "e1".into() }));
    assert_eq!(mock.calls(), ["GET publication"; 2]);
}

#[tokio::test]
async fn a_caller_that_fails_authentication_reaches_nothing() {
    let mock = Mock::play([published(200)]).await;
    let outcome =
        inlining(&mock).answer(|| ready(Err(Failure::Worker("bad handle"))), build, None).await;
    assert_eq!((outcome, mock.seen().len()), (Err(Failure::Worker("bad handle")), 0));
}

#[tokio::test]
async fn a_waiter_gets_the_builders_pointer_without_building() {
    let mock =
        Mock::play([unpublished(), reply(202, &[("retry-after", "0")], ""), published(200)]).await;
    assert!(matches!(mock.client().answer(steady, no_build, None).await, Ok(Answer::Pointer(_))));
    assert_eq!(mock.calls(), ["GET publication", "POST lease", "POST lease"]);
}

#[tokio::test]
async fn a_waiter_gives_up_rather_than_build_without_the_lease() {
    let mock = Mock::play([unpublished(), reply(202, &[("retry-after", "1")], "")]).await;
    let client = mock.builder().build_wait(Duration::ZERO).build().unwrap();
    assert_eq!(
        client.answer(steady, build, None).await,
        Err(Failure::Gateway(ErrorKind::Unavailable))
    );
}

#[tokio::test]
async fn the_lease_is_renewed_during_a_long_build_and_ends_with_the_upload() {
    let mock = Mock::play([unpublished(), granted(), granted(), published(201)]).await;
    let slow = |identity| async {
        mock.until_asked(3).await;
        build(identity).await
    };
    assert!(matches!(mock.client().answer(steady, slow, None).await, Ok(Answer::Pointer(_))));
    assert_eq!(mock.calls(), ["GET publication", "POST lease", "POST lease", "PUT publication"]);
    assert!(mock.seen()[2..].iter().all(|seen| seen.query("lease").as_deref() == Some("mine")));
}

#[tokio::test]
async fn a_failed_build_or_a_moved_identity_releases_the_lease_and_publishes_nothing() {
    let mock = Mock::play((0..2).flat_map(|_| [unpublished(), granted(), released()])).await;
    let client = inlining(&mock);
    assert_eq!(
        client.answer(steady, no_build, None).await,
        Err(Failure::Worker("the build failed"))
    );
    assert_eq!(
        client.answer(moving_at(2), build, None).await,
        Err(Failure::Gateway(ErrorKind::Conflict))
    );
    assert_eq!(mock.calls(), ["GET publication", "POST lease", "DELETE lease"].repeat(2));
}

#[tokio::test]
async fn an_identity_that_moves_during_a_wait_or_an_upload_gets_no_pointer() {
    let mock =
        Mock::play([unpublished(), published(200), unpublished(), granted(), published(201)]).await;
    for call in [2, 3] {
        let outcome = mock.client().answer(moving_at(call), build, None).await;
        assert_eq!(outcome, Err(Failure::Gateway(ErrorKind::Conflict)));
    }
}

#[tokio::test]
async fn a_cancelled_call_releases_its_lease() {
    let mock = Mock::play([unpublished(), granted(), released()]).await;
    let (building, started) = tokio::sync::oneshot::channel();
    let endless = move |_| {
        building.send(()).unwrap();
        pending::<Outcome<Vec<u8>>>()
    };
    let client = mock.client();
    let call = tokio::spawn(async move { client.answer(steady, endless, None).await });
    started.await.unwrap();
    call.abort();
    mock.until_asked(3).await;
    assert_eq!(mock.calls()[2], "DELETE lease");
}

#[tokio::test]
async fn inline_is_only_for_outages_and_size_and_only_when_chosen() {
    for (status, code, kind, may_inline) in [
        (503, "store_unavailable", ErrorKind::Unavailable, true),
        (413, "too_large", ErrorKind::TooLarge, true),
        (422, "invalid_catalog", ErrorKind::InvalidCatalog, false),
        (401, "unauthenticated", ErrorKind::Denied, false),
        (403, "forbidden", ErrorKind::Denied, false),
    ] {
        let script =
            (0..2).flat_map(|_| [unpublished(), granted(), problem(status, code), released()]);
        let mock = Mock::play(script).await;
        assert_eq!(mock.client().answer(steady, build, None).await, Err(Failure::Gateway(kind)));
        let expected = if may_inline {
            Ok(Answer::Inline(envelope().into()))
        } else {
            Err(Failure::Gateway(kind))
        };
        assert_eq!(inlining(&mock).answer(steady, build, None).await, expected);
        assert_eq!(
            mock.calls(),
            ["GET publication", "POST lease", "PUT publication", "DELETE lease"].repeat(2)
        );
    }
}

#[tokio::test]
async fn during_an_outage_an_inline_answer_is_still_checked() {
    let mock = Mock::play((0..4).map(|_| problem(503, "store_unavailable"))).await;
    let client = inlining(&mock);
    let invalid = Err(Failure::Gateway(ErrorKind::InvalidCatalog));
    let other_version =
        || ready(Ok(Identity::shared("shop", "r1", 2, Wire::REFERENCE, "everyone")));
    assert_eq!(client.answer(steady, build, None).await.unwrap().into_reply(), envelope());
    assert_eq!(client.answer(steady, |_| ready(Ok("no envelope")), None).await, invalid);
    assert_eq!(client.answer(other_version, build, None).await, invalid);
    assert_eq!(
        client.answer(moving_at(2), build, None).await,
        Err(Failure::Gateway(ErrorKind::Conflict))
    );
}
