//! The plan between any two revisions of a namespace, the riskiest steps first.

use std::cmp::Reverse;

use askama::Template;
use axum::response::Html;
use pubgate_catalog::plan::{Class, Kind};
use pubgate_openapi::{Changes, Identity, Plan, PublicationState, Step};
use serde::Deserialize;

use super::access::NamespaceRequest;
use super::links::{self, CatalogLinks, Href, Reference};
use super::page::{self, Frame, Link, Pager, Tab};
use super::revision::label;
use crate::format::HistoryId;
use crate::history::StoredCatalog;
use crate::http::Query;
use crate::http::Refusal;
use crate::publications::Position;

const PAGE: usize = 100;
/// The form offers at most this many live publications, and this many history entries.
const CHOICES: usize = 100;

#[derive(Deserialize)]
pub(super) struct Params {
    /// If empty, the plan starts from an empty catalog. If absent, it starts from the current entry
    /// of the history that `to` belongs to.
    from: Option<String>,
    to: Option<String>,
    #[serde(default)]
    class: String,
    page: Option<usize>,
}

#[derive(Template)]
#[template(path = "plan.html")]
struct Page {
    frame: Frame,
    namespace: String,
    form: Href,
    groups: Vec<Group>,
    from: String,
    to: String,
    outcome: Option<Outcome>,
}

/// A group of the form's menu. Each choice is a revision's reference and its label.
struct Group {
    label: String,
    choices: Vec<(String, String)>,
}

struct Outcome {
    old: Option<Link>,
    new: Link,
    reversed: Option<Href>,
    /// The CSS class of the riskiest step.
    tone: &'static str,
    verdict: String,
    tabs: Vec<Tab>,
    steps: Vec<StepRow>,
    pager: Pager,
}

struct StepRow {
    step: Step,
    href: Option<Href>,
    /// Each view or macro that the step may break, and whether its SQL was unreadable.
    dependents: Vec<(Link, bool)>,
}

pub(super) async fn show(
    request: NamespaceRequest,
    Query(params): Query<Params>,
) -> Result<Html<String>, Refusal> {
    let form = links::plans(&request.namespace);
    let mut page = Page {
        frame: request.frame.clone().enter("Plan", form.clone()),
        namespace: request.namespace.clone(),
        form,
        groups: choices(&request).await?,
        from: String::new(),
        to: String::new(),
        outcome: None,
    };
    let Some(to) = &params.to else { return Ok(page::render(&page)) };
    let new = request.find(to).await?;
    let old = match (params.from.as_deref(), HistoryId::of(&new.target)) {
        (Some(""), _) | (None, Err(_)) => None,
        (Some(from), _) => Some(request.find(from).await?),
        (None, Ok(id)) => request.app.histories.baseline_of(&id).await?,
    };
    let plan = request.app.histories.plan_between(old.as_ref(), &new).await?;
    page.from = old.as_ref().map(|old| page.offer(old)).unwrap_or_default();
    page.to = page.offer(&new);
    let make = move || {
        page.outcome = Some(Outcome::new(&plan, old.as_ref(), &new, &params));
        page::render(&page)
    };
    Ok(request.app.runtime.compute(make).await?)
}

async fn choices(
    NamespaceRequest { app, viewer, namespace, .. }: &NamespaceRequest,
) -> Result<Vec<Group>, Refusal> {
    let newest = Position::default();
    let live = app.publications.recent(namespace, &newest, CHOICES, |one| {
        one.state == PublicationState::Live && viewer.sees(&one.identity)
    });
    let (live, mut histories) = tokio::try_join!(live, app.histories.list(namespace))?;
    histories.retain(|(id, _)| viewer.require(namespace, Some(&id.scope)).is_ok());

    let published = live.publications.iter().map(|one| (one.key.clone(), described(&one.identity)));
    let mut groups = vec![Group { label: "Published".into(), choices: published.collect() }];
    let mut room = CHOICES;
    for (id, history) in histories {
        let entries = history.entries.iter().take(room).map(|entry| {
            let current = if history.current == Some(entry.sequence) { ", current" } else { "" };
            let revision = page::revision_label(&entry.identity);
            (
                Reference::from(entry).to_string(),
                format!("{revision} (@{}{current})", entry.sequence),
            )
        });
        let label = format!("History of {} · {}", page::clipped(&id.scope, 64), id.wire);
        groups.push(Group { label, choices: entries.collect() });
        room = room.saturating_sub(history.entries.len());
    }
    groups.retain(|group| !group.choices.is_empty());
    Ok(groups)
}

fn described(identity: &Identity) -> String {
    let (revision, audience) = (page::revision_label(identity), page::audience(identity));
    format!(
        "{revision} · v{} · {} · {}",
        identity.version,
        page::clipped(&audience, 64),
        identity.wire
    )
}

impl Page {
    /// Adds `revision` to the form's menu if it is missing, and returns its reference.
    fn offer(&mut self, revision: &StoredCatalog) -> String {
        let reference = Reference::from(revision).to_string();
        let mut offered = self.groups.iter().flat_map(|group| &group.choices);
        if !offered.any(|(value, _)| *value == reference) {
            let choices = vec![(reference.clone(), label(revision))];
            self.groups.push(Group { label: "Older".into(), choices });
        }
        reference
    }
}

impl Outcome {
    fn new(plan: &Plan, old: Option<&StoredCatalog>, new: &StoredCatalog, params: &Params) -> Self {
        let namespace = new.target.namespace();
        let (from, to) = (old.map(Reference::from), Reference::from(new));
        let list = |class: &str| {
            links::plan(namespace, from.as_ref(), &to).with_some("class", Some(class))
        };

        let classes = page::classes(&Changes::from(plan));
        let open = classes.iter().map(|&(class, _)| class).find(|class| *class == params.class);
        let tab = |label, class: Option<&'static str>, count| Tab {
            label,
            tone: class.unwrap_or_default(),
            count: page::number(count),
            href: list(class.unwrap_or_default()),
            is_selected: class == open,
        };
        let mut tabs = vec![tab("All", None, plan.steps.len())];
        tabs.extend(classes.iter().map(|&(class, count)| tab(class, Some(class), count as usize)));

        let is_listed = |step: &&Step| open.is_none_or(|class| step.class.as_str() == class);
        let mut steps: Vec<_> = plan.steps.iter().filter(is_listed).collect();
        steps.sort_by_cached_key(|step| Reverse(step.class.known().unwrap_or(Class::Breaking)));
        let pager = Pager::new(steps.len(), PAGE, params.page, &list(open.unwrap_or_default()));
        let link =
            |revision| Link { text: label(revision), href: CatalogLinks::of(revision).browse() };
        Self {
            old: old.map(link),
            new: link(new),
            reversed: from.as_ref().map(|from| links::plan(namespace, Some(&to), from)),
            tone: classes.first().map_or("", |&(class, _)| class),
            verdict: verdict(plan),
            tabs,
            steps: pager.of(&steps).iter().map(|step| StepRow::new(step, old, new)).collect(),
            pager,
        }
    }
}

fn verdict(plan: &Plan) -> String {
    let steps = page::counted(plan.steps.len(), "step");
    match plan.blocked(&[]).count() {
        0 if plan.steps.is_empty() => "No changes: both mean the same.".to_owned(),
        0 => format!("{steps}, which apply accepts."),
        blocked => format!("{steps}, of which {} must be allowed by name.", page::number(blocked)),
    }
}

impl StepRow {
    fn new(step: &Step, old: Option<&StoredCatalog>, new: &StoredCatalog) -> Self {
        use Kind::{DropFunction, DropIndex, DropMacro, DropTable, DropView};
        let is_gone = matches!(
            step.kind.known(),
            Some(DropTable | DropView | DropFunction | DropMacro | DropIndex)
        );
        let holder = CatalogLinks::of(old.filter(|_| is_gone).unwrap_or(new));
        let dependents = step.dependents.iter().map(|dependent| {
            let href = CatalogLinks::of(new).object(&dependent.schema, &dependent.name);
            (Link { text: dependent.object.clone(), href }, dependent.unreadable)
        });
        Self {
            href: step.name.as_ref().map(|name| holder.object(&step.schema, name)),
            dependents: dependents.collect(),
            step: step.clone(),
        }
    }
}
