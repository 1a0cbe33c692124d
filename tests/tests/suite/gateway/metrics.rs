//! Checks `/metrics` against the manual, the example alerts and Prometheus's own parser.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use pubgate_tests::fixtures::{shared, shop};
use pubgate_tests::gateway::Fleet;
use reqwest::Method;

const MANUAL: &str = include_str!("../../../../docs/operations.md");
const ALERTS: &str = include_str!("../../../../examples/alerts.yml");

/// The type and the label names of each metric.
type Shapes<'a> = BTreeMap<String, (&'a str, BTreeSet<&'a str>)>;

/// Uses a replica enough to give every metric a series, and returns its `/metrics`.
async fn scrape(accept: &str) -> String {
    let worker = "workers.w = { url = 'http://127.0.0.1:1', proxy = true }";
    let node = Fleet::in_memory().await.set(worker).start().await;
    node.lease(&shared("r1"), 0).await.expect(201);
    node.publish(&shared("r1"), shop()).await;
    node.put(&shared("r2"), "no envelope").await.expect(422);
    node.collect(false).await;
    node.public(Method::POST, "/vgi/public/vgi.v3/catalog_attach").await.expect(400);
    node.internal(Method::GET, "/metrics")
        .header("accept", accept)
        .anonymous()
        .await
        .expect(200)
        .text()
}

fn served(text: &str) -> Shapes<'_> {
    let shape = |family| {
        let mut lines = str::lines(family);
        let (name, kind) = lines.next().unwrap().split_once(' ').unwrap();
        let sample = lines.next().unwrap();
        let pairs = sample.split_once('{').into_iter().flat_map(|(_, pairs)| pairs.split(','));
        let labels = pairs.map(|pair| pair.split_once('=').unwrap().0).collect();
        (name.to_owned(), (kind, labels))
    };
    text.split("# TYPE ").skip(1).map(shape).collect()
}

fn documented() -> Shapes<'static> {
    let shape = |row: &'static str| {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let labels = cells[3].split('`').skip(1).step_by(2).collect();
        (cells[1].replace('`', ""), (cells[2], labels))
    };
    MANUAL.lines().filter(|line| line.starts_with("| `pubgate_")).map(shape).collect()
}

fn words_beginning(start: &str, text: &'static str) -> BTreeSet<&'static str> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.filter(|word| word.starts_with(start)).collect()
}

#[tokio::test]
async fn the_manual_gives_every_metric_with_its_type_and_labels() {
    assert_eq!(served(&scrape("*/*").await), documented());
}

#[test]
fn the_example_alerts_are_explained_and_use_metrics_that_exist() {
    assert_eq!(words_beginning("Pubgate", ALERTS), words_beginning("Pubgate", MANUAL));
    for metric in words_beginning("pubgate_", ALERTS) {
        assert!(documented().contains_key(metric), "{metric}");
    }
}

#[tokio::test]
async fn a_rare_event_counts_up_from_a_zero_that_was_scraped() {
    let node = Fleet::in_memory().await.start().await;
    let text = node.internal(Method::GET, "/metrics").await.expect(200).text();
    let watched: Vec<_> = ALERTS.split("increase(").skip(1).collect();
    assert!(!watched.is_empty());
    for expression in watched {
        let (series, _) = expression.split_once('[').unwrap();
        assert!(text.contains(&format!("\n{series} 0\n")), "{series}");
    }
}

#[tokio::test]
#[ignore = "needs Python"]
async fn the_strict_parser_of_prometheus_reads_every_metric() {
    let count = "import sys
from prometheus_client.openmetrics.parser import text_string_to_metric_families as parse
print(len(list(parse(sys.argv[1]))))";
    let python = std::env::var("PUBGATE_TEST_PYTHON").expect("tests/full.sh installs Python");
    let parsed = Command::new(python)
        .args(["-c", count, &scrape("application/openmetrics-text").await])
        .output()
        .unwrap();
    let families = String::from_utf8_lossy(&parsed.stdout).trim().parse();
    assert_eq!(families, Ok(documented().len()), "{}", String::from_utf8_lossy(&parsed.stderr));
}
