//! The catalog being translated, read one object at a time from an envelope or from the model.

use super::{ObjectId, ObjectKind};
use crate::Catalog;
use crate::decode::{Category, Decode};
use crate::ipc::{Budget, Reader, Result};
use crate::model::{FunctionType, Path};

const KINDS: [ObjectKind; 6] = {
    use ObjectKind::*;
    [Schema, Table, View, Function, Macro, Index]
};

pub(super) enum Source<'a> {
    Envelope(&'a [Option<Category<'a>>; 6], Box<Reader>),
    Model(&'a Catalog),
}

/// An object's kind and name, which can be read without decoding any nested record.
pub(super) struct Name {
    pub(super) kind: ObjectKind,
    pub(super) schema: Path,
    /// Empty for a schema.
    pub(super) name: String,
    pub(super) function_type: Option<FunctionType>,
}

impl Source<'_> {
    pub(super) fn len(&self, category: usize) -> usize {
        match self {
            Self::Envelope(categories, _) => {
                categories[category].as_ref().map_or(0, |category| category.rows.len())
            }
            Self::Model(catalog) => {
                let all = catalog.counts();
                [all.schemas, all.tables, all.views, all.functions, all.macros, all.indexes]
                    [category] as usize
            }
        }
    }

    /// The ids of a category's objects.
    pub(super) fn ids(&self, category: usize) -> impl Iterator<Item = ObjectId> + use<> {
        (0..self.len(category)).map(move |position| (category, position))
    }

    /// Returns the object at `position`. The caller must not rely on the `unused` fields, which may
    /// be left undecoded.
    pub(super) fn get<T: Decode + Clone>(&mut self, position: usize, unused: &[&str]) -> Result<T> {
        match self {
            Self::Envelope(categories, reader) => {
                let category = categories[T::CATEGORY].as_ref().expect("the category has rows");
                // Reset the budget, so that an object that is decoded twice does not count twice.
                reader.budget = Budget::default();
                T::decode(reader, category.rows.get(position).without(unused))
            }
            Self::Model(catalog) => Ok(T::all_in(catalog)[position].clone()),
        }
    }

    pub(super) fn name(&self, (category, position): ObjectId) -> Name {
        let kind = KINDS[category];
        match self {
            Self::Envelope(categories, _) => {
                let category = categories[category].as_ref().expect("the category has rows");
                let mut row = category.rows.get(position);
                let path = if kind == ObjectKind::Schema { "path" } else { "schema_path" };
                let (name, schema) = (row.take("name").string(), row.take(path).strings());
                let function_type = row.take("function_type").canonical();
                let function_type = function_type.and_then(FunctionType::from_wire);
                Name { kind, schema, name, function_type }
            }
            Self::Model(catalog) => {
                macro_rules! name_in {
                    ($field:ident) => {
                        (&catalog.$field[position].schema_path, &*catalog.$field[position].name)
                    };
                }
                let (schema, name) = match kind {
                    ObjectKind::Schema => (&catalog.schemas[position].path, ""),
                    ObjectKind::Table => name_in!(tables),
                    ObjectKind::View => name_in!(views),
                    ObjectKind::Function => name_in!(functions),
                    ObjectKind::Macro => name_in!(macros),
                    ObjectKind::Index => name_in!(indexes),
                };
                let function_type = (kind == ObjectKind::Function)
                    .then(|| catalog.functions[position].function_type);
                Name { kind, schema: schema.clone(), name: name.to_owned(), function_type }
            }
        }
    }
}
