//! Checks each change to the store.

use pubgate_storage::Clock;
use pubgate_tests::inline::object_of;
use serde::Deserialize;

use super::hosting::is_hosting_key;
use super::{Generation, Model, SKEW, Time};
use crate::simulation::callers::CATALOGS;

/// Text that would reveal a signed URL or a JWT in a record.
const SECRETS: [&str; 3] = ["://", "signature", "eyJ"];

/// The fields that the model reads from a publication's or a lease's record, in any state.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    state: String,
    manifest_id: String,
    identity: Named,
    contents: Named,
    object: Named,
    published_at: Time,
    retain_until: Time,
    reason: String,
    until: Time,
    lease: String,
    expires_at: Time,
    basis: Option<String>,
}

/// The one field that the model reads from each of `identity`, `contents` and `object`.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Named {
    pub(super) revision: String,
    pub(super) sha256: String,
    pub(super) name: String,
}

/// A lease that has not been released.
pub(super) struct Held {
    id: String,
    expires_at: Time,
    basis: Option<String>,
}

impl Model {
    pub(in crate::simulation) fn record_written(&mut self, key: &str, body: &[u8]) {
        if key.starts_with("probe/") || key.starts_with("purges/") {
            return;
        }
        let text = str::from_utf8(body).unwrap();
        self.require(!SECRETS.iter().any(|secret| text.contains(secret)), 8, "a secret is stored");
        if is_hosting_key(key) {
            self.hosting_key_written(key);
            if key.starts_with("pointers/") {
                self.hosted_history_written(key, text);
            }
            return;
        }
        if key.starts_with("pointers/") {
            return self.history_written(text);
        }
        let stored: Stored = serde_json::from_str(text).unwrap();
        let Stored { state, manifest_id, lease, reason, .. } = &stored;
        self.event(format_args!("store: {key:.22} is {state} {manifest_id:.6}{lease:.6} {reason}"));

        if let Some(deadline) = self.markers.remove(key) {
            let waited = self.clock.now() + SKEW >= deadline;
            self.require(waited, 3, "a `reaping` marker was overwritten before its deadline");
        }
        if state == "reaping" {
            self.markers.insert(key.to_owned(), stored.until);
        }
        match key.starts_with("leases/") {
            true => self.lease_written(key, stored),
            false => self.publication_written(key, stored),
        }
    }

    fn publication_written(&mut self, key: &str, stored: Stored) {
        let now = super::Moment { step: self.steps, at: self.clock.now() };
        let live = self.generations.iter().position(|g| g.record == key && g.ended.is_none());
        if let Some(index) = live {
            self.generations[index].ended = Some(now);
            self.generation_ended(index, &stored);
        }
        if stored.state != "live" {
            return;
        }
        let Stored { manifest_id: id, identity, contents, object, .. } = stored;
        self.require(self.find(&id).is_none(), 6, "an ended generation came back");
        let valid = CATALOGS.iter().any(|(_, sha256)| *sha256 == contents.sha256);
        self.require(valid, 1, "an invalid catalog was committed");
        let whole =
            self.objects.get(&object.name) == Some(&true) || self.lost.contains(&object.name);
        self.require(whole, 1, "the object was not read back before the commit");
        self.generations.push(Generation {
            id,
            revision: identity.revision,
            record: key.to_owned(),
            sha256: contents.sha256,
            object: object.name,
            published_at: stored.published_at,
            retain_until: stored.retain_until,
            committed: now,
            ended: None,
            described: None,
            invalidation_requested: false,
            creation_reported: false,
        });
    }

    fn generation_ended(&mut self, index: usize, next: &Stored) {
        let (old, now) = (&self.generations[index], self.clock.now());
        let half_way = old.published_at + (old.retain_until - old.published_at) / 2;
        if next.state == "live" {
            let expired = !old.is_retained(now + SKEW);
            let renewed = next.contents.sha256 == old.sha256 && now + SKEW >= half_way;
            self.require(expired || renewed, 2, "a live generation was overwritten");
            return self.reached(if expired {
                "a generation ran out"
            } else {
                "a generation was renewed"
            });
        }
        let named = next.state == "reaping" || next.manifest_id == old.id;
        let has_reason = match next.reason.as_str() {
            "invalidated" => old.invalidation_requested,
            "damaged" => self.lost.contains(&old.object),
            _ => now >= old.retain_until,
        };
        self.require(named, 6, "a newer generation was removed");
        self.require(has_reason, 4, "a generation was retired without a reason");
        self.reached(&format!("a generation was {}", next.reason));
    }

    /// A lease may change hands only if it has expired, or the publication's record has changed.
    fn lease_written(&mut self, key: &str, stored: Stored) {
        let before = self.leases.remove(key);
        if stored.state != "held" {
            return;
        }
        let Stored { lease: id, expires_at, basis, .. } = stored;
        if let Some(before) = before.filter(|before| before.id != id) {
            let is_over = self.clock.now() + SKEW >= before.expires_at || before.basis != basis;
            self.require(is_over, 2, "a lease was taken from its holder");
            self.reached("a lease passed on");
        }
        self.granted.insert(id.clone());
        self.leases.insert(key.to_owned(), Held { id, expires_at, basis });
    }

    pub(in crate::simulation) fn deleted(&mut self, key: &str) {
        if is_hosting_key(key) {
            return self.hosting_key_deleted(key);
        }
        if key.starts_with("probe/") {
            return;
        }
        let now = self.event(format_args!("store: {key:.34} is deleted")).at;
        if self.objects.remove(key).is_none() {
            let was_marked = self.markers.remove(key).is_some();
            self.require(was_marked, 3, "a record was deleted without a `reaping` marker");
            return self.reached("a record was reaped");
        }
        let mut unexpired = self.urls.values().filter(|issued| issued.expires_at >= now);
        let is_promised = unexpired.any(|issued| object_of(&issued.url).as_str() == key);
        self.require(!is_promised, 5, "an object was deleted before its URL expired");
        let needs = |g: &Generation| g.object == key && now < g.retain_until;
        self.require(!self.generations.iter().any(needs), 5, "a retained object was deleted");
        self.require(!self.history().names(key), 5, "a copy was deleted that the history names");
        let is_copy = key.starts_with("objects/history/");
        self.reached(if is_copy { "a copy was collected" } else { "an object was collected" });
    }

    pub(in crate::simulation) fn object_written(&mut self, key: &str) {
        self.event(format_args!("store: {key:.34} is written"));
        if is_hosting_key(key) {
            self.hosting_key_written(key);
        }
        self.objects.entry(key.to_owned()).or_default();
    }

    pub(in crate::simulation) fn object_read_whole(&mut self, key: &str) {
        self.objects.entry(key.to_owned()).and_modify(|read| *read = true);
    }

    pub(in crate::simulation) fn published_objects(&self) -> Vec<String> {
        self.objects.keys().filter(|name| !name.starts_with("objects/history")).cloned().collect()
    }

    pub(in crate::simulation) fn object_lost(&mut self, key: &str) {
        self.event(format_args!("store: {key:.34} is lost"));
        self.objects.remove(key);
        self.hosting.keys.remove(key);
        self.lost.insert(key.to_owned());
    }
}
