//! Starting and stopping.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use rustix::process::Signal;

use crate::harness::{BINARY, Sandbox, Server, eventually, refused_envelope};

fn printed_command(server: &Server) -> &str {
    server.ready["warmed"][0]["command"].as_str().unwrap()
}

#[test]
fn the_example_prints_a_command_that_works_after_a_restart_and_after_an_edit_too() {
    let mut sandbox = Sandbox::new();
    sandbox.write("examples/pubgate.toml", include_str!("../../../examples/pubgate.toml"));
    sandbox.write("examples/shop.toml", crate::harness::SHOP);
    for file in
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/warehouse")).unwrap()
    {
        let file = file.unwrap();
        let name = format!("examples/warehouse/{}", file.file_name().display());
        sandbox.write(&name, std::fs::read(file.path()).unwrap());
    }
    let schema = String::from_utf8(sandbox.read("examples/warehouse/schema.sql")).unwrap();
    let mut identities = Vec::new();
    for comment in ["People", "People", "Those"] {
        let commented = format!("{schema}COMMENT ON TABLE customers IS '{comment} who order';");
        sandbox.write("examples/warehouse/schema.sql", commented);
        let server = sandbox.serve("--config examples/pubgate.toml");
        sandbox
            .run_in_shell(printed_command(&server))
            .exits(0)
            .prints(&format!("table customers  -- {comment} who"));
        identities.push(server.ready["warmed"][0]["identity"].clone());
        server.stop();
    }
    assert!(identities[0] == identities[1] && identities[1] != identities[2]);
    assert!(sandbox.path("pubgate-data/secret").exists());
}

#[test]
fn the_printed_command_keeps_awkward_text_as_text() {
    let mut sandbox = Sandbox::new();
    sandbox.write("my secret", "s".repeat(32));
    sandbox.set("PUBGATE_AUTH__SECRET_FILE", "my secret");
    sandbox.set("PUBGATE_DATA_DIR", "my data");
    sandbox.set("PUBGATE_CONFIG", "it's.toml");
    let entry = r#"warm = [{namespace = "shop", file = "shop.toml", scope = "-a'b $(>made) *", revision = "é\n\u001b1\\"}]"#;
    sandbox.write("it's.toml", entry);
    let server = sandbox.serve("");
    let command = printed_command(&server);
    assert!(!command.contains(char::is_control), "{command}");
    assert_eq!(
        sandbox.run_in_shell(&format!("{command} --json")).exits(0).json()["revision"],
        "é\n\u{1b}1\\"
    );
    assert!(!sandbox.path("made").exists());
}

#[test]
fn the_printed_command_is_plain_pubgate_only_when_that_is_this_program() {
    let mut sandbox = Sandbox::new();
    sandbox.write("p.toml", "warm = [{namespace = 'shop', scope = 's', file = 'shop.toml'}]");
    sandbox.write("other/pubgate", "");
    let (ours, other) = (BINARY.strip_suffix("/pubgate").unwrap(), sandbox.path("other"));
    for (path, is_plain) in
        [(ours.to_owned(), true), (format!("{}:{ours}", other.display()), false)]
    {
        sandbox.set("PATH", &path);
        let server = sandbox.serve("--config p.toml --store memory://");
        assert_eq!(printed_command(&server).starts_with("pubgate fetch shop "), is_plain);
    }
}

#[test]
fn whatever_would_stop_startup_also_fails_the_check_and_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.zst", refused_envelope());
    sandbox.write("keys.json", "[]");
    let warm = |more| format!("warm = [{{namespace = 'shop', scope = 's', {more}}}]");
    for (settings, says) in [
        (
            "[urls]\nlifetme = '1h'",
            "urls.lifetme (p.toml:2): unknown setting; did you mean urls.lifetime?",
        ),
        ("retention.shared = '1m'", "retention.shared (p.toml:1)"),
        ("store.url = './shop.toml/store'", "store"),
        ("store = {url = 's3://bucket', endpoint = 'http://127.0.0.1:0'}", "credentials"),
        ("server.tls = {cert_file = 'none.pem', key_file = 'none.pem'}", "cert_file none.pem"),
        (&warm("file = 'none.arrow'"), "none.arrow"),
        (&warm("file = 'bad.zst'"), "bad.zst"),
        (&warm("file = 'shop.toml', version = 9"), "version"),
        (
            &format!(
                "[auth]\nsecret = '{}'\nissuers = [{{issuer = 'i', jwks_file = 'keys.json'}}]",
                "s".repeat(32)
            ),
            "auth.issuers[0]: jwks_file keys.json",
        ),
    ] {
        sandbox.write("p.toml", settings);
        for command in ["serve --check --config p.toml", "serve --config p.toml"] {
            assert_eq!(sandbox.run(command).exits(1).says(says).stdout, "");
        }
    }
    sandbox.run("serve --config none.toml").exits(1).says("cannot read the config file none.toml");
    sandbox.run("serve --check --store memory://").exits(0).prints("ok: the store is reachable");
}

#[test]
fn an_address_that_is_taken_or_open_without_auth_is_refused() {
    let sandbox = Sandbox::new();
    sandbox
        .run("serve --listen 0.0.0.0:0")
        .exits(1)
        .says("auth.secret: is needed to listen beyond loopback");
    assert!(!sandbox.path("pubgate-data").exists());
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    sandbox
        .run(&format!("serve --internal-listen {address}"))
        .exits(1)
        .says("internal_listen")
        .says(&address.to_string());
}

#[test]
fn health_follows_the_gateway() {
    let mut sandbox = Sandbox::new();
    let server = sandbox.serve("--store memory://");
    sandbox.run("health").exits(0).prints("is ready");
    assert_eq!(sandbox.json("health --live")["status"], "running");
    sandbox.run(&format!("health --url {}/elsewhere", server.url())).exits(1).says("answered 404");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let command = format!("health --timeout 50ms --url http://{}", silent.local_addr().unwrap());
    sandbox.run(&command).exits(1).says("does not answer");
}

/// Starts a PUT, and returns once the gateway has asked for its body and then been told to stop.
fn upload_under_way(
    sandbox: &Sandbox,
    server: &Server,
    length: usize,
    signal: Signal,
) -> BufReader<TcpStream> {
    let mut stream = BufReader::new(server.connect().unwrap());
    let head = format!(
        "PUT /v1/catalogs/shop/publication?revision=r&version=1&wire=vgi.v3/3.2&scope=s HTTP/1.1\r\nHost: gateway\r\n\
         Authorization: Bearer {}\r\nExpect: 100-continue\r\nContent-Length: {length}\r\n\r\n",
        sandbox.token()
    );
    stream.get_mut().write_all(head.as_bytes()).unwrap();
    let mut interim = String::new();
    while stream.read_line(&mut interim).unwrap() > 2 {}
    assert!(interim.starts_with("HTTP/1.1 100"), "{interim}");
    server.signal(signal);
    eventually(|| server.log().contains("shutting down"));
    stream
}

#[test]
fn a_publication_under_way_outlives_the_signal_and_idle_connections_do_not() {
    for signal in [Signal::TERM, Signal::INT] {
        let mut sandbox = Sandbox::new();
        let envelope = sandbox.envelope();
        sandbox.set("PUBGATE_SERVER__SHUTDOWN_GRACE", "1h");
        sandbox.set("PUBGATE_SERVER__IDLE_TIMEOUT", "1h");
        let mut server = sandbox.serve("");
        let _idle = server.connect().unwrap();
        let mut upload = upload_under_way(&sandbox, &server, envelope.len(), signal);
        upload.get_mut().write_all(&envelope).unwrap();
        let mut reply = String::new();
        upload.read_to_string(&mut reply).unwrap();
        assert!(reply.starts_with("HTTP/1.1 201"), "{reply}");
        assert_eq!(server.wait(), Some(0));

        let _server = sandbox.serve("");
        assert_eq!(sandbox.command("fetch shop -o -").output().unwrap().stdout, envelope);
    }
}

#[test]
fn a_stalled_caller_holds_up_shutdown_only_until_the_grace_ends_or_a_second_signal_comes() {
    for (grace, status) in [("100ms", 0), ("1h", 1)] {
        let mut sandbox = Sandbox::new();
        sandbox.set("PUBGATE_SERVER__SHUTDOWN_GRACE", grace);
        sandbox.set("PUBGATE_LIMITS__UPLOAD_STALL", "1h");
        let mut server = sandbox.serve("--store memory://");
        let _stalled = upload_under_way(&sandbox, &server, 1000, Signal::TERM);
        if status == 1 {
            server.signal(Signal::INT);
        }
        assert_eq!(server.wait(), Some(status));
    }
}
