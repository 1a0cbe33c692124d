//! Limits that bound the time and memory of reading any input. `docs/wire.md` lists them.

pub(crate) const KIB: usize = 1024;
pub(crate) const MIB: usize = 1024 * KIB;

/// Bytes in a catalog's etag.
pub(crate) const ETAG_BYTES: usize = KIB;
/// Rows in one category, and entries in one dictionary with all its deltas.
pub(crate) const ROWS: usize = 1 << 20;
/// Levels of fields within fields.
pub(crate) const FIELD_DEPTH: usize = 64;
/// Fields in one schema, at all depths together.
pub(crate) const FIELDS: usize = 1 << 16;
/// Bytes in one message header. A flatbuffer can refer to the same data many times, and the data is
/// counted once for each reference.
pub(crate) const HEADER_BYTES: usize = 64 * MIB;
/// Values in one object: cells, list items and fields, with those of everything nested in it.
pub(crate) const OBJECT_VALUES: usize = 1 << 20;
/// Bytes in one stream of options, arguments, defaults or statistics.
pub(crate) const VALUE_STREAM_BYTES: usize = 16 * MIB;
/// Bytes that the whole catalog would take if its dictionary keys, deltas and views were replaced
/// by the values that they refer to.
pub(crate) const EXPANDED_BYTES: usize = 256 * MIB;
/// Bytes of a table's constraint records, a macro family, an index record or a generated column's
/// record.
pub(crate) const RECORD_BYTES: usize = 8 * MIB;
/// Constraints of a table, paths in a list, keys of an index and parameters of a macro.
pub(crate) const LIST_ITEMS: usize = 1024;
/// Bytes in a name.
pub(crate) const NAME_BYTES: usize = 4096;
/// Bytes in the full names of one table's fields. A full name includes the schema, the table and
/// all parent fields.
pub(crate) const TABLE_PATH_BYTES: usize = 32 * MIB;
/// Bytes in the full names of the fields of all tables.
pub(crate) const CATALOG_PATH_BYTES: usize = 256 * MIB;
/// Bytes of SQL in one expression or definition.
pub(crate) const SQL_BYTES: usize = MIB;
/// Nodes in an expression's tree.
pub(crate) const SQL_NODES: usize = 4096;
/// Levels of an expression's tree.
pub(crate) const SQL_DEPTH: usize = 64;
