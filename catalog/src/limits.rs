//! What reading may cost, whatever the input. `docs/wire.md` states these limits.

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
/// Bytes that one message header spells out, counting a shared part each time that it is used.
pub(crate) const HEADER_BYTES: usize = 64 * MIB;
/// Values in one object: cells, list items and fields, with those of everything nested in it.
pub(crate) const OBJECT_VALUES: usize = 1 << 20;
/// Bytes in one stream of options, arguments, defaults or statistics.
pub(crate) const VALUE_STREAM_BYTES: usize = 16 * MIB;
/// Bytes that the whole catalog stands for by reference: through dictionary keys, deltas and views.
pub(crate) const EXPANDED_BYTES: usize = 256 * MIB;
/// Bytes of a table's constraint records, a macro family, an index record or a generated column's
/// record.
pub(crate) const RECORD_BYTES: usize = 8 * MIB;
/// Constraints of a table, paths in a list, keys of an index and parameters of a macro.
pub(crate) const LIST_ITEMS: usize = 1024;
/// Bytes in a name.
pub(crate) const NAME_BYTES: usize = 4096;
/// Bytes in the full names of one table's fields, each spelled out from its schema down.
pub(crate) const TABLE_PATH_BYTES: usize = 32 * MIB;
/// The same for all tables together.
pub(crate) const CATALOG_PATH_BYTES: usize = 256 * MIB;
/// Bytes of SQL in one expression or definition.
pub(crate) const SQL_BYTES: usize = MIB;
/// Nodes in an expression's tree.
pub(crate) const SQL_NODES: usize = 4096;
/// Levels of an expression's tree.
pub(crate) const SQL_DEPTH: usize = 64;
