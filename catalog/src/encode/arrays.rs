//! Rows to Arrow arrays, in exactly the order, types and nullability of a contract.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::types::{ArrowDictionaryKeyType, Int16Type, Int32Type};
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, DictionaryArray, Int16Array, Int32Array, Int64Array,
    ListArray, MapArray, PrimitiveArray, RecordBatch, StringArray, StructArray, UInt64Array,
};
use arrow_buffer::{ArrowNativeType, NullBuffer, OffsetBuffer};
use arrow_schema::Field;

use super::{Encoded, Inexpressible, Row};
use crate::contract::{Kind, Member, Record};
use crate::model::Value;

/// A value for each of a record's fields, in their order.
pub(super) type Cells = Vec<Value>;

/// Orders a row as the contract does. A field that the contract lacks must have nothing to say.
pub(super) fn cells(members: &[Member], row: Row) -> Encoded<Cells> {
    let mut cells = vec![Value::Null; members.len()];
    for (name, value) in row.0 {
        match members.iter().position(|member| member.name == name) {
            Some(position) => cells[position] = value,
            None if is_empty(&value) => {}
            None => return Err(Inexpressible::no_field(name)),
        }
    }
    for (member, cell) in members.iter().zip(&mut cells) {
        if *cell == Value::Null {
            *cell = member.blank();
        }
    }
    Ok(cells)
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::List(items) => items.is_empty(),
        Value::Map(entries) => entries.is_empty(),
        _ => false,
    }
}

pub(super) fn batch(record: &Record, rows: Vec<Cells>) -> Encoded<RecordBatch> {
    Ok(RecordBatch::try_new(record.schema.clone(), columns(&record.fields, rows)?)?)
}

fn columns(members: &[Member], rows: Vec<Cells>) -> Encoded<Vec<ArrayRef>> {
    let mut columns = vec![Vec::new(); members.len()];
    for row in rows {
        columns.iter_mut().zip(row).for_each(|(column, cell)| column.push(cell));
    }
    members
        .iter()
        .zip(columns)
        .map(|(member, values)| array(member.name, &member.kind, values))
        .collect()
}

fn array(name: &str, kind: &Kind, values: Vec<Value>) -> Encoded<ArrayRef> {
    let mismatch =
        || Inexpressible(format!("a value of `{name}` that is no {}", kind.to_data_type()));
    // Unwraps each value as the variant that the contract's type calls for.
    macro_rules! each {
        ($variant:ident) => {
            values
                .into_iter()
                .map(|value| match value {
                    Value::Null => Ok(None),
                    Value::$variant(inner) => inner.try_into().map(Some).map_err(|_| mismatch()),
                    _ => Err(mismatch()),
                })
                .collect::<Encoded<Vec<_>>>()?
        };
    }
    Ok(match kind {
        Kind::Bool => Arc::new(<BooleanArray as From<Vec<Option<bool>>>>::from(each!(Bool))),
        Kind::Int16 => Arc::new(<Int16Array as From<Vec<Option<i16>>>>::from(each!(Int))),
        Kind::Int32 => Arc::new(<Int32Array as From<Vec<Option<i32>>>>::from(each!(Int))),
        Kind::Int64 => Arc::new(<Int64Array as From<Vec<Option<i64>>>>::from(each!(Int))),
        Kind::UInt64 => Arc::new(<UInt64Array as From<Vec<Option<u64>>>>::from(each!(UInt))),
        Kind::Utf8 => {
            let texts: Vec<Option<String>> = each!(Text);
            within_offsets(name, texts.iter().flatten().map(String::len))?;
            Arc::new(StringArray::from(texts))
        }
        Kind::Binary => {
            let blobs: Vec<Option<Vec<u8>>> = each!(Bytes);
            within_offsets(name, blobs.iter().flatten().map(Vec::len))?;
            Arc::new(BinaryArray::from_iter(blobs))
        }
        Kind::List(item) => {
            let (offsets, nulls, items) = flatten(each!(List));
            Arc::new(ListArray::try_new(
                Arc::new(item.to_field()),
                offsets,
                array(name, &item.kind, items)?,
                nulls,
            )?)
        }
        Kind::Map { key, value } => {
            let (offsets, nulls, entries) = flatten::<(Value, Value)>(each!(Map));
            let (keys, items) = entries.into_iter().unzip();
            let fields = vec![key.to_field(), value.to_field()];
            let arrays = vec![array(name, &key.kind, keys)?, array(name, &value.kind, items)?];
            let entries = StructArray::try_new(fields.clone().into(), arrays, None)?;
            let field = Arc::new(Field::new_struct("entries", fields, false));
            Arc::new(MapArray::try_new(field, offsets, entries, nulls, false)?)
        }
        Kind::Struct(members) => {
            let rows: Vec<Option<Vec<(&'static str, Value)>>> = each!(Struct);
            let nulls = nulls(&rows);
            let rows = rows.into_iter().map(|row| cells(members, Row(row.unwrap_or_default())));
            let arrays = columns(members, rows.collect::<Encoded<_>>()?)?;
            Arc::new(StructArray::try_new(
                members.iter().map(Member::to_field).collect(),
                arrays,
                nulls,
            )?)
        }
        Kind::Dictionary { index, value } => match **index {
            Kind::Int16 => dictionary::<Int16Type>(name, value, values)?,
            _ => dictionary::<Int32Type>(name, value, values)?,
        },
    })
}

/// Equal values share an entry, and entries stand in order of first use.
fn dictionary<K: ArrowDictionaryKeyType>(
    name: &str,
    kind: &Kind,
    values: Vec<Value>,
) -> Encoded<ArrayRef> {
    let (mut positions, mut entries, mut keys) = (HashMap::new(), Vec::new(), Vec::new());
    for value in &values {
        let bytes = match value {
            Value::Null => None,
            Value::Text(text) => Some(text.as_bytes()),
            Value::Bytes(bytes) => Some(bytes.as_slice()),
            _ => {
                return Err(Inexpressible(format!(
                    "a value of `{name}` that is no {}",
                    kind.to_data_type()
                )));
            }
        };
        keys.push(bytes.map(|bytes| {
            *positions.entry(bytes).or_insert_with(|| {
                entries.push(value.clone());
                K::Native::usize_as(entries.len() - 1)
            })
        }));
    }
    Ok(Arc::new(DictionaryArray::try_new(
        PrimitiveArray::<K>::from_iter(keys),
        array(name, kind, entries)?,
    )?))
}

fn flatten<T>(lists: Vec<Option<Vec<T>>>) -> (OffsetBuffer<i32>, Option<NullBuffer>, Vec<T>) {
    let offsets =
        OffsetBuffer::from_lengths(lists.iter().map(|list| list.as_ref().map_or(0, Vec::len)));
    (offsets, nulls(&lists), lists.into_iter().flatten().flatten().collect())
}

fn nulls<T>(values: &[Option<T>]) -> Option<NullBuffer> {
    values.iter().any(Option::is_none).then(|| values.iter().map(Option::is_some).collect())
}

/// Arrow's builders panic when their 32-bit offsets overflow.
fn within_offsets(name: &str, lengths: impl Iterator<Item = usize>) -> Encoded<()> {
    match i32::try_from(lengths.sum::<usize>()) {
        Ok(_) => Ok(()),
        Err(_) => Err(Inexpressible(format!("2 GiB or more of `{name}`"))),
    }
}
