//! History, and the plan between two revisions.

use pubgate_tests::fixtures::{attached, shared};
use pubgate_tests::gateway::DAY;
use serde_json::json;

use super::{Page, STORE, admin, built, catalog_of, refusal, signed_in, two_revisions};

const HISTORY: &str = "/console/shop/history?scope=public&wire=vgi.v3/3.2";
const ONE_OF_EACH: &str = "1 breaking 1 tightening 1 relaxing 1 safe";

/// The class, object and kind of each step.
fn steps(page: &Page<'_>) -> Vec<String> {
    page.all("li")
        .iter()
        .map(|step| step.splitn(4, ' ').take(3).collect::<Vec<_>>().join(" "))
        .collect()
}

#[tokio::test]
async fn a_history_leads_to_each_plan_with_its_riskiest_step_first() {
    let (_fleet, node, _) = two_revisions().await;
    let namespace = Page::open(&node, "/console/shop").await;
    assert_eq!(
        namespace.rows()[0],
        format!("public vgi.v3/3.2 r2 hosted {ONE_OF_EACH} just now by deploy 2 entries")
    );
    let history = namespace.follow("2 entries").await;
    history.says(&format!("@2 r2 current 1 {ONE_OF_EACH} just now")).says("1 hour ago by deploy");

    let plan = history.follow(ONE_OF_EACH).await;
    assert_eq!(
        steps(&plan),
        [
            "breaking main.orders.status drop_column",
            "tightening main.products add_constraint",
            "relaxing main.customers drop_constraint",
            "safe main.customers.phone add_column",
        ]
    );
    plan.says("4 steps, of which 2 must be allowed by name.")
        .says("--allow drop_column:main.orders:status");
    assert_eq!(plan.text().matches("--allow").count(), 2);
    plan.follow("main.open_orders").await.says("WHERE status = 'new'");
    assert_eq!(steps(&plan.follow("relaxing 1").await), steps(&plan)[2..3]);
    assert_eq!(plan.link("Reverse"), history.link("Plan a rollback"));
    plan.follow("Reverse").await.says("breaking main.customers.phone drop_column");
}

#[tokio::test]
async fn any_two_revisions_can_be_compared_and_the_default_is_from_current() {
    let (_fleet, node, [first, _]) = two_revisions().await;
    let without_macro = STORE.replace("name = \"with_tax\"", "name = \"gross\"");
    let private = node.publish(&attached("handle"), built(&without_macro)).await;
    let plan =
        async |query: String| Page::open(&node, &format!("/console/shop/plan?{query}")).await;

    let renamed = plan(format!("from={}@1&to={}", first.key, private.key)).await;
    assert_eq!(steps(&renamed), ["breaking main.with_tax drop_macro", "safe main.gross add_macro"]);
    assert_eq!(renamed.follow("main.with_tax").await.all("h1"), ["main.with_tax"]);
    assert_eq!(renamed.follow("main.gross").await.all("h1"), ["main.gross"]);
    plan(format!("from={0}@1&to={0}", first.key)).await.says("No changes");
    plan(format!("from=&to={}", first.key))
        .await
        .says("which apply accepts. an empty catalog → r1");
    Page::open(&node, &catalog_of(&first)).await.follow("Plan").await.says("r2 (@2) → r1");
}

#[tokio::test]
async fn a_long_plan_is_paged() {
    let (_fleet, node, _) = two_revisions().await;
    let views: String =
        (0..130).map(|at| format!("{{ name = 'v{at}', sql = 'SELECT 1' }},")).collect();
    let many = node.publish(&shared("many"), built(&format!("view = [{views}]"))).await;
    let first = Page::open(&node, &format!("/console/shop/plan?from=&to={}", many.key)).await;
    let all = [steps(&first), steps(&first.follow("Next").await)];
    assert_eq!(all[0].len(), 100);
    assert_eq!(all.concat().iter().filter(|step| step.ends_with("add_view")).count(), 130);
}

#[tokio::test]
async fn an_entry_outlives_its_publication_but_not_its_withdrawal() {
    let (fleet, node, [_, second]) = two_revisions().await;
    fleet.clock.advance(40 * DAY);
    node.collect(false).await;
    let history = Page::open(&node, HISTORY).await;
    history.follow("r1").await.follow("main.orders").await.says("status VARCHAR");
    history.follow("r2").await;

    let body = json!({"namespace": "shop", "key": second.key, "manifest_id": second.manifest_id, "withdraw": true});
    node.admin("invalidate", body).await.expect(200);
    for gone in ["r2", ONE_OF_EACH] {
        refusal(signed_in(&node, &admin(), &history.link(gone).unwrap()).await, 404);
    }
    assert_eq!(Page::open(&node, HISTORY).await.says("was withdrawn").rows().len(), 1);
    Page::open(&node, "/console/shop").await.says("public vgi.v3/3.2 withdrawn 1 entry");
}
