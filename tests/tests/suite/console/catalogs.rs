//! The pages of a catalog, and the cache of decoded catalogs.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use pubgate_catalog::{Wire, decode, description, synthetic};
use pubgate_openapi::Identity;
use pubgate_tests::fixtures::{envelope, shared, tiny};
use pubgate_tests::gateway::{Fleet, Node};
use pubgate_tests::stores::CallKind;

use super::{Page, STORE, admin, built, catalog_of, refusal, signed_in};

async fn serving(envelope: Vec<u8>) -> (Node, String) {
    let node = Fleet::in_memory().await.quiet().start().await;
    let catalog = catalog_of(&node.publish(&shared("r1"), envelope).await);
    (node, catalog)
}

/// The qualified name in each row.
fn names(page: &Page<'_>) -> Vec<String> {
    page.rows().iter().map(|row| row.split(' ').nth(1).unwrap().into()).collect()
}

#[tokio::test]
async fn a_table_shows_its_columns_and_keys_and_links_both_ways_along_foreign_keys() {
    let (node, catalog) = serving(built(STORE)).await;
    let orders = Page::open(&node, &catalog).await.follow("main.orders").await;
    assert_eq!(
        orders.rows(),
        [
            "id BIGINT not null primary key",
            "customer_id BIGINT not null → customers",
            "placed_at TIMESTAMPTZ not null By the shop's clock",
            "net_cents BIGINT",
            "tax_cents BIGINT default 0",
            "total_cents BIGINT generated net_cents + tax_cents",
            "status VARCHAR default 'new'",
            "PRIMARY KEY (id) orders_pkey",
            "CHECK (net_cents >= 0) never_negative",
            "FOREIGN KEY (customer_id) → customers (id) orders_customer_id_fkey",
            "order_lines (order_id) → (id)",
            "orders_by_customer ON orders (customer_id, placed_at)",
        ]
    );
    orders.says("owner: payments").says("Rows about 1,250,000");
    let customers = orders.follow("→ customers").await;
    customers
        .says("email VARCHAR not null unique")
        .says("address STRUCT street VARCHAR city VARCHAR");
    customers.says("Referenced by orders (customer_id) → (id)");
}

#[tokio::test]
async fn the_constraint_lists_of_the_old_wire_read_like_the_records_of_the_new() {
    let node = Fleet::in_memory().await.start().await;
    let tables =
        &STORE[..STORE.find("[[view]]").unwrap()].replace(", name = \"never_negative\"", "");
    let mut shown = Vec::new();
    for wire in ["vgi.v2/2.2".parse().unwrap(), Wire::REFERENCE] {
        let identity = Identity::shared("shop", "r1", 1, wire, "public");
        let published =
            node.publish(&identity, description::build(tables, Some(wire)).unwrap().bytes).await;
        shown.push(
            Page::open(&node, &catalog_of(&published)).await.follow("main.orders").await.rows(),
        );
    }
    assert_eq!((shown[0].len(), shown[1].len()), (11, 11));
    for (old, new) in shown[0].iter().zip(&shown[1]) {
        assert_eq!(old, new.split(" orders_").next().unwrap());
    }
}

#[tokio::test]
async fn views_functions_macros_indexes_and_schemas_each_have_a_tab_and_a_page() {
    let (node, catalog) = serving(built(STORE)).await;
    let all = Page::open(&node, &catalog).await;
    let view = all.follow("Views 2").await.follow("main.open_orders").await;
    view.says("FROM orders WHERE status = 'new'").says("total_cents With tax");
    let function = all.follow("Functions 2").await.follow("main.postage").await;
    assert_eq!(
        function.all("pre"),
        ["postage(grams INTEGER) -> BIGINT", "postage(grams INTEGER, country VARCHAR) -> BIGINT"]
    );
    assert_eq!(function.rows(), ["grams With the packaging", "SELECT postage(450) A paperback"]);
    all.follow("Macros 1")
        .await
        .follow("main.with_tax")
        .await
        .says("with_tax(cents, rate := 0.2) AS");
    let index = all.follow("Indexes 1").await.follow("main.orders_by_customer").await;
    assert_eq!(index.follow("orders").await.all("h1"), ["main.orders"]);
    assert_eq!(names(&all.follow("Schemas 2").await.follow("depot").await), ["depot.shelves"]);

    let object = |query: &str| format!("{catalog}/object?{query}");
    assert_eq!(
        Page::open(&node, &object("schema=MAIN&name=Orders")).await.all("h1"),
        ["main.orders"]
    );
    for absent in ["schema=main&name=shelves", "schema=attic&name=orders", "name=orders", ""] {
        refusal(signed_in(&node, &admin(), &object(absent)).await, 404);
    }
}

#[tokio::test]
async fn a_warning_is_in_the_list_on_its_object_and_in_a_tab_of_its_own() {
    let (node, catalog) = serving(built(STORE)).await;
    let all = Page::open(&node, &catalog).await;
    let warnings = all.says("main.contacts 1 warning").follow("Warnings 1").await;
    let view = warnings.follow("Show the object").await;
    assert_eq!(view.says("warning barrier_view").all("h1"), ["main.contacts"]);
    assert!(!all.follow("main.orders").await.text().contains("barrier_view"));
}

#[tokio::test]
async fn a_search_finds_names_before_columns_in_any_case() {
    let (node, catalog) = serving(built(STORE)).await;
    let search = async |q: &str| Page::open(&node, &format!("{catalog}?q={q}")).await;
    for (q, found) in [
        ("ORDERS", &["main.orders", "main.open_orders", "main.orders_by_customer"][..]),
        ("customer", &["main.customers", "main.orders_by_customer", "main.orders"]),
        ("+depot+sku+", &["depot.shelves"]),
        ("%22main%22.%22products%22.sku", &["main.products"]),
        ("skutitle", &[]),
    ] {
        assert_eq!(names(&search(q).await), found, "{q}");
    }
    assert_eq!(search("postcode").await.all("mark"), ["postcode"]);
    assert_eq!(search("orders.cents").await.all("mark"), ["net_cents", "tax_cents", "total_cents"]);
    assert_eq!(
        names(&search("customer").await.follow("Tables 2").await),
        ["main.customers", "main.orders"]
    );
    search("skutitle").await.says("Nothing matches");
}

#[tokio::test]
async fn a_search_finds_the_fields_of_a_list_of_structs() {
    let carts =
        "[[table]]\nname = 'carts'\ncolumns = [{ name = 'c', type = 'STRUCT(sku TEXT)[]' }]";
    let (node, catalog) = serving(built(carts)).await;
    assert_eq!(names(&Page::open(&node, &format!("{catalog}?q=sku")).await), ["main.carts"]);
}

#[tokio::test]
async fn paging_shows_each_table_once() {
    let (node, catalog) = serving(synthetic::catalog(230, Wire::REFERENCE)).await;
    let first = Page::open(&node, &catalog).await.follow("Tables 230").await;
    let second = first.follow("Next").await;
    let third = second.says("101–200 of 230").follow("Next").await;
    let seen: BTreeSet<_> = [&first, &second, &third].into_iter().flat_map(names).collect();
    assert_eq!((seen.len(), third.rows().len(), third.link("Next")), (230, 30, None));
    assert_eq!(third.follow("Previous").await.rows(), second.rows());
}

#[tokio::test]
async fn a_very_wide_table_is_shown_a_page_of_columns_at_a_time() {
    let columns: String =
        (0..501).map(|at| format!("{{ name = 'c{at}', type = 'INT' }},")).collect();
    let (node, catalog) =
        serving(built(&format!("table = [{{ name = 't', columns = [{columns}] }}]"))).await;
    let table = Page::open(&node, &catalog).await.follow("main.t").await;
    assert_eq!(table.rows().len(), 500);
    assert_eq!(table.follow("Next").await.rows(), ["c500 INTEGER"]);
}

#[tokio::test]
async fn every_object_that_an_sdk_wrote_has_a_page() {
    let node = Fleet::in_memory().await.start().await;
    for (file, wire) in
        [("vgi.v2-2.2/library.arrow", "vgi.v2/2.2"), ("vgi.v3-3.0/shop-v1.arrow", "vgi.v3/3.0")]
    {
        let (bytes, wire) = (envelope(file), wire.parse().unwrap());
        let catalog = decode(&bytes, wire).unwrap();
        let identity = Identity::shared("shop", "r1", catalog.version, wire, "public");
        let all = Page::open(&node, &catalog_of(&node.publish(&identity, bytes).await)).await;
        let objects: Vec<_> =
            all.links().into_iter().filter(|link| link.1.contains("/object?")).collect();
        let counts = catalog.counts();
        let expected =
            counts.tables + counts.views + counts.functions + counts.macros + counts.indexes;
        assert_eq!(objects.len() as u64, expected);
        for (name, href) in objects {
            assert_eq!(Page::open(&node, &href).await.all("h1"), [name]);
        }
    }
}

#[tokio::test]
async fn a_catalog_is_fetched_once_for_all_who_ask_and_is_gone_with_its_publication() {
    let fleet = Fleet::in_memory().await.quiet();
    let (writer, node) = (fleet.start().await, fleet.start().await);
    let published = writer.publish(&shared("r1"), built(STORE)).await;
    let catalog = catalog_of(&published);
    let pages = join_all((0..8).map(|_| Page::open(&node, &catalog))).await;
    pages[0].follow("main.orders").await;
    assert_eq!(node.store.count(CallKind::GetObject), 1);
    assert!(!node.store.calls().iter().any(|call| call.is_write()));

    writer.invalidate(&published).await.expect(200);
    refusal(signed_in(&node, &admin(), &catalog).await, 404);
    writer.publish(&shared("r1"), tiny("other")).await;
    Page::open(&node, &catalog).await.says("nothing here to list");
}

#[tokio::test]
async fn decoded_catalogs_are_bounded_in_number_and_in_size() {
    let room_for_two = format!("limits.raw_bytes = {}", tiny("0").len() * 5 / 2);
    for (settings, kept) in [("", 4), (&*room_for_two, 2)] {
        let node = Fleet::in_memory().await.quiet().set(settings).start().await;
        let mut catalogs = Vec::new();
        for at in 0..=kept {
            let published = node.publish(&shared(&format!("r{at}")), tiny(&at.to_string())).await;
            catalogs.push(catalog_of(&published));
            Page::open(&node, &catalogs[at]).await;
        }
        for (at, catalog) in catalogs.iter().enumerate().rev() {
            node.store.take_calls();
            Page::open(&node, catalog).await;
            assert_eq!(
                node.store.count(CallKind::GetObject),
                usize::from(at == 0),
                "{settings} {at}"
            );
        }
    }
}

#[tokio::test]
async fn a_decoded_catalog_is_dropped_after_ten_idle_minutes() {
    let fleet = Fleet::in_memory().await;
    let catalog = catalog_of(&fleet.start().await.publish(&shared("r1"), tiny("a")).await);
    let node = fleet.start().await;
    for (idle_minutes, fetches) in [(0, 1), (9, 1), (9, 1), (11, 2)] {
        tokio::time::pause();
        tokio::time::sleep(Duration::from_mins(idle_minutes)).await;
        tokio::time::resume();
        Page::open(&node, &catalog).await;
        assert_eq!(node.store.count(CallKind::GetObject), fetches);
    }
}
