//! The fake's objects, and its answer to each request.

use std::{collections::BTreeMap, convert::Infallible, fmt::Write, io::Read, ops::Bound};

use axum::{
    body::Body,
    http::{HeaderMap, HeaderName, Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

use super::{Dialect, FakeStore, Quirks};
use crate::stores::signature::Signed;

const KEPT_HEADERS: [HeaderName; 3] =
    [header::CONTENT_TYPE, header::CONTENT_ENCODING, header::CACHE_CONTROL];
const LONGEST_SIGNATURE_SECONDS: i64 = 7 * 24 * 3600;

/// A status and an error code.
type Refusal = (u16, &'static str);

pub(super) struct Bucket {
    dialect: Dialect,
    pub(super) quirks: Quirks,
    objects: BTreeMap<String, Object>,
    generations: u64,
}

struct Object {
    body: Bytes,
    /// The headers that were stored with the object, and those that give its version.
    headers: HeaderMap,
    modified: DateTime<Utc>,
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn set(headers: &mut HeaderMap, name: &'static str, value: impl ToString) {
    headers.insert(name, value.to_string().parse().unwrap());
}

fn http_date(time: DateTime<Utc>) -> String {
    time.format("%a, %d %b %Y %H:%M:%S GMT").to_string()
}

impl Bucket {
    pub(super) fn new(dialect: Dialect) -> Self {
        let generations = 1_700_000_000_000_000;
        Self { dialect, quirks: Quirks::default(), objects: BTreeMap::new(), generations }
    }

    pub(super) fn keys(&self) -> Vec<String> {
        self.objects.keys().cloned().collect()
    }

    /// Stores an object, and returns the headers that name its version.
    pub(super) fn insert(&mut self, key: &str, body: Bytes, given: &HeaderMap) -> HeaderMap {
        let mut version = HeaderMap::new();
        set(&mut version, "etag", format!("\"{}\"", hex::encode(&Sha256::digest(&body)[..16])));
        if self.dialect == Dialect::Gcs {
            self.generations += 1;
            set(&mut version, "x-goog-generation", self.generations);
            set(&mut version, "x-goog-stored-content-length", body.len());
        }
        let mut headers = version.clone();
        headers.extend(
            KEPT_HEADERS.iter().filter_map(|name| Some((name.clone(), given.get(name)?.clone()))),
        );
        set(&mut headers, "last-modified", http_date(self.now()));
        self.objects.insert(key.to_owned(), Object { body, headers, modified: self.now() });
        version
    }

    pub(super) fn answer(
        &mut self,
        method: &Method,
        url: &Url,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Response {
        let mut response =
            self.route(method, url, headers, body).unwrap_or_else(|(status, code)| {
                let body = format!(
                    "<?xml version='1.0' encoding='UTF-8'?><Error><Code>{code}</Code></Error>"
                );
                (StatusCode::from_u16(status).unwrap(), body).into_response()
            });
        set(response.headers_mut(), "date", http_date(self.now()));
        response
    }

    fn now(&self) -> DateTime<Utc> {
        Utc::now() + self.quirks.clock_ahead
    }

    fn route(
        &mut self,
        method: &Method,
        url: &Url,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<Response, Refusal> {
        self.authorize(method, url, headers)?;
        let (path, _) =
            form_urlencoded::parse(&url.path().as_bytes()[1..]).next().unwrap_or_default();
        let (bucket, key) = path.split_once('/').unwrap_or((&path, ""));
        if bucket != FakeStore::BUCKET || self.quirks.bucket_missing {
            return Err((404, "NoSuchBucket"));
        }
        match *method {
            Method::GET if key.is_empty() => Ok(self.list(url)),
            Method::GET | Method::HEAD => self.get(key, headers),
            Method::PUT => {
                self.check_write(key, headers)?;
                Ok(self.insert(key, body, headers).into_response())
            }
            Method::DELETE => match (self.objects.remove(key), self.dialect) {
                (None, Dialect::Gcs) => Err((404, "NoSuchKey")),
                _ => Ok(StatusCode::NO_CONTENT.into_response()),
            },
            _ => Err((405, "MethodNotAllowed")),
        }
    }

    fn authorize(&self, method: &Method, url: &Url, headers: &HeaderMap) -> Result<(), Refusal> {
        let (vendor, host, authorization) = match self.dialect {
            Dialect::S3 => {
                let authorization = format!("AWS4-HMAC-SHA256 Credential={}/", FakeStore::KEY_ID);
                ("Amz", text(headers, "host").unwrap_or_default(), authorization)
            }
            Dialect::Gcs => ("Goog", "storage.googleapis.com", "Bearer ey".to_owned()),
        };
        let signed = Signed { vendor, method: method.as_str(), host, url };
        let signature = signed.parameter("Signature");
        match (text(headers, "authorization"), signature.is_empty()) {
            _ if self.quirks.access_denied => return Err((403, "AccessDenied")),
            (Some(given), true) if given.starts_with(&authorization) => return Ok(()),
            (Some(_), true) => return Err((403, "InvalidAccessKeyId")),
            (None, true) => return Err((403, "AccessDenied")),
            (Some(_), false) => return Err((400, "InvalidRequest")),
            (None, false) => {}
        }
        let genuine = match self.dialect {
            Dialect::S3 => signature == signed.amazon_signature(FakeStore::SECRET),
            Dialect::Gcs => signed.is_signed_by_service_account(),
        };
        if !genuine {
            return Err((403, "SignatureDoesNotMatch"));
        }
        let signed_at = NaiveDateTime::parse_from_str(&signed.parameter("Date"), "%Y%m%dT%H%M%SZ");
        let seconds = signed.parameter("Expires").parse().unwrap();
        let expired = self.now() > signed_at.unwrap().and_utc() + TimeDelta::seconds(seconds);
        match self.dialect {
            _ if seconds > LONGEST_SIGNATURE_SECONDS => {
                Err((400, "AuthorizationQueryParametersError"))
            }
            Dialect::S3 if expired => Err((403, "AccessDenied")),
            Dialect::Gcs if expired => Err((400, "ExpiredToken")),
            _ => Ok(()),
        }
    }

    fn check_write(&self, key: &str, headers: &HeaderMap) -> Result<(), Refusal> {
        let current = self.objects.get(key);
        let too_soon =
            current.is_some_and(|object| self.now() - object.modified < TimeDelta::seconds(1));
        if self.quirks.one_write_a_second && too_soon {
            return Err((429, "SlowDown"));
        }
        let version = |name| current.and_then(|object| text(&object.headers, name));
        let holds = match (self.dialect, text(headers, "if-match")) {
            _ if self.quirks.ignore_conditions => true,
            _ if self.quirks.update_creates_missing_key && current.is_none() => true,
            (Dialect::Gcs, _) => text(headers, "x-goog-if-generation-match")
                .is_none_or(|wanted| wanted == version("x-goog-generation").unwrap_or("0")),
            (Dialect::S3, Some(wanted)) => version("etag").ok_or((404, "NoSuchKey"))? == wanted,
            (Dialect::S3, None) => !headers.contains_key("if-none-match") || current.is_none(),
        };
        if holds { Ok(()) } else { Err((412, "PreconditionFailed")) }
    }

    fn get(&self, key: &str, request: &HeaderMap) -> Result<Response, Refusal> {
        let object = self.objects.get(key).ok_or((404, "NoSuchKey"))?;
        let (mut status, mut headers, mut body) =
            (StatusCode::OK, object.headers.clone(), object.body.clone());
        let encoding = text(&object.headers, "content-encoding");
        let has =
            |headers, name, word| text(headers, name).is_some_and(|value| value.contains(word));
        let transcoded = encoding.filter(|&encoding| {
            self.quirks.transcode
                && !has(&object.headers, "cache-control", "no-transform")
                && !has(request, "accept-encoding", encoding)
        });
        if let Some(encoding) = transcoded {
            body = decompress(encoding, &body);
            headers.remove(header::CONTENT_ENCODING);
        } else if let Some(range) = text(request, "range") {
            let size = body.len();
            let (first, last) = parse_range(range, size).ok_or((416, "InvalidRange"))?;
            set(&mut headers, "content-range", format!("bytes {first}-{last}/{size}"));
            (status, body) = (StatusCode::PARTIAL_CONTENT, body.slice(first..=last));
        }
        let body =
            if transcoded.is_some() || (encoding.is_some() && self.quirks.omit_content_length) {
                Body::from_stream(futures::stream::iter([Ok::<_, Infallible>(body)]))
            } else {
                Body::from(body)
            };
        Ok((status, headers, body).into_response())
    }

    fn list(&self, url: &Url) -> Response {
        let query: BTreeMap<_, _> = url.query_pairs().collect();
        let argument = |name: &str| query.get(name).map(|value| &**value);
        let prefix = argument("prefix").unwrap_or_default();
        let after = argument("continuation-token").or(argument("start-after")).unwrap_or_default();
        let asked = argument("max-keys").map_or(1000, |count| count.parse().unwrap());
        let page_size = self.quirks.page_size.unwrap_or(1000).min(asked);

        let mut xml = String::from("<ListBucketResult>");
        let (mut listed, mut last_name, mut last_key) = (0, "", "");
        let keys = self.objects.range::<str, _>((Bound::Excluded(after), Bound::Unbounded));
        for (key, object) in keys.filter(|(key, _)| key.starts_with(prefix)) {
            let folder_end = argument("delimiter").and_then(|mark| key[prefix.len()..].find(mark));
            let name = folder_end.map_or(&**key, |end| &key[..=prefix.len() + end]);
            if name != last_name {
                if listed == page_size {
                    write!(xml, "<NextContinuationToken>{last_key}</NextContinuationToken>")
                        .unwrap();
                    break;
                }
                let (size, modified) = (object.body.len(), object.modified.to_rfc3339());
                let etag = hex::encode(&Sha256::digest(&object.body)[..16]);
                xml += &match folder_end {
                    Some(_) => format!("<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>"),
                    None => format!(
                        "<Contents><Key>{key}</Key><Size>{size}</Size><ETag>{etag}</ETag><LastModified>{modified}</LastModified></Contents>"
                    ),
                };
                listed += 1;
            }
            (last_name, last_key) = (name, key);
        }
        (xml + "</ListBucketResult>").into_response()
    }
}

/// The first and last byte that `bytes=a-b`, `bytes=a-` or `bytes=-n` select, if any.
fn parse_range(range: &str, size: usize) -> Option<(usize, usize)> {
    let end = size.checked_sub(1)?;
    let (first, last) = match range.strip_prefix("bytes=")?.split_once('-')? {
        ("", count) => (size.saturating_sub(count.parse().ok()?), end),
        (first, "") => (first.parse().ok()?, end),
        (first, last) => (first.parse().ok()?, end.min(last.parse().ok()?)),
    };
    (first <= last).then_some((first, last))
}

fn decompress(encoding: &str, body: &[u8]) -> Bytes {
    if encoding == "zstd" {
        return zstd::decode_all(body).unwrap().into();
    }
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(body).read_to_end(&mut plain).unwrap();
    plain.into()
}
