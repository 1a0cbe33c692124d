//! What hosting a catalog needs: translation, the server half of the RPC, and the rules for scans.

mod properties;
mod requests;
pub(crate) mod scans;
mod snapshots;
mod translation;

use pubgate_catalog::plan::{Kind, Step};
use pubgate_catalog::profiles::Capabilities;
use pubgate_catalog::translate::{self, Loss, ObjectKind, Part};
use pubgate_catalog::{Catalog, Rule, Wire, check, decode, plan};

use crate::support::wire;

const V3: Wire = Wire::REFERENCE;

fn legacy() -> Wire {
    wire("vgi.v2/2.2")
}

/// Renders an envelope, and asserts everything that any rendering promises.
#[track_caller]
fn rendered(
    envelope: &[u8],
    from: Wire,
    to: Wire,
    selected: &Capabilities,
) -> (Catalog, Vec<Loss>) {
    let context = format!("from {from} to {to} with {:?}", selected.read);
    let rendering = translate::render(envelope, from, to, selected, 41, usize::MAX).unwrap();
    let summary = check(&rendering.bytes, to).unwrap_or_else(|error| panic!("{context}: {error}"));
    assert_eq!((summary.catalog_version, summary.etag.as_ref()), (41, Some(&rendering.etag)));
    assert_eq!(selected.missing(&summary.required_profiles), [""; 0], "{context}");

    let (source, result) = (decode(envelope, from).unwrap(), decode(&rendering.bytes, to).unwrap());
    let losses = rendering.losses;
    assert_eq!(translate::losses_with(&source, from, to, selected), losses, "{context}");
    assert_all_that_is_missing_is_named(&source, &result, &losses, &context);
    let hides_objects = |warnings: &[pubgate_catalog::Finding]| {
        warnings.iter().any(|it| it.rule == Rule::ObjectCount)
    };
    assert!(
        !hides_objects(&summary.warnings)
            || hides_objects(&check(envelope, from).unwrap().warnings)
    );
    (result, losses)
}

/// The plan between two catalogs shows every difference in meaning, so it is the judge of the losses.
#[track_caller]
fn assert_all_that_is_missing_is_named(
    source: &Catalog,
    result: &Catalog,
    losses: &[Loss],
    context: &str,
) {
    let steps = plan(source, result).steps;
    let explains = |loss: &Loss, step: &Step| {
        let parts: &[Part] = match step.kind {
            Kind::DropTable
            | Kind::DropView
            | Kind::DropFunction
            | Kind::DropMacro
            | Kind::DropIndex => &[Part::Whole],
            Kind::DropConstraint => &[Part::Constraint],
            Kind::AlterConstraint => &[Part::ForeignKeyAction],
            Kind::AlterColumn => &[Part::Default, Part::ColumnMetadata],
            Kind::SetTags => &[Part::ColumnMetadata],
            Kind::AlterTable => &[Part::Options, Part::Layout, Part::ScanHint],
            Kind::AlterSchema => &[Part::Options],
            Kind::AlterIndex => &[Part::Options, Part::AssociatedConstraint],
            _ => &[],
        };
        (&loss.schema, &loss.object) == (&step.schema, &step.name) && parts.contains(&loss.part)
    };
    for step in &steps {
        let is_named = losses.iter().any(|loss| explains(loss, step));
        assert!(
            is_named || is_respelling(source, step),
            "{context}: {step:#?} is not in {losses:#?}"
        );
    }

    let (before, after) = (source.counts(), result.counts());
    for (kind, missing) in [
        (ObjectKind::Schema, before.schemas - after.schemas),
        (ObjectKind::Table, before.tables - after.tables),
        (ObjectKind::View, before.views - after.views),
        (ObjectKind::Function, before.functions - after.functions),
        (ObjectKind::Macro, before.macros - after.macros),
        (ObjectKind::Index, before.indexes - after.indexes),
    ] {
        let named = losses.iter().filter(|loss| loss.kind == kind && loss.part == Part::Whole);
        assert_eq!(named.count() as u64, missing, "{context}: {kind}");
    }
    for loss in losses.iter().filter(|loss| loss.part == Part::Constraint) {
        let dropped =
            steps.iter().filter(|it| it.kind == Kind::DropConstraint && explains(loss, it));
        assert_eq!(dropped.count() as u64, loss.count, "{context}: {loss}");
    }
}

/// Whether a step only shows that a translation says the same thing in another way. Tests whose
/// objects are named `respelled…` assert the new spelling themselves.
fn is_respelling(source: &Catalog, step: &Step) -> bool {
    let has_aliases =
        |name| source.views.iter().any(|it| it.name == name && !it.aliases.is_empty());
    let name = step.name.as_deref().unwrap_or_default();
    name.starts_with("respelled") || step.kind == Kind::AlterView && has_aliases(name)
}
