//! The `pubgate` command.

/// mimalloc is used because checking a catalog allocates and frees millions of small values.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    pubgate::run_cli()
}
