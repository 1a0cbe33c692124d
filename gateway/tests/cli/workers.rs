//! Pulling from a worker, by the command line and by the gateway's settings.

use pubgate_catalog::{Wire, reply, synthetic};

use crate::harness::{Mock, Sandbox, holds, sha256};

#[path = "../../../client/examples/worker/attach.rs"]
mod attach;

fn catalog() -> Vec<u8> {
    synthetic::catalog(3, "vgi.v2/2.2".parse::<Wire>().unwrap())
}

fn worker() -> Mock {
    Mock::start(|path| match path.rsplit('/').next().unwrap() {
        "catalog_attach" => reply::envelope(&attach::result(b"handle", 1, true).unwrap()),
        "catalog_contents" => catalog(),
        _ => attach::detached().unwrap(),
    })
}

#[test]
fn flags_and_settings_attach_alike_and_publish_the_same_catalog() {
    let (mut sandbox, worker) = (Sandbox::new(), worker());
    let settings = format!(
        "[workers.w]\nurl = '{}'\ncatalog = 'remote'\nnamespace = 'pulled'\nscope = 's'\nwire = 'vgi.v2/2.2'\ntoken = 'theirs'\n\
         options = {{a = 1, b = 0.5, c = true, d = '7', e = 'eu'}}\n[[warm]]\nsource = 'w'",
        worker.url
    );
    sandbox.write("p.toml", settings);
    let server = sandbox.serve("--config p.toml --store memory://");
    sandbox
        .run_in_shell(server.ready["warmed"][0]["command"].as_str().unwrap())
        .exits(0)
        .prints(&sha256(&catalog()));
    let by_settings: Vec<_> = worker.requests.try_iter().collect();
    sandbox.run("warm --source w").exits(0);
    assert_eq!(worker.requests.try_iter().count(), 3);

    sandbox.set("PUBGATE_WORKER_TOKEN", "theirs");
    let options = r#"--option a=1 --option b=0.5 --option c=true --option d="7" --option e=eu"#;
    let command = format!(
        "publish --from-worker {} --catalog remote --wire vgi.v2/2.2 -n shop --scope s {options}",
        worker.url
    );
    assert_eq!(sandbox.json(&command)["revision"], sha256(&catalog()));
    let (head, attach) = worker.requests.try_recv().unwrap();
    assert!(head.contains("Bearer theirs") && by_settings[0].0.contains("Bearer theirs"));
    assert!(holds(&attach, "remote") && attach == by_settings[0].1);
}
