//! Compares views.

use std::collections::BTreeSet;

use super::draft::{Draft, Place};
use super::pairing::UnpairedItems;
use super::text::shown;
use super::unexplained::UnexplainedChanges;
use super::{Kind, values};
use crate::model::View;
use crate::query::{Form, same_meaning};

pub(super) fn compare<'a>(draft: &mut Draft<'a>, old: &'a [View], new: &'a [View]) {
    let mut views = UnpairedItems::new(old, new);
    for (old, new) in views.pair_by(|view| (&view.schema_path, &view.name)) {
        compare_view(draft, old, new);
    }
    for dropped in views.old {
        draft.drop_object(Kind::DropView, &place(dropped), || dropped.definition.clone());
    }
    for added in views.new {
        draft.add_object(Kind::AddView, &place(added), &added.definition);
    }
}

fn place(view: &View) -> Place<'_> {
    Place::object("view", &view.schema_path, &view.name)
}

fn compare_view<'a>(draft: &mut Draft<'a>, old: &'a View, new: &'a View) {
    let View {
        schema_path: _,
        name: _,
        comment,
        tags,
        definition,
        column_comments,
        aliases,
        security,
        extra: _,
    } = old;
    let place = place(new);
    let mut unexplained = UnexplainedChanges::between(old, new);
    let same_query = same_meaning(definition, &new.definition, Form::Query);
    unexplained.unless(same_query, "its query", |it| it.definition.clone());
    unexplained.unless(*aliases == new.aliases, "its column names", |it| {
        values::list(it.aliases.iter().map(|alias| shown(alias)))
    });
    unexplained.unless(*security == new.security, "its security", |it| it.security.to_string());
    unexplained.extras(|it| &it.extra, &[]);
    let altered = unexplained.report(draft, Kind::AlterView, &place);

    // A changed view may gain or lose columns, so compare only the comments that both sides have.
    let sides = [column_comments, &new.column_comments];
    let columns: BTreeSet<_> = sides.into_iter().flat_map(|side| side.keys()).collect();
    let pairs = columns.into_iter().map(|column| sides.map(|side| side.get(column)));
    let pairs = pairs.filter(|pair| !altered || pair.iter().all(Option::is_some));
    let pairs = pairs.map(|pair| pair.map(|comment| comment?.as_ref()));
    draft.comments(&place, [[comment.as_ref(), new.comment.as_ref()]].into_iter().chain(pairs));
    draft.tags(&place, tags, &new.tags);
}
