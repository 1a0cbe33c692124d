//! Draws an outline, one line for each schema, object, column, constraint and scan.

use super::{Object, Outline, Schema, Table};
use crate::cli::output::Text;
use crate::text::sql::{self, Column};
use crate::text::{contents, size};

/// Past this many characters a line is cut short; `--json` has the whole text.
const LONGEST_LINE: usize = 200;
/// Names are padded to at most this width, so that one long name does not push every type to the
/// right.
const WIDEST_NAME: usize = 32;

struct Branch {
    label: String,
    children: Vec<Branch>,
}

impl Outline {
    pub(in crate::cli) fn describe(&self, title: &str, text: &mut Text) {
        let Self { wire, catalog_version, raw_size, .. } = self;
        text.line(format_args!("{title}: {wire}, version {catalog_version}, {}", size(*raw_size)));
        text.line(contents(&self.counts));
        draw(&self.schemas.iter().map(schema).collect::<Vec<_>>(), "", text);
    }
}

fn draw(branches: &[Branch], indent: &str, text: &mut Text) {
    for (position, Branch { label, children }) in branches.iter().enumerate() {
        let (fork, stem) = if position + 1 == branches.len() {
            ("└── ", "    ")
        } else {
            ("├── ", "│   ")
        };
        match label.char_indices().nth(LONGEST_LINE) {
            Some((end, _)) => text.line(format_args!("{indent}{fork}{}...", &label[..end])),
            None => text.line(format_args!("{indent}{fork}{label}")),
        }
        draw(children, &format!("{indent}{stem}"), text);
    }
}

fn branch(label: String, comment: &Option<String>, children: Vec<Branch>) -> Branch {
    let comment = comment.as_deref().filter(|comment| !comment.is_empty());
    let comment = comment.map(|comment| format!("  -- {}", on_one_line(comment)));
    Branch { label: label + &comment.unwrap_or_default(), children }
}

/// Joins the lines of `text` into one.
fn on_one_line(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ").replace('\t', " ")
}

fn schema(schema: &Schema) -> Branch {
    let objects = [&schema.views, &schema.functions, &schema.macros, &schema.indexes];
    let children = schema.tables.iter().map(table).chain(objects.into_iter().flatten().map(object));
    branch(format!("schema {}", sql::path(&schema.path)), &schema.comment, children.collect())
}

fn table(table: &Table) -> Branch {
    let widths = table.columns.iter().map(|column| sql::name(&column.name).chars().count());
    let width = widths.max().unwrap_or(0).min(WIDEST_NAME);
    let columns = table.columns.iter().map(|one| column(one, width));
    let constraints =
        table.constraints.iter().map(|one| branch(on_one_line(&one.definition), &None, Vec::new()));
    let scan = table
        .scan
        .iter()
        .map(|call| branch(format!("SCAN {}", on_one_line(call)), &None, Vec::new()));
    branch(
        format!("table {}", sql::name(&table.name)),
        &table.comment,
        columns.chain(constraints).chain(scan).collect(),
    )
}

fn column(column: &Column, width: usize) -> Branch {
    let clauses = [
        Some(column.sql_type.clone()),
        (!column.nullable).then(|| "NOT NULL".into()),
        column.default.as_deref().map(|sql| format!("DEFAULT {}", on_one_line(sql))),
        column.generated.as_deref().map(|sql| format!("GENERATED AS ({})", on_one_line(sql))),
        column.row_id.then(|| "(row id)".into()),
    ];
    let clauses = clauses.into_iter().flatten().collect::<Vec<_>>().join(" ");
    branch(format!("{:width$}  {clauses}", sql::name(&column.name)), &column.comment, Vec::new())
}

fn object(Object { name, kind, definition, comment }: &Object) -> Branch {
    let gap = if definition.starts_with('(') { "" } else { " " };
    branch(
        format!("{kind} {}{gap}{}", sql::name(name), on_one_line(definition)),
        comment,
        Vec::new(),
    )
}
