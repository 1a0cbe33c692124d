//! Writes Arrow arrays of any type as IPC streams, with the batch metadata that arrow-ipc's writer
//! cannot attach.

use arrow_array::RecordBatch;
use arrow_ipc::convert::metadata_to_fb;
use arrow_ipc::writer::{
    DictionaryTracker, IpcDataGenerator, IpcWriteContext, IpcWriteOptions, write_message,
};
use arrow_ipc::{
    Message, MessageArgs, MessageHeader, MetadataVersion, RecordBatchArgs, root_as_message,
};
use arrow_schema::{ArrowError, Metadata, Schema};
use flatbuffers::FlatBufferBuilder;

pub(super) const END_MARKER: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];

/// The smallest buffer alignment that Arrow allows. It keeps the many nested streams small.
pub(crate) const ALIGNMENT: usize = 8;

/// A stream being written.
pub(crate) struct Stream {
    bytes: Vec<u8>,
    dictionaries: DictionaryTracker,
    options: IpcWriteOptions,
}

impl Stream {
    pub(crate) fn new(schema: &Schema, alignment: usize) -> Result<Self, ArrowError> {
        let options = IpcWriteOptions::try_new(alignment, false, MetadataVersion::V5)?;
        let (mut bytes, mut dictionaries) = (Vec::new(), DictionaryTracker::new(false));
        let message = IpcDataGenerator::default().schema_to_bytes_with_dictionary_tracker(
            schema,
            &mut dictionaries,
            &options,
        );
        write_message(&mut bytes, message, &options)?;
        Ok(Self { bytes, dictionaries, options })
    }

    pub(crate) fn push(
        &mut self,
        batch: &RecordBatch,
        metadata: &Metadata,
    ) -> Result<(), ArrowError> {
        let mut context = IpcWriteContext::default();
        let (dictionaries, mut rows) = IpcDataGenerator::default().encode(
            batch,
            &mut self.dictionaries,
            &self.options,
            &mut context,
        )?;
        if !metadata.is_empty() {
            rows.ipc_message = with_metadata(&rows.ipc_message, metadata);
        }
        self.bytes.reserve(rows.ipc_message.len() + rows.arrow_data.len() + 128);
        for message in dictionaries.into_iter().chain([rows]) {
            write_message(&mut self.bytes, message, &self.options)?;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Vec<u8> {
        self.bytes.extend(END_MARKER);
        self.bytes
    }

    /// Returns the messages without an end marker, because a macro parameter's `declared_type` must
    /// not have one.
    pub(crate) fn unfinished(self) -> Vec<u8> {
        self.bytes
    }
}

/// A whole stream of one batch.
pub(crate) fn write(
    batch: &RecordBatch,
    metadata: &Metadata,
    alignment: usize,
) -> Result<Vec<u8>, ArrowError> {
    let mut stream = Stream::new(batch.schema_ref(), alignment)?;
    stream.push(batch, metadata)?;
    Ok(stream.finish())
}

fn with_metadata(message: &[u8], metadata: &Metadata) -> Vec<u8> {
    let message = root_as_message(message).expect("arrow-ipc wrote the message");
    let batch = message.header_as_record_batch().expect("the message is a batch's");
    let mut builder = FlatBufferBuilder::new();
    let batch = RecordBatchArgs {
        length: batch.length(),
        nodes: batch
            .nodes()
            .map(|nodes| builder.create_vector(&nodes.iter().copied().collect::<Vec<_>>())),
        buffers: batch
            .buffers()
            .map(|buffers| builder.create_vector(&buffers.iter().copied().collect::<Vec<_>>())),
        compression: None,
        variadicBufferCounts: batch
            .variadicBufferCounts()
            .map(|counts| builder.create_vector(&counts.iter().collect::<Vec<_>>())),
    };
    let message = MessageArgs {
        version: message.version(),
        header_type: MessageHeader::RecordBatch,
        header: Some(arrow_ipc::RecordBatch::create(&mut builder, &batch).as_union_value()),
        bodyLength: message.bodyLength(),
        custom_metadata: Some(metadata_to_fb(&mut builder, metadata)),
    };
    let message = Message::create(&mut builder, &message);
    builder.finish(message, None);
    builder.finished_data().to_vec()
}
