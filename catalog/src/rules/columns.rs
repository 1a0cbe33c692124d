//! Finds a table's columns by name or path, in constant time however wide the table is.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Bound;

use arrow_schema::{DataType, Field, Fields};
use foldhash::{HashMap, HashMapExt};

use super::names;
use crate::Rule;
use crate::model::keys;
use crate::report::{Place, Report};

/// The children of structs, keyed by the parent's address and the child's name. The value is `None`
/// if two siblings share that name.
type Children<'a> = HashMap<(*const Field, &'a str), Option<&'a Field>>;

pub(crate) struct Columns<'a> {
    pub(super) fields: &'a Fields,
    by_folded_name: HashMap<Cow<'a, str>, usize>,
    nested: OnceCell<Children<'a>>,
}

impl<'a> Columns<'a> {
    /// Indexes the columns, and reports malformed and duplicate names.
    pub(super) fn of(at: Place<'_>, fields: &'a Fields) -> Self {
        let mut by_folded_name = HashMap::with_capacity(fields.len());
        for (position, field) in fields.iter().enumerate() {
            let at = at.column(&**field);
            names::check(at, "its name", field.name());
            if *by_folded_name.entry(names::fold(field.name())).or_insert(position) != position {
                at.flag(Rule::DuplicateName, "an earlier column has this name, ignoring case");
            }
        }
        Self { fields, by_folded_name, nested: OnceCell::new() }
    }

    /// Indexes columns whose names have been checked already.
    pub(crate) fn index(fields: &'a Fields) -> Self {
        Self::of(Report::default().at(""), fields)
    }

    /// The position of the top-level column with this name, ignoring ASCII case.
    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.by_folded_name.get(&*names::fold(name)).copied()
    }

    /// The top-level column with this name, ignoring ASCII case.
    pub(crate) fn named(&self, name: &str) -> Option<&'a Field> {
        self.position(name).map(|position| &*self.fields[position])
    }

    /// The field at exactly this path, or `None` if it is missing or ambiguous. The lookup descends
    /// only into structs for which `may_enter` returns true.
    pub(crate) fn at_path(
        &self,
        path: &[String],
        may_enter: fn(&Field) -> bool,
    ) -> Option<&'a Field> {
        let (first, rest) = path.split_first()?;
        let top = self.named(first).filter(|field| field.name() == first)?;
        rest.iter().try_fold(top, |parent, name| {
            let children = self.nested.get_or_init(|| index_children(self.fields));
            children
                .get(&(std::ptr::from_ref(parent), name.as_str()))
                .copied()
                .flatten()
                .filter(|_| may_enter(parent))
        })
    }
}

fn index_children(fields: &Fields) -> Children<'_> {
    let mut index = Children::new();
    let mut parents: Vec<&Field> = fields.iter().map(|field| &**field).collect();
    while let Some(parent) = parents.pop() {
        let DataType::Struct(children) = parent.data_type() else { continue };
        for child in children {
            let entry = index.entry((std::ptr::from_ref(parent), child.name().as_str()));
            entry.and_modify(|ambiguous| *ambiguous = None).or_insert(Some(&**child));
            parents.push(child);
        }
    }
    index
}

/// Whether a top-level field is the row id.
pub(crate) fn is_row_id(field: &Field) -> bool {
    field.metadata().contains_key(keys::ROW_ID)
}

pub(crate) fn is_generated(field: &Field) -> bool {
    field.metadata().contains_key(keys::GENERATED)
}

pub(crate) fn is_extension(field: &Field) -> bool {
    field.metadata().contains_key(keys::EXTENSION)
}

/// Whether a field is a struct that is neither an extension type nor a logical type.
pub(crate) fn is_ordinary_struct(field: &Field) -> bool {
    const LOGICAL: &str = "vgi.logical_type.";
    let from_prefix = (Bound::Included(LOGICAL), Bound::Unbounded);
    let next_key = || field.metadata().as_arc()?.range::<str, _>(from_prefix).next();
    matches!(field.data_type(), DataType::Struct(_))
        && !is_extension(field)
        && !next_key().is_some_and(|(key, _)| key.starts_with(LOGICAL))
}

/// The fields directly within a type.
pub(crate) fn children(data_type: &DataType) -> Vec<&Field> {
    match data_type {
        DataType::Struct(fields) => fields.iter().map(|field| &**field).collect(),
        DataType::Union(fields, _) => fields.iter().map(|(_, field)| &**field).collect(),
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::ListView(item)
        | DataType::LargeListView(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => vec![item],
        DataType::RunEndEncoded(ends, values) => vec![ends, values],
        DataType::Dictionary(_, values) => children(values),
        _ => Vec::new(),
    }
}
