//! Field metadata keys and other fixed strings of the wire.

/// Marks the row-id column. The key's value is ignored.
pub const ROW_ID: &str = "is_row_id";
/// A column's comment.
pub const COMMENT: &str = "comment";
/// A column's tags, as a JSON object of strings.
pub const TAGS: &str = "tags";
/// A column's default: base64 of a `SqlExpression` record.
pub const DEFAULT: &str = "vgi.column.default.v1";
/// A column's default as raw SQL, as wire 2.2 stores it.
pub const LEGACY_DEFAULT: &str = "default";
/// A generated column's expression: base64 of a `SqlExpression` record.
pub const GENERATED: &str = "vgi.column.generated.v1";
/// How a column is generated; always `virtual`.
pub const GENERATION: &str = "vgi.column.generation.v1";
/// A generated column's expression as raw SQL, as wire 2.2 stores it.
pub const LEGACY_GENERATED: &str = "generated_expression";
/// Names a logical type, such as `tuple`.
pub const LOGICAL_TYPE: &str = "vgi.logical_type.v1";
/// Names an Arrow extension type.
pub const EXTENSION: &str = "ARROW:extension:name";
/// The extension name of the variant type.
pub const VARIANT_EXTENSION: &str = "arrow.parquet.variant";
/// The profile of CHECK, generated and default expressions.
pub const SCALAR_PROFILE: &str = "vgi.expression.duckdb.scalar.v1";
/// The profile of macro overloads.
pub const MACRO_PROFILE: &str = "duckdb.macro.v1";
/// The keys of a schema's `estimated_object_count`.
pub const OBJECT_COUNTS: [&str; 7] =
    ["table", "view", "scalar_function", "aggregate_function", "table_function", "macro", "index"];
