//! Building any SQL must give either diagnostics that render, or an envelope that passes the rules
//! and exports in every format.
#![no_main]

use pubgate_catalog::source::Options;
use pubgate_catalog::{Rule, Wire, analyze, check, ddl, decode, export};

libfuzzer_sys::fuzz_target!(|sql: &str| {
    let mut options = Options::default();
    options.wire = Wire::all().nth(sql.len() % 2);
    let built = match sql.split_once("-- load.sql") {
        Some((schema, load)) => ddl::build_export(schema, load, |_| ddl::DataFile::Unread, &options),
        None => ddl::build(sql, &options),
    };
    match built {
        Ok(built) => {
            check(&built.bytes, built.wire).expect("what is built is valid");
            let catalog = decode(&built.bytes, built.wire).expect("what is built decodes");
            // A description refuses some definitions that are not SQL.
            let is_sql = analyze(&catalog).iter().all(|it| it.rule != Rule::SqlSyntax);
            let omissions = export::toml(&catalog, built.wire).omissions;
            assert!(omissions.is_empty() || !is_sql, "{omissions:?}");
            drop((export::sql(&catalog), export::views(&catalog)));
        }
        Err(error) => assert!(!error.render("fuzz.sql").is_empty()),
    }
});
