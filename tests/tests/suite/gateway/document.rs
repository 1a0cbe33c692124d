//! The OpenAPI document and the Swagger UI.

use pubgate_tests::gateway::Fleet;
use reqwest::Method;

#[tokio::test]
async fn the_committed_document_is_the_one_served() {
    let node = Fleet::in_memory().await.start().await;
    let served = node.public(Method::GET, "/openapi.json").anonymous().await.expect(200).text();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../openapi/openapi.json");
    if std::env::var_os("PUBGATE_TEST_REWRITE_OPENAPI").is_some() {
        std::fs::write(path, &served).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(served.lines().eq(committed.lines()), "run this with PUBGATE_TEST_REWRITE_OPENAPI=1");
}

#[tokio::test]
async fn the_browser_loads_nothing_from_outside() {
    let node = Fleet::in_memory().await.start().await;
    let get =
        async |path: &str| node.public(Method::GET, path).anonymous().await.expect(200).text();
    let page = get("/docs").await;
    assert!(page.contains("swagger-ui-bundle.js") && !page.contains("://"), "{page}");
    let setup = get("/docs/swagger-initializer.js").await;
    assert!(setup.contains(r#""validatorUrl": "none""#) && !setup.contains("://"), "{setup}");
    assert!(get("/docs/swagger-ui-bundle.js").await.len() > 100_000);
}
