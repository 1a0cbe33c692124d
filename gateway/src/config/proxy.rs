//! The settings of a `[workers]` entry that has `proxy = true`.

use std::time::Duration;

use super::reader::Section;
use super::tree::Origin;
use super::values::Setting;

const KEYS: [&str; 6] =
    ["shared", "max_age", "timeout", "max_attachments", "max_snapshots", "strip_headers"];

#[derive(Clone, Debug)]
pub(crate) struct Proxy {
    pub(crate) shared: bool,
    pub(crate) max_age: Duration,
    /// `None` means a minute, or `fetch.timeout` if that is shorter.
    pub(crate) timeout: Option<Duration>,
    pub(crate) max_attachments: usize,
    pub(crate) max_snapshots: usize,
    /// Header name patterns, in lower case. A trailing `*` matches any suffix.
    pub(crate) strip_headers: Vec<String>,
}

impl Proxy {
    pub(super) fn read(name: &str, section: &Section) -> Option<Self> {
        let given = Vec::from_iter(KEYS.into_iter().filter(|key| section.has(key)));
        if !section.or("proxy", false) {
            // With an explicit `proxy = false`, the entry may keep its proxy settings.
            for key in given.into_iter().filter(|_| !section.has("proxy")) {
                section.fault(key, "applies only to the proxy; add proxy = true");
            }
            return None;
        }
        if pubgate_openapi::validate_namespace(name).is_err() {
            let fault = "puts the entry's name in URLs; begin the name with a letter or digit, and \
                         use at most 128 ASCII letters, digits, '.', '_' or '-'";
            section.fault("proxy", fault);
        }
        let stripped = section.list("strip_headers").into_iter();
        let proxy = Self {
            shared: section.or("shared", false),
            max_age: section.or("max_age", Duration::from_mins(5)),
            timeout: section.optional("timeout"),
            max_attachments: section.or("max_attachments", 65_536),
            max_snapshots: section.or("max_snapshots", 1000),
            strip_headers: stripped.map(|HeaderPattern(pattern)| pattern).collect(),
        };
        for (key, is_zero) in [
            ("max_age", proxy.max_age.is_zero()),
            ("timeout", proxy.timeout == Some(Duration::ZERO)),
            ("max_attachments", proxy.max_attachments == 0),
            ("max_snapshots", proxy.max_snapshots == 0),
        ] {
            if is_zero {
                section.fault(key, "must be more than zero");
            }
        }
        Some(proxy)
    }
}

struct HeaderPattern(String);

impl Setting for HeaderPattern {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        let pattern = text.trim().to_ascii_lowercase().replace('_', "-");
        let name = pattern.strip_suffix('*').unwrap_or(&pattern);
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        {
            return Err(format!("{text:?} is not a header's name, such as X-User or X-User-*"));
        }
        Ok(Self(pattern))
    }
}
