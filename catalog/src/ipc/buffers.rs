//! Validates a batch's buffers in place, as strictly as Arrow's readers do.
//!
//! A [`Node`] exists only once every index below its length is known to be readable: bitmaps and
//! values are long enough, offsets ascend within their data or child, text is UTF-8 and dictionary
//! keys name an entry.

use std::ops::Range;

use arrow_ipc::{Buffer, FieldNode};
use flatbuffers::VectorIter;

use super::frames::{Frame, count};
use super::{Fault, Result};
use crate::contract::{Kind, Member};
use crate::limits;

/// The buffers of one field node.
#[derive(Clone, Copy, Default)]
pub(super) struct Node<'a> {
    len: usize,
    /// Empty when nothing is null.
    validity: &'a [u8],
    /// Bits, integers, offsets or dictionary keys.
    values: &'a [u8],
    /// The bytes from the first offset to the last.
    data: &'a [u8],
    /// `data` as a string, if the column is text.
    text: &'a str,
    /// Which of the stream's dictionaries the keys index.
    slot: usize,
    /// The start and end indices of the chunks that formed the dictionary when this batch arrived.
    chunks: (u32, u32),
}

impl<'a> Node<'a> {
    pub(super) fn is_null(&self, index: usize) -> bool {
        !self.validity.is_empty() && !bit(self.validity, index)
    }

    pub(super) fn flag(&self, index: usize) -> bool {
        bit(self.values, index)
    }

    /// Reads an integer of the given kind. A `uint64` is reinterpreted as an `i64`.
    pub(super) fn integer(&self, kind: &Kind, index: usize) -> i64 {
        match kind {
            Kind::Int16 => i16::from_le_bytes(self.values.as_chunks().0[index]).into(),
            Kind::Int32 => i32::from_le_bytes(self.values.as_chunks().0[index]).into(),
            _ => i64::from_le_bytes(self.values.as_chunks().0[index]),
        }
    }

    /// The chunk that holds the dictionary entry of a key, and the entry's index in that chunk.
    pub(super) fn entry<'d>(
        &self,
        dictionaries: &'d [Dictionary<'a>],
        key: usize,
    ) -> (&'d Node<'a>, usize) {
        let (start, end) = self.chunks;
        let chunks = &dictionaries[self.slot].chunks[start as usize..end as usize];
        let (first, chunk) = &chunks[chunks.partition_point(|(first, _)| *first <= key) - 1];
        (chunk, key - first)
    }

    /// The child's rows that make up one list or map.
    pub(super) fn items(&self, index: usize) -> Range<usize> {
        self.offset(index)..self.offset(index + 1)
    }

    pub(super) fn bytes(&self, index: usize) -> &'a [u8] {
        &self.data[self.span(index)]
    }

    pub(super) fn text(&self, index: usize) -> &'a str {
        &self.text[self.span(index)]
    }

    fn span(&self, index: usize) -> Range<usize> {
        let (first, items) = (self.offset(0), self.items(index));
        items.start - first..items.end - first
    }

    fn offset(&self, index: usize) -> usize {
        u32::from_le_bytes(self.values.as_chunks().0[index]) as usize
    }

    /// Returns the range from the first offset to the last, after checking that the offsets ascend
    /// and stay within `limit`.
    fn extent(&self, limit: usize) -> Result<Range<usize>> {
        if self.len == 0 && self.values.is_empty() {
            return Ok(0..0);
        }
        let offsets = self.values.as_chunks().0.get(..=self.len).ok_or_else(too_short)?;
        let ascending = offsets.iter().map(|offset| u32::from_le_bytes(*offset)).is_sorted();
        if !ascending || self.offset(self.len) > limit.min(i32::MAX as usize) {
            return Err(Fault::malformed("offsets descend or point past their data"));
        }
        Ok(self.offset(0)..self.offset(self.len))
    }
}

/// The entries that a stream has sent for one dictionary id. A delta adds a chunk and copies
/// nothing.
#[derive(Clone, Default)]
pub(super) struct Dictionary<'a> {
    /// Each chunk with the key of its first entry.
    chunks: Vec<(usize, Node<'a>)>,
    /// The first chunk of the current dictionary. Earlier chunks belong to dictionaries that it
    /// replaced, which earlier batches still use.
    start: usize,
    len: usize,
    received: bool,
}

impl<'a> Dictionary<'a> {
    pub(super) fn update(
        &mut self,
        frame: &Frame<'a>,
        entries: &Kind,
        is_delta: bool,
    ) -> Result<()> {
        if is_delta && !self.received {
            return Err(Fault::malformed("a dictionary delta comes before its dictionary"));
        }
        let mut source = Source::new(frame, &[], &[]);
        let chunk =
            source.node(Length::Exactly(frame.rows)).and_then(|node| source.leaf(node, entries))?;
        source.finish()?;
        if !is_delta {
            self.start = self.chunks.len();
            self.len = 0;
        }
        if chunk.len > 0 {
            self.chunks.push((self.len, chunk));
        }
        self.len += chunk.len;
        self.received = true;
        if self.len > limits::ROWS {
            Err(Fault::limit(limits::ROWS, "entries in one dictionary"))
        } else {
            Ok(())
        }
    }

    /// Frees the chunks of replaced dictionaries. Call it only when no loaded batch uses them.
    pub(super) fn forget_replaced(&mut self) {
        self.chunks.drain(..std::mem::take(&mut self.start));
    }

    pub(super) fn memory(&self) -> usize {
        size_of_val(self.chunks.as_slice())
    }
}

/// Appends a batch's field nodes to `nodes`, in the order of [`Member::node`].
pub(super) fn load<'a>(
    frame: &Frame<'a>,
    members: &[Member],
    slots: &[usize],
    dictionaries: &[Dictionary<'a>],
    nodes: &mut Vec<Node<'a>>,
) -> Result<()> {
    let mut source = Source::new(frame, slots, dictionaries);
    for member in members {
        source
            .member(member, Length::Exactly(frame.rows), nodes)
            .map_err(|fault| fault.within(member.name))?;
    }
    source.finish()
}

#[derive(Clone, Copy)]
enum Length {
    Exactly(usize),
    AtLeast(usize),
}

/// Yields a batch's nodes and buffers in order.
struct Source<'s, 'a> {
    nodes: Option<VectorIter<'a, FieldNode>>,
    buffers: Option<VectorIter<'a, Buffer>>,
    body: &'a [u8],
    slots: std::slice::Iter<'s, usize>,
    dictionaries: &'s [Dictionary<'a>],
}

impl<'s, 'a> Source<'s, 'a> {
    fn new(frame: &Frame<'a>, slots: &'s [usize], dictionaries: &'s [Dictionary<'a>]) -> Self {
        let nodes = frame.batch.nodes().map(|nodes| nodes.iter());
        let buffers = frame.batch.buffers().map(|buffers| buffers.iter());
        Self { nodes, buffers, body: frame.body, slots: slots.iter(), dictionaries }
    }

    fn member(&mut self, member: &Member, length: Length, nodes: &mut Vec<Node<'a>>) -> Result<()> {
        let mut node = self.node(length)?;
        match &member.kind {
            Kind::List(item) => {
                node.values = self.buffer()?;
                nodes.push(node);
                self.member(item, Length::AtLeast(node.extent(usize::MAX)?.end), nodes)?;
            }
            Kind::Map { key, value } => {
                node.values = self.buffer()?;
                let entries = self.node(Length::AtLeast(node.extent(usize::MAX)?.end))?;
                if !entries.validity.is_empty() {
                    return Err(Fault::malformed("a map has a null entry"));
                }
                nodes.extend([node, entries]);
                self.member(key, Length::Exactly(entries.len), nodes)?;
                self.member(value, Length::Exactly(entries.len), nodes)?;
            }
            Kind::Struct(members) => {
                nodes.push(node);
                for member in members {
                    self.member(member, Length::Exactly(node.len), nodes)?;
                }
            }
            Kind::Dictionary { index, .. } => {
                node = self.leaf(node, index)?;
                node.slot =
                    *self.slots.next().expect("a layout has a slot for each dictionary member");
                let dictionary = &self.dictionaries[node.slot];
                node.chunks = (dictionary.start as u32, dictionary.chunks.len() as u32);
                let keys = 0..dictionary.len as i64;
                if (0..node.len)
                    .any(|row| !node.is_null(row) && !keys.contains(&node.integer(index, row)))
                {
                    return Err(Fault::malformed("a dictionary key names no entry"));
                }
                nodes.push(node);
            }
            leaf => nodes.push(self.leaf(node, leaf)?),
        }
        Ok(())
    }

    fn leaf(&mut self, mut node: Node<'a>, kind: &Kind) -> Result<Node<'a>> {
        node.values = self.buffer()?;
        let capacity = match kind {
            Kind::Bool => node.values.len().saturating_mul(8),
            Kind::Int16 => node.values.len() / 2,
            Kind::Int32 => node.values.len() / 4,
            Kind::Int64 | Kind::UInt64 | Kind::Timestamp {} => node.values.len() / 8,
            _ => return self.variable_width(node, matches!(kind, Kind::Utf8)),
        };
        if node.len <= capacity { Ok(node) } else { Err(too_short()) }
    }

    fn variable_width(&mut self, mut node: Node<'a>, is_text: bool) -> Result<Node<'a>> {
        let data = self.buffer()?;
        let extent = node.extent(data.len())?;
        node.data = &data[extent.clone()];
        if is_text {
            let whole = |text: &&str| {
                (1..node.len).all(|row| text.is_char_boundary(node.offset(row) - extent.start))
            };
            let text = str::from_utf8(node.data).ok().filter(whole);
            node.text = text.ok_or_else(|| Fault::malformed("text is not UTF-8"))?;
        }
        Ok(node)
    }

    /// The next field node, with its validity bitmap.
    fn node(&mut self, length: Length) -> Result<Node<'a>> {
        let declared = self.nodes.as_mut().and_then(Iterator::next).ok_or_else(schema_mismatch)?;
        let (len, nulls) = (count(declared.length())?, count(declared.null_count())?);
        match length {
            Length::Exactly(rows) if len == rows => {}
            Length::AtLeast(rows) if len >= rows => {}
            Length::Exactly(rows) | Length::AtLeast(rows) => {
                return Err(Fault::malformed(format_args!(
                    "a column has {len} values where {rows} are needed"
                )));
            }
        }
        let bitmap = self.buffer()?;
        let validity =
            if nulls == 0 { &[] } else { bitmap.get(..len.div_ceil(8)).ok_or_else(too_short)? };
        if nulls > 0 && (0..len).filter(|&index| !bit(validity, index)).count() != nulls {
            return Err(Fault::malformed("a column's null count disagrees with its bitmap"));
        }
        Ok(Node { len, validity, ..Node::default() })
    }

    /// The next buffer. [`Frame`] has already checked that it lies within the body.
    fn buffer(&mut self) -> Result<&'a [u8]> {
        let buffer = self.buffers.as_mut().and_then(Iterator::next).ok_or_else(schema_mismatch)?;
        Ok(&self.body[buffer.offset() as usize..][..buffer.length() as usize])
    }

    fn finish(self) -> Result<()> {
        let unused = self.nodes.map_or(0, |nodes| nodes.len())
            + self.buffers.map_or(0, |buffers| buffers.len());
        if unused == 0 { Ok(()) } else { Err(schema_mismatch()) }
    }
}

fn bit(bitmap: &[u8], index: usize) -> bool {
    bitmap[index / 8] >> (index % 8) & 1 == 1
}

fn too_short() -> Fault {
    Fault::malformed("a buffer is too short for its column")
}

fn schema_mismatch() -> Fault {
    Fault::malformed("a batch has other columns than its schema")
}
