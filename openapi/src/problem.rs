//! The body of every error reply: RFC 9457 problem details with a stable code.

use serde::{Deserialize, Serialize};

/// An error, sent as `application/problem+json`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Problem {
    /// The HTTP status.
    #[serde(default)]
    pub status: u16,
    /// The status in words.
    #[serde(default)]
    pub title: String,
    /// What to branch on, such as `not_published`. New codes may appear.
    #[cfg_attr(feature = "utoipa", schema(value_type = String))]
    pub code: Code,
    /// What went wrong, and what to do.
    pub detail: String,
    /// The id of this request in the gateway's log.
    pub request_id: String,
    /// With `invalid_catalog`: every error, up to 100.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// With `stale_plan` and `plan_blocked`: every reason why the apply was refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blockers: Vec<crate::Blocker>,
}

/// The stable kind of a [`Problem`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Code {
    /// 400: a malformed path, query or JSON body.
    InvalidRequest,
    /// 401: no usable token.
    Unauthenticated,
    /// 403: the token's grants, or an object URL's signature, do not allow this request.
    Forbidden,
    /// 404: nothing live is published under this identity.
    NotPublished,
    /// 404: no such route or object.
    NotFound,
    /// 405: the route does not take this method.
    MethodNotAllowed,
    /// 408: the body stalled or took too long.
    UploadTimeout,
    /// 409: the plan no longer describes what `apply` would do.
    StalePlan,
    /// 409: the plan has steps that were not allowed.
    PlanBlocked,
    /// 413: the body is past a size limit.
    TooLarge,
    /// 415: a `Content-Encoding` other than zstd, gzip or none.
    UnsupportedEncoding,
    /// 416: a byte range outside the object.
    RangeNotSatisfiable,
    /// 422: the body is not a valid catalog; see the findings.
    InvalidCatalog,
    /// 429: try again after `Retry-After`.
    Busy,
    /// 500: a fault in the gateway itself.
    #[default]
    Internal,
    /// 502: an import's object or a worker could not be fetched, or is not as declared.
    FetchFailed,
    /// 503: the store is failing; nothing was changed.
    StoreUnavailable,
    /// 503: a write may or may not have taken effect; sending it again is safe.
    OutcomeUnknown,
    /// 503: the gateway is starting or stopping, or cannot get the keys of a token's issuer.
    NotReady,
    /// 412: `If-Match` names another object.
    PreconditionFailed,
    /// A code from a newer gateway.
    #[serde(untagged)]
    Other(String),
}

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// One broken rule, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Finding {
    /// The rule's stable code.
    pub rule: String,
    /// What is wrong.
    pub message: String,
    /// The path of the schema.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<Vec<String>>,
    /// The name of the table, view, function, macro or index.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// The id of the constraint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub constraint_id: Option<String>,
    /// The path of the column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column_path: Option<Vec<String>>,
}

impl From<&pubgate_catalog::Finding> for Finding {
    fn from(finding: &pubgate_catalog::Finding) -> Self {
        Self {
            rule: finding.rule.code().to_owned(),
            message: finding.message.clone(),
            schema: finding.schema.clone(),
            object: finding.object.clone(),
            constraint_id: finding.constraint_id.clone(),
            column_path: finding.column_path.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_from_a_newer_gateway_is_kept_as_text() {
        let known: Code = serde_json::from_str(r#""not_published""#).unwrap();
        let newer: Code = serde_json::from_str(r#""over_quota""#).unwrap();
        assert_eq!((&known, &newer), (&Code::NotPublished, &Code::Other("over_quota".into())));
        assert_eq!(format!("{known} {newer}"), "not_published over_quota");
    }
}
