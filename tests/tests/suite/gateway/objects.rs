//! The objects that the gateway serves itself.

use pubgate_tests::fixtures::{shared, shop};
use pubgate_tests::gateway::{Call, Fleet, HOUR, follow};
use pubgate_tests::on_every_store;
use pubgate_tests::stores::TestStore;
use reqwest::Method;

on_every_store!(a_proxied_object_is_served_whole_and_in_ranges);

async fn a_proxied_object_is_served_whole_and_in_ranges(store: &TestStore) {
    let node = Fleet::on(store).set("store.proxy = true").start().await;
    let descriptor = node.publish(&shared("r1"), shop()).await;
    let url = &descriptor.url;
    assert!(url.starts_with(node.gateway.public_url().as_str()));
    assert_eq!(follow(&descriptor).await, shop());

    let whole = Call::new(Method::GET, url).await;
    let head = Call::new(Method::HEAD, url).await.expect(200);
    for name in ["content-length", "content-encoding", "accept-ranges", "etag"] {
        assert_eq!(head.header(name), Some(whole.header(name).unwrap()), "{name}");
    }
    let size = whole.body.len();
    let ranged =
        |range: &str| Call::new(Method::GET, url).header("range", &format!("bytes={range}"));
    for (range, span) in [
        ("0-0", 0..1),
        ("10-19", 10..20),
        ("100-", 100..size),
        ("100-99999999", 100..size),
        ("-7", size - 7..size),
        ("-99999999", 0..size),
    ] {
        let part = ranged(range).await.expect(206);
        let expected = format!("bytes {}-{}/{size}", span.start, span.end - 1);
        assert_eq!(part.header("content-range"), Some(expected.as_str()));
        assert_eq!(part.body, whole.body[span]);
    }
    for range in [format!("{size}-"), "-0".to_owned()] {
        ranged(&range).await.refused(416, "range_not_satisfiable");
    }
    assert_eq!(ranged("0-1,5-6").await.expect(200).body, whole.body);
}

#[tokio::test]
async fn a_signature_covers_its_path_and_expiry_and_browsers_can_read_the_refusal() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    let descriptor = node.publish(&shared("r1"), shop()).await;
    let (url, expires) = (&descriptor.url, descriptor.expires_at.timestamp());
    let preflight = Call::new(Method::OPTIONS, url).await.expect(204);
    let allowed = preflight.header("access-control-allow-headers").unwrap();
    assert!(allowed.contains("X-VGI-Accept-Encoding"));
    let exposed = preflight.header("access-control-expose-headers").unwrap();
    assert!(!exposed.to_lowercase().contains("encoding"));

    let refused = async |url: &str| {
        let answer = Call::new(Method::GET, url).await;
        assert_eq!(answer.header("access-control-allow-origin"), Some("*"));
        answer.refused(403, "forbidden");
    };
    refused(&url.replace("shop.0", "shop.1")).await;
    refused(&url.replace(&expires.to_string(), &(expires + 1).to_string())).await;
    refused(&url[..url.len() - 2]).await;
    refused(url.split('?').next().unwrap()).await;
    fleet.clock.advance(HOUR + HOUR / 3600);
    refused(url).await;
}

#[tokio::test]
async fn a_url_outlives_the_rotation_of_its_key_but_not_its_removal() {
    let fleet = Fleet::in_memory().await;
    let (old, new) = ("o".repeat(32), "n".repeat(32));
    let with_keys = async |keys: &[&String]| {
        let settings =
            format!("urls = {{ base = 'https://gate.invalid/pub', signing_keys = {keys:?} }}");
        fleet.clone().set(&settings).start().await
    };
    let url = with_keys(&[&old]).await.publish(&shared("r1"), shop()).await.url;
    let path = url.strip_prefix("https://gate.invalid/pub").unwrap();
    with_keys(&[&new, &old]).await.public(Method::GET, path).await.expect(200);
    with_keys(&[&new]).await.public(Method::GET, path).await.refused(403, "forbidden");
}
