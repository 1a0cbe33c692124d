//! Handles objects that depend on something that is left out. A view or macro that certainly
//! depends on it is left out too, because DuckDB could neither create nor run it. One that only
//! mentions its name is kept, with a warning.

use std::fmt::Display;

use foldhash::HashSet;
use sqlparser::tokenizer::Token;

use super::{Fitter, SupportedBy};
use crate::ddl::expressions::Sql;
use crate::ddl::objects::{Body, Object, Table};
use crate::order::{self, Node, Step};
use crate::report::{Dotted, Quoted};
use crate::source::Span;
use crate::tokens::{Lexeme, Tokens};

pub(super) fn bodies(object: &Object) -> Vec<&Sql> {
    match &object.body {
        Body::View(view) => vec![&view.query],
        Body::Macro(_, overloads) => overloads.iter().map(|overload| &overload.body).collect(),
        _ => Vec::new(),
    }
}

/// The columns that are left out: the generated columns of a table with a scan, because the table's
/// file does not contain them.
fn lost_columns(table: &Table) -> impl Iterator<Item = &str> {
    let lost = table.columns.iter().filter(|it| it.generated.is_some() && table.scan.is_some());
    lost.map(|column| column.name.text.as_str())
}

pub(super) fn table(object: &Object) -> Option<&Table> {
    match &object.body {
        Body::Table(table) => Some(table),
        _ => None,
    }
}

/// Sorts tables, views and macros so that each comes after those that its SQL uses.
pub(super) fn creation_order(objects: &[&Object]) -> Vec<Step> {
    let nodes = objects.iter().map(|object| Node {
        schema: &object.schema,
        name: &object.name.text,
        is_callable: matches!(object.body, Body::Macro(..)),
        sql: bodies(object).iter().map(|sql| sql.text.clone()).collect(),
        references: Vec::new(),
    });
    order::sorted(&nodes.collect::<Vec<_>>())
}

impl Fitter<'_> {
    /// Sets `is_lost` for each view and macro that depends on something that is left out. `is_lost`
    /// has one flag for each of the `objects`.
    pub(super) fn lose_dependents(&mut self, objects: &[&Object], is_lost: &mut [bool]) {
        let loses_a_part = |object: &&Object| {
            bodies(object).iter().any(|sql| sql.uses_sequence)
                || table(object).is_some_and(|table| lost_columns(table).next().is_some())
        };
        if !is_lost.contains(&true) && !objects.iter().any(loses_a_part) {
            return;
        }
        for step in creation_order(objects) {
            let (object, bodies) = (objects[step.node], bodies(objects[step.node]));
            if is_lost[step.node] || bodies.is_empty() {
                continue;
            }
            let used: Vec<_> = step.uses.iter().map(|used| objects[*used]).collect();
            let lost = (step.uses.iter().find(|used| is_lost[**used]))
                .map(|used| objects[*used].to_string())
                .or_else(|| bodies.iter().any(|sql| sql.uses_sequence).then(|| "a sequence".into()))
                .or_else(|| bodies.iter().find_map(|sql| used_column(&sql.text, &used)));
            if let Some(lost) = lost {
                let cause = format!("it is left out (it uses {lost}, which is left out)");
                self.note_loss(object);
                self.report.warning(
                    code(object),
                    object.name.span.clone(),
                    &format!("{object}: {cause}"),
                );
                is_lost[step.node] = true;
            }
        }
    }

    pub(super) fn lose<T>(
        &mut self,
        object: &Object,
        span: &Span,
        cause: impl Display,
        supported_by: SupportedBy,
    ) -> Option<T> {
        self.warn(
            code(object),
            span,
            object,
            format_args!("it is left out ({cause})"),
            supported_by,
        );
        self.note_loss(object);
        None
    }

    fn note_loss(&mut self, object: &Object) {
        if !matches!(object.body, Body::Index(_)) {
            self.lost_objects.insert(object.name.text.to_ascii_lowercase());
        }
    }

    /// If a table's expression calls a macro that is left out, returns that macro's quoted name.
    pub(super) fn lost_call(&self, sql: &str) -> Option<String> {
        if self.lost_macros.is_empty() {
            return None;
        }
        let tokens = Tokens::all(sql).unwrap_or_default();
        let calls = tokens.windows(2).filter(|pair| pair[1].token == Token::LParen);
        let mut names = calls.filter_map(|pair| pair[0].name());
        names
            .find(|name| self.lost_macros.contains(&name.to_ascii_lowercase()))
            .map(|it| Quoted(it).to_string())
    }

    /// Warns if a view or macro mentions the name of something that is left out. Only names are
    /// compared, so the match may be a coincidence.
    pub(super) fn check_dependencies(&self, object: &Object) {
        for sql in bodies(object) {
            if let Some(lost) = self.lost_name(&sql.text) {
                let message =
                    format!("{object}: it names {lost}, which is left out, so using it may fail");
                self.report.warning("uses_left_out", sql.span.clone(), &message);
            }
        }
    }

    fn lost_name(&self, sql: &str) -> Option<String> {
        if self.lost_objects.is_empty() && self.lost_columns.is_empty() {
            return None;
        }
        let tokens = Tokens::all(sql).unwrap_or_default();
        let is_alias = |position: usize| position > 0 && tokens[position - 1].is("AS");
        let used = tokens.iter().enumerate().filter(|(position, _)| !is_alias(*position));
        let names: Vec<_> =
            used.filter_map(|(_, it)| Lexeme::name(it)).map(str::to_ascii_lowercase).collect();
        let tables: HashSet<_> =
            names.iter().filter(|it| self.lost_columns.contains_key(*it)).collect();
        let is_lost = |name: &&String| {
            self.lost_objects.contains(*name)
                || tables.iter().any(|table| self.lost_columns[*table].contains(*name))
        };
        names.iter().find(is_lost).map(|name| Quoted(name).to_string())
    }
}

fn code(object: &Object) -> &'static str {
    match object.body {
        Body::View(_) => "view_left_out",
        Body::Index(_) => "index_left_out",
        _ => "macro_left_out",
    }
}

/// Describes a left-out column that `sql` certainly uses, or returns `None` if every matching name
/// could mean something else. `used` are the objects that the SQL depends on.
fn used_column(sql: &str, used: &[&Object]) -> Option<String> {
    let tables: Vec<_> = used.iter().filter_map(|object| table(object)).collect();
    let has_view = used.iter().any(|object| matches!(object.body, Body::View(_)));
    let lost: Vec<_> = tables.iter().flat_map(|table| lost_columns(table)).collect();
    if has_view || lost.is_empty() {
        return None;
    }
    let tokens = Tokens::all(sql).unwrap_or_default();
    let (mut named, mut other) = (HashSet::default(), HashSet::default());
    for (position, lexeme) in tokens.iter().enumerate() {
        let is_other = position > 0 && tokens[position - 1].is("AS")
            || tokens.get(position + 1).is_some_and(|next| next.token == Token::LParen);
        let names = if is_other { &mut other } else { &mut named };
        names.extend(lexeme.name().map(str::to_ascii_lowercase));
    }
    let is_stored = |name: &str| {
        tables
            .iter()
            .any(|it| it.position(name).is_some_and(|at| it.columns[at].generated.is_none()))
    };
    let is_used = |name: &&str| {
        let folded = name.to_ascii_lowercase();
        named.contains(&folded) && !other.contains(&folded) && !is_stored(name)
    };
    lost.into_iter().find(is_used).map(|name| format!("the column {}", Dotted(&[name])))
}
