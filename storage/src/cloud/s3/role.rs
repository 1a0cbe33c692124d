//! The machine's own AWS identity, through `aws-config`.
//!
//! The environment variables select one source of credentials when the store is opened, and there
//! is no fallback to another. Requests go through [`Transport`], so an error message includes only
//! the status and code of a failed reply.

use std::{collections::HashMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use aws_config::{
    BehaviorVersion, Region, profile::ProfileFileCredentialsProvider,
    provider_config::ProviderConfig, retry::RetryConfig,
};
use aws_credential_types::{Credentials, provider::ProvideCredentials};
use aws_smithy_runtime_api::client::{
    http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn},
    orchestrator::{HttpRequest, HttpResponse},
    result::ConnectorError,
};
use aws_types::os_shim_internal::{Env, Fs};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use object_store::aws::AwsCredential;
use parking_lot::Mutex;

use crate::{
    Environment, SettingsError, StoreSettings,
    cloud::{
        failure::{Failure, causes},
        rotation::{CachedCredential, SHORT_PAUSE, Source, read_secret},
        transport::{AfterPut, Transport},
    },
};

const PROFILE: &str = "AWS_PROFILE";
const WEB_TOKEN_FILE: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";
const ROLE_ARN: &str = "AWS_ROLE_ARN";
const STS: &str = "AWS_ENDPOINT_URL_STS";
const RELATIVE_URI: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
const FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
const CONTAINER_TOKEN_FILE: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";
const CONTAINER_TOKEN: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN";
const METADATA: &str = "AWS_EC2_METADATA_SERVICE_ENDPOINT";
const METADATA_DISABLED: &str = "AWS_EC2_METADATA_DISABLED";

/// AWS has new credentials ready at least this long before the old ones end.
const RENEWED_BEFORE: Duration = Duration::from_secs(300);
const REQUEST_TIME: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Profile,
    WebIdentity,
    Container,
    Instance,
}

impl Kind {
    fn choose(environment: &Environment) -> Result<Self, SettingsError> {
        let set = |name| environment.get(name).is_some();
        if set(PROFILE) {
            Ok(Self::Profile)
        } else if set(WEB_TOKEN_FILE) && !set(ROLE_ARN) {
            Err(SettingsError::new(ROLE_ARN, format!("{WEB_TOKEN_FILE} needs it; set this too")))
        } else if set(WEB_TOKEN_FILE) {
            Ok(Self::WebIdentity)
        } else if set(RELATIVE_URI) || set(FULL_URI) {
            Ok(Self::Container)
        } else if set(ROLE_ARN) {
            Err(SettingsError::new(WEB_TOKEN_FILE, format!("{ROLE_ARN} needs it; set this too")))
        } else if set(CONTAINER_TOKEN_FILE) || set(CONTAINER_TOKEN) {
            Err(SettingsError::new(FULL_URI, "the container's token needs it; set this too"))
        } else if environment.get(METADATA_DISABLED).is_some_and(|v| v.eq_ignore_ascii_case("true"))
        {
            let remedy = "it rules out the only ambient credentials here; unset it, set AWS_PROFILE \
                          to use ~/.aws, or give an access key. On EKS, check the pod's identity \
                          association or its service account's role annotation";
            Err(SettingsError::new(METADATA_DISABLED, remedy))
        } else {
            Ok(Self::Instance)
        }
    }

    /// The only environment variables that are passed to `aws-config`.
    fn variables(self) -> &'static [&'static str] {
        match self {
            Self::Profile => &[PROFILE],
            Self::WebIdentity => &[WEB_TOKEN_FILE, ROLE_ARN, "AWS_ROLE_SESSION_NAME", STS],
            Self::Container => &[RELATIVE_URI, FULL_URI, CONTAINER_TOKEN_FILE, CONTAINER_TOKEN],
            Self::Instance => &[METADATA, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"],
        }
    }

    fn name_and_remedy(self) -> (&'static str, &'static str) {
        match self {
            Self::Profile => {
                ("the AWS profile", "check AWS_PROFILE and ~/.aws/config, or run `aws sso login`")
            }
            Self::WebIdentity => (
                "web identity",
                "check AWS_ROLE_ARN, AWS_WEB_IDENTITY_TOKEN_FILE and the role's trust policy",
            ),
            Self::Container => {
                ("the container's agent", "check the AWS_CONTAINER_* variables and the task's role")
            }
            Self::Instance => (
                "instance metadata",
                "give the instance a role (and, for a container, a hop limit of 2), or set \
                 AWS_PROFILE to use ~/.aws",
            ),
        }
    }
}

pub(super) struct Role {
    kind: Kind,
    variables: HashMap<&'static str, String>,
    region: Region,
    transport: Transport,
}

impl Role {
    /// Fails unless `ambient_credentials` is set, because a role may call the instance metadata
    /// service.
    pub(super) fn new(settings: &StoreSettings, region: &str) -> Result<Self, SettingsError> {
        if !settings.ambient_credentials {
            return Err(SettingsError::new(
                "store.credentials",
                "there are none; set access_key_id and secret_access_key there, or AWS_ACCESS_KEY_ID and \
                 AWS_SECRET_ACCESS_KEY, or store.ambient_credentials = true to use this machine's role \
                 or AWS_PROFILE",
            ));
        }
        let kind = Kind::choose(&settings.environment)?;
        let mut variables = HashMap::new();
        for &name in kind.variables() {
            let Some(value) = settings.environment.get(name) else { continue };
            if [STS, FULL_URI, METADATA].contains(&name)
                && !value.parse::<http::Uri>().is_ok_and(|uri| uri.scheme().is_some())
            {
                return Err(SettingsError::new(name, "write it as an http:// or https:// URL"));
            }
            variables.insert(name, value.to_owned());
        }
        if kind != Kind::Instance {
            variables.insert(METADATA_DISABLED, "true".into());
        }
        let transport = Transport::new(settings, AfterPut::Reuse)?;
        Ok(Self { kind, variables, region: Region::new(region.to_owned()), transport })
    }

    /// Fetches credentials. A new provider is built for each call, so that it rereads its files.
    async fn ask(&self, connector: Connector) -> Result<Credentials, String> {
        let client = http_client_fn(move |_, _| SharedHttpConnector::new(connector.clone()));
        let retries = RetryConfig::standard().with_initial_backoff(Duration::from_millis(200));
        let answer = if let Some(profile) = self.variables.get(PROFILE) {
            let config = ProviderConfig::without_region()
                .with_region(Some(self.region.clone()))
                .with_http_client(client)
                .with_retry_config(retries);
            let builder = ProfileFileCredentialsProvider::builder().configure(&config);
            builder.profile_name(profile).build().provide_credentials().await
        } else {
            let mut files = HashMap::new();
            for name in [WEB_TOKEN_FILE, CONTAINER_TOKEN_FILE] {
                if let Some(path) = self.variables.get(name) {
                    files.insert(path.clone(), read_secret(path.as_ref())?);
                }
            }
            let variables: Vec<_> = self.variables.iter().map(|(k, v)| (*k, v.as_str())).collect();
            let loader = aws_config::defaults(BehaviorVersion::latest())
                .env(Env::from_slice(&variables))
                .fs(Fs::from_map(files))
                .region(self.region.clone())
                .http_client(client)
                .retry_config(retries);
            let provider = loader.load().await.credentials_provider();
            provider.ok_or("there is no provider")?.provide_credentials().await
        };
        answer.map_err(|error| {
            let cause = causes(&error).last().map(ToString::to_string).unwrap_or_default();
            // Drop the stderr output of a `credential_process`, which may be secret.
            let cause = cause.split(". Stderr:").next().unwrap_or_default();
            cause.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(300).collect()
        })
    }
}

#[async_trait]
impl Source<AwsCredential> for Role {
    fn name(&self) -> &str {
        self.kind.name_and_remedy().0
    }

    async fn fetch(&self) -> Result<(Option<CachedCredential<AwsCredential>>, Duration), String> {
        let connector = Connector { transport: self.transport.clone(), failure: Arc::default() };
        let given = Box::pin(self.ask(connector.clone())).await.map_err(|cause| {
            let cause = connector.failure.lock().as_ref().map_or(cause, Failure::cause);
            format!("{cause}; {}", self.kind.name_and_remedy().1)
        })?;
        let end = given.expiry().map(DateTime::<Utc>::from);
        let left = end.map(|end| (end - Utc::now()).to_std().unwrap_or_default());
        let pause = left.map_or(RENEWED_BEFORE, |left| {
            (left / 2).min(left.saturating_sub(RENEWED_BEFORE)).max(SHORT_PAUSE)
        });
        let value = Arc::new(AwsCredential {
            key_id: given.access_key_id().into(),
            secret_key: given.secret_access_key().into(),
            token: given.session_token().map(Into::into),
        });
        Ok((Some(CachedCredential { value, end }), pause))
    }
}

#[derive(Clone, Debug)]
struct Connector {
    transport: Transport,
    /// Why the last request failed, if it did.
    failure: Arc<Mutex<Option<Failure>>>,
}

impl Connector {
    async fn send(self, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        let request = request.try_into_http1x().map_err(|e| ConnectorError::user(e.into()))?;
        let request = request.map(|body| body.bytes().unwrap_or_default().to_vec().into());
        let host = request.uri().host().unwrap_or_default().to_owned();
        let exchange = async {
            let (head, body) = self.transport.exchange(request).await?.into_parts();
            let body = body.bytes().await.map_err(|error| Failure::NoReply(error.to_string()))?;
            Ok::<_, Failure>(http::Response::from_parts(head, body))
        };
        let reply = tokio::time::timeout(REQUEST_TIME, exchange).await;
        let reply =
            reply.unwrap_or_else(|_| Err(Failure::NoReply(format!("{host} did not answer"))));
        *self.failure.lock() = reply.as_ref().err().cloned();
        let reply = match reply {
            Ok(reply) => reply.map(without_role_user),
            // Rebuild a minimal error reply. `aws-config` needs only the status and the code to
            // decide whether to retry.
            Err(Failure::Reply { status, code, .. }) => {
                let code = code.unwrap_or_default();
                let body =
                    format!("<ErrorResponse><Error><Code>{code}</Code></Error></ErrorResponse>");
                let mut reply = http::Response::new(Bytes::from(body));
                *reply.status_mut() = status;
                reply
            }
            Err(failure) => return Err(ConnectorError::io(failure.into())),
        };
        let reply: http::Response<aws_smithy_types::body::SdkBody> = reply.map(Into::into);
        HttpResponse::try_from(reply).map_err(|error| ConnectorError::other(error.into(), None))
    }
}

/// Removes the part of an STS reply that describes the role's user. MinIO leaves that user's ARN
/// empty, for which `aws-config` would refuse the credentials.
fn without_role_user(body: Bytes) -> Bytes {
    let text = String::from_utf8_lossy(&body);
    let parts = text.split_once("<AssumedRoleUser>").and_then(|(before, rest)| {
        Some([before, rest.split_once("</AssumedRoleUser>")?.1].concat())
    });
    parts.map_or(body.clone(), Bytes::from)
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(self.clone().send(request))
    }
}
