//! Writes one Arrow IPC message: its buffers column by column, and then the header that lists them.

use arrow_ipc::{
    Buffer, DictionaryBatchBuilder, FieldNode, MessageBuilder, MessageHeader, MetadataVersion,
    RecordBatchBuilder,
};
use flatbuffers::FlatBufferBuilder;
use foldhash::HashMap;

use super::stream::END_MARKER;
use super::{EncodeResult, Inexpressible, Row};
use crate::contract::{Kind, Member};
use crate::model::Value;

/// The body of one message, appended to `out`, and the nodes and buffers that describe it.
pub(super) struct Body<'a> {
    out: &'a mut Vec<u8>,
    alignment: usize,
    len: usize,
    nodes: Vec<FieldNode>,
    buffers: Vec<Buffer>,
    /// A whole dictionary message for each dictionary-encoded column so far.
    pub(super) dictionaries: Vec<Vec<u8>>,
}

impl<'a> Body<'a> {
    pub(super) fn new(out: &'a mut Vec<u8>, alignment: usize, nodes: usize) -> Self {
        let (buffers, nodes) = (Vec::with_capacity(3 * nodes), Vec::with_capacity(nodes));
        Self { out, alignment, len: 0, nodes, buffers, dictionaries: Vec::new() }
    }

    /// Writes `values` as a column of type `kind`. `field` names it in errors.
    pub(super) fn column<'v>(
        &mut self,
        field: &Member,
        kind: &Kind,
        values: impl ExactSizeIterator<Item = &'v Value> + Clone,
    ) -> EncodeResult<()> {
        let nulls = values.clone().filter(|value| matches!(value, Value::Null)).count();
        if !values.clone().all(|value| fits(value, kind)) {
            return Err(mismatch(field, kind));
        }
        self.nodes.push(FieldNode::new(values.len() as i64, nulls as i64));
        let validity = values.clone().map(|value| !matches!(value, Value::Null));
        self.bits(validity.take(if nulls == 0 { 0 } else { usize::MAX }));
        match kind {
            Kind::Bool => self.bits(values.map(|value| matches!(value, Value::Bool(true)))),
            Kind::Int16 | Kind::Int32 | Kind::Int64 | Kind::UInt64 | Kind::Timestamp {} => {
                self.integers(kind, values.map(integer));
            }
            Kind::Utf8 | Kind::Binary => {
                self.offsets(field, values.clone().map(|value| bytes(value).len()))?;
                self.buffer(|out| values.for_each(|value| out.extend_from_slice(bytes(value))));
            }
            Kind::List(item) => {
                self.offsets(field, values.clone().map(|value| items(value).len()))?;
                let items: Vec<_> = values.flat_map(items).collect();
                self.column(field, &item.kind, items.iter().copied())?;
            }
            Kind::Map { key, value } => {
                self.offsets(field, values.clone().map(|value| entries(value).len()))?;
                let (keys, values): (Vec<_>, Vec<_>) =
                    values.flat_map(entries).map(|(key, value)| (key, value)).unzip();
                if keys.contains(&&Value::Null) {
                    return Err(mismatch(field, &key.kind));
                }
                self.nodes.push(FieldNode::new(keys.len() as i64, 0));
                self.buffer(|_| ());
                self.column(field, &key.kind, keys.iter().copied())?;
                self.column(field, &value.kind, values.iter().copied())?;
            }
            Kind::Struct(members) => {
                let rows = values.map(|value| match value {
                    Value::Struct(fields) => Row(fields.clone()).into_cells(members),
                    _ => Row::new().into_cells(members),
                });
                let rows = rows.collect::<EncodeResult<Vec<_>>>()?;
                for (column, member) in members.iter().enumerate() {
                    let values: Vec<_> = rows.iter().map(|row| &row[column]).collect();
                    self.column(member, &member.kind, values.iter().copied())?;
                }
            }
            Kind::Dictionary { index, value } => self.dictionary(field, index, value, values)?,
        }
        Ok(())
    }

    /// Writes a dictionary-encoded column. Equal values share an entry, and entries are in order of
    /// first use.
    fn dictionary<'v>(
        &mut self,
        field: &Member,
        index: &Kind,
        entry: &Kind,
        values: impl Iterator<Item = &'v Value>,
    ) -> EncodeResult<()> {
        let (mut keys, mut entries) = (HashMap::default(), Vec::new());
        let key = |value: &'v Value| match value {
            Value::Null => 0,
            _ => *keys.entry(bytes(value)).or_insert_with(|| {
                entries.push(value);
                entries.len() as i64 - 1
            }),
        };
        self.integers(index, values.map(key));

        let (mut data, mut message) = (Vec::with_capacity(64), Vec::with_capacity(256));
        let mut body = Body::new(&mut data, self.alignment, 1);
        body.column(field, entry, entries.iter().copied())?;
        body.write_header(&mut message, entries.len(), Some(self.dictionaries.len() as i64));
        message.extend(data);
        self.dictionaries.push(message);
        Ok(())
    }

    /// Describes a binary column of one value of `size` bytes, without writing those bytes. Returns
    /// where in `out` they belong.
    pub(super) fn gap(&mut self, field: &Member, size: usize) -> EncodeResult<usize> {
        self.nodes.push(FieldNode::new(1, 0));
        self.buffer(|_| ());
        self.offsets(field, [size].into_iter())?;
        let position = self.out.len();
        self.end_buffer(size);
        Ok(position)
    }

    fn integers(&mut self, kind: &Kind, values: impl Iterator<Item = i64>) {
        self.buffer(|out| match kind {
            Kind::Int16 => values.for_each(|it| out.extend_from_slice(&(it as i16).to_le_bytes())),
            Kind::Int32 => values.for_each(|it| out.extend_from_slice(&(it as i32).to_le_bytes())),
            _ => values.for_each(|it| out.extend_from_slice(&it.to_le_bytes())),
        });
    }

    fn offsets(
        &mut self,
        field: &Member,
        lengths: impl Iterator<Item = usize>,
    ) -> EncodeResult<()> {
        let mut end = 0;
        let ends = lengths.map(|length| {
            end += length as i64;
            end
        });
        self.integers(&Kind::Int32, [0].into_iter().chain(ends));
        match i32::try_from(end) {
            Ok(_) => Ok(()),
            Err(_) => Err(Inexpressible(format!("2 GiB or more of `{}`", field.name))),
        }
    }

    fn bits(&mut self, bits: impl Iterator<Item = bool>) {
        self.buffer(|out| {
            let start = out.len();
            for (position, bit) in bits.enumerate() {
                out.resize(start + position / 8 + 1, 0);
                out[start + position / 8] |= u8::from(bit) << (position % 8);
            }
        });
    }

    fn buffer(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.out.len();
        write(self.out);
        self.end_buffer(self.out.len() - start);
    }

    fn end_buffer(&mut self, size: usize) {
        self.buffers.push(Buffer::new(self.len as i64, size as i64));
        let padding = size.wrapping_neg() & (self.alignment - 1);
        self.out.resize(self.out.len() + padding, 0);
        self.len += size + padding;
    }

    /// Writes the message header. The builder calls are in the same order as in `arrow-ipc`,
    /// because their order determines the flatbuffer's layout.
    pub(super) fn write_header(&self, out: &mut Vec<u8>, rows: usize, dictionary_id: Option<i64>) {
        let capacity = 256 + 16 * (self.nodes.len() + self.buffers.len());
        let builder = &mut FlatBufferBuilder::with_capacity(capacity);
        let buffers = builder.create_vector(&self.buffers);
        let nodes = builder.create_vector(&self.nodes);
        let mut batch = RecordBatchBuilder::new(builder);
        batch.add_length(rows as i64);
        batch.add_nodes(nodes);
        batch.add_buffers(buffers);
        let batch = batch.finish();
        let (header_type, header) = match dictionary_id {
            None => (MessageHeader::RecordBatch, batch.as_union_value()),
            Some(id) => {
                let mut dictionary = DictionaryBatchBuilder::new(builder);
                dictionary.add_id(id);
                dictionary.add_data(batch);
                (MessageHeader::DictionaryBatch, dictionary.finish().as_union_value())
            }
        };
        let mut message = MessageBuilder::new(builder);
        message.add_version(MetadataVersion::V5);
        message.add_header_type(header_type);
        message.add_bodyLength(self.len as i64);
        message.add_header(header);
        let message = message.finish();
        builder.finish(message, None);
        frame(out, builder.finished_data(), self.alignment);
    }
}

/// Appends a message header with its continuation marker, length and padding.
pub(super) fn frame(out: &mut Vec<u8>, header: &[u8], alignment: usize) {
    let padded = (8 + header.len()).next_multiple_of(alignment) - 8;
    out.extend_from_slice(&END_MARKER[..4]);
    out.extend_from_slice(&(padded as u32).to_le_bytes());
    out.extend_from_slice(header);
    out.resize(out.len() + padded - header.len(), 0);
}

fn fits(value: &Value, kind: &Kind) -> bool {
    match (value, kind) {
        (_, Kind::Dictionary { value: entry, .. }) => fits(value, entry),
        (Value::Int(value), Kind::Int16) => i16::try_from(*value).is_ok(),
        (Value::Int(value), Kind::Int32) => i32::try_from(*value).is_ok(),
        (Value::Null, _)
        | (Value::Bool(_), Kind::Bool)
        | (Value::Int(_), Kind::Int64 | Kind::Timestamp {})
        | (Value::UInt(_), Kind::UInt64)
        | (Value::Text(_), Kind::Utf8)
        | (Value::Bytes(_), Kind::Binary)
        | (Value::List(_), Kind::List(_))
        | (Value::Map(_), Kind::Map { .. })
        | (Value::Struct(_), Kind::Struct(_)) => true,
        _ => false,
    }
}

fn mismatch(field: &Member, kind: &Kind) -> Inexpressible {
    Inexpressible(format!("a value of `{}` that is no {}", field.name, kind.to_data_type()))
}

fn integer(value: &Value) -> i64 {
    match value {
        Value::Int(value) => *value,
        Value::UInt(value) => value.cast_signed(),
        _ => 0,
    }
}

fn bytes(value: &Value) -> &[u8] {
    match value {
        Value::Text(text) => text.as_bytes(),
        Value::Bytes(bytes) => bytes,
        _ => &[],
    }
}

fn items(value: &Value) -> &[Value] {
    if let Value::List(items) = value { items } else { &[] }
}

fn entries(value: &Value) -> &[(Value, Value)] {
    if let Value::Map(entries) = value { entries } else { &[] }
}
