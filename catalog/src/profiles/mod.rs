//! Capability profiles: what a client offers, what a worker implements, and what the two agree on
//! at attach.
//!
//! ```
//! use pubgate_catalog::profiles::{self, Capabilities};
//!
//! let selected = Capabilities::served().select(&Capabilities::client_offer(), false);
//! assert_eq!(selected.read, [profiles::CONSTRAINT_RECORDS_READ, profiles::SCALAR_EXPRESSION]);
//! assert!(selected.ddl.is_empty());
//! ```

mod create;
mod names;

use std::collections::HashSet;

use serde::Serialize;

pub use create::{check_create_table, check_unenforced_columns};
pub use names::*;

use crate::encode::{Row, Writer};
use crate::model::{Extra, Value};
use crate::{Invalid, Wire};

/// Profile names in their four lists (`CatalogCapabilities`). The same type describes what a client
/// offers, what a worker implements, and what the two have selected.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Capabilities {
    /// What can be read from a snapshot.
    pub read: Vec<String>,
    /// What can be created, altered and dropped.
    pub ddl: Vec<String>,
    /// What is guaranteed when rows are written.
    pub write: Vec<String>,
    /// What can be done inside a transaction.
    pub transaction: Vec<String>,
}

/// Why profiles, or a request made under them, are refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProfileError {
    /// The bytes are not a `CatalogCapabilities` record.
    #[error("unreadable capabilities: {0}")]
    Unreadable(#[from] Invalid),
    /// A name is not of the form `vgi.some.thing.v1`.
    #[error("{0:?} is not a profile name, such as `vgi.constraint.records.read.v1`")]
    Malformed(String),
    /// A name is listed twice.
    #[error("the profile {0:?} is listed twice")]
    Repeated(String),
    /// A known profile is in the wrong list.
    #[error("the profile {profile:?} belongs in the `{list}` list")]
    Misfiled {
        /// The profile.
        profile: String,
        /// Where it belongs.
        list: &'static str,
    },
    /// This release does not know the name.
    #[error("the profile {0:?} is unknown; add it to its list directly")]
    Unknown(String),
    /// A selection holds a profile that the client did not offer.
    #[error("the profile {0:?} was selected but not offered")]
    NotOffered(String),
    /// Something needs a profile, or support for transactions, that is missing.
    #[error("{what} needs {needs}")]
    Unmet {
        /// The profile or the request.
        what: String,
        /// What is missing.
        needs: String,
    },
    /// A new table asks for something that its catalog would not enforce.
    #[error("this catalog enforces nothing, so it cannot create {0}")]
    Unenforced(String),
}

const LISTS: [&str; 4] = ["read", "ddl", "write", "transaction"];
const RECORD: &str = "CatalogCapabilities";

impl Capabilities {
    /// Puts each profile in the list that it belongs to. Unknown profiles are refused.
    pub fn of<S: AsRef<str>>(profiles: impl IntoIterator<Item = S>) -> Result<Self, ProfileError> {
        let mut sorted = Self::default();
        for profile in profiles {
            let profile = profile.as_ref();
            let known = known(profile).ok_or_else(|| ProfileError::Unknown(profile.to_owned()))?;
            sorted.lists_mut()[known.list as usize].push(profile.to_owned());
        }
        for list in sorted.lists_mut() {
            list.sort();
            list.dedup();
        }
        Ok(sorted)
    }

    /// What DuckDB's client offers.
    pub fn client_offer() -> Self {
        Self::of_known(&[
            CONSTRAINT_RECORDS_READ,
            CONSTRAINT_ENFORCE,
            CONSTRAINT_CREATE,
            CONSTRAINT_MUTATE,
            INDEX_DEFINITION_READ,
            INDEX_DEFINITION_CREATE,
            INDEX_DROP,
            SCALAR_EXPRESSION,
            TRANSACTION_DDL,
        ])
    }

    /// What a read-only client offers unless it is told otherwise.
    pub fn default_offer() -> Self {
        Self::of_known(&[CONSTRAINT_RECORDS_READ, SCALAR_EXPRESSION])
    }

    /// The profiles that every built catalog advertises. They equal the default offer.
    pub fn served() -> Self {
        Self::default_offer()
    }

    fn of_known(profiles: &[&str]) -> Self {
        Self::of(profiles).expect("the constants name known profiles")
    }

    /// Whether any list holds the profile.
    pub fn contains(&self, profile: &str) -> bool {
        self.iter().any(|name| name == profile)
    }

    /// Every name, list by list.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.lists().into_iter().flatten().map(String::as_str)
    }

    /// Returns the `required` profiles, such as a descriptor's `required_profiles`, that this
    /// selection lacks.
    pub fn missing<'a, S: AsRef<str>>(&self, required: &'a [S]) -> Vec<&'a str> {
        required.iter().map(S::as_ref).filter(|profile| !self.contains(profile)).collect()
    }

    /// Refuses malformed, repeated and misfiled names. Unknown names are fine.
    pub fn validate(&self) -> Result<(), ProfileError> {
        for (position, list) in self.lists().into_iter().enumerate() {
            let mut seen = HashSet::new();
            for name in list {
                if !is_well_formed(name) {
                    return Err(ProfileError::Malformed(name.clone()));
                }
                if !seen.insert(name) {
                    return Err(ProfileError::Repeated(name.clone()));
                }
                if let Some(known) = known(name).filter(|known| known.list as usize != position) {
                    return Err(ProfileError::Misfiled {
                        profile: name.clone(),
                        list: LISTS[known.list as usize],
                    });
                }
            }
        }
        Ok(())
    }

    /// Makes a worker's selection, where `self` is what the worker implements. A profile is
    /// selected if it is also offered and its prerequisites are selected. The lists are sorted.
    pub fn select(&self, offer: &Self, supports_transactions: bool) -> Self {
        let mut selected = self.clone();
        for (list, offered) in selected.lists_mut().into_iter().zip(offer.lists()) {
            list.retain(|name| offered.contains(name));
            list.sort();
            list.dedup();
        }
        loop {
            let before = selected.clone();
            for list in selected.lists_mut() {
                list.retain(|name| unmet_need(name, &before, supports_transactions).is_none());
            }
            if selected == before {
                return selected;
            }
        }
    }

    /// Like [`select`](Self::select), for the encoded offer in `ClientCapabilities.catalog`. A null
    /// or empty offer selects nothing.
    pub fn negotiate(
        &self,
        offer: Option<&[u8]>,
        supports_transactions: bool,
    ) -> Result<Self, ProfileError> {
        Ok(self.select(&Self::decode(offer.unwrap_or_default())?, supports_transactions))
    }

    /// Checks a worker's selection against this offer, as the client does.
    pub fn accept(&self, selected: &Self, supports_transactions: bool) -> Result<(), ProfileError> {
        selected.validate()?;
        for (list, offered) in selected.lists().into_iter().zip(self.lists()) {
            if let Some(name) = list.iter().find(|name| !offered.contains(name)) {
                return Err(ProfileError::NotOffered(name.clone()));
            }
        }
        let unmet =
            |name| Some((name, unmet_need_of_client(name, selected, supports_transactions)?));
        match selected.iter().find_map(unmet) {
            Some((name, needs)) => {
                Err(ProfileError::Unmet { what: name.to_owned(), needs: needs.to_owned() })
            }
            None => Ok(()),
        }
    }

    /// Encodes the `CatalogCapabilities` record, which is the same in every wire of `vgi.v3`.
    pub fn encode(&self) -> Vec<u8> {
        let row = LISTS
            .into_iter()
            .zip(self.lists())
            .fold(Row::new(), |row, (name, list)| row.with(name, list));
        Writer::new(Wire::REFERENCE)
            .record(RECORD, row)
            .expect("four lists of text fit the contract")
    }

    /// Decodes and [validates](Self::validate) a record. Zero-length bytes mean no profiles,
    /// because some SDKs write an empty set that way.
    pub fn decode(bytes: &[u8]) -> Result<Self, ProfileError> {
        let mut capabilities = Self::default();
        if !bytes.is_empty() {
            let record = crate::rpc::read_record(bytes, RECORD, Wire::REFERENCE)?;
            capabilities
                .lists_mut()
                .into_iter()
                .zip(LISTS)
                .for_each(|(list, name)| *list = texts(&record, name));
        }
        capabilities.validate()?;
        Ok(capabilities)
    }

    fn lists(&self) -> [&Vec<String>; 4] {
        [&self.read, &self.ddl, &self.write, &self.transaction]
    }

    fn lists_mut(&mut self) -> [&mut Vec<String>; 4] {
        [&mut self.read, &mut self.ddl, &mut self.write, &mut self.transaction]
    }
}

fn texts(record: &Extra, name: &str) -> Vec<String> {
    let Some(Value::List(items)) = record.get(name) else { return Vec::new() };
    items
        .iter()
        .filter_map(|item| if let Value::Text(text) = item { Some(text.clone()) } else { None })
        .collect()
}

/// Returns the missing prerequisite of `profile` that would make the client refuse this selection,
/// if there is one.
fn unmet_need_of_client(
    profile: &str,
    selected: &Capabilities,
    supports_transactions: bool,
) -> Option<&'static str> {
    if profile == TRANSACTION_DDL && !supports_transactions {
        return Some("support for transactions");
    }
    known(profile)?.needs.filter(|need| !selected.contains(need))
}

/// Returns the missing prerequisite that stops a worker from selecting `profile`, if there is one.
/// A worker is stricter than the client, which accepts `constraint.create` and `constraint.mutate`
/// without `constraint.enforce` but then uses neither.
fn unmet_need(
    profile: &str,
    selected: &Capabilities,
    supports_transactions: bool,
) -> Option<&'static str> {
    let useless = [CONSTRAINT_CREATE, CONSTRAINT_MUTATE].contains(&profile)
        && !selected.contains(CONSTRAINT_ENFORCE);
    unmet_need_of_client(profile, selected, supports_transactions)
        .or(useless.then_some(CONSTRAINT_ENFORCE))
}
