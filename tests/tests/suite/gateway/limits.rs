//! Size limits, the memory budget, and uploads that stall.

use std::io::Write;

use pubgate_tests::fixtures::{shared, shop, tiny};
use pubgate_tests::gateway::{Fleet, Node, eventually, token};
use pubgate_tests::stores::{CallKind, Effect};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const IN_FLIGHT: &str = "pubgate_in_flight_bytes";

/// Sends a PUT's headers and the start of its body, and no more.
async fn begin_upload(node: &Node, subject: &str, headers: &str, start: &[u8]) -> TcpStream {
    let address = node.gateway.public_url().socket_addrs(|| None).unwrap();
    let mut stream = TcpStream::connect(&address[..]).await.unwrap();
    let head = format!(
        "PUT /v1/catalogs/shop/publication?revision=r&version=1&wire=vgi.v3/3.2&scope=s HTTP/1.1\r\n\
         host: test\r\nauthorization: Bearer {}\r\n{headers}\r\n\r\n",
        token(subject, "shop", &["publish"])
    );
    stream.write_all(&[head.as_bytes(), start].concat()).await.unwrap();
    stream
}

/// Begins an upload of 1 MiB, and holds its last byte back.
async fn hold_a_mebibyte(node: &Node, subject: &str) -> TcpStream {
    begin_upload(node, subject, "content-length: 1048576", &vec![0; (1 << 20) - 1]).await
}

async fn status_of(mut stream: TcpStream) -> String {
    let mut line = [0; 12];
    stream.read_exact(&mut line).await.unwrap();
    String::from_utf8_lossy(&line[9..]).into_owned()
}

#[tokio::test]
async fn a_body_past_a_limit_is_refused_before_the_rest_of_it_is_sent() {
    let fleet =
        Fleet::in_memory().await.set("limits = { raw_bytes = '1MiB', stored_bytes = '64KiB' }");
    let node = fleet.start().await;
    let zeros = vec![0; 2 << 20];
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(&zeros).unwrap();
    for (headers, start) in [
        ("content-length: 1048577", vec![]),
        ("content-length: 65537\r\ncontent-encoding: zstd", vec![]),
        (
            "content-length: 60000\r\ncontent-encoding: zstd",
            zstd::encode_all(&zeros[..], 1).unwrap(),
        ),
        ("content-length: 60000\r\ncontent-encoding: gzip", gzip.finish().unwrap()),
        ("transfer-encoding: chunked", [b"300000\r\n", &zeros[..(1 << 20) + 1]].concat()),
    ] {
        assert_eq!(
            status_of(begin_upload(&node, "a", headers, &start).await).await,
            "413",
            "{headers}"
        );
    }
    eventually("the budget is whole", async || node.metric(IN_FLIGHT).await == 0.0).await;
    assert!(fleet.is_empty().await);
}

#[tokio::test]
async fn the_limits_are_exact_and_the_stored_one_holds_for_what_the_gateway_compresses() {
    let size = shop().len();
    let limited = async |limits: String| {
        Fleet::in_memory().await.set(&limits).start().await.put(&shared("r"), shop()).await
    };
    let stored = limited(format!("limits.raw_bytes = {size}")).await.descriptor().stored_size;
    limited(format!("limits.raw_bytes = {}", size - 1)).await.refused(413, "too_large");
    limited(format!("limits.stored_bytes = {stored}")).await.expect(201);
    limited(format!("limits.stored_bytes = {}", stored - 1)).await.refused(413, "too_large");
}

#[tokio::test]
async fn a_body_that_is_not_in_its_encoding_is_refused() {
    let node = Fleet::in_memory().await.start().await;
    let put = |encoding, body: &[u8]| {
        node.put(&shared("r"), body.to_vec()).header("content-encoding", encoding)
    };
    let frame = zstd::encode_all(&shop()[..], 1).unwrap();
    put("br", &shop()).await.refused(415, "unsupported_encoding");
    put("zstd, gzip", &frame).await.refused(415, "unsupported_encoding");
    for (encoding, body) in [
        ("zstd", &shop()[..]),
        ("gzip", &frame),
        ("zstd", &frame[..frame.len() - 1]),
        ("zstd", &[&frame[..], b"trailing"].concat()),
        ("gzip", b""),
        ("identity", &frame),
    ] {
        put(encoding, body).await.refused(422, "invalid_catalog");
    }
}

#[tokio::test]
async fn one_subject_cannot_hold_the_whole_budget_and_a_disconnect_frees_its_reservation() {
    let limits = "limits = { raw_bytes = '1MiB', stored_bytes = '1MiB', in_flight_bytes = '2MiB' }";
    let node = Fleet::in_memory().await.set(limits).start().await;
    node.publish(&shared("warm"), shop()).await;
    let slow = hold_a_mebibyte(&node, "slow").await;
    eventually("it is admitted", async || node.metric(IN_FLIGHT).await == 1_048_576.0).await;

    let again = || node.put(&shared("a"), tiny("a")).token(token("slow", "shop", &["publish"]));
    again().await.refused(429, "busy");
    node.publish(&shared("b"), tiny("b")).await;
    node.get(&shared("warm")).await.expect(200);
    drop(slow);
    again().await.expect(201);
}

#[tokio::test]
async fn slow_uploads_leave_room_to_recover_what_is_published() {
    let limits = "limits = { raw_bytes = '1MiB', stored_bytes = '1MiB', in_flight_bytes = '4MiB' }";
    let fleet = Fleet::in_memory().await.set(limits);
    let published = fleet.start().await.publish(&shared("cold"), shop()).await;
    let (node, mut slow) = (fleet.start().await, Vec::new());
    for subject in ["a", "b", "c"] {
        slow.push(hold_a_mebibyte(&node, subject).await);
    }
    eventually("they are admitted", async || node.metric(IN_FLIGHT).await == 3_145_728.0).await;
    let last = begin_upload(&node, "d", "content-length: 1048576", b"x").await;
    assert_eq!(status_of(last).await, "429");
    assert_eq!(node.get(&shared("cold")).await.descriptor().manifest_id, published.manifest_id);
}

#[tokio::test]
async fn a_stalled_upload_times_out_and_frees_its_reservation() {
    let node = Fleet::in_memory().await.set("limits.upload_stall = '100ms'").start().await;
    let stalled = begin_upload(&node, "a", "content-length: 1000000", b"x").await;
    assert_eq!(status_of(stalled).await, "408");
    assert_eq!(node.metric(IN_FLIGHT).await, 0.0);
}

#[tokio::test]
async fn a_publisher_that_fills_the_budget_makes_room_to_verify_the_winner() {
    let size = shop().len();
    let limits = format!(
        "limits = {{ raw_bytes = {size}, stored_bytes = {size}, in_flight_bytes = {size} }}"
    );
    let fleet = Fleet::in_memory().await.set(&limits);
    let winner = fleet.start().await.publish(&shared("r"), shop()).await;
    let late = fleet.start().await.put(&shared("r"), shop()).await.expect(200);
    assert_eq!(late.descriptor().manifest_id, winner.manifest_id);
}

#[tokio::test]
async fn slow_senders_lose_the_room_that_they_have_not_filled_and_can_still_finish() {
    let (node, mut slow) = (Fleet::in_memory().await.start().await, Vec::new());
    for subject in ["a", "a", "b"] {
        slow.push(begin_upload(&node, subject, "content-length: 134217728", b"x").await);
    }
    eventually("they are admitted", async || node.metric(IN_FLIGHT).await > 0.0).await;
    node.publish(&shared("small"), shop()).await;

    drop(slow);
    let envelope = shop();
    let length = format!("content-length: {}", envelope.len());
    let mut upload = begin_upload(&node, "c", &length, &envelope[..100]).await;
    eventually("it forfeits", async || node.metric(IN_FLIGHT).await == 100.0).await;
    upload.write_all(&envelope[100..]).await.unwrap();
    assert_eq!(status_of(upload).await, "201");
}

#[tokio::test]
async fn a_publisher_is_told_when_the_store_fails_while_the_winner_is_verified() {
    let size = shop().len();
    let limits = format!(
        "limits = {{ raw_bytes = {size}, stored_bytes = {size}, in_flight_bytes = {size} }}"
    );
    let fleet = Fleet::in_memory().await.set(&limits);
    fleet.start().await.publish(&shared("r"), shop()).await;
    let late = fleet.start().await;
    late.store.always(|call| call.kind == CallKind::GetObject, Effect::denied());
    let problem = late.put(&shared("r"), shop()).await.refused(503, "store_unavailable");
    assert!(problem.detail.contains("objects/"), "{}", problem.detail);
}
