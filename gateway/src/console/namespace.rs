//! The page of one namespace: the current entry of each history, and the publications.

use askama::Template;
use axum::response::Html;
use pubgate_openapi::{History, Publication, PublicationState};
use serde::Deserialize;

use super::access::NamespaceRequest;
use super::history::EntryRow;
use super::links::{self, CatalogLinks, Href, Reference};
use super::page::{self, Frame, RelativeTime};
use crate::catalogs::Search;
use crate::format::HistoryId;
use crate::http::Query;
use crate::http::Refusal;
use crate::publications::Position;
use crate::text;
use crate::text::attach::Instructions;

const PAGE: usize = 50;
/// The most characters of a scope that a row shows.
const EXCERPT: usize = 80;

#[derive(Deserialize)]
pub(super) struct Params {
    #[serde(default)]
    q: String,
    after: Option<String>,
    #[serde(default)]
    skip: usize,
}

#[derive(Template)]
#[template(path = "namespace.html")]
struct Page {
    frame: Frame,
    namespace: String,
    q: String,
    plans: Href,
    /// `None` except on the first page of an unfiltered list.
    histories: Option<Vec<HistoryRow>>,
    rows: Vec<Row>,
    unreadable: usize,
    in_runs: bool,
    newest: Option<Href>,
    older: Option<Href>,
}

struct HistoryRow {
    scope: String,
    wire: String,
    history: Href,
    entries: String,
    current: Option<EntryRow>,
    /// How to attach the current entry, if it is its scope's hosted catalog.
    attach: Option<Instructions>,
}

struct Row {
    revision: String,
    /// `None` for an expired or retired publication, which has no contents to show.
    href: Option<Href>,
    is_current: bool,
    audience: String,
    /// `None` for a retired publication, whose tombstone has no size.
    size: Option<String>,
    contents: String,
    published: RelativeTime,
    ends: RelativeTime,
    publication: Publication,
}

pub(super) async fn show(
    NamespaceRequest { app, viewer, namespace, frame, .. }: NamespaceRequest,
    Query(Params { q, after, skip }): Query<Params>,
) -> Result<Html<String>, Refusal> {
    let (from, search) = (Position { after, skip }, Search::new(&q));
    let recent = app.publications.recent(&namespace, &from, PAGE, |found| {
        viewer.sees(&found.identity) && is_match(&search, found)
    });
    let (recent, mut scopes) = tokio::try_join!(recent, app.histories.scopes(&namespace))?;
    scopes.retain(|(id, _)| viewer.require(&namespace, Some(&id.scope)).is_ok());
    let histories: Vec<_> = scopes.iter().flat_map(|(id, scope)| scope.each_shown(id)).collect();
    let attach = |id: &HistoryId| {
        let (_, scope) = scopes.iter().find(|(scope, _)| scope.scope == id.scope)?;
        let is_hosted = scope.hosted().is_some() && scope.hosted_wire() == Some(id.wire);
        is_hosted.then(|| Instructions::new(app.public_url.as_str(), &namespace, &id.scope, None))
    };

    let is_first = from == Position::default();
    let list = links::namespace(&namespace).with_some("q", Some(&q));
    let older =
        |Position { after, skip }| list.clone().with_some("after", after).with("skip", skip);
    let shown = recent.publications.into_iter();
    Ok(page::render(&Page {
        rows: shown.map(|publication| Row::new(&frame, publication, &histories)).collect(),
        histories: (is_first && search.is_empty()).then(|| {
            let applied = histories.iter().filter(|(_, history)| history.sequence > 0);
            applied.map(|(id, history)| HistoryRow::new(&frame, id, history, attach(id))).collect()
        }),
        unreadable: recent.unreadable,
        in_runs: recent.in_runs,
        older: recent.next.map(older),
        newest: (!is_first).then_some(list),
        plans: links::plans(&namespace),
        frame,
        namespace,
        q,
    }))
}

fn is_match(
    search: &Search,
    Publication { key, identity, state, sha256, .. }: &Publication,
) -> bool {
    let is_named = |digest| search.is_start_of(digest);
    let texts = [&identity.revision, &page::audience(identity), &identity.wire, &state.to_string()];
    search.is_met_by(&texts.map(String::as_str)) || is_named(key) || is_named(sha256)
}

impl HistoryRow {
    fn new(frame: &Frame, id: &HistoryId, history: &History, attach: Option<Instructions>) -> Self {
        let current = history.entries.first().filter(|_| history.current.is_some());
        Self {
            scope: page::clipped(&id.scope, EXCERPT),
            wire: id.wire.to_string(),
            history: links::history(&id.namespace, &id.scope, id.wire),
            entries: page::counted(history.entries.len(), "entry"),
            current: current.map(|_| EntryRow::new(frame, history, 0)),
            attach,
        }
    }
}

impl Row {
    fn new(frame: &Frame, publication: Publication, histories: &[(HistoryId, History)]) -> Self {
        let Publication { key, identity, sha256, raw_size, .. } = &publication;
        let is_current = histories.iter().any(|(_, history)| {
            let current = history.entries.first().filter(|_| history.current.is_some());
            current.is_some_and(|entry| entry.key == *key && entry.sha256 == *sha256)
        });
        let browse = CatalogLinks::new(&identity.namespace, &Reference::live(key)).browse();
        Self {
            revision: page::revision_label(identity),
            href: (publication.state == PublicationState::Live).then_some(browse),
            is_current,
            audience: page::clipped(&page::audience(identity), EXCERPT),
            size: (*raw_size > 0).then(|| text::size(*raw_size)),
            contents: text::contents(&publication.counts),
            published: frame.relative_time(publication.published_at),
            ends: frame.relative_time(publication.retain_until),
            publication,
        }
    }
}
