//! Who may see the pages, and how others are refused.

use pubgate_tests::fixtures::{shared, shop};
use pubgate_tests::gateway::{Fleet, token, token_with};
use pubgate_tests::stores::Effect;
use reqwest::Method;
use serde_json::json;

use super::{Page, admin, basic, catalog_of, refusal, signed_in, two_revisions};

/// The path of one page of each kind in a namespace.
fn pages(namespace: &str, key: &str) -> [String; 5] {
    [
        String::new(),
        "/history?scope=public&wire=vgi.v3/3.2".into(),
        format!("/plan?to={key}"),
        format!("/catalogs/{key}"),
        format!("/catalogs/{key}@1/object?schema=main&name=orders"),
    ]
    .map(|rest| format!("/console/{namespace}{rest}"))
}

#[tokio::test]
async fn every_page_asks_for_a_token_before_it_touches_the_store() {
    let (_fleet, node, [first, _]) = two_revisions().await;
    let grant = json!([{"namespace": "*", "actions": ["admin"]}]);
    let expired = token_with(json!({"exp": 1, "pubgate": grant}));
    let worker = token("worker", "*", &["apply"]);
    for path in pages("shop", &first.key).into_iter().chain(["/console".into()]) {
        node.store.take_calls();
        let get = || node.internal(Method::GET, &path).anonymous();
        let headers =
            [basic(""), basic("wrong"), basic(&expired), "Basic !".into(), "Basic".into()];
        for call in headers.iter().map(|value| get().header("authorization", value)).chain([get()])
        {
            let answer = call.await;
            assert!(answer.header("www-authenticate").unwrap().starts_with("Basic realm="));
            assert!(refusal(answer, 401).contains("pubgate token --subject"));
        }
        assert!(refusal(signed_in(&node, &worker, &path).await, 403).contains("has no read"));
        assert!(node.store.take_calls().is_empty(), "{path}");

        get().token(admin()).await.expect(200);
        signed_in(&node, &format!(" {}\n", admin()), &path).await.expect(200);
    }
}

#[tokio::test]
async fn a_basic_password_opens_nothing_but_the_console() {
    let node = Fleet::in_memory().await.start().await;
    signed_in(&node, &admin(), "/internal/v1/publications").await.refused(401, "unauthenticated");
    let collect = node.admin("gc", json!({})).anonymous().header("authorization", &basic(&admin()));
    assert_eq!(collect.await.expect(401).header("www-authenticate"), Some("Bearer"));
    node.public(Method::GET, "/console").await.refused(404, "not_found");
    node.internal(Method::GET, "/consoles").await.refused(404, "not_found");
}

#[tokio::test]
async fn a_token_sees_only_its_namespaces_and_cannot_tell_whether_others_exist() {
    let (_fleet, node, [first, _]) = two_revisions().await;
    let mut elsewhere = shared("r1");
    elsewhere.namespace = "team-a".into();
    let own = node.publish(&elsewhere, shop()).await;
    Page::open(&node, &catalog_of(&first)).await;

    let team = token("ann", "team-*", &["admin"]);
    let home = signed_in(&node, &team, "/console").await.expect(200).text();
    assert!(home.contains("team-a") && !home.contains("shop"));
    node.store.take_calls();
    for (real, unreal) in pages("shop", &first.key).iter().zip(pages("none", &"0".repeat(64))) {
        let told = refusal(signed_in(&node, &team, real).await, 403);
        assert_eq!(
            told.replace("shop", "none"),
            refusal(signed_in(&node, &team, &unreal).await, 403)
        );
    }
    assert!(node.store.take_calls().is_empty());

    let (theirs, own) = (&first.key, &own.key);
    for borrowed in [
        format!("/console/team-a/catalogs/{theirs}"),
        format!("/console/team-a/catalogs/{theirs}@1"),
        format!("/console/team-a/catalogs/..%2Fshop.0%2F{theirs}"),
        format!("/console/team-a/plan?from={theirs}&to={own}"),
    ] {
        refusal(signed_in(&node, &team, &borrowed).await, 404);
    }
}

#[tokio::test]
async fn pages_and_errors_alike_are_never_stored_and_may_load_nothing() {
    let node = Fleet::in_memory().await.start().await;
    for (path, status) in [("/console", 200), ("/console/", 200), ("/console/shop/nowhere", 404)] {
        let answer = node.internal(Method::GET, path).await.expect(status);
        assert_eq!(answer.header("cache-control"), Some("no-store"));
        assert_eq!(answer.header("x-content-type-options"), Some("nosniff"));
        let policy = answer.header("content-security-policy").unwrap();
        assert!(policy.starts_with("default-src 'none'; style-src 'sha256-"), "{policy}");
        assert!(
            policy.contains("frame-ancestors 'none'") && !policy.contains("script"),
            "{policy}"
        );
    }
}

#[tokio::test]
async fn a_bad_address_is_a_page_that_names_the_cause() {
    let node = Fleet::in_memory().await.start().await;
    for (path, status, cause) in [
        ("/console/-bad", 400, "namespace must be"),
        ("/console/%ff", 400, "not UTF-8"),
        ("/console?page=many", 400, "page"),
        ("/console/shop?after=nonsense", 400, "cursor"),
        ("/console/shop/history?scope=public", 400, "wire"),
        ("/console/shop/history?scope=public&wire=9", 400, "wire"),
        ("/console/shop/catalogs/r1@x", 404, "never was"),
        ("/console/shop/plan?to=", 404, "never was"),
    ] {
        let told = refusal(signed_in(&node, &admin(), path).await, status);
        assert!(told.contains(cause), "{path}: {told}");
    }
    refusal(node.internal(Method::POST, "/console").await, 405);
}

#[tokio::test]
async fn a_failing_store_is_never_shown_as_an_empty_one() {
    let (_fleet, node, [first, _]) = two_revisions().await;
    node.store.always(|_| true, Effect::denied());
    for path in pages("shop", &first.key).into_iter().chain(["/console".into()]) {
        let answer = signed_in(&node, &admin(), &path).await;
        assert!(answer.header("retry-after").is_some());
        assert!(refusal(answer, 503).contains("The store cannot be read"));
    }
}

#[tokio::test]
async fn a_reader_sees_its_own_scopes_and_attachments_and_nothing_of_the_others() {
    let (_fleet, node, [first, _]) = two_revisions().await;
    let mut payroll = shared("salaries");
    payroll.scope = Some("payroll".into());
    let hidden = super::deploy(&node, &payroll, shop().to_vec()).await;
    let private = node.publish(&pubgate_tests::fixtures::attached("handle"), shop()).await;
    let grant = json!([{"namespace": "shop", "actions": ["read"], "scopes": ["public"]}]);
    let reader = token_with(json!({"sub": "ann", "pubgate": grant}));

    for path in pages("shop", &first.key).into_iter().chain(["/console".into()]) {
        let html = signed_in(&node, &reader, &path).await.expect(200).text();
        for secret in ["payroll", "salaries", &hidden.key, &private.key] {
            assert!(!html.contains(secret), "{path} shows {secret}");
        }
    }
    for key in [&hidden.key, &private.key] {
        for path in [
            "catalogs/KEY",
            "catalogs/KEY@1",
            "plan?to=KEY",
            &format!("plan?from=KEY&to={}", first.key),
        ] {
            refusal(
                signed_in(&node, &reader, &format!("/console/shop/{}", path.replace("KEY", key)))
                    .await,
                404,
            );
        }
    }
    refusal(
        signed_in(&node, &reader, "/console/shop/history?scope=payroll&wire=vgi.v3/3.2").await,
        403,
    );
    let owner = token("tester", "shop", &["read"]);
    assert!(
        signed_in(&node, &owner, &catalog_of(&private))
            .await
            .expect(200)
            .text()
            .contains("by <bdi>tester")
    );
}
