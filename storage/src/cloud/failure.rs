//! Classifies failed HTTP requests to the store.
//!
//! Only the error code is kept from a reply's body, because the rest can echo keys, tokens and
//! signatures.

use std::{error::Error, fmt, iter};

use chrono::{DateTime, Utc};
use http::{HeaderMap, StatusCode, header::DATE};

use crate::Fault;

const MAX_WORD_BYTES: usize = 64;
const KMS: &str = "check store.encryption and store.kms_key_id; the credentials need \
                   kms:GenerateDataKey and kms:Decrypt on that key";

#[derive(Clone, Debug)]
pub(super) enum Failure {
    /// The request was not sent.
    NotSent(String),
    /// The request was not sent, because there is nothing to sign it with.
    NoCredentials(String),
    /// The request may have been served, but no usable reply came.
    NoReply(String),
    /// A reply other than 2xx.
    Reply {
        host: String,
        status: StatusCode,
        code: Option<String>,
        region: Option<String>,
        date: Option<DateTime<Utc>>,
        /// Advice for the operator, chosen from the request's purpose and keywords in the reply.
        remedy: Option<&'static str>,
    },
}

/// The kinds of request whose failures get specific advice.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    S3Write,
    IamSignature,
    GoogleToken,
    Other,
}

fn remedy_for(purpose: Purpose, status: StatusCode, body: &str) -> Option<&'static str> {
    let body = body.to_ascii_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| body.contains(word));
    Some(match (purpose, status.as_u16()) {
        (Purpose::IamSignature, 403) if says(&["service_disabled"]) => {
            "enable iamcredentials.googleapis.com in the project, or turn on store.proxy"
        }
        (Purpose::IamSignature, 400 | 403 | 404) => {
            "IAM signs URLs only as a service account on which this identity has \
             iam.serviceAccounts.signBlob; name one in store.signing_account, or turn on store.proxy"
        }
        (Purpose::GoogleToken, 400..=404) => {
            "Google gave no token; check this machine's service account, or run `gcloud auth \
             application-default login`, or set store.credentials.service_account_key_file"
        }
        (Purpose::IamSignature | Purpose::GoogleToken, _) => return None,
        (_, 400 | 403 | 501) if says(&["kms:", "kms.", " kms", "kms "]) => KMS,
        (_, 404) if says(&["<code>kms:"]) => KMS,
        (Purpose::S3Write, 400) if says(&["content-md5", "contentmd5", "checksum"]) => {
            "a bucket with Object Lock needs a checksum with each write; set store.checksum = \"sha256\""
        }
        (Purpose::S3Write, 501) if says(&["checksum"]) => {
            "this store does not take that checksum; change or remove store.checksum"
        }
        (Purpose::S3Write, 400 | 501) if says(&["encryption"]) => "check store.encryption",
        (Purpose::S3Write, 403) if says(&["<code>accessdenied<"]) => {
            "the credentials must allow get, put, delete and list on the bucket, and if its policy \
             demands encryption, store.encryption and store.kms_key_id must match it"
        }
        (_, 400 | 403) if says(&["secondleveldomainforbidden", "pathstyledomainforbidden"]) => {
            "this store wants the bucket in the host's name; set store.virtual_hosted = true"
        }
        _ => return None,
    })
}

/// An error and its causes, outermost first.
pub(super) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| error.source())
}

/// `text`, if it is a short word that is safe to put in an error message.
fn word(text: &str) -> Option<String> {
    let plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-:".contains(&byte));
    (plain && text.len() <= MAX_WORD_BYTES).then(|| text.to_owned())
}

impl Failure {
    pub(super) fn reply(
        host: String,
        purpose: Purpose,
        status: StatusCode,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Self {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let body = String::from_utf8_lossy(body);
        let code =
            body.split_once("<Code>").and_then(|(_, rest)| word(rest.split_once("</Code>")?.0));
        let date = header(DATE.as_str()).and_then(|date| DateTime::parse_from_rfc2822(date).ok());
        let region = header("x-amz-bucket-region").and_then(word);
        let remedy = remedy_for(purpose, status, &body);
        Self::Reply { host, status, code, region, date: date.map(|date| date.to_utc()), remedy }
    }

    /// What happened, without a remedy.
    pub(super) fn cause(&self) -> String {
        match self {
            Self::NotSent(cause) | Self::NoCredentials(cause) | Self::NoReply(cause) => {
                cause.clone()
            }
            Self::Reply { host, status, code: None, .. } => format!("{host} answered {status}"),
            Self::Reply { host, status, code: Some(code), .. } => {
                format!("{host} answered {status} ({code})")
            }
        }
    }

    pub(super) fn is(&self, expected: StatusCode) -> bool {
        matches!(self, Self::Reply { status, .. } if *status == expected)
    }

    /// Whether the store said that the key is missing. The error code is checked because a missing
    /// bucket, or a proxy, also answers 404.
    pub(super) fn is_missing_key(&self) -> bool {
        self.is(StatusCode::NOT_FOUND)
            && matches!(self, Self::Reply { code: Some(code), .. } if code == "NoSuchKey")
    }

    pub(super) fn date(&self) -> Option<DateTime<Utc>> {
        match self {
            Self::Reply { date, .. } => *date,
            _ => None,
        }
    }
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        causes(&error).find_map(|cause| cause.downcast_ref::<Self>()).cloned().unwrap_or_else(
            || {
                Self::NoReply(
                    error.to_string().chars().filter(|c| !c.is_control()).take(300).collect(),
                )
            },
        )
    }
}

impl From<Failure> for object_store::Error {
    fn from(failure: Failure) -> Self {
        Self::Generic { store: "pubgate", source: Box::new(failure) }
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        let cause = failure.to_string();
        match failure {
            Failure::NotSent(_) => Fault::Transient(cause),
            Failure::NoCredentials(_) => Fault::Permanent(cause),
            Failure::NoReply(_) => Fault::Unclear(cause),
            Failure::Reply { status, code, .. } => match (status.as_u16(), code.as_deref()) {
                (429, _) => Fault::Throttled(cause),
                // 304 and 409 report a race between conditional writes. Every writer may have lost
                // it, so the write is retried.
                (304 | 409, _) | (400, Some("RequestTimeout")) => Fault::Transient(cause),
                (501, _) => Fault::Permanent(cause),
                // The write may have taken effect before the server or a proxy gave up.
                (408 | 499.., _) => Fault::Unclear(cause),
                _ => Fault::Permanent(cause),
            },
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause())?;
        let Self::Reply { status, code, region, remedy, .. } = self else { return Ok(()) };
        if let Some(remedy) = remedy {
            return write!(f, "; {remedy}");
        }
        let remedy = match (status.as_u16(), code.as_deref()) {
            (_, Some("NoSuchBucket")) => "create the bucket, or correct store.url",
            (_, Some("RequestTimeTooSkewed")) => "correct this machine's clock",
            (_, Some("ExpiredToken")) => {
                "the temporary credentials have ended; restart with new ones"
            }
            (_, Some("InvalidAccessKeyId" | "SignatureDoesNotMatch")) => {
                "check the access key and its secret"
            }
            (301 | 307, _) | (_, Some("AuthorizationHeaderMalformed")) => match region {
                Some(region) => return write!(f, "; set store.region to {region}"),
                None => "check store.region and store.endpoint",
            },
            (401 | 403, _) => "the credentials must allow get, put, delete and list on the bucket",
            (404, None) => "that is not an object store's reply, so check store.endpoint",
            (501, _) => "the store must support conditional writes",
            _ => return Ok(()),
        };
        write!(f, "; {remedy}")
    }
}

impl Error for Failure {}
