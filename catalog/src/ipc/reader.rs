//! Opens the streams of one envelope. They share one budget, and caches of parsed schemas.

use std::collections::VecDeque;
use std::fmt;
use std::rc::Rc;

use super::conform::Layout;
use super::values::Values;
use super::{Budget, Cell, Fault, FieldMetadata, Frames, Result, Row, Stream};
use crate::contract::Record;
use crate::limits::KIB;
use crate::memo::Memo;
use crate::report::{Place, bounded};
use crate::{Rule, Wire};

/// How many parsed schema messages are cached. A producer writes one for each kind of record.
const KNOWN_SCHEMAS: usize = 32;
/// Larger schema messages are parsed each time.
const KNOWN_SCHEMA_BYTES: usize = 64 * KIB;

/// A record, the bytes of a schema message that conforms to it, and their layout.
type KnownSchema = (&'static Record, Box<[u8]>, Rc<Layout>);

pub(crate) struct Reader {
    pub(crate) wire: Wire,
    pub(crate) budget: Budget,
    /// Fields of nested records that the caller does not need. They are treated as absent.
    pub(crate) unused: &'static [&'static str],
    /// What becomes of the metadata of tables' columns.
    pub(crate) column_metadata: FieldMetadata,
    known: VecDeque<KnownSchema>,
    shared: Memo<Values>,
    /// Findings about the current object that did not stop it from being read, at most one for each
    /// rule.
    pending: Vec<(Rule, String)>,
}

impl Reader {
    pub(crate) fn new(wire: Wire) -> Self {
        Self {
            wire,
            budget: Budget::default(),
            unused: &[],
            column_metadata: FieldMetadata::Keep,
            known: VecDeque::new(),
            shared: Memo::default(),
            pending: Vec::new(),
        }
    }

    /// Opens a stream of the record called `name`. Fails if its schema does not match the contract.
    pub(crate) fn stream<'a>(&mut self, bytes: &'a [u8], name: &str) -> Result<Stream<'a>> {
        let record = self
            .wire
            .contract()
            .record(name)
            .expect("a contract lists the records that its fields hold");
        self.stream_of(bytes, record)
    }

    /// Like [`Self::stream`], for a record that the caller has looked up.
    pub(crate) fn stream_of<'a>(
        &mut self,
        bytes: &'a [u8],
        record: &'static Record,
    ) -> Result<Stream<'a>> {
        let (header, frames) = Frames::open(bytes)?;
        Ok(Stream::new(record, self.layout(header, record)?, frames))
    }

    /// Warns if a stream had no end marker. Call it after reading the stream to its end.
    pub(crate) fn close(&mut self, stream: &Stream<'_>) {
        if !stream.frames.has_end_marker() {
            self.defer_finding(
                Rule::EncodingVariation,
                format_args!(
                    "a {} stream {}",
                    stream.batches.record.name,
                    stream.frames.unmarked_end()
                ),
            );
        }
    }

    /// Decodes a record, which is a stream of exactly one batch of one row, by calling `map` on the
    /// row.
    pub(crate) fn record<T>(
        &mut self,
        bytes: &[u8],
        name: &str,
        map: impl FnOnce(&mut Self, Row<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut stream = self.stream(bytes, name)?;
        let shape = |found: fmt::Arguments<'_>| {
            Fault::new(
                Rule::RecordShape,
                format_args!("a {name} record is one batch of one row, but this has {found}"),
            )
        };
        match stream.advance()? {
            Some(1) => {}
            Some(rows) => return Err(shape(format_args!("{rows} rows"))),
            None => return Err(shape(format_args!("no batch"))),
        }
        if let Some(frame) = stream.frames.next()? {
            super::stream::refuse_transport_metadata(frame.message)?;
            return Err(shape(format_args!("more batches")));
        }
        self.close(&stream);
        let row = stream.row(0);
        row.verify(&mut self.budget)?;
        let row = if self.unused.is_empty() { row } else { row.without(self.unused) };
        map(self, row)
    }

    /// Decodes the record in a cell.
    pub(crate) fn nested<T>(&mut self, cell: Cell<'_>, (name, map): Mapping<T>) -> Result<T> {
        self.record(cell.bytes(), name, map).map_err(|fault| fault.within(cell.name()))
    }

    /// Decodes the record in a cell, or returns `None` if the cell is null.
    pub(crate) fn optional<T>(&mut self, cell: Cell<'_>, mapping: Mapping<T>) -> Result<Option<T>> {
        cell.present().map(|cell| self.nested(cell, mapping)).transpose()
    }

    /// Decodes a list of records.
    pub(crate) fn list<T>(&mut self, list: Cell<'_>, (name, map): Mapping<T>) -> Result<Vec<T>> {
        self.each(list, |reader, item| reader.record(item.bytes(), name, map))
    }

    /// Maps each item of a list.
    pub(crate) fn each<T>(
        &mut self,
        list: Cell<'_>,
        mut map: impl FnMut(&mut Self, Cell<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut mapped = Vec::with_capacity(list.items().len().min(crate::limits::LIST_ITEMS));
        for (position, item) in list.items().enumerate() {
            mapped.push(
                map(self, item).map_err(|fault| fault.within_item(position).within(list.name()))?,
            );
        }
        Ok(mapped)
    }

    /// Decodes a stream that is unlikely to recur, such as a table's statistics.
    pub(crate) fn values(&mut self, cell: Cell<'_>) -> Result<Values> {
        let values = Values::read(cell.bytes(), FieldMetadata::Keep, &mut self.budget);
        self.finish_values(cell, values)
    }

    /// Decodes the stream that holds a table's columns.
    pub(crate) fn columns(&mut self, cell: Cell<'_>) -> Result<Values> {
        let values = Values::read(cell.bytes(), self.column_metadata, &mut self.budget);
        self.finish_values(cell, values)
    }

    /// Decodes and caches a stream that many objects may share, such as a function's signature.
    pub(crate) fn shared_values(&mut self, cell: Cell<'_>) -> Result<Values> {
        let read = || Values::read(cell.bytes(), FieldMetadata::Keep, &mut self.budget);
        let values = self.shared.get_or_try(cell.bytes(), read);
        self.finish_values(cell, values)
    }

    #[cold]
    pub(crate) fn defer_finding(&mut self, rule: Rule, cause: impl fmt::Display) {
        if self.pending.iter().all(|(known, _)| *known != rule) {
            self.pending.push((rule, bounded(cause)));
        }
    }

    pub(crate) fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Moves the pending findings into the report.
    pub(crate) fn report_pending(&mut self, at: Place<'_>) {
        self.pending.drain(..).for_each(|(rule, cause)| at.flag(rule, cause));
    }

    fn finish_values(&mut self, cell: Cell<'_>, values: Result<Values>) -> Result<Values> {
        let values = values.map_err(|fault| fault.within(cell.name()))?;
        if values.batches > 0
            && let Some(fault) = values.unmarked_end
        {
            self.defer_finding(
                Rule::EncodingVariation,
                format_args!("the stream in {} {fault}", cell.name()),
            );
        }
        Ok(values)
    }

    fn layout(&mut self, header: &[u8], record: &'static Record) -> Result<Rc<Layout>> {
        let known = self
            .known
            .iter()
            .find(|(known, bytes, _)| std::ptr::eq(*known, record) && **bytes == *header);
        if let Some((_, _, layout)) = known {
            return Ok(layout.clone());
        }
        let layout = Rc::new(Layout::of(header, record)?);
        if let Some(variation) = &layout.variation {
            self.defer_finding(
                Rule::EncodingVariation,
                format_args!("unlike the contract for {}, {variation}", record.name),
            );
        }
        if header.len() <= KNOWN_SCHEMA_BYTES {
            if self.known.len() == KNOWN_SCHEMAS {
                self.known.pop_front();
            }
            self.known.push_back((record, header.into(), layout.clone()));
        }
        Ok(layout)
    }
}

/// The name of a contract record, and the function that converts its row to a model type.
pub(crate) type Mapping<T> = (&'static str, fn(&mut Reader, Row<'_>) -> Result<T>);
