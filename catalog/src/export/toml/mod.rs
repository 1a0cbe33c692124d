//! Writes a description: the inverse of `crate::description`.

mod inline;
mod routines;
mod tables;
mod values;

use foldhash::HashMap;
use sqlparser::tokenizer::Token;

use crate::builder::DEFAULT_SCHEMA;
use crate::model::{Index, IndexConstraintType, IndexKey, OptionState, Table, View};
use crate::sql_type::sql_identifier;
use crate::tokens::Tokens;
use crate::{Catalog, Wire};
use inline::{Inline, Keys};

pub(super) fn write(catalog: &Catalog, wire: Wire) -> String {
    let mut text = String::new();
    let header = Keys::default().with("wire", wire.as_str());
    header.with("version", Inline::bare(catalog.version)).write_lines(&mut text);
    let mut add = |kind: &str, keys: Keys| {
        text.push_str(&format!("\n[[{kind}]]\n"));
        keys.write_lines(&mut text);
    };
    for schema in &catalog.schemas {
        let keys = (Keys::default().with("name", Inline::path(&schema.path)))
            .maybe("comment", schema.comment.as_ref())
            .texts("tags", &schema.tags);
        add("schema", keys.and(values::options(schema.options.as_ref())));
    }
    macro_rules! add_all {
        ($kind:literal, $objects:expr, $keys:expr) => {
            for object in $objects {
                let schema = Some(&object.schema_path).filter(|path| **path != [DEFAULT_SCHEMA]);
                let keys = (Keys::default().maybe("schema", schema.map(|it| Inline::path(it))))
                    .with("name", &object.name)
                    .maybe("comment", object.comment.as_ref())
                    .texts("tags", &object.tags);
                add($kind, keys.and($keys(object)));
            }
        };
    }
    add_all!("table", &catalog.tables, |table| tables::table(table, wire.is_legacy()));
    add_all!("view", &catalog.views, view);
    add_all!("function", &catalog.functions, routines::function);
    add_all!("macro", &catalog.macros, routines::family);
    let tables: HashMap<_, _> =
        catalog.tables.iter().map(|table| ((&table.schema_path, &table.name), table)).collect();
    add_all!("index", &catalog.indexes, |it: &Index| {
        let table = tables.get(&(&it.schema_path, &it.definition.table.name));
        index(it, table.copied(), wire.is_legacy())
    });
    text
}

fn view(view: &View) -> Keys {
    (Keys::default().with("sql", &view.definition))
        .array("aliases", &view.aliases)
        .texts("column_comments", &view.column_comments)
        .word("security", view.security)
}

fn index(index: &Index, table: Option<&Table>, is_legacy: bool) -> Keys {
    let definition = &index.definition;
    let is_column = |name: &str| table.is_some_and(|it| it.columns.fields().find(name).is_some());
    let key = |IndexKey { column_path, expression, .. }: &IndexKey| {
        let Some(sql) = expression.as_ref().map(|expression| &expression.sql) else {
            return Inline::path(column_path.as_deref().unwrap_or_default());
        };
        // `vgi.v2` stores a column key as an expression, so convert it back to a column name.
        match Tokens::all(sql).as_deref() {
            Ok([only])
                if is_legacy
                    && let Token::Word(word) = &only.token
                    && sql_identifier(&word.value) == *sql
                    && is_column(&word.value) =>
            {
                (&word.value).into()
            }
            _ => Keys::default().with("sql", sql).into(),
        }
    };
    let options = Some(&index.options).filter(|options| **options != OptionState::default());
    (Keys::default().with("table", &definition.table.name))
        .array("columns", definition.keys.iter().map(key))
        .flag("unique", definition.constraint_type == IndexConstraintType::Unique)
        .flag("primary", definition.constraint_type == IndexConstraintType::Primary)
        .maybe("constraint", definition.associated_constraint.as_ref().map(|it| &it.name))
        .maybe("algorithm", Some(&definition.algorithm).filter(|name| *name != "ART"))
        .texts("options", &index.legacy_options)
        .and(values::options(options))
}
