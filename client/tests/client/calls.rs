use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures::future::join_all;
use parking_lot::Mutex;
use pubgate_client::{Admin, Client, ErrorKind, Identity, TokenSource, Wire};
use serde_json::{Value, json};

use crate::mock::{
    Mock, TOKEN, descriptor, identity, json, problem, published, reply, with_header,
};

#[tokio::test]
async fn a_descriptor_is_revalidated_and_forgotten_once_it_is_gone() {
    let tagged = with_header(published(200), "etag", "\"d1\"");
    let mock =
        Mock::play([tagged, reply(304, &[], ""), problem(404, "not_published"), published(200)])
            .await;
    let client = mock.client();
    let first = client.descriptor(&identity()).await.unwrap().unwrap();
    assert_eq!(client.descriptor_no_cache(&identity()).await.unwrap(), Some(first));
    assert_eq!(client.descriptor(&identity()).await.unwrap(), None);
    client.descriptor(&identity()).await.unwrap();
    let seen = mock.seen();
    let sent = |name| seen.iter().map(|request| request.header(name)).collect::<Vec<_>>();
    assert_eq!(sent("if-none-match"), [None, Some("\"d1\""), Some("\"d1\""), None]);
    assert_eq!(sent("cache-control"), [None, Some("no-cache"), None, None]);
}

#[tokio::test]
async fn the_descriptor_cache_is_bounded() {
    let mock = Mock::play((0..3).map(|_| with_header(published(200), "etag", "\"d\""))).await;
    let client = mock.builder().cache_size(NonZeroUsize::MIN).build().unwrap();
    for scope in ["a", "b", "a"] {
        client.descriptor(&identity().in_scope(Some(scope))).await.unwrap();
    }
    assert_eq!(mock.seen()[2].header("if-none-match"), None);
}

#[tokio::test]
async fn callers_text_and_a_path_prefix_arrive_as_they_are() {
    let mock = Mock::play([published(200)]).await;
    let client = Client::new(format!("{}/behind/proxy/", mock.url), TOKEN).unwrap();
    let text = "a b&scope=c+%2F#é\n";
    client.descriptor(&Identity::shared("shop", text, 1, Wire::REFERENCE, "all")).await.unwrap();
    let climbing = client.descriptor(&Identity::shared("..", "r", 1, Wire::REFERENCE, "all")).await;
    assert_eq!(climbing.unwrap_err().kind(), ErrorKind::InvalidRequest);
    let [seen] = &mock.seen()[..] else { panic!("{:?}", mock.calls()) };
    assert_eq!(seen.uri.path(), "/behind/proxy/v1/catalogs/shop/publication");
    assert_eq!(
        (seen.query("revision").unwrap(), seen.query("scope").unwrap()),
        (text.into(), "all".into())
    );
}

#[tokio::test]
async fn only_outages_are_retried_and_a_proxys_404_is_not_unpublished() {
    for (response, kind, requests) in [
        (problem(400, "invalid_request"), ErrorKind::InvalidRequest, 1),
        (problem(401, "unauthenticated"), ErrorKind::Denied, 1),
        (problem(403, "forbidden"), ErrorKind::Denied, 1),
        (reply(404, &[], "<h1>Not Found</h1>"), ErrorKind::InvalidRequest, 1),
        (reply(200, &[], "<h1>Welcome</h1>"), ErrorKind::InvalidRequest, 1),
        (reply(307, &[("location", "/elsewhere")], ""), ErrorKind::InvalidRequest, 1),
        (problem(413, "too_large"), ErrorKind::TooLarge, 1),
        (problem(502, "fetch_failed"), ErrorKind::Source, 1),
        (reply(502, &[], "Bad Gateway"), ErrorKind::Unavailable, 2),
        (problem(429, "a_new_code"), ErrorKind::Unavailable, 2),
        (problem(503, "outcome_unknown"), ErrorKind::Unavailable, 2),
    ] {
        let mock = Mock::play([response, problem(503, "store_unavailable")]).await;
        let error =
            mock.builder().retries(1).build().unwrap().descriptor(&identity()).await.unwrap_err();
        assert_eq!((error.kind(), mock.seen().len()), (kind, requests), "{error}");
    }
}

#[tokio::test]
async fn retry_after_is_waited_for_unless_it_is_too_long() {
    let busy = |seconds| with_header(problem(429, "busy"), "retry-after", seconds);
    let mock = Mock::play([busy("1"), busy("3600")]).await;
    let started = Instant::now();
    let error =
        mock.builder().retries(5).build().unwrap().descriptor(&identity()).await.unwrap_err();
    assert!(started.elapsed() >= Duration::from_secs(1));
    assert_eq!((error.retry_after(), mock.seen().len()), (Some(Duration::from_secs(3600)), 2));
}

#[tokio::test]
async fn a_refused_token_is_refreshed_once() {
    let issued = Arc::new(AtomicUsize::new(0));
    let source = TokenSource::callback(move || {
        std::future::ready(Ok::<_, String>(format!("t{}", issued.fetch_add(1, Ordering::Relaxed))))
    });
    let refused = || problem(401, "unauthenticated");
    let mock = Mock::play([refused(), published(200), refused(), refused()]).await;
    let client = Client::new(&mock.url, source).unwrap();
    client.descriptor(&identity()).await.unwrap();
    assert_eq!(client.descriptor(&identity()).await.unwrap_err().kind(), ErrorKind::Denied);
    let sent: Vec<_> =
        mock.seen().iter().map(|seen| seen.header("authorization").unwrap().to_owned()).collect();
    assert_eq!(sent, ["Bearer t0", "Bearer t1", "Bearer t1", "Bearer t2"]);
}

/// A token callback whose first call does as `first` does, and whose later calls succeed.
fn callback_after<F>(first: fn() -> F) -> (TokenSource, Arc<AtomicUsize>)
where
    F: Future<Output = Result<String, String>> + Send + 'static,
{
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let source = TokenSource::callback(move || {
        let is_first = counter.fetch_add(1, Ordering::Relaxed) == 0;
        async move { if is_first { first().await } else { Ok(TOKEN.to_owned()) } }
    });
    (source, calls)
}

#[tokio::test]
async fn a_failing_token_callback_is_one_outage_for_all_its_waiters_and_is_retried() {
    let fail = || async {
        tokio::time::sleep(Duration::from_millis(20)).await;
        Err("the vault\nis sealed".to_owned())
    };
    let (mock, shop) = (Mock::play([published(200)]).await, identity());
    let (source, calls) = callback_after(fail);
    let client = Client::builder(&mock.url, source).retries(0).build().unwrap();
    for outcome in join_all((0..3).map(|_| client.descriptor(&shop))).await {
        let error = outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        assert_eq!(error.to_string(), "the token callback failed: the vault\\nis sealed");
    }
    assert_eq!(calls.load(Ordering::Relaxed), 1);

    let retrying = Client::builder(&mock.url, callback_after(fail).0).retries(1).build().unwrap();
    assert!(retrying.descriptor(&shop).await.unwrap().is_some());
}

#[tokio::test]
async fn a_hung_token_callback_is_an_outage_and_is_called_again() {
    let (mock, shop) = (Mock::play([published(200)]).await, identity());
    let (source, calls) = callback_after(std::future::pending);
    let builder = Client::builder(&mock.url, source).retries(0);
    let hasty = builder.clone().timeout(Duration::from_millis(50));
    let (client, admin) = (hasty.clone().build().unwrap(), hasty.build_admin().unwrap());
    let both = async { tokio::join!(admin.list(None), client.descriptor(&shop)) };
    let (list, descriptor) = tokio::time::timeout(Duration::from_secs(20), both).await.unwrap();
    assert_eq!(list.unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(descriptor.unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(calls.load(Ordering::Relaxed), 1);
    assert!(builder.build().unwrap().descriptor(&shop).await.unwrap().is_some());
}

#[tokio::test]
async fn a_token_file_is_read_as_editors_save_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("token");
    let mock = Mock::play([published(200)]).await;
    let client = Client::new(&mock.url, TokenSource::file(&path)).unwrap();
    let missing = client.descriptor(&identity()).await.unwrap_err();
    assert!(
        missing.kind() == ErrorKind::Denied && missing.to_string().contains(path.to_str().unwrap())
    );
    std::fs::write(&path, "\u{feff}abc\r\n").unwrap();
    client.descriptor(&identity()).await.unwrap();
    assert_eq!(mock.seen()[0].header("authorization"), Some("Bearer abc"));
}

#[tokio::test]
async fn an_upload_is_compressed_when_that_pays_and_reports_its_progress() {
    let repetitive = vec![7; 1 << 20];
    let noise: Vec<u8> = (0..10_000_u32)
        .flat_map(|n| hex::decode(crate::mock::sha256(&n.to_le_bytes())).unwrap())
        .collect();
    let mock = Mock::play([published(201), published(200)]).await;
    let reports = Arc::new(Mutex::new(Vec::new()));
    let sink = reports.clone();
    let client = mock
        .builder()
        .compress(true)
        .build()
        .unwrap()
        .with_progress(move |progress| sink.lock().push((progress.done, progress.total)));
    assert!(client.publish(&identity(), repetitive.clone()).await.unwrap().created);
    reports.lock().clear();
    assert!(!client.publish(&identity(), noise.clone()).await.unwrap().created);
    let seen = mock.seen();
    assert_eq!(
        [seen[0].header("content-encoding"), seen[1].header("content-encoding")],
        [Some("zstd"), None]
    );
    assert!(zstd::decode_all(&seen[0].body[..]).unwrap() == repetitive && seen[1].body == noise);
    assert_eq!(seen[1].header("content-length"), Some("320000"));
    assert_eq!(*reports.lock(), [(262_144, Some(320_000)), (320_000, Some(320_000))]);
}

#[tokio::test]
async fn a_dead_object_url_leads_to_a_recheck_and_gets_no_token() {
    let store = Mock::play([reply(403, &[], ""), reply(200, &[], "envelope")]).await;
    let gateway = Mock::play((0..2).map(|_| json(200, descriptor(&store.url, b"envelope")))).await;
    let (_, envelope) = gateway.client().fetch(&identity()).await.unwrap().unwrap();
    assert_eq!(envelope, "envelope");
    assert_eq!(gateway.seen()[1].header("cache-control"), Some("no-cache"));
    assert!(store.seen().iter().all(|seen| seen.header("authorization").is_none()));
}

#[tokio::test]
async fn nothing_that_can_be_printed_holds_a_secret_or_a_control_character() {
    let mut mistyped = descriptor("", b"");
    mistyped["raw_size"] = json!("secret");
    let forged = json!({"code": "forbidden", "detail": "no\n\u{1b}[2J", "request_id": "r"});
    let mock = Mock::play([published(200), json(200, mistyped), json(403, forged)]).await;
    let client = mock.client();
    let mut shown = format!("{client:?} {:?} {:?}", mock.builder(), mock.builder().build_admin());
    for _ in 0..3 {
        shown += &client
            .descriptor(&identity())
            .await
            .map_or_else(|e| format!("{e} {e:?}"), |d| format!("{d:?}"));
    }
    shown +=
        &format!("{:?}", Client::new("https://user:secret@gateway.example", TOKEN).unwrap_err());
    shown += &format!(
        "{:?}",
        Client::new(&mock.url, "Bearer secret").unwrap().descriptor(&identity()).await
    );
    assert!(!shown.contains("secret") && !shown.contains(char::is_control), "{shown}");
}

#[tokio::test]
async fn admin_calls_follow_their_cursors() {
    let warmed = |outcome, next: Value| {
        json(200, json!({"results": [{"key": "k", "outcome": outcome}], "next_cursor": next}))
    };
    let mock = Mock::play([
        warmed("warm", json!("w2")),
        warmed("thawed", Value::Null),
        json(200, json!({"checked": 2, "damaged": [], "next_cursor": "v2"})),
        json(200, json!({"checked": 3, "damaged": [], "next_cursor": null})),
        json(200, json!({"publications": [], "next_cursor": "l 2"})),
        json(200, json!({"publications": [], "next_cursor": null})),
    ])
    .await;
    let admin = Admin::new(&mock.url, TOKEN).unwrap();
    let results = admin.warm_namespace("shop").await.unwrap();
    assert_eq!(
        results.iter().map(|result| result.outcome.to_string()).collect::<Vec<_>>(),
        ["warm", "thawed"]
    );
    assert_eq!(admin.verify(None, true).await.unwrap().checked, 5);
    admin.list(Some("shop")).await.unwrap();
    let seen = mock.seen();
    let body = |index: usize| serde_json::from_slice::<Value>(&seen[index].body).unwrap();
    assert_eq!(body(1), json!({"namespace": "shop", "cursor": "w2"}));
    assert_eq!(body(3), json!({"repair": true, "cursor": "v2"}));
    assert_eq!(seen[5].query("cursor").as_deref(), Some("l 2"));
}
