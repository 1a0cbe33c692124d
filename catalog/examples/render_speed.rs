//! Times what hosting a catalog needs: rendering it for other wires, and answering calls from it.
//!
//! `cargo run --release -p pubgate-catalog --example render_speed -- FILE|TABLES [WIRE]`
//!
//! The catalog is an uncompressed envelope, or a generated one with that many tables. Naming one wire
//! also gives the peak memory of rendering for it.

mod measure;

use std::error::Error;

use measure::{fastest, peak_memory};
use pubgate_catalog::rpc::server::{Method, Query, Snapshot};
use pubgate_catalog::translate::{losses, read_profiles, render};
use pubgate_catalog::{Wire, check, decode, detect_wire, reply, rpc, synthetic};

const ROUNDS: usize = 5;
const CALLS: usize = 10_000;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let source = arguments.next().ok_or("usage: render_speed FILE|TABLES [WIRE]")?;
    let only: Option<Wire> = arguments.next().map(|wire| wire.parse()).transpose()?;
    let envelope = match source.parse() {
        Ok(tables) => synthetic::catalog(tables, Wire::REFERENCE),
        Err(_) => std::fs::read(source)?,
    };
    let (from, profiles) = (detect_wire(&envelope)?, read_profiles());
    let render = |to| render(&envelope, from, to, &profiles, 1, usize::MAX);
    println!("{from}, {:.1} MB", megabytes(envelope.len()));

    for to in Wire::all().filter(|wire| only.is_none_or(|only| only == *wire)) {
        let before = peak_memory();
        let bytes = render(to)?.bytes;
        if let (Some(_), Some(before), Some(after)) = (only, before, peak_memory()) {
            let ratio = (after - before) / bytes.len() as f64;
            println!("peak memory beyond the input: {ratio:.2} times the result");
        }
        println!(
            "to {to}: {:.1} MB, render {:.1?}; then check {:.1?}, compress {:.1?}",
            megabytes(bytes.len()),
            fastest(ROUNDS, || render(to)),
            fastest(ROUNDS, || check(&bytes, to)),
            fastest(ROUNDS, || zstd::bulk::compress(&bytes, 1)),
        );
    }

    let catalog = decode(&envelope, from)?;
    let all_losses = || Wire::all().map(|to| losses(&catalog, from, to).len()).collect::<Vec<_>>();
    println!("losses for every wire: {:?} in {:.1?}", all_losses(), fastest(ROUNDS, all_losses));

    let shared: std::sync::Arc<[u8]> = envelope.as_slice().into();
    let snapshot = Snapshot::new(shared.clone(), from)?;
    let indexing = fastest(ROUNDS, || Snapshot::new(shared.clone(), from));
    println!("snapshot: {indexing:.1?}, {:.2} MB of index", megabytes(snapshot.index_bytes()));

    let table = catalog.tables.last().ok_or("the catalog has no table")?;
    let query = Query::Table(table.schema_path.clone(), table.name.clone());
    let request = rpc::contents_request(from, b"handle", Some("1-etag"));
    let decode = || Method::find(from.protocol(), rpc::CONTENTS)?.decode(&request);
    decode()?;
    println!("decode a request: {:.2?}", fastest(CALLS, decode));
    println!("write not_modified: {:.2?}", fastest(CALLS, || reply::not_modified(1, "1-etag")));
    println!("answer table_get: {:.2?}", fastest(CALLS, || snapshot.answer(&query)));
    Ok(())
}

fn megabytes(bytes: usize) -> f64 {
    bytes as f64 / 1e6
}
