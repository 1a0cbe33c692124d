//! Objects as statements declare them, with their positions, before they are fitted to a wire.

use foldhash::HashMap;

use super::cursor::{Fault, Name, ParseResult, QualifiedName};
use super::expressions::Sql;
use crate::builder::Call;
use crate::constant::TypedValue;
use crate::model::{ConstraintKind, ForeignKeyAction, MacroType, Path};
use crate::report::{Dotted, Quoted};
use crate::source::Span;
use crate::sql_type::ColumnType;

/// The namespaces of objects. A name must be unique within its schema and kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    TableOrView,
    Macro(MacroType),
    Index,
    Type,
    Sequence,
    Trigger,
}

pub(super) struct Schema {
    pub(super) path: Path,
    /// The position of the statement that creates the schema or, until there is one, of its first
    /// use.
    pub(super) span: Span,
    pub(super) is_created: bool,
    pub(super) comment: Option<String>,
}

pub(super) struct Object {
    pub(super) schema: Path,
    pub(super) name: Name,
    pub(super) comment: Option<String>,
    pub(super) body: Body,
}

pub(super) enum Body {
    Table(Table),
    View(View),
    Macro(MacroType, Vec<Overload>),
    Index(Index),
    Type(ColumnType),
    Sequence,
    Trigger,
}

#[derive(Default)]
pub(super) struct Table {
    pub(super) columns: Vec<Column>,
    /// The position of each column, by its name in lower case.
    pub(super) positions: HashMap<String, usize>,
    pub(super) constraints: Vec<Constraint>,
    pub(super) scan: Option<Scan>,
}

pub(super) struct Column {
    pub(super) name: Name,
    /// The declared type. It can be `None` only for a generated column.
    pub(super) declared: Option<ColumnType>,
    pub(super) default: Option<Sql>,
    pub(super) generated: Option<Sql>,
    /// A warning and a position for each collation or compression setting, which are left out.
    pub(super) settings: Vec<(&'static str, Span)>,
    pub(super) is_collated: bool,
    pub(super) comment: Option<String>,
}

pub(super) struct Constraint {
    pub(super) kind: ConstraintKind,
    pub(super) name: Option<Name>,
    pub(super) columns: Vec<Name>,
    pub(super) condition: Option<Sql>,
    pub(super) reference: Option<Box<Reference>>,
    pub(super) span: Span,
}

pub(super) struct Reference {
    pub(super) table: QualifiedName,
    /// The referenced columns. Empty means the table's primary key.
    pub(super) columns: Vec<Name>,
    /// The actions on update and on delete.
    pub(super) actions: [ForeignKeyAction; 2],
}

pub(super) struct Scan {
    pub(super) call: Call,
    pub(super) is_parquet: bool,
    /// The number of rows in its file, if that is known.
    pub(super) rows: Option<i64>,
    pub(super) span: Span,
}

pub(super) struct View {
    pub(super) query: Sql,
    pub(super) aliases: Vec<String>,
    pub(super) is_barrier: bool,
    pub(super) column_comments: Vec<(String, Option<String>)>,
}

pub(super) struct Overload {
    pub(super) parameters: Vec<Parameter>,
    pub(super) body: Sql,
}

pub(super) struct Parameter {
    pub(super) name: Name,
    pub(super) declared: Option<ColumnType>,
    /// A default that is not a constant is an `Err` with its position.
    pub(super) default: Option<Result<TypedValue, Span>>,
}

pub(super) struct Index {
    pub(super) table: Name,
    pub(super) keys: Vec<Key>,
    pub(super) is_unique: bool,
    pub(super) algorithm: Option<String>,
    pub(super) options: Option<Span>,
}

pub(super) enum Key {
    Column(Name),
    Expression(Sql),
}

impl Table {
    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(&name.to_ascii_lowercase()).copied()
    }

    pub(super) fn column_mut(&mut self, name: &Name) -> ParseResult<&mut Column> {
        let message = || format!("the table has no column {}", Quoted(&name.text));
        let position = self.position(&name.text);
        let position =
            position.ok_or_else(|| Fault::new("unknown_object", &name.span, message()))?;
        Ok(&mut self.columns[position])
    }
}

impl Body {
    pub(super) fn noun(&self) -> &'static str {
        match self {
            Self::Table(_) => "table",
            Self::View(_) => "view",
            Self::Macro(..) => "macro",
            Self::Index(_) => "index",
            Self::Type(_) => "type",
            Self::Sequence => "sequence",
            Self::Trigger => "trigger",
        }
    }

    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Table(_) | Self::View(_) => Kind::TableOrView,
            Self::Macro(kind, _) => Kind::Macro(*kind),
            Self::Index(_) => Kind::Index,
            Self::Type(_) => Kind::Type,
            Self::Sequence => Kind::Sequence,
            Self::Trigger => Kind::Trigger,
        }
    }
}

/// The object's kind and path, such as `table main.orders`.
impl std::fmt::Display for Object {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let path: Vec<_> = self.schema.iter().chain([&self.name.text]).collect();
        write!(f, "{} {}", self.body.noun(), Dotted(&path))
    }
}
