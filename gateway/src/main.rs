//! The `pubgate` command.

fn main() -> std::process::ExitCode {
    pubgate::run_cli()
}
