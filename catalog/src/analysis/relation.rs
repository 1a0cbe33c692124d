//! The columns of a table or of a query's result.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::names::Key;
use super::types::Type;
use crate::model::Table;
use crate::sql::is_reserved;

/// The most columns that are tracked for a query. Stars can double the number at each nesting
/// level.
pub(super) const MAX_COLUMNS: usize = 4096;

/// Identifies a top-level column in the catalog by its table's key and its own name.
pub(crate) type Origin = (Key, Rc<str>);

/// The widened columns that a value's type depends on.
pub(super) type Flow = Vec<Origin>;

#[derive(Clone, Debug, Default)]
pub(super) struct Column {
    /// The name in lower case. `None` if DuckDB derives the name from an expression's text.
    pub(super) name: Option<Rc<str>>,
    pub(super) sql_type: Type,
    /// The table column that this column comes from, if it was selected only through `*`.
    pub(super) origin: Option<Origin>,
    pub(super) flow: Flow,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Relation {
    pub(super) columns: Vec<Column>,
    /// Whether `columns` may be incomplete, in which case their positions are unreliable too.
    pub(super) is_open: bool,
    /// Whether this is a table, which also has virtual columns such as `rowid`.
    pub(super) is_table: bool,
    positions: HashMap<Rc<str>, usize>,
}

impl Relation {
    pub(super) fn open() -> Self {
        Self { is_open: true, ..Self::default() }
    }

    pub(super) fn of_table(key: &Key, table: &Table, widened: &HashSet<Origin>) -> Self {
        let columns = table.columns.fields().iter().map(|field| {
            let name = Rc::<str>::from(field.name().to_ascii_lowercase());
            let origin = Some((key.clone(), name.clone()));
            let flow = origin.iter().filter(|it| widened.contains(it)).cloned().collect();
            Column { name: Some(name), sql_type: Type::of(field), origin, flow }
        });
        Self { is_table: true, ..Self::new(columns.collect(), false, |_| {}) }
    }

    /// Renames duplicate columns as DuckDB does (`a`, `a_1`). On each collision, calls `takes_name`
    /// with the earlier column, which keeps the name.
    pub(super) fn new(
        mut columns: Vec<Column>,
        is_open: bool,
        mut takes_name: impl FnMut(&Column),
    ) -> Self {
        let mut positions = HashMap::<Rc<str>, usize>::default();
        let mut repeats = HashMap::<usize, usize>::default();
        for at in 0..columns.len() {
            let Some(mut name) = columns[at].name.clone() else { continue };
            while let Some(&first) = positions.get(&name) {
                takes_name(&columns[first]);
                let count = repeats.entry(first).or_default();
                *count += 1;
                name = format!("{name}_{count}").into();
            }
            columns[at].name = Some(name.clone());
            positions.insert(name, at);
        }
        Self { columns, is_open, is_table: false, positions }
    }

    /// An open copy with unknown column types, for a name that probably refers to this relation but
    /// may refer to another.
    pub(super) fn presumed(&self) -> Self {
        let mut presumed = Self { is_open: true, ..self.clone() };
        presumed.columns.iter_mut().for_each(|column| column.sql_type = Type::Unknown);
        presumed
    }

    /// The flows of all columns.
    pub(super) fn flow(&self) -> Flow {
        self.columns.iter().flat_map(|column| column.flow.iter().cloned()).collect()
    }

    pub(super) fn column(&self, name: &str) -> Option<&Column> {
        self.positions.get(name).map(|at| &self.columns[*at])
    }

    /// Whether the relation may have a column called `name` that `column` does not find.
    pub(super) fn may_have(&self, name: &str) -> bool {
        let is_text_of_expression = || {
            is_reserved(name)
                || name.starts_with(|c: char| c.is_ascii_digit())
                || !name.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        self.is_open
            || self.is_table
                && matches!(name, "rowid" | "filename" | "file_row_number" | "file_index")
            || self.positions.len() < self.columns.len() && is_text_of_expression()
    }
}
