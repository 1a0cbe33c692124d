//! The page of the catalog objects that share a name in a schema, such as a table, or the overloads
//! of a function. Findings and plan steps also identify an object by only its schema and name, so
//! they can link here.

use askama::Template;
use axum::response::Html;
use pubgate_catalog::model::{
    Function, Index, IndexConstraintType, Macro, TextMap, Value, View, ViewSecurity, Visibility,
};
use pubgate_openapi::Code;

use super::access::NamespaceRequest;
use super::links::{CatalogLinks, Href};
use super::page::{self, Frame, Link, Pager};
use super::revision::{Notice, RevisionContext};
use super::table::TableView;
use crate::catalogs::{Category, Item};
use crate::http::Query;
use crate::http::Refusal;
use crate::text::sql;

/// The most objects on one page.
const PAGE: usize = 50;
/// How many objects the side list shows on each side of this one.
const NEIGHBOURS: usize = 12;

#[derive(Template)]
#[template(path = "object.html")]
struct Page {
    frame: Frame,
    browse: Href,
    schema: Link,
    in_schema: String,
    name: String,
    neighbours: Vec<Neighbour>,
    notices: Vec<Notice>,
    sections: Vec<Section>,
    pager: Pager,
}

struct Neighbour {
    kind: &'static str,
    link: Link,
    is_selected: bool,
}

/// One object.
#[derive(Default)]
struct Section {
    kind: &'static str,
    /// Words that qualify the kind, such as `unique`.
    traits: Vec<String>,
    comments: Vec<String>,
    tags: TextMap,
    table: Option<TableView>,
    /// The table of an index.
    on: Option<Link>,
    definitions: Vec<String>,
    /// Columns, parameters or examples, each with its documentation.
    notes: Vec<(String, String)>,
}

pub(super) async fn show(
    request: NamespaceRequest,
    Query(fields): Query<Vec<(String, String)>>,
) -> Result<Html<String>, Refusal> {
    let context = request.open().await?;
    let make = move || Page::new(&context, &fields).map(|page| page::render(&page));
    request.app.runtime.compute(make).await?.ok_or_else(|| {
        Refusal::new(Code::NotPublished, "this revision has no object of that schema and name")
    })
}

impl Page {
    fn new(context: &RevisionContext, query: &[(String, String)]) -> Option<Self> {
        let RevisionContext { indexed, links, .. } = context;
        let values = |field: &'static str| {
            query.iter().filter(move |(name, _)| name == field).map(|(_, value)| value.clone())
        };
        let (path, name) = (Vec::from_iter(values("schema")), values("name").next()?);
        let page_number = values("page").find_map(|number| number.parse().ok());

        let schema = indexed.schema_at(&path)?;
        let (siblings, named) = (indexed.in_schema(schema), indexed.named(schema, &name));
        // A foreign key may spell the name in another letter case, but an exact match is preferred.
        let alike = &siblings[named.clone()];
        let first = alike.iter().find(|item| item.name == name).or(alike.first())?;
        let items: Vec<_> = alike.iter().filter(|item| item.name == first.name).collect();
        let path = indexed.path_of(first);
        let here = links.object(path, &first.name);

        let before = named.start.saturating_sub(NEIGHBOURS);
        let nearby = siblings[before..].chunk_by(|a, b| a.name == b.name).map(|same| &same[0]);
        let neighbours = nearby.take(2 * NEIGHBOURS + 1).map(|item| Neighbour {
            kind: item.category.noun(),
            link: Link { text: sql::name(&item.name), href: links.object(path, &item.name) },
            is_selected: item.name == first.name,
        });
        let pager = Pager::new(items.len(), PAGE, page_number, &here);
        let section = |item: &&Item| Section::new(context, item, page_number);
        let notice = |finding| Notice { finding, href: None };
        let name = sql::name(&first.name);
        Some(Self {
            frame: context.frame.clone().enter(&page::clipped(&name, 64), here),
            browse: links.browse(),
            schema: Link { text: sql::path(path), href: links.browse().with("schema", schema) },
            in_schema: page::counted(siblings.len(), "object"),
            name,
            neighbours: neighbours.collect(),
            notices: indexed.findings_about(first).cloned().map(notice).collect(),
            sections: pager.of(&items).iter().map(section).collect(),
            pager,
        })
    }
}

impl Section {
    fn new(context: &RevisionContext, item: &Item, page: Option<usize>) -> Self {
        let catalog = &context.indexed.catalog;
        let section = match item.category {
            Category::Table => {
                let table = &catalog.tables[item.row];
                let view = TableView::new(context, table, page);
                Self { table: Some(view), ..Self::noted(&table.comment, &table.tags) }
            }
            Category::View => Self::view(&catalog.views[item.row]),
            Category::Function => Self::function(&catalog.functions[item.row]),
            Category::Macro => Self::family(&catalog.macros[item.row]),
            Category::Index => Self::index(&catalog.indexes[item.row], &context.links),
        };
        Self { kind: item.category.noun(), ..section }
    }

    fn noted(comment: &Option<String>, tags: &TextMap) -> Self {
        Self { comments: Vec::from_iter(comment.clone()), tags: tags.clone(), ..Self::default() }
    }

    fn view(view: &View) -> Self {
        let is_barrier = view.security == ViewSecurity::Barrier;
        let comments = view.column_comments.iter();
        Self {
            traits: Vec::from_iter(is_barrier.then(|| "security barrier".into())),
            definitions: vec![format!("{} {}", sql::name(&view.name), sql::view(view))],
            notes: comments
                .filter_map(|(name, text)| Some((sql::name(name), text.clone()?)))
                .collect(),
            ..Self::noted(&view.comment, &view.tags)
        }
    }

    fn function(function: &Function) -> Self {
        let mut section = Self::noted(&function.comment, &function.tags);
        let description = &function.description;
        if !description.is_empty() && !section.comments.contains(description) {
            section.comments.push(description.clone());
        }
        section.traits.push(lower(function.function_type.as_str()));
        section.traits.extend(function.extra.get("stability").and_then(text).map(lower));
        if function.visibility != Visibility::Public {
            section.traits.push(lower(function.visibility.as_str()));
        }
        section.definitions.push(sql::name(&function.name) + &sql::function(function));
        for field in function.arguments.iter().flat_map(|arguments| arguments.fields()) {
            let doc = field.metadata().get("vgi_doc");
            section.notes.extend(doc.map(|doc| (sql::name(field.name()), doc.clone())));
        }
        if let Some(Value::List(examples)) = function.extra.get("examples") {
            section.notes.extend(examples.iter().filter_map(example));
        }
        section
    }

    fn family(family: &Macro) -> Self {
        let (name, overloads) = (sql::name(&family.name), family.overloads.iter());
        let parameters = overloads.clone().flat_map(|overload| &overload.parameters);
        Self {
            traits: vec![lower(family.macro_type.as_str())],
            definitions: overloads.map(|one| format!("{name}{}", sql::overload(one))).collect(),
            notes: parameters
                .filter_map(|one| Some((sql::name(&one.name), one.documentation.clone()?)))
                .collect(),
            ..Self::noted(&family.comment, &family.tags)
        }
    }

    fn index(index: &Index, links: &CatalogLinks) -> Self {
        let (definition, table) = (&index.definition, &index.definition.table);
        let enforced =
            Some(definition.constraint_type).filter(|kind| *kind != IndexConstraintType::None);
        let algorithm = Some(definition.algorithm.clone()).filter(|name| !name.is_empty());
        let href = links.object(&table.schema_path, &table.name);
        Self {
            traits: enforced
                .map(|kind| lower(kind.as_str()))
                .into_iter()
                .chain(algorithm)
                .collect(),
            on: Some(Link { text: sql::name(&table.name), href }),
            definitions: vec![format!("{} {}", sql::name(&index.name), sql::index(definition))],
            ..Self::noted(&index.comment, &index.tags)
        }
    }
}

/// `table buffering` for `TABLE_BUFFERING`.
fn lower(word: &str) -> String {
    word.to_lowercase().replace('_', " ")
}

fn text(value: &Value) -> Option<&str> {
    if let Value::Text(text) = value { Some(text) } else { None }
}

/// An example's SQL and description.
fn example(value: &Value) -> Option<(String, String)> {
    let Value::Struct(fields) = value else { return None };
    let field =
        |wanted| text(&fields.iter().find(|(name, _)| *name == wanted)?.1).map(String::from);
    Some((field("sql")?, field("description").unwrap_or_default()))
}
