//! How near the gateway runs to the hardware's limits: `cargo bench [-- PART... FILE...]`.
//!
//! It drives the real binary over loopback. Machines are noisy, so each figure is a ratio to
//! something measured beside it. It reads `/proc`, and so needs Linux. `docs/performance.md` says
//! what each part measures.

mod bounds;
mod console;
mod fleet;
mod hosting;
mod input;
mod peers;
mod plan;
mod process;
mod publication;
mod relay;
mod warm;

use anyhow::Context;

use self::input::Input;

const PARTS: &[&str] = &[
    "publication",
    "warm",
    "hosting",
    "fleet",
    "peers",
    "scaling",
    "identities",
    "flood",
    "bombs",
    "console",
    "plan",
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let (parts, files): (Vec<_>, Vec<_>) = arguments.partition(|word| PARTS.contains(&&**word));
    let inputs = match &files[..] {
        [] => Input::standard()?,
        files => files.iter().map(|file| Input::read(file)).collect::<Result<_, _>>()?,
    };
    let largest = inputs.iter().max_by_key(|input| input.bytes.len()).context("no input")?;

    for part in
        PARTS.iter().copied().filter(|part| parts.is_empty() || parts.iter().any(|p| p == part))
    {
        println!("\n## {part}\n");
        match part {
            "publication" => publication::report(&inputs).await?,
            "warm" => warm::report(largest).await?,
            "hosting" => hosting::report().await?,
            "fleet" => fleet::report().await?,
            "peers" => peers::report(&inputs).await?,
            "scaling" => publication::report_scaling().await?,
            "identities" => bounds::report_identities().await?,
            "flood" => bounds::report_flood(largest).await?,
            "bombs" => bounds::report_bombs().await?,
            "plan" => plan::report(&inputs)?,
            _ => console::report(&inputs).await?,
        }
    }
    Ok(())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn mebibytes(bytes: usize) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}
