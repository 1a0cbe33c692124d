//! Compares two catalogs by meaning, and produces one step for each edit.
//!
//! A plan ignores encoding, batching and row order, and derived values: the version, etag,
//! definition revisions and object counts. Every other difference is in some step, and a difference
//! that no specific comparison classifies is breaking. Each comparison destructures its model type
//! without `..`, so a new model field does not compile until it is handled here.
//!
//! Objects are matched through hash maps, so the work is not quadratic in the size of the catalogs.

mod columns;
mod constraints;
mod dependents;
mod draft;
mod functions;
mod indexes;
mod macros;
mod normalized;
mod pairing;
mod same;
mod schemas;
pub(crate) mod sql;
mod step;
mod tables;
mod text;
mod types;
mod unexplained;
mod values;
mod views;
mod widening;

pub use step::{Class, Dependent, Kind, Plan, Step};

use crate::Catalog;
use draft::{Draft, Place};
use unexplained::UnexplainedChanges;

/// Compares two catalogs, which may be of different wires.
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
    let Catalog {
        version: _,
        etag: _,
        schemas,
        tables,
        views,
        functions,
        macros,
        indexes,
        extra: _,
    } = old;
    let mut draft = Draft::default();
    schemas::compare(&mut draft, schemas, &new.schemas);
    let changes = tables::compare(&mut draft, tables, &new.tables);
    indexes::compare(&mut draft, indexes, &new.indexes, &changes);
    views::compare(&mut draft, views, &new.views);
    functions::compare(&mut draft, functions, &new.functions);
    macros::compare(&mut draft, macros, &new.macros);

    let mut unexplained = UnexplainedChanges::between(old, new);
    unexplained.extras(|it| &it.extra, &[]);
    unexplained.report(&mut draft, Kind::AlterCatalog, &Place::catalog());
    draft.finish(old, new)
}
