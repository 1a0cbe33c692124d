//! The list of rules. A rule's code never changes its meaning.

/// Whether a finding causes the catalog to be refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// The catalog is published, though DuckDB's client may not accept it.
    Warning,
    /// The catalog is refused.
    Error,
}

impl std::fmt::Display for Severity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Severity::Warning => "warning",
            Severity::Error => "error",
        })
    }
}

macro_rules! rules {
    ($($variant:ident $code:literal $severity:ident $remedy:literal)*) => {
        /// A rule that a catalog can break. Each variant's description is its remedy.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = $remedy] $variant,)*
        }

        impl Rule {
            /// Every rule.
            pub const ALL: &'static [Rule] = &[$(Rule::$variant),*];

            /// The stable code, such as `constraint_owner`.
            pub fn code(self) -> &'static str {
                match self { $(Rule::$variant => $code,)* }
            }

            /// Whether breaking this rule is an error or a warning.
            pub fn severity(self) -> Severity {
                match self { $(Rule::$variant => Severity::$severity,)* }
            }

            /// One sentence on how to fix a violation of this rule.
            pub fn remedy(self) -> &'static str {
                match self { $(Rule::$variant => $remedy,)* }
            }
        }
    };
}

rules! {
    Malformed "malformed" Error "Send the whole, unaltered Arrow IPC stream, with nothing after it."
    LimitExceeded "limit_exceeded" Error "Stay within the limit that the message gives."
    ContractMismatch "contract_mismatch" Error "Declare the wire that the bytes were written for, or write exactly its fields and types."
    RecordShape "record_shape" Error "Write one batch of one row."
    ForbiddenNull "forbidden_null" Error "Give a value; no list of the contract may hold a null."
    UnknownEnumValue "unknown_enum_value" Error "Use one of the values that the message lists."
    TransportMetadata "transport_metadata" Error "Publish the catalog itself, not a pointer, log or error batch."
    NotModified "not_modified" Error "Ask the worker for its contents without `if_none_match`, and publish those."
    DeclaredMismatch "declared_mismatch" Error "Declare the version, etag and digest that the envelope really has."
    Inexpressible "inexpressible" Error "Write for a wire that can hold it, or leave it out."
    EncodingVariation "encoding_variation" Warning "Encode again exactly as the contract says; DuckDB's client is strict."
    RepeatedMapKey "repeated_map_key" Warning "Give each key once; readers differ on which value wins."

    InvalidName "invalid_name" Error "Use 1 to 4096 bytes without NUL for each name, and at least one name in a path."
    DuplicateSchema "duplicate_schema" Error "List each schema once; paths are compared ignoring ASCII case."
    SchemaParent "schema_parent" Error "List a schema's parent, in the same spelling, before the schema."
    UnknownSchema "unknown_schema" Error "List the object's schema, and repeat its exact spelling."
    DuplicateName "duplicate_name" Error "Rename one of the two; names are compared ignoring ASCII case."
    NestedSchema "nested_schema" Warning "Use one-component schema paths for DuckDB's client."
    SchemaCaseCollision "schema_case_collision" Warning "Rename one of the schemas; Python readers treat them as one."
    TableSpelling "table_spelling" Warning "Repeat the table's name in its exact spelling."
    ObjectCount "object_count" Warning "Use the seven known keys, and zero only where there are no such objects."

    ScanPlanning "scan_planning" Error "Drop the scan function, or plan the scan at `bind`."
    RequiredFilter "required_filter" Error "Give each group at least one path, each naming a column exactly, and only once."
    LegacyRequiredFilter "legacy_required_filter" Warning "Name each column exactly, and only once in its group."
    StatisticsShape "statistics_shape" Warning "Write the eight statistics columns, with a row for each column that has statistics."
    DefinitionRevision "definition_revision" Warning "Use a token of at most 65,536 bytes."
    UnlistedFunction "unlisted_function" Warning "List every worker function that a table names, and mark write functions `table_only`."
    Nullability "nullability" Error "Make a column non-nullable exactly when a NOT_NULL or PRIMARY_KEY record names it."
    ColumnMetadata "column_metadata" Warning "Give each field metadata key once."
    ColumnTags "column_tags" Error "Write `tags` as a JSON object with unique keys and string values."
    ColumnDefault "column_default" Error "Write `vgi.column.default.v1` as padded base64 of a `SqlExpression` record."
    LegacyDefault "legacy_default" Warning "Replace the `default` key with `vgi.column.default.v1`."
    LogicalType "logical_type" Warning "Use an ordinary struct; DuckDB's client reads neither tuples nor variants."

    ConstraintLimit "constraint_limit" Error "Keep to 1024 records and 8 MiB for a table, 1024 paths for a list, and 64 names for a path."
    ConstraintOwner "constraint_owner" Error "Give `ref` the kind `constraint` and the table's exact name and schema path."
    ConstraintNestedSchema "constraint_nested_schema" Error "Move the table to a one-component schema, or drop its constraints."
    DuplicateConstraintId "duplicate_constraint_id" Error "Give each constraint of a table its own id."
    DuplicateConstraintName "duplicate_constraint_name" Error "Rename one of the constraints; declared names are compared ignoring ASCII case."
    ConstraintNotEnforced "constraint_not_enforced" Error "Publish only constraints that are `ENFORCED` for `ALL_ROWS`."
    ConstraintShape "constraint_shape" Error "Give an expression to a CHECK only, a target to a foreign key only, and each kind its number of columns."
    ConstraintColumn "constraint_column" Error "Name each column once, in its exact spelling, and never the row id; only NOT_NULL reaches into ordinary structs."
    SecondPrimaryKey "second_primary_key" Error "Keep one primary key and make the others UNIQUE."
    ConstraintOnGenerated "constraint_on_generated" Warning "Constrain stored columns only."
    ForeignKeyReference "foreign_key_reference" Error "Refer to a table of the same schema, to a constraint of that table, and to as many columns as the key has."
    ForeignKeyAction "foreign_key_action" Error "Use match `SIMPLE` and the actions `NO_ACTION` or `RESTRICT`."
    ForeignKeyTarget "foreign_key_target" Error "Refer to a table in the catalog, and to a primary or unique key that it declares over those columns."
    LegacyForeignKey "legacy_foreign_key" Warning "Refer to a declared key of a table in the same schema."
    ExpressionContext "expression_context" Error "Use the profile `vgi.expression.duckdb.scalar.v1`, the table's schema path and the default context."
    CheckGrammar "check_grammar" Error "Write one comparison between columns and numbers; split an AND into several constraints."
    CheckColumn "check_column" Error "Compare only signed integer and floating-point columns, other than the row id."
    WiderSpelling "wider_spelling" Warning "Use the plain spelling, which every SDK reads."

    GeneratedEncoding "generated_encoding" Error "Write the two generated-column keys together, on a top-level field without a default."
    GeneratedLegacyKey "generated_legacy_key" Error "Replace `generated_expression` with `vgi.column.generated.v1` and `vgi.column.generation.v1`."
    GeneratedColumnType "generated_column_type" Error "Make the column nullable, and BOOLEAN, TINYINT to BIGINT, or VARCHAR."
    GeneratedGrammar "generated_grammar" Error "Keep to integer arithmetic without division, comparisons, logic, `||`, casts, `abs`, `lower`, `upper` and `coalesce`."
    GeneratedReference "generated_reference" Error "Refer only to the table's own BOOLEAN, TINYINT to BIGINT, and VARCHAR columns."
    GeneratedCycle "generated_cycle" Error "Break the cycle, so that every generated column is computed from stored ones."
    NoStoredColumn "no_stored_column" Error "Add a column that is neither generated nor the row id."
    GeneratedResultType "generated_result_type" Warning "Cast the expression, or its operands, to the type that is needed."
    GeneratedRowId "generated_row_id" Warning "Do not refer to the row id."

    BarrierView "barrier_view" Warning "Use a `regular` view; DuckDB's client does not offer the barrier profile."
    ArgumentMonotonicity "argument_monotonicity" Error "Give `argument_monotonicity` for scalar functions only, with one entry for each argument."
    FunctionShape "function_shape" Warning "Put positional parameters first, give a scalar one output field, and give defaults as one row in signature order."

    MacroOverloads "macro_overloads" Error "Give a macro 1 to 256 overloads that differ in their parameter types."
    MacroOverloadHeader "macro_overload_header" Error "Give each overload the profile `duckdb.macro.v1` and its family's schema path and type."
    MacroDefinition "macro_definition" Error "Give the macro an expression or a query."
    MacroParameter "macro_parameter" Error "Give distinct parameters, defaulted ones last, with each type and default as one field of the parameter's name."
    MacroDefaultExpression "macro_default_expression" Error "Use a literal default."
    MacroUnsupported "macro_unsupported" Warning "Use the default context, nullable declared types, and no metadata on types or defaults."
    MacroLimit "macro_limit" Warning "Keep to 8 MiB for a macro, 1024 parameters, 1 MiB for a definition or type and 64 KiB for documentation, without NUL."

    IndexDefinition "index_definition" Error "Give an index a table, an algorithm, 1 to 1024 keys, and a constraint only where its type calls for one."
    IndexTarget "index_target" Error "Name a table, columns and a constraint that the catalog holds."
    IndexUnsupported "index_unsupported" Warning "Index distinct top-level columns of a table in the same schema, without options or an associated constraint."

    ScanFunction "scan_function" Warning "Scan with `read_parquet`, `read_csv` or `iceberg_scan`, in lower case; list the function if a worker implements it."
    ScanPath "scan_path" Warning "Give one path or glob as the first argument; over HTTP, give one file."
    ScanArgument "scan_argument" Warning "Give only the path, with `hive_partitioning` for Parquet or `snapshot_from_id` for Iceberg."
    ScanGeneratedColumn "scan_generated_column" Warning "Store the column in the files, or compute it in a view over the table."
    ScanHivePartitioning "scan_hive_partitioning" Warning "Give the scan the named argument `hive_partitioning`."
    ScanRequiredFilter "scan_required_filter" Warning "Drop the required filters, or have Polars readers acknowledge them."

    SqlSyntax "sql_syntax" Warning "Correct the SQL; give a view its query alone, without `CREATE VIEW`."
    UnknownTable "unknown_table" Warning "Name a table or view of the catalog, with its schema; name one of another database in full."
    UnknownColumn "unknown_column" Warning "Name a column that the query's tables have; put text in single quotes."
    AmbiguousColumn "ambiguous_column" Warning "Put the table's name or alias before the column."
    DefinitionCycle "definition_cycle" Warning "Break the cycle; use `WITH RECURSIVE` for recursion."
    QueryShape "query_shape" Warning "Match the numbers of columns, and keep aggregates and grouped columns where SQL allows them."
    OperandType "operand_type" Warning "Cast the operand to a type that the operator or function takes."
    MacroCall "macro_call" Warning "Give arguments that exactly one overload of the macro takes, with casts if need be."
    MacroTable "macro_table" Warning "Name a table of the catalog, unless callers provide this one."
    MacroColumn "macro_column" Warning "Name a parameter or a column of the macro's own tables, unless callers provide this one."
    MacroParameterConflict "macro_parameter_conflict" Warning "Rename the parameter, or put the table's name before the column."
    MisspeltFunction "misspelt_function" Warning "Correct the name, unless an extension has this function."
    MisspeltName "misspelt_name" Warning "Correct the name, unless an extension or another database has it."
    ArrowLambda "arrow_lambda" Warning "Write `lambda x: x + 1` for `x -> x + 1`."
    UnknownSequence "unknown_sequence" Warning "Drop the call, unless the worker or the reader has the sequence."
    DefaultText "default_text" Warning "Give a default of the column's type, or cast this one if it always fits."
    DefaultExpression "default_expression" Warning "Use no column, subquery, aggregate or window function in a default."
    DefaultType "default_type" Warning "Give a default of the declared type."
    UnreadableType "unreadable_type" Warning "Use FLOAT, a DECIMAL of up to 38 digits in up to 128 bits, or a sparse union."
    KeyType "key_type" Warning "Key and index columns of simple types other than INTERVAL."
    ForeignKeyType "foreign_key_type" Warning "Give the column exactly the type of the one that it refers to."
}

impl Rule {
    /// Whether a finding of this rule stops `pubgate deploy`. Every error does. So do warnings
    /// about a scan that a client cannot read or would misread, and about anything that DuckDB is
    /// certain to refuse.
    pub fn stops_deployment(self) -> bool {
        use Rule::*;
        self.severity() == Severity::Error
            || matches!(self, ScanFunction | ScanPath | ScanArgument | ScanGeneratedColumn)
            || matches!(self, SqlSyntax | UnknownTable | UnknownColumn | AmbiguousColumn)
            || matches!(self, DefinitionCycle | QueryShape | OperandType | MacroCall)
            || matches!(self, DefaultExpression | DefaultType)
            || matches!(self, UnreadableType | KeyType | ForeignKeyType)
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.code())
    }
}

impl serde::Serialize for Rule {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.code())
    }
}
