//! Request, reply and error types of the pubgate HTTP API.
//!
//! Every reply type tolerates fields and enumeration values that it does not know, so a client
//! keeps working against a newer gateway. `openapi.json`, beside this crate's manifest, is
//! generated from these types and the gateway's handlers.

mod admin;
mod identity;
mod operations;
mod plan;
mod problem;
mod publication;
mod strict;

pub use admin::{
    Damage, GcReport, GcRequest, ImportRequest, InvalidateReply, InvalidateRequest, Publication,
    PublicationPage, PublicationState, SdkManifest, VerifyReport, VerifyRequest, WarmOutcome,
    WarmReport, WarmRequest, WarmResult,
};
pub use identity::{Identity, InvalidIdentity, is_sha256_hex, validate_namespace};
pub use operations::{PurgeReport, PurgeRequest, Revocation, Revocations, RevokeRequest};
pub use plan::{
    ApplyRequest, Blocker, Changes, Current, Dependent, History, HistoryEntry, Hosted, Plan,
    PlanRequest, Step, StepClass, StepKind,
};
pub use problem::{Code, Finding, Problem};
pub use publication::{Counts, Descriptor, Lease, Published};

/// The media type of envelopes and RPC replies.
pub const ARROW_STREAM: &str = "application/vnd.apache.arrow.stream";

/// Builds one of this crate's `#[non_exhaustive]` types with struct-literal syntax. Omitted fields
/// keep their defaults.
#[doc(hidden)]
#[macro_export]
macro_rules! make {
    ($type:ident { $($field:ident $(: $value:expr)?),* $(,)? }) => {{
        let mut made = <$type>::default();
        $(made.$field = $crate::make!(@value $field $(: $value)?);)*
        made
    }};
    (@value $field:ident) => { $field };
    (@value $field:ident: $value:expr) => { $value };
}
