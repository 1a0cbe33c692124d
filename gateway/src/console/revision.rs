//! Finds the revision that a URL names, and loads its decoded catalog.

use std::sync::Arc;

use pubgate_catalog::Finding;
use pubgate_openapi::Code;

use super::access::NamespaceRequest;
use super::links::{CatalogLinks, Href, Reference};
use super::page::{self, Frame};
use crate::catalogs::IndexedCatalog;
use crate::history::StoredCatalog;
use crate::http::Refusal;

/// The revision that a page shows, with its decoded catalog.
pub(super) struct RevisionContext {
    pub(super) revision: StoredCatalog,
    pub(super) indexed: Arc<IndexedCatalog>,
    pub(super) links: CatalogLinks,
    /// The frame of the catalog's own page.
    pub(super) frame: Frame,
}

/// A finding, with a link to the catalog object that it is about.
pub(super) struct Notice {
    pub(super) finding: Finding,
    pub(super) href: Option<Href>,
}

impl NamespaceRequest {
    /// The revision of this namespace that `reference` names.
    pub(super) async fn find(&self, reference: &str) -> Result<StoredCatalog, Refusal> {
        let found = match Reference::parse(reference) {
            Some(Reference { key, sequence }) => {
                self.app.histories.revision_at(&self.namespace, &key, sequence).await?
            }
            None => None,
        };
        found.filter(|found| self.viewer.sees(&found.target.identity)).ok_or_else(|| {
            let detail = "this revision has expired, was invalidated, has left the history, or \
                          never was; the namespace's page lists those that can be read";
            Refusal::new(Code::NotPublished, detail)
        })
    }

    /// Finds and decodes the revision that the path names.
    pub(super) async fn open(&self) -> Result<RevisionContext, Refusal> {
        let revision = self.find(&self.revision).await?;
        let indexed = self.app.catalogs.open(&revision).await?;
        let links = CatalogLinks::of(&revision);
        let frame = self.frame.clone().enter(&label(&revision), links.browse());
        Ok(RevisionContext { revision, indexed, links, frame })
    }
}

/// `r42`, or for a history entry, `r42 (@3)`.
pub(super) fn label(revision: &StoredCatalog) -> String {
    let entry = revision.sequence.map(|sequence| format!(" (@{sequence})"));
    page::revision_label(&revision.target.identity) + &entry.unwrap_or_default()
}
