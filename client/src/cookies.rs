//! The cookie jar of one pull. A load balancer may use cookies to route all its calls to the same
//! worker.
//!
//! All calls of a pull go to one origin and path prefix, so `Domain` and `Path` are ignored.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use chrono::{NaiveDateTime, Utc};
use reqwest::header::{HeaderMap, HeaderValue, SET_COOKIE};

const MAX_COOKIES: usize = 50;

#[derive(Default)]
pub(crate) struct Cookies(Mutex<BTreeMap<String, String>>);

impl Cookies {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stores the cookies that a reply sets, and removes the ones that it expires.
    pub(crate) fn update(&self, reply: &HeaderMap) {
        let mut cookies = self.lock();
        for line in reply.get_all(SET_COOKIE).iter().filter_map(|line| line.to_str().ok()) {
            let (pair, attributes) = line.split_once(';').unwrap_or((line, ""));
            let Some((name, value)) = pair.split_once('=') else { continue };
            cookies.remove(name.trim());
            if !has_ended(attributes) && cookies.len() < MAX_COOKIES {
                cookies.insert(name.trim().to_owned(), value.trim().to_owned());
            }
        }
    }

    /// The `Cookie` header, if there is anything to send.
    pub(crate) fn header(&self) -> Option<HeaderValue> {
        let pairs: Vec<_> =
            self.lock().iter().map(|(name, value)| format!("{name}={value}")).collect();
        let mut header =
            HeaderValue::try_from(pairs.join("; ")).ok().filter(|it| !it.is_empty())?;
        header.set_sensitive(true);
        Some(header)
    }
}

fn has_ended(attributes: &str) -> bool {
    let attribute = |wanted: &str| {
        let mut pairs = attributes.split(';').filter_map(|pair| pair.split_once('='));
        pairs
            .find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))
            .map(|(_, value)| value.trim())
    };
    if let Some(seconds) = attribute("max-age").and_then(|text| text.parse::<i64>().ok()) {
        return seconds <= 0;
    }
    attribute("expires").is_some_and(|date| {
        let date =
            NaiveDateTime::parse_from_str(&date.replace('-', " "), "%a, %d %b %Y %H:%M:%S GMT");
        date.is_ok_and(|date| date.and_utc() <= Utc::now())
    })
}
