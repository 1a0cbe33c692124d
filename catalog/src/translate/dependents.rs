//! Leaves out the views and macros that depend, directly or indirectly, on an object that is left
//! out.
//!
//! If they were kept they would fail or, worse, a call to a missing macro could resolve to a
//! built-in function of the same name. SQL is only tokenized, not parsed. A name counts as a
//! dependency if it is in a table position of a FROM clause or before a parenthesis, unless it
//! resolves to an object in another schema.

use foldhash::{HashMap, HashSet};
use sqlparser::tokenizer::Token;

use super::objects::shadows_native_function;
use super::source::Name;
use super::{LostParts, ObjectId, ObjectKind, Outcome, Translator};
use crate::decode::Decode;
use crate::ipc::Result;
use crate::model::{Function, Macro, Schema, Table, View};
use crate::plan::sql::{tokens, word};
use crate::report::Dotted;

/// Keywords that a table's name can follow.
const BEFORE_TABLE: [&str; 8] =
    ["from", "join", "table", "pivot", "unpivot", "describe", "summarize", "show"];
/// Words that end a FROM clause.
const AFTER_TABLES: [&str; 8] =
    ["select", "where", "group", "having", "qualify", "window", "order", "limit"];

/// A table or function that SQL refers to, with its names in lower case.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Dependency {
    /// Calls and tables have separate namespaces.
    is_call: bool,
    /// The last component of the schema's path, if it is known.
    schema: Option<String>,
    name: String,
}

impl Dependency {
    fn of(object: &Name) -> Self {
        Self {
            is_call: matches!(object.kind, ObjectKind::Function | ObjectKind::Macro),
            schema: object.schema.last().map(|name| name.to_ascii_lowercase()),
            name: object.name.to_ascii_lowercase(),
        }
    }
}

impl Translator<'_> {
    pub(super) fn leave_out_dependents(&mut self) -> Result<()> {
        let lost_parts = &mut LostParts::default();
        for id in self.source.ids(View::CATEGORY) {
            if let Outcome::LeftOut(reason) = self.view(id.1, lost_parts)? {
                self.left_out.insert(id, reason);
            }
        }
        for id in self.source.ids(Macro::CATEGORY) {
            if let Outcome::LeftOut(reason) = self.macro_family(id.1, lost_parts)? {
                self.left_out.insert(id, reason);
            }
        }
        let mut missing: Vec<_> = self.left_out.keys().map(|&id| self.source.name(id)).collect();
        missing.retain(|name| !shadows_native_function(name));
        if missing.is_empty() {
            return Ok(());
        }

        let mut users = self.users()?;
        while let Some(object) = missing.pop() {
            let used = Dependency::of(&object);
            let anywhere = Dependency { schema: None, ..used.clone() };
            let path: Vec<_> = object.schema.iter().chain([&object.name]).collect();
            for user in [used, anywhere].iter().filter_map(|used| users.remove(used)).flatten() {
                self.left_out.entry(user).or_insert_with(|| {
                    missing.push(self.source.name(user));
                    format!("it uses the {} {}, which is left out", object.kind, Dotted(&path))
                });
            }
        }
        Ok(())
    }

    /// The views and macros that use each name.
    fn users(&mut self) -> Result<HashMap<Dependency, Vec<ObjectId>>> {
        let uses_of =
            |category| self.source.ids(category).map(|id| Dependency::of(&self.source.name(id)));
        let catalog_names = CatalogNames {
            schemas: uses_of(Schema::CATEGORY).filter_map(|it| it.schema).collect(),
            objects: [Table::CATEGORY, View::CATEGORY, Function::CATEGORY, Macro::CATEGORY]
                .into_iter()
                .flat_map(uses_of)
                .collect(),
        };
        let mut users = HashMap::<_, Vec<_>>::default();
        for id in self.source.ids(View::CATEGORY).chain(self.source.ids(Macro::CATEGORY)) {
            let texts = if id.0 == View::CATEGORY {
                vec![self.source.get::<View>(id.1, &[])?.definition]
            } else {
                let overloads = self.source.get::<Macro>(id.1, &[])?.overloads;
                overloads.into_iter().map(|overload| overload.definition).collect()
            };
            let own_schema = Dependency::of(&self.source.name(id)).schema;
            let uses = texts.iter().flat_map(|sql| catalog_names.uses_in(sql, &own_schema));
            for used in uses.collect::<HashSet<_>>() {
                users.entry(used).or_default().push(id);
            }
        }
        Ok(users)
    }
}

/// The catalog's schemas and objects before anything is left out.
struct CatalogNames {
    schemas: HashSet<String>,
    objects: HashSet<Dependency>,
}

impl CatalogNames {
    fn uses_in(&self, sql: &str, own_schema: &Option<String>) -> Vec<Dependency> {
        let tokens = tokens(sql).unwrap_or_default();
        let mut uses = Vec::new();
        // Whether the current token is in a FROM clause, and a stack of that flag for each
        // enclosing bracket.
        let (mut in_from, mut outer) = (false, Vec::new());
        let (mut expects_table, mut qualifier) = (false, None);
        for (position, token) in tokens.iter().enumerate() {
            let next = tokens.get(position + 1);
            match (token, word(token)) {
                (Token::Period, _) => {}
                (_, Some(name)) if next == Some(&Token::Period) => qualifier = Some(name),
                (Token::Word(written), Some(name)) => {
                    let is_keyword = written.quote_style.is_none() && qualifier.is_none();
                    let is_one_of = |words: &[&str]| is_keyword && words.contains(&name.as_str());
                    let (starts_from, ends_from) =
                        (is_one_of(&BEFORE_TABLE), is_one_of(&AFTER_TABLES));
                    let (is_call, qualifier) = (next == Some(&Token::LParen), qualifier.take());
                    if is_call || expects_table {
                        uses.push(self.resolve(is_call, qualifier, name, own_schema));
                    }
                    in_from = starts_from || in_from && !ends_from;
                    expects_table = starts_from;
                }
                (Token::LParen | Token::LBracket | Token::LBrace, _) => {
                    outer.push(in_from);
                    in_from = expects_table;
                }
                (Token::RParen | Token::RBracket | Token::RBrace, _) => {
                    (in_from, expects_table) = (outer.pop().unwrap_or_default(), false);
                }
                _ => (expects_table, qualifier) = (in_from && *token == Token::Comma, None),
            }
        }
        uses
    }

    /// Resolves a name. An unqualified name refers to `own_schema` if that schema has such an
    /// object, and otherwise may refer to any schema.
    fn resolve(
        &self,
        is_call: bool,
        qualifier: Option<String>,
        name: String,
        own_schema: &Option<String>,
    ) -> Dependency {
        let own = Dependency { is_call, schema: own_schema.clone(), name };
        match qualifier {
            None if self.objects.contains(&own) => own,
            _ => Dependency { schema: qualifier.filter(|it| self.schemas.contains(it)), ..own },
        }
    }
}
