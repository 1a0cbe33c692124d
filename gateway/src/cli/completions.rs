//! `pubgate completions`

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use super::{Cli, Context};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pubgate completions bash > ~/.local/share/bash-completion/completions/pubgate
  pubgate completions zsh > \"${fpath[1]}/_pubgate\"
  pubgate completions fish > ~/.config/fish/completions/pubgate.fish")]
pub(super) struct Args {
    /// The shell to complete for
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Args {
    pub(super) fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "pubgate", &mut script);
        if cx.out.json {
            let result =
                json!({"shell": self.shell.to_string(), "script": String::from_utf8(script)?});
            cx.out.result(&result, |_| ())?;
        } else {
            cx.out.bytes(&script)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
