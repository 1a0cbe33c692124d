//! A decoded catalog, with its tables, views and other catalog objects indexed by name and column.

use std::collections::HashMap;
use std::ops::Range;

use pubgate_catalog::arrow_schema::{DataType, Fields};
use pubgate_catalog::model::Path;
use pubgate_catalog::{Catalog, Finding, Invalid, Wire};

/// A search uses only this many of its words.
const MAX_TERMS: usize = 8;

/// The kinds of object that a schema holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Category {
    Table,
    View,
    Function,
    Macro,
    Index,
}

/// One object, or one overload of a function.
pub(crate) struct Item {
    pub(crate) category: Category,
    /// Its index in the catalog's list for its category.
    pub(crate) row: usize,
    /// Its schema's index in the catalog's list of schemas.
    pub(crate) schema: usize,
    pub(crate) name: String,
    folded_name: String,
    /// The lower-case names of its columns and their nested fields, one per line.
    folded_columns: String,
}

pub(crate) struct IndexedCatalog {
    pub(crate) catalog: Catalog,
    /// The catalog's warnings. If it breaks a rule that became stricter after it was published,
    /// those errors come first.
    pub(crate) findings: Vec<Finding>,
    /// In order of schema, name and category.
    items: Vec<Item>,
    schemas: HashMap<Path, usize>,
    folded_schemas: Vec<String>,
}

/// A case-insensitive search. Each word must occur in an object's name, its schema's name or one of
/// its columns' names.
pub(crate) struct Search {
    terms: Vec<String>,
}

impl Category {
    pub(crate) const ALL: [Self; 5] =
        [Self::Table, Self::View, Self::Function, Self::Macro, Self::Index];

    pub(crate) fn noun(self) -> &'static str {
        ["table", "view", "function", "macro", "index"][self as usize]
    }
}

impl Search {
    /// Splits `text` at spaces, dots and quotes, so that a name pasted from SQL is found.
    pub(crate) fn new(text: &str) -> Self {
        let words = text.split(|letter: char| letter.is_whitespace() || ".\"".contains(letter));
        Self { terms: words.filter(|word| !word.is_empty()).take(MAX_TERMS).map(fold).collect() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// Whether every word is part of one of these texts.
    pub(crate) fn is_met_by(&self, texts: &[&str]) -> bool {
        let texts: Vec<_> = texts.iter().copied().map(fold).collect();
        self.terms.iter().all(|term| texts.iter().any(|text| text.contains(term)))
    }

    /// Whether the search is a single word of six or more characters that is a prefix of `digest`.
    pub(crate) fn is_start_of(&self, digest: &str) -> bool {
        matches!(&self.terms[..], [term] if term.len() >= 6 && digest.starts_with(term))
    }

    /// How well `item` matches, lower being better, or `None` if it does not match.
    fn rank(&self, item: &Item, folded_schema: &str) -> Option<u8> {
        let mut rank = u8::from(!self.terms.contains(&item.folded_name));
        for term in self.terms.iter().filter(|term| !item.folded_name.contains(*term)) {
            if !folded_schema.contains(term) {
                item.folded_columns.contains(term).then_some(())?;
                rank |= 2;
            }
        }
        Some(rank)
    }
}

impl IndexedCatalog {
    /// Decodes, checks and indexes an envelope. This blocks.
    pub(super) fn read(envelope: &[u8], wire: Wire) -> Result<Self, Invalid> {
        let findings = match pubgate_catalog::check(envelope, wire) {
            Ok(summary) => summary.warnings,
            Err(invalid) => [invalid.findings, invalid.warnings].concat(),
        };
        let catalog = pubgate_catalog::decode(envelope, wire)?;
        let paths = || catalog.schemas.iter().map(|schema| &schema.path);
        let schemas: HashMap<_, _> = paths().cloned().zip(0..).collect();
        let folded_schemas = paths().map(|path| fold(&path.join("\n"))).collect();
        let mut indexed = Self { catalog, findings, items: Vec::new(), schemas, folded_schemas };
        indexed.items = Category::ALL.iter().flat_map(|&of| indexed.gather(of)).collect();
        indexed.items.sort_by(|a, b| (a.place(), a.category).cmp(&(b.place(), b.category)));
        Ok(indexed)
    }

    fn gather(&self, category: Category) -> impl Iterator<Item = Item> {
        let catalog = &self.catalog;
        let named = move |row: usize| match category {
            Category::Table => catalog.tables.get(row).map(|o| (&o.schema_path, &o.name)),
            Category::View => catalog.views.get(row).map(|o| (&o.schema_path, &o.name)),
            Category::Function => catalog.functions.get(row).map(|o| (&o.schema_path, &o.name)),
            Category::Macro => catalog.macros.get(row).map(|o| (&o.schema_path, &o.name)),
            Category::Index => catalog.indexes.get(row).map(|o| (&o.schema_path, &o.name)),
        };
        (0..).map_while(named).enumerate().filter_map(move |(row, (path, name))| {
            let mut columns = String::new();
            self.each_column(category, row, &mut |column| columns.extend([column, "\n"]));
            Some(Item {
                category,
                row,
                schema: self.schema_at(path)?,
                name: name.clone(),
                folded_name: fold(name),
                folded_columns: fold(&columns),
            })
        })
    }

    fn each_column(&self, category: Category, row: usize, visit: &mut dyn FnMut(&str)) {
        fn descend(fields: &Fields, visit: &mut dyn FnMut(&str)) {
            for field in fields {
                visit(field.name());
                let mut inner = field.data_type();
                while let DataType::List(item)
                | DataType::LargeList(item)
                | DataType::FixedSizeList(item, _) = inner
                {
                    inner = item.data_type();
                }
                if let DataType::Struct(children) = inner {
                    descend(children, visit);
                }
            }
        }
        match category {
            Category::Table => descend(self.catalog.tables[row].columns.fields(), visit),
            Category::View => self.catalog.views[row].aliases.iter().for_each(|name| visit(name)),
            Category::Function | Category::Macro | Category::Index => {}
        }
    }

    /// The index of the schema with this path. An exact spelling is preferred to one in another
    /// case.
    pub(crate) fn schema_at(&self, path: &[String]) -> Option<usize> {
        self.schemas.get(path).copied().or_else(|| {
            let folded = fold(&path.join("\n"));
            self.folded_schemas.iter().position(|schema| *schema == folded)
        })
    }

    pub(crate) fn path_of(&self, item: &Item) -> &Path {
        &self.catalog.schemas[item.schema].path
    }

    /// The objects of one schema, in order of name.
    pub(crate) fn in_schema(&self, schema: usize) -> &[Item] {
        let start = self.items.partition_point(|item| item.schema < schema);
        &self.items[start..self.items.partition_point(|item| item.schema <= schema)]
    }

    /// The range of [`Self::in_schema`] whose objects have this name, ignoring case.
    pub(crate) fn named(&self, schema: usize, name: &str) -> Range<usize> {
        let (items, name) = (self.in_schema(schema), fold(name));
        let start = items.partition_point(|item| item.folded_name < name);
        start..items.partition_point(|item| item.folded_name <= name)
    }

    /// The matching objects, ranked: exact name matches, then partial name matches, then matches on
    /// a column.
    pub(crate) fn find(&self, search: &Search, schema: Option<usize>) -> Vec<&Item> {
        let mut by_rank: [Vec<&Item>; 4] = Default::default();
        for item in schema.map_or(&self.items[..], |schema| self.in_schema(schema)) {
            if let Some(rank) = search.rank(item, &self.folded_schemas[item.schema]) {
                by_rank[usize::from(rank)].push(item);
            }
        }
        by_rank.concat()
    }

    /// The columns of `item` that match a search word which the item's own name does not match.
    pub(crate) fn matching_columns(&self, search: &Search, item: &Item) -> Vec<String> {
        let terms: Vec<_> =
            search.terms.iter().filter(|term| !item.folded_name.contains(*term)).collect();
        let mut columns = Vec::new();
        if !terms.is_empty() {
            self.each_column(item.category, item.row, &mut |column| {
                let folded = fold(column);
                if terms.iter().any(|term| folded.contains(*term)) {
                    columns.push(column.to_owned());
                }
            });
        }
        columns
    }

    /// The findings about any object with the same schema and name as `item`.
    pub(crate) fn findings_about(&self, item: &Item) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| {
            finding.object.as_ref() == Some(&item.name)
                && finding.schema.as_ref() == Some(self.path_of(item))
        })
    }
}

impl Item {
    fn place(&self) -> (usize, &str) {
        (self.schema, &self.folded_name)
    }
}

fn fold(text: &str) -> String {
    text.to_lowercase()
}
