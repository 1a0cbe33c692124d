//! Converts a schema message to an Arrow schema. Only types for which Arrow can build arrays are
//! accepted.
//!
//! Arrow's own conversion is not used, because it accepts any child for a map or a run-end type,
//! hides repeated metadata keys, and has no limits.

use std::sync::Arc;

use arrow_ipc::{
    self as ipc, DateUnit, Endianness, MessageHeader, MetadataVersion, Precision, Type,
};
use arrow_schema::{
    DataType, Field, FieldRef, IntervalUnit, Metadata, Schema, TimeUnit, UnionFields, UnionMode,
};

use super::flat::{Flatbuffer, Table, damaged};
use super::frames::check_version;
use super::{Fault, Result};
use crate::limits;
use crate::report::Quoted;

/// What becomes of fields' metadata after it has been validated.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum FieldMetadata {
    #[default]
    Keep,
    /// Saves four allocations for each field that has any. Repeated keys are not noticed.
    Discard,
}

/// Facts about a schema message that the converted schema does not keep.
#[derive(Default)]
pub(super) struct SchemaFacts {
    /// Fields at all depths.
    pub(super) fields: usize,
    /// The first field with a repeated metadata key, and that key.
    pub(super) repeated_key: Option<(String, String)>,
    /// Whether a map declares nullable entries or keys, which Arrow's readers refuse.
    pub(super) nullable_map_key: bool,
    metadata_entries: usize,
    field_metadata: FieldMetadata,
}

pub(super) fn parse(header: &[u8], field_metadata: FieldMetadata) -> Result<(Schema, SchemaFacts)> {
    let buffer = Flatbuffer::new(header);
    let message = buffer.root()?;
    check_version(MetadataVersion(message.short(ipc::Message::VT_VERSION, 0)?))?;
    let is_schema = MessageHeader(message.byte(ipc::Message::VT_HEADER_TYPE)?)
        == MessageHeader::Schema
        && message.long(ipc::Message::VT_BODYLENGTH)? == 0;
    let schema = message.table(ipc::Message::VT_HEADER)?.filter(|_| is_schema);
    let schema =
        schema.ok_or_else(|| Fault::malformed("the stream does not begin with a schema"))?;
    if Endianness(schema.short(ipc::Schema::VT_ENDIANNESS, 0)?) != Endianness::Little {
        return Err(Fault::malformed("the stream is not little-endian"));
    }
    let mut facts = SchemaFacts { field_metadata, ..SchemaFacts::default() };
    // The message's metadata and the schema's features are unused here. They are checked because
    // other readers refuse a message in which they are damaged.
    facts.metadata(message, ipc::Message::VT_CUSTOM_METADATA, None)?;
    schema.vector::<8>(ipc::Schema::VT_FEATURES)?;
    schema.vector::<4>(ipc::Schema::VT_FIELDS)?.ok_or_else(damaged)?;
    let fields = facts.fields(schema, ipc::Schema::VT_FIELDS, 1)?;
    let metadata = facts.metadata(schema, ipc::Schema::VT_CUSTOM_METADATA, None)?;
    Ok((Schema::new_with_metadata(fields, metadata), facts))
}

impl SchemaFacts {
    fn fields(&mut self, parent: Table<'_>, list: u16, depth: usize) -> Result<Vec<FieldRef>> {
        let fields = parent.tables(list)?;
        self.fields += fields.len();
        if self.fields > limits::FIELDS {
            return Err(Fault::limit(limits::FIELDS, "fields in one schema"));
        }
        if depth > limits::FIELD_DEPTH && fields.len() > 0 {
            return Err(Fault::limit(limits::FIELD_DEPTH, "levels of nested fields"));
        }
        let mut converted = Vec::with_capacity(fields.len());
        for field in fields {
            converted.push(Arc::new(self.field(field?, depth)?));
        }
        Ok(converted)
    }

    fn field(&mut self, field: Table<'_>, depth: usize) -> Result<Field> {
        let name = field.text(ipc::Field::VT_NAME)?.unwrap_or_default();
        let (kind, nullable) =
            (Type(field.byte(ipc::Field::VT_TYPE_TYPE)?), field.flag(ipc::Field::VT_NULLABLE)?);
        let ill_formed = || {
            Fault::malformed(format_args!("field {} has an ill-formed {kind:?} type", Quoted(name)))
        };
        let details = field.table(ipc::Field::VT_TYPE_)?.ok_or_else(ill_formed)?;
        let children = self.fields(field, ipc::Field::VT_CHILDREN, depth + 1)?;
        let data_type = match leaf_type(kind, details)? {
            Some(leaf) if children.is_empty() => leaf,
            _ => self.nested_type(kind, details, children)?.ok_or_else(ill_formed)?,
        };
        let mut converted = match field.table(ipc::Field::VT_DICTIONARY)? {
            None => Field::new(name, data_type, nullable),
            Some(encoding) => {
                use ipc::DictionaryEncoding as Encoding;
                encoding.short(Encoding::VT_DICTIONARYKIND, 0)?;
                let index = encoding.table(Encoding::VT_INDEXTYPE)?.ok_or_else(ill_formed)?;
                let index = integer_type(index)?.ok_or_else(ill_formed)?;
                let data_type = DataType::Dictionary(Box::new(index), Box::new(data_type));
                let (id, ordered) =
                    (encoding.long(Encoding::VT_ID)?, encoding.flag(Encoding::VT_ISORDERED)?);
                #[expect(
                    deprecated,
                    reason = "Arrow's batch reader finds dictionaries by the field's id"
                )]
                Field::new_dict(name, data_type, nullable, id, ordered)
            }
        };
        converted.set_metadata(self.metadata(field, ipc::Field::VT_CUSTOM_METADATA, Some(name))?);
        Ok(converted)
    }

    fn nested_type(
        &mut self,
        kind: Type,
        details: Table<'_>,
        children: Vec<FieldRef>,
    ) -> Result<Option<DataType>> {
        Ok(Some(match (kind, children.as_slice()) {
            (Type::Struct_, _) => DataType::Struct(children.into()),
            (Type::List, [item]) => DataType::List(item.clone()),
            (Type::LargeList, [item]) => DataType::LargeList(item.clone()),
            (Type::ListView, [item]) => DataType::ListView(item.clone()),
            (Type::LargeListView, [item]) => DataType::LargeListView(item.clone()),
            (Type::FixedSizeList, [item]) => {
                match details.int(ipc::FixedSizeList::VT_LISTSIZE, 0)? {
                    size @ 0.. => DataType::FixedSizeList(item.clone(), size),
                    _ => return Ok(None),
                }
            }
            (Type::Map, [entries]) => {
                let DataType::Struct(pair) = entries.data_type() else { return Ok(None) };
                let [key, _] = &pair[..] else { return Ok(None) };
                self.nullable_map_key |= entries.is_nullable() || key.is_nullable();
                DataType::Map(entries.clone(), details.flag(ipc::Map::VT_KEYSSORTED)?)
            }
            (Type::RunEndEncoded, [ends, values])
                if ends.data_type().is_run_ends_type() && !ends.is_nullable() =>
            {
                DataType::RunEndEncoded(ends.clone(), values.clone())
            }
            (Type::Union, _) => return union_type(details, children),
            _ => return Ok(None),
        }))
    }

    /// Reads a metadata list. `field` is the name of the field that owns it, or `None` for a
    /// message or a schema.
    fn metadata(&mut self, owner: Table<'_>, list: u16, field: Option<&str>) -> Result<Metadata> {
        let entries = owner.tables(list)?;
        self.metadata_entries += entries.len();
        if self.metadata_entries > limits::OBJECT_VALUES {
            return Err(Fault::limit(limits::OBJECT_VALUES, "metadata entries in one schema"));
        }
        let mut metadata = Metadata::new();
        for entry in entries {
            let entry = entry?;
            let key = entry.text(ipc::KeyValue::VT_KEY)?.ok_or_else(damaged)?;
            let value = entry.text(ipc::KeyValue::VT_VALUE)?.ok_or_else(damaged)?;
            if field.is_some() && self.field_metadata == FieldMetadata::Discard {
                continue;
            }
            if let (Some(_), Some(field)) = (metadata.insert(key, value), field) {
                self.repeated_key.get_or_insert_with(|| (field.to_owned(), key.to_owned()));
            }
        }
        Ok(metadata)
    }
}

/// Converts a type that has no children, or returns `None` if it is nested or invalid. The defaults
/// are those of Arrow's `Schema.fbs`.
fn leaf_type(kind: Type, details: Table<'_>) -> Result<Option<DataType>> {
    let unit = |field, default: ipc::TimeUnit| details.short(field, default.0).map(time_unit);
    Ok(match kind {
        Type::Null => Some(DataType::Null),
        Type::Bool => Some(DataType::Boolean),
        Type::Int => integer_type(details)?,
        Type::Utf8 => Some(DataType::Utf8),
        Type::LargeUtf8 => Some(DataType::LargeUtf8),
        Type::Utf8View => Some(DataType::Utf8View),
        Type::Binary => Some(DataType::Binary),
        Type::LargeBinary => Some(DataType::LargeBinary),
        Type::BinaryView => Some(DataType::BinaryView),
        Type::FixedSizeBinary => {
            let width = details.int(ipc::FixedSizeBinary::VT_BYTEWIDTH, 0)?;
            (width >= 0).then_some(DataType::FixedSizeBinary(width))
        }
        Type::FloatingPoint => {
            match Precision(details.short(ipc::FloatingPoint::VT_PRECISION, Precision::HALF.0)?) {
                Precision::HALF => Some(DataType::Float16),
                Precision::SINGLE => Some(DataType::Float32),
                Precision::DOUBLE => Some(DataType::Float64),
                _ => None,
            }
        }
        Type::Decimal => decimal_type(details)?,
        Type::Date => match DateUnit(details.short(ipc::Date::VT_UNIT, DateUnit::MILLISECOND.0)?) {
            DateUnit::DAY => Some(DataType::Date32),
            DateUnit::MILLISECOND => Some(DataType::Date64),
            _ => None,
        },
        Type::Time => match (
            details.int(ipc::Time::VT_BITWIDTH, 32)?,
            unit(ipc::Time::VT_UNIT, ipc::TimeUnit::MILLISECOND)?,
        ) {
            (32, Some(unit @ (TimeUnit::Second | TimeUnit::Millisecond))) => {
                Some(DataType::Time32(unit))
            }
            (64, Some(unit @ (TimeUnit::Microsecond | TimeUnit::Nanosecond))) => {
                Some(DataType::Time64(unit))
            }
            _ => None,
        },
        Type::Timestamp => {
            let zone = details.text(ipc::Timestamp::VT_TIMEZONE)?.map(Arc::from);
            unit(ipc::Timestamp::VT_UNIT, ipc::TimeUnit::SECOND)?
                .map(|unit| DataType::Timestamp(unit, zone))
        }
        Type::Duration => {
            unit(ipc::Duration::VT_UNIT, ipc::TimeUnit::MILLISECOND)?.map(DataType::Duration)
        }
        Type::Interval => match ipc::IntervalUnit(
            details.short(ipc::Interval::VT_UNIT, ipc::IntervalUnit::YEAR_MONTH.0)?,
        ) {
            ipc::IntervalUnit::YEAR_MONTH => Some(DataType::Interval(IntervalUnit::YearMonth)),
            ipc::IntervalUnit::DAY_TIME => Some(DataType::Interval(IntervalUnit::DayTime)),
            ipc::IntervalUnit::MONTH_DAY_NANO => {
                Some(DataType::Interval(IntervalUnit::MonthDayNano))
            }
            _ => None,
        },
        _ => None,
    })
}

fn integer_type(int: Table<'_>) -> Result<Option<DataType>> {
    Ok(Some(match (int.flag(ipc::Int::VT_IS_SIGNED)?, int.int(ipc::Int::VT_BITWIDTH, 0)?) {
        (true, 8) => DataType::Int8,
        (true, 16) => DataType::Int16,
        (true, 32) => DataType::Int32,
        (true, 64) => DataType::Int64,
        (false, 8) => DataType::UInt8,
        (false, 16) => DataType::UInt16,
        (false, 32) => DataType::UInt32,
        (false, 64) => DataType::UInt64,
        _ => return Ok(None),
    }))
}

fn decimal_type(decimal: Table<'_>) -> Result<Option<DataType>> {
    let precision = u8::try_from(decimal.int(ipc::Decimal::VT_PRECISION, 0)?);
    let scale = i8::try_from(decimal.int(ipc::Decimal::VT_SCALE, 0)?);
    Ok(Some(match (decimal.int(ipc::Decimal::VT_BITWIDTH, 128)?, precision, scale) {
        (32, Ok(precision @ 1..=9), Ok(scale)) => DataType::Decimal32(precision, scale),
        (64, Ok(precision @ 1..=18), Ok(scale)) => DataType::Decimal64(precision, scale),
        (128, Ok(precision @ 1..=38), Ok(scale)) => DataType::Decimal128(precision, scale),
        (256, Ok(precision @ 1..=76), Ok(scale)) => DataType::Decimal256(precision, scale),
        _ => return Ok(None),
    }))
}

fn time_unit(unit: i16) -> Option<TimeUnit> {
    match ipc::TimeUnit(unit) {
        ipc::TimeUnit::SECOND => Some(TimeUnit::Second),
        ipc::TimeUnit::MILLISECOND => Some(TimeUnit::Millisecond),
        ipc::TimeUnit::MICROSECOND => Some(TimeUnit::Microsecond),
        ipc::TimeUnit::NANOSECOND => Some(TimeUnit::Nanosecond),
        _ => None,
    }
}

fn union_type(union: Table<'_>, children: Vec<FieldRef>) -> Result<Option<DataType>> {
    let mode = match ipc::UnionMode(union.short(ipc::Union::VT_MODE, ipc::UnionMode::Sparse.0)?) {
        ipc::UnionMode::Sparse => UnionMode::Sparse,
        ipc::UnionMode::Dense => UnionMode::Dense,
        _ => return Ok(None),
    };
    let ids: Option<Vec<i8>> = match union.vector(ipc::Union::VT_TYPEIDS)? {
        Some((_, ids)) => ids.iter().map(|id| i32::from_le_bytes(*id).try_into().ok()).collect(),
        None => (0..children.len()).map(|id| id.try_into().ok()).collect(),
    };
    let members = ids.and_then(|ids| UnionFields::try_new(ids, children).ok());
    Ok(members.map(|members| DataType::Union(members, mode)))
}
