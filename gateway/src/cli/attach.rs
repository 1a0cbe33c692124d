//! Prints how to attach a hosted catalog.

use super::output::Text;
use super::shell::quoted;
use crate::text::attach::Instructions;

pub(super) fn describe(attach: &Instructions, text: &mut Text) {
    text.line("To attach it, with a token that may `read` it:");
    text.line("");
    text.line("-- DuckDB");
    text.line(&attach.duckdb);
    text.line("");
    text.line("# Polars");
    text.block(&attach.polars);
}

/// Prints how to deploy and attach the catalog in `source`, which is not hosted yet.
pub(super) fn describe_deployment(source: &str, text: &mut Text) {
    text.line("");
    text.line("To attach it, host it on a gateway:");
    text.line(format_args!("  pubgate deploy {} -n NAME --scope SCOPE --create", quoted(source)));
    text.line(format_args!(
        "  {}",
        Instructions::new("https://GATEWAY", "NAME", "SCOPE", None).duckdb
    ));
}
