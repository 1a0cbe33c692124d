//! Fits views, macros and indexes to the wire. A macro or view whose meaning would change is left
//! out entirely.

use super::{Fitter, SupportedBy, place};
use crate::builder;
use crate::ddl::objects::{Body, Index, Key, Kind, Object, Overload, Parameter, View};
use crate::model::{MacroType, ViewSecurity};
use crate::report::Quoted;
use crate::source::Part;
use crate::sql_type::sql_identifier;

impl Fitter<'_> {
    pub(super) fn view(&mut self, object: &Object, view: &View) -> Option<builder::View> {
        let span = &object.name.span;
        if view.is_barrier && self.is_legacy {
            return self.lose(object, span, "it is a secure view", SupportedBy::V3);
        }
        let (mut query, mut aliases) =
            (self.text(&view.query, object).to_owned(), view.aliases.clone());
        if self.is_legacy && !aliases.is_empty() {
            let names: Vec<_> = aliases.iter().map(|alias| sql_identifier(alias)).collect();
            let name = sql_identifier(&object.name.text);
            query = format!("SELECT * FROM ({query}) AS {name}({})", names.join(", "));
            aliases.clear();
            let done = "its list of column names becomes an outer query";
            self.warn("view_aliases", span, object, done, SupportedBy::V3);
        }
        self.places.add(place(object));
        let built = builder::View::new(&object.name.text, query).in_schema(object.schema.clone());
        Some(built.aliases(aliases).edit(|built| {
            built.comment = object.comment.clone();
            built.security =
                if view.is_barrier { ViewSecurity::Barrier } else { ViewSecurity::Regular };
            built.column_comments.extend(view.column_comments.iter().cloned());
            built.column_comments.retain(|_, comment| comment.is_some());
        }))
    }

    pub(super) fn family(
        &mut self,
        object: &Object,
        kind: MacroType,
        overloads: &[Overload],
    ) -> Option<builder::Macro> {
        let parameters = || overloads.iter().flat_map(|overload| &overload.parameters);
        for Parameter { name, declared, default } in parameters() {
            let quoted = Quoted(&name.text);
            if let Some(Err(span)) = default {
                let cause = format_args!("the default of {quoted} is not a plain constant");
                return self.lose(object, span, cause, SupportedBy::None);
            }
            if declared.is_some() && self.is_legacy {
                return self.lose(
                    object,
                    &name.span,
                    format_args!("{quoted} has a type"),
                    SupportedBy::V3,
                );
            }
        }
        if overloads.len() > 1 && self.is_legacy {
            return self.lose(object, &object.name.span, "it has overloads", SupportedBy::V3);
        }
        let mut family = builder::Macro::new(&object.name.text, kind)
            .in_schema(object.schema.clone())
            .edit(|family| family.comment = object.comment.clone());
        for overload in overloads {
            let parameters = overload.parameters.iter().map(|it| self.parameter(object, it));
            family = family.overload(Vec::from_iter(parameters), self.text(&overload.body, object));
        }
        self.places.add(place(object));
        Some(family)
    }

    fn parameter(&mut self, object: &Object, parameter: &Parameter) -> builder::Parameter {
        let Parameter { name, declared, default } = parameter;
        let mut built = builder::Parameter::new(&name.text);
        if let Some(declared) = declared {
            let about = format_args!("{object}, parameter {}", Quoted(&name.text));
            self.warn_of_substitutions(&declared.substitutions, &name.span, about);
            self.bytes += declared.fields * super::FIELD_BYTES;
            built = built.field(declared.field.clone());
        }
        default.iter().flatten().fold(built, |built, value| built.typed_default(value.clone()))
    }

    pub(super) fn index(&mut self, object: &Object, index: &Index) -> Option<builder::Index> {
        let database = self.database;
        let table = database.find_in(Kind::TableOrView, &object.schema, &index.table.text);
        let table = match table.map(|id| &database.get(id).body) {
            Some(Body::Table(table)) => Some(table),
            None if database.is_skipped(&index.table) => return None,
            _ => None,
        };
        let mut place = place(object);
        place.mark(Part::Subject(crate::Rule::IndexTarget), index.table.span.clone());
        let mut built = builder::Index::new(&object.name.text, &index.table.text, [""; 0])
            .in_schema(object.schema.clone())
            .edit(|built| built.comment = object.comment.clone());
        for key in &index.keys {
            if let Key::Expression(sql) = key
                && let Some(lost) = self.lost_call(&sql.text)
            {
                return self.lose(
                    object,
                    &sql.span,
                    format_args!("a key calls {lost}"),
                    SupportedBy::None,
                );
            }
            built = match key {
                Key::Expression(sql) if self.is_legacy => built.expression(self.text(sql, object)),
                Key::Expression(sql) => {
                    return self.lose(object, &sql.span, "a key is an expression", SupportedBy::V2);
                }
                Key::Column(name) => {
                    let column = table.and_then(|it| Some(&it.columns[it.position(&name.text)?]));
                    let spelled = &column.map_or(name, |column| &column.name).text;
                    place.mark(Part::Member(spelled.clone()), name.span.clone());
                    built.column(vec![spelled.clone()])
                }
            };
        }
        if let Some(span) = &index.options {
            let message =
                format!("{object}: its options are left out, because DuckDB's client takes none");
            self.report.warning("index_options", span.clone(), &message);
        }
        self.bytes += (index.keys.len() + 2) * 1000;
        self.places.add(place);
        built = index.algorithm.iter().fold(built, builder::Index::algorithm);
        Some(if index.is_unique { built.unique() } else { built })
    }
}
