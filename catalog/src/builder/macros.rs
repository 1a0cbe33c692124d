//! Macros and their parameters.

use arrow_schema::{DataType, Field, Schema};

use super::lower::Lowering;
use super::{Literal, NotALiteral, default_schema};
use crate::constant::TypedValue;
use crate::model::{self, MacroOverload, MacroParameter, MacroType};
use crate::{SqlTypeError, sql_field};

/// A macro: one or more overloads under a name.
#[derive(Clone, Debug)]
#[must_use]
pub struct Macro {
    pub(super) object: model::Macro,
    overloads: Vec<(Vec<Parameter>, String)>,
}

/// A parameter of a macro.
#[derive(Clone, Debug)]
#[must_use]
pub struct Parameter(MacroParameter);

impl Parameter {
    /// A required parameter that takes any type.
    pub fn new(name: impl Into<String>) -> Self {
        Self(MacroParameter { name: name.into(), ..Default::default() })
    }

    /// Declares its Arrow type.
    pub fn data_type(self, data_type: DataType) -> Self {
        self.field(Field::new("", data_type, true))
    }

    /// Declares its DuckDB type.
    pub fn sql_type(self, sql_type: &str) -> Result<Self, SqlTypeError> {
        Ok(self.field(sql_field("", sql_type)?))
    }

    /// Gives it a default.
    pub fn default(self, value: impl Into<Literal>) -> Self {
        self.typed_default(value.into().into())
    }

    pub(crate) fn typed_default(mut self, value: TypedValue) -> Self {
        self.0.default_value = TypedValue::row([value.named(&self.0.name)]);
        self
    }

    /// Declares its type to be that of `field`.
    pub(crate) fn field(mut self, field: Field) -> Self {
        self.0.declared_type = Some(Schema::new(vec![field.with_name(&self.0.name)]));
        self
    }

    /// Gives it a default written in SQL.
    ///
    /// # Errors
    /// If the SQL is not a literal, such as `current_date`, because a snapshot cannot store an
    /// expression.
    pub fn default_sql(self, sql: &str) -> Result<Self, NotALiteral> {
        Ok(self.default(sql.parse::<Literal>()?))
    }

    /// Sets its documentation.
    pub fn comment(mut self, comment: impl Into<String>) -> Self {
        self.0.documentation = Some(comment.into());
        self
    }
}

impl From<&str> for Parameter {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl Macro {
    /// A macro whose body is an expression.
    pub fn scalar(
        name: impl Into<String>,
        parameters: impl IntoIterator<Item = Parameter>,
        sql: impl Into<String>,
    ) -> Self {
        Self::new(name, MacroType::Scalar).overload(parameters, sql)
    }

    /// A macro whose body is a query.
    pub fn table(
        name: impl Into<String>,
        parameters: impl IntoIterator<Item = Parameter>,
        sql: impl Into<String>,
    ) -> Self {
        Self::new(name, MacroType::Table).overload(parameters, sql)
    }

    /// A macro without overloads. Add at least one with [`overload`](Self::overload).
    pub fn new(name: impl Into<String>, macro_type: MacroType) -> Self {
        let object = model::Macro {
            name: name.into(),
            macro_type,
            schema_path: default_schema(),
            ..Default::default()
        };
        Self { object, overloads: Vec::new() }
    }

    in_a_schema!(model::Macro);

    /// Adds an overload, which must differ from the others in the number or types of its
    /// parameters.
    pub fn overload(
        mut self,
        parameters: impl IntoIterator<Item = Parameter>,
        sql: impl Into<String>,
    ) -> Self {
        self.overloads.push((parameters.into_iter().collect(), sql.into()));
        self
    }

    pub(super) fn lower(&self, lowering: Lowering) -> model::Macro {
        let mut family = self.object.clone();
        family.overloads.extend(self.overloads.iter().map(|(parameters, sql)| MacroOverload {
            parameters: parameters.iter().map(|parameter| parameter.0.clone()).collect(),
            ..MacroOverload::new(&self.object.schema_path, self.object.macro_type, sql)
        }));
        if lowering.is_legacy() {
            fit_legacy(&mut family, lowering);
        }
        family
    }
}

/// Converts a macro to `vgi.v2`, which has one untyped overload.
fn fit_legacy(family: &mut model::Macro, lowering: Lowering) {
    if family.overloads.len() > 1 {
        lowering.cannot_express("a macro's overloads");
        family.overloads.truncate(1);
    }
    for parameter in family.overloads.iter_mut().flat_map(|overload| &mut overload.parameters) {
        if parameter.declared_type.take().is_some() {
            lowering.cannot_express(format!("the type of parameter {:?}", parameter.name));
        }
    }
    describe_legacy_parameters(family);
}

/// Moves the documentation of a macro's parameters into the `arguments_schema` of `vgi.v2`.
pub(crate) fn describe_legacy_parameters(family: &mut model::Macro) {
    let mut described = Vec::new();
    for parameter in family.overloads.iter_mut().flat_map(|overload| &mut overload.parameters) {
        let default = parameter.default_value.as_ref().and_then(|row| row.columns().first());
        let mut field = Field::new(
            &parameter.name,
            default.map_or(DataType::Null, |it| it.data_type().clone()),
            true,
        );
        field.metadata_mut().extend(parameter.documentation.take().map(|text| ("vgi_doc", text)));
        described.push(field);
    }
    family.arguments_schema.get_or_insert_with(|| Schema::new(described));
}
