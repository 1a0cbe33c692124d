//! Collects an object's differences that no specific kind of step covers, and reports them together
//! as one breaking step.

use std::collections::BTreeSet;

use super::draft::{Draft, Place};
use super::text::joined;
use super::{Class, Kind, same, values};
use crate::model::Extra;

pub(super) struct UnexplainedChanges<'o, T> {
    sides: [&'o T; 2],
    /// What differs, and its old and new value.
    found: Vec<(String, [String; 2])>,
}

impl<'o, T> UnexplainedChanges<'o, T> {
    pub(super) fn between(old: &'o T, new: &'o T) -> Self {
        Self { sides: [old, new], found: Vec::new() }
    }

    pub(super) fn unless(&mut self, same: bool, what: &str, show: impl Fn(&'o T) -> String) {
        if !same {
            self.found.push((what.to_owned(), self.sides.map(show)));
        }
    }

    /// Compares one part of the object with `==`, and displays it with `Debug`.
    pub(super) fn plain<P>(&mut self, what: &str, part: impl Fn(&'o T) -> P)
    where
        P: PartialEq + std::fmt::Debug,
    {
        let [old, new] = self.sides.map(&part);
        self.unless(old == new, what, |side| format!("{:?}", part(side)));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// Compares the contract fields that the model does not name, except those in `explained`,
    /// which the caller compares.
    pub(super) fn extras(&mut self, extra: impl Fn(&'o T) -> &'o Extra, explained: &[&str]) {
        let [old, new] = self.sides.map(&extra);
        let names: BTreeSet<_> = old.iter().chain(new.iter()).map(|(name, _)| name).collect();
        for name in names.into_iter().filter(|name| !explained.contains(name)) {
            let show = |side| values::extra(extra(side), name);
            self.unless(same::extra_field(name, old, new), name, show);
        }
    }

    /// Adds the breaking step and returns true, or returns false if nothing differs.
    pub(super) fn report<'a>(self, draft: &mut Draft<'a>, kind: Kind, place: &Place<'a>) -> bool {
        if self.is_empty() {
            return false;
        }
        let what = joined(self.found.iter().map(|(what, _)| what.clone()), ", ");
        let consequence =
            format!("Changes {place}: {what}. What uses it may fail or behave differently.");
        let step = draft.add(kind, Class::Breaking, place, consequence);
        let [before, after] = [0, 1].map(|side| match &self.found[..] {
            [(_, only)] => only[side].clone(),
            several => {
                joined(several.iter().map(|(what, it)| format!("{what}: {}", it[side])), "; ")
            }
        });
        draft.show(step, Some(&before), Some(&after));
        true
    }
}
