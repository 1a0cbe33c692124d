//! The page of one history.

use askama::Template;
use axum::response::Html;
use pubgate_openapi::{History, HistoryEntry};
use serde::Deserialize;

use super::access::NamespaceRequest;
use super::links::{self, CatalogLinks, Href, Reference};
use super::page::{self, Frame, RelativeTime};
use crate::format::HistoryId;
use crate::http::Query;
use crate::http::Refusal;
use crate::text;

#[derive(Deserialize)]
pub(super) struct Params {
    scope: String,
    wire: String,
}

#[derive(Template)]
#[template(path = "history.html")]
struct Page {
    frame: Frame,
    id: HistoryId,
    plans: Href,
    is_withdrawn: bool,
    entries: Vec<EntryRow>,
}

/// One entry of a history.
pub(super) struct EntryRow {
    pub(super) entry: HistoryEntry,
    pub(super) revision: String,
    pub(super) browse: Href,
    pub(super) when: RelativeTime,
    pub(super) classes: Vec<(&'static str, u64)>,
    /// The plan that this entry was applied with. `None` once the previous entry has been removed.
    pub(super) plan: Option<Href>,
    is_current: bool,
    size: String,
    /// The plan from the newest entry back to this one.
    rollback: Option<Href>,
}

impl EntryRow {
    pub(super) fn new(frame: &Frame, history: &History, position: usize) -> Self {
        let entry = &history.entries[position];
        let (namespace, reference) = (&entry.identity.namespace, Reference::from(entry));
        let plan_from = |from: Option<&HistoryEntry>| {
            links::plan(namespace, from.map(Reference::from).as_ref(), &reference)
        };
        let before = history.entries.get(position + 1);
        let follows = before.map_or(0, |before| before.sequence) + 1 == entry.sequence;
        Self {
            revision: page::revision_label(&entry.identity),
            browse: CatalogLinks::new(namespace, &reference).browse(),
            when: frame.relative_time(entry.applied_at),
            classes: page::classes(&entry.changes),
            plan: follows.then(|| plan_from(before)),
            is_current: history.current == Some(entry.sequence),
            size: text::size(entry.raw_size),
            rollback: (position > 0).then(|| plan_from(history.entries.first())),
            entry: entry.clone(),
        }
    }
}

pub(super) async fn show(
    NamespaceRequest { app, viewer, namespace, frame, .. }: NamespaceRequest,
    Query(Params { scope, wire }): Query<Params>,
) -> Result<Html<String>, Refusal> {
    viewer.require(&namespace, Some(&scope))?;
    let id = HistoryId::new(&namespace, &scope, &wire)?;
    let history = app.histories.read(&id).await?.shown();
    let entries = (0..history.entries.len()).map(|at| EntryRow::new(&frame, &history, at));
    Ok(page::render(&Page {
        entries: entries.collect(),
        is_withdrawn: history.current.is_none() && history.sequence > 0,
        frame: frame.enter("History", links::history(&namespace, &scope, wire)),
        plans: links::plans(&namespace),
        id,
    }))
}
