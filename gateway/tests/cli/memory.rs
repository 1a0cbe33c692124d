//! The memory of a gateway process, as Linux reports and limits it.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, Rlimit, prlimit};

use crate::harness::{Sandbox, Server};

const PUBLICATION: &str =
    "/v1/catalogs/shop/publication?revision=r&version=1&wire=vgi.v3/3.2&scope=s";

fn peak_mebibytes(server: &Server) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", server.pid().as_raw_pid())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() >> 10
}

fn only_file_below(folder: &Path) -> PathBuf {
    let entry = fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    if entry.is_dir() { only_file_below(&entry) } else { entry }
}

#[test]
fn an_object_that_has_grown_is_not_read_past_its_recorded_size() {
    let mut sandbox = Sandbox::new();
    let server = sandbox.serve("");
    sandbox.run("publish shop.toml -n shop --scope s --revision r").exits(0);
    server.stop();
    let object = only_file_below(&sandbox.path("pubgate-data/store/objects"));
    fs::File::options().write(true).open(object).unwrap().set_len(1 << 30).unwrap();

    let server = sandbox.serve("");
    let reply = server.get(PUBLICATION, &format!("Authorization: Bearer {}\r\n", sandbox.token()));
    assert!(reply.contains("not_published"), "{reply}");
    assert!(peak_mebibytes(&server) < 256, "{} MiB", peak_mebibytes(&server));
}

#[tokio::test]
async fn the_log_gives_the_cause_when_the_system_refuses_memory() {
    let mut sandbox = Sandbox::new();
    // A compressed upload maps `limits.raw_bytes` of address space.
    sandbox.set("PUBGATE_LIMITS__RAW_BYTES", "1TiB");
    sandbox.set("PUBGATE_LIMITS__IN_FLIGHT_BYTES", "1TiB");
    let server = sandbox.serve("--store memory://");
    let limit = Rlimit { current: Some(512 << 30), maximum: Some(512 << 30) };
    prlimit(Some(server.pid()), Resource::As, limit).unwrap();

    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let put = client.put(format!("{}{PUBLICATION}", server.url())).bearer_auth(sandbox.token());
    let reply = put.header("content-encoding", "zstd").body("x").send().await.unwrap();
    assert_eq!(reply.status(), 429);
    assert!(server.log().contains("os error 12"), "{}", server.log());
}
