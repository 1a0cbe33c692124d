//! Rows and cells, borrowed from a validated batch.
//!
//! [`Row::verify`] checks a row against its contract once, and after that reading it cannot fail. A
//! null, or a field that the wire lacks, reads as `None` or as empty, so one mapping serves every
//! wire.

use super::buffers::Node;
use super::stream::Batches;
use super::{Budget, Fault, Result};
use crate::Rule;
use crate::contract::{Kind, Member, Record};
use crate::model::{Extra, Value};
use crate::report::Quoted;

/// Stands in for a field that the wire lacks.
static ABSENT: Member =
    Member { name: "", kind: Kind::Binary, nullable: true, allowed: Vec::new(), node: usize::MAX };

/// A row of a batch, or a struct within one.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    batches: &'a Batches<'a>,
    members: &'static [Member],
    /// Where the nodes of this row's batch start among those of `batches`.
    first_node: u32,
    index: usize,
    /// A bit for each member that has been read with `take`, or is hidden.
    taken: u128,
    /// A bit for each member that reads as absent.
    hidden: u128,
    /// Where `take` starts searching for a name, because callers mostly read in contract order.
    cursor: usize,
}

impl<'a> Row<'a> {
    pub(super) fn new(batches: &'a Batches<'a>, batch: usize, index: usize) -> Self {
        let (members, first_node) = (&batches.record.fields, (batch * batches.record.nodes) as u32);
        Self { batches, members, first_node, index, taken: 0, hidden: 0, cursor: 0 }
    }

    /// The record of the stream that holds this row.
    pub(crate) fn record(&self) -> &'static Record {
        self.batches.record
    }

    /// Makes the named fields read as absent, so that a mapping does not decode them.
    pub(crate) fn without(mut self, names: &[&str]) -> Self {
        for (position, member) in self.members.iter().enumerate() {
            self.hidden |= u128::from(names.contains(&member.name)) << position;
        }
        self.taken |= self.hidden;
        self
    }

    /// Refuses forbidden nulls and unknown enumeration values, at any depth.
    pub(crate) fn verify(&self, budget: &mut Budget) -> Result<()> {
        budget.spend_values(self.members.len())?;
        self.cells().try_for_each(|cell| {
            cell.verify(cell.member.nullable, budget).map_err(|f| f.within(cell.name()))
        })
    }

    /// Returns the named field and marks it as read, so that [`Row::rest`] omits it.
    pub(crate) fn take(&mut self, name: &str) -> Cell<'a> {
        let found = (self.cursor..self.members.len())
            .chain(0..self.cursor)
            .find(|&at| self.members[at].name == name);
        let Some(position) = found.filter(|at| self.hidden & 1 << at == 0) else {
            return self.cell(&ABSENT);
        };
        self.taken |= 1 << position;
        self.cursor = position + 1;
        self.cell(&self.members[position])
    }

    /// The fields that were not read with `take` and do not have their blank (unset) value.
    pub(crate) fn rest(&self) -> Extra {
        let mut extra = Extra::default();
        if self.taken.count_ones() as usize == self.members.len() {
            return extra;
        }
        for (position, cell) in self.cells().enumerate() {
            if self.taken & 1 << position == 0 && !cell.is_null() {
                let value = cell.value();
                if value != cell.member.blank() {
                    extra.insert(cell.name(), value);
                }
            }
        }
        extra
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = Cell<'a>> {
        self.members.iter().map(|member| self.cell(member))
    }

    fn cell(&self, member: &'static Member) -> Cell<'a> {
        Cell { batches: self.batches, member, first_node: self.first_node, index: self.index }
    }
}

/// One value of one member.
#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    batches: &'a Batches<'a>,
    member: &'static Member,
    first_node: u32,
    index: usize,
}

impl<'a> Cell<'a> {
    pub(crate) fn name(self) -> &'static str {
        self.member.name
    }

    pub(crate) fn is_null(self) -> bool {
        self.locate().is_none()
    }

    /// The cell, unless it is null.
    pub(crate) fn present(self) -> Option<Self> {
        self.locate().map(|_| self)
    }

    /// The cell, unless it is null or zero-length bytes.
    pub(crate) fn non_empty(self) -> Option<Self> {
        (!self.bytes().is_empty()).then_some(self)
    }

    pub(crate) fn flag(self) -> bool {
        self.locate().is_some_and(|(node, index)| node.flag(index))
    }

    pub(crate) fn integer(self) -> Option<i64> {
        self.locate().map(|(node, index)| node.integer(&self.member.kind, index))
    }

    pub(crate) fn bytes(self) -> &'a [u8] {
        self.locate().map_or(&[], |(node, index)| node.bytes(index))
    }

    pub(crate) fn text(self) -> &'a str {
        self.locate().map_or("", |(node, index)| node.text(index))
    }

    pub(crate) fn string(self) -> String {
        self.text().to_owned()
    }

    pub(crate) fn optional_string(self) -> Option<String> {
        self.locate().map(|(node, index)| node.text(index).to_owned())
    }

    pub(crate) fn strings(self) -> Vec<String> {
        self.items().map(Self::string).collect()
    }

    /// An enumeration's value in the contract's spelling, or `None` if the contract does not list
    /// it.
    pub(crate) fn canonical(self) -> Option<&'static str> {
        let (text, allowed) = (self.text(), &self.member.allowed);
        allowed.iter().copied().find(|value| *value == text).or_else(|| {
            let suffix = match (self.member.name, &self.member.kind) {
                ("function_type", Kind::Dictionary { .. }) if text == "table_in_out" => {
                    return Some("TABLE");
                }
                ("function_type", Kind::Dictionary { .. }) => "_FUNCTION",
                ("macro_type", Kind::Dictionary { .. }) => "_MACRO",
                _ => return None,
            };
            let suffixed = text.strip_suffix(suffix).filter(|stem| *stem != "TABLE_BUFFERING");
            allowed
                .iter()
                .copied()
                .find(|value| suffixed == Some(value) || value.to_ascii_lowercase() == text)
        })
    }

    /// A list's items.
    pub(crate) fn items(self) -> impl ExactSizeIterator<Item = Cell<'a>> {
        let member = if let Kind::List(item) = &self.member.kind { item } else { &ABSENT };
        self.children().map(move |index| Self { member, index, ..self })
    }

    /// A map's keys and values.
    pub(crate) fn entries(self) -> impl ExactSizeIterator<Item = (Cell<'a>, Cell<'a>)> {
        let (key, value) = match &self.member.kind {
            Kind::Map { key, value } => (&**key, &**value),
            _ => (&ABSENT, &ABSENT),
        };
        self.children().map(move |index| {
            (Self { member: key, index, ..self }, Self { member: value, index, ..self })
        })
    }

    /// A struct's fields.
    pub(crate) fn fields(self) -> Row<'a> {
        let members =
            if let Kind::Struct(members) = &self.member.kind { members.as_slice() } else { &[] };
        Row { members, first_node: self.first_node, ..Row::new(self.batches, 0, self.index) }
    }

    fn children(self) -> std::ops::Range<usize> {
        self.locate().map_or(0..0, |(node, index)| node.items(index))
    }

    /// Where the value is stored, after following a dictionary key. `None` when the key or its
    /// entry is null.
    #[inline]
    fn locate(self) -> Option<(&'a Node<'a>, usize)> {
        let node =
            self.batches.nodes.get(self.member.node.saturating_add(self.first_node as usize));
        let node = node.filter(|node| !node.is_null(self.index))?;
        let Kind::Dictionary { index: key, .. } = &self.member.kind else {
            return Some((node, self.index));
        };
        let (chunk, index) =
            node.entry(&self.batches.dictionaries, node.integer(key, self.index) as usize);
        (!chunk.is_null(index)).then_some((chunk, index))
    }

    fn verify(self, nullable: bool, budget: &mut Budget) -> Result<()> {
        if self.is_null() {
            return if nullable {
                Ok(())
            } else {
                Err(Fault::new(Rule::ForbiddenNull, "null is not allowed"))
            };
        }
        match &self.member.kind {
            Kind::List(_) => {
                budget.spend_values(self.items().len())?;
                for (position, item) in self.items().enumerate() {
                    item.verify(false, budget).map_err(|fault| fault.within_item(position))?;
                }
                Ok(())
            }
            Kind::Map { .. } => {
                budget.spend_values(self.entries().len())?;
                self.entries().flat_map(<[_; 2]>::from).try_for_each(|part| {
                    part.verify(part.member.nullable, budget)
                        .map_err(|fault| fault.within(part.name()))
                })
            }
            Kind::Struct(_) => self.fields().verify(budget),
            _ if !self.member.allowed.is_empty() => self.canonical().map(drop).ok_or_else(|| {
                let (found, allowed) = (Quoted(self.text()), self.member.allowed.join(", "));
                Fault::new(Rule::UnknownEnumValue, format_args!("{found} is none of {allowed}"))
            }),
            Kind::Dictionary { .. } => budget.spend_expansion(self.bytes().len()),
            _ => Ok(()),
        }
    }

    /// Copies the value, with everything nested in it.
    pub(crate) fn value(self) -> Value {
        if self.is_null() {
            return Value::Null;
        }
        match &self.member.kind {
            Kind::Bool => Value::Bool(self.flag()),
            Kind::Int16 | Kind::Int32 | Kind::Int64 | Kind::Timestamp {} => {
                Value::Int(self.integer().unwrap_or_default())
            }
            Kind::UInt64 => Value::UInt(self.integer().unwrap_or_default().cast_unsigned()),
            Kind::Utf8 => Value::Text(self.string()),
            Kind::Dictionary { value, .. } if matches!(**value, Kind::Utf8) => {
                Value::Text(self.string())
            }
            Kind::Binary | Kind::Dictionary { .. } => Value::Bytes(self.bytes().to_vec()),
            Kind::List(_) => Value::List(self.items().map(Self::value).collect()),
            Kind::Map { .. } => Value::Map(
                self.entries().map(|(key, value)| (key.value(), value.value())).collect(),
            ),
            Kind::Struct(_) => Value::Struct(
                self.fields().cells().map(|cell| (cell.name(), cell.value())).collect(),
            ),
        }
    }
}
