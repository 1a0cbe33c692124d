//! A stream with a contract schema, read one batch at a time or all at once.

use std::rc::Rc;

use arrow_ipc::Message;

use super::buffers::{self, Dictionary, Node};
use super::conform::Layout;
use super::frames::Frame;
use super::{Budget, Fault, Frames, Result, Row, metadata_of};
use crate::contract::Record;
use crate::report::Quoted;
use crate::{Rule, limits};

/// Prefixes of the batch metadata that marks pointers, logs and errors. A published catalog must
/// have none.
const TRANSPORT_KEYS: [&str; 3] = ["vgi_rpc.location", "vgi_rpc.log_", "vgi_rpc.error_"];

pub(crate) struct Stream<'a> {
    pub(super) frames: Frames<'a>,
    layout: Rc<Layout>,
    pub(super) batches: Batches<'a>,
}

/// The batches of one stream that have been validated and can be read.
pub(super) struct Batches<'a> {
    pub(super) record: &'static Record,
    /// Dictionaries belong to one stream, even if another stream has the same schema.
    pub(super) dictionaries: Vec<Dictionary<'a>>,
    /// The field nodes of each batch, one batch after another.
    pub(super) nodes: Vec<Node<'a>>,
}

impl<'a> Stream<'a> {
    pub(super) fn new(record: &'static Record, layout: Rc<Layout>, frames: Frames<'a>) -> Self {
        let dictionaries = vec![Dictionary::default(); layout.dictionaries.len()];
        let nodes = Vec::with_capacity(record.nodes);
        Self { frames, layout, batches: Batches { record, dictionaries, nodes } }
    }

    /// Moves to the next batch and returns its number of rows, or `None` at the end.
    pub(crate) fn advance(&mut self) -> Result<Option<usize>> {
        self.batches.nodes.clear();
        self.batches.dictionaries.iter_mut().for_each(Dictionary::forget_replaced);
        self.load_next()
    }

    /// Validates and stores a batch of this stream. Returns the number of rows for a record batch,
    /// and `None` for a dictionary batch.
    pub(crate) fn load(&mut self, frame: &Frame<'a>) -> Result<Option<usize>> {
        let Batches { record, dictionaries, nodes } = &mut self.batches;
        let Some(update) = frame.message.header_as_dictionary_batch() else {
            buffers::load(frame, &record.fields, &self.layout.slots, dictionaries, nodes)?;
            return Ok(Some(frame.rows));
        };
        let slot = self.layout.dictionaries.iter().position(|(id, _)| *id == update.id());
        let slot = slot.ok_or_else(|| {
            Fault::malformed(format_args!("no field uses dictionary {}", update.id()))
        })?;
        dictionaries[slot].update(frame, self.layout.dictionaries[slot].1, update.isDelta())?;
        Ok(None)
    }

    /// A row of the current batch.
    pub(crate) fn row(&self, index: usize) -> Row<'_> {
        Row::new(&self.batches, 0, index)
    }

    /// Validates the whole stream and verifies every row, so that rows can be read in any order.
    pub(crate) fn into_rows(mut self, budget: &mut Budget) -> Result<Rows<'a>> {
        let (mut first_rows, mut len) = (Vec::new(), 0);
        while let Some(count) = self.load_next()? {
            let batch = first_rows.len();
            first_rows.push(len);
            len += count;
            if len > limits::ROWS {
                return Err(Fault::limit(limits::ROWS, "rows in one category"));
            }
            for index in 0..count {
                budget.start_object();
                Row::new(&self.batches, batch, index).verify(budget)?;
            }
        }
        let is_exact = self.layout.variation.is_none() && self.frames.has_end_marker();
        Ok(Rows { batches: self.batches, first_rows, len, is_exact })
    }

    fn load_next(&mut self) -> Result<Option<usize>> {
        while let Some(frame) = self.frames.next()? {
            refuse_transport_metadata(frame.message)?;
            if let Some(rows) = self.load(&frame)? {
                return Ok(Some(rows));
            }
        }
        Ok(None)
    }
}

/// All rows of a stream, verified and borrowed from the stream's bytes.
pub(crate) struct Rows<'a> {
    batches: Batches<'a>,
    /// The position of each batch's first row.
    first_rows: Vec<usize>,
    len: usize,
    /// Whether the stream is written exactly as the contract says, with no harmless variation.
    pub(crate) is_exact: bool,
}

impl Rows<'_> {
    pub(crate) fn record(&self) -> &'static Record {
        self.batches.record
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn get(&self, position: usize) -> Row<'_> {
        let batch = self.first_rows.partition_point(|first| *first <= position) - 1;
        Row::new(&self.batches, batch, position - self.first_rows[batch])
    }

    /// The bytes of heap memory that these rows use, excluding the stream's own bytes.
    pub(crate) fn memory(&self) -> usize {
        self.batches.nodes.capacity() * size_of::<Node>()
            + self.batches.dictionaries.iter().map(Dictionary::memory).sum::<usize>()
            + size_of_val(self.first_rows.as_slice())
    }
}

pub(super) fn refuse_transport_metadata(message: Message<'_>) -> Result<()> {
    match metadata_of(message)
        .find(|(key, _)| TRANSPORT_KEYS.iter().any(|prefix| key.starts_with(prefix)))
    {
        None => Ok(()),
        Some((key, _)) => Err(Fault::new(
            Rule::TransportMetadata,
            format_args!(
                "a batch has the metadata key {}, which marks a pointer, log or error",
                Quoted(key)
            ),
        )),
    }
}
