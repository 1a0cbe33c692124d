//! Callers' text is never treated as markup, and no page reveals a signed URL or a token.

use std::collections::HashSet;

use pubgate_tests::fixtures::shared;
use pubgate_tests::gateway::{Fleet, token};

use super::{HOSTILE, Page, admin, catalog_of, deploy, hostile, signed_in};

#[tokio::test]
async fn every_link_from_hostile_names_works_and_no_page_holds_their_markup_or_a_signed_url() {
    let node = Fleet::in_memory().await.start().await;
    let identity = |revision: &str| shared(&format!("{HOSTILE}{revision}")).in_scope(Some(HOSTILE));
    let published = deploy(&node, &identity("1"), hostile("old")).await;
    deploy(&node, &identity("2"), hostile("new")).await;
    let url = url::Url::parse(&published.url).unwrap();
    let signature =
        url.query_pairs().map(|(_, value)| value).max_by_key(|value| value.len()).unwrap();

    let q: String = url::form_urlencoded::byte_serialize(HOSTILE.as_bytes()).collect();
    let searched = ["/console".into(), "/console/shop".into(), catalog_of(&published)];
    let mut waiting: Vec<_> = searched.iter().map(|path| format!("{path}?q={q}")).collect();
    let mut seen = HashSet::from(["/console/-/switch".to_owned()]);
    while let Some(path) = waiting.pop() {
        let page = Page::open(&node, &path).await;
        for forbidden in ["<img", "\"'>", "\u{202e}", "\u{1b}", &signature, url.path(), &admin()] {
            assert!(!page.html.contains(forbidden), "{forbidden:?} in {path}");
        }
        assert_eq!(page.html.matches("</title>").count(), 1, "{path}");
        for (_, href) in page.links() {
            assert!(
                href.starts_with("/console") && href.bytes().all(|byte| byte.is_ascii_graphic())
            );
            waiting.extend(seen.insert(href.clone()).then_some(href));
        }
    }
    for kind in ["/history?", "/plan?from=", "@1/object?", "kind=warning"] {
        assert!(seen.iter().any(|path| path.contains(kind)), "{kind} was not reached");
    }

    let shown = HOSTILE.replace('\u{202e}', "\\u202e").replace('\u{1b}', "\\u001b");
    let child =
        Page::open(&node, &format!("{}/object?schema={q}&name=child", catalog_of(&published)))
            .await;
    let parent = child.follow(&format!("→ \"{}\"", shown.replace('"', "\"\""))).await;
    assert_eq!(parent.rows()[0], format!("{shown} INTEGER not null primary key {shown}"));

    let home = signed_in(&node, &token(HOSTILE, "*", &["admin"]), "/console").await.expect(200);
    assert!(home.text().contains("onerror") && !home.text().contains("<img"));
}
