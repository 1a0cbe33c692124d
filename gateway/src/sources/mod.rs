//! Reads a catalog from a source: an envelope, a description, SQL, an `EXPORT DATABASE` folder or a
//! folder of Parquet files. Every source except an envelope is built by the same `CatalogBuilder`.

mod exported;
mod folder;
mod parquet;
mod review;

use std::io::{self, Read};
use std::path::Path;

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use pubgate_catalog::source::{Built, DescriptionError, Diagnostic, Location, Locator, Options};
use pubgate_catalog::{Header, Invalid, Wire, ddl, description};
use pubgate_storage::{SettingsError, StoreError};

use self::folder::Folder;
pub(crate) use self::review::{Review, Warning};
use crate::config::{Config, absolute_folder, as_url};
use crate::text::file::decode;

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// The marker that begins each message of an Arrow stream.
const ARROW_CONTINUATION: [u8; 4] = [0xff; 4];
/// The URL schemes that DuckDB or Polars reads.
const SCHEMES: &str = "s3 s3a s3n r2 gs gcs az azure abfs abfss adl hf http https";
const SOURCE_KINDS: &str = "a source is a description (.toml), SQL (.sql), an EXPORT DATABASE folder, \
                            a folder of Parquet files, or an envelope";

/// An uncompressed envelope. It has been checked against the rules only if it was built from a
/// source, not if it was read as an envelope.
#[derive(Clone)]
pub(crate) struct CatalogFile {
    pub(crate) bytes: Bytes,
    pub(crate) wire: Wire,
    pub(crate) version: i64,
    /// The build's warnings, with their source positions. `None` for an envelope.
    pub(crate) diagnostics: Option<Vec<Diagnostic>>,
    /// Maps later findings to source positions. `None` for an envelope.
    pub(crate) locator: Option<Locator>,
}

/// How to read a source.
pub(crate) struct LoadSettings<'a> {
    /// Supplies the size limit, and the credentials for a folder in a store.
    pub(crate) config: &'a Config,
    /// The wire to use. Defaults to the source's own.
    pub(crate) wire: Option<Wire>,
    /// Where readers find the data files. By default, where the source is.
    pub(crate) location: Option<&'a str>,
    /// Called with the number of Parquet footers read so far, and the total.
    pub(crate) progress: &'a (dyn Fn(usize, usize) + Sync),
}

/// Why a source could not be loaded. The message omits its name, which the caller adds.
#[derive(Debug, thiserror::Error)]
pub(crate) enum LoadError {
    #[error("{0}")]
    Unreadable(#[from] io::Error),
    #[error("it is larger than limits.raw_bytes ({})", bytesize::ByteSize(*.0))]
    TooLarge(u64),
    /// The input cannot be used as a source. The message says why.
    #[error("{0}")]
    Unsuitable(String),
    #[error("{0}")]
    Settings(#[from] SettingsError),
    #[error("{0}")]
    Store(#[from] StoreError),
    #[error("{0}")]
    Description(#[from] DescriptionError),
    #[error("{0}")]
    Envelope(#[from] Invalid),
}

/// Reads the catalog at `source`, a path or a store's URL. No more than `limits.raw_bytes` of any
/// file are read or inflated. This call blocks.
pub(crate) fn load(source: &Path, settings: &LoadSettings) -> Result<CatalogFile, LoadError> {
    let mut file = match as_url(source).is_some() || source.is_dir() {
        // Reading a store needs its own Tokio runtime, which cannot run on another runtime's
        // thread.
        true => std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(8 << 20);
            let loaded = thread.spawn_scoped(scope, || load_folder(source, settings))?.join();
            loaded.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?,
        false => load_file(source, settings)?,
    };
    if let Some(warnings) = &mut file.diagnostics {
        warnings.extend(settings.location.and_then(missing_location));
    }
    match settings.config.limits.raw_bytes {
        limit if file.bytes.len() as u64 > limit => Err(LoadError::Unsuitable(format!(
            "its catalog takes {}, which is more than limits.raw_bytes ({})",
            crate::text::size(file.bytes.len()),
            crate::text::size(limit)
        ))),
        _ => Ok(file),
    }
}

impl LoadSettings<'_> {
    /// The build options. The data files' location defaults to `folder`.
    fn options(&self, folder: &Path) -> io::Result<Options> {
        let mut options = Options::default();
        options.wire = self.wire;
        options.location = match self.location.or(as_url(folder)) {
            Some(location) => Location::new(location),
            None => Location::new(&absolute_folder(folder)?),
        };
        Ok(options)
    }
}

fn load_folder(source: &Path, settings: &LoadSettings) -> Result<CatalogFile, LoadError> {
    let folder = Folder::open(source, settings.config)?;
    let (files, options) = (folder.list()?, settings.options(source)?);
    let is_named_as_file =
        folder.address.split('/').skip(3).last().is_some_and(|it| it.contains('.'));
    if files.is_empty() && as_url(source).is_some() && is_named_as_file {
        let remedy =
            "the store has no such folder; if this is a file, give the folder that holds it";
        return Err(LoadError::Unsuitable(remedy.into()));
    }
    let build = if exported::is_export(&files) { exported::build } else { parquet::build };
    Ok(build(&folder, &files, &options, settings)?.into())
}

/// Returns a warning if `location` is a missing local folder, or has a scheme that no client reads.
/// No store is contacted, because the files may be copied later or with other credentials.
fn missing_location(location: &str) -> Option<Diagnostic> {
    let path = Path::new(location.strip_prefix("file://").unwrap_or(location));
    let cause = match as_url(path).and_then(|url| url.split_once(':')) {
        Some((scheme, _)) if !SCHEMES.split(' ').any(|known| known == scheme) => {
            "has an unknown scheme; check it, unless readers have an extension for it"
        }
        None if !path.is_dir() => {
            "is not a folder on this machine; check it, unless readers have it"
        }
        _ => return None,
    };
    Some(Diagnostic::warning("missing_location", &format!("the location {location} {cause}")))
}

/// Refuses a DuckDB database or a single Parquet file, and says how to get a catalog from it.
fn refuse_data(path: &Path, head: &[u8]) -> Result<(), LoadError> {
    let remedy = if head.get(8..12) == Some(b"DUCK") && head.contains(&0) {
        let path = path.display().to_string();
        let is_plain = path.chars().all(|c| c.is_alphanumeric() || "._/-".contains(c));
        let path = if is_plain { path } else { format!("'{}'", path.replace('\'', r"'\''")) };
        format!(
            "it is a DuckDB database; export it, and then give the folder `out`:\n  \
             duckdb {path} \"EXPORT DATABASE 'out' (FORMAT parquet)\""
        )
    } else if head.starts_with(b"PAR1") {
        "it is a Parquet file; give the folder that holds it".to_owned()
    } else {
        return Ok(());
    };
    Err(LoadError::Unsuitable(remedy))
}

fn load_file(path: &Path, settings: &LoadSettings) -> Result<CatalogFile, LoadError> {
    let (wire, max_bytes) = (settings.wire, settings.config.limits.raw_bytes);
    let file = std::fs::File::open(path)?;
    let (size, mut head) = (file.metadata()?.len(), Vec::new());
    (&file).take(16).read_to_end(&mut head)?;
    refuse_data(path, &head)?;
    let bytes = read_at_most(head.chain(file), size, max_bytes)?;
    let is = |wanted| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(wanted));
    if is("toml") || is("sql") {
        let build = if is("toml") { description::build_with } else { ddl::build };
        let folder = path.parent().filter(|folder| *folder != Path::new(""));
        let options = settings.options(folder.unwrap_or(Path::new(".")))?;
        return Ok(build(decode(&bytes)?, &options)?.into());
    }
    let bytes = if bytes.starts_with(&ZSTD_MAGIC) {
        let size = zstd::zstd_safe::get_frame_content_size(&bytes).ok().flatten().unwrap_or(0);
        read_at_most(zstd::Decoder::with_buffer(&bytes[..])?, size, max_bytes)?
    } else if bytes.starts_with(&GZIP_MAGIC) {
        read_at_most(flate2::bufread::MultiGzDecoder::new(&bytes[..]), 0, max_bytes)?
    } else {
        bytes
    };
    let is_meant_as_envelope = is("arrow") || bytes.starts_with(&ARROW_CONTINUATION);
    CatalogFile::of_envelope(bytes.into(), wire).map_err(|mut invalid| {
        if let Some(finding) = invalid.findings.first_mut().filter(|_| !is_meant_as_envelope) {
            finding.message = format!("{SOURCE_KINDS}. Read as an envelope: {}", finding.message);
        }
        invalid.into()
    })
}

impl CatalogFile {
    pub(crate) fn of_envelope(bytes: Bytes, wire: Option<Wire>) -> Result<Self, Invalid> {
        let wire = wire.map_or_else(|| pubgate_catalog::detect_wire(&bytes), Ok)?;
        let version = Header::read(&bytes)?.catalog_version;
        Ok(Self { bytes, wire, version, diagnostics: None, locator: None })
    }

    /// The envelope's digest in hex, which is also the revision when none is given.
    pub(crate) fn sha256(&self) -> String {
        hex::encode(digest(&SHA256, &self.bytes))
    }
}

impl From<Built> for CatalogFile {
    fn from(built: Built) -> Self {
        Self {
            bytes: built.bytes.into(),
            wire: built.wire,
            version: built.catalog_version,
            diagnostics: Some(built.warnings),
            locator: Some(built.locator),
        }
    }
}

fn read_at_most(source: impl Read, expected: u64, max_bytes: u64) -> Result<Vec<u8>, LoadError> {
    let mut bytes = Vec::with_capacity(expected.min(max_bytes).try_into().unwrap_or(0));
    if source.take(max_bytes + 1).read_to_end(&mut bytes)? as u64 > max_bytes {
        return Err(LoadError::TooLarge(max_bytes));
    }
    Ok(bytes)
}
