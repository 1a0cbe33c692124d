//! Writes a translation's envelope. The only output kept in memory is the encoded streams and one
//! small batch of rows. A category in which nothing changes is copied as bytes, not re-encoded.

use twox_hash::XxHash3_128;

use super::{Outcome, Target};
use crate::Rule;
use crate::contract::{CATEGORIES, Record};
use crate::decode::{Category, Decode};
use crate::encode::{
    BATCH_ROWS, Cells, Inexpressible, Object, RECORD_OVERHEAD, RecordStream, Row, Writer,
};
use crate::ipc::{Fault, Result};
use crate::limits::MIB;
use crate::model::Value;

/// A batch is encoded once its rows reach this size, while they are still in the CPU's cache.
const BATCH_BYTES: usize = MIB / 2;
/// About how many times larger tables are in `vgi.v3` than in `vgi.v2`.
const UPGRADE_GROWTH: usize = 5;

pub(super) struct Output<'a> {
    source: &'a [Option<Category<'a>>; 6],
    writer: Writer,
    max_bytes: usize,
    /// The capacity to reserve for the tables' stream, whose allocation is reused for the envelope.
    /// It is generous because growing the buffer would copy it, whereas capacity that is never
    /// written uses no physical memory.
    tables_capacity: usize,
    streams: [Option<Vec<u8>>; 6],
    /// The current category's new stream. It is `None` until a row differs from the source.
    rewritten: Option<RewrittenCategory>,
}

struct RewrittenCategory {
    record: &'static Record,
    stream: RecordStream,
    batch: Vec<Cells>,
    batch_bytes: usize,
    has_rows: bool,
}

impl<'a> Output<'a> {
    pub(super) fn new(
        source: &'a [Option<Category<'a>>; 6],
        target: Target,
        max_bytes: usize,
    ) -> Self {
        let size: usize = source.iter().flatten().map(|category| category.stream.len()).sum();
        let expected = size * if target.upgrades() { UPGRADE_GROWTH } else { 1 } + size / 8;
        Self {
            source,
            writer: Writer::new(target.to),
            max_bytes,
            tables_capacity: expected.min(max_bytes) + RECORD_OVERHEAD,
            streams: Default::default(),
            rewritten: None,
        }
    }

    /// Writes the outcome of one object. Call it for each object of a category, in order.
    pub(super) fn put<T: Decode + Object>(
        &mut self,
        position: usize,
        outcome: Outcome<T>,
    ) -> Result<()> {
        let source = &self.source[T::CATEGORY].as_ref().expect("the category has rows").rows;
        if self.rewritten.is_none() {
            let record = self.writer.contract(T::RECORD)?;
            let is_same =
                position > 0 || source.is_exact && source.record().schema == record.schema;
            if is_same && matches!(outcome, Outcome::Unchanged) {
                return Ok(());
            }
            let stream =
                RecordStream::new(record, self.writer.alignment, self.capacity(T::CATEGORY));
            let batch = Vec::new();
            self.rewritten =
                Some(RewrittenCategory { record, stream, batch, batch_bytes: 0, has_rows: false });
            (0..position).try_for_each(|earlier| self.put::<T>(earlier, Outcome::Unchanged))?;
        }
        let written = self.written();
        let rewritten = self.rewritten.as_mut().expect("it was set above");
        let fields = &rewritten.record.fields;
        let mut original = source.get(position);
        let row = match outcome {
            Outcome::LeftOut(_) => return Ok(()),
            Outcome::Unchanged => fields
                .iter()
                .fold(Row::new(), |row, it| row.with(it.name, original.take(it.name).value())),
            Outcome::Changed { object, copied } => copied
                .into_iter()
                .fold(object.row(self.writer)?, |row, it| row.with(it, original.take(it).value())),
        };
        rewritten.push(row.into_cells(fields)?)?;
        within(written + rewritten.stream.len(), self.max_bytes)
    }

    pub(super) fn end_category(&mut self, category: usize) -> Result<()> {
        let source = self.source[category].as_ref().filter(|source| source.rows.len() > 0);
        self.streams[category] = match (self.rewritten.take(), source) {
            (Some(mut rewritten), _) => {
                rewritten.flush()?;
                rewritten.has_rows.then(|| rewritten.stream.finish())
            }
            (None, Some(source)) => {
                within(self.written() + source.stream.len(), self.max_bytes)?;
                let mut copy = Vec::with_capacity(self.capacity(category));
                copy.extend_from_slice(source.stream);
                Some(copy)
            }
            (None, None) => None,
        };
        Ok(())
    }

    /// Returns the envelope and its etag.
    ///
    /// The etag's digest need not resist forgery, because the etag also includes the version, which
    /// changes with every apply. XXH3 is used because SHA-256 would take a third of a rendering's
    /// time.
    pub(super) fn finish(self, version: i64) -> Result<(Vec<u8>, String)> {
        let digests = self.streams.iter().map(|it| it.as_deref().map_or(0, XxHash3_128::oneshot));
        let digests: Vec<_> = digests.flat_map(u128::to_le_bytes).collect();
        let etag = format!("{version}-{:032x}", XxHash3_128::oneshot(&digests));

        let header = Row::new().with("catalog_version", version).with("etag", &etag);
        let streams = CATEGORIES.iter().zip(self.streams);
        let response = streams.fold(header, |row, ((name, _), stream)| row.with(name, stream));
        let response = self.writer.record("Response", response)?;
        let mut envelope = self.writer.record("Envelope", Row::new().with("result", response))?;
        within(envelope.len(), self.max_bytes)?;
        envelope.shrink_to_fit();
        Ok((envelope, etag))
    }

    fn capacity(&self, category: usize) -> usize {
        if CATEGORIES[category].0 == "tables" { self.tables_capacity } else { 0 }
    }

    fn written(&self) -> usize {
        self.streams.iter().flatten().map(Vec::len).sum()
    }
}

impl RewrittenCategory {
    fn push(&mut self, row: Cells) -> Result<()> {
        self.batch_bytes += row.iter().map(size).sum::<usize>();
        self.batch.push(row);
        self.has_rows = true;
        if self.batch.len() == BATCH_ROWS || self.batch_bytes >= BATCH_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if !self.batch.is_empty() {
            self.stream.push(&self.batch)?;
        }
        self.batch.clear();
        self.batch_bytes = 0;
        Ok(())
    }
}

/// The bytes of text and binary data in a value.
fn size(value: &Value) -> usize {
    match value {
        Value::Text(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::List(items) => items.iter().map(size).sum(),
        Value::Map(entries) => entries.iter().map(|(key, value)| size(key) + size(value)).sum(),
        Value::Struct(fields) => fields.iter().map(|(_, value)| size(value)).sum(),
        _ => 0,
    }
}

fn within(bytes: usize, max_bytes: usize) -> Result<()> {
    if bytes > max_bytes {
        Err(Fault::limit(max_bytes, "bytes in the translation"))
    } else {
        Ok(())
    }
}

impl From<Inexpressible> for Fault {
    fn from(Inexpressible(what): Inexpressible) -> Self {
        Fault::new(Rule::Inexpressible, format_args!("the client's wire cannot express {what}"))
    }
}
