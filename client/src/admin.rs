//! Calls to the internal listener. A paged call fetches every page.

use std::fmt;
use std::sync::Arc;

use pubgate_openapi::{
    GcReport, GcRequest, Identity, ImportRequest, InvalidateReply, InvalidateRequest, Publication,
    PublicationPage, Published, PurgeReport, PurgeRequest, Revocations, RevokeRequest, SdkManifest,
    VerifyReport, VerifyRequest, WarmReport, WarmRequest, WarmResult, make,
};
use reqwest::Method;

use crate::connection::Connection;
use crate::listing::Pages;
use crate::publish::published;
use crate::{Builder, Error, TokenSource};

/// Calls a gateway's internal listener, with a token that has the `admin` action.
#[derive(Clone)]
pub struct Admin {
    connection: Arc<Connection>,
    progress: Arc<dyn Fn(u64) + Send + Sync>,
}

impl Admin {
    /// A client with the default settings. [`Builder::build_admin`] makes one with other settings.
    pub fn new(url: impl AsRef<str>, token: impl Into<TokenSource>) -> Result<Self, Error> {
        Builder::new(url, token).build_admin()
    }

    pub(crate) fn from_connection(connection: Connection) -> Self {
        Self { connection: Arc::new(connection), progress: Arc::new(|_| ()) }
    }

    /// Returns a clone that calls `report` with the number of items in each page of a listing, a
    /// verification or a purge.
    #[must_use]
    pub fn with_progress(&self, report: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { progress: Arc::new(report), ..self.clone() }
    }

    /// Verifies and caches every live publication of a namespace, on the replica that is called.
    pub async fn warm_namespace(&self, namespace: &str) -> Result<Vec<WarmResult>, Error> {
        self.warm(make!(WarmRequest { namespace: Some(namespace.to_owned()) })).await
    }

    /// Verifies and caches one publication.
    pub async fn warm_identity(&self, identity: &Identity) -> Result<Vec<WarmResult>, Error> {
        self.warm(make!(WarmRequest { identity: Some(identity.clone()) })).await
    }

    /// Makes the gateway pull a catalog from a worker named in its config, and publish it.
    pub async fn warm_source(&self, source: &str) -> Result<Vec<WarmResult>, Error> {
        self.warm(make!(WarmRequest { source: Some(source.to_owned()) })).await
    }

    /// Imports a publication that an upstream SDK made. The gateway cannot verify `identity`, so
    /// the caller must get it right.
    pub async fn import(
        &self,
        identity: &Identity,
        manifest: &SdkManifest,
    ) -> Result<Published, Error> {
        let body = make!(ImportRequest { identity: identity.clone(), manifest: manifest.clone() });
        published(
            &self
                .connection
                .send(Method::POST, &route("import"), |request| request.json(&body))
                .await?,
        )
    }

    /// Retires one generation. Returns false if it was no longer the live one.
    pub async fn invalidate(
        &self,
        namespace: &str,
        key: &str,
        manifest_id: &str,
    ) -> Result<bool, Error> {
        Ok(self.retire(namespace, key, manifest_id, false).await?.invalidated)
    }

    /// Like [`invalidate`](Self::invalidate), and also removes the history entries that hold the
    /// same envelope.
    pub async fn withdraw(
        &self,
        namespace: &str,
        key: &str,
        manifest_id: &str,
    ) -> Result<InvalidateReply, Error> {
        self.retire(namespace, key, manifest_id, true).await
    }

    /// The live publications of one namespace, or of every namespace that the token may access.
    pub async fn list(&self, namespace: Option<&str>) -> Result<Vec<Publication>, Error> {
        self.pages().all(namespace, false).await
    }

    /// Like [`list`](Self::list), but also returns expired and retired publications.
    pub async fn list_all(&self, namespace: Option<&str>) -> Result<Vec<Publication>, Error> {
        self.pages().all(namespace, true).await
    }

    /// One page of [`list`](Self::list), for stores that hold too many to keep in memory.
    pub async fn list_page(
        &self,
        namespace: Option<&str>,
        cursor: Option<&str>,
    ) -> Result<PublicationPage, Error> {
        self.pages().one(namespace, false, cursor).await
    }

    /// The publications, live or ended, whose keys begin with these four or more hex digits.
    pub async fn with_key(&self, namespace: &str, digits: &str) -> Result<Vec<Publication>, Error> {
        let (path, query) =
            (route("publications"), [("namespace", namespace), ("key", digits), ("all", "true")]);
        let reply =
            self.connection.send(Method::GET, &path, |request| request.query(&query)).await?;
        Ok(reply.json::<PublicationPage>()?.publications)
    }

    /// Removes everything in a namespace. This cannot be undone. With `dry_run`, it only counts
    /// what would be removed.
    pub async fn purge(&self, namespace: &str, dry_run: bool) -> Result<PurgeReport, Error> {
        let (request, mut total) = (
            make!(PurgeRequest { namespace: namespace.to_owned(), dry_run }),
            PurgeReport::default(),
        );
        while !total.done {
            let batch: PurgeReport = self.connection.post(&route("purge"), &request).await?;
            (self.progress)(batch.histories + batch.records + batch.leases + batch.objects);
            total.absorb(&batch);
        }
        Ok(total)
    }

    /// Adds or removes a revocation, and returns the updated list of revocations.
    pub async fn revoke(&self, request: &RevokeRequest) -> Result<Revocations, Error> {
        self.connection.post(&route("revocations"), request).await
    }

    /// The revocations in force.
    pub async fn revocations(&self) -> Result<Revocations, Error> {
        self.connection.send(Method::GET, &route("revocations"), |request| request).await?.json()
    }

    /// Runs the garbage collector over the whole store. With `dry_run`, it only counts what would
    /// be removed.
    pub async fn gc(&self, dry_run: bool) -> Result<GcReport, Error> {
        let mut total = GcReport::default();
        loop {
            let request = make!(GcRequest { dry_run, cursor: total.next_cursor.take() });
            total.absorb(self.connection.post(&route("gc"), &request).await?);
            if total.next_cursor.is_none() {
                return Ok(total);
            }
        }
    }

    /// Verifies every live publication, history and lease by reading it from the store. With
    /// `repair`, it fixes what it can and retires damaged publications, so that workers rebuild
    /// them.
    pub async fn verify(
        &self,
        namespace: Option<&str>,
        repair: bool,
    ) -> Result<VerifyReport, Error> {
        let mut request = make!(VerifyRequest { namespace: namespace.map(str::to_owned), repair });
        let mut total = VerifyReport::default();
        loop {
            let page: VerifyReport = self.connection.post(&route("verify"), &request).await?;
            (self.progress)(page.checked + page.histories + page.leases);
            total.checked += page.checked;
            total.histories += page.histories;
            total.leases += page.leases;
            total.damaged.extend(page.damaged);
            request.cursor = page.next_cursor;
            if request.cursor.is_none() {
                return Ok(total);
            }
        }
    }

    fn pages(&self) -> Pages<'_> {
        Pages {
            connection: &self.connection,
            path: &["internal", "v1", "publications"],
            progress: &*self.progress,
        }
    }

    async fn warm(&self, mut request: WarmRequest) -> Result<Vec<WarmResult>, Error> {
        let mut results = Vec::new();
        loop {
            let page: WarmReport = self.connection.post(&route("warm"), &request).await?;
            results.extend(page.results);
            request.cursor = page.next_cursor;
            if request.cursor.is_none() {
                return Ok(results);
            }
        }
    }

    async fn retire(
        &self,
        namespace: &str,
        key: &str,
        id: &str,
        withdraw: bool,
    ) -> Result<InvalidateReply, Error> {
        let (namespace, key, manifest_id) = (namespace.to_owned(), key.to_owned(), id.to_owned());
        let request = make!(InvalidateRequest { namespace, key, manifest_id, withdraw });
        self.connection.post(&route("invalidate"), &request).await
    }
}

impl fmt::Debug for Admin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admin").field("url", &self.connection.base.as_str()).finish_non_exhaustive()
    }
}

fn route(name: &str) -> [&str; 3] {
    ["internal", "v1", name]
}
