//! Checks each answer against what the store held while each request was under way.

use chrono::TimeDelta;
use pubgate_openapi::{Descriptor, InvalidateReply, Lease, Problem, Published};
use pubgate_storage::Clock;
use pubgate_tests::fixtures::sha256;
use pubgate_tests::gateway::Answer;
use pubgate_tests::inline::object_of;

use super::{MARGIN, Model, Moment, Time};

const REVALIDATE: TimeDelta = TimeDelta::seconds(5);
const RECHECK: TimeDelta = TimeDelta::seconds(1);
const SHORT_READ: TimeDelta = TimeDelta::seconds(1);
const REFUSAL_DEADLINE: TimeDelta = TimeDelta::seconds(10);
/// The time limit of one read of a record.
const CALL: TimeDelta = TimeDelta::seconds(4);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::simulation) enum Request {
    Get,
    Recheck,
    Publish { sha256: String },
    PublishInvalid,
    Lease,
    Invalidate { id: String, withdraw: bool },
    Apply { expected: u64, sha256: String },
    Current,
    Warm,
    Collect,
}

/// A request that is under way.
pub(in crate::simulation) struct Sent {
    pub(super) process: usize,
    pub(super) revision: String,
    pub(super) request: Request,
    pub(super) began: Moment,
    /// What the replica was serving when the request arrived.
    serving: Option<Serving>,
}

/// A generation that a replica has been serving to GETs without `no-cache`.
#[derive(Clone, Copy)]
pub(super) struct Serving {
    generation: usize,
    /// Since this time, requests have been less than `cache.revalidate` apart.
    in_use_since: Time,
    last_asked: Time,
    expires_at: Time,
}

impl Model {
    pub(in crate::simulation) fn sent(
        &mut self,
        process: usize,
        revision: &str,
        request: Request,
    ) -> Sent {
        let shown = format!("{request:?}");
        let began =
            self.event(format_args!("p{process} #{} {revision} {shown:.26}", self.steps + 1));
        if let Request::Invalidate { id, .. } = &request
            && let Some(index) = self.find(id)
        {
            self.generations[index].invalidation_requested = true;
        }
        let serving = self.processes[process].serving.get(revision).copied();
        Sent { process, revision: revision.to_owned(), request, began, serving }
    }

    pub(in crate::simulation) fn answered(&mut self, sent: &Sent, answer: Option<&Answer>) {
        let Some(answer) = answer else { return self.reached("a request died with its replica") };
        let Sent { process, request, began, .. } = sent;
        let status = answer.status;
        let published = match (request, status) {
            (Request::Get | Request::Recheck | Request::Lease, 200)
            | (Request::Publish { .. }, 200 | 201) => Some(answer.parse::<Published>()),
            _ => None,
        };
        let problem = (status >= 400).then(|| answer.parse::<Problem>());
        let id = published.as_ref().map_or("", |published| &published.descriptor.manifest_id);
        let detail = problem.as_ref().map_or("", |problem| &problem.detail);
        let ended =
            self.event(format_args!("p{process} #{} {status} {id:.6}{detail:.90}", began.step));

        self.require(!detail.contains("signature"), 8, "an error holds a signed URL");
        self.check_deadline(sent, status, ended);
        if *request == Request::Get {
            self.check_warmth(sent, status, ended);
        }
        if let Some(published) = &published {
            return self.check_descriptor(sent, status, published, ended);
        }
        match (request, status) {
            (Request::Get | Request::Recheck | Request::Apply { .. }, 404) => {
                self.check_absence(sent, ended);
            }
            (Request::Invalidate { id, withdraw }, 200) => {
                self.check_invalidation(sent, id, answer, ended);
                if *withdraw {
                    self.check_withdrawal(id);
                }
            }
            (Request::Apply { expected, sha256 }, 200) => {
                self.check_applied(sent, *expected, sha256, answer);
            }
            (Request::Apply { expected, .. }, 409) => {
                self.check_stale(*expected, &problem.unwrap(), answer);
            }
            (Request::Current, 200 | 404) => self.check_current(sent, answer, ended),
            (Request::Lease, 201) => {
                let is_stored = self.granted.contains(&answer.parse::<Lease>().lease);
                self.require(is_stored, 3, "a lease was granted that is not stored");
            }
            (Request::Lease, 202 | 204) | (Request::Warm | Request::Collect, 200) => {}
            // An invalid envelope needs no store call, so the request spent all its time computing.
            (Request::PublishInvalid, 422) => {
                let meanwhile = |end: Moment| began.at < end.at && end.at < ended.at;
                if self
                    .generations
                    .iter()
                    .any(|g| g.invalidation_requested && g.ended.is_some_and(meanwhile))
                {
                    self.reached("a generation was invalidated during a check");
                }
            }
            (_, 429 | 503) => self.check_failure(sent, &problem.unwrap()),
            _ => self.require(false, 4, "this request has no such answer"),
        }
    }

    fn check_descriptor(&mut self, sent: &Sent, status: u16, published: &Published, ended: Moment) {
        let descriptor = &published.descriptor;
        let stored = self.find(&descriptor.manifest_id).filter(|&index| {
            let generation = &self.generations[index];
            (&generation.revision, &generation.sha256) == (&sent.revision, &descriptor.sha256)
        });
        let Some(index) = stored else {
            return self.require(false, 3, "a generation was served that was never stored");
        };
        self.check_url(sent, descriptor, ended);
        self.check_freshness(sent, index);

        let first = self.generations[index].described.get_or_insert_with(|| descriptor.clone());
        let mut renewed = first.clone();
        (renewed.url, renewed.expires_at) = (descriptor.url.clone(), descriptor.expires_at);
        self.require(renewed == *descriptor, 5, "renewal changed more than the URL");

        if let Request::Publish { sha256 } = &sent.request {
            let diverged = descriptor.sha256 != *sha256;
            self.require(published.diverged == diverged, 2, "`diverged` is wrong");
            let generation = &mut self.generations[index];
            let is_new = generation.committed > sent.began;
            if status == 201 {
                let is_ours = is_new
                    && !diverged
                    && !std::mem::replace(&mut generation.creation_reported, true);
                self.require(is_ours, 2, "a publisher was told that another's commit was its own");
            } else if is_new {
                self.reached("a publisher lost its race");
            }
        }
        if sent.request == Request::Get {
            self.note_serving(sent, index, descriptor.expires_at, ended);
        }
    }

    pub(super) fn check_url(&mut self, sent: &Sent, descriptor: &Descriptor, ended: Moment) {
        let Descriptor { url, expires_at, retain_until, .. } = descriptor;
        let lasts = ended.at + self.processes[sent.process].skew + MARGIN < *expires_at;
        self.require(lasts, 5, "a URL was served in its margin");
        self.require(expires_at <= retain_until, 5, "a URL reaches past its retention");
        self.urls.entry((*expires_at, url.clone())).or_insert_with(|| descriptor.clone());
    }

    /// A generation that ended before a request began may be served only for `cache.revalidate`, or
    /// while its record cannot be read. A replica must not serve it at all once that replica has
    /// acknowledged the invalidation of this generation or a later one.
    fn check_freshness(&mut self, sent: &Sent, index: usize) {
        let (generation, process) = (&self.generations[index], &self.processes[sent.process]);
        let Some(ended) = generation.ended.filter(|ended| *ended < sent.began) else { return };
        let knows = process.invalidations.iter().any(|&(acknowledged, retired)| {
            let same_key = self.generations[retired].revision == sent.revision;
            acknowledged < sent.began && same_key && retired >= index
        });
        let is_down = process.faults.iter().any(|(at, record)| {
            record.as_ref().is_some_and(|record| process.surveys || *record == generation.record)
                && *at + CALL + REVALIDATE > sent.began.at
        });
        let in_time = match sent.request {
            Request::Recheck => sent.began.at <= ended.at + RECHECK,
            _ => sent.began.at <= ended.at + REVALIDATE || is_down,
        };
        self.require(!knows, 6, "an invalidation did not hold on its own replica");
        self.require(in_time, 6, "an ended generation was served for too long");
        self.reached("a stale descriptor was served in time");
    }

    /// "Not published" must have been true at some moment of the request.
    fn check_absence(&mut self, sent: &Sent, ended: Moment) {
        let own_time = ended.at + self.processes[sent.process].skew;
        let mut covered_until = sent.began;
        for generation in self.generations.iter().filter(|g| g.revision == sent.revision) {
            if generation.committed <= covered_until && generation.is_retained(own_time) {
                covered_until = covered_until.max(generation.ended.unwrap_or(ended));
            }
        }
        self.require(covered_until < ended, 4, "a live generation was reported missing");
    }

    fn check_invalidation(&mut self, sent: &Sent, id: &str, answer: &Answer, ended: Moment) {
        let index = self.find(id).unwrap();
        let end = self.generations[index].ended;
        self.require(end.is_some(), 6, "an invalidation was acknowledged and not stored");
        if answer.parse::<InvalidateReply>().invalidated {
            self.require(end > Some(sent.began), 6, "an invalidation took credit for another");
        }
        self.processes[sent.process].invalidations.push((ended, index));
    }

    /// A 503 needs a recent store fault. A 429 may also come from a `reaping` marker or from
    /// contention, but never for a plain GET.
    fn check_failure(&mut self, sent: &Sent, problem: &Problem) {
        // A request may join work that began before it.
        let since = sent.began.at - REFUSAL_DEADLINE * 2;
        let had_fault =
            self.processes[sent.process].faults.last().is_some_and(|(at, _)| *at > since);
        let is_busy = problem.status == 429 && sent.request != Request::Get;
        self.require(had_fault || is_busy, 4, "a request failed on a healthy store");
        if problem.code.to_string() == "outcome_unknown" {
            self.reached("a commit's outcome was unknown");
        }
    }

    fn check_deadline(&mut self, sent: &Sent, status: u16, ended: Moment) {
        for outage in self.processes[sent.process].outages.clone() {
            let deadline = sent.began.at.max(outage.start) + REFUSAL_DEADLINE;
            let is_late = deadline < outage.end && deadline < ended.at;
            self.require(!is_late, 4, "a failing store held a request for more than 10 s");
            if outage.contains(&sent.began.at) && outage.contains(&ended.at) {
                self.reached(match status {
                    200 => "a descriptor was served in an outage",
                    _ => "a request was refused in an outage",
                });
            }
        }
    }

    /// A replica must keep serving a verified descriptor whatever the store does. It must answer at
    /// once if the descriptor is in use, and otherwise after one short read.
    fn check_warmth(&mut self, sent: &Sent, status: u16, ended: Moment) {
        let Some(Serving { generation, in_use_since, last_asked, expires_at }) = sent.serving
        else {
            return;
        };
        let generation = &self.generations[generation];
        let own_time = ended.at + self.processes[sent.process].skew;
        let is_in_doubt =
            generation.invalidation_requested || self.lost.contains(&generation.object);
        if generation.ended.is_some() || is_in_doubt || own_time + MARGIN >= expires_at {
            return;
        }
        let (began, took) = (sent.began.at, ended.at - sent.began.at);
        self.require(status == 200, 6, "a verified descriptor was no longer served");
        self.require(took <= SHORT_READ, 7, "an idle entry waited for more than a second");
        if began < last_asked + REVALIDATE && began >= in_use_since + REVALIDATE / 2 {
            self.require(took.is_zero(), 7, "a warm request waited on the store");
            self.reached("a warm request was answered");
        }
    }

    fn note_serving(&mut self, sent: &Sent, generation: usize, expires_at: Time, ended: Moment) {
        let before = sent.serving.filter(|before| before.generation == generation);
        if before.is_some_and(|before| before.expires_at < expires_at) {
            self.reached("a URL was renewed");
        }
        let last_asked = sent.began.at;
        let unbroken = before.filter(|before| last_asked < before.last_asked + REVALIDATE);
        let in_use_since = unbroken.map_or(ended.at, |before| before.in_use_since);
        let serving = Serving { generation, in_use_since, last_asked, expires_at };
        self.processes[sent.process].serving.insert(sent.revision.clone(), serving);
    }

    /// Removes and returns the URLs that expire by `time`, soonest first.
    pub(in crate::simulation) fn take_urls_expiring_by(&mut self, time: Time) -> Vec<Descriptor> {
        let now = self.clock.now();
        let expiring = self.urls.extract_if(.., |(expires_at, _), _| *expires_at <= time);
        expiring.map(|(_, descriptor)| descriptor).filter(|url| url.expires_at >= now).collect()
    }

    pub(in crate::simulation) fn url_followed(&mut self, descriptor: &Descriptor, answer: &Answer) {
        self.event(format_args!("a URL of {:.6} gives {}", descriptor.manifest_id, answer.status));
        if self.lost.contains(object_of(&descriptor.url).as_str()) {
            return;
        }
        let envelope = zstd::bulk::decompress(&answer.body, descriptor.raw_size as usize);
        let works = envelope.is_ok_and(|envelope| sha256(&envelope) == descriptor.sha256);
        self.require(works, 5, "a URL did not work until its `expires_at`");
        if self.find(&descriptor.manifest_id).is_some_and(|i| self.generations[i].ended.is_some()) {
            self.reached("a URL outlived its generation");
        }
    }

    pub(in crate::simulation) fn should_have_resumed(&mut self, answer: Option<&Answer>) {
        self.require(answer.is_some_and(|answer| answer.status < 300), 4, "service did not resume");
    }
}
