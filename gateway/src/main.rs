//! The `pubgate` command.

fn main() {}
