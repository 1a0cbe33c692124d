//! Prints how to attach a hosted catalog.

use super::output::Text;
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
