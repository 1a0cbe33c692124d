//! Writes DuckDB statements. An object that DuckDB could not create is left out, and so is every
//! object that certainly depends on it.

mod routines;
mod tables;
pub(crate) mod text;

use foldhash::{HashMap, HashSet};

use super::{Exported, constraints, expression};
use crate::builder::DEFAULT_SCHEMA;
use crate::model::{Catalog, Function, Macro, MacroType, Table, View, keys};
use crate::order::{self, Node};
use crate::report::Dotted;
use crate::scans::is_native_function;
use text::{name, path, qualified, string};

/// The extensions that DuckDB loads by itself when a scan needs them.
const AUTOLOADED: [&str; 7] = ["aws", "azure", "delta", "httpfs", "iceberg", "json", "parquet"];

/// Whether tables are exported as empty tables or as views over their scans.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tables {
    Empty,
    AsViews,
}

#[derive(Clone, Copy)]
enum Object<'a> {
    Table(&'a Table),
    View(&'a View),
    Macro(&'a Macro),
    Function(&'a Function),
}

struct Script<'a> {
    tables: Tables,
    out: Exported,
    /// The tables created so far, by schema and lower-case name.
    created: HashMap<(&'a [String], String), &'a Table>,
    /// The lower-case names of the catalog's functions, which only its worker can run.
    worker_functions: HashSet<String>,
    extensions: HashSet<String>,
}

pub(super) fn write(catalog: &Catalog, tables: Tables) -> Exported {
    let mut script = Script {
        tables,
        out: Exported::default(),
        created: HashMap::default(),
        worker_functions: catalog.functions.iter().map(|it| it.name.to_ascii_lowercase()).collect(),
        extensions: HashSet::default(),
    };
    for schema in &catalog.schemas {
        if schema.path != [DEFAULT_SCHEMA] {
            script.add(format!("CREATE SCHEMA IF NOT EXISTS {}", path(&schema.path)));
        }
        if schema.comment.is_some() {
            let (name, parent) = schema.path.split_last().map_or(("", &[][..]), |(a, b)| (a, b));
            script.omit("the comment on schema", parent, name, "DuckDB has no place for it");
        }
    }
    let mut listed = HashSet::default();
    let functions =
        catalog.functions.iter().filter(|it| listed.insert((&it.schema_path, &it.name)));
    let objects: Vec<_> = (functions.map(Object::Function))
        .chain(catalog.tables.iter().map(Object::Table))
        .chain(catalog.macros.iter().map(Object::Macro))
        .chain(catalog.views.iter().map(Object::View))
        .collect();
    let nodes: Vec<_> = objects.iter().map(|object| object.node(tables)).collect();
    let mut is_left_out = vec![false; nodes.len()];
    for step in order::sorted(&nodes) {
        let (object, node) = (objects[step.node], &nodes[step.node]);
        let created = match step.uses.iter().find(|used| is_left_out[**used]) {
            Some(&used) => {
                Err(format!("it uses {}, which is left out", Dotted(&[nodes[used].name])))
            }
            None => script.create(object),
        };
        if let Err(cause) = created {
            is_left_out[step.node] = true;
            script.omit(object.noun(), node.schema, node.name, &cause);
        }
    }
    for index in catalog.indexes.iter().filter(|_| tables == Tables::Empty) {
        if let Err(cause) = script.create_index(index) {
            script.omit("index", &index.schema_path, &index.name, &cause);
        }
    }
    script.out
}

impl<'a> Object<'a> {
    fn noun(self) -> &'static str {
        match self {
            Self::Table(_) => "table",
            Self::View(_) => "view",
            Self::Macro(_) => "macro",
            Self::Function(_) => "function",
        }
    }

    fn node(self, tables: Tables) -> Node<'a> {
        let (mut sql, mut references) = (Vec::new(), Vec::new());
        let (schema, name) = match self {
            Self::Table(table) => {
                let expressions = |spellings| {
                    tables::columns(table).filter_map(move |it| expression(it, &[], spellings))
                };
                sql.extend(expressions(tables::GENERATED).map(|it| it.sql));
                if tables == Tables::Empty {
                    sql.extend(expressions(tables::DEFAULT).map(|it| it.sql));
                    for constraint in constraints(table).into_iter().map(|it| it.definition) {
                        sql.extend(constraint.check_expression.map(|it| it.sql));
                        references
                            .extend(constraint.foreign_key.map(|it| it.referenced_table.name));
                    }
                }
                (&table.schema_path, &table.name)
            }
            Self::View(view) => {
                sql.push(view.definition.clone());
                (&view.schema_path, &view.name)
            }
            Self::Macro(family) => {
                sql.extend(family.overloads.iter().map(|overload| overload.definition.clone()));
                (&family.schema_path, &family.name)
            }
            Self::Function(function) => (&function.schema_path, &function.name),
        };
        let is_callable = matches!(self, Self::Macro(_) | Self::Function(_));
        Node { schema, name, is_callable, sql, references }
    }
}

impl<'a> Script<'a> {
    /// Adds a statement. Returns `false` and adds nothing if it contains a NUL, because DuckDB
    /// would stop reading there.
    fn add(&mut self, statement: String) -> bool {
        let is_readable = !statement.contains('\0');
        if is_readable {
            let is_apart = !self.out.text.is_empty() && !statement.starts_with("COMMENT");
            self.out.text.extend([if is_apart { "\n" } else { "" }, &statement, ";\n"]);
        }
        is_readable
    }

    fn omit(&mut self, what: &str, schema: &[String], name: &str, cause: &str) {
        let path: Vec<_> = schema.iter().map(String::as_str).chain([name]).collect();
        self.out.omissions.push(format!("{what} {} is left out: {cause}", Dotted(&path)));
    }

    fn created_table(&self, schema: &[String], name: &str) -> Option<&'a Table> {
        let created: &HashMap<(&[String], String), &'a Table> = &self.created;
        created.get(&(schema, name.to_ascii_lowercase())).copied()
    }

    fn is_worker_function(&self, name: &str) -> bool {
        !is_native_function(name) && self.worker_functions.contains(&name.to_ascii_lowercase())
    }

    /// Installs and loads an extension, once. A name with anything but letters, digits and
    /// underscores is skipped, because it could be a path or a URL.
    fn load(&mut self, extension: &str) {
        let is_name = extension.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if is_name && !AUTOLOADED.contains(&extension) && self.extensions.insert(extension.into()) {
            self.add(format!("INSTALL {0};\nLOAD {0}", name(extension)));
        }
    }

    /// The views export uses `CREATE OR REPLACE`, so that running it again updates the views.
    fn create_or_replace(&self) -> &'static str {
        if self.tables == Tables::AsViews { "CREATE OR REPLACE" } else { "CREATE" }
    }

    fn create(&mut self, object: Object<'a>) -> Result<(), String> {
        let (statement, kind, (schema, name), comment) = match object {
            Object::Function(_) => return Err("only its worker can run it".into()),
            Object::Table(it) if self.tables == Tables::AsViews => {
                (self.create_view_of(it)?, "VIEW", (&it.schema_path, &it.name), &it.comment)
            }
            Object::Table(it) => {
                (self.create_table(it)?, "TABLE", (&it.schema_path, &it.name), &it.comment)
            }
            Object::View(it) => {
                (self.create_view(it)?, "VIEW", (&it.schema_path, &it.name), &it.comment)
            }
            Object::Macro(it) => {
                let kind = if it.macro_type == MacroType::Table { "MACRO TABLE" } else { "MACRO" };
                (self.create_macro(it)?, kind, (&it.schema_path, &it.name), &it.comment)
            }
        };
        if !self.add(statement) {
            return Err("it has a NUL character".into());
        }
        self.comment(kind, schema, name, None, comment.as_ref());
        match object {
            Object::Table(table) => {
                self.created.insert((schema, name.to_ascii_lowercase()), table);
                for field in tables::columns(table) {
                    let comment = field.metadata().get(keys::COMMENT);
                    self.comment("COLUMN", schema, name, Some(field.name()), comment);
                }
            }
            Object::View(view) => {
                for (column, comment) in &view.column_comments {
                    self.comment("COLUMN", schema, name, Some(column), comment.as_ref());
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn comment(
        &mut self,
        kind: &str,
        schema: &[String],
        object: &String,
        column: Option<&String>,
        comment: Option<&String>,
    ) {
        let Some(comment) = comment else { return };
        let column = column.map(|column| format!(".{}", name(column))).unwrap_or_default();
        let subject = qualified(schema, object) + &column;
        if !self.add(format!("COMMENT ON {kind} {subject} IS {}", string(comment))) {
            self.omit("a comment on", schema, object, "it has a NUL character");
        }
    }
}
