//! Streams whose schema the publisher chooses: schema messages, and batches of options, defaults
//! and statistics.
//!
//! Arrow decodes these batches with its validation on, after their frames have been checked and
//! charged to the budget.

use std::collections::{BTreeMap, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_schema::{ArrowError, Schema};

use super::frames::{Frame, count};
use super::stream::refuse_transport_metadata;
use super::{Budget, Fault, FieldMetadata, Frames, Result, metadata_of, schema};
use crate::limits;

/// A whole stream, decoded.
#[derive(Clone)]
pub(crate) struct Values {
    pub(crate) schema: Schema,
    /// The first batch and its metadata. Later ones are validated and counted.
    pub(crate) first: Option<(RecordBatch, BTreeMap<String, String>)>,
    pub(crate) batches: usize,
    /// If the stream lacks a proper end marker, the phrase for the warning.
    pub(crate) unmarked_end: Option<&'static str>,
    /// The first field with a repeated metadata key, and that key.
    pub(crate) repeated_key: Option<(String, String)>,
}

impl Values {
    pub(super) fn read(bytes: &[u8], metadata: FieldMetadata, budget: &mut Budget) -> Result<Self> {
        let (header, mut frames) = Frames::open(bytes)?;
        let (schema, facts) = schema::parse(header, metadata)?;
        budget.spend_values(facts.fields)?;
        if facts.nullable_map_key {
            return Err(Fault::malformed("a map declares nullable keys or entries"));
        }
        let repeated_key = facts.repeated_key;
        let mut values = Self { schema, first: None, batches: 0, unmarked_end: None, repeated_key };
        if let Some(frame) = frames.next()? {
            if bytes.len() > limits::VALUE_STREAM_BYTES {
                return Err(Fault::limit(
                    limits::VALUE_STREAM_BYTES,
                    "bytes in one stream of values",
                ));
            }
            values.read_batches(frame, &mut frames, bytes.len(), facts.fields, budget)?;
        }
        values.unmarked_end = (!frames.has_end_marker()).then(|| frames.unmarked_end());
        Ok(values)
    }

    /// The only batch, if it has exactly one row.
    pub(crate) fn one_row(&self) -> Option<&RecordBatch> {
        self.first
            .as_ref()
            .map(|(batch, _)| batch)
            .filter(|batch| self.batches == 1 && batch.num_rows() == 1)
    }

    fn read_batches<'a>(
        &mut self,
        first: Frame<'a>,
        frames: &mut Frames<'a>,
        stream_bytes: usize,
        fields: usize,
        budget: &mut Budget,
    ) -> Result<()> {
        let schema = Arc::new(self.schema.clone());
        let mut dictionaries = HashMap::new();
        let mut next = Some(first);
        while let Some(frame) = next {
            refuse_transport_metadata(frame.message)?;
            // Arrow walks the whole schema for each message.
            budget.spend_values(fields)?;
            charge_budget(&frame, stream_bytes, budget)?;
            // Copy the body, because a dense union's offsets must be aligned, and because a slice
            // would keep the whole envelope in memory.
            let body = Buffer::from_slice_ref(frame.body);
            let version = frame.message.version();
            if let Some(update) = frame.message.header_as_dictionary_batch() {
                catch_panic(|| {
                    read_dictionary(&body, update, &schema, &mut dictionaries, &version)
                })?;
            } else {
                let batch = catch_panic(|| {
                    read_record_batch(
                        &body,
                        frame.batch,
                        schema.clone(),
                        &dictionaries,
                        None,
                        &version,
                    )
                })?;
                let metadata = metadata_of(frame.message)
                    .map(|(key, value)| (key.to_owned(), value.to_owned()));
                self.first.get_or_insert_with(|| (batch, metadata.collect()));
                self.batches += 1;
            }
            next = frames.next()?;
        }
        Ok(())
    }
}

/// Charges the budget for work that Arrow does beyond reading each byte once.
fn charge_budget(frame: &Frame<'_>, stream_bytes: usize, budget: &mut Budget) -> Result<()> {
    // Null arrays, empty structs and batches without columns can declare any number of rows without
    // using any bytes.
    let mut values = frame.rows;
    for node in frame.batch.nodes().into_iter().flatten() {
        if count(node.null_count())? > count(node.length())? {
            return Err(Fault::malformed("a column has more nulls than values"));
        }
        values = values.saturating_add(count(node.length())?);
    }
    budget.spend_values(values)?;
    // Arrow validates each string or binary view separately, and each may span the whole body.
    if frame.batch.variadicBufferCounts().is_some_and(|counts| !counts.is_empty()) {
        budget.spend_expansion(values.saturating_mul(frame.body.len()))?;
    }
    // Arrow copies the whole dictionary to apply a delta.
    if frame.message.header_as_dictionary_batch().is_some_and(|update| update.isDelta()) {
        budget.spend_expansion(stream_bytes)?;
    }
    Ok(())
}

/// Turns a panic into a fault, because Arrow panics on some invalid input.
fn catch_panic<T>(decode: impl FnOnce() -> Result<T, ArrowError>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(decode)) {
        Ok(result) => result
            .map_err(|error| Fault::malformed(format_args!("a batch does not decode: {error}"))),
        Err(_) => Err(Fault::malformed("a batch does not decode")),
    }
}
