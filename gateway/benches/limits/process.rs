//! The processes that the benchmark starts, each of which ends when it is dropped.

use std::net::TcpListener;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use jsonwebtoken::{EncodingKey, Header};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::json;
use tokio::process::{Child, Command};

use crate::input::Input;

const SECRET: &str = "a secret that is for the benchmark alone";

/// A `pubgate serve` with default settings, except that it sends pointers over plain HTTP.
pub(crate) struct Server {
    child: Child,
    pub(crate) url: String,
    internal_url: String,
    pub(crate) http: Client,
    pub(crate) token: String,
}

impl Server {
    pub(crate) async fn start(store: &str) -> anyhow::Result<Self> {
        Self::start_by(Command::new(binary()), store).await
    }

    /// Reaches a bucket through `endpoint`.
    pub(crate) async fn start_at(endpoint: &str, store: &str) -> anyhow::Result<Self> {
        let mut command = Command::new(binary());
        command.env("PUBGATE_STORE__ENDPOINT", endpoint);
        Self::start_by(command, store).await
    }

    pub(crate) async fn start_on_one_core(store: &str) -> anyhow::Result<Self> {
        Self::start_by(on_core(0, &binary()), store).await
    }

    async fn start_by(mut command: Command, store: &str) -> anyhow::Result<Self> {
        let [listen, internal] = free_addresses()?;
        command.args([
            "serve",
            "--store",
            store,
            "--listen",
            &listen,
            "--internal-listen",
            &internal,
        ]);
        if !store.starts_with("s3") {
            command.env_remove("PUBGATE_STORE__ENDPOINT");
        }
        if std::env::var_os("PUBGATE_TEST_BINARY").is_none() {
            command.env("PUBGATE_ATTACH__PLAIN_HTTP_POINTERS", "true");
        }
        command.env("PUBGATE_AUTH__SECRET", SECRET).stdout(Stdio::null()).stderr(Stdio::null());
        let server = Self {
            child: command.kill_on_drop(true).spawn()?,
            url: format!("http://{listen}"),
            internal_url: format!("http://{internal}"),
            http: Client::builder().no_proxy().build()?,
            token: token("bench")?,
        };
        let ready = format!("{}/readyz", server.url);
        await_url(&ready).await.with_context(|| format!("try `pubgate serve --store {store}`"))?;
        Ok(server)
    }

    /// The URL of `input`'s publication for attachment number `attachment`.
    pub(crate) fn publication(&self, input: &Input, attachment: u32) -> String {
        let Input { version, wire, .. } = input;
        format!(
            "{}/v1/catalogs/bench/publication?revision=r1&version={version}&wire={wire}\
             &attachment={attachment:064x}",
            self.url
        )
    }

    pub(crate) fn get(&self, input: &Input, attachment: u32) -> RequestBuilder {
        self.http.get(self.publication(input, attachment)).bearer_auth(&self.token)
    }

    pub(crate) fn put(&self, input: &Input, attachment: u32) -> RequestBuilder {
        self.put_as(&self.token, input, attachment).body(input.bytes.clone())
    }

    pub(crate) fn put_as(&self, token: &str, input: &Input, attachment: u32) -> RequestBuilder {
        self.put_unsized(token, input, attachment).header("content-length", input.bytes.len())
    }

    pub(crate) fn put_unsized(
        &self,
        token: &str,
        input: &Input,
        attachment: u32,
    ) -> RequestBuilder {
        self.http.put(self.publication(input, attachment)).bearer_auth(token)
    }

    pub(crate) fn public(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    pub(crate) fn console(&self, page: &str) -> RequestBuilder {
        self.http.get(format!("{}/console/{page}", self.internal_url)).bearer_auth(&self.token)
    }

    pub(crate) fn admin(&self, method: Method, route: &str) -> RequestBuilder {
        let url = format!("{}/internal/v1/{route}", self.internal_url);
        self.http.request(method, url).bearer_auth(&self.token)
    }

    /// The most memory that it has held, in bytes.
    pub(crate) fn peak_memory(&self) -> anyhow::Result<usize> {
        let status = std::fs::read_to_string(self.proc("status")?)?;
        let line =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
        Ok(line.trim_end_matches("kB").trim().parse::<usize>()? << 10)
    }

    /// Resets the peak to the memory that the process holds now, and returns that.
    pub(crate) fn reset_peak_memory(&self) -> anyhow::Result<usize> {
        std::fs::write(self.proc("clear_refs")?, "5")?;
        self.peak_memory()
    }

    fn proc(&self, file: &str) -> anyhow::Result<String> {
        Ok(format!("/proc/{}/{file}", self.child.id().context("the gateway has exited")?))
    }
}

/// The binary that was built, or another release's for a comparison.
fn binary() -> String {
    std::env::var("PUBGATE_TEST_BINARY").unwrap_or_else(|_| env!("CARGO_BIN_EXE_pubgate").into())
}

/// The seconds until `request` is wholly answered, which must be with `status`.
pub(crate) async fn timed(request: RequestBuilder, status: u16) -> anyhow::Result<f64> {
    let began = Instant::now();
    let response = request.send().await?;
    let (answered, body) = (response.status(), response.text().await?);
    ensure!(answered == status, "answered {answered}: {body:.500}");
    Ok(began.elapsed().as_secs_f64())
}

pub(crate) fn token(subject: &str) -> anyhow::Result<String> {
    let claims = json!({
        "iss": "pubgate", "aud": "pubgate", "sub": subject,
        "exp": chrono::Utc::now().timestamp() + 3600,
        "pubgate": [{"namespace": "*", "actions": ["publish", "apply", "admin"], "scopes": ["*"]}],
    });
    let key = EncodingKey::from_secret(SECRET.as_bytes())?;
    Ok(jsonwebtoken::encode(&Header::default(), &claims, &key)?)
}

pub(crate) fn on_core(core: u32, program: &str) -> Command {
    let mut command = Command::new("taskset");
    command.args(["-c", &core.to_string(), program]);
    command
}

pub(crate) fn free_addresses() -> anyhow::Result<[String; 2]> {
    let (a, b) = (TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?);
    Ok([a.local_addr()?.to_string(), b.local_addr()?.to_string()])
}

pub(crate) async fn await_url(url: &str) -> anyhow::Result<()> {
    let (http, began) = (Client::builder().no_proxy().build()?, Instant::now());
    while timed(http.get(url), 200).await.is_err() {
        ensure!(began.elapsed() < Duration::from_secs(15), "{url} does not answer");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}
