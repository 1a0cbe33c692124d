//! The handle of a hosted attachment. It names what the client selected, and it is not signed:
//! a forged handle can select only what its caller could have attached anyway.

use pubgate_catalog::Wire;

use crate::format::ScopeId;

const PREFIX: &str = "pubgate.1";

/// What one attachment reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Handle {
    pub(super) selection: Selection,
    /// The catalog version when the client attached. A replica that knows only an earlier version
    /// rereads the store.
    pub(super) least_version: u64,
}

/// A catalog, and the form in which a client reads it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Selection {
    pub(super) scope: ScopeId,
    pub(super) wire: Wire,
    /// The negotiated profiles, as bits.
    pub(super) profiles: u16,
    /// Without a pin, the attachment follows the hosted entry.
    pub(super) pin: Option<Pin>,
}

/// One entry of one wire's history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pin {
    pub(super) wire: Wire,
    pub(super) sequence: u64,
}

impl Handle {
    /// Encodes one field per line. The scope comes last, because it may contain line breaks.
    pub(super) fn encode(&self) -> Vec<u8> {
        let Selection { scope: ScopeId { namespace, scope }, wire, profiles, pin } =
            &self.selection;
        let pin =
            pin.map(|Pin { wire, sequence }| format!("{wire}@{sequence}")).unwrap_or_default();
        format!("{PREFIX}\n{wire}\n{profiles}\n{}\n{pin}\n{namespace}\n{scope}", self.least_version)
            .into_bytes()
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let fields: Vec<_> = str::from_utf8(bytes).ok()?.splitn(7, '\n').collect();
        let [PREFIX, wire, profiles, least_version, pin, namespace, scope] = fields[..] else {
            return None;
        };
        pubgate_openapi::validate_namespace(namespace).ok()?;
        let pin = match pin.split_once('@') {
            Some((wire, sequence)) => {
                Some(Pin { wire: wire.parse().ok()?, sequence: sequence.parse().ok()? })
            }
            None if pin.is_empty() => None,
            None => return None,
        };
        let scope = ScopeId { namespace: namespace.to_owned(), scope: scope.to_owned() };
        let selection =
            Selection { scope, wire: wire.parse().ok()?, profiles: profiles.parse().ok()?, pin };
        Some(Self { selection, least_version: least_version.parse().ok()? })
    }
}
