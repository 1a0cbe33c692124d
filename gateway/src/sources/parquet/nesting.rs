//! Bounds the nesting of a footer's schema. The `parquet` crate recurses once for each level, so an
//! unchecked file could overflow the stack.
//!
//! A footer is a struct in Thrift's compact encoding. Its field 2 lists the schema's elements depth
//! first, and field 5 of an element is its number of children.

/// A catalog's fields may nest 64 deep, and each list or map takes two levels in Parquet.
const MAX_LEVELS: usize = 130;
const MAX_THRIFT_DEPTH: usize = 32;

const STOP: u8 = 0;
const LIST: u8 = 9;
const STRUCT: u8 = 12;

pub(super) fn check(footer: &[u8]) -> Result<(), &'static str> {
    match Thrift(footer).deepest() {
        Some(..=MAX_LEVELS) => Ok(()),
        Some(_) => Err("its columns nest too deeply"),
        None => Err("it is damaged"),
    }
}

struct Thrift<'a>(&'a [u8]);

impl Thrift<'_> {
    fn deepest(&mut self) -> Option<usize> {
        let mut deepest = 0;
        self.fields(|footer, id, kind| {
            if id != 2 {
                return footer.skip(kind, 0);
            }
            let (count, item) = footer.list()?;
            (kind == LIST && item == STRUCT).then_some(())?;
            // The number of children still to be read for each open group.
            let mut open: Vec<i64> = Vec::new();
            for _ in 0..count {
                let mut children = 0;
                footer.fields(|element, id, kind| match id {
                    5 => element.signed().map(|count| children = i64::from(count as i32)),
                    _ => element.skip(kind, 0),
                })?;
                open.last_mut().into_iter().for_each(|left| *left -= 1);
                open.push(children);
                deepest = deepest.max(open.len());
                while open.pop_if(|left| *left <= 0).is_some() {}
            }
            Some(())
        })?;
        Some(deepest)
    }

    /// Calls `field` with the id and kind of each field of a struct. `field` must consume the
    /// value.
    fn fields(&mut self, mut field: impl FnMut(&mut Self, i16, u8) -> Option<()>) -> Option<()> {
        let mut id: i16 = 0;
        loop {
            let header = self.byte()?;
            id = match (header >> 4, header & 15) {
                (_, STOP) => return Some(()),
                (0, _) => self.signed()? as i16,
                (step, _) => id.checked_add(step.into())?,
            };
            field(self, id, header & 15)?;
        }
    }

    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        let depth = Some(depth + 1).filter(|depth| *depth <= MAX_THRIFT_DEPTH)?;
        // A boolean is part of its field's header, but takes a byte in a list or a map.
        let item = |this: &mut Self, kind: u8| this.skip(kind.max(3), depth);
        match kind {
            1 | 2 => Some(()),
            3 => self.advance(1),
            4..=6 => self.unsigned().map(drop),
            7 => self.advance(8),
            8 => self.unsigned().and_then(|length| self.advance(length)),
            LIST | 10 => {
                let (count, kind) = self.list()?;
                (0..count).try_for_each(|_| item(self, kind))
            }
            11 => {
                let count = self.unsigned()?;
                let kinds = if count > 0 { self.byte()? } else { 0 };
                (0..count)
                    .try_for_each(|_| item(self, kinds >> 4).and_then(|()| item(self, kinds & 15)))
            }
            STRUCT => self.fields(|this, _, kind| this.skip(kind, depth)),
            13 => self.advance(16),
            _ => None,
        }
    }

    /// The number of a list's items, and their kind.
    fn list(&mut self) -> Option<(u64, u8)> {
        let header = self.byte()?;
        let count = if header >> 4 == 15 { self.unsigned()? } else { u64::from(header >> 4) };
        Some((count, header & 15))
    }

    fn signed(&mut self) -> Option<i64> {
        self.unsigned().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    fn unsigned(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn advance(&mut self, length: u64) -> Option<()> {
        self.0.split_off(..usize::try_from(length).ok()?).map(drop)
    }
}
