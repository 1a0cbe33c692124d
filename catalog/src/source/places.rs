//! The position of each object in its source, so that a rule's finding can point at the value to
//! change.

use super::Span;
use crate::model::Path;
use crate::{Finding, Rule};

pub(crate) struct Places {
    objects: Vec<Place>,
    /// The position reported for a finding about the whole catalog.
    catalog: Span,
    /// A table was skipped because it has no name. Findings about a missing table are then hidden,
    /// because they may refer to that one.
    pub(crate) has_nameless_table: bool,
}

/// The positions of an object and of its parts.
pub(crate) struct Place {
    kind: &'static str,
    pub(crate) schema: Path,
    /// Empty for a schema.
    pub(crate) name: String,
    at_name: Span,
    pub(crate) at_schema: Option<Span>,
    parts: Vec<(Part, Span)>,
    /// A column was skipped or has a placeholder type. Findings that depend on the columns are then
    /// hidden, because they may be wrong.
    pub(crate) has_faulty_column: bool,
}

#[derive(PartialEq)]
pub(crate) enum Part {
    Constraint(String),
    /// A column, an index key or a parameter.
    Member(String),
    /// A column's `generated` value.
    Expression(String),
    /// The value that findings of this rule are about. `Subject(SqlSyntax)` marks the object's SQL,
    /// and is also the fallback for the rules that follow `SqlSyntax` in `Rule`.
    Subject(Rule),
}

impl Place {
    pub(crate) fn schema(path: &[String], at_name: Span) -> Self {
        Self::object("schema", path, "", at_name)
    }

    pub(crate) fn object(kind: &'static str, schema: &[String], name: &str, at_name: Span) -> Self {
        Self {
            kind,
            schema: schema.to_vec(),
            name: name.to_owned(),
            at_name,
            at_schema: None,
            parts: Vec::new(),
            has_faulty_column: false,
        }
    }

    pub(crate) fn mark(&mut self, part: Part, span: Span) {
        self.parts.push((part, span));
    }

    /// The position of the part that a finding is about. If several parts match, the last is
    /// chosen, because that is the duplicate.
    fn span(&self, finding: &Finding) -> Span {
        let column = finding.column_path.as_ref().and_then(|path| path.first());
        let of_an_expression = finding.rule.code().starts_with("generated_")
            && finding.rule != Rule::GeneratedColumnType;
        let wanted = [
            finding.constraint_id.clone().map(Part::Constraint),
            column.cloned().filter(|_| of_an_expression).map(Part::Expression),
            Some(Part::Subject(finding.rule)).filter(|_| finding.rule == Rule::RequiredFilter),
            column.cloned().map(Part::Member),
            Some(Part::Subject(finding.rule)),
            Some(Part::Subject(Rule::SqlSyntax)).filter(|_| finding.rule >= Rule::SqlSyntax),
        ];
        let part = wanted
            .iter()
            .flatten()
            .find_map(|wanted| self.parts.iter().rfind(|(part, _)| part == wanted));
        let schema = self.at_schema.as_ref().filter(|_| finding.rule == Rule::UnknownSchema);
        schema.or(part.map(|(_, span)| span)).unwrap_or(&self.at_name).clone()
    }
}

impl Places {
    pub(crate) fn new(catalog: Span) -> Self {
        Self { objects: Vec::new(), catalog, has_nameless_table: false }
    }

    pub(crate) fn add(&mut self, place: Place) {
        self.objects.push(place);
    }

    /// Returns a finding's position, or `None` if the finding is only a consequence of a fault that
    /// is already reported.
    pub(crate) fn of(&self, finding: &Finding) -> Option<Span> {
        if self.has_nameless_table
            && matches!(finding.rule, Rule::ForeignKeyTarget | Rule::IndexTarget)
        {
            return None;
        }
        let name = finding.object.as_deref().unwrap_or_default();
        let candidates = self
            .objects
            .iter()
            .filter(|it| finding.schema.as_ref() == Some(&it.schema) && it.name == name);
        // Objects of different kinds may share a name, so prefer the one whose kind begins the
        // finding's message.
        let repeats = matches!(finding.rule, Rule::DuplicateName | Rule::DuplicateSchema);
        let place = candidates.enumerate().min_by_key(|(order, place)| {
            (
                !finding.message.starts_with(place.kind),
                if repeats { usize::MAX - order } else { *order },
            )
        });
        let Some((_, place)) = place else { return Some(self.catalog.clone()) };
        let depends_on_columns = matches!(
            finding.rule,
            Rule::CheckColumn
                | Rule::ConstraintColumn
                | Rule::GeneratedColumnType
                | Rule::GeneratedReference
                | Rule::GeneratedResultType
                | Rule::NoStoredColumn
                | Rule::RequiredFilter
        );
        (!(place.has_faulty_column && depends_on_columns)).then(|| place.span(finding))
    }
}
