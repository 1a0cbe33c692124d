//! Gathers every warning about a catalog, so that `check`, `deploy` and startup agree on them.

use std::collections::BTreeSet;
use std::fmt;

use pubgate_catalog::description::Diagnostic;
use pubgate_catalog::{Catalog, Finding, Invalid, Rule, Summary};

use super::CatalogFile;

/// A catalog that passes every rule, and the warnings about it.
pub(crate) struct Review {
    pub(crate) summary: Summary,
    pub(crate) catalog: Catalog,
    pub(crate) warnings: Vec<Warning>,
    /// The rules that the warnings are about.
    rules: BTreeSet<Rule>,
}

/// A warning, with its source position if the catalog was built from a source.
pub(crate) enum Warning {
    Located(Diagnostic),
    Plain(Finding),
}

impl Review {
    /// Checks every rule, including those that publishing skips. This call blocks.
    pub(crate) fn of(file: &CatalogFile) -> Result<Self, Invalid> {
        let summary = pubgate_catalog::check(&file.bytes, file.wire)?;
        let catalog = pubgate_catalog::decode(&file.bytes, file.wire)?;
        let mut further = pubgate_catalog::check_scans(&catalog);
        further.extend(pubgate_catalog::analyze(&catalog));
        let rules = summary.warnings.iter().chain(&further).map(|one| one.rule).collect();
        let mut warnings: Vec<_> = match &file.diagnostics {
            Some(diagnostics) => diagnostics.iter().cloned().map(Warning::Located).collect(),
            None => summary.warnings.iter().cloned().map(Warning::Plain).collect(),
        };
        match &file.locator {
            Some(locator) => {
                warnings.extend(locator.locate(&further).into_iter().map(Warning::Located))
            }
            None => warnings.extend(further.into_iter().map(Warning::Plain)),
        }
        Ok(Self { summary, catalog, warnings, rules })
    }

    /// The codes of the broken rules that stop a deployment, except those in `allow`.
    pub(crate) fn stops(&self, allow: &[String]) -> Vec<&'static str> {
        let codes =
            self.rules.iter().filter(|rule| rule.stops_deployment()).map(|rule| rule.code());
        codes.filter(|code| !allow.iter().any(|allowed| allowed == code)).collect()
    }
}

/// One line, for a log.
impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Located(diagnostic) => diagnostic.fmt(f),
            Self::Plain(finding) => finding.fmt(f),
        }
    }
}
