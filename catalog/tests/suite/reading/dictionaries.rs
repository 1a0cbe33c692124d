//! A dictionary key means something only within its batch and its stream.

use std::sync::Arc;

use pubgate_catalog::arrow_array::{
    BinaryArray, DictionaryArray, Int16Array, Int32Array, RecordBatch, StringArray,
};
use pubgate_catalog::arrow_schema::{DataType, Field};
use pubgate_catalog::model::MacroType::{self, Scalar, Table};
use pubgate_catalog::{Rule, decode};

use super::raw::*;
use super::{STOCK, WIRE, rows, with};
use crate::support::{assert_only, findings_in};

/// The stock macro, with its type as a key into these entries.
fn macro_row(key: i16, entries: &[Option<&str>]) -> RecordBatch {
    let column = DictionaryArray::new(
        Int16Array::from(vec![key]),
        Arc::new(StringArray::from(entries.to_vec())),
    );
    with_column(&rows("macros"), "macro_type", column)
}

/// A dictionary and a batch for a scalar macro, then the same for a table macro. Both keys are 0.
fn two_macros() -> Vec<u8> {
    stream(&[macro_row(0, &[Some("SCALAR")]), macro_row(0, &[Some("TABLE")])])
}

fn types(macros: &[u8]) -> Vec<MacroType> {
    decode(&with_category(&STOCK, "macros", macros), WIRE)
        .unwrap()
        .macros
        .iter()
        .map(|it| it.macro_type)
        .collect()
}

#[test]
fn a_replacement_changes_only_later_batches() {
    assert_eq!(types(&two_macros()), [Scalar, Table]);
}

#[test]
fn a_delta_extends_the_dictionary() {
    let extended = edited(&two_macros(), |messages| {
        messages[2].dictionary = Some((0, true));
        // Buffer 21 holds the keys of macro_type.
        messages.push(messages[3].clone());
        messages[4].buffer(21)[0] = 1;
    });
    assert_eq!(types(&extended), [Scalar, Scalar, Table]);
}

#[test]
fn entries_that_no_row_uses_are_not_examined() {
    assert_eq!(
        with("macros", &stream(&[macro_row(2, &[None, Some("nonsense"), Some("SCALAR")])])),
        []
    );
}

#[test]
fn a_key_to_a_null_entry_is_a_null() {
    assert_only(
        &with("macros", &stream(&[macro_row(0, &[None])])),
        Rule::ForbiddenNull,
        "in macro_type",
    );
}

#[test]
fn a_key_needs_an_entry_in_its_own_stream() {
    type Damage = fn(&mut Vec<Message>);
    let damages: [(&str, Damage); 5] = [
        ("names no entry", |messages| drop(messages.remove(0))),
        ("names no entry", |messages| messages[1].buffer(21)[0] = 1),
        ("names no entry", |messages| messages[1].buffer(21)[1] = 0x80),
        ("delta comes before", |messages| messages[0].dictionary = Some((0, true))),
        ("no field uses dictionary 7", |messages| messages[0].dictionary = Some((7, false))),
    ];
    for (saying, damage) in damages {
        assert_only(&with("macros", &edited(&two_macros(), damage)), Rule::Malformed, saying);
    }
}

#[test]
fn a_record_does_not_inherit_the_dictionaries_of_the_one_before() {
    let indexes = rows("indexes");
    let without = edited(&cell(&category(&STOCK, "indexes"), "definition"), |messages| {
        drop(messages.remove(0))
    });
    let found =
        with("indexes", &stream(&[indexes.clone(), with_bytes(&indexes, "definition", &without)]));
    assert_only(
        &found,
        Rule::Malformed,
        "in definition.constraint_type: a dictionary key names no entry",
    );
}

#[test]
fn many_rows_cannot_multiply_one_large_entry() {
    let entry = schema_stream(vec![Field::new("n".repeat(1 << 20), DataType::Int8, true)]);
    let column = DictionaryArray::new(
        Int32Array::from(vec![0]),
        Arc::new(BinaryArray::from_vec(vec![&entry])),
    );
    let functions = stream(&[with_column(&rows("functions"), "output_schema", column)]);
    let repeated = |rows: usize| {
        let many = edited(&functions, |messages| {
            messages.extend(vec![messages.last().unwrap().clone(); rows - 1])
        });
        findings_in(&with_category(&STOCK, "functions", &many), WIRE)
    };
    assert_eq!(repeated(3), []);
    assert_only(&repeated(257), Rule::LimitExceeded, "once dictionaries and views are expanded");
}
