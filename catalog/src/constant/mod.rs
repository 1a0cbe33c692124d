//! Constants of any type, such as arguments, options and defaults, to and from Arrow.
//!
//! A [`Constant`] round-trips: writing it as the type that it was read from restores the value.

mod scalar;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, FixedSizeListArray, LargeListArray, ListArray, MapArray, RecordBatch,
    StructArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field, Fields, Schema};

use crate::builder::Literal;
use crate::limits::OBJECT_VALUES;

/// A value without its type. Decimals, dates and times are text, binary is text in hex, an interval
/// is a struct, and a map is a list of structs.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Constant {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(String),
    List(Vec<Constant>),
    Struct(Vec<(String, Constant)>),
}

/// One value with its name and type.
#[derive(Clone, Debug)]
pub(crate) struct TypedValue {
    pub(crate) field: Field,
    pub(crate) array: ArrayRef,
}

impl TypedValue {
    /// Converts a value to the field's type. The error says why the value does not fit.
    pub(crate) fn new(field: Field, value: &Constant) -> Result<Self, String> {
        Ok(Self { array: array(&[value], field.data_type())?, field })
    }

    /// Converts a value to its [natural type](Constant::natural_type).
    pub(crate) fn natural(value: &Constant) -> Result<Self, String> {
        Self::new(Field::new("", value.natural_type(), true), value)
    }

    pub(crate) fn named(self, name: impl Into<String>) -> Self {
        Self { field: self.field.with_name(name), ..self }
    }

    /// One row with a nullable column for each value, or `None` for no values.
    pub(crate) fn row(values: impl IntoIterator<Item = Self>) -> Option<RecordBatch> {
        let (fields, arrays): (Vec<_>, Vec<_>) =
            values.into_iter().map(|it| (it.field.with_nullable(true), it.array)).unzip();
        RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).ok()
    }
}

impl From<Literal> for TypedValue {
    fn from(literal: Literal) -> Self {
        let array = literal.array();
        Self { field: Field::new("", array.data_type().clone(), true), array }
    }
}

impl Constant {
    /// The type that is inferred for this value when a description declares none.
    pub(crate) fn natural_type(&self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Bool(_) => DataType::Boolean,
            Self::Int(_) => DataType::Int64,
            Self::Float(_) => DataType::Float64,
            Self::Text(_) => DataType::Utf8,
            Self::List(items) => {
                let float = items.iter().find(|item| matches!(item, Self::Float(_)));
                let typical = float.or_else(|| items.iter().find(|item| **item != Self::Null));
                DataType::new_list(typical.unwrap_or(&Self::Null).natural_type(), true)
            }
            Self::Struct(members) => DataType::Struct(
                (members.iter().map(|(name, value)| Field::new(name, value.natural_type(), true)))
                    .collect(),
            ),
        }
    }

    /// Reads the value at `row`. Returns `None` if the row is out of range or the type is not
    /// supported.
    pub(crate) fn read(array: &dyn Array, row: usize) -> Option<Self> {
        let list = |items: &dyn Array| {
            (0..items.len())
                .map(|row| Self::read(items, row))
                .collect::<Option<_>>()
                .map(Self::List)
        };
        match array.data_type() {
            _ if row >= array.len() => None,
            data_type if data_type.is_null() || array.is_null(row) => Some(Self::Null),
            DataType::List(_) => list(&array.as_list::<i32>().value(row)),
            DataType::LargeList(_) => list(&array.as_list::<i64>().value(row)),
            DataType::FixedSizeList(..) => list(&array.as_fixed_size_list().value(row)),
            DataType::Map(..) => list(&array.as_map().value(row)),
            DataType::Struct(fields) => (fields.iter().zip(array.as_struct().columns()))
                .map(|(field, column)| Some((field.name().clone(), Self::read(column, row)?)))
                .collect::<Option<_>>()
                .map(Self::Struct),
            _ => scalar::read(array, row),
        }
    }

    /// Returns a struct's member, or null if the member is absent.
    fn member(&self, name: &str) -> &Self {
        let Self::Struct(members) = self else { return &Self::Null };
        members.iter().find(|(key, _)| key == name).map_or(&Self::Null, |(_, value)| value)
    }
}

/// Builds an array of `data_type` from the values. The error says why one of them does not fit.
pub(crate) fn array(values: &[&Constant], data_type: &DataType) -> Result<ArrayRef, String> {
    let nulls = || Some(NullBuffer::from_iter(values.iter().map(|it| **it != Constant::Null)));
    let built = match data_type {
        DataType::List(item) => {
            let (lengths, items) = items(values, item, None)?;
            ListArray::try_new(item.clone(), OffsetBuffer::from_lengths(lengths), items, nulls())
                .map(shared)
        }
        DataType::LargeList(item) => {
            let (lengths, items) = items(values, item, None)?;
            let offsets = OffsetBuffer::from_lengths(lengths);
            LargeListArray::try_new(item.clone(), offsets, items, nulls()).map(shared)
        }
        &DataType::FixedSizeList(ref item, length @ 1..) => {
            let (_, items) = items(values, item, Some(length as usize))?;
            FixedSizeListArray::try_new(item.clone(), length, items, nulls()).map(shared)
        }
        DataType::Map(entry, sorted) => {
            let (lengths, items) = items(values, entry, None)?;
            let entries = items.as_struct_opt().ok_or_else(|| misfit(data_type))?.clone();
            let offsets = OffsetBuffer::from_lengths(lengths);
            MapArray::try_new(entry.clone(), offsets, entries, nulls(), *sorted).map(shared)
        }
        DataType::Struct(fields) => {
            let columns = members(values, fields).ok_or_else(|| misfit(data_type))??;
            StructArray::try_new_with_length(fields.clone(), columns, nulls(), values.len())
                .map(shared)
        }
        _ => return scalar::array(values, data_type).ok_or_else(|| misfit(data_type)),
    };
    built.map_err(|error: ArrowError| error.to_string())
}

fn shared(array: impl Array + 'static) -> ArrayRef {
    Arc::new(array)
}

fn misfit(data_type: &DataType) -> String {
    let name = crate::sql_type_name(&Field::new("", data_type.clone(), true));
    format!("this is not a value of type {name}")
}

/// Returns the length of each list, and the items of all the lists as one array.
fn items(
    lists: &[&Constant],
    item: &Field,
    fixed_length: Option<usize>,
) -> Result<(Vec<usize>, ArrayRef), String> {
    if fixed_length.is_some_and(|length| length.saturating_mul(lists.len()) > OBJECT_VALUES) {
        return Err(format!("a constant holds at most {OBJECT_VALUES} values"));
    }
    let (mut lengths, mut all) = (Vec::new(), Vec::new());
    for list in lists {
        let before = all.len();
        match (list, fixed_length) {
            (Constant::Null, _) => all.resize(before + fixed_length.unwrap_or(0), &Constant::Null),
            (Constant::List(items), Some(length)) if items.len() != length => {
                return Err(format!("this list needs {length} items"));
            }
            (Constant::List(items), _) => all.extend(items),
            _ => return Err("this is not a list".into()),
        }
        lengths.push(all.len() - before);
    }
    Ok((lengths, array(&all, item.data_type())?))
}

/// A column for each field, or `None` if a value is not a struct of those fields.
fn members(structs: &[&Constant], fields: &Fields) -> Option<Result<Vec<ArrayRef>, String>> {
    let fits = |value: &&Constant| match value {
        Constant::Struct(members) => members.iter().all(|(name, _)| fields.find(name).is_some()),
        other => **other == Constant::Null,
    };
    let column = |field: &Arc<Field>| {
        let values: Vec<_> = structs.iter().map(|value| value.member(field.name())).collect();
        array(&values, field.data_type())
    };
    structs.iter().all(fits).then(|| fields.iter().map(column).collect())
}
