//! The request bodies for pulling a catalog from a live worker: attach, ask for the contents,
//! detach.
//!
//! Each is sent as `POST {prefix}/{protocol}/{method}` with the type [`CONTENT_TYPE`].

#[doc(hidden)]
pub mod server;

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, RecordBatch, StringArray};
use arrow_schema::Metadata;

pub use crate::builder::Literal;
use crate::constant::TypedValue;
use crate::encode::{EncodeResult, Row, Writer, stream};
use crate::ipc::Reader;
use crate::model::{Extra, Value};
use crate::profiles::{Capabilities, ProfileError};
use crate::{Finding, Invalid, Rule, Wire};

/// The media type of requests and replies.
pub const CONTENT_TYPE: &str = "application/vnd.apache.arrow.stream";
/// The method of [`attach_request`].
pub const ATTACH: &str = "catalog_attach";
/// The method of [`contents_request`].
pub const CONTENTS: &str = "catalog_contents";
/// The method of [`version_request`].
pub const VERSION: &str = "catalog_version";
/// The method of [`detach_request`].
pub const DETACH: &str = "catalog_detach";

/// The fields of a worker's answer to [`ATTACH`] that are needed to pull its catalog.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct AttachResult {
    /// The handle for later calls.
    pub attach_opaque_data: Vec<u8>,
    /// Whether the worker answers [`CONTENTS`].
    pub supports_catalog_contents: bool,
    /// The catalog version at attach. If the contents have another version, publish under the
    /// version of the contents.
    pub catalog_version: i64,
    /// Whether the worker says that the catalog never changes during this attachment.
    pub catalog_version_frozen: bool,
    /// The version of the data that the worker chose.
    pub resolved_data_version: Option<String>,
    /// The version of its own implementation that the worker chose.
    pub resolved_implementation_version: Option<String>,
    /// Whether the worker supports transactions.
    pub supports_transactions: bool,
    /// The profiles that the worker implements; none under `vgi.v2`.
    pub catalog_capabilities: Capabilities,
    /// The profiles agreed on; none under `vgi.v2`.
    pub selected_capabilities: Capabilities,
}

/// Omits the handle, because a worker may accept it as a credential.
impl std::fmt::Debug for AttachResult {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("AttachResult")
            .field("supports_catalog_contents", &self.supports_catalog_contents)
            .field("catalog_version", &self.catalog_version)
            .field("selected_capabilities", &self.selected_capabilities)
            .finish_non_exhaustive()
    }
}

/// Attaches the named catalog. Under `vgi.v3` it offers [`Capabilities::default_offer`].
pub fn attach_request(wire: Wire, name: &str, options: &[(String, Literal)]) -> Vec<u8> {
    attach_request_offering(wire, name, options, &Capabilities::default_offer())
}

/// Attaches the named catalog and offers the given profiles. `vgi.v2` has no profiles, so there the
/// offer is not sent.
pub fn attach_request_offering(
    wire: Wire,
    name: &str,
    options: &[(String, Literal)],
    offer: &Capabilities,
) -> Vec<u8> {
    attach_request_pinned(wire, name, options, offer, None)
}

/// Like [`attach_request_offering`], with a `data_version_spec`.
#[doc(hidden)]
pub fn attach_request_pinned(
    wire: Wire,
    name: &str,
    options: &[(String, Literal)],
    offer: &Capabilities,
    spec: Option<&str>,
) -> Vec<u8> {
    let writer = Writer::new(wire);
    let record = || -> EncodeResult<Vec<u8>> {
        let options = TypedValue::row(
            options.iter().map(|(name, value)| TypedValue::from(value.clone()).named(name)),
        );
        let client = Row::new().with("engine", "pubgate").with("catalog", offer.encode());
        let client =
            (!wire.is_legacy()).then(|| writer.record("ClientCapabilities", client)).transpose()?;
        let row = Row::new()
            .with("name", name)
            .with("data_version_spec", spec.map(str::to_owned))
            .with("options", options.map(|options| writer.batch(&options)).transpose()?)
            .with("client_capabilities", client);
        writer.record("CatalogAttachRequest", row)
    };
    request(
        wire,
        ATTACH,
        vec![binary("request", &record().expect("every contract has the attach records"))],
    )
}

/// Asks for the whole catalog, or for `not_modified` if its etag is `if_none_match`.
pub fn contents_request(wire: Wire, handle: &[u8], if_none_match: Option<&str>) -> Vec<u8> {
    let etag: ArrayRef = Arc::new(StringArray::from(vec![if_none_match]));
    request(
        wire,
        CONTENTS,
        vec![binary("attach_opaque_data", handle), ("if_none_match", etag, true)],
    )
}

/// Asks for the catalog's version, outside any transaction.
pub fn version_request(wire: Wire, handle: &[u8]) -> Vec<u8> {
    let transaction: ArrayRef = Arc::new(BinaryArray::new_null(1));
    let transaction = ("transaction_opaque_data", transaction, true);
    request(wire, VERSION, vec![binary("attach_opaque_data", handle), transaction])
}

/// Reads the `result` cell of the reply to [`VERSION`]. 0 means that the worker does not know.
pub fn version_result(cell: &[u8], wire: Wire) -> Result<i64, Invalid> {
    Ok(integer(&read_record(cell, "VersionResult", wire)?, "version"))
}

/// Lists the catalogs that can be attached.
#[doc(hidden)]
pub fn catalogs_request(wire: Wire) -> Vec<u8> {
    encode_request(
        wire,
        "catalog_catalogs",
        &RecordBatch::new_empty(arrow_schema::Schema::empty().into()),
    )
}

/// A call about one table, such as `catalog_table_get`.
#[doc(hidden)]
pub fn table_request(
    wire: Wire,
    method: &str,
    handle: &[u8],
    schema: &str,
    table: &str,
) -> Vec<u8> {
    let mut path =
        arrow_array::builder::ListBuilder::new(arrow_array::builder::StringBuilder::new());
    path.append_value([Some(schema)]);
    let text = |name, value: Option<&str>| {
        (name, Arc::new(StringArray::from(vec![value])) as ArrayRef, value.is_none())
    };
    let null = |name| (name, Arc::new(BinaryArray::from_opt_vec(vec![None])) as ArrayRef, true);
    let mut parameters = vec![
        binary("attach_opaque_data", handle),
        ("schema_path", Arc::new(path.finish()), false),
        text("name", Some(table)),
        text("at_unit", None),
        text("at_value", None),
        null("transaction_opaque_data"),
    ];
    if method == "catalog_table_scan_branches_get" && wire >= Wire::REFERENCE {
        parameters.push(null("pushdown_filters"));
    }
    request(wire, method, parameters)
}

/// Ends an attachment.
pub fn detach_request(wire: Wire, handle: &[u8]) -> Vec<u8> {
    request(wire, DETACH, vec![binary("attach_opaque_data", handle)])
}

/// Reads the `result` cell of the reply to [`ATTACH`].
pub fn attach_result(cell: &[u8], wire: Wire) -> Result<AttachResult, Invalid> {
    let record = read_record(cell, "CatalogAttachResult", wire)?;
    let flag = |name| record.get(name) == Some(&Value::Bool(true));
    let bytes = |name| match record.get(name) {
        Some(Value::Bytes(bytes)) => bytes.as_slice(),
        _ => &[],
    };
    let text = |name| match record.get(name) {
        Some(Value::Text(text)) => Some(text.clone()),
        _ => None,
    };
    let capabilities = |name| {
        Capabilities::decode(bytes(name)).map_err(|error| match error {
            ProfileError::Unreadable(invalid) => invalid,
            other => Finding::new(Rule::Malformed, format!("`{name}`: {other}")).into(),
        })
    };
    Ok(AttachResult {
        attach_opaque_data: bytes("attach_opaque_data").to_vec(),
        supports_catalog_contents: flag("supports_catalog_contents"),
        catalog_version: integer(&record, "catalog_version"),
        catalog_version_frozen: flag("catalog_version_frozen"),
        resolved_data_version: text("resolved_data_version"),
        resolved_implementation_version: text("resolved_implementation_version"),
        supports_transactions: flag("supports_transactions"),
        catalog_capabilities: capabilities("catalog_capabilities")?,
        selected_capabilities: capabilities("selected_capabilities")?,
    })
}

fn integer(record: &Extra, name: &str) -> i64 {
    if let Some(Value::Int(value)) = record.get(name) { *value } else { 0 }
}

/// Decodes a contract record, and returns its fields that are not blank.
pub(crate) fn read_record(bytes: &[u8], name: &'static str, wire: Wire) -> Result<Extra, Invalid> {
    Reader::new(wire)
        .record(bytes, name, |_, row| Ok(row.rest()))
        .map_err(|fault| fault.into_invalid(name))
}

/// A request column: its name, its one value, and its nullability, which workers check.
type Parameter = (&'static str, ArrayRef, bool);

fn binary(name: &'static str, bytes: &[u8]) -> Parameter {
    (name, Arc::new(BinaryArray::from_vec(vec![bytes])), false)
}

fn request(wire: Wire, method: &str, parameters: Vec<Parameter>) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter_with_nullable(parameters);
    encode_request(wire, method, &batch.expect("each parameter has one value"))
}

fn encode_request(wire: Wire, method: &str, batch: &RecordBatch) -> Vec<u8> {
    let metadata = Metadata::new()
        .with("vgi_rpc.method", method)
        .with("vgi_rpc.request_version", "1")
        .with("vgi_rpc.protocol", wire.protocol())
        .with("vgi_rpc.protocol_version", format!("{}.0", wire.revision()));
    stream::write(batch, &metadata, stream::ALIGNMENT).expect("a batch of plain columns encodes")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attach_result_is_read_on_every_revision_and_keeps_its_handle_out_of_logs() {
        for wire in Wire::all() {
            let selected = (!wire.is_legacy()).then(Capabilities::served);
            let row = Row::new()
                .with("attach_opaque_data", vec![201u8, 202])
                .with("supports_catalog_contents", true)
                .with("catalog_version", 7)
                .with("selected_capabilities", selected.as_ref().map(Capabilities::encode));
            let cell = Writer::new(wire).record("CatalogAttachResult", row).unwrap();
            let result = attach_result(&cell, wire).unwrap();
            assert!(!format!("{result:?}").contains("201"));
            let expected = AttachResult {
                attach_opaque_data: vec![201, 202],
                supports_catalog_contents: true,
                catalog_version: 7,
                catalog_version_frozen: false,
                resolved_data_version: None,
                resolved_implementation_version: None,
                supports_transactions: false,
                catalog_capabilities: Capabilities::default(),
                selected_capabilities: selected.unwrap_or_default(),
            };
            assert_eq!(result, expected);
        }
    }
}
