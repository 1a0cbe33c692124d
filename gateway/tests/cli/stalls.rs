//! What must not stall a running gateway.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::harness::{BINARY, Sandbox, TIMEOUT};

/// A gateway whose stderr is a pipe that nobody reads, and which may open 256 files.
struct Constrained {
    child: Child,
    ready: Value,
}

impl Constrained {
    fn start(sandbox: &Sandbox) -> Self {
        let script = "ulimit -n 256; exec \"$0\" serve --json --listen 127.0.0.1:0 --internal-listen 127.0.0.1:0";
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script, BINARY]).env_clear().current_dir(sandbox.path(""));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        Self { child, ready: serde_json::from_str(&line).unwrap() }
    }

    fn connect(&self, listener: &str) -> TcpStream {
        let stream =
            TcpStream::connect(&self.ready[listener].as_str().unwrap()["http://".len()..]).unwrap();
        stream.set_read_timeout(Some(TIMEOUT / 6)).unwrap();
        stream
    }

    fn get(&self, listener: &str, path: &str) -> String {
        let (mut stream, mut reply) = (self.connect(listener), String::new());
        write!(stream, "GET {path} HTTP/1.1\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply
    }
}

impl Drop for Constrained {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn a_blocked_log_drops_and_counts_lines_but_keeps_audit_lines() {
    let mut sandbox = Sandbox::new();
    let mut gateway = Constrained::start(&sandbox);
    let has_dropped = |gateway: &Constrained| {
        !gateway
            .get("internal_url", "/metrics")
            .contains("log_lines_dropped_total{kind=\"other\"} 0")
    };
    let mut rounds = 0..100;
    while !has_dropped(&gateway) {
        rounds.next().expect("lines are dropped");
        for _ in 0..200 {
            assert!(
                gateway.get("public_url", "/v1/catalogs/shop/history").starts_with("HTTP/1.1 401")
            );
        }
    }
    sandbox.set("PUBGATE_URL", gateway.ready["public_url"].as_str().unwrap());
    sandbox.run("publish shop.toml -n shop --scope public").exits(0);
    assert!(gateway.get("internal_url", "/metrics").contains("dropped_total{kind=\"audit\"} 0"));
    let mut log = BufReader::new(gateway.child.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("action=\"publish\"")));
}

#[test]
fn idle_connections_do_not_use_up_the_open_files() {
    let mut sandbox = Sandbox::new();
    let gateway = Constrained::start(&sandbox);
    let _idle = Vec::from_iter((0..400).map(|_| gateway.connect("public_url")));
    assert!(gateway.get("public_url", "/readyz").starts_with("HTTP/1.1 200"));
    sandbox.set("PUBGATE_URL", gateway.ready["public_url"].as_str().unwrap());
    sandbox.run("publish shop.toml -n shop --scope public").exits(0);
}
