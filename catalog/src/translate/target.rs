//! What the client of a translation supports: its wire, and the profiles that it has selected.

use std::fmt;

use crate::Wire;
use crate::profiles::{self, Capabilities};

/// The profiles that affect a translation. Only append to this list: each position is a bit of
/// [`profiles_to_bits`], and those bits are stored in the handles that clients keep.
const READ_PROFILES: [&str; 9] = [
    profiles::CONSTRAINT_RECORDS_READ,
    profiles::SCALAR_EXPRESSION,
    profiles::INDEX_DEFINITION_READ,
    profiles::VIEW_BARRIER_READ,
    profiles::SCHEMA_OPTIONS_READ,
    profiles::TABLE_OPTIONS_READ,
    profiles::TABLE_LAYOUT_READ,
    profiles::TYPE_TUPLE,
    profiles::TYPE_VARIANT_PARQUET,
];

/// Every profile that a catalog's contents can need. A server that hosts catalogs implements all of
/// them.
#[doc(hidden)]
pub fn read_profiles() -> Capabilities {
    profiles_from_bits(u16::MAX)
}

/// Packs a selection of [`read_profiles`] into bits. Other profiles are ignored.
#[doc(hidden)]
pub fn profiles_to_bits(selected: &Capabilities) -> u16 {
    let bits = READ_PROFILES.iter().enumerate();
    bits.map(|(bit, profile)| u16::from(selected.contains(profile)) << bit).sum()
}

/// The inverse of [`profiles_to_bits`]. Unknown bits are ignored.
#[doc(hidden)]
pub fn profiles_from_bits(bits: u16) -> Capabilities {
    let selected = READ_PROFILES.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
    Capabilities::of(selected.map(|(_, profile)| profile)).expect("these profiles are known")
}

#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub(super) from: Wire,
    pub(super) to: Wire,
    pub(super) profiles: &'a Capabilities,
}

impl Target<'_> {
    /// From `vgi.v2` to `vgi.v3`.
    pub(super) fn upgrades(self) -> bool {
        self.from.is_legacy() && !self.to.is_legacy()
    }

    /// From `vgi.v3` to `vgi.v2`.
    pub(super) fn downgrades(self) -> bool {
        !self.from.is_legacy() && self.to.is_legacy()
    }

    /// From `vgi.v2` to itself, which changes no table, view, macro or index.
    pub(super) fn stays_legacy(self) -> bool {
        self.from.is_legacy() && self.to.is_legacy()
    }

    /// Whether the client has selected a profile. `vgi.v2` has none.
    pub(super) fn has(self, profile: &str) -> bool {
        !self.to.is_legacy() && self.profiles.contains(profile)
    }

    /// Whether the client's wire has a field.
    pub(super) fn has_field(self, record: &str, field: &str) -> bool {
        self.to.contract().record(record).is_some_and(|record| record.field(field).is_some())
    }

    /// Says why the client does not support a feature that needs `profile`, as a phrase that
    /// follows "which".
    pub(super) fn lacking(self, profile: &str) -> impl fmt::Display {
        let to = self.to;
        fmt::from_fn(move |f| match to.is_legacy() {
            true => write!(f, "{to} cannot express"),
            false => write!(f, "the client cannot read without {profile}"),
        })
    }

    /// Says why the client does not get a part that needs `profile`, as a whole clause.
    pub(super) fn needs(self, profile: &str) -> impl fmt::Display {
        let to = self.to;
        fmt::from_fn(move |f| match to.is_legacy() {
            true => write!(f, "{to} has no field for this"),
            false => write!(f, "the client has not selected {profile}"),
        })
    }
}
