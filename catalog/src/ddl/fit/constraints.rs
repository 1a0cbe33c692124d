//! Fits a table's constraints to the wire. A constraint that the wire cannot express is left out,
//! but one with an author's mistake is kept, so that the rules report the mistake.

use std::fmt;

use arrow_schema::Fields;
use foldhash::HashSet;

use super::{Fitter, SupportedBy};
use crate::builder;
use crate::ddl::cursor::Name;
use crate::ddl::objects::{Body, Constraint, Kind, Object, Reference, Table};
use crate::limits::LIST_ITEMS;
use crate::model::{self, ConstraintKind, ForeignKeyAction, ObjectRef, SqlExpression};
use crate::report::Quoted;
use crate::rules::columns::Columns;
use crate::source::{Part, Place, shortened};
use crate::tokens::Tokens;

/// About how many bytes a constraint record takes, apart from its names.
const RECORD_BYTES: usize = 4000;

/// Returns the column names with the table's own spelling. An unknown name is unchanged.
fn spelled(table: &Table, names: &[Name]) -> Vec<String> {
    let spell = |name: &Name| match table.position(&name.text) {
        Some(position) => table.columns[position].name.text.clone(),
        None => name.text.clone(),
    };
    names.iter().map(spell).collect()
}

impl Fitter<'_> {
    /// Adds the constraints to `built`. `fields` are the columns that are kept.
    pub(super) fn constraints(
        &mut self,
        object: &Object,
        table: &Table,
        fields: &Fields,
        mut built: builder::Table,
        place: &mut Place,
    ) -> builder::Table {
        let columns = Columns::index(fields);
        let mut constraints = without_repeats(table);
        if constraints.len() > LIST_ITEMS && !self.is_legacy {
            // Sort keys first, so that they stay within the limit: other tables may refer to them.
            constraints.sort_by_key(|it| {
                !matches!(it.kind, ConstraintKind::PrimaryKey | ConstraintKind::Unique)
            });
        }
        let mut kept = 0;
        for constraint in constraints {
            let what = constraint.kind.as_str().replace('_', " ");
            let about = fmt::from_fn(|f| match &constraint.condition {
                Some(sql) => write!(f, "{object}, CHECK ({})", shortened(&sql.text, 120)),
                None => write!(
                    f,
                    "{object}, {what} ({})",
                    spelled(table, &constraint.columns).join(", ")
                ),
            });
            if let Some((cause, supported_by)) =
                self.refusal(object, table, &columns, constraint, kept)
            {
                let is_check = constraint.kind == ConstraintKind::Check;
                let code = if is_check { "check_left_out" } else { "constraint_left_out" };
                let done = format_args!("it is left out ({cause})");
                self.warn(code, &constraint.span, &about, done, supported_by);
            } else if let Some(fitted) = self.constraint(object, table, constraint, &about) {
                kept += 1;
                place.mark(
                    Part::Constraint(built.attach(fitted).to_owned()),
                    constraint.span.clone(),
                );
            }
        }
        if !self.is_legacy {
            let names = object.schema.iter().chain([&object.name.text]).map(String::len);
            self.bytes += kept * (RECORD_BYTES + 4 * names.sum::<usize>());
        }
        built
    }

    /// Returns why a constraint must be left out and which wires support it, or `None` if it can be
    /// kept. `kept` is the number of constraints kept so far.
    fn refusal(
        &mut self,
        object: &Object,
        table: &Table,
        columns: &Columns,
        constraint: &Constraint,
        kept: usize,
    ) -> Option<(String, SupportedBy)> {
        let is_lost = |name: &str| table.position(name).is_some() && columns.named(name).is_none();
        let mentions_lost = |sql: &str| {
            table.scan.is_some()
                && Tokens::new(sql, 0).flatten().any(|lexeme| lexeme.name().is_some_and(is_lost))
        };
        let condition = constraint.condition.as_ref().map(|sql| sql.text.as_str());
        if constraint.columns.iter().any(|it| is_lost(&it.text))
            || condition.is_some_and(mentions_lost)
        {
            return Some(("it names a column that is left out".into(), SupportedBy::None));
        }
        if constraint.condition.as_ref().is_some_and(|sql| sql.uses_sequence) {
            return Some(("it uses a sequence".into(), SupportedBy::None));
        }
        if let Some(lost) = condition.and_then(|sql| self.lost_call(sql)) {
            return Some((format!("it calls {lost}, which is left out"), SupportedBy::None));
        }
        let target = constraint.reference.as_ref().and_then(|it| self.target(object, it));
        let cause = match condition {
            _ if self.is_legacy => None,
            _ if object.schema.len() > 1 => Some("its schema is nested".into()),
            _ if kept == LIST_ITEMS => Some(format!("the table has {LIST_ITEMS} others")),
            Some(sql) => self.check_refusal(object, columns, sql),
            None => target
                .filter(|target| target.schema != object.schema)
                .map(|_| "it refers to another schema".into()),
        };
        cause.map(|cause| (cause, SupportedBy::V2))
    }

    fn check_refusal(&mut self, object: &Object, columns: &Columns, sql: &str) -> Option<String> {
        let is_mistake = |name: &String| {
            let is_function = ["current_", "localtime"]
                .iter()
                .any(|it| name.to_ascii_lowercase().starts_with(it));
            columns.named(name).is_none() && !is_function
        };
        match self.grammars.check(sql) {
            Err(cause) => return Some(cause),
            Ok(parsed) if parsed.columns.iter().any(is_mistake) => return None,
            Ok(_) => {}
        }
        let (schema_path, name) = (object.schema.clone(), object.name.text.clone());
        let record = model::Constraint {
            reference: ObjectRef::constraint(&schema_path, &name, "check"),
            definition: model::ConstraintDefinition {
                kind: ConstraintKind::Check,
                check_expression: Some(SqlExpression::scalar(&schema_path, sql)),
                ..Default::default()
            },
            ..Default::default()
        };
        let table = model::Table { schema_path, name, ..Default::default() };
        self.rules.constraint(&table, columns, &record).err()
    }

    /// Converts a constraint for the builder. Returns `None` for a foreign key whose table was
    /// skipped or does not exist.
    fn constraint(
        &mut self,
        object: &Object,
        table: &Table,
        constraint: &Constraint,
        about: impl fmt::Display,
    ) -> Option<builder::Constraint> {
        let mut columns = spelled(table, &constraint.columns);
        let fitted = match (constraint.kind, &constraint.condition, &constraint.reference) {
            (_, Some(sql), _) => builder::Constraint::check(self.text(sql, &about)),
            (_, _, Some(reference)) => {
                let to = self.reference(object, reference, constraint, &about)?;
                builder::Constraint::foreign_key(columns, to)
            }
            (ConstraintKind::PrimaryKey, ..) => builder::Constraint::primary_key(columns),
            (ConstraintKind::Unique, ..) => builder::Constraint::unique(columns),
            _ => builder::Constraint::not_null(columns.pop()?),
        };
        Some(match &constraint.name {
            Some(name) if self.is_legacy => {
                let done = format_args!("its name {} is left out", Quoted(&name.text));
                self.warn("constraint_name", &name.span, about, done, SupportedBy::V3);
                fitted
            }
            Some(name) => fitted.named(&name.text),
            None => fitted,
        })
    }

    /// Finds the table that a foreign key refers to. An unqualified name is looked up in the
    /// referring table's schema first.
    fn target(&self, from: &Object, reference: &Reference) -> Option<&Object> {
        let (database, name) = (self.database, &reference.table);
        let beside = || database.find_in(Kind::TableOrView, &from.schema, &name.name.text);
        let id = name.qualifiers.is_empty().then(beside).flatten();
        id.or_else(|| database.find(Kind::TableOrView, name)).map(|id| database.get(id))
    }

    fn reference(
        &mut self,
        object: &Object,
        reference: &Reference,
        constraint: &Constraint,
        about: impl fmt::Display,
    ) -> Option<builder::Reference> {
        let Some(Object { schema, name, body: Body::Table(table), .. }) =
            self.target(object, reference)
        else {
            let name = &reference.table.name;
            if !self.database.is_skipped(name) {
                let message = format!("{about}: there is no table {}", Quoted(&name.text));
                self.report.error("foreign_key_target", name.span.clone(), &message);
            }
            return None;
        };
        let mut to = builder::Reference::table(&name.text).in_schema(schema.clone());
        let mut key = reference.columns.as_slice();
        if key.is_empty() {
            let primary = table.constraints.iter().find(|it| it.kind == ConstraintKind::PrimaryKey);
            key = primary.map_or(&[], |primary| &primary.columns);
        }
        let bytes: usize = key.iter().map(|name| name.text.len() + 16).sum();
        if !key.is_empty() {
            to = to.columns(spelled(table, key));
        }
        self.bytes += bytes;
        let [on_update, on_delete] = [0, 1].map(|event| {
            let supported_by = match reference.actions[event] {
                ForeignKeyAction::Restrict if self.is_legacy => SupportedBy::V3,
                action @ (ForeignKeyAction::NoAction | ForeignKeyAction::Restrict) => {
                    return action;
                }
                _ => SupportedBy::None,
            };
            let action = reference.actions[event].as_str().replace('_', " ");
            let done =
                format_args!("ON {} {action} becomes NO ACTION", ["UPDATE", "DELETE"][event]);
            self.warn("action_left_out", &constraint.span, &about, done, supported_by);
            ForeignKeyAction::NoAction
        });
        Some(to.on_update(on_update).on_delete(on_delete))
    }
}

/// Returns the constraints, except each unnamed NOT NULL that the primary key or an earlier NOT
/// NULL already implies. DuckDB's export drops those too.
fn without_repeats(table: &Table) -> Vec<&Constraint> {
    let keys = table.constraints.iter().filter(|it| it.kind == ConstraintKind::PrimaryKey);
    let mut required: HashSet<_> =
        keys.flat_map(|key| &key.columns).map(|name| name.text.to_ascii_lowercase()).collect();
    let is_needed = |constraint: &&Constraint| {
        constraint.kind != ConstraintKind::NotNull
            || required.insert(constraint.columns[0].text.to_ascii_lowercase())
            || constraint.name.is_some()
    };
    table.constraints.iter().filter(is_needed).collect()
}
