//! Errors and warnings about a catalog, as a compiler prints them.

use std::path::Path;

use pubgate_catalog::source::{Diagnostic, render_each};
use pubgate_catalog::{Finding, Invalid, Rule, Severity};
use pubgate_openapi as api;
use serde::Serialize;

use super::format::{Level, Note, Position, PullRequestReport};
use super::output::Text;
use crate::sources::{LoadError, Warning};
use crate::text::counted;

/// One error or warning.
#[derive(Debug, Serialize)]
pub(super) struct Message {
    #[serde(flatten)]
    finding: api::Finding,
    /// If the source is a folder, the path within it.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<usize>,
    /// The path of the file at fault, if the catalog was built from one.
    #[serde(skip)]
    path: Option<String>,
    /// Empty if an earlier message summarizes this one.
    #[serde(skip)]
    rendered: String,
}

impl Message {
    /// A finding as a gateway reported it, about the catalog called `name`.
    pub(super) fn reported(name: &str, severity: Severity, finding: &api::Finding) -> Self {
        let mut rendered = format!(
            "{severity}[{}]: {}\n  --> {name}",
            finding.rule,
            finding.message.replace('\n', " ")
        );
        if let Some(rule) = Rule::ALL.iter().find(|rule| rule.code() == finding.rule) {
            rendered += &format!("\n   = help: {}", rule.remedy());
        }
        Self {
            finding: finding.clone(),
            file: None,
            line: None,
            column: None,
            path: None,
            rendered,
        }
    }

    pub(super) fn of_findings(name: &str, findings: &[Finding]) -> Vec<Self> {
        findings.iter().map(|one| Self::reported(name, one.rule.severity(), &one.into())).collect()
    }

    pub(super) fn of_diagnostics(name: &str, diagnostics: &[Diagnostic]) -> Vec<Self> {
        let message = |(diagnostic, rendered): (&Diagnostic, String)| {
            let mut finding =
                diagnostic.finding.as_ref().map(api::Finding::from).unwrap_or_default();
            (finding.rule, finding.message) =
                (diagnostic.code.to_string(), diagnostic.message.clone());
            let [line, column] =
                [diagnostic.line, diagnostic.column].map(|at| (at > 0).then_some(at));
            let path = Some(diagnostic.path(name));
            Self { finding, file: diagnostic.file.clone(), line, column, path, rendered }
        };
        diagnostics.iter().zip(render_each(diagnostics, name)).map(message).collect()
    }

    pub(super) fn of_warnings(name: &str, warnings: &[Warning]) -> Vec<Self> {
        let (mut located, mut plain) = (Vec::new(), Vec::new());
        for warning in warnings {
            match warning {
                Warning::Located(one) => located.push(one.clone()),
                Warning::Plain(one) => plain.push(one.clone()),
            }
        }
        let mut messages = Self::of_diagnostics(name, &located);
        messages.extend(Self::of_findings(name, &plain));
        messages
    }

    pub(super) fn code(&self) -> &str {
        &self.finding.rule
    }

    pub(super) fn note(&self, level: Level) -> Note {
        let rule = Rule::ALL.iter().find(|rule| rule.code() == self.code());
        let lines = [self.finding.message.clone()].into_iter();
        let lines = lines.chain(rule.map(|rule| rule.remedy().to_owned()));
        let (line, column) = (self.line, self.column);
        Note {
            level,
            title: format!(
                "{} {}",
                if level == Level::Error { "error" } else { "warning" },
                self.code()
            ),
            position: self.path.clone().map(|path| Position { path, line, column }),
            lines: lines.map(|line| (' ', line)).collect(),
        }
    }

    pub(super) fn describe_all(messages: &[Self], text: &mut Text) {
        for message in messages.iter().filter(|message| !message.rendered.is_empty()) {
            text.block(message.rendered.trim_end());
            text.line("");
        }
    }
}

/// Why a catalog is refused. `Display` gives a one-line summary, and [`Self::describe`] the
/// findings.
#[derive(Debug, Serialize, thiserror::Error)]
#[error("{name} {}", self.verdict())]
pub(super) struct Refusal {
    #[serde(skip)]
    name: String,
    findings: Vec<Message>,
    warnings: Vec<Message>,
    /// The codes of the warnings that stop a deployment.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    stopped_by: Vec<&'static str>,
}

impl Refusal {
    pub(super) fn of_invalid(name: &str, invalid: &Invalid) -> Self {
        Self {
            name: name.into(),
            findings: Message::of_findings(name, &invalid.findings),
            warnings: Message::of_findings(name, &invalid.warnings),
            stopped_by: Vec::new(),
        }
    }

    /// Refuses to deploy a valid catalog, because of the warnings whose codes are in `stopped_by`.
    pub(super) fn of_deployment(
        name: &str,
        warnings: Vec<Message>,
        stopped_by: &[&'static str],
    ) -> Self {
        Self { name: name.into(), findings: Vec::new(), warnings, stopped_by: stopped_by.into() }
    }

    /// Refuses a valid catalog because it has warnings and `--deny-warnings` was given.
    pub(super) fn of_denied(name: &str, warnings: Vec<Message>) -> Self {
        Self::of_deployment(name, warnings, &[])
    }

    /// Converts a load error to a `Refusal` if the source was read but is invalid, and otherwise to
    /// a plain error.
    pub(super) fn of_load(path: &Path, error: LoadError) -> anyhow::Error {
        let name = path.display().to_string();
        match error {
            LoadError::Envelope(invalid) => Self::of_invalid(&name, &invalid).into(),
            LoadError::Description(error) => {
                let (errors, warnings): (Vec<_>, Vec<_>) =
                    error.diagnostics.into_iter().partition(|one| one.severity == Severity::Error);
                let (findings, warnings) = (
                    Message::of_diagnostics(&name, &errors),
                    Message::of_diagnostics(&name, &warnings),
                );
                Self { name, findings, warnings, stopped_by: Vec::new() }.into()
            }
            other => anyhow::anyhow!("cannot read {name}: {other}"),
        }
    }

    /// Converts a failed call to a `Refusal` if the gateway returned findings, and otherwise
    /// returns the error unchanged.
    pub(super) fn of_call(name: &str, error: pubgate_client::Error) -> anyhow::Error {
        let message = |finding| Message::reported(name, Severity::Error, finding);
        let findings: Vec<_> = error.findings().iter().map(message).collect();
        if findings.is_empty() {
            return error.into();
        }
        Self { name: name.into(), findings, warnings: Vec::new(), stopped_by: Vec::new() }.into()
    }

    pub(super) fn describe(&self, text: &mut Text) {
        Message::describe_all(&self.findings, text);
        Message::describe_all(&self.warnings, text);
        text.line(format_args!("error: {self}"));
    }

    pub(super) fn to_report(&self) -> PullRequestReport {
        let level = if self.findings.is_empty() { Level::Error } else { Level::Warning };
        let errors = self.findings.iter().map(|message| message.note(Level::Error));
        let notes = errors.chain(self.warnings.iter().map(|message| message.note(level)));
        let summary = format!("The source {}.", self.verdict());
        PullRequestReport { summary, notes: notes.collect(), remedy: None }
    }

    fn verdict(&self) -> String {
        match self.stopped_by.join(",").as_str() {
            "" if self.findings.is_empty() => {
                format!(
                    "has {}, and --deny-warnings allows none",
                    counted(self.warnings.len(), "warning")
                )
            }
            "" => format!("is not a valid catalog: {}", self.tally()),
            codes => format!(
                "was not deployed, because a client would refuse or misread it; correct it, or add --allow {codes}"
            ),
        }
    }

    fn tally(&self) -> String {
        let errors = counted(self.findings.len(), "error");
        match self.warnings.len() {
            0 => errors,
            warnings => format!("{errors}, {}", counted(warnings, "warning")),
        }
    }
}
