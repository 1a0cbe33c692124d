//! The one mapping from the wire to the model.
//!
//! [`walk`] passes objects to a [`Visitor`] one at a time, so that checking a catalog never needs
//! the whole model in memory. An object that cannot be decoded is reported and skipped.

mod common;
mod constraint;
mod detect;
mod envelope;
mod index;
mod routine;
mod table;

pub(crate) use common::expression_in_metadata;
pub use detect::detect_wire;
pub use envelope::Header;
pub(crate) use envelope::{Category, categories};

use crate::contract::CATEGORIES;
use crate::ipc::{Fault, Reader, Result, Row};
use crate::model::{Catalog, Extra, Function, Index, Macro, Schema, Table, View};
use crate::report::{PATH_NAMES, Report};
use crate::{Invalid, Wire, limits};

/// Reads an uncompressed envelope into the model, down to every nested record.
///
/// This checks only the Arrow encoding and the contract. [`crate::check`] also applies the rules
/// for serving a catalog.
pub fn decode(envelope: &[u8], wire: Wire) -> Result<Catalog, Invalid> {
    let report = Report::default();
    let mut catalog = Catalog::default();
    let (header, extra) =
        walk(Reader::new(wire), envelope, &report, &mut catalog).unwrap_or_default();
    report.finish()?;
    Ok(Catalog { version: header.catalog_version, etag: header.etag, extra, ..catalog })
}

/// Receives a catalog's objects, category by category in the order of these methods.
pub(crate) trait Visitor {
    fn schema(&mut self, schema: Schema);
    fn table(&mut self, table: Table);
    fn view(&mut self, view: View);
    fn function(&mut self, function: Function);
    fn macro_family(&mut self, family: Macro);
    fn index(&mut self, index: Index);
    /// Called when part of the named category could not be decoded, so the visitor has not seen all
    /// of its objects.
    fn skipped(&mut self, _category: &str) {}
}

/// The model type of one category's rows.
pub(crate) trait Decode: Sized {
    /// The category's position in [`CATEGORIES`].
    const CATEGORY: usize;

    /// Decodes a row that has already been verified.
    fn decode(reader: &mut Reader, row: Row<'_>) -> Result<Self>;

    /// The objects of this category in a decoded catalog.
    fn all_in(catalog: &Catalog) -> &[Self];
}

macro_rules! decode {
    ($($position:literal $field:ident: $type:ty = $mapping:path;)*) => {$(
        impl Decode for $type {
            const CATEGORY: usize = $position;

            fn decode(reader: &mut Reader, row: Row<'_>) -> Result<Self> {
                $mapping(reader, row)
            }

            fn all_in(catalog: &Catalog) -> &[Self] {
                &catalog.$field
            }
        }
    )*};
}

decode! {
    0 schemas: Schema = common::schema;
    1 tables: Table = table::table;
    2 views: View = common::view;
    3 functions: Function = routine::function;
    4 macros: Macro = routine::macro_family;
    5 indexes: Index = index::index;
}

impl Visitor for Catalog {
    fn schema(&mut self, schema: Schema) {
        self.schemas.push(schema);
    }

    fn table(&mut self, table: Table) {
        self.tables.push(table);
    }

    fn view(&mut self, view: View) {
        self.views.push(view);
    }

    fn function(&mut self, function: Function) {
        self.functions.push(function);
    }

    fn macro_family(&mut self, family: Macro) {
        self.macros.push(family);
    }

    fn index(&mut self, index: Index) {
        self.indexes.push(index);
    }
}

/// Visits every object, and returns the response's header and remaining fields. If it returns
/// `None`, an error has been added to `report`.
pub(crate) fn walk(
    mut reader: Reader,
    envelope: &[u8],
    report: &Report,
    visitor: &mut dyn Visitor,
) -> Option<(Header, Extra)> {
    let wire = reader.wire;
    let walked = envelope::open(&mut reader, envelope, |reader, header, mut response| {
        reader.report_pending(report.at("envelope"));
        if header.not_modified {
            return Err(envelope::not_modified());
        }
        for (category, record) in CATEGORIES {
            let Some(stream) = response.take(category).present() else { continue };
            let mut rows = Rows { reader: &mut *reader, report, visitor: &mut *visitor, category };
            if let Err(fault) = rows.visit_all(stream.bytes(), record) {
                detect::with_matching_wires(fault, envelope, wire).report(report.at(category));
                visitor.skipped(category);
            }
            reader.report_pending(report.at(category));
        }
        Ok((header, response.rest()))
    });
    walked.map_err(|fault| fault.report(report.at("envelope"))).ok()
}

/// The rows of one category.
struct Rows<'a> {
    reader: &'a mut Reader,
    report: &'a Report,
    visitor: &'a mut dyn Visitor,
    category: &'static str,
}

impl Rows<'_> {
    fn visit_all(&mut self, bytes: &[u8], record: &str) -> Result<()> {
        let mut stream = self.reader.stream(bytes, record)?;
        self.reader.report_pending(self.report.at(self.category));
        let mut total = None;
        while let Some(rows) = stream.advance()? {
            if *total.insert(total.unwrap_or(0) + rows) > limits::ROWS {
                return Err(Fault::limit(limits::ROWS, "rows in one category"));
            }
            for index in 0..rows {
                if self.report.is_full() {
                    return Ok(());
                }
                let outcome = self.visit(stream.row(index));
                if outcome.is_err() || self.reader.has_pending() {
                    self.report_on(stream.row(index), outcome.err());
                }
            }
        }
        // A schema without batches needs no end marker.
        if total.is_some() {
            self.reader.close(&stream);
        }
        Ok(())
    }

    fn visit(&mut self, row: Row<'_>) -> Result<()> {
        let Self { reader, visitor, .. } = self;
        reader.budget.start_object();
        row.verify(&mut reader.budget)?;
        match self.category {
            "schemas" => visitor.schema(common::schema(reader, row)?),
            "tables" => visitor.table(table::table(reader, row)?),
            "views" => visitor.view(common::view(reader, row)?),
            "functions" => visitor.function(routine::function(reader, row)?),
            "macros" => visitor.macro_family(routine::macro_family(reader, row)?),
            _ => visitor.index(index::index(reader, row)?),
        }
        Ok(())
    }

    /// Reports a row's findings under the schema path and name that the row holds.
    #[cold]
    fn report_on(&mut self, mut row: Row<'_>, fault: Option<Fault>) {
        let path = row.take("path").items().chain(row.take("schema_path").items());
        let path: Vec<String> = path.take(PATH_NAMES).map(|name| name.string()).collect();
        let at = match self.category {
            "schemas" => self.report.at("schema").schema(&path),
            "indexes" => self.report.at("index").object(&path, row.take("name").text()),
            plural => {
                self.report.at(plural.trim_end_matches('s')).object(&path, row.take("name").text())
            }
        };
        self.reader.report_pending(at);
        if let Some(fault) = fault {
            fault.report(at);
            self.visitor.skipped(self.category);
        }
    }
}
