//! Decodes the body of a call that reads a catalog.

use std::fmt;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_ipc::{Message, MessageHeader};
use sha2::{Digest, Sha256};

use super::Error;
use crate::Wire;
use crate::ipc::{self, Cell, Fault, Frames, Reader, Row, metadata_of};
use crate::model::{FunctionType, MacroType, Path};
use crate::profiles::Capabilities;
use crate::report::Quoted;

/// The most IPC messages that may follow a request's schema. A request needs one batch, and
/// dictionaries for at most one enumeration.
const MAX_FRAMES: usize = 4;

/// A decoded call.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// The client's wire.
    pub wire: Wire,
    /// The attachment's handle, as the client sent it. Empty for [`Call::Catalogs`] and
    /// [`Call::Attach`].
    pub handle: Vec<u8>,
    /// The method and its other arguments.
    pub call: Call,
}

/// Omits the handle, because a worker may accept it as a credential.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { wire, call, .. } = self;
        f.debug_struct("Request").field("wire", wire).field("call", call).finish_non_exhaustive()
    }
}

/// A method with its arguments. Each variant names the function that writes its reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    /// [`catalogs_reply`](super::catalogs_reply).
    Catalogs,
    /// [`attach_reply`](super::attach_reply).
    Attach(Box<Attach>),
    /// [`empty_reply`](super::empty_reply).
    Detach,
    /// [`version_reply`](super::version_reply).
    Version,
    /// An envelope, [`pointer`](crate::reply::pointer) or
    /// [`not_modified`](crate::reply::not_modified).
    Contents {
        /// The etag of the contents that the client has cached.
        if_none_match: Option<String>,
    },
    /// [`transaction_begin_reply`](super::transaction_begin_reply).
    TransactionBegin,
    /// A commit or a rollback: [`empty_reply`](super::empty_reply).
    TransactionEnd,
    /// [`no_items_reply`](super::no_items_reply).
    CopyFromFormats,
    /// [`Snapshot::answer`](super::Snapshot::answer).
    Query(Query),
}

/// The arguments of `catalog_attach`.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attach {
    /// The catalog's name.
    pub name: String,
    /// Which version of the data the client wants. An empty string is decoded as `None`.
    pub data_version_spec: Option<String>,
    /// The profiles that the client offers; none in `vgi.v2`.
    pub offer: Capabilities,
    /// The SHA-256 of the options, both version specs and the client's capabilities. Options can
    /// contain secrets that could be guessed from the digest, so hash the digest with a key before
    /// storing or logging it.
    pub options_digest: [u8; 32],
}

/// Omits the digest, from which secrets could be guessed.
impl fmt::Debug for Attach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attach")
            .field("name", &self.name)
            .field("data_version_spec", &self.data_version_spec)
            .field("offer", &self.offer)
            .finish_non_exhaustive()
    }
}

/// A per-schema or per-object call. Each holds a schema's path, and then an object's name or kind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Query {
    /// `catalog_schemas`.
    Schemas,
    /// `catalog_schema_get`.
    Schema(Path),
    /// `catalog_schema_contents_tables`.
    Tables(Path),
    /// `catalog_schema_contents_views`.
    Views(Path),
    /// `catalog_schema_contents_functions`. `Table` includes `TableBuffering`.
    Functions(Path, FunctionType),
    /// `catalog_schema_contents_macros`.
    Macros(Path, MacroType),
    /// `catalog_schema_contents_indexes`.
    Indexes(Path),
    /// `catalog_table_get`.
    Table(Path, String),
    /// `catalog_view_get`.
    View(Path, String),
    /// `catalog_macro_get`.
    Macro(Path, String),
    /// `catalog_index_get`.
    Index(Path, String),
    /// `catalog_table_scan_branches_get`.
    ScanBranches(Path, String),
    /// `catalog_table_scan_function_get`.
    ScanFunction(Path, String),
    /// `catalog_table_column_statistics_get`.
    ColumnStatistics(Path, String),
    /// A call about a table at an earlier time, which a snapshot refuses.
    TimeTravel,
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::malformed(format_args!(
            "the request cannot be read: {fault}; send one Arrow batch of one row with the method's fields"
        ))
    }
}

pub(super) fn decode(protocol: &str, method: &str, body: &[u8]) -> Result<Request, Error> {
    // The expected schema depends on the wire, which only the batch's metadata names. So find the
    // batch first, and check the schema afterwards.
    let (_, mut stream) = Frames::open(body)?;
    let mut frames = Vec::with_capacity(2);
    while let Some(frame) = stream.next()? {
        if frames.len() == MAX_FRAMES {
            return Err(Fault::malformed("it has too many batches").into());
        }
        frames.push(frame);
    }
    let is_batch = |message: Message| message.header_type() == MessageHeader::RecordBatch;
    let batch = match frames.split_last() {
        Some((last, earlier))
            if is_batch(last.message) && !earlier.iter().any(|it| is_batch(it.message)) =>
        {
            last
        }
        _ => return Err(Fault::malformed("it does not have exactly one batch").into()),
    };
    let wire = read_metadata(batch.message, protocol, method)?;
    let record = wire.contract().requests.iter().find(|request| request.name == method);
    let record = record.ok_or_else(|| Error::unknown_method(method, wire))?;
    if batch.rows != 1 && !(batch.rows == 0 && record.fields.is_empty()) {
        return Err(Fault::malformed(format_args!("it has {} rows", batch.rows)).into());
    }

    let mut reader = Reader::new(wire);
    let mut stream = reader.stream_of(body, record)?;
    frames.iter().try_for_each(|frame| stream.load(frame).map(drop))?;
    let mut row = stream.row(0);
    row.verify(&mut reader.budget)?;
    let handle = row.take("attach_opaque_data").bytes().to_vec();
    Ok(Request { wire, handle, call: call(&mut reader, method, row)? })
}

/// Checks the batch's metadata against the path, and returns the client's wire.
fn read_metadata(message: Message, protocol: &str, method: &str) -> Result<Wire, Error> {
    let value = |wanted| metadata_of(message).find(|(key, _)| *key == wanted).map(|(_, it)| it);
    for (key, expected, is_required) in [
        ("vgi_rpc.method", method, true),
        ("vgi_rpc.request_version", "1", true),
        ("vgi_rpc.protocol", protocol, false),
    ] {
        let found = value(key);
        if found.map_or(is_required, |found| found != expected) {
            let found = found.map_or("missing".to_owned(), |found| Quoted(found).to_string());
            return Err(Error::malformed(format_args!(
                "the request's {key} is {found}; set it to {expected:?} in the metadata of the batch"
            )));
        }
    }
    let version = value("vgi_rpc.protocol_version");
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let major_minor =
        version.and_then(|it| it.rsplit_once('.')).filter(|(_, patch)| is_number(patch));
    major_minor
        .and_then(|(it, _)| {
            Wire::all().find(|wire| wire.revision() == it && wire.protocol() == protocol)
        })
        .ok_or_else(|| Error::version_mismatch(protocol, version))
}

fn call(reader: &mut Reader, method: &str, mut row: Row<'_>) -> Result<Call, Error> {
    Ok(match method {
        "catalog_catalogs" => Call::Catalogs,
        "catalog_attach" => Call::Attach(Box::new(attach(reader, row.take("request"))?)),
        "catalog_detach" => Call::Detach,
        "catalog_version" => Call::Version,
        "catalog_contents" => {
            Call::Contents { if_none_match: row.take("if_none_match").optional_string() }
        }
        "catalog_transaction_begin" => Call::TransactionBegin,
        "catalog_transaction_commit" | "catalog_transaction_rollback" => Call::TransactionEnd,
        "catalog_copy_from_formats" => Call::CopyFromFormats,
        _ => Call::Query(
            query(method, row).ok_or_else(|| Error::unknown_method(method, reader.wire))?,
        ),
    })
}

fn query(method: &str, mut row: Row<'_>) -> Option<Query> {
    let path = row.take("path").present().unwrap_or_else(|| row.take("schema_path")).strings();
    let name = row.take("name").string();
    // The first word of the type, such as `SCALAR` in `SCALAR_FUNCTION`.
    let kind = row.take("type").text().split('_').next().unwrap_or_default();
    Some(match method {
        _ if !row.take("at_unit").is_null() => Query::TimeTravel,
        "catalog_schemas" => Query::Schemas,
        "catalog_schema_get" => Query::Schema(path),
        "catalog_schema_contents_tables" => Query::Tables(path),
        "catalog_schema_contents_views" => Query::Views(path),
        "catalog_schema_contents_functions" => {
            Query::Functions(path, FunctionType::from_wire(kind)?)
        }
        "catalog_schema_contents_macros" => Query::Macros(path, MacroType::from_wire(kind)?),
        "catalog_schema_contents_indexes" => Query::Indexes(path),
        "catalog_table_get" => Query::Table(path, name),
        "catalog_view_get" => Query::View(path, name),
        "catalog_macro_get" => Query::Macro(path, name),
        "catalog_index_get" => Query::Index(path, name),
        "catalog_table_scan_branches_get" => Query::ScanBranches(path, name),
        "catalog_table_scan_function_get" => Query::ScanFunction(path, name),
        "catalog_table_column_statistics_get" => Query::ColumnStatistics(path, name),
        _ => return None,
    })
}

fn attach(reader: &mut Reader, request: Cell<'_>) -> Result<Attach, Error> {
    let (attach, offer) = reader.nested(
        request,
        ("CatalogAttachRequest", |reader, mut row| {
            let mut digest = Sha256::new();
            for field in
                ["options", "data_version_spec", "implementation_version", "client_capabilities"]
            {
                let cell = row.take(field);
                digest.update(
                    cell.present().map_or(u64::MAX, |it| it.bytes().len() as u64).to_le_bytes(),
                );
                digest.update(cell.bytes());
            }
            let attach = Attach {
                name: row.take("name").string(),
                data_version_spec: row.take("data_version_spec").non_empty().map(Cell::string),
                offer: Capabilities::default(),
                options_digest: digest.finalize().into(),
            };
            Ok((attach, encoded_offer(reader, row.take("client_capabilities"))?))
        }),
    )?;
    let offer = Capabilities::decode(&offer).map_err(|error| {
        Error::invalid_argument(format_args!(
            "{error}; correct the profiles that the client offers"
        ))
    })?;
    Ok(Attach { offer, ..attach })
}

/// Returns the `catalog` field of `ClientCapabilities`. The other fields are not checked against
/// the contract, so that a client that sends additional fields can still attach.
fn encoded_offer(reader: &mut Reader, capabilities: Cell<'_>) -> ipc::Result<Vec<u8>> {
    let Some(cell) = capabilities.non_empty().filter(|_| !reader.wire.is_legacy()) else {
        return Ok(Vec::new());
    };
    let values = reader.values(cell)?;
    let offer =
        values.one_row().and_then(|row| row.column_by_name("catalog")?.as_binary_opt::<i32>());
    let offer = offer.ok_or_else(|| {
        Fault::malformed("it must be one row with the binary field catalog").within(cell.name())
    })?;
    Ok(if offer.is_valid(0) { offer.value(0).to_vec() } else { Vec::new() })
}
