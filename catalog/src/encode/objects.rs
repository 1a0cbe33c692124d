//! Encodes the rows of the six categories. A field that only some wires have is left blank if it
//! has its default value, so that the other wires can still encode the row.

use super::{EncodeResult, Inexpressible, Object, Row, Writer};
use crate::model::{
    Function, Index, Macro, MacroOverload, MacroParameter, ParameterDefaults, Schema, Table, View,
};
use crate::report::Place;

/// The fields that every object in a schema has.
macro_rules! header {
    ($object:expr) => {
        Row::from_extra(&$object.extra)
            .with("comment", &$object.comment)
            .with("tags", &$object.tags)
            .with("name", &$object.name)
            .with("schema_path", &$object.schema_path)
    };
}

macro_rules! in_a_schema {
    ($record:literal, $kind:literal) => {
        const RECORD: &str = $record;
        const KIND: &str = $kind;

        fn place<'a>(&'a self, kind: Place<'a>) -> Place<'a> {
            kind.object(&self.schema_path, &self.name)
        }
    };
}

fn unless_default<T: Default + PartialEq + ToString>(value: T) -> Option<String> {
    (value != T::default()).then(|| value.to_string())
}

impl Object for Schema {
    const RECORD: &str = "SchemaInfo";
    const KIND: &str = "schema";

    fn place<'a>(&'a self, kind: Place<'a>) -> Place<'a> {
        kind.schema(&self.path)
    }

    fn row(&self, writer: Writer) -> EncodeResult<Row> {
        Ok(Row::from_extra(&self.extra)
            .with("comment", &self.comment)
            .with("tags", &self.tags)
            .with("path", &self.path)
            .with("estimated_object_count", &self.estimated_object_count)
            .with("options", writer.optional(&self.options, Writer::option_state)?))
    }
}

impl Object for Table {
    in_a_schema!("TableInfo", "table");

    fn row(&self, writer: Writer) -> EncodeResult<Row> {
        let row = header!(self)
            .with("columns", writer.schema_message(&self.columns)?)
            .with("definition_revision", self.definition_revision.clone())
            .with("write_result_modes", &self.write_result_modes)
            .with("supports_column_statistics", self.supports_column_statistics)
            .with("scan_function", writer.optional(&self.scan_function, Writer::table_function)?)
            .with(
                "insert_function",
                writer.optional(&self.insert_function, Writer::table_function)?,
            )
            .with(
                "update_function",
                writer.optional(&self.update_function, Writer::table_function)?,
            )
            .with(
                "delete_function",
                writer.optional(&self.delete_function, Writer::table_function)?,
            )
            .with("cardinality_estimate", self.cardinality_estimate)
            .with("cardinality_max", self.cardinality_max)
            .with(
                "column_statistics",
                writer.optional(&self.column_statistics, Writer::statistics)?,
            )
            .with("bind_result", writer.optional(&self.bind_result, Writer::bind_result)?)
            .with("options", writer.optional(&self.options, Writer::option_state)?)
            .with("layout", writer.optional(&self.layout, Writer::layout)?)
            .with("scan_planning", unless_default(self.scan_planning));
        if writer.wire.is_legacy() {
            return writer.legacy_table(self, row);
        }
        super::legacy::refuse_lists(&self.legacy_constraints)?;
        Ok(row
            .with("constraints", writer.list(&self.constraints, Writer::constraint)?)
            .with("required_filters", &self.required_filters))
    }
}

impl Object for View {
    in_a_schema!("ViewInfo", "view");

    fn row(&self, _: Writer) -> EncodeResult<Row> {
        Ok(header!(self)
            .with("definition", &self.definition)
            .with("column_comments", &self.column_comments)
            .with("aliases", &self.aliases)
            .with("security", unless_default(self.security)))
    }
}

impl Object for Function {
    in_a_schema!("FunctionInfo", "function");

    fn row(&self, writer: Writer) -> EncodeResult<Row> {
        let defaults = match &self.parameter_default_values {
            ParameterDefaults::Null => None,
            ParameterDefaults::Empty => Some(Vec::new()),
            ParameterDefaults::Values(values) => Some(writer.batch(values)?),
        };
        let order = if self.order_dependent { "ORDER_DEPENDENT" } else { "NOT_ORDER_DEPENDENT" };
        let distinct =
            if self.distinct_dependent { "DISTINCT_DEPENDENT" } else { "NOT_DISTINCT_DEPENDENT" };
        Ok(header!(self)
            .with("function_type", self.function_type.as_str())
            .with("arguments", writer.optional(&self.arguments, Writer::schema_message)?)
            .with("output_schema", writer.optional(&self.output_schema, Writer::schema_message)?)
            .with("parameter_default_values", defaults)
            .with("argument_monotonicity", &self.argument_monotonicity)
            .with("description", &self.description)
            .with("order_dependent", order)
            .with("distinct_dependent", distinct)
            .with("visibility", unless_default(self.visibility)))
    }
}

impl Object for Macro {
    in_a_schema!("MacroInfo", "macro");

    fn row(&self, writer: Writer) -> EncodeResult<Row> {
        let row = header!(self).with("macro_type", self.macro_type.as_str()).with(
            "arguments_schema",
            writer.optional(&self.arguments_schema, Writer::schema_message)?,
        );
        if writer.wire.is_legacy() {
            return writer.legacy_macro(self, row);
        }
        Ok(row.with("overloads", writer.list(&self.overloads, Writer::overload)?))
    }
}

impl Object for Index {
    in_a_schema!("IndexInfo", "index");

    fn row(&self, writer: Writer) -> EncodeResult<Row> {
        if writer.wire.is_legacy() {
            return super::legacy::index(self, header!(self));
        }
        if !self.legacy_options.is_empty() {
            return Err(Inexpressible(
                "index options as texts; put typed values in `options`".into(),
            ));
        }
        Ok(header!(self)
            .with("definition", writer.index_definition(&self.definition)?)
            .with("options", writer.option_state(&self.options)?))
    }
}

impl Writer {
    fn overload(self, overload: &MacroOverload) -> EncodeResult<Row> {
        Ok(Row::from_extra(&overload.extra)
            .with("parameters", self.list(&overload.parameters, Self::parameter)?)
            .with("definition", &overload.definition)
            .with("profile", &overload.profile)
            .with("schema_path", &overload.schema_path)
            .with("macro_type", overload.macro_type.as_str().to_ascii_lowercase())
            .with("evaluation_context", &overload.evaluation_context))
    }

    fn parameter(self, parameter: &MacroParameter) -> EncodeResult<Row> {
        Ok(Row::from_extra(&parameter.extra)
            .with("name", &parameter.name)
            .with("declared_type", self.optional(&parameter.declared_type, Self::schema_message)?)
            .with("default_value", self.optional(&parameter.default_value, Self::batch)?)
            .with(
                "default_expression",
                self.optional(&parameter.default_expression, Self::expression)?,
            )
            .with("documentation", &parameter.documentation))
    }
}
