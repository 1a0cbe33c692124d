//! The client against scripted servers. Its tests against a real gateway are in the `pubgate-tests`
//! crate.

mod answer;
mod calls;
mod fetch;
mod mock;
mod pull;
