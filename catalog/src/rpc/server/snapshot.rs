//! Answers the per-schema and per-object calls from an envelope's bytes.
//!
//! The rows stay in the envelope, and an index finds them. So a call about one object takes the
//! same time in any catalog, and a listing takes time proportional to its reply.

use std::fmt;

use self_cell::self_cell;

use super::contents::Contents;
use super::replies::{items_reply, result};
use super::{Error, Query};
use crate::builder::DEFAULT_SCHEMA;
use crate::decode::{self, Decode};
use crate::encode::{self, Inexpressible, Writer};
use crate::ipc::{Cell, Fault, Reader};
use crate::model::{Function, Index, Macro, Schema, Table, Value, View};
use crate::report::Dotted;
use crate::{Header, Invalid, Wire};

self_cell!(
    struct IndexedEnvelope {
        owner: Box<dyn AsRef<[u8]> + Send + Sync>,
        #[covariant]
        dependent: Contents,
    }
);

/// One rendering of a catalog, indexed by name.
pub struct Snapshot {
    wire: Wire,
    header: Header,
    indexed: IndexedEnvelope,
}

impl Snapshot {
    /// Indexes an uncompressed envelope of `wire`, and keeps it without copying. Nested records are
    /// not decoded, so this is much quicker than [`crate::check`].
    pub fn new(
        envelope: impl AsRef<[u8]> + Send + Sync + 'static,
        wire: Wire,
    ) -> Result<Self, Invalid> {
        let header = Header::read(envelope.as_ref())?;
        let indexed = IndexedEnvelope::try_new(Box::new(envelope), |envelope| {
            decode::categories((**envelope).as_ref(), wire).map(Contents::new)
        });
        Ok(Self { wire, header, indexed: indexed.map_err(|fault| fault.into_invalid("envelope"))? })
    }

    /// The envelope, which is the inline reply to `catalog_contents`.
    pub fn envelope(&self) -> &[u8] {
        (**self.indexed.borrow_owner()).as_ref()
    }

    /// The envelope's version and etag.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// About how many bytes the index takes, in addition to the envelope.
    pub fn index_bytes(&self) -> usize {
        self.contents().memory()
    }

    /// The schema for unqualified names: `main`, or else the first one.
    pub fn default_schema(&self) -> &str {
        let contents = self.contents();
        let first = (contents.len(Schema::CATEGORY) > 0).then_some(0);
        let schema = contents.find_schema(&[DEFAULT_SCHEMA.to_owned()]).or(first);
        let name =
            schema.and_then(|it| contents.row(Schema::CATEGORY, it).take("path").items().next());
        name.map_or(DEFAULT_SCHEMA, Cell::text)
    }

    /// The reply to a query from a client of this snapshot's wire.
    ///
    /// Names are matched ignoring case, and the closest spelling wins. A missing schema or object
    /// returns an empty list, except that asking for a missing table's scan is an error.
    pub fn answer(&self, query: &Query) -> Result<Vec<u8>, Error> {
        let contents = self.contents();
        let all = |category, path| self.items(category, contents.in_schema(category, path));
        let one = |category, path, name| self.items(category, contents.find(category, path, name));
        // `TABLE` also selects `TABLE_BUFFERING`.
        let of_kind = |category, path, field, kind: &str| {
            let is_wanted = |row: &u32| {
                let found = contents.row(category, *row).take(field).canonical();
                found.is_some_and(|found| found.starts_with(kind))
            };
            self.items(category, contents.in_schema(category, path).filter(is_wanted))
        };
        match query {
            Query::Schemas => self.items(Schema::CATEGORY, 0..contents.len(Schema::CATEGORY)),
            Query::Schema(path) => self.items(Schema::CATEGORY, contents.find_schema(path)),
            Query::Tables(path) => all(Table::CATEGORY, path),
            Query::Views(path) => all(View::CATEGORY, path),
            Query::Indexes(path) => all(Index::CATEGORY, path),
            Query::Functions(path, kind) => {
                of_kind(Function::CATEGORY, path, "function_type", kind.as_str())
            }
            Query::Macros(path, kind) => {
                of_kind(Macro::CATEGORY, path, "macro_type", kind.as_str())
            }
            Query::Table(path, name) => one(Table::CATEGORY, path, name),
            Query::View(path, name) => one(View::CATEGORY, path, name),
            Query::Macro(path, name) => one(Macro::CATEGORY, path, name),
            Query::Index(path, name) => one(Index::CATEGORY, path, name),
            Query::ScanBranches(path, name) => self.scan_branches(self.scan(path, name)?),
            Query::ScanFunction(path, name) => self.cell("Envelope", Some(self.scan(path, name)?)),
            Query::ColumnStatistics(path, name) => {
                let table = contents.find(Table::CATEGORY, path, name);
                let table = table.map(|row| contents.row(Table::CATEGORY, row));
                let statistics = table.and_then(|mut it| it.take("column_statistics").non_empty());
                self.cell("NullableEnvelope", statistics)
            }
            Query::TimeTravel => Err(Error::invalid_argument(
                "this catalog has no time travel; remove the AT clause, or attach an earlier version of the catalog with data_version_spec",
            )),
        }
    }

    fn contents(&self) -> &Contents<'_> {
        self.indexed.borrow_dependent()
    }

    /// Encodes a list reply. Each row becomes a separate record, with only the dictionary entries
    /// that it uses.
    fn items(
        &self,
        category: usize,
        rows: impl IntoIterator<Item = u32>,
    ) -> Result<Vec<u8>, Error> {
        let items = rows.into_iter().map(|row| {
            let row = self.contents().row(category, row);
            Writer::new(self.wire).cells(row.record(), row.cells().map(Cell::value).collect())
        });
        Ok(items_reply(self.wire, items)?)
    }

    /// A reply whose result is the bytes of a cell.
    fn cell(&self, record: &str, cell: Option<Cell<'_>>) -> Result<Vec<u8>, Error> {
        let row = encode::Row::new().with("result", cell.map(Cell::value));
        Ok(Writer::new(self.wire).record(record, row)?)
    }

    fn scan(&self, path: &[String], name: &str) -> Result<Cell<'_>, Error> {
        let full_name: Vec<_> = path.iter().map(String::as_str).chain([name]).collect();
        let (contents, table) = (self.contents(), Dotted(&full_name));
        let row = contents.find(Table::CATEGORY, path, name).ok_or_else(|| {
            Error::not_found(match contents.find(View::CATEGORY, path, name) {
                Some(_) => format!("{table} is a view, so it has no scan; run its SQL instead"),
                None => format!("there is no table {table}; list the schema's tables again"),
            })
        })?;
        contents.row(Table::CATEGORY, row).take("scan_function").non_empty().ok_or_else(|| {
            Error::failed_precondition(format_args!(
                "the table {table} cannot be read, because the catalog does not say where its rows are; its publisher must give it a scan, such as read_parquet, and deploy again"
            ))
        })
    }

    /// Encodes a `ScanBranchesResult` reply whose only branch is the given scan.
    fn scan_branches(&self, scan: Cell<'_>) -> Result<Vec<u8>, Error> {
        let copied =
            Reader::new(self.wire).record(scan.bytes(), "ScanFunctionResult", |_, mut scan| {
                let branch = ["function_name", "arguments", "schema_path"]
                    .into_iter()
                    .fold(encode::Row::new(), |row, field| {
                        row.with(field, scan.take(field).value())
                    });
                Ok((branch, scan.take("required_extensions").value()))
            });
        let (branch, extensions) = copied.map_err(|fault: Fault| {
            Error::internal(format_args!("the table's scan is damaged: {fault}; deploy it again"))
        })?;
        let branch = Value::Bytes(Writer::new(self.wire).record("ScanBranch", branch)?);
        let row = encode::Row::new()
            .with("branches", vec![branch])
            .with("required_extensions", extensions);
        Ok(result(self.wire, "ScanBranchesResult", row)?)
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { wire, header, .. } = self;
        f.debug_struct("Snapshot")
            .field("wire", wire)
            .field("header", header)
            .finish_non_exhaustive()
    }
}

/// Values copied from an envelope always fit its contract, so encoding a reply can fail only
/// because the reply is too large.
impl From<Inexpressible> for Error {
    fn from(Inexpressible(what): Inexpressible) -> Self {
        Self::resource_exhausted(format_args!("a reply cannot hold {what}; use catalog_contents"))
    }
}
