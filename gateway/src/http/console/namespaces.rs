//! The first page: the namespaces that the token reaches.

use askama::Template;
use axum::response::Html;
use serde::Deserialize;

use super::access::Visitor;
use super::links::{self, Href};
use super::page::{self, Frame, Moment, Pager};
use crate::http::Refusal;
use crate::http::extract::Query;
use crate::manager::{MAX_COUNTED, NamespaceFilter, Search};

const PAGE: usize = 50;

#[derive(Deserialize)]
pub(super) struct Wanted {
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
    changed: Option<Moment>,
}

pub(super) async fn show(
    visitor: Visitor,
    Query(Wanted { q, page }): Query<Wanted>,
) -> Result<Html<String>, Refusal> {
    let (frame, search) = (visitor.frame(), Search::new(&q));
    let shown = |name: &str| visitor.operator.reaches(name) && search.is_met_by(&[name]);
    let mut names =
        visitor.manager.publications().namespaces(NamespaceFilter::Where(&shown)).await?;
    names.sort_by_cached_key(|name| (name.to_ascii_lowercase(), name.clone()));
    let list = Href::new(links::HOME).with_some("q", Some(&q));
    let pager = Pager::new(names.len(), PAGE, page, &list);

    let count = |count| page::number(count) + if count < MAX_COUNTED { "" } else { "+" };
    let overviews = visitor.manager.overviews(pager.of(&names).to_vec()).await?;
    let rows = overviews.into_iter().map(|overview| Row {
        href: links::namespace(&overview.namespace),
        name: overview.namespace,
        publications: count(overview.publications),
        histories: count(overview.histories),
        changed: overview.changed_at.map(|time| frame.moment(time)),
    });
    Ok(page::render(&Page { rows: rows.collect(), frame, q, pager }))
}
