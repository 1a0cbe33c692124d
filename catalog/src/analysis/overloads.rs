//! How DuckDB chooses among a macro's overloads, and which calls a change of them makes ambiguous.

use arrow_schema::TimeUnit;

use super::types::{Cast, Type};
use crate::model::{MacroOverload, MacroParameter};

/// The cast cost of an untyped parameter. It is high so that any typed parameter that fits wins.
const UNTYPED_COST: u32 = 1_000_000;
/// The most comparisons of an argument with a parameter in one search for an ambiguous call.
const SEARCH_STEPS: usize = 1 << 20;

/// An argument's name, if it is given by name, and its type.
pub(super) type Argument<'a> = (Option<&'a str>, Type);

pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) declared: Option<Type>,
    is_optional: bool,
}

pub(super) struct Signature(pub(super) Vec<Parameter>);

#[derive(Debug, PartialEq)]
pub(super) enum Choice {
    One(usize),
    None,
    Ambiguous,
    /// These overloads may fit, but the cost of a cast is unknown, so DuckDB's choice is too.
    Unsure(Vec<usize>),
}

impl Signature {
    pub(super) fn of(overload: &MacroOverload) -> Self {
        let parameter = |it: &MacroParameter| Parameter {
            name: it.name.to_ascii_lowercase(),
            declared: it.declared_type.as_ref().and_then(|it| Some(Type::of(it.fields().first()?))),
            is_optional: it.default_value.is_some() || it.default_expression.is_some(),
        };
        Self(overload.parameters.iter().map(parameter).collect())
    }

    /// The index of the parameter that receives an argument: by `name` if it has one, and otherwise
    /// by its position `at`.
    fn position(&self, at: usize, name: Option<&str>) -> Option<usize> {
        match name {
            Some(name) => self.0.iter().position(|it| it.name == name),
            None => (at < self.0.len()).then_some(at),
        }
    }

    fn cast(&self, position: usize, argument: &Type) -> Cast {
        let declared = self.0[position].declared.as_ref();
        declared.map_or(Cast::Costs(UNTYPED_COST), |it| argument.clone().settled().cast_to(it))
    }

    /// Whether the argument at position `at` goes to a typed parameter that certainly takes it.
    pub(super) fn converts(&self, at: usize, (name, argument): &Argument) -> bool {
        let declared = self.position(at, *name).and_then(|it| self.0[it].declared.as_ref());
        declared.is_some_and(|it| matches!(argument.cast_to(it), Cast::Costs(_)))
    }

    fn cost(&self, arguments: &[Argument]) -> Cast {
        let (mut given, mut total) = (vec![false; self.0.len()], Some(0u32));
        for (at, (name, argument)) in arguments.iter().enumerate() {
            let Some(position) = self.position(at, *name).filter(|it| !given[*it]) else {
                return Cast::Never;
            };
            given[position] = true;
            match self.cast(position, argument) {
                Cast::Never => return Cast::Never,
                Cast::Unsure => total = None,
                Cast::Costs(cost) => total = total.map(|total| total.saturating_add(cost)),
            }
        }
        match self.0.iter().zip(given).all(|(it, given)| given || it.is_optional) {
            true => total.map_or(Cast::Unsure, Cast::Costs),
            false => Cast::Never,
        }
    }
}

pub(super) fn choose(overloads: &[Signature], arguments: &[Argument]) -> Choice {
    let costs = overloads.iter().map(|it| it.cost(arguments)).enumerate();
    let fitting: Vec<_> = costs.filter(|(_, cost)| *cost != Cast::Never).collect();
    let known = |(at, cost): &(usize, Cast)| match cost {
        Cast::Costs(cost) => Some((*cost, *at)),
        _ => None,
    };
    let Some(mut costs) = fitting.iter().map(known).collect::<Option<Vec<_>>>() else {
        return Choice::Unsure(fitting.into_iter().map(|(at, _)| at).collect());
    };
    costs.sort_unstable();
    match costs[..] {
        [] => Choice::None,
        [(least, _), (next, _), ..] if least == next => Choice::Ambiguous,
        [(_, at), ..] => Choice::One(at),
    }
}

/// Searches for a call that resolves to one `old` overload but is ambiguous among the `new` ones,
/// and returns its formatted arguments. `None` if none is found within `SEARCH_STEPS`.
pub(crate) fn newly_ambiguous(old: &[&MacroOverload], new: &[&MacroOverload]) -> Option<String> {
    let [old, new] = [old, new].map(|it| Vec::from_iter(it.iter().map(|it| Signature::of(it))));
    let mut steps = SEARCH_STEPS;
    for overload in &old {
        for names in shapes(overload) {
            steps = steps.checked_sub(names.len() * (old.len() + new.len()) * 32)?;
            let candidates: Vec<_> = (names.iter().enumerate())
                .map(|(at, name)| distinct_arguments(overload, (&old, &new), at, *name))
                .collect();
            let count = candidates.iter().fold(1usize, |count, it| count.saturating_mul(it.len()));
            for mut number in 0..count {
                steps = steps.checked_sub(1 + names.len() * (old.len() + new.len()))?;
                let mut pick = |types: &Vec<Type>| {
                    let chosen = types[number % types.len()].clone();
                    number /= types.len();
                    chosen
                };
                let call: Vec<_> =
                    names.iter().zip(&candidates).map(|(name, it)| (*name, pick(it))).collect();
                if matches!(choose(&old, &call), Choice::One(_))
                    && choose(&new, &call) == Choice::Ambiguous
                {
                    return Some(shown(&call));
                }
            }
        }
    }
    None
}

/// The ways to call an overload: some arguments by position, the other required ones by name, and
/// at most one optional one by name.
fn shapes(Signature(parameters): &Signature) -> impl Iterator<Item = Vec<Option<&str>>> {
    (0..=parameters.len()).rev().flat_map(move |positional| {
        let rest = parameters[positional..].iter();
        let named = rest.clone().filter(|it| !it.is_optional).map(|it| Some(&*it.name));
        let required: Vec<_> = std::iter::repeat_n(None, positional).chain(named).collect();
        let optional = rest.filter(|it| it.is_optional).map(|it| Some(Some(&*it.name)));
        let extras = [None].into_iter().chain(optional);
        extras.map(move |extra| required.iter().copied().chain(extra).collect())
    })
}

/// The types worth trying for one argument of `overload`. Types that have the same cast cost in
/// every overload are equivalent, so only one of them is returned.
fn distinct_arguments(
    overload: &Signature,
    (old, new): (&[Signature], &[Signature]),
    at: usize,
    name: Option<&str>,
) -> Vec<Type> {
    let all = || [overload].into_iter().chain(old).chain(new);
    let declared = all().filter_map(|it| it.0[it.position(at, name)?].declared.clone());
    let integers = [true, false]
        .into_iter()
        .flat_map(|is_signed| [32, 8, 16, 64].map(|bits| Type::Integer { bits, is_signed }));
    let others = [
        Type::Decimal(4, 1),
        Type::Varchar,
        Type::Date,
        Type::Timestamp(TimeUnit::Microsecond),
        Type::Boolean,
        Type::Null,
    ];
    let (mut types, mut rankings) = (Vec::new(), Vec::new());
    for candidate in declared.chain(integers).chain(others) {
        let cast = |it: &Signature| Some(it.cast(it.position(at, name)?, &candidate));
        let ranking: Vec<_> = all().map(cast).collect();
        if matches!(ranking[0], Some(Cast::Costs(_))) && !rankings.contains(&ranking) {
            rankings.push(ranking);
            types.push(candidate);
        }
    }
    types
}

/// Formats arguments as `(INTEGER, rate := DOUBLE)`.
pub(super) fn shown(arguments: &[Argument]) -> String {
    let argument = |(name, given): &Argument| match name {
        Some(name) => format!("{name} := {given}"),
        None => given.to_string(),
    };
    format!("({})", arguments.iter().map(argument).collect::<Vec<_>>().join(", "))
}
