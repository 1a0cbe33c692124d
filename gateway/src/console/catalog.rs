//! The page of one revision, which lists its catalog objects by category, schema and search.

use askama::Template;
use axum::response::Html;
use pubgate_catalog::Finding;
use pubgate_openapi::Identity;
use serde::Deserialize;

use super::access::NamespaceRequest;
use super::links::{self, Href, Reference};
use super::page::{self, Frame, Link, Pager, RelativeTime, Tab};
use super::revision::{Notice, RevisionContext};
use crate::catalogs::{Category, Item, Search};
use crate::format::Generation;
use crate::http::Query;
use crate::http::Refusal;
use crate::text::{self, sql};

const PAGE: usize = 100;
/// The most characters of a comment or definition that a row shows.
const EXCERPT: usize = 160;
/// The most matching columns that a row names.
const COLUMNS_NAMED: usize = 6;
const CATEGORY_LABELS: [&str; 5] = ["Tables", "Views", "Functions", "Macros", "Indexes"];

#[derive(Deserialize)]
pub(super) struct Params {
    #[serde(default)]
    q: String,
    /// A category, `schema` or `warning`.
    #[serde(default)]
    kind: String,
    /// An index into the catalog's schemas. A name is not used, because a browser alters some text,
    /// such as line breaks, when it submits a form.
    schema: Option<usize>,
    page: Option<usize>,
}

#[derive(Template)]
#[template(path = "catalog.html")]
struct Page {
    frame: Frame,
    about: About,
    browse: Href,
    params: Params,
    /// The schema that the list is filtered by, with a link that removes the filter.
    within: Option<Link>,
    tabs: Vec<Tab>,
    rows: Vec<Row>,
    notices: Vec<Notice>,
    pager: Pager,
}

/// The facts about the revision that are shown at the top of the page.
struct About {
    identity: Identity,
    sequence: Option<u64>,
    key: String,
    sha256: String,
    etag: Option<String>,
    generation: Generation,
    audience: String,
    size: String,
    stored_size: String,
    since: RelativeTime,
    until: Option<RelativeTime>,
    history: Option<Href>,
    plan: Href,
}

#[derive(Default)]
struct Row {
    kind: &'static str,
    schema: String,
    name: String,
    href: String,
    shape: String,
    comment: String,
    columns: Vec<String>,
    more_columns: usize,
    warnings: usize,
}

pub(super) async fn show(
    request: NamespaceRequest,
    Query(params): Query<Params>,
) -> Result<Html<String>, Refusal> {
    let context = request.open().await?;
    Ok(request.app.runtime.compute(move || page::render(&Page::new(&context, params))).await?)
}

impl Page {
    fn new(context: &RevisionContext, mut params: Params) -> Self {
        let RevisionContext { indexed, links, .. } = context;
        let all_schemas = &indexed.catalog.schemas;
        params.schema = params.schema.filter(|&schema| schema < all_schemas.len());
        let within = params.schema.map(|schema| &all_schemas[schema].path);
        let search = Search::new(&params.q);

        let mut items = indexed.find(&search, params.schema);
        let schemas: Vec<_> = (0..all_schemas.len())
            .filter(|&at| within.is_none() && search.is_met_by(&[&all_schemas[at].path.join(".")]))
            .collect();
        let findings: Vec<_> = (indexed.findings.iter())
            .filter(|finding| within.is_none() || finding.schema.as_ref() == within)
            .filter(|finding| search.is_met_by(&[&finding.message, finding.rule.code()]))
            .collect();

        let searched = links.browse().with_some("q", Some(&params.q));
        let list = |kind: &str| {
            searched.clone().with_some("schema", params.schema).with_some("kind", Some(kind))
        };
        let mut counts = vec![("All", "", items.len())];
        counts.extend(CATEGORY_LABELS.into_iter().zip(Category::ALL).map(|(label, category)| {
            (label, category.noun(), items.iter().filter(|item| item.category == category).count())
        }));
        counts.extend([
            ("Schemas", "schema", schemas.len()),
            ("Warnings", "warning", findings.len()),
        ]);
        let (_, open, total) =
            *counts.iter().find(|tab| tab.1 == params.kind).unwrap_or(&counts[0]);
        let tabs = (counts.into_iter())
            .filter(|&(_, kind, count)| count > 0 || kind == open || kind.is_empty())
            .map(|(label, kind, count)| Tab {
                label,
                tone: kind,
                count: page::number(count),
                href: list(kind),
                is_selected: kind == open,
            });

        let pager = Pager::new(total, PAGE, params.page, &list(open));
        let (mut rows, mut notices) = (Vec::new(), Vec::new());
        match open {
            "warning" => notices.extend(pager.of(&findings).iter().map(|one| notice(context, one))),
            "schema" => {
                rows.extend(pager.of(&schemas).iter().map(|&at| Row::of_schema(context, at)))
            }
            _ => {
                items.retain(|item| open.is_empty() || item.category.noun() == open);
                rows.extend(
                    pager.of(&items).iter().map(|item| Row::of_item(context, item, &search)),
                );
            }
        }
        Self {
            frame: context.frame.clone(),
            about: About::new(context),
            browse: links.browse(),
            within: within.map(|path| Link { text: sql::path(path), href: searched.clone() }),
            tabs: tabs.collect(),
            rows,
            notices,
            pager,
            params,
        }
    }
}

fn notice(context: &RevisionContext, finding: &Finding) -> Notice {
    let place = finding.schema.as_ref().zip(finding.object.as_ref());
    let href = place.map(|(schema, name)| context.links.object(schema, name));
    Notice { finding: finding.clone(), href }
}

impl About {
    fn new(RevisionContext { revision, indexed, frame, .. }: &RevisionContext) -> Self {
        let (identity, generation) = (&revision.target.identity, &revision.generation);
        let Identity { namespace, scope, wire, .. } = identity;
        Self {
            identity: identity.clone(),
            sequence: revision.sequence,
            key: revision.target.key.clone(),
            sha256: revision.sha256().to_owned(),
            etag: indexed.catalog.etag.clone(),
            audience: page::audience(identity),
            size: text::size(generation.contents.raw_size),
            stored_size: text::size(generation.object.size),
            since: frame.relative_time(generation.published_at),
            until: revision
                .sequence
                .is_none()
                .then(|| frame.relative_time(generation.retain_until)),
            history: scope.as_ref().map(|scope| links::history(namespace, scope, wire)),
            plan: links::plans(namespace).with("to", Reference::from(revision)),
            generation: generation.clone(),
        }
    }
}

impl Row {
    fn of_schema(RevisionContext { indexed, links, .. }: &RevisionContext, at: usize) -> Self {
        let schema = &indexed.catalog.schemas[at];
        Self {
            kind: "schema",
            name: sql::path(&schema.path),
            href: links.browse().with("schema", at).to_string(),
            shape: page::counted(indexed.in_schema(at).len(), "object"),
            comment: page::clipped(schema.comment.as_deref().unwrap_or_default(), EXCERPT),
            ..Self::default()
        }
    }

    fn of_item(
        RevisionContext { indexed, links, .. }: &RevisionContext,
        item: &Item,
        search: &Search,
    ) -> Self {
        let (catalog, row) = (&indexed.catalog, item.row);
        let (shape, comment) = match item.category {
            Category::Table => {
                let table = &catalog.tables[row];
                let fields = table.columns.fields();
                let names: Vec<_> =
                    fields.iter().take(EXCERPT / 2).map(|field| sql::name(field.name())).collect();
                let count = page::counted(fields.len(), "column");
                (format!("{count}: {}", names.join(", ")), table.comment.as_ref())
            }
            Category::View => (sql::view(&catalog.views[row]), catalog.views[row].comment.as_ref()),
            Category::Function => {
                let function = &catalog.functions[row];
                (sql::function(function), function.comment.as_ref().or(Some(&function.description)))
            }
            Category::Macro => {
                let family = &catalog.macros[row];
                let shape = match &family.overloads[..] {
                    [only] => sql::overload(only),
                    overloads => page::counted(overloads.len(), "overload"),
                };
                (shape, family.comment.as_ref())
            }
            Category::Index => {
                let index = &catalog.indexes[row];
                (sql::index(&index.definition), index.comment.as_ref())
            }
        };
        let mut columns = indexed.matching_columns(search, item);
        let more_columns = columns.len().saturating_sub(COLUMNS_NAMED);
        columns.truncate(COLUMNS_NAMED);
        Self {
            kind: item.category.noun(),
            schema: sql::path(indexed.path_of(item)) + ".",
            name: sql::name(&item.name),
            href: links.object(indexed.path_of(item), &item.name).to_string(),
            shape: page::clipped(&shape, EXCERPT),
            comment: page::clipped(comment.map_or("", String::as_str), EXCERPT),
            columns,
            more_columns,
            warnings: indexed.findings_about(item).count(),
        }
    }
}
