//! `pubgate serve`

use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context as _;
use pubgate_storage::SystemClock;
use serde_json::json;

use super::Context;
use super::announce::announce;
use crate::auth::Authenticator;
use crate::config::{Config, Flag, Purpose, parse_address};
use crate::server::Gateway;
use crate::telemetry;
use crate::text::counted;

/// Run the gateway
///
/// Settings come from flags, then from PUBGATE_SECTION__KEY variables, then from --config. With
/// none, it listens on loopback and keeps its store and a generated secret in pubgate-data/. SIGINT
/// or SIGTERM lets the requests under way finish; a second signal does not wait.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The store: ./dir, file:///dir, memory://, or s3://, r2:// or gs:// with bucket/prefix
    #[arg(long, value_name = "URL")]
    store: Option<String>,
    /// The address for workers and readers [default: 127.0.0.1:8470]
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    listen: Option<SocketAddr>,
    /// The address for operators, metrics and the console [default: 127.0.0.1:8471]
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    internal_listen: Option<SocketAddr>,
    /// Check the settings, the files and issuers that they name, and the store; then exit
    #[arg(long)]
    check: bool,
}

impl Args {
    pub(super) fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let config = self.config(cx)?;
        let _telemetry = telemetry::init(&config)?;
        // Tokio starts a thread for each CPU that the affinity mask and the cgroup allow.
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
        let outcome = if self.check {
            runtime.block_on(check(cx, &config))
        } else {
            runtime.block_on(serve(cx, config))
        };
        runtime.shutdown_background();
        outcome.map(|()| ExitCode::SUCCESS)
    }

    fn config(&self, cx: &Context) -> anyhow::Result<Config> {
        let text = |address: Option<SocketAddr>| address.map(|address| address.to_string());
        let flags = [
            ("--store", "store.url", self.store.clone()),
            ("--listen", "server.listen", text(self.listen)),
            ("--internal-listen", "server.internal_listen", text(self.internal_listen)),
        ];
        let given = flags
            .into_iter()
            .filter_map(|(name, setting, value)| Some(Flag { name, setting, value: value? }));
        let mut sources = cx.sources.clone();
        sources.flags.extend(given);
        Ok(Config::load(&sources, Purpose::Serving)?)
    }
}

async fn serve(cx: &Context, config: Config) -> anyhow::Result<()> {
    let mut signals = Signals::listen().context("cannot listen for signals")?;
    raise_open_file_limit();
    let gateway = tokio::select! {
        gateway = Gateway::start(config.clone()) => gateway?,
        () = signals.next() => return Ok(()),
    };
    let running = async {
        announce(cx, &config, &gateway, &gateway.warmed().await?)?;
        std::future::pending().await
    };
    let outcome = tokio::select! {
        failed = running => failed,
        () = signals.next() => Ok(()),
    };
    tracing::info!("shutting down");
    tokio::select! {
        () = gateway.shutdown() => outcome,
        () = signals.next() => anyhow::bail!("stopped by a second signal, with work unfinished"),
    }
}

/// Runs every startup check without listening, and also fetches the issuers' keys.
async fn check(cx: &Context, config: &Config) -> anyhow::Result<()> {
    let warnings = Gateway::check(config).await?;
    let issuers = Authenticator::check_issuers(config, Arc::new(SystemClock)).await?;
    let listed = issuers.iter().map(|(issuer, keys)| json!({"issuer": issuer, "keys": keys}));
    let result = json!({"ok": true, "issuers": listed.collect::<Vec<_>>(), "warnings": warnings});
    cx.out.result(&result, |text| {
        text.line("ok: the settings, and the files that they name, are valid");
        text.line("ok: the store is reachable, and honours conditional writes");
        for (issuer, keys) in issuers {
            text.line(format_args!("ok: {issuer} has {}", counted(keys, "signing key")));
        }
        warnings.iter().for_each(|warning| text.line(format_args!("warning: {warning}")));
    })
}

/// Each connection takes a file descriptor, and the usual soft limit is only 1024.
fn raise_open_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
        if let Err(cause) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
            tracing::debug!("cannot raise the limit on open files: {cause}");
        }
    }
}

/// The signals that ask the gateway to stop.
#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn listen() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn listen() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
