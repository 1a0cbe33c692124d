//! Writes rows as Arrow IPC batches, in exactly the order, types and nullability of a contract.
//!
//! The buffers are written directly, because a catalog holds tens of thousands of one-row streams,
//! and building Arrow arrays for each would take most of the time. The bytes are the same as those
//! that `arrow-ipc` writes.

use super::message::{Body, frame};
use super::stream::END_MARKER;
use super::{Cells, EncodeResult};
use crate::contract::{Kind, Record};
use crate::limits::KIB;
use crate::model::Value;

/// A cell of at least this size is not copied into its record. Instead, the rest of the record is
/// written into the cell's allocation, before and after the data.
const LARGE_CELL: usize = 256 * KIB;
/// Spare capacity that lets a large cell become a record without being reallocated.
pub(crate) const RECORD_OVERHEAD: usize = 4 * KIB;

/// An IPC stream that is being written, with the schema of one contract record.
pub(crate) struct RecordStream {
    record: &'static Record,
    alignment: usize,
    bytes: Vec<u8>,
    /// The last message sent for each dictionary id. An unchanged dictionary is not sent again.
    dictionaries: Vec<Vec<u8>>,
}

impl RecordStream {
    pub(crate) fn new(record: &'static Record, alignment: usize, capacity: usize) -> Self {
        let mut bytes = Vec::with_capacity(capacity + record.schema_message().len());
        frame(&mut bytes, record.schema_message(), alignment);
        Self { record, alignment, bytes, dictionaries: Vec::new() }
    }

    /// The bytes written so far.
    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Appends one batch.
    pub(crate) fn push(&mut self, rows: &[Cells]) -> EncodeResult<()> {
        self.push_except(rows, None).map(drop)
    }

    pub(crate) fn finish(mut self) -> Vec<u8> {
        self.bytes.extend(END_MARKER);
        self.bytes
    }

    /// Writes `row` as the only batch. If it has a large binary cell, that cell's allocation
    /// becomes the result, so that nesting a catalog in its envelope needs no second copy of it.
    pub(super) fn finish_with(mut self, mut row: Cells) -> EncodeResult<Vec<u8>> {
        let sizes = row.iter().zip(&self.record.fields).map(|(cell, member)| match cell {
            Value::Bytes(bytes) if matches!(member.kind, Kind::Binary) => bytes.len(),
            _ => 0,
        });
        let large = sizes.enumerate().max_by_key(|(_, size)| *size);
        let large = large.filter(|(_, size)| *size >= LARGE_CELL);
        let gap_from_end = self.push_except(std::slice::from_ref(&row), large)?;
        let gap = self.bytes.len() - gap_from_end;
        let surroundings = self.finish();
        let Some(Value::Bytes(mut cell)) = large.map(|(column, _)| row.swap_remove(column)) else {
            return Ok(surroundings);
        };
        cell.reserve_exact(surroundings.len());
        insert(&mut cell, 0, &surroundings[..gap]);
        cell.extend_from_slice(&surroundings[gap..]);
        Ok(cell)
    }

    /// Appends one batch, without the data of one column if `omitted` has that column's position
    /// and size. Returns where the omitted data belongs, in bytes from the end of the stream.
    fn push_except(
        &mut self,
        rows: &[Cells],
        omitted: Option<(usize, usize)>,
    ) -> EncodeResult<usize> {
        let start = self.bytes.len();
        let mut body = Body::new(&mut self.bytes, self.alignment, self.record.nodes);
        let mut gap = None;
        for (column, member) in self.record.fields.iter().enumerate() {
            match omitted {
                Some((large, size)) if large == column => gap = Some(body.gap(member, size)?),
                _ => body.column(member, &member.kind, rows.iter().map(|row| &row[column]))?,
            }
        }
        let mut messages = Vec::with_capacity(KIB);
        self.dictionaries.resize(body.dictionaries.len(), Vec::new());
        for (sent, dictionary) in self.dictionaries.iter_mut().zip(&mut body.dictionaries) {
            if sent != dictionary {
                messages.extend_from_slice(dictionary);
                std::mem::swap(sent, dictionary);
            }
        }
        body.write_header(&mut messages, rows.len(), None);
        let gap_from_end = gap.map_or(0, |gap| self.bytes.len() - gap);
        insert(&mut self.bytes, start, &messages);
        Ok(gap_from_end)
    }
}

/// Inserts a slice at a position.
fn insert(bytes: &mut Vec<u8>, at: usize, inserted: &[u8]) {
    let end = bytes.len();
    bytes.resize(end + inserted.len(), 0);
    bytes.copy_within(at..end, at + inserted.len());
    bytes[at..][..inserted.len()].copy_from_slice(inserted);
}
