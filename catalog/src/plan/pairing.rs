//! Pairs items of the old catalog with items of the new one.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::HashMap;

/// The items on each side that have not been paired yet.
pub(super) struct UnpairedItems<T> {
    pub(super) old: Vec<T>,
    pub(super) new: Vec<T>,
}

impl<T: Copy> UnpairedItems<T> {
    pub(super) fn new(old: impl IntoIterator<Item = T>, new: impl IntoIterator<Item = T>) -> Self {
        Self { old: old.into_iter().collect(), new: new.into_iter().collect() }
    }

    /// Removes and returns the pairs with equal keys. Items that share a key are paired in order.
    pub(super) fn pair_by<K: Hash + Eq>(&mut self, key: impl Fn(T) -> K) -> Vec<(T, T)> {
        self.pair_some_by(|item| Some(key(item)))
    }

    /// Like [`Self::pair_by`], but an item without a key stays unpaired.
    pub(super) fn pair_some_by<K: Hash + Eq>(
        &mut self,
        key: impl Fn(T) -> Option<K>,
    ) -> Vec<(T, T)> {
        if self.old.is_empty() || self.new.is_empty() {
            return Vec::new();
        }
        let mut waiting = HashMap::<K, VecDeque<usize>>::default();
        for (position, &item) in self.new.iter().enumerate() {
            if let Some(key) = key(item) {
                waiting.entry(key).or_default().push_back(position);
            }
        }
        let mut new: Vec<Option<T>> = self.new.drain(..).map(Some).collect();
        let mut pairs = Vec::new();
        self.old.retain(|&old| {
            let partner = key(old).and_then(|key| new[waiting.get_mut(&key)?.pop_front()?].take());
            pairs.extend(partner.map(|partner| (old, partner)));
            partner.is_none()
        });
        self.new.extend(new.into_iter().flatten());
        pairs
    }

    /// If exactly one item is left on each side, removes and returns them as a pair.
    pub(super) fn pair_last(&mut self) -> Option<(T, T)> {
        (self.old.len() == 1 && self.new.len() == 1)
            .then(|| (self.old.remove(0), self.new.remove(0)))
    }
}
