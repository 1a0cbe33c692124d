//! Expands `*`, with its EXCLUDE, REPLACE and RENAME.

use super::Binder;
use super::scope::{Scope, Source};
use crate::Rule;
use crate::analysis::relation::Column;
use crate::analysis::types::Type;
use crate::query::tree::Star;
use crate::report::{Dotted, Quoted};

impl Binder<'_> {
    pub(super) fn note_starred<'c>(&mut self, columns: impl IntoIterator<Item = &'c Column>) {
        for column in columns {
            self.outcome.starred.extend(column.origin.clone());
            self.flow.extend_from_slice(&column.flow);
        }
    }

    /// Returns the columns that `star` expands to, and whether there may be further unknown ones.
    pub(super) fn star(&mut self, star: &Star, scope: &Scope) -> (Vec<Column>, bool) {
        let table = star.qualifier.last();
        let sources: Vec<&Source> = scope
            .sources
            .iter()
            .filter(|it| table.is_none() || it.name.as_ref() == table)
            .collect();
        let mut columns: Vec<(Option<&String>, Column)> = Vec::new();
        let mut is_open = sources.iter().any(|it| it.relation.is_open);
        for source in &sources {
            let is_merged = |name: &_| table.is_none() && source.merged.contains(name);
            let shown = source.relation.columns.iter();
            let shown = shown.filter(|it| !it.name.as_ref().is_some_and(is_merged));
            columns.extend(shown.map(|column| (source.name.as_ref(), column.clone())));
        }
        if sources.is_empty() {
            match self.struct_fields(star, scope) {
                Some(fields) => columns.extend(fields.into_iter().map(|field| (None, field))),
                None => is_open = true,
            }
        }
        is_open |= table.is_some() && sources.len() > 1;

        let is_meant = |path: &[String], (source, column): &(Option<&String>, Column)| {
            column.name.as_deref() == path.last().map(String::as_str)
                && (path.len() == 1 || *source == path.get(path.len() - 2))
        };
        let replaced = star.replace.iter().map(|(name, _)| std::slice::from_ref(name));
        for path in star.exclude.iter().map(Vec::as_slice).chain(replaced) {
            let meant: Vec<_> = columns.iter().filter(|it| is_meant(path, it)).collect();
            meant.first().into_iter().for_each(|(_, column)| self.note_named(column));
            let name = &path[path.len() - 1];
            let may_be =
                |it: &&Source| it.relation.column(name).is_some() || it.relation.may_have(name);
            if meant.is_empty() && !is_open && !sources.iter().any(may_be) {
                let cause = format!("its * has no column {} to exclude or replace", Quoted(name));
                self.flag(Rule::UnknownColumn, cause);
            }
        }
        // Excluding one table's side of a USING column makes `*` include the other table's side.
        is_open |= star.exclude.iter().any(|path| path.len() > 1)
            && sources.iter().any(|source| !source.merged.is_empty());
        columns.retain(|it| !star.exclude.iter().any(|path| is_meant(path, it)));
        for (name, expr) in &star.replace {
            let (sql_type, flow) = self.traced(|it| it.expression(expr, scope).settled());
            let named = |it: &(_, Column)| it.1.name.as_deref() == Some(name);
            // If REPLACE matches several columns, DuckDB keeps only one of them.
            is_open |= columns.iter().filter(|it| named(it)).count() > 1;
            for (_, column) in columns.iter_mut().filter(|it| named(it)) {
                (column.sql_type, column.origin) = (sql_type.clone(), None);
                column.flow.clone_from(&flow);
            }
        }
        for entry in &mut columns {
            if let Some((_, name)) = star.rename.iter().find(|(path, _)| is_meant(path, entry)) {
                self.note_named(&entry.1);
                entry.1.name = Some((&**name).into());
            }
        }
        let mut columns: Vec<_> = columns.into_iter().map(|(_, column)| column).collect();
        // A USING column has the common type of both sides, which is not computed here.
        for name in sources.iter().flat_map(|source| &source.merged) {
            let merged = columns.iter_mut().filter(|it| it.name.as_ref() == Some(name));
            merged.for_each(|column| column.sql_type = Type::Unknown);
        }
        self.note_starred(&columns);
        (columns, is_open)
    }

    /// The fields of the struct in `s.*`, if they are known.
    fn struct_fields(&mut self, star: &Star, scope: &Scope) -> Option<Vec<Column>> {
        if star.qualifier.is_empty() {
            self.flag(Rule::QueryShape, "it has a * but no FROM".into());
            return None;
        }
        let (found, flow) = self.traced(|it| it.find(&star.qualifier, scope));
        let Some(found) = found else {
            let cause = format!("{} is neither a table nor a struct", Dotted(&star.qualifier));
            self.flag(Rule::UnknownColumn, cause);
            return None;
        };
        let Type::Struct(fields) = found else { return None };
        let column = |(name, sql_type): &(String, Type)| Column {
            name: Some((&**name).into()),
            sql_type: sql_type.clone(),
            origin: None,
            flow: flow.clone(),
        };
        Some(fields.iter().map(column).collect())
    }
}
