//! DuckDB's types and implicit casts, as far as they can be inferred without running DuckDB.

use std::fmt;
use std::rc::Rc;

use arrow_schema::{DataType, Field, TimeUnit};

use crate::model::keys;
use crate::{sql_field, sql_type_name};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Type {
    /// The type could not be inferred, so every check accepts it.
    #[default]
    Unknown,
    Null,
    Boolean,
    Integer {
        bits: u8,
        is_signed: bool,
    },
    Float,
    Double,
    Decimal(u8, i8),
    /// A numeric type that is not known exactly.
    Number,
    Varchar,
    Json,
    Blob,
    Uuid,
    Date,
    Time,
    Timestamp(TimeUnit),
    TimestampTz,
    Interval,
    List(Rc<Type>),
    /// The struct's fields, with their names in lower case.
    Struct(Rc<[(String, Type)]>),
    /// Any other type, by its name.
    Other(Rc<str>),
    /// A literal adopts the type of the operand that it is combined with.
    IntegerLiteral(i128),
    TextLiteral,
}

/// Whether DuckDB has an implicit cast from one type to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cast {
    /// The cast exists and has this cost. DuckDB chooses the overload with the lowest total cost.
    Costs(u32),
    Never,
    Unsure,
}

impl Type {
    pub(crate) const INTEGER: Self = Self::Integer { bits: 32, is_signed: true };
    pub(crate) const BIGINT: Self = Self::Integer { bits: 64, is_signed: true };

    pub(crate) fn of(field: &Field) -> Self {
        if field.extension_type_name().is_none()
            && !field.metadata().contains_key(keys::LOGICAL_TYPE)
        {
            return Self::plain(field, field.data_type());
        }
        match &*sql_type_name(field) {
            "BOOLEAN" => Self::Boolean,
            "JSON" => Self::Json,
            "UUID" => Self::Uuid,
            "HUGEINT" => Self::Integer { bits: 128, is_signed: true },
            "UHUGEINT" => Self::Integer { bits: 128, is_signed: false },
            other => Self::Other(other.into()),
        }
    }

    fn plain(field: &Field, data_type: &DataType) -> Self {
        use DataType::*;
        match data_type {
            Boolean => Self::Boolean,
            integer if integer.is_integer() => Self::Integer {
                bits: integer.primitive_width().map_or(64, |bytes| 8 * bytes as u8),
                is_signed: integer.is_signed_integer(),
            },
            Float32 => Self::Float,
            Float64 => Self::Double,
            &(Decimal32(digits, scale) | Decimal64(digits, scale) | Decimal128(digits, scale)) => {
                Self::Decimal(digits, scale)
            }
            Utf8 | LargeUtf8 | Utf8View => Self::Varchar,
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Self::Blob,
            Date32 | Date64 => Self::Date,
            Time32(_) | Time64(TimeUnit::Microsecond) => Self::Time,
            Timestamp(unit, None) => Self::Timestamp(*unit),
            Timestamp(unit, Some(_)) if *unit != TimeUnit::Nanosecond => Self::TimestampTz,
            Duration(_) | Interval(_) => Self::Interval,
            List(item) | LargeList(item) | ListView(item) | LargeListView(item) => {
                Self::List(Rc::new(Self::of(item)))
            }
            Struct(fields) => Self::Struct(
                fields.iter().map(|it| (it.name().to_ascii_lowercase(), Self::of(it))).collect(),
            ),
            Dictionary(_, values) => Self::plain(field, values),
            RunEndEncoded(_, values) => Self::of(values),
            _ => Self::Other(sql_type_name(field).into()),
        }
    }

    /// Parses a type name as written in a cast. `Unknown` if the name is not recognized.
    pub(crate) fn named(name: &str) -> Self {
        sql_field("", name).map_or(Self::Unknown, |field| Self::of(&field))
    }

    pub(super) fn of_number(text: &str) -> Self {
        let text = text.replace('_', "");
        let digits = text.bytes().filter(u8::is_ascii_digit).count();
        match (text.parse::<i64>(), text.split_once('.')) {
            (Ok(value), _) => Self::IntegerLiteral(value.into()),
            _ if text.contains(['e', 'E']) => Self::Double,
            (_, Some((_, fraction))) if digits <= 38 => {
                Self::Decimal(digits as u8, fraction.len() as i8)
            }
            _ => Self::Number,
        }
    }

    /// Replaces a literal's type with its default concrete type. Other types are unchanged.
    pub(super) fn settled(self) -> Self {
        match self {
            Self::IntegerLiteral(value) if Self::INTEGER.holds(value) => Self::INTEGER,
            Self::IntegerLiteral(_) => Self::BIGINT,
            Self::TextLiteral => Self::Varchar,
            other => other,
        }
    }

    /// Whether a whole number is within the range of this numeric type.
    pub(super) fn holds(&self, value: i128) -> bool {
        match *self {
            Self::Integer { bits: 128, is_signed } => is_signed || value >= 0,
            Self::Integer { bits, is_signed: true } => {
                (-(1 << (bits - 1))..1 << (bits - 1)).contains(&value)
            }
            Self::Integer { bits, is_signed: false } => (0..1 << bits).contains(&value),
            Self::Decimal(digits, scale) => (u32::try_from(i32::from(digits) - i32::from(scale)))
                .map(|whole| 10u128.checked_pow(whole))
                .is_ok_and(|bound| bound.is_none_or(|bound| value.unsigned_abs() < bound)),
            _ => true,
        }
    }

    pub(crate) fn is_number(&self) -> bool {
        use Type::*;
        matches!(self, Integer { .. } | Float | Double | Decimal(..) | Number | IntegerLiteral(_))
    }

    pub(super) fn is_map(&self) -> bool {
        matches!(self, Self::Other(name) if name.starts_with("MAP("))
    }

    /// Whether this is a date or a timestamp.
    pub(crate) fn is_dated(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp(_) | Self::TimestampTz)
    }

    /// Whether `wider` is a different type that can represent every value of this type.
    pub(crate) fn widens_to(&self, wider: &Self) -> bool {
        use Type::*;
        let whole = |digits: &u8, scale: &i8| i32::from(*digits) - i32::from(*scale);
        match (self, wider) {
            (Integer { bits, is_signed }, Integer { bits: more, is_signed: stays_signed }) => {
                more > bits && (*stays_signed || !is_signed)
            }
            (Integer { bits, .. }, Float) => *bits <= 16,
            (Integer { bits, .. }, Double) => *bits <= 32,
            (&Integer { bits: bits @ ..=64, is_signed }, Decimal(_, 0..)) => {
                wider.holds(1 << (bits - u8::from(is_signed)))
            }
            (Float, Double) => true,
            (Decimal(digits, scale), Decimal(more, finer)) => {
                self != wider && finer >= scale && whole(more, finer) >= whole(digits, scale)
            }
            // A nanosecond timestamp has a smaller range of years, so it is not wider.
            (Timestamp(unit), Timestamp(finer)) => unit < finer && *finer != TimeUnit::Nanosecond,
            _ => false,
        }
    }

    /// Looks up the implicit cast from an argument of this type to a parameter of type `target`.
    pub(crate) fn cast_to(&self, target: &Self) -> Cast {
        use Type::*;
        let exists = match (self, target) {
            (Unknown | Number, _) | (_, Unknown) => return Cast::Unsure,
            (Decimal(..), Decimal(..)) => return Cast::Costs(0),
            _ if self == target => return Cast::Costs(0),
            (Null, Other(_) | Json | List(_) | Struct(_)) => return Cast::Unsure,
            (Null, _) => true,
            _ if self.is_map() && !matches!(target, Other(_) | Json | List(_) | Struct(_)) => false,
            (Other(_) | Json, _) | (_, Other(_) | Json) | (Struct(_), Struct(_)) => {
                return Cast::Unsure;
            }
            (List(item), List(target)) if item.cast_to(target) != Cast::Never => {
                return Cast::Unsure;
            }
            (Integer { .. }, Integer { .. }) => self.widens_to(target),
            (Integer { .. }, Float | Double | Decimal(..)) => true,
            (Decimal(..), Float | Double) | (Float, Double) => true,
            (Date, Timestamp(_) | TimestampTz) => true,
            (Timestamp(TimeUnit::Nanosecond), _) => *target == Timestamp(TimeUnit::Microsecond),
            (Timestamp(unit), Timestamp(finer)) => unit < finer,
            (Timestamp(_), TimestampTz) => true,
            _ => false,
        };
        if exists { Cast::Costs(target.cost()) } else { Cast::Never }
    }

    /// DuckDB's cost for an implicit cast to this type. Lower is preferred.
    fn cost(&self) -> u32 {
        match self {
            Self::Integer { bits: 64, is_signed: true } => 101,
            Self::Integer { bits: 32, is_signed: true } => 102,
            Self::Integer { bits: 128, is_signed: true } => 103,
            Self::Double => 104,
            Self::Decimal(..) => 105,
            Self::Timestamp(TimeUnit::Nanosecond) => 119,
            Self::Timestamp(TimeUnit::Microsecond) => 120,
            Self::Timestamp(TimeUnit::Millisecond) => 121,
            Self::Timestamp(TimeUnit::Second) => 122,
            Self::TimestampTz => 123,
            Self::Varchar => 149,
            _ => 110,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Integer { bits, is_signed } => {
                let names = ["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"];
                let sign = if *is_signed { "" } else { "U" };
                return write!(f, "{sign}{}", names[(bits / 8).ilog2() as usize]);
            }
            Self::Decimal(digits, scale) => return write!(f, "DECIMAL({digits},{scale})"),
            Self::List(item) => return write!(f, "{item}[]"),
            Self::IntegerLiteral(_) | Self::TextLiteral => return self.clone().settled().fmt(f),
            Self::Unknown => "any type",
            Self::Number => "a number",
            Self::Null => "NULL",
            Self::Boolean => "BOOLEAN",
            Self::Float => "FLOAT",
            Self::Double => "DOUBLE",
            Self::Varchar => "VARCHAR",
            Self::Json => "JSON",
            Self::Blob => "BLOB",
            Self::Uuid => "UUID",
            Self::Date => "DATE",
            Self::Time => "TIME",
            Self::Timestamp(TimeUnit::Second) => "TIMESTAMP_S",
            Self::Timestamp(TimeUnit::Millisecond) => "TIMESTAMP_MS",
            Self::Timestamp(TimeUnit::Microsecond) => "TIMESTAMP",
            Self::Timestamp(TimeUnit::Nanosecond) => "TIMESTAMP_NS",
            Self::TimestampTz => "TIMESTAMPTZ",
            Self::Interval => "INTERVAL",
            Self::Struct(_) => "STRUCT",
            Self::Other(name) => name,
        })
    }
}
