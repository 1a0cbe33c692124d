use pubgate_catalog::arrow_schema::Metadata;
use pubgate_catalog::reply::{self, Reply};
use pubgate_catalog::{Header, Rule};

use super::STOCK;
use super::raw::*;
use crate::support::assert_only;

/// A batch of the envelope's schema without rows.
fn no_rows(metadata: Metadata) -> Message {
    Message { nodes: vec![(0, 0)], buffers: vec![(0, 0); 3], metadata, ..Message::default() }
}

fn log(level: &str) -> Metadata {
    Metadata::new().with("vgi_rpc.log_level", level).with("vgi_rpc.log_message", "no such\ncatalog")
}

#[test]
fn a_pointer_is_a_batch_without_rows_that_carries_the_url_and_digest() {
    let pointer = reply::pointer("https://example.com/o?signature=secret", "ab12");
    let [batch] = batches(&pointer).try_into().unwrap();
    assert_eq!((batch.num_rows(), batch.schema()), (0, batches(&STOCK)[0].schema()));
    let read = reply::read(&pointer).unwrap();
    assert_eq!(
        read,
        Reply::Pointer {
            url: "https://example.com/o?signature=secret".into(),
            sha256: Some("ab12".into())
        }
    );
    assert!(!format!("{read:?}").contains("secret"));
}

#[test]
fn not_modified_repeats_the_version_and_etag_with_six_null_streams() {
    let envelope = reply::not_modified(7, "tag");
    let header = Header::read(&envelope).unwrap();
    assert_eq!(
        (header.catalog_version, header.etag.as_deref(), header.not_modified),
        (7, Some("tag"), true)
    );
    let response = batches(&cell(&envelope, "result")).remove(0);
    assert_eq!(
        response.columns()[3..].iter().map(|stream| stream.null_count()).collect::<Vec<_>>(),
        [1; 6]
    );
}

#[test]
fn log_batches_are_skipped_and_the_cell_makes_the_envelope_again() {
    let logs =
        [no_rows(log("INFO")), no_rows(log("WARN").with("vgi_rpc.location", "not a pointer"))];
    let live = edited(&STOCK, |messages| *messages = [&logs[..], messages].concat());
    let Reply::Result(cell) = reply::read(&live).unwrap() else { panic!("not a result") };
    assert_eq!(reply::envelope(&cell), *STOCK);
}

#[test]
fn an_exception_is_an_error_under_any_schema() {
    let metadata = log("EXCEPTION").with("vgi_rpc.error_code", "NOT_FOUND");
    let live = edited(&schema_stream(Vec::new()), |messages| {
        messages.push(Message { metadata, ..Message::default() })
    });
    let Reply::Error { message, code, kind, .. } = reply::read(&live).unwrap() else {
        panic!("not an error")
    };
    assert_eq!(
        (message.as_str(), code.as_deref(), kind),
        ("no such catalog", Some("NOT_FOUND"), None)
    );
}

#[test]
fn a_reply_holds_exactly_one_answer() {
    let empty = edited(&schema_stream(Vec::new()), |messages| messages.push(Message::default()));
    assert_eq!(reply::read(&empty), Ok(Reply::Empty));
    let only_logs = edited(&STOCK, |messages| *messages = vec![no_rows(log("INFO"))]);
    let two_results = edited(&STOCK, |messages| messages.push(messages[0].clone()));
    for (live, saying) in [(only_logs, "no result"), (two_results, "exactly one")] {
        assert_only(&reply::read(&live).unwrap_err().findings, Rule::RecordShape, saying);
    }
}
