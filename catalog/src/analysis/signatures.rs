//! The parameters of DuckDB's scalar and aggregate functions.
//!
//! `python -m judge.signatures` writes `signatures.txt`. A line has the functions' names, `number`
//! if they always return one, and their overloads. `?` is a type that is not modelled here, and
//! `...` stands for any further arguments.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::types::{Cast, Type};

#[derive(Clone, Copy)]
pub(super) struct Function {
    pub(super) returns_number: bool,
    overloads: &'static str,
}

pub(super) fn function(name: &str) -> Option<Function> {
    static FUNCTIONS: LazyLock<HashMap<&str, Function>> = LazyLock::new(|| {
        let line = |line: &'static str| {
            let (names, rest) = line.split_once(": ")?;
            let (result, overloads) = rest.split_once(':')?;
            let function =
                Function { returns_number: result == "number", overloads: overloads.trim() };
            Some(names.split(' ').map(move |name| (name, function)))
        };
        include_str!("signatures.txt").lines().filter_map(line).flatten().collect()
    });
    FUNCTIONS.get(name).copied()
}

impl Function {
    /// Whether some overload may take `arguments`, and certainly takes those at the positions for
    /// which `must_fit` returns true.
    pub(super) fn takes(self, arguments: &[Type], must_fit: impl Fn(usize) -> bool) -> bool {
        self.overloads.split('|').any(|overload| {
            let mut parameters = overload.split_terminator(',');
            for (at, argument) in arguments.iter().enumerate() {
                match parameters.next().map(|it| (it, fits(argument, it))) {
                    Some(("...", _)) => return true,
                    Some((_, fits)) if fits.unwrap_or(!must_fit(at)) => {}
                    _ => return false,
                }
            }
            parameters.next().is_none_or(|it| it == "...")
        })
    }
}

/// Whether DuckDB casts `argument` to `parameter` implicitly. `None` if that is not known.
fn fits(argument: &Type, parameter: &str) -> Option<bool> {
    thread_local! {
        static TYPES: HashMap<&'static str, Type> = {
            let names = "tinyint smallint integer bigint hugeint utinyint usmallint uinteger \
                         ubigint uhugeint float double decimal varchar boolean blob uuid date time \
                         timestamp timestamptz interval";
            names.split(' ').map(|name| (name, Type::named(name))).collect()
        };
    }
    let modelled = || TYPES.with(|types| types.get(parameter).cloned());
    match (argument, parameter) {
        (_, "any") | (Type::List(_), "list") | (Type::Number, "double") => Some(true),
        (Type::Unknown | Type::Null | Type::TextLiteral | Type::Json | Type::Other(_), _) => None,
        (_, "list") => Some(false),
        (Type::IntegerLiteral(_) | Type::Number, _) => (!modelled()?.is_number()).then_some(false),
        _ => match argument.cast_to(&modelled()?) {
            Cast::Costs(_) => Some(true),
            Cast::Never => Some(false),
            Cast::Unsure => None,
        },
    }
}
