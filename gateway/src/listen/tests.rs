//! How a listener treats peers that misbehave.

use std::net::Ipv4Addr;

use axum::http::StatusCode;
use axum::routing::put;
use tokio::io::AsyncWriteExt;

use super::*;

async fn connect(idle_timeout: Duration) -> TcpStream {
    let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into(), None).unwrap();
    let address = listener.local_addr();
    let router = Router::new().route("/", put(async || StatusCode::FORBIDDEN));
    tokio::spawn(listener.with_idle_timeout(idle_timeout).serve(router, CancellationToken::new()));
    TcpStream::connect(address).await.unwrap()
}

async fn reply_to(mut peer: TcpStream, request: &[u8]) -> String {
    peer.write_all(request).await.unwrap();
    let mut reply = String::new();
    timeout(Duration::from_secs(20), peer.read_to_string(&mut reply)).await.unwrap().unwrap();
    reply
}

#[tokio::test]
async fn a_peer_that_never_finishes_its_headers_is_dropped() {
    for request in ["", "PUT / HTTP/1.1\r\nHost:"] {
        assert_eq!(
            reply_to(connect(Duration::from_millis(50)).await, request.as_bytes()).await,
            ""
        );
    }
}

#[tokio::test]
async fn headers_past_the_limit_are_refused() {
    for (size, status) in [(MAX_HEADER_BYTES - 100, "403"), (MAX_HEADER_BYTES, "431")] {
        let request =
            format!("PUT / HTTP/1.1\r\nConnection: close\r\nX: {}\r\n\r\n", "x".repeat(size));
        let reply = reply_to(connect(Duration::from_secs(30)).await, request.as_bytes()).await;
        assert!(reply.starts_with(&format!("HTTP/1.1 {status}")), "{reply}");
    }
}

#[tokio::test]
async fn a_caller_that_sends_a_whole_body_before_reading_still_gets_the_refusal() {
    let mut request =
        format!("PUT / HTTP/1.1\r\nContent-Length: {}\r\n\r\n", 32 << 20).into_bytes();
    request.extend(vec![0; 32 << 20]);
    assert!(
        reply_to(connect(Duration::from_secs(30)).await, &request)
            .await
            .starts_with("HTTP/1.1 403")
    );
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_peer_that_stops_reading_its_reply_is_dropped() {
    let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into(), None).unwrap();
    let mut peer = TcpStream::connect(listener.local_addr()).await.unwrap();
    let stop = CancellationToken::new();
    let stopping = stop.clone();
    let router = Router::new().fallback(async move || {
        stopping.cancel();
        vec![0_u8; 64 << 20]
    });
    peer.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
    let drained = listener.with_idle_timeout(Duration::from_secs(1)).serve(router, stop);
    timeout(Duration::from_secs(20), drained).await.unwrap();
}

#[test]
fn a_wildcard_address_is_reached_on_loopback() {
    assert_eq!(local_url("0.0.0.0:1".parse().unwrap(), false).as_str(), "http://127.0.0.1:1/");
    assert_eq!(local_url("[::]:1".parse().unwrap(), true).as_str(), "https://[::1]:1/");
}

#[cfg(unix)]
#[tokio::test]
async fn connections_are_accepted_while_a_certificate_file_cannot_be_read() {
    let folder = tempfile::tempdir().unwrap();
    let tls = Tls { cert_file: folder.path().join("crt"), key_file: folder.path().join("key") };
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    std::fs::write(&tls.cert_file, issued.cert.pem()).unwrap();
    std::fs::write(&tls.key_file, issued.signing_key.serialize_pem()).unwrap();
    let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into(), Some(&tls)).unwrap();
    let url = listener.url();

    // Reading a named pipe blocks until its writer closes it, as a read on a hung mount does.
    std::fs::remove_file(&tls.cert_file).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(&tls.cert_file).status().unwrap().success());
    tokio::spawn(listener.serve(Router::new(), CancellationToken::new()));
    let _writer = tokio::fs::OpenOptions::new().write(true).open(&tls.cert_file).await.unwrap();

    let root = reqwest::Certificate::from_der(issued.cert.der()).unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([root]).build().unwrap();
    let reply = timeout(Duration::from_secs(10), client.get(url).send()).await;
    assert_eq!(reply.expect("the listener accepts").unwrap().status(), StatusCode::NOT_FOUND);
}

#[tokio::test]
async fn idle_connections_past_the_limit_make_way_for_a_new_caller() {
    let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into(), None).unwrap();
    let address = listener.local_addr();
    let router = Router::new().route("/", put(async |body: String| body));
    tokio::spawn(listener.with_max_connections(16).serve(router, CancellationToken::new()));
    let mut uploading = TcpStream::connect(address).await.unwrap();
    let head = "PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n";
    uploading.write_all(head.as_bytes()).await.unwrap();
    uploading.read_exact(&mut [0; 25]).await.unwrap();

    let mut idle = Vec::new();
    for sent in ["", "PUT / HT", "PUT / HTTP/1.1\r\n\r\n"].repeat(20) {
        idle.push(TcpStream::connect(address).await.unwrap());
        idle.last_mut().unwrap().write_all(sent.as_bytes()).await.unwrap();
    }
    let caller = TcpStream::connect(address).await.unwrap();
    let reply = reply_to(caller, b"PUT / HTTP/1.1\r\nConnection: close\r\n\r\n").await;
    assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
    assert_eq!(reply_to(idle.remove(0), b"").await, "");
    assert!(reply_to(uploading, b"ok").await.ends_with("\r\n\r\nok"));
}
