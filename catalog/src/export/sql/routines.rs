//! Views, macros and indexes.

use super::text::{self, fragment, list, name, qualified, sql_type};
use super::{Script, tables};
use crate::model::{
    Index, IndexConstraintType, Macro, MacroOverload, MacroType, View, ViewSecurity,
};
use crate::rules::columns::Columns;
use crate::tokens::{Tokens, is_enclosed};

impl Script<'_> {
    pub(super) fn create_view(&self, view: &View) -> Result<String, String> {
        let secure = if view.security == ViewSecurity::Barrier { " SECURE" } else { "" };
        let aliases = match list(view.aliases.iter().map(|alias| name(alias))) {
            none if none.is_empty() => none,
            names => format!(" ({names})"),
        };
        let (create, name) = (self.create_or_replace(), qualified(&view.schema_path, &view.name));
        Ok(format!("{create}{secure} VIEW {name}{aliases} AS {}", fragment(&view.definition)?))
    }

    pub(super) fn create_macro(&self, family: &Macro) -> Result<String, String> {
        let overload = |overload: &MacroOverload| {
            let mut parameters = Vec::new();
            for parameter in &overload.parameters {
                let mut sql = name(&parameter.name);
                if let Some(field) =
                    parameter.declared_type.iter().flat_map(|it| it.fields()).next()
                {
                    sql += &format!(" {}", sql_type(field));
                }
                if let Some(row) =
                    parameter.default_value.as_ref().filter(|it| it.num_columns() > 0)
                {
                    sql +=
                        &format!(" := {}", text::value(row.schema_ref().field(0), row.column(0))?);
                }
                parameters.push(sql);
            }
            let body = fragment(&overload.definition)?;
            let is_apart =
                family.overloads.len() == 1 || Tokens::all(body).is_ok_and(|it| is_enclosed(&it));
            let body = match family.macro_type {
                MacroType::Table if is_apart => format!("TABLE {body}"),
                MacroType::Table => format!("TABLE ({body})"),
                _ => body.to_owned(),
            };
            Ok(format!("({}) AS {body}", list(parameters)))
        };
        let overloads =
            family.overloads.iter().map(overload).collect::<Result<Vec<_>, String>>()?;
        let name = qualified(&family.schema_path, &family.name);
        Ok(format!("{} MACRO {name}{}", self.create_or_replace(), overloads.join(",\n    ")))
    }

    /// Writes `CREATE INDEX`. An index that enforces a constraint is skipped, because DuckDB
    /// creates it with the constraint.
    pub(super) fn create_index(&mut self, index: &Index) -> Result<(), String> {
        let definition = &index.definition;
        let table = self.created_table(&definition.table.schema_path, &definition.table.name);
        let table = table.ok_or("its table is left out")?;
        if definition.associated_constraint.is_some() {
            return Ok(());
        }
        if !["", "art"].contains(&definition.algorithm.to_ascii_lowercase().as_str()) {
            return Err("DuckDB itself has only ART indexes".into());
        }
        let columns = Columns::index(table.columns.fields());
        let mut keys = Vec::new();
        for key in &definition.keys {
            keys.push(match (&key.expression, &key.column_path) {
                (Some(expression), _) => format!("({})", fragment(&expression.sql)?),
                (None, column) => name(
                    tables::key_fields(&columns, &[column.clone().unwrap_or_default()], true)?[0]
                        .name(),
                ),
            });
        }
        let unique =
            if definition.constraint_type == IndexConstraintType::None { "" } else { " UNIQUE" };
        let on = qualified(&table.schema_path, &table.name);
        self.add(format!("CREATE{unique} INDEX {} ON {on} ({})", name(&index.name), list(keys)));
        self.comment("INDEX", &table.schema_path, &index.name, None, index.comment.as_ref());
        Ok(())
    }
}
