//! The secret that is generated when none is configured. Processes that race to create it all get
//! the same one, and its file is readable only by its owner.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use aws_lc_rs::hmac;
use secrecy::{ExposeSecret, SecretString};

use super::Config;

const RANDOM_BYTES: usize = 32;

impl Config {
    /// Returns the configured `auth.secret`. Without one, and where a generated secret is allowed,
    /// returns the secret in `data_dir`, generating it on first use.
    pub(crate) fn secret(&self) -> anyhow::Result<Option<SecretString>> {
        match self.existing_secret()? {
            None if self.may_generate_secret() => {
                self.generate_secret().with_context(|| {
                    format!(
                        "cannot write {}; set data_dir to a writable directory, or set auth.secret",
                        self.secret_path().display()
                    )
                })?;
                self.existing_secret()
            }
            secret => Ok(secret),
        }
    }

    /// Like [`Self::secret`], but never generates one.
    pub(crate) fn existing_secret(&self) -> anyhow::Result<Option<SecretString>> {
        if self.auth.secret.is_some() || !self.auth.issuers.is_empty() {
            return Ok(self.auth.secret.clone());
        }
        let path = self.secret_path();
        let text = match crate::text::file::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            text => text.with_context(|| format!("cannot read the secret {}", path.display()))?,
        };
        ensure!(
            text.trim().len() >= RANDOM_BYTES,
            "{} is too short to be a secret; delete it to have a new one made",
            path.display()
        );
        Ok(Some(text.trim().into()))
    }

    /// The keys for signing the gateway's own object URLs. The first key signs new URLs, and a
    /// signature by any of them is accepted.
    pub(crate) fn url_signing_keys(&self) -> anyhow::Result<Vec<Vec<u8>>> {
        if !self.urls.signing_keys.is_empty() {
            let keys = self.urls.signing_keys.iter().chain(&self.urls.untrimmed);
            return Ok(keys.map(|key| key.expose_secret().into()).collect());
        }
        let derive = |secret: &SecretString| {
            let key = hmac::Key::new(hmac::HMAC_SHA256, secret.expose_secret().as_bytes());
            hmac::sign(&key, b"pubgate object URLs").as_ref().to_vec()
        };
        let accepted = self.auth.previous_secrets.iter().chain(&self.auth.untrimmed);
        Ok(self.secret()?.iter().chain(accepted).map(derive).collect())
    }

    pub(crate) fn may_generate_secret(&self) -> bool {
        let listeners = [self.server.listen, self.server.internal_listen];
        self.auth.secret.is_none()
            && self.auth.issuers.is_empty()
            && listeners.iter().all(|address| address.ip().is_loopback())
    }

    pub(crate) fn secret_path(&self) -> PathBuf {
        self.data_dir.join("secret")
    }

    fn generate_secret(&self) -> io::Result<()> {
        std::fs::create_dir_all(&self.data_dir)?;
        // A temporary file has mode 0600 from its creation, and is renamed only once it is
        // complete.
        let mut file = tempfile::NamedTempFile::new_in(&self.data_dir)?;
        writeln!(file, "{}", hex::encode(rand::random::<[u8; RANDOM_BYTES]>()))?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(self.secret_path()) {
            Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
            _ => Ok(()),
        }
    }
}
