//! Where readers find a source's files, and the scans that read them.

use crate::builder::Call;

/// The URL or absolute path at which readers find a folder. The default leaves paths relative.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location(String);

impl Location {
    /// The folder at this URL or path. No character in it is a wildcard.
    pub fn new(folder: &str) -> Self {
        match folder {
            "" => Self::default(),
            _ => Self(format!("{}/", folder.trim_end_matches('/'))),
        }
    }

    /// The URL or path, ending in `/` unless it is empty.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether readers use HTTP, over which they cannot expand a glob.
    pub fn is_http(&self) -> bool {
        self.0.starts_with("http://") || self.0.starts_with("https://")
    }

    /// Returns the full glob that readers use for `pattern` within the folder.
    pub fn glob(&self, pattern: &str) -> String {
        match self.is_http() {
            true => format!("{}{pattern}", self.0),
            false if self.0.contains("://") && !self.0.starts_with("file:") => {
                for_store(&(escape_glob(&self.0) + pattern))
            }
            false => escape_glob(&self.0) + pattern,
        }
    }

    /// Returns the escaped URL or path that readers use for a file within the folder.
    pub fn file(&self, path: &str) -> String {
        if !self.is_http() {
            return self.glob(&escape_glob(path));
        }
        let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~/=".contains(&byte) {
            true => char::from(byte).to_string(),
            false => format!("%{byte:02X}"),
        };
        self.glob(&path.bytes().map(encode).collect::<String>())
    }
}

/// Rewrites a glob so that Polars, as well as DuckDB, can expand it in an object store.
///
/// In a store, Polars parses brackets as in a regular expression. It also percent-encodes the
/// folders before the first wildcard, and then finds nothing if that changed a name. Putting
/// brackets around one letter avoids this, because the first wildcard then comes earlier.
fn for_store(glob: &str) -> String {
    let mut glob = glob.replace("[[]", r"[\[]");
    let letter = || {
        let fixed = &glob[..glob.find(['*', '?', '['])?];
        let start = fixed.match_indices('/').nth(2)?.0;
        let folders = &fixed[start..=fixed.rfind('/')?];
        let encoded = folders.find(|c: char| !c.is_ascii() || "\"#%<>]^`{|}~".contains(c))?;
        let end = encoded + folders[encoded..].find('/')?;
        Some(start + folders[..end].rfind(|c: char| c.is_ascii_alphanumeric())?)
    };
    if let Some(at) = letter() {
        glob.insert(at + 1, ']');
        glob.insert(at, '[');
    }
    glob
}

/// A glob that matches only this text, in DuckDB and in Polars.
#[doc(hidden)]
pub fn escape_glob(text: &str) -> String {
    text.replace('[', "[[]").replace('*', "[*]").replace('?', "[?]")
}

impl Call {
    /// A `read_parquet` call that returns the same columns in DuckDB and vgi-polars. By default
    /// DuckDB turns each `name=value` folder in the path into a column, and vgi-polars does not.
    #[doc(hidden)]
    pub fn read_parquet(path: &str, is_partitioned: bool) -> Self {
        let call = Self::new("read_parquet").argument(path);
        match is_partitioned || path.contains('=') {
            true => call.named_argument("hive_partitioning", is_partitioned),
            false => call,
        }
    }
}
