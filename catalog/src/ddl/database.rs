//! The objects that the statements so far have created. Names resolve as in DuckDB: ignoring ASCII
//! case, and in the current schema before `main`.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::cursor::{Fault, Name, ParseResult, QualifiedName};
use super::objects::{Body, Kind, Object, Schema, Table};
use crate::builder::{DEFAULT_SCHEMA, IntoPath};
use crate::model::Path;
use crate::report::{Dotted, Quoted};
use crate::source::Span;
use crate::sql_type::ColumnType;

/// What CREATE does if the name is taken.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnConflict {
    Fail,
    Keep,
    Replace,
}

/// The position of an object in the order of creation.
pub(super) type Id = usize;

pub(super) struct Database {
    /// The schemas, by lower-case path.
    schemas: BTreeMap<Path, Schema>,
    /// A dropped object leaves a `None`.
    objects: Vec<Option<Object>>,
    /// The objects' ids, by schema and then by kind and name. Paths and names are in lower case.
    ids: BTreeMap<Path, HashMap<(Kind, String), Id>>,
    /// The indexes that were created on each table.
    indexes: HashMap<Id, Vec<Id>>,
    current: Path,
    /// The lower-case names of databases. A catalog is one database, so these names are stripped
    /// from qualified names.
    databases: HashSet<String>,
    /// The lower-case names of objects that are temporary or had an error. Statements about those
    /// objects are skipped, so that one mistake produces one message.
    skipped: HashSet<String>,
    has_types: bool,
}

impl Default for Database {
    fn default() -> Self {
        let main = DEFAULT_SCHEMA.into_path();
        let schema = Schema { path: main.clone(), span: 0..0, is_created: true, comment: None };
        Self {
            schemas: BTreeMap::from([(main.clone(), schema)]),
            objects: Vec::new(),
            ids: BTreeMap::new(),
            indexes: HashMap::default(),
            current: main,
            databases: HashSet::from_iter(["memory".to_owned()]),
            skipped: HashSet::default(),
            has_types: false,
        }
    }
}

fn folded<'a>(path: impl IntoIterator<Item = &'a str>) -> Path {
    path.into_iter().map(str::to_ascii_lowercase).collect()
}

fn texts(names: &[Name]) -> Vec<&str> {
    names.iter().map(|name| name.text.as_str()).collect()
}

impl Database {
    pub(super) fn schemas(&self) -> impl Iterator<Item = &Schema> {
        self.schemas.values()
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().flatten()
    }

    pub(super) fn attach(&mut self, database: &str) {
        self.databases.insert(database.to_ascii_lowercase());
    }

    pub(super) fn skip(&mut self, name: &Name) {
        self.skipped.insert(name.text.to_ascii_lowercase());
    }

    pub(super) fn is_skipped(&self, name: &Name) -> bool {
        self.skipped.contains(&name.text.to_ascii_lowercase())
    }

    /// Strips the database's name from the start of a schema's path, if it is there.
    fn without_database<'a, 'n>(&self, names: &'a [&'n str]) -> &'a [&'n str] {
        let Some((first, rest)) = names.split_first() else { return names };
        let first = folded([*first]);
        let is_database = !self.schemas.contains_key(&first)
            && (!rest.is_empty() || self.databases.contains(&first[0]));
        match rest {
            _ if !is_database => names,
            [] => &[DEFAULT_SCHEMA],
            _ => rest,
        }
    }

    /// Returns the schema with this path. An unknown schema is added as not yet created, because a
    /// later statement may create it.
    pub(super) fn schema(&mut self, names: &[&str], span: &Span) -> &mut Schema {
        let names = self.without_database(names);
        let key = folded(names.iter().copied());
        let parent = self.schemas.get(&key[..key.len() - 1]).map(|parent| parent.path.clone());
        self.schemas.entry(key).or_insert_with(|| {
            let mut path = parent.unwrap_or_default();
            path.extend(names[path.len()..].iter().map(|name| (*name).to_owned()));
            Schema { path, span: span.clone(), is_created: false, comment: None }
        })
    }

    /// Sets the current schema. A single name that matches no schema is treated as a database.
    pub(super) fn use_schema(&mut self, names: &[&str], span: &Span) {
        if let [only] = names
            && !self.schemas.contains_key(&folded([*only]))
        {
            self.attach(only);
        }
        self.current = self.schema(names, span).path.clone();
    }

    /// Drops a schema with everything in it, and returns whether it existed.
    pub(super) fn drop_schema(&mut self, names: &[&str]) -> bool {
        let key = folded(self.without_database(names).iter().copied());
        let within = self.schemas.range(key.clone()..).map(|(path, _)| path.clone());
        let within: Vec<_> = within.take_while(|path| path.starts_with(&key)).collect();
        for path in &within {
            for (_, id) in self.ids.remove(path).unwrap_or_default() {
                self.objects[id] = None;
            }
            if *path != [DEFAULT_SCHEMA] {
                self.schemas.remove(path);
            }
        }
        if folded(self.current.iter().map(String::as_str)).starts_with(&key) {
            self.current = DEFAULT_SCHEMA.into_path();
        }
        !within.is_empty()
    }

    /// Adds an object. For an index, the qualifiers of `name` are those of the indexed table.
    pub(super) fn create(
        &mut self,
        name: QualifiedName,
        body: Body,
        on_conflict: OnConflict,
    ) -> ParseResult<()> {
        let QualifiedName { qualifiers, name } = name;
        let table = match &body {
            Body::Index(index) => {
                self.find_parts(Kind::TableOrView, &texts(&qualifiers), &index.table.text)
            }
            _ => None,
        };
        let schema = match (table, qualifiers.last()) {
            (Some(table), _) => self.get(table).schema.clone(),
            (None, Some(last)) => self.schema(&texts(&qualifiers), &last.span).path.clone(),
            (None, None) => self.current.clone(),
        };
        if let Some(id) = self.find_in(body.kind(), &schema, &name.text) {
            let taken = self.get(id);
            match on_conflict {
                OnConflict::Keep => return Ok(()),
                OnConflict::Replace if taken.body.noun() == body.noun() => self.remove(id),
                _ => {
                    let message = format!("{taken} already exists");
                    return Err(Fault::new("duplicate_name", &name.span, message));
                }
            }
        }
        let (id, key) = (self.objects.len(), (body.kind(), name.text.to_ascii_lowercase()));
        self.ids.entry(folded(schema.iter().map(String::as_str))).or_default().insert(key, id);
        if let Some(table) = table {
            self.indexes.entry(table).or_default().push(id);
        }
        self.has_types |= body.kind() == Kind::Type;
        self.objects.push(Some(Object { schema, name, comment: None, body }));
        Ok(())
    }

    /// Drops an object, and a table's indexes with it.
    pub(super) fn remove(&mut self, id: Id) {
        for id in self.indexes.remove(&id).into_iter().flatten().chain([id]) {
            let Some(Object { schema, name, body, .. }) = self.objects[id].take() else { continue };
            if let Some(ids) = self.ids.get_mut(&folded(schema.iter().map(String::as_str))) {
                ids.remove(&(body.kind(), name.text.to_ascii_lowercase()));
            }
        }
    }

    pub(super) fn get(&self, id: Id) -> &Object {
        self.objects[id].as_ref().expect("only objects that exist are found")
    }

    pub(super) fn get_mut(&mut self, id: Id) -> &mut Object {
        self.objects[id].as_mut().expect("only objects that exist are found")
    }

    pub(super) fn find_in(&self, kind: Kind, schema: &[impl AsRef<str>], name: &str) -> Option<Id> {
        let ids = self.ids.get(&folded(schema.iter().map(AsRef::as_ref)))?;
        ids.get(&(kind, name.to_ascii_lowercase())).copied()
    }

    pub(super) fn find(&self, kind: Kind, name: &QualifiedName) -> Option<Id> {
        self.find_parts(kind, &texts(&name.qualifiers), &name.name.text)
    }

    fn find_parts(&self, kind: Kind, qualifiers: &[&str], name: &str) -> Option<Id> {
        match qualifiers {
            [] => (self.find_in(kind, &self.current, name))
                .or_else(|| self.find_in(kind, &[DEFAULT_SCHEMA], name)),
            _ => self.find_in(kind, self.without_database(qualifiers), name),
        }
    }

    /// Finds an object that must exist and be a `noun`, such as "table". Returns `Ok(None)` if the
    /// object was skipped.
    pub(super) fn require(
        &self,
        kind: Kind,
        noun: &str,
        name: &QualifiedName,
    ) -> ParseResult<Option<Id>> {
        let message = match self.find(kind, name) {
            Some(id) if self.get(id).body.noun() == noun => return Ok(Some(id)),
            Some(id) => format!("{} is not a {noun}", self.get(id)),
            None if self.is_skipped(&name.name) => return Ok(None),
            None if name.qualifiers.is_empty() => {
                format!("no earlier statement creates the {noun} {}", Quoted(&name.name.text))
            }
            None => format!(
                "no earlier statement creates the {noun} {} in {}",
                Quoted(&name.name.text),
                Dotted(&texts(&name.qualifiers))
            ),
        };
        Err(Fault::new("unknown_object", &name.name.span, message))
    }

    /// Like [`Self::require`], for a table that is to be changed.
    pub(super) fn table_mut(&mut self, name: &QualifiedName) -> ParseResult<Option<&mut Table>> {
        let id = self.require(Kind::TableOrView, "table", name)?;
        Ok(id.and_then(|id| match &mut self.get_mut(id).body {
            Body::Table(table) => Some(table),
            _ => None,
        }))
    }

    pub(super) fn has_types(&self) -> bool {
        self.has_types
    }

    pub(super) fn user_type(&self, path: &[&str]) -> Option<ColumnType> {
        let (name, qualifiers) = path.split_last().filter(|_| self.has_types)?;
        match &self.get(self.find_parts(Kind::Type, qualifiers, name)?).body {
            Body::Type(declared) => Some(declared.clone()),
            _ => None,
        }
    }
}

impl QualifiedName {
    /// The qualifiers followed by the name, for use as a schema's path.
    pub(super) fn parts(&self) -> Vec<&str> {
        self.qualifiers.iter().chain([&self.name]).map(|name| name.text.as_str()).collect()
    }
}
