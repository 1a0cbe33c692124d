//! The field names of a checked table, packed into one allocation, for resolving foreign keys and
//! indexes later.

use std::borrow::Cow;

use arrow_schema::{DataType, Fields};
use foldhash::HashMap;

use super::names;

const ROOT: usize = 0;

/// For each field reachable through structs, depth first: its depth as one character, its name, and
/// NUL.
pub(super) struct FieldNames(Box<str>);

impl FieldNames {
    pub(super) fn new(fields: &Fields) -> Self {
        let mut packed =
            String::with_capacity(fields.iter().map(|field| field.name().len() + 2).sum());
        pack(fields, 1, &mut packed);
        Self(packed.into())
    }

    /// The positions of the top-level columns, by their names in ASCII lower case.
    pub(super) fn positions(&self) -> HashMap<Cow<'_, str>, i32> {
        self.fields()
            .filter(|(depth, _)| *depth == 1)
            .map(|(_, name)| names::fold(name))
            .zip(0..)
            .collect()
    }

    pub(super) fn paths(&self) -> Paths<'_> {
        let mut ancestors = vec![ROOT];
        let mut children = HashMap::default();
        for ((depth, name), id) in self.fields().zip(ROOT + 1..) {
            ancestors.truncate(depth);
            children
                .entry((ancestors[depth - 1], name))
                .and_modify(|ambiguous| *ambiguous = None)
                .or_insert(Some(id));
            ancestors.push(id);
        }
        Paths(children)
    }

    fn fields(&self) -> impl Iterator<Item = (usize, &str)> {
        self.0.split_terminator('\0').map(|entry| (usize::from(entry.as_bytes()[0]), &entry[1..]))
    }
}

/// Appends `fields` and their descendants to `packed`. A depth is at most 64, so as a `char` it
/// takes exactly one byte of the string.
fn pack(fields: &Fields, depth: u8, packed: &mut String) {
    for field in fields {
        packed.push(depth.into());
        // NUL is the separator, so a name that contains it is stored as empty. No valid path can
        // match either form.
        packed.push_str(if names::has_nul(field.name()) { "" } else { field.name() });
        packed.push('\0');
        if let DataType::Struct(children) = field.data_type() {
            pack(children, depth + 1, packed);
        }
    }
}

/// Maps a parent's number and a field's name to the field's number. The value is `None` if two
/// siblings share that name.
pub(super) struct Paths<'a>(HashMap<(usize, &'a str), Option<usize>>);

impl Paths<'_> {
    /// Whether this path names exactly one field.
    pub(super) fn contains(&self, path: &[String]) -> bool {
        path.iter().try_fold(ROOT, |parent, name| *self.0.get(&(parent, name.as_str()))?).is_some()
    }
}
