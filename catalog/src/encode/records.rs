//! The records that are nested in a row's binary fields.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;

use super::row::{IntoValue, ToValue};
use super::{EncodeResult, Row, Writer, stream};
use crate::model::{
    BindResult, Constraint, ConstraintDefinition, EvaluationContext, ForeignKey, IndexDefinition,
    IndexKey, ObjectRef, OptionState, SortKey, SqlExpression, Statistics, TableFunction,
    TableLayout, Value,
};

impl Writer {
    pub(super) fn constraint(self, constraint: &Constraint) -> EncodeResult<Vec<u8>> {
        let row = Row::from_extra(&constraint.extra)
            .with("ref", self.reference(&constraint.reference)?)
            .with("definition", self.constraint_definition(&constraint.definition)?)
            .with("enforcement", constraint.enforcement.as_str())
            .with("validation", constraint.validation.as_str())
            .with(
                "referenced_constraint",
                self.optional(&constraint.referenced_constraint, Self::reference)?,
            );
        self.record("ConstraintInfo", row)
    }

    fn constraint_definition(self, definition: &ConstraintDefinition) -> EncodeResult<Vec<u8>> {
        let row = Row::from_extra(&definition.extra)
            .with("kind", definition.kind.as_str())
            .with("column_paths", &definition.column_paths)
            .with("declared_name", &definition.declared_name)
            .with(
                "check_expression",
                self.optional(&definition.check_expression, Self::expression)?,
            )
            .with("foreign_key", self.optional(&definition.foreign_key, Self::foreign_key)?);
        self.record("ConstraintDefinition", row)
    }

    fn foreign_key(self, key: &ForeignKey) -> EncodeResult<Vec<u8>> {
        let row = Row::from_extra(&key.extra)
            .with("referenced_table", self.reference(&key.referenced_table)?)
            .with("referenced_column_paths", &key.referenced_column_paths)
            .with("match", key.match_type.as_str())
            .with("on_update", key.on_update.as_str())
            .with("on_delete", key.on_delete.as_str());
        self.record("ForeignKeyDefinition", row)
    }

    fn reference(self, reference: &ObjectRef) -> EncodeResult<Vec<u8>> {
        let row = Row::from_extra(&reference.extra)
            .with("kind", &reference.kind)
            .with("schema_path", &reference.schema_path)
            .with("name", &reference.name)
            .with("owner_table", &reference.owner_table);
        self.record("CatalogObjectRef", row)
    }

    pub(crate) fn expression(self, expression: &SqlExpression) -> EncodeResult<Vec<u8>> {
        let row = Row::from_extra(&expression.extra)
            .with("sql", &expression.sql)
            .with("profile", &expression.profile)
            .with("schema_path", &expression.schema_path)
            .with("evaluation_context", &expression.evaluation_context);
        self.record("SqlExpression", row)
    }

    pub(super) fn index_definition(self, definition: &IndexDefinition) -> EncodeResult<Vec<u8>> {
        let row = Row::from_extra(&definition.extra)
            .with("table", self.reference(&definition.table)?)
            .with("algorithm", &definition.algorithm)
            .with("keys", self.list(&definition.keys, Self::index_key)?)
            .with("options", self.batch(&definition.options)?)
            .with("constraint_type", definition.constraint_type.as_str())
            .with(
                "associated_constraint",
                self.optional(&definition.associated_constraint, Self::reference)?,
            );
        self.record("IndexDefinition", row)
    }

    fn index_key(self, key: &IndexKey) -> EncodeResult<Vec<u8>> {
        let row = Row::from_extra(&key.extra)
            .with("column_path", &key.column_path)
            .with("expression", self.optional(&key.expression, Self::expression)?);
        self.record("IndexKey", row)
    }

    pub(super) fn option_state(self, options: &OptionState) -> EncodeResult<Vec<u8>> {
        let row = Row::from_extra(&options.extra)
            .with("values", self.batch(&options.values)?)
            .with("explicit_names", &options.explicit_names);
        self.record("OptionState", row)
    }

    pub(super) fn layout(self, layout: &TableLayout) -> EncodeResult<Vec<u8>> {
        let row = Row::from_extra(&layout.extra)
            .with("partition_by", self.list(&layout.partition_by, Self::expression)?)
            .with("sorted_by", self.list(&layout.sorted_by, Self::sort_key)?)
            .with("coverage", layout.coverage.as_str());
        self.record("TableLayout", row)
    }

    fn sort_key(self, key: &SortKey) -> EncodeResult<Vec<u8>> {
        let row = Row::from_extra(&key.extra)
            .with("expression", self.expression(&key.expression)?)
            .with("direction", key.direction.as_str())
            .with("null_order", key.null_order.as_str());
        self.record("SortKey", row)
    }

    pub(super) fn table_function(self, call: &TableFunction) -> EncodeResult<Vec<u8>> {
        let no_arguments = RecordBatch::new_empty(Arc::new(Schema::empty()));
        let row = Row::from_extra(&call.extra)
            .with("function_name", &call.function_name)
            .with("arguments", self.batch(call.arguments.as_ref().unwrap_or(&no_arguments))?)
            .with("required_extensions", &call.required_extensions)
            .with("schema_path", &call.schema_path);
        self.record("ScanFunctionResult", row)
    }

    pub(super) fn statistics(self, statistics: &Statistics) -> EncodeResult<Vec<u8>> {
        Ok(stream::write(&statistics.rows, &statistics.metadata.clone().into(), self.alignment)?)
    }

    pub(super) fn bind_result(self, result: &BindResult) -> EncodeResult<Vec<u8>> {
        let row = Row::from_extra(&result.extra)
            .with("output_schema", self.schema_message(&result.output_schema)?);
        self.record("BindResponse", row)
    }
}

impl ToValue for EvaluationContext {
    fn to_value(&self) -> Value {
        Row::from_extra(&self.extra)
            .with("timezone", &self.timezone)
            .with("collation", &self.collation)
            .with("default_order", &self.default_order)
            .with("default_null_order", &self.default_null_order)
            .with("preserve_insertion_order", self.preserve_insertion_order)
            .into_value()
    }
}
