//! Tokens signed with `auth.secret`, and grants.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use chrono::TimeDelta;
use jsonwebtoken::{Algorithm, EncodingKey, Header};

use super::*;
use crate::auth::mint;
use crate::config::Action::{Admin, Apply, Publish, Read};
use crate::config::{Grant, Pattern};

fn signed(header: &Header, secret: &str, changes: Value) -> String {
    let key = EncodingKey::from_secret(secret.as_bytes()).unwrap();
    jsonwebtoken::encode(header, &claims("pubgate", changes), &key).unwrap()
}

fn token(changes: Value) -> String {
    signed(&Header::default(), SECRET, changes)
}

#[tokio::test]
async fn each_bad_token_is_refused_for_its_own_reason() {
    let (authenticator, _) = authenticator("");
    let encoded = |json: Value| BASE64_URL_SAFE_NO_PAD.encode(json.to_string());
    let good = token(json!({}));
    let parts: Vec<_> = good.split('.').collect();
    let critical = Header { crit: Some(vec!["b64".into()]), ..Header::default() };
    for (token, expected) in [
        (good.clone(), "accepted"),
        (token(json!({"aud": ["other", "pubgate"], "exp": START as f64 + 0.5})), "accepted"),
        (token(json!({"nbf": START + 5})), "accepted"),
        (String::new(), "not a signed JWT"),
        ("a.b.c".into(), "not a signed JWT"),
        (format!("{}.{}.", encoded(json!({"alg": "none"})), parts[1]), "not a signed JWT"),
        (format!("{}.{}.", parts[0], parts[1]), "not signed by"),
        (
            format!("{}.{}.{}", encoded(json!({"alg": "RS256"})), parts[1], parts[2]),
            "not signed by",
        ),
        (
            format!(
                "{}.{}.{}",
                parts[0],
                encoded(claims("pubgate", json!({"sub": "root"}))),
                parts[2]
            ),
            "not signed by",
        ),
        (signed(&Header::default(), &SECRET.to_uppercase(), json!({})), "not signed by"),
        (signed(&Header::new(Algorithm::HS512), SECRET, json!({})), "not signed by"),
        (signed(&critical, SECRET, json!({})), "unknown extension"),
        (token(json!({"exp": START})), "expired"),
        (token(json!({"exp": null})), "no expiry"),
        (token(json!({"exp": "never"})), "not a signed JWT"),
        (token(json!({"nbf": START + 60})), "not valid yet"),
        (token(json!({"iss": "other"})), "issuer (`iss`)"),
        (token(json!({"iss": null})), "issuer (`iss`)"),
        (token(json!({"aud": "other"})), "audience"),
        (token(json!({"aud": null})), "audience"),
        (token(json!({"sub": ""})), "no subject"),
        (token(json!({"sub": null})), "no subject"),
        (token(json!({"pubgate": "everything"})), "`pubgate` claim"),
        (token(json!({"padding": "x".repeat(16 << 10)})), "longer than"),
    ] {
        let said = outcome(&authenticator, &token).await;
        assert!(said.contains(expected), "{token:.300}: {said}");
    }
}

#[tokio::test]
async fn a_minted_token_is_remembered_until_the_moment_it_expires() {
    let (authenticator, clock) = authenticator("");
    let grant =
        Grant { namespace: Pattern::everything(), actions: vec![Admin], scopes: Vec::new() };
    let token = mint(
        &SECRET.into(),
        "id",
        "ci",
        &[grant],
        clock.now(),
        clock.now() + TimeDelta::seconds(60),
    )
    .unwrap();
    let first = authenticator.authenticate(&token).await.unwrap();
    assert_eq!(
        (&*first.issuer, &*first.subject, first.may_everywhere(Admin)),
        ("pubgate", "ci", true)
    );
    clock.advance_millis(59_999);
    assert!(Arc::ptr_eq(&first, &authenticator.authenticate(&token).await.unwrap()));
    clock.advance_millis(1);
    assert!(outcome(&authenticator, &token).await.contains("expired"));
}

#[tokio::test]
async fn a_token_refused_as_early_is_accepted_once_its_time_comes() {
    let (authenticator, clock) = authenticator("");
    let token = token(json!({"nbf": START + 60}));
    assert_ne!(outcome(&authenticator, &token).await, "accepted");
    clock.advance(60);
    assert_eq!(outcome(&authenticator, &token).await, "accepted");
}

#[tokio::test]
async fn a_previous_secret_still_verifies() {
    let previous = SECRET.to_uppercase();
    let (authenticator, _) = authenticator(&format!("auth.previous_secrets = ['{previous}']"));
    assert_eq!(
        outcome(&authenticator, &signed(&Header::default(), &previous, json!({}))).await,
        "accepted"
    );
}

#[tokio::test]
async fn one_grant_must_cover_action_namespace_and_scope_together() {
    let (authenticator, _) = authenticator("");
    let grants = json!([
        {"namespace": "shop", "actions": ["publish"], "scopes": ["public", "team-*"]},
        {"namespace": "hr-*", "actions": ["read", "teleport"]},
        {"namespace": "*", "actions": ["apply"], "scopes": ["staging"]},
        {"namespace": "ops", "actions": ["admin"], "scopes": null},
    ]);
    let caller = authenticator.authenticate(&token(json!({"pubgate": grants}))).await.unwrap();
    for (action, namespace, scope, expected) in [
        (Publish, "shop", Some("public"), true),
        (Read, "shop", Some("team-a"), true),
        (Read, "shop", None, true),
        (Read, "shop", Some("publicity"), false),
        (Read, "shop", Some("*"), false),
        (Read, "shop", Some("staging"), false),
        (Read, "Shop", None, false),
        (Read, "shop2", None, false),
        (Apply, "shop", Some("public"), false),
        (Apply, "shop", Some("staging"), true),
        (Admin, "shop", None, false),
        (Read, "hr-eu", None, true),
        (Read, "hr-eu", Some("public"), false),
        (Publish, "hr-eu", None, false),
        (Read, "hr", None, false),
        (Admin, "ops", None, true),
        (Read, "ops", None, false),
    ] {
        let allowed = match scope {
            Some(scope) => caller.may_in_scope(action, namespace, scope),
            None => caller.may(action, namespace),
        };
        assert_eq!(allowed, expected, "{action} {namespace} {scope:?}");
    }
    assert_eq!([Apply, Admin].map(|action| caller.may_everywhere(action)), [true, false]);
}
