//! The flags that accept steps and warnings which would otherwise stop a command.

use std::collections::HashSet;
use std::path::Path;

use clap::ValueHint;
use pubgate_catalog::Rule;
use pubgate_openapi::Plan;

use super::Context;

/// The only kind of step that can be allowed as a whole, because a new location moves every table.
const MOVE_FILES: &str = "move_files";

#[derive(clap::Args)]
pub(super) struct Allow {
    /// Accept the tightening or breaking step with this id, or the warnings with this code; may be
    /// repeated. `move_files` accepts every step of that kind
    #[arg(long = "allow", value_name = "ID,...", value_delimiter = ',', value_parser = trimmed)]
    ids: Vec<String>,
    /// Accept the ids and codes in this file, one per line, with comments after #; may be repeated
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, value_parser = read_allow_file)]
    allow_file: Vec<AllowFile>,
    /// Accept every step and warning. In a pipeline use --allow-file, which can be reviewed
    #[arg(long)]
    allow_all: bool,
}

/// The ids in one file.
#[derive(Clone)]
struct AllowFile {
    path: String,
    ids: Vec<String>,
}

fn trimmed(id: &str) -> Result<String, std::convert::Infallible> {
    Ok(id.trim().to_owned())
}

/// Reads an `--allow-file`. Splitting at `#`, commas and spaces is safe, because ids percent-encode
/// those characters.
fn read_allow_file(path: &str) -> std::io::Result<AllowFile> {
    let text = crate::text::file::read(Path::new(path))?;
    let lines = text.split(['\n', '\r']).filter_map(|line| line.split('#').next());
    let ids = lines.flat_map(|line| line.split(',')).flat_map(str::split_whitespace);
    Ok(AllowFile { path: path.to_owned(), ids: ids.map(str::to_owned).collect() })
}

impl Allow {
    fn given(&self) -> impl Iterator<Item = &String> {
        self.ids.iter().chain(self.allow_file.iter().flat_map(|file| &file.ids))
    }

    /// The step ids to allow when applying `plan`.
    pub(super) fn steps(&self, plan: &Plan) -> Vec<String> {
        match self.allow_all {
            true => plan.blocked(&[]).map(|step| step.id.clone()).collect(),
            false => {
                let moves = plan.steps.iter().filter(|step| step.kind.as_str() == MOVE_FILES);
                let moves = self.accepts(MOVE_FILES).then_some(moves).into_iter().flatten();
                self.given().chain(moves.map(|step| &step.id)).cloned().collect()
            }
        }
    }

    /// Whether the warnings with this code are accepted.
    pub(super) fn accepts(&self, code: &str) -> bool {
        self.allow_all || self.given().any(|id| id == code)
    }

    /// Warns about each `--allow` that names no rule. A file is not checked, because it may also
    /// hold the ids of a plan's steps.
    pub(super) fn warn_of_unknown_rules(&self, cx: &Context) {
        let is_known = |id: &str| id.is_empty() || Rule::ALL.iter().any(|it| it.code() == id);
        cx.out.stderr(|text| {
            for id in self.ids.iter().filter(|id| !is_known(id)) {
                text.line(format_args!("warning: --allow {id} names no rule"));
            }
        });
    }

    /// Warns about ids that name neither a step nor a rule. A misspelt id allows nothing, and an
    /// old id that stays in a file would allow the same edit again in a later plan.
    pub(super) fn warn_of_unused(&self, cx: &Context, plan: &Plan) {
        let steps = plan.steps.iter().flat_map(|step| step.ids()).map(String::as_str);
        let steps = steps.chain([MOVE_FILES]);
        let known: HashSet<_> = steps.chain(Rule::ALL.iter().map(|rule| rule.code())).collect();
        let is_unused = |id: &&String| !id.is_empty() && !known.contains(id.as_str());
        cx.out.stderr(|text| {
            for id in self.ids.iter().filter(is_unused) {
                text.line(format_args!("warning: --allow {id} names no step of this plan"));
            }
            for AllowFile { path, ids } in &self.allow_file {
                for id in ids.iter().filter(is_unused) {
                    text.line(format_args!("warning: {id}, in {path}, names no step of this plan"));
                }
            }
        });
    }
}
