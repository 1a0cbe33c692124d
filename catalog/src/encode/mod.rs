//! Encodes the model as an envelope.
//!
//! The output follows the wire's contract exactly and depends only on the model. Nothing is
//! dropped: whatever the wire cannot express is an error. No other rule is applied, so an invalid
//! model produces an invalid envelope.

mod batch;
mod legacy;
mod message;
mod objects;
mod records;
mod row;
pub(crate) mod stream;

use arrow_array::RecordBatch;
use arrow_schema::DataType::Dictionary;
use arrow_schema::{ArrowError, Field, Metadata, Schema};
use sha2::{Digest, Sha256};

use crate::contract::{CATEGORIES, Record};
use crate::model::{Catalog, Value};
use crate::report::{Place, Quoted, Report};
use crate::{Invalid, Rule, Wire};
pub(crate) use batch::{RECORD_OVERHEAD, RecordStream};
pub(crate) use row::{Cells, IntoValue, Row};
use stream::Stream;

pub(crate) const BATCH_ROWS: usize = 1024;
pub(crate) const MAX_FINDINGS: usize = 100;

/// Writes a catalog as an envelope of the given wire.
///
/// It writes what the model holds, valid or not. Use [`crate::builder`] to get a catalog that
/// passes the rules.
///
/// # Errors
/// A finding for each object that holds something the wire cannot express.
pub fn encode(catalog: &Catalog, wire: Wire) -> Result<Vec<u8>, Invalid> {
    let writer = Writer::new(wire);
    writer.envelope(catalog, writer.categories(catalog)?)
}

/// What a wire cannot express: a noun phrase, optionally followed by a remedy.
#[derive(Debug)]
pub(crate) struct Inexpressible(pub(crate) String);

pub(crate) type EncodeResult<T> = Result<T, Inexpressible>;

impl Inexpressible {
    pub(crate) fn report(self, wire: Wire, at: Place) {
        at.flag(Rule::Inexpressible, format_args!("{wire} cannot express {}", self.0));
    }
}

impl From<ArrowError> for Inexpressible {
    fn from(error: ArrowError) -> Self {
        Self(format!("this in Arrow: {error}"))
    }
}

/// The six category streams of a response. An empty category is `None`.
pub(crate) struct Categories(pub(crate) [Option<Vec<u8>>; 6]);

impl Categories {
    /// The etag that the Rust and Java SDKs derive from the same streams.
    pub(crate) fn etag(&self, version: i64) -> String {
        let mut hash = Sha256::new_with_prefix(b"vgi.catalog.contents.2.2\0")
            .chain_update(version.to_le_bytes());
        for stream in &self.0 {
            hash.update([u8::from(stream.is_some())]);
            if let Some(bytes) = stream {
                hash.update((bytes.len() as u64).to_le_bytes());
                hash.update(bytes);
            }
        }
        hex::encode(hash.finalize())
    }
}

/// Writes the streams of one wire.
#[derive(Clone, Copy)]
pub(crate) struct Writer {
    pub(crate) wire: Wire,
    pub(crate) alignment: usize,
}

impl Writer {
    pub(crate) fn new(wire: Wire) -> Self {
        Self { wire, alignment: stream::ALIGNMENT }
    }

    pub(crate) fn categories(self, catalog: &Catalog) -> Result<Categories, Invalid> {
        let report = Report::default();
        let streams = [
            self.category(&catalog.schemas, &report),
            self.category(&catalog.tables, &report),
            self.category(&catalog.views, &report),
            self.category(&catalog.functions, &report),
            self.category(&catalog.macros, &report),
            self.category(&catalog.indexes, &report),
        ];
        report.finish().map(|_| Categories(streams))
    }

    pub(crate) fn envelope(
        self,
        catalog: &Catalog,
        categories: Categories,
    ) -> Result<Vec<u8>, Invalid> {
        let header = Row::from_extra(&catalog.extra)
            .with("catalog_version", catalog.version)
            .with("etag", &catalog.etag);
        let response = CATEGORIES
            .iter()
            .zip(categories.0)
            .fold(header, |row, ((name, _), stream)| row.with(name, stream));
        let report = Report::default();
        let envelope = self
            .record("Response", response)
            .and_then(|response| self.record("Envelope", Row::new().with("result", response)))
            .map_err(|inexpressible| inexpressible.report(self.wire, report.at("envelope")));
        report.finish().map(|_| envelope.unwrap_or_default())
    }

    /// Encodes one row as a complete stream of the named record.
    pub(crate) fn record(self, name: &str, row: Row) -> EncodeResult<Vec<u8>> {
        let record = self.contract(name)?;
        self.cells(record, row.into_cells(&record.fields)?)
    }

    /// Like [`Self::record`], for values that are already in contract order.
    pub(crate) fn cells(self, record: &'static Record, cells: Cells) -> EncodeResult<Vec<u8>> {
        RecordStream::new(record, self.alignment, RECORD_OVERHEAD / 2).finish_with(cells)
    }

    pub(crate) fn batch(self, batch: &RecordBatch) -> EncodeResult<Vec<u8>> {
        Ok(stream::write(batch, &Metadata::new(), self.alignment)?)
    }

    pub(crate) fn schema_message(self, schema: &Schema) -> EncodeResult<Vec<u8>> {
        // IPC cannot express a dictionary of dictionaries, and arrow-ipc would silently write a
        // plain dictionary.
        let is_doubled = |field: &&Field| matches!(field.data_type(), Dictionary(_, values) if matches!(**values, Dictionary(..)));
        if let Some(field) = schema.flattened_fields().into_iter().find(is_doubled) {
            return Err(Inexpressible(format!(
                "{}, a dictionary of dictionaries",
                Quoted(field.name())
            )));
        }
        Ok(Stream::new(schema, self.alignment)?.unfinished())
    }

    /// A list of nested records or structs.
    fn list<T, V: row::IntoValue>(
        self,
        items: &[T],
        write: impl Fn(Self, &T) -> EncodeResult<V>,
    ) -> EncodeResult<Vec<Value>> {
        items.iter().map(|item| Ok(write(self, item)?.into_value())).collect()
    }

    /// A nested record that may be absent.
    fn optional<T>(
        self,
        item: &Option<T>,
        write: impl Fn(Self, &T) -> EncodeResult<Vec<u8>>,
    ) -> EncodeResult<Option<Vec<u8>>> {
        item.as_ref().map(|item| write(self, item)).transpose()
    }

    pub(crate) fn contract(self, name: &str) -> EncodeResult<&'static Record> {
        self.wire.contract().record(name).ok_or_else(|| Inexpressible(format!("a `{name}` record")))
    }

    fn category<T: Object>(self, objects: &[T], report: &Report) -> Option<Vec<u8>> {
        let write = || -> EncodeResult<Vec<u8>> {
            let record = self.contract(T::RECORD)?;
            let mut stream = RecordStream::new(record, self.alignment, 0);
            for chunk in objects.chunks(BATCH_ROWS) {
                let mut rows = Vec::with_capacity(chunk.len());
                for object in chunk {
                    match object.row(self).and_then(|row| row.into_cells(&record.fields)) {
                        Ok(cells) => rows.push(cells),
                        Err(inexpressible) => {
                            inexpressible.report(self.wire, object.place(report.at(T::KIND)))
                        }
                    }
                }
                stream.push(&rows)?;
            }
            Ok(stream.finish())
        };
        if objects.is_empty() {
            return None;
        }
        write().map_err(|inexpressible| inexpressible.report(self.wire, report.at(T::KIND))).ok()
    }
}

/// A row of one of the six categories.
pub(crate) trait Object {
    const RECORD: &str;
    const KIND: &str;

    fn place<'a>(&'a self, kind: Place<'a>) -> Place<'a>;

    fn row(&self, writer: Writer) -> EncodeResult<Row>;
}

#[cfg(test)]
mod tests {
    use super::Categories;

    #[test]
    fn the_derived_etag_is_the_one_that_the_sdks_compute() {
        let categories =
            Categories([Some(b"abc".to_vec()), None, Some(Vec::new()), None, None, None]);
        assert_eq!(
            categories.etag(7),
            "48dea5fd0c08303e0def1e4dbf50d39a9d6591a8b8a804e752c0cfdbf08c790a"
        );
    }
}
