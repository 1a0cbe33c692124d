//! Tests of external issuers, which a server on loopback simulates.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use axum::{Json, Router};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use parking_lot::Mutex;

use super::*;
use crate::auth::keys::COOLDOWN;
use crate::config::Action::{Admin, Read};

const FORGED: &str = "the token is not signed by a current key of its issuer";

struct Key {
    header: Header,
    private: EncodingKey,
}

impl Key {
    fn new(algorithm: Algorithm, id: &str) -> Self {
        let pem = |kind| rcgen::KeyPair::generate_for(kind).unwrap().serialize_pem();
        let private = match algorithm {
            Algorithm::ES256 => {
                EncodingKey::from_ec_pem(pem(&rcgen::PKCS_ECDSA_P256_SHA256).as_bytes())
            }
            Algorithm::EdDSA => {
                let pair = aws_lc_rs::signature::Ed25519KeyPair::generate().unwrap();
                Ok(EncodingKey::from_ed_der(pair.to_pkcs8v1().unwrap().as_ref()))
            }
            Algorithm::RS256 => {
                let der = rsa::KeyPair::generate(rsa::KeySize::Rsa2048).unwrap().as_der().unwrap();
                EncodingKey::from_rsa_pem(
                    rcgen::KeyPair::try_from(der.as_ref()).unwrap().serialize_pem().as_bytes(),
                )
            }
            _ => EncodingKey::from_secret(SECRET.as_bytes()),
        };
        Self {
            header: Header { kid: Some(id.into()), ..Header::new(algorithm) },
            private: private.unwrap(),
        }
    }

    fn es256(id: &str) -> Self {
        Self::new(Algorithm::ES256, id)
    }

    fn jwk(&self) -> Value {
        let mut jwk = Jwk::from_encoding_key(&self.private, self.header.alg).unwrap();
        jwk.common.key_id.clone_from(&self.header.kid);
        json!(jwk)
    }

    fn sign(&self, issuer: &str, changes: Value) -> String {
        jsonwebtoken::encode(&self.header, &claims(issuer, changes), &self.private).unwrap()
    }
}

#[derive(Default)]
struct CachedDescriptor {
    discovery: Value,
    /// `None` makes the issuer unavailable.
    keys: Option<Vec<Value>>,
    readings: usize,
    authorization: Option<String>,
}

struct Issuer {
    url: String,
    served: Arc<Mutex<CachedDescriptor>>,
}

impl Issuer {
    async fn start(keys: &[&Key]) -> Self {
        type Shared = State<Arc<Mutex<CachedDescriptor>>>;
        let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", socket.local_addr().unwrap());
        let discovery = json!({"issuer": url, "jwks_uri": format!("{url}/keys")});
        let issuer = Self {
            url,
            served: Arc::new(Mutex::new(CachedDescriptor {
                discovery,
                ..CachedDescriptor::default()
            })),
        };
        issuer.publish(keys);
        let discovery = async |State(served): Shared| Json(served.lock().discovery.clone());
        let keys = async |State(served): Shared, headers: HeaderMap| {
            let mut served = served.lock();
            served.readings += 1;
            served.authorization =
                headers.get("authorization").map(|value| value.to_str().unwrap().into());
            served
                .keys
                .as_ref()
                .map(|keys| Json(json!({"keys": keys})))
                .ok_or(StatusCode::BAD_GATEWAY)
        };
        let routes = Router::new()
            .route("/.well-known/openid-configuration", get(discovery))
            .route("/keys", get(keys));
        tokio::spawn(axum::serve(socket, routes.with_state(issuer.served.clone())).into_future());
        issuer
    }

    fn publish(&self, keys: &[&Key]) {
        self.served.lock().keys = Some(keys.iter().map(|key| key.jwk()).collect());
    }

    fn readings(&self) -> usize {
        self.served.lock().readings
    }

    fn settings(&self, more: &str) -> String {
        format!("[[auth.issuers]]\nissuer = '{}'\n{more}\n", self.url)
    }

    fn token(&self, key: &Key) -> String {
        key.sign(&self.url, json!({}))
    }
}

#[tokio::test]
async fn each_algorithm_verifies_by_discovery_by_url_and_by_file() {
    let keys = [Key::new(Algorithm::RS256, "r"), Key::es256("e"), Key::new(Algorithm::EdDSA, "d")];
    let issuer = Issuer::start(&keys.each_ref()).await;
    issuer
        .served
        .lock()
        .keys
        .as_mut()
        .unwrap()
        .insert(0, json!({"kty": "AKP", "alg": "ML-DSA-44"}));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!({"keys": issuer.served.lock().keys}).to_string()).unwrap();
    let by_url = format!("jwks_url = '{}/keys'", issuer.url);
    for source in ["", &by_url, &format!("jwks_file = '{}'", file.path().display())] {
        let (authenticator, _) = authenticator(&issuer.settings(source));
        for key in &keys {
            assert_eq!(outcome(&authenticator, &issuer.token(key)).await, "accepted", "{source}");
        }
    }
    assert_eq!(issuer.readings(), 2);
}

#[tokio::test]
async fn a_key_vouches_only_for_its_own_issuer_audience_and_purpose() {
    let (ours, theirs) = (Key::es256("1"), Key::es256("1"));
    let (symmetric, encrypting) = (Key::new(Algorithm::HS256, "h"), Key::es256("enc"));
    let (issuer, other) =
        (Issuer::start(&[&ours, &symmetric, &encrypting]).await, Issuer::start(&[&theirs]).await);
    issuer.served.lock().keys.as_mut().unwrap()[2]["use"] = "enc".into();
    let (authenticator, _) =
        authenticator(&(issuer.settings("") + &other.settings("audience = ['a', 'b']")));
    for (token, expected) in [
        (issuer.token(&ours), "accepted"),
        (theirs.sign(&other.url, json!({"aud": "b"})), "accepted"),
        (
            other.token(&theirs),
            "the token's audience (`aud`) is not the issuer's `audience` setting",
        ),
        (ours.sign(&issuer.url, json!({"exp": START})), "the token has expired; get a new one"),
        (issuer.token(&theirs), FORGED),
        (ours.sign("pubgate", json!({})), FORGED),
        (issuer.token(&symmetric), FORGED),
        (issuer.token(&encrypting), FORGED),
    ] {
        assert_eq!(outcome(&authenticator, &token).await, expected, "{token}");
    }
}

#[tokio::test]
async fn grants_come_from_settings_and_from_the_claim_only_where_it_is_trusted() {
    let key = Key::es256("1");
    let issuer = Issuer::start(&[&key]).await;
    let grant = format!(
        "[[auth.grants]]\nissuer = '{}'\nsubject = 'system:serviceaccount:shop:*'\nnamespace = 'shop'\nactions = ['read']",
        issuer.url
    );
    let claim = json!([{"namespace": "*", "actions": ["admin"]}]);
    for trusted in [false, true] {
        let (authenticator, _) =
            authenticator(&issuer.settings(&format!("trust_grants_claim = {trusted}\n{grant}")));
        for (subject, granted) in
            [("system:serviceaccount:shop:web", true), ("system:serviceaccount:hr:web", false)]
        {
            let token = key.sign(&issuer.url, json!({"sub": subject, "pubgate": claim}));
            let caller = authenticator.authenticate(&token).await.unwrap();
            assert_eq!(
                (caller.may(Read, "shop"), caller.may_everywhere(Admin)),
                (granted, trusted)
            );
        }
        let namesake = Key::new(Algorithm::HS256, "h")
            .sign("pubgate", json!({"sub": "system:serviceaccount:shop:web"}));
        assert!(!authenticator.authenticate(&namesake).await.unwrap().may(Read, "shop"));
    }
}

#[tokio::test]
async fn unknown_key_ids_cost_one_reading_a_cooldown_and_that_finds_a_new_key() {
    let (old, new) = (Key::es256("old"), Key::es256("new"));
    let issuer = Issuer::start(&[&old]).await;
    let (authenticator, clock) = authenticator(&issuer.settings(""));
    let strangers: Vec<_> = (0..20).map(|id| issuer.token(&Key::es256(&id.to_string()))).collect();
    for readings in [1, 2] {
        let verdicts =
            futures::future::join_all(strangers.iter().map(|token| outcome(&authenticator, token)));
        assert_eq!((verdicts.await, issuer.readings()), (vec![FORGED; 20], readings));
        clock.advance(COOLDOWN.num_seconds());
    }
    let remembered = issuer.token(&old);
    assert_eq!(outcome(&authenticator, &remembered).await, "accepted");
    issuer.publish(&[&new]);
    assert_eq!(outcome(&authenticator, &issuer.token(&new)).await, "accepted");
    assert_eq!((outcome(&authenticator, &remembered).await, issuer.readings()), (FORGED, 3));
}

#[tokio::test]
async fn a_withdrawn_key_takes_its_remembered_tokens_with_it_at_the_next_refresh() {
    let key = Key::es256("1");
    let issuer = Issuer::start(&[&key]).await;
    let (authenticator, clock) = authenticator(&issuer.settings("refresh = '1m'"));
    let token = issuer.token(&key);
    assert_eq!(outcome(&authenticator, &token).await, "accepted");
    issuer.publish(&[]);
    clock.advance(59);
    assert_eq!((outcome(&authenticator, &token).await, issuer.readings()), ("accepted", 1));
    clock.advance(1);
    assert_eq!((outcome(&authenticator, &token).await, issuer.readings()), (FORGED, 2));
}

#[tokio::test]
async fn through_an_outage_known_keys_serve_for_a_bounded_time_and_nothing_is_called_forged() {
    let key = Key::es256("1");
    let issuer = Issuer::start(&[&key]).await;
    let (authenticator, clock) = authenticator(&issuer.settings(""));
    let token = issuer.token(&key);
    assert_eq!(outcome(&authenticator, &token).await, "accepted");
    issuer.served.lock().keys = None;
    clock.advance(3599);
    assert_eq!(outcome(&authenticator, &token).await, "accepted");
    assert_eq!(outcome(&authenticator, &issuer.token(&Key::es256("2"))).await, "unavailable");
    clock.advance(1);
    assert_eq!((outcome(&authenticator, &token).await, issuer.readings()), ("unavailable", 2));
    issuer.publish(&[&key]);
    clock.advance(COOLDOWN.num_seconds());
    assert_eq!(outcome(&authenticator, &token).await, "accepted");
}

#[tokio::test]
async fn a_discovery_document_of_another_issuer_is_not_believed() {
    let key = Key::es256("1");
    let issuer = Issuer::start(&[&key]).await;
    issuer.served.lock().discovery["issuer"] = "https://other.example".into();
    let (authenticator, _) = authenticator(&issuer.settings(""));
    assert_eq!(
        (outcome(&authenticator, &issuer.token(&key)).await, issuer.readings()),
        ("unavailable", 0)
    );
}

#[tokio::test]
async fn the_token_file_goes_only_to_the_origin_that_the_settings_name() {
    let key = Key::es256("1");
    let (issuer, elsewhere) = (Issuer::start(&[&key]).await, Issuer::start(&[&key]).await);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "account\n").unwrap();
    let (authenticator, clock) =
        authenticator(&issuer.settings(&format!("token_file = '{}'", file.path().display())));
    assert_eq!(outcome(&authenticator, &issuer.token(&key)).await, "accepted");
    assert_eq!(issuer.served.lock().authorization.as_deref(), Some("Bearer account"));
    issuer.served.lock().discovery["jwks_uri"] = format!("{}/keys", elsewhere.url).into();
    clock.advance(300);
    assert_eq!(outcome(&authenticator, &issuer.token(&key)).await, "accepted");
    assert_eq!((elsewhere.readings(), elsewhere.served.lock().authorization.clone()), (1, None));
}

#[tokio::test]
async fn a_key_that_is_newer_than_the_last_reading_is_not_called_forged() {
    let (old, new) = (Key::es256("old"), Key::es256("new"));
    let issuer = Issuer::start(&[&old]).await;
    let (authenticator, clock) = authenticator(&issuer.settings(""));
    assert_eq!(outcome(&authenticator, &issuer.token(&old)).await, "accepted");
    issuer.publish(&[&old, &new]);
    clock.advance(3);
    let refusal = authenticator.authenticate(&issuer.token(&new)).await.unwrap_err();
    assert_eq!(refusal, AuthError::KeyUnknown(std::time::Duration::from_secs(7)));
    clock.advance(7);
    assert_eq!(
        (outcome(&authenticator, &issuer.token(&new)).await, issuer.readings()),
        ("accepted", 2)
    );
}
