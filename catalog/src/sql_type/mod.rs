//! DuckDB's type names, to and from Arrow.
//!
//! For any field that [`sql_field`] returns, [`sql_type_name`] returns a name that parses to the
//! same field.

mod name;
mod parse;
mod scalar;

use arrow_schema::{DataType, Field, IntervalUnit, TimeUnit};

pub use name::sql_type_name;
pub(crate) use name::{sql_identifier, sql_path};
pub(crate) use parse::{ColumnType, Substitution, column_type};
pub use parse::{SqlTypeError, sql_field};

const EXTENSION_NAME: &str = "ARROW:extension:name";
const EXTENSION_METADATA: &str = "ARROW:extension:metadata";

/// The spellings of each type that takes no arguments, with its usual name first.
const PLAIN: &[(&[&str], DataType)] = &[
    (&["BOOLEAN", "BOOL", "LOGICAL"], DataType::Boolean),
    (&["TINYINT", "INT1"], DataType::Int8),
    (&["SMALLINT", "INT2", "INT16", "SHORT"], DataType::Int16),
    (&["INTEGER", "INT", "INT4", "INT32", "SIGNED", "INTEGRAL"], DataType::Int32),
    (&["BIGINT", "INT8", "INT64", "LONG", "OID"], DataType::Int64),
    (&["UTINYINT", "UINT8"], DataType::UInt8),
    (&["USMALLINT", "UINT16"], DataType::UInt16),
    (&["UINTEGER", "UINT32"], DataType::UInt32),
    (&["UBIGINT", "UINT64"], DataType::UInt64),
    (&["FLOAT", "FLOAT4", "REAL"], DataType::Float32),
    (&["DOUBLE", "FLOAT8", "DOUBLE PRECISION"], DataType::Float64),
    (
        &[
            "VARCHAR",
            "TEXT",
            "STRING",
            "CHAR",
            "BPCHAR",
            "NVARCHAR",
            "CHARACTER",
            "CHARACTER VARYING",
            "CHAR VARYING",
            "NCHAR",
            "NATIONAL CHARACTER",
            "NATIONAL CHARACTER VARYING",
        ],
        DataType::Utf8,
    ),
    (&["BLOB", "BYTEA", "BINARY", "VARBINARY"], DataType::Binary),
    (&["DATE"], DataType::Date32),
    (&["TIME", "TIME WITHOUT TIME ZONE"], DataType::Time64(TimeUnit::Microsecond)),
    (&["TIME_NS"], DataType::Time64(TimeUnit::Nanosecond)),
    (&["TIMESTAMP_S"], DataType::Timestamp(TimeUnit::Second, None)),
    (&["TIMESTAMP_MS"], DataType::Timestamp(TimeUnit::Millisecond, None)),
    (
        &["TIMESTAMP", "DATETIME", "TIMESTAMP_US", "TIMESTAMP WITHOUT TIME ZONE"],
        DataType::Timestamp(TimeUnit::Microsecond, None),
    ),
    (&["TIMESTAMP_NS"], DataType::Timestamp(TimeUnit::Nanosecond, None)),
    (&["INTERVAL"], DataType::Interval(IntervalUnit::MonthDayNano)),
    (&["NULL"], DataType::Null),
];

/// A type that DuckDB exchanges as an Arrow extension.
struct Extension {
    spellings: &'static [&'static str],
    storage: DataType,
    name: &'static str,
    /// The `type_name` that distinguishes the types that share the extension name `arrow.opaque`.
    opaque: Option<&'static str>,
    /// The extension metadata, used only if `opaque` is `None`.
    metadata: &'static str,
}

const EXTENSIONS: &[Extension] = &[
    Extension::canonical(&["UUID", "GUID"], DataType::FixedSizeBinary(16), "arrow.uuid"),
    Extension::canonical(&["JSON"], DataType::Utf8, "arrow.json"),
    Extension::opaque(&["HUGEINT", "INT128"], DataType::FixedSizeBinary(16), "hugeint"),
    Extension::opaque(&["UHUGEINT", "UINT128"], DataType::FixedSizeBinary(16), "uhugeint"),
    Extension::opaque(&["TIMETZ", "TIME WITH TIME ZONE"], DataType::FixedSizeBinary(8), "time_tz"),
    Extension::opaque(&["BIT", "BITSTRING", "BIT VARYING"], DataType::Binary, "bit"),
    Extension::opaque(&["BIGNUM", "VARINT"], DataType::Binary, "bignum"),
    Extension {
        spellings: &["GEOMETRY"],
        storage: DataType::Binary,
        name: "geoarrow.wkb",
        opaque: None,
        metadata: "{}",
    },
];

impl Extension {
    const fn canonical(
        spellings: &'static [&'static str],
        storage: DataType,
        name: &'static str,
    ) -> Self {
        Self { spellings, storage, name, opaque: None, metadata: "" }
    }

    const fn opaque(
        spellings: &'static [&'static str],
        storage: DataType,
        type_name: &'static str,
    ) -> Self {
        Self { spellings, storage, name: "arrow.opaque", opaque: Some(type_name), metadata: "" }
    }

    fn field(&self, name: &str) -> Field {
        let metadata = self
            .opaque
            .map(|type_name| format!(r#"{{"type_name":"{type_name}","vendor_name":"DuckDB"}}"#))
            .unwrap_or_else(|| self.metadata.to_owned());
        Field::new(name, self.storage.clone(), true)
            .with_metadata([(EXTENSION_NAME, self.name), (EXTENSION_METADATA, &metadata)])
    }

    fn describes(&self, field: &Field) -> bool {
        let type_name = || {
            let metadata: serde_json::Value =
                serde_json::from_str(field.extension_type_metadata()?).ok()?;
            Some(metadata.get("type_name")?.as_str()?.to_owned())
        };
        field.extension_type_name() == Some(self.name)
            && (self.opaque.is_none() || type_name().as_deref() == self.opaque)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renamed(text: &str) -> String {
        sql_type_name(&sql_field("c", text).unwrap())
    }

    #[test]
    fn every_spelling_in_either_case_gives_the_usual_name() {
        let plain = PLAIN.iter().map(|(spellings, _)| *spellings);
        for spellings in plain.chain(EXTENSIONS.iter().map(|extension| extension.spellings)) {
            for spelling in spellings {
                assert_eq!(renamed(spelling), spellings[0]);
                assert_eq!(renamed(&spelling.to_lowercase()), spellings[0]);
            }
        }
    }

    #[test]
    fn a_name_parses_to_the_field_it_came_from() {
        for (typed, usual) in [
            ("numeric( 10 , 2 )", "DECIMAL(10,2)"),
            ("DECIMAL(9)", "DECIMAL(9,0)"),
            ("decimal", "DECIMAL(18,3)"),
            ("varchar(255)", "VARCHAR"),
            ("float(53)", "DOUBLE"),
            ("Timestamp  With\r\nTime Zone", "TIMESTAMPTZ"),
            ("timestamp(3)", "TIMESTAMP_MS"),
            ("timestamp(6) with time zone", "TIMESTAMPTZ"),
            ("int[][3]", "INTEGER[][3]"),
            ("list(uuid)", "UUID[]"),
            ("text array", "VARCHAR[]"),
            ("int array[3]", "INTEGER[3]"),
            ("interval day to second", "INTERVAL"),
            ("timestamptz_ns", "TIMESTAMPTZ_NS"),
            ("tuple(int, variant)", "TUPLE(INTEGER, VARIANT)"),
            ("map(text, int[])", "MAP(VARCHAR, INTEGER[])"),
            ("union(n int, s text)", "UNION(n INTEGER, s VARCHAR)"),
            ("row(Größe real, 名前 json)[]", "STRUCT(Größe FLOAT, 名前 JSON)[]"),
            (r#"struct("a ""b" struct(date date))"#, r#"STRUCT("a ""b" STRUCT(date DATE))"#),
        ] {
            assert_eq!(renamed(typed), usual);
            assert_eq!(sql_field("c", usual).unwrap(), sql_field("c", typed).unwrap());
        }
    }

    #[test]
    fn a_bad_type_is_refused_with_its_cause() {
        let deep = format!("{}INT{}", "LIST(".repeat(5000), ")".repeat(5000));
        let long = format!("INT{}", "[]".repeat(5000));
        for (text, cause) in [
            ("", "expected a type"),
            ("BIGNIT", "did you mean `BIGINT`"),
            ("DECIMAL(39,0)", "1 to 38"),
            ("DECIMAL(4,5)", "scale"),
            ("DATE(3)", "takes no arguments"),
            ("INT[0]", "at least 1"),
            ("INT NOT NULL", "`not_null`"),
            ("STRUCT(a INT NOT NULL)", "`not_null`"),
            ("STRUCT(a INT, A INT)", "twice"),
            ("STRUCT(a INT", "expected `)`"),
            ("STRUCT<a INT>", "expected `(`"),
            ("MAP(INT)", "expected `,`"),
            ("ENUM('a')", "VARCHAR"),
            ("INT; DROP", "unexpected `;`"),
            (&deep, "nests"),
            (&long, "nests"),
        ] {
            let message = sql_field("c", text).unwrap_err().to_string();
            assert!(message.contains(cause), "{text}: {message}");
        }
    }

    #[test]
    fn other_arrow_layouts_get_the_name_of_the_type_they_hold() {
        let dictionary = DataType::Dictionary(Box::new(DataType::Int8), Box::new(DataType::Utf8));
        for (data_type, name) in [
            (DataType::LargeUtf8, "VARCHAR"),
            (dictionary, "VARCHAR"),
            (DataType::Date64, "DATE"),
            (DataType::new_large_list(DataType::BinaryView, false), "BLOB[]"),
        ] {
            assert_eq!(sql_type_name(&Field::new("c", data_type, true)), name);
        }
    }
}
