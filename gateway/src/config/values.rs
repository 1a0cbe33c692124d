//! Parses text into each type of setting. Every error says what would be accepted. No error quotes
//! a URL, which may contain a password.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use pubgate_catalog::Wire;
use url::Url;

use super::tree::Origin;

/// The longest duration accepted. It is enough for any setting, and adding such durations cannot
/// overflow.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub(super) trait Setting: Sized {
    fn parse(text: &str, origin: &Origin) -> Result<Self, String>;
}

impl Setting for String {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        if text.is_empty() {
            Err("is empty; give a value or leave it out".into())
        } else {
            Ok(text.into())
        }
    }
}

impl Setting for bool {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "true" | "1" | "yes" | "on" => Ok(true),
            "false" | "0" | "no" | "off" => Ok(false),
            _ => Err(format!("{text:?} is neither true nor false")),
        }
    }
}

macro_rules! whole_numbers {
    ($($type:ty),*) => {$(
        impl Setting for $type {
            fn parse(text: &str, _: &Origin) -> Result<Self, String> {
                text.trim().replace('_', "").parse().map_err(|_| {
                    format!("{text:?} is not a whole number from {} to {}", Self::MIN, Self::MAX)
                })
            }
        }
    )*};
}
whole_numbers!(u32, usize, i64);

impl Setting for f64 {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        text.trim().parse().map_err(|_| format!("{text:?} is not a number such as 0.25"))
    }
}

impl Setting for Duration {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        parse_duration(text)
    }
}

/// Parses a duration such as `500ms`, `5s`, `1h 30m` or `30d`.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, String> {
    // The parser reads `M` as months, but someone who types `5M` probably means minutes.
    if text.contains('M') {
        return Err(format!("{text:?} is ambiguous; write m for minutes, or d for days"));
    }
    match humantime::parse_duration(text.trim().to_lowercase().as_str()) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) => Err(format!("{text:?} is too long; the most is 100 years")),
        Err(_) => Err(format!("{text:?} is not a duration; give a unit, as in 5s, 10m, 1h or 30d")),
    }
}

/// A number of bytes.
pub(super) struct Size(pub(super) u64);

impl Setting for Size {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        match text.trim().replace('_', "").parse::<bytesize::ByteSize>() {
            Ok(size) if (1..=1 << 40).contains(&size.0) => Ok(Self(size.0)),
            Ok(_) => Err(format!("{text:?} is out of range; give from 1 byte to 1TiB")),
            Err(_) => Err(format!("{text:?} is not a size such as 512KiB, 128MiB or 1GiB")),
        }
    }
}

impl Setting for PathBuf {
    fn parse(text: &str, origin: &Origin) -> Result<Self, String> {
        String::parse(text, origin).map(|path| origin.directory().join(path))
    }
}

impl Setting for SocketAddr {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        parse_address(text)
    }
}

/// Parses an address to listen on.
pub(crate) fn parse_address(text: &str) -> Result<SocketAddr, String> {
    text.trim().replacen("localhost:", "127.0.0.1:", 1).parse().map_err(|_| {
        format!("{text:?} is not an IP address and port, such as 127.0.0.1:8470 or [::]:8470")
    })
}

impl Setting for Url {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        parse_http_url(text)
    }
}

/// Parses an `http` or `https` URL. Fails if it contains credentials.
pub(crate) fn parse_http_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("is not a URL such as https://host:port/path")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must not hold a user name or password".into());
    }
    Ok(url)
}

/// A URL without a query or fragment, for use as a base or a prefix.
pub(super) struct BaseUrl(pub(super) Url);

impl Setting for BaseUrl {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        let url = parse_http_url(text)?;
        if url.query().is_some() || url.fragment().is_some() {
            return Err("must end with its path; remove the part from ? or #".into());
        }
        Ok(Self(url))
    }
}

impl Setting for Wire {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        text.trim().parse().map_err(|cause| format!("{cause}"))
    }
}

pub(super) struct Namespace(pub(super) String);

impl Setting for Namespace {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        pubgate_openapi::validate_namespace(text).map_err(|cause| cause.to_string())?;
        Ok(Self(text.into()))
    }
}

/// A scope or a revision.
pub(super) struct Label(pub(super) String);

impl Setting for Label {
    fn parse(text: &str, _: &Origin) -> Result<Self, String> {
        match text.len() {
            1..=512 => Ok(Self(text.into())),
            length => Err(format!("must be 1 to 512 bytes long, not {length}")),
        }
    }
}

/// Returns the value that `words` pairs with `text`, ignoring case.
pub(super) fn one_of<T: Copy>(text: &str, words: &[(&str, T)]) -> Result<T, String> {
    let found = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(text.trim()));
    found.map(|&(_, value)| value).ok_or_else(|| {
        let words: Vec<_> = words.iter().map(|&(word, _)| word).collect();
        format!("{text:?} is not one of {}", words.join(", "))
    })
}
