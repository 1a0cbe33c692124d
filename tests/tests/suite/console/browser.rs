//! The pages in a real browser. `PUBGATE_TEST_SCREENSHOTS` names a folder for screenshots.

use pubgate_tests::fixtures::{attached, shared, shop};
use pubgate_tests::gateway::{Fleet, HOUR, token};
use reqwest::Method;

use super::chromium::Chromium;
use super::{HOSTILE, admin, deploy, hostile, two_revisions};

/// Checks that the page is styled and needs no sideways scrolling, in each colour scheme and width.
async fn inspect(browser: &mut Chromium, name: &str) {
    for (look, width, scheme, background) in [
        ("narrow", 360, "light", "rgb(250, 250, 249)"),
        ("dark", 920, "dark", "rgb(19, 21, 25)"),
        ("light", 1200, "light", "rgb(250, 250, 249)"),
    ] {
        browser.emulate(width, scheme).await;
        browser.screenshot(&format!("{name}-{look}")).await;
        assert_eq!(
            browser.evaluate("getComputedStyle(document.body).backgroundColor").await,
            background
        );
        assert_eq!(
            browser.evaluate("document.documentElement.scrollWidth").await,
            width,
            "{name} {look}"
        );
    }
    assert_eq!(browser.texts("script, img").await, [""; 0], "{name}");
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_person_signs_in_and_gets_from_a_namespace_to_a_column_and_a_plan() {
    let (fleet, node, [first, _]) = two_revisions().await;
    let mut elsewhere = shared("2030-01-07");
    elsewhere.namespace = "warehouse".into();
    node.publish(&elsewhere, shop()).await;
    node.invalidate(&node.publish(&shared("r3-draft"), shop()).await).await.expect(200);
    fleet.clock.advance(HOUR / 4);
    node.publish(&attached("handle"), shop()).await;
    fleet.clock.advance(HOUR / 10);

    let mut browser = Chromium::start(node.gateway.internal_url().clone()).await;
    browser.open("/console").await;
    assert_eq!(browser.texts("h1").await, ["Sign in"]);
    inspect(&mut browser, "sign-in").await;
    browser.passwords = vec![admin(), token("guest", "attic", &["admin"])];
    browser.click("Sign in").await;
    assert_eq!(browser.texts(".empty h2").await, ["Nothing is published yet"]);
    inspect(&mut browser, "empty").await;
    browser.click("Change token").await;
    assert_eq!(browser.texts(".name").await, ["shop", "warehouse"]);
    inspect(&mut browser, "namespaces").await;

    for (link, name) in [("shop", "namespace"), ("r2", "catalog"), ("Warnings 1", "warnings")] {
        browser.click(link).await;
        inspect(&mut browser, name).await;
    }
    browser.submit("q", "cents").await;
    assert_eq!(browser.texts("mark").await, ["net_cents", "tax_cents", "total_cents"]);
    inspect(&mut browser, "search").await;
    for (link, object) in [
        ("main.orders", "orders"),
        ("→ customers", "customers"),
        ("contacts", "contacts"),
        ("postage", "postage"),
        ("with_tax", "with_tax"),
        ("orders_by_customer", "orders_by_customer"),
    ] {
        browser.click(link).await;
        assert_eq!(browser.texts("h1").await, [format!("main.{object}")]);
        inspect(&mut browser, object).await;
    }

    browser.click("shop").await;
    browser.submit("q", "draft").await;
    assert_eq!(browser.texts(".state").await, ["invalidated"]);
    browser.click("shop").await;
    browser.click("2 entries").await;
    inspect(&mut browser, "history").await;
    browser.click("1 breaking 1 tightening 1 relaxing 1 safe").await;
    inspect(&mut browser, "plan").await;
    assert_eq!(browser.texts(".steps .pill").await, ["breaking", "tightening", "relaxing", "safe"]);
    let colours = "new Set([...document.querySelectorAll('.steps .pill')].map(e => getComputedStyle(e).color)).size";
    assert_eq!(browser.evaluate(colours).await, 4);
    browser.submit("to", &first.key).await;
    assert_eq!(browser.texts(".verdict strong").await, ["No changes: both mean the same."]);
    inspect(&mut browser, "no-changes").await;
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn hostile_and_long_names_are_shown_as_text_within_the_window() {
    let node = Fleet::in_memory().await.start().await;
    let long = "w".repeat(400);
    let identity = |revision: &str| shared(revision).in_scope(Some(&format!("{HOSTILE}{long}")));
    deploy(&node, &identity(HOSTILE), hostile(&long)).await;
    deploy(&node, &identity(&long), hostile("short")).await;

    let mut browser = Chromium::start(node.gateway.internal_url().clone()).await;
    browser.passwords = vec![token(HOSTILE, "*", &["admin"])];
    browser.open("/console/shop").await;
    for (name, onward) in [
        ("namespace", "a[href*=history]"),
        ("history", ".changes"),
        ("plan", ".verdict a"),
        ("catalog", ".objects a"),
        ("table", ".brand"),
    ] {
        inspect(&mut browser, &format!("hostile-{name}")).await;
        assert!(browser.texts("main").await[0].contains("<img src=x"), "{name}");
        let href = browser.evaluate(&format!("document.querySelector('{onward}').href")).await;
        browser.open(href.as_str().unwrap()).await;
    }
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_api_browser_shows_every_operation_with_no_outside_network() {
    let node = Fleet::in_memory().await.start().await;
    let document = node.public(Method::GET, "/openapi.json").await.expect(200).json();
    let mut expected = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        expected.extend(
            operations.as_object().unwrap().keys().map(|method| format!("{method} {path}")),
        );
    }

    let mut browser = Chromium::start(node.gateway.public_url().clone()).await;
    browser.open("/docs").await;
    let drawn = "new Promise(function look(done) {
        const rows = [...document.querySelectorAll('.opblock-summary')].map(row =>
            row.querySelector('.opblock-summary-method').textContent.toLowerCase() + ' ' +
            row.querySelector('[data-path]').dataset.path);
        rows.length ? done(rows) : setTimeout(look, 50, done);
    })";
    let mut shown: Vec<String> = serde_json::from_value(browser.evaluate(drawn).await).unwrap();
    browser.screenshot("docs").await;
    shown.sort();
    expected.sort();
    assert_eq!(shown, expected);
    browser.close().await;
}
