//! Times a cold publication, a publication of known bytes and a recovery, each on a fresh process.
//! The unit is one SHA-256 of the envelope.

use crate::input::Input;
use crate::process::{Server, timed};
use crate::{mebibytes, median};

const ROUNDS: usize = 7;

/// The median times over the rounds, and the highest memory.
pub(crate) struct Figures {
    pub(crate) pass_seconds: f64,
    pub(crate) cold: f64,
    known: f64,
    pub(crate) recovery: Option<f64>,
    peak_memory: usize,
}

pub(crate) async fn report(inputs: &[Input]) -> anyhow::Result<()> {
    let directory = tempfile::tempdir()?;
    let local = format!("file://{}", directory.path().display());
    let mut stores = vec!["memory://".to_owned(), local];
    stores.extend(std::env::var("PUBGATE_TEST_STORE"));

    println!(
        "| Input | MB | Pass, ms | Store | Cold | Known bytes | Recovery | Peak MiB | Of the envelope |"
    );
    println!("|---|--:|--:|---|--:|--:|--:|--:|--:|");
    for input in inputs {
        for store in &stores {
            let Figures { pass_seconds, cold, known, recovery, peak_memory } =
                measure(input, store).await?;
            println!(
                "| {} | {:.0} | {:.0} | {} | {cold:.1} | {known:.1} | {} | {:.0} | {:.2} |",
                input.name,
                input.bytes.len() as f64 / 1e6,
                pass_seconds * 1e3,
                store.split(':').next().unwrap_or(store),
                recovery.map_or(String::new(), |passes| format!("{passes:.1}")),
                mebibytes(peak_memory),
                peak_memory as f64 / input.bytes.len() as f64,
            );
        }
    }
    Ok(())
}

pub(crate) async fn report_scaling() -> anyhow::Result<()> {
    println!("| Input | MB | Cold, ms | Cold, passes | Peak MiB |\n|---|--:|--:|--:|--:|");
    for tables in [400, 4000] {
        let input = Input::generate(tables, "vgi.v3/3.2")?;
        let Figures { pass_seconds, cold, peak_memory, .. } = measure(&input, "memory://").await?;
        let (size, millis) = (input.bytes.len() as f64 / 1e6, cold * pass_seconds * 1e3);
        let peak = mebibytes(peak_memory);
        println!("| {} | {size:.0} | {millis:.0} | {cold:.1} | {peak:.0} |", input.name);
    }
    Ok(())
}

pub(crate) async fn measure(input: &Input, store: &str) -> anyhow::Result<Figures> {
    let lasting = store != "memory://";
    let [mut passes, mut cold, mut known, mut recovery] = [const { Vec::new() }; 4];
    let mut peak_memory = 0;
    for _ in 0..ROUNDS {
        let empty = format!("{}/bench-{:x}", store.trim_end_matches('/'), rand::random::<u64>());
        let store = if lasting { &empty } else { store };
        let server = Server::start(store).await?;
        let pass = input.pass().min(input.pass());
        passes.push(pass);
        cold.push(timed(server.put(input, 1), 201).await? / pass);
        peak_memory = peak_memory.max(server.peak_memory()?);
        known.push(timed(server.put(input, 2), 201).await? / pass);
        drop(server);
        if lasting {
            let server = Server::start(store).await?;
            recovery.push(timed(server.get(input, 1), 200).await? / pass);
        }
    }
    Ok(Figures {
        pass_seconds: median(passes),
        cold: median(cold),
        known: median(known),
        recovery: lasting.then(|| median(recovery)),
        peak_memory,
    })
}
