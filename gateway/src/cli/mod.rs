//! The `pubgate` command, a file for each subcommand.
//!
//! Results go to stdout and everything else to stderr. The exit status is 0 for success, 1 for a
//! failure or an invalid catalog, 2 for a usage error and 3 for a blocked plan.

mod allow;
mod announce;
mod attach;
mod build;
mod check;
mod completions;
mod connect;
mod context;
mod copy;
mod failure;
mod fetch;
mod findings;
mod format;
mod gc;
mod health;
mod identity;
mod import;
mod inspect;
mod invalidate;
mod list;
mod losses;
mod outline;
mod output;
mod publish;
mod purge;
mod revisions;
mod revoke;
mod save;
mod serve;
mod shell;
mod source;
mod token;
mod verify;
mod warm;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueHint};

use self::context::Context;

const EXAMPLES: &str = "\
Getting started:
  pubgate serve                                              Start a gateway on a local store
  pubgate check shop.toml                                    See whether clients would accept it
  pubgate deploy shop.toml -n shop --scope public --create   Host it, and see how to attach it
  pubgate fetch shop --scope public                          Download it, verify it and show it

Exit status: 0 fine, 1 failure or invalid catalog, 2 usage, 3 plan blocked.";

/// Check, publish and host VGI catalogs for DuckDB and Polars
#[derive(Parser)]
#[command(name = "pubgate", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Global options", next_display_order = 900)]
struct Global {
    /// Read settings from this TOML file [env: PUBGATE_CONFIG]
    #[arg(short, long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Option<PathBuf>,
    /// Where the local store and the generated secret are [default: pubgate-data]
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    data_dir: Option<String>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    Serve(serve::Args),
    Token(token::Args),
    Check(check::Args),
    Inspect(inspect::Args),
    Build(build::Args),
    Export(revisions::export::Args),
    Deploy(revisions::deploy::Args),
    Publish(publish::Args),
    Fetch(fetch::Args),
    List(list::Args),
    Plan(revisions::plan::Args),
    Apply(revisions::apply::Args),
    History(revisions::history::Args),
    Warm(warm::Args),
    Import(import::Args),
    Invalidate(invalidate::Args),
    Gc(gc::Args),
    Verify(verify::Args),
    Copy(copy::Args),
    Purge(purge::Args),
    Revoke(revoke::Args),
    Health(health::Args),
    Completions(completions::Args),
}

impl Command {
    fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        match self {
            Self::Serve(args) => args.run(cx),
            Self::Token(args) => args.run(cx),
            Self::Check(args) => block_on(args.run(cx)),
            Self::Inspect(args) => args.run(cx),
            Self::Build(args) => args.run(cx),
            Self::Export(args) => block_on(args.run(cx)),
            Self::Deploy(args) => block_on(args.run(cx)),
            Self::Publish(args) => block_on(args.run(cx)),
            Self::Fetch(args) => block_on(args.run(cx)),
            Self::List(args) => block_on(args.run(cx)),
            Self::Plan(args) => block_on(args.run(cx)),
            Self::Apply(args) => block_on(args.run(cx)),
            Self::History(args) => block_on(args.run(cx)),
            Self::Warm(args) => block_on(args.run(cx)),
            Self::Import(args) => block_on(args.run(cx)),
            Self::Invalidate(args) => block_on(args.run(cx)),
            Self::Gc(args) => block_on(args.run(cx)),
            Self::Verify(args) => block_on(args.run(cx)),
            Self::Copy(args) => block_on(args.run(cx)),
            Self::Purge(args) => block_on(args.run(cx)),
            Self::Revoke(args) => block_on(args.run(cx)),
            Self::Health(args) => block_on(args.run(cx)),
            Self::Completions(args) => args.run(cx),
        }
    }
}

/// Runs the `pubgate` command with this process's arguments and environment.
pub fn run_cli() -> ExitCode {
    let Cli { command, global } = Cli::parse();
    let cx = Context::new(global);
    command.run(&cx).unwrap_or_else(|error| failure::report(&cx, &error))
}

fn block_on(command: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(command)
}

fn exit_status(success: bool) -> ExitCode {
    if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_well_formed_and_every_argument_has_help() {
        let cli = super::Cli::command();
        cli.clone().debug_assert();
        for command in cli.get_subcommands() {
            assert!(command.get_about().is_some(), "{command}");
            for argument in command.get_arguments() {
                assert!(argument.get_help().is_some(), "{command} {}", argument.get_id());
            }
        }
    }
}
