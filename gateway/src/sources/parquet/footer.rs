//! Reads the footers of Parquet files: in parallel, and with at most two reads of each file.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use parquet::file::metadata::{
    ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};

use super::nesting;
use super::types::{self, Column};
use crate::sources::LoadError;
use crate::sources::folder::Folder;

/// The first read fetches this many bytes from the end of a file, which covers most footers.
const FIRST_READ: u64 = 64 << 10;
const MAX_FOOTER: u64 = 64 << 20;
/// The size of a file's trailer: the footer's length and the magic number.
const TRAILER: u64 = 8;

pub(in crate::sources) struct Footer {
    /// Files with identical columns share one allocation.
    pub(super) columns: Arc<[Column]>,
    pub(in crate::sources) rows: i64,
}

impl Footer {
    pub(in crate::sources) fn column_names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }
}

/// Why a file cannot be part of a table.
#[derive(Debug, thiserror::Error)]
pub(in crate::sources) enum FooterError {
    #[error("it is not a Parquet file, or has been cut short; write it again, or remove it")]
    NotParquet,
    #[error("it is encrypted, and a catalog cannot give readers its key")]
    Encrypted,
    #[error("its footer cannot be read: {0}")]
    Damaged(String),
}

/// Reads the footer of each file, in order. An invalid file yields an inner error, whereas a
/// failure of the disk or the store aborts the whole read.
pub(in crate::sources) fn read_footers(
    folder: &Folder,
    files: &[(&str, u64)],
    progress: &(dyn Fn(usize, usize) + Sync),
) -> Result<Vec<Result<Footer, FooterError>>, LoadError> {
    let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let known = Mutex::new(HashSet::<Arc<[Column]>>::new());
    let share = |mut footer: Footer| {
        let mut known = known.lock();
        match known.get(&footer.columns).cloned() {
            Some(columns) => footer.columns = columns,
            None => drop(known.insert(footer.columns.clone())),
        }
        footer
    };
    let work = || {
        let mut footers = Vec::new();
        loop {
            let position = next.fetch_add(1, Relaxed);
            let Some(&(file, size)) = files.get(position) else { return Ok(footers) };
            let footer =
                read(folder, file, size).inspect_err(|_| next.store(files.len(), Relaxed))?;
            footers.push((position, footer.map(share)));
            progress(done.fetch_add(1, Relaxed) + 1, files.len());
        }
    };
    let mut footers = Vec::with_capacity(files.len());
    std::thread::scope(|scope| {
        let count = folder.parallel_reads().min(files.len());
        for thread in (0..count).map(|_| scope.spawn(work)).collect::<Vec<_>>() {
            let read: Result<_, LoadError> =
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            footers.extend(read?);
        }
        Ok::<_, LoadError>(())
    })?;
    footers.sort_unstable_by_key(|(position, _)| *position);
    Ok(footers.into_iter().map(|(_, footer)| footer).collect())
}

fn read(folder: &Folder, file: &str, size: u64) -> Result<Result<Footer, FooterError>, LoadError> {
    let start = size.saturating_sub(FIRST_READ);
    let end = folder.read(file, start..size)?;
    let (end, length) = match end.split_last_chunk() {
        Some((end, &[a, b, c, d, b'P', b'A', b'R', b'1'])) => {
            (end, u64::from(u32::from_le_bytes([a, b, c, d])))
        }
        Some((_, [.., b'P', b'A', b'R', b'E'])) => return Ok(Err(FooterError::Encrypted)),
        _ => return Ok(Err(FooterError::NotParquet)),
    };
    if length > MAX_FOOTER.min(size - TRAILER) {
        let cause = format!("it claims {length} bytes, which is more than the file or 64 MiB");
        return Ok(Err(FooterError::Damaged(cause)));
    }
    let decoded = match end.len().checked_sub(length as usize) {
        Some(unused) => decode(&end[unused..]),
        None => decode(&[&folder.read(file, size - TRAILER - length..start)?[..], end].concat()),
    };
    Ok(decoded.map_err(FooterError::Damaged))
}

fn decode(footer: &[u8]) -> Result<Footer, String> {
    nesting::check(footer)?;
    let options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let metadata = ParquetMetaDataReader::decode_metadata_with_options(footer, Some(&options));
    let metadata = metadata.map_err(|cause| cause.to_string())?;
    let file = metadata.file_metadata();
    match file.num_rows() {
        ..0 => Err("its row count is negative".into()),
        rows => Ok(Footer { columns: types::columns(file)?.into(), rows }),
    }
}
