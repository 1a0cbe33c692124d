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

/// The catalog that a command-line argument resolved to.
pub(super) enum FoundCatalog {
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

    /// Sets the flags with which source files are read.
    pub(super) fn with_source_args(self, source: &SourceArgs) -> Self {
        Self { source: source.clone(), ..self }
    }

    pub(super) fn load(&self, name: &str, wire: Option<Wire>) -> anyhow::Result<FoundCatalog> {
        let file = self.source.load(self.cx, Path::new(name), wire)?;
        Ok(FoundCatalog::File { name: name.into(), file })
    }

    /// Resolves `argument` or, if there is none, `--revision`.
    pub(super) async fn find(
        &self,
        argument: Option<&str>,
        flags: &IdentityArgs,
    ) -> anyhow::Result<FoundCatalog> {
        self.find_with(argument, flags, Prefer::Published).await
    }

    /// Like [`Self::find`], but a revision that is in the history is not looked for elsewhere.
    pub(super) async fn find_applied_first(
        &self,
        argument: Option<&str>,
        flags: &IdentityArgs,
    ) -> anyhow::Result<FoundCatalog> {
        self.find_with(argument, flags, Prefer::Applied).await
    }

    async fn find_with(
        &self,
        argument: Option<&str>,
        flags: &IdentityArgs,
        prefer: Prefer,
    ) -> anyhow::Result<FoundCatalog> {
        match (argument, flags.revision.as_deref()) {
            (Some(name), _) if is_file(name) => self.load(name, flags.wire),
            (Some(name), Some(_)) if Path::new(name).exists() => self.load(name, flags.wire),
            (Some(_), Some(_)) => bail!(Usage("give a revision or --revision, not both".into())),
            (Some("current"), None) => self.entry(None, flags.wire).await.map(FoundCatalog::from),
            (Some(name), None) => match name.strip_prefix('@').and_then(|n| n.parse().ok()) {
                Some(sequence) => {
                    self.entry(Some(sequence), flags.wire).await.map(FoundCatalog::from)
                }
                // Try a revision first, so that a file or folder of the same name does not shadow
                // it.
                None => match self.revision(name, flags, prefer).await {
                    Err(_) if Path::new(name).exists() => self.load(name, flags.wire),
                    found => found.with_context(|| {
                        format!("there is no file or folder {name:?}, so it is taken as a revision")
                    }),
                },
            },
            (None, Some(revision)) => self.revision(revision, flags, prefer).await,
            (None, None) => {
                bail!(Usage("name a file, a revision, or a history entry such as @3".into()))
            }
        }
    }

    /// The identity of `found`. For a file, it is the identity that `pubgate publish` would use
    /// with the same flags.
    pub(super) fn identity(
        &self,
        found: &FoundCatalog,
        flags: &IdentityArgs,
    ) -> Result<Identity, Usage> {
        match found {
            FoundCatalog::File { file, .. } => {
                flags.complete(self.namespace, &file.sha256(), file.version, file.wire)
            }
            FoundCatalog::Published(identity) => Ok(identity.clone()),
            FoundCatalog::Entry(entry) => Ok(entry.identity.clone()),
        }
    }

    pub(super) async fn read_scope(&self) -> anyhow::Result<Scope> {
        Scope::read(&self.client, self.namespace, self.scope).await
    }

    /// The entry numbered `sequence`, or the current entry if `sequence` is `None`.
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

    /// Finds the single publication or history entry that has this revision. If several wires have
    /// it, the hosted wire is preferred.
    async fn revision(
        &self,
        revision: &str,
        flags: &IdentityArgs,
        prefer: Prefer,
    ) -> anyhow::Result<FoundCatalog> {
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
            .map(|identity| (identity.clone(), FoundCatalog::Published(identity)))
            .chain(
                entries
                    .into_iter()
                    .map(|entry| (entry.identity.clone(), FoundCatalog::from(entry))),
            )
            .collect();
        let is_on_hosted_wire = |(identity, _): &(Identity, FoundCatalog)| {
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

    /// The envelope of `found`, which is downloaded unless it is a local file.
    pub(super) async fn file(&self, found: &FoundCatalog) -> anyhow::Result<CatalogFile> {
        let gone = |identity: &Identity| format!("{identity} is no longer there");
        let wire = found.wire()?;
        let bytes = match found {
            FoundCatalog::File { file, .. } => return Ok(file.clone()),
            FoundCatalog::Published(identity) => {
                self.client.fetch(identity).await?.with_context(|| gone(identity))?.1
            }
            FoundCatalog::Entry(entry) => {
                let HistoryEntry { identity, sequence, .. } = &**entry;
                let entry = self.client.history_entry(self.namespace, self.scope, wire, *sequence);
                let entry = entry.await?.with_context(|| gone(identity))?;
                self.client.download(&entry.descriptor).await?
            }
        };
        Ok(CatalogFile::of_envelope(bytes, Some(wire))
            .map_err(|invalid| Refusal::of_invalid(&found.name(), &invalid))?)
    }

    /// Decodes the catalog of `found`, without checking the rules.
    pub(super) async fn catalog(&self, found: &FoundCatalog) -> anyhow::Result<Catalog> {
        decode(&found.name(), &self.file(found).await?)
    }
}

pub(super) fn decode(name: &str, file: &CatalogFile) -> anyhow::Result<Catalog> {
    Ok(pubgate_catalog::decode(&file.bytes, file.wire)
        .map_err(|invalid| Refusal::of_invalid(name, &invalid))?)
}

impl From<HistoryEntry> for FoundCatalog {
    fn from(entry: HistoryEntry) -> Self {
        Self::Entry(Box::new(entry))
    }
}

impl FoundCatalog {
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
