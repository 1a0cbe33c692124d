//! Tests of parsing settings, and of the messages for invalid ones.

use std::fs;
use std::time::Duration;

use secrecy::ExposeSecret;

use super::*;

const SECRET: &str = "0123456789abcdef0123456789abcdef";

fn sources(variables: &[(&str, &str)]) -> Sources {
    let variables = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Sources { variables, ..Sources::default() }
}

fn load(text: &str, variables: &[(&str, &str)]) -> Result<Config, String> {
    let config =
        Config::merge(text, Path::new("etc/p.toml"), &sources(variables), Purpose::Serving);
    config.map_err(|error| error.to_string())
}

#[test]
fn with_nothing_set_the_documented_defaults_hold() {
    let Config { server, limits, cache, urls, retention, store, .. } = load("", &[]).unwrap();
    assert_eq!(
        format!("{} {}", server.listen, server.internal_listen),
        "127.0.0.1:8470 127.0.0.1:8471"
    );
    assert_eq!(
        [limits.raw_bytes, limits.stored_bytes, limits.in_flight_bytes],
        [128 << 20, 128 << 20, 512 << 20]
    );
    let durations =
        [cache.revalidate, urls.lifetime, urls.margin, retention.shared, retention.attachment];
    assert_eq!(durations.map(|duration| duration.as_secs()), [5, 3600, 60, 30 * 86_400, 86_400]);
    assert_eq!([server.idle_timeout, server.shutdown_delay].map(|it| it.as_secs()), [75, 0]);
    assert_eq!((cache.descriptors, cache.bytes), (None, 256 << 20));
    let directory = url::Url::parse(&store.settings.url).unwrap().to_file_path().unwrap();
    assert_eq!(directory, std::env::current_dir().unwrap().join("pubgate-data/store"));
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let text =
        "[server]\nlisten = '127.0.0.1:1'\ninternal_listen = '127.0.0.1:2'\nshutdown_grace = '3s'";
    let mut sources = sources(&[
        ("PUBGATE_SERVER__LISTEN", "127.0.0.1:4"),
        ("PUBGATE_SERVER__INTERNAL_LISTEN", "localhost:5"),
    ]);
    sources.flags.push(Flag {
        name: "--listen",
        setting: "server.listen",
        value: "[::1]:6".into(),
    });
    let server =
        Config::merge(text, Path::new("p.toml"), &sources, Purpose::Serving).unwrap().server;
    assert_eq!(
        (server.listen.port(), server.internal_listen.port(), server.shutdown_grace.as_secs()),
        (6, 5, 3)
    );
}

#[test]
fn variables_carry_sizes_durations_lists_and_lists_of_tables() {
    let text = "[workers.My-Shop]\nurl='http://w'\ncatalog='c'\nnamespace='n'\nscope='s'\nwire='vgi.v2/2.2'\n\
                [[warm]]\nnamespace = 'first'";
    let variables = [
        ("PUBGATE_LIMITS__RAW_BYTES", "1.5 MiB"),
        ("PUBGATE_URLS__LIFETIME", "1h 30m"),
        ("PUBGATE_GC__INTERVAL", "0"),
        ("PUBGATE_STORE__PROXY", "TRUE"),
        ("PUBGATE_FETCH__ALLOWED_HTTP_HOSTS", "MinIO, minio:9000,"),
        ("PUBGATE_WARM__10__NAMESPACE", "last"),
        ("PUBGATE_WARM__2__SOURCE", "My-Shop"),
        ("PUBGATE_WORKERS__MY_SHOP__TOKEN", "007"),
    ];
    let config = load(text, &variables).unwrap();
    assert_eq!(config.limits.raw_bytes, 3 << 19);
    assert_eq!(
        (config.urls.lifetime, config.gc.interval),
        (Duration::from_mins(90), Duration::ZERO)
    );
    assert!(config.store.proxy);
    assert_eq!(config.fetch.allowed_http_hosts, ["minio", "minio:9000"]);
    assert_eq!(
        format!("{:?}", config.warm),
        r#"[Namespace("first"), Source("My-Shop"), Namespace("last")]"#
    );
    assert_eq!(config.workers["My-Shop"].token.as_ref().unwrap().expose_secret(), "007");
}

#[test]
fn variables_of_the_client_of_tests_and_of_kubernetes_are_no_settings() {
    let names =
        ["URL", "TOKEN", "INTERNAL_URL", "CONFIG", "TEST_S3__URL", "PORT", "SERVER_PORT_8470_TCP"];
    for name in names.map(|name| format!("PUBGATE_{name}")) {
        assert_eq!(load("", &[(&name, "x"), ("PUBGATE_AUTH__SECRET", "")]).err(), None);
    }
}

#[test]
fn a_secret_that_looks_like_a_number_stays_as_typed() {
    for secret in ["0012345678901234567890123456789012", "1234567890123456789012345678901e5"] {
        let config = load("", &[("PUBGATE_AUTH__SECRET", secret)]).unwrap();
        assert_eq!(config.secret().unwrap().unwrap().expose_secret(), secret);
    }
    let digits = "1234567890".repeat(4);
    let config = load(&format!("auth.secret = {digits}"), &[]).unwrap();
    assert_eq!(config.auth.secret.unwrap().expose_secret(), digits);
}

#[test]
fn paths_start_from_the_file_that_holds_them_and_secrets_may_be_files() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("secret"), format!("\u{feff}{SECRET}\r\n")).unwrap();
    fs::write(path("keys"), format!("{SECRET}1\n\n{SECRET}2\n")).unwrap();
    let text = "\u{feff}auth.secret_file = 'secret'\r\nurls.signing_keys_file = 'keys'\r\nstore.url = './my store'\r\n\
                [[warm]]\r\nnamespace = 'a'\r\nscope = 's'\r\nfile = 'shop.toml'\r\n";
    fs::write(path("p.toml"), text).unwrap();
    let load = |variables| {
        Config::load(
            &Sources { file: Some(path("p.toml")), ..sources(variables) },
            Purpose::Serving,
        )
        .unwrap()
    };

    let config = load(&[]);
    assert_eq!(config.secret().unwrap().unwrap().expose_secret(), SECRET);
    assert_eq!(
        config.url_signing_keys().unwrap(),
        [1, 2].map(|n| format!("{SECRET}{n}").into_bytes())
    );
    assert_eq!(
        url::Url::parse(&config.store.settings.url).unwrap().to_file_path().unwrap(),
        path("my store")
    );
    assert!(matches!(&config.warm[..], [Warm::File(warm)] if warm.file == path("shop.toml")));
    assert_eq!(config.data_dir, Path::new("pubgate-data"));

    const OTHER: &str = "another secret, of 32 bytes or more";
    let config = load(&[("PUBGATE_AUTH__SECRET", OTHER), ("PUBGATE_WARM__0__FILE", "here.toml")]);
    assert_eq!(config.secret().unwrap().unwrap().expose_secret(), OTHER);
    assert!(matches!(&config.warm[..], [Warm::File(warm)] if warm.file == Path::new("here.toml")));
}

#[test]
fn each_bad_setting_is_named_with_its_remedy() {
    const ISSUER: &str = "store.url = 's3://b'\n[[auth.issuers]]\nissuer = 'https://id.example'\n";
    let issuer = |more: &str| format!("{ISSUER}{more}");
    let grant = |more: &str| format!("[[auth.grants]]\nsubject = 's'\n{more}");
    let wildcard = format!("auth.secret = '{SECRET}'\nserver.listen = '0.0.0.0:1'");
    #[rustfmt::skip]
    let cases: &[(&str, &str)] = &[
        ("[urls]\n\nlifetme = '1h'", "urls.lifetme (etc/p.toml:3): unknown setting; did you mean urls.lifetime?"),
        ("[limit]", "limit (etc/p.toml:1): unknown setting; did you mean limits?"),
        ("listen = '127.0.0.1:1'", "did you mean server.listen?"),
        ("[store]\npublic-endpoint = 'http://a'", "did you mean store.public_endpoint?"),
        ("zzz = 1", "zzz (etc/p.toml:1): unknown setting; docs/configuration.md lists them all"),
        ("[server\n", "etc/p.toml:1:8: not valid TOML"),
        ("log.level =\u{a0}'info'", "replace U+00A0 with a plain space or quote"),
        ("log.level = “info”", "replace U+201C"),
        (&format!("auth.secret = '{SECRET}\u{fffd}'"), "is not UTF-8 text"),
        ("server = 1", "write [server] above its settings"),
        ("[warm]\nnamespace = 'a'", "write [[warm]] above each entry"),
        ("cache.revalidate = 5", "cache.revalidate (etc/p.toml:1): \"5\" is not a duration; give a unit"),
        ("cache.revalidate = '5M'", "write m for minutes"),
        ("cache.revalidate = '0s'", "cache.revalidate (etc/p.toml:1): must be longer than zero"),
        ("cache.descriptors = 0", "cache.descriptors (etc/p.toml:1): must be 1 or more"),
        ("cache.descriptors = -1", "is not a whole number"),
        ("cache.descriptors = [1]", "takes a single value"),
        ("retention.shared = '9999y'", "the most is 100 years"),
        ("retention.history = 0", "retention.history (etc/p.toml:1): must be from 1"),
        ("limits.raw_bytes = 'big'", "is not a size such as"),
        ("limits.raw_bytes = '1GiB'", "limits.in_flight_bytes: must be at least limits.raw_bytes (1.0 GiB)"),
        ("urls.lifetime = '1m'", "urls.lifetime (etc/p.toml:1): 1m must be longer than urls.margin (1m)"),
        ("urls.lifetime = '8d'", "must be 7d or less"),
        ("urls.lifetime = '1d'", "retention.attachment: 1day must be longer than urls.lifetime"),
        ("retention.shared = '1h'", "retention.shared (etc/p.toml:1): 1h must be longer than urls.lifetime"),
        ("urls.base = 'example.com'", "is not a URL such as"),
        ("urls.base = 'https://a/?b'", "remove the part from ? or #"),
        ("server.listen = '8470'", "is not an IP address and port"),
        ("server.listen = '127.0.0.1:8471'", "server.internal_listen: is the same as server.listen"),
        ("server.internal_listen = '0.0.0.0:1'", "auth.secret: is needed to listen beyond loopback"),
        (&wildcard, "urls.base: is needed"),
        ("server.tls.cert_file = 'a'", "server.tls.key_file (etc/p.toml:1): is missing"),
        ("store.url = 'bucket'", "is not a store; give ./dir"),
        ("store.proxy = 'maybe'", "is neither true nor false"),
        ("auth.secret = 'short'", "auth.secret (etc/p.toml:1): is too short; it needs 32 bytes"),
        ("auth.secret_file = 'nowhere'", "auth.secret_file (etc/p.toml:1): cannot read etc/nowhere"),
        ("auth.secret = 'a'\nauth.secret_file = 'b'", "is also given as secret_file"),
        (&format!("auth.previous_secrets = '{SECRET}'"), "needs auth.secret"),
        ("[[auth.issuers]]\nissuer = 'https://id.example'", "urls.signing_keys: is needed"),
        ("[[auth.issuers]]\nissuer = 'http://id.example'", "give jwks_url or jwks_file"),
        ("[[auth.issuers]]\nissuer = 'pubgate'\njwks_file = 'k'", "use another name"),
        (&issuer("jwks_url = 'http://id.example/keys'"), "jwks_url (etc/p.toml:4): must be https"),
        (&issuer("max_key_age = '1s'"), "must be at least as long as refresh"),
        (&issuer("[[auth.issuers]]\nissuer = 'https://id.example'"), "auth.issuers[1].issuer (etc/p.toml:5): is listed twice"),
        (&issuer(&grant("namespace = 'a'\nactions = 'read'")), "auth.grants[0].issuer: \"pubgate\" is not configured"),
        (&grant("namespace = 'a'\nactions = ['write']"), "\"write\" is not one of read, publish, apply, admin"),
        (&grant("namespace = 'a*b'\nactions = 'read'"), "a trailing * matches a prefix"),
        (&grant("namespace = 'a'"), "auth.grants[0].actions: give one or more"),
        ("fetch.allowed_http_hosts = ['http://minio']", "with no scheme or path"),
        ("log.level = 'loud'", "is not one of off, error, warn, info, debug, trace"),
        ("otlp.sample_ratio = 2", "must be from 0 to 1"),
        ("[[warm]]\nsource = 'shop'", "there is no [workers.shop] section"),
        ("[[warm]]\nnamespace = 'a'\nfile = 'f'", "warm[0].scope (etc/p.toml:1): is missing"),
        ("[[warm]]\nnamespace = 'a'\nscope = 's'", "warm[0].scope (etc/p.toml:3): needs a file"),
        ("[[warm]]\nnamespace = 'a/b'", "warm[0].namespace (etc/p.toml:2): `namespace` must be"),
        ("[workers.w]\nurl = 'http://w'\nwire = 'v9'", "workers.w.wire (etc/p.toml:3): "),
    ];
    for (text, expected) in cases {
        let said = load(text, &[]).err().unwrap_or_default();
        assert!(said.contains(expected), "{text}\nsaid: {said}\nexpected: {expected}");
    }
}

#[test]
fn a_misspelt_variable_is_answered_with_a_variable() {
    assert_eq!(
        load("", &[("PUBGATE_STORE__ENDPIONT", "x"), ("PUBGATE_STORE_URL", "memory://")])
            .unwrap_err(),
        "2 bad settings:\n  \
         store.endpiont (variable PUBGATE_STORE__ENDPIONT): unknown setting; did you mean PUBGATE_STORE__ENDPOINT?\n  \
         variable PUBGATE_STORE_URL: two underscores follow a section's name; write PUBGATE_STORE__URL"
    );
}

#[test]
fn no_message_and_no_debug_output_shows_a_secret() {
    for text in [
        "auth.secret = 'hunter2'",
        "auth.secret = hunter2",
        "auth.secrte = 'hunter2'",
        "store.endpoint = 'http://me:hunter2@host'",
    ] {
        assert!(!load(text, &[]).unwrap_err().contains("hunter2"), "{text}");
    }
    let variables = ["PUBGATE_AUTH__SECRET", "PUBGATE_URLS__SIGNING_KEYS", "AWS_SECRET_ACCESS_KEY"];
    let config = load("", &variables.map(|name| (name, SECRET))).unwrap();
    assert!(!format!("{config:?}").contains(SECRET));
}

#[test]
fn the_internal_listener_shares_the_certificate_unless_told_otherwise() {
    let internal = |more: &str| {
        let text = format!("[server]\ntls = {{cert_file = 'a', key_file = 'b'}}\n{more}");
        load(&text, &[]).unwrap().server.internal_tls.map(|tls| tls.cert_file)
    };
    assert_eq!(internal(""), Some("etc/a".into()));
    assert_eq!(internal("internal_tls = {cert_file = 'c', key_file = 'd'}"), Some("etc/c".into()));
    assert_eq!(internal("internal_tls.enabled = false"), None);
}

#[test]
fn plain_http_is_followed_only_to_hosts_that_the_settings_name() {
    let text = "store = {url = 's3://b', endpoint = 'http://minio:9000'}\nfetch.allowed_http_hosts = 'cache'";
    let policy = load(text, &[]).unwrap().fetch_policy();
    let allowed = ["http://minio:9000/b", "http://cache/x", "http://other/x"]
        .map(|url| policy.check(url).is_ok());
    assert_eq!(allowed, [true, true, false]);
}

#[test]
fn racing_starts_generate_one_private_secret() {
    let folder = tempfile::tempdir().unwrap();
    let data_dir = folder.path().join("new/data");
    let config = load("", &[("PUBGATE_DATA_DIR", data_dir.to_str().unwrap())]).unwrap();
    assert!(config.existing_secret().unwrap().is_none());
    let start = std::sync::Barrier::new(8);
    let generate = || {
        start.wait();
        config.secret().unwrap().unwrap().expose_secret().to_owned()
    };
    let secrets = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(generate)).map(|one| one.join().unwrap())
    });
    let stored = fs::read_to_string(config.secret_path()).unwrap();
    assert_eq!(secrets, [stored.trim(); 8]);
    assert_eq!(fs::read_dir(&data_dir).unwrap().count(), 1);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(config.secret_path()).unwrap()) & 0o777,
        0o600
    );
}

#[test]
fn the_manual_names_every_setting() {
    let manual = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/configuration.md");
    let manual = fs::read_to_string(manual).unwrap();
    let text = "workers.w = {}\nwarm = [{}, {file = 'f'}]\nauth = {issuers = [{}], grants = [{}]}\nquotas = [{}]";
    let log = reader::Log::default();
    Config::read(&tree::parse(text, Path::new("")).unwrap(), &log, &BTreeMap::new());
    let names = log.names();
    assert!(names.len() > 80);
    for name in &names {
        let is_section = names.iter().any(|other| {
            other.starts_with(&format!("{name}.")) || other.starts_with(&format!("{name}["))
        });
        let key = name.rsplit('.').next().unwrap();
        let inline = key
            .strip_suffix("_file")
            .filter(|key| names.contains(&name.replace(&format!("{key}_file"), key)));
        assert!(is_section || manual.contains(&format!("{}`", inline.unwrap_or(key))), "{name}");
    }
}
