//! The commands that need no gateway.

use std::process::Stdio;

use serde_json::json;

use crate::harness::{Ran, SHOP, Sandbox, refused_envelope, sha256};

#[test]
fn a_description_and_its_envelope_in_any_compression_are_the_same_catalog() {
    let sandbox = Sandbox::new();
    let envelope = sandbox.envelope();
    sandbox
        .run("build shop.toml -o a.arrow.zst")
        .exits(0)
        .prints("Wrote a.arrow.zst: vgi.v3/3.2, version 1");
    sandbox.run("build shop.toml -o a.arrow.gz").exits(0);
    assert_eq!(zstd::decode_all(&sandbox.read("a.arrow.zst")[..]).unwrap(), envelope);
    assert_eq!(sandbox.command("build shop.toml -o -").output().unwrap().stdout, envelope);
    sandbox.write("misnamed", sandbox.read("a.arrow.gz"));
    sandbox.write("WINDOWS.TOML", format!("\u{feff}{}", SHOP.replace('\n', "\r\n")));
    for file in ["shop.toml", "shop.arrow", "a.arrow.zst", "a.arrow.gz", "misnamed", "WINDOWS.TOML"]
    {
        let result = sandbox.json(&format!("check {file}"));
        assert_eq!(
            (&result["valid"], &result["sha256"]),
            (&json!(true), &json!(sha256(&envelope))),
            "{file}"
        );
    }
    assert!(!sandbox.path("pubgate-data").exists());
}

#[test]
fn check_names_the_rule_the_place_and_the_remedy() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.arrow.zst", refused_envelope());
    let ran = sandbox.run("check bad.arrow.zst").exits(1);
    ran.prints("error[")
        .prints("--> bad.arrow.zst")
        .prints("= help: ")
        .prints("is not a valid catalog: ");
    let result = sandbox.run("check bad.arrow.zst --json").exits(1).json();
    assert_eq!(result["valid"], false);
    assert!(result["findings"][0]["constraint_id"].is_string(), "{result}");
    sandbox.run("inspect bad.arrow.zst").exits(0).prints("PRIMARY KEY");

    sandbox
        .write("typo.toml", "[[table]]\nname = 't'\ncolumns = [{ name = 'a', type = 'INTGER' }]\n");
    sandbox.run("check typo.toml").exits(1).prints("typo.toml:3:");
    assert_eq!(sandbox.run("check typo.toml --json").json()["findings"][0]["line"], 3);
}

#[test]
fn a_file_that_is_no_catalog_gets_a_reason() {
    let mut sandbox = Sandbox::new();
    let envelope = sandbox.envelope();
    sandbox.write("empty.arrow", "");
    sandbox.write("cut.arrow", &envelope[..envelope.len() / 2]);
    sandbox.write("cut.zst", &refused_envelope()[..100]);
    sandbox.write("utf16.toml", [0xff, 0xfe, b'a', 0]);
    sandbox.write("bomb.zst", zstd::encode_all(&vec![0; 2 << 20][..], 1).unwrap());
    sandbox.set("PUBGATE_LIMITS__RAW_BYTES", "1MiB");
    sandbox.run("check empty.arrow").exits(1).prints("error[");
    sandbox.run("inspect cut.arrow").exits(1).says("error[");
    sandbox.run("check shop.arrow --wire vgi.v2/2.2").exits(1).prints("error[");
    sandbox.run("check cut.zst").exits(1).says("cannot read cut.zst");
    sandbox.run("check utf16.toml").exits(1).says("save it as UTF-8");
    sandbox.run("check bomb.zst").exits(1).says("larger than limits.raw_bytes");
    let failure = sandbox.run("check nowhere --json").exits(1).json();
    assert!(failure["error"].as_str().unwrap().starts_with("cannot read nowhere"));
}

#[test]
fn a_build_that_fails_leaves_every_file_as_it_was() {
    let sandbox = Sandbox::new();
    let envelope = sandbox.envelope();
    sandbox.write("broken.toml", "[[table]");
    sandbox.run("build broken.toml -o shop.arrow").exits(1).says("broken.toml:1:");
    sandbox.run("build shop.toml -o shop.toml").exits(2);
    sandbox.run("build shop.arrow -o other.arrow").exits(2).says("is an envelope already");
    assert_eq!((sandbox.read("shop.arrow"), sandbox.read("shop.toml")), (envelope, SHOP.into()));
}

#[test]
fn inspect_draws_the_catalog_in_sqls_words() {
    let sandbox = Sandbox::new();
    let tree = sandbox.run("inspect shop.toml --match ORDERS").exits(0).stdout;
    assert_eq!(
        tree.split_once('\n').unwrap().1,
        "\
1 schema, 2 tables, 1 view, 1 macro, 1 index
└── schema main
    ├── table orders
    │   ├── id           BIGINT NOT NULL
    │   ├── customer_id  BIGINT NOT NULL
    │   ├── quantity     INTEGER
    │   ├── unit_cents   BIGINT
    │   ├── total_cents  BIGINT GENERATED AS (quantity * unit_cents)
    │   ├── status       VARCHAR DEFAULT 'new'
    │   ├── PRIMARY KEY (id)
    │   ├── FOREIGN KEY (customer_id) REFERENCES customers (id)
    │   └── CHECK (quantity > 0)
    ├── view open_orders AS SELECT * FROM orders WHERE status = 'new'
    └── index orders_by_customer ON orders (customer_id)
"
    );
    let legacy = sandbox.run("inspect shop.toml --wire vgi.v2/2.2").exits(0);
    legacy
        .prints("email    VARCHAR NOT NULL")
        .prints("UNIQUE (email)")
        .prints("with_tax(cents, rate := 0.2) AS");
    let customers = &sandbox.json("inspect shop.toml")["schemas"][0]["tables"][0];
    assert_eq!(customers["columns"][2]["type"], "STRUCT(street VARCHAR, city VARCHAR)");
}

#[test]
fn a_catalogs_text_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new();
    let hostile = r"a\u001b[2J\u009b\u202e\nb";
    let table = format!(
        "[[table]]\nname = \"{hostile}\"\ncomment = \"{hostile}\"\ncolumns = [{{ name = 'c', type = 'INT' }}]\n"
    );
    sandbox.write("one.toml", &table);
    sandbox.write("twice.toml", table.repeat(2));
    for command in
        ["inspect one.toml", "inspect one.toml --json", "check twice.toml", "inspect twice.toml"]
    {
        let Ran { stdout, stderr, .. } = sandbox.run(command);
        let shown = stdout + &stderr;
        assert!(
            shown.contains("[2J") && !shown.contains(['\u{1b}', '\u{9b}', '\u{202e}']),
            "{shown:?}"
        );
        assert!(!shown.contains("\nb"), "{shown}");
    }
    assert_eq!(
        sandbox.json("inspect one.toml")["schemas"][0]["tables"][0]["name"],
        "a\u{1b}[2J\u{9b}\u{202e}\nb"
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    for command in ["inspect shop.toml", "check shop.toml --json", "completions zsh", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            Ran::of(sandbox.command(command).stdout(Stdio::from(writer))).exits(0).stderr,
            ""
        );
    }
}

#[test]
fn token_grants_all_scopes_for_an_hour_unless_told_otherwise() {
    let mut sandbox = Sandbox::new();
    let secret = "1".repeat(32);
    sandbox.set("PUBGATE_AUTH__SECRET", &secret);
    let claims = |more: &str| {
        let token = sandbox
            .run(&format!("token --subject ci --namespace shop --actions read,publish {more}"))
            .exits(0)
            .stdout;
        let mut rules = jsonwebtoken::Validation::default();
        rules.set_audience(&["pubgate"]);
        rules.set_issuer(&["pubgate"]);
        let key = jsonwebtoken::DecodingKey::from_secret(secret.as_bytes()).unwrap();
        let claims: serde_json::Value =
            jsonwebtoken::decode(token.trim(), &key, &rules).unwrap().claims;
        (
            claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap(),
            claims["pubgate"].clone(),
        )
    };
    let grant =
        |scopes| json!([{"namespace": "shop", "actions": ["read", "publish"], "scopes": scopes}]);
    assert_eq!(claims(""), (3600, grant(json!(["*"]))));
    assert_eq!(claims("--scope a,b --scope c* --ttl 2d"), (172_800, grant(json!(["a,b", "c*"]))));
    assert_eq!(claims("--attachments-only").1[0].get("scopes"), None);
    assert!(!sandbox.path("pubgate-data").exists());
}

#[test]
fn usage_errors_exit_with_2() {
    let sandbox = Sandbox::new();
    for (command, says) in [
        ("", "Getting started"),
        ("pubish", "publish"),
        ("check shop.toml --wire 9", "vgi.v3/3.2"),
        ("serve --listen 8470", "not an IP address and port"),
        ("token --subject s --namespace n --actions write", "possible values"),
        ("token --subject s --namespace n --actions read --ttl 5", "give a unit"),
        ("publish shop.toml -n shop", "--scope NAME"),
        ("publish shop.toml -n ../shop --scope s", "`namespace` must be"),
        ("publish --from-worker http://127.0.0.1:0 -n shop --scope s", "--wire"),
        ("fetch", "name a namespace"),
        ("fetch shop --url 127.0.0.1:0", "--url is not a URL"),
        ("invalidate shop", "--key <HEX>|--scope"),
        ("warm shop --scope s", "--revision and --version"),
    ] {
        assert_eq!(sandbox.run(command).exits(2).says(says).stdout, "", "{command}");
    }
}

#[test]
fn inspect_shows_the_defaults_of_a_function() {
    let sandbox = Sandbox::new();
    let parameters = "[{ name = 'a', type = 'INT' }, { name = 'b', type = 'INT', default = 2 }]";
    let function = format!("[[function]]\nname = 'f'\nreturns = 'INT'\nparameters = {parameters}");
    sandbox.write("f.toml", function);
    sandbox.run("inspect f.toml").exits(0).prints("(a INTEGER, b INTEGER := 2)");
}

#[test]
fn sql_that_cannot_be_meant_is_refused_in_sql_terms() {
    let sandbox = Sandbox::new();
    let table = |column| format!("[[table]]\nname = 't'\ncolumns = [{{ name = 'c', {column} }}]");
    for (text, says) in [
        (table(r#"type = 'TEXT', default = "'abc""#), "is not closed"),
        (table("type = 'DECIMAL(12,2)', check = 'c >= 0'"), "of type DECIMAL(12,2)"),
        ("[[view]]\nname = 'v'\nsql = 'create view v AS SELECT 1'".into(), "the query alone"),
    ] {
        sandbox.write("wrong.toml", text);
        sandbox.run("inspect wrong.toml").exits(1).says(says);
    }
}

#[test]
fn bash_completes_commands_from_the_script() {
    let sandbox = Sandbox::new();
    sandbox.write("script", sandbox.run("completions bash").exits(0).stdout);
    let complete = ". ./script; COMP_WORDS=(pubgate inv); COMP_CWORD=1; _pubgate pubgate inv pubgate; echo ${COMPREPLY[@]}";
    assert_eq!(sandbox.run_in_shell(complete).exits(0).stdout, "invalidate\n");
}
