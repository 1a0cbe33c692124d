//! The rules for serving a catalog.
//!
//! Objects are checked one at a time as they are decoded, then dropped. Only their names, and each
//! table's field names and keys, are kept for the rules that span objects. So time is linear in the
//! input, and memory is a fraction of it.

mod check_constraint;
pub(crate) mod columns;
mod constraints;
mod field_names;
mod fields;
mod functions;
mod generated;
mod indexes;
mod legacy;
mod links;
mod macros;
mod names;
mod parts;
mod paths;
mod schemas;
mod tables;

use std::collections::BTreeSet;

use crate::decode::{Visitor, walk};
use crate::ipc::{FieldMetadata, Reader};
use crate::model::{
    Function, FunctionType, Index, Macro, MacroType, Schema, Table, View, ViewSecurity,
};
use crate::report::{Place, Report};
use crate::sql::Grammars;
use crate::{Counts, Invalid, Rule, Summary, Wire};
use functions::FunctionListing;
use links::Links;
pub(crate) use parts::PartRules;
use schemas::{Kind, Schemas};

/// Applies every rule to an uncompressed envelope that is declared to be in `wire`.
///
/// All errors are returned together, up to 100. No input causes a panic, and time and memory are
/// bounded by the input's size and the documented limits.
pub fn check(envelope: &[u8], wire: Wire) -> Result<Summary, Invalid> {
    let report = Report::default();
    let mut checker = Checker {
        report: &report,
        context: Context::new(wire),
        counts: Counts::default(),
        schemas: Schemas::default(),
        links: Links::default(),
        listing: FunctionListing::for_wire(wire),
    };
    let mut reader = Reader::new(wire);
    if wire.is_legacy() {
        // No rule of 2.2 reads a column's metadata.
        reader.column_metadata = FieldMetadata::Discard;
    }
    let (header, _) = walk(reader, envelope, &report, &mut checker).unwrap_or_default();
    let Checker { context, counts, schemas, links, listing, .. } = checker;
    links.resolve(&report, &schemas);
    if let Some(listing) = listing {
        listing.resolve(&report, &schemas);
    }
    Ok(Summary {
        catalog_version: header.catalog_version,
        etag: header.etag,
        counts,
        required_profiles: context
            .profiles
            .iter()
            .map(|profile| format!("vgi.{profile}.v1"))
            .collect(),
        warnings: report.finish()?,
    })
}

/// State that the checks of all objects share.
struct Context {
    wire: Wire,
    /// Reads the records in field metadata.
    reader: Reader,
    grammars: Grammars,
    profiles: BTreeSet<&'static str>,
    /// Bytes in the full field names of the tables that have been checked.
    path_bytes: usize,
}

impl Context {
    fn new(wire: Wire) -> Self {
        Self {
            wire,
            reader: Reader::new(wire),
            grammars: Grammars::default(),
            profiles: BTreeSet::new(),
            path_bytes: 0,
        }
    }

    /// Records a capability profile that readers need. `profile` omits the `vgi.` prefix and the
    /// version.
    fn require(&mut self, profile: &'static str) {
        self.profiles.insert(profile);
    }
}

struct Checker<'a> {
    report: &'a Report,
    context: Context,
    counts: Counts,
    schemas: Schemas,
    links: Links,
    /// Present only for wires whose functions have a visibility.
    listing: Option<FunctionListing>,
}

impl Visitor for Checker<'_> {
    fn schema(&mut self, schema: Schema) {
        self.counts.schemas += 1;
        self.schemas.add(self.report.at("schema").schema(&schema.path), &schema);
        if schema.options.is_some() {
            self.context.require("schema.options.read");
        }
    }

    fn table(&mut self, table: Table) {
        self.counts.tables += 1;
        let at = self.report.at("table").object(&table.schema_path, &table.name);
        let schema_id = self.schemas.register(
            at,
            Kind::Table(self.links.next_table()),
            &table.schema_path,
            &table.name,
        );
        let well_formed_foreign_keys = tables::check(at, &table, &mut self.context);
        if let Some(schema_id) = schema_id {
            self.listing
                .iter_mut()
                .for_each(|listing| listing.expect_functions_of(schema_id, &table));
            self.links.add_table(schema_id, table, well_formed_foreign_keys);
        }
    }

    fn view(&mut self, view: View) {
        self.counts.views += 1;
        let at = self.report.at("view").object(&view.schema_path, &view.name);
        self.schemas.register(at, Kind::View, &view.schema_path, &view.name);
        if view.security == ViewSecurity::Barrier {
            self.context.require("view.barrier.read");
            at.flag(
                Rule::BarrierView,
                "it is a security barrier, which DuckDB's client cannot read",
            );
        }
    }

    fn function(&mut self, function: Function) {
        self.counts.functions += 1;
        let at = self.report.at("function").object(&function.schema_path, &function.name);
        let kind = match function.function_type {
            FunctionType::Scalar => Kind::ScalarFunction,
            FunctionType::Aggregate => Kind::AggregateFunction,
            FunctionType::Table | FunctionType::TableBuffering => Kind::TableFunction,
        };
        let schema_id = self.schemas.register(at, kind, &function.schema_path, &function.name);
        functions::check(at, &function);
        if let (Some(listing), Some(schema_id)) = (&mut self.listing, schema_id) {
            listing.add(schema_id, &function);
        }
    }

    fn macro_family(&mut self, family: Macro) {
        self.counts.macros += 1;
        let at = self.report.at("macro").object(&family.schema_path, &family.name);
        let kind = if family.macro_type == MacroType::Scalar {
            Kind::ScalarMacro
        } else {
            Kind::TableMacro
        };
        self.schemas.register(at, kind, &family.schema_path, &family.name);
        if !self.context.wire.is_legacy() {
            macros::check(at, &family);
        }
    }

    fn index(&mut self, index: Index) {
        self.counts.indexes += 1;
        let at = self.report.at("index").object(&index.schema_path, &index.name);
        let schema_id = self.schemas.register(at, Kind::Index, &index.schema_path, &index.name);
        let well_formed =
            self.context.wire.is_legacy() || indexes::check(at, &index, &mut self.context);
        if let Some(schema_id) = schema_id.filter(|_| well_formed) {
            self.links.add_index(schema_id, index);
        }
    }

    fn skipped(&mut self, category: &str) {
        match category {
            "schemas" => {
                self.schemas.may_be_incomplete();
                self.links.may_be_incomplete();
            }
            "tables" => self.links.may_be_incomplete(),
            "functions" => self.listing = None,
            _ => {}
        }
    }
}

/// Reports `rule` unless the condition holds, and returns the condition.
fn ensure(holds: bool, at: Place<'_>, rule: Rule, cause: impl std::fmt::Display) -> bool {
    if !holds {
        at.flag(rule, cause);
    }
    holds
}
