//! A scratch directory to run commands in, a gateway process, and a mock HTTP server.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_pubgate");
pub(crate) const SHOP: &str = include_str!("../../../examples/shop.toml");
/// Only a failing test waits this long.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);

/// A working directory that holds `shop.toml`, and the whole environment of its commands.
pub(crate) struct Sandbox {
    folder: tempfile::TempDir,
    variables: Vec<(String, String)>,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let mut sandbox = Self { folder: tempfile::tempdir().unwrap(), variables: Vec::new() };
        // Keep every command away from the default ports, where a real gateway may be listening.
        sandbox.set("PUBGATE_SERVER__LISTEN", "127.0.0.1:0");
        sandbox.set("PUBGATE_SERVER__INTERNAL_LISTEN", "127.0.0.1:0");
        sandbox.write("shop.toml", SHOP);
        sandbox
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.into()));
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `pubgate` with these arguments, which are split at spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments.split_whitespace()).current_dir(&self.folder).stdin(Stdio::null());
        command.env_clear().envs(self.variables.iter().cloned());
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// The `--json` result of a command that succeeds.
    pub(crate) fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --json")).exits(0).json()
    }

    /// Runs a line in a shell that has no variables at all.
    pub(crate) fn run_in_shell(&self, line: &str) -> Ran {
        Ran::of(
            Command::new("/usr/bin/env").args(["-i", "bash", "-c", line]).current_dir(&self.folder),
        )
    }

    /// The envelope of `shop.toml`, which is also left in `shop.arrow`.
    pub(crate) fn envelope(&self) -> Vec<u8> {
        self.run("build shop.toml -o shop.arrow").exits(0);
        self.read("shop.arrow")
    }

    /// A token for every action on everything.
    pub(crate) fn token(&self) -> String {
        self.run("token --subject test --namespace * --actions publish,apply,admin")
            .exits(0)
            .stdout
            .trim()
            .into()
    }

    /// Starts a gateway, waits until it is ready, and points later commands at it.
    pub(crate) fn serve(&mut self, arguments: &str) -> Server {
        let log = self.path("serve.log");
        let mut command = self.command(&format!("serve --json {arguments}"));
        let child =
            command.stdout(Stdio::piped()).stderr(fs::File::create(&log).unwrap()).spawn().unwrap();
        let mut server = Server { child, log, ready: Value::Null };
        let mut line = String::new();
        BufReader::new(server.child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        server.ready = serde_json::from_str(&line).unwrap_or_default();
        assert!(server.ready["public_url"].is_string(), "{line}{}", server.log());
        self.set("PUBGATE_URL", server.url());
        self.set("PUBGATE_INTERNAL_URL", server.ready["internal_url"].as_str().unwrap());
        server
    }
}

/// A command that has ended.
#[derive(Debug)]
pub(crate) struct Ran {
    status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A gateway process, killed when dropped.
pub(crate) struct Server {
    child: Child,
    log: PathBuf,
    /// What it printed once ready.
    pub(crate) ready: Value,
}

impl Server {
    pub(crate) fn url(&self) -> &str {
        self.ready["public_url"].as_str().unwrap()
    }

    pub(crate) fn connect(&self) -> std::io::Result<TcpStream> {
        let stream = TcpStream::connect(self.url().split_once("://").unwrap().1)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        Ok(stream)
    }

    /// The whole reply to a GET. Each of `headers` ends with CRLF.
    pub(crate) fn get(&self, target: &str, headers: &str) -> String {
        let (mut stream, mut reply) = (self.connect().unwrap(), Vec::new());
        write!(
            stream,
            "GET {target} HTTP/1.1\r\nHost: gateway\r\nConnection: close\r\n{headers}\r\n"
        )
        .unwrap();
        stream.read_to_end(&mut reply).unwrap();
        String::from_utf8_lossy(&reply).into_owned()
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub(crate) fn wait(&mut self) -> Option<i32> {
        eventually(|| self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    /// Shuts it down, and gives all that it logged.
    pub(crate) fn stop(mut self) -> String {
        self.signal(Signal::TERM);
        assert_eq!(self.wait(), Some(0), "{}", self.log());
        self.log()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < TIMEOUT, "timed out waiting for a condition");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Answers every request with what `answer` gives for its path, and keeps the requests.
pub(crate) struct Mock {
    pub(crate) url: String,
    /// The head and the body of each.
    pub(crate) requests: mpsc::Receiver<(String, Vec<u8>)>,
}

impl Mock {
    pub(crate) fn start(answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", socket.local_addr().unwrap());
        let (keep, requests) = mpsc::channel();
        let serve = Arc::new(move |stream: TcpStream| {
            let mut stream = BufReader::new(stream);
            let mut head = String::new();
            while stream.read_line(&mut head).unwrap() > 2 {}
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
            let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
            stream.read_exact(&mut body).unwrap();
            let reply = answer(head.split(' ').nth(1).unwrap_or_default());
            let _ = keep.send((head, body));
            let head = format!(
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                reply.len()
            );
            let _ = stream.get_mut().write_all(&[head.as_bytes(), &reply].concat());
        });
        std::thread::spawn(move || {
            for stream in socket.incoming() {
                let serve = serve.clone();
                std::thread::spawn(move || serve(stream.unwrap()));
            }
        });
        Self { url, requests }
    }
}

pub(crate) fn holds(haystack: &[u8], needle: impl AsRef<[u8]>) -> bool {
    haystack.windows(needle.as_ref().len()).any(|window| window == needle.as_ref())
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(bytes))
}

/// An envelope that decodes, and breaks a serving rule.
pub(crate) fn refused_envelope() -> &'static [u8] {
    include_bytes!(
        "../../../catalog/tests/fixtures/vgi.v3-3.0/refused/second-primary-key.arrow.zst"
    )
}
