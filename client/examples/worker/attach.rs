//! The replies to `catalog_attach` and `catalog_detach` under `vgi.v2`, which a VGI SDK would
//! write.

use std::sync::Arc;

use anyhow::Result;
use arrow_ipc::writer::StreamWriter;
use pubgate_client::catalog::arrow_array::builder::{
    BinaryBuilder, ListBuilder, MapBuilder, MapFieldNames, StringBuilder,
};
use pubgate_client::catalog::arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Int64Array, RecordBatch, StringArray,
};
use pubgate_client::catalog::arrow_schema::Schema;

/// The `result` cell for an attachment of a read-only catalog.
pub(crate) fn result(handle: &[u8], version: i64, supports_contents: bool) -> Result<Vec<u8>> {
    let flag = |value| Arc::new(BooleanArray::from(vec![value])) as ArrayRef;
    let text = |value: Option<&str>| Arc::new(StringArray::from(vec![value])) as ArrayRef;
    let mut list = ListBuilder::new(BinaryBuilder::new());
    list.append(true);
    let nothing: ArrayRef = Arc::new(list.finish());
    let names = MapFieldNames { entry: "entries".into(), key: "key".into(), value: "value".into() };
    let mut tags = MapBuilder::new(Some(names), StringBuilder::new(), StringBuilder::new());
    tags.append(true)?;
    stream(&RecordBatch::try_from_iter([
        ("attach_opaque_data", Arc::new(BinaryArray::from_vec(vec![handle])) as ArrayRef),
        ("supports_transactions", flag(false)),
        ("supports_time_travel", flag(false)),
        ("catalog_version_frozen", flag(true)),
        ("catalog_version", Arc::new(Int64Array::from(vec![version]))),
        ("attach_opaque_data_required", flag(true)),
        ("default_schema", text(Some("main"))),
        ("settings", nothing.clone()),
        ("secret_types", nothing.clone()),
        ("attach_catalogs", nothing.clone()),
        ("comment", text(None)),
        ("tags", Arc::new(tags.finish())),
        ("supports_column_statistics", flag(false)),
        ("global_functions", nothing),
        ("global_function_prefix", text(Some(""))),
        ("resolved_data_version", text(None)),
        ("resolved_implementation_version", text(None)),
        ("supports_catalog_contents", flag(supports_contents)),
    ])?)
}

/// The whole reply to a detach.
pub(crate) fn detached() -> Result<Vec<u8>> {
    stream(&RecordBatch::new_empty(Arc::new(Schema::empty())))
}

fn stream(batch: &RecordBatch) -> Result<Vec<u8>> {
    let mut stream = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
    stream.write(batch)?;
    Ok(stream.into_inner()?)
}
