//! Functions and their arguments.

use std::sync::Arc;

use arrow_array::types::{
    Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, Float32Array, Float64Array, PrimitiveArray, RecordBatch,
    new_null_array,
};
use arrow_schema::{DataType, Field, Schema};

use super::lower::Lowering;
use super::{Column, Literal, default_schema};
use crate::constant::{self, Constant};
use crate::model::{self, FunctionType, ParameterDefaults, Value, Visibility};
use crate::report::Quoted;
use crate::{Rule, SqlTypeError, sql_field, sql_type_name};

/// One overload of a function that the worker implements.
#[derive(Clone, Debug)]
#[must_use]
pub struct Function {
    pub(super) object: model::Function,
    arguments: Vec<Argument>,
}

/// A parameter of a function. Any Arrow field converts into one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Argument {
    field: Field,
    default: Option<Literal>,
    /// A default of any type. It is not stored as an Arrow array, because that would stop this
    /// struct from being `UnwindSafe`.
    typed_default: Option<(Constant, DataType)>,
}

impl Argument {
    /// A positional parameter of an Arrow type.
    pub fn new(name: impl Into<String>, data_type: DataType) -> Self {
        Field::new(name, data_type, true).into()
    }

    /// A positional parameter of a DuckDB type, or of `ANY` or `TABLE`.
    pub fn sql(name: &str, sql_type: &str) -> Result<Self, SqlTypeError> {
        match sql_type.trim().to_ascii_lowercase().as_str() {
            open @ ("any" | "table") => {
                Ok(Self::new(name, DataType::Null).with_key("vgi_type", open))
            }
            _ => sql_field(name, sql_type).map(Self::from),
        }
    }

    /// Makes it a named parameter. Named parameters come after the positional ones.
    pub fn named(self) -> Self {
        self.with_key("vgi_arg", "named")
    }

    /// Lets it take any number of values.
    pub fn varargs(self) -> Self {
        self.with_key("vgi_varargs", "true")
    }

    /// Requires its argument to be a constant.
    pub fn constant(self) -> Self {
        self.with_key("vgi_const", "true")
    }

    /// Sets its documentation.
    pub fn comment(self, comment: impl Into<String>) -> Self {
        self.with_key("vgi_doc", comment)
    }

    /// Gives it a default, which must fit its type.
    pub fn default(mut self, value: impl Into<Literal>) -> Self {
        self.default = Some(value.into());
        self
    }

    pub(crate) fn typed_default(self, value: ArrayRef) -> Self {
        let default = Constant::read(&value, 0).map(|it| (it, value.data_type().clone()));
        Self { typed_default: default, ..self }
    }

    pub(crate) fn field(&self) -> &Field {
        &self.field
    }

    fn with_key(mut self, key: &str, value: impl Into<String>) -> Self {
        self.field.metadata_mut().insert(key, value);
        self
    }
}

impl From<Field> for Argument {
    fn from(field: Field) -> Self {
        Self { field, default: None, typed_default: None }
    }
}

impl Function {
    /// A function without parameters. Unless a return type is set, the type is decided when a call
    /// is bound.
    pub fn new(name: impl Into<String>, function_type: FunctionType) -> Self {
        let object = model::Function {
            name: name.into(),
            function_type,
            schema_path: default_schema(),
            ..Default::default()
        };
        Self { object, arguments: Vec::new() }
    }

    in_a_schema!(model::Function);

    /// Adds a parameter.
    pub fn argument(mut self, argument: impl Into<Argument>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    /// Sets the Arrow type that a scalar or aggregate function returns.
    pub fn returns(self, data_type: DataType) -> Self {
        self.returns_columns([Column::new("result", data_type)])
    }

    /// Sets the columns that a table function returns.
    pub fn returns_columns(self, columns: impl IntoIterator<Item = impl Into<Column>>) -> Self {
        let fields: Vec<_> = columns.into_iter().map(|column| Field::from(column.into())).collect();
        self.edit(|function| function.output_schema = Some(Schema::new(fields)))
    }

    /// Sets its documentation.
    pub fn description(self, description: impl Into<String>) -> Self {
        self.edit(|function| function.description = description.into())
    }

    /// Adds a query that shows its use.
    pub fn example(mut self, sql: impl Into<String>, description: impl Into<String>) -> Self {
        let mut examples = match self.object.extra.remove("examples") {
            Some(Value::List(examples)) => examples,
            _ => Vec::new(),
        };
        examples.push(Value::Struct(vec![
            ("sql", Value::Text(sql.into())),
            ("description", Value::Text(description.into())),
            ("expected_output", Value::Null),
        ]));
        self.object.extra.insert("examples", Value::List(examples));
        self
    }

    /// Sets who may call it.
    pub fn visibility(self, visibility: Visibility) -> Self {
        self.edit(|function| function.visibility = visibility)
    }

    pub(super) fn lower(&self, lowering: Lowering) -> model::Function {
        let mut function = self.object.clone();
        let mut arguments: Vec<_> = self.arguments.iter().collect();
        arguments.sort_by_key(|argument| argument.field.metadata().contains_key("vgi_arg"));

        let mut defaults = Vec::new();
        for Argument { field, default, typed_default } in &arguments {
            let value = typed_default.iter().flat_map(|(it, of)| constant::array(&[it], of));
            defaults.extend(value.map(|value| (field.name(), value, true)));
            let Some(default) = default else { continue };
            match typed(default, field.data_type()) {
                Some(value) => defaults.push((field.name(), value, true)),
                None => {
                    let (name, declared) = (Quoted(field.name()), sql_type_name(field));
                    let cause = format!(
                        "the default of parameter {name} is not a literal of type {declared}"
                    );
                    lowering.at.flag(Rule::Inexpressible, cause);
                }
            }
        }
        if let Ok(values) = RecordBatch::try_from_iter_with_nullable(defaults) {
            function.parameter_default_values = ParameterDefaults::Values(values);
        }
        if !arguments.is_empty() || function.arguments.is_none() {
            function.arguments =
                Some(Schema::new(arguments.iter().map(|it| it.field.clone()).collect::<Vec<_>>()));
        }
        function.output_schema.get_or_insert_with(|| match self.object.function_type {
            FunctionType::Table | FunctionType::TableBuffering => Schema::empty(),
            _ => Schema::new(vec![
                Field::new("result", DataType::Null, true).with_metadata([("vgi:any", "true")]),
            ]),
        });
        function
    }
}

/// Converts a literal to a one-value array of the declared type. Returns `None` if it does not fit.
fn typed(literal: &Literal, declared: &DataType) -> Option<ArrayRef> {
    fn integer<T: ArrowPrimitiveType<Native: TryFrom<i64>>>(value: i64) -> Option<ArrayRef> {
        Some(Arc::new(PrimitiveArray::<T>::from_value(value.try_into().ok()?, 1)))
    }
    match (literal, declared) {
        (Literal::Null, _) if !declared.is_nested() => Some(new_null_array(declared, 1)),
        (Literal::Bool(_), DataType::Boolean) | (Literal::Text(_), DataType::Utf8) => {
            Some(literal.array())
        }
        (&Literal::Int(value), DataType::Int8) => integer::<Int8Type>(value),
        (&Literal::Int(value), DataType::Int16) => integer::<Int16Type>(value),
        (&Literal::Int(value), DataType::Int32) => integer::<Int32Type>(value),
        (&Literal::Int(value), DataType::Int64) => integer::<Int64Type>(value),
        (&Literal::Int(value), DataType::UInt8) => integer::<UInt8Type>(value),
        (&Literal::Int(value), DataType::UInt16) => integer::<UInt16Type>(value),
        (&Literal::Int(value), DataType::UInt32) => integer::<UInt32Type>(value),
        (&Literal::Int(value), DataType::UInt64) => integer::<UInt64Type>(value),
        (&Literal::Int(value), _) => typed(&Literal::Float(value as f64), declared),
        (&Literal::Float(value), DataType::Float32) => {
            let fits = (value as f32).is_finite() == value.is_finite();
            fits.then(|| Arc::new(Float32Array::from_value(value as f32, 1)) as _)
        }
        (&Literal::Float(value), DataType::Float64) => {
            Some(Arc::new(Float64Array::from_value(value, 1)))
        }
        _ => None,
    }
}
