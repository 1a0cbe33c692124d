//! Takes envelopes apart and puts them together with Arrow's own reader and writer, or message by
//! message.

use std::sync::Arc;

use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_ipc::{self as ipc, MessageHeader, MetadataVersion};
use flatbuffers::{FlatBufferBuilder, UnionWIPOffset, WIPOffset};
use pubgate_catalog::arrow_array::cast::AsArray;
use pubgate_catalog::arrow_array::{Array, ArrayRef, BinaryArray, RecordBatch, StringArray};
use pubgate_catalog::arrow_schema::{Field, Metadata, Schema};

pub(crate) const END: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];

pub(crate) fn batches(stream: &[u8]) -> Vec<RecordBatch> {
    StreamReader::try_new(stream, None).unwrap().map(Result::unwrap).collect()
}

pub(crate) fn stream(batches: &[RecordBatch]) -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), batches[0].schema_ref()).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.into_inner().unwrap()
}

/// A stream of one batch of one column.
pub(crate) fn stream_of(column: impl Array + 'static) -> Vec<u8> {
    stream(&[RecordBatch::try_from_iter([("value", Arc::new(column) as ArrayRef)]).unwrap()])
}

pub(crate) fn schema_stream(fields: Vec<Field>) -> Vec<u8> {
    StreamWriter::try_new(Vec::new(), &Schema::new(fields)).unwrap().into_inner().unwrap()
}

/// Replaces a column. Its field takes the column's type, and becomes nullable if it must.
pub(crate) fn with_column(
    batch: &RecordBatch,
    name: &str,
    column: impl Array + 'static,
) -> RecordBatch {
    let (mut fields, mut columns) = (batch.schema().fields().to_vec(), batch.columns().to_vec());
    let position = batch.schema().index_of(name).unwrap();
    let nullable = fields[position].is_nullable() || column.null_count() > 0;
    fields[position] = Arc::new(Field::new(name, column.data_type().clone(), nullable));
    columns[position] = Arc::new(column);
    RecordBatch::try_new(Arc::new(Schema::new(fields)), columns).unwrap()
}

pub(crate) fn with_text(batch: &RecordBatch, name: &str, text: &str) -> RecordBatch {
    with_column(batch, name, StringArray::from(vec![text; batch.num_rows()]))
}

pub(crate) fn with_bytes(batch: &RecordBatch, name: &str, bytes: &[u8]) -> RecordBatch {
    with_column(batch, name, BinaryArray::from_vec(vec![bytes; batch.num_rows()]))
}

/// The bytes in a binary field of a stream's first row.
pub(crate) fn cell(stream: &[u8], name: &str) -> Vec<u8> {
    batches(stream)[0][name].as_binary::<i32>().value(0).to_vec()
}

pub(crate) fn category(envelope: &[u8], name: &str) -> Vec<u8> {
    cell(&cell(envelope, "result"), name)
}

pub(crate) fn with_response(envelope: &[u8], response: &[u8]) -> Vec<u8> {
    stream(&[with_bytes(&batches(envelope)[0], "result", response)])
}

pub(crate) fn with_category(envelope: &[u8], name: &str, bytes: &[u8]) -> Vec<u8> {
    with_response(
        envelope,
        &stream(&[with_bytes(&batches(&cell(envelope, "result"))[0], name, bytes)]),
    )
}

/// Sets a binary field in every row of a category.
pub(crate) fn with_cell(envelope: &[u8], name: &str, field: &str, bytes: &[u8]) -> Vec<u8> {
    with_category(
        envelope,
        name,
        &stream(&[with_bytes(&batches(&category(envelope, name))[0], field, bytes)]),
    )
}

/// A dictionary or record batch message whose declared lengths and offsets a test can change.
#[derive(Clone, Default)]
pub(crate) struct Message {
    /// The id, and whether it is a delta.
    pub(crate) dictionary: Option<(i64, bool)>,
    pub(crate) rows: i64,
    /// Lengths and null counts.
    pub(crate) nodes: Vec<(i64, i64)>,
    /// Offsets and lengths.
    pub(crate) buffers: Vec<(i64, i64)>,
    pub(crate) compressed: bool,
    pub(crate) metadata: Metadata,
    pub(crate) body: Vec<u8>,
    pub(crate) claimed_body: Option<i64>,
}

impl Message {
    pub(crate) fn buffer(&mut self, position: usize) -> &mut [u8] {
        let (offset, length) = self.buffers[position];
        &mut self.body[offset as usize..][..length as usize]
    }

    fn write(&self) -> Vec<u8> {
        let builder = &mut FlatBufferBuilder::new();
        let nodes: Vec<_> =
            self.nodes.iter().map(|&(length, nulls)| ipc::FieldNode::new(length, nulls)).collect();
        let buffers: Vec<_> =
            self.buffers.iter().map(|&(offset, length)| ipc::Buffer::new(offset, length)).collect();
        let batch = ipc::RecordBatchArgs {
            length: self.rows,
            nodes: Some(builder.create_vector(&nodes)),
            buffers: Some(builder.create_vector(&buffers)),
            compression: self
                .compressed
                .then(|| ipc::BodyCompression::create(builder, &Default::default())),
            variadicBufferCounts: None,
        };
        let batch = ipc::RecordBatch::create(builder, &batch);
        let header = match self.dictionary {
            None => (MessageHeader::RecordBatch, batch.as_union_value()),
            Some((id, delta)) => {
                let update = ipc::DictionaryBatchArgs { id, data: Some(batch), isDelta: delta };
                (
                    MessageHeader::DictionaryBatch,
                    ipc::DictionaryBatch::create(builder, &update).as_union_value(),
                )
            }
        };
        let length = self.claimed_body.unwrap_or(self.body.len() as i64);
        [frame(builder, header, length, &self.metadata), self.body.clone()].concat()
    }
}

pub(crate) fn frame(
    builder: &mut FlatBufferBuilder<'_>,
    (header_type, header): (MessageHeader, WIPOffset<UnionWIPOffset>),
    body_length: i64,
    metadata: &Metadata,
) -> Vec<u8> {
    let message = ipc::MessageArgs {
        version: MetadataVersion::V5,
        header_type,
        header: Some(header),
        bodyLength: body_length,
        custom_metadata: Some(ipc::convert::metadata_to_fb(builder, metadata)),
    };
    let message = ipc::Message::create(builder, &message);
    builder.finish(message, None);
    [&END[..4], &(builder.finished_data().len() as i32).to_le_bytes(), builder.finished_data()]
        .concat()
}

/// Rewrites the messages that follow a stream's schema.
pub(crate) fn edited(stream: &[u8], edit: impl FnOnce(&mut Vec<Message>)) -> Vec<u8> {
    let framed = |bytes: &[u8]| 8 + i32::from_le_bytes(bytes[4..8].try_into().unwrap()) as usize;
    let (schema, mut rest) = stream.split_at(framed(stream));
    let mut messages = Vec::new();
    while rest != END {
        let message = ipc::root_as_message(&rest[8..framed(rest)]).unwrap();
        let update = message.header_as_dictionary_batch();
        let batch =
            update.map_or(message.header_as_record_batch(), |update| update.data()).unwrap();
        let body;
        (body, rest) = rest[framed(rest)..].split_at(message.bodyLength() as usize);
        messages.push(Message {
            dictionary: update.map(|update| (update.id(), update.isDelta())),
            rows: batch.length(),
            nodes: batch
                .nodes()
                .unwrap()
                .iter()
                .map(|node| (node.length(), node.null_count()))
                .collect(),
            buffers: batch
                .buffers()
                .unwrap()
                .iter()
                .map(|buffer| (buffer.offset(), buffer.length()))
                .collect(),
            body: body.to_vec(),
            ..Message::default()
        });
    }
    edit(&mut messages);
    [schema.to_vec(), messages.iter().flat_map(Message::write).collect(), END.to_vec()].concat()
}
