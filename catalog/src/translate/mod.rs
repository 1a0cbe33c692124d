//! Translates a valid catalog for a client of another wire, or one that lacks some profiles.
//!
//! The result passes every rule of the client's wire and needs no profile that the client lacks. A
//! part that only describes data, such as a constraint, is left out if the client does not support
//! it. An object whose meaning or security would change is left out entirely, and so is whatever
//! depends on it. Each omission is a [`Loss`].
//!
//! ```
//! use pubgate_catalog::builder::{CatalogBuilder, View};
//! use pubgate_catalog::model::ViewSecurity;
//! use pubgate_catalog::{Wire, translate};
//!
//! let view = View::new("pay", "SELECT 1").security(ViewSecurity::Barrier);
//! let built = CatalogBuilder::new(1).view(view).build(Wire::REFERENCE)?;
//! let losses = translate::losses(&built.catalog, built.wire, "vgi.v2/2.2".parse()?);
//! assert_eq!(
//!     losses[0].to_string(),
//!     "view main.pay is left out: it is a security barrier, which vgi.v2/2.2 cannot express"
//! );
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod columns;
mod constraints;
mod dependents;
mod indexes;
mod loss;
mod objects;
mod output;
mod source;
mod tables;
mod target;

use std::collections::BTreeMap;

pub use loss::{Loss, ObjectKind, Part};
pub use target::{profiles_from_bits, profiles_to_bits, read_profiles};

use crate::decode::{self, Decode};
use crate::encode::Object;
use crate::ipc::{Reader, Result};
use crate::profiles::Capabilities;
use crate::rules::PartRules;
use crate::{Catalog, Invalid, Wire};
use loss::LostParts;
use output::Output;
use source::Source;
use tables::Tables;
use target::Target;

/// An envelope for one wire and one selection of profiles.
#[doc(hidden)]
#[derive(Clone)]
#[non_exhaustive]
pub struct Rendering {
    /// The uncompressed envelope.
    pub bytes: Vec<u8>,
    /// The envelope's etag: its version in decimal, `-`, and 32 hex digits of its contents' digest.
    pub etag: String,
    /// What was left out.
    pub losses: Vec<Loss>,
}

/// Translates an envelope that passes the rules of `from`, for a client of `to` that has selected
/// `profiles`. The result has the given version, and the same arguments always produce the same
/// bytes.
///
/// One object is decoded at a time. Rows, and whole categories, that need no change are copied.
///
/// # Errors
/// `limit_exceeded` if the result would have more than `max_bytes`. A constraint takes a few bytes
/// in `vgi.v2` and several kilobytes in `vgi.v3`, so the result can be much larger than the
/// envelope. Any other finding means that the envelope is not valid.
#[doc(hidden)]
pub fn render(
    envelope: &[u8],
    from: Wire,
    to: Wire,
    profiles: &Capabilities,
    version: i64,
    max_bytes: usize,
) -> Result<Rendering, Invalid> {
    let render = || -> Result<_> {
        let categories = decode::categories(envelope, from)?;
        let target = Target { from, to, profiles };
        let mut output = Output::new(&categories, target, max_bytes);
        let mut reader = Box::new(Reader::new(from));
        if target.downgrades() {
            // Skip these fields. They carry constraint ids, which `vgi.v2` lacks, and they make up
            // a third of the nested records.
            reader.unused = &["ref", "referenced_constraint"];
        }
        let source = Source::Envelope(&categories, reader);
        let losses = Translator::new(source, target).run(Some(&mut output))?;
        let (bytes, etag) = output.finish(version)?;
        Ok(Rendering { bytes, etag, losses })
    };
    render().map_err(|fault| fault.into_invalid("catalog"))
}

/// Lists what is left out when a valid catalog of wire `from` is translated for a client of `to`
/// that offers every profile.
pub fn losses(catalog: &Catalog, from: Wire, to: Wire) -> Vec<Loss> {
    losses_with(catalog, from, to, &read_profiles())
}

/// Like [`losses`], for a client that has selected only `profiles`.
pub fn losses_with(catalog: &Catalog, from: Wire, to: Wire, profiles: &Capabilities) -> Vec<Loss> {
    Translator::new(Source::Model(catalog), Target { from, to, profiles })
        .run(None)
        .expect("only decoding and encoding can fail, and neither happens here")
}

/// The result of translating one object.
enum Outcome<T> {
    /// Its row is copied, field by field. A field that the source's wire lacks is blank.
    Unchanged,
    /// Its row is written from `object`, except for the `copied` fields, which were not decoded.
    Changed { object: T, copied: Vec<&'static str> },
    /// It is left out, for this reason.
    LeftOut(String),
}

impl<T> Outcome<T> {
    fn changed(object: T) -> Self {
        Self::Changed { object, copied: Vec::new() }
    }
}

/// An object's category and its position in that category.
type ObjectId = (usize, usize);

/// Translates the object at a position, and records the parts that it loses.
type Translate<'a, T> = fn(&mut Translator<'a>, usize, &mut LostParts) -> Result<Outcome<T>>;

/// The state of one translation. [`render`] and [`losses`] both use it, so they always agree.
struct Translator<'a> {
    source: Source<'a>,
    target: Target<'a>,
    rules: PartRules,
    tables: Tables,
    /// The objects that are known to be left out, each with its reason.
    left_out: BTreeMap<ObjectId, String>,
    counts: objects::Counts,
    losses: Vec<Loss>,
}

impl<'a> Translator<'a> {
    fn new(source: Source<'a>, target: Target<'a>) -> Self {
        Self {
            source,
            target,
            rules: PartRules::new(),
            tables: Tables::default(),
            left_out: BTreeMap::new(),
            counts: objects::Counts::default(),
            losses: Vec::new(),
        }
    }

    /// Translates every category. The order matters, because each step depends on what the earlier
    /// ones left out.
    fn run(mut self, mut output: Option<&mut Output>) -> Result<Vec<Loss>> {
        self.category(&mut output, Self::table)?;
        self.category(&mut output, Self::function)?;
        self.leave_out_dependents()?;
        self.category(&mut output, Self::view)?;
        self.category(&mut output, Self::macro_family)?;
        self.category(&mut output, Self::index)?;
        self.count_remaining_objects();
        self.category(&mut output, Self::schema)?;
        self.losses.sort_by_key(|loss| loss.kind);
        Ok(self.losses)
    }

    fn category<T: Decode + Object>(
        &mut self,
        output: &mut Option<&mut Output>,
        translate: Translate<'a, T>,
    ) -> Result<()> {
        for position in 0..self.source.len(T::CATEGORY) {
            let id = (T::CATEGORY, position);
            let mut lost_parts = LostParts::default();
            let outcome = match self.left_out.get(&id) {
                Some(reason) => Outcome::LeftOut(reason.clone()),
                None => translate(self, position, &mut lost_parts)?,
            };
            if let Outcome::LeftOut(reason) = &outcome {
                lost_parts = LostParts::default();
                lost_parts.add(Part::Whole, reason);
                self.left_out.insert(id, reason.clone());
            }
            if !lost_parts.is_empty() {
                self.losses.extend(lost_parts.into_losses(self.source.name(id)));
            }
            if let Some(output) = output {
                output.put(position, outcome)?;
            }
        }
        output.as_mut().map_or(Ok(()), |output| output.end_category(T::CATEGORY))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use crate::Wire;
    use crate::contract::CATEGORIES;

    /// Unchanged rows are copied by field name, so a field that a new contract adds would be
    /// dropped silently for older clients. When this test fails, decide how to translate the new
    /// field for them, and then list it here.
    #[test]
    fn every_field_that_only_some_wires_have_is_translated() {
        let mut partial = BTreeSet::new();
        for (category, record) in CATEGORIES {
            let records = Wire::all().map(|wire| wire.contract().record(record).unwrap());
            for field in records.clone().flat_map(|record| &record.fields) {
                if records.clone().any(|other| other.field(field.name).is_none()) {
                    partial.insert(format!("{category}.{}", field.name));
                }
            }
        }
        let translated = "schemas.options functions.visibility views.aliases views.security \
            tables.constraints tables.definition_revision tables.options tables.layout \
            tables.scan_planning tables.not_null_constraints tables.unique_constraints \
            tables.check_constraints tables.primary_key_constraints tables.foreign_key_constraints \
            macros.overloads macros.parameters macros.parameter_default_values macros.definition \
            macros.arguments_schema indexes.definition indexes.table_name indexes.index_type \
            indexes.constraint_type indexes.expressions";
        assert_eq!(partial, translated.split(' ').map(str::to_owned).collect());
    }
}
