//! The supported wires. To add one that only appends fields, add a contract file and a row of
//! [`REVISIONS`].

use std::fmt;
use std::str::FromStr;
#[cfg(feature = "arrow")]
use std::sync::OnceLock;

#[cfg(feature = "arrow")]
use crate::contract::Contract;

/// Each wire, oldest first, with its contract file.
const REVISIONS: &[(&str, &str)] = &[
    ("vgi.v2/2.2", include_str!("../contracts/vgi.v2-2.2.json")),
    ("vgi.v3/3.0", include_str!("../contracts/vgi.v3-3.0.json")),
    ("vgi.v3/3.1", include_str!("../contracts/vgi.v3-3.0.json")),
    ("vgi.v3/3.2", include_str!("../contracts/vgi.v3-3.2.json")),
    ("vgi.v3/3.3", include_str!("../contracts/vgi.v3-3.3.json")),
    ("vgi.v3/3.4", include_str!("../contracts/vgi.v3-3.4.json")),
];

/// A protocol version, written `vgi.v3/3.2`. Later wires compare greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Wire(u8);

impl Wire {
    /// The wire that is used when none is named: `vgi.v3/3.2`.
    pub const REFERENCE: Wire = Wire(3);

    /// Every supported wire, oldest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Wire> + ExactSizeIterator + Clone {
        (0..REVISIONS.len() as u8).map(Wire)
    }

    /// The whole name, such as `vgi.v3/3.2`.
    pub fn as_str(self) -> &'static str {
        REVISIONS[usize::from(self.0)].0
    }

    /// The protocol, such as `vgi.v3`.
    pub fn protocol(self) -> &'static str {
        self.parts().0
    }

    /// The major and minor version, such as `3.2`.
    pub fn revision(self) -> &'static str {
        self.parts().1
    }

    /// The hash by which the SDKs identify this wire's contract, where it is known.
    #[cfg(feature = "arrow")]
    pub fn contract_hash(self) -> Option<&'static str> {
        self.contract().hash
    }

    /// The SDKs' name for the encoding that packs the categories into a response.
    #[cfg(feature = "arrow")]
    pub fn codec_revision(self) -> &'static str {
        self.contract().codec_revision
    }

    /// Whether this is `vgi.v2`, which predates constraint records, overloads and index
    /// definitions.
    pub fn is_legacy(self) -> bool {
        self.0 == 0
    }

    #[cfg(feature = "arrow")]
    pub(crate) fn contract(self) -> &'static Contract {
        static PARSED: [OnceLock<Contract>; REVISIONS.len()] =
            [const { OnceLock::new() }; REVISIONS.len()];
        let index = usize::from(self.0);
        PARSED[index].get_or_init(|| Contract::parse(REVISIONS[index].1))
    }

    fn parts(self) -> (&'static str, &'static str) {
        self.as_str().split_once('/').expect("every revision is named protocol/revision")
    }
}

/// Text that names no supported wire.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown wire {given:?}; use one of {}", Wire::all().map(Wire::as_str).collect::<Vec<_>>().join(", "))]
pub struct UnknownWire {
    given: String,
}

impl FromStr for Wire {
    type Err = UnknownWire;

    fn from_str(text: &str) -> Result<Self, UnknownWire> {
        Wire::all()
            .find(|wire| wire.as_str() == text)
            .ok_or_else(|| UnknownWire { given: text.chars().take(64).collect() })
    }
}

impl fmt::Display for Wire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Wire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl serde::Serialize for Wire {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> serde::Deserialize<'de> for Wire {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
