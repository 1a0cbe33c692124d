//! Writes replies to `catalog_contents`, and reads a worker's reply to any call.

use arrow_array::RecordBatch;
use arrow_schema::Metadata;

use crate::encode::{Row, Writer, stream};
use crate::ipc::{Cell, Fault, Frames, Reader, Result, metadata_of};
use crate::model::Value;
use crate::report::bounded;
use crate::{Invalid, Rule, Wire};

const LOCATION: &str = "vgi_rpc.location";
const LOCATION_SHA256: &str = "vgi_rpc.location.sha256";

/// What a worker answered.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reply {
    /// The answer is an envelope at this URL.
    Pointer {
        /// The envelope's URL. It may contain a signature, so keep it out of logs.
        url: String,
        /// The SHA-256 of the uncompressed envelope in hex, if the worker gave one.
        sha256: Option<String>,
    },
    /// The bytes of the `result` cell. For `catalog_contents`, pass them to [`envelope`] to get an
    /// envelope.
    Result(Vec<u8>),
    /// The call failed. Each field is one line of at most 1 KiB.
    #[non_exhaustive]
    Error {
        /// What the worker says went wrong.
        message: String,
        /// The worker's `vgi_rpc.error_code`.
        code: Option<String>,
        /// The worker's `vgi_rpc.error_kind`.
        kind: Option<String>,
    },
    /// The call succeeded and has no result.
    Empty,
}

/// Omits URLs and results, because they may hold signatures and handles.
impl std::fmt::Debug for Reply {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pointer { sha256, .. } => {
                f.debug_struct("Pointer").field("sha256", sha256).finish_non_exhaustive()
            }
            Self::Result(cell) => write!(f, "Result({} bytes)", cell.len()),
            Self::Error { message, code, kind } => f
                .debug_struct("Error")
                .field("message", message)
                .field("code", code)
                .field("kind", kind)
                .finish(),
            Self::Empty => f.write_str("Empty"),
        }
    }
}

/// Encodes the pointer to a published envelope. `sha256` is the digest of the uncompressed
/// envelope, in lower-case hex.
pub fn pointer(url: &str, sha256: &str) -> Vec<u8> {
    let schema = &Wire::REFERENCE
        .contract()
        .record("Envelope")
        .expect("every contract has an envelope")
        .schema;
    let metadata = Metadata::new().with(LOCATION, url).with(LOCATION_SHA256, sha256);
    stream::write(&RecordBatch::new_empty(schema.clone()), &metadata, stream::ALIGNMENT)
        .expect("an empty batch encodes")
}

/// The inline answer to a caller whose `if_none_match` equals the catalog's etag.
pub fn not_modified(catalog_version: i64, etag: &str) -> Vec<u8> {
    let row = Row::new()
        .with("catalog_version", catalog_version)
        .with("etag", etag)
        .with("not_modified", true);
    envelope(
        &Writer::new(Wire::REFERENCE)
            .record("Response", row)
            .expect("every response has these fields"),
    )
}

/// The envelope around the `result` cell of a reply.
///
/// # Panics
/// If the cell has 2 GiB or more. A cell that [`read`] returned is always smaller.
pub fn envelope(cell: &[u8]) -> Vec<u8> {
    Writer::new(Wire::REFERENCE)
        .record("Envelope", Row::new().with("result", cell.to_vec()))
        .expect("the cell fits")
}

/// Like [`envelope`] for a reply to `catalog_contents`, but replaces the reply's etag with `etag`.
/// The catalog objects are copied without being decoded.
#[doc(hidden)]
pub fn envelope_with_etag(cell: &[u8], wire: Wire, etag: &str) -> Result<Vec<u8>, Invalid> {
    let replace = |cell: Cell<'_>| match cell.name() {
        "etag" => Value::Text(etag.to_owned()),
        _ => cell.value(),
    };
    let response = Reader::new(wire).record(cell, "Response", |_, row| {
        Ok(Writer::new(wire).cells(row.record(), row.cells().map(replace).collect())?)
    });
    Ok(envelope(&response.map_err(|fault| fault.into_invalid("reply"))?))
}

/// Reads the uncompressed body of a live reply, skipping its log batches.
pub fn read(body: &[u8]) -> Result<Reply, Invalid> {
    read_frames(body).map_err(|fault| fault.into_invalid("reply"))
}

fn read_frames(body: &[u8]) -> Result<Reply> {
    let (_, mut frames) = Frames::open(body)?;
    let mut answer = None;
    while let Some(frame) = frames.next()? {
        let value = |wanted| {
            metadata_of(frame.message).find(|(key, _)| *key == wanted).map(|(_, value)| value)
        };
        let reply = match (frame.rows, value("vgi_rpc.log_level"), value(LOCATION)) {
            (0, Some("EXCEPTION"), _) => {
                return Ok(Reply::Error {
                    message: bounded(
                        value("vgi_rpc.log_message").unwrap_or("the worker gave no reason"),
                    ),
                    code: value("vgi_rpc.error_code").map(bounded),
                    kind: value("vgi_rpc.error_kind").map(bounded),
                });
            }
            (0, Some(_), _) => continue,
            (0, None, Some(url)) => {
                Reply::Pointer { url: url.into(), sha256: value(LOCATION_SHA256).map(Into::into) }
            }
            (0, None, None) => Reply::Empty,
            (1, ..) if answer.is_none() => {
                let mut reader = Reader::new(Wire::REFERENCE);
                let mut stream = reader.stream(body, "Envelope")?;
                stream.load(&frame)?;
                let mut row = stream.row(0);
                row.verify(&mut reader.budget)?;
                Reply::Result(row.take("result").bytes().to_vec())
            }
            _ => return Err(not_one_answer()),
        };
        if answer.replace(reply).is_some() {
            return Err(not_one_answer());
        }
    }
    answer.ok_or_else(|| Fault::new(Rule::RecordShape, "it holds no result, pointer or error"))
}

fn not_one_answer() -> Fault {
    Fault::new(
        Rule::RecordShape,
        "apart from log batches, a reply must hold exactly one result, pointer or error",
    )
}
