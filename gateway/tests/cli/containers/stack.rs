//! The repository's `docker-compose.yml`, under a name and on ports of its own. Nothing is pulled,
//! and all that is made is removed when it is dropped.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::process::Command;
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, LazyLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use pubgate_client::{Admin, Client};

use crate::harness::{BINARY, Ran, eventually};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/containers");

/// The command that runs Compose.
pub(super) static COMPOSE: LazyLock<&str> = LazyLock::new(|| {
    let plugin = Command::new("docker").args(["compose", "version"]).output().unwrap();
    if plugin.status.success() { "docker compose" } else { "docker-compose" }
});

/// The gateway's services.
pub(super) const REPLICAS: [&str; 2] = ["gateway-a", "gateway-b"];
const PORTS: [[&str; 2]; 2] =
    [["GATEWAY_A_PORT", "GATEWAY_A_INTERNAL_PORT"], ["GATEWAY_B_PORT", "GATEWAY_B_INTERNAL_PORT"]];

pub(super) struct Stack {
    pub(super) name: String,
    variables: BTreeMap<&'static str, String>,
    token: String,
    _images: Arc<Images>,
}

impl Stack {
    /// Starts the unchanged Compose file.
    pub(super) fn up() -> Self {
        Self::up_with(format!("{ROOT}/docker-compose.yml"))
    }

    /// Starts it with a separate network, `store`, between the replicas and MinIO, which a test can
    /// cut.
    pub(super) fn up_severable() -> Self {
        Self::up_with(format!("{ROOT}/docker-compose.yml:{HERE}/severable.yml"))
    }

    fn up_with(files: String) -> Self {
        // Stacks that run at the same time share their images. The first `up` builds the gateway's.
        static IMAGES: Mutex<Weak<Images>> = Mutex::new(Weak::new());
        let mut shared = IMAGES.lock();
        let images = shared.upgrade().unwrap_or_else(|| Arc::new(Images::make()));
        *shared = Arc::downgrade(&images);

        let name = fresh_name();
        let mut variables = BTreeMap::from([
            ("COMPOSE_FILE", files),
            ("COMPOSE_PROJECT_NAME", name.clone()),
            ("BUILD_IMAGE", format!("{}:build", images.0)),
            ("RUNTIME_IMAGE", format!("{}:runtime", images.0)),
            ("MINIO_IMAGE", format!("{}:minio", images.0)),
            ("PUBGATE_IMAGE", format!("{}:gateway", images.0)),
        ]);
        let ports = PORTS.into_iter().flatten().chain(["MINIO_PORT"]);
        variables.extend(ports.map(|port| (port, free_port().to_string())));
        let mut stack = Self { name, variables, token: String::new(), _images: images };
        stack.compose("up -d");
        drop(shared);

        (0..REPLICAS.len()).for_each(|replica| stack.await_ready(replica));
        let everything = "--subject test --namespace '*' --actions publish,admin";
        stack.token = stack.compose(&format!("exec -T gateway-a pubgate token {everything}"));
        stack
    }

    /// A shell with this stack's variables.
    pub(super) fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("bash");
        command.args(["-euo", "pipefail", "-c", script]).envs(&self.variables);
        command
    }

    /// The output of a Compose command that succeeds.
    #[track_caller]
    pub(super) fn compose(&self, arguments: &str) -> String {
        let ran = Ran::of(&mut self.shell(&format!("{} {arguments}", *COMPOSE)));
        ran.exits(0).stdout.trim().to_owned()
    }

    /// The id of a service's container.
    pub(super) fn container(&self, service: &str) -> String {
        let label = "--filter=label=com.docker.compose";
        docker(&format!("ps -aq {label}.project={} {label}.service={service}", self.name))
    }

    /// What a Go template without spaces gives for a service's container.
    pub(super) fn inspect(&self, service: &str, template: &str) -> String {
        docker(&format!("inspect --format={template} {}", self.container(service)))
    }

    pub(super) fn url(&self, replica: usize) -> String {
        format!("http://127.0.0.1:{}", self.variables[PORTS[replica][0]])
    }

    pub(super) fn internal_url(&self, replica: usize) -> String {
        format!("http://127.0.0.1:{}", self.variables[PORTS[replica][1]])
    }

    /// A client with no retries, whose timeout is long enough for the gateway to report a failing
    /// store.
    pub(super) fn client(&self, replica: usize) -> Client {
        let builder = Client::builder(self.url(replica), self.token.clone());
        builder.retries(0).timeout(Duration::from_secs(10)).build().unwrap()
    }

    pub(super) fn admin(&self, replica: usize) -> Admin {
        Admin::new(self.internal_url(replica), self.token.clone()).unwrap()
    }

    pub(super) fn await_ready(&self, replica: usize) {
        let mut health = Command::new(BINARY);
        health.env_clear().args(["health", "--url", &self.url(replica)]);
        eventually(|| health.output().unwrap().status.success());
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        let compose = |arguments| Ran::of(&mut self.shell(&format!("{} {arguments}", *COMPOSE)));
        if std::thread::panicking() {
            eprintln!("{}", compose("logs --no-color --tail 40").stdout);
        }
        compose("down --volumes --timeout 0");
    }
}

/// The name of the stand-in images, and the label of all that is built on them.
struct Images(String);

impl Images {
    fn make() -> Self {
        let images = Self(fresh_name());
        let tools = ["PUBGATE_TEST_MINIO_BINARY", "PUBGATE_TEST_MC_BINARY"]
            .map(|name| std::env::var(name).expect("tests/full.sh finds minio and mc"));
        let mut script = Command::new(format!("{HERE}/stand-ins.sh"));
        Ran::of(script.args([&images.0, BINARY]).args(tools)).exits(0);
        images
    }
}

impl Drop for Images {
    fn drop(&mut self) {
        let ours = format!("--filter=label=pubgate.test={}", self.0);
        Ran::of(Command::new("docker").args(["image", "prune", "--all", "--force", &ours]));
    }
}

/// The output of a `docker` command that succeeds. The arguments are split at spaces.
#[track_caller]
pub(super) fn docker(arguments: &str) -> String {
    Ran::of(Command::new("docker").args(arguments.split(' '))).exits(0).stdout.trim().to_owned()
}

fn fresh_name() -> String {
    format!("pubgate-test-{:08x}", rand::random::<u32>())
}

/// A free port below the ephemeral range, so that no outgoing connection takes it while its
/// container is down.
fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| rand::random_range(20_000..30_000).into());
    let mut ports = std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}
