//! Compares schemas. Dropping a schema is one step, which includes everything in the schema.

use super::draft::{Draft, Place};
use super::pairing::UnpairedItems;
use super::text::shown_path;
use super::unexplained::UnexplainedChanges;
use super::{Class, Kind, same, values};
use crate::model::Schema;

pub(super) fn compare<'a>(draft: &mut Draft<'a>, old: &'a [Schema], new: &'a [Schema]) {
    let mut schemas = UnpairedItems::new(old, new);
    for (old, new) in schemas.pair_by(|schema| &schema.path) {
        let Schema { path, comment, tags, estimated_object_count: _, options, extra: _ } = old;
        let place = Place::schema(path);
        draft.comment(&place, comment, &new.comment);
        draft.tags(&place, tags, &new.tags);
        let mut unexplained = UnexplainedChanges::between(old, new);
        let same_options = same::options(options.as_ref(), new.options.as_ref());
        unexplained.unless(same_options, "options", |it| values::options(it.options.as_ref()));
        unexplained.extras(|it| &it.extra, &[]);
        unexplained.report(draft, Kind::AlterSchema, &place);
    }
    for added in schemas.new {
        draft.add_object(Kind::AddSchema, &Place::schema(&added.path), &shown_path(&added.path));
    }
    schemas.old.sort_by_key(|schema| schema.path.len());
    for Schema { path, .. } in schemas.old {
        let place = Place::schema(path);
        let step = match path.split_last().and_then(|(_, parent)| draft.dropped_schema(parent)) {
            Some(parent) => {
                draft.include(parent, &place);
                parent
            }
            None => {
                let consequence =
                    format!("Drops {place} and all that it holds. Queries that use it fail.");
                let step = draft.add(Kind::DropSchema, Class::Breaking, &place, consequence);
                draft.show(step, Some(&shown_path(path)), None);
                step
            }
        };
        draft.note_dropped_schema(path, step);
    }
}
