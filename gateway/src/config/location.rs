//! Where a catalog's source and its data files are: a path or a URL.

use std::io;
use std::path::{Component, Path, PathBuf};

use super::tree::Origin;
use super::values::Setting;

const URL_FORM: &str = "is not a valid URL; write two slashes, as in s3://bucket/folder";

/// The text of a source, if it is a URL and not a path.
pub(crate) fn as_url(source: &Path) -> Option<&str> {
    let text = source.to_str()?;
    let (scheme, _) = text.split_once("://")?;
    (!scheme.is_empty() && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric())).then_some(text)
}

/// Returns a folder's absolute path. Symbolic links are resolved only if the path contains `..`.
pub(crate) fn absolute_folder(folder: &Path) -> io::Result<String> {
    let mut path = std::path::absolute(folder)?;
    if path.components().any(|part| part == Component::ParentDir) {
        path = path.canonicalize().unwrap_or(path);
    }
    Ok(path.to_string_lossy().into_owned())
}

/// Parses the location at which readers find the data files. A relative path is resolved against
/// `base`.
pub(crate) fn parse_location(text: &str, base: &Path) -> Result<String, String> {
    match as_url(Path::new(text.trim())) {
        Some(url) if url.split('/').nth(2) == Some("") && !url.starts_with("file:") => {
            Err(URL_FORM.into())
        }
        Some(url) => without_secrets(url).map(str::to_owned),
        None if text.trim().is_empty() => Err("is empty; give a URL or a folder".into()),
        None if has_scheme(text.trim()) => Err(format!("{URL_FORM}, or ./NAME for a local folder")),
        None => absolute_folder(&base.join(text)).map_err(|cause| cause.to_string()),
    }
}

/// Whether a path begins as a URL does, which suggests a mistyped one such as `s3:/lake`.
fn has_scheme(path: &str) -> bool {
    path.split_once(':').is_some_and(|(scheme, _)| {
        scheme.len() > 1
            && scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
}

/// Refuses a URL with credentials or a query, because every reader of the catalog would get them.
pub(crate) fn without_secrets(url: &str) -> Result<&str, String> {
    match url.split('/').nth(2) {
        Some(host) if !host.contains('@') && !url.contains('?') => Ok(url),
        _ => Err("must be a folder's URL, without credentials or a query".into()),
    }
}

/// The `location` of a `[[warm]]` entry.
pub(super) struct Location(pub(super) String);

impl Setting for Location {
    fn parse(text: &str, origin: &Origin) -> Result<Self, String> {
        parse_location(text, origin.directory()).map(Self)
    }
}

/// The `file` of a `[[warm]]` entry.
pub(super) struct Source(pub(super) PathBuf);

impl Setting for Source {
    fn parse(text: &str, origin: &Origin) -> Result<Self, String> {
        match as_url(Path::new(text.trim())) {
            Some(url) => without_secrets(url).map(|url| Self(url.into())),
            None => PathBuf::parse(text, origin).map(Self),
        }
    }
}
