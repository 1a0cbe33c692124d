//! What a translation leaves out. An object has at most one loss for each kind of part, so the
//! number of losses stays proportional to the catalog's size.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::source::Name;
use crate::limits::KIB;
use crate::report::{Dotted, bounded};

/// An object, or some parts of one, that a client does not get.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Loss {
    /// The kind of the object.
    pub kind: ObjectKind,
    /// The path of the object's schema, or of the schema itself.
    pub schema: Vec<String>,
    /// The name of the table, view, function, macro or index.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// What is left out.
    pub part: Part,
    /// How many such parts of the object are left out.
    pub count: u64,
    /// Which parts, and why, in one line of at most 1 KiB.
    pub reason: String,
}

/// The kinds of object in a catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ObjectKind {
    /// A schema.
    Schema,
    /// A table.
    Table,
    /// A view.
    View,
    /// One overload of a function.
    Function,
    /// A macro with all its overloads.
    Macro,
    /// An index.
    Index,
}

/// What a [`Loss`] leaves out of its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// The whole object.
    Whole,
    /// A constraint.
    Constraint,
    /// The declared name of a constraint that is kept.
    ConstraintName,
    /// The `RESTRICT` actions of a foreign key that is kept.
    ForeignKeyAction,
    /// The link from an index to the constraint that it enforces. Both are kept.
    AssociatedConstraint,
    /// A column's default.
    Default,
    /// A metadata entry of a column.
    ColumnMetadata,
    /// The options of a schema, table or index.
    Options,
    /// A table's partitioning and sort order.
    Layout,
    /// A hint for planning a table's scan.
    ScanHint,
}

impl ObjectKind {
    /// Its name in text and JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Schema => "schema",
            Self::Table => "table",
            Self::View => "view",
            Self::Function => "function",
            Self::Macro => "macro",
            Self::Index => "index",
        }
    }
}

impl fmt::Display for ObjectKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One line, such as `table main.orders loses 2 constraints: …`.
impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, schema, object, part, count, reason } = self;
        let path: Vec<_> = schema.iter().chain(object).collect();
        write!(f, "{kind} {} ", Dotted(&path))?;
        let noun = match part {
            Part::Whole => return write!(f, "is left out: {reason}"),
            Part::Options => return write!(f, "loses its options: {reason}"),
            Part::Layout => return write!(f, "loses its layout: {reason}"),
            Part::AssociatedConstraint => {
                return write!(f, "loses the link to its constraint: {reason}");
            }
            Part::Constraint => "constraint",
            Part::ConstraintName => "constraint name",
            Part::ForeignKeyAction => "foreign key action",
            Part::Default => "default",
            Part::ColumnMetadata => "column metadata key",
            Part::ScanHint => "scan hint",
        };
        write!(f, "loses {count} {noun}{}: {reason}", if *count == 1 { "" } else { "s" })
    }
}

/// The parts that one object has lost so far, each with its count and reasons.
#[derive(Default)]
pub(super) struct LostParts(Vec<(Part, u64, String)>);

impl LostParts {
    pub(super) fn add(&mut self, part: Part, reason: impl fmt::Display) {
        self.add_many(part, 1, reason);
    }

    pub(super) fn add_many(&mut self, part: Part, count: usize, reason: impl fmt::Display) {
        match self.0.iter_mut().find(|(known, ..)| *known == part) {
            _ if count == 0 => {}
            None => self.0.push((part, count as u64, bounded(reason))),
            Some((_, total, reasons)) => {
                *total += count as u64;
                if reasons.len() < KIB {
                    *reasons += &bounded(format_args!("; {reason}"));
                }
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn into_losses(self, of: Name) -> impl Iterator<Item = Loss> {
        self.0.into_iter().map(move |(part, count, reasons)| Loss {
            kind: of.kind,
            schema: of.schema.clone(),
            object: (of.kind != ObjectKind::Schema).then(|| of.name.clone()),
            part,
            count,
            reason: bounded(reasons),
        })
    }
}
