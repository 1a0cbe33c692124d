//! Tables and their columns.

use std::fmt::{self, Display};

use arrow_schema::{DataType, Field, Fields};

use super::{FIELD_BYTES, Fitter, SupportedBy, place};
use crate::ddl::expressions::Sql;
use crate::ddl::objects::{Column, Object, Table};
use crate::limits::FIELDS;
use crate::report::Dotted;
use crate::rules::columns::{children, is_extension};
use crate::source::Part;
use crate::sql::Type;
use crate::{Rule, builder, sql_field, sql_type_name};

/// About how many bytes a default or generated expression takes in `vgi.v3`.
const EXPRESSION_BYTES: usize = 1500;

/// The types that change when DuckDB writes them to Parquet, each with how it is stored.
const CHANGED_IN_PARQUET: [(&str, &str); 8] = [
    ("HUGEINT", "as DOUBLE, which loses digits"),
    ("UHUGEINT", "as DOUBLE, which loses digits"),
    ("BIGNUM", "as VARCHAR"),
    ("BIT", "as VARCHAR"),
    ("TIMETZ", "in UTC"),
    ("UNION", "as a STRUCT"),
    ("INTERVAL", "in milliseconds, and Polars cannot read a file that has one"),
    ("VARIANT", "in a form that keeps Polars from reading the file"),
];

impl Fitter<'_> {
    pub(super) fn table(&mut self, object: &Object, table: &Table) -> Option<builder::Table> {
        let declared = table.columns.iter().filter_map(|column| column.declared.as_ref());
        let size: usize = declared.map(|declared| declared.fields).sum();
        if size > FIELDS {
            let message = format!("{object} has more than {FIELDS} fields, nested ones included");
            self.report.error("limit_exceeded", object.name.span.clone(), &message);
            return None;
        }
        self.bytes += size * FIELD_BYTES;

        let mut place = place(object);
        let mut types: Vec<_> = table
            .columns
            .iter()
            .map(|it| it.declared.as_ref().map(|it| it.field.clone()))
            .collect();
        let mut fields = Vec::with_capacity(types.len());
        for (position, column) in table.columns.iter().enumerate() {
            place.mark(Part::Member(column.name.text.clone()), column.name.span.clone());
            if let Some(sql) = &column.generated {
                place.mark(Part::Expression(column.name.text.clone()), sql.span.clone());
            }
            fields.extend(self.column(object, table, position, &mut types).map(Field::from));
        }
        let fields = Fields::from(fields);
        let built = builder::Table::new(&object.name.text)
            .in_schema(object.schema.clone())
            .edit(|it| it.comment = object.comment.clone());
        let mut built = self.constraints(object, table, &fields, built, &mut place);
        built = built.edit(|it| it.columns.fields = fields);
        if let Some(scan) = &table.scan {
            built = scan
                .rows
                .into_iter()
                .fold(built.scan(scan.call.clone()), builder::Table::cardinality);
            for rule in [Rule::ScanFunction, Rule::ScanPath, Rule::ScanArgument] {
                place.mark(Part::Subject(rule), scan.span.clone());
            }
        }
        self.places.add(place);
        Some(built)
    }

    /// Converts one column, or returns `None` if it is left out or has no type. `types` has a field
    /// for each column whose type is declared or has been inferred.
    fn column(
        &mut self,
        object: &Object,
        table: &Table,
        position: usize,
        types: &mut [Option<Field>],
    ) -> Option<builder::Column> {
        let column = &table.columns[position];
        let (name, span) = (&column.name.text, &column.name.span);
        let about = fmt::from_fn(|f| write!(f, "{object}, column {}", Dotted(&[name])));
        if let Some(sql) = column.generated.as_ref().filter(|_| table.scan.is_some()) {
            let message = format!(
                "{about}: it is generated, and is left out, because its file lacks it and DuckDB \
                 refuses to scan a table that has one; compute it in a view"
            );
            self.report.warning("generated_column", sql.span.clone(), &message);
            let lost = self.lost_columns.entry(object.name.text.to_ascii_lowercase()).or_default();
            lost.insert(name.to_ascii_lowercase());
            return None;
        }
        let result = column.generated.as_ref().map(|sql| self.result_type(sql, table, types));
        if let (None, Some(result)) = (&types[position], &result) {
            let inferred =
                result.as_ref().ok().and_then(|it| sql_field(name, &it.to_string()).ok());
            if inferred.is_none() {
                let message = "only DuckDB can tell this column's type; write it after the name";
                self.report.error("sql_type", span.clone(), message);
            }
            types[position] = inferred;
        }
        let field = types[position].clone()?.with_name(name);
        self.warn_of_type(
            column,
            &field,
            table.scan.as_ref().is_some_and(|it| it.is_parquet),
            &about,
        );

        let declared = plain_type(&field);
        let mut built = builder::Column::from(field);
        built = column.comment.iter().fold(built, |built, comment| built.comment(comment));
        if let Some(sql) = &column.default {
            if sql.uses_sequence {
                let done = "its default draws from a sequence, and is left out";
                self.warn("sequence", &sql.span, &about, done, SupportedBy::None);
            } else if let Some(lost) = self.lost_call(&sql.text) {
                let message =
                    format!("{about}: its default is left out, along with the macro {lost}");
                self.report.warning("uses_left_out", sql.span.clone(), &message);
            } else {
                built = built.default(self.expression(sql, &about));
            }
        }
        let Some((sql, result)) = column.generated.as_ref().zip(result) else { return Some(built) };
        if let Some(lost) = self.lost_call(&sql.text) {
            let message = format!(
                "{about}: its expression is left out, along with the macro {lost}, so it is an ordinary column"
            );
            self.report.warning("generated_column", sql.span.clone(), &message);
            return Some(built);
        }
        let cause = match (result, declared) {
            _ if self.is_legacy => return Some(built.generated(self.expression(sql, &about))),
            _ if object.schema.len() > 1 => "its schema is nested".to_owned(),
            (Err(cause), _) => cause,
            (Ok(_), None) => "its type is not BOOLEAN, TINYINT to BIGINT, or VARCHAR".to_owned(),
            (Ok(result), Some(declared)) => {
                // DuckDB casts the result implicitly, but its VGI client does not, so add a cast.
                let text = self.expression(sql, &about);
                return Some(built.generated(match result == declared {
                    true => text.to_owned(),
                    false => format!("CAST({text} AS {declared})"),
                }));
            }
        };
        let done =
            format_args!("its expression is left out ({cause}), so it is an ordinary column");
        self.warn("generated_column", &sql.span, &about, done, SupportedBy::V2);
        Some(built)
    }

    fn expression<'s>(&mut self, sql: &'s Sql, about: impl Display) -> &'s str {
        self.bytes += if self.is_legacy { 0 } else { EXPRESSION_BYTES };
        self.text(sql, about)
    }

    /// The type of a generated column's expression, or why `vgi.v3` does not allow the expression.
    fn result_type(
        &mut self,
        sql: &Sql,
        table: &Table,
        types: &[Option<Field>],
    ) -> Result<Type, String> {
        let parsed = self.grammars.expression(&sql.text)?;
        let operand = |name: &String| {
            let field = table.position(name).and_then(|position| types[position].as_ref());
            field.and_then(plain_type).ok_or_else(|| {
                format!(
                    "{} is not a BOOLEAN, TINYINT to BIGINT, or VARCHAR column",
                    Dotted(&[name])
                )
            })
        };
        let operands = parsed.columns.iter().map(operand).collect::<Result<Vec<_>, _>>()?;
        parsed.root.result_type(&operands)
    }

    fn warn_of_type(
        &self,
        column: &Column,
        field: &Field,
        is_in_parquet: bool,
        about: impl Display,
    ) {
        let span = &column.name.span;
        let substitutions = column.declared.iter().flat_map(|declared| &declared.substitutions);
        self.warn_of_substitutions(substitutions, span, &about);
        for (done, span) in &column.settings {
            self.warn("column_setting", span, &about, done, SupportedBy::None);
        }
        if is_in_parquet && let Some((name, how)) = changed_in_parquet(field) {
            let message = format!("{about}: its Parquet file holds {name} {how}");
            self.report.warning("file_type", span.clone(), &message);
        }
    }
}

/// Returns a column's type if `vgi.v3` allows it as an operand or the result of a generated
/// expression.
fn plain_type(field: &Field) -> Option<Type> {
    Type::of(field.data_type()).filter(|_| !is_extension(field))
}

fn changed_in_parquet(field: &Field) -> Option<(&'static str, &'static str)> {
    let name = match field.data_type() {
        DataType::Union(..) => "UNION".to_owned(),
        nested if nested.is_nested() && !is_extension(field) => {
            return children(nested).into_iter().find_map(changed_in_parquet);
        }
        _ => sql_type_name(field),
    };
    CHANGED_IN_PARQUET.into_iter().find(|(changed, _)| *changed == name)
}
