//! Compares the in-place batch reader with `arrow-ipc`, for tests and fuzzing.
//!
//! Whenever this crate accepts a stream, Arrow must accept it and read the same values. And when
//! Arrow writes those batches again, whole and sliced, this crate must read the same values back.
//!
//! The one intended difference is nullability. This crate checks the nulls that a row can reach
//! against the contract, whereas Arrow checks every null against the stream's own declaration.

use arrow_array::cast::AsArray;
use arrow_array::types::{Int16Type, Int32Type, Int64Type, TimestampMicrosecondType, UInt64Type};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;

use super::{Cell, FieldMetadata, Frames, Reader, Result, schema};
use crate::Wire;
use crate::contract::{Kind, Member, Record};
use crate::model::Value;

type Rows = Vec<Vec<Value>>;

/// Compares the readers on a stream of any contract record, and on each stream nested in it.
/// Returns the number of streams that were accepted.
///
/// # Panics
/// If the readers disagree.
#[doc(hidden)]
#[cfg_attr(not(fuzzing), expect(unreachable_pub, reason = "only fuzzing exports it"))]
pub fn compare_readers(stream: &[u8]) -> usize {
    let Ok((schema, _)) =
        Frames::open(stream).and_then(|(header, _)| schema::parse(header, FieldMetadata::Keep))
    else {
        return 0;
    };
    let names = || schema.fields().iter().map(|field| field.name());
    let accepted = Wire::all()
        .flat_map(|wire| wire.contract().records.iter().map(move |record| (wire, record)))
        .filter(|(_, record)| names().eq(record.fields.iter().map(|field| field.name)))
        .find_map(|(wire, record)| Some((wire, record, read(stream, wire, record).ok()?)));
    let Some((wire, record, rows)) = accepted else { return 0 };

    let reader = StreamReader::try_new(stream, None).expect("Arrow reads the schema");
    let mut writer = StreamWriter::try_new(Vec::new(), &reader.schema()).unwrap();
    let batches = match reader.collect::<Result<Vec<_>, _>>() {
        Err(error) if error.to_string().to_lowercase().contains("non-nullable") => return 0,
        batches => batches.expect("Arrow reads the batches"),
    };
    assert_eq!(rows, rows_of(&batches, record), "the values of {}", record.name);

    let tails = batches.iter().filter(|batch| batch.num_rows() > 1);
    let tails = tails.map(|batch| batch.slice(1, batch.num_rows() - 1));
    let rewritten: Vec<_> = batches.iter().cloned().chain(tails).collect();
    rewritten.iter().for_each(|batch| writer.write(batch).unwrap());
    let read_back = read(&writer.into_inner().unwrap(), wire, record);
    assert_eq!(read_back.expect("what Arrow writes is read"), rows_of(&rewritten, record));

    1 + rows.iter().flatten().map(compare_nested).sum::<usize>()
}

fn compare_nested(value: &Value) -> usize {
    match value {
        Value::Bytes(stream) => compare_readers(stream),
        Value::List(items) => items.iter().map(compare_nested).sum(),
        _ => 0,
    }
}

fn read(bytes: &[u8], wire: Wire, record: &Record) -> Result<Rows> {
    let mut reader = Reader::new(wire);
    let mut stream = reader.stream(bytes, record.name)?;
    let mut rows = Vec::new();
    while let Some(count) = stream.advance()? {
        for row in (0..count).map(|index| stream.row(index)) {
            reader.budget.start_object();
            row.verify(&mut reader.budget)?;
            rows.push(row.cells().map(Cell::value).collect());
        }
    }
    Ok(rows)
}

fn rows_of(batches: &[RecordBatch], record: &Record) -> Rows {
    let rows = batches.iter().flat_map(|batch| {
        (0..batch.num_rows()).map(move |row| cells(&record.fields, batch.columns(), row).collect())
    });
    rows.collect()
}

fn cells(members: &[Member], columns: &[ArrayRef], row: usize) -> impl Iterator<Item = Value> {
    members.iter().zip(columns).map(move |(member, column)| value(&member.kind, column, row))
}

fn value(kind: &Kind, array: &dyn Array, row: usize) -> Value {
    if array.is_null(row) {
        return Value::Null;
    }
    match kind {
        Kind::Bool => Value::Bool(array.as_boolean().value(row)),
        Kind::Int16 => Value::Int(array.as_primitive::<Int16Type>().value(row).into()),
        Kind::Int32 => Value::Int(array.as_primitive::<Int32Type>().value(row).into()),
        Kind::Int64 => Value::Int(array.as_primitive::<Int64Type>().value(row)),
        Kind::UInt64 => Value::UInt(array.as_primitive::<UInt64Type>().value(row)),
        Kind::Timestamp {} => {
            Value::Int(array.as_primitive::<TimestampMicrosecondType>().value(row))
        }
        Kind::Utf8 => Value::Text(array.as_string::<i32>().value(row).to_owned()),
        Kind::Binary => Value::Bytes(array.as_binary::<i32>().value(row).to_vec()),
        Kind::List(item) => {
            let items = array.as_list::<i32>().value(row);
            Value::List((0..items.len()).map(|at| value(&item.kind, &items, at)).collect())
        }
        Kind::Map { key, value: item } => {
            let entries = array.as_map().value(row);
            let part =
                |member: &Member, column, at| value(&member.kind, entries.column(column), at);
            Value::Map((0..entries.len()).map(|at| (part(key, 0, at), part(item, 1, at))).collect())
        }
        Kind::Struct(members) => {
            let names = members.iter().map(|member| member.name);
            Value::Struct(names.zip(cells(members, array.as_struct().columns(), row)).collect())
        }
        Kind::Dictionary { index, value: entry } => {
            let dictionary = array.as_any_dictionary();
            let Value::Int(key) = value(index, dictionary.keys(), row) else { return Value::Null };
            value(entry, dictionary.values(), key as usize)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use arrow_ipc::MetadataVersion;
    use arrow_ipc::writer::IpcWriteOptions;
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    use super::*;
    use crate::contract::CATEGORIES;
    use crate::synthetic;

    /// The bytes in a binary field of a stream's first row.
    fn cell(stream: &[u8], field: &str) -> Vec<u8> {
        let batch = StreamReader::try_new(stream, None).unwrap().next().unwrap().unwrap();
        batch[field].as_binary::<i32>().value(0).to_vec()
    }

    #[test]
    fn both_readers_give_the_same_values_at_every_level() {
        for wire in Wire::all() {
            let streams = compare_readers(&synthetic::catalog(3, wire));
            assert!(if wire.is_legacy() { streams >= 8 } else { streams > 30 }, "{streams}");
        }
    }

    /// The direct writer must match Arrow's byte for byte, so that a catalog's digest and etag do
    /// not depend on which one wrote it.
    #[test]
    fn the_direct_writer_gives_the_same_bytes_as_arrow() {
        fn assert_same(stream: &[u8], alignment: usize) -> usize {
            let Ok(reader) = StreamReader::try_new(stream, None) else { return 0 };
            let options = IpcWriteOptions::try_new(alignment, false, MetadataVersion::V5).unwrap();
            let schema = reader.schema();
            let mut writer =
                StreamWriter::try_new_with_options(Vec::new(), &schema, options).unwrap();
            let batches: Vec<_> = reader.map(Result::unwrap).collect();
            batches.iter().for_each(|batch| writer.write(batch).unwrap());
            assert!(batches.is_empty() || writer.into_inner().unwrap() == stream, "{schema:?}");
            let columns = batches.iter().flat_map(RecordBatch::columns);
            let columns =
                columns.map(|it| it.as_list_opt::<i32>().map_or(it, |list| list.values()));
            let cells = columns.filter_map(|column| column.as_binary_opt::<i32>()).flatten();
            1 + cells.flatten().take(50).map(|cell| assert_same(cell, alignment)).sum::<usize>()
        }
        let legacy = Wire::all().next().unwrap();
        assert!(assert_same(&synthetic::catalog(120, legacy), 8) > 50);
        assert!(assert_same(&synthetic::catalog(12, Wire::REFERENCE), 64) > 100);
    }

    #[test]
    fn a_damaged_batch_is_accepted_only_as_arrow_would_read_it() {
        let legacy = Wire::all().next().unwrap();
        let response = cell(&synthetic::builder(6, legacy).build(legacy).unwrap().bytes, "result");
        for (category, _) in CATEGORIES {
            let stream = cell(&response, category);
            let schema_end = 8 + u32::from_le_bytes(*stream[4..].first_chunk().unwrap()) as usize;
            let byte = prop_oneof![Just(0), Just(1), Just(8), Just(0xff), any::<u8>()];
            let damage = prop::collection::vec((any::<Index>(), byte), 1..3);
            let config = Config {
                cases: 100,
                rng_seed: RngSeed::Fixed(1),
                failure_persistence: None,
                ..Config::default()
            };
            let accepted = Cell::new(0);
            let outcome = TestRunner::new(config).run(&damage, |damage| {
                let mut damaged = stream.clone();
                for (at, byte) in damage {
                    *at.get_mut(&mut damaged[schema_end..]) = byte;
                }
                accepted.set(accepted.get() + compare_readers(&damaged).min(1));
                Ok(())
            });
            outcome.unwrap();
            assert!((5..95).contains(&accepted.get()), "{category}: {}", accepted.get());
        }
    }
}
