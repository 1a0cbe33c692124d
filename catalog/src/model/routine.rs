//! Functions and macros.

use arrow_array::RecordBatch;
use arrow_schema::Schema;

use super::{
    EvaluationContext, Extra, FunctionType, MacroType, Path, SqlExpression, TextMap, Visibility,
    keys,
};

/// One overload of a function (`FunctionInfo`).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Function {
    /// The schema that holds it.
    pub schema_path: Path,
    /// Its name, which overloads share.
    pub name: String,
    /// Its comment.
    pub comment: Option<String>,
    /// Its tags.
    pub tags: TextMap,
    /// Its kind.
    pub function_type: FunctionType,
    /// Its parameters, positional ones first. `None` means that the wire has zero-length bytes,
    /// which declare nothing.
    pub arguments: Option<Schema>,
    /// What it returns. `None` means that the wire has zero-length bytes, which declare nothing.
    pub output_schema: Option<Schema>,
    /// The defaults of its parameters.
    pub parameter_default_values: ParameterDefaults,
    /// For a scalar function, an entry for each parameter, such as `NON_DECREASING`.
    pub argument_monotonicity: Option<Vec<String>>,
    /// Documentation of what it does.
    pub description: String,
    /// Whether an aggregate's result depends on the order of its input.
    pub order_dependent: bool,
    /// Whether an aggregate's result depends on duplicates in its input.
    pub distinct_dependent: bool,
    /// Who may call it, in wire 3.3 and later.
    pub visibility: Visibility,
    /// `stability`, `examples`, the pushdown flags and every other contract field.
    pub extra: Extra,
}

/// The defaults of a function's parameters. The wire distinguishes null from zero-length bytes.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum ParameterDefaults {
    /// Null.
    #[default]
    Null,
    /// Zero-length bytes.
    Empty,
    /// One row, with a column for each parameter that has a default, in signature order.
    Values(RecordBatch),
}

/// A macro with all its overloads (`MacroInfo`), also called a family. In wire 2.2 a macro has
/// exactly one overload.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Macro {
    /// The schema that holds it.
    pub schema_path: Path,
    /// Its name.
    pub name: String,
    /// Its comment.
    pub comment: Option<String>,
    /// Its tags.
    pub tags: TextMap,
    /// Its kind.
    pub macro_type: MacroType,
    /// Its overloads, in order.
    pub overloads: Vec<MacroOverload>,
    /// The description of its parameters, in wire 2.2 only.
    pub arguments_schema: Option<Schema>,
    /// Further contract fields.
    pub extra: Extra,
}

/// One overload of a macro.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MacroOverload {
    /// Its parameters, in order.
    pub parameters: Vec<MacroParameter>,
    /// An expression or a query.
    pub definition: String,
    /// Its dialect, normally [`keys::MACRO_PROFILE`].
    pub profile: String,
    /// The family's schema.
    pub schema_path: Path,
    /// The family's kind, which the wire spells in lower case here.
    pub macro_type: MacroType,
    /// The settings under which it is evaluated.
    pub evaluation_context: EvaluationContext,
    /// Further contract fields.
    pub extra: Extra,
}

impl MacroOverload {
    /// An overload without parameters, with DuckDB's profile and the default context.
    pub fn new(
        schema_path: &[String],
        macro_type: MacroType,
        definition: impl Into<String>,
    ) -> Self {
        Self {
            definition: definition.into(),
            profile: keys::MACRO_PROFILE.into(),
            schema_path: schema_path.to_vec(),
            macro_type,
            ..Self::default()
        }
    }
}

/// A parameter of a macro overload. Wire 2.2 stores only its name and default value.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MacroParameter {
    /// Its name.
    pub name: String,
    /// Its type, as one nullable field with the parameter's name. `None` means that it is untyped.
    pub declared_type: Option<Schema>,
    /// Its default, as one row of one field with the parameter's name. `None` means that the
    /// parameter is required.
    pub default_value: Option<RecordBatch>,
    /// A default given as an expression. It is valid only in create requests, never in a snapshot.
    pub default_expression: Option<SqlExpression>,
    /// Documentation of the parameter.
    pub documentation: Option<String>,
    /// Further contract fields.
    pub extra: Extra,
}
