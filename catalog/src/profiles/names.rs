//! The profiles that this release knows, each with its list and its prerequisite.

/// The four lists, in the order of the record.
#[derive(Clone, Copy)]
pub(super) enum List {
    Read,
    Ddl,
    Write,
    Transaction,
}

pub(super) struct KnownProfile {
    name: &'static str,
    pub(super) list: List,
    pub(super) needs: Option<&'static str>,
}

macro_rules! profiles {
    ($($list:ident $constant:ident = $name:literal $(needs $need:ident)?;)*) => {
        $(
            #[doc = concat!("`", $name, "`" $(, ", which needs [`", stringify!($need), "`]")?, ".")]
            pub const $constant: &str = $name;
        )*

        const KNOWN: &[KnownProfile] = &[$(KnownProfile { name: $name, list: List::$list, needs: profiles!(@ $($need)?) }),*];
    };
    (@) => { None };
    (@ $need:ident) => { Some($need) };
}

profiles! {
    Read CONSTRAINT_RECORDS_READ = "vgi.constraint.records.read.v1";
    Read INDEX_DEFINITION_READ = "vgi.index.definition.read.v1";
    Read VIEW_BARRIER_READ = "vgi.view.barrier.read.v1";
    Read SCHEMA_OPTIONS_READ = "vgi.schema.options.read.v1";
    Read TABLE_OPTIONS_READ = "vgi.table.options.read.v1";
    Read TABLE_LAYOUT_READ = "vgi.table.layout.read.v1";
    Read CATALOG_DEPENDENCIES_READ = "vgi.catalog.dependencies.read.v1";
    Read TYPE_TUPLE = "vgi.type.tuple.v1";
    Read TYPE_VARIANT_PARQUET = "vgi.type.variant.parquet.v1";
    Read SCALAR_EXPRESSION = "vgi.expression.duckdb.scalar.v1" needs CONSTRAINT_RECORDS_READ;
    Write CONSTRAINT_ENFORCE = "vgi.constraint.enforce.v1" needs CONSTRAINT_RECORDS_READ;
    Ddl CONSTRAINT_CREATE = "vgi.constraint.create.v1" needs CONSTRAINT_RECORDS_READ;
    Ddl CONSTRAINT_MUTATE = "vgi.constraint.mutate.v1" needs CONSTRAINT_RECORDS_READ;
    Ddl INDEX_DEFINITION_CREATE = "vgi.index.definition.create.v1" needs INDEX_DEFINITION_READ;
    Ddl INDEX_DROP = "vgi.index.drop.v1" needs INDEX_DEFINITION_READ;
    Ddl VIEW_BARRIER_CREATE = "vgi.view.barrier.create.v1" needs VIEW_BARRIER_READ;
    Ddl SCHEMA_OPTIONS_CREATE = "vgi.schema.options.create.v1" needs SCHEMA_OPTIONS_READ;
    Ddl SCHEMA_OPTIONS_ALTER = "vgi.schema.options.alter.v1" needs SCHEMA_OPTIONS_READ;
    Ddl TABLE_OPTIONS_CREATE = "vgi.table.options.create.v1" needs TABLE_OPTIONS_READ;
    Ddl TABLE_OPTIONS_ALTER = "vgi.table.options.alter.v1" needs TABLE_OPTIONS_READ;
    Ddl TABLE_LAYOUT_CREATE = "vgi.table.layout.create.v1" needs TABLE_LAYOUT_READ;
    Ddl TABLE_LAYOUT_ALTER_FUTURE = "vgi.table.layout.alter_future.v1" needs TABLE_LAYOUT_READ;
    Ddl TABLE_LAYOUT_ALTER_REWRITE = "vgi.table.layout.alter_rewrite.v1" needs TABLE_LAYOUT_READ;
    Ddl SCHEMA_LIFECYCLE = "vgi.schema.lifecycle.v1";
    Ddl SCHEMA_METADATA_ALTER = "vgi.schema.metadata.alter.v1";
    Ddl TABLE_METADATA_CREATE = "vgi.table.metadata.create.v1";
    Ddl COLUMN_NESTED_ADD = "vgi.column.nested.add.v1";
    Ddl COLUMN_NESTED_DROP = "vgi.column.nested.drop.v1";
    Ddl COLUMN_NESTED_RENAME = "vgi.column.nested.rename.v1";
    Ddl COLUMN_NESTED_TYPE = "vgi.column.nested.type.v1";
    Ddl COLUMN_NESTED_DEFAULT = "vgi.column.nested.default.v1";
    Ddl COLUMN_NESTED_NULLABILITY = "vgi.column.nested.nullability.v1";
    Ddl COLUMN_NESTED_COMMENT = "vgi.column.nested.comment.v1";
    Transaction TRANSACTION_DDL = "vgi.transaction.ddl.v1";
}

pub(super) fn known(profile: &str) -> Option<&'static KnownProfile> {
    KNOWN.iter().find(|known| known.name == profile)
}

/// Whether a name consists of lower-case words joined by dots, then `.v` and a positive number.
pub(super) fn is_well_formed(profile: &str) -> bool {
    let Some((words, version)) = profile.rsplit_once(".v") else { return false };
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
    };
    words.split('.').all(is_word)
        && version.starts_with(|c: char| matches!(c, '1'..='9'))
        && version.bytes().all(|byte| byte.is_ascii_digit())
}
