//! A failed call, in the form that VGI clients understand.

use std::fmt;

use arrow_array::RecordBatch;
use arrow_schema::{Metadata, Schema};

use crate::Wire;
use crate::encode::stream;
use crate::report::{Quoted, bounded};

/// Why a call failed. Send [`Self::encode`] with [`Self::status`]. The status of a failed method is
/// 200, and its reply also needs the header `X-VGI-RPC-Error: true`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    status: u16,
    code: &'static str,
    kind: Option<&'static str>,
    message: String,
}

macro_rules! constructors {
    ($($(#[$doc:meta])* $name:ident = $status:literal $code:literal;)*) => {$(
        $(#[$doc])*
        pub fn $name(message: impl fmt::Display) -> Self {
            Self { status: $status, code: $code, kind: None, message: bounded(message) }
        }
    )*};
}

impl Error {
    constructors! {
        /// There is no such catalog, pin or table.
        not_found = 200 "NOT_FOUND";
        /// An argument is well formed, but its value is not acceptable.
        invalid_argument = 200 "INVALID_ARGUMENT";
        /// The catalog does not allow the call, such as a write.
        failed_precondition = 200 "FAILED_PRECONDITION";
        /// The server does not implement the call, such as a function call.
        unimplemented = 200 "UNIMPLEMENTED";
        /// The call may succeed later.
        unavailable = 200 "UNAVAILABLE";
        /// The call exceeds a limit on rate, memory or the size of its reply.
        resource_exhausted = 200 "RESOURCE_EXHAUSTED";
        /// The server failed in a way that the caller cannot correct.
        internal = 200 "INTERNAL";
        /// The request cannot be read.
        malformed = 400 "UNKNOWN";
    }

    /// The handle was not issued by this server, or not for this path or wire.
    pub fn unrecognized_handle() -> Self {
        Self::invalid_argument("this attachment is not recognized here; attach the catalog again")
            .with_kind("opaque_data_not_recognized")
    }

    /// Replaces the HTTP status, such as with 413 or 415 for a request that was not read.
    #[must_use]
    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    /// The HTTP status.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// The `vgi_rpc.error_code`, such as `NOT_FOUND`.
    pub fn code(&self) -> &'static str {
        self.code
    }

    /// The `vgi_rpc.error_kind`, for the errors that clients handle specially.
    pub fn kind(&self) -> Option<&'static str> {
        self.kind
    }

    /// The cause and the remedy, in one line of at most 1 KiB.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The reply's body: one batch without rows, whose metadata holds the error.
    pub fn encode(&self) -> Vec<u8> {
        // Python prefixes the message with `exception_type`, or else with the word EXCEPTION.
        let extra = serde_json::json!({ "exception_type": self.code });
        let mut metadata = Metadata::new()
            .with("vgi_rpc.log_level", "EXCEPTION")
            .with("vgi_rpc.log_message", &self.message)
            .with("vgi_rpc.log_extra", extra.to_string())
            .with("vgi_rpc.error_code", self.code);
        metadata.extend(self.kind.map(|kind| ("vgi_rpc.error_kind", kind)));
        stream::write(&RecordBatch::new_empty(Schema::empty().into()), &metadata, stream::ALIGNMENT)
            .expect("an empty batch encodes")
    }

    pub(super) fn unknown_protocol(protocol: &str) -> Self {
        let mut known: Vec<_> = Wire::all().map(Wire::protocol).collect();
        known.dedup();
        let (protocol, known) = (Quoted(protocol), known.join(" and "));
        let message = format!(
            "the protocol {protocol} is not served, only {known}; check the URL that the client was given"
        );
        Self::unimplemented(message).with_status(404).with_kind("protocol_not_supported")
    }

    pub(super) fn unknown_method(method: &str, served: impl fmt::Display) -> Self {
        let message = format!(
            "the method {} is not implemented for {served}; only the methods that read a catalog are",
            Quoted(method)
        );
        Self::unimplemented(message).with_status(404).with_kind("method_not_implemented")
    }

    /// The error for an unsupported protocol version. Clients parse the server's version from the
    /// text after `Server: `, so the message must keep that form.
    pub(super) fn version_mismatch(protocol: &str, sent: Option<&str>) -> Self {
        let served = Wire::all().rev().filter(|wire| wire.protocol() == protocol);
        let served: Vec<_> = served.map(|wire| format!("{}.0", wire.revision())).collect();
        let sent = sent.map_or("no version".to_owned(), |version| Quoted(version).to_string());
        let message = format!(
            "this version of {protocol} is not served; use a client of a version that is. Client: {sent}. Server: {}",
            served.join(", ")
        );
        Self::failed_precondition(message).with_status(400).with_kind("protocol_version_mismatch")
    }

    fn with_kind(self, kind: &'static str) -> Self {
        Self { kind: Some(kind), ..self }
    }
}
