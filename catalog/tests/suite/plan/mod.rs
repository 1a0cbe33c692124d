//! Plans: each edit gives one step, and every difference is in some step.

mod dependents;
mod edits;
mod meaning;
mod properties;
mod snapshots;
mod widening;

use pubgate_catalog::plan::Plan;
use pubgate_catalog::{Catalog, Wire, decode, description};

fn legacy() -> Wire {
    "vgi.v2/2.2".parse().unwrap()
}

/// A description as a reader would get it: built, encoded and decoded.
fn described(text: &str, wire: Wire) -> Catalog {
    let built = description::build(text, Some(wire))
        .unwrap_or_else(|error| panic!("{}\n{text}", error.render("the description")));
    decode(&built.bytes, wire).unwrap()
}

/// Each step as `class id`.
fn outline(plan: &Plan) -> Vec<String> {
    plan.steps.iter().map(|step| format!("{} {}", step.class, step.id)).collect()
}
