//! Reports the parts of a hosted catalog that are lost when it is rendered for each wire. The text
//! output shows a few examples of each kind of loss, and the JSON lists them all.

use std::collections::{BTreeMap, HashSet};

use pubgate_catalog::profiles::Capabilities;
use pubgate_catalog::translate::{self, Loss, Part};
use pubgate_catalog::{Catalog, Wire};
use serde::Serialize;
use serde_json::Value;

use super::output::Text;

/// The most omitted objects that the text output names for each kind of loss.
const NAMED_OBJECTS: usize = 5;

pub(super) struct Losses {
    /// The losses for clients that offer every profile.
    losses: Vec<WireLoss>,
    /// The additional losses for DuckDB's extension, which offers fewer profiles.
    duckdb_losses: Vec<Loss>,
}

#[derive(Serialize)]
struct WireLoss {
    wire: Wire,
    #[serde(flatten)]
    loss: Loss,
}

impl Losses {
    /// The losses of a valid catalog that was written for `from`.
    pub(super) fn of(catalog: &Catalog, from: Wire) -> Self {
        let of_wire = |wire| {
            let losses = translate::losses(catalog, from, wire);
            losses.into_iter().map(move |loss| WireLoss { wire, loss })
        };
        let losses: Vec<_> = Wire::all().flat_map(of_wire).collect();

        let newest = Wire::all().next_back().unwrap_or(from);
        let profiles = translate::read_profiles().select(&Capabilities::client_offer(), false);
        let mut duckdb_losses = translate::losses_with(catalog, from, newest, &profiles);
        let for_everyone = losses.iter().filter(|one| one.wire == newest);
        let for_everyone: HashSet<_> = for_everyone.map(|one| subject(&one.loss)).collect();
        duckdb_losses.retain(|loss| !for_everyone.contains(&subject(loss)));
        Self { losses, duckdb_losses }
    }

    /// Adds these losses to a JSON object.
    pub(super) fn add_to(&self, result: &mut Value) -> serde_json::Result<()> {
        result["losses"] = serde_json::to_value(&self.losses)?;
        result["duckdb_losses"] = serde_json::to_value(&self.duckdb_losses)?;
        Ok(())
    }

    /// Prints a paragraph for each group of wires that have the same losses.
    pub(super) fn describe(&self, text: &mut Text) {
        let wires: Vec<_> = self.losses.chunk_by(|one, next| one.wire == next.wire).collect();
        let lose_the_same = |one: &&[WireLoss], next: &&[WireLoss]| {
            let subject = |one: &WireLoss| subject(&one.loss);
            one.iter().map(subject).eq(next.iter().map(subject))
        };
        for group in wires.chunk_by(lose_the_same) {
            let names: Vec<_> = group.iter().map(|losses| readers(losses[0].wire)).collect();
            text.line(format_args!("For readers of {}:", names.join(", ")));
            describe_kinds(group[0].iter().map(|one| &one.loss), text);
        }
        if !self.duckdb_losses.is_empty() {
            text.line("For DuckDB's extension, which does not offer every profile:");
            describe_kinds(self.duckdb_losses.iter(), text);
        }
    }
}

/// A key for comparing losses across wires. It omits the reason, because the reason names the wire.
fn subject(loss: &Loss) -> impl Eq + std::hash::Hash + use<> {
    (loss.kind, loss.schema.clone(), loss.object.clone(), loss.part, loss.count)
}

fn readers(wire: Wire) -> String {
    if wire.is_legacy() { format!("{wire} (Python and Polars)") } else { wire.to_string() }
}

fn describe_kinds<'a>(losses: impl Iterator<Item = &'a Loss>, text: &mut Text) {
    let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
    losses.for_each(|loss| kinds.entry((loss.part, loss.kind)).or_default().push(loss));
    for ((part, _), losses) in kinds {
        let named = if part == Part::Whole { NAMED_OBJECTS } else { 1 };
        losses.iter().take(named).for_each(|loss| text.line(format_args!("  {loss}")));
        if losses.len() > named {
            text.line(format_args!("    and {} more like it", losses.len() - named));
        }
    }
    text.line("");
}
