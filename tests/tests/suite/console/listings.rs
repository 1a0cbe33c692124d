//! Namespaces and publications.

use std::time::Duration;

use pubgate_storage::Commit;
use pubgate_tests::fixtures::{attached, shared, tiny};
use pubgate_tests::gateway::{DAY, Fleet, HOUR};
use pubgate_tests::on_stores;
use pubgate_tests::stores::{CallKind, TestStore};

use super::{Page, STORE, built, deploy};

on_stores!([memory, local, fake_s3, fake_gcs, minio]: the_pages_lead_from_a_namespace_to_a_table);

async fn the_pages_lead_from_a_namespace_to_a_table(store: &TestStore) {
    let fleet = Fleet::on(store);
    deploy(&fleet.start().await, &shared("r1"), built(STORE)).await;
    let node = fleet.start().await;
    let home = Page::open(&node, "/console").await;
    assert!(home.rows()[0].starts_with("shop 1 1 "), "{:?}", home.rows());
    let catalog = home.follow("shop").await.follow("r1").await;
    catalog.follow("main.orders").await.says("One row for each checkout");
}

#[tokio::test]
async fn an_empty_page_says_what_to_run() {
    let node = Fleet::in_memory().await.start().await;
    Page::open(&node, "/console").await.says("pubgate deploy");
    Page::open(&node, "/console/shop").await.says("pubgate publish FILE -n shop");
    Page::open(&node, "/console/shop/plan").await.says("pubgate publish FILE -n shop");
    node.publish(&shared("r1"), tiny("a")).await;
    let namespace = Page::open(&node, "/console/shop").await;
    namespace.says("pubgate apply FILE -n shop");
    namespace.follow("r1").await.follow("History").await.says("pubgate apply FILE -n shop");
}

#[tokio::test]
async fn publications_show_identity_state_size_and_age_with_the_latest_first() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    let owner = attached("handle");
    node.publish(&owner, tiny("a")).await;
    fleet.clock.advance(2 * DAY);
    let retired = node.publish(&shared("retired"), tiny("b")).await;
    node.invalidate(&retired).await.expect(200);
    fleet.clock.advance(3 * HOUR);
    node.publish(&shared("fresh").with_profiles(["p.v1"]), tiny("c")).await;

    let page = Page::open(&node, "/console/shop").await;
    let size = format!("{:.1} KiB", retired.raw_size as f64 / 1024.0);
    let attachment = &owner.attachment.unwrap()[..12];
    assert_eq!(
        page.rows(),
        [
            format!("fresh public p.v1 1 vgi.v3/3.2 live {size} just now in 30 days"),
            "retired public 1 vgi.v3/3.2 invalidated 3 hours ago 3 hours ago".into(),
            format!(
                "r1 attachment {attachment} of tester 1 vgi.v3/3.2 expired {size} 2 days ago 1 day ago"
            ),
        ]
    );
    assert!(
        page.link("fresh").is_some() && page.link("retired").is_none() && page.link("r1").is_none()
    );
    for (q, found) in [("INVALIDATED", "retired"), ("tester", "r1"), (&retired.key[..8], "retired")]
    {
        let rows = Page::open(&node, &format!("/console/shop?q={q}")).await.rows();
        assert!(rows.len() == 1 && rows[0].starts_with(found), "{q}: {rows:?}");
    }
}

/// Follows the `next` link to the last page, and returns the first word of each page's rows.
async fn walk(mut page: Page<'_>, next: &str) -> Vec<Vec<String>> {
    let mut pages = Vec::new();
    loop {
        pages.push(page.rows().iter().map(|row| row.split(' ').next().unwrap().into()).collect());
        match page.link(next) {
            Some(_) => page = page.follow(next).await,
            None => return pages,
        }
    }
}

#[tokio::test]
async fn paging_shows_each_publication_once_and_reads_only_a_page_of_records() {
    let fleet = Fleet::in_memory().await.quiet();
    let (node, envelope) = (fleet.start().await, tiny("a"));
    let mut revisions: Vec<_> =
        (0..103).map(|at| format!("{}{at}", ["even", "odd"][at % 2])).collect();
    for revision in &revisions {
        node.publish(&shared(revision), envelope.clone()).await;
        fleet.clock.advance(Duration::from_secs(1));
    }
    revisions.reverse();

    node.store.take_calls();
    let first = Page::open(&node, "/console/shop").await;
    assert!(node.store.count(CallKind::Get) <= 50 + 16);
    assert_eq!(walk(first, "Older").await, revisions.chunks(50).collect::<Vec<_>>());
    revisions.retain(|revision| revision.starts_with("odd"));
    let odd = Page::open(&node, "/console/shop?q=odd").await;
    assert_eq!(walk(odd, "Older").await, revisions.chunks(50).collect::<Vec<_>>());
    Page::open(&node, "/console/shop?skip=9999").await.says("No older publication");
}

#[tokio::test]
async fn namespaces_are_paged_in_order_of_name() {
    let (node, envelope) = (Fleet::in_memory().await.start().await, tiny("a"));
    let names: Vec<_> = (0..52).map(|at| format!("{}{at:02}", ["n", "N"][at % 2])).collect();
    for name in &names {
        let mut identity = shared("r1");
        identity.namespace.clone_from(name);
        node.publish(&identity, envelope.clone()).await;
    }
    let home = Page::open(&node, "/console").await;
    assert_eq!(walk(home, "Next").await, names.chunks(50).collect::<Vec<_>>());
    assert_eq!(walk(Page::open(&node, "/console?q=n5").await, "Next").await, [["n50", "N51"]]);
}

#[tokio::test]
async fn a_record_that_cannot_be_read_is_counted_and_hides_no_other() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    node.publish(&shared("r1"), tiny("a")).await;
    let name = format!("records/shop.0/{}.json", "0".repeat(64)).parse().unwrap();
    let repository = fleet.store.repository();
    let written = repository.commit(&name, None, serde_json::json!({"state": "newer"})).await;
    assert!(matches!(written, Ok(Commit::Won(_))));
    let page = Page::open(&node, "/console/shop").await;
    assert_eq!(page.says("left out: 1. To name them: pubgate verify shop").rows().len(), 1);
}

#[tokio::test]
async fn only_the_wire_that_was_applied_last_is_marked_as_hosted() {
    let node = Fleet::in_memory().await.start().await;
    deploy(&node, &shared("r1"), built(STORE)).await;
    let (mut older, wire) = (shared("r2"), "vgi.v2/2.2");
    older.wire = wire.into();
    let table = "[[table]]\nname = 't'\ncolumns = [{ name = 'id', type = 'INT' }]\n\
                 scan = { function = 'read_parquet', arguments = [\"s3://lake/o'<b>.parquet\"] }";
    let envelope = pubgate_catalog::description::build(table, wire.parse().ok()).unwrap().bytes;
    deploy(&node, &older, envelope).await;

    let page = Page::open(&node, "/console/shop").await;
    let hosted: Vec<_> = page.rows().into_iter().filter(|row| row.contains("hosted")).collect();
    assert!(
        hosted.len() == 1 && hosted[0].starts_with("public vgi.v2/2.2 r2 hosted"),
        "{hosted:?}"
    );
    page.says(&format!(
        "ATTACH 'shop' (TYPE vgi, LOCATION '{}vgi/public'",
        node.gateway.public_url()
    ));
    page.follow("r2").await.follow("main.t").await.says("read_parquet('s3://lake/o''<b>.parquet')");
}
