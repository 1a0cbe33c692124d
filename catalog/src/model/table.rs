//! Tables and the records nested in them.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{Fields, Schema};

use super::{
    Constraint, Extra, LayoutCoverage, LegacyConstraints, NullOrder, Path, ScanPlanning,
    SortDirection, SqlExpression, TextMap,
};

/// A table (`TableInfo`).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Table {
    /// The schema that holds it.
    pub schema_path: Path,
    /// Its name.
    pub name: String,
    /// Its comment.
    pub comment: Option<String>,
    /// Its tags.
    pub tags: TextMap,
    /// Its columns. Comments, defaults and generated expressions are field metadata (see
    /// [`super::keys`]).
    pub columns: Schema,
    /// Its constraint records, in wire 3.0 and later.
    pub constraints: Vec<Constraint>,
    /// Its constraint lists, in wire 2.2 only.
    pub legacy_constraints: LegacyConstraints,
    /// An opaque token that changes with the definition, in wire 3.0 and later.
    pub definition_revision: Option<Vec<u8>>,
    /// Maps each supported write (`insert`, `update` or `delete`) to the most detailed result that
    /// it can return: `count`, `rows` or `changes`.
    pub write_result_modes: TextMap,
    /// Whether the worker answers requests for column statistics.
    pub supports_column_statistics: bool,
    /// The function that reads it.
    pub scan_function: Option<TableFunction>,
    /// The function that inserts rows.
    pub insert_function: Option<TableFunction>,
    /// The function that updates rows.
    pub update_function: Option<TableFunction>,
    /// The function that deletes rows.
    pub delete_function: Option<TableFunction>,
    /// Its estimated number of rows.
    pub cardinality_estimate: Option<i64>,
    /// An upper bound on its number of rows.
    pub cardinality_max: Option<i64>,
    /// Statistics that are included so that the client need not ask for them.
    pub column_statistics: Option<Statistics>,
    /// The result of binding its scan, included so that the client need not ask for it.
    pub bind_result: Option<BindResult>,
    /// Groups of columns. A query must filter on at least one column of each group. Wire 2.2 stores
    /// each path as a dotted string, which decoding splits at every dot.
    pub required_filters: Vec<Vec<Path>>,
    /// Its options, in wire 3.0 and later.
    pub options: Option<OptionState>,
    /// Its partitioning and order, in wire 3.0 and later.
    pub layout: Option<TableLayout>,
    /// When its scan is planned, in wire 3.2 and later.
    pub scan_planning: ScanPlanning,
    /// Further contract fields.
    pub extra: Extra,
}

impl Default for Table {
    fn default() -> Self {
        Self {
            schema_path: Path::new(),
            name: String::new(),
            comment: None,
            tags: TextMap::new(),
            columns: Schema::empty(),
            constraints: Vec::new(),
            legacy_constraints: LegacyConstraints::default(),
            definition_revision: None,
            write_result_modes: TextMap::new(),
            supports_column_statistics: false,
            scan_function: None,
            insert_function: None,
            update_function: None,
            delete_function: None,
            cardinality_estimate: None,
            cardinality_max: None,
            column_statistics: None,
            bind_result: None,
            required_filters: Vec::new(),
            options: None,
            layout: None,
            scan_planning: ScanPlanning::default(),
            extra: Extra::default(),
        }
    }
}

/// A call that reads or writes a table (`ScanFunctionResult`).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TableFunction {
    /// The function's name.
    pub function_name: String,
    /// The arguments as one row. The columns `arg_0`, `arg_1` and so on are positional arguments,
    /// and the others are named. `None` if there are no arguments.
    pub arguments: Option<RecordBatch>,
    /// DuckDB extensions to load first.
    pub required_extensions: Vec<String>,
    /// The function's schema.
    pub schema_path: Option<Path>,
    /// Further contract fields.
    pub extra: Extra,
}

/// Column statistics.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Statistics {
    /// A row for each column that has statistics.
    pub rows: RecordBatch,
    /// The batch's metadata, such as `cache_max_age_seconds`.
    pub metadata: BTreeMap<String, String>,
}

impl From<RecordBatch> for Statistics {
    fn from(rows: RecordBatch) -> Self {
        Self { rows, metadata: BTreeMap::new() }
    }
}

/// The result of binding a scan (`BindResponse`).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BindResult {
    /// What the scan returns.
    pub output_schema: Schema,
    /// `opaque_data`, the secret lookups and further contract fields.
    pub extra: Extra,
}

impl From<Schema> for BindResult {
    fn from(output_schema: Schema) -> Self {
        Self { output_schema, extra: Extra::default() }
    }
}

/// The options of a schema, table or index (`OptionState`). The default value has no options.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OptionState {
    /// One row, with a column for each effective option.
    pub values: RecordBatch,
    /// The options that were set explicitly.
    pub explicit_names: Vec<String>,
    /// Further contract fields.
    pub extra: Extra,
}

impl Default for OptionState {
    fn default() -> Self {
        Self { values: no_options(), explicit_names: Vec::new(), extra: Extra::default() }
    }
}

/// A batch of no columns and one row.
pub(super) fn no_options() -> RecordBatch {
    let one_row = RecordBatchOptions::new().with_row_count(Some(1));
    RecordBatch::try_new_with_options(Arc::new(Schema::new(Fields::empty())), Vec::new(), &one_row)
        .expect("a batch without columns may have any number of rows")
}

/// How a table's rows are partitioned and ordered (`TableLayout`).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TableLayout {
    /// The partition keys.
    pub partition_by: Vec<SqlExpression>,
    /// The sort keys.
    pub sorted_by: Vec<SortKey>,
    /// Which rows follow the layout.
    pub coverage: LayoutCoverage,
    /// Further contract fields.
    pub extra: Extra,
}

/// One key of a table's order (`SortKey`).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SortKey {
    /// The expression to sort by.
    pub expression: SqlExpression,
    /// Ascending or descending.
    pub direction: SortDirection,
    /// Where nulls go.
    pub null_order: NullOrder,
    /// Further contract fields.
    pub extra: Extra,
}
