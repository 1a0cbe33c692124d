use std::convert::Infallible;
use std::io::Write;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures::{StreamExt, stream};
use pubgate_client::fetch::{Download, Encoding, Expected, FetchError, FetchPolicy, Fetcher};
use url::Url;

use crate::mock::{Mock, dead_url, reply, sha256};

fn contents() -> Vec<u8> {
    (0..100_000_u32).flat_map(|n| (n / 7).to_le_bytes()).collect()
}

fn every_form_of(contents: &[u8]) -> Vec<(Encoding, Vec<u8>)> {
    let sized = |part| zstd::bulk::compress(part, 1).unwrap();
    let (front, back) = contents.split_at(1000);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(contents).unwrap();
    vec![
        (Encoding::Identity, contents.to_vec()),
        (Encoding::Zstd, sized(contents)),
        (Encoding::Zstd, zstd::encode_all(contents, 1).unwrap()),
        (Encoding::Zstd, [sized(front), sized(back)].concat()),
        (Encoding::Gzip, gzip.finish().unwrap()),
    ]
}

/// Opens a download, and asserts that `verify` gives the same kind of result.
fn open(
    encoding: Encoding,
    stored: &[u8],
    cap: u64,
    expected: &Expected,
) -> Result<Bytes, FetchError> {
    let download = Download::new(Bytes::copy_from_slice(stored), encoding, cap);
    let opened = download.open(expected);
    let kind = std::mem::discriminant;
    assert_eq!(download.verify(expected).err().as_ref().map(kind), opened.as_ref().err().map(kind));
    opened
}

fn fetcher(policy: FetchPolicy) -> Fetcher {
    Fetcher::new(policy).unwrap()
}

#[test]
fn every_form_opens_at_the_cap_and_not_one_byte_under_it() {
    let contents = contents();
    let (expected, size) = (Expected::new(sha256(&contents)), contents.len() as u64);
    for (encoding, stored) in every_form_of(&contents) {
        let exact = expected.clone().raw_size(size).stored_size(stored.len() as u64);
        for expected in [&expected, &exact] {
            assert_eq!(open(encoding, &stored, size, expected).unwrap(), contents);
            assert_eq!(
                open(encoding, &stored, size - 1, expected),
                Err(FetchError::TooLarge { limit: size - 1 })
            );
        }
    }
}

#[test]
fn a_wrong_size_or_hash_and_cut_or_padded_bytes_are_damage() {
    let contents = contents();
    let (right, size) = (Expected::new(sha256(&contents)), contents.len() as u64);
    for (encoding, stored) in every_form_of(&contents) {
        let padded = [&stored[..], b"junk"].concat();
        for (stored, expected) in [
            (&stored[..], Expected::new(sha256(b"other"))),
            (&stored[..], right.clone().raw_size(size - 1)),
            (&stored[..], right.clone().raw_size(size + 1)),
            (&stored[..], right.clone().stored_size(1)),
            (&stored[..stored.len() - 1], right.clone()),
            (&padded[..], right.clone()),
            (&[][..], right.clone()),
        ] {
            let outcome = open(encoding, stored, 1 << 20, &expected);
            assert!(
                matches!(outcome, Err(FetchError::Damaged(_))),
                "{encoding:?} {expected:?}: {:?}",
                outcome.err()
            );
        }
    }
}

#[test]
fn large_contents_are_checked_as_strictly_as_small_ones() {
    let contents = Vec::from_iter((0..(4 << 20) + 1000).map(|at: u32| (at % 251) as u8));
    let (sha256, size) = (sha256(&contents), contents.len() as u64);
    let expected = |size| Expected::new(&sha256).raw_size(size);
    for stored in
        [zstd::bulk::compress(&contents, 1).unwrap(), zstd::encode_all(&contents[..], 1).unwrap()]
    {
        let open = |stored: &[u8], expected| open(Encoding::Zstd, stored, 8 << 20, &expected);
        assert!(open(&stored, expected(size)).unwrap() == contents);
        for refused in [
            open(&stored, expected(size - 1)),
            open(&stored, expected(size + 1)),
            open(&stored, Expected::new("0".repeat(64)).raw_size(size)),
            open(&stored[..stored.len() - 1], expected(size)),
            open(&[&stored[..], b"padding"].concat(), expected(size)),
            open(&stored.repeat(2), expected(size)),
        ] {
            assert!(matches!(refused.map(drop), Err(FetchError::Damaged(_))));
        }
    }
}

#[test]
fn a_frame_that_announces_a_terabyte_is_refused_from_its_header() {
    let header = [&[0x28, 0xb5, 0x2f, 0xfd, 0xe0][..], &(1_u64 << 40).to_le_bytes()].concat();
    let outcome = open(Encoding::Zstd, &header, 1 << 20, &Expected::new(sha256(b"")));
    assert_eq!(outcome, Err(FetchError::TooLarge { limit: 1 << 20 }));
}

#[test]
fn plain_http_is_for_loopback_and_named_hosts() {
    let policy = FetchPolicy::new().allow_http_host("MinIO").allow_http_host("cache:81");
    let allowed = |url: &str| policy.check(url).is_ok();
    for url in [
        "https://a.example/",
        "http://127.0.0.2:1/",
        "http://[::1]/",
        "http://localhost/",
        "http://minio:9/",
    ] {
        assert!(allowed(url), "{url}");
    }
    assert!(allowed("http://cache:81/") && !allowed("http://cache:82/"));
    for url in [
        "http://a.example/",
        "http://localhost.example/",
        "https://u:p@a.example/",
        "file:///a",
        "object",
    ] {
        assert!(!allowed(url), "{url}");
    }
}

#[test]
fn prefixes_are_compared_as_parsed_urls() {
    let policy =
        FetchPolicy::new().only_under([Url::parse("https://store.example/bucket/old").unwrap()]);
    assert_eq!(policy.check("HTTPS://Store.Example:443/bucket/old/a?signature=x"), Ok(()));
    for url in [
        "https://store.example/bucket/older/a",
        "https://store.example/bucket/old/../new/a",
        "https://store.example/bucket/old/%2e%2e/new/a",
        "https://store.example/bucket/old/..%2Fnew/a",
        "https://store.example.other.example/bucket/old/a",
        "https://store.example:444/bucket/old/a",
        "http://store.example/bucket/old/a",
        "http://127.0.0.1/bucket/old/a",
    ] {
        assert!(matches!(policy.check(url), Err(FetchError::Refused(_))), "{url}");
    }
    assert!(FetchPolicy::new().only_under([]).check("http://127.0.0.1/").is_err());
}

#[tokio::test]
async fn five_redirects_are_followed_and_a_sixth_is_not() {
    for (hops, followed) in [(5, true), (6, false)] {
        let redirects = (0..hops).map(|_| reply(307, &[("location", "next")], ""));
        let mock = Mock::play(redirects.chain([reply(200, &[], "object")])).await;
        let outcome =
            fetcher(FetchPolicy::new()).fetch(&mock.url, &Expected::new(sha256(b"object"))).await;
        assert_eq!((outcome.is_ok(), mock.seen().len()), (followed, 6));
    }
}

#[tokio::test]
async fn a_redirect_out_of_the_prefixes_is_never_contacted() {
    let outside = Mock::play([reply(200, &[], "object")]).await;
    let inside =
        Mock::play([reply(302, &[("location", &format!("{}/?secret", outside.url))], "")]).await;
    let policy = FetchPolicy::new().only_under([inside.url.parse().unwrap()]);
    let error = fetcher(policy).download(&inside.url, None).await.unwrap_err();
    assert!(matches!(&error, FetchError::Refused(why) if !why.contains("secret")), "{error}");
    assert!(outside.seen().is_empty());
}

#[tokio::test]
async fn connect_to_sends_the_same_request_elsewhere() {
    let (public, _closed) = dead_url();
    let store = Mock::play([reply(206, &[("content-range", "bytes 0-0/1234")], "o")]).await;
    let url = format!("{public}/bucket/a%20b?signature=x%2Fy");
    assert_eq!(
        fetcher(FetchPolicy::new()).probe(&url, Some(&store.url.parse().unwrap())).await,
        Ok(1234)
    );
    let seen = &store.seen()[0];
    assert_eq!(format!("http://{}{}", seen.header("host").unwrap(), seen.uri), url);
    assert_eq!(seen.header("range"), Some("bytes=0-0"));
}

#[tokio::test]
async fn an_endless_body_is_cut_off_at_the_cap() {
    let endless =
        Body::from_stream(stream::repeat(Ok::<_, Infallible>(Bytes::from_static(&[0; 4096]))));
    let mock = Mock::play([reply(200, &[], endless)]).await;
    let outcome =
        fetcher(FetchPolicy::new().max_stored_bytes(10_000)).download(&mock.url, None).await;
    assert_eq!(outcome.unwrap_err(), FetchError::TooLarge { limit: 10_000 });
}

#[tokio::test]
async fn a_sized_download_stops_at_the_recorded_size_and_blames_the_object() {
    let endless = Body::from_stream(stream::repeat(Ok::<_, Infallible>(Bytes::from_static(b"o"))));
    let bodies = [Body::from("object"), Body::from("object!"), endless];
    let mock = Mock::play(bodies.map(|body| reply(200, &[], body))).await;
    let fetcher = fetcher(FetchPolicy::new().max_stored_bytes(100));
    assert_eq!(fetcher.download_sized(&mock.url, None, 6).await.unwrap().stored(), "object");
    for _ in ["announced", "endless"] {
        let error = fetcher.download_sized(&mock.url, None, 6).await.unwrap_err();
        assert_eq!(error, FetchError::Damaged("it is longer than the expected 6 bytes".into()));
    }
    let over_the_cap = fetcher.download_sized(&mock.url, None, 101).await.unwrap_err();
    assert_eq!((over_the_cap, mock.seen().len()), (FetchError::TooLarge { limit: 100 }, 3));
}

#[tokio::test]
async fn a_failed_transfer_is_never_damage_and_never_shows_the_query() {
    let start = || stream::iter([Ok(Bytes::from_static(b"ob"))]);
    let stalled = Body::from_stream(start().chain(stream::pending()));
    let cut = Body::from_stream(start().chain(stream::iter([Err(std::io::Error::other("cut"))])));
    let mock = Mock::play([reply(200, &[], stalled), reply(200, &[], cut)]).await;
    let (dead, _closed) = dead_url();
    let fetcher = fetcher(FetchPolicy::new().stall_timeout(Duration::from_millis(300)));
    for base in [&mock.url, &mock.url, &dead] {
        let error = fetcher
            .fetch(&format!("{base}/?secret"), &Expected::new(sha256(b"object")))
            .await
            .unwrap_err();
        assert!(
            matches!(&error, FetchError::Unreachable(why) if !why.contains("secret")),
            "{error}"
        );
    }
}
