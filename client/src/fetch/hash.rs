//! Hashes contents while they are being decompressed. Large contents are hashed on a second thread,
//! because decompressing can take longer than hashing.

use std::io;
use std::sync::mpsc::sync_channel;

use aws_lc_rs::digest::{Context, Digest, SHA256};

/// From this size on, a second thread saves more time than starting it takes.
pub(super) const LARGE: u64 = 4 << 20;
/// How many blocks may be queued for hashing. The queue is short so that the blocks stay in the CPU
/// cache.
const WAITING_BLOCKS: usize = 4;

/// The total size and the SHA-256 of `blocks`.
pub(super) fn hash<B: AsRef<[u8]> + Send>(
    mut blocks: impl Iterator<Item = io::Result<B>>,
    is_large: bool,
) -> io::Result<(u64, Digest)> {
    if !is_large {
        return hash_here(blocks);
    }
    std::thread::scope(|scope| {
        let (sender, waiting) = sync_channel(WAITING_BLOCKS);
        let hasher =
            std::thread::Builder::new().spawn_scoped(scope, || hash_here(waiting.into_iter()))?;
        // The hasher stops at the first error, and sending then fails.
        blocks.try_for_each(|block| sender.send(block)).ok();
        drop(sender);
        hasher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn hash_here<B: AsRef<[u8]>>(
    blocks: impl Iterator<Item = io::Result<B>>,
) -> io::Result<(u64, Digest)> {
    let (mut size, mut hasher) = (0, Context::new(&SHA256));
    for block in blocks {
        let block = block?;
        hasher.update(block.as_ref());
        size += block.as_ref().len() as u64;
    }
    Ok((size, hasher.finish()))
}
