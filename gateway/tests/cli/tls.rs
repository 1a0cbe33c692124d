//! Both listeners under TLS, with a private certificate authority.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::harness::{Sandbox, eventually};

/// Writes the authority to `{name}.pem`, and its certificate for `host` to `tls.crt` and `tls.key`.
fn issue(sandbox: &Sandbox, name: &str, host: &str) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, name);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate =
        CertificateParams::new([host.to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    sandbox.write(&format!("{name}.pem"), authority.pem());
    sandbox.write("tls.crt", certificate.pem());
    sandbox.write("tls.key", key.serialize_pem());
}

fn secured(host: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    issue(&sandbox, "ca", host);
    sandbox.set("PUBGATE_SERVER__TLS__CERT_FILE", "tls.crt");
    sandbox.set("PUBGATE_SERVER__TLS__KEY_FILE", "tls.key");
    sandbox
}

#[test]
fn a_catalog_goes_in_and_out_over_tls_for_those_who_trust_the_authority() {
    let mut sandbox = secured("127.0.0.1");
    let server = sandbox.serve("");
    assert!(
        server.url().starts_with("https://")
            && server.ready["internal_url"].as_str().unwrap().starts_with("https://")
    );
    sandbox.run("health").exits(1).says("does not answer");
    sandbox.run("publish shop.toml -n shop --scope s --ca-file ca.pem").exits(0);
    sandbox.set("PUBGATE_CA_FILE", "ca.pem");
    assert_eq!(sandbox.command("fetch shop -o -").output().unwrap().stdout, sandbox.envelope());
    sandbox.run(&format!("health --url {}", server.url().replace("https", "http"))).exits(1);
}

#[test]
fn a_renewed_certificate_takes_over_and_a_broken_one_does_not() {
    let mut sandbox = secured("127.0.0.1");
    let server = sandbox.serve("--store memory://");
    sandbox.write("tls.key", KeyPair::generate().unwrap().serialize_pem());
    sandbox.run("serve --check").exits(1).says("tls.key does not go with tls.crt");
    eventually(|| server.log().contains("keeping the TLS certificate in use"));
    sandbox.run("health --ca-file ca.pem").exits(0);

    issue(&sandbox, "next", "127.0.0.1");
    eventually(|| server.log().matches("loaded a new TLS certificate").count() == 2);
    sandbox.run("list --ca-file next.pem").exits(0);
    sandbox.run("health --ca-file next.pem").exits(0);
    sandbox.run("health --ca-file ca.pem").exits(1);
}

#[test]
fn a_gateway_whose_certificate_has_only_its_public_name_still_warms_and_passes_its_health_check() {
    let mut sandbox = secured("pubgate.invalid");
    sandbox.write("p.toml", "urls.base = 'https://pubgate.invalid'\nwarm = [{namespace = 'shop', scope = 's', file = 'shop.toml'}]");
    let server = sandbox.serve("--config p.toml");
    assert!(
        server.ready["warmed"][0]["command"]
            .as_str()
            .unwrap()
            .contains("--url https://pubgate.invalid ")
    );
    sandbox.set("PUBGATE_URL", "");
    sandbox.set("PUBGATE_SERVER__LISTEN", server.url().strip_prefix("https://").unwrap());
    sandbox.run("health").exits(0);
}
