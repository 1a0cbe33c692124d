//! Resolves an argument to a file, a publication or a history entry. An ambiguous one is refused.

use std::path::Path;

use anyhow::{Context as _, bail};
use bytes::Bytes;
use futures::future::try_join_all;
use pubgate_catalog::Wire;
use pubgate_client::Client;
use pubgate_openapi::{History, HistoryEntry, Identity};

use crate::cli::Context;
use crate::cli::connect::Connect;
use crate::cli::failure::Usage;
use crate::cli::identity::{IdentityArgs, is_live, names_revision};
use crate::sources::CatalogFile;

const EXTENSIONS: [&str; 4] = [".toml", ".arrow", ".arrow.zst", ".arrow.gz"];

/// What an argument names.
pub(super) enum Found {
    File { name: String, file: CatalogFile },
    Published(Identity),
    Entry(Box<HistoryEntry>),
}

/// Looks up revisions in one scope of one namespace.
pub(super) struct Finder<'a> {
    pub(super) client: Client,
    pub(super) namespace: &'a str,
    pub(super) scope: &'a str,
    cx: &'a Context,
    connect: &'a Connect,
}

/// Whether an argument is meant as a file: it is named like one, or is an explicit path.
pub(super) fn is_file(argument: &str) -> bool {
    let name = argument.to_ascii_lowercase();
    EXTENSIONS.iter().any(|extension| name.ends_with(extension))
        || ["/", "./", "../"].iter().any(|start| name.starts_with(start))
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
        Ok(Self { client: connect.client(cx)?, namespace, scope, cx, connect })
    }

    /// Resolves `argument` or, if there is none, `--revision`.
    pub(super) async fn find(
        &self,
        argument: Option<&str>,
        flags: &IdentityArgs,
    ) -> anyhow::Result<Found> {
        match (argument, flags.revision.as_deref()) {
            (Some(name), _) if is_file(name) => Ok(Found::File {
                name: name.into(),
                file: self.cx.load(Path::new(name), flags.wire)?,
            }),
            (Some(_), Some(_)) => bail!(Usage("give a revision or --revision, not both".into())),
            (Some("current"), None) => self.entry(None, flags.wire).await.map(Found::from),
            (Some(name), None) => match name.strip_prefix('@').and_then(|n| n.parse().ok()) {
                Some(sequence) => self.entry(Some(sequence), flags.wire).await.map(Found::from),
                None => self.revision(name, flags).await,
            },
            (None, Some(revision)) => self.revision(revision, flags).await,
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

    /// The history on `wire` or, without one, on the only wire that has any.
    pub(super) async fn history(&self, wire: Option<Wire>) -> anyhow::Result<History> {
        let mut used = self.histories(wire).await?;
        if let [(one, _), (other, _), ..] = used.as_slice() {
            bail!(Usage(format!("there are histories on {one} and {other}; choose with --wire")));
        }
        Ok(used.pop().map(|(_, history)| history).unwrap_or_default())
    }

    /// A warning if a plan on `wire` would start from an empty catalog. Every step of such a plan
    /// is safe, so a mistyped scope or a change of wire would otherwise go unnoticed.
    pub(super) async fn first_plan_warning(&self, wire: Wire) -> anyhow::Result<Option<String>> {
        let mut used = self.histories(None).await?;
        used.retain(|(_, history)| !history.entries.is_empty());
        let elsewhere = match used.first() {
            _ if used.iter().any(|(other, _)| *other == wire) => return Ok(None),
            Some((other, _)) => format!(", not with the history on {other}"),
            None => String::new(),
        };
        let Self { namespace, scope, .. } = self;
        Ok(Some(format!(
            "warning: scope {scope:?} of {namespace} has no history on {wire}, so this compares \
             with an empty catalog{elsewhere}"
        )))
    }

    async fn histories(&self, wire: Option<Wire>) -> anyhow::Result<Vec<(Wire, History)>> {
        let read = async |wire| {
            anyhow::Ok((wire, self.client.history(self.namespace, self.scope, wire).await?))
        };
        let mut histories = try_join_all(wires(wire).map(read)).await?;
        histories.retain(|(_, history)| history.sequence > 0);
        Ok(histories)
    }

    /// The entry with this number, or without one, the current entry.
    pub(super) async fn entry(
        &self,
        sequence: Option<u64>,
        wire: Option<Wire>,
    ) -> anyhow::Result<HistoryEntry> {
        let history = self.history(wire).await?;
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

    /// The one identity, published or in the history, that has this revision.
    async fn revision(&self, revision: &str, flags: &IdentityArgs) -> anyhow::Result<Found> {
        let entries = self.histories(flags.wire).await?.into_iter().flat_map(|(_, h)| h.entries);
        let (published, unlisted) = match self.published(revision, flags).await {
            Ok(published) => (published, None),
            Err(cause) => (Vec::new(), Some(cause)),
        };
        let is_meant =
            |identity: &Identity| names_revision(revision, identity) && flags.matches(identity);
        let mut meant =
            (published.into_iter().map(|identity| (identity.clone(), Found::Published(identity))))
                .chain(entries.map(|entry| (entry.identity.clone(), Found::from(entry))))
                .filter(|(identity, _)| is_meant(identity));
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

    /// The envelope of what was found, and its wire.
    pub(super) async fn contents(&self, found: &Found) -> anyhow::Result<(Bytes, Wire)> {
        let gone = |identity: &Identity| format!("{identity} is no longer there");
        let wire = found.wire()?;
        match found {
            Found::File { file, .. } => Ok((file.bytes.clone(), wire)),
            Found::Published(identity) => {
                let (_, bytes) =
                    self.client.fetch(identity).await?.with_context(|| gone(identity))?;
                Ok((bytes, wire))
            }
            Found::Entry(entry) => {
                let HistoryEntry { identity, sequence, .. } = &**entry;
                let entry = self.client.history_entry(self.namespace, self.scope, wire, *sequence);
                let entry = entry.await?.with_context(|| gone(identity))?;
                Ok((self.client.download(&entry.descriptor).await?, wire))
            }
        }
    }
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
