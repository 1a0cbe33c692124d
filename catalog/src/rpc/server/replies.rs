//! The reply bodies that need no snapshot, each with exactly the result schema of the client's
//! wire.

use std::sync::LazyLock;

use arrow_array::RecordBatch;
use arrow_schema::{Metadata, Schema};

use crate::Wire;
use crate::encode::{EncodeResult, IntoValue, Row, Writer, stream};
use crate::model::Value;
use crate::profiles::Capabilities;

/// A catalog that the caller may attach.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CatalogInfo {
    /// The name to attach it by.
    pub name: String,
    /// The versions that it can be pinned to, newest first.
    pub releases: Vec<Release>,
}

/// A version that a catalog can be pinned to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Release {
    /// The `data_version_spec` that selects it.
    pub version: String,
    /// When it was released, in microseconds since the Unix epoch.
    pub released_at: Option<i64>,
    /// One line about it.
    pub summary: String,
}

/// The values that the reply to `catalog_attach` sends to the client.
#[derive(Clone, Copy)]
pub struct Attachment<'a> {
    /// The handle that the client sends with later calls.
    pub handle: &'a [u8],
    /// The version inside the snapshot that the client will get.
    pub catalog_version: i64,
    /// Whether the catalog can never change, so that the client need not check.
    pub frozen: bool,
    /// See [`Snapshot::default_schema`](super::Snapshot::default_schema).
    pub default_schema: &'a str,
    /// The data version that the client pinned, if any.
    pub resolved_data_version: Option<&'a str>,
    /// The profiles that the server implements. Not sent in `vgi.v2`.
    pub implemented: &'a Capabilities,
    /// The profiles that were selected. Not sent in `vgi.v2`.
    pub selected: &'a Capabilities,
}

/// The reply to `catalog_catalogs`.
pub fn catalogs_reply(wire: Wire, catalogs: &[CatalogInfo]) -> Vec<u8> {
    let release = |Release { version, released_at, summary }: &Release| {
        Row::new()
            .with("version", version)
            .with("released_at", *released_at)
            .with("summary", summary)
    };
    let items = catalogs.iter().map(|catalog| {
        let releases: Vec<_> = catalog.releases.iter().map(|it| release(it).into_value()).collect();
        let row = Row::new().with("name", &catalog.name).with("releases", releases);
        Writer::new(wire).record("CatalogInfo", row)
    });
    items_reply(wire, items).expect("names and releases fit the contract")
}

/// The reply to `catalog_attach`, for a read-only catalog without transactions or time travel.
///
/// `tags` and `attach_catalogs` are always empty, because those fields can make DuckDB's client
/// send its token elsewhere or attach other databases.
pub fn attach_reply(wire: Wire, attachment: Attachment<'_>) -> Vec<u8> {
    let profiles = |profiles: &Capabilities| (!wire.is_legacy()).then(|| profiles.encode());
    let row = Row::new()
        .with("attach_opaque_data", attachment.handle.to_vec())
        .with("catalog_version_frozen", attachment.frozen)
        .with("catalog_version", attachment.catalog_version)
        .with("attach_opaque_data_required", true)
        .with("default_schema", attachment.default_schema)
        .with("resolved_data_version", attachment.resolved_data_version)
        .with("supports_catalog_contents", true)
        .with("catalog_capabilities", profiles(attachment.implemented))
        .with("selected_capabilities", profiles(attachment.selected));
    result(wire, "CatalogAttachResult", row).expect("every contract has these fields")
}

/// The reply to `catalog_version`.
pub fn version_reply(wire: Wire, version: i64) -> Vec<u8> {
    result(wire, "VersionResult", Row::new().with("version", version)).expect("a number fits")
}

/// The reply to `catalog_transaction_begin`, which starts no transaction.
pub fn transaction_begin_reply(wire: Wire) -> Vec<u8> {
    result(wire, "TransactionBeginResult", Row::new()).expect("a blank row fits")
}

/// An empty list, as for `catalog_copy_from_formats`.
pub fn no_items_reply(wire: Wire) -> Vec<u8> {
    items_reply(wire, [].into_iter()).expect("an empty list fits")
}

/// The reply of a method that has no result: a batch without columns or rows.
pub fn empty_reply() -> &'static [u8] {
    static REPLY: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let batch = RecordBatch::new_empty(Schema::empty().into());
        stream::write(&batch, &Metadata::new(), stream::ALIGNMENT).expect("an empty batch encodes")
    });
    &REPLY
}

/// A reply whose result is a list of records.
pub(super) fn items_reply(
    wire: Wire,
    items: impl Iterator<Item = EncodeResult<Vec<u8>>>,
) -> EncodeResult<Vec<u8>> {
    let items = items.map(|item| item.map(Value::Bytes)).collect::<EncodeResult<Vec<_>>>()?;
    result(wire, "Items", Row::new().with("items", items))
}

/// A reply whose result is the named record.
pub(super) fn result(wire: Wire, record: &str, row: Row) -> EncodeResult<Vec<u8>> {
    let writer = Writer::new(wire);
    writer.record("Envelope", Row::new().with("result", writer.record(record, row)?))
}
