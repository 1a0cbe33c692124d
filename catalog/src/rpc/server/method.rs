//! Classifies a request by its path alone, so that a call that will be refused is never parsed.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::{Error, Request, request};
use crate::Wire;

/// A method that exists in at least one wire of its protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Method {
    protocol: &'static str,
    name: &'static str,
    kind: MethodKind,
}

/// What a method does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MethodKind {
    /// It reads a catalog. These are the only methods that are served.
    Read,
    /// It changes a catalog.
    Write,
    /// It calls a worker's function.
    Function,
    /// A worker need not implement it.
    Optional,
}

/// Each protocol's methods by name.
static METHODS: LazyLock<HashMap<&str, HashMap<&str, Method>>> = LazyLock::new(|| {
    let mut protocols = HashMap::<_, HashMap<_, _>>::default();
    for wire in Wire::all() {
        let (protocol, contract) = (wire.protocol(), wire.contract());
        let reads = contract.requests.iter().map(|request| request.name).collect();
        for (kind, names) in [
            (MethodKind::Read, &reads),
            (MethodKind::Write, &contract.write_methods),
            (MethodKind::Function, &contract.function_methods),
            (MethodKind::Optional, &contract.optional_methods),
        ] {
            let methods = names.iter().map(|&name| (name, Method { protocol, name, kind }));
            protocols.entry(protocol).or_default().extend(methods);
        }
    }
    protocols
});

impl Method {
    /// Looks up the method of a POST to `{base}/{protocol}/{path}`. The path of a row stream, such
    /// as `init/exchange`, resolves to the method in its first segment.
    ///
    /// # Errors
    /// 404 for an unknown protocol or method.
    pub fn find(protocol: &str, path: &str) -> Result<Self, Error> {
        let methods = METHODS.get(protocol).ok_or_else(|| Error::unknown_protocol(protocol))?;
        let method = match path.split_once('/') {
            Some((name, _)) => methods.get(name).filter(|it| it.kind == MethodKind::Function),
            None => methods.get(path),
        };
        method.copied().ok_or_else(|| Error::unknown_method(path, protocol))
    }

    /// Its name, such as `catalog_contents`. There are only about eighty names, so this is safe to
    /// use as a metric label.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// What it does.
    pub fn kind(self) -> MethodKind {
        self.kind
    }

    /// Returns the error for every call of this method if it is not served, or `None` if it is.
    pub fn refusal(self) -> Option<Error> {
        match self.kind {
            MethodKind::Read => None,
            MethodKind::Write => Some(Error::failed_precondition(
                "this catalog is read-only; to change it, deploy a new version of its source",
            )),
            MethodKind::Function => Some(Error::unimplemented(
                "this server holds only the catalog and runs no functions; attach the worker itself, or give the table a scan that the client runs, such as read_parquet",
            )),
            MethodKind::Optional => Some(Error::unknown_method(self.name, self.protocol)),
        }
    }

    /// Reads an uncompressed request body, in time proportional to its size.
    ///
    /// # Errors
    /// The [refusal](Self::refusal), if there is one. Otherwise 400 for a malformed body or a
    /// version that is not served, and 404 if the client's own wire lacks the method.
    pub fn decode(self, body: &[u8]) -> Result<Request, Error> {
        self.refusal().map_or_else(|| request::decode(self.protocol, self.name, body), Err)
    }
}
