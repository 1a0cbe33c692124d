//! A listener's certificate. A renewed certificate is used within seconds. An invalid or half-written
//! one is ignored, and the previous one stays in use.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use sha2::{Digest, Sha256};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

use crate::config::Tls;

const RELOAD_INTERVAL: Duration = Duration::from_secs(2);

pub(crate) struct Certificate {
    files: Tls,
    acceptor: watch::Sender<TlsAcceptor>,
    /// The digest of the files at their last read, even if they were invalid, so that each fault is
    /// logged only once.
    seen: Option<[u8; 32]>,
}

impl Certificate {
    pub(crate) fn load(files: &Tls) -> anyhow::Result<Self> {
        let pem = Pem::read(files)?;
        let acceptor = watch::Sender::new(pem.acceptor(files)?);
        Ok(Self { files: files.clone(), acceptor, seen: Some(pem.digest()) })
    }

    /// The acceptor for the latest certificate that loaded.
    pub(super) fn acceptor(&self) -> watch::Receiver<TlsAcceptor> {
        self.acceptor.subscribe()
    }

    /// Keeps reloading the certificate files. A read can block, so this runs in a separate task
    /// from the accept loop.
    pub(super) async fn keep_current(mut self) {
        loop {
            self.reload().await;
            tokio::time::sleep(RELOAD_INTERVAL).await;
        }
    }

    async fn reload(&mut self) {
        let files = self.files.clone();
        let Ok(pem) = tokio::task::spawn_blocking(move || Pem::read(&files)).await else { return };
        let seen = pem.as_ref().ok().map(Pem::digest);
        if std::mem::replace(&mut self.seen, seen) == seen {
            return;
        }
        match pem.and_then(|pem| pem.acceptor(&self.files)) {
            Ok(acceptor) => {
                self.acceptor.send_replace(acceptor);
                tracing::info!(file = %self.files.cert_file.display(), "loaded a new TLS certificate");
            }
            Err(cause) => tracing::warn!("keeping the TLS certificate in use: {cause:#}"),
        }
    }
}

struct Pem {
    chain: String,
    key: String,
}

impl Pem {
    fn read(files: &Tls) -> anyhow::Result<Self> {
        let read = |setting, path: &std::path::Path| {
            crate::text::file::read(path)
                .with_context(|| format!("cannot read the TLS {setting} {}", path.display()))
        };
        Ok(Self {
            chain: read("cert_file", &files.cert_file)?,
            key: read("key_file", &files.key_file)?,
        })
    }

    fn digest(&self) -> [u8; 32] {
        Sha256::new().chain_update(&self.chain).chain_update(&self.key).finalize().into()
    }

    fn acceptor(&self, files: &Tls) -> anyhow::Result<TlsAcceptor> {
        let (cert_file, key_file) = (files.cert_file.display(), files.key_file.display());
        let chain: Result<Vec<_>, _> =
            CertificateDer::pem_slice_iter(self.chain.as_bytes()).collect();
        let chain = chain.unwrap_or_default();
        ensure!(!chain.is_empty(), "the TLS cert_file {cert_file} holds no PEM certificate");
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes()).ok().with_context(|| {
            format!("the TLS key_file {key_file} holds no unencrypted PEM private key")
        })?;
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .with_context(|| format!("the TLS key_file {key_file} does not go with {cert_file}"))?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}
