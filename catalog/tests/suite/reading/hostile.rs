//! Streams whose types the publisher chooses, crafted to panic Arrow's reader or to cost far more
//! than their size.

use std::sync::Arc;

use arrow_buffer::Buffer;
use arrow_ipc::{self as ipc, Endianness, MessageHeader};
use flatbuffers::{FlatBufferBuilder, WIPOffset};
use pubgate_catalog::arrow_array::types::Int32Type;
use pubgate_catalog::arrow_array::{
    Array, ArrayRef, DictionaryArray, Int64Array, NullArray, StringViewArray, UnionArray,
    new_null_array,
};
use pubgate_catalog::arrow_schema::{
    DataType, Field, IntervalUnit, Metadata, TimeUnit, UnionFields, UnionMode,
};
use pubgate_catalog::{Finding, Rule, decode, encode};

use super::raw::*;
use super::{WIRE, rows};
use crate::support::{assert_only, findings_in, stock};

/// A catalog of one table without constraints, with these bytes in one field.
fn table_with(field: &str, bytes: &[u8]) -> Vec<u8> {
    let mut catalog = stock(WIRE);
    catalog.indexes.clear();
    catalog.tables.remove(0);
    catalog.tables[0].constraints.clear();
    let plain = schema_stream(vec![Field::new("n", DataType::Int8, true)]);
    with_cell(
        &with_cell(&encode(&catalog, WIRE).unwrap(), "tables", "columns", &plain),
        "tables",
        field,
        bytes,
    )
}

fn as_columns(schema: &[u8]) -> Vec<Finding> {
    findings_in(&table_with("columns", schema), WIRE)
}

fn of_type(data_type: DataType) -> Vec<Finding> {
    as_columns(&schema_stream(vec![Field::new("n", data_type, true)]))
}

fn as_statistics(values: &[u8]) -> Vec<Finding> {
    findings_in(&table_with("column_statistics", values), WIRE)
}

/// A schema message of fields that Arrow's writer would not write.
fn schema_of(
    endianness: Endianness,
    fields: impl for<'a> FnOnce(&mut FlatBufferBuilder<'a>) -> Vec<WIPOffset<ipc::Field<'a>>>,
) -> Vec<u8> {
    let builder = &mut FlatBufferBuilder::new();
    let fields = fields(builder);
    let schema = ipc::SchemaArgs {
        endianness,
        fields: Some(builder.create_vector(&fields)),
        ..Default::default()
    };
    let header = (MessageHeader::Schema, ipc::Schema::create(builder, &schema).as_union_value());
    frame(builder, header, 0, &Metadata::new())
}

/// A struct with these children and metadata keys.
fn struct_of<'a>(
    builder: &mut FlatBufferBuilder<'a>,
    children: &[WIPOffset<ipc::Field<'a>>],
    keys: &[&str],
) -> WIPOffset<ipc::Field<'a>> {
    let entry = |key: &&str| {
        let text = Some(builder.create_string(key));
        ipc::KeyValue::create(builder, &ipc::KeyValueArgs { key: text, value: text })
    };
    let entries: Vec<_> = keys.iter().map(entry).collect();
    let field = ipc::FieldArgs {
        name: Some(builder.create_string("n")),
        nullable: true,
        type_type: ipc::Type::Struct_,
        type_: Some(ipc::Struct_::create(builder, &Default::default()).as_union_value()),
        children: Some(builder.create_vector(children)),
        custom_metadata: Some(builder.create_vector(&entries)),
        dictionary: None,
    };
    ipc::Field::create(builder, &field)
}

#[test]
fn every_arrow_type_is_read_as_it_was_written() {
    use DataType::*;
    let item = || Arc::new(Field::new("item", Int8, true));
    let members = || {
        UnionFields::try_new([3, 5], [Field::new("0", Int8, true), Field::new("1", Utf8, true)])
            .unwrap()
    };
    #[rustfmt::skip]
    let types = [
        Null, Boolean, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32, Float64,
        Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView, FixedSizeBinary(16), Date32, Date64,
        Decimal32(9, 2), Decimal64(18, -2), Decimal128(38, 4), Decimal256(76, 0),
        Time32(TimeUnit::Second), Time64(TimeUnit::Nanosecond), Duration(TimeUnit::Millisecond),
        Timestamp(TimeUnit::Microsecond, Some("UTC".into())), Timestamp(TimeUnit::Second, None),
        Interval(IntervalUnit::YearMonth), Interval(IntervalUnit::DayTime), Interval(IntervalUnit::MonthDayNano),
        List(item()), LargeList(item()), ListView(item()), LargeListView(item()), FixedSizeList(item(), 3),
        Struct([item()].into()), Union(members(), UnionMode::Sparse), Union(members(), UnionMode::Dense),
        Dictionary(Box::new(UInt8), Box::new(List(item()))), RunEndEncoded(Field::new("run_ends", Int32, false).into(), item()),
        rows("views")["tags"].data_type().clone(),
    ];
    let columns =
        types.iter().map(|data_type| (data_type.to_string(), new_null_array(data_type, 1), true));
    let batch =
        pubgate_catalog::arrow_array::RecordBatch::try_from_iter_with_nullable(columns).unwrap();
    let catalog =
        decode(&table_with("column_statistics", &stream(std::slice::from_ref(&batch))), WIRE)
            .unwrap();
    assert_eq!(catalog.tables[0].column_statistics.as_ref().unwrap().rows, batch);
}

#[test]
fn a_dense_union_is_read_at_any_address_but_not_from_a_misaligned_buffer() {
    let members = UnionFields::try_new([0], [Field::new("0", DataType::Int64, true)]).unwrap();
    let children: Vec<ArrayRef> = vec![Arc::new(Int64Array::from(vec![7]))];
    let union =
        UnionArray::try_new(members, vec![0].into(), Some(vec![0].into()), children).unwrap();
    let values = stream_of(union.clone());
    let shifted = [vec![0], table_with("column_statistics", &values)].concat();
    let catalog = decode(&shifted[1..], WIRE).unwrap();
    assert_eq!(
        catalog.tables[0].column_statistics.as_ref().unwrap().rows["value"].to_data(),
        union.to_data()
    );
    assert_only(
        &as_statistics(&edited(&values, |all| all[0].buffers[1].0 += 1)),
        Rule::Malformed,
        "not aligned",
    );
}

#[test]
fn types_that_arrow_cannot_build_are_refused() {
    let field = |data_type, nullable| Arc::new(Field::new("child", data_type, nullable));
    let ill_formed = [
        DataType::Map(field(DataType::Int8, false), false),
        DataType::Map(field(DataType::Struct([field(DataType::Int8, false)].into()), false), false),
        DataType::RunEndEncoded(field(DataType::Utf8, false), field(DataType::Int8, true)),
        DataType::FixedSizeBinary(-1),
        DataType::FixedSizeList(field(DataType::Int8, true), -1),
        DataType::Decimal128(39, 0),
    ];
    for data_type in ill_formed {
        assert_only(
            &of_type(DataType::Dictionary(Box::new(DataType::Int8), Box::new(data_type))),
            Rule::Malformed,
            "ill-formed",
        );
    }
    let pair = DataType::Struct([field(DataType::Int8, true), field(DataType::Int8, true)].into());
    assert_only(
        &of_type(DataType::Map(field(pair, false), false)),
        Rule::Malformed,
        "nullable keys",
    );
    assert_only(
        &as_columns(&schema_of(Endianness::Big, |_| Vec::new())),
        Rule::Malformed,
        "little-endian",
    );
}

#[test]
fn a_repeated_metadata_key_is_noticed() {
    let schema = schema_of(Endianness::Little, |builder| {
        vec![struct_of(builder, &[], &["comment", "comment"])]
    });
    assert_only(&as_columns(&schema), Rule::ColumnMetadata, "repeats the metadata key \"comment\"");
}

#[test]
fn fields_nest_64_deep_and_no_deeper() {
    let nested = |depth: usize| {
        as_columns(&schema_of(Endianness::Little, |builder| {
            (0..depth).fold(Vec::new(), |inner, _| vec![struct_of(builder, &inner, &[])])
        }))
    };
    assert_eq!(nested(64), []);
    assert_only(&nested(65), Rule::LimitExceeded, "64 levels");
    assert_only(&nested(20_000), Rule::LimitExceeded, "64 levels");
}

#[test]
fn a_schema_has_at_most_65536_fields() {
    let wide = schema_stream(vec![Field::new("n", DataType::Null, true); 65_537]);
    assert_only(&as_columns(&wide), Rule::LimitExceeded, "65536 fields");
}

#[test]
fn shared_tables_and_strings_do_not_multiply_a_header() {
    let doubling = schema_of(Endianness::Little, |builder| {
        (0..50).fold(Vec::new(), |inner, _| vec![struct_of(builder, &inner, &[]); 2])
    });
    assert_only(&as_columns(&doubling), Rule::LimitExceeded, "shared parts");
    let long = "k".repeat(1 << 16);
    let repeated =
        schema_of(Endianness::Little, |builder| vec![struct_of(builder, &[], &[&long]); 10_000]);
    assert_only(&as_columns(&repeated), Rule::LimitExceeded, "shared parts");
}

#[test]
fn rows_that_take_no_bytes_are_not_free() {
    let nulls = edited(&stream_of(NullArray::new(1)), |all| {
        (all[0].rows, all[0].nodes[0]) = (i64::MAX, (i64::MAX, i64::MAX))
    });
    assert_only(&as_statistics(&nulls), Rule::LimitExceeded, "values in one object");
    let no_columns = edited(&schema_stream(Vec::new()), |all| {
        all.push(Message { rows: 1 << 40, ..Message::default() })
    });
    assert_only(&as_statistics(&no_columns), Rule::LimitExceeded, "values in one object");
}

#[test]
fn the_allowance_of_values_spans_the_streams_of_an_object() {
    let half = stream_of(NullArray::new(300_000));
    assert_only(&as_statistics(&half), Rule::StatisticsShape, "column_name");
    let twice = edited(&half, |all| all.push(all[0].clone()));
    assert_only(&as_statistics(&twice), Rule::LimitExceeded, "values in one object");
}

#[test]
fn deltas_and_views_pay_for_the_bytes_that_they_stand_for() {
    let large = "v".repeat(1 << 20);
    let (first, delta) = [large.as_str(), "w"]
        .map(|entry| stream_of(DictionaryArray::<Int32Type>::from_iter([entry])))
        .into();
    let mut small = Message::default();
    edited(&delta, |all| small = Message { dictionary: Some((0, true)), ..all[0].clone() });
    let deltas = edited(&first, |all| all.extend(vec![small; 300]));
    assert_only(&as_statistics(&deltas), Rule::LimitExceeded, "expanded");

    let view = StringViewArray::from(vec![large.as_str()]).views()[0];
    let views =
        StringViewArray::new(vec![view; 300].into(), vec![Buffer::from(large.into_bytes())], None);
    assert_only(&as_statistics(&stream_of(views)), Rule::LimitExceeded, "expanded");
}

#[test]
fn compressed_buffers_are_never_inflated() {
    let bomb = edited(&stream_of(Int64Array::from(vec![i64::MAX])), |all| all[0].compressed = true);
    assert_only(&as_statistics(&bomb), Rule::Malformed, "compressed buffers");
}
