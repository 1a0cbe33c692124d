//! Bytes that are not what the contract says. Each refusal names the place and the cause.

use arrow_buffer::OffsetBuffer;
use pubgate_catalog::arrow_array::builder::{ListBuilder, StringBuilder};
use pubgate_catalog::arrow_array::cast::AsArray;
use pubgate_catalog::arrow_array::{
    BinaryArray, LargeStringArray, ListArray, RecordBatch, StringArray,
};
use pubgate_catalog::arrow_schema::{DataType, Field, Metadata};
use pubgate_catalog::{Finding, Rule, decode, detect_wire, reply};

use super::raw::*;
use super::{STOCK, WIRE, rows, with};
use crate::support::{assert_only, findings_in, one_value};

fn with_views(batch: RecordBatch) -> Vec<Finding> {
    with("views", &stream(&[batch]))
}

/// The findings for the stock catalog reduced to one table, whose only constraint record is its
/// primary key after `edit`.
fn with_constraint(edit: impl FnOnce(Vec<u8>) -> Vec<u8>) -> Vec<Finding> {
    let table = rows("tables").slice(0, 1);
    let record =
        edit(table["constraints"].as_list::<i32>().value(0).as_binary::<i32>().value(0).to_vec());
    let (item, records) =
        (Field::new_list_field(DataType::Binary, true), BinaryArray::from_vec(vec![&record]));
    let list = ListArray::new(
        item.into(),
        OffsetBuffer::from_lengths([1]),
        std::sync::Arc::new(records),
        None,
    );
    with("tables", &stream(&[with_column(&table, "constraints", list)]))
}

#[test]
fn what_is_no_stream_is_named_for_what_it_is() {
    let compressed = zstd::encode_all(&STOCK[..], 1).unwrap();
    let inputs: [(&[u8], _); 6] = [
        (b"", "zero-length"),
        (&END, "before its schema"),
        (b"{\"tables\": []}", "not an Arrow IPC stream"),
        (b"ARROW1\0\0", "file format"),
        (b"\x1f\x8b\x08\0", "gzip"),
        (&compressed, "zstd"),
    ];
    for (input, saying) in inputs {
        assert_only(&findings_in(input, WIRE), Rule::Malformed, saying);
    }
    assert_only(&with("views", b""), Rule::Malformed, "views: zero-length");
}

#[test]
fn an_envelope_cut_anywhere_is_refused_unless_only_its_end_marker_is_lost() {
    let envelope = reply::not_modified(1, "etag");
    let accepted = (0..envelope.len())
        .filter(|&length| pubgate_catalog::Header::read(&envelope[..length]).is_ok());
    assert_eq!(accepted.collect::<Vec<_>>(), [envelope.len() - END.len()]);
}

#[test]
fn bytes_after_a_stream_are_refused_at_every_level() {
    let padded = |bytes: &[u8]| [bytes, &[0; 8]].concat();
    let in_cell = |field, bytes: &[u8]| {
        findings_in(&with_cell(&STOCK, "tables", field, &padded(bytes)), WIRE)
    };
    let levels = [
        (findings_in(&padded(&STOCK), WIRE), "envelope"),
        (
            findings_in(&with_response(&STOCK, &padded(&cell(&STOCK, "result"))), WIRE),
            "envelope: in result",
        ),
        (with("views", &padded(&category(&STOCK, "views"))), "views"),
        (in_cell("columns", &schema_stream(Vec::new())), "table main.stock: in columns"),
        (
            in_cell("column_statistics", &stream(&[one_value("n")])),
            "table main.stock: in column_statistics",
        ),
        (with_constraint(|record| padded(&record)), "table main.stock: in constraints[0]"),
        (
            with_constraint(|record| {
                stream(&[with_bytes(
                    &batches(&record)[0],
                    "definition",
                    &padded(&cell(&record, "definition")),
                )])
            }),
            "table main.stock, constraint \"pk\": in constraints[0].definition",
        ),
    ];
    for (found, place) in levels {
        assert_only(
            &found,
            Rule::Malformed,
            &format!("{place}: 8 bytes follow the end of the stream"),
        );
    }
}

#[test]
fn a_record_is_one_batch_of_one_row() {
    assert_only(
        &with_constraint(|record| stream(&[batches(&record)[0].slice(0, 0)])),
        Rule::RecordShape,
        "0 rows",
    );
    assert_only(
        &with_constraint(|record| edited(&record, Vec::clear)),
        Rule::RecordShape,
        "no batch",
    );
    let twice = stream(&[batches(&STOCK), batches(&STOCK)].concat());
    assert_only(&findings_in(&twice, WIRE), Rule::RecordShape, "more batches");
    let columns_with_rows = with_cell(&STOCK, "tables", "columns", &stream(&[one_value("n")]));
    assert_only(&findings_in(&columns_with_rows, WIRE), Rule::RecordShape, "no batch");
    assert_only(&with_constraint(|_| Vec::new()), Rule::Malformed, "zero-length");
}

#[test]
fn missing_extra_reordered_and_retyped_fields_are_mismatches() {
    let views = rows("views");
    let mismatches = [
        (views.project(&[0, 1, 2, 3, 4, 5, 6]).unwrap(), "\"security\" is missing"),
        (
            views.project(&[0, 1, 2, 3, 4, 5, 6, 7, 0]).unwrap(),
            "\"comment\" is not in the contract",
        ),
        (
            views.project(&[1, 0, 2, 3, 4, 5, 6, 7]).unwrap(),
            "\"tags\" stands where the contract has \"comment\"",
        ),
        (
            with_column(&views, "name", LargeStringArray::from(vec!["low"])),
            "in name: the type is LargeUtf8",
        ),
    ];
    for (batch, saying) in mismatches {
        let envelope = with_category(&STOCK, "views", &stream(&[batch]));
        assert_only(&findings_in(&envelope, WIRE), Rule::ContractMismatch, saying);
        assert_only(
            &detect_wire(&envelope).unwrap_err().findings,
            Rule::ContractMismatch,
            "any other revision",
        );
    }
    let plain_text = stream(&[with_text(&rows("macros"), "macro_type", "SCALAR")]);
    assert_only(&with("macros", &plain_text), Rule::ContractMismatch, "in macro_type");
}

#[test]
fn nulls_are_judged_by_the_contract_whatever_the_stream_declares() {
    let found = with_views(with_column(&rows("views"), "definition", StringArray::new_null(1)));
    assert_only(&found[..1], Rule::ForbiddenNull, "view main.low: in definition");
    let mut aliases = ListBuilder::new(StringBuilder::new());
    aliases.append_value([Some("a"), None]);
    assert_only(
        &with_views(with_column(&rows("views"), "aliases", aliases.finish())),
        Rule::ForbiddenNull,
        "aliases[1]",
    );
}

#[test]
fn an_unknown_enumeration_value_is_never_taken_for_the_default() {
    for security in ["", "REGULAR", "definer"] {
        let found = with_views(with_text(&rows("views"), "security", security));
        assert_only(&found, Rule::UnknownEnumValue, "is none of regular, barrier");
    }
}

#[test]
fn transport_batches_are_no_catalog() {
    assert_only(
        &findings_in(&reply::pointer("https://example.com/a", "00"), WIRE),
        Rule::TransportMetadata,
        "location",
    );
    assert_only(
        &decode(&reply::not_modified(1, "e"), WIRE).unwrap_err().findings,
        Rule::NotModified,
        "not_modified",
    );
    for key in ["vgi_rpc.location.source", "vgi_rpc.log_level", "vgi_rpc.error_code"] {
        let mark = |bytes: &[u8]| {
            edited(bytes, |all| all.last_mut().unwrap().metadata = Metadata::new().with(key, ""))
        };
        let statistics =
            with_cell(&STOCK, "tables", "column_statistics", &mark(&stream(&[one_value("n")])));
        assert_only(
            &with("views", &mark(&category(&STOCK, "views"))),
            Rule::TransportMetadata,
            key,
        );
        assert_only(&with_constraint(|record| mark(&record)), Rule::TransportMetadata, key);
        assert_only(&findings_in(&statistics, WIRE), Rule::TransportMetadata, key);
    }
}

#[test]
fn a_batch_is_believed_only_as_far_as_its_bytes_go() {
    // The views begin with `comment` (buffers 0 to 2), `tags` (3 to 11) and `name` (12 to 14).
    type Damage = fn(&mut Message);
    let damages: [(&str, Damage); 17] = [
        ("claims 9223372036854775807 bytes", |m| m.claimed_body = Some(i64::MAX)),
        ("claims -8 bytes", |m| m.claimed_body = Some(-8)),
        ("a length of -1", |m| m.rows = -1),
        ("1 values where 2 are needed", |m| m.rows = 2),
        ("too short", |m| (m.rows, m.nodes[0]) = (i64::MAX, (i64::MAX, 0))),
        ("compressed buffers", |m| m.compressed = true),
        ("outside its message", |m| m.buffers[14].1 = i64::MAX),
        ("outside its message", |m| m.buffers[14].0 = i64::MAX),
        ("not aligned", |m| m.buffers[14].0 += 1),
        ("overlap", |m| m.buffers[14] = (0, m.body.len() as i64)),
        ("other columns", |m| m.buffers.push((0, 0))),
        ("other columns", |m| m.nodes.truncate(3)),
        ("null count", |m| m.buffer(0)[0] = 1),
        ("in name: offsets", |m| m.buffer(13)[4] = 4),
        ("in name: offsets", |m| m.buffer(13)[3] = 0xff),
        ("in tags: a column has 0 values", |m| m.buffer(4)[4] = 1),
        ("in name: text is not UTF-8", |m| m.buffer(14)[0] = 0xff),
    ];
    for (saying, damage) in damages {
        let views = edited(&category(&STOCK, "views"), |messages| damage(&mut messages[0]));
        assert_only(&with("views", &views), Rule::Malformed, saying);
    }
}

#[test]
fn text_may_not_be_split_inside_a_character() {
    let tables = stream(&[with_text(&rows("tables"), "comment", "é")]);
    let split = edited(&tables, |messages| messages[0].buffer(1)[4] = 1);
    assert_only(&with("tables", &split), Rule::Malformed, "in comment: text is not UTF-8");
}

#[test]
fn a_stream_has_one_schema() {
    let views = category(&STOCK, "views");
    let repeated = [&views[..views.len() - END.len()], &views].concat();
    assert_only(
        &with("views", &repeated),
        Rule::Malformed,
        "a Schema message stands where a batch must be",
    );
}
