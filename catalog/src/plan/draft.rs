//! Collects steps while the catalogs are compared, then assigns their ids, order and dependents.

use std::fmt;

use foldhash::HashMap;

use super::dependents::{Dependents, may_affect_definitions};
use super::text::{contrasted, escaped_path, shown_path};
use super::widening::check_foreign_keys;
use super::{Class, Kind, Plan, Step, values};
use crate::Catalog;
use crate::analysis::names::{Key, SqlNamespace};
use crate::model::{Path, TextMap};

/// The object, or part of an object, that a step changes.
#[derive(Clone, Default)]
pub(super) struct Place<'a> {
    noun: &'static str,
    schema: &'a [String],
    name: Option<&'a str>,
    column_path: Path,
    /// The escaped suffix of a step's id, which distinguishes constraints or overloads of one
    /// object.
    id_detail: String,
    /// The equivalent of `id_detail` for display.
    shown_detail: String,
}

impl<'a> Place<'a> {
    pub(super) fn catalog() -> Self {
        Self { noun: "catalog", ..Self::default() }
    }

    pub(super) fn schema(schema: &'a [String]) -> Self {
        Self { noun: "schema", schema, ..Self::default() }
    }

    pub(super) fn object(noun: &'static str, schema: &'a [String], name: &'a str) -> Self {
        Self { noun, schema, name: Some(name), ..Self::default() }
    }

    /// The place of the column `name` in this table, or of the field `name` in this column.
    pub(super) fn column(&self, name: &str) -> Self {
        let mut column = Self { noun: "column", ..self.clone() };
        column.column_path.push(name.to_owned());
        column
    }

    /// The place of the table that contains this column.
    pub(super) fn table(&self) -> Self {
        Self { noun: "table", schema: self.schema, name: self.name, ..Self::default() }
    }

    /// The place of one constraint or overload of this object. `id_detail` is appended to step ids,
    /// and `shown_detail` to the displayed name.
    pub(super) fn part(&self, id_detail: &str, shown_detail: &str) -> Self {
        Self {
            id_detail: format!("{}:{id_detail}", self.id_detail),
            shown_detail: shown_detail.to_owned(),
            ..self.clone()
        }
    }

    pub(super) fn column_path(&self) -> &Path {
        &self.column_path
    }

    fn path(&self) -> impl Iterator<Item = &str> {
        self.schema.iter().map(String::as_str).chain(self.name)
    }

    pub(super) fn id(&self, kind: Kind) -> String {
        let mut id = kind.to_string();
        // These kinds apply to any object, and a table, an index and a function may share a name,
        // so the id includes the noun.
        if matches!(kind, Kind::SetComment | Kind::SetTags) {
            id = format!("{id}:{}", self.noun);
        }
        for path in [escaped_path(self.path()), escaped_path(&self.column_path)] {
            if !path.is_empty() {
                id = format!("{id}:{path}");
            }
        }
        id + &self.id_detail
    }

    fn label(&self) -> String {
        shown_path(self.path().chain(self.column_path.iter().map(String::as_str)))
            + &self.shown_detail
    }
}

/// Formats a place as `column main.orders.note`.
impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.label().as_str() {
            "" => write!(f, "the {}", self.noun),
            label => write!(f, "{} {label}", self.noun),
        }
    }
}

/// Refers to a step that has been added, so that it can be amended.
#[derive(Clone, Copy)]
pub(super) struct StepRef(usize);

struct Entry {
    step: Step,
    /// The objects that this step affects. Views and macros that use one are its dependents.
    targets: Vec<Key>,
}

#[derive(Default)]
pub(super) struct Draft<'a> {
    entries: Vec<Entry>,
    /// The step that drops each dropped schema.
    dropped_schemas: HashMap<&'a [String], StepRef>,
}

impl<'a> Draft<'a> {
    pub(super) fn add(
        &mut self,
        kind: Kind,
        class: Class,
        place: &Place<'a>,
        consequence: String,
    ) -> StepRef {
        let label = place.label();
        let step = Step {
            id: place.id(kind),
            kind,
            class,
            object: if label.is_empty() { place.noun.to_owned() } else { label },
            schema: place.schema.to_vec(),
            name: place.name.map(str::to_owned),
            column_path: Some(place.column_path.clone()).filter(|path| !path.is_empty()),
            constraint_id: None,
            consequence,
            before: None,
            after: None,
            former_id: None,
            includes: Vec::new(),
            dependents: Vec::new(),
            dependents_omitted: 0,
        };
        self.entries.push(Entry { step, targets: target(place).into_iter().collect() });
        StepRef(self.entries.len() - 1)
    }

    pub(super) fn step(&mut self, step: StepRef) -> &mut Step {
        &mut self.entries[step.0].step
    }

    /// Sets a step's `before` and `after` values.
    pub(super) fn show(&mut self, step: StepRef, before: Option<&str>, after: Option<&str>) {
        let step = self.step(step);
        [step.before, step.after] = contrasted([before, after]);
    }

    /// Notes that `step` also adds or drops the object at `place`.
    pub(super) fn include(&mut self, step: StepRef, place: &Place<'a>) {
        let entry = &mut self.entries[step.0];
        entry.step.includes.push(place.to_string());
        entry.targets.extend(target(place));
    }

    pub(super) fn note_dropped_schema(&mut self, path: &'a [String], step: StepRef) {
        self.dropped_schemas.insert(path, step);
    }

    pub(super) fn dropped_schema(&self, path: &[String]) -> Option<StepRef> {
        self.dropped_schemas.get(path).copied()
    }

    /// Adds the breaking step that drops an object. If its schema is dropped, the object is
    /// included in that step instead.
    pub(super) fn drop_object(
        &mut self,
        kind: Kind,
        place: &Place<'a>,
        before: impl FnOnce() -> String,
    ) -> StepRef {
        if let Some(step) = self.dropped_schema(place.schema) {
            self.include(step, place);
            return step;
        }
        let consequence = format!("Drops {place}. Queries that use it fail.");
        let step = self.add(kind, Class::Breaking, place, consequence);
        self.show(step, Some(&before()), None);
        step
    }

    pub(super) fn add_object(&mut self, kind: Kind, place: &Place<'a>, after: &str) -> StepRef {
        let step = self.add(kind, Class::Safe, place, format!("Adds {place}."));
        self.show(step, None, Some(after));
        step
    }

    pub(super) fn comment(
        &mut self,
        place: &Place<'a>,
        old: &Option<String>,
        new: &Option<String>,
    ) {
        self.comments(place, [[old.as_ref(), new.as_ref()]]);
    }

    /// Adds one `SetComment` step if any of the `[old, new]` pairs of documentation differ.
    pub(super) fn comments<'t>(
        &mut self,
        place: &Place<'a>,
        pieces: impl IntoIterator<Item = [Option<&'t String>; 2]>,
    ) {
        let changed: Vec<_> = pieces.into_iter().filter(|[old, new]| old != new).collect();
        if !changed.is_empty() {
            let consequence = format!("Changes the documentation of {place}, and no behaviour.");
            let step = self.add(Kind::SetComment, Class::Safe, place, consequence);
            let [before, after] =
                [0, 1].map(|side| values::list(changed.iter().map(|it| values::text(it[side]))));
            self.show(step, Some(&before), Some(&after));
        }
    }

    pub(super) fn tags(&mut self, place: &Place<'a>, old: &TextMap, new: &TextMap) {
        if old != new {
            let consequence = format!("Changes the tags of {place}, and no behaviour.");
            let step = self.add(Kind::SetTags, Class::Safe, place, consequence);
            self.show(step, Some(&values::map(old)), Some(&values::map(new)));
        }
    }

    pub(super) fn finish(mut self, old: &Catalog, new: &Catalog) -> Plan {
        let has_definitions = |it: &Catalog| !it.views.is_empty() || !it.macros.is_empty();
        let mut widened = check_foreign_keys(self.entries.iter_mut().map(|it| &mut it.step), new);
        let mut dependents = None;
        let mut steps = Vec::with_capacity(self.entries.len());
        for Entry { mut step, targets } in self.entries {
            if has_definitions(new)
                && (has_definitions(old) || step.class == Class::Breaking)
                && may_affect_definitions(&step)
            {
                dependents
                    .get_or_insert_with(|| Dependents::of(old, new, std::mem::take(&mut widened)))
                    .follow(&mut step, &targets);
            }
            step.includes.sort_unstable();
            steps.push(step);
        }
        steps.sort_unstable_by(|a, b| order(a).cmp(&order(b)));

        // Number repeated ids. They come only from exact duplicates, such as one CHECK listed twice
        // in 2.2.
        let mut seen = HashMap::<String, usize>::default();
        for step in &mut steps {
            let count = seen.entry(step.id.clone()).or_default();
            *count += 1;
            if *count > 1 {
                step.id = format!("{}@{count}", step.id);
            }
        }
        Plan { steps }
    }
}

fn order(step: &Step) -> impl Ord {
    (&step.schema, &step.name, &step.id, &step.consequence)
}

fn target(place: &Place) -> Option<Key> {
    let namespace = match place.noun {
        "index" => return None,
        "macro" | "function" => SqlNamespace::Routine,
        _ => SqlNamespace::Relation,
    };
    Some(Key::new(namespace, place.schema, place.name?))
}
