//! Memory for large bodies. Unlike a `Vec`, a map is never reallocated as it fills, it uses memory
//! only for the pages that have been written, and it is returned to the operating system when dropped.

use memmap2::MmapMut;

use crate::error::Error;

/// Maps `capacity` bytes, which the caller fills from the start.
pub(super) fn map_memory(capacity: usize) -> Result<MmapMut, Error> {
    let mapping = MmapMut::map_anon(capacity).map_err(Error::out_of_memory)?;
    // Page faults on small pages cost as much as hashing the data, so everything after the first
    // MiB uses huge pages.
    #[cfg(target_os = "linux")]
    if let Some(rest) = mapping.len().checked_sub(1 << 20) {
        mapping.advise_range(memmap2::Advice::HugePage, 1 << 20, rest).ok();
    }
    Ok(mapping)
}
