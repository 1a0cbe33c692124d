//! Times `check` on an uncompressed envelope, and compares it with reading the same streams through
//! `arrow-ipc`. The unit is a pass: one SHA-256 of the envelope, computed as the gateway does.
//!
//! `cargo run --release -p pubgate-catalog --example check_speed -- FILE [ROUNDS]`

mod measure;

use std::error::Error;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamDecoder;
use aws_lc_rs::digest::{SHA256, digest};
use measure::{fastest, peak_memory};
use pubgate_catalog::{check, decode, detect_wire};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let envelope = std::fs::read(arguments.next().ok_or("usage: check_speed FILE [ROUNDS]")?)?;
    let envelope = Buffer::from_vec(envelope);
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

    let pass = fastest(rounds, || digest(&SHA256, &envelope));
    println!("one pass: {pass:.1?}; {} streams", read_with_arrow(envelope.clone()));
    for (what, time) in [
        (
            "check: read every stream and apply every rule",
            fastest(rounds, || check(&envelope, wire)),
        ),
        ("decode: read every stream into the model", fastest(rounds, || decode(&envelope, wire))),
        (
            "arrow-ipc: only read every stream",
            fastest(rounds, || read_with_arrow(envelope.clone())),
        ),
    ] {
        println!("{what:46} {time:8.1?} {:6.2} passes", time.div_duration_f64(pass));
    }
    Ok(())
}

/// Decodes and validates a stream and those nested in it, and gives their number. `StreamDecoder` is
/// Arrow's fastest safe reader, because it does not copy the buffers.
fn read_with_arrow(mut stream: Buffer) -> usize {
    let (mut decoder, mut streams) = (StreamDecoder::new(), 1);
    while let Some(batch) = decoder.decode(&mut stream).expect("the envelope passed the rules") {
        streams += batch.columns().iter().map(|column| read_nested(column)).sum::<usize>();
    }
    streams
}

fn read_nested(column: &dyn Array) -> usize {
    if let Some(cells) = column.as_binary_opt::<i32>() {
        let spans = cells.value_offsets().windows(2).map(|ends| (ends[0], ends[1] - ends[0]));
        spans
            .map(|(start, len)| cells.values().slice_with_length(start as usize, len as usize))
            .filter(|cell| cell.starts_with(&[0xff; 4]))
            .map(read_with_arrow)
            .sum()
    } else if let Some(list) = column.as_list_opt::<i32>() {
        read_nested(list.values())
    } else if let Some(fields) = column.as_struct_opt() {
        fields.columns().iter().map(|field| read_nested(field)).sum()
    } else {
        column.as_any_dictionary_opt().map_or(0, |dictionary| read_nested(dictionary.values()))
    }
}
