//! Tests of the `Dockerfile` and `docker-compose.yml`, including containers that fail under load.
//!
//! The tests block on `docker` while the load runs, so each has worker threads.

mod load;
mod stack;

use pubgate_openapi::Code;

use self::load::{Load, Offer};
use self::stack::{COMPOSE, REPLICAS, Stack, docker};
use crate::harness::{Ran, Sandbox, eventually};

const MANUAL: &str = include_str!("../../../../docs/docker.md");
const A: usize = 0;
const B: usize = 1;

#[test]
fn compose_and_the_manual_name_the_base_images_of_the_dockerfile() {
    let dockerfile = include_str!("../../../../Dockerfile");
    let compose = include_str!("../../../../docker-compose.yml");
    for name in ["BUILD_IMAGE", "RUNTIME_IMAGE"] {
        let declared = format!("ARG {name}=");
        let image = dockerfile.lines().find_map(|line| line.strip_prefix(&declared)).unwrap();
        assert!(compose.contains(&format!("{name}: ${{{name}:-{image}}}")), "{image}");
        assert!(MANUAL.contains(image), "{image}");
    }
    assert!(dockerfile.contains(concat!("=rust:", env!("CARGO_PKG_RUST_VERSION"))));
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn the_documented_commands_publish_through_one_replica_and_follow_the_other() {
    let (stack, sandbox) = (Stack::up(), Sandbox::new());
    let script = MANUAL.split("```").find(|block| block.starts_with("sh\npubgate()")).unwrap();
    let script = (script["sh".len()..].replace("docker compose", &COMPOSE))
        .replace("http://127.0.0.1:8470", &stack.url(A))
        .replace("http://127.0.0.1:8480", &stack.url(B));
    Ran::of(stack.shell(&script).current_dir(sandbox.path("."))).exits(0);
    let followed = zstd::decode_all(&sandbox.read("shop.arrow.zst")[..]).unwrap();
    assert_eq!(followed, sandbox.envelope());

    let hosts = "{{range.NetworkSettings.Ports}}{{range.}}{{.HostIp}};{{end}}{{end}}";
    assert_eq!(stack.inspect("minio", hosts), "127.0.0.1;");
    for replica in REPLICAS {
        assert_eq!(stack.inspect(replica, hosts), "127.0.0.1;127.0.0.1;");
        assert_eq!(stack.inspect(replica, "{{.Config.User}}"), "65532:65532");
        eventually(|| stack.inspect(replica, "{{.State.Health.Status}}") == "healthy");
    }

    // Run without Compose, the image must be able to write to its default store.
    let settings = "-e PUBGATE_URLS__BASE=http://127.0.0.1 -e PUBGATE_AUTH__SECRET";
    let (secret, image) = ("s".repeat(32), stack.inspect(REPLICAS[A], "{{.Image}}"));
    docker(&format!("run --rm --network none {settings}={secret} {image} serve --check"));

    stack.compose("down");
    stack.compose("up -d");
    stack.await_ready(B);
    assert_eq!(stack.admin(B).verify(Some("shop"), false).await.unwrap().checked, 1);
    // The probe would have warned if the bucket policy did not let the collector list and delete.
    let log = stack.compose("logs --no-color gateway-b");
    assert!(log.contains("is ready") && !log.contains("garbage collection"), "{log}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Docker"]
async fn a_replica_killed_mid_publication_loses_nothing() {
    let stack = Stack::up();
    let load = Load::start(&stack);
    let minio = stack.container("minio");
    for victim in [A, B, A] {
        let container = stack.container(REPLICAS[victim]);
        // Pausing the store stops each publication at whatever step it has reached. Requests that
        // were already sent then take effect after their replica has been killed.
        docker(&format!("pause {minio}"));
        let metrics = format!("curl -fsS --noproxy '*' {}/metrics", stack.internal_url(victim));
        eventually(|| {
            let metrics = Ran::of(&mut stack.shell(&metrics)).exits(0).stdout;
            let held =
                metrics.lines().find_map(|line| line.strip_prefix("pubgate_in_flight_bytes "));
            held.unwrap() != "0"
        });
        docker(&format!("kill {container}"));
        docker(&format!("unpause {minio}"));
        load.await_progress(&[1 - victim]);
        docker(&format!("start {container}"));
        load.await_progress(&[victim]);
    }
    assert!(load.tally(A).dropped > 0 && load.tally(B).dropped > 0);
    load.audit(&stack).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Docker"]
async fn a_replica_cut_off_from_the_store_serves_what_it_knows_and_comes_back() {
    let stack = Stack::up_severable();
    let load = Load::start(&stack);
    let link = format!("{}_store {}", stack.name, stack.container(REPLICAS[A]));
    assert_survives(&stack, || drop(docker(&format!("network disconnect {link}")))).await;
    load.await_progress(&[B]);
    docker(&format!("network connect {link}"));
    assert_eq!((load.tally(B).refused, load.tally(B).dropped), (0, 0));
    load.audit(&stack).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Docker"]
async fn every_url_works_again_once_the_store_has_restarted() {
    let stack = Stack::up_severable();
    let load = Load::start(&stack);
    let minio = stack.container("minio");
    for ending in ["stop", "kill"] {
        assert_survives(&stack, || drop(docker(&format!("{ending} {minio}")))).await;
        docker(&format!("start {minio}"));
        load.await_progress(&[A, B]);
    }
    assert_eq!((load.tally(A).dropped, load.tally(B).dropped), (0, 0));
    load.audit(&stack).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Docker"]
async fn replicas_restarted_in_turn_leave_one_that_never_fails() {
    let stack = Stack::up();
    let load = Load::start(&stack);
    for (restarted, other) in [(A, B), (B, A), (A, B), (B, A)] {
        let (container, before) = (stack.container(REPLICAS[restarted]), load.tally(other));
        docker(&format!("stop {container}"));
        assert_eq!(stack.inspect(REPLICAS[restarted], "{{.State.ExitCode}}"), "0");
        docker(&format!("start {container}"));
        load.await_progress(&[A, B]);
        assert_eq!(load.tally(other).dropped, before.dropped);
    }
    assert_eq!((load.tally(A).refused, load.tally(B).refused), (0, 0));
    load.audit(&stack).await;
}

/// Cuts replica A off from the store with `outage`. A must stay ready and serve what it has
/// verified, and must report anything else as unavailable rather than missing.
async fn assert_survives(stack: &Stack, outage: impl FnOnce()) {
    let client = stack.client(A);
    let (mut warm, mut cold) = (Offer::new(), Offer::new());
    (warm.identity.namespace, cold.identity.namespace) = ("aside".into(), "aside".into());
    let published = client.publish(&warm.identity, warm.envelope).await.unwrap();
    stack.client(B).publish(&cold.identity, cold.envelope).await.unwrap();

    outage();
    let error = client.descriptor(&cold.identity).await.unwrap_err();
    assert_eq!(
        error.problem().map(|problem| &problem.code),
        Some(&Code::StoreUnavailable),
        "{error}"
    );
    assert_eq!(client.descriptor(&warm.identity).await.unwrap(), Some(published.descriptor));
    stack.await_ready(A);
}
