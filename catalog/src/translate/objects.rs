//! Translates functions, views, macros and schemas.

use foldhash::HashMap;
use sqlparser::tokenizer::Token;

use super::source::Name;
use super::{LostParts, Outcome, Part, Translator};
use crate::builder::{describe_legacy_parameters, function_class};
use crate::contract::CATEGORIES;
use crate::decode::Decode;
use crate::ipc::Result;
use crate::model::{
    EvaluationContext, Function, Macro, Path, Schema, View, ViewSecurity, Visibility,
};
use crate::plan::sql::tokens;
use crate::profiles::{SCHEMA_OPTIONS_READ, VIEW_BARRIER_READ};
use crate::report::Quoted;
use crate::rules::PartRules;
use crate::scans::is_native_function;
use crate::sql_type::sql_identifier;

/// For each schema that lost objects, the number of remaining objects of each affected kind.
pub(super) type Counts = HashMap<Path, HashMap<&'static str, i64>>;

impl Translator<'_> {
    pub(super) fn function(
        &mut self,
        position: usize,
        _: &mut LostParts,
    ) -> Result<Outcome<Function>> {
        let name = self.source.name((Function::CATEGORY, position));
        if shadows_native_function(&name) {
            let reason = "clients would call it on the server instead of DuckDB's own function";
            return Ok(Outcome::LeftOut(reason.into()));
        }
        let target = self.target;
        if target.to < target.from && !target.has_field("FunctionInfo", "visibility") {
            let unused = ["arguments", "output_schema", "parameter_default_values", "examples"];
            let function: Function = self.source.get(position, &unused)?;
            if function.visibility != Visibility::Public {
                let reason =
                    format!("it is table_only, and {} would let anyone call it", target.to);
                return Ok(Outcome::LeftOut(reason));
            }
        }
        Ok(Outcome::Unchanged)
    }

    pub(super) fn view(&mut self, position: usize, _: &mut LostParts) -> Result<Outcome<View>> {
        let target = self.target;
        if target.from.is_legacy() {
            return Ok(Outcome::Unchanged);
        }
        let view: View = self.source.get(position, &[])?;
        Ok(if view.security == ViewSecurity::Barrier && !target.has(VIEW_BARRIER_READ) {
            let lacking = target.lacking(VIEW_BARRIER_READ);
            Outcome::LeftOut(format!("it is a security barrier, which {lacking}"))
        } else if target.downgrades() && !view.aliases.is_empty() {
            inline_aliases(view).map_or_else(Outcome::LeftOut, Outcome::changed)
        } else {
            Outcome::Unchanged
        })
    }

    pub(super) fn macro_family(
        &mut self,
        position: usize,
        _: &mut LostParts,
    ) -> Result<Outcome<Macro>> {
        let convert = match (self.target.upgrades(), self.target.downgrades()) {
            (true, _) => upgrade_macro,
            (_, true) => downgrade_macro,
            _ => return Ok(Outcome::Unchanged),
        };
        let converted = convert(self.source.get(position, &[])?);
        Ok(converted.map_or_else(Outcome::LeftOut, Outcome::changed))
    }

    /// Counts the remaining objects of each kind that lost some. Subtracting from a schema's own
    /// counts would be wrong: they are estimates, so the result could be zero, and clients would
    /// then skip the remaining objects.
    pub(super) fn count_remaining_objects(&mut self) {
        for &id in self.left_out.keys() {
            let name = self.source.name(id);
            let key = count_key(&name);
            self.counts.entry(name.schema).or_default().insert(key, 0);
        }
        if self.counts.is_empty() {
            return;
        }
        let objects = (Schema::CATEGORY + 1..CATEGORIES.len()).flat_map(|it| self.source.ids(it));
        for name in
            objects.filter(|id| !self.left_out.contains_key(id)).map(|id| self.source.name(id))
        {
            let counts = self.counts.get_mut(&name.schema);
            if let Some(count) = counts.and_then(|counts| counts.get_mut(count_key(&name))) {
                *count += 1;
            }
        }
    }

    pub(super) fn schema(
        &mut self,
        position: usize,
        lost_parts: &mut LostParts,
    ) -> Result<Outcome<Schema>> {
        let mut schema: Schema = self.source.get(position, &[])?;
        if schema.options.take_if(|_| !self.target.has(SCHEMA_OPTIONS_READ)).is_some() {
            lost_parts.add(Part::Options, self.target.needs(SCHEMA_OPTIONS_READ));
        }
        let remaining = self.counts.get(&schema.path);
        for (kind, count) in schema.estimated_object_count.iter_mut().flatten() {
            *count =
                remaining.and_then(|remaining| remaining.get(kind.as_str()).copied()).or(*count);
        }
        let is_unchanged = remaining.is_none() && lost_parts.is_empty();
        Ok(if is_unchanged { Outcome::Unchanged } else { Outcome::changed(schema) })
    }
}

/// Whether this is a table function with the same name as one of DuckDB's built-in functions.
/// Clients look in the catalog first, so they would send its calls to a server that runs no
/// functions.
pub(super) fn shadows_native_function(name: &Name) -> bool {
    count_key(name) == "table_function" && is_native_function(&name.name)
}

/// An object's key in `estimated_object_count`.
fn count_key(name: &Name) -> &'static str {
    name.function_type.map_or(name.kind.as_str(), |kind| function_class(kind).0)
}

/// Wraps a view in an outer query that names its columns, because `vgi.v2` has no field for
/// aliases.
fn inline_aliases(mut view: View) -> Result<View, String> {
    let query = view.definition.trim_end_matches(|c: char| c.is_whitespace() || c == ';');
    let aliases: Vec<_> = view.aliases.iter().map(|alias| sql_identifier(alias)).collect();
    let (name, aliases) = (sql_identifier(&view.name), aliases.join(", "));
    // The line break stops a trailing `--` comment in the query from hiding the parenthesis.
    view.definition = format!("SELECT * FROM ({query}\n) AS {name}({aliases})");
    view.aliases.clear();
    match tokens(&view.definition).is_some_and(|tokens| tokens.contains(&Token::SemiColon)) {
        true => Err("vgi.v2 has no aliases, and a `;` keeps its query from being renamed".into()),
        false => Ok(view),
    }
}

fn downgrade_macro(mut family: Macro) -> Result<Macro, String> {
    let [overload] = family.overloads.as_slice() else {
        return Err(format!("it has {} overloads, and vgi.v2 allows one", family.overloads.len()));
    };
    if let Some(typed) = overload.parameters.iter().find(|it| it.declared_type.is_some()) {
        let name = Quoted(&typed.name);
        return Err(format!("its parameter {name} has a type, which vgi.v2 cannot express"));
    }
    if overload.evaluation_context != EvaluationContext::default() {
        return Err("it is evaluated with settings that vgi.v2 cannot express".into());
    }
    describe_legacy_parameters(&mut family);
    Ok(family)
}

/// Converts a macro to `vgi.v3`. Only the documentation in `arguments_schema` is kept, because its
/// types describe the defaults and do not constrain the arguments.
fn upgrade_macro(mut family: Macro) -> Result<Macro, String> {
    let described = family.arguments_schema.take().map(|schema| schema.fields).unwrap_or_default();
    let documentation: HashMap<_, _> = described
        .iter()
        .filter_map(|it| Some((it.name(), it.metadata().get("vgi_doc")?)))
        .collect();
    for parameter in family.overloads.iter_mut().flat_map(|overload| &mut overload.parameters) {
        parameter.documentation = documentation.get(&parameter.name).map(|&text| text.clone());
    }
    PartRules::macro_family(&family).map_err(|cause| format!("vgi.v3 refuses it ({cause})"))?;
    Ok(family)
}
