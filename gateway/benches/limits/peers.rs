//! Runs drivers of the upstream SDKs on the same envelopes as the gateway, and reports the ratios.
//!
//! A driver is a command that takes `bench FILE` and prints JSON. It is not part of this project.

use anyhow::{Context, ensure};
use serde_json::Value;
use tokio::process::Command;

use crate::input::Input;
use crate::publication::{Figures, measure};

struct Peer {
    name: &'static str,
    /// The variable that holds its command.
    variable: &'static str,
    wire: &'static str,
    /// JSON pointers to the times that add up to a cold publication, and to that of a recovery.
    cold: &'static [&'static str],
    recovery: &'static str,
    milliseconds_per_unit: f64,
}

const PEERS: [Peer; 2] = [
    Peer {
        name: "Rust SDK",
        variable: "PUBGATE_TEST_RUST_PEER",
        wire: "vgi.v3/3.0",
        cold: &["/c_cold_publish_zstd/median_ms", "/b_serving_checks/median_ms"],
        recovery: "/a_validate_zstd/median_ms",
        milliseconds_per_unit: 1.0,
    },
    Peer {
        name: "Python SDK",
        variable: "PUBGATE_TEST_PYTHON_PEER",
        wire: "vgi.v2/2.2",
        cold: &["/cold_publish_seconds"],
        recovery: "/recovery_seconds",
        milliseconds_per_unit: 1e3,
    },
];

pub(crate) async fn report(inputs: &[Input]) -> anyhow::Result<()> {
    let directory = tempfile::tempdir()?;
    let local = format!("file://{}", directory.path().display());
    let store = std::env::var("PUBGATE_TEST_STORE").unwrap_or(local);
    println!(
        "| Input | Peer | Cold, ms | The peer's | Ratio | Recovery, ms | The peer's | Ratio |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    for peer in &PEERS {
        let Ok(command) = std::env::var(peer.variable) else {
            println!("| | {} | Not measured: {} is not set |", peer.name, peer.variable);
            continue;
        };
        for input in inputs.iter().filter(|input| input.wire.as_str() == peer.wire) {
            let file = directory.path().join("envelope.arrow");
            std::fs::write(&file, &input.bytes)?;
            let script = format!("{command} bench \"$0\"");
            let output = Command::new("sh").args(["-c", &script]).arg(&file).output().await?;
            ensure!(
                output.status.success(),
                "{command}: {}",
                String::from_utf8_lossy(&output.stderr)
            );
            let report: Value = serde_json::from_slice(&output.stdout)?;
            let time = |at: &str| {
                let time = report.pointer(at).and_then(Value::as_f64);
                anyhow::Ok(
                    time.with_context(|| format!("{command} gave no {at}"))?
                        * peer.milliseconds_per_unit,
                )
            };
            let their_cold = peer.cold.iter().map(|at| time(at)).sum::<anyhow::Result<f64>>()?;
            let their_recovery = time(peer.recovery)?;
            let Figures { pass_seconds, cold, recovery, .. } = measure(input, &store).await?;
            let [cold, recovery] = [cold, recovery.context("the store must last")?]
                .map(|passes| passes * pass_seconds * 1e3);
            println!(
                "| {} | {} | {cold:.0} | {their_cold:.0} | {:.1} | {recovery:.0} | {their_recovery:.0} | {:.1} |",
                input.name,
                peer.name,
                their_cold / cold,
                their_recovery / recovery
            );
        }
    }
    Ok(())
}
