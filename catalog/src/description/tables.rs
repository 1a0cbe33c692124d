//! `[[table]]`, with its columns and constraints.

use arrow_schema::DataType;

use super::node::{Entry, Node};
use super::{access, fields};
use crate::builder::{Column, Constraint, Reference, Table};
use crate::model::ForeignKeyAction;
use crate::plan::sql::tokens;
use crate::source::{Location, Part, Place, Places};
use crate::{Rule, sql_field};

const TABLE_KEYS: &[&str] = &[
    "name",
    "schema",
    "comment",
    "tags",
    "columns",
    "constraints",
    "files",
    "scan",
    "cardinality",
    "required_filters",
    "max_cardinality",
    "statistics",
    "statistics_metadata",
    "supports_statistics",
    "insert",
    "update",
    "delete",
    "write_results",
    "layout",
    "options",
    "default_options",
    "scan_planning",
    "bind",
    "metadata",
];
const COLUMN_KEYS: &[&str] = &[
    "name",
    "type",
    "comment",
    "tags",
    "default",
    "generated",
    "row_id",
    "primary_key",
    "not_null",
    "unique",
    "check",
    "references",
    "arrow",
];
const CONSTRAINT_KINDS: [&str; 5] = ["primary_key", "not_null", "unique", "check", "foreign_key"];
const CONSTRAINT_KEYS: &[&str] =
    &["primary_key", "not_null", "unique", "check", "foreign_key", "references", "name", "id"];
const REFERENCE_KEYS: &[&str] = &["table", "schema", "columns", "on_update", "on_delete"];

/// The rules whose findings point at a table's `scan`.
const SCAN_RULES: [Rule; 4] =
    [Rule::UnlistedFunction, Rule::ScanFunction, Rule::ScanPath, Rule::ScanArgument];

/// The unquoted words that can begin a default. Any other word is probably text whose quotes were
/// forgotten.
const DEFAULT_WORDS: &[&str] = &[
    "null",
    "true",
    "false",
    "not",
    "case",
    "array",
    "interval",
    "current_date",
    "current_time",
    "current_timestamp",
    "current_user",
    "localtime",
    "localtimestamp",
];

/// Constraints, each with the TOML value that declares it.
type DeclaredConstraints<'a> = Vec<(Constraint, Node<'a>)>;

pub(super) fn table(node: Node, places: &mut Places, location: &Location) -> Option<Table> {
    let entry = node.entry("table", TABLE_KEYS)?;
    let Some(mut place) = Place::of_object("table", &entry) else {
        places.has_nameless_table = true;
        return None;
    };
    let mut table =
        described_object!(entry, Table::new(&place.name).in_schema(place.schema.clone()))
            .keep_nullability();

    let (mut constraints, mut primary_key) = (DeclaredConstraints::new(), Vec::new());
    let columns = entry.require("columns").and_then(|node| match node.items() {
        columns if columns.is_empty() => node.refuse("a table needs at least one column"),
        columns => Some(columns),
    });
    place.has_faulty_column = columns.is_none();
    for node in columns.unwrap_or_default() {
        match node
            .entry("column", COLUMN_KEYS)
            .and_then(|entry| Some((column(&entry, &mut place)?, entry)))
        {
            Some(((name, column), entry)) => {
                table = table.column(column);
                primary_key.extend(entry.when("primary_key").map(|node| (name, node)));
                column_constraints(&entry, name, &mut constraints);
            }
            None => place.has_faulty_column = true,
        }
    }
    if let Some((_, first)) = primary_key.first() {
        constraints.insert(
            0,
            (Constraint::primary_key(primary_key.iter().map(|(name, _)| *name)), *first),
        );
    }
    constraints.extend(entry.items("constraints").into_iter().filter_map(constraint));
    for (constraint, node) in constraints {
        place.mark(Part::Constraint(table.attach(constraint).to_owned()), node.span());
    }

    for group in entry.items("required_filters") {
        table = table.require_filter(group.items().into_iter().filter_map(Node::names));
    }
    place.mark_key(Rule::RequiredFilter, &entry, "required_filters");
    for rule in SCAN_RULES {
        place.mark_key(rule, &entry, "scan");
        place.mark_key(rule, &entry, "files");
    }
    place.mark_key(Rule::ScanRequiredFilter, &entry, "required_filters");
    place.mark_key(Rule::ScanPlanning, &entry, "scan_planning");
    places.add(place);
    Some(access::apply(&entry, table, location))
}

fn column<'a>(entry: &Entry<'a>, place: &mut Place) -> Option<(&'a str, Column)> {
    let (name, column) = typed_column(entry, place)?;
    if let Some(node) = entry.get("generated") {
        place.mark(Part::Expression(name.to_owned()), node.span());
    }
    let default = |node: Node| match entry.get("generated") {
        Some(_) => node.refuse("a generated column cannot have a default"),
        None => default(node),
    };
    let column = entry.apply("generated", Node::text, described!(entry, column), Column::generated);
    let column = entry.apply("default", default, column, Column::default);
    Some((name, entry.switch("row_id", column, Column::row_id)))
}

/// Reads `name` and `type`. A column with an invalid type gets a placeholder type, so that
/// references to it still resolve.
pub(super) fn typed_column<'a>(entry: &Entry<'a>, place: &mut Place) -> Option<(&'a str, Column)> {
    let at_name = entry.require("name");
    let name = at_name.and_then(Node::text);
    let field = fields::field(entry, name.unwrap_or_default(), |sql_type| {
        sql_field(name.unwrap_or_default(), sql_type)
    });
    let (name, column) = (name?, field.map(Column::from));
    place.mark(Part::Member(name.to_owned()), at_name?.span());
    place.has_faulty_column |= column.is_none();
    Some((name, column.unwrap_or_else(|| Column::new(name, DataType::Int64))))
}

fn default(node: Node) -> Option<String> {
    let sql = node.sql()?;
    default_fault(&sql).map_or(Some(sql), |fault| node.refuse(&fault))
}

/// Returns an error message if a default is probably not the SQL that its author meant, such as
/// text without quotes.
pub(crate) fn default_fault(sql: &str) -> Option<String> {
    let text = sql.trim();
    let first_word =
        text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    let is_bare = text.starts_with(char::is_alphabetic)
        && !text.contains(['\'', '('])
        && !DEFAULT_WORDS.iter().any(|word| word.eq_ignore_ascii_case(first_word));
    // An unquoted date such as 2030-01-01 is a subtraction in SQL.
    let is_date =
        text.split(['-', ' ', 'T']).take(3).filter(|part| part.parse::<u16>().is_ok()).count() == 3;
    if is_bare || is_date || text.is_empty() {
        return Some(format!("a default is SQL, so text needs single quotes: \"'{text}'\""));
    }
    tokens(text).is_none().then(|| "a quote or a comment in this default is not closed".into())
}

fn column_constraints<'a>(
    entry: &Entry<'a>,
    name: &str,
    constraints: &mut DeclaredConstraints<'a>,
) {
    constraints.extend(entry.when("not_null").map(|node| (Constraint::not_null(name), node)));
    constraints.extend(entry.when("unique").map(|node| (Constraint::unique([name]), node)));
    constraints.extend(
        entry
            .items("check")
            .into_iter()
            .filter_map(|node| Some((Constraint::check(node.text()?), node))),
    );
    constraints.extend(entry.read("references", |node| {
        Some((Constraint::foreign_key([name], reference(node)?), node))
    }));
}

fn constraint(node: Node<'_>) -> Option<(Constraint, Node<'_>)> {
    let entry = node.entry("constraint", CONSTRAINT_KEYS)?;
    let mut kinds = CONSTRAINT_KINDS.into_iter().filter_map(|kind| Some((kind, entry.get(kind)?)));
    let Some((kind, value)) = kinds.next() else {
        entry.report_missing(&format!("one of `{}`", CONSTRAINT_KINDS.join("`, `")));
        return None;
    };
    if let Some((other, second)) = kinds.next() {
        return second.refuse(&format!(
            "`{kind}` and `{other}` are two constraints: give each its own entry"
        ));
    }
    if let Some(references) = entry.get("references").filter(|_| kind != "foreign_key") {
        return references.refuse("`references` goes with `foreign_key`");
    }
    let constraint = match kind {
        "primary_key" => Constraint::primary_key(value.names()?),
        "not_null" => Constraint::not_null(value.names()?),
        "unique" => Constraint::unique(value.names()?),
        "check" => Constraint::check(value.text()?),
        _ => Constraint::foreign_key(value.names()?, reference(entry.require("references")?)?),
    };
    let constraint = entry.apply("name", Node::text, constraint, Constraint::named);
    Some((entry.apply("id", Node::text, constraint, Constraint::id), value))
}

fn reference(node: Node) -> Option<Reference> {
    if node.is_text() {
        return node.text().map(Reference::table);
    }
    let entry = node.entry("reference", REFERENCE_KEYS)?;
    let action = |node: Node| node.keyword(ForeignKeyAction::ALL);
    let reference = Reference::table(entry.require("table")?.text()?);
    let reference = entry.apply("schema", Node::names, reference, Reference::in_schema);
    let reference = entry.apply("columns", Node::names, reference, Reference::columns);
    let reference = entry.apply("on_update", action, reference, Reference::on_update);
    Some(entry.apply("on_delete", action, reference, Reference::on_delete))
}
