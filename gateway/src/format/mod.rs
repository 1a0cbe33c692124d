//! What is in the store: keys, paths and records. Nothing here does I/O.
//!
//! Every later release reads these records. A field may be added with a default, but no field may
//! change its name or meaning. No record holds a signed URL.

mod attachment;
mod history;
mod history_id;
mod lease;
pub(crate) mod paths;
mod publication;
mod scope;
mod target;

pub(crate) use self::attachment::{Attachment, AttachmentRecord};
pub(crate) use self::history::{AppliedEntry, HistoryRecord};
pub(crate) use self::history_id::HistoryId;
pub(crate) use self::lease::LeaseRecord;
pub(crate) use self::publication::{Contents, Generation, PublicationRecord, Reason, StoredObject};
pub(crate) use self::scope::{ScopeHistories, ScopeId};
pub(crate) use self::target::Target;
