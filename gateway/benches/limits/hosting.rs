//! Hosted catalogs: the rate of warm calls beside that of descriptors, and the cost of a first
//! rendering beside that of a cold publication.

use std::time::Instant;

use anyhow::{Context, bail};
use bytes::Bytes;
use pubgate_catalog::profiles::Capabilities;
use pubgate_catalog::reply::{self, Reply};
use pubgate_catalog::{Header, Wire, rpc};
use serde_json::{Value, json};

use crate::input::Input;
use crate::process::{Server, on_core, timed};
use crate::warm::wrk;
use crate::{mebibytes, median};

const ROUNDS: usize = 3;
const PUBLICATION: &str = "/v1/catalogs/bench/publication";

pub(crate) async fn report() -> anyhow::Result<()> {
    rates().await?;
    renderings().await
}

/// The gateway has core 0 to itself, and the load comes from core 1.
async fn rates() -> anyhow::Result<()> {
    println!("| Tables | Call | A second | Of the descriptor's rate |\n|--:|---|--:|--:|");
    for tables in [100, 10_000] {
        let input = Input::generate(tables, "vgi.v2/2.2")?;
        let (wire, server) = (input.wire, Server::start_on_one_core("memory://").await?);
        deploy(&server, &input).await?;
        timed(server.put(&input, 0), 201).await?;
        let handle = attach(&server, wire).await?;
        let etag = Header::read(&contents(&server, wire, &handle).await?)?.etag;
        let catalog = pubgate_catalog::decode(&input.bytes, wire)?;
        let last = catalog.tables.last().context("no table")?;
        let table_get = "catalog_table_get";
        let calls = [
            ("not_modified", rpc::CONTENTS, rpc::contents_request(wire, &handle, etag.as_deref())),
            ("pointer", rpc::CONTENTS, rpc::contents_request(wire, &handle, None)),
            (
                "table_get",
                table_get,
                rpc::table_request(wire, table_get, &handle, &last.schema_path[0], &last.name),
            ),
        ];
        for (name, method, body) in calls {
            if name == "pointer" && tables == 100 {
                continue;
            }
            call(&server, wire, method, body.clone()).await?;
            let escaped: String = body.iter().map(|byte| format!("\\{byte}")).collect();
            let script = tempfile::NamedTempFile::new()?;
            std::fs::write(&script, format!("wrk.method = 'POST'\nwrk.body = '{escaped}'"))?;
            let [mut rates, mut ratios] = [const { Vec::new() }; 2];
            for _ in 0..ROUNDS {
                let mut posting = on_core(1, "wrk");
                posting.arg("-s").arg(script.path());
                let rate =
                    wrk(posting, 32, &url(&server, wire, method), &server.token).await?.per_second;
                let descriptors =
                    wrk(on_core(1, "wrk"), 32, &server.publication(&input, 0), &server.token);
                ratios.push(rate / descriptors.await?.per_second);
                rates.push(rate);
            }
            println!("| {tables} | {name} | {:.0} | {:.2} |", median(rates), median(ratios));
        }
    }
    Ok(())
}

/// Each rendering is made by a fresh process, which first downloads the applied catalog.
async fn renderings() -> anyhow::Result<()> {
    println!(
        "\n| Applied | MB | Client | MB | Rendering, ms | Cold, ms | Ratio | Extra MiB | Of the larger |"
    );
    println!("|---|--:|---|--:|--:|--:|--:|--:|--:|");
    let cases = [
        (1000, "vgi.v3/3.0", "vgi.v3/3.4"),
        (1000, "vgi.v3/3.0", "vgi.v2/2.2"),
        (9000, "vgi.v2/2.2", "vgi.v3/3.4"),
    ];
    for (tables, from, to) in cases {
        let (input, wire) = (Input::generate(tables, from)?, to.parse()?);
        let ([mut rendering, mut cold], mut memory, mut size) = ([const { Vec::new() }; 2], 0, 0);
        for _ in 0..ROUNDS {
            let directory = tempfile::tempdir()?;
            let store = |name| format!("file://{}/{name}", directory.path().display());
            deploy(&Server::start(&store("hosted")).await?, &input).await?;
            let server = Server::start(&store("hosted")).await?;
            let (before, began) = (server.reset_peak_memory()?, Instant::now());
            let handle = attach(&server, wire).await?;
            call(&server, wire, rpc::CONTENTS, rpc::contents_request(wire, &handle, None)).await?;
            rendering.push(began.elapsed().as_secs_f64() * 1e3);
            memory = memory.max(server.peak_memory()? - before);

            let result = Input::new(String::new(), contents(&server, wire, &handle).await?)?;
            size = result.bytes.len();
            cold.push(
                timed(Server::start(&store("cold")).await?.put(&result, 0), 201).await? * 1e3,
            );
        }
        let (rendering, cold) = (median(rendering), median(cold));
        println!(
            "| {from} | {:.0} | {to} | {:.0} | {rendering:.0} | {cold:.0} | {:.1} | {:.0} | {:.1} |",
            input.bytes.len() as f64 / 1e6,
            size as f64 / 1e6,
            rendering / cold,
            mebibytes(memory),
            memory as f64 / size.max(input.bytes.len()) as f64,
        );
    }
    Ok(())
}

async fn deploy(server: &Server, Input { bytes, wire, version, .. }: &Input) -> anyhow::Result<()> {
    let path = format!("{PUBLICATION}?revision=r1&version={version}&wire={wire}&scope=public");
    let published: Value =
        server.public(reqwest::Method::PUT, &path).body(bytes.clone()).send().await?.json().await?;
    let identity = json!({"revision": "r1", "version": version, "wire": wire, "scope": "public"});
    let apply =
        json!({"identity": identity, "sha256": published["sha256"], "expected_sequence": 0});
    timed(server.public(reqwest::Method::POST, "/v1/catalogs/bench/apply").json(&apply), 200)
        .await
        .map(drop)
}

fn url(server: &Server, wire: Wire, method: &str) -> String {
    format!("{}/vgi/public/{}/{method}", server.url, wire.protocol())
}

async fn call(server: &Server, wire: Wire, method: &str, body: Vec<u8>) -> anyhow::Result<Reply> {
    let request = server.http.post(url(server, wire, method)).bearer_auth(&server.token);
    match reply::read(&request.body(body).send().await?.bytes().await?)? {
        Reply::Error { message, .. } => bail!("{method}: {message}"),
        reply => Ok(reply),
    }
}

async fn attach(server: &Server, wire: Wire) -> anyhow::Result<Vec<u8>> {
    let request = rpc::attach_request_offering(wire, "bench", &[], &Capabilities::client_offer());
    let Reply::Result(cell) = call(server, wire, rpc::ATTACH, request).await? else {
        bail!("no attach result")
    };
    Ok(rpc::attach_result(&cell, wire)?.attach_opaque_data)
}

/// The envelope that an attached client gets.
async fn contents(server: &Server, wire: Wire, handle: &[u8]) -> anyhow::Result<Vec<u8>> {
    match call(server, wire, rpc::CONTENTS, rpc::contents_request(wire, handle, None)).await? {
        Reply::Result(cell) => Ok(reply::envelope(&cell)),
        Reply::Pointer { url, .. } => {
            let frame: Bytes = server.http.get(url).send().await?.bytes().await?;
            Ok(zstd::decode_all(&frame[..])?)
        }
        _ => bail!("no contents"),
    }
}
