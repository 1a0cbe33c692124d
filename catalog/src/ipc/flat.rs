//! Reads a flatbuffer in one pass, checking each part as it is reached.
//!
//! Column schemas are most of a `vgi.v2` catalog, and verifying them before reading them would
//! double the work. This reader makes the same checks as the `flatbuffers` verifier: bounds,
//! alignment, UTF-8, string terminators, and a limit on the total size of shared parts.
//!
//! The accessors are always inlined, because passing their results through memory makes a check
//! of 2.2 about a sixth slower.

use std::cell::Cell;
use std::hint::black_box;

use super::frames::{expansion_limit, too_expanded};
use super::{Fault, Result};

/// The bytes that each visited table counts against the size limit.
const TABLE_BYTES: usize = 32;
const CACHE_LINE_BYTES: usize = 64;

pub(super) struct Flatbuffer<'a> {
    bytes: &'a [u8],
    remaining: Cell<usize>,
}

impl<'a> Flatbuffer<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        // A flatbuffer is read by following offsets, and each step would wait for main memory. One
        // read from each cache line, in order, lets the processor fetch them all at once.
        black_box(bytes.iter().step_by(CACHE_LINE_BYTES).fold(0, |sum, byte| sum ^ byte));
        Self { bytes, remaining: Cell::new(expansion_limit(bytes.len())) }
    }

    pub(super) fn root(&'a self) -> Result<Table<'a>> {
        self.table(0)
    }

    #[inline(always)]
    fn scalar<const N: usize>(&self, at: usize) -> Result<[u8; N]> {
        let bytes = self.bytes.get(at..).and_then(<[u8]>::first_chunk);
        bytes.filter(|_| at.is_multiple_of(N)).copied().ok_or_else(damaged)
    }

    /// Returns the position that the offset stored at `at` points to.
    #[inline(always)]
    fn follow(&self, at: usize) -> Result<usize> {
        Ok(at.saturating_add(u32::from_le_bytes(self.scalar(at)?) as usize))
    }

    #[inline(always)]
    fn slice(&self, start: usize, length: usize) -> Result<&'a [u8]> {
        self.bytes.get(start..).and_then(|rest| rest.get(..length)).ok_or_else(damaged)
    }

    #[inline(always)]
    fn spend(&self, weight: usize) -> Result<()> {
        let remaining = self.remaining.get().checked_sub(weight);
        self.remaining.set(remaining.ok_or_else(|| too_expanded(self.bytes.len()))?);
        Ok(())
    }

    /// Reads the table that the offset stored at `at` points to.
    #[inline(always)]
    fn table(&'a self, at: usize) -> Result<Table<'a>> {
        self.spend(TABLE_BYTES)?;
        let start = self.follow(at)?;
        let back = i32::from_le_bytes(self.scalar(start)?) as isize;
        let vtable = start.checked_sub_signed(back).ok_or_else(damaged)?;
        let length = u16::from_le_bytes(self.scalar(vtable)?);
        match self.slice(vtable, length.into())?.as_chunks() {
            (slots, []) => Ok(Table { buffer: self, start, slots }),
            _ => Err(damaged()),
        }
    }
}

/// A table, whose fields are named by the `VT_` constants of Arrow's generated code.
#[derive(Clone, Copy)]
pub(super) struct Table<'a> {
    buffer: &'a Flatbuffer<'a>,
    start: usize,
    slots: &'a [[u8; 2]],
}

/// The position of a vector's first item, and its items of `N` bytes each.
type Items<'a, const N: usize> = (usize, &'a [[u8; N]]);

impl<'a> Table<'a> {
    pub(super) fn byte(self, field: u16) -> Result<u8> {
        Ok(self.scalar(field)?.map_or(0, u8::from_le_bytes))
    }

    pub(super) fn flag(self, field: u16) -> Result<bool> {
        Ok(self.byte(field)? != 0)
    }

    pub(super) fn short(self, field: u16, default: i16) -> Result<i16> {
        Ok(self.scalar(field)?.map_or(default, i16::from_le_bytes))
    }

    pub(super) fn int(self, field: u16, default: i32) -> Result<i32> {
        Ok(self.scalar(field)?.map_or(default, i32::from_le_bytes))
    }

    pub(super) fn long(self, field: u16) -> Result<i64> {
        Ok(self.scalar(field)?.map_or(0, i64::from_le_bytes))
    }

    #[inline(always)]
    pub(super) fn table(self, field: u16) -> Result<Option<Table<'a>>> {
        self.position(field).map(|at| self.buffer.table(at)).transpose()
    }

    #[inline(always)]
    pub(super) fn text(self, field: u16) -> Result<Option<&'a str>> {
        let Some((start, bytes)) = self.vector::<1>(field)? else { return Ok(None) };
        let terminated = self.buffer.bytes.get(start + bytes.len()) == Some(&0);
        str::from_utf8(bytes.as_flattened())
            .ok()
            .filter(|_| terminated)
            .map(Some)
            .ok_or_else(damaged)
    }

    /// A vector of tables; an absent one is empty.
    #[inline(always)]
    pub(super) fn tables(
        self,
        field: u16,
    ) -> Result<impl ExactSizeIterator<Item = Result<Table<'a>>>> {
        let (start, offsets) = self.vector::<4>(field)?.unwrap_or_default();
        Ok((0..offsets.len()).map(move |index| self.buffer.table(start + 4 * index)))
    }

    #[inline(always)]
    pub(super) fn vector<const N: usize>(self, field: u16) -> Result<Option<Items<'a, N>>> {
        let Some(at) = self.position(field) else { return Ok(None) };
        let at = self.buffer.follow(at)?;
        let length = (u32::from_le_bytes(self.buffer.scalar(at)?) as usize).saturating_mul(N);
        let items = self.buffer.slice(at + 4, length)?;
        self.buffer.spend(length)?;
        Ok(Some((at + 4, items.as_chunks().0)))
    }

    #[inline(always)]
    fn scalar<const N: usize>(self, field: u16) -> Result<Option<[u8; N]>> {
        self.position(field).map(|at| self.buffer.scalar(at)).transpose()
    }

    #[inline(always)]
    fn position(self, field: u16) -> Option<usize> {
        let offset = u16::from_le_bytes(*self.slots.get(usize::from(field / 2))?);
        (offset != 0).then_some(self.start + usize::from(offset))
    }
}

#[cold]
pub(super) fn damaged() -> Fault {
    Fault::malformed("a schema message is damaged")
}
