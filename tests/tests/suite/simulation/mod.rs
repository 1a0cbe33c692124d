//! Runs three replicas and their callers for days on a paused clock, and checks them against a model
//! of the guarantees.
//!
//! A seed determines everything: every call, delay, fault and crash, and each clock's skew.

mod callers;
mod fault_mode;
mod hosting;
mod model;
mod store;
mod world;

use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use self::model::Report;
use self::world::{PlantedBug, Scenario, World};

const TRACE_LINES_SHOWN: usize = 80;

/// Situations that the default seeds must reach. Otherwise the checks on them would never run.
const SITUATIONS: &[&str] = &[
    "a publisher lost its race",
    "a commit's outcome was unknown",
    "a stale descriptor was served in time",
    "a warm request was answered",
    "a descriptor was served in an outage",
    "a request was refused in an outage",
    "a request died with its replica",
    "a URL was renewed",
    "a URL outlived its generation",
    "a lease passed on",
    "a generation was renewed",
    "a generation was invalidated",
    "a generation was expired",
    "a generation was damaged",
    "a record was reaped",
    "an object was collected",
    "a generation was invalidated during a check",
    "an apply won",
    "an apply lost its race",
    "a copy was collected",
];

const HOSTING_SITUATIONS: &[&str] = &[
    "an apply changed the hosted wire",
    "an attached client saw a change",
    "a client was told of a withdrawal",
    "a namespace was purged",
    "a hosted catalog was served despite a fault",
];

fn simulate(scenario: Scenario, seed: u64, bug: PlantedBug) -> Report {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    runtime.block_on(World::run(scenario, seed, bug))
}

/// `PUBGATE_TEST_SEEDS` is one seed, or a range such as `0..10000`.
fn chosen_seeds() -> Option<Range<u64>> {
    let text = std::env::var("PUBGATE_TEST_SEEDS").ok().filter(|text| !text.is_empty())?;
    let number = |text: &str| text.trim().parse().expect("PUBGATE_TEST_SEEDS: give 7 or 0..10000");
    Some(match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    })
}

#[test]
fn every_seed_keeps_the_guarantees() {
    run_seeds(Scenario::Publishing, 0..200, SITUATIONS);
}

#[test]
fn every_seed_keeps_the_hosting_promises() {
    run_seeds(Scenario::Hosting, 0..60, HOSTING_SITUATIONS);
}

/// Runs the chosen seeds, or else the `default` ones, which must reach every one of `required`.
fn run_seeds(scenario: Scenario, default: Range<u64>, required: &[&str]) {
    let seeds = chosen_seeds().unwrap_or(default.clone());
    assert!(!seeds.is_empty(), "PUBGATE_TEST_SEEDS names no seed");
    let (next, seen) = (AtomicU64::new(seeds.start), Mutex::new(BTreeSet::new()));
    let failures = Mutex::new(Vec::new());
    let work = || {
        while let seed = next.fetch_add(1, Ordering::Relaxed)
            && seed < seeds.end
        {
            let (violation, trace) =
                match catch_unwind(|| simulate(scenario, seed, PlantedBug::None)) {
                    Ok(Report { violation, trace, situations }) => {
                        seen.lock().extend(situations);
                        (violation, trace)
                    }
                    Err(_) => (Some("it panicked".to_owned()), Vec::new()),
                };
            if let Some(violation) = violation {
                eprintln!("PUBGATE_TEST_SEEDS={seed}: {violation}");
                failures.lock().push((seed, trace));
            }
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().unwrap().get())
            .for_each(|_| drop(scope.spawn(work)));
    });

    let failures = failures.into_inner();
    if let Some((seed, trace)) = failures.iter().min() {
        let shown = if seeds.end - seeds.start == 1 { usize::MAX } else { TRACE_LINES_SHOWN };
        let trace = trace[trace.len().saturating_sub(shown)..].join("\n");
        panic!("{trace}\n{} of {seeds:?} failed; the first is seed {seed}", failures.len());
    }
    if seeds == default {
        let seen = seen.into_inner();
        let missed: Vec<_> = required.iter().filter(|&&name| !seen.contains(name)).collect();
        assert!(missed.is_empty(), "no seed reached {missed:?}");
    }
}

#[test]
fn a_seed_repeats_exactly() {
    for scenario in [Scenario::Publishing, Scenario::Hosting] {
        let trace = |seed| simulate(scenario, seed, PlantedBug::None).trace;
        for seed in 0..3 {
            assert_eq!(trace(seed), trace(seed));
        }
        assert_ne!(trace(0), trace(1));
    }
}

fn assert_caught(scenario: Scenario, bug: PlantedBug, guarantee: &str) {
    let mut violations = (0..40).filter_map(|seed| simulate(scenario, seed, bug).violation);
    assert!(violations.any(|violation| violation.starts_with(guarantee)), "{bug:?} went unnoticed");
}

#[test]
fn a_commit_made_unconditional_is_caught() {
    assert_caught(Scenario::Publishing, PlantedBug::UnconditionalCommits, "guarantee 2");
}

#[test]
fn a_collector_that_runs_early_is_caught() {
    assert_caught(Scenario::Publishing, PlantedBug::EarlyCollector, "guarantee 4");
    assert_caught(Scenario::Publishing, PlantedBug::EarlyCollector, "guarantee 5");
}

#[test]
fn a_replica_that_trusts_its_cache_for_too_long_is_caught() {
    assert_caught(Scenario::Publishing, PlantedBug::SlowRevalidation, "guarantee 6");
    assert_caught(Scenario::Hosting, PlantedBug::SlowRevalidation, "guarantee 9");
}
