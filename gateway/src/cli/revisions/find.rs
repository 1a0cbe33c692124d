//! Resolves an argument to a file, a publication or a history entry. An ambiguous one is refused.

use std::path::Path;

use anyhow::{Context as _, bail};
use futures::future::try_join_all;
use pubgate_catalog::{Catalog, Wire};
use pubgate_client::Client;
use pubgate_openapi::{HistoryEntry, Identity};

use super::scope::Scope;
use crate::cli::Context;
use crate::cli::connect::Connect;
use crate::cli::failure::Usage;
use crate::cli::findings::Refusal;
use crate::cli::identity::{IdentityArgs, is_live, names_revision};
use crate::cli::source::SourceArgs;
use crate::config::as_url;
use crate::sources::CatalogFile;

const EXTENSIONS: [&str; 5] = [".toml", ".sql", ".arrow", ".arrow.zst", ".arrow.gz"];

/// What an argument names.
pub(super) enum Found {
    File { name: String, file: CatalogFile },
    Published(Identity),
    Entry(Box<HistoryEntry>),
}

/// Where a revision is looked for first.
#[derive(Clone, Copy, PartialEq)]
enum Prefer {
    Published,
    Applied,
}

/// Looks up revisions in one scope of one namespace.
pub(super) struct Finder<'a> {
    pub(super) client: Client,
    pub(super) namespace: &'a str,
    pub(super) scope: &'a str,
    cx: &'a Context,
    connect: &'a Connect,
    source: SourceArgs,
}

/// Whether an argument is meant as a source: it is named like one, or is an explicit path or a URL.
pub(super) fn is_file(argument: &str) -> bool {
    let name = argument.to_ascii_lowercase();
    EXTENSIONS.iter().any(|extension| name.ends_with(extension))
        || ["/", "./", "../"].iter().any(|start| name.starts_with(start))
        || as_url(Path::new(argument)).is_some()
}

impl<'a> Finder<'a> {
    pub(super) fn new(
        cx: &'a Context,
        connect: &'a Connect,
        namespace: &'a str,
        scope: Option<&'a str>,
    ) -> anyhow::Result<Self> {
        let missing = "give --scope, such as public: each shared scope has its own history";
        let scope = scope.ok_or_else(|| Usage(missing.into()))?;
        Ok(Self {
            client: connect.client(cx)?,
            namespace,
            scope,
            cx,
            connect,
            source: SourceArgs::default(),
        })
    }

    /// Reads sources with these flags.
    pub(super) fn reading(self, source: &SourceArgs) -> Self {
        Self { source: source.clone(), ..self }
    }

    pub(super) fn load(&self, name: &str, wire: Option<Wire>) -> anyhow::Result<Found> {
        let file = self.source.load(self.cx, Path::new(name), wire)?;
        Ok(Found::File { name: name.into(), file })
    }

    /// Resolves `argument` or, if there is none, `--revision`.
    pub(super) async fn find(
        &self,
        argument: Option<&str>,
        flags: &IdentityArgs,
    ) -> anyhow::Result<Found> {
        self.find_with(argument, flags, Prefer::Published).await
    }

    /// Like [`Self::find`], but a revision that is in the history is not looked for elsewhere.
    pub(super) async fn find_applied_first(
        &self,
        argument: Option<&str>,
        flags: &IdentityArgs,
    ) -> anyhow::Result<Found> {
        self.find_with(argument, flags, Prefer::Applied).await
    }

    async fn find_with(
        &self,
        argument: Option<&str>,
        flags: &IdentityArgs,
        prefer: Prefer,
    ) -> anyhow::Result<Found> {
        match (argument, flags.revision.as_deref()) {
            (Some(name), _) if is_file(name) => self.load(name, flags.wire),
            (Some(name), Some(_)) if Path::new(name).exists() => self.load(name, flags.wire),
            (Some(_), Some(_)) => bail!(Usage("give a revision or --revision, not both".into())),
            (Some("current"), None) => self.entry(None, flags.wire).await.map(Found::from),
            (Some(name), None) => match name.strip_prefix('@').and_then(|n| n.parse().ok()) {
                Some(sequence) => self.entry(Some(sequence), flags.wire).await.map(Found::from),
                // A revision stays a revision when a folder of its name appears.
                None => match self.revision(name, flags, prefer).await {
                    Err(_) if Path::new(name).exists() => self.load(name, flags.wire),
                    found => found,
                },
            },
            (None, Some(revision)) => self.revision(revision, flags, prefer).await,
            (None, None) => {
                bail!(Usage("name a file, a revision, or a history entry such as @3".into()))
            }
        }
    }

    /// The identity under which `pubgate publish` puts a file, given the same flags.
    pub(super) fn identity(&self, found: &Found, flags: &IdentityArgs) -> Result<Identity, Usage> {
        match found {
            Found::File { file, .. } => {
                flags.complete(self.namespace, &file.sha256(), file.version, file.wire)
            }
            Found::Published(identity) => Ok(identity.clone()),
            Found::Entry(entry) => Ok(entry.identity.clone()),
        }
    }

    pub(super) async fn read_scope(&self) -> anyhow::Result<Scope> {
        Scope::read(&self.client, self.namespace, self.scope).await
    }

    /// The entry with this number, or without one, the current entry.
    pub(super) async fn entry(
        &self,
        sequence: Option<u64>,
        wire: Option<Wire>,
    ) -> anyhow::Result<HistoryEntry> {
        let history = self.read_scope().await?.history(wire)?;
        let wanted = sequence.or(history.current);
        let entry = history.entries.into_iter().find(|entry| Some(entry.sequence) == wanted);
        let what = sequence.map_or("current revision".into(), |number| format!("entry @{number}"));
        let Self { namespace, scope, .. } = self;
        entry.with_context(|| {
            format!(
                "scope {scope:?} of {namespace} has no {what}; `pubgate history` shows what it has"
            )
        })
    }

    /// The one identity, published or in the history, that has this revision. If several wires have
    /// it, the hosted wire's is meant.
    async fn revision(
        &self,
        revision: &str,
        flags: &IdentityArgs,
        prefer: Prefer,
    ) -> anyhow::Result<Found> {
        let is_meant =
            |identity: &Identity| names_revision(revision, identity) && flags.matches(identity);
        let scope = self.read_scope().await?;
        let mut entries: Vec<_> =
            scope.histories.iter().flat_map(|(_, history)| history.entries.clone()).collect();
        entries.retain(|entry| is_meant(&entry.identity));
        let published = match prefer {
            Prefer::Applied if !entries.is_empty() => Ok(Vec::new()),
            _ => self.published(revision, flags).await,
        };
        let (published, unlisted) = match published {
            Ok(published) => (published, None),
            Err(cause) => (Vec::new(), Some(cause)),
        };
        let mut meant: Vec<_> = (published.into_iter().filter(is_meant))
            .map(|identity| (identity.clone(), Found::Published(identity)))
            .chain(entries.into_iter().map(|entry| (entry.identity.clone(), Found::from(entry))))
            .collect();
        let is_on_hosted_wire = |(identity, _): &(Identity, Found)| {
            scope.hosted_wire().is_some_and(|wire| wire.as_str() == identity.wire)
        };
        if meant.iter().any(is_on_hosted_wire) {
            meant.retain(is_on_hosted_wire);
        }
        let mut meant = meant.into_iter();
        let Some((identity, found)) = meant.next() else {
            if let Some(cause) = unlisted {
                return Err(cause);
            }
            let Self { namespace, scope, .. } = self;
            bail!(
                "{namespace} has no revision {revision:?} in scope {scope:?}; `pubgate list` shows what it has"
            );
        };
        if let Some((other, _)) = meant.find(|(other, _)| *other != identity) {
            bail!(Usage(format!(
                "the revision matches both {identity} and {other}; choose with --version, \
                 --wire or --profiles"
            )));
        }
        Ok(found)
    }

    /// Live publications that may have this revision. With `--version` they are found without the
    /// internal listener.
    async fn published(
        &self,
        revision: &str,
        flags: &IdentityArgs,
    ) -> anyhow::Result<Vec<Identity>> {
        if let Some(version) = flags.version {
            let ask = async |wire| {
                let identity = flags.complete(self.namespace, revision, version, wire)?;
                anyhow::Ok(self.client.descriptor(&identity).await?.map(|_| identity))
            };
            let found: Vec<_> =
                try_join_all(wires(flags.wire).map(ask)).await?.into_iter().flatten().collect();
            if !found.is_empty() {
                return Ok(found);
            }
            let advice = || {
                format!(
                    "version {version} has no revision {revision:?}, and without the internal \
                     listener a digest has to be given whole"
                )
            };
            return self.listed(flags).await.with_context(advice);
        }
        let advice =
            || format!("cannot look up the version of revision {revision:?}; give --version");
        self.listed(flags).await.with_context(advice)
    }

    async fn listed(&self, flags: &IdentityArgs) -> anyhow::Result<Vec<Identity>> {
        if !self.connect.knows_internal_listener(self.cx)? {
            bail!(Usage(
                "the internal listener's address is not known; give --internal-url".into()
            ));
        }
        let found = flags.find(&self.connect.admin(self.cx)?, Some(self.namespace)).await?;
        Ok(found.into_iter().filter(is_live).map(|publication| publication.identity).collect())
    }

    /// The envelope of what was found.
    pub(super) async fn file(&self, found: &Found) -> anyhow::Result<CatalogFile> {
        let gone = |identity: &Identity| format!("{identity} is no longer there");
        let wire = found.wire()?;
        let bytes = match found {
            Found::File { file, .. } => return Ok(file.clone()),
            Found::Published(identity) => {
                self.client.fetch(identity).await?.with_context(|| gone(identity))?.1
            }
            Found::Entry(entry) => {
                let HistoryEntry { identity, sequence, .. } = &**entry;
                let entry = self.client.history_entry(self.namespace, self.scope, wire, *sequence);
                let entry = entry.await?.with_context(|| gone(identity))?;
                self.client.download(&entry.descriptor).await?
            }
        };
        Ok(CatalogFile::of_envelope(bytes, Some(wire))
            .map_err(|invalid| Refusal::of_invalid(&found.name(), &invalid))?)
    }

    /// Decodes what was found, without applying the rules.
    pub(super) async fn catalog(&self, found: &Found) -> anyhow::Result<Catalog> {
        decode(&found.name(), &self.file(found).await?)
    }
}

pub(super) fn decode(name: &str, file: &CatalogFile) -> anyhow::Result<Catalog> {
    Ok(pubgate_catalog::decode(&file.bytes, file.wire)
        .map_err(|invalid| Refusal::of_invalid(name, &invalid))?)
}

impl From<HistoryEntry> for Found {
    fn from(entry: HistoryEntry) -> Self {
        Self::Entry(Box::new(entry))
    }
}

impl Found {
    pub(super) fn wire(&self) -> anyhow::Result<Wire> {
        Ok(match self {
            Self::File { file, .. } => file.wire,
            Self::Published(identity) => identity.validate()?,
            Self::Entry(entry) => entry.identity.validate()?,
        })
    }

    /// A name for use in a heading or an error.
    pub(super) fn name(&self) -> String {
        match self {
            Self::File { name, .. } => name.clone(),
            Self::Published(identity) => identity.to_string(),
            Self::Entry(entry) => format!("@{}, {}", entry.sequence, entry.identity),
        }
    }
}

fn wires(only: Option<Wire>) -> impl Iterator<Item = Wire> {
    Wire::all().filter(move |wire| only.is_none_or(|only| only == *wire))
}
