//! Drives one tab of a headless Chromium over the DevTools pipe. The browser cannot resolve host
//! names, and any request for an origin other than the one under test is recorded and failed.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(90);
const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-dev-shm-usage",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-features=MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,AutofillServerCommunication",
    "--disable-gpu",
    "--disable-sync",
    "--hide-scrollbars",
    "--password-store=basic",
];

pub(super) struct Chromium {
    process: Child,
    commands: ChildStdin,
    messages: BufReader<ChildStdout>,
    last_id: u64,
    session: Option<String>,
    origin: Url,
    /// The answers to future password prompts, which are taken from the end.
    pub(super) passwords: Vec<String>,
    /// Requests for other origins, script errors, dialogs and Content-Security-Policy violations.
    problems: Vec<String>,
    _profile: TempDir,
}

impl Chromium {
    pub(super) async fn start(origin: Url) -> Self {
        let program = std::env::var("PUBGATE_TEST_CHROMIUM").expect("run this with tests/full.sh");
        let profile = TempDir::new().unwrap();
        // Chromium reads commands from file descriptor 3, and writes replies to 4.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, &program])
            .args(FLAGS)
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let mut browser = Self {
            commands: process.stdin.take().unwrap(),
            messages: BufReader::new(process.stdout.take().unwrap()),
            process,
            last_id: 0,
            session: None,
            origin,
            passwords: Vec::new(),
            problems: Vec::new(),
            _profile: profile,
        };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"})).await;
        let attach = json!({"targetId": tab["targetId"], "flatten": true});
        let attached = browser.call("Target.attachToTarget", attach).await;
        browser.session = attached["sessionId"].as_str().map(String::from);
        browser.call("Fetch.enable", json!({"handleAuthRequests": true})).await;
        for domain in ["Page.enable", "Log.enable", "Runtime.enable"] {
            browser.call(domain, json!({})).await;
        }
        browser.emulate(1200, "light").await;
        browser
    }

    /// Sets the window's width, and the colour scheme that it prefers.
    pub(super) async fn emulate(&mut self, width: u32, scheme: &str) {
        let size = json!({"width": width, "height": 600, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size).await;
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.call("Emulation.setEmulatedMedia", features).await;
    }

    pub(super) async fn open(&mut self, path: &str) {
        self.send("Page.navigate", json!({"url": self.origin.join(path).unwrap()})).await;
        self.loaded().await;
    }

    /// Clicks the first link with this text, and waits for its page.
    pub(super) async fn click(&mut self, text: &str) {
        let link =
            format!("[...document.links].find(a => a.textContent.trim() == {})", json!(text));
        assert_eq!(self.evaluate(&format!("!!{link}")).await, true, "no link {text:?}");
        self.navigate_with(&format!("{link}.click()")).await;
    }

    /// Fills in the field with this name, submits its form, and waits for the next page.
    pub(super) async fn submit(&mut self, field: &str, value: &str) {
        let field = format!("document.getElementsByName('{field}')[0]");
        self.navigate_with(&format!(
            "{field}.value = {}; {field}.form.requestSubmit()",
            json!(value)
        ))
        .await;
    }

    /// Runs a script and awaits its value. The page's Content-Security-Policy does not apply to it.
    pub(super) async fn evaluate(&mut self, script: &str) -> Value {
        let request = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        let mut outcome = self.call("Runtime.evaluate", request).await;
        assert!(outcome["exceptionDetails"].is_null(), "{script}: {outcome}");
        outcome["result"]["value"].take()
    }

    /// The text of each element that `selector` matches.
    pub(super) async fn texts(&mut self, selector: &str) -> Vec<String> {
        let script =
            format!("[...document.querySelectorAll('{selector}')].map(e => e.textContent)");
        serde_json::from_value(self.evaluate(&script).await).unwrap()
    }

    /// Saves the whole page as `name`, if `PUBGATE_TEST_SCREENSHOTS` names a folder.
    pub(super) async fn screenshot(&mut self, name: &str) {
        let Some(folder) = std::env::var_os("PUBGATE_TEST_SCREENSHOTS") else { return };
        let whole = "({x: 0, y: 0, width: innerWidth, height: document.documentElement.scrollHeight, scale: 1})";
        let request = json!({"clip": self.evaluate(whole).await, "captureBeyondViewport": true});
        let shot = self.call("Page.captureScreenshot", request).await;
        let png = BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap();
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(PathBuf::from(folder).join(format!("{name}.png")), png).unwrap();
    }

    /// Closes the browser, and asserts that no problem was recorded.
    pub(super) async fn close(mut self) {
        self.session = None;
        self.send("Browser.close", json!({})).await;
        tokio::time::timeout(TIMEOUT, self.process.wait()).await.unwrap().unwrap();
        assert_eq!(self.problems, [""; 0]);
    }

    async fn navigate_with(&mut self, script: &str) {
        self.send("Runtime.evaluate", json!({"expression": script})).await;
        self.loaded().await;
    }

    async fn loaded(&mut self) {
        while self.receive().await["method"] != "Page.loadEventFired" {}
    }

    async fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params).await;
        loop {
            let mut message = self.receive().await;
            if message["id"] == id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    async fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = json!(session);
        }
        self.commands.write_all(format!("{command}\0").as_bytes()).await.unwrap();
        self.last_id
    }

    /// Returns the next message. It first answers any paused request or password prompt in it.
    async fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        let read = tokio::time::timeout(TIMEOUT, self.messages.read_until(0, &mut bytes)).await;
        read.expect("Chromium answers").unwrap();
        assert_eq!(bytes.pop(), Some(0), "Chromium has ended; does PUBGATE_TEST_CHROMIUM run?");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        let params = &message["params"];
        let (id, url) =
            (&params["requestId"], params["request"]["url"].as_str().unwrap_or_default());
        match message["method"].as_str().unwrap_or_default() {
            "Fetch.requestPaused" if url.starts_with(self.origin.as_str()) => {
                self.send("Fetch.continueRequest", json!({"requestId": id})).await;
            }
            "Fetch.requestPaused" => {
                self.problems.push(format!("a request for {url}"));
                self.send("Fetch.failRequest", json!({"requestId": id, "errorReason": "Aborted"}))
                    .await;
            }
            "Fetch.authRequired" => {
                let answer = match self.passwords.pop() {
                    Some(password) => {
                        json!({"response": "ProvideCredentials", "username": "", "password": password})
                    }
                    None => json!({"response": "CancelAuth"}),
                };
                let answer = json!({"requestId": id, "authChallengeResponse": answer});
                self.send("Fetch.continueWithAuth", answer).await;
            }
            // Chromium logs every status of 400 or more here. The tests assert on those themselves.
            "Log.entryAdded" if params["entry"]["source"] == "network" => {}
            "Log.entryAdded" if params["entry"]["level"] != "error" => {}
            "Log.entryAdded" | "Runtime.exceptionThrown" | "Page.javascriptDialogOpening" => {
                self.problems.push(params.to_string());
            }
            _ => {}
        }
        message
    }
}
