//! A catalog from a folder of Parquet files, read from their footers alone.
//!
//! Each table has the columns that DuckDB gives for its scan, and the scan matches its data files
//! and no others.

mod footer;
mod formats;
mod glob;
mod layout;
mod nesting;
mod partitions;
mod polars;
mod types;

use std::collections::HashMap;

use pubgate_catalog::Severity;
use pubgate_catalog::builder::{self, Call};
use pubgate_catalog::source::{Built, Draft, Location, Options};

pub(super) use self::footer::read_footers;
use self::footer::{Footer, FooterError};
use self::layout::Table;
use self::types::Column;
use super::folder::{Folder, Listing};
use super::{LoadError, LoadSettings};

pub(super) fn build(
    folder: &Folder,
    files: &Listing,
    options: &Options,
    settings: &LoadSettings,
) -> Result<Built, LoadError> {
    let mut draft = Draft::default();
    let around = formats::around(folder, settings.config);
    if let Some(format) = around.or_else(|| formats::of_source(files)) {
        draft.report(Severity::Error, "table_format", "", &format.refusal());
        return Ok(draft.build(options.wire)?);
    }
    let tables = layout::tables(files, &folder.address, &mut draft);
    let data: Vec<_> = tables.iter().flat_map(|it| &it.data).map(|it| (*it, files[*it])).collect();
    let mut footers = read_footers(folder, &data, settings.progress)?.into_iter();
    for table in &tables {
        let read: Vec<_> = footers.by_ref().take(table.data.len()).collect();
        let footers = usable(table, read, &mut draft);
        if let Some(built) =
            footers.and_then(|it| describe(table, &it, &options.location, &mut draft))
        {
            draft.table(table.path, built);
        }
    }
    Ok(draft.build(options.wire)?)
}

/// Returns a table's footers, or `None` after reporting that some are unreadable or that their
/// columns differ.
fn usable(
    table: &Table,
    read: Vec<Result<Footer, FooterError>>,
    draft: &mut Draft,
) -> Option<Vec<Footer>> {
    let is_other = |footer: &Result<_, _>| matches!(footer, Err(FooterError::NotParquet));
    if !table.is_named_parquet && read.iter().all(is_other) {
        layout::warn_of_no_parquet(table.path, draft);
        return None;
    }
    let mut footers = Vec::new();
    for (file, footer) in table.data.iter().zip(read) {
        match footer {
            Ok(footer) => footers.push(footer),
            Err(cause) => draft.report(Severity::Error, "parquet_file", file, &cause.to_string()),
        }
    }
    if footers.len() < table.data.len() {
        return None;
    }
    let first = (table.data[0], &footers[0].columns);
    let differing = table.data.iter().zip(&footers).filter(|(_, it)| it.columns != *first.1);
    let mut causes = differing.filter_map(|(file, it)| disagreement(first, (file, &it.columns)));
    if let Some(cause) = causes.next() {
        let more = match causes.count() {
            0 => String::new(),
            count => format!(" ({count} more differ from the first)"),
        };
        let message = format!(
            "its files disagree: {cause}{more}; rewrite them alike, or give each kind its own folder"
        );
        draft.report(Severity::Error, "columns_disagree", table.path, &message);
        return None;
    }
    polars::warn_if_unreadable(table, &footers, draft);
    Some(footers)
}

/// Describes the first difference between two files' columns. Column order is ignored, because
/// DuckDB and Polars match columns by name.
fn disagreement(
    a: (&str, &impl AsRef<[Column]>),
    b: (&str, &impl AsRef<[Column]>),
) -> Option<String> {
    let one_way = |(one, ours): (&str, &[Column]), (other, theirs): (&str, &[Column])| {
        let theirs: HashMap<_, _> = theirs.iter().map(|it| (&it.name, &it.sql_type)).collect();
        ours.iter().find_map(|Column { name, sql_type, .. }| match theirs.get(name) {
            None => Some(format!("{one} has the column {name:?}, and {other} does not")),
            Some(found) if *found != sql_type => {
                Some(format!("{name:?} is {sql_type} in {one}, and {found} in {other}"))
            }
            Some(_) => None,
        })
    };
    let (a, b) = ((a.0, a.1.as_ref()), (b.0, b.1.as_ref()));
    one_way(a, b).or_else(|| one_way(b, a))
}

fn describe(
    table: &Table,
    footers: &[Footer],
    location: &Location,
    draft: &mut Draft,
) -> Option<builder::Table> {
    let mut columns = footers[0].columns.to_vec();
    let is_partitioned = partitions::add(table, location, &mut columns, draft)?;
    let path = match table.data[..] {
        [file] if file == table.path || (location.is_http() && !is_partitioned) => {
            location.file(file)
        }
        _ => location.glob(&glob::of(table, draft)?),
    };
    let rows = footers.iter().fold(0, |rows: i64, footer| rows.saturating_add(footer.rows));
    let mut built = builder::Table::new(table.name)
        .scan(Call::read_parquet(&path, is_partitioned))
        .cardinality(rows);
    for Column { name, sql_type, .. } in &columns {
        match builder::Column::sql(name, sql_type) {
            Ok(column) => built = built.column(column),
            Err(cause) => {
                let message = format!("column {name:?}: {cause}");
                draft.report(Severity::Error, "sql_type", table.data[0], &message);
            }
        }
    }
    Some(built)
}
