//! The rules for function signatures, and for listing the functions that tables name.

use arrow_schema::{Field, Fields};
use foldhash::HashSet;

use super::schemas::{SchemaId, Schemas};
use super::{ensure, names};
use crate::model::{
    Function, FunctionType, ParameterDefaults, Path, Table, TableFunction, Visibility,
};
use crate::report::{Place, Quoted, Report};
use crate::scans::is_native_function;
use crate::{Rule, Wire};

const SCAN: &str = "scan_function";

pub(super) fn check(at: Place<'_>, function: &Function) {
    let parameters: &[_] = function.arguments.as_ref().map_or(&[], |schema| schema.fields());
    let is_scalar = function.function_type == FunctionType::Scalar;
    if let Some(entries) = &function.argument_monotonicity {
        let rule = Rule::ArgumentMonotonicity;
        let cause = format_args!(
            "argument_monotonicity has {} entries for {} arguments",
            entries.len(),
            parameters.len()
        );
        if ensure(is_scalar, at, rule, "it has argument_monotonicity, but is not scalar") {
            ensure(entries.len() == parameters.len(), at, rule, cause);
        }
    }

    let is_named =
        |field: &Field| field.metadata().get("vgi_arg").is_some_and(|kind| kind == "named");
    if let Some(late) =
        parameters.iter().skip_while(|field| !is_named(field)).find(|field| !is_named(field))
    {
        at.flag(
            Rule::FunctionShape,
            format_args!("the positional parameter {} follows a named one", Quoted(late.name())),
        );
    }
    if let Some(output) =
        function.output_schema.as_ref().filter(|output| is_scalar && output.fields().len() != 1)
    {
        at.flag(
            Rule::FunctionShape,
            format_args!("it is scalar, but has {} output fields", output.fields().len()),
        );
    }
    if let ParameterDefaults::Values(defaults) = &function.parameter_default_values {
        check_defaults(at, defaults.schema_ref().fields(), parameters.iter().map(|field| &**field));
    }
}

/// Checks that each default belongs to a parameter, has its declared type, and comes in signature
/// order.
fn check_defaults<'a>(
    at: Place<'_>,
    defaults: &Fields,
    mut parameters: impl Iterator<Item = &'a Field>,
) {
    for default in defaults {
        let fault = match parameters.find(|parameter| parameter.name() == default.name()) {
            None => "belongs to no parameter, or is out of order",
            Some(parameter)
                if parameter.data_type().is_null()
                    || parameter.data_type() == default.data_type() =>
            {
                continue;
            }
            Some(_) => "has another type than its parameter",
        };
        return at.flag(
            Rule::FunctionShape,
            format_args!("the default for {} {fault}", Quoted(default.name())),
        );
    }
}

/// Checks that every worker function that a table names is listed in the catalog, and that write
/// functions are listed as `table_only`. It applies to wire 3.3 and later.
#[derive(Default)]
pub(super) struct FunctionListing {
    expected: Vec<ExpectedFunction>,
    /// Each listed function: its schema (`None` matches any), its name in lower case, and whether a
    /// table may write through it.
    listed: HashSet<(Option<SchemaId>, Box<str>, bool)>,
}

struct ExpectedFunction {
    schema_id: SchemaId,
    table: String,
    field: &'static str,
    schema_path: Option<Path>,
    name: String,
}

impl FunctionListing {
    pub(super) fn for_wire(wire: Wire) -> Option<Self> {
        wire.contract().record("FunctionInfo")?.field("visibility").map(|_| Self::default())
    }

    pub(super) fn expect_functions_of(&mut self, schema_id: SchemaId, table: &Table) {
        let calls = [
            (SCAN, &table.scan_function),
            ("insert_function", &table.insert_function),
            ("update_function", &table.update_function),
            ("delete_function", &table.delete_function),
        ];
        self.expected.extend(calls.into_iter().filter_map(|(field, call)| {
            let call = call.as_ref().filter(|call| field != SCAN || !is_native(call))?;
            let (schema_path, name) = (call.schema_path.clone(), call.function_name.clone());
            Some(ExpectedFunction {
                schema_id,
                table: table.name.clone(),
                field,
                schema_path,
                name,
            })
        }));
    }

    pub(super) fn add(&mut self, schema_id: SchemaId, function: &Function) {
        for schema in [Some(schema_id), None] {
            self.listed.insert((schema, names::fold(&function.name).into(), false));
            if function.visibility == Visibility::TableOnly {
                self.listed.insert((schema, names::fold(&function.name).into(), true));
            }
        }
    }

    pub(super) fn resolve(self, report: &Report, schemas: &Schemas) {
        for ExpectedFunction { schema_id, table, field, schema_path, name } in &self.expected {
            let schema =
                schema_path.as_ref().map_or(Some(None), |path| schemas.find(path).map(Some));
            let writes = *field != SCAN;
            let listed = schema.is_some_and(|schema| {
                self.listed.contains(&(schema, names::fold(name).into(), writes))
            });
            let cause = format_args!(
                "its {field} {} is not listed{}",
                Quoted(name),
                if writes { " as table_only" } else { "" }
            );
            ensure(
                listed,
                report.at("table").object(schemas.path(*schema_id), table),
                Rule::UnlistedFunction,
                cause,
            );
        }
    }
}

/// Whether the client runs a scan itself, so that its function is not expected in the catalog. A
/// call that names no schema and requires an extension is assumed to be to that extension.
fn is_native(scan: &TableFunction) -> bool {
    is_native_function(&scan.function_name)
        || scan.schema_path.is_none() && !scan.required_extensions.is_empty()
}
