//! Warm lookups: their rate beside nginx's, and their tail latency while large publications run.

use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, ensure};
use futures::FutureExt;
use tokio::process::{Child, Command};

use crate::input::Input;
use crate::median;
use crate::process::{Server, await_url, free_addresses, on_core, timed};

const ROUNDS: usize = 3;
/// A tail varies far more between rounds than a rate does.
const TAIL_ROUNDS: usize = 9;
const SECONDS: u64 = 3;

pub(crate) struct Load {
    pub(crate) per_second: f64,
    pub(crate) p99_micros: f64,
}

/// One load's 99th percentiles in microseconds, a value for each round.
#[derive(Default)]
struct Tails {
    idle: Vec<f64>,
    busy: Vec<f64>,
    publications: usize,
}

pub(crate) async fn report(large: &Input) -> anyhow::Result<()> {
    for tool in ["wrk", "nginx", "taskset"] {
        if Command::new(tool).arg("-h").output().await.is_err() {
            println!("Not measured: `{tool}` is not installed.");
            return Ok(());
        }
    }
    let small = Input::generate(10, "vgi.v3/3.2")?;
    rate(&small).await?;
    tail(&small, large).await
}

/// Each server has core 0 to itself, and the load comes from core 1.
async fn rate(input: &Input) -> anyhow::Result<()> {
    let server = Server::start_on_one_core("memory://").await?;
    timed(server.put(input, 0), 201).await?;
    let directory = tempfile::tempdir()?;
    let descriptor = server.get(input, 0).send().await?.bytes().await?;
    let (_nginx, file_url) = nginx(on_core(0, "nginx"), directory.path(), &descriptor).await?;

    let [mut ours, mut theirs, mut ratios] = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        let url = server.publication(input, 0);
        let gateway = wrk(on_core(1, "wrk"), 32, &url, &server.token).await?.per_second;
        let file = wrk(on_core(1, "wrk"), 32, &file_url, &server.token).await?.per_second;
        ours.push(gateway);
        theirs.push(file);
        ratios.push(gateway / file);
    }
    let (ours, theirs, ratio) = (median(ours), median(theirs), median(ratios));
    println!("Descriptors a second on one core: {ours:.0}; nginx: {theirs:.0}; ratio {ratio:.2}\n");
    Ok(())
}

async fn tail(small: &Input, large: &Input) -> anyhow::Result<()> {
    let server = Server::start("memory://").await?;
    timed(server.put(small, 0), 201).await?;
    let url = server.publication(small, 0);
    let directory = tempfile::tempdir()?;
    let descriptor = server.get(small, 0).send().await?.bytes().await?;
    let (_nginx, file_url) = nginx(Command::new("nginx"), directory.path(), &descriptor).await?;
    let mut loads = [
        ("One request after another", None, &url),
        ("wrk, 1 connection", Some(1), &url),
        ("wrk, 1 connection, to nginx", Some(1), &file_url),
        ("wrk, 16", Some(16), &url),
    ]
    .map(|load| (load, Tails::default()));
    let mut mark = 0;
    // The loads take turns, so that a change in the machine's speed affects them all alike.
    for _ in 0..TAIL_ROUNDS {
        for ((_, connections, url), tails) in &mut loads {
            let lookups = || match *connections {
                Some(count) => wrk(Command::new("wrk"), count, url, &server.token).boxed(),
                None => one_after_another(url.to_owned(), server.token.clone()).boxed(),
            };
            tails.idle.push(lookups().await?.p99_micros);
            let load = tokio::spawn(lookups());
            while !load.is_finished() {
                mark += 1;
                let put = server.put_as(&server.token, large, mark).body(large.marked(mark)?);
                timed(put, 201).await?;
                tails.publications += 1;
            }
            tails.busy.push(load.await??.p99_micros);
        }
    }
    println!("| Load | Idle p99, µs | While publishing, µs | Ratio | Publications |");
    println!("|---|--:|--:|--:|--:|");
    for ((name, ..), Tails { idle, busy, publications }) in loads {
        let (idle, busy) = (median(idle), median(busy));
        println!("| {name} | {idle:.0} | {busy:.0} | {:.1} | {publications} |", busy / idle);
    }
    Ok(())
}

/// Sends requests one after another from its own thread, and times each. wrk reports a longer tail,
/// because it also counts the requests that a stall kept it from sending.
async fn one_after_another(url: String, token: String) -> anyhow::Result<Load> {
    let lookups = async move {
        let (http, began) = (reqwest::Client::builder().no_proxy().build()?, Instant::now());
        let mut times = Vec::new();
        while began.elapsed().as_secs() < SECONDS {
            times.push(timed(http.get(&url).bearer_auth(&token), 200).await? * 1e6);
        }
        times.sort_by(f64::total_cmp);
        let per_second = times.len() as f64 / SECONDS as f64;
        Ok(Load { per_second, p99_micros: times[times.len() * 99 / 100] })
    };
    let run =
        || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(lookups);
    tokio::task::spawn_blocking(run).await?
}

pub(crate) fn wrk(
    mut command: Command,
    connections: u32,
    url: &str,
    token: &str,
) -> impl Future<Output = anyhow::Result<Load>> + use<> {
    command.args(["-t1", &format!("-c{connections}"), &format!("-d{SECONDS}s"), "--latency", "-H"]);
    command.args([&format!("Authorization: Bearer {token}"), url]).kill_on_drop(true);
    async move {
        let report = String::from_utf8(command.output().await?.stdout)?;
        ensure!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "{report}");
        let field = |label| {
            let value = report.lines().find_map(|line| line.trim().strip_prefix(label));
            value.map(str::trim).with_context(|| format!("wrk gave no {label}: {report}"))
        };
        Ok(Load {
            per_second: field("Requests/sec:")?.parse()?,
            p99_micros: humantime::parse_duration(field("99%")?)?.as_secs_f64() * 1e6,
        })
    }
}

/// One nginx process that serves `body` from a file, with no access log.
async fn nginx(
    mut command: Command,
    directory: &Path,
    body: &[u8],
) -> anyhow::Result<(Child, String)> {
    let [address, _] = free_addresses()?;
    let settings = format!(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
         http {{ access_log off; keepalive_requests 1000000; server {{ listen {address}; root .; }} }}"
    );
    std::fs::write(directory.join("nginx.conf"), settings)?;
    std::fs::write(directory.join("descriptor.json"), body)?;
    command.args(["-c", "nginx.conf", "-p"]).arg(directory).stderr(Stdio::null());
    let (child, url) =
        (command.kill_on_drop(true).spawn()?, format!("http://{address}/descriptor.json"));
    await_url(&url).await?;
    Ok((child, url))
}
