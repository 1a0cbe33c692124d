//! Finds the rows of an envelope by schema and by name, without copying the names.

use std::hash::{BuildHasher, RandomState};

use foldhash::HashMap;

use crate::decode::{Category, Decode};
use crate::ipc::{Cell, Row};
use crate::model::Schema;

/// The rows of the six categories, and an index over them. A row is identified by its position in
/// its category.
pub(super) struct Contents<'a> {
    categories: [Option<Category<'a>>; 6],
    /// The rows of each category in each schema. The key is the category and the schema's own row.
    by_schema: HashMap<(usize, u32), Vec<u32>>,
    /// The last row with each [name hash](Contents::hash).
    by_name: HashMap<u64, u32>,
    /// For each row of each category, the previous row with the same name hash.
    same_hash: [Vec<Option<u32>>; 6],
    hasher: RandomState,
}

impl<'a> Contents<'a> {
    pub(super) fn new(categories: [Option<Category<'a>>; 6]) -> Self {
        let mut contents = Self {
            categories,
            by_schema: HashMap::default(),
            by_name: HashMap::default(),
            same_hash: Default::default(),
            hasher: RandomState::new(),
        };
        for category in 0..contents.categories.len() {
            for row in 0..contents.len(category) {
                let schema = match category == Schema::CATEGORY {
                    true => None,
                    false => contents
                        .find_schema(&contents.row(category, row).take("schema_path").strings()),
                };
                let hash = contents.hash(category, schema, &contents.names(category, row));
                contents.same_hash[category].push(contents.by_name.insert(hash, row));
                if let Some(schema) = schema {
                    contents.by_schema.entry((category, schema)).or_default().push(row);
                }
            }
        }
        contents
    }

    pub(super) fn len(&self, category: usize) -> u32 {
        self.categories[category].as_ref().map_or(0, |category| category.rows.len() as u32)
    }

    pub(super) fn row(&self, category: usize, row: u32) -> Row<'_> {
        self.categories[category].as_ref().expect("the category has rows").rows.get(row as usize)
    }

    pub(super) fn memory(&self) -> usize {
        let Contents { categories, by_schema, by_name, same_hash, .. } = self;
        categories.iter().flatten().map(|category| category.rows.memory()).sum::<usize>()
            + by_schema.values().map(|rows| 64 + rows.capacity() * size_of::<u32>()).sum::<usize>()
            + by_name.capacity() * (size_of::<(u64, u32)>() + 4)
            + same_hash.iter().map(|rows| size_of_val(rows.as_slice())).sum::<usize>()
    }

    /// A schema's path, or another object's name.
    fn names(&self, category: usize, row: u32) -> Vec<&str> {
        let mut row = self.row(category, row);
        row.take("name")
            .present()
            .into_iter()
            .chain(row.take("path").items())
            .map(Cell::text)
            .collect()
    }

    /// Hashes names in lower case, because a Python worker compares them that way. The low three
    /// bits are the category, so that rows of different categories never collide.
    fn hash(&self, category: usize, schema: Option<u32>, names: &[&str]) -> u64 {
        self.hasher.hash_one((schema, lower_case(names))) << 3 | category as u64
    }

    pub(super) fn in_schema(&self, category: usize, path: &[String]) -> impl Iterator<Item = u32> {
        let rows = self.find_schema(path).and_then(|it| self.by_schema.get(&(category, it)));
        rows.into_iter().flatten().copied()
    }

    pub(super) fn find_schema(&self, path: &[String]) -> Option<u32> {
        self.closest(Schema::CATEGORY, None, &path.iter().map(String::as_str).collect::<Vec<_>>())
    }

    pub(super) fn find(&self, category: usize, path: &[String], name: &str) -> Option<u32> {
        self.closest(category, Some(self.find_schema(path)?), &[name])
    }

    /// Finds the best match for `wanted`: an exact match, then one that ignores ASCII case, then
    /// one that ignores Unicode case. `É` and `é` are different names to DuckDB, and the same to
    /// Python.
    fn closest(&self, category: usize, schema: Option<u32>, wanted: &[&str]) -> Option<u32> {
        let last = self.by_name.get(&self.hash(category, schema, wanted)).copied();
        let candidates = std::iter::successors(last, |row| self.same_hash[category][*row as usize]);
        let ranked = candidates.filter_map(|row| {
            let names = self.names(category, row);
            let same_in_ascii = names.iter().zip(wanted).all(|(a, b)| a.eq_ignore_ascii_case(b));
            (names == wanted || lower_case(&names) == lower_case(wanted)).then_some((
                names != wanted,
                !same_in_ascii,
                row,
            ))
        });
        ranked.min().map(|(.., row)| row)
    }
}

fn lower_case(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_lowercase()).collect()
}
