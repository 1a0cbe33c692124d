//! Invalidation: retires a generation and, on request, withdraws its bytes from the history.

use std::sync::Arc;

use pubgate_openapi::{
    InvalidateReply, InvalidateRequest, is_sha256_hex, make, validate_namespace,
};

use super::Maintenance;
use crate::error::Error;

impl Maintenance {
    /// Retires the named generation. The work continues if the caller disconnects.
    pub(crate) async fn invalidate(
        self: &Arc<Self>,
        request: InvalidateRequest,
    ) -> Result<InvalidateReply, Error> {
        let InvalidateRequest { namespace, key, manifest_id, withdraw, .. } = request;
        validate_namespace(&namespace)?;
        if !is_sha256_hex(&key) {
            return Err(Error::InvalidRequest("`key` must be 64 hex digits".to_owned()));
        }
        let (this, key) = (self.clone(), key.to_ascii_lowercase());
        self.runtime
            .detached(async move {
                let ended = this
                    .publications
                    .invalidate(&namespace, &key, &manifest_id)
                    .await?
                    .map(|ended| ended.contents.sha256);
                let invalidated = ended.is_some();
                let withdrawn = match withdraw {
                    true => {
                        Some(this.histories.withdraw(&namespace, &key, &manifest_id, ended).await?)
                    }
                    false => None,
                };
                Ok(make!(InvalidateReply { invalidated, withdrawn }))
            })
            .await
    }
}
