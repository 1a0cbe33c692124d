//! A stream with a contract schema, read one batch at a time.

use std::rc::Rc;

use arrow_ipc::Message;

use super::buffers::{self, Dictionary, Node};
use super::conform::Layout;
use super::frames::Frame;
use super::{Fault, Frames, Result, Row, metadata_of};
use crate::Rule;
use crate::contract::Record;
use crate::report::Quoted;

/// Prefixes of the batch metadata that marks pointers, logs and errors. A published catalog must
/// have none.
const TRANSPORT_KEYS: [&str; 3] = ["vgi_rpc.location", "vgi_rpc.log_", "vgi_rpc.error_"];

pub(crate) struct Stream<'a> {
    pub(super) record: &'static Record,
    pub(super) frames: Frames<'a>,
    layout: Rc<Layout>,
    /// Dictionaries belong to one stream, even if another stream has the same schema.
    pub(super) dictionaries: Vec<Dictionary<'a>>,
    /// The columns of the current batch.
    pub(super) nodes: Vec<Node<'a>>,
}

impl<'a> Stream<'a> {
    pub(super) fn new(record: &'static Record, layout: Rc<Layout>, frames: Frames<'a>) -> Self {
        let dictionaries = vec![Dictionary::default(); layout.dictionaries.len()];
        Self { record, frames, layout, dictionaries, nodes: Vec::with_capacity(record.nodes) }
    }

    /// Moves to the next batch and gives its number of rows, or `None` at the end.
    pub(crate) fn advance(&mut self) -> Result<Option<usize>> {
        while let Some(frame) = self.frames.next()? {
            refuse_transport_metadata(frame.message)?;
            let Some(update) = frame.message.header_as_dictionary_batch() else {
                self.load(&frame)?;
                return Ok(Some(frame.rows));
            };
            let slot = self.layout.dictionaries.iter().position(|(id, _)| *id == update.id());
            let slot = slot.ok_or_else(|| {
                Fault::malformed(format_args!("no field uses dictionary {}", update.id()))
            })?;
            self.dictionaries[slot].update(
                &frame,
                self.layout.dictionaries[slot].1,
                update.isDelta(),
            )?;
        }
        Ok(None)
    }

    /// Makes a record batch of this stream the current one.
    pub(crate) fn load(&mut self, frame: &Frame<'a>) -> Result<()> {
        buffers::load(
            frame,
            &self.record.fields,
            &self.layout.slots,
            &self.dictionaries,
            &mut self.nodes,
        )
    }

    /// A row of the current batch.
    pub(crate) fn row(&self, index: usize) -> Row<'_> {
        Row::new(self, &self.record.fields, index)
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
