//! Limits the total size of fields' full names. An envelope stores a parent's name once, but a plan
//! or a page repeats it for every nested field.

use arrow_schema::Field;

use super::Context;
use super::columns::children;
use crate::Rule;
use crate::limits::{CATALOG_PATH_BYTES, MIB, TABLE_PATH_BYTES};
use crate::model::Table;
use crate::report::Place;

/// The bytes that are counted for each part of a name in addition to its text.
const PART_BYTES: usize = 32;

pub(super) fn check(at: Place<'_>, table: &Table, context: &mut Context) {
    let parts = table.schema_path.iter().chain([&table.name]);
    let prefix = parts.map(|part| part.len() + PART_BYTES).sum();
    let own = full_name_bytes(prefix, table.columns.fields().iter().map(|field| &**field));
    let (whose, limit) = if own > TABLE_PATH_BYTES {
        ("its", TABLE_PATH_BYTES)
    } else {
        let before = context.path_bytes;
        context.path_bytes = before.saturating_add(own);
        if !(before..context.path_bytes).contains(&CATALOG_PATH_BYTES) {
            return;
        }
        ("the catalog's", CATALOG_PATH_BYTES)
    };
    let limit = limit / MIB;
    at.flag(
        Rule::LimitExceeded,
        format_args!("the full names of {whose} fields come to more than {limit} MiB"),
    );
}

fn full_name_bytes<'a>(prefix: usize, fields: impl IntoIterator<Item = &'a Field>) -> usize {
    fields.into_iter().fold(0, |total: usize, field| {
        let path = prefix + field.name().len() + PART_BYTES;
        total
            .saturating_add(path)
            .saturating_add(full_name_bytes(path, children(field.data_type())))
    })
}
