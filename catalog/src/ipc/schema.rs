//! Turns a schema message into an Arrow schema, admitting only types that Arrow can build arrays of.
//!
//! Arrow's own conversion takes any child for a map or a run-end type, hides repeated metadata keys, and has no
//! limits.

use std::sync::Arc;

use arrow_ipc::{DateUnit, Endianness, KeyValue, Precision, Type};
use arrow_schema::{
    DataType, Field, FieldRef, IntervalUnit, Metadata, Schema, TimeUnit, UnionFields, UnionMode,
};
use flatbuffers::{ForwardsUOffset, Vector};

use super::frames::verify;
use super::{Fault, Result};
use crate::limits;
use crate::report::Quoted;

type Tables<'a, T> = Option<Vector<'a, ForwardsUOffset<T>>>;

/// What the conversion saw that the resulting schema cannot show.
#[derive(Default)]
pub(super) struct Survey {
    /// Fields at all depths.
    pub(super) fields: usize,
    /// The first field with a repeated metadata key, and that key.
    pub(super) repeated_key: Option<(String, String)>,
    /// Whether a map declares nullable entries or keys, which Arrow's readers refuse.
    pub(super) nullable_map_key: bool,
}

pub(super) fn parse(header: &[u8]) -> Result<(Schema, Survey)> {
    let message = verify(header)?;
    let schema = message.header_as_schema().filter(|_| message.bodyLength() == 0);
    let schema =
        schema.ok_or_else(|| Fault::malformed("the stream does not begin with a schema"))?;
    if schema.endianness() != Endianness::Little {
        return Err(Fault::malformed("the stream is not little-endian"));
    }
    let mut survey = Survey::default();
    let fields = survey.fields(schema.fields(), 1)?;
    Ok((Schema::new_with_metadata(fields, metadata(schema.custom_metadata(), |_| ())), survey))
}

impl Survey {
    fn fields(
        &mut self,
        fields: Tables<'_, arrow_ipc::Field<'_>>,
        depth: usize,
    ) -> Result<Vec<FieldRef>> {
        let Some(fields) = fields.filter(|fields| !fields.is_empty()) else {
            return Ok(Vec::new());
        };
        self.fields += fields.len();
        if self.fields > limits::FIELDS {
            return Err(Fault::limit(limits::FIELDS, "fields in one schema"));
        }
        if depth > limits::FIELD_DEPTH {
            return Err(Fault::limit(limits::FIELD_DEPTH, "levels of nested fields"));
        }
        let mut converted = Vec::with_capacity(fields.len());
        for field in fields {
            converted.push(Arc::new(self.field(field, depth)?));
        }
        Ok(converted)
    }

    fn field(&mut self, field: arrow_ipc::Field<'_>, depth: usize) -> Result<Field> {
        let name = field.name().unwrap_or_default();
        let unsupported = || {
            Fault::malformed(format_args!(
                "field {} has an ill-formed {:?} type",
                Quoted(name),
                field.type_type()
            ))
        };
        let children = self.fields(field.children(), depth + 1)?;
        let data_type = if children.is_empty() { leaf_type(field) } else { None };
        let data_type =
            data_type.or_else(|| self.nested_type(field, children)).ok_or_else(unsupported)?;
        let mut converted = match field.dictionary() {
            None => Field::new(name, data_type, field.nullable()),
            Some(encoding) => {
                let index = encoding.indexType().and_then(integer_type).ok_or_else(unsupported)?;
                let data_type = DataType::Dictionary(Box::new(index), Box::new(data_type));
                #[expect(
                    deprecated,
                    reason = "Arrow's batch reader finds dictionaries by the field's id"
                )]
                Field::new_dict(
                    name,
                    data_type,
                    field.nullable(),
                    encoding.id(),
                    encoding.isOrdered(),
                )
            }
        };
        converted.set_metadata(metadata(field.custom_metadata(), |key| {
            self.repeated_key.get_or_insert_with(|| (name.to_owned(), key.to_owned()));
        }));
        Ok(converted)
    }

    fn nested_type(
        &mut self,
        field: arrow_ipc::Field<'_>,
        children: Vec<FieldRef>,
    ) -> Option<DataType> {
        Some(match (field.type_type(), children.as_slice()) {
            (Type::Struct_, _) => DataType::Struct(children.into()),
            (Type::List, [item]) => DataType::List(item.clone()),
            (Type::LargeList, [item]) => DataType::LargeList(item.clone()),
            (Type::ListView, [item]) => DataType::ListView(item.clone()),
            (Type::LargeListView, [item]) => DataType::LargeListView(item.clone()),
            (Type::FixedSizeList, [item]) => DataType::FixedSizeList(
                item.clone(),
                non_negative(field.type_as_fixed_size_list()?.listSize())?,
            ),
            (Type::Map, [entries]) => {
                let DataType::Struct(pair) = entries.data_type() else { return None };
                let [key, _] = &pair[..] else { return None };
                self.nullable_map_key |= entries.is_nullable() || key.is_nullable();
                DataType::Map(entries.clone(), field.type_as_map()?.keysSorted())
            }
            (Type::RunEndEncoded, [ends, values])
                if ends.data_type().is_run_ends_type() && !ends.is_nullable() =>
            {
                DataType::RunEndEncoded(ends.clone(), values.clone())
            }
            (Type::Union, _) => union_type(field.type_as_union()?, children)?,
            _ => return None,
        })
    }
}

fn leaf_type(field: arrow_ipc::Field<'_>) -> Option<DataType> {
    Some(match field.type_type() {
        Type::Null => DataType::Null,
        Type::Bool => DataType::Boolean,
        Type::Int => integer_type(field.type_as_int()?)?,
        Type::Utf8 => DataType::Utf8,
        Type::LargeUtf8 => DataType::LargeUtf8,
        Type::Utf8View => DataType::Utf8View,
        Type::Binary => DataType::Binary,
        Type::LargeBinary => DataType::LargeBinary,
        Type::BinaryView => DataType::BinaryView,
        Type::FixedSizeBinary => {
            DataType::FixedSizeBinary(non_negative(field.type_as_fixed_size_binary()?.byteWidth())?)
        }
        Type::FloatingPoint => match field.type_as_floating_point()?.precision() {
            Precision::HALF => DataType::Float16,
            Precision::SINGLE => DataType::Float32,
            Precision::DOUBLE => DataType::Float64,
            _ => return None,
        },
        Type::Decimal => {
            let decimal = field.type_as_decimal()?;
            let (precision, scale) =
                (decimal.precision().try_into().ok()?, decimal.scale().try_into().ok()?);
            match (decimal.bitWidth(), precision) {
                (32, 1..=9) => DataType::Decimal32(precision, scale),
                (64, 1..=18) => DataType::Decimal64(precision, scale),
                (128, 1..=38) => DataType::Decimal128(precision, scale),
                (256, 1..=76) => DataType::Decimal256(precision, scale),
                _ => return None,
            }
        }
        Type::Date => match field.type_as_date()?.unit() {
            DateUnit::DAY => DataType::Date32,
            DateUnit::MILLISECOND => DataType::Date64,
            _ => return None,
        },
        Type::Time => {
            let time = field.type_as_time()?;
            match (time.bitWidth(), time_unit(time.unit())?) {
                (32, unit @ (TimeUnit::Second | TimeUnit::Millisecond)) => DataType::Time32(unit),
                (64, unit @ (TimeUnit::Microsecond | TimeUnit::Nanosecond)) => {
                    DataType::Time64(unit)
                }
                _ => return None,
            }
        }
        Type::Timestamp => {
            let timestamp = field.type_as_timestamp()?;
            DataType::Timestamp(time_unit(timestamp.unit())?, timestamp.timezone().map(Arc::from))
        }
        Type::Duration => DataType::Duration(time_unit(field.type_as_duration()?.unit())?),
        Type::Interval => DataType::Interval(match field.type_as_interval()?.unit() {
            arrow_ipc::IntervalUnit::YEAR_MONTH => IntervalUnit::YearMonth,
            arrow_ipc::IntervalUnit::DAY_TIME => IntervalUnit::DayTime,
            arrow_ipc::IntervalUnit::MONTH_DAY_NANO => IntervalUnit::MonthDayNano,
            _ => return None,
        }),
        _ => return None,
    })
}

fn integer_type(int: arrow_ipc::Int<'_>) -> Option<DataType> {
    Some(match (int.is_signed(), int.bitWidth()) {
        (true, 8) => DataType::Int8,
        (true, 16) => DataType::Int16,
        (true, 32) => DataType::Int32,
        (true, 64) => DataType::Int64,
        (false, 8) => DataType::UInt8,
        (false, 16) => DataType::UInt16,
        (false, 32) => DataType::UInt32,
        (false, 64) => DataType::UInt64,
        _ => return None,
    })
}

fn time_unit(unit: arrow_ipc::TimeUnit) -> Option<TimeUnit> {
    match unit {
        arrow_ipc::TimeUnit::SECOND => Some(TimeUnit::Second),
        arrow_ipc::TimeUnit::MILLISECOND => Some(TimeUnit::Millisecond),
        arrow_ipc::TimeUnit::MICROSECOND => Some(TimeUnit::Microsecond),
        arrow_ipc::TimeUnit::NANOSECOND => Some(TimeUnit::Nanosecond),
        _ => None,
    }
}

fn union_type(union: arrow_ipc::Union<'_>, children: Vec<FieldRef>) -> Option<DataType> {
    let mode = match union.mode() {
        arrow_ipc::UnionMode::Sparse => UnionMode::Sparse,
        arrow_ipc::UnionMode::Dense => UnionMode::Dense,
        _ => return None,
    };
    let ids: Option<Vec<i8>> = match union.typeIds() {
        Some(ids) => ids.iter().map(|id| id.try_into().ok()).collect(),
        None => (0..children.len()).map(|id| id.try_into().ok()).collect(),
    };
    Some(DataType::Union(UnionFields::try_new(ids?, children).ok()?, mode))
}

fn non_negative(size: i32) -> Option<i32> {
    (size >= 0).then_some(size)
}

fn metadata(entries: Tables<'_, KeyValue<'_>>, mut repeated: impl FnMut(&str)) -> Metadata {
    let mut metadata = Metadata::new();
    for entry in entries.into_iter().flatten() {
        let key = entry.key().unwrap_or_default();
        if metadata.insert(key, entry.value().unwrap_or_default()).is_some() {
            repeated(key);
        }
    }
    metadata
}
