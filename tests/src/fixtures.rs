//! The small catalogs of the catalog crate's tests, as envelopes.

use std::path::PathBuf;

use bytes::Bytes;
use pubgate_catalog::Wire;
use pubgate_openapi::Identity;
use sha2::{Digest, Sha256};

/// The path of a file among the fixtures.
pub fn path(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../catalog/tests/fixtures").join(name)
}

/// The uncompressed envelope of a fixture such as `vgi.v3-3.0/empty.arrow`.
pub fn envelope(name: &str) -> Bytes {
    let file = std::fs::File::open(path(&format!("{name}.zst"))).expect(name);
    zstd::decode_all(file).expect(name).into()
}

/// The shop catalog at version 1, on the reference wire.
pub fn shop() -> Bytes {
    envelope("vgi.v3-3.2/shop-v1.arrow")
}

/// A tiny catalog at version 1 on the reference wire, with this `etag`. Different etags give
/// different bytes.
pub fn tiny(etag: &str) -> Bytes {
    let wire = "vgi.v3/3.0".parse().unwrap();
    let mut catalog = pubgate_catalog::decode(&envelope("vgi.v3-3.0/empty.arrow"), wire).unwrap();
    catalog.etag = Some(etag.to_owned());
    pubgate_catalog::encode(&catalog, Wire::REFERENCE).unwrap().into()
}

/// An identity in namespace `shop` and scope `public`, with the version and wire of [`shop`] and
/// [`tiny`].
pub fn shared(revision: &str) -> Identity {
    Identity::shared("shop", revision, 1, Wire::REFERENCE, "public")
}

/// An identity private to `handle`, with the version and wire of [`shop`] and [`tiny`].
pub fn attached(handle: &str) -> Identity {
    Identity::attached("shop", "r1", 1, Wire::REFERENCE, handle.as_bytes())
}

/// SHA-256, in hex.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
