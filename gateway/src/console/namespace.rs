//! One namespace: what is current in each scope, and its publications.

use askama::Template;
use axum::response::Html;
use pubgate_openapi::{History, Publication, PublicationState};
use serde::Deserialize;

use super::access::Visit;
use super::history::Applied;
use super::links::{self, CatalogLinks, Href, Reference};
use super::page::{self, Frame, Moment};
use crate::catalogs::Search;
use crate::format::HistoryId;
use crate::http::Query;
use crate::http::Refusal;
use crate::publications::Position;
use crate::text;

const PAGE: usize = 50;
/// Letters of a scope in a row.
const EXCERPT: usize = 80;

#[derive(Deserialize)]
pub(super) struct Wanted {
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
    /// Only the first page has them.
    lines: Option<Vec<HistoryRow>>,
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
    current: Option<Applied>,
}

struct Row {
    revision: String,
    /// An ended publication has no contents to show.
    href: Option<Href>,
    is_current: bool,
    audience: String,
    /// Unknown once it is retired.
    size: Option<String>,
    contents: String,
    published: Moment,
    ends: Moment,
    publication: Publication,
}

pub(super) async fn show(
    Visit { app, namespace, frame, .. }: Visit,
    Query(Wanted { q, after, skip }): Query<Wanted>,
) -> Result<Html<String>, Refusal> {
    let (from, search) = (Position { after, skip }, Search::new(&q));
    let recent = app.publications.recent(&namespace, &from, PAGE, |found| is_match(&search, found));
    let (recent, lines) = tokio::try_join!(recent, app.histories.list(&namespace))?;

    let is_first = from == Position::default();
    let list = links::namespace(&namespace).with_some("q", Some(&q));
    let older =
        |Position { after, skip }| list.clone().with_some("after", after).with("skip", skip);
    let shown = recent.publications.into_iter();
    Ok(page::render(&Page {
        rows: shown.map(|publication| Row::new(&frame, publication, &lines)).collect(),
        lines: (is_first && search.is_empty()).then(|| {
            let applied = lines.iter().filter(|(_, history)| history.sequence > 0);
            applied.map(|(line, history)| HistoryRow::new(&frame, line, history)).collect()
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
    fn new(frame: &Frame, line: &HistoryId, history: &History) -> Self {
        let current = history.entries.first().filter(|_| history.current.is_some());
        Self {
            scope: page::clipped(&line.scope, EXCERPT),
            wire: line.wire.to_string(),
            history: links::history(&line.namespace, &line.scope, line.wire),
            entries: page::counted(history.entries.len(), "entry"),
            current: current.map(|_| Applied::new(frame, history, 0)),
        }
    }
}

impl Row {
    fn new(frame: &Frame, publication: Publication, lines: &[(HistoryId, History)]) -> Self {
        let Publication { key, identity, sha256, raw_size, .. } = &publication;
        let is_current = lines.iter().any(|(_, history)| {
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
            published: frame.moment(publication.published_at),
            ends: frame.moment(publication.retain_until),
            publication,
        }
    }
}
