use std::sync::Arc;

use arrow_ipc::convert::metadata_to_fb;
use arrow_ipc::writer::{EncodedData, IpcWriteOptions, StreamWriter, write_message};
use arrow_ipc::{
    Buffer, FieldNode, Message, MessageArgs, MessageHeader, MetadataVersion, RecordBatchArgs,
};
use axum::response::Response;
use bytes::Bytes;
use pubgate_client::catalog::arrow_array::{ArrayRef, BinaryArray, RecordBatch};
use pubgate_client::catalog::arrow_schema::Metadata;
use pubgate_client::catalog::reply::{self, Reply};
use pubgate_client::catalog::{rpc, synthetic};
use pubgate_client::fetch::{FetchPolicy, Fetcher};
use pubgate_client::pull::Worker;
use pubgate_client::{Error, ErrorKind, Wire};

use crate::mock::{Mock, reply, sha256, with_header};

#[path = "../../examples/worker/attach.rs"]
mod attach;

const CALLS: [&str; 3] = ["POST catalog_attach", "POST catalog_contents", "POST catalog_detach"];

fn wire() -> Wire {
    "vgi.v2/2.2".parse().unwrap()
}

fn cell() -> Vec<u8> {
    match reply::read(&synthetic::catalog(3, wire())) {
        Ok(Reply::Result(cell)) => cell,
        _ => panic!("an envelope is a reply with a result"),
    }
}

/// A live reply: a log batch, then perhaps the result.
fn logged(level: &str, message: &str, cell: Option<&[u8]>) -> Vec<u8> {
    let mut builder = flatbuffers::FlatBufferBuilder::new();
    let no_rows = RecordBatchArgs {
        nodes: Some(builder.create_vector(&[FieldNode::new(0, 0)])),
        buffers: Some(builder.create_vector(&[Buffer::new(0, 0); 3])),
        ..Default::default()
    };
    let metadata =
        Metadata::new().with("vgi_rpc.log_level", level).with("vgi_rpc.log_message", message);
    let log = MessageArgs {
        version: MetadataVersion::V5,
        header_type: MessageHeader::RecordBatch,
        header: Some(arrow_ipc::RecordBatch::create(&mut builder, &no_rows).as_union_value()),
        bodyLength: 0,
        custom_metadata: Some(metadata_to_fb(&mut builder, &metadata)),
    };
    let log = Message::create(&mut builder, &log);
    builder.finish(log, None);
    let log = EncodedData { ipc_message: builder.finished_data().to_vec(), arrow_data: Vec::new() };

    let column: ArrayRef = Arc::new(BinaryArray::from_vec(vec![cell.unwrap_or_default()]));
    let result = RecordBatch::try_from_iter([("result", column)]).unwrap();
    let mut stream = StreamWriter::try_new(Vec::new(), result.schema_ref()).unwrap();
    write_message(stream.get_mut(), log, &IpcWriteOptions::default()).unwrap();
    if cell.is_some() {
        stream.write(&result).unwrap();
    }
    stream.into_inner().unwrap()
}

fn ok(body: Vec<u8>) -> Response {
    reply(200, &[], body)
}

fn attached(supports_contents: bool) -> Response {
    ok(logged("INFO", "attaching", Some(&attach::result(b"handle", 1, supports_contents).unwrap())))
}

fn detached() -> Response {
    ok(attach::detached().unwrap())
}

async fn pull(worker: &Mock, policy: FetchPolicy) -> Result<Bytes, Error> {
    let worker = Worker::new(format!("{}/vgi", worker.url), "shop", wire())?
        .token("t")
        .option("password", "secret");
    assert!(!format!("{worker:?}").contains("secret"));
    worker.pull(&Fetcher::new(policy)?).await
}

#[tokio::test]
async fn logs_compression_and_pointers_do_not_change_the_envelope() {
    let chatty = logged("DEBUG", "building", Some(&cell()));
    let compressed =
        || reply(200, &[("content-encoding", "zstd")], zstd::encode_all(&chatty[..], 1).unwrap());
    let store = Mock::play([compressed()]).await;
    for contents in
        [ok(chatty.clone()), compressed(), ok(reply::pointer(&store.url, &sha256(&chatty)))]
    {
        let worker = Mock::play([attached(true), contents, detached()]).await;
        assert!(pull(&worker, FetchPolicy::new()).await.unwrap() == reply::envelope(&cell()));
        assert_eq!(worker.calls(), CALLS);
        let asked = &worker.seen()[1];
        assert_eq!(asked.uri, "/vgi/vgi.v2/catalog_contents");
        assert_eq!(asked.header("authorization"), Some("Bearer t"));
        assert_eq!(asked.body, rpc::contents_request(wire(), b"handle", None));
    }
    assert_eq!(store.seen()[0].header("authorization"), None);
}

#[tokio::test]
async fn a_failure_is_named_and_followed_by_a_detach() {
    let store = Mock::play([ok(b"other bytes".to_vec())]).await;
    for (contents, kind, words) in [
        (ok(logged("EXCEPTION", "it broke", None)), ErrorKind::Source, "it broke"),
        (
            reply(400, &[], logged("EXCEPTION", "wrong version", None)),
            ErrorKind::Source,
            "wrong version",
        ),
        (reply(401, &[], "{}"), ErrorKind::Denied, "token"),
        (reply(404, &[], "{}"), ErrorKind::Source, "path prefix"),
        (ok(b"<html>".to_vec()), ErrorKind::Source, "catalog_contents"),
        (ok(logged("INFO", "nothing", None)), ErrorKind::Source, "no result"),
        (ok(reply::not_modified(1, "e")), ErrorKind::Source, "not_modified"),
        (ok(reply::pointer(&store.url, &sha256(b""))), ErrorKind::Source, "SHA-256"),
    ] {
        let worker = Mock::play([attached(true), contents, detached()]).await;
        let error = pull(&worker, FetchPolicy::new()).await.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{words}: {error:?}");
        assert_eq!(worker.calls(), CALLS);
    }
}

#[tokio::test]
async fn a_pointer_and_a_reply_are_both_held_to_the_policy() {
    let store = Mock::play([]).await;
    let bomb = reply(
        200,
        &[("content-encoding", "zstd")],
        zstd::encode_all(&[0; 1 << 20][..], 1).unwrap(),
    );
    let pointer = ok(reply::pointer(&store.url, &sha256(b"")));
    for (contents, kind) in [(pointer, ErrorKind::InvalidRequest), (bomb, ErrorKind::TooLarge)] {
        let worker = Mock::play([attached(true), contents, detached()]).await;
        let policy = FetchPolicy::new().only_under([]).max_decoded_bytes(100_000);
        assert_eq!(pull(&worker, policy).await.unwrap_err().kind(), kind);
    }
    assert!(store.seen().is_empty());
}

#[tokio::test]
async fn contents_are_not_asked_of_a_worker_that_does_not_offer_them() {
    let worker = Mock::play([attached(false), detached()]).await;
    assert!(
        pull(&worker, FetchPolicy::new())
            .await
            .unwrap_err()
            .to_string()
            .contains("does not support")
    );
    assert_eq!(worker.calls(), [CALLS[0], CALLS[2]]);
}

#[tokio::test]
async fn an_outage_is_retried_and_a_failed_detach_costs_nothing() {
    let down = || reply(503, &[], "");
    let worker = Mock::play([down(), attached(true), ok(reply::envelope(&cell())), down()]).await;
    assert!(pull(&worker, FetchPolicy::new()).await.unwrap() == reply::envelope(&cell()));
}

#[tokio::test]
async fn cookies_return_to_the_worker_for_one_pull_and_go_nowhere_else() {
    let envelope = reply::envelope(&cell());
    let store = Mock::play([ok(envelope.clone())]).await;
    let mut attached_here = attached(true);
    for cookie in
        ["route=b7; Path=/; HttpOnly", "old=1", "gone=1; Expires=Thu, 01-Jan-1970 00:00:00 GMT"]
    {
        attached_here.headers_mut().append("set-cookie", cookie.parse().unwrap());
    }
    let pointer = ok(reply::pointer(&store.url, &sha256(&envelope)));
    let pointer = with_header(pointer, "set-cookie", "old=; Max-Age=0");
    let worker =
        Mock::play([attached_here, pointer, detached(), attached(false), detached()]).await;
    assert!(pull(&worker, FetchPolicy::new()).await.unwrap() == envelope);
    pull(&worker, FetchPolicy::new()).await.unwrap_err();
    let seen = worker.seen();
    let sent: Vec<_> = seen.iter().map(|seen| seen.header("cookie")).collect();
    assert_eq!(sent, [None, Some("old=1; route=b7"), Some("route=b7"), None, None]);
    assert_eq!(store.seen()[0].header("cookie"), None);
}

#[tokio::test]
async fn a_pointer_without_a_digest_is_followed_within_the_caps() {
    // Misspelling the key leaves a pointer that has no digest.
    let undigested = |url: &str| {
        let mut pointer = reply::pointer(url, &sha256(b""));
        let key = pointer.windows(6).position(|window| window == b"sha256").unwrap();
        pointer[key] = b'x';
        assert!(matches!(reply::read(&pointer), Ok(Reply::Pointer { sha256: None, .. })));
        ok(pointer)
    };
    let envelope = reply::envelope(&cell());
    let packed = |bytes: &[u8]| {
        reply(200, &[("content-encoding", "zstd")], zstd::encode_all(bytes, 1).unwrap())
    };
    let store = Mock::play([packed(&envelope), packed(&vec![0; 2 << 20])]).await;
    for expected in [Ok(envelope.into()), Err(ErrorKind::TooLarge)] {
        let worker = Mock::play([attached(true), undigested(&store.url), detached()]).await;
        let pulled = pull(&worker, FetchPolicy::new().max_decoded_bytes(1 << 20)).await;
        assert!(pulled.map_err(|error| error.kind()) == expected);
    }
}
