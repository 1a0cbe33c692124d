//! The operand and result types of DuckDB's operators and most common functions.
//!
//! A result of `None` means that DuckDB refuses the operands. An operator or function that is not
//! listed here accepts any operands and returns an unknown type.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use arrow_schema::TimeUnit;
use foldhash::HashSet;

use super::signatures;
use super::types::{Cast, Type};

#[rustfmt::skip]
const AGGREGATES: &[&str] = &[
    "any_value", "approx_count_distinct", "approx_quantile", "arbitrary", "arg_max", "arg_min",
    "array_agg", "avg", "bit_and", "bit_or", "bit_xor", "bool_and", "bool_or", "corr", "count",
    "count_if", "count_star", "covar_pop", "covar_samp", "first", "group_concat", "histogram",
    "last", "list", "listagg", "max", "max_by", "mean", "median", "min", "min_by", "mode",
    "product", "quantile", "quantile_cont", "quantile_disc", "stddev", "stddev_pop", "stddev_samp",
    "string_agg", "sum", "var_pop", "var_samp", "variance",
];

#[rustfmt::skip]
const SCALARS: &[&str] = &[
    "abs", "ceil", "coalesce", "concat", "concat_ws", "contains", "date_diff", "date_part",
    "date_trunc", "day", "extract", "floor", "gen_random_uuid", "greatest", "ifnull", "least",
    "left", "len", "length", "list_filter", "list_transform", "ln", "lower", "ltrim", "md5", "month",
    "now", "nullif", "random", "regexp_matches", "regexp_replace", "repeat", "replace", "right",
    "round", "rtrim", "split_part", "sqrt", "starts_with", "strftime", "struct_pack", "substr",
    "substring", "today", "trim", "upper", "uuid", "year",
];

/// What DuckDB 2.0 lists in `duckdb_functions()`, with its ICU, JSON and Parquet extensions.
const LISTED: &str = include_str!("functions.txt");
/// The functions that DuckDB's parser or binder rewrites, and that are not keywords.
const UNLISTED: [&str; 6] = ["coalesce", "date", "ifnull", "try", "unlist", "unpack"];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    LISTED.split_whitespace().chain(UNLISTED)
}

/// Whether DuckDB has a function of this name without any further extension.
pub(crate) fn is_builtin(name: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| names().collect());
    NAMES.contains(name)
}

pub(super) fn is_aggregate(name: &str) -> bool {
    AGGREGATES.contains(&name)
}

/// Whether the function can only be called with OVER.
pub(super) fn is_window(name: &str) -> bool {
    matches!(name, "row_number" | "rank" | "dense_rank" | "percent_rank" | "cume_dist" | "ntile")
        || matches!(name, "lag" | "lead" | "first_value" | "last_value" | "nth_value")
}

pub(super) fn is_scalar(name: &str) -> bool {
    SCALARS.contains(&name)
}

/// The result type of a function that is called without parentheses, such as `current_date`.
pub(super) fn keyword(name: &str) -> Option<Type> {
    Some(match name {
        "current_date" => Type::Date,
        "current_timestamp" => Type::TimestampTz,
        "localtimestamp" => Type::Timestamp(TimeUnit::Microsecond),
        "localtime" => Type::Time,
        "current_time" => Type::Unknown,
        "current_catalog" | "current_role" | "current_schema" | "current_user" | "session_user"
        | "user" => Type::Varchar,
        _ => return None,
    })
}

/// A group of related types. DuckDB never casts implicitly from one family to another.
#[derive(Clone, Copy, PartialEq)]
enum Family {
    Number,
    Text,
    Dated,
    Uuid,
    List,
    Struct,
}

fn family(of: &Type) -> Option<Family> {
    match of {
        _ if of.is_number() || *of == Type::Boolean => Some(Family::Number),
        _ if of.is_dated() => Some(Family::Dated),
        Type::Varchar => Some(Family::Text),
        Type::Uuid => Some(Family::Uuid),
        Type::List(_) => Some(Family::List),
        Type::Struct(_) => Some(Family::Struct),
        _ => None,
    }
}

/// The common type of several values, such as the results of a CASE. `None` if they have none.
pub(super) fn common(types: &[Type]) -> Option<Type> {
    let mut families = types.iter().filter_map(family);
    if families.next().is_some_and(|first| families.any(|other| other != first)) {
        return None;
    }
    let mut types = types.iter().filter(|it| **it != Type::Null).cloned();
    let widest = types.by_ref().reduce(|left, right| match (left, right) {
        (left, right) if left.is_number() && right.is_number() => wider(&left, &right),
        (left, right) if left == right => left,
        (Type::Varchar, Type::TextLiteral) | (Type::TextLiteral, Type::Varchar) => Type::Varchar,
        _ => Type::Unknown,
    });
    Some(widest.unwrap_or_default().settled())
}

fn wider(left: &Type, right: &Type) -> Type {
    use Type::*;
    match (left, right) {
        (Double, _) | (_, Double) => Double,
        (IntegerLiteral(_), IntegerLiteral(_)) => {
            wider(&left.clone().settled(), &right.clone().settled())
        }
        // The result's precision and scale are approximate, which is harmless because no implicit
        // cast depends on them.
        (decimal @ Decimal(..), Decimal(..) | Integer { bits: ..=64, .. } | IntegerLiteral(_))
        | (Integer { bits: ..=64, .. } | IntegerLiteral(_), decimal @ Decimal(..)) => {
            decimal.clone()
        }
        (whole @ Integer { .. }, IntegerLiteral(value))
        | (IntegerLiteral(value), whole @ Integer { .. })
            if whole.holds(*value) =>
        {
            whole.clone()
        }
        (Integer { .. }, Integer { .. }) if left == right || right.widens_to(left) => left.clone(),
        (Integer { .. }, Integer { .. }) if left.widens_to(right) => right.clone(),
        _ => Number,
    }
}

/// Whether a built-in function may accept `argument` for a parameter of type `parameter`.
fn fits(argument: &Type, parameter: &Type) -> bool {
    match argument {
        Type::TextLiteral => true,
        Type::IntegerLiteral(_) | Type::Number => parameter.is_number(),
        _ => argument.cast_to(parameter) != Cast::Never,
    }
}

fn is_never_a_quantity(of: &Type) -> bool {
    matches!(of, Type::Varchar | Type::Boolean | Type::Uuid | Type::Blob | Type::Struct(_))
        || of.is_map()
}

pub(super) fn operator(name: &str, operands: &[Type]) -> Option<Type> {
    use Type::*;
    match (name, operands) {
        ("and" | "or" | "not" | "is" | "in" | "=", _) => Some(Boolean),
        ("<" | "<=" | ">" | ">=" | "BETWEEN", _) => common(operands).map(|_| Boolean),
        ("LIKE", _) => operands.iter().all(|it| fits(it, &Varchar)).then_some(Boolean),
        ("||", [Varchar | TextLiteral, Varchar | TextLiteral]) => Some(Varchar),
        ("negate", [only]) if only.is_number() => Some(Number),
        ("negate", [only]) if is_never_a_quantity(only) || only.is_dated() => None,
        ("&" | "|" | "<<" | ">>", _) => {
            let is_refused = |it: &Type| matches!(it, Float | Double | Decimal(..) | Varchar);
            (!operands.iter().any(is_refused)).then_some(Unknown)
        }
        ("+" | "-" | "*" | "/" | "//" | "%", [left, right]) => arithmetic(name, left, right),
        _ => Some(Unknown),
    }
}

fn arithmetic(name: &str, left: &Type, right: &Type) -> Option<Type> {
    use Type::*;
    let is_sum = matches!(name, "+" | "-");
    match (left, right) {
        (Null, _) | (_, Null) => Some(Unknown),
        _ if is_never_a_quantity(left) || is_never_a_quantity(right) => None,
        _ if left.is_number() && right.is_number() => Some(match (name, wider(left, right)) {
            ("/", Integer { .. } | Double) => Double,
            ("/" | "//", Decimal(..)) | ("/", _) => Number,
            (_, wider) => wider,
        }),
        (Date, days) if is_sum && days.is_number() => fits(days, &Type::INTEGER).then_some(Date),
        (days, Date) if name == "+" && days.is_number() => {
            fits(days, &Type::INTEGER).then_some(Date)
        }
        (number, other) | (other, number)
            if number.is_number() && (other.is_dated() || matches!(other, List(_))) =>
        {
            None
        }
        (number, Interval) | (Interval, number) if is_sum && number.is_number() => None,
        _ if left.is_dated() && right.is_dated() && name != "-" => None,
        _ => Some(Unknown),
    }
}

/// How many arguments a function takes, for those that `signatures` lacks.
fn arity(name: &str) -> RangeInclusive<usize> {
    match name {
        "trim" => 1..=2,
        "substring" => 2..=3,
        _ => 0..=usize::MAX,
    }
}

pub(super) fn function(name: &str, arguments: &[Type]) -> Option<Type> {
    use Type::*;
    let takes = |parameters: &[Type], result| {
        arguments.iter().zip(parameters).all(|(it, wanted)| fits(it, wanted)).then_some(result)
    };
    let is_dated =
        |it: &Type| !it.is_number() && !is_never_a_quantity(it) && !matches!(it, List(_));
    let number = |it: &Type| if it.is_number() { Number } else { Unknown };
    let listed = signatures::function(name);
    if !arity(name).contains(&arguments.len())
        || listed.is_some_and(|it| !it.takes(arguments, |_| false))
    {
        return None;
    }
    match (name, arguments) {
        ("count" | "count_star" | "row_number" | "rank" | "dense_rank", _) => Some(Type::BIGINT),
        ("min" | "max", [only]) if *only != Null => Some(only.clone().settled()),
        ("sum", [Boolean]) => Some(Number),
        ("abs", [only @ (Integer { .. } | Decimal(..))]) => Some(only.clone()),
        ("sum" | "avg" | "abs" | "round", [Double]) | ("avg", [Integer { .. }]) => Some(Double),
        ("power" | "pow", _) => Some(Double),
        ("reverse", _) => Some(Varchar),
        ("starts_with", _) => Some(Boolean),
        ("date_diff", [_, from, to]) => (is_dated(from) && is_dated(to)).then_some(Type::BIGINT),
        // `strftime` accepts the format and the date in either order.
        ("strftime", _) => arguments
            .iter()
            .any(|it| is_dated(it) && *it != TextLiteral)
            .then_some(Varchar)
            .or(arguments.iter().all(|it| *it == TextLiteral).then_some(Unknown)),
        ("list_contains" | "list_transform" | "list_filter", [list, ..]) => {
            (matches!(list, List(_)) || family(list).is_none()).then_some(Unknown)
        }
        ("greatest" | "least", _) => common(arguments),
        ("sum" | "abs" | "ceil" | "floor" | "sqrt" | "ln" | "round", [first, ..]) => {
            takes(&[Double, Type::INTEGER], number(first))
                .or((*first == Interval).then_some(Unknown))
        }
        ("avg", [only]) => {
            (!is_never_a_quantity(only) && !matches!(only, List(_))).then(|| number(only))
        }
        ("lower" | "upper" | "trim" | "ltrim" | "rtrim" | "replace", [_, ..]) => {
            takes(&[Varchar, Varchar, Varchar], Varchar)
        }
        ("left" | "right" | "substr" | "substring", [_, ..]) => {
            takes(&[Varchar, Type::BIGINT, Type::BIGINT], Varchar)
        }
        ("length" | "len", [List(_)]) => Some(Type::BIGINT),
        ("length" | "len", [_]) => takes(&[Varchar], Type::BIGINT),
        ("year" | "month" | "day", [only]) => is_dated(only).then_some(Type::BIGINT),
        ("extract", [last]) | ("date_part" | "date_trunc", [_, last]) => {
            is_dated(last).then_some(Unknown)
        }
        ("coalesce" | "ifnull", _) => common(arguments),
        ("concat" | "concat_ws", [Varchar, ..]) => Some(Varchar),
        ("now", []) => Some(TimestampTz),
        ("today", []) => Some(Date),
        ("uuid" | "gen_random_uuid", []) => Some(Uuid),
        ("random", []) => Some(Double),
        ("unnest", [List(item)]) => Some(Type::clone(item)),
        ("unnest", [only]) if family(only).is_some_and(|it| it != Family::Struct) => None,
        _ if listed.is_some_and(|it| it.returns_number) && !arguments.contains(&Null) => {
            Some(Number)
        }
        _ => Some(Unknown),
    }
}
