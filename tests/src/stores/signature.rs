//! Version 4 URL signatures, as Amazon and Google document them, for the fakes and for MinIO's
//! buckets. Only `Host` is signed, and names are plain enough to need no escaping.

use std::sync::LazyLock;

use aws_lc_rs::{
    encoding::AsDer,
    hmac,
    rsa::{KeyPair, KeySize},
    signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use sha2::{Digest, Sha256};
use url::Url;

static GOOGLE_KEY: LazyLock<KeyPair> =
    LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).unwrap());

/// A request's signed parts. `vendor` is `Amz` or `Goog`.
pub(super) struct Signed<'a> {
    pub(super) vendor: &'a str,
    pub(super) method: &'a str,
    pub(super) host: &'a str,
    pub(super) url: &'a Url,
}

impl Signed<'_> {
    pub(super) fn parameter(&self, name: &str) -> String {
        let name = format!("X-{}-{name}", self.vendor);
        self.url
            .query_pairs()
            .find(|pair| pair.0 == name)
            .map(|pair| pair.1.into())
            .unwrap_or_default()
    }

    fn scope(&self) -> String {
        self.parameter("Credential").split_once('/').unwrap_or_default().1.to_owned()
    }

    fn text_to_sign(&self) -> String {
        let pairs = self.url.query().unwrap_or_default().split('&');
        let mut pairs: Vec<_> = pairs.filter(|pair| !pair.contains("-Signature=")).collect();
        pairs.sort_unstable();
        let Self { method, host, url, .. } = self;
        let (path, query) = (url.path(), pairs.join("&"));
        let request = format!("{method}\n{path}\n{query}\nhost:{host}\n\nhost\nUNSIGNED-PAYLOAD");
        let digest = hex::encode(Sha256::digest(request));
        [self.parameter("Algorithm"), self.parameter("Date"), self.scope(), digest].join("\n")
    }

    pub(super) fn amazon_signature(&self, secret: &str) -> String {
        let mac = |key: Vec<u8>, text: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().to_vec()
        };
        let key = self.scope().split('/').fold(format!("AWS4{secret}").into_bytes(), mac);
        hex::encode(mac(key, &self.text_to_sign()))
    }

    pub(super) fn is_signed_by_service_account(&self) -> bool {
        let signature = hex::decode(self.parameter("Signature")).unwrap_or_default();
        UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, GOOGLE_KEY.public_key())
            .verify(self.text_to_sign().as_bytes(), &signature)
            .is_ok()
    }
}

/// Signs `url` for one S3 request within the next minute.
pub(super) fn presign(method: &str, mut url: Url, key_id: &str, secret: &str) -> Url {
    let now = chrono::Utc::now().to_rfc3339()[..19].replace(['-', ':'], "") + "Z";
    url.query_pairs_mut()
        .append_pair("X-Amz-Algorithm", "AWS4-HMAC-SHA256")
        .append_pair(
            "X-Amz-Credential",
            &format!("{key_id}/{}/us-east-1/s3/aws4_request", &now[..8]),
        )
        .append_pair("X-Amz-Date", &now)
        .append_pair("X-Amz-Expires", "60")
        .append_pair("X-Amz-SignedHeaders", "host");
    let signature =
        Signed { vendor: "Amz", method, host: url.authority(), url: &url }.amazon_signature(secret);
    url.query_pairs_mut().append_pair("X-Amz-Signature", &signature);
    url
}

/// The JSON key of the one service account that the fake GCS knows.
pub(super) fn service_account_key() -> String {
    let key = STANDARD.encode(GOOGLE_KEY.as_der().unwrap().as_ref());
    serde_json::json!({
        "type": "service_account",
        "private_key": format!("-----BEGIN PRIVATE KEY-----\n{key}\n-----END PRIVATE KEY-----\n"),
        "private_key_id": "test",
        "client_email": "gateway@example.com",
    })
    .to_string()
}
