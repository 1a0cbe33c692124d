//! Schemathesis on both listeners, with requests made from `openapi.json`.
//!
//! `PUBGATE_TEST_SEED` and `PUBGATE_TEST_EXAMPLES` (for each operation) make another or a longer run.

use std::process::Command;

use crate::harness::{Ran, Sandbox};

const DOCUMENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../openapi/openapi.json");
const HOOKS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/conformance/hooks.py");
const PUBLICATION: &str =
    "/v1/catalogs/shop/publication?revision=r&version=1&wire=vgi.v3/3.2&scope=s";
/// The document does not say that an identity has exactly one of `scope` and `attachment`, or which
/// bodies are catalogs, so a request that it allows may be refused.
const CHECKS: &str = "--checks all --exclude-checks positive_data_acceptance";

#[test]
#[ignore = "needs Python"]
fn no_generated_request_gets_a_server_error_or_an_undocumented_reply() {
    let setting = |name, default: &str| std::env::var(name).unwrap_or_else(|_| default.into());
    let python = std::env::var("PUBGATE_TEST_PYTHON").expect("tests/full.sh installs Python");
    let mut sandbox = Sandbox::new();
    // No import prefix and no worker is set, so no generated URL is ever fetched.
    let server = sandbox.serve("--store memory://");
    let authorization = format!("Authorization: Bearer {}", sandbox.token());
    sandbox.envelope();
    sandbox.run("publish shop.arrow -n shop --scope s --revision r --wire vgi.v3/3.2").exits(0);
    let reply = server.get(PUBLICATION, &format!("{authorization}\r\n"));
    sandbox.write("descriptor.json", reply.split_once("\r\n\r\n").unwrap().1);

    for (listener, routes) in [
        ("public_url", "--exclude-tag operators"),
        ("internal_url", "--include-tag operators --include-tag health"),
    ] {
        let mut run = Command::new(&python);
        run.args(["-B", "-m", "schemathesis.cli", "run", DOCUMENT, "--header", &authorization])
            .args(["--url", server.ready[listener].as_str().unwrap()])
            .args(["--seed", &setting("PUBGATE_TEST_SEED", "1")])
            .args(["--max-examples", &setting("PUBGATE_TEST_EXAMPLES", "40")])
            .args([routes, CHECKS].join(" ").split(' '))
            .args(["--max-redirects=0", "--suppress-health-check=all", "--no-color"])
            .envs([("SCHEMATHESIS_HOOKS", HOOKS), ("no_proxy", "*")])
            .current_dir(sandbox.path("."));
        println!("{}", Ran::of(&mut run).exits(0).stdout);
    }
    let log = server.stop();
    for status in ["200", "204", "404", "416", "422"] {
        assert!(log.contains(&format!("status={status}")), "no request got as far as {status}");
    }
}
