//! Read errors, and the budget that limits how much work a small input can cause.

use std::fmt;

use crate::report::{Place, Report, bounded};
use crate::{Invalid, Rule, limits};

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

/// Why bytes cannot be read, and the path of fields that leads to them.
#[derive(Debug)]
pub(crate) struct Fault(Box<Detail>);

#[derive(Debug)]
struct Detail {
    rule: Rule,
    cause: String,
    /// Such as `constraints[2].definition.kind`.
    path: String,
    constraint_id: Option<String>,
}

impl Fault {
    #[cold]
    pub(crate) fn new(rule: Rule, cause: impl fmt::Display) -> Self {
        Self(Box::new(Detail {
            rule,
            cause: bounded(cause),
            path: String::new(),
            constraint_id: None,
        }))
    }

    pub(crate) fn malformed(cause: impl fmt::Display) -> Self {
        Self::new(Rule::Malformed, cause)
    }

    pub(crate) fn limit(limit: usize, of: &str) -> Self {
        Self::new(Rule::LimitExceeded, format_args!("more than {limit} {of}"))
    }

    pub(crate) fn rule(&self) -> Rule {
        self.0.rule
    }

    /// Prepends an enclosing field to the fault's path.
    #[cold]
    pub(crate) fn within(mut self, field: &str) -> Self {
        let dot = if self.0.path.is_empty() || self.0.path.starts_with('[') { "" } else { "." };
        self.0.path = format!("{field}{dot}{}", self.0.path);
        self
    }

    /// Prepends a list index to the fault's path.
    pub(crate) fn within_item(self, position: usize) -> Self {
        self.within(&format!("[{position}]"))
    }

    pub(crate) fn within_constraint(mut self, id: &str) -> Self {
        self.0.constraint_id = Some(id.to_owned());
        self
    }

    /// Appends a remark to the cause.
    pub(crate) fn and(mut self, remark: impl fmt::Display) -> Self {
        self.0.cause = format!("{}; {remark}", self.0.cause);
        self
    }

    pub(crate) fn report(&self, at: Place<'_>) {
        self.0.constraint_id.as_ref().map_or(at, |id| at.constraint(id)).flag(self.0.rule, self);
    }

    /// Makes an `Invalid` whose only finding is this fault.
    pub(crate) fn into_invalid(self, place: &'static str) -> Invalid {
        let report = Report::default();
        self.report(report.at(place));
        report.finish().expect_err("every fault breaks a rule that refuses")
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.path.as_str() {
            "" => f.write_str(&self.0.cause),
            path => write!(f, "in {path}: {}", self.0.cause),
        }
    }
}

/// The values read and the bytes expanded so far, across all levels of nesting.
#[derive(Default)]
pub(crate) struct Budget {
    values: usize,
    expanded: usize,
}

impl Budget {
    /// Resets the count of values. That limit applies to each object, because only one object is
    /// held at a time.
    pub(crate) fn start_object(&mut self) {
        self.values = 0;
    }

    pub(crate) fn spend_values(&mut self, count: usize) -> Result<()> {
        spend(&mut self.values, count, limits::OBJECT_VALUES, "values in one object")
    }

    pub(crate) fn spend_expansion(&mut self, bytes: usize) -> Result<()> {
        spend(
            &mut self.expanded,
            bytes,
            limits::EXPANDED_BYTES,
            "bytes once dictionaries and views are expanded",
        )
    }
}

fn spend(spent: &mut usize, amount: usize, limit: usize, of: &str) -> Result<()> {
    *spent = spent.saturating_add(amount);
    if *spent > limit { Err(Fault::limit(limit, of)) } else { Ok(()) }
}
