//! `[attach]`: how catalogs are delivered to VGI clients that call the gateway itself.

use super::reader::Section;
use super::tree::Origin;
use super::values::{Setting, Size, parse_http_url};

#[derive(Clone, Debug)]
pub(crate) struct Attach {
    pub(crate) inline_bytes: u64,
    pub(crate) plain_http_pointers: bool,
    pub(crate) cache_bytes: u64,
    /// The allowed origins, each in the form of a browser's `Origin` header, or `*`.
    pub(crate) cors_origins: Vec<String>,
}

impl Attach {
    pub(super) fn read(section: &Section) -> Self {
        let origins = section.list("cors_origins").into_iter();
        Self {
            inline_bytes: section.or("inline_bytes", Threshold(1 << 20)).0,
            plain_http_pointers: section.or("plain_http_pointers", false),
            cache_bytes: section.or("cache_bytes", Size(512 << 20)).0,
            cors_origins: origins.map(|WebOrigin(origin)| origin).collect(),
        }
    }
}

/// A size that may also be zero.
struct Threshold(u64);

impl Setting for Threshold {
    fn parse(text: &str, origin: &Origin) -> Result<Self, String> {
        match text.trim().parse() {
            Ok(bytesize::ByteSize(0)) => Ok(Self(0)),
            _ => Size::parse(text, origin).map(|Size(bytes)| Self(bytes)),
        }
    }
}

struct WebOrigin(String);

impl Setting for WebOrigin {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        match (text.trim(), parse_http_url(text)) {
            ("*", _) => Ok(Self("*".into())),
            (text, Ok(url)) if url.path() == "/" && !text.contains('*') => {
                Ok(Self(url.origin().ascii_serialization()))
            }
            _ => {
                Err("takes origins such as https://app.example.com, with no path, or * alone"
                    .into())
            }
        }
    }
}
