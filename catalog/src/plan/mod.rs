//! What changes between two catalogs, by meaning: one step for each edit.
//!
//! Two catalogs that differ only in encoding, batching or the order of their rows have an empty plan, and so do two
//! that differ only in what follows from other things: version, etag, definition revisions and object counts. Every
//! other difference is in some step, and one that no rule explains is breaking. Each comparison takes its model type
//! apart without `..`, so a new field does not compile until it has been given a meaning here.
//!
//! Objects are matched through hash maps, so the work grows with the size of the catalogs and not with its square.

mod columns;
mod constraints;
mod dependents;
mod draft;
mod indexes;
mod pairing;
mod routines;
mod rules;
mod same;
mod schemas;
pub(crate) mod sql;
mod step;
mod tables;
mod views;
mod words;

pub use step::{Class, Dependent, Kind, Plan, Step};

use crate::Catalog;
use draft::{Draft, Place, Unexplained};

/// Compares two catalogs, which may be of different wire revisions.
///
/// ```
/// use pubgate_catalog::model::{Catalog, Schema};
///
/// let mut archive = Schema::default();
/// archive.path = vec!["archive".into()];
/// let mut old = Catalog::default();
/// old.schemas.push(archive);
///
/// let plan = pubgate_catalog::plan(&old, &Catalog::default());
/// assert_eq!(plan.steps[0].id, "drop_schema:archive");
/// assert!(!plan.supported());
/// ```
pub fn plan(old: &Catalog, new: &Catalog) -> Plan {
    let Catalog { version: _, etag: _, schemas, tables, views, functions, macros, indexes, extra } =
        old;
    let mut draft = Draft::default();
    schemas::compare(&mut draft, schemas, &new.schemas);
    let changes = tables::compare(&mut draft, tables, &new.tables);
    indexes::compare(&mut draft, indexes, &new.indexes, &changes);
    views::compare(&mut draft, views, &new.views);
    routines::compare_functions(&mut draft, functions, &new.functions);
    routines::compare_macros(&mut draft, macros, &new.macros);

    let mut unexplained = Unexplained::default();
    unexplained.extras(extra, &new.extra, &[]);
    unexplained.report(&mut draft, Kind::AlterCatalog, &Place::catalog());
    draft.finish(old, new)
}
