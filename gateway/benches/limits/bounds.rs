//! Checks three bounds: cost as the number of identities grows, memory under a flood of uploads,
//! and the time to refuse a decompression bomb.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::{Duration, Instant};

use flate2::Compression;
use flate2::write::GzEncoder;
use futures::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};

use crate::input::Input;
use crate::process::{Server, timed, token};
use crate::{mebibytes, median};

const UPLOADERS: u32 = 32;

pub(crate) async fn report_identities() -> anyhow::Result<()> {
    let input = Input::generate(1, "vgi.v2/2.2")?;
    let server = Server::start("memory://").await?;
    println!(
        "| Identities | Warm, µs | Uncached, µs | List, s | List, extra MiB | Dry gc, s | Dry gc, extra MiB |"
    );
    println!("|--:|--:|--:|--:|--:|--:|--:|");
    let mut published = 0;
    for count in [10_000, 100_000] {
        let puts = stream::iter(published..count).map(|n| timed(server.put(&input, n), 201));
        puts.buffer_unordered(16).try_for_each(async |_| Ok(())).await?;
        published = count;

        let [mut uncached, mut warm] = [const { Vec::new() }; 2];
        for n in (0..count).step_by(count as usize / 2000) {
            uncached.push(timed(server.get(&input, n), 200).await? * 1e6);
            warm.push(timed(server.get(&input, n), 200).await? * 1e6);
        }
        let list = walk(&server, |cursor| {
            server.admin(Method::GET, "publications").query(&[("cursor", cursor)])
        });
        let list = list.await?;
        let gc = walk(&server, |cursor| {
            server.admin(Method::POST, "gc").json(&json!({"dry_run": true, "cursor": cursor}))
        });
        println!(
            "| {count} | {:.0} | {:.0} | {list} | {} |",
            median(warm),
            median(uncached),
            gc.await?
        );
    }
    Ok(())
}

/// Requests every page of a job, and returns its seconds and extra memory as two table cells.
async fn walk(
    server: &Server,
    page: impl Fn(Option<&str>) -> reqwest::RequestBuilder,
) -> anyhow::Result<String> {
    let (before, began) = (server.reset_peak_memory()?, Instant::now());
    let mut last = Value::Null;
    while last.is_null() || last["next_cursor"].is_string() {
        last = page(last["next_cursor"].as_str()).send().await?.error_for_status()?.json().await?;
    }
    let extra = mebibytes(server.peak_memory()?.saturating_sub(before));
    Ok(format!("{:.2} | {extra:.1}", began.elapsed().as_secs_f64()))
}

/// Uploads many envelopes at once, each different and from a different subject, while a reader
/// keeps looking one up.
pub(crate) async fn report_flood(large: &Input) -> anyhow::Result<()> {
    let small = Input::generate(10, "vgi.v3/3.2")?;
    let server = Server::start("memory://").await?;
    timed(server.put(&small, 0), 201).await?;
    let mut uploads = Vec::new();
    for n in 1..=UPLOADERS {
        uploads
            .push(server.put_as(&token(&n.to_string())?, large, n).body(large.marked(n)?).send());
    }
    let uploads = tokio::spawn(futures::future::try_join_all(uploads));
    let mut lookups = Vec::new();
    while !uploads.is_finished() {
        lookups.push(timed(server.get(&small, 0), 200).await? * 1e3);
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    let mut statuses = BTreeMap::new();
    for response in uploads.await?? {
        *statuses.entry(response.status().as_u16()).or_insert(0) += 1;
    }
    let peak = mebibytes(server.peak_memory()?);
    println!("{UPLOADERS} uploads of {} at once, by status: {statuses:?}", large.name);
    println!("Peak memory: {peak:.0} MiB");
    println!(
        "Warm lookups meanwhile: {}, all 200, median {:.1} ms",
        lookups.len(),
        median(lookups)
    );
    Ok(())
}

/// Uploads bodies that inflate to 4 GiB of zeros, in frames that do not announce their size.
pub(crate) async fn report_bombs() -> anyhow::Result<()> {
    let (input, zeros) = (Input::generate(1, "vgi.v3/3.2")?, vec![0; 64 << 20]);
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(&zeros)?;
    let server = Server::start("memory://").await?;
    for (encoding, frame) in [("zstd", zstd::encode_all(&zeros[..], 1)?), ("gzip", gzip.finish()?)]
    {
        let put = server.put_unsized(&server.token, &input, 1).header("content-encoding", encoding);
        let millis = timed(put.body(frame.repeat(64)), 413).await? * 1e3;
        println!("A {encoding} bomb gets 413 in {millis:.0} ms");
    }
    Ok(())
}
