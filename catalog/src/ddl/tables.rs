//! `CREATE TABLE` and `ALTER TABLE`.

use sqlparser::tokenizer::Token;

use super::cursor::{Cursor, Fault, Name, ParseResult};
use super::database::Database;
use super::expressions::{self, Sql, declared_type};
use super::objects::{Body, Column, Constraint, Reference, Table};
use super::statements::EXPORT_INSTEAD;
use crate::model::{ConstraintKind, ForeignKeyAction};
use crate::report::Quoted;
use crate::source::{Report, Span};

/// The words that begin a constraint of a table, rather than a column.
const TABLE_CONSTRAINTS: [&str; 5] = ["CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN"];

const ACTIONS: [(&str, ForeignKeyAction); 5] = [
    ("NO ACTION", ForeignKeyAction::NoAction),
    ("RESTRICT", ForeignKeyAction::Restrict),
    ("CASCADE", ForeignKeyAction::Cascade),
    ("SET NULL", ForeignKeyAction::SetNull),
    ("SET DEFAULT", ForeignKeyAction::SetDefault),
];

/// A column with the constraints that follow it, or a constraint alone.
type Element = (Option<Column>, Vec<Constraint>);

/// Parses what follows the table's name. Reports each invalid column or constraint, and returns
/// `None` if there was one.
pub(super) fn create(
    at: &mut Cursor,
    database: &Database,
    report: &Report,
) -> ParseResult<Option<Body>> {
    let start = at.span();
    let elements = if at.sees("AS") { Vec::new() } else { at.list()? };
    if at.sees("AS") {
        let message = format!("only DuckDB can tell the columns of a query; {EXPORT_INSTEAD}");
        return Err(Fault::new("unsupported_statement", &at.span(), message));
    }
    let (mut table, mut is_faulty) = (Table::default(), false);
    for mut item in elements {
        if let Err(fault) = element(&mut item, database).and_then(|read| add(&mut table, read)) {
            fault.report(report);
            is_faulty = true;
        }
    }
    at.expect_end("`;`")?;
    if table.columns.is_empty() && !is_faulty {
        return Err(Fault::new("sql", &start, "a table needs at least one column"));
    }
    Ok((!is_faulty).then_some(Body::Table(table)))
}

pub(super) fn alter(at: &mut Cursor, database: &mut Database) -> ParseResult<()> {
    let is_optional = at.accept("IF EXISTS");
    at.accept("ONLY");
    let name = at.qualified_name("a table's name")?;
    match database.table_mut(&name) {
        Ok(Some(_)) => {}
        Err(fault) if !is_optional => return Err(fault),
        _ => return Ok(()),
    }
    if at.is_empty() {
        return Err(at.expected("ADD or ALTER COLUMN"));
    }
    for mut action in at.items()? {
        let change = change(&mut action, database)?;
        database.table_mut(&name)?.map_or(Ok(()), change)?;
    }
    Ok(())
}

type Change = Box<dyn FnOnce(&mut Table) -> ParseResult<()>>;

fn change(at: &mut Cursor, database: &Database) -> ParseResult<Change> {
    let start = at.span();
    if at.accept("ADD") {
        at.accept("COLUMN");
        let is_optional = at.accept("IF NOT EXISTS");
        let added = element(at, database)?;
        return Ok(Box::new(move |table| {
            let exists = added.0.as_ref().is_some_and(|it| table.position(&it.name.text).is_some());
            if exists && is_optional { Ok(()) } else { add(table, added) }
        }));
    }
    if !at.accept("ALTER") {
        let message = format!("ALTER TABLE can only ADD, or ALTER COLUMN, here; {EXPORT_INSTEAD}");
        return Err(Fault::new("unsupported_statement", &start, message));
    }
    at.accept("COLUMN");
    let name = at.name("a column's name")?;
    let change: Change = if at.accept("SET NOT NULL") {
        let constraint = over(ConstraintKind::NotNull, vec![name], at.since(&start));
        Box::new(move |table| add(table, (None, vec![constraint])))
    } else if at.accept("DROP NOT NULL") {
        Box::new(move |table| {
            table.constraints.retain(|it| {
                it.kind != ConstraintKind::NotNull
                    || !it.columns[0].text.eq_ignore_ascii_case(&name.text)
            });
            table.column_mut(&name).map(drop)
        })
    } else if at.sees("SET DEFAULT") || at.sees("DROP DEFAULT") {
        let sets = at.advance(2)[0].is("SET");
        let default = sets.then(|| expressions::default(at, database)).transpose()?;
        Box::new(move |table| table.column_mut(&name).map(|column| column.default = default))
    } else if at.accept("TYPE") || at.accept("SET DATA TYPE") {
        let declared = Some(declared_type(at, &name.text, database)?);
        if at.accept("USING") {
            at.until(|_, _| false)?;
        }
        Box::new(move |table| table.column_mut(&name).map(|column| column.declared = declared))
    } else {
        return Err(at.expected("TYPE, or SET or DROP with DEFAULT or NOT NULL"));
    };
    at.expect_end("`;`").map(|()| change)
}

fn add(table: &mut Table, (column, constraints): Element) -> ParseResult<()> {
    if let Some(column) = column {
        let Name { text, span } = &column.name;
        if table.position(text).is_some() {
            let message = format!("the table already has a column {}", Quoted(text));
            return Err(Fault::new("duplicate_name", span, message));
        }
        table.positions.insert(text.to_ascii_lowercase(), table.columns.len());
        table.columns.push(column);
    }
    table.constraints.extend(constraints);
    Ok(())
}

fn element(at: &mut Cursor, database: &Database) -> ParseResult<Element> {
    if !TABLE_CONSTRAINTS.iter().any(|word| at.sees(word)) {
        return column(at, database);
    }
    let constraint = constraint(at, None, database)?;
    let wanted = "PRIMARY KEY, UNIQUE, CHECK or FOREIGN KEY";
    let constraint = constraint.ok_or_else(|| at.expected(wanted))?;
    at.expect_end("`,` or `)`").map(|()| (None, vec![constraint]))
}

fn column(at: &mut Cursor, database: &Database) -> ParseResult<Element> {
    let name = at.name("a column's name")?;
    if at.is_empty() {
        return Err(at.expected("a type"));
    }
    let has_type = !at.sees("AS") && !at.sees("GENERATED ALWAYS");
    let declared = has_type.then(|| declared_type(at, &name.text, database)).transpose()?;
    let mut column = Column {
        name,
        declared,
        default: None,
        generated: None,
        settings: Vec::new(),
        is_collated: false,
        comment: None,
    };
    let mut constraints = Vec::new();
    while !at.is_empty() {
        let start = at.span();
        if let Some(constraint) = constraint(at, Some(&column.name), database)? {
            constraints.push(constraint);
        } else if at.accept("DEFAULT") {
            column.default = Some(expressions::default(at, database)?);
        } else if at.accept("GENERATED ALWAYS AS") || at.accept("AS") {
            column.generated = Some(Sql::enclosed(at, database)?);
            at.accept("VIRTUAL");
        } else if at.accept("COLLATE") {
            at.qualified_name("a collation")?;
            column.is_collated = true;
            column
                .settings
                .push(("its collation is left out, so it compares as bytes", at.since(&start)));
        } else if at.accept("USING COMPRESSION") {
            at.advance(usize::from(!at.is_empty()));
            column.settings.push(("its compression method is left out", at.since(&start)));
        } else if !at.accept("NULL") {
            return Err(at.expected("`,`, `)` or a column's constraint"));
        }
    }
    Ok((Some(column), constraints))
}

fn over(kind: ConstraintKind, columns: Vec<Name>, span: Span) -> Constraint {
    Constraint { kind, name: None, columns, condition: None, reference: None, span }
}

/// Parses the next constraint, or returns `None` if the next tokens are not one. It is a column
/// constraint if `column` is given, and otherwise a table constraint.
fn constraint(
    at: &mut Cursor,
    column: Option<&Name>,
    database: &Database,
) -> ParseResult<Option<Constraint>> {
    let start = at.span();
    let name = at.accept("CONSTRAINT").then(|| at.name("the constraint's name")).transpose()?;
    let columns =
        |at: &mut Cursor| column.map_or_else(|| at.names(), |name| Ok(vec![name.clone()]));
    let (mut condition, mut target) = (None, None);
    let (kind, columns) = if column.is_some() && at.accept("NOT NULL") {
        (ConstraintKind::NotNull, columns(at)?)
    } else if at.accept("PRIMARY KEY") {
        (ConstraintKind::PrimaryKey, columns(at)?)
    } else if at.accept("UNIQUE") {
        (ConstraintKind::Unique, columns(at)?)
    } else if at.accept("CHECK") {
        condition = Some(Sql::enclosed(at, database)?);
        (ConstraintKind::Check, Vec::new())
    } else if if column.is_some() { at.sees("REFERENCES") } else { at.accept("FOREIGN KEY") } {
        let columns = columns(at)?;
        target = Some(Box::new(reference(at)?));
        (ConstraintKind::ForeignKey, columns)
    } else {
        return Ok(None);
    };
    Ok(Some(Constraint {
        kind,
        name,
        columns,
        condition,
        reference: target,
        span: at.since(&start),
    }))
}

fn reference(at: &mut Cursor) -> ParseResult<Reference> {
    at.expect("REFERENCES")?;
    let table = at.qualified_name("a table's name")?;
    let columns = if at.sees_token(&Token::LParen) { at.names()? } else { Vec::new() };
    let mut actions = [ForeignKeyAction::NoAction; 2];
    while let Some(event) = ["ON UPDATE", "ON DELETE"].iter().position(|event| at.accept(event)) {
        let action = ACTIONS.into_iter().find(|(words, _)| at.accept(words));
        actions[event] = action.ok_or_else(|| at.expected("NO ACTION or RESTRICT"))?.1;
    }
    Ok(Reference { table, columns, actions })
}
