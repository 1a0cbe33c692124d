//! Follows the columns that a plan widens through expressions, and records each operation that is
//! not known to take the new type. Outside a plan no column is widened, so every flow is empty.

use super::Binder;
use crate::analysis::relation::Flow;
use crate::analysis::signatures;
use crate::analysis::types::{Cast, Type};

/// The functions whose arguments may all be of any wider type.
#[rustfmt::skip]
const GENERIC: &[&str] = &[
    "coalesce", "columns", "count", "extract", "first", "first_value", "greatest", "if", "ifnull",
    "last", "last_value", "least", "mode", "nullif", "row", "struct_pack", "unnest",
];
/// The functions whose first argument may be of any wider type.
#[rustfmt::skip]
const GENERIC_FIRST: &[&str] = &[
    "abs", "avg", "ceil", "floor", "lag", "lead", "max", "min", "nth_value", "round", "sum",
];

impl Binder<'_> {
    /// Runs `bind`, and returns its result with the widened columns that its type depends on.
    pub(super) fn traced<T>(&mut self, bind: impl FnOnce(&mut Self) -> T) -> (T, Flow) {
        let outer = std::mem::take(&mut self.flow);
        let result = bind(self);
        let mut flow = std::mem::replace(&mut self.flow, outer);
        dedup(&mut flow);
        (result, flow)
    }

    /// Records that the columns in `flows` reach `operation`, unless it `is_known` to take them,
    /// and passes them on to its result.
    pub(super) fn reach(&mut self, operation: &str, flows: Vec<Flow>, is_known: bool) {
        for origin in flows.into_iter().flatten() {
            if !is_known {
                self.outcome.doubts.insert((origin.clone(), operation.to_owned()));
            }
            if !self.flow.contains(&origin) {
                self.flow.push(origin);
            }
        }
    }
}

pub(super) fn dedup(flow: &mut Flow) {
    if flow.len() > 1 {
        let mut seen = foldhash::HashSet::default();
        flow.retain(|origin| seen.insert(origin.clone()));
    }
}

/// Whether a result of this type is the same whatever the width of the operands.
pub(super) fn is_fixed(result: &Type) -> bool {
    matches!(result, Type::Boolean | Type::Varchar | Type::Date)
}

pub(super) fn function_takes(name: &str, types: &[Type], flows: &[Flow]) -> bool {
    let is_widened = |at: usize| !flows[at].is_empty();
    let is_exact = |at: usize| is_widened(at) && (at > 0 || !GENERIC_FIRST.contains(&name));
    GENERIC.contains(&name)
        || !(0..flows.len()).any(is_exact)
        || signatures::function(name).is_some_and(|it| it.takes(types, is_exact))
}

pub(super) fn operator_takes(name: &str, types: &[Type], flows: &[Flow]) -> bool {
    let widened = || types.iter().zip(flows).filter(|(_, flow)| !flow.is_empty()).map(|it| it.0);
    let casts_to = |target| widened().all(|it| matches!(it.cast_to(&target), Cast::Costs(_)));
    match name {
        // A date takes only an INTEGER number of days.
        "+" | "-" => {
            let may_be_date = |(it, flow): (&Type, &Flow)| {
                flow.is_empty() && matches!(it, Type::Date | Type::Unknown)
            };
            !types.iter().zip(flows).any(may_be_date) || casts_to(Type::INTEGER)
        }
        // `//` rounds only the quotient of integers.
        "//" | "&" | "|" | "<<" | ">>" | "~" => {
            widened().all(|it| matches!(it, Type::Integer { .. }))
        }
        "[]" => casts_to(Type::BIGINT),
        _ => true,
    }
}
