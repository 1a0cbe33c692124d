//! The first page: the namespaces that the token may see.

use askama::Template;
use axum::response::Html;
use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;

use super::access::SignedIn;
use super::links::{self, Href};
use super::page::{self, Frame, Pager, RelativeTime};
use crate::catalogs::Search;
use crate::http::Query;
use crate::http::Refusal;
use crate::store::{CONCURRENT_CALLS, NamespaceFilter};

const PAGE: usize = 50;
/// The most records that are counted in a namespace. One store call lists this many.
const MAX_COUNTED: usize = 1000;

#[derive(Deserialize)]
pub(super) struct Params {
    #[serde(default)]
    q: String,
    page: Option<usize>,
}

#[derive(Template)]
#[template(path = "namespaces.html")]
struct Page {
    frame: Frame,
    q: String,
    rows: Vec<Row>,
    pager: Pager,
}

struct Row {
    name: String,
    href: Href,
    publications: String,
    histories: String,
    changed: Option<RelativeTime>,
}

pub(super) async fn show(
    signed_in: SignedIn,
    Query(Params { q, page }): Query<Params>,
) -> Result<Html<String>, Refusal> {
    let (frame, search) = (signed_in.frame(), Search::new(&q));
    let shown = |name: &str| signed_in.viewer.sees_namespace(name) && search.is_met_by(&[name]);
    let mut names = signed_in.app.publications.namespaces(NamespaceFilter::Where(&shown)).await?;
    names.sort_by_cached_key(|name| (name.to_ascii_lowercase(), name.clone()));
    let list = Href::new(links::HOME).with_some("q", Some(&q));
    let pager = Pager::new(names.len(), PAGE, page, &list);

    let rows =
        stream::iter(pager.of(&names).to_vec()).map(|name| Row::read(&signed_in, &frame, name));
    let rows = rows.buffered(CONCURRENT_CALLS).try_collect().await?;
    Ok(page::render(&Page { rows, frame, q, pager }))
}

impl Row {
    /// Counts a namespace's records with two store listings, without reading any record. The counts
    /// cover every scope, so they are shown only to a viewer with `admin`.
    async fn read(
        SignedIn { app, viewer }: &SignedIn,
        frame: &Frame,
        name: String,
    ) -> Result<Self, Refusal> {
        if !viewer.administers(&name) {
            let (href, publications, histories) =
                (links::namespace(&name), String::new(), String::new());
            return Ok(Self { href, name, publications, histories, changed: None });
        }
        let records = app.publications.names(&name, MAX_COUNTED).await?;
        let histories = app.histories.names(&name, MAX_COUNTED).await?;
        let count = |count| page::number(count) + if count < MAX_COUNTED { "" } else { "+" };
        let is_complete = records.len().max(histories.len()) < MAX_COUNTED;
        let latest = records.iter().chain(&histories).map(|entry| entry.modified).max();
        Ok(Self {
            href: links::namespace(&name),
            name,
            publications: count(records.len()),
            histories: count(histories.len()),
            changed: latest.filter(|_| is_complete).map(|time| frame.relative_time(time)),
        })
    }
}
