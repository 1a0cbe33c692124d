//! Fits a database to a wire, by changing or leaving out what the wire cannot express. Each change
//! gets a warning that says what was done and which wire supports the original.

mod columns;
mod comparisons;
mod constraints;
mod dependents;
mod routines;

use std::fmt::Display;

use foldhash::{HashMap, HashSet};

use super::database::Database;
use super::expressions::Sql;
use super::objects::{Body, Object};
use crate::Wire;
use crate::builder::{self, CatalogBuilder, DEFAULT_SCHEMA};
use crate::report::Dotted;
use crate::rules::PartRules;
use crate::source::{Place, Places, Report, Span, shortened};
use crate::sql::Grammars;
use crate::sql_type::Substitution;
use crate::sql_type_name;

/// The limit on a catalog's estimated size, which is the most that one Arrow cell can store.
const MAX_BYTES: usize = 2 << 30;
/// About how many bytes a field takes in an envelope.
const FIELD_BYTES: usize = 128;

/// Which wires support a feature that the chosen wire does not.
#[derive(Clone, Copy)]
enum SupportedBy {
    None,
    V2,
    V3,
}

impl Display for SupportedBy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::None => "no wire can hold it",
            Self::V2 => "only vgi.v2/2.2 can hold it",
            Self::V3 => "vgi.v3/3.0 and later can hold it",
        })
    }
}

struct Fitter<'a> {
    database: &'a Database,
    is_legacy: bool,
    report: &'a Report,
    rules: PartRules,
    grammars: Grammars,
    places: Places,
    /// The envelope's estimated size so far. A short script can describe a very large envelope.
    bytes: usize,
    /// The macros and views that are left out and, below, the columns that are left out of each
    /// table. All names are in lower case.
    lost_objects: HashSet<String>,
    lost_columns: HashMap<String, HashSet<String>>,
    /// The lower-case names of the macros that are left out, except names that a kept macro shares.
    lost_macros: HashSet<String>,
}

pub(super) fn catalog(
    database: &Database,
    wire: Wire,
    report: &Report,
) -> (CatalogBuilder, Places) {
    let mut fitter = Fitter {
        database,
        is_legacy: wire.is_legacy(),
        report,
        rules: PartRules::new(),
        grammars: Grammars::default(),
        places: Places::new(0..0),
        bytes: 0,
        lost_objects: HashSet::default(),
        lost_columns: HashMap::default(),
        lost_macros: HashSet::default(),
    };
    let catalog = fitter.schemas();
    let Some((mut catalog, mut kept)) = fitter.views_and_macros(catalog) else {
        return (CatalogBuilder::new(1), fitter.places);
    };
    for object in database.objects() {
        macro_rules! keep {
            ($fitted:expr, $add:path) => {
                if let Some(fitted) = $fitted {
                    catalog = $add(catalog, fitted);
                    kept.push(object);
                }
            };
        }
        match &object.body {
            Body::Table(table) => keep!(fitter.table(object, table), CatalogBuilder::table),
            Body::View(_) | Body::Macro(..) => {}
            Body::Index(index) => keep!(fitter.index(object, index), CatalogBuilder::index),
            Body::Type(_) | Body::Sequence | Body::Trigger => fitter.leave_out(object),
        }
        if fitter.is_too_large(object) {
            return (CatalogBuilder::new(1), fitter.places);
        }
    }
    kept.iter().for_each(|object| fitter.check_dependencies(object));
    if kept.is_empty() && !report.has_errors() {
        report.error("empty_source", 0..0, "it creates no table, view or macro");
    }
    (catalog, fitter.places)
}

/// A view or a macro that the wire can express.
enum Routine {
    View(builder::View),
    Macro(builder::Macro),
}

impl<'a> Fitter<'a> {
    /// Adds the views and macros that are kept, and returns the catalog with a list of them.
    /// Returns `None` if they make the catalog too large.
    fn views_and_macros(
        &mut self,
        mut catalog: CatalogBuilder,
    ) -> Option<(CatalogBuilder, Vec<&'a Object>)> {
        let is_named_in_sql =
            |it: &&Object| matches!(it.body, Body::Table(_) | Body::View(_) | Body::Macro(..));
        let objects: Vec<_> = self.database.objects().filter(is_named_in_sql).collect();
        let (mut fitted, mut is_lost) = (Vec::new(), Vec::new());
        for object in &objects {
            let routine = match &object.body {
                Body::View(view) => self.view(object, view).map(Routine::View),
                Body::Macro(kind, all) => self.family(object, *kind, all).map(Routine::Macro),
                _ => None,
            };
            is_lost.push(routine.is_none() && !matches!(object.body, Body::Table(_)));
            fitted.extend(routine.map(|routine| (is_lost.len() - 1, routine)));
            if self.is_too_large(object) {
                return None;
            }
        }
        self.lose_dependents(&objects, &mut is_lost);
        self.warn_of_comparisons(&objects, &is_lost);
        let macros = |lost: bool| {
            let all = objects.iter().zip(&is_lost).filter(move |(_, is_lost)| **is_lost == lost);
            let macros = all.filter(|(object, _)| matches!(object.body, Body::Macro(..)));
            macros.map(|(object, _)| object.name.text.to_ascii_lowercase()).collect::<HashSet<_>>()
        };
        self.lost_macros = &macros(true) - &macros(false);
        let mut kept = Vec::new();
        for (position, routine) in fitted.into_iter().filter(|(position, _)| !is_lost[*position]) {
            kept.push(objects[position]);
            catalog = match routine {
                Routine::View(view) => catalog.view(view),
                Routine::Macro(family) => catalog.macro_(family),
            };
        }
        Some((catalog, kept))
    }

    /// Returns whether the catalog has exceeded the size limit, and if so reports an error at
    /// `object`.
    fn is_too_large(&self, object: &Object) -> bool {
        if self.bytes > MAX_BYTES {
            let advice =
                if self.is_legacy { "" } else { "; vgi.v2/2.2 needs far less for constraints" };
            let message = format!("with {object}, the catalog would be larger than 2 GiB{advice}");
            self.report.error("limit_exceeded", object.name.span.clone(), &message);
        }
        self.bytes > MAX_BYTES
    }

    fn schemas(&mut self) -> CatalogBuilder {
        let mut catalog = CatalogBuilder::new(1);
        for schema in self.database.schemas() {
            if !schema.is_created {
                let name = Dotted(&schema.path);
                let message = format!("no statement creates the schema {name}; add CREATE SCHEMA");
                self.report.error("unknown_schema", schema.span.clone(), &message);
            }
            self.places.add(Place::schema(&schema.path, schema.span.clone()));
            if schema.path != [DEFAULT_SCHEMA] || schema.comment.is_some() {
                let declared = builder::Schema::new(schema.path.clone());
                catalog = catalog.schema(declared.edit(|it| it.comment = schema.comment.clone()));
            }
        }
        catalog
    }

    fn leave_out(&self, object: &Object) {
        let (code, done) = match &object.body {
            Body::Type(declared) => {
                let name = shortened(&sql_type_name(&declared.field), 200);
                ("user_type", format!("it is left out, and what uses it gets {name}"))
            }
            other => (other.noun(), "it is left out".into()),
        };
        self.warn(code, &object.name.span, object, done, SupportedBy::None);
    }

    fn warn(
        &self,
        code: &'static str,
        span: &Span,
        about: impl Display,
        done: impl Display,
        held_by: SupportedBy,
    ) {
        self.report.warning(code, span.clone(), &format!("{about}: {done}; {held_by}"));
    }

    /// Warns about the parts of a type that Arrow cannot express.
    fn warn_of_substitutions<'s>(
        &self,
        substitutions: impl IntoIterator<Item = &'s Substitution>,
        span: &Span,
        about: impl Display,
    ) {
        for substitution in substitutions {
            let (code, done) = match substitution {
                Substitution::Enum => {
                    ("enum_type", "its ENUM becomes VARCHAR, which sorts alphabetically")
                }
                Substitution::CoordinateSystem => {
                    ("column_setting", "its coordinate system is left out")
                }
            };
            self.warn(code, span, &about, done, SupportedBy::None);
        }
    }

    /// Returns the text of an expression or query that is kept. Adds it to the size estimate, and
    /// warns if a cast to a user type was rewritten.
    fn text<'s>(&mut self, sql: &'s Sql, about: impl Display) -> &'s str {
        if let Some((span, name)) = &sql.recast {
            let done =
                format_args!("a cast to a user type becomes one to {}", shortened(name, 200));
            self.warn("user_type", span, about, done, SupportedBy::None);
        }
        self.bytes += sql.text.len();
        &sql.text
    }
}

fn place(object: &Object) -> Place {
    Place::object(object.body.noun(), &object.schema, &object.name.text, object.name.span.clone())
}
