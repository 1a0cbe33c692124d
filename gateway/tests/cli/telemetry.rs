//! Logs and traces: what they must hold, and the secrets that they must not.

use serde_json::Value;

use crate::harness::{Mock, Sandbox, Server, TIMEOUT, holds};

const TRACE_ID: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT_ID: &str = "00f067aa0ba902b7";
const PUBLICATION: &str =
    "/v1/catalogs/shop/publication?revision=r&version=1&wire=vgi.v3/3.2&scope=s";

/// Uses and misuses a token and a signed URL, and gives the texts that must stay secret.
fn exercise(sandbox: &mut Sandbox, server: &Server) -> Vec<String> {
    let token = sandbox.token();
    sandbox.set("PUBGATE_TOKEN", &token);
    sandbox.run("publish shop.toml -n shop --scope s --revision r").exits(0);
    let headers =
        format!("Authorization: Bearer {token}\r\ntraceparent: 00-{TRACE_ID}-{PARENT_ID}-01\r\n");
    let reply = server.get(PUBLICATION, &headers);
    let descriptor: Value = serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap();
    let object = descriptor["url"].as_str().unwrap().strip_prefix(server.url()).unwrap();
    assert!(server.get(object, "").starts_with("HTTP/1.1 200"));
    assert!(server.get(&object.replacen('=', "=1", 1), "").starts_with("HTTP/1.1 403"));
    assert!(
        server
            .get(PUBLICATION, &format!("Authorization: Bearer x{token}\r\n"))
            .starts_with("HTTP/1.1 401")
    );
    server.get(&format!("{PUBLICATION}&access_token={token}"), "");
    sandbox.run("verify").exits(0);
    sandbox.run("invalidate shop --all").exits(0);

    let url_signature =
        object.split_once('?').unwrap().1.split(['&', '=']).max_by_key(|part| part.len()).unwrap();
    let secret = String::from_utf8(sandbox.read("pubgate-data/secret")).unwrap();
    [token.rsplit('.').next().unwrap(), url_signature, secret.trim()].map(String::from).into()
}

#[test]
fn the_most_verbose_logs_and_traces_hold_no_token_secret_or_signed_url() {
    let (mut sandbox, collector) = (Sandbox::new(), Mock::start(|_| Vec::new()));
    for (name, value) in [
        ("PUBGATE_LOG__LEVEL", "trace"),
        ("RUST_LOG", "trace"),
        ("PUBGATE_OTLP__ENDPOINT", &collector.url),
    ] {
        sandbox.set(name, value);
    }
    let server = sandbox.serve("");
    let secrets = exercise(&mut sandbox, &server);
    let log = server.stop();
    let spans: Vec<u8> = collector.requests.try_iter().flat_map(|(_, body)| body).collect();
    assert!(
        log.contains("pubgate::audit") && log.contains(" DEBUG ") && !spans.is_empty(),
        "{log}"
    );
    for secret in secrets {
        assert!(
            secret.len() >= 32 && !log.contains(&secret) && !holds(&spans, &secret),
            "{secret} in:\n{log}"
        );
    }
}

#[test]
fn spans_reach_the_collector_as_children_of_the_callers_even_when_logs_are_off() {
    let (mut sandbox, collector) = (Sandbox::new(), Mock::start(|_| Vec::new()));
    sandbox.set("PUBGATE_OTLP__ENDPOINT", &collector.url);
    sandbox.set("PUBGATE_OTLP__SAMPLE_RATIO", "0");
    sandbox.set("PUBGATE_LOG__LEVEL", "off");
    let server = sandbox.serve("--store memory://");
    exercise(&mut sandbox, &server);
    assert_eq!(server.stop(), "");
    let (head, spans) = collector.requests.recv_timeout(TIMEOUT).unwrap();
    assert!(head.starts_with("POST /v1/traces "), "{head}");
    assert!(
        holds(&spans, hex::decode(TRACE_ID).unwrap())
            && holds(&spans, hex::decode(PARENT_ID).unwrap())
    );
    assert!(holds(&spans, "service.name") && !holds(&spans, "invalidate"));
}

#[test]
fn json_logs_are_one_object_a_line_and_keep_audit_lines_at_a_quiet_level() {
    let mut sandbox = Sandbox::new();
    sandbox.set("PUBGATE_LOG__FORMAT", "json");
    sandbox.set("PUBGATE_LOG__LEVEL", "error");
    let server = sandbox.serve("--store memory://");
    exercise(&mut sandbox, &server);
    let log = server.stop();
    let events: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        events.len() >= 2 && events.iter().all(|event| event["target"] == "pubgate::audit"),
        "{log}"
    );
}
