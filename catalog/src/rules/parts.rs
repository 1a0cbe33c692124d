//! Applies the rules of `vgi.v3` to single parts of a catalog. Translation runs these checks before
//! it writes a part that `vgi.v2` does not check, so that the translated catalog is valid.

use std::borrow::Cow;

use arrow_schema::Field;

use super::columns::{Columns, is_generated};
use super::{Context, constraints, fields, generated, macros, names};
use crate::decode::expression_in_metadata;
use crate::model::{Constraint, ConstraintKind, Macro, SqlExpression, Table};
use crate::report::{Place, Report};
use crate::{Rule, Severity, Wire};

/// A check that fails returns the reason why the part would be refused.
pub(crate) struct PartRules(Context);

impl PartRules {
    pub(crate) fn new() -> Self {
        Self(Context::new(Wire::REFERENCE))
    }

    /// Checks a record by itself. The target of a foreign key is not looked up.
    pub(crate) fn constraint(
        &mut self,
        table: &Table,
        columns: &Columns,
        record: &Constraint,
    ) -> Result<(), String> {
        let definition = &record.definition;
        let mut named = definition.column_paths.iter().filter_map(|it| columns.named(it.first()?));
        if matches!(definition.kind, ConstraintKind::NotNull | ConstraintKind::PrimaryKey)
            && named.any(is_generated)
        {
            return Err("a generated column must be nullable".into());
        }
        first_finding(Severity::Warning, |at| {
            constraints::check_one(at, table, record, columns, &mut self.0);
        })
    }

    pub(crate) fn generated_columns(&mut self, table: &Table) -> Result<(), String> {
        let columns = Columns::index(table.columns.fields());
        first_finding(Severity::Warning, |at| generated::check(at, table, &columns, &mut self.0))
    }

    pub(crate) fn macro_family(family: &Macro) -> Result<(), String> {
        first_finding(Severity::Error, |at| macros::check(at, family))
    }

    pub(crate) fn is_valid_name(name: &str) -> bool {
        names::check(Report::default().at(""), "", name)
    }

    pub(crate) fn are_valid_tags(json: &str) -> bool {
        fields::parse_tags(json).is_ok()
    }

    /// Decodes the expression record in a field's metadata.
    pub(crate) fn expression(&mut self, metadata: &str) -> Option<SqlExpression> {
        expression_in_metadata(&mut self.0.reader, metadata).ok()
    }

    /// Adds a cast if a generated expression's type differs from its column's. DuckDB casts
    /// implicitly in `vgi.v2`, and its client demands equal types in `vgi.v3`.
    pub(crate) fn cast_to_column_type<'a>(
        &mut self,
        sql: &'a str,
        field: &Field,
        columns: &Columns,
    ) -> Cow<'a, str> {
        let mut differing_type = || {
            let (parsed, declared) =
                (self.0.grammars.expression(sql).ok()?, generated::type_of(field)?);
            let types = parsed.columns.iter().map(|name| generated::type_of(columns.named(name)?));
            let result = parsed.root.result_type(&types.collect::<Option<Vec<_>>>()?).ok()?;
            (result != declared).then_some(declared)
        };
        // If the expression ends in a `--` comment, a line break keeps `AS …` out of that comment.
        let end = if sql.contains("--") { "\n" } else { "" };
        differing_type()
            .map_or(sql.into(), |declared| format!("CAST({sql}{end} AS {declared})").into())
    }
}

/// Runs `check`, and fails with the cause of the first finding whose severity is at least `least`.
/// `WiderSpelling` is ignored, because DuckDB's client reads such SQL.
fn first_finding(least: Severity, check: impl FnOnce(Place)) -> Result<(), String> {
    let report = Report::default();
    check(report.at(""));
    let findings = report.finish().unwrap_or_else(|invalid| invalid.findings);
    let mut counted =
        findings.iter().filter(|it| it.rule.severity() >= least && it.rule != Rule::WiderSpelling);
    counted
        .next()
        .map_or(Ok(()), |it| Err(it.message.trim_start_matches([',', ':', ' ']).to_owned()))
}
