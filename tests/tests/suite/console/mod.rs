//! The console. The tests go from page to page by following links, as a person would.

mod access;
mod browser;
mod catalogs;
mod chromium;
mod listings;
mod plans;
mod text;

use base64::prelude::{BASE64_STANDARD, Engine};
use pubgate_catalog::description;
use pubgate_openapi::{Descriptor, Identity, Plan};
use pubgate_tests::fixtures::shared;
use pubgate_tests::gateway::{Answer, Call, Fleet, HOUR, Node, token};
use reqwest::Method;
use serde_json::json;

const STORE: &str = include_str!("store.toml");

/// Text with HTML, URL and template syntax, and with control characters.
const HOSTILE: &str =
    "</title>\"'><img src=x onerror=alert(1)>&amp; ../?a=b#c%2F+{{x}}\u{202e}\u{1b}é";

/// [`STORE`] after one edit of each class.
fn revised() -> String {
    STORE
        .replace("  { name = \"status\", type = \"VARCHAR\", default = \"'new'\" },\n", "")
        .replace("not_null = true, unique = true", "not_null = true")
        .replace(
            "\"weight_grams\", type = \"INTEGER\"",
            "\"weight_grams\", type = \"INTEGER\", not_null = true",
        )
        .replace(
            "account was opened\" },",
            "account was opened\" },\n{ name = \"phone\", type = \"VARCHAR\" },",
        )
}

fn built(description: &str) -> Vec<u8> {
    description::build(description, None).unwrap_or_else(|faults| panic!("{faults}")).bytes
}

/// A catalog with [`HOSTILE`] wherever text can go.
fn hostile(column: &str) -> Vec<u8> {
    let text = r#"
        schema = [{ name = @, comment = @ }]
        view = [{ schema = @, name = "v", sql = @, security = "barrier", comment = @ }]
        function = [{ schema = @, name = @, returns = "INT", description = @, examples = [@] }]
        index = [{ schema = @, name = "i", table = @, columns = [@] }]
        [[table]]
        schema = @
        name = @
        comment = @
        tags = { @ = @ }
        columns = [{ name = @, type = "INT", primary_key = true, comment = @ }, { name = "COLUMN", type = "INT" }]
        [[table]]
        schema = @
        name = "child"
        columns = [{ name = "parent", type = "INT", references = @ }]
    "#;
    built(&text.replace("COLUMN", column).replace('@', &json!(HOSTILE).to_string()))
}

fn admin() -> String {
    token("ops", "*", &["admin"])
}

/// Publishes a catalog and makes it current, whatever its plan.
async fn deploy(node: &Node, identity: &Identity, envelope: Vec<u8>) -> Descriptor {
    let published = node.publish(identity, envelope).await;
    let post = |route: &str, body: serde_json::Value| {
        let path = format!("/v1/catalogs/{}/{route}", identity.namespace);
        node.public(Method::POST, &path)
            .token(token("deploy", "*", &["read", "apply"]))
            .body(body.to_string())
    };
    let plan: Plan = post("plan", json!({"identity": identity})).await.expect(200).parse();
    let allow = Vec::from_iter(plan.blocked(&[]).map(|step| &step.id));
    let (sha256, sequence) = (&plan.sha256, plan.expected_sequence);
    let body = json!({"identity": identity, "sha256": sha256, "expected_sequence": sequence, "allow": allow});
    post("apply", body).await.expect(200);
    published
}

/// A gateway on which [`STORE`] was applied as `r1` and, an hour later, [`revised`] as `r2`.
async fn two_revisions() -> (Fleet, Node, [Descriptor; 2]) {
    let fleet = Fleet::in_memory().await.quiet();
    let node = fleet.start().await;
    let first = deploy(&node, &shared("r1"), built(STORE)).await;
    fleet.clock.advance(HOUR);
    let second = deploy(&node, &shared("r2"), built(&revised())).await;
    (fleet, node, [first, second])
}

fn basic(password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("anyone:{password}")))
}

/// A request with `password` as its Basic password, as a browser would send it.
fn signed_in(node: &Node, password: &str, path: &str) -> Call {
    node.internal(Method::GET, path).anonymous().header("authorization", &basic(password))
}

fn catalog_of(descriptor: &Descriptor) -> String {
    format!("/console/{}/catalogs/{}", descriptor.namespace, descriptor.key)
}

/// A page that came with status 200.
struct Page<'a> {
    node: &'a Node,
    html: String,
}

impl<'a> Page<'a> {
    async fn open(node: &'a Node, path: &str) -> Self {
        Self { node, html: signed_in(node, &admin(), path).await.expect(200).text() }
    }

    /// The text of each element with this tag, with its whitespace collapsed.
    fn all(&self, tag: &str) -> Vec<String> {
        elements(&self.html, tag).map(|(_, inner)| plain(inner)).collect()
    }

    fn text(&self) -> String {
        self.all("main").concat()
    }

    /// The text of the rows of all tables, without their headings.
    fn rows(&self) -> Vec<String> {
        let rows = self.html.split("</thead>").map(|part| part.split("<thead>").next().unwrap());
        rows.flat_map(|part| elements(part, "tr")).map(|(_, inner)| plain(inner)).collect()
    }

    /// The text and address of each link.
    fn links(&self) -> Vec<(String, String)> {
        let href = |tag: &str| {
            let relative = plain(tag.split("href=\"").nth(1).unwrap().split('"').next().unwrap());
            format!("/{}", relative.trim_start_matches("../"))
        };
        elements(&self.html, "a").map(|(tag, inner)| (plain(inner), href(tag))).collect()
    }

    fn link(&self, text: &str) -> Option<String> {
        self.links().into_iter().find(|link| link.0 == text).map(|link| link.1)
    }

    /// Follows the first link with this text.
    async fn follow(&self, text: &str) -> Page<'a> {
        let href =
            self.link(text).unwrap_or_else(|| panic!("no {text:?} among {:#?}", self.links()));
        Page::open(self.node, &href).await
    }

    #[track_caller]
    fn says(&self, text: &str) -> &Self {
        assert!(self.text().contains(text), "no {text:?} in {:?}", self.text());
        self
    }
}

/// The attributes and contents of each `tag` element. They must have end tags, and not be nested.
fn elements<'a>(html: &'a str, tag: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let (open, close) = (format!("<{tag}"), format!("</{tag}>"));
    let parts: Vec<_> =
        html.split(&open).skip(1).filter(|rest| rest.starts_with([' ', '>'])).collect();
    parts.into_iter().map(move |rest| rest.split_once(&close).unwrap().0.split_once('>').unwrap())
}

fn plain(html: &str) -> String {
    let spaced = html.replace("<td", " <td").replace("<dd", " <dd");
    let text: String =
        spaced.split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text)).collect();
    let entities =
        [("&#34;", "\""), ("&#39;", "'"), ("&#60;", "<"), ("&#62;", ">"), ("&#38;", "&")];
    let text = entities.iter().fold(text, |text, (entity, letter)| text.replace(entity, letter));
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Asserts that an error page shows its request id, and returns its text without that id.
#[track_caller]
fn refusal(answer: Answer, status: u16) -> String {
    let answer = answer.expect(status);
    assert_eq!(answer.header("content-type"), Some("text/html; charset=utf-8"));
    let html = answer.text();
    let (text, id) =
        (plain(elements(&html, "main").next().unwrap().1), answer.header("x-request-id").unwrap());
    assert!(text.contains(id), "{text}");
    text.replace(id, "")
}
