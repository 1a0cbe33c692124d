//! `pubgate health`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use serde_json::json;

use super::Context;
use super::connect::{ca_roots, given_url};
use crate::config::local_url;
use crate::config::parse_duration;

/// Ask a gateway whether it is ready, for example in a container's health check
///
/// Needs no token. By default it asks the listener that the settings name, on this machine.
#[derive(clap::Args)]
pub(super) struct Args {
    /// Ask only whether it is running (/healthz), not whether it is ready (/readyz)
    #[arg(long)]
    live: bool,
    /// The public listener [env: PUBGATE_URL] [default: from server.listen]
    #[arg(long)]
    url: Option<String>,
    /// Also trust the certificate authorities in this PEM file [env: PUBGATE_CA_FILE]
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// How long to wait for the answer
    #[arg(long, default_value = "3s", value_name = "DURATION", value_parser = parse_duration)]
    timeout: Duration,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let http = reqwest::Client::builder().timeout(self.timeout).no_proxy();
        let (base, http) = match given_url(cx, self.url.as_deref(), "--url", "PUBGATE_URL")? {
            Some(url) if url.scheme() == "https" => {
                let roots = ca_roots(cx, self.ca_file)?.join("\n");
                (
                    url,
                    http.tls_certs_merge(reqwest::Certificate::from_pem_bundle(roots.as_bytes())?),
                )
            }
            // Plain HTTP needs no CA roots, and a minimal image has none to load.
            Some(url) => (url, http.tls_certs_only([])),
            // Skip verification: the certificate does not name this local address, and no secret is
            // sent.
            None => {
                let server = &cx.config()?.server;
                let own = local_url(server.listen, server.tls.is_some());
                (own, http.tls_certs_only([]).tls_danger_accept_invalid_certs(true))
            }
        };
        let base = base.as_str().trim_end_matches('/');
        let (route, state) = if self.live { ("healthz", "running") } else { ("readyz", "ready") };
        let reply = http.build()?.get(format!("{base}/{route}")).send().await.map_err(|error| {
            anyhow::Error::msg(anyhow::Error::from(error).root_cause().to_string())
        });
        let status = reply.with_context(|| format!("{base} does not answer"))?.status();
        ensure!(status.is_success(), "{base} is not {state}: /{route} answered {status}");
        cx.out.result(&json!({"url": base, "status": state}), |text| {
            text.line(format_args!("{base} is {state}"))
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
