//! Writing a catalog in Rust. What [`CatalogBuilder::build`] returns has passed every rule.
//!
//! The author states each fact once. The builder derives the rest in the form of the chosen wire:
//! nullability, constraint ids and references, definition revisions, object counts, row order and
//! the etag.
//!
//! ```
//! use pubgate_catalog::Wire;
//! use pubgate_catalog::builder::{CatalogBuilder, Column, Index, Macro, Parameter, Table, View};
//!
//! let customers = Table::new("customers")
//!     .column(Column::sql("id", "BIGINT")?)
//!     .column(Column::sql("email", "VARCHAR")?.comment("Where receipts go"))
//!     .primary_key(["id"])
//!     .unique(["email"]);
//! let orders = Table::new("orders")
//!     .column(Column::sql("customer_id", "BIGINT")?)
//!     .column(Column::sql("quantity", "INTEGER")?.default("1"))
//!     .column(Column::sql("bottles", "INTEGER")?.generated("quantity * 12"))
//!     .not_null("quantity")
//!     .check("quantity > 0")
//!     .foreign_key(["customer_id"], "customers");
//! let parameters = [Parameter::new("cents"), Parameter::new("rate").default_sql("0.2")?];
//!
//! let built = CatalogBuilder::new(1)
//!     .table(customers)
//!     .table(orders)
//!     .view(View::new("large_orders", "SELECT * FROM orders WHERE quantity > 9"))
//!     .macro_(Macro::scalar("with_tax", parameters, "cents * (1 + rate)"))
//!     .index(Index::new("orders_by_customer", "orders", ["customer_id"]))
//!     .build(Wire::REFERENCE)?;
//!
//! assert!(!built.catalog.tables[0].columns.field(0).is_nullable());
//! assert_eq!(pubgate_catalog::check(&built.bytes, built.wire)?.counts.tables, 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

/// Defines the methods that every builder of a catalog object has. The builder must keep its model
/// value in a field named `object`.
macro_rules! described {
    ($model:ty) => {
        /// Sets its comment.
        pub fn comment(mut self, comment: impl Into<String>) -> Self {
            self.object.comment = Some(comment.into());
            self
        }

        /// Adds a tag.
        pub fn tag(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
            self.object.tags.insert(key.into(), Some(value.into()));
            self
        }

        /// Edits the model directly, for fields that have no method here. Parts that other methods
        /// add, such as columns and constraints, are applied after the edit.
        pub fn edit(mut self, edit: impl FnOnce(&mut $model)) -> Self {
            edit(&mut self.object);
            self
        }
    };
}

/// The methods of `described!`, and `in_schema`, for an object that belongs to a schema.
macro_rules! in_a_schema {
    ($model:ty) => {
        /// Puts it in a schema other than `main`.
        pub fn in_schema(mut self, path: impl super::IntoPath) -> Self {
            self.object.schema_path = path.into_path();
            self
        }

        described!($model);
    };
}

mod column;
mod constraint;
mod function;
mod literal;
mod lower;
mod macros;
mod objects;
mod table;

pub use column::Column;
pub(crate) use column::{expression_metadata, required_paths, rewrite_nullability};
pub use constraint::{Constraint, Reference};
pub(crate) use constraint::{IdNumbering, derived_id};
pub use function::{Argument, Function};
pub use literal::{Literal, NotALiteral};
pub(crate) use lower::function_class;
pub(crate) use macros::describe_legacy_parameters;
pub use macros::{Macro, Parameter};
pub use objects::{Index, Schema, View};
pub use table::{Call, Table};

use crate::encode::{MAX_FINDINGS, Writer};
use crate::model::Path;
use crate::profiles::Capabilities;
use crate::report::Report;
use crate::{Catalog, Invalid, Summary, Wire};

/// The schema of objects that do not name one. It need not be declared.
pub const DEFAULT_SCHEMA: &str = "main";

fn default_schema() -> Path {
    DEFAULT_SCHEMA.into_path()
}

/// Converts to the path of a schema or a column: one name, or several with the outermost first. A
/// dot in a name is not a separator.
pub trait IntoPath {
    /// The names.
    fn into_path(self) -> Path;
}

impl IntoPath for &str {
    fn into_path(self) -> Path {
        vec![self.to_owned()]
    }
}

impl IntoPath for String {
    fn into_path(self) -> Path {
        vec![self]
    }
}

impl<const N: usize> IntoPath for [&str; N] {
    fn into_path(self) -> Path {
        names(self)
    }
}

impl IntoPath for Path {
    fn into_path(self) -> Path {
        self
    }
}

fn names(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

/// A catalog being written. Objects may be added in any order, and the same builder can build any
/// wire.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CatalogBuilder {
    version: i64,
    etag: Option<String>,
    schemas: Vec<Schema>,
    tables: Vec<Table>,
    views: Vec<View>,
    functions: Vec<Function>,
    macros: Vec<Macro>,
    indexes: Vec<Index>,
}

/// A catalog that passes every rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Built {
    /// The envelope, ready to publish.
    pub bytes: Vec<u8>,
    /// Its wire.
    pub wire: Wire,
    /// What the envelope decodes to.
    pub catalog: Catalog,
    /// Its etag, counts, required profiles and warnings.
    pub summary: Summary,
}

impl CatalogBuilder {
    /// An empty catalog of the given version.
    pub fn new(version: i64) -> Self {
        Self { version, ..Self::default() }
    }

    /// Sets the etag, in place of one derived from the version and the contents.
    pub fn etag(mut self, etag: impl Into<String>) -> Self {
        self.etag = Some(etag.into());
        self
    }

    /// Declares a schema.
    pub fn schema(mut self, schema: Schema) -> Self {
        self.schemas.push(schema);
        self
    }

    /// Adds a table.
    pub fn table(mut self, table: Table) -> Self {
        self.tables.push(table);
        self
    }

    /// Adds a view.
    pub fn view(mut self, view: View) -> Self {
        self.views.push(view);
        self
    }

    /// Adds a function, or another overload of one.
    pub fn function(mut self, function: Function) -> Self {
        self.functions.push(function);
        self
    }

    /// Adds a macro with all its overloads.
    pub fn macro_(mut self, family: Macro) -> Self {
        self.macros.push(family);
        self
    }

    /// Adds an index.
    pub fn index(mut self, index: Index) -> Self {
        self.indexes.push(index);
        self
    }

    /// Encodes the catalog and runs every rule on the bytes.
    ///
    /// # Errors
    /// A finding for each broken rule and for each thing that the wire cannot express.
    pub fn build(&self, wire: Wire) -> Result<Built, Invalid> {
        let report = Report::default();
        let checked = self.encode(Writer::new(wire), &report).and_then(|(catalog, bytes)| {
            Ok(Built { summary: crate::check(&bytes, wire)?, bytes, wire, catalog })
        });
        let mut findings = report.finish().map_or_else(|invalid| invalid.findings, |_| Vec::new());
        let warnings = match checked {
            Ok(built) if findings.is_empty() => return Ok(built),
            Ok(built) => built.summary.warnings,
            Err(invalid) => {
                findings.extend(invalid.findings);
                invalid.warnings
            }
        };
        findings.truncate(MAX_FINDINGS);
        Err(Invalid { findings, warnings })
    }

    /// Returns the model and its envelope without checking them. Parts that had to be left out are
    /// added to `report`.
    pub(crate) fn encode(
        &self,
        writer: Writer,
        report: &Report,
    ) -> Result<(Catalog, Vec<u8>), Invalid> {
        let mut catalog = lower::catalog(self, writer, report);
        let categories = writer.categories(&catalog)?;
        catalog.etag = Some(self.etag.clone().unwrap_or_else(|| categories.etag(self.version)));
        let bytes = writer.envelope(&catalog, categories)?;
        Ok((catalog, bytes))
    }
}

impl Built {
    /// The profiles that a worker should advertise for this catalog: [`Capabilities::served`], and
    /// any others that its contents need. `vgi.v2` has no profiles.
    pub fn capabilities(&self) -> Capabilities {
        if self.wire.is_legacy() {
            return Capabilities::default();
        }
        let required = self.summary.required_profiles.iter().map(String::as_str);
        Capabilities::of(Capabilities::served().iter().chain(required))
            .expect("the rules require only known profiles")
    }

    /// Selects the [capabilities](Self::capabilities) of this catalog that the client also offers.
    pub fn select(&self, offer: &Capabilities) -> Capabilities {
        self.capabilities().select(offer, false)
    }
}
