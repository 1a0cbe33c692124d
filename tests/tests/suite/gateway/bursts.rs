//! Work that needs more memory than the budget has waits its turn, for as long as other work finishes.

use std::sync::Arc;
use std::time::Duration;

use axum::http::Request;
use bytes::Bytes;
use futures::future::join_all;
use pubgate_storage::MemoryBackend;
use pubgate_tests::fixtures::{shared, tiny};
use pubgate_tests::inline::{self, Inline};
use pubgate_tests::stores::{CallKind, Effect, TestClock};

const CALLERS: usize = 12;

fn envelope(at: usize) -> Bytes {
    tiny(&format!("{at:02}"))
}

/// Two replicas that have room for two envelopes, and take 600 ms to read an object.
async fn small_replicas() -> [Inline; 2] {
    let size = envelope(0).len();
    let config = inline::config(&format!(
        "limits = {{ raw_bytes = {size}, in_flight_bytes = {} }}",
        size * 5
    ));
    let clock = TestClock::new();
    let store = Arc::new(MemoryBackend::new(clock.clone()));
    let start = async |seed| {
        let node = Inline::start(store.clone(), clock.clone(), &config, seed).await;
        node.store.always(
            |call| call.kind == CallKind::GetObject,
            Effect::Delay(Duration::from_millis(600)),
        );
        node
    };
    [start(1).await, start(2).await]
}

#[tokio::test(start_paused = true)]
async fn a_burst_of_uploads_and_then_of_recoveries_all_finish() {
    let [first, fresh] = &small_replicas().await;
    join_all(
        (0..CALLERS).map(async |at| first.publish(&shared(&at.to_string()), envelope(at)).await),
    )
    .await;
    join_all((0..CALLERS).map(async |at| fresh.get(&shared(&at.to_string())).await.expect(200)))
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_burst_of_compressed_uploads_all_finish() {
    let [node, _] = &small_replicas().await;
    let put = async |at| {
        let uri = format!(
            "/v1/catalogs/shop/publication?revision={at}&version=1&wire=vgi.v3/3.2&scope=s"
        );
        let frame = zstd::bulk::compress(&envelope(at), 1).unwrap();
        let request = Request::put(uri).header("content-encoding", "zstd");
        node.send(request.body(frame.into()).unwrap()).await.expect(201)
    };
    join_all((0..CALLERS).map(put)).await;
}
