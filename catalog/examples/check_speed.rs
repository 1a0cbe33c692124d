//! Times `check` on an uncompressed envelope, in SHA-256 passes over the same bytes.
//!
//! `cargo run --release -p pubgate-catalog --example check_speed -- FILE [ROUNDS]`

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use pubgate_catalog::{check, detect_wire};
use sha2::{Digest, Sha256};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let envelope = std::fs::read(arguments.next().ok_or("usage: check_speed FILE [ROUNDS]")?)?;
    let rounds = arguments.next().map_or(Ok(20), |rounds| rounds.parse())?;
    let wire = detect_wire(&envelope)?;

    let before = peak_memory();
    let summary = check(&envelope, wire)?;
    println!(
        "{wire}, {} bytes, {:?}, {} warnings",
        envelope.len(),
        summary.counts,
        summary.warnings.len()
    );
    if let (Some(before), Some(after)) = (before, peak_memory()) {
        println!(
            "peak memory beyond the input: {:.3} times the envelope",
            (after - before) / envelope.len() as f64
        );
    }

    // The fastest round is the one least disturbed by other work.
    let (mut pass, mut checking) = (Duration::MAX, Duration::MAX);
    for _ in 0..rounds {
        pass = pass.min(time(|| Sha256::digest(&envelope)));
        checking = checking.min(time(|| check(&envelope, wire)));
    }
    println!(
        "pass {pass:.1?}, check {checking:.1?}: {:.2} passes",
        checking.div_duration_f64(pass)
    );
    Ok(())
}

fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    black_box(work());
    start.elapsed()
}

/// The most bytes that this process has had resident, where Linux tells.
fn peak_memory() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"))?;
    Some(kibibytes.parse::<f64>().ok()? * 1024.0)
}
