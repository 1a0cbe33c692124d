//! Parses paths, queries and JSON bodies. Malformed input gets a 400 that names the field. Text that
//! is not UTF-8 is refused, because replacing its bad bytes could give two revisions the same name.

use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use http_body_util::LengthLimitError;
use percent_encoding::percent_decode_str;
use pubgate_openapi::{Code, Identity, make};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use super::Refusal;
use crate::text::echo;

const JSON_TIMEOUT: Duration = Duration::from_secs(10);

/// The `{namespace}` of the path.
#[derive(IntoParams)]
#[into_params(names("namespace"), parameter_in = Path)]
pub(super) struct Namespace(
    /// The catalog's name, by which access is granted.
    #[param(pattern = "^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$", example = "shop")]
    pub(super) String,
);

impl<S: Send + Sync> FromRequestParts<S> for Namespace {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let path = Path::from_request_parts(parts, state).await;
        let Path(namespace) = path.map_err(|_| Refusal::invalid("`namespace` is not UTF-8"))?;
        Ok(Self(namespace))
    }
}

/// The query string as a `T`.
pub(crate) struct Query<T>(pub(crate) T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let query = parts.uri.query().unwrap_or_default();
        if percent_decode_str(query).decode_utf8().is_err() {
            return Err(Refusal::invalid("the query is not percent-encoded UTF-8"));
        }
        let fields =
            serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(query.as_bytes()));
        serde_path_to_error::deserialize(fields)
            .map(Self)
            .map_err(|cause| malformed("query", cause))
    }
}

/// A JSON body as a `T`, whatever its `Content-Type`. An empty body counts as `{}`.
pub(super) struct JsonBody<T, const MAX_MIB: usize = 1>(pub(super) T);

impl<T: DeserializeOwned, S: Sync, const MAX_MIB: usize> FromRequest<S> for JsonBody<T, MAX_MIB> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        let reading = axum::body::to_bytes(request.into_body(), MAX_MIB << 20);
        let late = |_| Refusal::new(Code::UploadTimeout, "the body took too long; send it again");
        let bytes = tokio::time::timeout(JSON_TIMEOUT, reading).await.map_err(late)?;
        let bytes = bytes.map_err(|cause| match cause.into_inner().is::<LengthLimitError>() {
            true => Refusal::new(Code::TooLarge, format!("this body may be {MAX_MIB} MiB at most")),
            false => Refusal::invalid("the body was cut short; send it again"),
        })?;
        let json = match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii() {
            [] => b"{}",
            json @ [b'{', ..] => json,
            _ => return Err(Refusal::invalid("the body must be a JSON object")),
        };
        let mut reader = serde_json::Deserializer::from_slice(json);
        let value = serde_path_to_error::deserialize(&mut reader);
        let value = value.map_err(|cause| malformed("body", cause))?;
        reader.end().map_err(|cause| malformed("body", cause))?;
        Ok(Self(value))
    }
}

/// The refusal for a parse error. The value that serde quotes is removed, because it may be a signed
/// URL that was put in the wrong field.
fn malformed(part: &str, cause: impl ToString) -> Refusal {
    let cause = cause.to_string();
    let cause = match (cause.split_once('"'), cause.rsplit_once('"')) {
        (Some((before, _)), Some((_, after))) => format!("{}{after}", before.trim_end()),
        _ => cause,
    };
    Refusal::invalid(format!("the {part} is malformed: {}", echo(&cause)))
}

/// The identity in a query. Unknown fields are refused, because a misspelt one would change the key.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct IdentityQuery {
    /// The publisher's label for the contents: any text of 1 to 512 bytes.
    #[param(min_length = 1, max_length = 512, example = "2030-01-01")]
    revision: String,
    /// The catalog version, which must equal the envelope's.
    #[param(example = 1)]
    version: i64,
    /// The protocol version: `vgi.v2/2.2`, or `vgi.v3/3.0` to `vgi.v3/3.4`.
    #[param(example = "vgi.v3/3.2")]
    wire: String,
    /// A name for callers who all see the same metadata. Give this or `attachment`.
    #[param(min_length = 1, max_length = 512, example = "public")]
    scope: Option<String>,
    /// The SHA-256 of the attachment handle. The publication is private to that attachment, and to
    /// the token's issuer and subject.
    #[param(pattern = "^[0-9a-fA-F]{64}$")]
    attachment: Option<String>,
    /// The negotiated capability profiles, separated by commas, in any order.
    profiles: Option<String>,
    #[param(ignore)]
    pub(super) if_none_match: Option<String>,
    #[param(ignore)]
    pub(super) lease: Option<String>,
    #[param(ignore)]
    pub(super) wait: Option<f64>,
}

impl IdentityQuery {
    /// Moves the identity's fields out of the query. The other fields stay usable.
    pub(super) fn take_identity(&mut self, Namespace(namespace): Namespace) -> Identity {
        let profiles = self.profiles.iter().flat_map(|list| list.split(',')).map(str::trim);
        make!(Identity {
            namespace,
            revision: std::mem::take(&mut self.revision),
            version: self.version,
            wire: std::mem::take(&mut self.wire),
            scope: self.scope.take(),
            attachment: self.attachment.take(),
            profiles: profiles.filter(|name| !name.is_empty()).map(str::to_owned).collect(),
        })
    }
}
