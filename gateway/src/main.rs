//! The `pubgate` command.

/// Checking a catalog makes and drops millions of small values.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    pubgate::run_cli()
}
