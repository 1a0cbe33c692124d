//! `[[quotas]]`: limits on the bytes that a namespace stores.

use super::Pattern;
use super::reader::Section;
use super::values::Size;

/// A storage limit that applies separately to each matching namespace.
#[derive(Clone, Debug)]
pub(crate) struct Quota {
    pub(crate) namespace: Pattern,
    pub(crate) stored_bytes: u64,
}

impl Quota {
    pub(super) fn read(section: &Section) -> Option<Self> {
        let namespace = section.required::<String>("namespace", "a namespace, or a prefix and *");
        let stored_bytes = section.required::<Size>("stored_bytes", "a size, such as \"10GiB\"");
        let namespace =
            Pattern::of_namespaces(&namespace?).map_err(|fault| section.fault("namespace", fault));
        Some(Self { namespace: namespace.ok()?, stored_bytes: stored_bytes?.0 })
    }
}
