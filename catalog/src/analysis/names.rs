//! Looks up a catalog's objects as SQL does: by schema and name, ignoring ASCII case.

use std::cell::OnceCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::overloads::Signature;
use super::relation::{Origin, Relation};
use crate::model::{Catalog, Macro, MacroType, Table, View};
use crate::query::Form;

/// DuckDB's default schema. An unqualified name is looked up here if it is not in the schema of the
/// object that uses it.
pub(crate) const MAIN: &str = "main";

/// Where SQL looks up a name. Tables and views share one namespace, and macros and functions
/// another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SqlNamespace {
    Relation,
    Routine,
}

/// An object's qualified name in lower case. An empty `schema` means any schema.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub(crate) namespace: SqlNamespace,
    pub(crate) schema: Rc<str>,
    pub(crate) name: Rc<str>,
}

impl Key {
    pub(crate) fn new(namespace: SqlNamespace, schema: &[String], name: &str) -> Self {
        Self {
            namespace,
            schema: schema_key(schema).into(),
            name: name.to_ascii_lowercase().into(),
        }
    }

    pub(crate) fn in_schema(&self, schema: &str) -> Self {
        Self { schema: schema.into(), ..self.clone() }
    }
}

fn schema_key(path: &[String]) -> String {
    path.join("\0").to_ascii_lowercase()
}

/// A view, or a macro with all its overloads.
#[derive(Clone, Copy)]
pub(crate) enum Definition<'a> {
    View(&'a View),
    Macro(&'a Macro),
}

impl<'a> Definition<'a> {
    pub(crate) fn noun(self) -> &'static str {
        if matches!(self, Self::View(_)) { "view" } else { "macro" }
    }

    pub(crate) fn place(self) -> (&'a [String], &'a str) {
        match self {
            Self::View(view) => (&view.schema_path, &view.name),
            Self::Macro(family) => (&family.schema_path, &family.name),
        }
    }

    pub(crate) fn key(self) -> Key {
        let (schema, name) = self.place();
        let namespace = if matches!(self, Self::View(_)) {
            SqlNamespace::Relation
        } else {
            SqlNamespace::Routine
        };
        Key::new(namespace, schema, name)
    }

    pub(crate) fn form(self) -> Form {
        match self {
            Self::Macro(family) if family.macro_type == MacroType::Scalar => Form::Expression,
            _ => Form::Query,
        }
    }

    pub(crate) fn texts(self) -> Vec<&'a str> {
        match self {
            Self::View(view) => vec![&view.definition],
            Self::Macro(family) => family.overloads.iter().map(|it| &*it.definition).collect(),
        }
    }
}

pub(crate) struct Names<'a> {
    pub(crate) definitions: Vec<Definition<'a>>,
    /// For each definition, the parameters of its overloads.
    pub(super) signatures: Vec<Vec<Signature>>,
    positions: HashMap<(Key, Form), usize>,
    tables: HashMap<Key, (&'a Table, OnceCell<Rc<Relation>>)>,
    functions: HashSet<Key>,
    schemas: HashSet<String>,
    /// The names of all tables and views, whatever their schemas.
    relations: HashSet<Rc<str>>,
    /// The columns that a plan widens.
    pub(super) widened: HashSet<Origin>,
}

impl<'a> Names<'a> {
    pub(crate) fn of(catalog: &'a Catalog) -> Self {
        let views = catalog.views.iter().map(Definition::View);
        let definitions: Vec<_> =
            views.chain(catalog.macros.iter().map(Definition::Macro)).collect();
        let signatures = definitions.iter().map(|definition| match definition {
            Definition::View(_) => Vec::new(),
            Definition::Macro(family) => family.overloads.iter().map(Signature::of).collect(),
        });
        let positions: HashMap<_, _> =
            definitions.iter().enumerate().map(|(at, it)| ((it.key(), it.form()), at)).collect();
        let tables: HashMap<_, _> = (catalog.tables.iter())
            .map(|it| {
                (Key::new(SqlNamespace::Relation, &it.schema_path, &it.name), (it, OnceCell::new()))
            })
            .collect();
        let keys = tables.keys().chain(positions.keys().map(|(key, _)| key));
        let functions = catalog.functions.iter();
        Self {
            relations: (keys
                .filter(|it| it.namespace == SqlNamespace::Relation)
                .map(|it| it.name.clone()))
            .collect(),
            functions: (functions
                .map(|it| Key::new(SqlNamespace::Routine, &it.schema_path, &it.name)))
            .collect(),
            schemas: catalog.schemas.iter().map(|schema| schema_key(&schema.path)).collect(),
            signatures: signatures.collect(),
            definitions,
            positions,
            widened: HashSet::default(),
            tables,
        }
    }

    /// The index in `definitions` of the view or macro with this name and form.
    pub(crate) fn definition(&self, key: &Key, form: Form) -> Option<usize> {
        self.positions.get(&(key.clone(), form)).copied()
    }

    pub(super) fn table(&self, key: &Key) -> Option<&'a Table> {
        self.tables.get(key).map(|(table, _)| *table)
    }

    pub(super) fn columns(&self, key: &Key) -> Option<Rc<Relation>> {
        let (table, columns) = self.tables.get(key)?;
        Some(columns.get_or_init(|| Rc::new(Relation::of_table(key, table, &self.widened))).clone())
    }

    pub(crate) fn has(&self, key: &Key) -> bool {
        self.tables.contains_key(key)
            || self.has_function(key)
            || [Form::Query, Form::Expression].iter().any(|it| self.definition(key, *it).is_some())
    }

    pub(super) fn has_function(&self, key: &Key) -> bool {
        self.functions.contains(key)
    }

    pub(super) fn has_schema(&self, name: &str) -> bool {
        self.schemas.contains(name)
    }

    pub(super) fn has_relation_anywhere(&self, name: &str) -> bool {
        self.relations.contains(name)
    }

    pub(super) fn macro_names(&self) -> impl Iterator<Item = &str> {
        let macros = self.definitions.iter().rev().take_while(|it| it.noun() == "macro");
        macros.map(|it| it.place().1)
    }

    pub(super) fn schema_names(&self) -> impl Iterator<Item = &str> {
        self.schemas.iter().map(String::as_str)
    }

    pub(super) fn relation_names(&self) -> impl Iterator<Item = &str> {
        self.relations.iter().map(|name| &**name)
    }
}
