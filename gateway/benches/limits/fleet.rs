//! What identities in use cost the store: 10 and then 10,000, asked for 2,000 times a second in all.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use reqwest::{Method, RequestBuilder};
use tokio::time::{Instant, sleep_until};

use crate::input::Input;
use crate::process::{Server, timed};
use crate::relay::Relay;

const NAMESPACES: usize = 100;
const PER_SECOND: usize = 2000;
const CALLERS: usize = 8;

pub(crate) async fn report() -> anyhow::Result<()> {
    let (store, endpoint) =
        (std::env::var("PUBGATE_TEST_STORE"), std::env::var("PUBGATE_STORE__ENDPOINT"));
    let (Ok(store), Some(address)) =
        (store, endpoint.as_deref().ok().and_then(|url| url.strip_prefix("http://")))
    else {
        println!(
            "Not measured: it needs PUBGATE_TEST_STORE, and a plain-HTTP PUBGATE_STORE__ENDPOINT."
        );
        return Ok(());
    };
    let (relay, relay_url) = Relay::start(address.trim_end_matches('/').to_owned())?;
    let input = Input::generate(1, "vgi.v2/2.2")?;
    println!(
        "| Identities | GETs | Store requests | For each GET | Connections | p99, µs | GETs in an outage | Their p99, µs |"
    );
    println!("|--:|--:|--:|--:|--:|--:|--:|--:|");
    for identities in [10, 10_000] {
        let store = format!("{}/fleet-{:x}", store.trim_end_matches('/'), rand::random::<u64>());
        let server = Server::start_at(&relay_url, &store).await?;
        let request = |method, at: usize| {
            let (at, Input { version, wire, .. }) = (at % identities, &input);
            let query = format!("revision={at}&version={version}&wire={wire}&scope=public");
            server.public(
                method,
                &format!("/v1/catalogs/team{}/publication?{query}", at % NAMESPACES),
            )
        };
        let puts = stream::iter(0..identities)
            .map(|at| timed(request(Method::PUT, at).body(input.bytes.clone()), 201));
        puts.buffer_unordered(CALLERS).try_for_each(async |_| Ok(())).await?;

        let get = |at| request(Method::GET, at);
        // Each identity is first read at full speed, since its descriptor has been idle.
        let firsts = stream::iter(0..identities).map(|at| timed(get(at), 200));
        firsts.buffer_unordered(CALLERS).try_for_each(async |_| Ok(())).await?;
        ask(&get, 15).await?;
        relay.reset();
        // Objects are checked once a minute, so the longer run includes that.
        let (gets, p99) = ask(&get, if identities > 10 { 60 } else { 20 }).await?;
        let (requests, connections) = (relay.requests.load(Relaxed), relay.peak.load(Relaxed));
        relay.is_down.store(true, Relaxed);
        let (served, p99_in_outage) = ask(&get, 15).await?;
        relay.is_down.store(false, Relaxed);
        println!(
            "| {identities} | {gets} | {requests} | {:.4} | {connections} | {p99:.0} | {served}, all answered | {p99_in_outage:.0} |",
            requests as f64 / gets as f64
        );
    }
    Ok(())
}

/// Asks for the identities in turn at a fixed rate. Returns the number of requests, and their 99th
/// percentile in microseconds. Any answer but 200 is an error.
async fn ask(
    get: &impl Fn(usize) -> RequestBuilder,
    seconds: usize,
) -> anyhow::Result<(usize, f64)> {
    let began = Instant::now();
    let caller = async |first: usize| {
        let mut times = Vec::new();
        for at in (first..seconds * PER_SECOND).step_by(CALLERS) {
            sleep_until(began + Duration::from_secs(1) * at as u32 / PER_SECOND as u32).await;
            times.push(timed(get(at), 200).await? * 1e6);
        }
        anyhow::Ok(times)
    };
    let mut times = try_join_all((0..CALLERS).map(caller)).await?.concat();
    times.sort_by(f64::total_cmp);
    Ok((times.len(), times[times.len() * 99 / 100]))
}
