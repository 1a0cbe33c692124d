//! Views.

use super::draft::{Draft, Place, Unexplained};
use super::pairing::Unpaired;
use super::{Kind, sql};
use crate::model::View;

pub(super) fn compare<'a>(draft: &mut Draft<'a>, old: &'a [View], new: &'a [View]) {
    let mut views = Unpaired::new(old, new);
    for (old, new) in views.pair_by(|view| (&view.schema_path, &view.name)) {
        compare_view(draft, old, new);
    }
    for dropped in views.old {
        draft.drop_object(Kind::DropView, &place(dropped));
    }
    for added in views.new {
        draft.add_object(Kind::AddView, &place(added));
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
        extra,
    } = old;
    let place = place(new);
    let mut unexplained = Unexplained::default();
    unexplained.unless(sql::same(definition, &new.definition), "its query");
    unexplained.unless(*aliases == new.aliases, "its column names");
    unexplained.unless(*security == new.security, format!("security to {}", new.security));
    unexplained.extras(extra, &new.extra, &[]);
    let altered = unexplained.report(draft, Kind::AlterView, &place);

    // A changed view may gain or lose columns, so compare only the comments that both sides have.
    let same_column_comments = if altered {
        column_comments
            .iter()
            .all(|(column, old)| new.column_comments.get(column).is_none_or(|new| old == new))
    } else {
        *column_comments == new.column_comments
    };
    draft.comment(&place, *comment == new.comment && same_column_comments);
    draft.tags(&place, tags, &new.tags);
}
