//! What passes between a caller and the worker, and what does not.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::Body;
use axum::http::StatusCode;
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::worker::arrow;
use super::*;

/// Sends a request exactly as it is written, which no HTTP library would.
async fn send(node: &Node, head: &str) -> TcpStream {
    let address = node.gateway.public_url().socket_addrs(|| None).unwrap()[0];
    let mut stream = TcpStream::connect(address).await.unwrap();
    let request = format!("{head}\r\nHost: gate.test\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    stream
}

async fn status(node: &Node, line: &str) -> String {
    let mut reply = [0; 12];
    send(node, &format!("{line} HTTP/1.1")).await.read_exact(&mut reply).await.unwrap();
    String::from_utf8_lossy(&reply[9..]).into_owned()
}

/// An endless stream, which counts its bytes. `count` has a second owner until the stream is dropped.
fn endless(count: &Arc<AtomicUsize>) -> impl Stream<Item = std::io::Result<Bytes>> + use<> {
    let (count, chunk) = (count.clone(), Bytes::from(vec![1; 1 << 16]));
    stream::repeat_with(move || {
        count.fetch_add(chunk.len(), Ordering::SeqCst);
        Ok(chunk.clone())
    })
}

/// Waits until a stream has begun and has stopped moving, and asserts that only buffers were filled.
async fn assert_held_back(count: &AtomicUsize) {
    let mut before = 0;
    eventually("the stream stops", async || {
        tokio::time::sleep(Duration::from_millis(200)).await;
        let now = count.load(Ordering::SeqCst);
        assert!(now < 96 << 20, "{now} bytes were taken");
        std::mem::replace(&mut before, now) == now && now > 0
    })
    .await;
}

#[tokio::test]
async fn no_path_leads_outside_the_workers_url() {
    let Site { worker, a, .. } = &Site::start("").await;
    worker.on("", |_| async { "here" });
    for rest in [
        "..",
        "../admin",
        "a/../../admin",
        "%2e%2e/admin",
        ".%2E/admin",
        "..%2fadmin",
        "..\\admin",
        "..%5cadmin",
        "%252e%252e/admin",
        "..;/admin",
        "./x",
        "a%0d%0ab",
        "%c0%ae%c0%ae/admin",
    ] {
        assert_eq!(status(a, &format!("GET {BASE}/{rest}")).await, "400", "{rest}");
    }
    assert_eq!(status(a, "TRACE /workers/shop/x").await, "405");
    for name in ["other", "shop@x", "..", "shop%2f.."] {
        assert_eq!(status(a, &format!("GET /workers/{name}/x")).await, "404", "{name}");
    }
    assert_eq!(worker.requests("").len(), 0);

    let other = Worker::start().await;
    let (origin, host) = (&other.origin, other.origin.trim_start_matches("http://"));
    for target in [
        BASE.to_owned(),
        format!("{BASE}/a%20b?q=../c"),
        format!("{BASE}//{host}/x"),
        format!("{BASE}/@{host}"),
        format!("{origin}{BASE}/x"),
    ] {
        assert_eq!(status(a, &format!("GET {target}")).await, "200", "{target}");
    }
    let reached = Vec::from_iter(worker.habits().requests.iter().map(|(uri, _)| uri.clone()));
    assert_eq!(
        reached,
        [
            "/base",
            "/base/a%20b?q=../c",
            &format!("/base/{host}/x"),
            &format!("/base/@{host}"),
            "/base/x"
        ]
    );
    assert_eq!(worker.requests("")[0]["host"], worker.origin.trim_start_matches("http://"));
    assert_eq!(other.requests("").len(), 0);
}

#[tokio::test]
async fn a_worker_that_is_only_pulled_from_is_not_served() {
    let worker = Worker::start().await;
    let settings = format!(
        "workers.shop = {{ url = '{}', catalog = 'c', namespace = 'n', scope = 's', wire = 'vgi.v2/2.2' }}",
        worker.origin
    );
    let node = Fleet::in_memory().await.set(&settings).start().await;
    assert_eq!(failed(&user("alice").contents(&node, None).await), (404, "NOT_FOUND".into()));
    assert_eq!(worker.requests("").len(), 0);
}

#[tokio::test]
async fn identity_headers_are_stripped_and_the_gateways_token_is_never_added() {
    let Site { worker, a, .. } =
        &Site::start("token = 'gateway'\nstrip_headers = ['X-Team-*']").await;
    let claims = [
        "x-forwarded-client-cert",
        "x_forwarded_client_cert",
        "vgi-proxy-proof",
        "x-forwarded-for",
        "forwarded",
        "x-real-ip",
        "x-ssl-client-cert",
        "tailscale-user-login",
        "vgi-forwarded-iroh-endpoint",
        "proxy-authorization",
        "x-team-lead",
        "x-hop",
    ];
    let alice = claims.iter().fold(user("alice"), |client, name| client.and(name, "root"));
    let alice = alice.and("connection", "X-Hop").attach(a).await;
    alice.sees(a).await;
    alice.post(a, "bind").await;
    assert_eq!(worker.requests("").len(), 4);
    for headers in worker.requests("") {
        assert!(headers.values().all(|value| value != "root"), "{headers:?}");
        assert_eq!(headers["authorization"], "Bearer alice");
    }
    Client::with("accept", "*/*").holding(&alice).contents(a, None).await.expect(401);
    assert!(!worker.requests("").last().unwrap().contains_key("authorization"));
}

#[tokio::test]
async fn cookies_sessions_and_capabilities_pass_both_ways_and_no_cookie_is_kept() {
    let Site { worker, a, .. } = &Site::start("").await;
    let alice = user("alice").and("cookie", "route=7").and("vgi-session", "s1").attach(a).await;
    let built = ["catalog_version=alice", "catalog_contents=alice"];
    for cookies in [&built[..], &built[..1]] {
        let answer = alice.contents(a, None).await;
        answer.cell().unwrap();
        assert_eq!(Vec::from_iter(answer.headers.get_all("set-cookie")), cookies);
        assert_eq!(answer.header("vgi-session"), Some("s1"));
        assert_eq!(answer.header("vgi-max-request-bytes"), Some("4096"));
        assert_eq!(answer.header("vgi-protocol-versions"), None, "these are not the gateway's own");
    }
    for headers in worker.requests("") {
        assert_eq!([&headers["cookie"], &headers["vgi-session"]], ["route=7", "s1"]);
    }
    user("bob").attach(a).await;
    assert!(!worker.requests("").last().unwrap().contains_key("cookie"));
}

#[tokio::test]
async fn requests_that_cannot_be_decoded_pass_byte_for_byte() {
    let Site { worker, fleet, a, .. } = &Site::start("").await;
    worker.on("", |request| async {
        let encoding = request.headers().get("content-encoding").cloned().unwrap();
        let body = axum::body::to_bytes(request.into_body(), usize::MAX).await.unwrap();
        ([("content-encoding", encoding)], arrow(body))
    });
    let pointer = reply::pointer(&format!("{}/upload", worker.origin), &"0".repeat(64));
    let large = Vec::from_iter((0..3 << 20).map(|n| (n % 251) as u8));
    for (rest, encoding, body) in [
        ("__upload_url__/init", "zstd", b"not zstd".to_vec()),
        ("vgi.v3/catalog_attach", "identity", pointer.clone()),
        ("vgi.v3/catalog_contents", "identity", pointer),
        ("vgi.v3/catalog_attach", "identity", large.clone()),
        ("vgi.v3/catalog_contents", "br", b"unknown".to_vec()),
        ("vgi.v9/catalog_contents", "gzip", b"later".to_vec()),
        ("vgi.v3/init/exchange", "zstd", large),
    ] {
        let call =
            a.public(Method::POST, &format!("{BASE}/{rest}")).header("content-encoding", encoding);
        let answer = call.body(body.clone()).await.expect(200);
        assert!(
            answer.body == body && answer.header("content-encoding") == Some(encoding),
            "{rest}"
        );
    }
    assert_eq!((worker.requests("").len(), fleet.keys("attachments").await.len()), (7, 0));
}

#[tokio::test]
async fn oauth_addresses_are_rewritten_and_no_redirect_is_followed() {
    let Site { worker, a, .. } = &Site::start("[urls]\nbase = 'https://gate.test/v'").await;
    let (origin, metadata) = (worker.origin.clone(), "/.well-known/oauth-protected-resource");
    let challenge = format!(r#"Bearer resource_metadata="{origin}{metadata}/base", client_id="c""#);
    worker.on("/bind", move |_| {
        std::future::ready((StatusCode::UNAUTHORIZED, [("www-authenticate", challenge.clone())]))
    });
    assert_eq!(
        user("nobody").post(a, "bind").await.expect(401).header("www-authenticate").unwrap(),
        format!(
            r#"Bearer resource_metadata="https://gate.test/v{metadata}/workers/shop", client_id="c""#
        )
    );

    let document = |base: &str| json!({"resource": base, "token_endpoint": format!("{base}/_oauth/token"), "authorization_servers": ["https://id.test"]});
    let own = document(&format!("{origin}/base"));
    worker.on("/.well-known/oauth-protected-resource/base", move |_| {
        std::future::ready(axum::Json(own.clone()))
    });
    let served = a.public(Method::GET, &format!("{metadata}{BASE}")).await.expect(200).json();
    assert_eq!(served, document("https://gate.test/v/workers/shop"));

    for (sent, expected) in [
        (format!("{origin}/base/next?a=b"), "https://gate.test/v/workers/shop/next?a=b"),
        ("/base".to_owned(), "https://gate.test/v/workers/shop"),
        ("/basement".to_owned(), "/basement"),
        ("next".to_owned(), "next"),
    ] {
        let cookie = "s=1; Domain=worker.test; Path=/base/_oauth/; HttpOnly".to_owned();
        let headers = [("location", sent), ("set-cookie", cookie)];
        worker.on("/callback", move |_| std::future::ready((StatusCode::FOUND, headers.clone())));
        let mut reply = String::new();
        send(a, "GET /workers/shop/_oauth/callback HTTP/1.1")
            .await
            .read_to_string(&mut reply)
            .await
            .unwrap();
        assert!(reply.contains(&format!("location: {expected}\r\n")), "{reply}");
        assert!(
            reply.contains("set-cookie: s=1; Path=/v/workers/shop/_oauth; HttpOnly\r\n"),
            "{reply}"
        );
    }
    assert_eq!(worker.requests("").len(), 6);
}

#[tokio::test]
async fn a_reply_streams_with_back_pressure_and_ends_when_its_caller_leaves() {
    let Site { worker, a, .. } = &Site::start("").await;
    let count = Arc::new(AtomicUsize::new(0));
    let source = parking_lot::Mutex::new(Some(endless(&count)));
    worker.on("/exchange", move |_| {
        std::future::ready(arrow(Body::from_stream(source.lock().take().unwrap())))
    });
    let mut caller = send(a, "POST /workers/shop/vgi.v3/init/exchange HTTP/1.1").await;
    assert_held_back(&count).await;
    let read = tokio::io::copy(&mut (&mut caller).take(128 << 20), &mut tokio::io::sink()).await;
    assert_eq!(read.unwrap(), 128 << 20);
    drop(caller);
    eventually("the worker's stream is dropped", async || Arc::strong_count(&count) == 1).await;
}

#[tokio::test]
async fn a_request_streams_with_back_pressure() {
    let Site { worker, a, .. } = &Site::start("").await;
    let (count, start) = (Arc::new(AtomicUsize::new(0)), Arc::new(tokio::sync::Notify::new()));
    let started = start.clone();
    worker.on("/exchange", move |request| {
        let started = started.clone();
        async move {
            started.notified().await;
            let chunks = request.into_body().into_data_stream();
            arrow(chunks.fold(0, async |sum, chunk| sum + chunk.unwrap().len()).await.to_string())
        }
    });
    let body = reqwest::Body::wrap_stream(endless(&count).take(2048));
    let upload = tokio::spawn(user("alice").post(a, "init/exchange").body(body).into_future());
    assert_held_back(&count).await;
    start.notify_one();
    assert_eq!(upload.await.unwrap().text(), (128 << 20).to_string());
}

#[tokio::test]
async fn a_caller_who_leaves_cancels_a_call_and_a_failed_one_is_not_sent_again() {
    let Site { worker, a, .. } = &Site::start("").await;
    let running = Arc::new(());
    let weak = Arc::downgrade(&running);
    worker.on("/bind", move |_| {
        let held = weak.upgrade();
        async move {
            let _held = held;
            std::future::pending::<()>().await
        }
    });
    let caller = send(a, "POST /workers/shop/vgi.v3/bind HTTP/1.1").await;
    eventually("the call arrives", async || Arc::strong_count(&running) == 2).await;
    drop(caller);
    eventually("the call is cancelled", async || Arc::strong_count(&running) == 1).await;

    // The attach leaves a connection in the pool, and the write's handler ends it without a reply.
    let alice = user("alice").attach(a).await;
    worker.on("/catalog_table_create", |_| async { std::panic::resume_unwind(Box::new(())) as () });
    assert_eq!(failed(&alice.post(a, "catalog_table_create").body("x").await).0, 502);
    assert_eq!(worker.requests("/catalog_table_create").len(), 1);
}
